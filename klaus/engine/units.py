"""Running units, each a flow with a row, in whichever process or thread is free."""

from __future__ import annotations

from _thread import allocate_lock
from time import perf_counter

from klaus.core.results import PASSED
from klaus.engine.attempt import examine
from klaus.engine.flow_run import FlowRun, FlowStart

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _thread import LockType
    from collections.abc import Callable, MutableSequence, Sequence

    from klaus.core.results import FlowResult
    from klaus.core.values import JsonObject
    from klaus.engine.exchange import Exchange
    from klaus.engine.flow_run import Legacy
    from klaus.engine.frame import Settings
    from klaus.engine.plan import Entry, Target

_NEXT, _END = 0, 1
# A larger batch would not fit the processor's cache, and a longer one would show in the times of requests in flight.
_LARGEST_BATCH, _LONGEST_BATCH_SECONDS = 32, 0.001


class Tickets:
    """Hands out each number of a range once, in order. With a shared array and lock it serves several processes."""

    def __init__(self, bounds: MutableSequence[int], lock: LockType | None = None) -> None:
        self._bounds = bounds
        self._lock = lock or allocate_lock()

    @property
    def next(self) -> int:
        return self._bounds[_NEXT]

    @property
    def is_closed(self) -> bool:
        return self._bounds[_END] < 0

    def take(self) -> int | None:
        bounds = self._bounds
        # A process that is killed while it holds the lock never gives it back.
        while not self._lock.acquire(True, 0.5):
            if self.is_closed:
                return None
        number = bounds[_NEXT]
        is_left = number < bounds[_END]
        if is_left:
            bounds[_NEXT] = number + 1
        self._lock.release()
        return number if is_left else None

    def close(self) -> None:
        self._bounds[_END] = -1


class Units:
    """Remembers what each needed flow leaves to its dependants, and puts off its clean-up.

    With `in_batches`, the last steps of many units are examined and published together. A processor runs faster
    through code that it has just run, and a whole unit is too long for that. Call `finish_batch` many times a second.
    """

    def __init__(self, settings: Settings, legacies: dict[Target, Legacy], *, in_batches: bool = False) -> None:
        self.settings = settings
        self._in_batches = in_batches and not settings.bail
        self._unfinished: list[tuple[FlowRun, Exchange]] = []
        self._batch_size = 1
        self._finishing = allocate_lock()
        self.legacies = legacies
        # A lock for each needed flow that is still to run, held until its steps have run.
        self._awaited: dict[Target, LockType] = {}
        self._to_clean_up: list[FlowRun] = []
        self._starts: dict[Target, FlowStart] = {}

    def expect(self, needed: Target) -> None:
        self._awaited[needed] = allocate_lock()
        self._awaited[needed].acquire()

    def work(self, entries: Sequence[Entry], tickets: Tickets, begin: Callable[[int], FlowResult]) -> None:
        """Runs entries until none is left. `begin` makes the result for the entry with a number."""
        settings = self.settings
        try:
            while not settings.cancellation.requests and (number := tickets.take()) is not None:
                target, _, row = entries[number]
                result = begin(number)
                if self.run(target, row, result):
                    if settings.bail and result.status != PASSED:
                        tickets.close()
                    for listener in settings.listeners:
                        listener.flow_finished(result)
        except BaseException:
            tickets.close()
            raise

    def run(self, target: Target, row: JsonObject, result: FlowResult) -> bool:
        """False if the unit is left for `finish_batch`, which tells the listeners when it has finished."""
        if target in self._awaited and result.iteration is None and target not in self.legacies:
            self._run_needed(target, result)
            return True
        flow_run = FlowRun(self._starts.get(target) or self._start_of(target), row, result)
        unexamined = flow_run.run(self._legacies_for(target) if target.needs else ())
        if unexamined is None:
            flow_run.clean_up()
            return True
        self._unfinished.append((flow_run, unexamined))
        if len(self._unfinished) >= self._batch_size:
            self.finish_batch()
        return False

    def finish_batch(self) -> None:
        with self._finishing:
            # Other threads go on appending meanwhile.
            batch = self._unfinished[:]
            del self._unfinished[: len(batch)]
            started = perf_counter()
            for _, exchange in batch:
                examine(exchange)
            for flow_run, exchange in batch:
                flow_run.conclude(exchange)
                flow_run.clean_up()
                for listener in self.settings.listeners:
                    listener.flow_finished(flow_run.result)
            if batch and (seconds := perf_counter() - started):
                self._batch_size = min(_LARGEST_BATCH, int(len(batch) * _LONGEST_BATCH_SECONDS / seconds))

    def clean_up(self) -> None:
        """That of the needed flows, the latest first."""
        for flow_run in sorted(self._to_clean_up, key=lambda each: -each.result.position):
            flow_run.clean_up()

    def _start_of(self, target: Target) -> FlowStart:
        return self._starts.setdefault(target, FlowStart(target, self.settings, verdict_may_wait=self._in_batches))

    def _run_needed(self, target: Target, result: FlowResult) -> None:
        try:
            flow_run = FlowRun(FlowStart(target, self.settings), {}, result)
            self._to_clean_up.append(flow_run)
            flow_run.run(self._legacies_for(target))
            self.legacies[target] = flow_run.legacy()
        finally:
            self._awaited[target].release()

    def _legacies_for(self, target: Target) -> list[Legacy]:
        """Units are taken in order, so a needed one has run or is under way."""
        for needed in target.needs:
            if needed not in self.legacies:
                with self._awaited[needed]:
                    pass
        return [self.legacies[needed] for needed in target.needs]
