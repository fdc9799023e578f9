"""Digests by which a replay recognises what was recorded. They are taken after masking, so they give no secret away.

The order of query keys, JSON members and form fields means nothing, and neither does a multipart boundary.
"""

from __future__ import annotations

import re
from hashlib import sha256

from klaus.core.media import FORM, MULTIPART, bare_type
from klaus.core.upload import Upload, file_sha256
from klaus.core.values import encode, parse_json, to_json, to_plain_json
from klaus.net.url import query_pairs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.values import Json, JsonObject
    from klaus.core.wire import Request
    from klaus.secrets.masking import Secrets

# Takes the place of a file of an upload, before its SHA-256. No decoded text holds this surrogate.
_FILE = "\ud800"


def digest(text: str) -> str:
    return sha256(encode(text)).hexdigest()[:16]


def in_order(url: str) -> str:
    """One spelling of a URL's query, however it was encoded and ordered. The values of one key keep their order."""
    base, _, query = url.partition("#")[0].partition("?")
    return f"{base}?{_pairs_in_order(query)}" if query else base


def _pairs_in_order(form: str) -> str:
    if "%" not in form and "+" not in form:
        plain = sorted((pair.partition("=") for pair in form.split("&") if pair), key=lambda pair: pair[0])
        return "&".join([f"{name}={value}" for name, _, value in plain])
    pairs = sorted(query_pairs(f"?{form}"), key=lambda pair: pair[0])
    return "&".join(f"{escaped(name, '&=')}={escaped(value, '&')}" for name, value in pairs)


def escaped(text: str, separators: str) -> str:
    return re.sub(f"[%{separators}]", lambda match: f"%{ord(match[0]):02X}", text)


def body_text(request: Request) -> str:
    """With a digest in the place of each file."""
    if not isinstance(request.body, Upload):
        return (request.body or b"").decode("utf-8", "surrogateescape")
    return "".join(
        part.decode("utf-8", "surrogateescape") if isinstance(part, bytes) else _FILE + file_sha256(part)
        for part in request.body.parts
    )


def body_digest(request: Request, text: str, secrets: Secrets) -> str:
    """`text` is the request's `body_text`. Empty for a request without a body."""
    media_type = bare_type(request.header("content-type") or "")
    if not text:
        return ""
    if media_type == MULTIPART and (boundary := _boundary(request)):
        parts = [_part(each, secrets) for each in f"\r\n{text}".split(f"\r\n--{boundary}")[1:-1]]
        return digest(to_json(sorted(parts, key=lambda part: part[0])))
    if (as_json := _json_in_order(text, secrets)) is not None:
        return digest(as_json)
    masked = secrets.mask(text)
    return digest(_pairs_in_order(masked) if media_type == FORM else masked)


def message_digest(text: str, secrets: Secrets) -> str:
    """Of a WebSocket message."""
    return digest(_json_in_order(text, secrets) or secrets.mask(text))


def _json_in_order(text: str, secrets: Secrets) -> str | None:
    try:
        value = parse_json(text.removeprefix("\ufeff"))
    except ValueError:
        return None
    # Without escapes, the text shows every secret that the value holds.
    if "\\" in text or secrets.mask_json(text) != text:
        value = secrets.mask_value(value)
    # A secret number is masked as a secret string is, and 1.0 is the same as 1.
    return to_plain_json(_sorted(value))


def _sorted(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    return [_sorted(item) for item in value] if isinstance(value, list) else value


def _boundary(request: Request) -> str:
    return (request.header("content-type") or "").partition("boundary=")[2].partition(";")[0].strip('" ')


def _part(text: str, secrets: Secrets) -> list[str]:
    """A field's name, its file's name, and a digest of its content."""
    head, _, content = text.partition("\r\n\r\n")
    fields = dict(re.findall(r'\b(name|filename)="([^"]*)"', head))
    name = fields.get("name", "")
    if not content.startswith(_FILE):
        masked = _json_in_order(content, secrets) if "filename" not in fields else None
        masked = secrets.mask(content if masked is None else masked, header=name)
        content = _FILE + sha256(masked.encode("utf-8", "surrogateescape")).hexdigest()
    return [name, secrets.mask(fields.get("filename", "")), content[1:]]


def first_body_digest(request: Request, text: str, secrets: Secrets) -> str:
    """As release 1.0 took it, of the body as it was sent."""
    if isinstance(request.body, bytes) or not text:
        return text and digest(secrets.mask(text))
    return digest(secrets.mask(text.replace(_FILE, "").replace(_boundary(request), "")))


def answer_digest(entry: JsonObject) -> str:
    """Changes when someone edits the recorded answer."""
    headers = {name: value for name, value in entry["headers"].items() if name != "date"}
    return digest(
        to_json([entry["status"], headers, *(entry.get(key) for key in ("bodyText", "bodyBase64", "messages"))])
    )
