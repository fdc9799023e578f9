"""Runs one flow with one row: what it starts from, its steps, and its clean-up."""

from __future__ import annotations

import time
from functools import lru_cache

from klaus.core.errors import StepError
from klaus.core.results import PASSED
from klaus.engine.attempt import attempt
from klaus.engine.frame import Frame, Session, Turn
from klaus.engine.publishing import Publisher
from klaus.engine.scope import Scope, notable_variables
from klaus.engine.steps import StepRunner
from klaus.engine.world import World
from klaus.lang.template import templates_in
from klaus.secrets.masking import Secrets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from klaus.core.results import FlowResult
    from klaus.core.values import JsonObject
    from klaus.engine.exchange import Exchange
    from klaus.engine.frame import Settings
    from klaus.engine.plan import Target
    from klaus.flow.environment import Environment
    from klaus.flow.model import Step
    from klaus.net.cookies.jar import CookieJar

# Beyond these, only a row that did not pass keeps its values in the result.
_ROWS_ALWAYS_KEPT = 1000


class Legacy:
    """What a needed flow hands to its dependants. It can be pickled, for those in another process."""

    def __init__(self, skip_reason: str | None, secrets: Secrets, captures: JsonObject, jar: CookieJar | None) -> None:
        self.skip_reason = skip_reason
        self.secrets = secrets
        self.captures = captures
        self.jar = jar


class FlowRun:
    def __init__(self, target: Target, row: JsonObject, result: FlowResult, settings: Settings) -> None:
        self.result = result
        self._target = target
        self._settings = settings
        flow, environment = target.flow, target.environment
        secrets = self.secrets = Secrets(flow.name)
        secrets.inherit(settings.secrets)
        secrets.sent_by_dependants = lambda: settings.sent_by_dependants(flow)
        scope = Scope(settings.os_variables, {**settings.variables, **row}, environment.variables, secrets)
        scope.row_names = row
        world = scope.world = self._open_world(scope)
        self._frame = Frame(Session(settings, world, result, row), flow, scope)
        if environment.defaults:
            self._frame.add_defaults(f"the $defaults of {environment.file}", environment.defaults)
        if settings.headers:
            self._frame.add_defaults("--header", {"headers": settings.headers})
        refusal = None
        if environment.protected and not settings.allow_protected:
            refusal = f'environment "{environment.name}" is protected; pass --allow-protected to use it'
        self._publisher = Publisher(result, settings, secrets)
        if not settings.describe_passed:
            scope.catch_up = self._publisher.learn_from_undescribed
        self._runner = StepRunner(flow, self._publisher, settings.stop_after.get(flow), refusal)
        # Set when a needed flow failed. Then no step runs, not even those of `finally`.
        self._skip_reason: str | None = None

    def _open_world(self, scope: Scope) -> World:
        if self._settings.open_world:
            return self._settings.open_world(self._target, self.result.iteration, scope)
        return World(self._settings.transports[self._target.environment])

    def run(self, needed: Sequence[Legacy]) -> None:
        started = time.perf_counter()
        for legacy in needed:
            self._inherit(legacy)
        flow = self._target.flow
        self._frame.scope.begin(flow.vars, self._target.secret_variables, _notable_in(self._target.environment))
        self._runner.run_steps(flow.steps, self._frame, self._skip_reason)
        self.result.duration_ms += (time.perf_counter() - started) * 1000

    def clean_up(self) -> None:
        """The flow's own `finally`, then those of the flows that it included, the latest first."""
        self._runner.queue_cleanup(self._frame)
        while self._runner.cleanups:
            started = time.perf_counter()
            frame = self._runner.cleanups.pop()
            frame.is_cleanup = True
            frame.scope.renew_credentials(self._frame.scope)
            self._runner.run_steps(frame.flow.cleanup, frame, self._skip_reason)
            self.result.duration_ms += (time.perf_counter() - started) * 1000
        if not self._settings.cancellation.requests:
            passed = self.result.status == PASSED and not self._runner.has_stopped
            self._frame.session.world.finish(self._frame.scope.captures, passed)
        if self._settings.describe_passed:
            self._keep_row()
        elif self.secrets.collected is None:
            self._publisher.forget_undescribed()
        else:
            # The output of a service may repeat any secret, also one that only passing steps have shown.
            self._publisher.learn_from_undescribed()

    def legacy(self) -> Legacy:
        """Once its steps have run."""
        skip_reason = self._skip_reason
        if not skip_reason and self._runner.has_failed:
            skip_reason = f'skipped because the needed flow "{self.result.name}" failed'
        self._publisher.learn_from_undescribed()
        return Legacy(skip_reason, self.secrets.copy(), self._frame.scope.captures, self._frame.session.jar)

    def probe(self, step: Step) -> Exchange:
        """One attempt at a further step, once the flow's own have run. Nothing is masked or published."""
        if self._runner.refusal:
            raise StepError(self._runner.refusal)
        return attempt(Turn(step, self._frame, self._frame.scope, step.name))

    def _inherit(self, legacy: Legacy) -> None:
        self._skip_reason = legacy.skip_reason or self._skip_reason
        self.secrets.inherit(legacy.secrets)
        self._frame.scope.captures.update(self._frame.session.world.inherited(legacy.captures))
        if legacy.jar is not None:
            jar = self._frame.session.open_jar()
            if jar is not legacy.jar:
                jar.merge(legacy.jar)
            self._frame.uses_cookies = self._target.flow.cookies is not False

    def _keep_row(self) -> None:
        """By now the flow has shown which of its own columns are secret. Nothing is known of the others."""
        row, number = self._frame.session.row, self.result.iteration
        if row and number and (number <= _ROWS_ALWAYS_KEPT or self.result.status != PASSED):
            used = _variables_used(self._target)
            self.result.row = self.secrets.mask_value({name: value for name, value in row.items() if name in used})


@lru_cache(maxsize=256)
def _notable_in(environment: Environment) -> JsonObject:
    return notable_variables(environment.variables)


@lru_cache(maxsize=256)
def _variables_used(target: Target) -> set[str]:
    from klaus.flow.variables import names_in, used_names

    return used_names(target.flow) | names_in(templates_in(target.environment.variables))
