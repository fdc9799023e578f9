"""Runs a list of steps in order, with their conditions and repeats."""

from __future__ import annotations

from klaus.core.errors import StepError
from klaus.core.outcomes import failure
from klaus.core.results import PASSED, SKIPPED, worst
from klaus.engine.attempt import ask, attempt, examine
from klaus.engine.capture import collect
from klaus.engine.exchange import Exchange
from klaus.engine.frame import DuringFailedError, OuterDefaults, Turn
from klaus.engine.scope import UnresolvedError
from klaus.flow.format.flow import LONGEST_INTERVAL_MS
from klaus.flow.model import locate
from klaus.lang.template import render

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.outcomes import Outcome
    from klaus.core.values import Json
    from klaus.engine.frame import Frame
    from klaus.engine.publishing import Publisher
    from klaus.engine.scope import Scope
    from klaus.flow.blocks import LoopBlock, RetryBlock
    from klaus.flow.model import Flow, Step

    # A status, and whether it stops the steps that follow.
    Ending = tuple[str, bool]
    # What the turns of one step have gathered for its `collect`.
    Collected = dict[str, list[Json]]

_AFTER_FAILURE = "skipped because a previous step failed"
_AFTER_INTERRUPTION = "skipped because the run was interrupted"


class StepRunner:
    """For one run of a flow. With a `refusal`, every step is that error.

    `may_wait` is a step on whose verdict nothing depends. Its exchange may be left `unexamined`.
    """

    __slots__ = (
        *("_flow", "_may_wait", "_publisher", "_stop_after"),
        *("cleanups", "has_failed", "has_stopped", "refusal", "unexamined"),
    )

    def __init__(
        self, flow: Flow, publisher: Publisher, stop_after: str | None, refusal: str | None, may_wait: Step | None
    ) -> None:
        self.refusal = refusal
        self._may_wait = may_wait
        self.unexamined: Exchange | None = None
        # Whether a step did not pass, other than by a breach of the contract.
        self.has_failed = False
        # The frames whose flows have a `finally` to run, in the order in which they ended.
        self.cleanups: list[Frame] = []
        self._flow = flow
        self._publisher = publisher
        self._stop_after = stop_after
        self.has_stopped = False

    def run_steps(self, steps: list[Step], frame: Frame, skip_reason: str | None = None) -> Ending:
        cancellation = frame.session.settings.cancellation
        overall, has_failed = PASSED, False
        for step in steps:
            reason = skip_reason
            if cancellation.requests or self.has_stopped:
                reason = self._why_stop(frame) or skip_reason
            if step.is_plain and not (reason or self.refusal):
                status, stops = self._run_plain(step, frame)
            else:
                self._publisher.publish_held()
                status, stops = self._skip(step, frame, reason) if reason else self._run_step(step, frame)
            frame.statuses[step.name] = status
            if status != PASSED:
                overall = worst((overall, status))
            if stops and _failure_stops(step, frame):
                skip_reason, has_failed = _AFTER_FAILURE, True
            if self._stop_after and self._stop_after == frame.written_prefix + step.name:
                self.has_stopped = True
        if self._publisher.held:
            self._publisher.publish_held()
        return overall, has_failed

    def conclude(self, examined: Exchange) -> Ending:
        """For a step that has one attempt."""
        return self._conclude(self._publisher.note(examined), None)

    def queue_cleanup(self, frame: Frame) -> None:
        if frame.flow.cleanup:
            frame.scope.pin_for_cleanup(frame.flow.capture_names())
            self.cleanups.append(frame)

    def _why_stop(self, frame: Frame) -> str | None:
        if frame.is_cancelled:
            return _AFTER_INTERRUPTION
        if self.has_stopped and not frame.is_cleanup:
            return f'skipped because the run stops after "{self._stop_after}"'
        return None

    def _skip(self, step: Step, frame: Frame, reason: str, suffix: str = "", prefix: str | None = None) -> Ending:
        name = (frame.prefix if prefix is None else prefix) + _title(step, frame.scope) + suffix
        for inner in step.included.steps if step.included else step.nested_steps():
            self._skip(inner, frame, reason, prefix=f"{name}/")
            if not step.included:
                frame.statuses.setdefault(inner.name, SKIPPED)
        if not step.included:
            self._publisher.begin(name)
            self._publisher.skipped(name, reason)
        return SKIPPED, False

    def _run_plain(self, step: Step, frame: Frame) -> Ending:
        publisher = self._publisher
        frame.session.world.enter(frame.written_prefix + step.name)
        turn = Turn(step, frame, frame.scope, frame.prefix + step.name)
        publisher.begin(turn.name)
        exchange = ask(turn, publisher.publish_held if publisher.held else None)
        if step is self._may_wait and not self.cleanups and exchange.is_light():
            self.unexamined = exchange
            return PASSED, False
        return self.conclude(examine(exchange))

    def _run_step(self, step: Step, frame: Frame) -> Ending:
        if step.skip:
            return self._skip(step, frame, "skipped by the flow" if step.skip is True else step.skip)
        world = frame.session.world
        try:
            if step.condition:
                world.enter("")
                holds, values = step.condition.evaluate(frame.statuses, frame.scope)
                if not world.decided(step.condition.source, holds, values):
                    return self._skip(step, frame, f"skipped because condition not met: {step.condition.source}")
            world.enter(frame.written_prefix + step.name)
            items = render(step.for_each["in"], frame.scope) if step.for_each else None
        except StepError as error:
            return self._fail_early(step, frame, frame.scope, "", error)
        collected: Collected = {name: [] for name in step.collect} if step.collect else {}
        if step.for_each and items is not None:
            return self._run_for_each(step, frame, step.for_each["as"], items, collected)
        return self._run_turn(step, frame, frame.scope, "", collected)

    def _fail_early(self, step: Step, frame: Frame, scope: Scope, suffix: str, error: StepError) -> Ending:
        return self._conclude(_unsent(self._begin(step, frame, scope, suffix), error), {})

    def _run_for_each(self, step: Step, frame: Frame, variable: str, items: list[Json], collected: Collected) -> Ending:
        if not items:
            for name, nothing in collected.items():
                frame.scope.capture(name, nothing)
            return self._skip(step, frame, "skipped because forEach has no items")
        statuses, stopped = [], False
        for number, item in enumerate(items, 1):
            reason = self._why_stop(frame)
            if reason or (stopped and _failure_stops(step, frame)):
                self._skip(step, frame, reason or _AFTER_FAILURE, f"[{number}]")
                continue
            scope = frame.scope.inner({variable: item}, {})
            status, stops = self._run_turn(step, frame, scope, f"[{number}]", collected)
            statuses.append(status)
            stopped = stopped or stops
        return worst(statuses), stopped

    def _run_turn(self, step: Step, frame: Frame, scope: Scope, suffix: str, collected: Collected) -> Ending:
        wait_ms = 0
        try:
            if step.parameters or step.vars or step.included:
                own_vars = step.included.vars if step.included else step.vars
                scope = scope.inner(render(step.parameters, scope), own_vars, is_included=bool(step.included))
            if step.wait_ms and not self.refusal:
                wait_ms = render(step.wait_ms, scope)
                frame.wait(wait_ms)
                if frame.is_cancelled:
                    return self._skip(step, frame, _AFTER_INTERRUPTION, suffix)
        except StepError as error:
            return self._fail_early(step, frame, scope, suffix, error)
        if step.included:
            turn = Turn(step, frame, scope, frame.prefix + _title(step, scope) + suffix)
            return self._run_included(turn, step.included)
        if step.loop:
            return self._run_loop(step, step.loop, frame, scope, collected)
        turn = self._begin(step, frame, scope, suffix)
        turn.waited_ms = wait_ms
        return self._conclude(self._try(turn), collected)

    def _begin(self, step: Step, frame: Frame, scope: Scope, suffix: str) -> Turn:
        turn = Turn(step, frame, scope, frame.prefix + _title(step, scope) + suffix)
        self._publisher.begin(turn.name)
        return turn

    def _run_included(self, turn: Turn, flow: Flow) -> Ending:
        frame = turn.frame.within(turn)
        if turn.step.defaults:
            source = f"the defaults of {frame.flow.file}, which includes this step"
            frame.outer_defaults = OuterDefaults(source, turn.step.defaults, frame.outer_defaults)
        frame.flow, frame.statuses = flow, {}
        frame.follows_contract &= turn.step.follows_contract
        if flow.cookies is not None:
            frame.uses_cookies = flow.cookies
        ending = self.run_steps(flow.steps, frame)
        self.queue_cleanup(frame)
        return ending

    def _run_loop(self, step: Step, loop: LoopBlock, frame: Frame, scope: Scope, collected: Collected) -> Ending:
        statuses: list[str] = []
        previous_request = None
        while True:
            number = len(statuses) + 1
            exchange = self._try(self._begin(step, frame, scope, f"[{number}]"))
            if number == loop["max"] and exchange.is_sound and not exchange.loop_is_done:
                is_stuck = exchange.request is not None and exchange.request == previous_request
                exchange.outcomes.append(_out_of_turns(step, loop, is_stuck))
            previous_request = exchange.request and dict(exchange.request)
            status, stops = self._conclude(exchange, collected)
            statuses.append(status)
            if status == SKIPPED:
                return status, stops
            if stops or exchange.loop_is_done:
                return worst(statuses), stops
            frame.wait(loop["intervalMs"])
            if frame.is_cancelled:
                return self._skip(step, frame, _AFTER_INTERRUPTION, f"[{number + 1}]")

    def _try(self, turn: Turn) -> Exchange:
        """Makes as many attempts as the step allows, and gives the last."""
        step = turn.step
        if self.refusal:
            return _unsent(turn, StepError(self.refusal))
        if step.retry:
            return self._retry(turn, step.retry)
        if step.during or step.ws:
            return self._try_with_nested(turn)
        return self._publisher.note(attempt(turn))

    def _retry(self, turn: Turn, retry: RetryBlock) -> Exchange:
        restore = turn.scope.checkpoint(turn.step.capture_names())
        interval: float = retry["intervalMs"]
        while True:
            exchange = self._publisher.note(attempt(turn))
            turn.attempts += 1
            is_last = turn.attempts > retry["count"] or isinstance(exchange.error, UnresolvedError)
            if is_last or exchange.must_not_retry or exchange.is_sound:
                return exchange
            turn.frame.wait(interval)
            if turn.frame.is_cancelled:
                return exchange
            interval = min(interval * retry["backoff"], LONGEST_INTERVAL_MS)
            # Each attempt sends the same request.
            restore()

    def _try_with_nested(self, turn: Turn) -> Exchange:
        """Every nested step is reported, also one that the turn never reached."""
        unreached = turn.step.nested_steps().copy()

        def run_during(outer: Turn, steps: list[Step]) -> None:
            del unreached[: len(steps)]
            with outer.frame.session.world.nested():
                status, stops = self.run_steps(steps, outer.frame.within(outer))
            outer.nested_status = worst([outer.nested_status, status])
            if outer.frame.is_cancelled:
                raise StepError("interrupted")
            if stops:
                raise DuringFailedError("skipped because a step of its during failed")

        turn.run_during = run_during
        exchange = self._publisher.note(attempt(turn))
        if unreached:
            self.run_steps(unreached, turn.frame.within(turn), f'skipped because "{turn.name}" did not get this far')
        return exchange

    def _conclude(self, exchange: Exchange, collected: Collected | None) -> Ending:
        turn = exchange.turn
        if collected:
            collect(turn.step, exchange, collected, turn.scope)
        if exchange.error and (ending := self._skip_for_error(exchange)):
            return ending
        status = self._publisher.finished(exchange)
        if status == PASSED:
            return turn.nested_status, False
        self.has_failed = self.has_failed or not exchange.is_sound
        return status, not exchange.is_sound

    def _skip_for_error(self, exchange: Exchange) -> Ending | None:
        """Some errors are no fault of the step. Any other gets its final wording here."""
        turn, error = exchange.turn, exchange.error
        if isinstance(error, DuringFailedError):
            self._publisher.skipped(turn.name, str(error))
            return turn.nested_status, True
        if isinstance(error, UnresolvedError):
            from klaus.engine.hints import traced_to_defaults

            if turn.frame.is_cleanup and (missing := self._never_captured(error.name, turn.scope)):
                self._publisher.skipped(turn.name, f'skipped because "{missing}" was never captured by this flow')
                return SKIPPED, False
            exchange.error = traced_to_defaults(error, turn)
        return None

    def _never_captured(self, name: str, scope: Scope) -> str | None:
        for each in (name, name.partition(".")[0].partition("[")[0]):
            if each in self._flow.capture_names() and not scope.has_captured(each):
                return each
        return None


def _title(step: Step, scope: Scope) -> str:
    """A name whose variables are not there, as in a skipped step, stays as it is written."""
    if isinstance(step.title, str):
        return step.title
    try:
        return scope.secrets.mask(step.title.render(scope))
    except StepError:
        return step.name


def _failure_stops(step: Step, frame: Frame) -> bool:
    return not step.continue_on_error and not frame.is_cleanup


def _unsent(turn: Turn, error: StepError) -> Exchange:
    exchange = Exchange(turn)
    exchange.error = error
    return exchange


def _out_of_turns(step: Step, loop: LoopBlock, is_stuck: bool) -> Outcome:
    cause = f'"{loop["while"]}" still matched after' if "while" in loop else "until did not hold within"
    hint = "; the last two sent the same request" if is_stuck else ""
    unfinished = failure("loop", f"{cause} max: {loop['max']} turns{hint}")
    return unfinished.at(locate(step.document, (*step.path, "loop")))
