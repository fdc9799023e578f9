"""Tells the kinds of input apart by their content, and translates those that are given together."""

from __future__ import annotations

import json
import os
import re
from typing import TYPE_CHECKING, NamedTuple

from klaus.core.errors import LoadError, Problem
from klaus.core.values import parse_json
from klaus.importers.concealing import conceal
from klaus.importers.curl.commands import import_curl
from klaus.importers.curl.shell import UnclosedQuoteError
from klaus.importers.environments import (
    SourceEnvironment,
    http_client_environments,
    import_environment,
    postman_environment,
)
from klaus.importers.fields import object_of
from klaus.importers.har import import_har
from klaus.importers.http_file.flow import import_http_file
from klaus.importers.http_file.syntax import parse_http_file
from klaus.importers.model import ImportedEnvironment, ImportedFlow
from klaus.importers.postman.collection import import_collection
from klaus.importers.secrets import ExtractedSecrets
from klaus.importers.variables import PROCESS_VARIABLE, Surroundings
from klaus.yaml.source import normalise

if TYPE_CHECKING:
    from klaus.core.values import Json

STANDARD_INPUT = "stdin"
HTTP_CLIENT_FILES = ("http-client.env.json", "http-client.private.env.json")
_FLOW_KINDS = ("collection", "har", "http", "curl")
_KINDS = "import reads a Postman 2.0 or 2.1 collection or environment, a HAR, a .http file or a curl command"
_CURL = re.compile(r"^[ \t]*(?:[$>] )?(?:\S*[/\\])?curl(?:\.exe)?[ \t]", re.MULTILINE | re.IGNORECASE)


class ImportSource(NamedTuple):
    """`content` is text for "curl" and "http", and JSON for "collection", "environment", "http-client" and "har"."""

    file: str
    kind: str
    content: Json

    @property
    def name(self) -> str:
        stem = os.path.splitext(os.path.basename(self.file))[0]
        return re.sub(r"\.postman_\w+$", "", stem).strip() or self.kind


class Translation(NamedTuple):
    flows: list[tuple[ImportSource, ImportedFlow]]
    environments: list[tuple[ImportSource, ImportedEnvironment]]
    origins: dict[str, str]
    """For each process variable, where the source has its value."""


def recognise(file: str, text: str) -> ImportSource:
    text = normalise(text)
    if re.match(r"\s*(?:\[|\{(?!\{))", text):
        return _recognise_json(file, _parsed(file, text))
    if re.match(r"(?:#.*\n|\s|---)*(?:openapi|swagger):", text):
        raise _refusal(file, "it is an OpenAPI document", f"klaus generate {file}")
    curl = _CURL.search(text)
    before_curl = text[: curl.start()] if curl else text
    if any(block.url for block in parse_http_file(before_curl)):
        return ImportSource(file, "http", text)
    if curl:
        return ImportSource(file, "curl", text)
    if re.search(r"\bInvoke-(?:WebRequest|RestMethod)\b|^(?:await )?fetch\(", text, re.MULTILINE):
        raise _refusal(file, "it is PowerShell or JavaScript", 'in the browser, choose "Copy as cURL"')
    if re.search(r'"(?:item|values|entries)"\s*:', text):
        raise _refusal(file, "other text stands before its JSON", "remove all but the JSON")
    raise _refusal(file, "it holds no request" if text.strip() else "it is empty")


def _parsed(file: str, text: str) -> Json:
    try:
        return parse_json(text)
    except json.JSONDecodeError as error:
        # No excerpt, as the line may hold a credential.
        problem = Problem(file, f"JSON syntax error: {error.msg}", line=error.lineno, column=error.colno)
        raise LoadError(problem) from None
    except ValueError as error:
        raise LoadError(Problem(file, f"the JSON cannot be read: {error}")) from None


def _recognise_json(file: str, value: Json) -> ImportSource:
    top = object_of(value)
    if os.path.basename(file) in HTTP_CLIENT_FILES:
        return ImportSource(file, "http-client", top)
    # Postman's API wraps what it returns.
    inner = object_of(top.get("collection") or top.get("environment") or top.get("log")) or top
    for kind, key in (("collection", "item"), ("environment", "values"), ("har", "entries")):
        if isinstance(inner.get(key), list):
            return ImportSource(file, kind, inner)
        if key in inner:
            raise LoadError(Problem(file, "expected a list", path=key))
    if "openapi" in top or "swagger" in top:
        raise _refusal(file, "it is an OpenAPI document", f"klaus generate {file}")
    if "requests" in top:
        raise _refusal(file, "it is a Postman 1.0 collection", "export it again as Collection v2.1")
    raise _refusal(file, 'it is JSON without "item", "values" or "log.entries"')


def _refusal(file: str, reason: str, hint: str = _KINDS) -> LoadError:
    return LoadError(Problem(file, f"cannot be imported: {reason}", hint=hint))


def translate(sources: list[ImportSource], existing: dict[str, str] | None = None) -> Translation:
    """Flows come first, as they show which of an environment's variables are credentials.

    `existing` names the environment of each variable that the project already has.
    """
    secrets = ExtractedSecrets()
    given = _environments(sources)
    provided = {name: value for _, environment in given for name, value in environment.values.items()}
    around = Surroundings(provided, existing or {})
    for source in sources:
        secrets.reserve(_process_variables(source))
    flows = [(source, _flow(source, secrets, around)) for source in sources if source.kind in _FLOW_KINDS]
    environments = [(source, import_environment(environment, secrets)) for source, environment in given]
    conceal([flow for _, flow in flows], [environment for _, environment in environments], secrets)
    return Translation(flows, environments, secrets.origins)


def _environments(sources: list[ImportSource]) -> list[tuple[ImportSource, SourceEnvironment]]:
    found = [(each, postman_environment(each.content, each.name)) for each in sources if each.kind == "environment"]
    by_folder: dict[str, dict[str, ImportSource]] = {}
    for source in sources:
        if source.kind == "http-client":
            folder, name = os.path.split(os.path.abspath(source.file))
            by_folder.setdefault(folder, {})[name] = source
    for files in by_folder.values():
        public, private = (files[name].content if name in files else {} for name in HTTP_CLIENT_FILES)
        found += [(files[min(files)], environment) for environment in http_client_environments(public, private)]
    return found


def _process_variables(source: ImportSource) -> list[str]:
    if source.kind == "curl":
        return re.findall(r"(?:\$\{?|%(?=\w+%))(\w+)", source.content)
    return PROCESS_VARIABLE.findall(source.content) if source.kind == "http" else []


def _flow(source: ImportSource, secrets: ExtractedSecrets, around: Surroundings) -> ImportedFlow:
    if source.kind == "collection":
        return import_collection(source.content, source.name, secrets, around)
    if source.kind == "har":
        return import_har(source.content, source.name, secrets)
    if source.kind == "http":
        return import_http_file(source.content, source.name, secrets, around)
    try:
        return import_curl(source.content, "" if source.file == STANDARD_INPUT else source.name, secrets)
    except UnclosedQuoteError as error:
        raise LoadError(Problem(source.file, str(error), line=error.line)) from None
