"""Compiles the modules that the zipapp has no bytecode for, and keeps the result for the user's later runs.

The cache is only an optimisation: whatever goes wrong with it counts as a miss.
"""

from __future__ import annotations

import marshal
import os
from importlib.util import source_hash

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bundle.importer import Found, Importer

MOST_BUILDS = 8
_CHECKSUM_SIZE = 8
_END_RECORD = b"PK\5\6"


class CodeCache:
    """A folder for each zipapp and Python version, with a file for each module: a checksum, then its code."""

    def __init__(self, archive: Importer, home: str | None) -> None:
        self._read_source = archive.get_data
        self._folder = home and os.path.join(home, _identity(archive.archive))
        self._is_new = bool(self._folder and _make_folder(self._folder))

    def compile_ahead(self) -> None:
        """On the first run, has another core work on the modules that this process is about to ask for."""
        try:
            if not (self._is_new and hasattr(os, "fork")) or os.fork():
                return
        except OSError:
            return
        try:
            # Whoever reads klaus's output must not have to wait for this process.
            os.closerange(0, 3)
            for name in reversed(self._read_source("bundle/every_run.txt").decode().split()):
                self.find(name)
        finally:
            os._exit(0)

    def find(self, name: str) -> Found | None:
        if not self._folder:
            return self._compile(name)
        file = os.path.join(self._folder, name)
        try:
            with open(file, "rb", buffering=0) as stream:
                entry = stream.read()
            if entry.startswith(source_hash(content := entry[_CHECKSUM_SIZE:])):
                return marshal.loads(content)  # type: ignore[no-any-return]
        except OSError:
            pass
        if found := self._compile(name):
            _store(file, marshal.dumps(found))
        return found

    def _compile(self, name: str) -> Found | None:
        stem = name.replace(".", "/")
        for path in (f"{stem}.py", f"{stem}/__init__.py"):
            try:
                source = self._read_source(path)
            except OSError:
                continue
            return path, compile(source, f"klaus.pyz/{path}", "exec", dont_inherit=True, optimize=0)
        return None


def _identity(zipapp: str) -> str:
    """A hash of the zip's directory, which has each file's checksum. `source_hash` adds the version of Python."""
    with open(zipapp, "rb") as stream:
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - (1 << 17)))
        tail = stream.read()
        end = tail.rindex(_END_RECORD)
        size = int.from_bytes(tail[end + 12 : end + 16], "little")
        stream.seek(end - len(tail) - size, os.SEEK_END)
        return source_hash(stream.read(size)).hex()


def _make_folder(folder: str) -> bool:
    """False if it is there already, or cannot be made."""
    if os.path.isdir(folder):
        return False
    try:
        _trim(os.path.dirname(folder))
        os.mkdir(folder, 0o700)
    except OSError:
        return False
    return True


def _store(file: str, content: bytes) -> None:
    try:
        with open(file, "wb") as stream:
            stream.write(source_hash(content) + content)
    except OSError:
        pass


def _trim(home: str) -> None:
    """Makes room for one more folder."""
    folders = sorted((entry.path for entry in os.scandir(home)), key=os.path.getmtime, reverse=True)
    for folder in folders[MOST_BUILDS - 1 :]:
        import shutil

        shutil.rmtree(folder, ignore_errors=True)
