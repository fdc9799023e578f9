"""Results of parsing, kept between runs under a hash of the text and of the parser's own source.

The cache is only an optimisation: whatever goes wrong with it counts as a miss.
"""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from functools import cache

from klaus.core.user_cache import private_folder
from klaus.core.values import encode

try:
    from _blake2 import blake2b  # hashlib would load OpenSSL, which takes longer than a hit.
except ImportError:
    from hashlib import blake2b

MAX_ENTRIES = 4096
MAX_BYTES = 64 * 1024 * 1024

_PARSER_MODULES = ("yaml/document", "yaml/builder", "yaml/scalars", "yaml/scanner", "yaml/tokens", "core/values")
_DIGEST_SIZE = 20
_SUFFIX = ".parsed"


def _digest(data: bytes, key: bytes = b"") -> bytes:
    return blake2b(data, key=key, digest_size=_DIGEST_SIZE).digest()


class Cache:
    """An entry starts with a checksum of its name and content, so a torn or damaged one is never believed."""

    __slots__ = ("_folder", "_parser")

    def __init__(self, folder: str, parser: bytes) -> None:
        self._folder = folder
        self._parser = parser

    def get(self, text: str) -> bytes | None:
        key, path = self._entry(text)
        try:
            with open(path, "rb", buffering=0) as stream:
                entry = stream.read()
        except OSError:
            return None
        content = entry[_DIGEST_SIZE:]
        return content if entry.startswith(_digest(content, key)) else None

    def put(self, text: str, content: bytes) -> None:
        if len(content) > MAX_BYTES // 4:
            return
        key, path = self._entry(text)
        with suppress(OSError), open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
            stream.write(_digest(content, key) + content)

    def is_writable(self) -> bool:
        return os.access(self._folder, os.W_OK)

    def trim(self) -> None:
        """Removes the oldest entries until the rest are within the limits."""
        with suppress(OSError), os.scandir(self._folder) as listing:
            entries = [(entry.stat(), entry.path) for entry in listing if entry.name.endswith(_SUFFIX)]
            entries.sort(key=lambda entry: entry[0].st_mtime_ns, reverse=True)
            size = 0
            for count, (status, path) in enumerate(entries):
                size += status.st_size
                if count >= MAX_ENTRIES or size > MAX_BYTES:
                    os.unlink(path)

    def _entry(self, text: str) -> tuple[bytes, str]:
        key = _digest(encode(text), self._parser)
        return key, os.path.join(self._folder, key.hex() + _SUFFIX)


@cache
def _parser_digest() -> bytes:
    """Asks the package's loader as pkgutil.get_data would, because importing pkgutil brings in typing."""
    package = sys.modules["klaus"]
    # The zipapp has a hash of all its sources ready, which saves inflating these.
    if fingerprint := getattr(package.__spec__.loader, "fingerprint", None):  # type: ignore[union-attr]
        return _digest(fingerprint())
    paths = (os.path.join(package.__path__[0], *f"{name}.py".split("/")) for name in _PARSER_MODULES)
    return _digest(b"".join(map(package.__spec__.loader.get_data, paths)))  # type: ignore[union-attr]


def open_cache() -> Cache | None:
    """None when there is no folder that only this user can reach."""
    folder = private_folder("parsed")
    try:
        return Cache(folder, _parser_digest()) if folder else None
    except OSError:
        return None
