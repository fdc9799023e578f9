"""From a rendered `request` or `ws` block to what goes on the wire, and the snapshot of it that results keep."""

from __future__ import annotations

from klaus.core.media import EVENT_STREAM, FORM, MULTIPART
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
    from klaus.flow.blocks import AddressedBlock, FilePart, RequestBlock, SocketBlock
    from klaus.net.http.multipart import Part
    from klaus.secrets.masking import Secrets


_GRAPHQL_ACCEPT = "application/graphql-response+json, application/json;q=0.9"


def prepare_http(block: RequestBlock, protocol: ProtocolName, secrets: Secrets) -> tuple[Request, JsonObject]:
    request = _addressed(block, block.get("method", "POST"), block.get("timeoutMs", DEFAULT_TIMEOUT_MS), secrets)
    if block.get("query"):
        request.url = merge_query(request.url, _pairs(block["query"]))
    accept = request.header("accept")
    if protocol == "http" and accept and EVENT_STREAM in accept.lower():
        protocol = "sse"
    elif protocol == "sse" and accept is None:
        request.headers["Accept"] = EVENT_STREAM
    request.protocol = protocol
    snapshot = {"method": request.method, "url": request.url, "headers": request.headers}
    if "graphql" in block and request.method == "GET":
        # Once they are escaped in the URL, the names of the variables no longer show which are credentials.
        secrets.learn(to_json(block["graphql"]), given=True)
        request.url = snapshot["url"] = merge_query(request.url, _pairs(block["graphql"]))
        _imply_header(block, request.headers, "Accept", _GRAPHQL_ACCEPT)
    else:
        _add_body(block, request, snapshot)
    request.follow_redirects = block.get("followRedirects", False)
    request.save_to = block.get("saveTo")
    request.read_as = block.get("readAs")
    return request, snapshot


def prepare_socket(block: SocketBlock, secrets: Secrets) -> tuple[Request, JsonObject]:
    request = _addressed(block, "GET", block["maxDurationMs"], secrets)
    request.protocol = "ws"
    request.subprotocols = block.get("subprotocols", ())
    snapshot = {"method": request.label, "url": request.url, "headers": request.headers, "body": block.get("send", [])}
    return request, snapshot


def _addressed(block: AddressedBlock, method: str, timeout_ms: float, secrets: Secrets) -> Request:
    request = Request(method, block["url"], {}, None, timeout_ms)
    for name, value in block["headers"].items() if "headers" in block else ():
        if value is not None:
            request.headers[name] = value
        elif name.lower() == "user-agent":
            request.sends_user_agent = False
    if auth := block.get("auth"):
        request.auth = _auth(auth, secrets)
    return request


def _imply_header(block: AddressedBlock, headers: dict[str, str], name: str, value: str) -> None:
    """Unless the step sets this header, or removes it with null."""
    if name not in headers and name.lower() not in map(str.lower, block.get("headers", ())):
        headers[name] = value


def _each(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]


def _pairs(fields: Mapping[str, Json]) -> list[tuple[str, str]]:
    return [(key, to_wire_text(item)) for key, value in fields.items() for item in _each(value)]


def _add_body(block: RequestBlock, request: Request, snapshot: JsonObject) -> None:
    if "body" in block:
        _add_value(block["body"], block, request, snapshot)
    elif "graphql" in block:
        _add_value(block["graphql"], block, request, snapshot)
    elif "form" in block:
        _add_value(form_encode(_pairs(block["form"])), block, request, snapshot)
        _imply_header(block, request.headers, "Content-Type", FORM)
    elif "multipart" in block:
        snapshot["multipart"] = block["multipart"]
        _add_multipart(block, request)
    elif "bodyFile" in block:
        snapshot["bodyFile"] = block["bodyFile"]
        request.body = Upload([block["bodyFile"]])
        _imply_type_of(block["bodyFile"], block, request)
    elif "bodyTemplate" in block:
        _add_value(block["bodyTemplate"]["text"], block, request, snapshot)
        _imply_type_of(block["bodyTemplate"]["file"], block, request)


def _add_value(body: Json, block: RequestBlock, request: Request, snapshot: JsonObject) -> None:
    content_type = request.header("content-type")
    if content_type and isinstance(body, dict) and content_type.lower().startswith(FORM):
        body = form_encode(_pairs(body))
    snapshot["body"] = body
    if isinstance(body, str):
        request.body = encode(body)
        return
    request.body = encode(to_json(body))
    # The snapshot keeps the headers as they were, without this one.
    request.headers = request.headers.copy()
    _imply_header(block, request.headers, "Content-Type", "application/json")


def _imply_type_of(file: str, block: RequestBlock, request: Request) -> None:
    from klaus.net.http.multipart import guess_type

    _imply_header(block, request.headers, "Content-Type", guess_type(file))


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
