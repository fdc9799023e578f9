"""Imports the zipapp's modules: from its bytecode packs (see `bytecode.py`), or else by way of `code_cache.py`.

zipimport would take bytecode for one Python version only, and compiles a source twice at every start.
"""

from __future__ import annotations

import gc
import marshal
import sys
from importlib.machinery import ModuleSpec

try:
    import zlib
except ImportError:
    # Most of the zip is compressed, and finding that out halfway through a run would cost its clean-up.
    sys.exit("klaus.pyz needs the zlib module, which this Python was built without")

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, ModuleType
    from typing import Any
    from zipimport import zipimporter

    from bundle.code_cache import CodeCache

    # A module's path in the zip, and its code.
    Found = tuple[str, CodeType]

_PACKAGES = ("klaus", "websocket", "yaml")


def install(archive: zipimporter, pack_name: str, pack: bytes) -> None:
    gc.disable()  # What imports and the compiler create is never garbage; `launch` turns it on again.
    # The host's packages stay out: those that websocket-client would use if it found them, and any loaded at start-up.
    sys.modules.update(dict.fromkeys(("python_socks", "wsaccel")))  # type: ignore[arg-type]
    for name in list(sys.modules):
        if name.partition(".")[0] in _PACKAGES:
            del sys.modules[name]
    sys.meta_path.insert(0, Importer(archive, pack_name, pack))


class Pack:
    def __init__(self, content: bytes) -> None:
        self._content = memoryview(content)
        self.index: dict[str, tuple[str, int, int, bool]] = marshal.loads(content)[1] if content else {}

    def find(self, name: str) -> Found | None:
        if name not in self.index:
            return None
        path, start, size, is_compressed = self.index[name]
        blob = self._content[start:][:size]
        if is_compressed:
            return path, marshal.loads(zlib.decompress(blob))
        return path, marshal.loads(blob)


class Importer:
    """Finder and loader in one. Modules get the `__file__` and `__path__` that zipimport would give them."""

    def __init__(self, archive: zipimporter, pack_name: str, pack: bytes) -> None:
        self.archive = archive.archive
        self.get_data = archive.get_data
        self._pack_name = pack_name
        self._plain_run = Pack(pack)
        self._find_elsewhere: Callable[[str], Found | None] | None = None

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] not in _PACKAGES:
            return None
        found = self._plain_run.find(name)
        if not found:
            self._find_elsewhere = self._find_elsewhere or self._open_the_rest()
            found = self._find_elsewhere(name)
        if not found:
            return None
        separator = "\\" if sys.platform == "win32" else "/"
        origin = separator.join((self.archive, *found[0].split("/")))
        # importlib.abc, whose Loader is asked for here, is slow to import.
        spec = ModuleSpec(name, self, origin=origin, loader_state=found[1])  # type: ignore[arg-type]
        spec.has_location = True
        # Otherwise importlib would work out a path in __pycache__ for every module, and none of them is there.
        spec.cached = self.archive
        folder, _, base = origin.rpartition(separator)
        if base == "__init__.py":
            spec.submodule_search_locations = [folder]
        return spec

    def _open_the_rest(self) -> Callable[[str], Found | None]:
        try:
            return Pack(self.get_data(f"{self._pack_name}-rest")).find
        except OSError:
            namespace: dict[str, Any] = {"__name__": "bundle.code_cache"}
        exec(self.get_data("klaus/core/user_cache.py"), namespace)
        exec(self.get_data("bundle/code_cache.py"), namespace)
        cache: CodeCache = namespace["CodeCache"](self, namespace["private_folder"]("bytecode"))
        if not self._plain_run.index:
            cache.compile_ahead()
        return cache.find

    def create_module(self, spec: ModuleSpec) -> None:
        """Leaves it to the import system."""

    def exec_module(self, module: ModuleType) -> None:
        exec(module.__spec__.loader_state, module.__dict__)  # type: ignore[union-attr]

    def fingerprint(self) -> bytes:
        """It changes whenever a source does."""
        return self.get_data("bundle/fingerprint")

    def get_source(self, name: str) -> str:
        return self.get_data(sys.modules[name].__file__ or "").decode()
