"""The history folder as files, blocks and lines, and what makes a line an entry."""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress

from klaus.core.clock import iso_time, parse_iso_time
from klaus.core.results import FAILED, PASSED, STATUSES
from klaus.core.values import is_number, parse_json
from klaus.store.history.record import records_folder
from klaus.store.history.writer import VERSION
from klaus.store.home import history_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import BinaryIO

    from klaus.core.values import JsonObject

    # When the step started, and its line's date, offset and length. Places sort oldest first.
    Place = tuple[bytes, str, int, int]

_BLOCK_BYTES = 1 << 18
_DAY_S = 86_400
_REQUIRED = ("flow", "step", "startedAt")
_TYPES = {
    **dict.fromkeys(("runId", "status", "label"), str),
    **dict.fromkeys(("assertions", "events"), list),
    **dict.fromkeys(("request", "response"), dict),
}


def dates(suffix: str = ".jsonl") -> list[str]:
    """The days that have a file of steps, or with ".runs" a folder of records. Oldest first."""
    try:
        with os.scandir(history_folder()) as found:
            names = [each.name for each in found if each.name[10:] == suffix and each.is_file() == (suffix != ".runs")]
    except (FileNotFoundError, NotADirectoryError):
        return []
    return sorted(name[:10] for name in names if re.match("[0-9]{4}-[0-9]{2}-[0-9]{2}", name))


def path_of(date: str) -> str:
    return os.path.join(history_folder(), f"{date}.jsonl")


def open_day(date: str) -> BinaryIO:
    """A file that was pruned after it was listed reads as empty."""
    try:
        return open(path_of(date), "rb")
    except FileNotFoundError:
        return open(os.devnull, "rb")


def blocks_backwards(file: BinaryIO) -> Iterator[tuple[int, bytes, int]]:
    """The offset of each block, its bytes, and where in it the first whole line starts. No line spans two blocks."""
    end, size = file.seek(0, os.SEEK_END), _BLOCK_BYTES
    while end:
        offset = file.seek(max(0, end - size))
        block = file.read(end - offset)
        first = block.find(b"\n", 0, -1) + 1 if offset else 0
        if offset and not first:
            size *= 2
        else:
            yield offset, block, first
            end, size = offset + first, max(_BLOCK_BYTES, size // 2)


class LineReader:
    """Fetches lines by their place, so that sorting them need not hold them."""

    def __init__(self) -> None:
        self._date = ""
        self._file: BinaryIO | None = None

    def entries(self, places: Iterable[Place]) -> Iterator[tuple[JsonObject, str]]:
        """Each line that is an entry, parsed and as it is stored."""
        try:
            for _, date, offset, length in places:
                text = line_text(self._read(date, offset, length))
                if entry := parse_entry(text):
                    yield entry, text
        finally:
            self._close()

    def _read(self, date: str, offset: int, length: int) -> bytes:
        if self._file is None or date != self._date:
            self._close()
            self._date, self._file = date, open_day(date)
        self._file.seek(offset)
        return self._file.read(length)

    def _close(self) -> None:
        if self._file:
            self._file.close()


def line_text(line: bytes) -> str:
    return line.decode("utf-8-sig", "replace").strip()


def parse_entry(text: str) -> JsonObject | None:
    """None for a torn, foreign or wrongly typed line. A missing status is derived from the assertions."""
    try:
        entry = parse_json(text, trusted=True)
    except ValueError:
        return None
    if not isinstance(entry, dict) or not _is_well_typed(entry):
        return None
    if "status" not in entry:
        entry["status"] = PASSED if all(each.get("ok") for each in entry.get("assertions", ())) else FAILED
    return entry


def _is_well_typed(entry: JsonObject) -> bool:
    return (
        type(entry.get("v")) is int
        and entry["v"] == VERSION
        and all(type(entry.get(key)) is str for key in _REQUIRED)
        and all(type(entry[key]) is kind for key, kind in _TYPES.items() if key in entry)
        and is_number(entry.get("durationMs", 0))
        and all(type(each) is dict for each in entry.get("assertions", ()))
    )


def _ends_file(date: str) -> str:
    return os.path.join(history_folder(), f"{date}.ends")


def ends_without_records(date: str) -> dict[str, str]:
    """All that klaus 1.0 kept of a run besides its steps: its status by its id, if it came to its end."""
    with suppress(OSError), open(_ends_file(date), errors="replace") as file:
        lines = (line.rstrip("\n").partition(" ") for line in file)
        return {run_id: status for run_id, _, status in lines if status in STATUSES}
    return {}


def prune(keep_days: int) -> list[tuple[str, int]]:
    """Keeps today (UTC) and the `keep_days` days before it. Gives the path and size of each day that it removed."""
    import shutil

    oldest_kept = iso_time(max(0, time.time() - max(0, keep_days) * _DAY_S))[:10]
    removed = []
    for date in sorted({*dates(), *dates(".runs")}):
        path = path_of(date)
        if date >= oldest_kept or parse_iso_time(date) is None or os.path.islink(path):
            continue
        if os.path.isfile(path):
            removed.append((path, os.path.getsize(path)))
            os.remove(path)
        with suppress(FileNotFoundError):
            os.remove(_ends_file(date))
        shutil.rmtree(records_folder(date), ignore_errors=True)
    return removed
