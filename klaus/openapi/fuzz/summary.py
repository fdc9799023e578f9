"""What a fuzzing run found, reached and left, as the `fuzz` object of its result."""

from __future__ import annotations

from typing import TYPE_CHECKING

from klaus.core.outcomes import cut
from klaus.openapi.resources.calls import needs_in

if TYPE_CHECKING:
    from klaus.core.values import JsonObject
    from klaus.openapi.fuzz.findings import Findings
    from klaus.openapi.fuzz.state import State
    from klaus.openapi.operations import Operation
    from klaus.openapi.resources.calls import ApiRecord


def summary(state: State, findings: Findings, left_behind: list[tuple[ApiRecord, str]]) -> JsonObject:
    targets = state.selection.targets
    unreached = [each for each in targets if not state.experience[each].is_reached]
    keys: dict[tuple[str, str], list[str]] = {}
    for record, reason in left_behind:
        keys.setdefault((str(record.call.operation), reason), []).append(state.driver.mask("/".join(record.key())))
    for url, status in state.unremoved.items():
        keys.setdefault(("a finding's flow", f"DELETE answered {status}"), []).append(url)
    return {
        "requests": state.requests,
        "stopped": state.driver.mask(state.stopped) or None,
        "operations": {
            "total": len(targets),
            "reached": len(targets) - len(unreached),
            "leftOut": len(state.selection.left_out),
        },
        "statuses": dict(sorted(state.statuses.items())),
        "findings": [
            {
                "kind": each.flaw.kind,
                "title": each.title,
                "operation": each.flaw.operation,
                "alsoIn": list(each.operations)[1:],
                "count": each.count,
                "file": each.file,
            }
            for each in findings.confirmed
        ],
        "accepted": len(findings.accepted),
        "unconfirmed": list(
            dict.fromkeys(title for titles in findings.unconfirmed.values() for title in titles if title)
        ),
        "unreached": [{"operation": str(each), "reason": _why_unreached(state, each)} for each in unreached],
        "leftOut": [{"operation": str(each), "reason": reason} for each, reason in state.selection.left_out.items()],
        "leftBehind": [
            {"what": what, "count": len(own), "reason": state.driver.mask(reason), "keys": list(filter(None, own))}
            for (what, reason), own in keys.items()
        ],
    }


def _why_unreached(state: State, operation: Operation) -> str:
    experience = state.experience[operation]
    call = experience.refusal
    if call is None:
        return experience.obstacle or "the run ended before its turn"
    said = " ".join(state.driver.mask(call.response.text[:5000] if call.response else call.error).split())
    made_up = [name for name, value in call.inputs["path"].items() if not needs_in(value)]
    hint = f" for a made-up {{{made_up[0]}}}" if made_up and call.status == 404 else ""
    return f"answered {call.status or 'nothing'}{hint}" + (f": {cut(said, 120)}" if said else "")
