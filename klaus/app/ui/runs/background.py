"""A run that the web UI started. It goes on in a thread of its own, whoever is watching."""

from __future__ import annotations

import threading
import time
from collections import deque
from typing import TYPE_CHECKING

from klaus.app.ui.runs.known import KnownRun
from klaus.app.ui.steps import summaries
from klaus.core.clock import iso_time, new_uuid
from klaus.core.results import ERROR, FlowResult, Listener, StepResult, error_detail
from klaus.core.values import to_json
from klaus.engine.frame import Cancellation
from klaus.store.history.record import beginning, ending
from klaus.store.history.runs import RUNNING
from klaus.store.history.tally import UNFINISHED, Tally

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from klaus.app.running import PreparedRun
    from klaus.app.ui.steps import Steps
    from klaus.core.results import RunResult
    from klaus.core.values import JsonObject

# While a stream is open the page shows this many of its latest items, each cut to this length.
LATEST_ITEMS, LONGEST_ITEM = 100, 2000
# Each batch costs the server and the page time in proportion to the run so far, so a long run sends fewer.
_SHORTEST_PAUSE_S, _PAUSE_PER_STEP_S, _LONGEST_PAUSE_S = 0.04, 0.0002, 0.25
_HEARTBEAT_S = 10


class _RunningStep:
    def __init__(self, flow: FlowResult, name: str) -> None:
        self.place = {"flow": flow.name, "file": flow.file, "iteration": flow.iteration, "step": name}
        self.items: deque[JsonObject] = deque(maxlen=LATEST_ITEMS)
        self.item_count = 0


class BackgroundRun(Listener, KnownRun):
    follows_streams = True

    def __init__(self, steps: Steps, about: JsonObject) -> None:
        self.about = beginning(new_uuid(), (), about)
        self.cancellation = Cancellation()
        self.ended = threading.Event()
        self._store = steps
        self._changed = threading.Condition()
        self._version = 0
        self._steps: list[JsonObject] = []
        self._tally = Tally()
        # By the flow's position. The steps of `during` run inside another, and come after it.
        self._running: dict[int, list[_RunningStep]] = {}
        self._warnings: list[str] = []
        self._outcome: JsonObject = {}
        self._figures: JsonObject = {}

    @property
    def id(self) -> str:
        return str(self.about["runId"])

    def start(self, prepared: PreparedRun, about: JsonObject, watchers: Sequence[Listener]) -> None:
        flows = [(each.flow.file, each.flow.name, each.environment.name or "") for each in prepared.plan.targets]
        self.about = beginning(prepared.run_id, flows, about)
        self._warnings += map(str, prepared.warnings)
        threading.Thread(target=self._execute, args=(prepared, watchers), daemon=True).start()

    def _execute(self, prepared: PreparedRun, watchers: Sequence[Listener]) -> None:
        try:
            result: RunResult = prepared.execute([self, *watchers], self._warnings.append)
        except Exception as error:
            # The exception's own text could quote a secret.
            self.abort("(run)", f"internal error: {type(error).__name__}; please report it", watchers)
        else:
            self._end(*ending(self.about, result))

    def abort(self, name: str, message: str, watchers: Sequence[Listener]) -> None:
        flow, detail = FlowResult(name, "", None, -1), to_json(error_detail(message))
        flow.steps.append(StepResult(name, ERROR, iso_time(time.time()), 0, detail))
        self.step_finished(flow, flow.steps[0])
        for watcher in watchers:
            watcher.flow_finished(flow)
        self._end({**self._tally.totals(), "status": ERROR}, {"flows": self._tally.flows(UNFINISHED)})

    def _end(self, outcome: JsonObject, figures: JsonObject) -> None:
        with self._changed:
            self._outcome, self._figures = outcome, figures
            self._running.clear()
            self._announce()
        self.ended.set()

    def step_started(self, flow: FlowResult, name: str) -> None:
        with self._changed:
            running = self._running.setdefault(flow.position, [])
            running[:] = [*(each for each in running if each.place["step"] != name), _RunningStep(flow, name)]
            self._announce()

    def stream_item(self, flow: FlowResult, step_name: str, item: JsonObject) -> None:
        if len(item.get("data", "")) > LONGEST_ITEM:
            item = {**item, "data": item["data"][:LONGEST_ITEM]}
        with self._changed:
            for step in self._running.get(flow.position, ()):
                if step.place["step"] == step_name:
                    step.items.append(item)
                    step.item_count += 1
            self._announce()

    def step_finished(self, flow: FlowResult, step: StepResult) -> None:
        entry = self._store.keep(self.id, flow, step)
        with self._changed:
            others = [each for each in self._running.pop(flow.position, ()) if each.place["step"] != step.name]
            if others:
                self._running[flow.position] = others
            self._steps += summaries([entry])
            self._tally.add_entry(entry)
            self._announce()

    def _announce(self) -> None:
        self._version += 1
        self._changed.notify_all()

    def outcome(self) -> JsonObject:
        with self._changed:
            return self._outcome or {**self._tally.totals(), "status": RUNNING}

    def figures(self) -> JsonObject:
        with self._changed:
            return self._figures or {"flows": self._tally.flows(UNFINISHED)}

    def follow(self) -> Iterator[JsonObject]:
        yield {**self.opening(), "canCancel": True}
        version, sent, has_ended = -1, 0, False
        while not has_ended:
            with self._changed:
                if version == self._version:
                    self._changed.wait(_HEARTBEAT_S)
                version, steps, has_ended = self._version, self._steps[sent:], bool(self._outcome)
                running = [
                    {**step.place, "items": list(step.items), "itemCount": step.item_count}
                    for steps_of_flow in self._running.values()
                    for step in steps_of_flow
                ]
                batch = {"run": self.summary(), "running": running, "isStopping": self.cancellation.requests > 0}
            sent += len(steps)
            yield {**batch, **(self.closing() if has_ended else {}), "steps": steps, "warnings": self._warnings}
            self.ended.wait(min(_SHORTEST_PAUSE_S + sent * _PAUSE_PER_STEP_S, _LONGEST_PAUSE_S))
