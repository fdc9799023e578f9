"""Reading and changing the project's environment files, for the web UI."""

from __future__ import annotations

import os
import re
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from klaus.app.ui.refusals import ConflictError, ForbiddenError, NotFoundError, confine
from klaus.core.errors import ExpressionError, LoadError, UsageError
from klaus.core.files import create_file, write_atomically
from klaus.core.values import MISSING, encode, is_number, to_wire_text, type_name
from klaus.flow.environment import EnvironmentFile, environment_names, find_environment
from klaus.flow.format.context import template_fault
from klaus.flow.format.flow import ENVIRONMENT_NAME
from klaus.flow.project import ENVIRONMENTS
from klaus.flow.variables import names_in
from klaus.lang.jsonpath.path import compile_path
from klaus.lang.spelled import Spelled
from klaus.lang.template import compile_template, literal, templates_in
from klaus.secrets.locator import find_places
from klaus.secrets.policy import is_credential_name
from klaus.store.environment_edit import edit_environment
from klaus.store.secret_file import SecretFile
from klaus.yaml.scalars import resolve

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from klaus.core.values import Json, JsonObject
    from klaus.flow.project import Project

_REFERENCE = re.compile(r"\{\{\s*env\.(\w+)\s*\}\}")


class Environments:
    def __init__(self, project: Project, os_variables: Mapping[str, str] = os.environ) -> None:
        self._project = project
        self._os_variables = os_variables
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
        entries = EnvironmentFile.read(file)
        values, settings = entries.texts(), entries.settings
        return {
            "name": name,
            "file": file,
            "values": values,
            "protected": bool(settings.get("$protected")),
            "settings": list(settings),
            "credentials": [key for key, text in values.items() if _is_plain_credential(key, text)],
        }

    def create(self, name: str) -> JsonObject:
        if not re.fullmatch(r"[\w-]+", name):
            raise UsageError("a name is made of letters, digits, - and _")
        file = confine(f"{ENVIRONMENTS}/{name}.yaml", self._project.root)
        if name in environment_names(self._project) or not create_file(file, ""):
            raise ConflictError(f'environment "{name}" exists already')
        return self.read(name)

    def save(self, name: str, values: JsonObject, based_on: Json = None, renamed: Json = None) -> JsonObject:
        """`based_on` is what the caller last read, so that it does not undo someone else's change."""
        renamed = renamed or {}
        if not isinstance(renamed, dict) or not all(isinstance(new, str) for new in renamed.values()):
            raise UsageError('"renamed" must map old names to new ones')
        with self._saving:
            entries = EnvironmentFile.read(self._file(name))
            texts = entries.texts()
            if based_on not in (None, texts):
                raise ConflictError(f"{entries.document.file} has changed since it was opened")
            old_names = {new: old for old, new in renamed.items()}
            typed, secrets = {}, {}
            for key, text in values.items():
                old_name = old_names.get(key, key)
                _check_variable(key, text, texts.get(old_name))
                typed[key] = _typed_like(text, entries.variables.get(old_name))
                if text != texts.get(old_name) and _is_plain_credential(key, text):
                    # What stood there may be a reference, which then says where the secret goes.
                    typed[key], secrets[key] = texts.get(old_name, ""), text
            return self._write(name, entries, typed, secrets, renamed)

    def capture(self, name: str, key: str, path: str, document: Json, *, secret: bool = False) -> JsonObject:
        """Saves a value of a response. `secret` is for one that was masked, whatever its name."""
        key = key.strip()
        _check_variable(key, "", None)
        with self._saving:
            entries = EnvironmentFile.read(self._file(name))
            values, value = entries.texts(), _captured(path, document)
            old = values.setdefault(key, "")
            is_reference = bool(_REFERENCE.fullmatch(old))
            if not is_reference and _variables_in(old):
                raise ConflictError(f'"{key}" is made from other variables, which would be lost; choose another name')
            names = [key, *re.findall(r"[\w-]+", path)[-1:]]
            text = to_wire_text(value)
            if secret or is_reference or any(map(is_credential_name, names)) or find_places(text):
                return self._write(name, entries, values, {key: text}, {})
            # A server's text must not become a template, which could read the process's variables.
            values[key] = Spelled.of(literal(value), text)
            return self._write(name, entries, values, {}, {})

    def _write(
        self, name: str, old: EnvironmentFile, values: dict[str, str], secrets: dict[str, str], renamed: dict[str, str]
    ) -> JsonObject:
        """Each of `secrets` goes to the `.env` file, and its variable in `values` becomes a reference to it."""
        file = old.document.file
        secret_file = SecretFile(self._project, os.path.dirname(os.path.dirname(file))) if secrets else None
        taken = {*self._os_variables, *secret_file.names()} if secret_file else set()
        variables = {key: self._os_variable_for(f"{name}_{key}", values[key], taken) for key in secrets}
        for key, variable in variables.items():
            if not _REFERENCE.fullmatch(values[key]):
                values[key] = f"{{{{env.{variable}}}}}"
        texts = old.texts()
        for key in _parts_of_paths(old):
            if values.get(key) != texts.get(key):
                raise ForbiddenError(f'"{key}" is part of the path of a certificate or a socket; change it in {file}')
        with open(file, encoding="utf-8", newline="") as stream:
            edited = edit_environment(stream.read(), file, values, renamed)
        saved = []
        if secret_file:
            secret_file.keep({variables[key]: secret for key, secret in secrets.items()})
            saved = [{"key": key, "file": secret_file.file, "variable": variables[key]} for key in secrets]
        write_atomically(file, encode(edited))
        return {**self.read(name), "saved": saved}

    def _os_variable_for(self, title: str, text: str, taken: set[str]) -> str:
        """The one that `text` refers to, or else a new one."""
        if reference := _REFERENCE.fullmatch(text):
            variable = reference[1]
            if variable in self._os_variables:
                raise ConflictError(f"{variable} is set in the process, which would beat a saved value")
        else:
            variable = re.sub(r"(?<=[a-z])(?=[A-Z])|\W+|^(?=\d)", "_", title, flags=re.ASCII).upper()
            while variable in taken:
                variable += "_2"
            taken.add(variable)
        if f"env.{variable}" in self._parts_of_all_paths():
            raise ForbiddenError(f"{variable} is part of the path of a certificate or a socket")
        return variable

    def _parts_of_all_paths(self) -> Iterator[str]:
        for name in environment_names(self._project):
            with suppress(LoadError, UsageError):
                yield from _parts_of_paths(EnvironmentFile.read(self._file(name)))

    def _file(self, name: str) -> str:
        try:
            ENVIRONMENT_NAME.parse(name)
            return confine(find_environment(name, self._project), self._project.root)
        except ExpressionError as error:
            raise ForbiddenError(str(error)) from None
        except LoadError as error:
            raise NotFoundError(error.problems[0].message) from None


def _is_plain_credential(key: str, text: str) -> bool:
    return bool(text) and "{{" not in text and is_credential_name(key)


def _typed_like(text: str, old: Json) -> str:
    """Text stays text. Where there was a number, a boolean or nothing, `4` is a number and `true` a boolean."""
    if isinstance(old, str):
        return text
    try:
        value = resolve(text)
    except ValueError:
        return text
    # A new `007` is likelier to be a code than the number 7.
    if (is_number(value) or isinstance(value, bool)) and (old is not None or to_wire_text(value) == text):
        return Spelled.of(value, text)
    return text


def _parts_of_paths(entries: EnvironmentFile) -> set[str]:
    """A certificate or a socket that is named by variables may lie anywhere, so the page must not choose those."""
    tls = entries.settings.get("$tls")
    certificates = [tls.get(key) for key in ("ca", "cert", "key")] if isinstance(tls, dict) else []
    texts = [entries.settings.get("$unixSocket"), *certificates]
    parts: set[str] = set()
    for text in texts:
        for name in _variables_in(text) - parts:
            parts.add(name)
            texts.append(entries.variables.get(name))
    return parts


def _variables_in(text: Json) -> set[str]:
    try:
        templates = templates_in(compile_template(text)) if isinstance(text, str) else ()
    except ExpressionError:
        return set()
    return names_in(templates)


def _check_variable(key: str, value: Json, old: str | None) -> None:
    """A value that stays as it was may hold braces that are meant for another program."""
    if not key.strip():
        raise UsageError("a variable needs a name")
    if not isinstance(value, str):
        raise UsageError(f'the value of "{key}" must be a string')
    try:
        if value != old:
            compile_template(value)
    except ExpressionError as error:
        raise UsageError(f'the value of "{key}": {template_fault(error, key)}') from None


def _captured(path: str, document: Json) -> Json:
    value = compile_path(path).find(document)
    if value is MISSING:
        raise UsageError(f'JSONPath "{path}" matched no value')
    if value is None or isinstance(value, (dict, list)):
        raise UsageError(f'JSONPath "{path}" gives {type_name(value)}; only text, a number or a boolean can be saved')
    return value
