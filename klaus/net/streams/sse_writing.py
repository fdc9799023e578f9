"""Server-sent events as text, for the servers that klaus runs."""

from __future__ import annotations


def event_text(data: str, event: str | None = None, id: str | None = None) -> str:
    """The lines of `data` end in LF. `splitlines` would also cut at U+2028 and others, where SSE does not."""
    fields = [("event", event), ("id", id), *(("data", line) for line in data.split("\n"))]
    return "".join(f"{name}: {value}\n" for name, value in fields if value is not None) + "\n"
