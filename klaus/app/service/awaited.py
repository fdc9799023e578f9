"""The service in a run: it is started under `--start`, waited for, and reported if it dies."""

from __future__ import annotations

import os
import time
from collections import deque
from contextlib import suppress

from klaus.app.network import environment_scope
from klaus.core.errors import StepError, UsageError
from klaus.core.files import write_atomically
from klaus.core.outcomes import cut
from klaus.core.results import ERROR, PASSED, WHOLE_RUN, error_detail
from klaus.core.values import MISSING, encode
from klaus.core.wire import Request
from klaus.lang.template import compile_template, render
from klaus.net.client import Client
from klaus.secrets.policy import is_credential_name
from klaus.store.home import home_folder, make_home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from klaus.app.service.process import ServiceProcess
    from klaus.app.wiring import Wiring
    from klaus.engine.run import Run
    from klaus.flow.environment import Environment

LAST_LINES = 20
_LONGEST_LINE = 300
# Only the end of the output is kept, and so the latest secrets are enough.
_MOST_SECRETS = 20_000
_POLL_SECONDS = 0.05
_LONGEST_PROBE_MS = 5000
_FIRST_PROBE_MS = 1000
# A request can fail on a dying service a moment before its processes are gone.
_DYING_SECONDS = 0.2


class AwaitedService:
    """Leaving it ends whatever `comes_up` started."""

    def __init__(self, wiring: Wiring, environment: Environment) -> None:
        self._options = wiring.options
        self._settings = wiring.settings
        self._client = Client(wiring.transports[environment], wiring.settings.tokens)
        self._scope = environment_scope(environment, wiring.settings)
        if not self._options.wait_for and self._scope.lookup("baseUrl") is MISSING:
            raise UsageError("--start needs --wait-for URL, or a baseUrl to wait for")
        self._template = self._options.wait_for or "{{baseUrl}}"
        self._process: ServiceProcess | None = None
        self._fault: str | None = None
        self._captured: deque[str] = deque(maxlen=_MOST_SECRETS)

    def __enter__(self) -> AwaitedService:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._process:
            self._process.stop()

    def comes_up(self) -> bool:
        try:
            url = render(compile_template(self._template), self._scope)
            if self._options.start:
                self._start(self._options.start, url)
            self._wait(url)
        except StepError as error:
            self._fault = self._settings.secrets.mask(str(error))
        return not (self._fault or self._settings.cancellation.requests)

    def _start(self, command: str, url: str) -> None:
        from klaus.app.service.process import ServiceProcess

        try:
            self._status(url, _FIRST_PROBE_MS)
        except StepError:
            # The service may log what flows capture. Worker processes would keep those secrets to themselves.
            self._settings.secrets.collected = self._captured
            self._settings.single_process = True
            self._process = ServiceProcess(command, self._settings.cancellation.request)
        else:
            # The new service could not take the port, and the run would test the old one.
            raise StepError(f"something answers at {url} already; stop it, or leave out --start")

    def _wait(self, url: str) -> None:
        timeout_ms = self._options.wait_timeout_ms
        deadline = time.monotonic() + timeout_ms / 1000
        while not self._settings.cancellation.requests:
            left_ms = max(1, round((deadline - time.monotonic()) * 1000))
            try:
                if (status := self._status(url, min(left_ms, _LONGEST_PROBE_MS))) < 500:
                    return
                fault = f"status {status}"
            except StepError as error:
                fault = str(error)
            if time.monotonic() + _POLL_SECONDS >= deadline:
                raise StepError(f"{self._template} was not up within {timeout_ms}ms: {fault}")
            time.sleep(_POLL_SECONDS)

    def _status(self, url: str, timeout_ms: float) -> int:
        # As a stream, so that an endless answer counts once it begins.
        response = self._client.send(Request("GET", url, {}, None, timeout_ms, "sse"), None)
        if response.stream:
            response.stream.close()
        return response.status

    def conclude(self, run: Run, warn: Callable[[str], None]) -> None:
        """Ends the service, and adds a verdict if it was at fault."""
        if not self._process:
            if self._fault:
                run.add_verdict("wait-for", ERROR, error_detail(self._fault))
            return
        if run.result.status == ERROR:
            self._process.wait_for_death(_DYING_SECONDS)
        self._process.stop()
        if run.result.status == PASSED and self._process.exit_code is None and not self._fault:
            return
        output = self._masked(self._process.output)
        if self._process.exit_code is not None:
            # It was the service's end that stopped the run, and no signal.
            run.result.interrupted = False
            fault = f"the service ended with exit code {self._process.exit_code} before the run did"
            run.add_verdict("start", ERROR, error_detail(fault, output=_last_lines(output)))
        elif self._fault:
            run.add_verdict("wait-for", ERROR, error_detail(self._fault, output=_last_lines(output)))
        is_shown_whole = run.result.flows[-1].name == WHOLE_RUN and len(output.splitlines()) <= LAST_LINES
        if self._options.history and output and not is_shown_whole:
            _keep(output, warn)

    def _masked(self, output: str) -> str:
        """The service inherits the whole process environment, so it can print credentials that no flow names."""
        secrets = self._settings.secrets
        secrets.collected = None
        for secret in set(self._captured):
            secrets.add(secret)
        for name, value in self._settings.os_variables.items():
            if is_credential_name(name):
                secrets.add(value, name=f"env.{name}")
        return secrets.mask(output)


def _last_lines(output: str) -> list[str]:
    lines = [line.rstrip() for line in output.splitlines() if line.strip()]
    return [cut(line, _LONGEST_LINE) for line in lines[-LAST_LINES:]]


def _keep(output: str, warn: Callable[[str], None]) -> None:
    with suppress(OSError):
        make_home()
        write_atomically(file := os.path.join(home_folder(), "service.log"), encode(output))
        warn(f"the run did not pass; the service's own output is in {file}")
