"""Server-sent events, as the HTML standard defines them. An event has only the type and id that it states itself."""

from __future__ import annotations

from klaus.core.wire import Message
from klaus.net import limits


class EventParser:
    def __init__(self) -> None:
        self.cut_off = False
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

    def finish(self, at_ms: float) -> list[Message]:
        """The standard drops an event that no blank line ends."""
        lines = self._unfinished.decode(self._encoding, "replace").split("\n")
        self.cut_off = any(line and not line.startswith((":", "retry:")) for line in lines)
        return []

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


def event_text(data: str, event: str | None = None, id: str | None = None) -> str:
    """The lines of `data` end in LF. `splitlines` would also cut at U+2028 and others, where SSE does not."""
    fields = [("event", event), ("id", id), *(("data", line) for line in data.split("\n"))]
    return "".join(f"{name}: {value}\n" for name, value in fields if value is not None) + "\n"
