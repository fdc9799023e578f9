"""NDJSON and JSON Lines: each line that is not blank is a message."""

from __future__ import annotations

from klaus.core.values import parse_json
from klaus.core.wire import Message
from klaus.net import limits


class LineParser:
    def __init__(self) -> None:
        self.cut_off = False
        self._unfinished = bytearray()
        self._encoding = "utf-8-sig"

    def feed(self, data: bytes, at_ms: float) -> list[Message]:
        first_end = data.find(b"\n")
        if len(self._unfinished) + (len(data) if first_end < 0 else first_end) > limits.MESSAGE_BYTES:
            raise limits.too_large("a line", limits.MESSAGE_BYTES)
        if first_end < 0:
            self._unfinished += data
            return []
        whole, _, rest = data.rpartition(b"\n")
        text = (self._unfinished + whole).decode(self._encoding, "replace")
        self._unfinished, self._encoding = bytearray(rest), "utf-8"
        return [Message(line.removesuffix("\r"), at_ms) for line in text.split("\n") if line.strip()]

    def finish(self, at_ms: float) -> list[Message]:
        """The last line needs no line end, provided that it is whole."""
        last = self.feed(b"\n", at_ms)
        try:
            for message in last:
                parse_json(str(message.data))
        except ValueError:
            self.cut_off = True
            return []
        return last
