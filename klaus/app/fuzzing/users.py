"""Someone who talks to the API: an environment, a login that runs once, and flows that build on both."""

from __future__ import annotations

from contextlib import suppress
from copy import copy
from threading import local
from typing import TYPE_CHECKING

from klaus.app.network import environment_scope
from klaus.core.errors import StepError
from klaus.core.files import relative_path
from klaus.core.results import ERROR, FAILED, FlowResult, Listener
from klaus.core.values import to_json, to_text
from klaus.engine.flow_run import FlowRun, FlowStart
from klaus.engine.frame import Cancellation
from klaus.engine.plan import Target
from klaus.flow.loading import Loader
from klaus.lang.template import render
from klaus.openapi.fuzz.state import StopError
from klaus.yaml.document import parse_document

if TYPE_CHECKING:
    from collections.abc import Container, Sequence

    from klaus.app.wiring import Wiring
    from klaus.core.results import StepResult
    from klaus.core.values import JsonObject
    from klaus.core.wire import Response
    from klaus.engine.flow_run import Legacy
    from klaus.engine.frame import Settings
    from klaus.engine.plan import Plan
    from klaus.flow.model import Flow
    from klaus.flow.project import Project


def load_flow(project: Project, flow: JsonObject) -> Flow:
    return Loader(project).load_document(parse_document(to_json(flow), "fuzz"))


def starting_flow(project: Project, logins: Sequence[str]) -> Flow:
    """It sends nothing itself. Probes are further steps of it."""
    needs = {"needs": [relative_path(file) for file in logins]} if logins else {}
    return load_flow(project, {"name": "fuzz", **needs, "steps": [{"name": "start", "waitMs": 0}]})


class _Keeper(Listener):
    """Keeps whole steps, as a flow's own result forgets the detail of those that passed."""

    def __init__(self) -> None:
        self.steps: list[StepResult] = []

    def step_finished(self, flow: FlowResult, step: StepResult) -> None:
        self.steps.append(copy(step))


class User:
    """`plan` is that of the starting flow. Nothing that a user does reaches the run's listeners."""

    def __init__(self, wiring: Wiring, plan: Plan) -> None:
        self.wiring = wiring
        self._plan = plan
        self._start = plan.targets[0]
        self.environment = self._start.environment
        self.settings = copy(wiring.settings)
        self.settings.listeners = ()
        # The fuzzer stops itself at the first Ctrl-C, between requests, so that it knows every record that it has made.
        self.settings.cancellation = Cancellation()
        self._logins: dict[Target, FlowRun] = {}
        self.legacies: list[Legacy] = []
        self._threads = local()
        self.is_aborted = False

    def learn_keys(self, headers: Container[str]) -> None:
        """A document may call its key's header anything, so the name alone would not have it masked."""
        for name, value in (*self.settings.headers.items(), *self.environment.defaults.get("headers", {}).items()):
            if name.lower() in headers:
                with suppress(StepError):  # It comes from a login, whose captures are watched anyway.
                    text = render(value, environment_scope(self.environment, self.settings))
                    self.settings.secrets.add(to_text(text or "").rpartition(" ")[2], name=name)

    def log_in(self) -> FlowResult | None:
        """Gives the result of a needed flow that failed."""
        for target, _, _ in self._plan.entries():
            if target is not self._start:
                flow_run = self._logins[target] = _flow_run(target, self.settings)
                flow_run.run([self._logins[needed].legacy() for needed in target.needs])
                if flow_run.result.status in (FAILED, ERROR):
                    return flow_run.result
        self.legacies = [self._logins[needed].legacy() for needed in self._start.needs]
        self.forget_runs()
        return None

    def log_out(self) -> None:
        for flow_run in reversed(self._logins.values()):
            flow_run.clean_up()

    def send(self, step: JsonObject) -> Response:
        """Raises StepError if no answer came, and StopError if the request could not even be made."""
        if self.is_aborted:
            raise StopError("interrupted")
        flow = load_flow(self.wiring.project, {"name": "fuzz", "steps": [{"name": "probe", **step}]})
        exchange = self._own_run().probe(flow.steps[0])
        if exchange.response:
            return exchange.response
        if exchange.prepared is None:
            raise StopError(str(exchange.error))
        raise exchange.error or StepError("no answer came")

    def run(self, flow: Flow) -> tuple[FlowResult, list[StepResult]]:
        """With its clean-up. Also gives the steps with all their detail."""
        settings, keeper = copy(self.settings), _Keeper()
        settings.listeners = [keeper]
        flow_run = _flow_run(Target(flow, self.environment, set()), settings)
        flow_run.run(self.legacies)
        flow_run.clean_up()
        return flow_run.result, keeper.steps

    def mask(self, text: str) -> str:
        return self._own_run().secrets.mask(text)

    def forget_runs(self) -> None:
        """Later probes see the settings as they are now."""
        self._threads = local()

    def _own_run(self) -> FlowRun:
        if not hasattr(self._threads, "run"):
            self._threads.run = _flow_run(self._start, self.settings)
            self._threads.run.run(self.legacies)
        flow_run: FlowRun = self._threads.run
        return flow_run


def _flow_run(target: Target, settings: Settings) -> FlowRun:
    return FlowRun(FlowStart(target, settings), {}, FlowResult(target.flow.name, target.flow.file, None, 0))
