"""Reading and changing the project's environment files, for the web UI."""

from __future__ import annotations

import re
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from klaus.app.ui.refusals import ConflictError, ForbiddenError, NotFoundError, confine
from klaus.core.errors import ExpressionError, LoadError, UsageError
from klaus.core.files import create_file, write_atomically
from klaus.core.values import MISSING, encode, to_text, type_name
from klaus.flow.environment import FOLDER, environment_names, find_environment
from klaus.flow.format.flow import ENVIRONMENT_NAME
from klaus.lang.jsonpath.path import compile_path
from klaus.lang.template import compile_template, literal, templates_in
from klaus.secrets.credentials import is_credential_name
from klaus.store.environment_edit import edit_environment
from klaus.yaml.document import read_document

if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.values import Json, JsonObject
    from klaus.flow.project import Project


class Environments:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._saving = threading.RLock()

    def listing(self) -> Iterator[JsonObject]:
        for name in environment_names(self._project):
            with suppress(UsageError):
                try:
                    yield {"name": name, "protected": self.read(name)["protected"]}
                except LoadError:
                    yield {"name": name}

    def check_name(self, name: str) -> None:
        """Refuses a name that leads out of the project. One that leads nowhere is for the run to report."""
        with suppress(NotFoundError):
            self._file(name)

    def read(self, name: str) -> JsonObject:
        file = self._file(name)
        try:
            values, settings = _contents(file)
        except LoadError as error:
            raise error.without_excerpts() from None
        return {
            "name": name,
            "file": file,
            "values": values,
            "protected": bool(settings.get("$protected")),
            "settings": list(settings),
            "credentials": [key for key, text in values.items() if is_credential_name(key) and "{{" not in text],
        }

    def create(self, name: str) -> JsonObject:
        if not re.fullmatch(r"[\w-]+", name):
            raise UsageError("a name is made of letters, digits, - and _")
        file = confine(f"{FOLDER}/{name}.yaml", self._project.root)
        if name in environment_names(self._project) or not create_file(file, ""):
            raise ConflictError(f'environment "{name}" exists already')
        return self.read(name)

    def save(self, name: str, values: JsonObject, based_on: Json = None) -> JsonObject:
        """`based_on` is what the caller last read, so that it does not undo someone else's change."""
        for key, value in values.items():
            _check_variable(key, value)
        with self._saving:
            current = self.read(name)
            if based_on not in (None, current["values"]):
                raise ConflictError(f"{current['file']} has changed since it was opened; reload it first")
            _refuse_new_paths(current["file"], values)
            with open(current["file"], encoding="utf-8", newline="") as stream:
                text = stream.read()
            write_atomically(current["file"], encode(edit_environment(text, current["file"], values)))
            return self.read(name)

    def capture(self, name: str, key: str, path: str, document: Json) -> JsonObject:
        with self._saving:
            values = self.read(name)["values"]
            return self.save(name, {**values, key.strip(): _captured(path, document)})

    def _file(self, name: str) -> str:
        try:
            ENVIRONMENT_NAME.parse(name)
            return confine(find_environment(name, self._project), self._project.root)
        except ExpressionError as error:
            raise ForbiddenError(str(error)) from None
        except LoadError as error:
            raise NotFoundError(error.problems[0].message) from None


def _contents(file: str) -> tuple[dict[str, str], JsonObject]:
    """The variables as they were typed, and the settings."""
    document = read_document(file)
    content = {} if document.value is None else document.value
    if not isinstance(content, dict):
        raise LoadError(document.problem((), "an environment must be a map of names to values"))
    settings = {key: value for key, value in content.items() if key.startswith("$")}
    values = {key: value for key, value in content.items() if key not in settings}
    for key, value in values.items():
        if value is None or isinstance(value, (dict, list)):
            raise LoadError(document.problem((key,), "expected text, a number or a boolean"))
    typed = {key: document.spelling((key,), value) for key, value in values.items() if not isinstance(value, str)}
    return {**values, **typed}, settings


def _refuse_new_paths(file: str, values: JsonObject) -> None:
    """A certificate or a socket that is named by a variable may lie anywhere, so the page must not choose it."""
    old, settings = _contents(file)
    tls = settings.get("$tls")
    certificates = [tls.get(key) for key in ("ca", "cert", "key")] if isinstance(tls, dict) else []
    texts = [settings.get("$unixSocket"), *certificates]
    seen: set[str] = set()
    for text in texts:
        for name in _variables_in(text) - seen:
            if values.get(name) != old.get(name):
                raise ForbiddenError(f'"{name}" is part of the path of a certificate or a socket; change it in {file}')
            seen.add(name)
            texts.append(old.get(name))


def _variables_in(text: Json) -> set[str]:
    try:
        templates = templates_in(compile_template(text)) if isinstance(text, str) else ()
    except ExpressionError:
        return set()
    references = (each for template in templates for part in template.placeholders for each in part.references())
    return {name for each in references for name in (each.name, each.root)}


def _check_variable(key: str, value: Json) -> None:
    if not key.strip():
        raise UsageError("a variable needs a name")
    if not isinstance(value, str):
        raise UsageError(f'the value of "{key}" must be a string')
    try:
        compile_template(value)
    except ExpressionError as error:
        raise UsageError(f'the value of "{key}": {error}') from None


def _captured(path: str, document: Json) -> str:
    value = compile_path(path).find(document)
    if value is MISSING:
        raise UsageError(f'JSONPath "{path}" matched no value')
    if value is None or isinstance(value, (dict, list)):
        raise UsageError(f'JSONPath "{path}" gives {type_name(value)}; only text, a number or a boolean can be saved')
    # A server's text must not become a template, which could read the process's variables.
    return literal(to_text(value))
