"""The words with which the HTML report and the job summary open."""

from __future__ import annotations

from typing import TYPE_CHECKING

from klaus.report.escape import plural
from klaus.results import ERROR, FAILED, PASSED, STATUSES

if TYPE_CHECKING:
    from klaus.results import FlowResult, RunResult, StepResult


def headline(run: RunResult) -> str:
    counts = run.summary()
    if run.interrupted:
        return "Interrupted"
    if run.status != PASSED:
        return f"{counts[FAILED] + counts[ERROR]} of {plural(counts['steps'], 'step')} failed"
    return f"{plural(counts[PASSED], 'step')} passed" if counts[PASSED] else "Every step was skipped"


def counts_line(run: RunResult) -> str:
    counts = run.summary()
    parts = [f"{counts[status]} {status}" for status in STATUSES if counts[status]]
    not_run = f"; {plural(run.not_run, 'flow')} not run" if run.not_run else ""
    return f"{plural(counts['flows'], 'flow')}, {plural(counts['steps'], 'step')}: {', '.join(parts)}{not_run}"


def failed_steps(run: RunResult) -> list[tuple[FlowResult, StepResult]]:
    return [(flow, step) for flow in run.flows for step in flow.steps if step.status in (FAILED, ERROR)]
