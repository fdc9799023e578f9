"""`--quiet`: the summary, and one example of each cause of failure with the other places that it struck."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from klaus.core.outcomes import cut
from klaus.core.results import PASSED, SKIPPED
from klaus.core.values import to_json, without_empty
from klaus.report.causes import causes_of
from klaus.report.escape import plural, visible
from klaus.report.run_json import writer as run_json
from klaus.report.shorten import coverage_gaps, shortened
from klaus.report.text import flow_heading, paint, step_lines, summary

if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.results import RunResult
    from klaus.core.values import JsonObject
    from klaus.report.causes import Cause

# The characters for one cause. The list of its other places gets what the example leaves, and the rest are counted.
ROOM_IN_TEXT = 1150
ROOM_IN_JSON = 2400
_LONGEST_BODY = 300
_MOST_REASONS = 5
_MOST_GAPS = 5


def quiet_text(run: RunResult, *, colour: bool, unmasked: bool) -> str:
    blocks = ["".join(_cause_lines(cause, colour, unmasked)) for cause in causes_of(run)]
    if skips := "".join(f"{paint(visible(line), SKIPPED, colour)}\n" for line in _skip_lines(run)):
        blocks.append(skips)
    return "\n".join([*blocks, summary(run, colour=colour, most_gaps=_MOST_GAPS).lstrip("\n")])


def _cause_lines(cause: Cause, colour: bool, unmasked: bool) -> Iterator[str]:
    lines = step_lines(cause.flow, cause.step, colour=colour, unmasked=unmasked, longest_body=_LONGEST_BODY)
    example = f"{flow_heading(cause.flow)}\n{lines}"
    yield example
    if cause.others:
        places, left_out = cause.other_places(ROOM_IN_TEXT - len(example))
        rest = f" and {left_out} more" if left_out else ""
        yield f"  same cause in {plural(len(cause.others), 'more step')}: {visible(', '.join(places))}{rest}\n"


def _skip_lines(run: RunResult) -> Iterator[str]:
    """A run that passed has only its count of skipped steps, unless they are all that it has."""
    if run.status == PASSED and not run.checked_nothing:
        return
    reasons = Counter(step.detail()["error"] for flow in run.flows for step in flow.steps if step.status == SKIPPED)
    for reason, count in reasons.most_common(_MOST_REASONS):
        yield f"SKIP {plural(count, 'step')}: {cut(reason, 200)}"


def quiet_json(run: RunResult, *, unmasked: bool) -> str:
    """It has the shape of the whole JSON, with fewer flows and steps."""
    flows: dict[int, JsonObject] = {}
    for cause in causes_of(run):
        flow = cause.flow
        about = {"name": flow.name, "file": flow.file, "status": flow.status, "durationMs": round(flow.duration_ms)}
        row = without_empty({"iteration": flow.iteration, "row": flow.row})
        flows.setdefault(flow.position, {**about, **row, "steps": []})["steps"].append(_example(cause, run, unmasked))
    tail = run_json.tail(run)
    if run.coverage:
        tail["coverage"] = {**run.coverage, "details": coverage_gaps(run.coverage)[:_MOST_GAPS]}
    return to_json({**run_json.head(run), "quiet": True, "flows": list(flows.values()), **tail})


def _example(cause: Cause, run: RunResult, unmasked: bool) -> JsonObject:
    """History has the headers and the checks that held."""
    step = cause.step.to_object(unmasked=unmasked)
    step["assertions"] = [each for each in step["assertions"] if not each["ok"]]
    step = {**shortened(step), "durationMs": round(cause.step.duration_ms)}
    del step["startedAt"]
    for side in (step[key] for key in ("request", "response") if key in step):
        side.pop("headersOmitted", None)
        del side["headers"]
        if "body" in side:
            side["body"] = cut(side["body"], _LONGEST_BODY)
    if cause.step.history_date:
        reference = {"date": cause.step.history_date, "runId": run.run_id, "step": cause.step.name}
        step["historyRef"] = {**reference, **without_empty({"iteration": cause.flow.iteration})}
    if cause.others:
        places, left_out = cause.other_places(ROOM_IN_JSON - len(to_json(step)))
        step["sameCause"] = {"count": len(cause.others), "places": places, **without_empty({"omitted": left_out})}
    return step
