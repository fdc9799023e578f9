"""A load test, from the needed flows to the verdicts."""

from __future__ import annotations

import sys
import time
from functools import partial
from itertools import islice

from klaus.app.load.measurements import SHORTEST_INTERVAL_MS, Measurements
from klaus.app.load.results import VERSION, conclude, verdict_steps
from klaus.app.load.users import Batch, entries_to_repeat, run_users
from klaus.core.clock import iso_time
from klaus.core.errors import UsageError
from klaus.core.results import ERROR, PASSED, error_detail
from klaus.engine.pool.processes import Pool
from klaus.engine.pool.worker import Share
from klaus.engine.run import FEWEST_STEPS_FOR_PROCESSES
from klaus.engine.units import Tickets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from klaus.app.load.schedule import Schedule
    from klaus.app.load.thresholds import Threshold
    from klaus.core.values import JsonObject
    from klaus.engine.run import Run

_REFRESH_SECONDS = 0.5
# Roughly what one core manages, to tell whether a test of some duration is worth starting processes for.
_ITERATIONS_PER_SECOND = 5000
# Users' threads take a while to start, which under a rate would count as latency.
_SECONDS_TO_START, _SECONDS_TO_START_A_USER = 0.03, 0.0003
_SPARE_FILES = 100
_TOLERATED_SHARE_LATE = 0.01
_SATURATED = 0.85


class LoadTest:
    """`show` gets the figures so far, twice a second."""

    def __init__(
        self, schedule: Schedule, thresholds: Sequence[Threshold], show: Callable[[JsonObject], None] | None = None
    ) -> None:
        _allow_connections(schedule.users)
        self._schedule = schedule
        self._thresholds = thresholds
        self._show = show
        self._next_showing = 0.0
        self._measurements = Measurements()
        self._in_history: set[object] = set()
        self._iterations = self._late = self._absent_users = 0
        self._longest_delay = self._processor_seconds = self._elapsed_ms = 0.0
        self._processes = 1
        self._fault: str | None = None

    def drive(self, run: Run) -> None:
        self._run = run
        protected = [target.environment for target in run.plan.targets if target.environment.protected]
        if protected and not run.settings.allow_protected:
            self._fail("protected", f'environment "{protected[0].name}" is protected; pass --allow-protected to use it')
            return
        needed = list(filter(run.plan.runs_as_needed, run.plan.entries())) if run.plan.needed else []
        run.execute(needed, self._apply_load)
        if self._fault:
            self._fail("worker", self._fault)
        for verdict in verdict_steps(run.result.load) if run.result.load else ():
            run.add_verdict(*verdict)

    def _fail(self, name: str, error: str) -> None:
        self._run.add_verdict(name, ERROR, error_detail(error))

    def _apply_load(self) -> None:
        run, schedule = self._run, self._schedule
        if run.is_stopped or run.settings.cancellation.requests or run.result.status != PASSED:
            return
        self._listeners = run.settings.listeners
        expected = min(schedule.most_iterations, schedule.duration * _ITERATIONS_PER_SECOND)
        steps_each = max(len(target.flow.steps) for target, _, _ in islice(entries_to_repeat(run.plan), 100))
        steps = expected * steps_each
        pool = Pool(run.plan, run.settings, schedule.users, steps)
        has_workers = (
            steps >= FEWEST_STEPS_FOR_PROCESSES and pool.size and pool.start(run.units, 0, schedule.most_iterations)
        )
        lead = _SECONDS_TO_START + _SECONDS_TO_START_A_USER * schedule.users if schedule.rate else 0
        self._starts_at = time.time() + lead
        task = partial(run_users, schedule=schedule, starts_at=self._starts_at)
        if has_workers:
            self._processes = pool.size
            self._fault = pool.run(task, self._receive)
        else:
            self._run_here(task)
        run.result.load = self._result()

    def _run_here(self, task: Callable[[Share], None]) -> None:
        run, schedule = self._run, self._schedule
        share = Share(run.plan, run.units, Tickets([0, schedule.most_iterations]), range(schedule.users), self._receive)
        try:
            task(share)
            share.flush()
        finally:
            # The needed flows' clean-up is reported in full, as their steps were.
            run.settings.listeners, run.settings.count_pass = self._listeners, None

    def _receive(self, batch: Batch) -> None:
        for (key, interval), step in batch.steps.items():
            self._measurements.add_step(key, step)
            self._measurements.add_moment(interval * SHORTEST_INTERVAL_MS, step.figures)
        self._keep_examples(batch)
        self._elapsed_ms = max(self._elapsed_ms, batch.last_step_ms)
        self._iterations += batch.iterations
        self._late += len(batch.delays)
        self._longest_delay = max([self._longest_delay, *batch.delays])
        self._processor_seconds += batch.processor_seconds
        self._absent_users += batch.absent_users
        if self._show and batch.at_ms >= self._next_showing:
            self._next_showing = batch.at_ms + _REFRESH_SECONDS * 1000
            self._show(self._so_far(batch.at_ms))

    def _keep_examples(self, batch: Batch) -> None:
        """Each worker sends its first failure of a cause, and the first of those goes into history."""
        for key, cause, flow, step in batch.examples:
            measured = self._measurements.steps.get(key)
            if measured and cause in measured.causes and (key, cause) not in self._in_history:
                self._in_history.add((key, cause))
                for listener in self._listeners:
                    listener.step_finished(flow, step)

    def _so_far(self, elapsed_ms: float) -> JsonObject:
        return {
            "users": self._schedule.users_at(elapsed_ms / 1000),
            "rate": self._schedule.rate,
            "durationMs": elapsed_ms,
            "iterations": self._iterations,
            "total": self._measurements.total.to_json(elapsed_ms / 1000),
            "steps": self._measurements.steps_to_json(elapsed_ms / 1000),
            "warnings": self._falling_behind(0),
        }

    def _result(self) -> JsonObject:
        schedule, duration_ms, never_started = self._schedule, self._elapsed_ms, 0
        if schedule.rate and not (self._fault or self._run.settings.cancellation.requests):
            never_started = schedule.most_iterations - self._iterations
            # The last iteration has its share of the time too, or a rate of 10 for a second would read as 11.
            duration_ms = max(duration_ms, min(schedule.due(schedule.most_iterations), schedule.duration) * 1000)
        about = {
            "version": VERSION,
            "users": schedule.users - self._absent_users,
            "rate": schedule.rate,
            "rampMs": round(schedule.ramp * 1000),
            "startedAt": iso_time(self._starts_at),
            "durationMs": round(duration_ms, 1),
            "machines": 1,
            "iterations": self._iterations,
            "warnings": [*self._falling_behind(never_started), *self._own_limits(duration_ms / 1000)],
        }
        return conclude(about, self._measurements, self._thresholds, lambda ms: schedule.users_at(ms / 1000))

    def _falling_behind(self, never_started: int) -> list[str]:
        if self._late + never_started <= _TOLERATED_SHARE_LATE * self._iterations:
            return []
        missed = f", and {never_started} never started" if never_started else ""
        return [
            f"could not keep up with --rate {self._schedule.rate:g}: {self._late} of {self._iterations} iterations "
            f"started late, by up to {self._longest_delay:.2f}s{missed}. The wait counts as latency; "
            "if the server is not the cause, raise --users"
        ]

    def _own_limits(self, seconds: float) -> list[str]:
        warnings = []
        if self._absent_users:
            warnings.append(f"a limit on threads or memory kept {self._absent_users} of the users from starting")
        if seconds >= 1 and self._processor_seconds >= _SATURATED * seconds * self._processes:
            warnings.append(
                "klaus used all its cores, so latencies include its own delays and the server may take more"
            )
        return warnings


def _allow_connections(users: int) -> None:
    """The usual limit on open files, 256 or 1,024, is only a default that a process may raise."""
    if sys.platform == "win32":
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard != resource.RLIM_INFINITY and hard < users + _SPARE_FILES // 4:
        raise UsageError(f"--users {users} needs more open files than the limit of {hard} (ulimit -n)")
    # A user may hold a connection to each of several hosts.
    wanted = 4 * users + _SPARE_FILES
    if soft != resource.RLIM_INFINITY and soft < wanted:
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (wanted if hard == resource.RLIM_INFINITY else min(wanted, hard), hard)
        )
