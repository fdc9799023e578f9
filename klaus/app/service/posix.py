"""A command's tree of processes, kept by a supervisor.

The supervisor is a fork of klaus in a session of its own. It ends the tree when it is told to, when the command
fails, and when klaus itself is gone, so not even SIGKILL leaves the service running.
"""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

GRACE_SECONDS = 5
_POLL_SECONDS = 0.02
_PR_SET_CHILD_SUBREAPER = 36


class SupervisedTree:
    """`output` is the descriptor that takes stdout and stderr."""

    def __init__(self, command: str, output: int) -> None:
        self._has_ended = False
        klaus = os.getpid()
        # Until the supervisor has its own handler, a request to end would be lost.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
        self._supervisor = os.fork()
        if not self._supervisor:
            code = 1
            try:
                code = _Supervisor(klaus).run(command, output)
            finally:
                os._exit(code)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def wait(self) -> int:
        """Until nothing of the tree is left. Gives the command's exit code, as a shell would."""
        status = os.waitpid(self._supervisor, 0)[1]
        self._has_ended = True
        return _exit_code(status)

    def end(self) -> None:
        if not self._has_ended:
            with suppress(ProcessLookupError):
                os.kill(self._supervisor, signal.SIGTERM)


class _Supervisor:
    def __init__(self, klaus: int) -> None:
        self._klaus = klaus
        self._must_end = False
        self._exit_code = 0

    def run(self, command: str, output: int) -> int:
        os.setsid()
        signal.signal(signal.SIGTERM, self._note_request)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})
        _adopt_orphans()
        # Whoever waits for the end of klaus's output, or for a lock of its own, must not wait for this process.
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.closerange(3, 1024)
        self._shell = subprocess.Popen(command, shell=True, stdin=subprocess.DEVNULL, start_new_session=True)
        # A command that succeeds may have left the service running in the background.
        while self._is_alive() and not (self._exit_code or self._must_end) and os.getppid() == self._klaus:
            time.sleep(_POLL_SECONDS)
        exit_code = self._exit_code
        self._signal_all(signal.SIGTERM, GRACE_SECONDS)
        self._signal_all(signal.SIGKILL, 1)
        return exit_code

    def _note_request(self, number: int, frame: object) -> None:
        self._must_end = True

    def _is_alive(self) -> bool:
        """Reaps what has ended."""
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._shell.pid:
                    self._exit_code = _exit_code(ended[1])
            return True
        try:
            os.killpg(self._shell.pid, 0)
        except OSError:
            return False
        return True

    def _signal_all(self, number: int, patience_seconds: float) -> None:
        if not self._is_alive():
            return
        outside_the_group = _descendants_outside(self._shell.pid)
        # A negative id stands for a whole group.
        for process in (-self._shell.pid, *outside_the_group):
            with suppress(OSError):
                os.kill(process, number)
        deadline = time.monotonic() + patience_seconds
        while self._is_alive() and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)


def _exit_code(status: int) -> int:
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


def _adopt_orphans() -> None:
    """On Linux, a daemon that leaves its parent then becomes this process's child, and stays in the tree."""
    if sys.platform == "linux":
        with suppress(ImportError, OSError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _descendants_outside(group: int) -> list[int]:
    """Those of this process that have left the group. Only Linux tells; elsewhere the group has to do."""
    children: dict[int, list[tuple[int, int]]] = {}
    for name in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):
        with suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb") as file:
            _, parent, its_group = file.read().rpartition(b")")[2].split()[:3]
            children.setdefault(int(parent), []).append((int(name), int(its_group)))
    found = children.pop(os.getpid(), [])
    for process, _ in found:
        found += children.pop(process, [])
    return [process for process, its_group in found if its_group != group]
