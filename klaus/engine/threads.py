"""Runs one function on several threads, or on as many as the process is allowed."""

from __future__ import annotations

import sys
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from concurrent.futures import Future

# What a thread may take of the address space: a stack of 8 MiB, and the 64 MiB that glibc reserves for its heap.
_THREAD_BYTES = 72 << 20
# Without a timeout, Windows would not deliver Ctrl-C.
_WAIT_SECONDS = 0.2


def run_on_threads(
    wanted: int,
    work: Callable[[], None],
    meanwhile: Callable[[], None] = lambda: None,
    prepare: Callable[[], None] = lambda: None,
) -> int:
    """Gives the number of threads that ran `work`. If none can be started, the calling thread does.

    `meanwhile` is called several times a second, and `prepare` once by each thread that is started.
    """
    count = _within_memory_limit(wanted)
    started: list[Future[None]] = []
    all_started = Event()

    def work_when_all_have_started(number: int) -> None:
        # The executor would give a finished thread the next task, and queues even a task whose thread cannot start.
        all_started.wait()
        if number < len(started):
            prepare()
            work()

    with ThreadPoolExecutor(max(count, 1)) as executor:
        try:
            while len(started) < count:
                started.append(executor.submit(work_when_all_have_started, len(started)))
        except RuntimeError:
            pass  # The system allows no more threads.
        finally:
            all_started.set()
        while wait(started, timeout=_WAIT_SECONDS).not_done:
            meanwhile()
    for future in started:
        future.result()
    if not started:
        work()
    return len(started) or 1


def _within_memory_limit(wanted: int) -> int:
    """Under `ulimit -v`, threads get half of the limit, so that there is some left for their work."""
    if sys.platform == "win32":
        return wanted
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return wanted if limit == resource.RLIM_INFINITY else min(wanted, limit // 2 // _THREAD_BYTES)
