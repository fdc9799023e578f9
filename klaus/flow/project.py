"""The folder that klaus works in: its boundary, and how files are found in it."""

from __future__ import annotations

import os

from klaus.core.errors import LoadError, Problem

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_SKIPPED_FOLDERS = ("node_modules", ".git", "dist", ".klaus", "ui", "environments", "tmp")
_WORLD_WRITABLE = 0o002


class Project:
    """`root` is the nearest folder at or above the working folder that holds `.git`, else the working folder."""

    def __init__(self) -> None:
        self.cwd = os.getcwd()
        self.search_folders = [self.cwd]
        while not os.path.lexists(os.path.join(self.search_folders[-1], ".git")):
            parent = os.path.dirname(self.search_folders[-1])
            if parent == self.search_folders[-1]:
                self.root = self.cwd
                return
            self.search_folders.append(parent)
        self.root = self.search_folders[-1]

    def find_upward(self, name: str) -> str | None:
        """The nearest file of this name from the working folder up, relative to the working folder."""
        for folder in self.search_folders:
            path = os.path.join(folder, name)
            if os.path.exists(path):
                if folder != self.cwd:
                    _refuse_untrusted(path, folder)
                return os.path.relpath(path, self.cwd)
        return None

    def name_of(self, file: str) -> str:
        """The same name for a file from every working folder and on every system."""
        return os.path.relpath(os.path.realpath(file), os.path.realpath(self.root)).replace(os.sep, "/")


def _refuse_untrusted(file: str, folder: str) -> None:
    """Another user could plant a file above the working folder, and so redirect requests and their secrets."""
    if not hasattr(os, "getuid"):
        return
    for path in (file, os.path.dirname(file), folder):
        status = os.stat(path)
        if status.st_uid != os.getuid() or status.st_mode & _WORLD_WRITABLE:
            fault = "is writable by everyone" if status.st_mode & _WORLD_WRITABLE else "belongs to another user"
            hint = "fix its owner and permissions, or run klaus from that folder"
            raise LoadError(
                Problem(file, f"refused, as it lies above the working folder and {path} {fault}", hint=hint)
            )


def yaml_files(folder: str) -> list[str]:
    """The YAML files below a folder that may be flows, sorted. Symbolic links are not followed."""
    prefix = "" if os.path.normpath(folder) == "." else folder.replace(os.sep, "/").rstrip("/") + "/"
    return sorted(_walk(folder, prefix), key=lambda path: (path.casefold(), path))


def _walk(folder: str, prefix: str) -> Iterator[str]:
    try:
        with os.scandir(folder) as listing:
            entries = list(listing)
    except OSError as error:
        raise LoadError(Problem(folder, f"failed to read folder: {error.strerror}")) from None
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            # A Python environment holds other projects' files.
            if entry.name in _SKIPPED_FOLDERS or os.path.exists(os.path.join(entry.path, "pyvenv.cfg")):
                continue
            if os.access(entry.path, os.R_OK | os.X_OK):
                yield from _walk(entry.path, f"{prefix}{entry.name}/")
            else:
                # It may hold flows, so it is reported like a file that cannot be read.
                yield prefix + entry.name
        elif entry.name.lower().endswith((".yaml", ".yml")) and entry.is_file(follow_symlinks=False):
            yield prefix + entry.name
