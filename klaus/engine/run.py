"""Runs a plan, on one thread or several."""

from __future__ import annotations

import time
from _thread import allocate_lock

from klaus.core.clock import iso_time
from klaus.core.results import ERROR, PASSED, FlowResult, RunResult, StepResult
from klaus.core.values import to_json
from klaus.engine.flow_run import FlowRun

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _thread import LockType

    from klaus.core.values import JsonObject
    from klaus.engine.frame import Settings
    from klaus.engine.plan import Plan, Target


class Run:
    def __init__(self, plan: Plan, settings: Settings, run_id: str) -> None:
        self.result = RunResult(run_id, iso_time(time.time()))
        self._plan = plan
        self._settings = settings
        self._entries = plan.entries()
        self._taking = allocate_lock()
        # Each needed flow, with a lock that is held until its steps have run.
        self._needed: dict[Target, tuple[FlowRun, LockType]] = {}
        self._stopped = False

    def execute(self) -> RunResult:
        started = time.monotonic()
        if self._settings.jobs == 1:
            self._work()
        else:
            self._work_in_parallel()
        for flow_run, _ in reversed(self._needed.values()):
            flow_run.clean_up()
        self.result.not_run = sum(1 for _ in self._entries)
        if self._settings.cancellation.requests:
            self.result.interrupted = True
            self.add_verdict("interrupted", ERROR, {"assertions": [], "error": "the run was interrupted"})
        self.result.duration_ms = (time.monotonic() - started) * 1000
        return self.result

    def stop(self) -> None:
        """No more flows start."""
        self._stopped = True

    def add_verdict(self, name: str, status: str, detail: JsonObject) -> None:
        """A fault of the whole run becomes a step, so that every report shows it."""
        flow = FlowResult("(run)", "", None, len(self.result.flows))
        flow.steps.append(StepResult(name, status, iso_time(time.time()), 0, to_json(detail)))
        self.result.flows.append(flow)
        for listener in self._settings.listeners:
            listener.step_finished(flow, flow.steps[0])
            listener.flow_finished(flow)

    def _work_in_parallel(self) -> None:
        from concurrent.futures import ThreadPoolExecutor, wait

        with ThreadPoolExecutor(self._settings.jobs) as pool:
            workers = [pool.submit(self._work) for _ in range(self._settings.jobs)]
            # Without a timeout, Windows would not deliver Ctrl-C.
            while wait(workers, timeout=0.2).not_done:
                pass
        for worker in workers:
            worker.result()

    def _work(self) -> None:
        try:
            while taken := self._take():
                self._run_flow(*taken)
        except BaseException:
            self.stop()
            raise

    def _take(self) -> tuple[Target, FlowRun] | None:
        with self._taking:
            if self._stopped or self._settings.cancellation.requests or not (entry := next(self._entries, None)):
                return None
            target, iteration, row = entry
            flows = self.result.flows
            flows.append(FlowResult(target.flow.name, target.flow.file, iteration, len(flows)))
            flow_run = FlowRun(target, row, flows[-1], self._settings)
            if target in self._plan.needed and not iteration:
                self._needed[target] = (flow_run, running := allocate_lock())
                running.acquire()
            return target, flow_run

    def _run_flow(self, target: Target, flow_run: FlowRun) -> None:
        is_needed = target in self._needed and self._needed[target][0] is flow_run
        try:
            flow_run.run([self._await(needed) for needed in target.needs])
        finally:
            if is_needed:
                self._needed[target][1].release()
        if not is_needed:
            flow_run.clean_up()
        if self._settings.bail and flow_run.result.status != PASSED:
            self.stop()
        for listener in self._settings.listeners:
            listener.flow_finished(flow_run.result)

    def _await(self, needed: Target) -> FlowRun:
        """Units are taken in order, so the needed one is already under way."""
        flow_run, running = self._needed[needed]
        with running:
            return flow_run
