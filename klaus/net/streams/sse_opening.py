"""Telling an event stream that is not labelled as one from an ordinary body, by how it begins."""

from __future__ import annotations

from codecs import BOM_UTF8
from time import monotonic

from klaus.net.failures import DeadlineError
from klaus.net.http.body import inflater_for
from klaus.net.streams.sse import EventParser

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.net.connect.channel import Budget
    from klaus.net.http.reply import Reply

_FIRST_WORDS = (b"data:", b"event:", b"id:", b"retry:", b":")
_VAGUE_TYPES = ("", "text/plain", "application/octet-stream")
_MOST_BYTES = 1 << 16
# A stream may be quiet for longer than the request's timeout, so its first event cannot be waited for.
_PATIENCE_SECONDS = 1.0


def opens_like_a_stream(reply: Reply, media_type: str, budget: Budget) -> bool:
    """What this reads of the body is put back."""
    opening = _Opening(reply)
    deadline = budget.deadline
    try:
        if reply.length is None:
            budget.deadline = min(deadline, monotonic() + _PATIENCE_SECONDS)
            try:
                return opening.judge()
            except DeadlineError:
                if opening.start or media_type in _VAGUE_TYPES:
                    return True
            budget.deadline = deadline
        return opening.judge()
    finally:
        budget.deadline = deadline
        reply.put_back(bytes(opening.raw))


class _Opening:
    def __init__(self, reply: Reply) -> None:
        self.raw = bytearray()
        self._decoded = bytearray()
        self._reply = reply
        self._inflater = inflater_for(reply)
        self._parser = EventParser()

    @property
    def start(self) -> bytes:
        return bytes(self._decoded.removeprefix(BOM_UTF8).lstrip(b"\r\n"))

    def judge(self) -> bool:
        """Reads until it can tell. After a deadline, another call goes on from there."""
        while not self._reply.complete and len(self.raw) <= 2 * _MOST_BYTES:
            self.raw += (raw := self._reply.read_piece())
            for piece in self._inflater.inflate(raw, False) if self._inflater else (raw,):
                self._decoded += piece
                if not self._may_be_a_stream():
                    return False
                if self._parser.feed(piece, 0):
                    return True
                if len(self._decoded) > _MOST_BYTES:
                    return any(line.startswith(b"data:") for line in self.start.splitlines())
        return False

    def _may_be_a_stream(self) -> bool:
        start = self.start
        return start.startswith(_FIRST_WORDS) or any(word.startswith(start) for word in (*_FIRST_WORDS, BOM_UTF8))
