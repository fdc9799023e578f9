"""Turns what a flow's steps did into results, and tells the listeners."""

from __future__ import annotations

import time

from klaus.core.clock import iso_time
from klaus.core.errors import StepError
from klaus.core.results import NO_DETAIL, PASSED, SKIPPED, StepResult
from klaus.core.values import to_json
from klaus.engine import gate
from klaus.flow.model import locate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.results import FlowResult
    from klaus.core.values import JsonObject
    from klaus.engine.exchange import Exchange
    from klaus.engine.frame import Settings
    from klaus.secrets.masking import Secrets

_MOST_UNDESCRIBED = 32


class Publisher:
    __slots__ = ("_flow", "_secrets", "_settings", "_undescribed")

    def __init__(self, flow: FlowResult, settings: Settings, secrets: Secrets) -> None:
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
        result = StepResult(name, SKIPPED, iso_time(time.time()), 0, gate.masked_reason(reason, self._secrets))
        if self._settings.keep_unmasked:
            result.unmasked = to_json({"error": reason, "assertions": []})
        self._tell(result)

    def finished(self, exchange: Exchange) -> str:
        turn, response = exchange.turn, exchange.response
        result = StepResult(turn.name, exchange.status, "", _duration_ms(exchange), NO_DETAIL)
        if self._settings.describe_passed or result.status != PASSED:
            if self._undescribed:
                self.learn_from_undescribed()
            try:
                self._describe(result, exchange)
            except MemoryError:
                exchange.run_out_of_memory()
                result.status, response = exchange.status, None
                self._describe(result, exchange)
        else:
            self._undescribed.append(exchange)
            if len(self._undescribed) > _MOST_UNDESCRIBED:
                self.learn_from_undescribed()
        if response:
            if turn.step.request:
                result.http_status = response.status
            if response.set_cookies and turn.frame.session.jar is None:
                turn.frame.session.dropped_a_cookie = True
        elif not (exchange.request or exchange.outcomes or exchange.error):
            result.is_idle = True
        if turn.attempts:
            result.attempts = turn.attempts
        self._tell(result)
        return result.status

    def learn_from_undescribed(self) -> None:
        for exchange in self._undescribed:
            self._describe(StepResult("", PASSED, "", 0, NO_DETAIL), exchange)
        self._undescribed.clear()

    def forget_undescribed(self) -> None:
        """They refer back to this, and a load test cannot wait for the collector to find that."""
        self._undescribed.clear()

    def _describe(self, result: StepResult, exchange: Exchange) -> None:
        turn, settings = exchange.turn, self._settings
        result.started_at = iso_time(turn.started)
        notes: JsonObject = {"waitMs": turn.waited_ms} if turn.waited_ms else {}
        if result.status != PASSED:
            from klaus.engine.hints import hints_for

            result.location = locate(turn.step.document, turn.step.path)
            if exchange.response and (hints := list(hints_for(turn, exchange.response))):
                notes["hints"] = hints
        if settings.keep_unmasked:
            result.unmasked = gate.unmasked_detail(exchange, notes, self._secrets)
        gate.add_detail(result, exchange, notes, self._secrets)
        if exchange.items is not None:
            from klaus.engine.streams import timeline

            result.timeline = timeline(exchange)
        if settings.keep_exchanges:
            result.exchanges = gate.mask_hops(turn.hops, self._secrets)

    def _tell(self, result: StepResult) -> None:
        self._flow.steps.append(result)
        for listener in self._settings.listeners:
            listener.step_finished(self._flow, result)
        if result.started_at and result.status == PASSED:
            result.forget_detail()


def _duration_ms(exchange: Exchange) -> float:
    if not exchange.request or not exchange.turn.frame.session.world.keeps_time:
        return 0
    elapsed_ms = exchange.response.elapsed_ms if exchange.response else (time.time() - exchange.turn.started) * 1000
    return int(elapsed_ms * 1000) / 1000
