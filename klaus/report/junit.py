"""JUnit XML: a suite per flow and a case per step."""

from __future__ import annotations

from klaus.core.results import ERROR, FAILED, NOTHING_CHECKED, PASSED, SKIPPED, RunResult
from klaus.report.escape import xml_attribute, xml_text
from klaus.report.shorten import failure_messages, what_came_back

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.results import FlowResult, StepResult

_NOTHING_CHECKED = {"assertions": [], "error": NOTHING_CHECKED}


def render(run: RunResult) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites>\n'
    titles = _DistinctNames()
    for flow in run.flows:
        # GitLab and GitHub's reporters merge cases whose class and name are the same, and may then hide a failure.
        file = f" ({flow.file})" if flow.name in run.shared_names else ""
        yield from _suite(flow, titles.claim(flow.name + file + flow.iteration_suffix))
    if run.checked_nothing:
        # It also keeps Jenkins from refusing the report of an empty shard for holding no test.
        shard = " in shard {}/{}".format(*run.shard) if run.shard != (1, 1) else ""
        flow = RunResult("", "").add_verdict(f"nothing was checked{shard}", SKIPPED, _NOTHING_CHECKED)
        yield from _suite(flow, titles.claim(flow.name))
    yield "</testsuites>\n"


class _DistinctNames:
    def __init__(self) -> None:
        self._uses: dict[str, int] = {}

    def claim(self, name: str) -> str:
        uses = self._uses[name] = self._uses.get(name, 0) + 1
        return name if uses == 1 else self.claim(f"{name} #{uses}")


def _suite(flow: FlowResult, title: str) -> Iterator[str]:
    statuses, names, title = [step.status for step in flow.steps], _DistinctNames(), xml_attribute(title)
    yield (
        f'  <testsuite name="{title}" tests="{len(statuses)}" '
        f'failures="{statuses.count(FAILED)}" errors="{statuses.count(ERROR)}" skipped="{statuses.count(SKIPPED)}" '
        f'time="{flow.duration_ms / 1000:.3f}" file="{xml_attribute(flow.file)}">\n'
    )
    yield from (_case(step, xml_attribute(names.claim(step.name)), title) for step in flow.steps)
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
