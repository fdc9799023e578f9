"""What the steps of a flow share while it runs."""

from __future__ import annotations

import time

from klaus.core.errors import StepError
from klaus.core.results import PASSED
from klaus.flow.defaults import with_defaults
from klaus.net.client import Client, TokenCache
from klaus.secrets.masking import Secrets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, Mapping, Sequence
    from typing import Any, Protocol

    from klaus.core.outcomes import Outcome
    from klaus.core.results import FlowResult, Listener
    from klaus.core.values import JsonObject
    from klaus.core.wire import Request, Response
    from klaus.engine.checks.snapshots.check import SnapshotStore
    from klaus.engine.plan import Plan, Target
    from klaus.engine.scope import Scope
    from klaus.engine.world import World
    from klaus.flow.environment import Environment
    from klaus.flow.format.shapes import Fields
    from klaus.flow.model import Flow, Step
    from klaus.net.cookies.jar import CookieJar
    from klaus.net.live import LiveTransport

    class Tally(Protocol):
        """Counts that a worker process keeps, and hands to the main one."""

        def drain(self) -> object: ...

        def absorb(self, counts: Any) -> None: ...


class Cancellation:
    """The first request stops the steps, and the second also the clean-up. Safe to use from a signal handler."""

    def __init__(self) -> None:
        self.requests = 0
        # Each is told whether clean-up may go on.
        self.on_request: list[Callable[..., None]] = []

    def request(self) -> None:
        self.requests += 1
        for action in self.on_request:
            action(spare_cleanup=self.requests == 1)


class Settings:
    """What holds for a whole run."""

    def __init__(self, transports: Mapping[Environment, LiveTransport], cancellation: Cancellation) -> None:
        self.transports = transports
        self.cancellation = cancellation
        self.tokens = TokenCache()
        self.listeners: Sequence[Listener] = ()
        self.os_variables: Mapping[str, str] = {}
        self.variables: Mapping[str, str] = {}
        # From --header, compiled. They beat an environment's $defaults, and yield to a flow's.
        self.headers: Fields = {}
        # From --until: the step after which each flow stops.
        self.stop_after: Mapping[Flow, str] = {}
        # The secrets that are known before the first request.
        self.secrets = Secrets()
        self.input_files: Container[str] = ()
        # For a run that does not meet the real world. It takes the number of the row too.
        self.open_world: Callable[[Target, int | None, Scope], World] | None = None
        # The captures of a flow that some flow of the project, selected or not, sends as credentials.
        self.sent_by_dependants: Callable[[Flow], Container[str]] = lambda flow: ()
        # Takes the response and the value of `baseUrl`, which tells the API from other hosts.
        self.check_contract: Callable[[Response, str | None], list[Outcome]] | None = None
        self.snapshots: SnapshotStore | None = None
        self.allow_protected = False
        self.keep_unmasked = False
        self.keep_exchanges = False
        self.jobs = 1
        self.bail = False
        # For one-off requests: a jar that outlives the run, and reading any answer that says it is a stream as one.
        self.cookie_jar: CookieJar | None = None
        self.reads_any_stream = False
        self.keep_body_text = False
        # A load test sets this. A step that passes then has no result; this gets its name, duration and attempts.
        self.count_pass: Callable[[FlowResult, str, float, int], object] | None = None
        # A cassette is used in order, a snapshot file has one writer, and a service's output needs every secret.
        self.single_process = False
        # How a worker process that was not forked gets the run.
        self.rebuild: Callable[[], tuple[Plan, Settings]] | None = None
        self.tallies: list[Tally] = []
        # For a process that ends with the run: each exchange is held until the next, so the last is never freed.
        self.holds_exchanges = False
        self.held_exchange: object = None


class Session:
    """One run of a flow, as the servers see it."""

    __slots__ = ("_client", "dropped_a_cookie", "fixed_requests", "jar", "result", "row", "settings", "world")

    def __init__(
        self,
        settings: Settings,
        world: World,
        client: Client,
        result: FlowResult,
        row: JsonObject,
        fixed_requests: dict[Step, Fields],
    ) -> None:
        self.settings = settings
        self.fixed_requests = fixed_requests
        self.world = world
        self.result = result
        self.row = row
        self._client = client
        self.jar = settings.cookie_jar
        self.dropped_a_cookie = False

    def open_jar(self) -> CookieJar:
        if self.jar is None:
            from klaus.net.cookies.jar import CookieJar

            self.jar = CookieJar()
        return self.jar

    def send(self, request: Request, with_cookies: bool) -> Response:
        return self._client.send(request, self.open_jar() if with_cookies else None)


class OuterDefaults:
    """Those of the environment, --header and the flows that include a step."""

    def __init__(self, source: str, defaults: Fields, outer: OuterDefaults | None) -> None:
        """They beat the `outer` ones."""
        self.fields: Fields = with_defaults(defaults, outer.fields) if outer else defaults
        # Where each part came from, the strongest first.
        self.sources: list[tuple[str, Fields]] = [(source, defaults), *(outer.sources if outer else ())]
        self._blocks: dict[Step, Fields] = {}

    def under(self, step: Step) -> Fields:
        """The step's `request` or `ws`, with these."""
        if step not in self._blocks:
            self._blocks[step] = with_defaults(step.request or step.ws or {}, self.fields)
        return self._blocks[step]


class Frame:
    """One list of steps: a flow's own, its `finally`, a `during`, or those of a flow that it includes."""

    __slots__ = (
        *("flow", "follows_contract", "is_cleanup", "outer_defaults", "prefix", "scope", "session", "statuses"),
        *("uses_cookies", "written_prefix"),
    )

    def __init__(self, session: Session, flow: Flow, scope: Scope, outer_defaults: OuterDefaults | None) -> None:
        self.session = session
        self.flow = flow
        self.scope = scope
        self.outer_defaults = outer_defaults
        self.uses_cookies = flow.cookies is True
        self.statuses: dict[str, str] = {}
        # What comes before a step's name: in reports, and as the files have it.
        self.prefix = self.written_prefix = ""
        self.follows_contract = True
        self.is_cleanup = False

    def within(self, turn: Turn) -> Frame:
        """For the steps that this turn includes or runs `during` its stream."""
        frame = Frame.__new__(Frame)
        for name in Frame.__slots__:
            setattr(frame, name, getattr(self, name))
        frame.scope, frame.prefix = turn.scope, f"{turn.name}/"
        frame.written_prefix = f"{self.written_prefix}{turn.step.name}/"
        return frame

    @property
    def is_cancelled(self) -> bool:
        """Clean-up outlives the first request to stop."""
        return self.session.settings.cancellation.requests >= (2 if self.is_cleanup else 1)

    def wait(self, milliseconds: float) -> None:
        """In slices, since a signal handler may not touch the lock of a threading.Event."""
        if not self.session.world.keeps_time:
            return
        end = time.monotonic() + milliseconds / 1000
        while not self.is_cancelled and (left := end - time.monotonic()) > 0:
            time.sleep(min(left, 0.05))


class Turn:
    """One reported run of a step: the step itself, or one turn of its loop. It may take several attempts."""

    __slots__ = (
        *("attempts", "frame", "hops", "interruptions", "name", "nested_status", "run_during", "scope", "started"),
        *("step", "waited_ms"),
    )

    # Runs nested steps. It raises DuringFailedError when the turn cannot go on after them.
    run_during: Callable[[Turn, list[Step]], None]

    def __init__(self, step: Step, frame: Frame, scope: Scope, name: str) -> None:
        self.step = step
        self.frame = frame
        self.scope = scope
        self.name = name
        self.started = time.time()
        self.interruptions = frame.session.settings.cancellation.requests
        # How many attempts a step with `retry` has made.
        self.attempts = 0
        self.waited_ms: float = 0
        # The worst status of its nested steps.
        self.nested_status = PASSED
        # Its token requests, challenges and redirects, described but not yet masked.
        self.hops: tuple[str, ...] = ()


class DuringFailedError(StepError):
    """A nested step failed, so there is nothing to listen for."""
