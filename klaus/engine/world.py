"""The one seam between a running flow and all that can differ between two runs of it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from contextlib import AbstractContextManager

    from klaus.core.outcomes import Outcome
    from klaus.core.values import Json, JsonObject
    from klaus.core.wire import Transport
    from klaus.engine.scope import Scope
    from klaus.flow.model import Check, Step
    from klaus.lang.template import Variables


class World:
    """The network, the clock and chance, as they really are. Recording and replay override these methods."""

    # Whether waits are waited and durations reported.
    keeps_time = True

    def __init__(self, transport: Transport) -> None:
        self.transport = transport

    def generated(self, name: str, fresh: Json) -> Json:
        """The value of a built-in such as newUuid."""
        return fresh

    def enter(self, step: str) -> None:
        """This step runs, named with those that include it. The name is empty while an `if` is decided."""

    def recalled(self, name: str, value: Json) -> Json:
        """A capture or one of the flow's `vars`, as the step is to see it."""
        return value

    def note_used(self, captured: Json) -> None:
        """The flow goes on with this captured value, which stands in no credential's place."""

    def request_variables(self, scope: Scope) -> Variables:
        """What the next request is rendered with."""
        return scope

    def before_request(self, step: Step, snapshot: JsonObject) -> None:
        """The step is about to send the request that was just rendered."""

    def before_message(self, message: Json) -> None:
        """The step is about to send this over its WebSocket."""

    def judges_too(self) -> bool:
        """Whether `judged` has anything to do for the checks on the latest response."""
        return False

    def judged(
        self, outcomes: Sequence[Outcome], check: Check, operand: object, items: int, scope: Scope
    ) -> Sequence[Outcome]:
        """The outcomes of one check. `items` is how many events or messages the step took."""
        return outcomes

    def decided(self, source: str, holds: bool, values: Sequence[Json]) -> bool:
        """The outcome of an `if`, or of a stream's `until` or `expect` on one item, which compared these values."""
        return holds

    def captured_part(self, entry: Json, value: Json) -> Json:
        """What a capture's regex or filters gave, or MISSING."""
        return value

    def inherited(self, captures: JsonObject) -> JsonObject:
        """The captures that a needed flow hands over."""
        return captures

    def nested(self) -> AbstractContextManager[object]:
        """Surrounds the steps of a `during`."""
        from contextlib import nullcontext

        return nullcontext()

    def finish(self, captures: JsonObject, passed: bool) -> None:
        """The flow is over. `passed` is also false when --until kept it from running to its end."""
