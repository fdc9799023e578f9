"""Runs one flow with one row: its steps in order, with their conditions, repeats and clean-up."""

from __future__ import annotations

import time

from klaus.core.errors import StepError
from klaus.core.outcomes import failure
from klaus.core.results import PASSED, SKIPPED, worst
from klaus.engine.attempt import attempt
from klaus.engine.capture import collect
from klaus.engine.exchange import Exchange
from klaus.engine.frame import Frame, Session
from klaus.engine.publishing import Publisher
from klaus.engine.replay_notes import holds_as_recorded
from klaus.engine.scope import Scope, UnresolvedError
from klaus.flow.defaults import with_defaults
from klaus.flow.format.flow import LONGEST_INTERVAL_MS
from klaus.flow.model import locate
from klaus.lang.template import render
from klaus.secrets.masking import Secrets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from klaus.core.outcomes import Outcome
    from klaus.core.results import FlowResult
    from klaus.core.values import JsonObject
    from klaus.engine.frame import Settings
    from klaus.engine.plan import Target
    from klaus.flow.format.shapes import Fields
    from klaus.flow.model import Flow, Step

    # A status, and whether it stops the steps that follow.
    Ending = tuple[str, bool]

_AFTER_FAILURE = "skipped because a previous step failed"
_AFTER_INTERRUPTION = "skipped because the run was interrupted"


class FlowRun:
    def __init__(self, target: Target, row: JsonObject, result: FlowResult, settings: Settings) -> None:
        self.result = result
        self._target = target
        self._settings = settings
        secrets = self._secrets = Secrets(target.flow.name)
        secrets.inherit(settings.secrets)
        scope = Scope(settings.os_variables, {**settings.variables, **row}, target.environment.variables, secrets)
        scope.secret_variables = target.secret_variables
        scope.tape = settings.open_tape(target, result.iteration, secrets) if settings.open_tape else None
        transport = scope.tape or settings.transports[target.environment]
        self._frame = Frame(Session(settings, transport), scope, bool(target.flow.cookies))
        self._publisher = Publisher(result, settings, secrets)
        # Why not even the clean-up runs.
        self._blocked: str | None = None
        self._cleanups: list[tuple[Flow, Frame]] = []
        # What the turns of the current step have gathered.
        self._collected: dict[str, list[object]] = {}

    def run(self, needed: Sequence[FlowRun]) -> None:
        started = time.monotonic()
        for flow_run in needed:
            self._inherit(flow_run)
        self._frame.scope.begin(self._target.flow.vars)
        self._run_steps(self._target.flow.steps, self._frame, self._blocked)
        self.result.duration_ms += (time.monotonic() - started) * 1000

    def clean_up(self) -> None:
        """The flow's own `finally`, then those of the flows that it included, the latest first."""
        started = time.monotonic()
        self._queue_cleanup(self._target.flow, self._frame)
        while self._cleanups:
            flow, frame = self._cleanups.pop()
            frame.is_cleanup = True
            frame.scope.renew_credentials(self._frame.scope)
            self._run_steps(flow.cleanup, frame, self._blocked)
        self.result.duration_ms += (time.monotonic() - started) * 1000
        if self._frame.scope.tape and not self._settings.cancellation.requests:
            self._frame.scope.tape.finish()

    def _inherit(self, needed: FlowRun) -> None:
        if needed._blocked or needed.result.status != PASSED:
            self._blocked = needed._blocked or f'skipped because the needed flow "{needed.result.name}" failed'
        self._secrets.inherit(needed._secrets)
        self._frame.scope.captures.update(needed._frame.scope.captures)
        if (jar := needed._frame.session.jar) is not None:
            self._frame.session.open_jar().merge(jar)
            self._frame.uses_cookies = self._target.flow.cookies is not False

    def _run_steps(self, steps: list[Step], frame: Frame, skip_reason: str | None) -> Ending:
        statuses = []
        for step in steps:
            if frame.is_cancelled:
                skip_reason = _AFTER_INTERRUPTION
            status, stops = self._skip(step, frame.prefix, skip_reason) if skip_reason else self._run_step(step, frame)
            frame.statuses[step.name] = status
            statuses.append(status)
            if stops and _failure_stops(step, frame):
                skip_reason = _AFTER_FAILURE
        return worst(statuses), skip_reason is not None

    def _skip(self, step: Step, prefix: str, reason: str, suffix: str = "") -> Ending:
        name = prefix + step.name + suffix
        if not step.included:
            self._publisher.skipped(name, reason)
        for inner in step.included.steps if step.included else ():
            self._skip(inner, f"{name}/", reason)
        return SKIPPED, False

    def _run_step(self, step: Step, frame: Frame) -> Ending:
        self._collected = {name: [] for name in step.collect}
        try:
            if step.condition and not self._condition_holds(step, frame):
                return self._skip(step, frame.prefix, f"skipped because condition not met: {step.condition.source}")
            items = render(step.for_each["in"], frame.scope) if step.for_each else None
        except StepError as error:
            return self._fail_early(step, frame, frame.prefix + step.name, error)
        if step.for_each and items is not None:
            return self._run_for_each(step, frame, step.for_each["as"], items)
        return self._run_turn(step, frame, frame.prefix + step.name, frame.scope)

    def _condition_holds(self, step: Step, frame: Frame) -> bool:
        assert step.condition
        try:
            return holds_as_recorded(step.condition, frame.statuses, frame.scope)
        except StepError as error:
            raise UnresolvedError(str(error), step.condition.capture or "") from None

    def _fail_early(self, step: Step, frame: Frame, name: str, error: StepError) -> Ending:
        self._publisher.begin(name)
        return self._conclude(step, frame, name, frame.scope, _unsent(error))

    def _run_for_each(self, step: Step, frame: Frame, variable: str, items: list[object]) -> Ending:
        if not items:
            for name, nothing in self._collected.items():
                frame.scope.capture(name, nothing)
            return self._skip(step, frame.prefix, "skipped because forEach has no items")
        statuses, stopped = [], False
        for number, item in enumerate(items, 1):
            if frame.is_cancelled or (stopped and _failure_stops(step, frame)):
                reason = _AFTER_INTERRUPTION if frame.is_cancelled else _AFTER_FAILURE
                self._skip(step, frame.prefix, reason, f"[{number}]")
                continue
            scope = frame.scope.inner({variable: item}, {})
            status, stops = self._run_turn(step, frame, f"{frame.prefix}{step.name}[{number}]", scope)
            statuses.append(status)
            stopped = stopped or stops
        return worst(statuses), stopped

    def _run_turn(self, step: Step, frame: Frame, name: str, scope: Scope) -> Ending:
        if step.parameters or step.vars or step.included:
            try:
                own_vars = step.included.vars if step.included else step.vars
                scope = scope.inner(render(step.parameters, scope), own_vars, is_included=bool(step.included))
            except StepError as error:
                return self._fail_early(step, frame, name, error)
        if step.included:
            return self._run_included(step, step.included, frame, name, scope)
        if step.loop:
            return self._run_loop(step, step.loop, frame, name, scope)
        return self._conclude(step, frame, name, scope, self._try(step, frame, name, scope))

    def _run_included(self, step: Step, flow: Flow, outer: Frame, name: str, scope: Scope) -> Ending:
        frame = Frame(outer.session, scope, outer.uses_cookies if flow.cookies is None else flow.cookies)
        frame.prefix, frame.is_cleanup = f"{name}/", outer.is_cleanup
        frame.outer_defaults = with_defaults(step.defaults, outer.outer_defaults)
        ending = self._run_steps(flow.steps, frame, None)
        self._queue_cleanup(flow, frame)
        return ending

    def _queue_cleanup(self, flow: Flow, frame: Frame) -> None:
        if flow.cleanup:
            frame.scope.pin_for_cleanup(flow.capture_names())
            self._cleanups.append((flow, frame))

    def _run_loop(self, step: Step, loop: Fields, frame: Frame, name: str, scope: Scope) -> Ending:
        number = 0
        previous_request = None
        while True:
            number += 1
            exchange = self._try(step, frame, f"{name}[{number}]", scope)
            if number == loop["max"] and exchange.status == PASSED and not exchange.loop_is_done:
                exchange.outcomes.append(_out_of_turns(step, number, exchange.request == previous_request))
            previous_request = exchange.request and dict(exchange.request)
            ending = self._conclude(step, frame, f"{name}[{number}]", scope, exchange)
            if ending[0] != PASSED or exchange.loop_is_done:
                return ending
            frame.wait(loop["intervalMs"])
            if frame.is_cancelled:
                return self._skip(step, frame.prefix, _AFTER_INTERRUPTION, f"[{number + 1}]")

    def _try(self, step: Step, frame: Frame, name: str, scope: Scope) -> Exchange:
        """Makes as many attempts as the step allows, and gives the last."""
        self._publisher.begin(name)
        environment = self._target.environment
        if environment.settings and environment.protected and not self._settings.allow_protected:
            refusal = f'environment "{environment.name}" is protected; pass --allow-protected to use it'
            return _unsent(StepError(refusal))
        if step.retry:
            return self._retry(step, step.retry, frame, scope)
        return self._publisher.note(attempt(step, frame, scope), frame)

    def _retry(self, step: Step, retry: Fields, frame: Frame, scope: Scope) -> Exchange:
        restore, interval = scope.checkpoint(), retry["intervalMs"]
        while True:
            exchange = self._publisher.note(attempt(step, frame, scope), frame)
            self._publisher.attempts += 1
            is_last = self._publisher.attempts > retry["count"] or isinstance(exchange.error, UnresolvedError)
            if is_last or exchange.must_not_retry or exchange.status == PASSED:
                return exchange
            frame.wait(interval)
            if frame.is_cancelled:
                return exchange
            interval = min(interval * retry["backoff"], LONGEST_INTERVAL_MS)
            # Each attempt sends the same request.
            restore()

    def _conclude(self, step: Step, frame: Frame, name: str, scope: Scope, exchange: Exchange) -> Ending:
        if step.collect:
            collect(step, exchange, self._collected, scope)
        error = exchange.error
        missing = frame.is_cleanup and isinstance(error, UnresolvedError) and self._never_captured(error.name, scope)
        if missing:
            reason = f'skipped because "{missing}" was never captured by this flow'
            self._publisher.publish(name, SKIPPED, {"error": reason})
            return SKIPPED, False
        status = self._publisher.finished(step, frame, name, scope, exchange)
        return status, status != PASSED

    def _never_captured(self, name: str, scope: Scope) -> str | None:
        root = name.partition(".")[0].partition("[")[0]
        absent = self._target.flow.capture_names() - scope.known_captures().keys()
        return next((each for each in (name, root) if each in absent), None)


def _failure_stops(step: Step, frame: Frame) -> bool:
    return not step.continue_on_error and not frame.is_cleanup


def _unsent(error: StepError) -> Exchange:
    exchange = Exchange()
    exchange.error = error
    return exchange


def _out_of_turns(step: Step, turns: int, is_stuck: bool) -> Outcome:
    hint = "; the last two sent the same request" if is_stuck else ""
    unfinished = failure("loop", f"until did not hold within max: {turns} turns{hint}")
    return unfinished.at(locate(step.document, (*step.path, "loop")))
