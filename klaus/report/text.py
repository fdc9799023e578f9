"""A run as text for people, a line per step as it finishes."""

from __future__ import annotations

from _thread import allocate_lock

from klaus.core.outcomes import cut
from klaus.core.results import ERROR, FAILED, PASSED, SKIPPED, STATUSES, Listener
from klaus.core.values import MISSING, to_json
from klaus.report.escape import plural, visible
from klaus.report.shorten import (
    LIMIT,
    LONGEST_MESSAGE,
    beyond_the_error,
    coverage_gaps,
    error_message,
    failed_assertions,
    omitted_line,
    what_came_back,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from klaus.core.outcomes import StoredOutcome
    from klaus.core.results import Detail, FlowResult, RunResult, StepResult
    from klaus.core.values import Json, JsonObject

_LABELS = {PASSED: "PASS", FAILED: "FAIL", ERROR: "ERROR", SKIPPED: "SKIP"}
_COLOURS = {PASSED: 32, FAILED: 31, ERROR: 31, SKIPPED: 33}
_LONGEST_ROW = 200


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
        heading = flow_heading(flow)
        lines = step_lines(flow, step, colour=self._colour, unmasked=self._unmasked)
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


def flow_heading(flow: FlowResult) -> str:
    return visible(f"{flow.name} ({flow.file}){flow.iteration_suffix}" if flow.file else flow.name)


def step_lines(flow: FlowResult, step: StepResult, *, colour: bool, unmasked: bool, longest_body: int = LIMIT) -> str:
    if step.status == PASSED:
        return paint(f"  PASS {visible(step.name)}{'' if step.is_idle else _figures(step)}", PASSED, colour) + "\n"
    detail = step.detail(unmasked=unmasked)
    head = f"{_LABELS[step.status]} {step.name}"
    if step.status in (ERROR, SKIPPED):
        head += f": {error_message(detail)}"
    elif step.http_status or step.duration_ms:
        head += _figures(step)
    first = paint(f"  {visible(head)}", step.status, colour) + "\n"
    if step.status == SKIPPED:
        return first
    return first + "".join(f"    {visible(line)}\n" for line in _explanation(flow, step, detail, longest_body))


def _figures(step: StepResult) -> str:
    attempts = f", {step.attempts} attempts" if (step.attempts or 0) > 1 else ""
    # A result that was read back from JSON has neither the start nor the status of a step that passed.
    if not step.started_at:
        return f" ({round(step.duration_ms)}ms)"
    return f" ({step.http_status or '-'}, {round(step.duration_ms)}ms{attempts})"


def _explanation(flow: FlowResult, step: StepResult, detail: Detail, longest_body: int) -> Iterator[str]:
    failed, omitted = failed_assertions(detail)
    for each in beyond_the_error(failed, detail):
        yield from _assertion_lines(each)
    if omitted:
        yield omitted_line(omitted)
    locations = dict.fromkeys(each["location"] for each in failed if "location" in each)
    if places := ", ".join(locations) or step.location:
        yield f"at {places}"
    if flow.row:
        yield f"row: {cut(to_json(flow.row), _LONGEST_ROW)}"
    yield from what_came_back(detail, longest_body)
    yield from (f"hint: {hint}" for hint in detail.get("hints", ()))


def _assertion_lines(assertion: StoredOutcome) -> Iterator[str]:
    yield cut(assertion.get("brief") or assertion["message"], LONGEST_MESSAGE)
    for difference in assertion.get("differences", ()):
        expected, actual = _side(difference.get("expected", MISSING)), _side(difference.get("actual", MISSING))
        yield f"  {difference['path']}: expected {expected} but got {actual}"


def _side(value: Json) -> str:
    return "nothing" if value is MISSING else cut(to_json(value), 80)


def summary(run: RunResult, *, colour: bool, most_gaps: int = 20) -> str:
    counts = run.summary()
    parts = [f"{counts[status]} {status}" for status in STATUSES if counts[status] or status == PASSED]
    line = f"{plural(counts['flows'], 'flow')}, {plural(counts['steps'], 'step')}: {', '.join(parts)}"
    line += f" ({round(run.duration_ms)}ms)"
    if run.not_run:
        line += f"; {plural(run.not_run, 'flow')} not run"
    if run.is_replay:
        line += "; replayed"
    if run.checked_nothing:
        line += "; nothing was checked"
    # What one shard misses, another may cover.
    coverage = _coverage_lines(run.coverage, most_gaps if run.shard == (1, 1) else 0) if run.coverage else ()
    status = SKIPPED if run.checked_nothing else run.status
    return "\n" + "".join(f"{visible(each)}\n" for each in coverage) + f"{paint(line, status, colour)}\n"


def _coverage_lines(coverage: JsonObject, most_gaps: int) -> Iterator[str]:
    operations, statuses = coverage["operations"], coverage["statuses"]
    yield (
        f"OpenAPI coverage: {operations['hit']} of {plural(operations['total'], 'operation')} "
        f"({coverage['percent']:g}%), {statuses['hit']} of {statuses['total']} statuses"
    )
    gaps = coverage_gaps(coverage)
    for each in gaps[:most_gaps]:
        hit, missed = (", ".join(map(str, each[key])) or "none" for key in ("statusesHit", "statusesMissed"))
        yield f"  {each['method']} {each['path']}: " + (f"hit {hit}; missed {missed}" if each["hits"] else "missed")
    if len(gaps) > most_gaps > 0:
        yield f"  and {len(gaps) - most_gaps} more with gaps; the json and html reports list them all"
    yield ""
