"""Runs a plan: on one thread, on several, or in several processes."""

from __future__ import annotations

import time
from _thread import allocate_lock
from functools import partial

from klaus.core.clock import iso_time
from klaus.core.results import ERROR, FlowResult, RunResult, error_detail
from klaus.engine.units import Tickets, Units

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from klaus.core.values import JsonObject
    from klaus.engine.frame import Settings
    from klaus.engine.plan import Entry, Plan

# With fewer steps than this, starting processes takes about as long as they save.
FEWEST_STEPS_FOR_PROCESSES = 3000


class Run:
    def __init__(self, plan: Plan, settings: Settings, run_id: str) -> None:
        self.result = RunResult(run_id, iso_time(time.time()))
        self.plan = plan
        self.settings = settings
        self.units = Units(settings, {})
        for needed in plan.needed:
            self.units.expect(needed)
        self.is_stopped = False
        # The entries to run, and the results of the first of them, which have begun.
        self.entries: Sequence[Entry] = ()
        self._begun: list[FlowResult] = []
        self._beginning = allocate_lock()
        self._tickets = Tickets([0, 0])

    def execute(self, entries: Sequence[Entry] | None = None, then: Callable[[], None] | None = None) -> RunResult:
        """Runs the plan's entries, or those given. `then` is called before the needed flows clean up."""
        started = time.perf_counter()
        self.entries = list(self.plan.entries()) if entries is None else entries
        if self.settings.jobs > 1:
            self._try_processes()
        self._run_here(len(self.entries))
        if then:
            then()
        self.units.clean_up()
        self.result.not_started = [(target.flow.file, row) for target, row, _ in self.entries[len(self._begun) :]]
        self.entries = ()  # A large run's reports need the memory.
        self.result.not_run = len(self.result.not_started)
        self.result.interrupted = bool(self.settings.cancellation.requests)
        self.result.duration_ms = (time.perf_counter() - started) * 1000
        return self.result

    def stop(self) -> None:
        """No more flows start."""
        self.is_stopped = True
        self._tickets.close()

    def add_verdict(self, name: str, status: str, detail: JsonObject) -> None:
        flow = self.result.add_verdict(name, status, detail)
        for listener in self.settings.listeners:
            listener.step_finished(flow, flow.steps[0])
            listener.flow_finished(flow)

    def result_of(self, number: int) -> FlowResult:
        """That of an entry. Entries begin in order, so those before it are listed too, if they are not yet."""
        begun = self._begun
        if number >= len(begun):
            flows = self.result.flows
            with self._beginning:
                for target, iteration, _ in self.entries[len(begun) : number + 1]:
                    flows.append(FlowResult(target.flow.name, target.flow.file, iteration, len(flows)))
                    begun.append(flows[-1])
        return begun[number]

    def _run_here(self, end: int) -> None:
        """Runs the entries before `end` that have not begun, in this process."""
        tickets = self._tickets = Tickets([len(self._begun), end])
        threads = 0 if self.is_stopped else min(self.settings.jobs, end - len(self._begun))
        if threads == 1:
            self.units.work(self.entries, tickets, self.result_of)
        elif threads > 1:
            from klaus.engine.pool.cores import current_core, settle
            from klaus.engine.threads import run_on_threads

            work = partial(self.units.work, self.entries, tickets, self.result_of)
            run_on_threads(threads, work, prepare=partial(settle, current_core()))
        self.is_stopped = self.is_stopped or tickets.is_closed

    def _try_processes(self) -> None:
        """Needed flows stay in this process, which cleans up after them. Workers take what follows the last one."""
        first = 0
        if self.plan.needed:
            first = max((at for at, entry in enumerate(self.entries, 1) if self.plan.runs_as_needed(entry)), default=0)
        steps = sum([len(target.flow.steps) for target, _, _ in self.entries[first:]])
        if steps < FEWEST_STEPS_FOR_PROCESSES:
            return
        from klaus.engine.pool.processes import Pool
        from klaus.engine.pool.relay import Receiver

        pool = Pool(self.plan, self.settings, min(self.settings.jobs, len(self.entries) - first), steps)
        if not pool.size:
            return
        self._run_here(first)
        if self.is_stopped or self.settings.cancellation.requests:
            return
        if tickets := pool.start(self.units, first, len(self.entries)):
            self._tickets = tickets
            receiver = Receiver(self)
            fault = pool.run(receiver.task(), receiver.receive)
            self.stop()
            if fault:
                receiver.give_up_on(range(first, tickets.next), fault)
                self.add_verdict("worker", ERROR, error_detail(fault))
