"""From a rendered `request` or `ws` block to what goes on the wire, and the snapshot of it that results keep."""

from __future__ import annotations

from klaus.core.values import encode, to_json, to_wire_text
from klaus.core.wire import EVENT_STREAM, FORM, MULTIPART, Request, Upload
from klaus.flow.format.flow import DEFAULT_TIMEOUT_MS
from klaus.net.url import form_encode, merge_query
from klaus.secrets.credentials import is_credential_name, is_secret_username

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.values import Json, JsonObject
    from klaus.flow.format.shapes import Fields
    from klaus.net.http.multipart import Part
    from klaus.secrets.masking import Secrets


def prepare_http(block: Fields, as_stream: bool, secrets: Secrets) -> tuple[Request, JsonObject]:
    url = merge_query(block["url"], _pairs(block["query"])) if block.get("query") else block["url"]
    headers = _headers(block)
    request = Request(block.get("method", "POST"), url, headers, None, block.get("timeoutMs", DEFAULT_TIMEOUT_MS))
    accept = request.header("accept")
    if as_stream or (accept and EVENT_STREAM in accept.lower()):
        request.protocol = "sse"
        if accept is None:
            headers["Accept"] = EVENT_STREAM
    snapshot = {"method": request.method, "url": url, "headers": headers}
    _add_body(block, request, snapshot, request.header("content-type"))
    request.follow_redirects = block.get("followRedirects", False)
    request.save_to = block.get("saveTo")
    if block.get("auth"):
        request.auth = _auth(block["auth"], secrets)
    return request, snapshot


def prepare_socket(block: Fields, secrets: Secrets) -> tuple[Request, JsonObject]:
    request = Request("WS", block["url"], _headers(block), None, block["maxDurationMs"], "ws")
    request.subprotocols = block.get("subprotocols", ())
    if block.get("auth"):
        request.auth = _auth(block["auth"], secrets)
    return request, {"method": "WS", "url": request.url, "headers": request.headers, "body": block.get("send", [])}


def _headers(block: Fields) -> dict[str, str]:
    headers = dict(block.get("headers", ()))
    if None in headers.values():
        return {name: value for name, value in headers.items() if value is not None}
    return headers


def _each(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]


def _pairs(fields: JsonObject) -> list[tuple[str, str]]:
    return [(key, to_wire_text(item)) for key, value in fields.items() for item in _each(value)]


def _add_body(block: Fields, request: Request, snapshot: JsonObject, content_type: str | None) -> None:
    if "body" in block or "graphql" in block:
        body = snapshot["body"] = block["body"] if "body" in block else block["graphql"]
        if isinstance(body, str):
            request.body = encode(body)
        elif content_type and isinstance(body, dict) and content_type.lower().startswith(FORM):
            snapshot["body"] = form_encode(_pairs(body))
            request.body = encode(snapshot["body"])
        else:
            request.body = encode(to_json(body))
            if content_type is None:
                # The snapshot keeps the headers as they were, without this one.
                request.headers = {**request.headers, "Content-Type": "application/json"}
    elif "form" in block:
        snapshot["body"] = form_encode(_pairs(block["form"]))
        request.body = encode(snapshot["body"])
        if content_type is None:
            request.headers["Content-Type"] = FORM
    elif "multipart" in block:
        snapshot["multipart"] = block["multipart"]
        _add_multipart(block["multipart"], request, content_type)
    elif "bodyFile" in block:
        from klaus.net.http.multipart import guess_type

        snapshot["bodyFile"] = block["bodyFile"]
        request.body = Upload([block["bodyFile"]])
        if content_type is None:
            request.headers["Content-Type"] = guess_type(block["bodyFile"])


def _add_multipart(fields: Fields, request: Request, content_type: str | None) -> None:
    from klaus.net.http.multipart import encode_multipart

    parts = [_part(key, item) for key, value in fields.items() for item in _each(value)]
    boundary, request.body = encode_multipart(parts)
    # A boundary that the user wrote, or copied from a browser, is not the one in this body.
    kept = [piece.strip() for piece in (content_type or MULTIPART).split(";")]
    kept = [piece for piece in kept if piece and not piece.lower().startswith("boundary=")]
    request.headers = {name: value for name, value in request.headers.items() if name.lower() != "content-type"}
    request.headers["Content-Type"] = "; ".join([*kept, f"boundary={boundary}"])


def _part(name: str, part: Json) -> Part:
    from klaus.net.http.multipart import Part

    if isinstance(part, str):
        return Part(name, encode(part))
    if "file" in part:
        return Part(name, part["file"], part.get("filename"), part.get("contentType"))
    implied_type = None if isinstance(part["value"], str) else "application/json"
    return Part(name, encode(to_wire_text(part["value"])), part.get("filename"), part.get("contentType", implied_type))


def _auth(block: Fields, secrets: Secrets) -> tuple[str, dict[str, str]]:
    [(kind, given)] = block.items()
    fields = {"token": given} if kind == "bearer" else given
    for name, value in fields.items():
        if is_credential_name(name) or (name == "username" and is_secret_username(value, fields["password"])):
            secrets.follow(value, given=True)
    return kind, fields
