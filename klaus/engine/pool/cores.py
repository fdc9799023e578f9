"""How many cores this process may use, and how threads make the most of one."""

from __future__ import annotations

import math
import os
import sys
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# Among the fields that follow the name in /proc/PID/stat.
_CORE_IN_STAT = 36


def usable_cores(root: str = "/") -> int:
    """Those that it may run on, within the CPU quota of its container."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *(max(1, math.floor(quota + 0.5)) for quota in _quotas(root))])


def _quotas(root: str) -> Iterator[float]:
    """In cores, for this process's control group and each one above it."""
    try:
        memberships = _read(root, "proc/self/cgroup").splitlines()
    except OSError:
        return
    for membership in memberships:
        _, controllers, name = membership.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        # Version 2 of control groups names no controller, and has the quota and its period in one file.
        mount, files = ("cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]) if controllers else ("", ["cpu.max"])
        groups = name.split("/")
        for depth in range(1, len(groups) + 1):
            with suppress(OSError, ValueError):
                folder = os.path.join(root, "sys/fs/cgroup", mount, *groups[:depth])
                quota, period = " ".join(_read(folder, file) for file in files).split()
                if int(quota) > 0:
                    yield int(quota) / int(period)


def _read(folder: str, file: str) -> str:
    with open(os.path.join(folder, file)) as stream:
        return stream.read()


def core_of_worker(number: int, workers: int) -> int | None:
    """Only when every core gets a worker, since several runs on a large machine would all choose the same few."""
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    return cores[number] if len(cores) == workers else None


def current_core() -> int | None:
    """The one that the system has chosen for this thread, which another busy process is unlikely to have."""
    try:
        return int(_read("/proc/thread-self", "stat").rpartition(")")[2].split()[_CORE_IN_STAT])
    except (OSError, LookupError):
        return None


def settle(core: int | None) -> None:
    """Keeps threads from fighting over the interpreter's lock. It holds for this one, and those that it starts.

    Only one of them can run Python at a time. On one core, and with none interrupting another when its answer
    arrives, each runs until it has to wait, and the lock is always free.
    """
    if sys.platform != "linux":
        return
    with suppress(OSError, AttributeError):
        if core is not None:
            os.sched_setaffinity(0, [core])
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
