"""What a running flow and a cassette know of each other."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from contextlib import AbstractContextManager
    from typing import Protocol

    from klaus.core.values import Json, JsonObject
    from klaus.core.wire import Transport

    # Gives the ways in which a step or a check may have been described. A recording keeps the first.
    Descriptions = Callable[[], Iterator[str]]

    class Tape(Transport, Protocol):
        """A transport that records or replays one run of a flow, along with what else must repeat."""

        is_replay: bool

        def enter(self, step: str) -> None:
            """The flow has reached this step."""

        def recalled(self, name: str, value: Json) -> Json:
            """A capture or one of the flow's `vars`, as the step is to see it."""

        def begin_step(self, notes: StepNotes) -> None: ...

        def nested(self) -> AbstractContextManager[None]:
            """Other steps run inside the current one, which is current again afterwards."""

        def generated(self, name: str, fresh: Json) -> Json:
            """A value that must repeat: a built-in such as newUuid, or 0 or 1 for a decision on a secret."""

        def captured_part(self, name: str, value: Json) -> Json:
            """What a regex or a filter made of an answer. A stand-in may not give it again."""

        def inherited(self, captures: JsonObject) -> JsonObject:
            """The captures of a needed flow, as this one is to see them."""

        def note_used(self, captured: Json) -> None:
            """The flow goes on with this value."""

        def has_verdicts(self) -> bool:
            """Whether the line of the last response holds outcomes of checks, or is to get them."""

        def verdict(self, describe_check: Descriptions, ok: bool) -> bool:
            """The outcome of a check on the last response, which a stand-in must not change."""

        def finish(self, captures: JsonObject, passed: bool) -> None:
            """The flow has ended, and was not interrupted."""


class StepNotes:
    """What a tape needs to know of a step, beyond the requests that pass through it."""

    def __init__(
        self,
        name: str = "",
        describe: Callable[[], Iterable[str]] = tuple,
        variables: Sequence[tuple[str, str]] = (),
        secret_variables: Sequence[str] = (),
        is_timed: bool = False,
    ) -> None:
        self.name = name
        # The descriptions tell the step's requests when their text does not.
        self.describe = describe
        # The name and text of each variable that the request was rendered with, and the names of the secret ones.
        self.variables = variables
        self.secret_variables = secret_variables
        # The step asserts on time.
        self.is_timed = is_timed

    def is_secret(self, text: str) -> bool:
        """Whether it is the text of a secret variable."""
        return any((name, text) in self.variables for name in self.secret_variables)
