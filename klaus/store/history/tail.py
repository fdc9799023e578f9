"""Follows history as it grows."""

from __future__ import annotations

import os

from klaus.store.history.files import blocks_backwards, dates, line_text, open_day, parse_entry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import BinaryIO

    from klaus.core.values import JsonObject

# A step is filed under the day on which it started, so a file may still grow after a later one has appeared.
_FOLLOWED_DAYS = 4
_MARK_BYTES = 64


class Tail:
    """The entries that any process adds from now on."""

    def __init__(self) -> None:
        # For each of the latest days: how much has been read, and a checksum that tells a new file of the same name.
        self._read: dict[str, tuple[int, int]] = {}
        for date in dates()[-_FOLLOWED_DAYS:]:
            with open_day(date) as file:
                end = _end_of_whole_lines(blocks_backwards(file))
                self._read[date] = end, start_mark(file, end)

    def read(self) -> Iterator[JsonObject]:
        """In the order written. A line counts once its newline is there."""
        oldest = min(self._read) if len(self._read) >= _FOLLOWED_DAYS else ""
        for date in dates():
            if date >= oldest:
                with open_day(date) as file:
                    yield from self._read_day(date, file)
        self._read = dict(sorted(self._read.items())[-_FOLLOWED_DAYS:])

    def _read_day(self, date: str, file: BinaryIO) -> Iterator[JsonObject]:
        offset, mark = self._read.get(date, (0, 0))
        if offset > file.seek(0, os.SEEK_END) or mark != start_mark(file, offset):
            offset = mark = 0
        self._read[date] = offset, mark
        file.seek(offset)
        while (line := file.readline()).endswith(b"\n"):
            if offset < _MARK_BYTES:
                mark = start_mark(file, offset + len(line))
                file.seek(offset + len(line))
            offset += len(line)
            self._read[date] = offset, mark
            if entry := parse_entry(line_text(line)):
                yield entry


def _end_of_whole_lines(blocks: Iterable[tuple[int, bytes, int]]) -> int:
    return next((offset + block.rfind(b"\n") + 1 for offset, block, _ in blocks), 0)


def start_mark(file: BinaryIO, length: int) -> int:
    """A checksum of the file's start, where its first run's id is."""
    from zlib import crc32

    file.seek(0)
    return crc32(file.read(min(length, _MARK_BYTES)))
