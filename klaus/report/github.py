"""For GitHub Actions: the job summary in Markdown, and workflow commands that annotate the failing lines."""

from __future__ import annotations

import os
import re
from itertools import islice
from typing import TYPE_CHECKING

from klaus.core.files import relative_path
from klaus.core.outcomes import cut
from klaus.core.results import PASSED, SKIPPED
from klaus.flow.project import Project
from klaus.report.escape import plural, visible
from klaus.report.excerpts import split_location
from klaus.report.shorten import (
    LONGEST_MESSAGE,
    coverage_gaps,
    error_message,
    exchange_line,
    failed_assertions,
    failure_messages,
)
from klaus.report.verdict import counts_line, failed_steps, failures_first, flow_status, headline, run_status

if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.results import FlowResult, RunResult, StepResult
    from klaus.core.values import JsonObject

# GitHub shows ten errors for a step, and drops a summary above 1 MiB.
MOST_ANNOTATIONS = 10
MOST_FAILURES = 50
MOST_ROWS = 200
_LONGEST_FAILURE = 3000
_LONGEST_NAME = 100
_IN_MESSAGE = {ord("%"): "%25", ord("\r"): "%0D", ord("\n"): "%0A"}
_IN_PROPERTY = {**_IN_MESSAGE, ord(":"): "%3A", ord(","): "%2C"}


def render(run: RunResult) -> Iterator[str]:
    yield f"## {_sign(run_status(run))} klaus: {headline(run)}\n\n{counts_line(run)} ({run.duration_ms:.0f} ms)\n\n"
    failures = failed_steps(run)
    yield from (_failure(flow, step) for flow, step in failures[:MOST_FAILURES])
    if len(failures) > MOST_FAILURES:
        yield f"And {plural(len(failures) - MOST_FAILURES, 'more failure')}.\n\n"
    if run.coverage:
        yield from _coverage(run.coverage)
    rows = [_flow_row(flow) for flow in failures_first(run)]
    yield from _folded_table(plural(len(rows), "flow"), "Flow | File | Steps | Time", rows)


def workflow_commands(run: RunResult) -> str:
    """Lines for stderr, which the runner reads as it does stdout."""
    root = os.environ.get("GITHUB_WORKSPACE") or Project().root
    found = (each for flow, step in failed_steps(run) for each in _annotations_of(flow, step, root))
    return "".join(islice(found, MOST_ANNOTATIONS))


def _annotations_of(flow: FlowResult, step: StepResult, root: str) -> Iterator[str]:
    detail = step.detail()
    by_location = {step.location: [error_message(detail)]} if "error" in detail else {}
    for each in failed_assertions(detail)[0]:
        by_location.setdefault(each.get("location", step.location), []).append(cut(each["message"], LONGEST_MESSAGE))
    for location, messages in by_location.items():
        properties = {**_place(location, root), "title": f"{flow.title} > {step.name}"}
        listed = ",".join(f"{name}={visible(value).translate(_IN_PROPERTY)}" for name, value in properties.items())
        message = "\n".join(map(visible, messages)).translate(_IN_MESSAGE)
        yield f"::error {listed}::{message}\n"


def _place(location: str | None, root: str) -> dict[str, str]:
    if not location:
        return {}
    file, line = split_location(location)
    return {"file": relative_path(os.path.realpath(file), os.path.realpath(root)), "line": str(line)}


def _sign(status: str) -> str:
    return {PASSED: "✅", SKIPPED: "⚪"}.get(status, "❌")


def _flow_row(flow: FlowResult) -> str:
    name = f"{_sign(flow_status(flow))} {_cell(flow.title)}"
    return f"{name} | {_cell(flow.file)} | {len(flow.steps)} | {flow.duration_ms:.0f} ms"


def _failure(flow: FlowResult, step: StepResult) -> str:
    detail = step.detail()
    lines = failure_messages(detail, with_location=True)
    if "error" in detail and step.location:
        lines.append(f"at {step.location}")
    lines += detail.get("output", ())
    if "response" in detail:
        lines.append(exchange_line(detail))
    text = cut("\n".join(map(visible, lines)), _LONGEST_FAILURE)
    fence = _ticks_for(text).ljust(3, "`")
    return f"### {_code(flow.title)} › {_code(step.name)}\n\n{fence}text\n{text}\n{fence}\n\n"


def _coverage(coverage: JsonObject) -> Iterator[str]:
    operations = coverage["operations"]
    covered = f"{operations['hit']} of {plural(operations['total'], 'operation')}"
    yield f"### OpenAPI coverage: {coverage['percent']:g}% ({covered})\n\n"
    rows = [
        f"{_cell(each['method'] + ' ' + each['path'])} | {each['hits']} | {_cell(', '.join(each['statusesMissed']))}"
        for each in coverage_gaps(coverage)
    ]
    if rows:
        yield from _folded_table(f"{plural(len(rows), 'operation')} with gaps", "Operation | Calls | Not seen", rows)


def _folded_table(title: str, headings: str, rows: list[str]) -> Iterator[str]:
    yield f"<details><summary>{title}</summary>\n\n| {headings} |\n{'|---' * (headings.count('|') + 1)}|\n"
    yield from (f"| {row} |\n" for row in rows[:MOST_ROWS])
    if len(rows) > MOST_ROWS:
        yield f"\nAnd {len(rows) - MOST_ROWS} more.\n"
    yield "\n</details>\n\n"


def _ticks_for(text: str) -> str:
    return "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)


def _code(text: str) -> str:
    """Inside a code span nothing is markup, a link or a mention."""
    text = cut(visible(text), _LONGEST_NAME)
    return f"{_ticks_for(text)} {text} {_ticks_for(text)}" if text else ""


def _cell(text: str) -> str:
    return _code(text).replace("|", "\\|")
