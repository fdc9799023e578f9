"""The users of one process: threads that run flows on schedule, and what they measure."""

from __future__ import annotations

import gc
import time
from collections import defaultdict
from itertools import count, filterfalse
from threading import Event, Lock
from time import perf_counter

from klaus.app.load.measurements import MOST_CAUSES, MOST_STEPS, SHORTEST_INTERVAL_MS, StepMeasurements
from klaus.core.results import SKIPPED, FlowResult, Listener, without_turns
from klaus.engine.threads import run_on_threads
from klaus.report.causes import signature
from klaus.report.shorten import shortened

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.app.load.measurements import StepKey
    from klaus.app.load.schedule import Schedule
    from klaus.core.results import StepResult
    from klaus.engine.plan import Entry, Plan
    from klaus.engine.pool.worker import Share

    # A step, and the number of the interval in which it finished.
    Slot = tuple[StepKey, int]
    # The same in one tuple, which is quicker to make and to look up.
    Moment = tuple[str, str, str, float]

# Under a rate, an iteration that starts this long after it was due counts as late.
LATE_SECONDS = 0.05
_LONGEST_CAUSE = 160
_LONG_PAST_MS = 5000
_OBJECTS_BETWEEN_COLLECTIONS = 10_000


class Batch:
    """What one process has measured since it last reported."""

    def __init__(self) -> None:
        self.at_ms = self.last_step_ms = 0.0
        self.steps: defaultdict[Slot, StepMeasurements] = defaultdict(StepMeasurements)
        # The first failure of each cause, whole, for history.
        self.examples: list[tuple[StepKey, str, FlowResult, StepResult]] = []
        self.iterations = 0
        # For each of them that was late, by how many seconds.
        self.delays: list[float] = []
        self.processor_seconds = 0.0
        # Users for which no thread could be started.
        self.absent_users = 0


def entries_to_repeat(plan: Plan) -> Iterator[Entry]:
    return filterfalse(plan.runs_as_needed, plan.entries()) if plan.needed else plan.entries()


def run_users(share: Share, schedule: Schedule, starts_at: float) -> None:
    """The task of each process. `starts_at` is by the wall clock, the only one that processes share everywhere."""
    if hasattr(gc, "freeze"):
        # A short run hardly collects garbage. Here that would let memory climb, and then stall the users at once.
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    _Users(share, schedule, starts_at).run()


class _Users(Listener):
    def __init__(self, share: Share, schedule: Schedule, starts_at: float) -> None:
        self._share = share
        self._schedule = schedule
        self._origin = perf_counter() + starts_at - time.time()
        self._cancellation = share.units.settings.cancellation
        self._entries = list(entries_to_repeat(share.plan))
        self._user_numbers = iter(share.threads)
        self._is_cancelled, self._is_over = Event(), Event()
        # By the number of an iteration: the milliseconds to add to its first request.
        self._lateness: dict[int, float] = {}
        # What every passing step adds to needs no lock: a list's append and a counter's next are atomic.
        self._latencies: defaultdict[Moment, list[float]] = defaultdict(list)
        self._begun = count()
        self._counted = 0
        self._last_step_ms = 0.0
        self._lock = Lock()
        self._batch = Batch()
        self._causes_seen: set[tuple[StepKey, str]] = set()
        self._processor_time = time.process_time()

    def run(self) -> None:
        share = self._share
        share.units.settings.listeners = [self]
        share.units.settings.count_pass = self._time
        share.drain = self._drain
        present = run_on_threads(len(share.threads), self._act_as_user, share.flush)
        with self._lock:
            self._batch.absent_users = len(share.threads) - present

    def _act_as_user(self) -> None:
        schedule, entries, tickets, run = self._schedule, self._entries, self._share.tickets, self._share.units.run
        self._wait(schedule.start_of(next(self._user_numbers)), self._is_over)
        end = self._origin + schedule.duration
        try:
            while not self._cancellation.requests and (number := tickets.take()) is not None:
                if not (self._await_turn(number) if schedule.rate else perf_counter() < end):
                    break
                next(self._begun)
                target, row_number, row = entries[number % len(entries)]
                result = FlowResult(target.flow.name, target.flow.file, row_number, number)
                if run(target, row, result):
                    self.flow_finished(result)
        except BaseException:
            tickets.close()
            raise
        finally:
            self._is_over.set()

    def _await_turn(self, iteration: int) -> bool:
        """False if the test is over before the iteration can start."""
        due = self._schedule.due(iteration)
        self._wait(due, self._is_cancelled)
        now = perf_counter() - self._origin
        if self._cancellation.requests or now >= self._schedule.duration + LATE_SECONDS:
            return False
        self._lateness[iteration] = max(0, now - due) * 1000
        if now - due > LATE_SECONDS:
            with self._lock:
                self._batch.delays.append(now - due)
        return True

    def _wait(self, until: float, unless: Event) -> None:
        """An event's timeout is coarse on Windows, so the last of the wait is a plain sleep."""
        moment = self._origin + until
        if (left := moment - perf_counter()) > 0.05 and unless.wait(left - 0.03):
            return
        if (left := moment - perf_counter()) > 0:
            time.sleep(left)

    def step_finished(self, flow: FlowResult, step: StepResult) -> None:
        """For a step that did not pass. What an interruption cut short says nothing about the server."""
        if step.status != SKIPPED and not self._cancellation.requests:
            moment = self._time(flow, step.name, step.duration_ms, step.attempts or 0)
            self._note_failure(_slot(moment), flow, step, step.duration_ms > 0)

    def flow_finished(self, flow: FlowResult) -> None:
        if self._lateness:
            self._lateness.pop(flow.position, None)

    def _time(self, flow: FlowResult, name: str, duration_ms: float, attempts: int) -> Moment:
        now_ms = self._last_step_ms = (perf_counter() - self._origin) * 1000
        moment = (flow.name, flow.file, without_turns(name) if "[" in name else name, now_ms // SHORTEST_INTERVAL_MS)
        if duration_ms:
            if self._lateness:
                duration_ms += self._lateness.pop(flow.position, 0)
            self._latencies[moment].append(duration_ms)
        if attempts > 1:
            with self._lock:
                self._batch.steps[_slot(moment)].retried += 1
        return moment

    def _note_failure(self, slot: Slot, flow: FlowResult, step: StepResult, was_sent: bool) -> None:
        key, cause = slot[0], signature(step.detail())[0][:_LONGEST_CAUSE]
        with self._lock:
            example = None
            if (key, cause) not in self._causes_seen and len(self._causes_seen) < MOST_STEPS * MOST_CAUSES:
                self._causes_seen.add((key, cause))
                example = shortened(step.to_object())
                alone = FlowResult(flow.name, flow.file, flow.iteration, 0)
                self._batch.examples.append((key, cause, alone, step))
            measured = self._batch.steps[slot]
            measured.add_failures(cause, 1, example)
            measured.figures.failed += 1
            if not was_sent:
                measured.figures.requests += 1

    def _drain(self) -> Batch:
        if self._cancellation.requests:
            self._is_cancelled.set()
            self._is_over.set()
        with self._lock:
            batch, self._batch = self._batch, Batch()
        # Steps are listed in the order in which they were first timed.
        failures, batch.steps = batch.steps, defaultdict(StepMeasurements)
        batch.at_ms = (perf_counter() - self._origin) * 1000
        batch.last_step_ms = self._last_step_ms
        for moment, latencies in self._latencies.copy().items():
            # Users go on appending meanwhile, but not to an interval that is long past.
            if taken := latencies[:]:
                del latencies[: len(taken)]
                batch.steps[_slot(moment)].figures.add_latencies(taken)
            elif batch.at_ms - moment[3] * SHORTEST_INTERVAL_MS > _LONG_PAST_MS:
                del self._latencies[moment]
        for slot, measured in failures.items():
            batch.steps[slot].add(measured)
        # Reading the counter also adds one to it.
        begun = next(self._begun)
        batch.iterations, self._counted = begun - self._counted, begun + 1
        before, self._processor_time = self._processor_time, time.process_time()
        batch.processor_seconds = self._processor_time - before
        return batch


def _slot(moment: Moment) -> Slot:
    return moment[:3], int(moment[3])
