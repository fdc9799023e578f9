"""Imports modules from a bytecode pack (see `bytecode.py`), which is read from the zipapp once.

zipimport would take bytecode for one Python version only, and opens the archive and unmarshals twice per module.
"""

from __future__ import annotations

import marshal
import sys
from importlib.machinery import ModuleSpec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from zipimport import zipimporter


class PackImporter:
    """Finder and loader in one. Modules get the `__file__` and `__path__` that zipimport would give them."""

    def __init__(self, archive: zipimporter, pack: bytes, index: dict[str, tuple[str, int, int, bool]]) -> None:
        self.archive = archive.archive
        self.get_data = archive.get_data
        self._pack = memoryview(pack)
        self._index = index

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._index:
            return None
        separator = "\\" if sys.platform == "win32" else "/"
        origin = separator.join((self.archive, *self._index[name][0].split("/")))
        spec = ModuleSpec(name, self, origin=origin)  # type: ignore[arg-type]  # importlib.abc is slow to import
        spec.has_location = True
        folder, _, base = origin.rpartition(separator)
        if base == "__init__.py":
            spec.submodule_search_locations = [folder]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """Leaves it to the import system."""

    def exec_module(self, module: ModuleType) -> None:
        _, start, size, compressed = self._index[module.__name__]
        blob = self._pack[start:][:size]
        if compressed:
            import zlib

            blob = memoryview(zlib.decompress(blob))
        exec(marshal.loads(blob), module.__dict__)

    def get_source(self, name: str) -> str:
        return self.get_data(self._index[name][0]).decode()
