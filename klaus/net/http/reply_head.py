"""The head of a response: its status, its fields, and how its body is framed."""

from __future__ import annotations

import re
from functools import lru_cache

from klaus.net.failures import ExchangeError
from klaus.net.http.head import has_token, lower_token

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    # Whether the connection will close, whether the body comes in chunks, and its length if that is known.
    Framing = tuple[bool, bool, "int | None"]


class ReplyHead:
    """Responses with the same head share one, so nothing may change it or its `fields`."""

    __slots__ = ("chunked", "fields", "length", "set_cookies", "status", "will_close")

    def __init__(self, version: int, status: int, lines: list[str], is_bodiless: bool) -> None:
        self.status = status
        self.fields, self.set_cookies = _parse_fields(lines)
        self.will_close, self.chunked, self.length = _framing(version, status, self.fields, is_bodiless)


@lru_cache(maxsize=64)
def parse_head(head: bytes, is_bodiless: bool) -> ReplyHead | None:
    """None for an interim response. Within a second, a server often repeats a head exactly."""
    # RFC 9110, section 5.5: a stray CR or NUL becomes a space.
    text = head.decode("latin-1").replace("\r\n", "\n").replace("\r", " ").replace("\0", " ")
    line, *lines = text.rstrip("\n").split("\n")
    code = line[9:13].rstrip()
    if line[:9] not in ("HTTP/1.1 ", "HTTP/1.0 ") or len(code) != 3 or not code.isdecimal() or code < "100":
        raise not_http()
    status = int(code)
    if status < 200 and status != 101:
        return None
    return ReplyHead(11 if line[7] == "1" else 10, status, lines, is_bodiless)


def _framing(version: int, status: int, fields: dict[str, str], is_bodiless: bool) -> Framing:
    """RFC 9112, sections 6.1, 6.3 and 9.3."""
    connection = fields.get("connection", "")
    will_close = has_token(connection, "close") if version == 11 else not has_token(connection, "keep-alive")
    if is_bodiless or status in (101, 204, 304):
        # A server that announces a body here may go on to send it.
        return will_close or status == 101 or (status == 204 and _announces_a_body(fields)), False, 0
    if "transfer-encoding" in fields:
        chunked = _is_chunked(fields["transfer-encoding"])
        return will_close or not chunked or "content-length" in fields or version == 10, chunked, None
    if "content-length" in fields:
        return will_close, False, _content_length(fields["content-length"])
    return True, False, None


def _parse_fields(lines: list[str]) -> tuple[dict[str, str], Sequence[str]]:
    fields: dict[str, str] = {}
    repeats: dict[str, list[str]] = {}
    for field in map(_parse_field, lines):
        if field is None:
            return _parse_fields(_unfolded(lines))
        name, value = field
        if name in fields:
            repeats.setdefault(name, [fields[name]]).append(value)
        fields[name] = value
    set_cookies: Sequence[str] = ()
    if "set-cookie" in fields:
        set_cookies = repeats.get("set-cookie") or [fields["set-cookie"]]
    for name, values in repeats.items():
        fields[name] = ", ".join(values)
    return fields, set_cookies


@lru_cache(maxsize=256)
def _parse_field(line: str) -> tuple[str, str] | None:
    """Most lines recur even where a date or a request's id makes each head a new one."""
    written, colon, value = line.partition(":")
    name = lower_token(written)
    return (name, value.strip(" \t")) if name and colon else None


def _unfolded(lines: list[str]) -> list[str]:
    unfolded = re.sub(r"\n[ \t]+", " ", "\n".join(lines)).split("\n")
    if len(unfolded) == len(lines):
        raise ExchangeError("the response has a malformed header line")
    return unfolded


def not_http() -> ExchangeError:
    return ExchangeError("the answer is not HTTP/1.1; if this port speaks TLS, use https:// or wss://")


def _announces_a_body(fields: dict[str, str]) -> bool:
    return "transfer-encoding" in fields or fields.get("content-length", "0") != "0"


def _is_chunked(transfer_encoding: str) -> bool:
    coding = transfer_encoding.lower()
    if coding not in ("chunked", "identity"):
        raise ExchangeError("the response has a Transfer-Encoding other than chunked")
    return coding == "chunked"


def _content_length(header: str) -> int:
    if "," in header and len(values := {value.strip() for value in header.split(",")}) == 1:
        header = values.pop()
    if not header.isdecimal() or len(header) > 19:
        raise ExchangeError("the response has an invalid Content-Length")
    return int(header)
