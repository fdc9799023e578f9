"""The `.env` file in which klaus keeps a secret for the user: private, ignored by git, and named by the config."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase

from klaus.core.errors import LoadError, Problem
from klaus.core.files import write_atomically
from klaus.core.values import encode
from klaus.flow.config import FILE as CONFIG_FILE
from klaus.flow.config import load_config
from klaus.flow.dotenv import line_ending, read_dotenv, with_lines, with_variable
from klaus.yaml.document import parse_document
from klaus.yaml.source import normalise, read_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.flow.project import Project

_NAMES = (".env", ".env.local")


class SecretFile:
    """The file of `run.dotenv`. Without that key, it is a `.env` beside the config, or else in `folder`."""

    def __init__(self, project: Project, folder: str) -> None:
        self._project = project
        config = load_config(project)
        self._config = config.file or os.path.join(folder, CONFIG_FILE)
        named = config.path("dotenv")
        self._is_named = bool(named)
        choices = [named] if named else [os.path.join(os.path.dirname(self._config), name) for name in _NAMES]
        untracked = [file for file in choices if not self._is_tracked(file)]
        if not untracked:
            hint = f"set run.dotenv in {self._config} to a file that git does not track"
            raise LoadError(Problem(choices[0], "git tracks this file, so a secret cannot be kept in it", hint=hint))
        self.file = untracked[0]
        self._ignore = os.path.join(os.path.dirname(self.file), ".gitignore")
        for file in (self.file, self._ignore, self._config):
            if not project.holds(file):
                raise LoadError(Problem(file, "a secret cannot be kept, as this file lies outside the project"))

    def names(self) -> set[str]:
        return set(read_dotenv(self.file, {})) if os.path.exists(self.file) else set()

    def keep(self, secrets: dict[str, str]) -> None:
        text = _text_of(self.file)
        for name, value in secrets.items():
            text = with_variable(text, self.file, name, value)
        config = None if self._is_named else self._config_that_names_it()
        self._have_git_ignore_it()
        # A file that is replaced keeps its permissions, so the secret is never readable by others.
        os.close(os.open(self.file, os.O_WRONLY | os.O_CREAT, 0o600))
        write_atomically(self.file, encode(text))
        if config:
            write_atomically(self._config, encode(config))

    def _is_tracked(self, file: str) -> bool:
        """Reads git's index, since git may not be installed. The index has each path in full, after its length."""
        name = encode(self._project.name_of(file))
        try:
            with open(os.path.join(_git_folder(self._project.root), "index"), "rb") as stream:
                index = stream.read()
        except OSError:
            return False
        if index[4:8] > b"\0\0\0\3":
            # Later versions shorten the paths, so only a file that is new, or already ours, is safe.
            return os.path.exists(file) and not self._is_named
        return bytes([len(name) % 256]) + name + b"\0" in index

    def _have_git_ignore_it(self) -> None:
        name, text = os.path.basename(self.file), _text_of(self._ignore)
        matching = [line for line in text.splitlines() if fnmatchcase(name, line.rstrip().lstrip("!/"))]
        if not matching or matching[-1].startswith("!"):
            write_atomically(self._ignore, encode(with_lines(text, f"/{name}\n")))

    def _config_that_names_it(self) -> str:
        text, entry = _text_of(self._config), f"dotenv: {os.path.basename(self.file)}"
        before = parse_document(text, self._config)
        sections = before.value or {}
        if "run" in sections:
            line, column = before.position(("run",))
            lines = normalise(text).split("\n")
            head, rest = lines[line - 1][: column - 1], lines[line - 1][column - 1 :]
            if rest.startswith("{"):
                lines[line - 1] = f"{head}{{{entry}{', ' if sections['run'] else ''}{rest[1:]}"
            else:
                lines.insert(line - 1, head + entry)
            edited = line_ending(text).join(lines)
        else:
            edited = with_lines(text, f"run:\n  {entry}\n")
        wanted = {**sections, "run": {**sections.get("run", {}), "dotenv": os.path.basename(self.file)}}
        try:
            if parse_document(edited, self._config).value == wanted:
                return edited
        except LoadError:
            pass
        raise LoadError(Problem(self._config, f"add `{entry}` under `run`, so that a secret can be kept there"))


def _git_folder(root: str) -> str:
    """In a worktree or a submodule, `.git` is a file that names the folder."""
    path = os.path.join(root, ".git")
    return os.path.join(root, read_text(path).partition(":")[2].strip()) if os.path.isfile(path) else path


def _text_of(file: str) -> str:
    return read_text(file) if os.path.exists(file) else ""
