"""A request of any source as the `request` block of a step, with its credentials taken out."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl

from klaus.core.values import MISSING, parse_json, parse_number, to_json, without_empty
from klaus.core.wire import FORM, bare_type, is_json_type
from klaus.importers.model import ImportedFlow, UntranslatableError, placeholder, variables_in
from klaus.importers.secrets import ExtractedSecrets, looks_like_a_key
from klaus.lang.template import literal
from klaus.net.http.head import lower_token

if TYPE_CHECKING:
    from klaus.core.values import Json, JsonObject

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
_SECRET_AUTH_FIELDS = frozenset(("password", "clientSecret", "accessKey", "secretKey", "sessionToken"))


@dataclass
class ImportedRequest:
    """Every text is a template. At most one of `text`, `form`, `multipart`, `graphql` and `file` is set."""

    method: str
    url: str
    headers: list[tuple[str, str]] = field(default_factory=list)
    text: str = ""
    form: list[tuple[str, str]] = field(default_factory=list)
    multipart: list[tuple[str, Json]] = field(default_factory=list)
    graphql: JsonObject = field(default_factory=dict)
    file: str = ""
    auth: JsonObject = field(default_factory=dict)
    options: JsonObject = field(default_factory=dict)

    def header(self, name: str) -> str | None:
        return next((value for key, value in self.headers if key.lower() == name.lower()), None)

    def drop_header(self, name: str) -> None:
        self.headers = [(key, value) for key, value in self.headers if key.lower() != name.lower()]

    def default_header(self, name: str, value: str) -> None:
        if self.header(name) is None:
            self.headers.append((name, value))

    @property
    def media_type(self) -> str:
        return bare_type(self.header("content-type") or "")


def with_scheme(url: str) -> str:
    return url if not url or _SCHEME.match(url) or url.startswith("{{") else f"http://{url}"


def upload(flow: ImportedFlow, path: str) -> str:
    """A file that a request sends is on its author's disk, so a variable names it."""
    name = re.split(r"[/\\]", path)[-1]
    variable = re.sub(r"\W+", "_", name).strip("_") + "_file" if name else "file"
    variable = f"_{variable}" if variable[0].isdigit() else variable
    flow.note(f'it sends the file "{name}": put it in the project and set {variable} to its path from the flow')
    if variable not in flow.undefined:
        flow.undefined.append(variable)
    return placeholder(variable)


def request_block(request: ImportedRequest, flow: ImportedFlow, secrets: ExtractedSecrets) -> JsonObject:
    if not request.url.strip():
        raise UntranslatableError("it has no URL")
    if not lower_token(request.method):
        raise UntranslatableError("its method is not a plain word")
    _lift_authorization(request)
    body = _body(request, secrets)
    block = {
        "method": request.method.upper(),
        "url": secrets.in_url(request.url.strip()),
        "headers": _headers(request, flow, secrets),
        "auth": _auth(request.auth, secrets),
    }
    return {**without_empty(block), **body, **request.options}


def basic_auth(user_and_password: str, kind: str = "basic") -> JsonObject:
    username, _, password = user_and_password.partition(":")
    return {kind: {"username": username, "password": password}}


def _lift_authorization(request: ImportedRequest) -> None:
    if request.auth:
        request.drop_header("authorization")
        return
    scheme, _, credential = (request.header("authorization") or "").partition(" ")
    if scheme == "Bearer" and credential.strip():
        request.auth = {"bearer": credential.strip()}
    elif scheme == "Basic" and ":" in (decoded := _decoded(credential)):
        request.auth = basic_auth(literal(decoded))
    else:
        return
    request.drop_header("authorization")


def _decoded(credential: str) -> str:
    try:
        return base64.b64decode(credential, validate=True).decode()
    except ValueError:
        return ""


def _auth(auth: JsonObject, secrets: ExtractedSecrets) -> JsonObject:
    return {
        kind: secrets.hide("token", fields) if isinstance(fields, str) else _auth_fields(fields, secrets)
        for kind, fields in auth.items()
    }


def _auth_fields(fields: JsonObject, secrets: ExtractedSecrets) -> JsonObject:
    # An API key often goes as the user name, with no password or a dummy one such as "X".
    is_key = fields.get("password") == "" or looks_like_a_key(fields.get("username", ""))
    hidden = _SECRET_AUTH_FIELDS | ({"username"} if is_key else set())
    return {name: secrets.hide(name, value) if name in hidden else value for name, value in fields.items()}


def _headers(request: ImportedRequest, flow: ImportedFlow, secrets: ExtractedSecrets) -> dict[str, str]:
    spellings: dict[str, str] = {}
    headers: dict[str, str] = {}
    for name, value in request.headers:
        if not lower_token(name):
            flow.note("a header with a variable or an illegal character in its name is left out", f"{name}: {value}")
        elif name.lower() == "accept-encoding":
            headers[name] = ", ".join(re.findall("gzip|deflate", value)) or "identity"
        elif name.lower() not in ("content-length", "transfer-encoding"):
            name = spellings.setdefault(name.lower(), name)
            separator = "; " if name.lower() == "cookie" else ", "
            headers[name] = headers[name] + separator + value if name in headers else value
    return {name: secrets.in_header(name, value) for name, value in headers.items()}


def _body(request: ImportedRequest, secrets: ExtractedSecrets) -> JsonObject:
    if request.multipart:
        request.drop_header("content-type")
        return {"multipart": _fields(request.multipart, secrets)}
    if request.graphql:
        return {"graphql": secrets.in_json(request.graphql)}
    if request.file:
        return {"bodyFile": request.file}
    if form := request.form or _form_in(request):
        _drop_implied_type(request, FORM)
        return {"form": _fields(form, secrets)}
    if is_json_type(request.media_type) and isinstance(value := json_in(request.text), (dict, list)):
        _drop_implied_type(request, "application/json")
        return {"body": secrets.in_json(value)}
    return {"body": secrets.in_text(_tidy(request.text))} if request.text else {}


def _tidy(text: str) -> str:
    """Space at the end of a line means nothing in JSON, and would keep the text from being written as a block."""
    is_json = re.match(r'\s*(?:\{\s*"|\[\s*[{"])', text)
    return "\n".join(line.rstrip(" \t\r") for line in text.lstrip().split("\n")) if is_json else text


def _drop_implied_type(request: ImportedRequest, media_type: str) -> None:
    if request.header("content-type") == media_type:
        request.drop_header("content-type")


def _fields(pairs: Iterable[tuple[str, Json]], secrets: ExtractedSecrets) -> JsonObject:
    grouped: dict[str, list[Json]] = {}
    for name, value in pairs:
        if "{{" in name:
            raise UntranslatableError("the name of a form field holds a variable")
        grouped.setdefault(name, []).append(_field(name, value, secrets))
    return {name: values if values[1:] else values[0] for name, values in grouped.items()}


def _field(name: str, value: Json, secrets: ExtractedSecrets) -> Json:
    """A part with a type or a file name of its own is a mapping."""
    if isinstance(value, str):
        return secrets.hide_if_named(name, value)
    return {key: secrets.hide_if_named(name, item) if key == "value" else item for key, item in value.items()}


def _form_in(request: ImportedRequest) -> list[tuple[str, str]]:
    """The fields of an encoded form, unless writing them as fields would send something else."""
    if request.media_type != FORM or "{{" in request.text:
        return []
    try:
        pairs = parse_qsl(request.text, keep_blank_values=True, strict_parsing=True, errors="strict")
    except ValueError:
        return []
    is_plain = all(re.fullmatch(r"[\w.\[\]-]+", name) for name, _ in pairs)
    return [(name, literal(value)) for name, value in pairs] if is_plain else []


def json_in(template: str) -> Json:
    """The value that a JSON text spells; MISSING where sending the value would not be sending that JSON."""
    try:
        value = parse_json(template)
        json.loads(template, object_pairs_hook=_require_plain_keys, parse_float=_require_same_spelling)
    except ValueError:
        return MISSING
    # Escapes such as \u007b could spell a placeholder that the text does not hold, and "json" adds quotes.
    is_same = variables_in(to_json(value)) == variables_in(template) and " | json}}" not in template
    return value if is_same else MISSING


def _require_plain_keys(pairs: list[tuple[str, Json]]) -> None:
    if len(dict(pairs)) < len(pairs) or any("{{" in key for key, _ in pairs):
        raise ValueError


def _require_same_spelling(text: str) -> None:
    """Many servers tell 1.0 from 1."""
    if isinstance(parse_number(text), int):
        raise ValueError


def add_query(url: str, parameters: str) -> str:
    url = url.partition("#")[0]
    return url + ("&" if "?" in url else "?") + parameters


def graphql_body(request: ImportedRequest, query: str, arguments: str) -> None:
    """`arguments` is the JSON text of the query's variables."""
    value = json_in(arguments) if arguments.strip() else {}
    if isinstance(value, dict):
        request.graphql = {"query": query, **({"variables": value} if value else {})}
    else:
        request.text = f'{{"query": {to_json(query)}, "variables": {arguments.strip()} }}'
        request.default_header("Content-Type", "application/json")
