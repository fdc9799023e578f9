"""Appends a line to `.klaus/history/<UTC date>.jsonl` as each step finishes, and keeps the run's own record."""

from __future__ import annotations

import os
import sys
from _thread import allocate_lock

from klaus.core.results import Listener
from klaus.core.values import encode, quoted_name, to_json
from klaus.store.history.locks import lock, unlock
from klaus.store.history.record import RecordFile, beginning, ending
from klaus.store.home import history_folder, make_home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Union

    from klaus.core.results import FlowResult, RunResult, StepResult
    from klaus.core.values import JsonObject

    Pieces = list[Union[bytes, memoryview]]

VERSION = 1
_MOST_LINES_HELD = 200
_APPEND = os.O_RDWR | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)


def _write_joined(descriptor: int, pieces: Pieces) -> int:
    return os.write(descriptor, b"".join(pieces))


# Windows and PyPy have no writev.
_write_at_once: Callable[[int, Pieces], int] = getattr(os, "writev", _write_joined)


class HistoryWriter(Listener):
    """`marks` are further fields for every line, such as a label. A failure to write is one warning."""

    is_watched = False

    def __init__(self, run_id: str, marks: JsonObject, warn: Callable[[str], None]) -> None:
        self._head = f'{{"v":{VERSION},"runId":"{run_id}","flow":'
        self._marks = "".join(f',"{key}":{to_json(value)}' for key, value in marks.items() if value)
        self._warn: Callable[[str], None] | None = warn
        self._lock = allocate_lock()
        self._run_id = run_id
        self._about = marks
        self._record: RecordFile | None = None
        self._date = ""
        self._descriptor = -1
        # Where our last line ended. If the file ends elsewhere, someone else has written to it.
        self._end = 0
        # Lines of the open day that wait to be written together.
        self._held: Pieces | None = None

    def step_finished(self, flow: FlowResult, step: StepResult) -> None:
        try:
            line = self._line(flow, step)
            with self._lock:
                if self._held is not None and len(line) == 1 and step.started_at[:10] == self._date:
                    self._held += line
                    if len(self._held) >= _MOST_LINES_HELD:
                        self._write_held()
                else:
                    if self._held:
                        self._write_held()
                    self._append(step.started_at[:10], line)
                step.history_date = self._date
        except (OSError, MemoryError) as error:
            self._report(error)

    def hold(self) -> None:
        self._held = []

    def release(self) -> None:
        try:
            self._write_held()
        except (OSError, MemoryError) as error:
            self._report(error)
        self._held = None

    def _write_held(self) -> None:
        if lines := self._held:
            self._held = []
            self._append(self._date, [b"".join(lines)])

    def run_began(self, flows: Sequence[tuple[str, str, str]], about: JsonObject) -> None:
        """`flows` are the file, name and environment of each that may run."""
        self._about = beginning(self._run_id, flows, {**self._about, **about})
        try:
            self._record = RecordFile(self._about)
        except OSError as error:
            self._report(error)

    def run_ended(self, result: RunResult) -> None:
        self.release()
        try:
            if self._record:
                self._record.end(*ending(self._about, result))
        except OSError as error:
            self._report(error)

    def _report(self, error: OSError | MemoryError) -> None:
        warn, self._warn = self._warn, None
        if warn:
            warn(f"failed to write history to {history_folder()}: {getattr(error, 'strerror', 'out of memory')}")

    def _line(self, flow: FlowResult, step: StepResult) -> Pieces:
        """In pieces, as joining them would copy a large body once more."""
        optional = self._marks
        if flow.iteration:
            optional += f',"iteration":{flow.iteration}'
        if step.attempts or step.location or step.timeline:
            extras = (("attempts", step.attempts), ("location", step.location), ("timeline", step.timeline))
            optional += "".join(f',"{key}":{to_json(value)}' for key, value in extras if value)
        head = (
            f'{self._head}{quoted_name(flow.name)},"step":{quoted_name(step.name)},"startedAt":"{step.started_at}",'
            f'"durationMs":{step.duration_ms},"status":"{step.status}","file":{quoted_name(flow.file)}{optional},'
        )
        if not step.detail_pieces:
            return [encode(f"{head}{step.detail_json[1:]}\n")]
        first, *rest = step.detail_pieces
        return [encode(head), memoryview(first)[1:], *rest, b"\n"]

    def _append(self, date: str, line: Pieces) -> None:
        if date != self._date:
            self._open(date)
        file = os.fstat(self._descriptor)
        if not file.st_nlink:
            # Someone removed the file, as `git clean` does, and what is written to it now would be lost.
            self._open(date)
            file = os.fstat(self._descriptor)
        if sys.platform == "win32":
            # There, appending is a seek and then a write, and another process may come between the two.
            is_locked = lock(self._descriptor)
            try:
                self._write(line, os.lseek(self._descriptor, 0, os.SEEK_END))
            finally:
                if is_locked:
                    unlock(self._descriptor)
        else:
            self._write(line, file.st_size)

    def _open(self, date: str) -> None:
        self._close_day()
        make_home()
        os.makedirs(history_folder(), 0o700, exist_ok=True)
        self._descriptor = os.open(os.path.join(history_folder(), f"{date}.jsonl"), _APPEND, 0o600)
        self._date, self._end = date, 0
        if self._record:
            self._record.restore()

    def _write(self, line: Pieces, size: int) -> None:
        if size and size != self._end and self._ends_mid_line():
            line = [b"\n", *line]
        # One write to a file that is open for appending is not interleaved with another process's.
        written = _write_at_once(self._descriptor, line)
        if written < sum(map(len, line)):
            raise OSError(0, "only part of a line was written; is the disk full?")
        self._end = size + written

    def _ends_mid_line(self) -> bool:
        """A writer that was killed may have left half a line, which must not take the next one with it."""
        os.lseek(self._descriptor, -1, os.SEEK_END)
        return os.read(self._descriptor, 1) != b"\n"

    def _close_day(self) -> None:
        if self._date:
            os.close(self._descriptor)
            self._date = ""

    def close(self) -> None:
        self.release()
        self._close_day()
        if self._record:
            self._record.close()
            self._record = None
