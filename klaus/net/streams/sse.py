"""Server-sent events, as the HTML standard defines them. An event has only the type and id that it states itself."""

from __future__ import annotations

from klaus.core.errors import StepError
from klaus.core.wire import Message
from klaus.net import limits
from klaus.net.http.body import inflater_for, next_pieces
from klaus.net.streams.stream import MessageStream

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.wire import Request
    from klaus.net.http.connection import Connection
    from klaus.net.http.reply import Reply


class EventParser:
    def __init__(self) -> None:
        self._unfinished = bytearray()
        self._after_cr = False
        self._encoding = "utf-8-sig"

    def feed(self, data: bytes, at_ms: float) -> list[Message]:
        unfinished = self._unfinished
        searched = max(len(unfinished) - 1, 0)
        unfinished += self._with_plain_line_ends(data)
        end = unfinished.rfind(b"\n\n", searched)
        first_end = len(unfinished) if end < 0 else unfinished.find(b"\n\n", searched)
        if first_end > limits.MESSAGE_BYTES:
            raise limits.too_large("an event", limits.MESSAGE_BYTES)
        if end < 0:
            return []
        text = unfinished[:end].decode(self._encoding, "replace")
        self._encoding = "utf-8"
        del unfinished[: end + 2]
        return _parse_events(text, at_ms)

    def _with_plain_line_ends(self, data: bytes) -> bytes:
        if not data:
            return data
        was_after_cr, self._after_cr = self._after_cr, data.endswith(b"\r")
        if was_after_cr:
            data = data.removeprefix(b"\n")
        return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _parse_events(text: str, at_ms: float) -> list[Message]:
    events = []
    for block in text.split("\n\n"):
        data = []
        kind = identifier = None
        for line in block.split("\n"):
            field, _, value = line.partition(":")
            if field == "data":
                data.append(value.removeprefix(" "))
            elif field == "event":
                kind = value.removeprefix(" ") or None
            elif field == "id" and "\0" not in value:
                identifier = value.removeprefix(" ")
        if data:
            events.append(Message("\n".join(data), at_ms, kind, identifier))
    return events


class EventStream(MessageStream):
    def __init__(self, request: Request, connection: Connection, started: float, reply: Reply) -> None:
        super().__init__(request, connection, started)
        self._reply = reply
        self._inflater = inflater_for(reply)
        self._parser = EventParser()

    def send(self, text: str, deadline: float) -> None:
        raise StepError("nothing can be sent on an SSE stream")

    def _read(self) -> None:
        for piece in next_pieces(self._reply, self._inflater):
            self._add(self._parser.feed(piece, self._now_ms()), len(piece))
        if self._reply.complete:
            self.close()
