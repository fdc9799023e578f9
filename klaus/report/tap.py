"""TAP version 13: a line per step."""

from __future__ import annotations

import re

from klaus.core.results import NOTHING_CHECKED, PASSED, SKIPPED
from klaus.report.escape import visible
from klaus.report.shorten import failure_messages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.results import RunResult


def render(run: RunResult) -> Iterator[str]:
    yield f"TAP version 13\n1..{run.summary()['steps']}"
    if run.checked_nothing:
        # Only a plan of no tests may carry a directive.
        yield f"\n# {NOTHING_CHECKED}" if run.flows else f" # SKIP {NOTHING_CHECKED}"
    yield "\n"
    steps = ((flow, step) for flow in run.flows for step in flow.steps)
    for number, (flow, step) in enumerate(steps, 1):
        point = f"ok {number} - {_escaped(f'{flow.title} > {step.name}')}"
        if step.status == PASSED:
            yield f"{point}\n"
        elif step.status == SKIPPED:
            yield f"{point} # SKIP {_escaped(step.detail()['error'])}\n"
        else:
            yield f"not {point}\n"
            yield from (f"# {_escaped(line)}\n" for line in failure_messages(step.detail(), with_location=False))


def _escaped(text: str) -> str:
    escaped = visible(text).replace("\\", "\\\\").replace("#", "\\#")
    # Some readers know no escapes, and would take these for directives that excuse a failure.
    return re.sub(r"(?i)(?<=#)\s*(?=todo|skip)", "_", escaped) if "#" in escaped else escaped
