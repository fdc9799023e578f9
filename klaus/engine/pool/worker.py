"""What a worker process does from start to end."""

from __future__ import annotations

import gc
import os
import signal
import sys
from contextlib import suppress
from threading import Event, Lock, Thread

from klaus.engine.pool.cores import core_of_worker, settle
from klaus.engine.pool.link import CANCEL, CRASHED, DONE, GO, GONE, READY, RESULTS, TOKEN, Link
from klaus.engine.pool.tokens import BorrowedTokens
from klaus.engine.units import Units

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from multiprocessing.connection import Connection
    from typing import Any

    from klaus.engine.flow_run import Legacy
    from klaus.engine.frame import Settings
    from klaus.engine.plan import Plan
    from klaus.engine.units import Tickets

FLUSH_SECONDS = 0.05


class Share:
    """One process's part of the work, as a task sees it."""

    def __init__(self, plan: Plan, units: Units, tickets: Tickets, threads: range, send: Callable[[Any], None]) -> None:
        self.plan = plan
        self.units = units
        self.tickets = tickets
        # Its threads, numbered among those of all processes.
        self.threads = threads
        # The task sets this. It gives the results since it was last called, and is called many times a second.
        self.drain: Callable[[], object] = lambda: None
        self._send = send
        self._flushing = Lock()

    def flush(self) -> None:
        """Waits while the main process is behind, which keeps results from piling up."""
        with self._flushing:
            if results := self.drain():
                self._send(results)


class Briefing:
    """What every worker starts with. A forked one inherits it, and a spawned one gets it pickled."""

    def __init__(
        self,
        plan: Plan,
        obtain: Callable[[], tuple[Plan, Settings]],
        units: Units,
        tickets: Tickets,
        ends: list[Connection],
    ) -> None:
        self.obtain = obtain
        self.outline = plan.outline()
        self.legacies: list[Legacy | None] = [units.legacies.get(target) for target in plan.targets]
        self.tickets = tickets
        self.ends = ends
        self.recursion_limit = sys.getrecursionlimit()
        self.gc_threshold = gc.get_threshold() if hasattr(gc, "get_threshold") else None


_briefing: Briefing


def begin(briefing: Briefing, inherited_ends: list[Connection]) -> None:
    """The executor's initializer: only this way can a process be given pipes and shared memory."""
    global _briefing
    _briefing = briefing
    # Ctrl-C reaches the whole process group, but it is the main process that decides what it means.
    for name in ("SIGINT", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    for end in inherited_ends:
        end.close()
    sys.setrecursionlimit(briefing.recursion_limit)
    if briefing.gc_threshold:
        gc.set_threshold(*briefing.gc_threshold)
        gc.enable()


def serve(number: int) -> None:
    """The executor's one task for this process. Raising before READY makes the run fall back to threads."""
    link = Link(_briefing.ends[number])
    # A pipe shows that its process has died only if no other process holds that end.
    for end in _briefing.ends:
        if end is not link.connection:
            end.close()
    settle(core_of_worker(number, len(_briefing.ends)))
    plan, settings = _briefing.obtain()
    if plan.outline() != _briefing.outline:
        raise RuntimeError("the flows have changed since the run began")
    link.send(READY)
    kind, *values = link.receive()
    if kind == GO:
        _Worker(link, plan, settings, values[1]).carry_out(values[0])


class _Worker:
    def __init__(self, link: Link, plan: Plan, settings: Settings, threads: range) -> None:
        self._link = link
        self._settings = settings
        self._tokens = settings.tokens = BorrowedTokens(link)
        legacies = {target: legacy for target, legacy in zip(plan.targets, _briefing.legacies) if legacy}
        units = Units(settings, legacies, in_batches=True)
        self._share = Share(plan, units, _briefing.tickets, threads, lambda results: link.send(RESULTS, results))
        self._is_terminated = Event()

    def carry_out(self, task: Callable[[Share], None]) -> None:
        # When one worker dies, the executor terminates the others. They finish their flows and clean up first.
        signal.signal(signal.SIGTERM, lambda number, frame: self._is_terminated.set())
        try:
            pump = Thread(target=self._pump, daemon=True)
            pump.start()
            for tally in self._settings.tallies:
                tally.drain()  # The main process has what was counted before the fork.
            task(self._share)
            self._report()
            self._link.send(DONE, [tally.drain() for tally in self._settings.tallies])
            pump.join()
        except BaseException as error:
            self._crash(error)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if self._is_terminated.is_set():
            os._exit(1)

    def _pump(self) -> None:
        """Sends results and takes orders, until the main process says that all workers are done, or dies."""
        try:
            while self._obey():
                self._report()
        except BaseException as error:
            self._crash(error)

    def _report(self) -> None:
        self._share.units.finish_batch()
        self._share.flush()

    def _obey(self) -> bool:
        with suppress(OSError):  # Windows reports a closed pipe here already.
            if not self._link.connection.poll(FLUSH_SECONDS):
                return True
        kind, *values = self._link.receive()
        if kind == TOKEN:
            self._tokens.conversations.deliver(*values)
        elif kind == CANCEL:
            self._cancel(values[0])
        elif kind == GONE:
            self._is_terminated.set()
            self._tokens.conversations.end()
            self._cancel(1)
        return kind in (TOKEN, CANCEL)

    def _cancel(self, requests: int) -> None:
        while self._settings.cancellation.requests < requests:
            self._settings.cancellation.request()

    def _crash(self, error: BaseException) -> None:
        """The exception's own text is left out, as it could quote a secret."""
        self._link.send(CRASHED, type(error).__name__)
        os._exit(1)
