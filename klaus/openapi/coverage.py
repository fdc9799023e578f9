"""Which operations and statuses a run has met."""

from __future__ import annotations

from klaus.lang.jsonschema.places import SchemaError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.values import JsonObject
    from klaus.openapi.operations import Operation


class Coverage:
    def __init__(self, operations: list[Operation], unread_paths: list[str]) -> None:
        self._unread_paths = unread_paths
        self._hits = dict.fromkeys(operations, 0)
        self._statuses: set[tuple[Operation, str | None]] = set()

    def count(self, operation: Operation, status_key: str | None) -> None:
        self._hits[operation] += 1
        self._statuses.add((operation, status_key))

    def report(self) -> JsonObject:
        details = [self._detail(operation) for operation in self._hits]
        # Left out, they would let a run that never called them reach 100.
        details += [
            {"method": "*", "path": path, "hits": 0, "statusesHit": [], "statusesMissed": []}
            for path in self._unread_paths
        ]
        hit = sum(map(bool, self._hits.values()))
        statuses_hit, statuses_missed = (
            sum(len(detail[key]) for detail in details) for key in ("statusesHit", "statusesMissed")
        )
        # Rounded down, so that 100 means all of them.
        tenths = hit * 1000 // len(details) if details else 0
        return {
            "percent": tenths / 10 if tenths % 10 else tenths // 10,
            "operations": {"total": len(details), "hit": hit},
            "statuses": {"total": statuses_hit + statuses_missed, "hit": statuses_hit},
            "details": details,
        }

    def _detail(self, operation: Operation) -> JsonObject:
        try:
            name, keys = operation.id, list(operation.statuses)
        except SchemaError:
            name, keys = "", []
        return {
            "method": operation.method,
            "path": operation.path,
            **({"operationId": name} if name else {}),
            "hits": self._hits[operation],
            "statusesHit": [key for key in keys if (operation, key) in self._statuses],
            "statusesMissed": [key for key in keys if (operation, key) not in self._statuses],
        }
