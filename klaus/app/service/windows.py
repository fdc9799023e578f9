"""A command's tree of processes, kept in a job object. Windows ends the job when klaus ends, however that happens."""

from __future__ import annotations

import ctypes
import struct
import subprocess
import sys
import time

assert sys.platform == "win32"

_POLL_SECONDS = 0.02
_ACCOUNTING, _EXTENDED_LIMITS = 1, 9
_KILL_ON_JOB_CLOSE = 0x2000
_SET_QUOTA_AND_TERMINATE = 0x0101
# Of JOBOBJECT_EXTENDED_LIMIT_INFORMATION only the flags matter, and of the accounting only the active processes.
_LIMITS_SIZE = 144 if ctypes.sizeof(ctypes.c_void_p) == 8 else 112
_FLAGS_OFFSET = 16
_ACCOUNTING_SIZE, _ACTIVE_OFFSET = 48, 40

_kernel = ctypes.WinDLL("kernel32")
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = ctypes.c_void_p


class JobTree:
    """`output` is the descriptor that takes stdout and stderr."""

    def __init__(self, command: str, output: int) -> None:
        self._job = ctypes.c_void_p(_kernel.CreateJobObjectW(None, None))
        limits = ctypes.create_string_buffer(_LIMITS_SIZE)
        struct.pack_into("I", limits, _FLAGS_OFFSET, _KILL_ON_JOB_CLOSE)
        _kernel.SetInformationJobObject(self._job, _EXTENDED_LIMITS, limits, _LIMITS_SIZE)
        self._shell = subprocess.Popen(
            command,
            shell=True,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            # Ctrl-C is for klaus, whose clean-up steps still need the service.
            creationflags=subprocess.CREATE_NEW_PROCESS_GROUP,
        )
        handle = ctypes.c_void_p(_kernel.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, self._shell.pid))
        _kernel.AssignProcessToJobObject(self._job, handle)
        _kernel.CloseHandle(handle)

    def wait(self) -> int:
        """Until nothing of the tree is left. Gives the command's exit code."""
        if code := self._shell.wait():
            self.end()
        # A command that succeeds may have left the service running in the background.
        while self._active_processes():
            time.sleep(_POLL_SECONDS)
        return code

    def end(self) -> None:
        _kernel.TerminateJobObject(self._job, 1)
        self._shell.kill()

    def _active_processes(self) -> int:
        accounting = ctypes.create_string_buffer(_ACCOUNTING_SIZE)
        _kernel.QueryInformationJobObject(self._job, _ACCOUNTING, accounting, _ACCOUNTING_SIZE, None)
        return int(struct.unpack_from("I", accounting, _ACTIVE_OFFSET)[0])
