"""Spreads the parsing of many files over forked processes, where that is safe and saves time."""

from __future__ import annotations

import _thread
import os
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from klaus.yaml.source import Source

    Result = TypeVar("Result")

# Parsing this much takes several times as long as a fork.
_MIN_SHARE = 100_000
_MAX_PROCESSES = 8


def share_out(sources: list[Source], parse: Callable[[Source], Result]) -> dict[Source, Result]:
    """Gives the results of this process's share. Of the other shares, only what `parse` stored is left."""
    count = _process_count(sources)
    if count < 2:
        return {}
    by_size = sorted(sources, key=lambda source: len(source.text))
    # After the smallest file the parser is loaded, and the workers inherit it.
    results = {by_size[0]: parse(by_size[0])}
    workers: list[int] = []
    try:
        with suppress(OSError):  # Where no more processes are allowed, their shares stay unparsed.
            for number in range(1, count):
                workers.append(_start(by_size[number::count], parse))
        results.update((source, parse(source)) for source in by_size[count::count])
    except BaseException:
        import signal

        for worker in workers:
            os.kill(worker, signal.SIGKILL)
        raise
    finally:
        for worker in workers:
            with suppress(ChildProcessError):
                os.waitpid(worker, 0)
    return results


def _process_count(sources: list[Source]) -> int:
    # A fork would copy the locks that other threads hold, and nobody would release them.
    if not hasattr(os, "fork") or _thread._count():
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    sizes = [len(source.text) for source in sources]
    return min(cores, _MAX_PROCESSES, len(sources), 1 + (sum(sizes) - max(sizes)) // _MIN_SHARE)


def _start(share: list[Source], parse: Callable[[Source], object]) -> int:
    if worker := os.fork():
        return worker
    try:
        for source in share:
            parse(source)
    finally:
        os._exit(0)  # Neither flushes the parent's streams nor runs its exit handlers.
