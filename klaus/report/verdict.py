"""The words with which the HTML report and the job summary open."""

from __future__ import annotations

from klaus.core.results import ERROR, FAILED, PASSED, SKIPPED, STATUSES, WHOLE_RUN
from klaus.report.escape import plural

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.results import FlowResult, RunResult, StepResult


def flow_status(flow: FlowResult) -> str:
    """Nothing is shown as passed in which no step passed."""
    return _shown(flow.status, any(step.status == PASSED for step in flow.steps))


def run_status(run: RunResult) -> str:
    return _shown(run.status, not run.checked_nothing)


def _shown(status: str, has_passed_step: bool) -> str:
    return SKIPPED if status == PASSED and not has_passed_step else status


def headline(run: RunResult) -> str:
    counts = run.summary()
    if run.interrupted:
        return "Interrupted"
    if run.load or run.fuzz:
        return f"{'The load test' if run.load else 'Fuzzing'} {'passed' if run.status == PASSED else 'failed'}"
    if run.status == ERROR and all(flow.name == WHOLE_RUN for flow in run.flows):
        return "Nothing could be run"
    if run.status != PASSED:
        return f"{counts[FAILED] + counts[ERROR]} of {plural(counts['steps'], 'step')} failed"
    if not run.checked_nothing:
        return f"{plural(counts[PASSED], 'step')} passed"
    if counts[SKIPPED] and not counts[PASSED]:
        return "Nothing was checked: every step was skipped"
    return "Nothing was checked"


def counts_line(run: RunResult) -> str:
    counts = run.summary()
    size = f"{plural(counts['flows'], 'flow')}, {plural(counts['steps'], 'step')}"
    tally = ", ".join(f"{counts[status]} {status}" for status in STATUSES if counts[status])
    not_run = f"; {plural(run.not_run, 'flow')} not run" if run.not_run else ""
    return size + (tally and f": {tally}") + not_run + ("; replayed from a recording" if run.is_replay else "")


def failures_first(run: RunResult) -> list[FlowResult]:
    return sorted(run.flows, key=lambda flow: flow.status == PASSED)


def failed_steps(run: RunResult) -> list[tuple[FlowResult, StepResult]]:
    return [(flow, step) for flow in run.flows for step in flow.steps if step.status in (FAILED, ERROR)]
