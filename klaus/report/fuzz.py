"""A fuzzing run as text: each finding as it is confirmed, and a summary of what was and was not reached."""

from __future__ import annotations

from typing import TYPE_CHECKING

from klaus.core.results import ERROR, FAILED, PASSED, WHOLE_RUN, Listener
from klaus.report.escape import plural, visible
from klaus.report.text import paint, step_lines

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from klaus.core.results import FlowResult, RunResult
    from klaus.core.values import JsonObject

_MOST_LISTED = 15
_MOST_NAMED = 3
_LONGEST_BODY = 200


class FindingsOutput(Listener):
    def __init__(self, write: Callable[[str], None], *, colour: bool) -> None:
        self._write = write
        self._colour = colour

    def flow_finished(self, flow: FlowResult) -> None:
        step = next((each for each in flow.steps if each.status in (FAILED, ERROR)), None)
        if step:
            heading = "" if flow.name == WHOLE_RUN else f"{visible(flow.name)}\n"
            lines = step_lines(flow, step, colour=self._colour, unmasked=False, longest_body=_LONGEST_BODY)
            self._write(f"{heading}{lines}\n")


def summary(run: RunResult, *, colour: bool) -> str:
    fuzz = run.fuzz
    if fuzz is None:
        return ""
    operations, findings = fuzz["operations"], fuzz["findings"]
    verdict = (
        f"{plural(len(findings), 'finding')}; {operations['reached']} of {plural(operations['total'], 'operation')} "
        f"answered with a success; {plural(fuzz['requests'], 'request')} "
        f"in {run.duration_ms / 1000:.1f}s, seed {fuzz['seed']}"
    )
    lines = "".join(f"{visible(line)}\n" for line in _lines(fuzz))
    return lines + paint(verdict, PASSED if run.status == PASSED else FAILED, colour) + "\n"


def _lines(fuzz: JsonObject) -> Iterator[str]:
    yield from _section("Never answered with a success", _by_reason(fuzz["unreached"]))
    yield from _section("Left out", _by_reason(fuzz["leftOut"]))
    yield from _section("Seen, but not confirmed", fuzz["unconfirmed"])
    left = [
        f"{plural(each['count'], 'record')} from {each['what']}: {each['reason']}{_keys(each['keys'])}"
        for each in fuzz["leftBehind"]
    ]
    yield from _section("Left on the server", left)
    if fuzz["findings"]:
        yield "Findings, each with a flow that fails until the bug is fixed:"
    for finding in fuzz["findings"]:
        also = f" (also {_some(finding['alsoIn'])})" if finding["alsoIn"] else ""
        yield from (f"  {finding['title']}{also}", f"    {finding['file']}")
    if fuzz["findings"]:
        yield f"To run them: {fuzz['rerun']['command']}"
        yield from (f"  with the second user's credential in {name}" for name in fuzz["rerun"]["variables"])
    if fuzz["accepted"]:
        yield f"The baseline accepts {fuzz['accepted']} more."
    if fuzz["stopped"]:
        yield f"The search ended early: {fuzz['stopped']}."


def _section(heading: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield f"{heading}:"
        yield from (f"  {line}" for line in lines[:_MOST_LISTED])
        yield from (
            [f"  and {len(lines) - _MOST_LISTED} more; --json lists them all"] if len(lines) > _MOST_LISTED else ()
        )
        yield ""


def _by_reason(entries: list[JsonObject]) -> list[str]:
    operations: dict[str, list[str]] = {}
    for entry in entries:
        operations.setdefault(entry["reason"], []).append(entry["operation"])
    return [f"{_some(names)}: {reason}" for reason, names in sorted(operations.items(), key=lambda each: -len(each[1]))]


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _keys(keys: list[str]) -> str:
    return f" ({_some(keys)})" if keys else ""
