"""What the steps of a flow share while it runs."""

from __future__ import annotations

import time

from klaus.net.client import Client, TokenCache
from klaus.secrets.masking import Secrets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, Mapping, Sequence

    from klaus.core.outcomes import Outcome
    from klaus.core.results import Listener
    from klaus.core.wire import Request, Response, Tape, Transport
    from klaus.engine.plan import Target
    from klaus.engine.scope import Scope
    from klaus.flow.environment import Environment
    from klaus.flow.format.shapes import Fields
    from klaus.net.cookies.jar import CookieJar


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

    def __init__(self, transports: Mapping[Environment, Transport], cancellation: Cancellation) -> None:
        self.transports = transports
        self.cancellation = cancellation
        self.tokens = TokenCache()
        self.listeners: Sequence[Listener] = ()
        self.os_variables: Mapping[str, str] = {}
        self.variables: Mapping[str, str] = {}
        # Those that are known before the first request.
        self.secrets = Secrets()
        self.input_files: Container[str] = ()
        # When it is set, it stands in for the transports.
        self.open_tape: Callable[[Target, int | None, Secrets], Tape] | None = None
        # Takes the response and the value of `baseUrl`, which tells the API from other hosts.
        self.check_contract: Callable[[Response, str | None], list[Outcome]] | None = None
        self.allow_protected = False
        self.keep_unmasked = False
        self.keep_exchanges = False
        self.jobs = 1
        self.bail = False


class Session:
    """One run of a flow, as the servers see it."""

    def __init__(self, settings: Settings, transport: Transport) -> None:
        self.settings = settings
        self._client = Client(transport, settings.tokens)
        self.jar: CookieJar | None = None
        self.dropped_a_cookie = False

    def open_jar(self) -> CookieJar:
        if self.jar is None:
            from klaus.net.cookies.jar import CookieJar

            self.jar = CookieJar()
        return self.jar

    def send(self, request: Request, with_cookies: bool) -> Response:
        return self._client.send(request, self.open_jar() if with_cookies else None)


class Frame:
    """One list of steps: a flow's own, its `finally`, or those of a flow that it includes."""

    def __init__(self, session: Session, scope: Scope, uses_cookies: bool) -> None:
        self.session = session
        self.scope = scope
        self.uses_cookies = uses_cookies
        self.statuses: dict[str, str] = {}
        self.prefix = ""
        # The defaults of the flows that include this one.
        self.outer_defaults: Fields = {}
        self.is_cleanup = False

    @property
    def is_cancelled(self) -> bool:
        return self.session.settings.cancellation.requests > self.is_cleanup

    def wait(self, milliseconds: float) -> None:
        """In slices, since a signal handler may not touch the lock of a threading.Event."""
        if self.scope.tape and self.scope.tape.is_replay:
            return
        end = time.monotonic() + milliseconds / 1000
        while not self.is_cancelled and (left := end - time.monotonic()) > 0:
            time.sleep(min(left, 0.05))
