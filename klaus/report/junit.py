"""JUnit XML: a suite per flow and a case per step."""

from __future__ import annotations

from klaus.core.results import ERROR, FAILED, PASSED, SKIPPED
from klaus.report.escape import xml_attribute, xml_text
from klaus.report.shorten import failure_messages, what_came_back

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.results import RunResult, StepResult


def render(run: RunResult) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites>\n'
    for flow in run.flows:
        statuses = [step.status for step in flow.steps]
        yield (
            f'  <testsuite name="{xml_attribute(flow.title)}" tests="{len(statuses)}" '
            f'failures="{statuses.count(FAILED)}" errors="{statuses.count(ERROR)}" skipped="{statuses.count(SKIPPED)}" '
            f'time="{flow.duration_ms / 1000:.3f}" file="{xml_attribute(flow.file)}">\n'
        )
        class_name = xml_attribute(flow.name)
        yield from (_case(step, class_name) for step in flow.steps)
        yield "  </testsuite>\n"
    yield "</testsuites>\n"


def _case(step: StepResult, class_name: str) -> str:
    case = (
        f'    <testcase name="{xml_attribute(step.name)}" classname="{class_name}" time="{step.duration_ms / 1000:.3f}"'
    )
    if step.status == PASSED:
        return f"{case}/>\n"
    detail = step.detail()
    message = xml_attribute("\n".join(failure_messages(detail, with_location=False)))
    if step.status == SKIPPED:
        return f'{case}>\n      <skipped message="{message}"/>\n    </testcase>\n'
    lines = failure_messages(detail, with_location=True)
    tag = "failure" if step.status == FAILED else "error"
    if step.location:
        file, _, line = step.location.rpartition(":")
        case += f' file="{xml_attribute(file)}" line="{line}"'
        lines += [f"at {step.location}"] if step.status == ERROR else []
    text = xml_text("\n".join([*lines, *what_came_back(detail, lines)]))
    return f'{case}>\n      <{tag} message="{message}">{text}</{tag}>\n    </testcase>\n'
