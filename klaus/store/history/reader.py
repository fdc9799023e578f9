"""Reads history: the newest entries, one run's entries, and what is being added. Entries always have a status."""

from __future__ import annotations

import re
from bisect import bisect_left
from itertools import islice

from klaus.core.results import ERROR, FAILED
from klaus.core.values import encode
from klaus.store.history.files import LineReader, blocks_backwards, dates, line_text, open_day, parse_entry
from klaus.store.history.tail import Tail
from klaus.store.history.writer import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.values import JsonObject
    from klaus.store.history.files import Place

    # A line's runId, flow, startedAt and status; the last is empty if it takes parsing to know.
    Head = tuple[bytes, ...]

__all__ = ["Selection", "Tail", "newest_first", "run_ids", "stored_run"]

# A line is written when its step ends, so the file is not in order of starting. But if every one of these many lines
# started before some line above them, they were all running at once. Short of that, no line above is newer than all.
MOST_STEPS_AT_ONCE = 256
# How a line usually begins. One that begins otherwise is parsed instead.
_HEAD = re.compile(
    rb'\{"v":%d,"runId":"([ !#-\[\]-~]*)","flow":"([^"\\\n]*)","step":"[^"\n]*","startedAt":"([-0-9T:.Z]*)"'
    rb'(?:,"durationMs":[0-9.]*,"status":"([a-z]*)")?' % VERSION
)


class Selection:
    """Which entries are wanted. `failed` takes in error steps."""

    def __init__(self, *, flow: str | None = None, failed: bool = False, label: str | None = None) -> None:
        self._fields = {key: value for key, value in (("flow", flow), ("label", label)) if value is not None}
        self._statuses = (FAILED, ERROR) if failed else ()
        self._flow = None if flow is None else encode(flow)
        self._head_statuses = [b"", *map(encode, self._statuses)] if failed else None
        self.needle = _needle(label or "")

    def may_take(self, head: Head) -> bool:
        return (self._flow is None or head[1] == self._flow) and (
            self._head_statuses is None or head[3] in self._head_statuses
        )

    def takes(self, entry: JsonObject) -> bool:
        is_right_status = not self._statuses or entry["status"] in self._statuses
        return is_right_status and all(entry.get(key) == value for key, value in self._fields.items())


def newest_first(
    *,
    flow: str | None = None,
    failed: bool = False,
    label: str | None = None,
    before: str | None = None,
) -> Iterator[JsonObject]:
    """By `startedAt`, and the later line first in a tie. `before` is exclusive."""
    selection = Selection(flow=flow, failed=failed, label=label)
    places = _sorted_backwards(_candidates(selection, before))
    return (entry for entry, _ in LineReader().entries(places) if selection.takes(entry))


def stored_run(run_id: str) -> Iterator[tuple[JsonObject, str]]:
    """Each entry with the text of its line, oldest first."""
    wanted = encode(run_id)
    places = sorted(place for head, place, _ in _scan(dates(), _needle(run_id)) if head[0] == wanted)
    return LineReader().entries(places)


def run_ids(prefix: str) -> list[str]:
    """The ids that start with `prefix`, latest first."""
    wanted = encode(prefix)
    found = {head[0]: None for head, _, _ in _scan(dates(), _needle(prefix)) if head[0].startswith(wanted)}
    return [line_text(run_id) for run_id in found]


def _needle(text: str) -> bytes:
    """What a line must hold if one of its strings starts with `text`: as much as every JSON writer spells alike."""
    return encode('"' + re.split(r"[^\w .-]", text, maxsplit=1, flags=re.ASCII)[0])


def _scan(days: list[str], needle: bytes = b"") -> Iterator[tuple[Head, Place, bytes]]:
    """Every line from the last to the first, with its block. Blocks without `needle` are passed over."""
    for date in reversed(days):
        with open_day(date) as file:
            for offset, block, first in blocks_backwards(file):
                if needle in block:
                    yield from reversed(lines_of_block(date, offset, block, first))


def lines_of_block(date: str, offset: int, block: bytes, start: int) -> list[tuple[Head, Place, bytes]]:
    lines = []
    while start < len(block):
        end = block.find(b"\n", start) + 1 or len(block)
        match = _HEAD.match(block, start)
        head = match.groups(b"") if match else _parsed_head(block[start:end])
        if head:
            lines.append((head, (head[2], date, offset + start, end - start), block))
        start = end
    return lines


def _parsed_head(line: bytes) -> Head:
    entry = parse_entry(line_text(line))
    return tuple(encode(entry.get(key, "")) for key in ("runId", "flow", "startedAt", "status")) if entry else ()


def _candidates(selection: Selection, before: str | None) -> Iterator[tuple[bytes, Place | None]]:
    """When each line's step started, and its place if it may be wanted."""
    days, limit = dates(), None
    if before is not None:
        # One file more, as another writer may file a step that ran past midnight under the day on which it ended.
        days, limit = days[: bisect_left(days, before[:10] + "~") + 1], encode(before)
    last_block, has_needle = b"", False
    for head, place, block in _scan(days):
        if block is not last_block:
            last_block, has_needle = block, selection.needle in block
        is_wanted = has_needle and (limit is None or head[2] < limit) and selection.may_take(head)
        yield head[2], place if is_wanted else None


def _sorted_backwards(candidates: Iterator[tuple[bytes, Place | None]]) -> Iterator[Place]:
    waiting: list[Place] = []
    while batch := list(islice(candidates, max(MOST_STEPS_AT_ONCE, len(waiting)))):
        newest_unread = max(started for started, _ in batch)
        waiting += [place for _, place in batch if place]
        waiting.sort()
        while waiting and waiting[-1][0] >= newest_unread:
            yield waiting.pop()
    yield from reversed(waiting)
