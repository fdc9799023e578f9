"""`.klaus/` in the working folder."""

from __future__ import annotations

import os

HOME = ".klaus"
HISTORY_FOLDER = os.path.join(HOME, "history")


def make_home() -> None:
    """It is private to its user, and ignores itself in git before anything else is in it."""
    ignore = os.path.join(HOME, ".gitignore")
    if not os.path.exists(ignore):
        from klaus.core.files import write_atomically

        os.makedirs(HOME, 0o700, exist_ok=True)
        write_atomically(ignore, b"*\n")
