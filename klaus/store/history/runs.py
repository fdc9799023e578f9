"""Reads the records of runs, and tells from them which flows and rows did not pass when they last ran."""

from __future__ import annotations

import os
from contextlib import suppress
from itertools import islice

from klaus.core.results import PASSED, SKIPPED
from klaus.core.values import parse_json
from klaus.store.history.files import dates, line_text
from klaus.store.history.locks import try_lock, unlock
from klaus.store.history.record import RECORD_VERSION, records_folder
from klaus.store.history.tally import UNFINISHED, rows_in
from klaus.store.home import base_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.values import JsonObject

# How many of the latest runs are looked at to find a flow's last one.
MOST_RUNS_SEARCHED = 1000
_LONGEST_RUN_DAYS = 3
# The states of a run that has no end.
RUNNING, KILLED, UNCONFIRMED = "running", "killed", "unconfirmed"


class RunRecord:
    """`about` is the first line of the file, and `outcome` the second. Each is empty until it has been written."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.about: JsonObject = {}
        self.outcome: JsonObject = {}
        self.state = RUNNING
        self.refresh()

    def refresh(self) -> None:
        if not self.about:
            [about] = self._lines(1)
            if about.get("v") == RECORD_VERSION and {"runId", "startedAt", "flows"} <= about.keys():
                self.about = about
        if self.about and not self.outcome and self.state != KILLED:
            # The lock is taken before the first line and released after the last. Looking at it between the two
            # readings keeps a run that begins or ends meanwhile from being taken for a killed one.
            is_alive = _is_locked(self.path)
            about, self.outcome = self._lines(2)
            if about and not is_alive:
                self.state = UNCONFIRMED if about.get("unlocked") else KILLED

    def figures(self) -> JsonObject:
        """The third line: `flows`, and `load` or `fuzz`."""
        return self._lines(3)[2]

    def _lines(self, count: int) -> list[JsonObject]:
        found: list[JsonObject] = []
        with suppress(OSError, ValueError), open(self.path, "rb") as file:
            for line in islice(file, count):
                if isinstance(value := parse_json(line_text(line), trusted=True), dict):
                    found.append(value)
        return found + [{} for _ in range(count - len(found))]


def _is_locked(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        if not try_lock(file.fileno(), shared=True):
            return True
        unlock(file.fileno())
    return False


def record_paths(date: str) -> dict[str, str]:
    """By run id, newest first."""
    folder = records_folder(date)
    with suppress(OSError):
        names = sorted((name for name in os.listdir(folder) if name.endswith(".jsonl")), reverse=True)
        return {name.partition("-")[2].removesuffix(".jsonl"): os.path.join(folder, name) for name in names}
    return {}


def latest_records() -> Iterator[RunRecord]:
    """Newest first."""
    records = (RunRecord(path) for date in reversed(dates(".runs")) for path in record_paths(date).values())
    return (record for record in records if record.about)


def record_of(entry: JsonObject) -> RunRecord | None:
    """The record of the run that a step belongs to."""
    earlier_days = [date for date in dates(".runs") if date <= entry["startedAt"][:10]]
    for date in reversed(earlier_days[-_LONGEST_RUN_DAYS:]):
        if path := record_paths(date).get(entry.get("runId", "")):
            return RunRecord(path)
    return None


def about_run_of(entry: JsonObject) -> JsonObject:
    """It is empty for a run that has no record."""
    record = record_of(entry)
    return record.about if record else {}


def environment_of(about: JsonObject, file: str) -> str | None:
    """The name of the environment that a flow ran in; None if the record does not say."""
    names: dict[str, str] = {each: name for each, _, name in about.get("flows", ())}
    # The flows that fuzzing writes are not listed, but its run has only one environment.
    return next(iter(names.values())) if len(names) == 1 else names.get(file)


def network_of(about: JsonObject, entry: JsonObject) -> JsonObject | None:
    """The network settings with which a step was sent."""
    by_environment: dict[str | None, JsonObject] = about.get("network", {})
    return by_environment.get(environment_of(about, entry.get("file", "")))


def absolute_path(about: JsonObject, path: str) -> str:
    """Resolves a path from a run's record or steps, which is relative to the folder that the run was in."""
    return os.path.abspath(os.path.join(base_folder(), about.get("folder", ""), path))


def is_a_test(about: JsonObject) -> bool:
    """Whether the run's verdicts are those of the user's flows, as they run by themselves."""
    return about.get("source") not in ("single", "fuzz", "load")


def unpassed_units() -> dict[tuple[str, str | None], set[int | None]]:
    """By absolute flow file and data file: the rows whose last run did not pass. Without data, the one row is None."""
    has_passed: dict[tuple[str, str | None], dict[int, bool]] = {}
    # Each data file's size at its latest run. Rows beyond it are left out, since a deleted row could never pass.
    row_counts: dict[str | None, int] = {}
    for record in islice(latest_records(), MOST_RUNS_SEARCHED):
        about = record.about
        if not is_a_test(about) or (record.state == RUNNING and not record.outcome):
            continue
        data = absolute_path(about, about["data"]) if "data" in about else None
        row_count = row_counts.setdefault(data, about.get("rows", 0))
        # A replay, or a part of a flow, can pass where the whole would fail against the service.
        can_clear = not (about.get("replayed") or about.get("until"))
        for file, status, ranges in _row_statuses(record):
            is_pass = status in (PASSED, SKIPPED)
            if can_clear or not is_pass:
                rows = has_passed.setdefault((absolute_path(about, file), data), {})
                rows.update({row: is_pass for row in rows_in(ranges) if row <= row_count and row not in rows})
    unpassed = {key: {row or None for row, is_pass in rows.items() if not is_pass} for key, rows in has_passed.items()}
    return {key: rows for key, rows in unpassed.items() if rows}


def _row_statuses(record: RunRecord) -> Iterator[tuple[str, str, list[list[int]]]]:
    if record.outcome:
        for flow in record.figures().get("flows", ()):
            yield from ((flow["file"], status, ranges) for status, ranges in flow["rows"].items())
    else:
        row_count = record.about.get("rows", 0)
        yield from ((file, UNFINISHED, [[min(1, row_count), row_count]]) for file, _, _ in record.about["flows"])
