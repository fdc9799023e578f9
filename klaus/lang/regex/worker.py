"""Runs `re` in a child process. A match holds the GIL, so within this process nothing could stop it."""

from __future__ import annotations

import atexit
import contextlib
import marshal
import os
import signal
import subprocess
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.lang.regex.pattern import Spans

# The child enforces the deadline itself, through faulthandler's watchdog, which needs neither the GIL nor signals.
# An idle child ends when its input closes. A busy one looks for its parent on a timer, where there is one.
_PROGRAM = """
import faulthandler, marshal, os, re, signal, sys

set_timer = lambda seconds: None
if hasattr(signal, "setitimer"):
    parent = os.getppid()
    signal.signal(signal.SIGALRM, lambda *_: os.getppid() == parent or os._exit(1))
    set_timer = lambda seconds: signal.setitimer(signal.ITIMER_REAL, seconds, seconds)
if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, signal.SIG_DFL)

def serve(pattern, text, seconds):
    faulthandler.dump_traceback_later(seconds, exit=True)
    set_timer(0.1)
    match = re.search(pattern, text, re.ASCII)
    set_timer(0)
    faulthandler.cancel_dump_traceback_later()
    print(marshal.dumps(match and match.regs).hex(), flush=True)

while True:
    serve(*marshal.load(sys.stdin.buffer))
"""


class _SearchProcess:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable or "", "-I", "-S", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        atexit.register(self.stop)

    def search(self, pattern: str, text: str, seconds: float) -> Spans | None:
        requests, answers = self.process.stdin, self.process.stdout
        assert requests and answers
        marshal.dump((pattern, text, seconds), requests)
        requests.flush()
        # If `marshal.load` did the waiting, Python 3.9 would turn a KeyboardInterrupt into an EOFError.
        spans: Spans | None = marshal.loads(bytes.fromhex(answers.readline().decode()))
        return spans

    def stop(self) -> None:
        # Leaving the process's block closes its pipes and reaps it.
        with contextlib.suppress(OSError), self.process:
            self.process.kill()
        atexit.unregister(self.stop)


# A thread takes a worker out while it searches, so one runaway delays no other. A fork must not share its parent's.
_idle_by_process: dict[int, list[_SearchProcess]] = {}


def search(pattern: str, text: str, seconds: float) -> Spans | None:
    """Raises TimeoutError after `seconds`, and another OSError when the child cannot start or is killed."""
    worker = _take_idle() or _SearchProcess()
    started = time.monotonic()
    try:
        spans = worker.search(pattern, text, seconds)
    except BaseException as error:
        worker.stop()
        if not isinstance(error, (EOFError, ValueError, OSError)):
            raise
        # The two processes' clocks may tick a little apart.
        if time.monotonic() - started > 0.95 * seconds:
            raise TimeoutError from None
        was_interrupted = worker.process.returncode == -signal.SIGINT
        raise ChildProcessError("it was interrupted" if was_interrupted else "its process ended early") from None
    _idle_by_process[os.getpid()].append(worker)
    return spans


def _take_idle() -> _SearchProcess | None:
    idle = _idle_by_process.setdefault(os.getpid(), [])
    with contextlib.suppress(IndexError):
        while (worker := idle.pop()).process.poll() is not None:
            worker.stop()
        return worker
    return None
