"""The folder that klaus works in: its boundary, and how files are found in it."""

from __future__ import annotations

import os

from klaus.core.errors import LoadError, Problem
from klaus.core.files import is_inside, relative_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

ENVIRONMENTS = "environments"
CONFIG_NAME = "klaus.config"
YAML_SUFFIXES = (".yaml", ".yml")
_SKIPPED_EVERYWHERE = ("node_modules", ".git", ".klaus")
_SKIPPED_AT_THE_TOP = ("dist", "ui", "tmp", ENVIRONMENTS)
# Emacs marks a file that is being edited with a dangling link, and macOS keeps a file's attributes in a twin.
_SIDE_FILES = (".#", "._")
_WORLD_WRITABLE = 0o002


class Project:
    """`root` is the nearest folder at or above the working folder that holds `.git`.

    Outside git it is the nearest that klaus was set up in, else the working folder.
    """

    def __init__(self) -> None:
        self.cwd = os.getcwd()
        self.search_folders = [self.cwd]
        while not os.path.lexists(os.path.join(self.search_folders[-1], ".git")):
            parent = os.path.dirname(self.search_folders[-1])
            if parent == self.search_folders[-1]:
                self.root = self._root_without_git()
                return
            self.search_folders.append(parent)
        self.root = self.search_folders[-1]

    def _root_without_git(self) -> str:
        """Flows may read all that is below the root, so it is never the user's home folder or one above that."""
        for folder in self.search_folders[:-1]:
            if folder == os.path.expanduser("~"):
                break
            if _is_set_up(folder):
                return self.cwd if self.exposure(folder) else folder
        return self.cwd

    def find_yaml(self, stem: str) -> str | None:
        """The nearest STEM.yaml or STEM.yml from the working folder up, relative to the working folder."""
        for folder in self.search_folders:
            paths = [os.path.join(folder, stem + suffix) for suffix in YAML_SUFFIXES]
            found = [relative_path(path, self.cwd) for path in paths if os.path.exists(path)]
            if len(found) > 1:
                hint = "keep one of the two"
                raise LoadError(Problem(found[0], f"{found[1]} exists too, and only one would be read", hint=hint))
            if found:
                self._refuse_untrusted(found[0], folder)
                return found[0]
        return None

    def name_of(self, file: str) -> str:
        """The same name for a file from every working folder and on every system."""
        return relative_path(os.path.realpath(file), os.path.realpath(self.root))

    def holds(self, path: str) -> bool:
        return is_inside(path, self.root)

    def exposure(self, path: str) -> str | None:
        """Why someone who cannot change the working folder could have changed `path`, or None if nobody could."""
        if not hasattr(os, "getuid"):
            return None
        status, working = os.stat(path), os.stat(self.cwd)
        if working.st_mode & _WORLD_WRITABLE:
            return None
        if status.st_mode & _WORLD_WRITABLE:
            return "is writable by everyone"
        return None if status.st_uid in (os.getuid(), working.st_uid) else "belongs to another user"

    def _refuse_untrusted(self, file: str, folder: str) -> None:
        """Another user could plant a file above the working folder, and so redirect requests and their secrets."""
        if folder == self.cwd:
            return
        for path in (file, os.path.dirname(file), folder):
            if fault := self.exposure(path):
                message = f"refused, as it lies above the working folder and {os.path.abspath(path)} {fault}"
                hint = "fix its owner and permissions, or run klaus from that folder"
                raise LoadError(Problem(file, message, hint=hint))


def _is_set_up(folder: str) -> bool:
    """Other tools have a folder called environments too, so that alone is no sign."""

    def has(name: str) -> bool:
        return os.path.exists(os.path.join(folder, name))

    return (has(ENVIRONMENTS) and has(".klaus")) or any(has(CONFIG_NAME + suffix) for suffix in YAML_SUFFIXES)


def yaml_files(folder: str, outside: list[str] | None = None) -> list[str]:
    """The YAML files below a folder, sorted. One that links lead to as well is listed once.

    Links to folders outside the project are not followed, and go to `outside`.
    """
    prefix = "" if os.path.normpath(folder) == "." else folder.replace(os.sep, "/").rstrip("/") + "/"
    project = Project()
    links: list[str] = []
    files = list(_walk(folder, prefix, project, links))
    if links:
        seen = {os.path.realpath(path) for path in (folder, *files)}
        # Walking a linked folder adds its own links to the list.
        for link in links:
            if not os.path.isdir(link):
                files += _unseen([link] if _is_yaml(os.path.basename(link)) else [], seen)
            elif _is_above(link, folder) or not _unseen([link], seen):
                continue
            elif project.holds(link) or is_inside(link, folder):
                files += _unseen(_walk(link, link + "/", project, links), seen)
            elif outside is not None:
                outside.append(link)
    return sorted(files, key=lambda path: (path.casefold(), path))


def _is_above(link: str, folder: str) -> bool:
    """Following such a link would run the flows of other folders too."""
    return os.path.realpath(folder).startswith(os.path.join(os.path.realpath(link), ""))


def _unseen(paths: Iterable[str], seen: set[str]) -> list[str]:
    fresh = []
    for path in paths:
        if (real := os.path.realpath(path)) not in seen:
            seen.add(real)
            fresh.append(path)
    return fresh


def _walk(folder: str, prefix: str, project: Project, links: list[str]) -> Iterator[str]:
    """Symbolic links go to `links`."""
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        is_top = os.path.samefile(folder, project.root) or any(entry.name == ".git" for entry in entries)
    except OSError as error:
        raise LoadError(Problem(folder, f"failed to read folder: {error.strerror}")) from None
    for entry in entries:
        if entry.name in _SKIPPED_EVERYWHERE or (is_top and entry.name in _SKIPPED_AT_THE_TOP):
            continue
        if entry.is_symlink():
            links.append(prefix + entry.name)
        elif not entry.is_dir():
            if _is_yaml(entry.name) and entry.is_file():
                yield prefix + entry.name
        elif not os.access(entry.path, os.R_OK | os.X_OK):
            # It may hold flows, so it is reported like a file that cannot be read.
            yield prefix + entry.name
        # A Python environment holds other projects' files.
        elif not os.path.exists(os.path.join(entry.path, "pyvenv.cfg")):
            yield from _walk(entry.path, f"{prefix}{entry.name}/", project, links)


def _is_yaml(name: str) -> bool:
    return name.lower().endswith(YAML_SUFFIXES) and not name.startswith(_SIDE_FILES)
