"""Runs as server-sent events."""

from __future__ import annotations

import os
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from klaus.core.results import Listener
from klaus.core.values import Verbatim, to_json
from klaus.net.streams.sse import event_text

if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.app.ui.runs.background import BackgroundRun
    from klaus.core.results import FlowResult, StepResult
    from klaus.core.values import JsonObject

_POLL_S = 0.02


def event(name: str, payload: JsonObject) -> str:
    return event_text(to_json(payload), name)


class FullResults(Listener):
    """The events of `POST /api/runs`, which carry every step in full."""

    def __init__(self) -> None:
        self.last_step: Verbatim | None = None
        self._events: SimpleQueue[str] = SimpleQueue()
        self._steps: dict[int, list[Verbatim]] = {}
        self._has_reader = True

    def step_started(self, flow: FlowResult, name: str) -> None:
        if self._has_reader:
            self._events.put(event("step-start", {**_place(flow), "step": name}))

    def step_finished(self, flow: FlowResult, step: StepResult) -> None:
        if self._has_reader:
            result = self.last_step = Verbatim(to_json(step.to_object()))
            self._steps.setdefault(flow.position, []).append(result)
            self._events.put(event("step-result", {**_place(flow), "result": result}))

    def flow_finished(self, flow: FlowResult) -> None:
        if self._has_reader:
            # A flow that could not be loaded has a step that nobody was told of.
            steps = self._steps.pop(flow.position, None) or [Verbatim(to_json(each.to_object())) for each in flow.steps]
            self.last_step = self.last_step or next(iter(steps), None)
            result = {"name": flow.name, "file": _place(flow)["file"], "status": flow.status}
            self._events.put(event("run-result", {"flow": {**result, "steps": steps, "durationMs": flow.duration_ms}}))

    def stream(self, run: BackgroundRun) -> Iterator[str]:
        try:
            while not (run.ended.is_set() and self._events.empty()):
                try:
                    yield self._events.get(timeout=_POLL_S)
                except Empty:
                    continue
        finally:
            self._has_reader = False


def _place(flow: FlowResult) -> JsonObject:
    return {"flow": flow.name, "file": flow.file and os.path.abspath(flow.file)}
