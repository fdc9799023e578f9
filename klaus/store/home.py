"""The `.klaus` folder, where klaus keeps a project's history. Paths are relative to the working folder."""

from __future__ import annotations

import os
from functools import cache

from klaus.flow.project import CONFIG_NAME, ENVIRONMENTS, YAML_SUFFIXES, Project

_HOME = ".klaus"
_MARKS_OF_A_PROJECT = (ENVIRONMENTS, *(CONFIG_NAME + suffix for suffix in YAML_SUFFIXES))


def base_folder() -> str:
    """The nearest folder of the project that has a `.klaus`, or else the working folder."""
    return _base_folder(os.getcwd())


def home_folder() -> str:
    return os.path.normpath(os.path.join(base_folder(), _HOME))


def history_folder() -> str:
    return os.path.join(home_folder(), "history")


@cache
def _base_folder(cwd: str) -> str:
    """Cached, so that history stays in one place even if it is removed in mid-run."""
    if os.path.isdir(_HOME):
        return "."
    project = Project()
    is_in_git = project.root == project.search_folders[-1]
    for folder in project.search_folders:
        # Without git to mark the top, the user's home folder would take in every project below it.
        if not is_in_git and folder == os.path.expanduser("~"):
            break
        home = os.path.join(folder, _HOME)
        if os.path.isdir(home):
            is_usable = os.access(home, os.W_OK) and not (project.exposure(folder) or project.exposure(home))
            return os.path.relpath(folder, cwd) if is_usable else "."
        if not is_in_git and any(os.path.exists(os.path.join(folder, name)) for name in _MARKS_OF_A_PROJECT):
            break
    return "."


def make_home() -> None:
    """It is private to its user, and ignores itself in git before anything else is in it."""
    ignore = os.path.join(home_folder(), ".gitignore")
    if not os.path.exists(ignore):
        from klaus.core.files import write_atomically

        os.makedirs(home_folder(), 0o700, exist_ok=True)
        write_atomically(ignore, b"*\n")
