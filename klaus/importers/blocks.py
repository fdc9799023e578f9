"""A request of any source as the `request` block of a step, with its credentials taken out."""

from __future__ import annotations

import base64
import re
from typing import TYPE_CHECKING

from klaus.core.values import without_empty
from klaus.importers.bodies import body_fields, hide_in_body, hide_in_field
from klaus.importers.model import ImportedFlow, UntranslatableError, variables_in
from klaus.importers.requests import ImportedRequest, basic_auth
from klaus.importers.secrets import ExtractedSecrets
from klaus.lang.template import literal
from klaus.net.http.head import lower_token
from klaus.secrets.policy import looks_like_a_key

if TYPE_CHECKING:
    from klaus.core.values import JsonObject

_SECRET_AUTH_FIELDS = frozenset(("password", "clientSecret", "accessKey", "secretKey", "sessionToken"))


def plain_block(request: ImportedRequest, flow: ImportedFlow) -> JsonObject:
    """The block with its credentials still in it, and with JSON as the text that was typed."""
    if not request.url.strip():
        raise UntranslatableError("it has no URL")
    if not lower_token(request.method):
        raise UntranslatableError("its method is not a plain word")
    if request.method != request.method.upper():
        flow.note(f"its method {request.method} is sent in capitals")
    _lift_authorization(request)
    body = body_fields(request, flow)
    block = {
        "method": request.method.upper(),
        "url": _with_its_white_space(request.url.lstrip()),
        "headers": _headers(request, flow),
        "auth": request.auth,
    }
    return {**without_empty(block), **body, **request.options}


def request_block(request: ImportedRequest, flow: ImportedFlow, secrets: ExtractedSecrets) -> JsonObject:
    block = plain_block(request, flow)
    for kind in ("form", "multipart"):
        if kind in block:
            block[kind] = {name: hide_in_field(name, value, secrets) for name, value in block[kind].items()}
    if "graphql" in block:
        block["graphql"] = secrets.in_json(block["graphql"])
    if "body" in block:
        block["body"] = hide_in_body(block["body"], request.media_type, secrets)
    block["url"] = secrets.in_url(block["url"])
    headers = block.get("headers", {})
    headers.update({name: secrets.in_header(name, value) for name, value in headers.items() if value})
    if not isinstance(block.get("body", ""), str) and request.header("content-type") == "application/json":
        del headers[next(name for name in headers if name.lower() == "content-type")]
    if "auth" in block:
        block["auth"] = _auth(block["auth"], secrets)
    return block


def _with_its_white_space(url: str) -> str:
    """A flow's URL loses tabs, line breaks and the spaces at its end, and might then name another record."""
    url = url.replace("\t", "%09").replace("\n", "%0A").replace("\r", "%0D")
    trimmed = url.rstrip(" ")
    return trimmed + "%20" * (len(url) - len(trimmed))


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
            headers[name] = ", ".join(re.findall(r"(?:gzip|deflate|identity)[^,]*", value)) or "identity"
        elif name.lower() not in ("content-length", "transfer-encoding"):
            name = spellings.setdefault(name.lower(), name)
            separator = "; " if name.lower() == "cookie" else ", "
            headers[name] = headers[name] + separator + value if name in headers else value
    added_by_klaus = ("User-Agent", "Content-Type") if request.file else ("User-Agent",)
    removed = [name for name in added_by_klaus if request.is_unwanted(name) and name.lower() not in spellings]
    return {**headers, **dict.fromkeys(removed)}
