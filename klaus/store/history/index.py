"""Where each run's steps lie in the days' files, for a process that asks again and again."""

from __future__ import annotations

import os

from klaus.store.history.files import LineReader, line_text, open_day
from klaus.store.history.reader import lines_of_block
from klaus.store.history.tail import start_mark

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import BinaryIO

    from klaus.core.values import JsonObject
    from klaus.store.history.files import Place
    from klaus.store.history.reader import Head

_BLOCK_BYTES = 1 << 20


class Span:
    """The part of a day's file that holds one run's lines, among those of the runs beside it."""

    __slots__ = ("date", "end", "flows", "has_failure", "run_id", "start", "started_at")

    def __init__(self, run_id: bytes, date: str, start: int, started_at: bytes) -> None:
        self.run_id = run_id
        self.date = date
        self.start = self.end = start
        self.started_at = line_text(started_at)
        self.flows: set[bytes] = set()
        self.has_failure = False

    def lines(self, start: int = 0) -> Iterator[tuple[Head, Place]]:
        """In the order written, from that offset on."""
        with open_day(self.date) as file:
            for offset, block in _blocks(file, max(start, self.start), self.end):
                found = lines_of_block(self.date, offset, block, 0)
                yield from ((head, place) for head, place, _ in found if head[0] == self.run_id)


class DayIndex:
    def __init__(self, date: str) -> None:
        self._date = date
        self._size = self._mark = 0
        self._spans: dict[bytes, Span] = {}

    def spans(self) -> dict[bytes, Span]:
        """By run id. Only what has been added since the last call is read."""
        with open_day(self._date) as file:
            size = file.seek(0, os.SEEK_END)
            if size < self._size or start_mark(file, self._size) != self._mark:
                self._size, self._spans = 0, {}
            for offset, block in _blocks(file, self._size, size):
                self._add(offset, block)
                self._size = offset + len(block)
            self._mark = start_mark(file, self._size)
        return self._spans

    def _add(self, offset: int, block: bytes) -> None:
        spans = self._spans
        for (run_id, flow, started_at, status), (_, _, start, length), _ in lines_of_block(
            self._date, offset, block, 0
        ):
            span = spans.get(run_id) or spans.setdefault(run_id, Span(run_id, self._date, start, started_at))
            span.end = start + length
            span.flows.add(flow)
            if status != b"passed" and status != b"skipped":
                span.has_failure = True


def entries_at(places: list[Place]) -> Iterator[JsonObject]:
    return (entry for entry, _ in LineReader().entries(places))


def _blocks(file: BinaryIO, start: int, end: int) -> Iterator[tuple[int, bytes]]:
    """Whole lines only, as the last one may still be in the writing."""
    while start < end:
        file.seek(start)
        block = file.read(min(_BLOCK_BYTES, end - start))
        if not block.endswith(b"\n"):
            block += file.readline()
        block = block[: block.rfind(b"\n") + 1]
        if not block:
            return
        yield start, block
        start += len(block)
