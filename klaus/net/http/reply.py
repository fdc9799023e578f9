"""http.client's response, with a lean header reader and framing that is strict and survives a deadline."""

from __future__ import annotations

import re
from functools import lru_cache
from time import perf_counter

from klaus.net import limits
from klaus.net.connect.channel import READ_SIZE
from klaus.net.failures import ExchangeError, NoAnswerError, cause
from klaus.net.http.head import lower_token
from klaus.net.http.library import HTTPResponse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from klaus.net.connect.channel import Channel

    # Whether the connection will close, whether the body comes in chunks, and its length if that is known.
    Framing = tuple[bool, bool, "int | None"]

_BLANK_LINE = re.compile(rb"\n\r?\n")
_HEX_DIGITS = b"0123456789abcdefABCDEF"
_MAX_CHUNK_LINE = 4096
_QUICK_SECONDS = 0.0002
_QUICK_ANSWERS_TO_STAY_AWAKE = 32


def has_token(header: str, token: str) -> bool:
    return token in header.lower().replace(",", " ").split()


class Reply(HTTPResponse):
    """`fields` stands in for `headers`, whose e-mail parser costs more than the rest of an exchange."""

    # How the first line begins.
    opening = b"HTTP/"

    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)  # type: ignore[arg-type]
        self._channel = channel
        # How many answers in a row began within _QUICK_SECONDS.
        self._quick_answers = 0

    def begin_for(self, method: str) -> None:
        """Reads the head of the connection's next response."""
        self.fp = self._channel  # type: ignore[assignment]
        # What is left of the current chunk, with the CRLF that ends it.
        self._chunk_left = 0
        self.first_byte_at = 0.0
        self._await_first_byte()
        head = None
        while head is None:
            head = _parse_head(self._read_head(), method == "HEAD")
        self.version, self.status, self.reason, fields, self.set_cookies, framing = head
        self.fields = fields.copy()
        self.will_close, self.chunked, self.length = framing
        self.complete = self.length == 0

    def _await_first_byte(self) -> None:
        asked_at = perf_counter()
        # Going to sleep and waking again takes about as long as a quick server on this machine takes to answer.
        # Where that server needs this very core, staying awake makes its answer slow, and the count starts again.
        awake_until = asked_at + _QUICK_SECONDS if self._quick_answers >= _QUICK_ANSWERS_TO_STAY_AWAKE else 0
        try:
            if not self._channel.buffer and not self._channel.fill(awake_until):
                raise NoAnswerError("the server closed the connection without answering")
        except ConnectionError as error:
            raise NoAnswerError(f"the server did not answer: {cause(error)}") from None
        self.first_byte_at = perf_counter()
        self._quick_answers = self._quick_answers + 1 if self.first_byte_at < asked_at + _QUICK_SECONDS else 0

    def _read_head(self) -> str:
        buffer = self._channel.buffer
        searched = 0
        while not (blank := _BLANK_LINE.search(buffer, searched, limits.HEAD_BYTES)):
            if not self.opening.startswith(buffer[: len(self.opening)]):
                raise _not_http()
            if len(buffer) > limits.HEAD_BYTES:
                raise limits.too_large("the head of the response", limits.HEAD_BYTES)
            searched = max(len(buffer) - 2, 0)
            if not self._channel.fill():
                raise ExchangeError("the response was cut off in its headers")
        head = buffer[: blank.start()].decode("latin-1")
        del buffer[: blank.end()]
        return head

    def take_if_whole(self) -> bytes | None:
        """The body, if it has already arrived, as small ones usually do along with the head."""
        buffer = self._channel.buffer
        if self.length != len(buffer):
            return None
        self.complete, body = True, bytes(buffer)
        buffer.clear()
        return body

    def read_piece(self) -> bytes:
        """Whatever has arrived of the body, waiting for at least a byte. Empty only when the body is complete."""
        if self.complete:
            return b""
        try:
            return self._read_chunks() if self.chunked else self._read_plain()
        except ConnectionError as error:
            # A proxy or server that refuses a request without reading it ends this way, and the status says why.
            raise ExchangeError(f"the response, with status {self.status}, was cut off: {cause(error)}") from None

    def _read_plain(self) -> bytes:
        piece = self.read1(READ_SIZE)
        if not piece and self.length:
            raise ExchangeError(f"the response was cut off {self.length} bytes before the end of its body")
        self.complete = self.length == 0 or not piece
        return piece

    def _read_chunks(self) -> bytes:
        while not (piece := self._take_chunks()) and not self.complete:
            if not self._channel.fill():
                raise ExchangeError("the response was cut off before its last chunk")
        return piece

    def _take_chunks(self) -> bytes:
        """Decodes every chunk in the buffer at once. A fault is raised only after the data before it is out."""
        data = bytes(self._channel.buffer)
        pieces = []
        at, left, size = 0, self._chunk_left, len(data)
        is_sound = True
        while is_sound:
            if left:
                end = at + left - 2
                pieces.append(data[at:end])
                if not data.startswith(b"\r\n", end):
                    is_sound = size < end + 2
                    at, left = at + len(pieces[-1]), left - len(pieces[-1])
                    break
                at, left = end + 2, 0
            line_end = data.find(b"\n", at)
            if line_end < 0:
                is_sound = size - at < _MAX_CHUNK_LINE
                break
            digits = data[at:line_end].partition(b";")[0].rstrip()
            is_sound = bool(digits) and len(digits) <= 16 and not digits.lstrip(_HEX_DIGITS)
            if is_sound and not (left := int(digits, 16)):
                at = self._skip_trailer(data, at, line_end)
                break
            if is_sound:
                at, left = line_end + 1, left + 2
        del self._channel.buffer[:at]
        self._chunk_left = left
        piece = b"".join(pieces)
        if not (is_sound or piece):
            raise ExchangeError("the response has a malformed chunk")
        return piece

    def _skip_trailer(self, data: bytes, last_chunk: int, line_end: int) -> int:
        """Where the message ends, or `last_chunk` again while that is still to come."""
        blank = _BLANK_LINE.search(data, line_end)
        if blank is None and len(data) - last_chunk > limits.HEAD_BYTES:
            raise limits.too_large("the trailer of the response", limits.HEAD_BYTES)
        self.complete = blank is not None
        return blank.end() if blank else last_chunk


@lru_cache(maxsize=64)
def _parse_head(head: str, is_bodiless: bool) -> tuple[int, int, str, dict[str, str], Sequence[str], Framing] | None:
    """Version, status, reason, fields, each Set-Cookie and the framing, or None for an interim response.

    Within a second, a server often repeats a head exactly.
    """
    # RFC 9110, section 5.5: a stray CR or NUL becomes a space.
    line, *lines = head.replace("\r\n", "\n").replace("\r", " ").replace("\0", " ").split("\n")
    code = line[9:13].rstrip()
    if line[:9] not in ("HTTP/1.1 ", "HTTP/1.0 ") or len(code) != 3 or not code.isdecimal() or code < "100":
        raise _not_http()
    version, status = 11 if line[7] == "1" else 10, int(code)
    if status < 200 and status != 101:
        return None
    fields, set_cookies = _parse_fields(lines)
    return version, status, line[13:].rstrip(), fields, set_cookies, _framing(version, status, fields, is_bodiless)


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
    for line in lines:
        written, colon, value = line.partition(":")
        name = lower_token(written)
        if not (name and colon):
            return _parse_fields(_unfolded(lines))
        value = value.strip(" \t")
        if name in fields:
            repeats.setdefault(name, [fields[name]]).append(value)
        fields[name] = value
    set_cookies: Sequence[str] = ()
    if "set-cookie" in fields:
        set_cookies = repeats.get("set-cookie") or [fields["set-cookie"]]
    for name, values in repeats.items():
        fields[name] = ", ".join(values)
    return fields, set_cookies


def _unfolded(lines: list[str]) -> list[str]:
    unfolded = re.sub(r"\n[ \t]+", " ", "\n".join(lines)).split("\n")
    if len(unfolded) == len(lines):
        raise ExchangeError("the response has a malformed header line")
    return unfolded


def _not_http() -> ExchangeError:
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
