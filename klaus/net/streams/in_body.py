"""Streams that arrive as the body of an HTTP response.

docs/architecture.md says how to add one.
"""

from __future__ import annotations

import codecs

from klaus.core.errors import StepError
from klaus.core.media import EVENT_STREAM, is_json_type, unknown_charset
from klaus.core.values import encode
from klaus.net.failures import DeadlineError, ExchangeError, step_error
from klaus.net.http.body import inflater_for, next_pieces
from klaus.net.streams.lines import LineParser
from klaus.net.streams.sse import EventParser
from klaus.net.streams.stream import MessageStream

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol

    from klaus.core.wire import Message, Response
    from klaus.net.http.connection import Connection
    from klaus.net.http.reply import Reply

    class Parser(Protocol):
        cut_off: bool
        """Set by `finish` when the body ended inside a message."""

        def feed(self, data: bytes, at_ms: float) -> list[Message]: ...

        def finish(self, at_ms: float) -> list[Message]: ...


class BodyFormat:
    def __init__(
        self, parser: Callable[[], Parser], is_own_type: Callable[[str], bool], vague_types: tuple[str, ...]
    ) -> None:
        self.parser = parser
        self.is_own_type = is_own_type
        self.vague_types = vague_types


def _is_line_type(media_type: str) -> bool:
    """etcd, Kubernetes and Docker label their lines as plain JSON."""
    return is_json_type(media_type) or media_type.endswith(("ndjson", "ldjson", "jsonl", "jsonlines", "json-stream"))


# Servers send these when their code sets no type. Flask and PHP send text/html, which only `sse` accepts: under
# `lines`, any web page would count as a stream.
_VAGUE_TYPES = ("", "text/plain", "application/octet-stream")
# By the step's key, which is also the request's protocol.
FORMATS = {
    "sse": BodyFormat(EventParser, lambda media_type: media_type == EVENT_STREAM, (*_VAGUE_TYPES, "text/html")),
    "lines": BodyFormat(LineParser, _is_line_type, _VAGUE_TYPES),
}


def open_stream(response: Response, connection: Connection, reply: Reply, started: float) -> bool:
    """Gives the response its stream, if its status and headers say that it is the one that the request asked for."""
    request = response.request
    key = _format_named_by(response.media_type) if request.protocol == "any" else request.protocol
    if key is None or not 200 <= response.status < 300:
        return False
    body_format = FORMATS[key]
    is_labelled = body_format.is_own_type(response.media_type)
    # A request that also accepts another type leaves the choice to the server, which then has to state it.
    offers_a_choice = "," in (request.header("accept") or "")
    if not is_labelled and (response.media_type not in body_format.vague_types or reply.complete or offers_a_choice):
        return False
    response.stream = BodyStream(response, connection, reply, started, body_format.parser(), is_labelled)
    if reason := response.why_not_decompressed:
        raise ExchangeError(reason)
    return True


def _format_named_by(media_type: str) -> str | None:
    """Plain JSON is one value unless the step says otherwise."""
    if is_json_type(media_type):
        return None
    return next((key for key, each in FORMATS.items() if each.is_own_type(media_type)), None)


def never_ended(response: Response) -> StepError:
    """For a body that was still arriving at the deadline."""
    request = response.request
    key = "lines" if is_json_type(response.media_type) else _format_named_by(response.media_type)
    advice = ""
    if key and key != request.protocol and "content-length" not in response.headers:
        advice = f"; if it is a stream, read it with `{key}: {{}}`"
    elif request.protocol in FORMATS:
        advice = "; if it is the stream under a wrong Content-Type, correct that with request.readAs"
    return StepError(f"{step_error(request, DeadlineError())}: the answer, {response.summary}, did not end{advice}")


def _decoder_for(response: Response) -> codecs.IncrementalDecoder | None:
    """None for UTF-8. The standard says that SSE is in UTF-8 whatever the server declares."""
    if response.charset == "utf-8" or (response.media_type == EVENT_STREAM and not response.request.read_as):
        return None
    if reason := unknown_charset(response.charset):
        raise ExchangeError(reason)
    return codecs.getincrementaldecoder(response.charset)("replace")


class BodyStream(MessageStream):
    def __init__(
        self,
        response: Response,
        connection: Connection,
        reply: Reply,
        started: float,
        parser: Parser,
        is_labelled: bool,
    ) -> None:
        super().__init__(response.request, connection.sock, started)
        self._reply = reply
        self._inflater = inflater_for(reply)
        self._parser = parser
        self._is_labelled = is_labelled
        self._summary = response.summary
        self._decoder = _decoder_for(response)

    def send(self, text: str, deadline: float) -> None:
        raise StepError("nothing can be sent on a stream that is a response's body")

    def _read(self) -> None:
        for piece in next_pieces(self._reply, self._inflater):
            utf8 = encode(self._decoder.decode(piece)) if self._decoder else piece
            self._add(self._parser.feed(utf8, self._now_ms()), len(piece))
        if not self._reply.complete:
            return
        self._add(self._parser.finish(self._now_ms()), 0)
        self.cut_off = self._parser.cut_off
        if self._bytes and not (self._messages or self._is_labelled):
            raise ExchangeError(f"expected a stream, but the answer, {self._summary}, held text and no event")
        self.close()
