"""Which operations and statuses a run has met."""

from __future__ import annotations

from klaus.core.errors import UsageError
from klaus.lang.jsonschema.places import SchemaError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from klaus.core.values import JsonObject
    from klaus.openapi.operations import Operation

    # How often each operation, named by its method and path, answered with each status.
    Calls = dict[tuple[str, int], int]


def coverage_report(operations: list[Operation], unread_paths: list[str], calls: Calls) -> JsonObject:
    statuses: dict[str, dict[int, int]] = {}
    for (name, status), count in calls.items():
        statuses.setdefault(name, {})[status] = count
    details = [_detail(operation, statuses.get(str(operation), {})) for operation in operations]
    # Left out, they would let a run that never called them reach 100.
    details += [
        {"method": "*", "path": path, "hits": 0, "covered": False, "statusesHit": [], "statusesMissed": []}
        for path in unread_paths
    ]
    return _with_totals(details)


def merged_coverage(reports: Sequence[JsonObject]) -> JsonObject:
    """The coverage of several runs together. Raises UsageError unless they were held to the same document."""
    if len({tuple(map(_outline, report["details"])) for report in reports}) > 1:
        raise UsageError("the results were checked against different OpenAPI documents")
    return _with_totals([_merged(details) for details in zip(*(report["details"] for report in reports))])


def _outline(detail: JsonObject) -> tuple[str, ...]:
    return detail["method"], detail["path"], *sorted(detail["statusesHit"] + detail["statusesMissed"])


def _merged(details: Sequence[JsonObject]) -> JsonObject:
    hit = sorted({key for detail in details for key in detail["statusesHit"]})
    return {
        **details[0],
        "hits": sum(detail["hits"] for detail in details),
        "covered": any(detail.get("covered") for detail in details),
        "statusesHit": hit,
        "statusesMissed": [key for key in details[0]["statusesMissed"] if key not in hit],
    }


def _with_totals(details: list[JsonObject]) -> JsonObject:
    covered = sum(detail["covered"] for detail in details)
    hit, missed = (sum(len(detail[key]) for detail in details) for key in ("statusesHit", "statusesMissed"))
    # Rounded down, so that 100 means all of them.
    tenths = covered * 1000 // max(len(details), 1)
    return {
        "percent": tenths / 10 if tenths % 10 else tenths // 10,
        "operations": {"total": len(details), "hit": covered},
        "statuses": {"total": hit + missed, "hit": hit},
        "details": details,
    }


def _detail(operation: Operation, counts: dict[int, int]) -> JsonObject:
    try:
        name, keys = operation.id, list(operation.statuses)
        seen = set(map(operation.status_key, counts))
        is_covered = any(map(operation.is_success, counts))
    except SchemaError:
        name, keys, seen, is_covered = "", [], set(), False
    return {
        "method": operation.method,
        "path": operation.path,
        **({"operationId": name} if name else {}),
        "hits": sum(counts.values()),
        "covered": is_covered,
        "statusesHit": [key for key in keys if key in seen],
        "statusesMissed": [key for key in keys if key not in seen],
    }
