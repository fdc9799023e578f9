"""A fuzzing run: its guards, its logins, the search, and the verdict."""

from __future__ import annotations

import time
from contextlib import ExitStack
from copy import copy
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from klaus.app.fuzzing.driver import EngineDriver
from klaus.app.fuzzing.rerun import Rerun
from klaus.app.fuzzing.target import FuzzTarget
from klaus.app.fuzzing.users import User, starting_flow
from klaus.app.running import PreparedRun
from klaus.app.wiring import Wiring
from klaus.core.results import ERROR, error_detail
from klaus.openapi.baseline import Baseline
from klaus.openapi.document import Api
from klaus.openapi.fuzz.campaign import Campaign
from klaus.openapi.fuzz.findings import Findings
from klaus.openapi.fuzz.selection import OperationSelection
from klaus.openapi.fuzz.state import State
from klaus.openapi.security import key_headers, usual_credentials

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from klaus.app.fuzzing.options import FuzzOptions
    from klaus.app.options import RunOptions
    from klaus.core.results import Listener, RunResult
    from klaus.core.values import JsonObject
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
        self._target = FuzzTarget(fuzz.document, self._wiring, self.prepared.plan.targets[0].environment)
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
        api = Api(self._target.document, self._wiring.transports[user.environment])
        api.require_a_usable_operation()
        selection = OperationSelection(api, self._fuzz.choice)
        base_url = self._target.base_url(api)
        for each in users:
            each.learn_keys(key_headers(selection.usable))
        from_document = {"baseUrl": base_url} if self._target.given_url is None else {}
        rerun = Rerun(user, self._fuzz, {**from_document, **self._wiring.options.variables})
        driver = EngineDriver(user, self._other, self._fuzz, run.result, rerun)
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
            summary = self._search(run, state, base_url, warn)
            how_to_rerun = {"command": rerun.command(self._fuzz.folder), "variables": driver.stand_ins}
            run.result.fuzz = {"document": user.mask(self._fuzz.document), **summary, "rerun": how_to_rerun}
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

    def _search(self, run: Run, state: State, base_url: str, warn: Callable[[str], None]) -> JsonObject:
        findings = Findings(self._baseline)
        campaign = Campaign(state, findings, self._fuzz.seed, self._wiring.options.jobs)
        state.on_request = lambda: self.on_progress(
            f"{campaign.stage}: {state.requests} requests, {len(findings.confirmed)} found"
        )
        campaign.run()
        if not self._cancellation.requests:
            self._conclude(run, campaign, state, base_url, warn)
        return campaign.summary()

    def _conclude(self, run: Run, campaign: Campaign, state: State, base_url: str, warn: Callable[[str], None]) -> None:
        if state.stopped and not state.is_spent:
            _fail(run, "stopped", state.driver.mask(state.stopped))
        elif not campaign.could_exercise():
            _fail(run, "unexercised", _why_unexercised(state, base_url))
        elif self._baseline:
            for line in self._baseline.settle(campaign.was_searched):
                warn(line)


def _fail(run: Run, name: str, message: str) -> None:
    run.add_verdict(name, ERROR, error_detail(message))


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
