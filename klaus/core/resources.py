"""The files that ship beside the code, in the zipapp, an installed wheel or a checkout."""

from __future__ import annotations

import json
import os
from functools import cache

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_ARCHIVE: str | None = getattr(__spec__.loader, "archive", None)
_DEPENDENCIES = ("PyYAML", "websocket-client")


def read_resource(name: str) -> bytes:
    """The content of a file such as `docs/install.md`. Only what `list_resources` names can be read."""
    folder, _, rest = name.partition("/")
    if rest not in list_resources(folder):
        raise FileNotFoundError(name)
    return _read(os.path.join(_root(), *name.split("/")))


def list_resources(folder: str) -> list[str]:
    """The files below `folder`, relative to it and sorted; empty when there is no such folder."""
    prefix = folder.rstrip("/") + "/"
    return sorted(name[len(prefix) :] for name in _all_names() if name.startswith(prefix) and _is_shipped(name))


def vendored() -> list[dict[str, str]]:
    """Name, version and licence of each dependency; in the zipapp also the SHA-256 of the wheel it came from."""
    if _ARCHIVE:
        return list(json.loads(_read(os.path.join(_ARCHIVE, "vendored.json"))))
    from importlib.metadata import metadata

    return [{key: metadata(name)[key] for key in ("name", "version", "license")} for name in _DEPENDENCIES]


def _is_shipped(name: str) -> bool:
    is_page = name.startswith("docs/") and name.endswith(".md") and name.count("/") == 1
    return (is_page or name.startswith("ui_dist/")) and "/." not in name


def _root() -> str:
    """A wheel keeps the folders inside the package, and the zipapp and a checkout beside it."""
    return _PACKAGE if os.path.isdir(os.path.join(_PACKAGE, "docs")) else os.path.dirname(_PACKAGE)


@cache
def _all_names() -> list[str]:
    if _ARCHIVE:
        import zipfile

        with zipfile.ZipFile(_ARCHIVE) as archive:
            return archive.namelist()
    root = _root()
    return [
        os.path.relpath(os.path.join(folder, name), root).replace(os.sep, "/")
        for top in ("docs", "ui_dist")
        for folder, _, names in os.walk(os.path.join(root, top))
        for name in names
    ]


def _read(path: str) -> bytes:
    content: bytes = __spec__.loader.get_data(path)  # type: ignore[union-attr]  # every loader that we meet has it
    return content
