"""What the workers of one fuzzing run share. A worker holds the lock except while it waits for the server."""

from __future__ import annotations

import time
from collections import Counter
from contextlib import contextmanager
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple, Protocol

from klaus.openapi.resources.inputs import InputMaker
from klaus.openapi.resources.map import ResourceMap

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping

    from klaus.core.values import JsonObject
    from klaus.core.wire import Response
    from klaus.openapi.document import Api
    from klaus.openapi.fuzz.selection import OperationSelection
    from klaus.openapi.operations import Operation
    from klaus.openapi.resources.calls import Call
    from klaus.openapi.security import Credentials


_OVERTIME = 0.2
_LEAST_OVERTIME_SECONDS = 5


class StopError(Exception):
    """The search cannot go on. The message says why."""


class Trial(Protocol):
    """One run of a flow that nobody has been told of."""

    # For each step that ran, clean-up included: whether it passed, and its HTTP status if an answer came.
    steps: list[tuple[bool, int | None]]
    # The URL of each record that its clean-up could not delete, with the status that it got.
    unremoved: dict[str, int]

    def publish(self, crash: str) -> str:
        """Writes the flow's file and makes the run a part of the results. Gives the file's path.

        `crash` is the error of a call that took the server down. It stands in for the run, which found no server.
        """


class Driver(Protocol):
    """The engine, as the fuzzer sees it. Several threads use it at once."""

    def send(self, step: JsonObject) -> Response:
        """Raises StepError if no answer came."""

    def try_flow(self, flow: JsonObject) -> Trial: ...

    def credentials_of(self, operation: Operation) -> Credentials:
        """Those that a request needs beyond the defaults."""

    def other_user(self, operation: Operation, step: JsonObject) -> Credentials | None:
        """Those of the second user, if there is one. `step` is harmless, and is sent to learn them."""

    def is_interrupted(self) -> bool: ...

    def mask(self, text: str) -> str: ...


class Limits(NamedTuple):
    timeout_ms: int
    requests: int | None
    seconds: float | None


class Experience:
    """What is known of one operation."""

    def __init__(self) -> None:
        # Inputs that it has accepted: under True those with many optional parts, under False the fewest.
        self.accepted_inputs: dict[bool, JsonObject] = {}
        # The same keys, where every guess was refused.
        self.exhausted: set[bool] = set()
        # The first call that it accepted.
        self.accepted: Call | None = None
        self.crashes_as_it_is = False
        self.hangs = 0
        # Why it has not been reached: the first ordinary call that was refused, or what kept one from being made.
        self.refusal: Call | None = None
        self.obstacle = ""

    @property
    def is_reached(self) -> bool:
        return self.accepted is not None


class State:
    def __init__(
        self, api: Api, selection: OperationSelection, driver: Driver, limits: Limits, variables: Mapping[str, str]
    ) -> None:
        self.selection = selection
        self.driver = driver
        self.timeout_ms = limits.timeout_ms
        self.map = ResourceMap(api, selection.usable)
        self.inputs = InputMaker(self.map, variables, "example.invalid")
        self.experience = {operation: Experience() for operation in selection.usable}
        self.lock = Lock()
        self.requests = 0
        self.statuses: Counter[str] = Counter()
        # A read that has worked, with which to ask whether the server and the credentials still do.
        self.canary: Call | None = None
        self.is_server_down = False
        # For each worker, the call that it sent last and the one before.
        self.latest_calls: dict[object, list[Call]] = {}
        # The same as a Trial's, for all of them.
        self.unremoved: dict[str, int] = {}
        self.has_other_user = False
        self.on_request: Callable[[], None] = lambda: None
        # The keys of the breaches met so far, and of those that only repeated an invalid request.
        self.breaches_seen: set[tuple[str, ...]] = set()
        self.echoed_breaches: set[tuple[str, ...]] = set()
        # Why the search ended early, and whether that was only its budget.
        self.stopped = ""
        self.is_spent = False
        self._limits = limits
        self._started = time.monotonic()
        self._credentials: dict[Operation, Credentials] = {}

    @contextmanager
    def unlocked(self) -> Iterator[None]:
        self.lock.release()
        try:
            yield
        finally:
            self.lock.acquire()

    def credentials_of(self, operation: Operation) -> Credentials:
        if operation not in self._credentials:
            self._credentials[operation] = self.driver.credentials_of(operation)
        return self._credentials[operation]

    def base_inputs(self, operation: Operation) -> JsonObject:
        """Those that probes start from."""
        known = self.experience[operation].accepted_inputs
        return known.get(False) or known.get(True) or self.inputs.smallest(operation)

    def stop_if_due(self) -> None:
        limits = self._limits
        if self.stopped:
            raise StopError(self.stopped)
        if self.driver.is_interrupted():
            raise StopError("interrupted")
        if limits.requests is not None and self.requests >= limits.requests:
            self.is_spent = True
            raise StopError(f"the budget of {limits.requests} requests was spent")
        if limits.seconds is not None and time.monotonic() - self._started >= limits.seconds:
            self.is_spent = True
            raise StopError(f"the budget of {limits.seconds:g} seconds was spent")

    def may_confirm(self) -> bool:
        """Faults that are waiting when the budget runs out get a little longer."""
        if self.driver.is_interrupted() or (self.stopped and not self.is_spent):
            return False
        seconds = self._limits.seconds
        return seconds is None or time.monotonic() - self._started < seconds + max(
            seconds * _OVERTIME, _LEAST_OVERTIME_SECONDS
        )

    def note(self, call: Call) -> None:
        experience = self.experience[call.operation]
        self.statuses[f"{call.status // 100}xx" if call.status else "none"] += 1
        self.on_request()
        if call.credentials:
            return
        if call.is_accepted and not call.breaks:
            experience.accepted = experience.accepted or call
        if not call.varied and not call.is_accepted:
            experience.refusal = experience.refusal or call
            experience.crashes_as_it_is |= (call.status or 0) >= 500
