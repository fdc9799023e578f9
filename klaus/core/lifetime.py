"""Objects that are left for the end of the process, which frees everything at once."""

from __future__ import annotations

_kept: list[object] = []


def keep_until_exit(*objects: object) -> None:
    """For a command's last moments. Freeing many results or a large body takes up to a sixth of a run."""
    _kept[:] = objects
