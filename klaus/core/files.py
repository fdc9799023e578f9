"""Writing files so that a crash or a full disk loses nothing that was there before, and comparing paths."""

from __future__ import annotations

import os
import stat
import time
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_ABANDONED_SECONDS = 600
_TRIES_ON_WINDOWS = 50
_SECONDS_BETWEEN_TRIES = 0.02
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)

# A pattern for the names that Windows keeps for devices, in lower case.
RESERVED_ON_WINDOWS = r"con|prn|aux|nul|com\d|lpt\d"


def write_atomically(path: str, data: bytes | Iterable[bytes]) -> None:
    """Readers see the old content or the new, never a part. An existing file keeps its permissions."""
    chunks = (data,) if isinstance(data, bytes) else data
    try:
        existing = os.stat(path).st_mode
    except FileNotFoundError:
        existing = None
    if existing is not None and (not stat.S_ISREG(existing) or _names_a_descriptor(path)):
        with open(path, "ab") as stream:
            stream.writelines(chunks)
        return
    try:
        _replace(os.path.realpath(path), chunks, None if existing is None else stat.S_IMODE(existing))
    except OSError as error:
        if error.filename is not None:
            error.filename = path  # The user knows nothing of the temporary file.
        raise


def _names_a_descriptor(path: str) -> bool:
    """Behind /dev/stdout may be a regular file that the shell holds open: replacing it would cut the stream off."""
    absolute = os.path.abspath(path)
    return absolute in ("/dev/stdout", "/dev/stderr") or os.path.dirname(absolute) in ("/dev/fd", "/proc/self/fd")


def _replace(target: str, chunks: Iterable[bytes], mode: int | None) -> None:
    _sweep(os.path.dirname(target))
    temporary = os.path.join(os.path.dirname(target), f".klaus-{os.urandom(8).hex()}.tmp")
    descriptor = os.open(temporary, _NEW_FILE, 0o666 if mode is None else 0o600)
    try:
        with open(descriptor, "wb") as stream:
            stream.writelines(chunks)
            stream.flush()
            os.fsync(descriptor)
        if mode is not None:
            os.chmod(temporary, mode)
        _move(temporary, target)
    except BaseException:
        os.unlink(temporary)
        raise


def _move(temporary: str, target: str) -> None:
    """Windows refuses while anyone has the target open, as another klaus or a virus scanner may for a moment."""
    for _ in range(_TRIES_ON_WINDOWS if os.name == "nt" else 0):
        with suppress(PermissionError):
            os.replace(temporary, target)
            return
        time.sleep(_SECONDS_BETWEEN_TRIES)
    os.replace(temporary, target)


def _sweep(folder: str) -> None:
    """Removes what a killed process left behind. A recent file may belong to one that is still writing."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            is_ours = entry.name.startswith(".klaus-") and entry.name.endswith(".tmp") and len(entry.name) == 27
            if is_ours and entry.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                os.unlink(entry.path)


def create_file(path: str, text: str) -> bool:
    """Makes the file and its folders. False when it exists already: nothing is ever overwritten."""
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    try:
        descriptor = os.open(path, _NEW_FILE, 0o666)
    except FileExistsError:
        return False
    try:
        with open(descriptor, "w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
            stream.write(text)
    except BaseException as error:
        os.unlink(path)  # A later attempt would take half a file for the user's own.
        if isinstance(error, OSError):
            error.filename = path
        raise
    return True


def is_inside(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it, once symbolic links are resolved."""
    inner, outer = (os.path.join(os.path.normcase(os.path.realpath(name)), "") for name in (path, folder))
    return inner.startswith(outer)


def relative_path(path: str, start: str = ".") -> str:
    """With "/" between its parts on every system. On Windows, a path on another drive stays absolute."""
    try:
        relative = os.path.relpath(path, start)
    except ValueError:
        relative = os.path.abspath(path)
    return relative.replace(os.sep, "/")
