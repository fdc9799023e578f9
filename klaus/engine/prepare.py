"""From a rendered `request` or `ws` block to what goes on the wire, and the snapshot of it that results keep."""

from __future__ import annotations

from functools import lru_cache

from klaus.core.media import EVENT_STREAM, FORM, MULTIPART, is_form
from klaus.core.upload import Upload
from klaus.core.values import encode, to_json, to_wire_text
from klaus.core.wire import Request
from klaus.flow.format.request import DEFAULT_TIMEOUT_MS
from klaus.net.url import form_encode, merge_query
from klaus.secrets.policy import is_credential_name, is_secret_username

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from klaus.core.values import Json, JsonObject
    from klaus.core.wire import ProtocolName
    from klaus.flow.blocks import FilePart, RequestBlock, SocketBlock
    from klaus.net.http.multipart import Part
    from klaus.secrets.masking import Secrets

    # Those of the headers that a step sets, or removes with null, in lower case.
    Names = frozenset[str]

_GRAPHQL_ACCEPT = "application/graphql-response+json, application/json;q=0.9"
_PLAIN_KEYS = frozenset(("method", "url", "headers", "body"))
_NO_HEADERS: dict[str, str | None] = {}


def prepare_http(block: RequestBlock, protocol: ProtocolName, secrets: Secrets) -> tuple[Request, JsonObject]:
    request = Request(block.get("method", "POST"), block["url"], {}, None, DEFAULT_TIMEOUT_MS, protocol)
    names = _take_headers(request, block.get("headers", _NO_HEADERS))
    snapshot = {"method": request.method, "url": request.url, "headers": request.headers}
    if "accept" in names or protocol == "sse":
        _settle_accept(request)
    if not _PLAIN_KEYS.issuperset(block):
        _add_options(block, names, request, snapshot, secrets)
    if "body" in block:
        _add_value(block["body"], names, request, snapshot)
    return request, snapshot


def _settle_accept(request: Request) -> None:
    accept = request.header("accept")
    if request.protocol == "http" and accept and EVENT_STREAM in accept.lower():
        request.protocol = "sse"
    elif request.protocol == "sse" and accept is None:
        request.headers["Accept"] = EVENT_STREAM


def _add_options(block: RequestBlock, names: Names, request: Request, snapshot: JsonObject, secrets: Secrets) -> None:
    request.timeout_ms = block.get("timeoutMs", DEFAULT_TIMEOUT_MS)
    request.follow_redirects = block.get("followRedirects", False)
    request.save_to = block.get("saveTo")
    request.read_as = block.get("readAs")
    if auth := block.get("auth"):
        request.auth = _auth(auth, secrets)
    if block.get("query"):
        request.url = snapshot["url"] = merge_query(request.url, _pairs(block["query"]))
    if "graphql" in block and request.method == "GET":
        # Once they are escaped in the URL, the names of the variables no longer show which are credentials.
        secrets.learn(to_json(block["graphql"]), given=True)
        request.url = snapshot["url"] = merge_query(request.url, _pairs(block["graphql"]))
        _imply_header(names, request.headers, "Accept", _GRAPHQL_ACCEPT)
    else:
        _add_other_body(block, names, request, snapshot)


def prepare_socket(block: SocketBlock, secrets: Secrets) -> tuple[Request, JsonObject]:
    request = Request("GET", block["url"], {}, None, block["maxDurationMs"], "ws")
    _take_headers(request, block.get("headers", _NO_HEADERS))
    if auth := block.get("auth"):
        request.auth = _auth(auth, secrets)
    request.subprotocols = block.get("subprotocols", ())
    snapshot = {"method": request.label, "url": request.url, "headers": request.headers, "body": block.get("send", [])}
    return request, snapshot


def _take_headers(request: Request, written: Mapping[str, str | None]) -> Names:
    for name, value in written.items():
        if value is not None:
            request.headers[name] = value
        elif name.lower() == "user-agent":
            request.sends_user_agent = False
    return _in_lower_case(*written)


@lru_cache(maxsize=256)
def _in_lower_case(*names: str) -> Names:
    return frozenset(map(str.lower, names))


def _imply_header(names: Names, headers: dict[str, str], name: str, value: str) -> None:
    if name not in headers and name.lower() not in names:
        headers[name] = value


def _each(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]


def _pairs(fields: Mapping[str, Json]) -> list[tuple[str, str]]:
    return [(key, to_wire_text(item)) for key, value in fields.items() for item in _each(value)]


def _add_other_body(block: RequestBlock, names: Names, request: Request, snapshot: JsonObject) -> None:
    if "graphql" in block:
        _add_value(block["graphql"], names, request, snapshot)
    elif "form" in block:
        _add_value(form_encode(_pairs(block["form"])), names, request, snapshot)
        _imply_header(names, request.headers, "Content-Type", FORM)
    elif "multipart" in block:
        snapshot["multipart"] = block["multipart"]
        _add_multipart(block, request)
    elif "bodyFile" in block:
        snapshot["bodyFile"] = block["bodyFile"]
        request.body = Upload([block["bodyFile"]])
        _imply_type_of(block["bodyFile"], names, request)
    elif "bodyTemplate" in block:
        _add_value(block["bodyTemplate"]["text"], names, request, snapshot)
        _imply_type_of(block["bodyTemplate"]["file"], names, request)


def _add_value(body: Json, names: Names, request: Request, snapshot: JsonObject) -> None:
    has_type = "content-type" in names
    if has_type and isinstance(body, dict) and is_form(request.header("content-type")):
        body = form_encode(_pairs(body))
    snapshot["body"] = body
    if isinstance(body, str):
        request.body = encode(body)
        return
    request.body = encode(to_json(body))
    if not has_type:
        # The snapshot keeps the headers as they were, without this one.
        request.headers = {**request.headers, "Content-Type": "application/json"}


def _imply_type_of(file: str, names: Names, request: Request) -> None:
    from klaus.net.http.multipart import guess_type

    _imply_header(names, request.headers, "Content-Type", guess_type(file))


def _add_multipart(block: RequestBlock, request: Request) -> None:
    from klaus.net.http.multipart import encode_multipart

    parts = [_part(key, item) for key, value in block["multipart"].items() for item in _each(value)]
    boundary, request.body = encode_multipart(parts)
    # A boundary that the user wrote, or copied from a browser, is not the one in this body.
    kept = [piece.strip() for piece in (request.header("content-type") or MULTIPART).split(";")]
    kept = [piece for piece in kept if piece and not piece.lower().startswith("boundary=")]
    request.headers = {name: value for name, value in request.headers.items() if name.lower() != "content-type"}
    request.headers["Content-Type"] = "; ".join([*kept, f"boundary={boundary}"])


def _part(name: str, part: str | FilePart) -> Part:
    from klaus.net.http.multipart import Part

    if isinstance(part, str):
        return Part(name, encode(part))
    if "file" in part:
        return Part(name, part["file"], part.get("filename"), part.get("contentType"))
    implied_type = None if isinstance(part["value"], str) else "application/json"
    return Part(name, encode(to_wire_text(part["value"])), part.get("filename"), part.get("contentType", implied_type))


def _auth(block: Mapping[str, str | JsonObject], secrets: Secrets) -> tuple[str, dict[str, str]]:
    [(kind, given)] = block.items()
    fields = {"token": given} if isinstance(given, str) else dict(given)
    if "params" in fields:
        params: Json = fields.pop("params")
        fields.update({f"params.{name}": value for name, value in params.items()})
    for name, value in fields.items():
        if is_credential_name(name.removeprefix("params.")) or (
            name == "username" and is_secret_username(value, fields["password"])
        ):
            secrets.follow(value, given=True)
    return kind, fields
