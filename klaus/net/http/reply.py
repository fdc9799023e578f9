"""http.client's response, with a lean header reader and framing that is strict and survives a deadline."""

from __future__ import annotations

import re
from time import perf_counter

from klaus.net import limits
from klaus.net.connect.channel import READ_SIZE
from klaus.net.failures import ExchangeError, NoAnswerError, cause
from klaus.net.http.library import HTTPResponse
from klaus.net.http.reply_head import not_http, parse_head

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.net.connect.channel import Channel
    from klaus.net.http.reply_head import ReplyHead

_BLANK_LINE = re.compile(rb"\n\r?\n")
_HEX_DIGITS = b"0123456789abcdefABCDEF"
_MAX_CHUNK_LINE = 4096
_QUICK_SECONDS = 0.0002
_QUICK_ANSWERS_TO_STAY_AWAKE = 32


class Reply(HTTPResponse):
    """`head` stands in for `headers`, whose e-mail parser costs more than the rest of an exchange.

    One object serves each response of a connection in turn, as making and finalising one costs as much as a head.
    """

    __slots__ = (
        *("_channel", "_chunk_left", "_last_method", "_quick_answers", "_raw_head"),
        *("chunked", "complete", "first_byte_at", "fp", "head", "length"),
    )

    head: ReplyHead
    # How the first line begins.
    opening = b"HTTP/"

    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)  # type: ignore[arg-type]
        self._channel = channel
        self._last_method: str | None = None
        self._raw_head = b""
        # How many answers in a row began within _QUICK_SECONDS.
        self._quick_answers = 0

    def begin_for(self, method: str) -> None:
        """Reads the head of the connection's next response."""
        channel = self._channel
        self.fp = channel  # type: ignore[assignment]
        # What is left of the current chunk, with the CRLF that ends it.
        self._chunk_left = 0
        buffer, asked_at = channel.buffer, perf_counter()
        # Going to sleep and waking again takes about as long as a quick server on this machine takes to answer.
        # Where that server needs this very core, staying awake makes its answer slow, and the count starts again.
        awake_until = asked_at + _QUICK_SECONDS if self._quick_answers >= _QUICK_ANSWERS_TO_STAY_AWAKE else 0
        try:
            if not buffer:
                buffer += channel.receive(awake_until)
        except ConnectionError as error:
            raise NoAnswerError(f"the server did not answer: {cause(error)}") from None
        if not buffer:
            raise NoAnswerError("the server closed the connection without answering")
        self.first_byte_at = perf_counter()
        self._quick_answers = self._quick_answers + 1 if self.first_byte_at < asked_at + _QUICK_SECONDS else 0
        if method == self._last_method and buffer.startswith(self._raw_head):
            del buffer[: len(self._raw_head)]
        else:
            self._read_new_head(method)
        self.length = self.head.length
        self.complete = self.length == 0

    def _read_new_head(self, method: str) -> None:
        head = None
        while head is None:
            raw_head = self._read_head()
            head = parse_head(raw_head, method == "HEAD")
        self._last_method, self._raw_head, self.head, self.chunked = method, raw_head, head, head.chunked

    def _read_head(self) -> bytes:
        """With the blank line that ends it."""
        buffer = self._channel.buffer
        searched = 0
        while not (blank := _BLANK_LINE.search(buffer, searched, limits.HEAD_BYTES)):
            if not self.opening.startswith(buffer[: len(self.opening)]):
                raise not_http()
            if len(buffer) > limits.HEAD_BYTES:
                raise limits.too_large("the head of the response", limits.HEAD_BYTES)
            searched = max(len(buffer) - 2, 0)
            if not self._channel.fill():
                raise ExchangeError("the response was cut off in its headers")
        return self._channel.take(blank.end())

    def take_if_whole(self) -> bytes | None:
        """The body, if it needs no decoding and has already arrived, as small ones usually do along with the head."""
        buffer = self._channel.buffer
        if self.length != len(buffer) or "content-encoding" in self.head.fields:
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
            status = self.head.status
            raise ExchangeError(f"the response, with status {status}, was cut off: {cause(error)}") from None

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
