"""Carries a worker's results to the main process, where the listeners get the same calls as they do on threads."""

from __future__ import annotations

import time
from functools import partial
from operator import itemgetter

from klaus.core.clock import iso_time
from klaus.core.results import ERROR, PASSED, FlowResult, Listener, StepResult, error_detail
from klaus.core.values import to_json
from klaus.engine.threads import run_on_threads

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from klaus.core.values import JsonObject
    from klaus.engine.pool.worker import Share
    from klaus.engine.run import Run

    # The name of a listener's method, the number of an entry, and the method's other arguments.
    Call = tuple[str, int, Any]

_MOST_BYTES_HELD = 1 << 20


def _work(share: Share, *, follows_starts: bool, follows_streams: bool) -> None:
    """The task of a worker under `--jobs`."""
    entries = list(share.plan.entries())
    share.units.settings.listeners = [_Sender(share, follows_starts, follows_streams)]

    def begin(number: int) -> FlowResult:
        target, iteration, _ = entries[number]
        return FlowResult(target.flow.name, target.flow.file, iteration, number)

    run_on_threads(len(share.threads), lambda: share.units.work(entries, share.tickets, begin))


class _Sender(Listener):
    def __init__(self, share: Share, follows_starts: bool, follows_streams: bool) -> None:
        self.follows_streams = follows_streams
        self._follows_starts = follows_starts
        self._calls: list[Call] = []
        self._bytes_held = 0
        self._flush = share.flush
        share.drain = self._drain

    def step_started(self, flow: FlowResult, name: str) -> None:
        if self._follows_starts:
            self._calls.append(("step_started", flow.position, (name,)))

    def stream_item(self, flow: FlowResult, step_name: str, item: JsonObject) -> None:
        self._calls.append(("stream_item", flow.position, (step_name, item)))

    def step_finished(self, flow: FlowResult, step: StepResult) -> None:
        self._calls.append(("step_finished", flow.position, step.fields()))
        self._bytes_held += sum(map(len, step.detail_pieces)) if step.detail_pieces else len(step.detail_json)
        if self._bytes_held > _MOST_BYTES_HELD:
            self._flush()

    def flow_finished(self, flow: FlowResult) -> None:
        self._calls.append(("flow_finished", flow.position, (flow.duration_ms, flow.row)))

    def _drain(self) -> list[Call]:
        """Other threads go on appending meanwhile."""
        self._bytes_held = 0
        calls = self._calls[:]
        del self._calls[: len(calls)]
        return calls


class Receiver:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._listeners = run.settings.listeners
        self._has_finished = bytearray(len(run.entries))

    def task(self) -> Callable[[Share], None]:
        follows_starts = any(type(each).step_started is not Listener.step_started for each in self._listeners)
        follows_streams = any(each.follows_streams for each in self._listeners)
        return partial(_work, follows_starts=follows_starts, follows_streams=follows_streams)

    def receive(self, calls: list[Call]) -> None:
        for listener in self._listeners:
            listener.hold()
        try:
            self._make(calls)
        finally:
            for listener in self._listeners:
                listener.release()

    def _make(self, calls: list[Call]) -> None:
        result_of = self._run.result_of
        # This makes the results of the entries before it too, which is much quicker than one by one.
        result_of(max(map(itemgetter(1), calls)))
        for method, number, arguments in calls:
            flow = result_of(number)
            if method == "step_finished":
                self._finish_step(flow, StepResult.from_fields(arguments))
            elif method == "flow_finished":
                flow.duration_ms, flow.row = arguments
                self._finish_flow(number, flow)
            else:
                for listener in self._listeners:
                    getattr(listener, method)(flow, *arguments)

    def give_up_on(self, taken: range, fault: str) -> None:
        """Fails the flows that a dead worker had begun."""
        error = f"the outcome of this flow is unknown, and its clean-up may not have run: {fault}"
        detail = to_json(error_detail(error))
        for number in taken:
            if not self._has_finished[number]:
                flow = self._run.result_of(number)
                self._finish_step(flow, StepResult("(worker)", ERROR, iso_time(time.time()), 0, detail))
                self._finish_flow(number, flow)

    def _finish_step(self, flow: FlowResult, step: StepResult) -> None:
        flow.steps.append(step)
        for listener in self._listeners:
            listener.step_finished(flow, step)
        if step.status == PASSED:
            step.forget_detail()

    def _finish_flow(self, number: int, flow: FlowResult) -> None:
        self._has_finished[number] = True
        for listener in self._listeners:
            listener.flow_finished(flow)
