"""Where klaus keeps what it can work out again. The zipapp's importer runs this before it can import klaus."""

from __future__ import annotations

import os


def private_folder(name: str) -> str | None:
    """Makes the folder if need be. None when there is no such folder that only this user can reach."""
    home = _cache_home()
    if home is None:
        return None
    folder = os.path.join(home, name)
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        status = os.stat(folder)
    except OSError:
        return None
    if hasattr(os, "geteuid") and (status.st_uid != os.geteuid() or status.st_mode & 0o077):
        return None
    return folder


def _cache_home() -> str | None:
    if chosen := os.environ.get("KLAUS_CACHE_DIR"):
        return chosen
    local = os.environ.get("LOCALAPPDATA") if os.name == "nt" else None
    for base in (os.environ.get("XDG_CACHE_HOME"), local, os.path.expanduser("~/.cache")):
        if base and os.path.isabs(base):
            return os.path.join(base, "klaus")
    return None
