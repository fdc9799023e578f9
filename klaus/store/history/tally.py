"""What the steps of a run add up to: for the run, and for each flow's rows and steps."""

from __future__ import annotations

from functools import cache
from itertools import groupby

from klaus.core.results import ERROR, FAILED, PASSED, SKIPPED, WHOLE_RUN, without_turns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import TypedDict

    from klaus.core.results import RunResult
    from klaus.core.values import JsonObject

    class StepFigures(TypedDict):
        """Over all the rows and turns in which the step was carried out."""

        runs: int
        failed: int
        retried: int
        medianMs: float

    class FlowFigures(TypedDict):
        """`rows` has ranges of row numbers for each status. A run without a data file has the one row 0."""

        file: str
        name: str
        counts: dict[str, int]
        rows: dict[str, list[list[int]]]
        steps: dict[str, StepFigures]
        values: JsonObject
        notStarted: int


# A step that Ctrl-C or Cancel cut short. It says nothing about the API, so it is not counted as a failure.
INTERRUPTED = "interrupted"
# A row that never started, or did not come to its end.
UNFINISHED = "unfinished"
MOST_ROWS_WITH_VALUES = 2000
_NONE: frozenset[str] = frozenset()


def step_status(status: str, detail: JsonObject) -> str:
    return INTERRUPTED if status == ERROR and detail.get("error") == INTERRUPTED else status


@cache
def _with_status(statuses: frozenset[str], status: str) -> frozenset[str]:
    return statuses | {status}


class _Step:
    __slots__ = ("durations", "failed", "retried")

    def __init__(self) -> None:
        self.durations: list[float] = []
        self.failed = self.retried = 0

    def figures(self) -> StepFigures:
        self.durations.sort()
        median = self.durations[len(self.durations) // 2]
        return {"runs": len(self.durations), "failed": self.failed, "retried": self.retried, "medianMs": median}


class _Flow:
    def __init__(self) -> None:
        self.counts: dict[str, int] = {}
        # Rows with the same statuses share one set.
        self.statuses_of_rows: dict[int, frozenset[str]] = {}
        self.steps: dict[str, _Step] = {}
        self.values: JsonObject = {}
        self.not_started = 0

    def add(self, row: int, name: str, status: str, duration_ms: float, attempts: int | None) -> None:
        self.counts[status] = self.counts.get(status, 0) + 1
        self.statuses_of_rows[row] = _with_status(self.statuses_of_rows.get(row, _NONE), status)
        if status in (SKIPPED, INTERRUPTED):
            return
        if "[" in name:
            name = without_turns(name)
        step = self.steps.get(name) or self.steps.setdefault(name, _Step())
        step.durations.append(duration_ms)
        if status in (FAILED, ERROR):
            step.failed += 1
        if attempts and attempts > 1:
            step.retried += 1


class Tally:
    """Fed from a run's result when it ends, or from its lines while it has no end."""

    def __init__(self) -> None:
        self._flows: dict[tuple[str, str], _Flow] = {}
        # The names of the steps that stand for faults of the whole run, such as "coverage".
        self.faults: list[str] = []

    @classmethod
    def of_result(cls, result: RunResult, names: dict[str, str]) -> Tally:
        """`names` are those of the flows, by file."""
        tally = cls()
        for unit in result.flows:
            if unit.name == WHOLE_RUN:
                tally.faults += [step.name for step in unit.steps if step.status != PASSED]
                continue
            flow, row = tally._flow(unit.file, unit.name), unit.iteration or 0
            for step in unit.steps:
                status = step_status(step.status, dict(step.detail())) if result.interrupted else step.status
                flow.add(row, step.name, status, step.duration_ms, step.attempts)
            if unit.row and len(flow.values) < MOST_ROWS_WITH_VALUES:
                flow.values[str(row)] = unit.row
        for file, iteration in result.not_started:
            flow = tally._flow(file, names.get(file, file))
            flow.statuses_of_rows.setdefault(iteration or 0, _NONE)
            flow.not_started += 1
        return tally

    def add_entry(self, entry: JsonObject) -> None:
        if entry["flow"] == WHOLE_RUN:
            if entry["status"] != PASSED:
                self.faults.append(entry["step"])
            return
        row, attempts = (value if type(value) is int else 0 for value in map(entry.get, ("iteration", "attempts")))
        status, duration_ms = step_status(entry["status"], entry), float(entry.get("durationMs", 0))
        self._flow(str(entry.get("file", "")), entry["flow"]).add(row, entry["step"], status, duration_ms, attempts)

    def _flow(self, file: str, name: str) -> _Flow:
        return self._flows.get((file, name)) or self._flows.setdefault((file, name), _Flow())

    def totals(self) -> JsonObject:
        """`counts` has the steps by status. `flowCount` counts a flow once, however many rows it had."""
        counts: dict[str, int] = {}
        for flow in self._flows.values():
            for status, count in flow.counts.items():
                counts[status] = counts.get(status, 0) + count
        flow_count = sum(1 for flow in self._flows.values() if flow.counts)
        return {"counts": counts, "flowCount": flow_count, "faults": self.faults}

    def flows(self, run_status: str) -> list[FlowFigures]:
        return [
            {
                "file": file,
                "name": name,
                "counts": flow.counts,
                "rows": _rows_by_status(flow.statuses_of_rows, run_status),
                "steps": {name: step.figures() for name, step in flow.steps.items()},
                "values": flow.values,
                "notStarted": flow.not_started,
            }
            for (file, name), flow in self._flows.items()
        ]


def _row_status(statuses: frozenset[str], run_status: str) -> str:
    if ERROR in statuses:
        return ERROR
    if FAILED in statuses:
        return FAILED
    if not statuses or INTERRUPTED in statuses or run_status == UNFINISHED:
        return UNFINISHED
    if SKIPPED in statuses and run_status == INTERRUPTED:
        return UNFINISHED
    if PASSED in statuses:
        return PASSED
    # Where something else failed, it may be the flow that this one needs.
    return SKIPPED if run_status == PASSED else UNFINISHED


def _rows_by_status(statuses_of_rows: dict[int, frozenset[str]], run_status: str) -> dict[str, list[list[int]]]:
    by_status: dict[str, list[list[int]]] = {}
    for statuses, alike in groupby(sorted(statuses_of_rows), statuses_of_rows.__getitem__):
        ranges = by_status.setdefault(_row_status(statuses, run_status), [])
        for row in alike:
            if ranges and ranges[-1][1] == row - 1:
                ranges[-1][1] = row
            else:
                ranges.append([row, row])
    return by_status


def rows_in(ranges: Iterable[list[int]]) -> Iterable[int]:
    return (row for first, last in ranges for row in range(first, last + 1))
