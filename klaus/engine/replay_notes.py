"""What a tape needs to know of a step, beyond the requests that pass through it.

A cassette holds stand-ins for secrets, so a replay may render a request, or judge an answer, differently from the
recording. These descriptions read the same both times for as long as the flow and its variables do.
"""

from __future__ import annotations

from binascii import crc32

from klaus.core.outcomes import Outcome
from klaus.core.values import MISSING, encode, to_json, to_text
from klaus.core.wire import file_sha256
from klaus.lang.matchers import as_written
from klaus.lang.template import Dynamic, unrendered
from klaus.secrets.masking import MASK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from klaus.core.values import Json, JsonObject
    from klaus.core.wire import Tape
    from klaus.engine.scope import Scope
    from klaus.flow.model import Check, Step
    from klaus.lang.condition import Condition
    from klaus.secrets.masking import Secrets


class Watched:
    """Stands in for a scope while a request is rendered, and notes the values that it takes."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.unresolved, self.note_derived = scope.unresolved, scope.note_derived
        self.taken: list[Json] = []

    def lookup(self, name: str) -> Json:
        value = self._scope.lookup(name)
        if value is not MISSING:
            self.taken.append(value)
        return value


def brief(tape: Tape, step: Step, request: JsonObject, taken: list[Json], secrets: Secrets) -> None:
    secrets.learn(to_json(request), given=True)
    tape.timed = not tape.is_replay and any(check.key == "duration" for check in step.all_checks())

    def describe() -> str:
        values = [MASK if to_text(value) in secrets.names else secrets.mask(to_json(value)) for value in taken]
        return to_json([step.name, as_written(unrendered(step.request or step.ws)), values])

    tape.begin_step(describe)


def as_recorded(
    results: list[Outcome], check: Check, operand: Any, items: int, tape: Tape, secrets: Secrets
) -> list[Outcome]:
    """`items` is how many events or messages the step took."""

    def describe() -> str:
        rendered = secrets.mask(to_json(as_written(operand))) if isinstance(check.operand, Dynamic) else ""
        file = operand.get("equalsFile") if check.key == "bodyBytes" else None
        return to_json([check.key, as_written(unrendered(check.operand)), rendered, items, file and file_sha256(file)])

    ok = all(each.ok for each in results)
    if tape.verdict(describe, ok) == ok:
        return results
    outcome = "failed" if ok else "passed"
    message = f"{check.key}: {outcome} when it was recorded, on a secret that the cassette holds a stand-in for"
    return [Outcome(not ok, results[0].kind, lambda _: message)]


def holds_as_recorded(condition: Condition, statuses: Mapping[str, str], scope: Scope) -> bool:
    captures = scope.known_captures()
    holds = condition.holds(statuses, captures)
    if scope.tape and condition.capture and scope.secrets.occur_in(to_text(scope.lookup(condition.capture))):
        return bool(scope.tape.generated(f"if {crc32(encode(condition.source)):x}", int(holds)))
    return holds
