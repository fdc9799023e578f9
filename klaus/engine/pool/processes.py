"""The main process's side of the pool: starts workers, passes messages, and notices when one dies."""

from __future__ import annotations

import signal
import sys
import threading
from contextlib import contextmanager

from klaus.engine.pool.cores import usable_cores
from klaus.engine.pool.link import CANCEL, CRASHED, DONE, GO, READY, RESULTS, TOKEN, Link
from klaus.engine.pool.tokens import TokenLender
from klaus.engine.pool.worker import Briefing, Share, begin, serve
from klaus.engine.threads import run_on_threads
from klaus.engine.units import Tickets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from concurrent.futures import Future, ProcessPoolExecutor
    from multiprocessing.connection import Connection
    from typing import Any

    from klaus.engine.frame import Settings
    from klaus.engine.plan import Plan
    from klaus.engine.units import Units

# A spawned worker starts a Python and loads the flows again, which takes ten times as long as a fork.
FEWEST_STEPS_TO_SPAWN = 10_000
# The most that the executor allows on Windows.
MOST_PROCESSES = 61
_POLL_SECONDS = 0.05
_starting = threading.Lock()


class Pool:
    """`size` is 0 where processes would not help. If it is not, `start` and then `run`."""

    def __init__(self, plan: Plan, settings: Settings, threads: int, steps: float) -> None:
        self._plan = plan
        self._settings = settings
        self._threads = threads
        # A fork would copy the locks that other threads hold, and macOS's own libraries do not survive one.
        self._forks = sys.platform == "linux" and threading.active_count() == 1
        size = min(threads, usable_cores(), MOST_PROCESSES)
        can_start = self._forks or (settings.rebuild and steps >= FEWEST_STEPS_TO_SPAWN)
        self.size = size if size > 1 and can_start and not settings.single_process else 0
        self._links: list[Link] = []
        self._executor: ProcessPoolExecutor | None = None

    def start(self, units: Units, first: int, end: int) -> Tickets | None:
        """The tickets that the workers will take, or None if they cannot be started. Nothing has been sent then."""
        # A limit on threads binds all the processes together, and one that meets it halfway would crash or hang.
        # Besides its share, each worker takes two and may need one here for a token, and the executor takes two.
        needed = self._threads + 3 * self.size + 2
        if run_on_threads(needed, lambda: None) < needed:
            return None
        try:
            self._tickets = self._launch(units, first, end)
        except Exception:
            # Some sandboxes, such as AWS Lambda's, have no semaphores or shared memory, or forbid new processes.
            self._close()
            return None
        return self._tickets

    def run(self, task: Callable[[Share], None], receive: Callable[[Any], None]) -> str | None:
        """Each worker runs `task`, and `receive` gets what they send. Says what happened if one did not finish."""
        for number, link in enumerate(self._links):
            link.send(GO, task, range(number, self._threads, self.size))
        try:
            return self._listen(receive)
        finally:
            self._close()

    def _launch(self, units: Units, first: int, end: int) -> Tickets:
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor

        context: Any = multiprocessing.get_context("fork" if self._forks else "spawn")
        tickets = Tickets(context.RawArray("q", [first, end]), context.Lock())
        own_ends, their_ends = map(list, zip(*(context.Pipe() for _ in range(self.size))))
        self._links = [Link(each) for each in own_ends]
        obtain = self._as_it_stands if self._forks else self._settings.rebuild
        assert obtain
        briefing = Briefing(self._plan, obtain, units, tickets, their_ends)
        # Two processes must not share a connection.
        transport: Any
        for transport in self._settings.transports.values():
            transport.close()
        self._executor = ProcessPoolExecutor(self.size, context, begin, (briefing, own_ends if self._forks else []))
        with _starting, _ctrl_c_held_back():
            others = multiprocessing.active_children()
            try:
                tasks = [self._executor.submit(serve, number) for number in range(self.size)]
            except BaseException:
                for child in set(multiprocessing.active_children()).difference(others):
                    child.kill()
                self._executor = None
                raise
        for each in their_ends:
            each.close()
        self._await_readiness(tasks)
        return tickets

    def _as_it_stands(self) -> tuple[Plan, Settings]:
        return self._plan, self._settings

    def _await_readiness(self, tasks: list[Future[None]]) -> None:
        for link in self._links:
            while not _readable([link.connection]):
                if any(task.done() for task in tasks):
                    raise RuntimeError("a worker ended before it was ready")
            if link.receive()[0] != READY:
                raise RuntimeError("a worker died before it was ready")

    def _listen(self, receive: Callable[[Any], None]) -> str | None:
        settings = self._settings
        working = {link.connection: (link, TokenLender(link, settings.tokens)) for link in self._links}
        fault, cancellations = None, 0
        while working:
            if cancellations < settings.cancellation.requests:
                cancellations = settings.cancellation.requests
                for link in self._links:
                    link.send(CANCEL, cancellations)
            ready = _readable(list(working))
            for link, lender in [each for connection, each in working.items() if connection in ready]:
                kind, *values = link.receive()
                if kind == RESULTS:
                    receive(*values)
                elif kind == TOKEN:
                    lender.deliver(*values)
                else:
                    del working[link.connection]
                    lender.end()
                    fault = self._note_end(kind, values) or fault
        for link in self._links:
            link.send(DONE)
        return fault

    def _note_end(self, kind: str, values: list[Any]) -> str | None:
        if kind == DONE:
            for tally, counts in zip(self._settings.tallies, values[0]):
                tally.absorb(counts)
            return None
        self._tickets.close()
        if kind == CRASHED:
            return f"a worker process ended with an internal error ({values[0]}); please report it"
        return "a worker process died; it may have been killed for using too much memory"

    def _close(self) -> None:
        """A worker that is still running takes its closed pipe for an interruption, and cleans up."""
        for link in self._links:
            link.connection.close()
        if self._executor:
            self._executor.shutdown()


def _readable(connections: list[Connection]) -> list[object]:
    from multiprocessing.connection import wait

    try:
        return list(wait(connections, _POLL_SECONDS))
    except InterruptedError:
        return []  # On Windows, Ctrl-C ends the wait with an error even though its handler raises none.


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """A new process inherits this, so Ctrl-C cannot end it with a traceback while it starts."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
