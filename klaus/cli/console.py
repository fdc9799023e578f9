"""The standard streams and the process environment, as one object that commands are given."""

from __future__ import annotations

import errno
import os
import sys
from _thread import RLock

from klaus.core.values import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import BinaryIO, TextIO

_CHUNK_BYTES = 1 << 16
_VIRTUAL_TERMINAL = 0x0004


class _Output:
    """Always UTF-8. A closed stream loses the text and nothing else."""

    def __init__(self, stream: TextIO | None) -> None:
        # Unbuffered, so that nothing is left to fail when Python exits.
        self._stream: BinaryIO | None = getattr(stream.buffer, "raw", stream.buffer) if stream else None
        self._lock = RLock()
        self.is_terminal = stream is not None and stream.isatty()
        self.failure: OSError | None = None
        self.takes_escapes = stream is not None and self.is_terminal and _enable_escapes(stream)

    @property
    def is_closed(self) -> bool:
        return self._stream is None

    def write(self, text: str) -> None:
        data = memoryview(encode(text))
        with self._lock:
            try:
                while data and self._stream:
                    data = data[self._stream.write(data) or 0 :]
            except OSError as error:
                self._stream = None
                # A reader that has seen enough, such as `head`, is no failure. Windows reports it as EINVAL.
                is_unread = isinstance(error, BrokenPipeError) or (os.name == "nt" and error.errno == errno.EINVAL)
                self.failure = None if is_unread else error


def _enable_escapes(terminal: TextIO) -> bool:
    """The legacy console of Windows prints colour codes as text, unless it is switched to virtual-terminal mode."""
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        kernel, handle, mode = ctypes.WinDLL("kernel32"), msvcrt.get_osfhandle(terminal.fileno()), ctypes.c_ulong()
        is_console = kernel.GetConsoleMode(ctypes.c_void_p(handle), ctypes.byref(mode))
        return bool(is_console and kernel.SetConsoleMode(ctypes.c_void_p(handle), mode.value | _VIRTUAL_TERMINAL))
    return True


class Console:
    def __init__(self) -> None:
        self.stdout = _Output(sys.stdout)
        self.stderr = _Output(sys.stderr)
        self.environ: Mapping[str, str] = os.environ

    @property
    def colour(self) -> bool:
        if "FORCE_COLOR" in self.environ:
            return self.environ["FORCE_COLOR"].lower() not in ("0", "false")
        return self.stdout.takes_escapes and not self.environ.get("NO_COLOR") and self.environ.get("TERM") != "dumb"

    def wants_json(self, json_flag: bool, text_flag: bool = False) -> bool:
        """People get text, and pipes get JSON."""
        return json_flag or not (text_flag or self.stdout.is_terminal)

    def print(self, line: str) -> None:
        self.stdout.write(f"{line}\n")

    def print_pieces(self, pieces: Iterable[str]) -> None:
        """Long output, without holding all of it."""
        held: list[str] = []
        size = 0
        for piece in pieces:
            held.append(piece)
            size += len(piece)
            if size > _CHUNK_BYTES:
                self.stdout.write("".join(held))
                held, size = [], 0
        self.stdout.write("".join(held))

    def error(self, message: str) -> None:
        from klaus.report.escape import visible

        self.stderr.write(f"klaus: {visible(message)}\n")

    def warn(self, message: str) -> None:
        self.error(f"warning: {message}")

    def read_input(self) -> bytes:
        from klaus.core.errors import LoadError, Problem
        from klaus.yaml.source import MAX_FILE_SIZE

        data = sys.stdin.buffer.read(MAX_FILE_SIZE + 1) if sys.stdin else b""
        if len(data) > MAX_FILE_SIZE:
            raise LoadError(Problem("standard input", f"it is larger than the limit of {MAX_FILE_SIZE >> 20} MiB"))
        return data
