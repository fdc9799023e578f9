"""A run as one HTML file. It has no script, and reads well where its styles are blocked too, as under Jenkins."""

from __future__ import annotations

from typing import TYPE_CHECKING

from klaus import __version__
from klaus.core.outcomes import cut
from klaus.core.results import PASSED, SKIPPED, WHOLE_RUN
from klaus.core.values import to_wire_text
from klaus.flow.project import Project
from klaus.report.escape import plural, xml_text
from klaus.report.excerpts import MaskedSources
from klaus.report.findings import overview, sections
from klaus.report.html.charts import section_markup
from klaus.report.html.failure import explanation
from klaus.report.html.parts import STYLE, mark, milliseconds, table
from klaus.report.shorten import failure_messages
from klaus.report.verdict import counts_line, failed_steps, failures_first, flow_status, headline, run_status

if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.results import FlowResult, RunResult, StepResult
    from klaus.core.values import JsonObject

# Beyond these, a failure gets its messages only, and a passed flow starts folded.
MOST_EXPLAINED = 200
_MOST_UNFOLDED = 20
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def render(run: RunResult) -> Iterator[str]:
    status = run_status(run)
    yield (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f"<title>{headline(run)} · klaus</title>\n<style>{STYLE}</style>\n</head>\n<body>\n"
        f'<header class="verdict {status}"><h1>{mark(status, headline(run))}</h1>\n'
        f"<p>{' · '.join(_facts(run))}</p></header>\n<main>\n"
    )
    for section in sections(run.load, run.fuzz):
        yield from section_markup(section)
    yield from _examples(run)
    yield from _failures(run)
    if run.coverage:
        yield from _coverage(run.coverage)
    flows = [flow for flow in failures_first(run) if flow.name != WHOLE_RUN]
    if flows:
        yield "<h2>Flows</h2>\n"
    for flow in flows:
        yield from _flow(flow, len(run.flows) <= _MOST_UNFOLDED)
    yield f"</main>\n<footer><p>klaus {__version__} · run {run.run_id}</p></footer>\n</body>\n</html>\n"


def _facts(run: RunResult) -> list[str]:
    texts = [overview(run.load, run.fuzz) or counts_line(run)]
    if run.environments:
        texts.append(f"environment {', '.join(run.environments)}")
    if run.label:
        texts.append(f"label {run.label}")
    started = f"{run.started_at[:10]} {run.started_at[11:19]} UTC"
    return [*map(xml_text, texts), milliseconds(run.duration_ms), started]


def _examples(run: RunResult) -> Iterator[str]:
    steps_under_load = run.load["steps"] if run.load else []
    failures = [(step, failure) for step in steps_under_load for failure in step["failures"] if failure.get("example")]
    sources = MaskedSources(Project())
    if failures:
        yield "<h2>An example of each cause</h2>\n"
    for step, failure in failures[:MOST_EXPLAINED]:
        title = xml_text(f"{step['flow']} › {step['step']}")
        yield f'<section class="card">\n<h3>{title} <small>{plural(failure["count"], "time")}</small></h3>\n'
        yield from explanation(failure["example"], sources, run.network_of(step["file"]))
        yield "</section>\n"


def _row_values(flow: FlowResult) -> str:
    values = ", ".join(f"{name}: {cut(to_wire_text(value), 80)}" for name, value in (flow.row or {}).items())
    return values and f" <code>{xml_text(cut(values))}</code>"


def _failures(run: RunResult) -> Iterator[str]:
    failures, sources = failed_steps(run), MaskedSources(Project())
    if failures:
        yield "<h2>Failures</h2>\n"
    for number, (flow, step) in enumerate(failures[:MOST_EXPLAINED], 1):
        title = f"{xml_text(flow.title)} › {xml_text(step.name)}"
        yield f'<section class="card" id="failure-{number}">\n<h3>{mark(step.status)} {title}</h3>\n'
        if flow.row:
            yield f"<p>Row:{_row_values(flow)}</p>\n"
        yield from explanation(step.to_object(), sources, run.network_of(flow.file))
        yield "</section>\n"
    if len(failures) > MOST_EXPLAINED:
        yield f"<p>And {plural(len(failures) - MOST_EXPLAINED, 'more failure')}, listed with their flows below.</p>\n"


def _flow(flow: FlowResult, unfolded: bool) -> Iterator[str]:
    yield (
        f'<details class="card"{" open" if unfolded or flow.status != PASSED else ""}>\n'
        f"<summary>{mark(flow_status(flow))} <b>{xml_text(flow.title)}</b> <small>{xml_text(flow.file)} · "
        f"{plural(len(flow.steps), 'step')} · {milliseconds(flow.duration_ms)}</small>{_row_values(flow)}</summary>\n"
    )
    longest = max((step.duration_ms for step in flow.steps), default=0) or 1
    yield from table("steps", (), (_step_cells(step, longest) for step in flow.steps))
    yield "</details>\n"


def _step_cells(step: StepResult, longest: float) -> list[str]:
    name = xml_text(step.name)
    if (step.attempts or 0) > 1:
        name += f" <small>{step.attempts} attempts</small>"
    if step.status != PASSED:
        reason = "; ".join(failure_messages(step.detail(), with_location=False))
        name += f"<br><small>{xml_text(cut(reason, 200))}</small>"
    elif step.is_idle:
        name += " <small>sends nothing and checks nothing</small>"
    if step.status == SKIPPED or step.is_idle:
        return [mark(step.status), name, "", "", ""]
    bar = f'<progress value="{step.duration_ms}" max="{longest}" aria-hidden="true"></progress>'
    return [mark(step.status), name, str(step.http_status or ""), milliseconds(step.duration_ms), bar]


def _coverage(coverage: JsonObject) -> Iterator[str]:
    operations, statuses = coverage["operations"], coverage["statuses"]
    yield (
        f'<h2>OpenAPI coverage</h2>\n<section class="card">\n<p><b>{coverage["percent"]:g}%</b> '
        f'<progress value="{coverage["percent"]}" max="100" aria-hidden="true"></progress> '
        f"{operations['hit']} of {plural(operations['total'], 'operation')} covered, "
        f"{statuses['hit']} of {statuses['total']} statuses seen</p>\n"
    )
    gaps_first = sorted(coverage["details"], key=lambda each: (each["covered"], not each["statusesMissed"]))
    yield from table("coverage", ("Operation", "Calls", "Seen", "Not seen"), map(_operation_cells, gaps_first))
    yield "</section>\n"


def _calls(operation: JsonObject) -> str:
    if operation["covered"]:
        return str(operation["hits"])
    return f"<mark>{operation['hits']}, with no success</mark>" if operation["hits"] else "<mark>none</mark>"


def _operation_cells(operation: JsonObject) -> list[str]:
    return [
        f"<code>{xml_text(operation['method'])} {xml_text(operation['path'])}</code>",
        _calls(operation),
        *(xml_text(", ".join(map(str, operation[key]))) for key in ("statusesHit", "statusesMissed")),
    ]
