"""Appends a line to `.klaus/history/<UTC date>.jsonl` as each step finishes."""

from __future__ import annotations

import os
from _thread import allocate_lock

from klaus.core.results import Listener
from klaus.core.values import encode, quoted, to_json
from klaus.store.history.ends import note_end
from klaus.store.home import HISTORY_FOLDER, make_home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from klaus.core.results import FlowResult, StepResult
    from klaus.core.values import JsonObject

VERSION = 1
_APPEND = os.O_RDWR | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)


class HistoryWriter(Listener):
    """`marks` are further fields for every line, such as a label. A failure to write is one warning."""

    def __init__(self, run_id: str, marks: JsonObject, warn: Callable[[str], None]) -> None:
        self._head = f'{{"v":{VERSION},"runId":"{run_id}","flow":'
        self._marks = "".join(f',"{key}":{to_json(value)}' for key, value in marks.items() if value)
        self._warn: Callable[[str], None] | None = warn
        self._lock = allocate_lock()
        self._run_id = run_id
        self._dates: set[str] = set()
        self._date = ""
        self._descriptor = -1
        # Where our last line ended. If the file ends elsewhere, someone else has written to it.
        self._end = 0

    def step_finished(self, flow: FlowResult, step: StepResult) -> None:
        try:
            line = self._line(flow, step)
            with self._lock:
                self._append(step.started_at[:10], line)
                step.history_date = self._date
        except (OSError, MemoryError) as error:
            warn, self._warn = self._warn, None
            if warn:
                warn(f"failed to write history to {HISTORY_FOLDER}: {getattr(error, 'strerror', 'out of memory')}")

    def _line(self, flow: FlowResult, step: StepResult) -> bytes:
        optional = self._marks
        if flow.iteration:
            optional += f',"iteration":{flow.iteration}'
        if step.attempts or step.location or step.timeline:
            extras = (("attempts", step.attempts), ("location", step.location), ("timeline", step.timeline))
            optional += "".join(f',"{key}":{to_json(value)}' for key, value in extras if value)
        head = encode(
            f'{self._head}{quoted(flow.name)},"step":{quoted(step.name)},"startedAt":"{step.started_at}",'
            f'"durationMs":{step.duration_ms},"status":"{step.status}","file":{quoted(flow.file)}{optional},'
        )
        return b"".join((head, memoryview(encode(step.detail_json))[1:], b"\n"))

    def _append(self, date: str, line: bytes) -> None:
        if date != self._date:
            self.close()
            make_home()
            os.makedirs(HISTORY_FOLDER, 0o700, exist_ok=True)
            self._descriptor = os.open(os.path.join(HISTORY_FOLDER, f"{date}.jsonl"), _APPEND, 0o600)
            self._date, self._end = date, 0
            self._dates.add(date)
        size = os.lseek(self._descriptor, 0, os.SEEK_END)
        if size and size != self._end and self._ends_mid_line():
            line = b"\n" + line
        # One write to a file that is open for appending is not interleaved with another process's.
        written = os.write(self._descriptor, line)
        if written < len(line):
            raise OSError(0, "only part of a line was written; is the disk full?")
        self._end = size + written

    def _ends_mid_line(self) -> bool:
        """A writer that was killed may have left half a line, which must not take the next one with it."""
        os.lseek(self._descriptor, -1, os.SEEK_END)
        return os.read(self._descriptor, 1) != b"\n"

    def run_ended(self, status: str) -> None:
        note_end(self._dates, self._run_id, status)

    def close(self) -> None:
        if self._date:
            os.close(self._descriptor)
            self._date = ""
