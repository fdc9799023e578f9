"""Environments: Postman's exports, and the `http-client.env.json` that goes with .http files."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from klaus.importers.fields import enabled, object_of, text_of
from klaus.importers.model import ImportedEnvironment, Note, UntranslatableError
from klaus.importers.secrets import ExtractedSecrets
from klaus.importers.variables import REFERENCE, klaus_name
from klaus.lang.template import literal

if TYPE_CHECKING:
    from klaus.core.values import JsonObject

MAX_REFERENCES = 50


class SourceEnvironment(NamedTuple):
    """Its values are in the source's own template syntax. `marked` are those that the source calls secret."""

    name: str
    values: dict[str, str]
    marked: set[str]
    notes: list[Note]


def postman_environment(exported: JsonObject, fallback_name: str) -> SourceEnvironment:
    rows = enabled(exported.get("values"))
    values = {text_of(row.get("key")): text_of(row.get("value")) for row in rows}
    marked = {text_of(row.get("key")) for row in rows if row.get("type") == "secret"}
    return SourceEnvironment(text_of(exported.get("name")).strip() or fallback_name, values, marked, [])


def http_client_environments(public: JsonObject, private: JsonObject) -> list[SourceEnvironment]:
    """The private file is kept out of version control, so all of its values count as credentials."""
    names = [name for name in {**public, **private} if name != "$shared"] or ["$shared"]
    environments = []
    for name in names:
        environment = SourceEnvironment(name, {}, set(), [])
        for section in dict.fromkeys(("$shared", name)):
            for file in (public, private):
                _add_section(environment, object_of(file.get(section)), is_private=file is private)
        environments.append(environment)
    return environments


def _add_section(environment: SourceEnvironment, section: JsonObject, *, is_private: bool) -> None:
    for key, value in section.items():
        if isinstance(value, (dict, list)):
            environment.notes.append(Note(f"{environment.name}, {key}", "it is left out: it is not a plain value"))
            continue
        environment.values[key] = text_of(value)
        if is_private:
            environment.marked.add(key)


def import_environment(source: SourceEnvironment, secrets: ExtractedSecrets) -> ImportedEnvironment:
    secrets.place = f"the environment {source.name}"
    values, notes = {}, list(source.notes)
    for key, text in source.values.items():
        try:
            values[klaus_name(key)] = _flattened(key, source.values, source.marked, secrets)
        except UntranslatableError as error:
            shown = secrets.hide(key, text) if key in source.marked else text
            notes.append(Note(f"{source.name}, {key}", f"it is left out: {error}", f"{key}: {shown}"))
    return ImportedEnvironment(source.name, values, notes)


def _flattened(key: str, sources: dict[str, str], marked: set[str], secrets: ExtractedSecrets) -> str:
    """An environment file expands only process variables, so the others are written out."""
    followed = 0

    def value(name: str) -> str:
        nonlocal followed
        if followed > MAX_REFERENCES:
            raise UntranslatableError(f"its value takes more than {MAX_REFERENCES} references to write out")
        followed += 1
        if name not in sources:
            raise UntranslatableError(f'an environment cannot take its value from "{name}"')
        pieces = REFERENCE.split(sources[name])
        pieces[::2], pieces[1::2] = map(literal, pieces[::2]), [value(inner.strip()) for inner in pieces[1::2]]
        is_secret = name in marked or klaus_name(name) in secrets.variables
        return (secrets.hide if is_secret else secrets.hide_if_named)(name, "".join(pieces))

    return value(key)
