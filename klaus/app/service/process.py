"""Starts the service, keeps the end of its output, and notices if it dies."""

from __future__ import annotations

import os
import re
import sys
import threading
from typing import TYPE_CHECKING

if sys.platform == "win32":
    from klaus.app.service.windows import JobTree as ProcessTree
else:
    from klaus.app.service.posix import SupervisedTree as ProcessTree

if TYPE_CHECKING:
    from collections.abc import Callable

_KEPT_BYTES = 1 << 18
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class ServiceProcess:
    """`on_death` is called, from another thread, if the service ends before `stop`."""

    def __init__(self, command: str, on_death: Callable[[], None]) -> None:
        self._output = b""
        self._is_stopping = False
        self.exit_code: int | None = None
        readable, writable = os.pipe()
        try:
            self._tree = ProcessTree(command, writable)
        finally:
            os.close(writable)
        self._reader = threading.Thread(target=self._read, args=(readable,), daemon=True)
        self._watcher = threading.Thread(target=self._watch, args=(on_death,), daemon=True)
        self._reader.start()
        self._watcher.start()

    def _read(self, descriptor: int) -> None:
        """A service whose output nobody reads would block once the pipe is full."""
        with open(descriptor, "rb", buffering=0) as pipe:
            while chunk := pipe.read(1 << 16):
                output = self._output + chunk
                if len(output) > 2 * _KEPT_BYTES:
                    # Half a line could hold half a secret, which masking would not recognise.
                    output = output[-_KEPT_BYTES:].partition(b"\n")[2]
                self._output = output

    def _watch(self, on_death: Callable[[], None]) -> None:
        code = self._tree.wait()
        if not self._is_stopping:
            self.exit_code = code
            on_death()

    def wait_for_death(self, seconds: float) -> None:
        self._watcher.join(seconds)

    def stop(self) -> None:
        """Returns once every process of the tree has ended."""
        if not self._is_stopping:
            self._is_stopping = True
            self._tree.end()
            self._watcher.join()
            self._reader.join(1)

    @property
    def output(self) -> str:
        """The end of what it wrote to stdout and stderr, not yet masked."""
        return _COLOUR_CODE.sub("", self._output.decode(errors="replace"))
