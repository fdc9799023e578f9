"""A run as text for people, a line per step as it finishes."""

from __future__ import annotations

from _thread import allocate_lock

from klaus.core.results import ERROR, FAILED, PASSED, SKIPPED, Listener
from klaus.core.values import to_json
from klaus.report.escape import plural, visible
from klaus.report.shorten import LIMIT, coverage_gaps, cut, cut_message, failed_assertions, omitted_line, what_came_back

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from klaus.core.results import FlowResult, RunResult, StepResult
    from klaus.core.values import JsonObject

_LABELS = {PASSED: "PASS", FAILED: "FAIL", ERROR: "ERROR", SKIPPED: "SKIP"}
_COLOURS = {PASSED: 32, FAILED: 31, ERROR: 31, SKIPPED: 33}
_MOST_MISSED_LISTED = 20


def paint(text: str, status: str, colour: bool) -> str:
    return f"\x1b[{_COLOURS[status]}m{text}\x1b[0m" if colour else text


class TextOutput(Listener):
    """Flows appear in input order: the earliest unfinished one live, and later ones once it is done."""

    def __init__(self, write: Callable[[str], None], *, colour: bool, unmasked: bool) -> None:
        self._write = write
        self._colour = colour
        self._unmasked = unmasked
        self._lock = allocate_lock()
        self._live_position = 0
        self._waiting: dict[int, list[tuple[str, str]]] = {}
        self._finished: set[int] = set()
        self._heading = ""

    def step_finished(self, flow: FlowResult, step: StepResult) -> None:
        heading = visible(f"{flow.name} ({flow.file}){flow.iteration_suffix}" if flow.file else flow.name)
        lines = self._lines(step)
        with self._lock:
            if flow.position <= self._live_position:
                self._print(heading, lines)
            else:
                self._waiting.setdefault(flow.position, []).append((heading, lines))

    def flow_finished(self, flow: FlowResult) -> None:
        with self._lock:
            self._finished.add(flow.position)
            while self._live_position in self._finished:
                self._finished.remove(self._live_position)
                self._live_position += 1
                for heading, lines in self._waiting.pop(self._live_position, ()):
                    self._print(heading, lines)

    def _print(self, heading: str, lines: str) -> None:
        self._write(lines if heading == self._heading else f"\n{heading}\n{lines}")
        self._heading = heading

    def _lines(self, step: StepResult) -> str:
        detail = {} if step.status == PASSED else step.detail(unmasked=self._unmasked)
        head = f"{_LABELS[step.status]} {step.name}"
        if step.status in (ERROR, SKIPPED):
            # A wrong status is the likelier cause of an error than the capture that then missed.
            cause = "".join(f"{a['message']}; " for a in detail["assertions"] if a["kind"] == "status" and not a["ok"])
            head += f": {cause}{cut(detail['error'], 2 * LIMIT)}"
        elif step.http_status or step.duration_ms or step.status == PASSED:
            attempts = f", {step.attempts} attempts" if (step.attempts or 0) > 1 else ""
            head += f" ({step.http_status or '-'}, {round(step.duration_ms)}ms{attempts})"
        first = paint(f"  {visible(head)}", step.status, self._colour) + "\n"
        if step.status in (PASSED, SKIPPED):
            return first
        return first + "".join(f"    {visible(line)}\n" for line in _explanation(step, detail))


def _explanation(step: StepResult, detail: JsonObject) -> Iterator[str]:
    failed, omitted = failed_assertions(detail)
    for each in (each for each in failed if step.status != ERROR or each["kind"] != "status"):
        yield cut_message(each.get("brief") or each["message"])
        for difference in each.get("differences", ()):
            expected, actual = (
                cut(to_json(difference[key]), 80) if key in difference else "nothing" for key in ("expected", "actual")
            )
            yield f"  {difference['path']}: expected {expected} but got {actual}"
    if omitted:
        yield omitted_line(omitted)
    locations = [each["location"] for each in failed if "location" in each] or [step.location]
    if any(locations):
        yield f"at {', '.join(dict.fromkeys(locations))}"
    yield from what_came_back(detail, [each["message"] for each in failed])
    yield from (f"hint: {hint}" for hint in detail.get("hints", ()))


def summary(run: RunResult, *, colour: bool) -> str:
    counts = run.summary()
    parts = [
        f"{counts[status]} {status}"
        for status in (PASSED, FAILED, ERROR, SKIPPED)
        if counts[status] or status == PASSED
    ]
    line = f"{plural(counts['flows'], 'flow')}, {plural(counts['steps'], 'step')}: {', '.join(parts)}"
    notes = f"; {plural(run.not_run, 'flow')} not run" if run.not_run else ""
    notes += "; replayed" if run.is_replay else ""
    coverage = "".join(f"{visible(each)}\n" for each in _coverage_lines(run.coverage)) if run.coverage else ""
    return f"\n{coverage}{paint(f'{line} ({round(run.duration_ms)}ms){notes}', run.status, colour)}\n"


def _coverage_lines(coverage: JsonObject) -> Iterator[str]:
    operations, statuses = coverage["operations"], coverage["statuses"]
    yield (
        f"OpenAPI coverage: {operations['hit']} of {plural(operations['total'], 'operation')} "
        f"({coverage['percent']:g}%), {statuses['hit']} of {statuses['total']} statuses"
    )
    gaps = coverage_gaps(coverage)
    for each in gaps[:_MOST_MISSED_LISTED]:
        hit, missed = (", ".join(map(str, each[key])) or "none" for key in ("statusesHit", "statusesMissed"))
        yield f"  {each['method']} {each['path']}: " + (f"hit {hit}; missed {missed}" if each["hits"] else "missed")
    if len(gaps) > _MOST_MISSED_LISTED:
        yield f"  and {len(gaps) - _MOST_MISSED_LISTED} more with gaps; --json lists them all"
    yield ""
