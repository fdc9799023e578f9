"""A request of any source as the `request` block of a step, with its credentials taken out."""

from __future__ import annotations

import base64
import json
import re
from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, quote

from klaus.core.values import MISSING, encode, parse_json, to_json, without_empty
from klaus.core.wire import FORM, MULTIPART, bare_type, is_json_type
from klaus.importers.model import PLACEHOLDER, ImportedFlow, UntranslatableError, placeholder, variables_in, with_filter
from klaus.importers.secrets import ExtractedSecrets
from klaus.lang.built_ins import BUILT_INS
from klaus.lang.template import literal
from klaus.net.http.head import lower_token
from klaus.net.url import form_encode
from klaus.secrets.policy import looks_like_a_key

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from klaus.core.values import Json, JsonObject

    Fields = Sequence[tuple[str, Json]]

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
_AWS_HOST = re.compile(r"(?P<service>[\w-]+)\.(?:(?P<region>[a-z]{2}(?:-[a-z]+)+-\d)\.)?amazonaws\.com\b")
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
    unwanted_headers: list[str] = field(default_factory=list)
    """Those that neither the source's tool nor klaus is to add by itself."""
    sends_empty_token: bool = False
    """Its Authorization header must stay a header, because `auth` sends nothing for an empty token."""

    def header(self, name: str) -> str | None:
        return next((value for key, value in self.headers if key.lower() == name.lower()), None)

    def drop_header(self, name: str) -> None:
        self.headers = [(key, value) for key, value in self.headers if key.lower() != name.lower()]

    def is_unwanted(self, name: str) -> bool:
        return name.lower() in map(str.lower, self.unwanted_headers)

    def default_header(self, name: str, value: str) -> None:
        if self.header(name) is None and not self.is_unwanted(name):
            self.headers.append((name, value))

    @property
    def media_type(self) -> str:
        return bare_type(self.header("content-type") or "")


def with_scheme(url: str) -> str:
    return url if not url or _SCHEME.match(url) or url.startswith("{{") else f"http://{url}"


def file_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1]


def upload(flow: ImportedFlow, path: str) -> str:
    """A file that a request sends is on its author's disk, so a variable names it."""
    name = file_name(path)
    variable = re.sub(r"\W+", "_", name).strip("_") + "_file" if name else "file"
    variable = f"_{variable}" if variable[0].isdigit() else variable
    flow.note(f'it sends the file "{name}": put it in the project and set {variable} to its path from the flow')
    if variable not in flow.undefined:
        flow.undefined.append(variable)
    return placeholder(variable)


def url_encoded(template: str, space: str = "+") -> str:
    pieces = PLACEHOLDER.split(template)
    pieces[::2] = [quote(encode(text), "").replace("%20", space) for text in pieces[::2]]
    pieces[1::2] = [with_filter(text, "urlencode") for text in pieces[1::2]]
    return "".join(pieces)


def basic_auth(user_and_password: str, kind: str = "basic") -> JsonObject:
    username, _, password = user_and_password.partition(":")
    return {kind: {"username": username, "password": password}}


def aws_auth(url: str, **fields: str) -> JsonObject:
    """Like the tools that are imported from, it reads a missing region or service from the host's name."""
    if host := _AWS_HOST.search(url):
        fields["service"] = fields["service"] or host["service"]
        fields["region"] = fields["region"] or host["region"] or "us-east-1"
    if not fields["region"] or not fields["service"]:
        raise UntranslatableError("its AWS authentication names no region and service")
    return {"awsSigV4": {name: value for name, value in fields.items() if value or name != "sessionToken"}}


def plain_block(request: ImportedRequest, flow: ImportedFlow) -> JsonObject:
    """The block with its credentials still in it, and with JSON as the text that was typed."""
    if not request.url.strip():
        raise UntranslatableError("it has no URL")
    if not lower_token(request.method):
        raise UntranslatableError("its method is not a plain word")
    _lift_authorization(request)
    body = _body(request, flow)
    block = {
        "method": request.method.upper(),
        "url": re.sub(r" (?= *\Z)", "%20", request.url.lstrip()),
        "headers": _headers(request, flow),
        "auth": request.auth,
    }
    return {**without_empty(block), **body, **request.options}


def request_block(request: ImportedRequest, flow: ImportedFlow, secrets: ExtractedSecrets) -> JsonObject:
    block = plain_block(request, flow)
    for kind in ("form", "multipart"):
        if kind in block:
            block[kind] = {name: _hide_in_field(name, value, secrets) for name, value in block[kind].items()}
    if "graphql" in block:
        block["graphql"] = secrets.in_json(block["graphql"])
    if "body" in block:
        block["body"] = _hide_in_body(block["body"], request.media_type, secrets)
    block["url"] = secrets.in_url(block["url"])
    headers = block.get("headers", {})
    headers.update({name: secrets.in_header(name, value) for name, value in headers.items() if value})
    if not isinstance(block.get("body", ""), str) and request.header("content-type") == "application/json":
        del headers[next(name for name in headers if name.lower() == "content-type")]
    if "auth" in block:
        block["auth"] = _auth(block["auth"], secrets)
    return block


def _lift_authorization(request: ImportedRequest) -> None:
    if request.auth:
        request.drop_header("authorization")
        return
    scheme, _, credential = (request.header("authorization") or "").partition(" ")
    if scheme == "Bearer" and credential.strip() and not request.sends_empty_token:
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
    result = {name: secrets.hide(name, value) if name in hidden else value for name, value in fields.items()}
    if "params" in fields:
        result["params"] = secrets.in_json(fields["params"])
    return result


def _headers(request: ImportedRequest, flow: ImportedFlow) -> dict[str, str | None]:
    spellings: dict[str, str] = {}
    headers: dict[str, str] = {}
    for name, value in request.headers:
        if not lower_token(name):
            flow.note("a header with a variable or an illegal character in its name is left out", f"{name}: {value}")
        elif name.lower() == "accept-encoding" and not variables_in(value):
            headers[name] = ", ".join(re.findall("gzip|deflate", value)) or "identity"
        elif name.lower() not in ("content-length", "transfer-encoding"):
            name = spellings.setdefault(name.lower(), name)
            separator = "; " if name.lower() == "cookie" else ", "
            headers[name] = headers[name] + separator + value if name in headers else value
    added_by_klaus = ("User-Agent", "Content-Type") if request.file else ("User-Agent",)
    removed = [name for name in added_by_klaus if request.is_unwanted(name) and name.lower() not in spellings]
    return {**headers, **dict.fromkeys(removed)}


def _body(request: ImportedRequest, flow: ImportedFlow) -> JsonObject:
    if request.multipart:
        if request.media_type == MULTIPART:
            request.drop_header("content-type")
        if any("{{" in name for name, _ in request.multipart):
            raise UntranslatableError("the name of a form field holds a variable")
        if not _can_be_grouped(request.multipart):
            flow.note("parts of one name are sent together, so their order among the others changes")
        return {"multipart": _grouped(request.multipart)}
    if request.graphql:
        return {"graphql": request.graphql}
    if request.file:
        return {"bodyFile": request.file}
    form = request.form or _form_in(request)
    if form and _can_be_grouped(form):
        if request.header("content-type") == FORM:
            request.drop_header("content-type")
        return {"form": _grouped(form)}
    if request.form:
        request.default_header("Content-Type", FORM)
        request.text = "&".join(f"{url_encoded(name)}={url_encoded(value)}" for name, value in form)
    return {"body": request.text} if request.text else {}


def _can_be_grouped(fields: Fields) -> bool:
    """Whether a mapping from names to values sends these fields, in this order."""
    names = [name for name, _ in groupby(name for name, _ in fields)]
    return len(names) == len(set(names)) and not any("{{" in name for name in names)


def _grouped(fields: Fields) -> JsonObject:
    grouped: dict[str, list[Json]] = {}
    for name, value in fields:
        grouped.setdefault(name, []).append(value)
    return {name: values if values[1:] else values[0] for name, values in grouped.items()}


def _form_in(request: ImportedRequest) -> list[tuple[str, str]]:
    """The fields of an encoded form, unless writing them as fields would send other bytes."""
    if request.media_type != FORM or "{{" in request.text:
        return []
    pairs = parse_qsl(request.text, keep_blank_values=True)
    return [(name, literal(value)) for name, value in pairs] if form_encode(pairs) == request.text else []


def _hide_in_field(name: str, value: Json, secrets: ExtractedSecrets) -> Json:
    """A repeated field is a list, and a part with a type or a file name of its own is a mapping."""
    if isinstance(value, str):
        return secrets.hide_if_named(name, value)
    if isinstance(value, list):
        return [_hide_in_field(name, item, secrets) for item in value]
    return {key: secrets.hide_if_named(name, item) if key == "value" else item for key, item in value.items()}


def _hide_in_body(text: str, media_type: str, secrets: ExtractedSecrets) -> Json:
    """JSON becomes YAML, which is easier to read and to edit, where the flow then sends the same JSON."""
    value = json_in(text) if is_json_type(media_type) else MISSING
    if not isinstance(value, (dict, list)):
        return secrets.in_text(_tidy(text) if is_json_type(media_type) else text)
    hidden = secrets.in_json(value)
    if not _pastes_variables(text):
        return hidden
    own = set(PLACEHOLDER.findall(text))
    return re.sub(r'(?<!\\)"(\{\{env\.[^{}]+\}\})"', lambda match: _as_json(match, own), to_json(hidden, indent=2))


def _pastes_variables(text: str) -> bool:
    """The source's tool pastes a value into JSON as it is, where a YAML body would escape its quotes."""
    return any(name not in BUILT_INS for name in variables_in(text))


def _as_json(quoted: re.Match[str], own: set[str]) -> str:
    """A credential that was taken out is set as its plain value, so unlike the source's own variables it is escaped."""
    return quoted[0] if quoted[1] in own else with_filter(quoted[1], "json")


def _tidy(text: str) -> str:
    """Space at the end of a line means nothing in JSON, and would keep the text from being written as a block."""
    is_json = re.match(r'\s*(?:\{\s*"|\[\s*[{"])', text)
    return "\n".join(line.rstrip(" \t\r") for line in text.lstrip().split("\n")) if is_json else text


def json_in(template: str) -> Json:
    """The value that a JSON text spells; MISSING where sending the value would not be sending that JSON."""
    try:
        value = parse_json(template)
        is_same = _as_typed(to_json(value)) == _as_typed(template)
    except ValueError:
        return MISSING
    # Escapes such as \u007b could spell a placeholder that the text does not hold, and "json" adds quotes.
    is_same = is_same and variables_in(to_json(value)) == variables_in(template) and " | json}}" not in template
    return value if is_same else MISSING


def _as_typed(text: str) -> Json:
    """With the spelling of its numbers and the order of its keys, as many servers tell 1.0 from 1."""
    return json.loads(text, object_pairs_hook=_plain_pairs, parse_float=str, parse_int=str)


def _plain_pairs(pairs: list[tuple[str, Json]]) -> list[tuple[str, Json]]:
    if any("{{" in key for key, _ in pairs):
        raise ValueError
    return pairs


def add_query(url: str, parameters: str) -> str:
    url = url.partition("#")[0]
    return url + ("&" if "?" in url else "?") + parameters


def graphql_body(request: ImportedRequest, query: str, arguments: str, known_text: Callable[[str], str]) -> None:
    """`arguments` is the JSON text of the query's variables. A value with JSON escapes in it must be pasted as text."""
    value = json_in(arguments) if arguments.strip() else {}
    pastes_escapes = any(re.search(r'["\\]', known_text(each)) for each in PLACEHOLDER.findall(arguments))
    if isinstance(value, dict) and not pastes_escapes:
        request.graphql = {"query": query, **({"variables": value} if value else {})}
    else:
        request.text = f'{{"query": {to_json(query)}, "variables": {arguments.strip()} }}'
        request.default_header("Content-Type", "application/json")
