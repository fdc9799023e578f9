"""Turns what a flow's steps did into results, and tells the listeners."""

from __future__ import annotations

import time

from klaus.core.clock import iso_time
from klaus.core.errors import StepError
from klaus.core.results import NO_DETAIL, PASSED, SKIPPED, StepResult
from klaus.engine import gate
from klaus.engine.description import describe
from klaus.flow.model import locate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from klaus.core.outcomes import Outcome
    from klaus.core.results import FlowResult
    from klaus.core.values import Json, JsonObject
    from klaus.engine.exchange import Exchange
    from klaus.engine.frame import Settings
    from klaus.secrets.masking import Secrets

_MOST_UNDESCRIBED = 32


class Publisher:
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
            turn.hops += gate.learn_from_hops(response, self._secrets)
        if exchange.error and turn.frame.is_cancelled and self._settings.cancellation.requests > turn.interruptions:
            exchange.error = StepError("interrupted")
        return exchange

    def skipped(self, name: str, reason: str) -> None:
        """For a step that has begun."""
        self._tell(self._masked(name, SKIPPED, time.time(), 0, {"error": reason}, ()))

    def finished(self, exchange: Exchange) -> str:
        status = exchange.status
        if not self._settings.describe_passed and status == PASSED:
            self._undescribed.append(exchange)
            if len(self._undescribed) > _MOST_UNDESCRIBED:
                self.learn_from_undescribed()
            result = StepResult(exchange.turn.name, PASSED, "", _duration_ms(exchange), NO_DETAIL)
        else:
            if self._undescribed:
                self.learn_from_undescribed()
            try:
                result = self._result_of(exchange, status)
            except MemoryError:
                exchange.run_out_of_memory()
                result = self._result_of(exchange, exchange.status)
        self._complete(result, exchange)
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
        turn = exchange.turn
        detail = describe(exchange, self._secrets)
        if turn.waited_ms:
            detail["waitMs"] = turn.waited_ms
        if status != PASSED and exchange.response:
            from klaus.engine.hints import hints_for

            if hints := list(hints_for(turn, exchange.response)):
                detail["hints"] = hints
        captured = map(turn.scope.captures.get, turn.step.captures)
        result = self._masked(
            turn.name, status, turn.started, _duration_ms(exchange), detail, exchange.outcomes, captured
        )
        if status != PASSED:
            result.location = locate(turn.step.document, turn.step.path)
        if exchange.items is not None:
            from klaus.engine.streams import timeline

            result.timeline = timeline(exchange)
        if self._settings.keep_exchanges:
            result.exchanges = gate.mask_hops(turn.hops, self._secrets)
        return result

    def _complete(self, result: StepResult, exchange: Exchange) -> None:
        turn, response = exchange.turn, exchange.response
        if response:
            if turn.step.request:
                result.http_status = response.status
            if response.set_cookies and turn.frame.session.jar is None:
                turn.frame.session.dropped_a_cookie = True
        elif not (exchange.request or exchange.outcomes or exchange.error):
            result.is_idle = True
        result.attempts = turn.attempts or None

    def _masked(
        self,
        name: str,
        status: str,
        started: float,
        duration_ms: float,
        detail: JsonObject,
        outcomes: Sequence[Outcome],
        captured: Iterable[Json] = (),
    ) -> StepResult:
        started_at, keep_unmasked = iso_time(started), self._settings.keep_unmasked
        return gate.masked_result(
            name, status, started_at, duration_ms, detail, outcomes, self._secrets, keep_unmasked, captured
        )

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
