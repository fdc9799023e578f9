"""Runs one flow with one row: what it starts from, its steps, and its clean-up."""

from __future__ import annotations

from functools import cached_property, partial
from time import perf_counter

from klaus.core.errors import StepError
from klaus.core.results import PASSED
from klaus.engine.attempt import attempt
from klaus.engine.frame import Frame, OuterDefaults, Session, Turn
from klaus.engine.publishing import Publisher
from klaus.engine.scope import Scope, SecretVariables, notable_variables
from klaus.engine.steps import StepRunner
from klaus.engine.world import World
from klaus.lang.template import templates_in
from klaus.net.client import Client
from klaus.secrets.masking import Secrets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from klaus.core.results import FlowResult
    from klaus.core.values import JsonObject
    from klaus.engine.exchange import Exchange
    from klaus.engine.frame import Settings
    from klaus.engine.plan import Target
    from klaus.flow.format.shapes import Fields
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


class FlowStart:
    """What all the runs of a target start from, whatever their rows."""

    def __init__(self, target: Target, settings: Settings, *, verdict_may_wait: bool = False) -> None:
        flow, environment = target.flow, target.environment
        self.target = target
        self.settings = settings
        self.defaults = None
        if environment.defaults:
            self.defaults = OuterDefaults(f"the $defaults of {environment.file}", environment.defaults, None)
        if settings.headers:
            self.defaults = OuterDefaults("--header", {"headers": settings.headers}, self.defaults)
        self.refusal = None
        if environment.protected and not settings.allow_protected:
            self.refusal = f'environment "{environment.name}" is protected; pass --allow-protected to use it'
        self.stop_after = settings.stop_after.get(flow)
        last = flow.steps[-1]
        is_self_contained = last.request and "saveTo" not in last.request and not flow.cleanup
        self.may_wait = last if verdict_may_wait and is_self_contained else None
        # With several jobs, another one uses the time that a step waits.
        is_alone = settings.jobs == 1 and not (verdict_may_wait or settings.open_world or settings.count_pass)
        self.may_hold = is_alone and not any(listener.is_watched for listener in settings.listeners)
        self.secret_variables = SecretVariables(target.secret_variables)
        self.notable_variables = notable_variables(environment.variables)
        self.sent_by_dependants = partial(settings.sent_by_dependants, flow)
        self.fixed_requests: dict[Step, Fields] = {}
        if not settings.open_world:
            self.world = World(settings.transports[environment])
            self.client = Client(self.world.transport, settings.tokens)
            if target.columns or settings.count_pass:
                from klaus.engine.fixed import fixed_requests

                self.fixed_requests = fixed_requests(target, settings, self.defaults)

    @cached_property
    def variables_used(self) -> set[str]:
        from klaus.flow.variables import names_in, used_names

        return used_names(self.target.flow) | names_in(templates_in(self.target.environment.variables))


class FlowRun:
    __slots__ = ("_frame", "_publisher", "_runner", "_skip_reason", "_start", "result", "secrets")

    def __init__(self, start: FlowStart, row: JsonObject, result: FlowResult) -> None:
        self.result = result
        self._start = start
        target, settings = start.target, start.settings
        flow = target.flow
        secrets = self.secrets = Secrets(flow.name, settings.secrets)
        secrets.sent_by_dependants = start.sent_by_dependants
        given = {**settings.variables, **row} if settings.variables else row
        scope = Scope(settings.os_variables, given, target.environment.variables, secrets)
        scope.row_names = row
        if settings.open_world:
            world = scope.world = settings.open_world(target, result.iteration, scope)
            client = Client(world.transport, settings.tokens)
        else:
            world, client = start.world, start.client
        self._frame = Frame(
            Session(settings, world, client, result, row, start.fixed_requests), flow, scope, start.defaults
        )
        publisher = self._publisher = Publisher(result, settings, secrets, start.may_hold)
        if settings.count_pass:
            scope.catch_up = publisher.learn_from_undescribed
        elif start.may_hold:
            scope.catch_up = publisher.publish_held
        self._runner = StepRunner(flow, publisher, start.stop_after, start.refusal, start.may_wait)
        # Set when a needed flow failed. Then no step runs, not even those of `finally`.
        self._skip_reason: str | None = None

    def run(self, needed: Sequence[Legacy]) -> Exchange | None:
        """Gives the last step's exchange if its verdict may wait. It is then to be examined, and to `conclude`."""
        started = perf_counter()
        for legacy in needed:
            self._inherit(legacy)
        frame, start = self._frame, self._start
        frame.scope.begin(frame.flow.vars, start.secret_variables, start.notable_variables)
        self._runner.run_steps(frame.flow.steps, frame, self._skip_reason)
        self.result.duration_ms += (perf_counter() - started) * 1000
        return self._runner.unexamined

    def conclude(self, examined: Exchange) -> None:
        # Its answer had come, so an interruption since then is not the cause of an error.
        examined.turn.interruptions = self._start.settings.cancellation.requests
        self._runner.conclude(examined)

    def clean_up(self) -> None:
        """The flow's own `finally`, then those of the flows that it included, the latest first."""
        settings, runner = self._start.settings, self._runner
        runner.queue_cleanup(self._frame)
        while runner.cleanups:
            started = perf_counter()
            frame = runner.cleanups.pop()
            frame.is_cleanup = True
            frame.scope.renew_credentials(self._frame.scope)
            runner.run_steps(frame.flow.cleanup, frame, self._skip_reason)
            self.result.duration_ms += (perf_counter() - started) * 1000
        if settings.open_world and not settings.cancellation.requests:
            passed = self.result.status == PASSED and not runner.has_stopped
            self._frame.session.world.finish(self._frame.scope.captures, passed)
        if not settings.count_pass:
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
            self._frame.uses_cookies = self._frame.flow.cookies is not False

    def _keep_row(self) -> None:
        """By now the flow has shown which of its own columns are secret. Nothing is known of the others."""
        row, number = self._frame.session.row, self.result.iteration
        if row and number and (number <= _ROWS_ALWAYS_KEPT or self.result.status != PASSED):
            used = self._start.variables_used
            self.result.row = self.secrets.mask_value({name: value for name, value in row.items() if name in used})
