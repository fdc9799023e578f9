"""A one-step flow for each operation."""

from __future__ import annotations

import re
from itertools import islice
from typing import TYPE_CHECKING
from urllib.parse import quote, urlsplit

from klaus.core.values import MISSING, to_text, without_empty
from klaus.core.wire import EVENT_STREAM, FORM, MULTIPART, is_json_type
from klaus.lang.built_ins import BUILT_INS
from klaus.lang.template import literal
from klaus.openapi.navigation import elements, text
from klaus.openapi.operations import Parameter
from klaus.openapi.routes import PARAMETER, Routes, split_template
from klaus.openapi.samples.sampler import Sampler
from klaus.openapi.security import Credentials
from klaus.openapi.wire_forms import body_text, concrete_type, form_fields, parameter_text, query_fields
from klaus.yaml.writer import dump_yaml

if TYPE_CHECKING:
    from klaus.core.values import Json, JsonObject
    from klaus.lang.jsonschema.places import Place
    from klaus.openapi.document import Api
    from klaus.openapi.operations import Described, Operation

_SAFE_METHODS = ("GET", "HEAD", "OPTIONS", "TRACE")
_RESERVED_VARIABLES = ("baseUrl", *BUILT_INS)
_SET_BY_THE_REQUEST = ("content-type", "content-length", "accept", "host", "transfer-encoding", "connection")
_PRINTABLE = "".join(map(chr, range(32, 127)))
_PASSWORD = re.compile(r"^(\w+://[^/:@]*:)[^/]+(?=@)")
_DEFAULT_ORIGIN = "http://localhost:3000"


def environment_text(api: Api) -> str:
    """The server that gave the document comes first, then one on this machine, as the flows will change data."""

    def rank(url: str) -> tuple[bool, bool]:
        is_home = f"{url}/".startswith(f"{api.sources.origin}/")
        return not is_home, urlsplit(url).hostname not in ("localhost", "127.0.0.1", "::1")

    servers = (url if "://" in url else _DEFAULT_ORIGIN + url for url in api.servers)
    chosen, *others = sorted(dict.fromkeys(servers), key=rank)
    lines = [
        dump_yaml({"baseUrl": _PASSWORD.sub(r"\1{{env.API_PASSWORD}}", literal(url))}) for url in (chosen, *others)
    ]
    return "# ".join(line for line in lines if line.count("\n") == 1)


class Generator:
    def __init__(self, api: Api) -> None:
        self.routes = Routes(api)
        self.bodies = Sampler(api.requests, blank=True)
        # An empty parameter or form field tends to count as absent.
        self.fields = Sampler(api.requests, blank=False)


class Draft:
    """Raises SchemaError. `notes` say what the flow's user has to put right; `variables` are process variables."""

    def __init__(self, generator: Generator, operation: Operation) -> None:
        self._generator = generator
        self._operation = operation
        credentials = Credentials(operation)
        self.notes = credentials.notes
        self.notes += [
            f'the parameter "{text(place, "name")}" is left out, as "in: {text(place, "in")}" is not valid here'
            for place in operation.declared_parameters
            if text(place, "in") not in operation.locations
        ]
        self.variables = credentials.variables
        self._vars: JsonObject = {}
        self._request = self._build_request(credentials)
        self._checks = self._build_checks()

    def text(self, step_name: str, environment: str | None) -> str:
        operation = self._operation
        tags = [to_text(tag.value) for tag in elements(operation.place, "tags") if to_text(tag.value).strip()]
        flow = {
            "name": operation.id or str(operation),
            "description": text(operation.place, "summary").strip(),
            "env": environment,
            "tags": list(dict.fromkeys(tags + ([] if operation.method in _SAFE_METHODS else ["mutating"]))),
            "vars": self._vars,
            "steps": [{"name": step_name, "request": self._request, **self._checks}],
        }
        comments = ["".join(filter(str.isprintable, f"# TODO: {note}")) + "\n" for note in self.notes]
        return "".join(comments) + dump_yaml(without_empty(flow))

    def _build_request(self, credentials: Credentials) -> JsonObject:
        query, headers, cookies = (
            self._parameters(location, credentials) for location in ("query", "header", "cookie")
        )
        if cookies:
            headers["Cookie"] = "; ".join(f"{literal(name)}={value}" for name, value in cookies.items())
        content_type, body = self._body()
        if content_type:
            headers["Content-Type"] = literal(content_type)
        parts = {"headers": headers, "query": query, "auth": credentials.auth}
        return {"method": self._operation.method, "url": self._url(), **without_empty(parts), **literal(body)}

    def _build_checks(self) -> JsonObject:
        key = self._operation.success_key()
        status = 200 if key is None else int(key) if key.isdecimal() else key.lower()
        if self._operation.omits_success:
            self.notes.append("the document gives no status for success, so 200 is a guess")
        answer = key or self._operation.status_key(200)
        is_stream = answer and list(self._operation.response(answer).content) == [EVENT_STREAM]
        return {**({"sse": {"maxEvents": 1}} if is_stream else {}), "assert": {"status": status}}

    def _sample(self, sampler: Sampler, described: Described, subject: str, *, takes_text: bool = False) -> Json:
        sample = sampler.of(described, takes_text=takes_text)
        if not sample.is_valid:
            self.notes.append(f"no value was found for {subject} that meets its schema")
        return sample.value

    def _parameters(self, location: str, credentials: Credentials) -> JsonObject:
        fields: JsonObject = {}
        taken = [name.lower() for name in credentials.fields[location]]
        if location == "header":
            taken += (*_SET_BY_THE_REQUEST, *(["authorization"] if credentials.auth else []))
        for parameter in self._operation.parameters:
            if parameter.location != location or parameter.name.lower() in taken:
                continue
            if parameter.required:
                value = self._sample(self._generator.fields, parameter, f'the parameter "{parameter.name}"')
            else:
                value = self._generator.fields.offered(parameter) if location == "query" else MISSING
            if value is not MISSING and location == "query":
                fields.update(query_fields(parameter, value))
            elif value is not MISSING:
                kept = _PRINTABLE.replace(";", "") if location == "cookie" else _PRINTABLE
                fields[parameter.name] = quote(parameter_text(parameter, value), kept, errors="replace")
        return {**literal(fields), **credentials.fields[location]}

    def _url(self) -> str:
        path, query, fragment = split_template(self._operation.path)
        template = self._own_prefix() + path + (query and f"?{query}") + (fragment and f"#{fragment}")
        pieces = PARAMETER.split(template)
        values = self._path_values(path, pieces[1::2])
        placeholders = {name: self._variable(name, value) for name, value in values.items()}
        pieces[::2] = [piece.replace("{", "%7B").replace("}", "%7D") for piece in pieces[::2]]
        pieces[1::2] = [placeholders[name] for name in pieces[1::2]]
        return "{{baseUrl}}" + "".join(pieces)

    def _own_prefix(self) -> str:
        """An operation with a server of its own still goes to baseUrl, so that no run strays to another host."""
        own, usual = self._operation.own_servers, self._operation.api.servers
        if not own or set(own) & set(usual):
            return ""
        if below := [url.removeprefix(base) for url in own for base in usual if url.startswith(f"{base}/")]:
            return below[0]
        self.notes.append(f"the document serves this operation from {own[0]}, not from baseUrl")
        return ""

    def _path_values(self, path: str, names: list[str]) -> JsonObject:
        """An example such as "me" for /users/{id} may lead to another operation. A value is then made up."""
        declared = {each.name: each for each in self._operation.parameters if each.location == "path"}
        nothing = self._operation.place.holding({})
        parameters = {
            name: declared.get(name) or Parameter(self._operation.api, nothing, name, "path") for name in names
        }
        sampler = self._generator.fields
        values = {
            name: _path_value(parameter, self._sample(sampler, parameter, f'the parameter "{name}"'))
            for name, parameter in parameters.items()
        }
        if self._leads_here(path, values):
            return values
        for name, parameter in parameters.items():
            for value in islice(sampler.made_up(parameter), 8):
                if self._leads_here(path, changed := {**values, name: _path_value(parameter, value)}):
                    return changed
        return values

    def _leads_here(self, path: str, values: JsonObject) -> bool:
        filled = PARAMETER.sub(lambda match: quote(to_text(values[match[1]]), "", errors="replace"), path)
        is_kept = not {".", ".."}.intersection(filled.split("/"))
        return is_kept and self._operation in self._generator.routes.find(self._operation.method, filled)

    def _variable(self, parameter: str, value: Json) -> str:
        name = re.sub(r"[^\w-]", "_", parameter)
        while name in self._vars or name in _RESERVED_VARIABLES:
            name += "_"
        self._vars[name] = literal(value)
        is_plain = re.fullmatch(r"[\w.~,;=:@-]*", to_text(value), re.ASCII)
        return "{{" + name + ("" if is_plain else " | urlencode") + "}}"

    def _body(self) -> tuple[str, JsonObject]:
        """The Content-Type, unless the kind of body implies it, and the request's key for the body."""
        body = self._operation.body
        if body is None:
            return "", {}
        described = body.content[(key := body.preferred_type())]
        media_type = concrete_type(key)
        is_json = is_json_type(media_type)
        sampler = self._generator.bodies if is_json else self._generator.fields
        is_described = described.schema or described.examples
        value = self._sample(sampler, described, "the body", takes_text=not is_json) if is_described else {}
        if media_type == FORM and type(value) is dict:
            return "", {"form": form_fields(value, described.place.value.get("encoding"))}
        if media_type == MULTIPART:
            return "", {"multipart": self._parts(described, value if type(value) is dict else {})}
        if is_json and type(value) is not str:
            return media_type + described.suffix, {"body": value}
        return media_type + described.suffix, {
            "body": body_text(media_type, value if value != {} else "example", described, sampler)
        }

    def _parts(self, described: Described, value: JsonObject) -> JsonObject:
        """A multipart body is there for its files, so they go even when optional."""
        constraints = self._generator.fields.constraints([described.schema] if described.schema else [])
        encodings = described.place.value.get("encoding")
        parts = {}
        for name in dict.fromkeys([*value, *constraints.property_names()]):
            rules = encodings.get(name) if type(encodings) is dict else None
            declared = str(rules.get("contentType", "")).partition(",")[0].strip() if type(rules) is dict else ""
            if self._holds_files(constraints.property(name)):
                media_type = concrete_type(declared) if declared not in ("", "*/*") else "text/plain"
                upload = {"value": "example", "filename": "example.txt", "contentType": media_type}
                count = len(value[name]) if type(value.get(name)) is list else 1
                parts[name] = [upload] * count if count > 1 else upload
            elif value.get(name) not in (None, []):
                parts[name] = _part(value[name], declared)
        return parts

    def _holds_files(self, places: list[Place]) -> bool:
        constraints = self._generator.fields.constraints(places)
        return constraints.is_file() or self._generator.fields.constraints(constraints.item(0)).is_file()


def _part(value: Json, content_type: str) -> Json:
    if type(value) is list and not is_json_type(content_type):
        return [_part(item if type(item) is not list else to_text(item), content_type) for item in value]
    if value is None or type(value) in (dict, list):
        return {"value": value, "contentType": content_type or "application/json"}
    return value


def _path_value(parameter: Parameter, value: Json) -> Json:
    is_plain = parameter.style == "simple" and value is not None and type(value) not in (dict, list)
    return value if is_plain else parameter_text(parameter, value)
