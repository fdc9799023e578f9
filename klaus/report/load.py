"""The result of a load test as text, and its figures live on a terminal."""

from __future__ import annotations

import shutil

from klaus.core.results import FAILED, PASSED, SKIPPED
from klaus.report.escape import plural, visible
from klaus.report.shorten import failure_messages, what_came_back
from klaus.report.text import paint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from klaus.core.results import Detail
    from klaus.core.values import JsonObject

_LATENCIES = ("p50", "p90", "p95", "p99", "max")
_WIDEST_NAME = 48


def summary(load: JsonObject, *, colour: bool) -> str:
    lines = ["", _heading(load), "", *_table(load, _WIDEST_NAME), ""]
    for title, example in _failures(load):
        lines += [paint(title, FAILED, colour), *_example(example), ""]
    for each in load["thresholds"]:
        label, status = ("PASS", PASSED) if each["ok"] else ("FAIL", FAILED)
        name = "no failures" if each.get("implied") else each["threshold"]
        lines.append(paint(visible(f"{label} {name}: {each['message']}"), status, colour))
    lines += [paint(visible(f"warning: {warning}"), SKIPPED, colour) for warning in load["warnings"]]
    return "".join(f"{line}\n" for line in lines)


class LiveTable:
    """Draws the table again and again in one place."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self._write = write
        self._height = 0

    def show(self, load: JsonObject) -> None:
        columns, rows = shutil.get_terminal_size()
        table = _table(load, min(_WIDEST_NAME, max(8, columns - 66)))
        lines = [_heading(load), *table, *load["warnings"], *(title for title, _ in _failures(load))]
        del lines[max(1, rows - 1) :]
        # With wrapping turned off, each line takes one row however wide its characters are.
        self._write(self._erasure() + "\x1b[?7l" + "".join(f"{line[:columns]}\n" for line in lines) + "\x1b[?7h")
        self._height = len(lines)

    def clear(self) -> None:
        self._write(self._erasure())
        self._height = 0

    def _erasure(self) -> str:
        return f"\r\x1b[{self._height}A\x1b[J" if self._height else ""


def _heading(load: JsonObject) -> str:
    heading = plural(load["users"], "user")
    if load["rate"]:
        heading += f" at {load['rate']:g} a second"
    if load.get("machines", 1) > 1:
        heading += f" on {load['machines']} machines"
    return f"{heading}: {plural(load['iterations'], 'iteration')} in {load['durationMs'] / 1000:.1f}s"


def _table(load: JsonObject, widest_name: int) -> list[str]:
    named = _named_steps(load)
    if len(named) != 1:
        named.append(("all", load["total"]))
    rows = [["step", "requests", "failed", "req/s", *_LATENCIES]]
    for name, figures in named:
        counts = [str(figures["requests"]), str(figures["failed"]), f"{figures['perSecond']:.1f}"]
        rows.append([_fitted(visible(name), widest_name), *counts, *(_time(figures[f"{key}Ms"]) for key in _LATENCIES)])
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]


def _named_steps(load: JsonObject) -> list[tuple[str, JsonObject]]:
    steps = load["steps"]
    if len({step["flow"] for step in steps}) == 1:
        return [(step["step"], step) for step in steps]
    return [(" / ".join(filter(None, (step["flow"], step["step"]))), step) for step in steps]


def _failures(load: JsonObject) -> Iterator[tuple[str, Detail | None]]:
    """A line for each cause, and its example."""
    for name, step in _named_steps(load):
        for failure in step["failures"]:
            yield visible(f"{failure['count']} x {name}: {failure['cause']}"), failure["example"]


def _fitted(name: str, width: int) -> str:
    return name if len(name) <= width else f"...{name[3 - width :]}"


def _time(milliseconds: float | None) -> str:
    """Three digits, which is as exact as the figures are."""
    if milliseconds is None:
        return "-"
    if milliseconds >= 999.5:
        return f"{milliseconds / 1000:.2f}s"
    return f"{milliseconds:.2f}ms" if milliseconds < 1 else f"{milliseconds:.3g}ms"


def _example(step: Detail | None) -> Iterator[str]:
    if step:
        for line in (*failure_messages(step, with_location=True), *what_came_back(step)):
            yield f"    {visible(line)}"
