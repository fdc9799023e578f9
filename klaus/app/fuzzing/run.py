"""A fuzzing run: its guards, its logins, the search, and the verdict."""

from __future__ import annotations

import time
from contextlib import ExitStack
from copy import copy
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from klaus.app.contract import document_address
from klaus.app.fuzzing.driver import EngineDriver
from klaus.app.fuzzing.users import User, starting_flow
from klaus.app.network import environment_scope
from klaus.app.running import PreparedRun
from klaus.app.wiring import Wiring
from klaus.core.errors import StepError, UsageError
from klaus.core.results import ERROR
from klaus.core.values import MISSING
from klaus.net.url import is_loopback, usable_url
from klaus.openapi.baseline import Baseline
from klaus.openapi.document import Api
from klaus.openapi.fuzz.campaign import Campaign
from klaus.openapi.fuzz.findings import Findings
from klaus.openapi.fuzz.selection import OperationSelection
from klaus.openapi.fuzz.state import State
from klaus.openapi.generate import base_urls
from klaus.openapi.security import usual_credentials

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from klaus.app.fuzzing.options import FuzzOptions
    from klaus.app.options import RunOptions
    from klaus.core.results import Listener, RunResult
    from klaus.engine.frame import Cancellation
    from klaus.engine.run import Run
    from klaus.flow.project import Project


class FuzzRun:
    """Constructing one sends nothing. It, and `execute`, raise LoadError or UsageError before the first probe."""

    def __init__(self, fuzz: FuzzOptions, options: RunOptions, project: Project, cancellation: Cancellation) -> None:
        self._fuzz = fuzz
        self._cancellation = cancellation
        self._baseline = Baseline(options.baseline, options.update_baseline) if options.baseline else None
        options.flows = [starting_flow(project, fuzz.logins)]
        options.other_inputs = [*options.other_inputs, fuzz.document]
        options.marks = {**options.marks, "source": "fuzz"}
        self.prepared = PreparedRun(options, project, cancellation)
        self._wiring = self.prepared.wiring
        self._other = self._second_user() if fuzz.other_env else None
        # Says how far the search has come, for a terminal.
        self.on_progress: Callable[[str], None] = lambda text: None

    def _second_user(self) -> User:
        options = copy(self._wiring.options)
        options.env, options.env_file = self._fuzz.other_env, None
        # The command line's headers are the first user's, unless a login fills them in.
        options.headers = {
            name: value for name, value in options.headers.items() if "{{" in value and "{{env." not in value
        }
        wiring = Wiring(options, self._wiring.project, self._cancellation)
        return User(wiring, wiring.plan(options.flows))

    def execute(self, listeners: Sequence[Listener], warn: Callable[[str], None]) -> RunResult:
        return self.prepared.execute(listeners, warn, lambda run: self._drive(run, warn))

    def _drive(self, run: Run, warn: Callable[[str], None]) -> None:
        started = time.perf_counter()
        user = User(self._wiring, self.prepared.plan)
        users = [user, *filter(None, [self._other])]
        for each in users:
            if each.environment.protected and not self._wiring.options.allow_protected:
                _fail(
                    run,
                    "protected",
                    f'environment "{each.environment.name}" is protected; pass --allow-protected to use it',
                )
                return
        address = document_address(self._fuzz.document, environment_scope(user.environment, user.settings))
        api = Api(address, self._wiring.transports[user.environment])
        api.require_a_usable_operation()
        selection = OperationSelection(api, self._fuzz.choice)
        base_url, is_from_document = self._base_url(api, user)
        driver = EngineDriver(user, self._other, self._fuzz, run.result, base_url if is_from_document else None)
        with ExitStack() as stack:
            if self._other:
                stack.callback(self._other.wiring.close)
            for each in users:
                each.settings.variables = {**each.settings.variables, "baseUrl": base_url}
                self._spare_first_interruption(each)
                stack.callback(each.log_out)
                if failed := each.log_in():
                    driver.add_to_run(failed, failed.steps)
                    _fail(run, "needs", f'nothing was fuzzed, as the needed flow "{failed.name}" failed')
                    return
            state = State(api, selection, driver, self._fuzz.limits, self._wiring.options.variables)
            self._search(run, state, base_url, warn)
        run.result.interrupted = bool(self._cancellation.requests)
        run.result.duration_ms = (time.perf_counter() - started) * 1000

    def _spare_first_interruption(self, user: User) -> None:
        """A request that is cut off may have made a record whose key nobody learns. The second Ctrl-C ends it all."""
        transports = list(user.wiring.transports.values())
        actions = self._cancellation.on_request
        actions[:] = [action for action in actions if action not in [each.abort for each in transports]]

        def abort(*, spare_cleanup: bool) -> None:
            if not spare_cleanup:
                user.is_aborted = True
                user.settings.cancellation.requests = 2
                for transport in transports:
                    transport.abort()

        actions.append(abort)

    def _base_url(self, api: Api, user: User) -> tuple[str, bool]:
        """Also says whether the document gave it."""
        try:
            given = user.variable("baseUrl")
            text = _documents_own_url(api) if given is MISSING else str(given).rstrip("/")
            host = usable_url(text).origin.host
        except StepError as error:
            raise UsageError(user.settings.secrets.mask(f"baseUrl cannot be used: {error}")) from None
        network = self._wiring.network_of(user.environment)
        is_rerouted = any(
            entry.startswith(f"{host}:") and not is_loopback(entry.split(":", 2)[-1].strip("[]"))
            for entry in network.resolve
        )
        # The transport refuses every host that the flag does not name.
        if (is_rerouted or not is_loopback(host)) and not self._wiring.options.network.get("allow_hosts"):
            raise UsageError(
                f"{host} is not this machine, and fuzzing creates and deletes thousands of records; "
                f"give a local baseUrl, or pass --allow-host {host} if it is a test server of yours"
            )
        return text, given is MISSING

    def _search(self, run: Run, state: State, base_url: str, warn: Callable[[str], None]) -> None:
        findings = Findings(self._baseline)
        campaign = Campaign(state, findings, self._fuzz.seed, self._wiring.options.jobs)
        state.on_request = lambda: self.on_progress(
            f"{campaign.stage}: {state.requests} requests, {len(findings.confirmed)} found"
        )
        campaign.run()
        run.result.fuzz = {"document": state.driver.mask(self._fuzz.document), **campaign.summary()}
        if self._cancellation.requests:
            return
        if state.stopped and not state.is_spent:
            _fail(run, "stopped", state.driver.mask(state.stopped))
        elif not campaign.could_exercise():
            _fail(run, "unexercised", _why_unexercised(state, base_url))
        elif self._baseline:
            for line in self._baseline.settle(campaign.was_searched):
                warn(line)


def _fail(run: Run, name: str, message: str) -> None:
    run.add_verdict(name, ERROR, {"assertions": [], "error": message})


def _documents_own_url(api: Api) -> str:
    """A document that was fetched describes the server that gave it, whichever others it names."""
    url = base_urls(api)[0]
    if api.sources.origin:
        return api.sources.origin + urlsplit(url).path
    if not any("://" in server for server in api.servers):
        raise UsageError("the document names no server; give one with --var baseUrl=URL or an environment")
    return url


def _why_unexercised(state: State, base_url: str) -> str:
    targets = state.selection.targets
    refusals = [state.experience[operation].refusal for operation in targets]
    statuses = {call.status for call in refusals if call}
    if statuses & {401, 403}:
        variables = sorted({name for operation in targets for name in usual_credentials(operation).variables})
        setting = f"set {', '.join(variables)}, or " if variables else ""
        return (
            f"no operation that needs credentials accepted them; {setting}give them with --header, $defaults or --needs"
        )
    base_path = urlsplit(state.map.api.servers[0]).path
    if 404 in statuses and not base_url.endswith(base_path):
        return f"no operation answered with a success; should baseUrl end with {base_path}?"
    return "no operation answered with a success" if targets else "no operation is left to fuzz"
