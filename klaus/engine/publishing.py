"""Turns what a flow's steps did into results, and tells the listeners."""

from __future__ import annotations

import time

from klaus.core.clock import iso_time
from klaus.core.errors import StepError
from klaus.core.results import PASSED, SKIPPED, StepResult
from klaus.core.values import to_json
from klaus.engine import gate
from klaus.flow.model import locate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from klaus.core.results import FlowResult
    from klaus.engine.exchange import Exchange
    from klaus.engine.frame import Settings
    from klaus.secrets.masking import Secrets

_MOST_UNDESCRIBED = 32


class Publisher:
    """With `may_hold`, a plain step that passes is `held`, to be published while the next one waits."""

    __slots__ = ("_flow", "_may_hold", "_secrets", "_settings", "_undescribed", "held")

    def __init__(self, flow: FlowResult, settings: Settings, secrets: Secrets, may_hold: bool) -> None:
        self._may_hold = may_hold
        self.held: Exchange | None = None
        self._flow = flow
        self._settings = settings
        self._secrets = secrets
        # Steps that passed without going through the gate. A later failure may repeat a secret that only they show.
        self._undescribed: list[Exchange] = []

    def begin(self, name: str) -> None:
        for listener in self._settings.listeners:
            listener.step_started(self._flow, name)

    def note(self, exchange: Exchange) -> Exchange:
        """Sees every attempt, though only the last is reported."""
        turn, response = exchange.turn, exchange.response
        if response and (response.earlier or self._settings.keep_exchanges):
            turn.hops = (*turn.hops, *gate.learn_from_hops(response, self._secrets))
        if exchange.error and turn.frame.is_cancelled and self._settings.cancellation.requests > turn.interruptions:
            exchange.error = StepError("interrupted")
        return exchange

    def skipped(self, name: str, reason: str) -> None:
        """For a step that has begun."""
        self.publish_held()
        result = StepResult(name, SKIPPED, iso_time(time.time()), 0, gate.masked_reason(reason, self._secrets))
        if self._settings.keep_unmasked:
            result.unmasked = to_json({"error": reason, "assertions": []})
        self._tell(result)

    def finished(self, exchange: Exchange) -> str:
        turn, response, status = exchange.turn, exchange.response, exchange.status
        if self.held:
            self.publish_held()
        count_pass = self._settings.count_pass
        if status != PASSED:
            status = self._publish(exchange, status)
        elif count_pass:
            self._undescribed.append(exchange)
            if len(self._undescribed) > _MOST_UNDESCRIBED:
                self.learn_from_undescribed()
            count_pass(self._flow, turn.name, _duration_ms(exchange), turn.attempts)
        elif self._may_hold and turn.step.is_plain and exchange.is_light() and not self._secrets.in_place_only:
            self.held = exchange
        else:
            status = self._publish(exchange, status)
        # This comes last, as it is a hint for later steps only.
        if response and response.set_cookies and turn.frame.session.jar is None:
            turn.frame.session.dropped_a_cookie = True
        return status

    def publish_held(self) -> None:
        if held := self.held:
            self.held = None
            # Any of these belong to the next step, whose request has been prepared.
            of_next_step, self._secrets.in_place_only = self._secrets.in_place_only, {}
            self._publish(held, PASSED)
            self._secrets.in_place_only = of_next_step

    def _publish(self, exchange: Exchange, status: str) -> str:
        if self._undescribed:
            self.learn_from_undescribed()
        try:
            result = self._result_of(exchange, status)
        except MemoryError:
            exchange.run_out_of_memory()
            result = self._result_of(exchange, exchange.status)
        self._tell(result)
        return result.status

    def learn_from_undescribed(self) -> None:
        for exchange in self._undescribed:
            self._result_of(exchange, PASSED)
        self._undescribed.clear()

    def forget_undescribed(self) -> None:
        """They refer back to this, and a load test cannot wait for the collector to find that."""
        self._undescribed.clear()

    def _result_of(self, exchange: Exchange, status: str) -> StepResult:
        turn, settings, response = exchange.turn, self._settings, exchange.response
        result = StepResult(turn.name, status, iso_time(turn.started), _duration_ms(exchange), "")
        if response:
            if turn.step.request:
                result.http_status = response.status
        elif not (exchange.request or exchange.outcomes or exchange.error):
            result.is_idle = True
        if turn.attempts:
            result.attempts = turn.attempts
        hints: Sequence[str] = ()
        if status != PASSED:
            from klaus.engine.hints import hints_for

            result.location = locate(turn.step.document, turn.step.path)
            hints = list(hints_for(turn, response)) if response else ()
        if settings.keep_unmasked:
            result.unmasked = gate.unmasked_detail(exchange, hints, self._secrets)
        gate.add_detail(result, exchange, hints, self._secrets)
        if exchange.items is not None:
            from klaus.engine.streams import timeline

            result.timeline = timeline(exchange)
        if settings.keep_exchanges:
            result.exchanges = gate.mask_hops(turn.hops, self._secrets)
        return result

    def _tell(self, result: StepResult) -> None:
        self._flow.steps.append(result)
        for listener in self._settings.listeners:
            listener.step_finished(self._flow, result)
        if result.status == PASSED:
            result.forget_detail()


def _duration_ms(exchange: Exchange) -> float:
    if not exchange.request or not exchange.turn.frame.session.world.keeps_time:
        return 0
    elapsed_ms = exchange.response.elapsed_ms if exchange.response else (time.time() - exchange.turn.started) * 1000
    return int(elapsed_ms * 1000) / 1000
