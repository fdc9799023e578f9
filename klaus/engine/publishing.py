"""Turns what a flow's steps did into results, and tells the listeners."""

from __future__ import annotations

import time

from klaus.core.clock import iso_time
from klaus.core.errors import StepError
from klaus.core.results import PASSED, SKIPPED
from klaus.engine import gate
from klaus.engine.description import describe, timeline
from klaus.flow.model import locate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from klaus.core.outcomes import Outcome
    from klaus.core.results import FlowResult, StepResult
    from klaus.core.values import JsonObject
    from klaus.engine.exchange import Exchange
    from klaus.engine.frame import Frame, Settings
    from klaus.engine.scope import Scope
    from klaus.flow.model import Step
    from klaus.secrets.masking import Secrets


class Publisher:
    """Follows one step at a time, from `begin` to `finished` or `publish`."""

    def __init__(self, flow: FlowResult, settings: Settings, secrets: Secrets) -> None:
        self._flow = flow
        self._settings = settings
        self._secrets = secrets

    def begin(self, name: str) -> None:
        self._started = time.time()
        self._interruptions = self._settings.cancellation.requests
        self._hops: list[str] = []
        self.attempts = 0
        for listener in self._settings.listeners:
            listener.step_started(self._flow, name)

    def note(self, exchange: Exchange, frame: Frame) -> Exchange:
        """Sees every attempt, though only the last is reported."""
        response = exchange.response
        if response and (response.earlier or self._settings.keep_exchanges):
            self._hops += gate.learn_from_hops(response, self._secrets)
        if exchange.error and self._settings.cancellation.requests > max(self._interruptions, frame.is_cleanup):
            exchange.error = StepError("interrupted")
        return exchange

    def skipped(self, name: str, reason: str) -> None:
        self.begin(name)
        self.publish(name, SKIPPED, {"error": reason})

    def publish(self, name: str, status: str, detail: JsonObject) -> None:
        self._tell(self._masked(name, status, 0, detail, ()))

    def finished(self, step: Step, frame: Frame, name: str, scope: Scope, exchange: Exchange) -> str:
        try:
            result = self._result_of(step, frame, name, scope, exchange)
        except MemoryError:
            exchange.run_out_of_memory()
            result = self._result_of(step, frame, name, scope, exchange)
        self._tell(result)
        return result.status

    def _result_of(self, step: Step, frame: Frame, name: str, scope: Scope, exchange: Exchange) -> StepResult:
        detail = describe(exchange, self._secrets)
        status, response = exchange.status, exchange.response
        if status != PASSED and response:
            from klaus.engine.hints import hints_for

            if hints := list(hints_for(step, response, frame, scope)):
                detail["hints"] = hints
        result = self._masked(name, status, self._duration_ms(exchange, scope), detail, exchange.outcomes)
        if response:
            result.http_status = None if step.ws else response.status
            if response.set_cookies and frame.session.jar is None:
                frame.session.dropped_a_cookie = True
        if status != PASSED:
            result.location = locate(step.document, step.path)
        if exchange.items is not None:
            result.timeline = timeline(exchange)
        if self._settings.keep_exchanges:
            result.exchanges = gate.mask_hops(self._hops, self._secrets)
        result.attempts = self.attempts or None
        return result

    def _duration_ms(self, exchange: Exchange, scope: Scope) -> float:
        if not exchange.request or (scope.tape and scope.tape.is_replay):
            return 0
        elapsed_ms = exchange.response.elapsed_ms if exchange.response else (time.time() - self._started) * 1000
        return int(elapsed_ms * 1000) / 1000

    def _masked(
        self, name: str, status: str, duration_ms: float, detail: JsonObject, outcomes: Sequence[Outcome]
    ) -> StepResult:
        started_at, keep_unmasked = iso_time(self._started), self._settings.keep_unmasked
        return gate.masked_result(name, status, started_at, duration_ms, detail, outcomes, self._secrets, keep_unmasked)

    def _tell(self, result: StepResult) -> None:
        self._flow.steps.append(result)
        for listener in self._settings.listeners:
            listener.step_finished(self._flow, result)
        if result.status == PASSED:
            result.forget_detail()
