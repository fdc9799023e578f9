"""JUnit XML: a suite per flow and a case per step."""

from __future__ import annotations

from klaus.core.results import ERROR, FAILED, NOTHING_CHECKED, PASSED, SKIPPED, RunResult, error_detail
from klaus.report.escape import xml_attribute, xml_text
from klaus.report.shorten import failure_messages, what_came_back

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.results import FlowResult, StepResult

_NOTHING_CHECKED = error_detail(NOTHING_CHECKED)


def render(run: RunResult) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites>\n'
    names = _CaseNames()
    for flow in run.flows:
        yield from _suite(flow, f"{flow.name} ({flow.file})" if flow.name in run.shared_names else flow.name, names)
    if run.checked_nothing:
        # It also keeps Jenkins from refusing the report of an empty shard for holding no test.
        shard = " in shard {}/{}".format(*run.shard) if run.shard != (1, 1) else ""
        flow = RunResult("", "").add_verdict(f"nothing was checked{shard}", SKIPPED, _NOTHING_CHECKED)
        yield from _suite(flow, flow.name, names)
    yield "</testsuites>\n"


class _CaseNames:
    """GitLab and GitHub's reporters merge cases of the same class and name, and may then hide a failure."""

    def __init__(self) -> None:
        self._uses: dict[tuple[str, str], int] = {}

    def claim(self, class_name: str, name: str) -> str:
        uses = self._uses[class_name, name] = self._uses.get((class_name, name), 0) + 1
        return name if uses == 1 else self.claim(class_name, f"{name} #{uses}")


def _suite(flow: FlowResult, class_name: str, names: _CaseNames) -> Iterator[str]:
    statuses, row = [step.status for step in flow.steps], flow.iteration_suffix
    yield (
        f'  <testsuite name="{xml_attribute(class_name + row)}" tests="{len(statuses)}" '
        f'failures="{statuses.count(FAILED)}" errors="{statuses.count(ERROR)}" skipped="{statuses.count(SKIPPED)}" '
        f'time="{flow.duration_ms / 1000:.3f}" file="{xml_attribute(flow.file)}">\n'
    )
    escaped_class = xml_attribute(class_name)
    for step in flow.steps:
        yield _case(step, xml_attribute(names.claim(class_name, step.name + row)), escaped_class)
    yield "  </testsuite>\n"


def _case(step: StepResult, name: str, class_name: str) -> str:
    case = f'    <testcase name="{name}" classname="{class_name}" time="{step.duration_ms / 1000:.3f}"'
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
    text = xml_text("\n".join([*lines, *what_came_back(detail)]))
    return f'{case}>\n      <{tag} message="{message}">{text}</{tag}>\n    </testcase>\n'
