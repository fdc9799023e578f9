"""The runs in history. One that has no end, or no record at all, is worked out from its steps."""

from __future__ import annotations

import threading
import time
from collections import Counter
from itertools import islice
from typing import TYPE_CHECKING

from klaus.app.ui.refusals import NotFoundError
from klaus.app.ui.runs.known import KnownRun, status_of_flows
from klaus.app.ui.steps import summaries
from klaus.core.results import ERROR, FAILED, PASSED
from klaus.core.values import encode
from klaus.store.history.files import dates, ends_without_records, line_text
from klaus.store.history.index import DayIndex, entries_at
from klaus.store.history.runs import RUNNING, UNCONFIRMED, RunRecord, record_paths
from klaus.store.history.tally import INTERRUPTED, UNFINISHED, Tally

if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.values import JsonObject
    from klaus.store.history.files import Place
    from klaus.store.history.index import Span
    from klaus.store.history.reader import Head

# A run's card in a list shows its latest steps and its first failures. The run's own screen has them all.
LATEST_STEPS = FIRST_FAILURES = 20
_STEPS_AT_ONCE = 2000
_MOST_REMEMBERED = 2000
_POLL_S = 0.2
_MARKS = ("runId", "startedAt", "label", "source", "replayed")


class PastRun(KnownRun):
    def __init__(self, history: PastRuns, run_id: str, date: str, record: RunRecord | None) -> None:
        self._history = history
        self._id = run_id
        self._date = date
        self._record = record
        self._tally = Tally()
        self._tallied: dict[str, int] = {}
        self._tallying = threading.Lock()
        self._request: JsonObject | None = None
        self.about = record.about if record else self._about_from_steps()

    def _about_from_steps(self) -> JsonObject:
        first = next((entry for _, place in self._lines({}) for entry in entries_at([place])), {})
        names = {line_text(name) for span in self._history.spans(self._id, self._date) for name in span.flows}
        flows = [("", name, "") for name in sorted(names - {"(run)"})]
        return {"startedAt": self._date, **{name: first[name] for name in _MARKS if name in first}, "flows": flows}

    def _lines(self, read: dict[str, int]) -> Iterator[tuple[Head, Place]]:
        """Those beyond `read`, which holds an offset for each day and is moved on."""
        for span in self._history.spans(self._id, self._date):
            for head, place in span.lines(read.get(span.date, 0)):
                read[span.date] = place[2] + place[3]
                yield head, place

    def _so_far(self) -> Tally:
        for entry in entries_at([place for _, place in self._lines(self._tallied)]):
            self._tally.add_entry(entry)
        return self._tally

    def outcome(self) -> JsonObject:
        if self._record:
            self._record.refresh()
            if self._record.outcome:
                return self._record.outcome
        with self._tallying:
            totals = self._so_far().totals()
        return {**totals, "status": self._record.state if self._record else self._status_without_record(totals)}

    def _status_without_record(self, totals: JsonObject) -> str:
        if INTERRUPTED in totals["faults"]:
            return INTERRUPTED
        failure = next((status for status in (ERROR, FAILED) if status in totals["counts"]), None)
        return failure or self._history.ends(self._date).get(self._id) or (ERROR if totals["faults"] else UNCONFIRMED)

    def figures(self) -> JsonObject:
        status = self.outcome()["status"]
        if self._record and self._record.outcome:
            return self._record.figures()
        with self._tallying:
            return {"flows": self._tally.flows(status if status in (PASSED, FAILED, ERROR) else UNFINISHED)}

    def summary(self) -> JsonObject:
        """A single request may assert nothing, so its colour follows the HTTP status."""
        found = super().summary()
        if found.get("source") != "single" or found["status"] == RUNNING:
            return found
        if self._request is None:
            self._request = next((step for step in self.some_steps()[::-1] if "url" in step), {})
        is_refused = found["status"] == PASSED and self._request.get("httpStatus", 0) >= 400
        return {**found, "request": self._request, "status": FAILED if is_refused else found["status"]}

    def summary_for(self, flow_name: str) -> JsonObject | None:
        """With the status and counts of that flow alone; None if it had no part in the run."""
        found, flows = self.summary(), [flow for flow in self.flows() if flow["name"] == flow_name]
        if len(self.about["flows"]) == 1:
            return found
        if not flows:
            return None
        counts = sum((Counter(flow["counts"]) for flow in flows), Counter[str]())
        own = {"name": flow_name, "counts": dict(counts), "notStarted": sum(flow["notStarted"] for flow in flows)}
        return {**found, **own, "status": status_of_flows(flows, found["status"]), "faults": [], "leftOutCount": 0}

    def some_steps(self, flow_name: str | None = None, *, only_failures: bool = False) -> list[JsonObject]:
        lines = [line for line in self._lines({}) if flow_name is None or line[0][1] == encode(flow_name)]
        failures = (place for head, place in lines if head[3] in (b"failed", b"error"))
        is_whole = not only_failures or self.about.get("source") == "single"
        latest = [place for _, place in lines[-LATEST_STEPS:]] if is_whole else []
        return list(summaries(entries_at(sorted({*islice(failures, FIRST_FAILURES), *latest}))))

    def follow(self) -> Iterator[JsonObject]:
        yield self.opening()
        read: dict[str, int] = {}
        while True:
            # Asked before the steps are read, so that none of the last ones is missed.
            run = self.summary()
            new_steps = summaries(entries_at([place for _, place in self._lines(read)]))
            while steps := list(islice(new_steps, _STEPS_AT_ONCE)):
                yield {"run": run, "steps": steps}
            if run["status"] != RUNNING:
                break
            # Writing is how the server learns that the page has gone.
            yield {"run": run, "steps": []}
            time.sleep(_POLL_S)
        yield self.closing()


class PastRuns:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._days: dict[str, DayIndex] = {}
        # By the path of the record, or else by where the steps are.
        self._runs: dict[str | Span, PastRun] = {}
        self._ends: dict[str, tuple[float, dict[str, str]]] = {}

    def _spans_of_day(self, date: str) -> dict[bytes, Span]:
        with self._lock:
            return self._days.setdefault(date, DayIndex(date)).spans()

    def spans(self, run_id: str, first_date: str) -> list[Span]:
        """A run goes on into each following day that has steps of it."""
        found = []
        for date in dates():
            if date >= first_date:
                if span := self._spans_of_day(date).get(encode(run_id)):
                    found.append(span)
                elif date > first_date:
                    break
        return found

    def ends(self, date: str) -> dict[str, str]:
        """Read at most once a second, as each run of a day that klaus 1.0 wrote asks for them."""
        if time.monotonic() > self._ends.get(date, (0, {}))[0]:
            self._ends[date] = time.monotonic() + 1, ends_without_records(date)
        return self._ends[date][1]

    def newest_first(self, before: str = "", flow: str | None = None, *, failed: bool = False) -> Iterator[PastRun]:
        """With `failed`, some of them may still have passed."""
        days = sorted({*dates(), *dates(".runs")})
        for position, date in reversed(list(enumerate(days))):
            if before and date > before[:10]:
                continue
            for order, run_id, source in self._runs_of_day(date, days[position - 1] if position else None):
                if before and order >= before:
                    continue
                if not isinstance(source, str) and not _may_match(source, flow, failed):
                    continue
                run = self._run(run_id, date, source)
                if run and (flow is None or any(name == flow for _, name, _ in run.about["flows"])):
                    yield run

    def with_records(self) -> Iterator[PastRun]:
        """Newest first. This reads no steps."""
        for date in reversed(dates(".runs")):
            yield from filter(None, (self._run(run_id, date, path) for run_id, path in record_paths(date).items()))

    def _runs_of_day(self, date: str, day_before: str | None) -> list[tuple[str, str, str | Span]]:
        """Newest first: each one's place in that order, its id, and its record's path or else its steps."""
        with self._lock:
            spans = list(self._spans_of_day(date).values())
        # Listed after the steps, since a record is written before them.
        paths = record_paths(date)
        runs: list[tuple[str, str, str | Span]] = [(_order(date, path), key, path) for key, path in paths.items()]
        unrecorded = [(run_id, span) for span in spans if (run_id := line_text(span.run_id)) not in paths]
        if unrecorded and day_before:
            begun_earlier = {*record_paths(day_before), *map(line_text, list(self._spans_of_day(day_before)))}
            unrecorded = [(run_id, span) for run_id, span in unrecorded if run_id not in begun_earlier]
        runs += [(span.started_at, run_id, span) for run_id, span in unrecorded]
        return sorted(runs, key=lambda run: run[:2], reverse=True)

    def _run(self, run_id: str, date: str, source: str | Span) -> PastRun | None:
        with self._lock:
            if source not in self._runs:
                record = RunRecord(source) if isinstance(source, str) else None
                if record and not record.about:
                    return None
                if len(self._runs) >= _MOST_REMEMBERED:
                    self._runs.clear()
                self._runs[source] = PastRun(self, run_id, date, record)
            return self._runs[source]

    def find(self, run_id: str) -> PastRun:
        for date in reversed(dates(".runs")):
            if (path := record_paths(date).get(run_id)) and (run := self._run(run_id, date, path)):
                return run
        first = None
        for date in reversed(dates()):
            span = self._spans_of_day(date).get(encode(run_id))
            if first and not span:
                break
            first = span
        if first and (run := self._run(run_id, first.date, first)):
            return run
        raise NotFoundError("this run is not in history")

    def page(self, query: dict[str, str], size: int) -> JsonObject:
        """A page never ends between runs that started together, so going on before `nextBefore` loses none."""
        flow, label, failed = query.get("flow"), query.get("label"), "failed" in query
        taken: list[JsonObject] = []
        for run in self.newest_first(query.get("before", ""), flow, failed=failed):
            if label not in (None, run.about.get("label")):
                continue
            found = run.summary() if flow is None else run.summary_for(flow)
            if not found or (failed and not _has_failure(found)):
                continue
            if len(taken) >= size and found["startedAt"] != taken[-1]["startedAt"]:
                return {"runs": taken, "nextBefore": taken[-1]["startedAt"]}
            taken.append(found)
        return {"runs": taken}


def _order(date: str, record_path: str) -> str:
    """The run's `startedAt`, from the name of its record."""
    clock = record_path[record_path.rindex(".runs") + len(".runs/") :].partition("-")[0]
    return f"{date}T{clock[:2]}:{clock[2:4]}:{clock[4:]}"


def _may_match(span: Span, flow: str | None, failed: bool) -> bool:
    """Spares working out a run from its steps. One that went on past midnight may match in its later part."""
    if span.started_at[11:13] == "23":
        return True
    has_flow = flow is None or encode(flow) in span.flows
    return has_flow and (not failed or span.has_failure or b"(single)" in span.flows)


def _has_failure(run: JsonObject) -> bool:
    return run["status"] in (FAILED, ERROR) or FAILED in run["counts"] or ERROR in run["counts"]
