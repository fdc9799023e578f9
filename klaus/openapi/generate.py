"""A one-step flow for each operation, and the environment that generated flows share."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote, urlsplit

from klaus.core.media import is_json_type
from klaus.core.values import MISSING, to_json, to_text, without_empty
from klaus.lang.built_ins import BUILT_INS
from klaus.lang.jsonschema.places import SchemaError
from klaus.lang.template import literal
from klaus.net.url import is_loopback
from klaus.openapi.navigation import text
from klaus.openapi.operations import PARAMETER
from klaus.openapi.request_blocks import SET_BY_THE_REQUEST, is_stream, own_prefix, request_block, url_template
from klaus.openapi.routes import Routes, split_template
from klaus.openapi.samples.sampler import Sampler
from klaus.openapi.security import usual_credentials
from klaus.openapi.wire_forms import concrete_type, parameter_text
from klaus.yaml.writer import dump_yaml

if TYPE_CHECKING:
    from collections.abc import Iterable

    from klaus.core.values import Json, JsonObject
    from klaus.openapi.document import Api
    from klaus.openapi.operations import Operation, Parameter
    from klaus.openapi.samples.sampler import Sample
    from klaus.openapi.security import Credentials

_RESERVED_VARIABLES = ("baseUrl", *BUILT_INS)
_PASSWORD = re.compile(r"^(\w+://[^/:@]*:)[^/]+(?=@)")
_DEFAULT_ORIGIN = "http://localhost:3000"


class Draft(NamedTuple):
    """A flow's file. `notes` say what its user has to put right; `variables` are the process variables it needs."""

    text: str
    notes: list[str]
    variables: list[str]


def draft_of(flow: JsonObject, notes: list[str], variables: list[str]) -> Draft:
    comments = ["".join(filter(str.isprintable, f"# TODO: {note}")) + "\n" for note in notes]
    return Draft("".join(comments) + dump_yaml(without_empty(flow)), notes, variables)


def flow_tags(subject: Operation, used: Iterable[Operation]) -> list[str]:
    return list(dict.fromkeys(subject.tags + ["mutating" for operation in used if not operation.is_safe]))


def expected_status(operation: Operation) -> int | str:
    key = operation.success_key() or "200"
    return int(key) if key.isdecimal() else key.lower()


def base_urls(api: Api) -> list[str]:
    """The server that gave the document comes first, then one on this machine, as the flows will change data."""
    servers = (url if "://" in url else _DEFAULT_ORIGIN + url for url in api.servers)
    return [
        _PASSWORD.sub(r"\1{{env.API_PASSWORD}}", literal(url))
        for url in sorted(dict.fromkeys(servers), key=partial(_remoteness, api))
    ]


def _remoteness(api: Api, url: str) -> tuple[bool, bool]:
    is_home = f"{url}/".startswith(f"{api.sources.origin}/")
    return not is_home, not is_loopback(urlsplit(url).hostname or "")


def fenced_host(api: Api) -> str:
    """The host of the baseUrl, if it may be production: it neither gave the document nor is this machine."""
    url = base_urls(api)[0]
    return (urlsplit(url).hostname or url) if all(_remoteness(api, url)) else ""


def shared_credentials(api: Api) -> JsonObject:
    """The `$defaults` that serve the most operations."""
    alike: dict[str, list[JsonObject]] = {}
    for operation in api.operations:
        with suppress(SchemaError):  # The operation's own flow reports it.
            if defaults := usual_credentials(operation).as_defaults():
                alike.setdefault(to_json(defaults), []).append(defaults)
    return max(alike.values(), key=len, default=[{}])[0]


def environment_text(api: Api, defaults: JsonObject) -> str:
    lines = [dump_yaml({"baseUrl": url}) for url in base_urls(api)]
    text = "# ".join(line for line in lines if line.count("\n") == 1)
    if fenced_host(api):
        text += "# That server may be production, and the flows change data. Add its host here if it is safe to test.\n"
        text += dump_yaml({"$allowHosts": ["localhost", "127.0.0.1"]})
    return text + (dump_yaml({"$defaults": defaults}) if defaults else "")


class Generator:
    """`defaults` are the credentials that the environment gives, which the flows then leave out."""

    def __init__(self, api: Api, environment: str | None, defaults: JsonObject) -> None:
        self.environment = environment
        self.routes = Routes(api)
        self.json_sampler = Sampler(api.requests, blank=True)
        # A parameter or a form field that is an empty list would not be sent at all.
        self.sampler = Sampler(api.requests)
        self._defaults = defaults

    def credentials(self, operation: Operation) -> Credentials:
        credentials = usual_credentials(operation)
        credentials.rely_on(self._defaults)
        return credentials

    def draft(self, operation: Operation, step_name: str) -> Draft:
        """Raises SchemaError."""
        return _OneStep(self, operation).draft(step_name)


class _OneStep:
    def __init__(self, generator: Generator, operation: Operation) -> None:
        self._generator = generator
        self._sampler = generator.sampler
        self._operation = operation
        self._credentials = generator.credentials(operation)
        self._notes = self._credentials.notes + [
            f'the parameter "{text(place, "name")}" is left out, as "in: {text(place, "in")}" is not valid here'
            for place in operation.declared_parameters
            if text(place, "in") not in operation.locations
        ]
        self._vars: JsonObject = {}

    def draft(self, step_name: str) -> Draft:
        operation = self._operation
        inputs = {location: self._parameters(location) for location in ("query", "header", "cookie")} | self._body()
        request = request_block(operation, self._url(), inputs, self._credentials, self._sampler)
        if operation.omits_success:
            self._notes.append("the document gives no status for success, so 200 is a guess")
        stream = {"sse": {"maxEvents": 1}} if is_stream(operation) else {}
        flow = {
            "name": operation.id or str(operation),
            "description": text(operation.place, "summary").strip(),
            "env": self._generator.environment,
            "tags": flow_tags(operation, [operation]),
            "vars": self._vars,
            "steps": [
                {"name": step_name, "request": request, **stream, "assert": {"status": expected_status(operation)}}
            ],
        }
        return draft_of(flow, self._notes, self._credentials.variables)

    def _noted(self, sample: Sample, subject: str) -> Json:
        if not sample.is_valid:
            self._notes.append(f"no value was found for {subject} that meets its schema")
        return sample.value

    def _parameters(self, location: str) -> JsonObject:
        values: JsonObject = {}
        for parameter in own_parameters(self._operation):
            if parameter.location == location and parameter.required:
                values[parameter.name] = self._noted(self._sampler.of(parameter), f'the parameter "{parameter.name}"')
            elif parameter.location == location == "query":
                values[parameter.name] = self._sampler.offered(parameter)
        return {name: value for name, value in values.items() if value is not MISSING}

    def _body(self) -> JsonObject:
        body = self._operation.body
        if body is None:
            return {}
        described = body.content[(key := body.preferred_type())]
        if not (described.schema or described.examples):
            return {"body": {}}
        if is_json_type(concrete_type(key)):
            return {"body": self._noted(self._generator.json_sampler.of(described), "the body")}
        return {"body": self._noted(self._sampler.of(described, takes_text=True), "the body")}

    def _url(self) -> str:
        operation = self._operation
        if own_prefix(operation) is None:
            self._notes.append(f"the document serves this operation from {operation.own_servers[0]}, not from baseUrl")
        return url_template(
            operation, {name: self._variable(name, value) for name, value in self._path_values().items()}
        )

    def _path_values(self) -> JsonObject:
        """An example such as "me" for /users/{id} may lead to another operation. A value is then made up."""
        parameters = self._operation.path_parameters
        values = {
            name: _path_value(parameter, self._noted(self._sampler.of(parameter), f'the parameter "{name}"'))
            for name, parameter in parameters.items()
        }
        if self._leads_here(values):
            return values
        for name, parameter in parameters.items():
            for value in islice(self._sampler.made_up(parameter), 8):
                if self._leads_here(changed := {**values, name: _path_value(parameter, value)}):
                    return changed
        return values

    def _leads_here(self, values: JsonObject) -> bool:
        path = split_template(self._operation.path)[0]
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


def own_parameters(operation: Operation) -> list[Parameter]:
    """Those outside the path that neither the credentials nor the request itself supply."""
    credentials = usual_credentials(operation)
    taken = {(location, name.lower()) for location, fields in credentials.fields.items() for name in fields}
    taken.update(("header", name) for name in SET_BY_THE_REQUEST)
    if credentials.keys:
        taken.add(("header", "authorization"))
    return [
        each
        for each in operation.parameters
        if each.location != "path" and (each.location, each.name.lower()) not in taken
    ]


def _path_value(parameter: Parameter, value: Json) -> Json:
    is_plain = parameter.style == "simple" and value is not None and type(value) not in (dict, list)
    return value if is_plain else parameter_text(parameter, value)
