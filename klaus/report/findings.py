"""The results of `klaus load` and `klaus fuzz` as charts and tables, which the HTML report and the web UI both draw."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from klaus.report.escape import plural

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import TypedDict

    from klaus.core.values import JsonObject

    class Line(TypedDict):
        """`path` is an SVG path in a box of WIDTH by HEIGHT."""

        name: str
        tone: str
        path: str

    class Section(TypedDict, total=False):
        """It has `lines` (with the labels of both axes' ends), `bars`, `rows` under `headings`, or `notes`."""

        title: str
        lines: list[Line]
        top: str
        end: str
        bars: list[tuple[str, int]]
        headings: Sequence[str]
        rows: list[list[str]]
        notes: list[str]


WIDTH, HEIGHT = 600, 120
_PERCENTILES = ("p50Ms", "p90Ms", "p95Ms", "p99Ms", "maxMs")
# A chart's title and unit, and for each of its lines the field, the name and the colour.
_LOAD_CHARTS = (
    ("Requests a second", "", (("perSecond", "all", "first"), ("failedPerSecond", "failed", "bad"))),
    ("Latency", " ms", (("p50Ms", "p50", "first"), ("p95Ms", "p95", "second"), ("p99Ms", "p99", "third"))),
    ("Users", "", (("users", "active", "first"),)),
)


def sections(load: JsonObject | None, fuzz: JsonObject | None) -> list[Section]:
    found = [*(_load_sections(load) if load else ()), *(_fuzz_sections(fuzz) if fuzz else ())]
    return [each for each in found if any(each.get(content) for content in ("lines", "bars", "rows", "notes"))]


def overview(load: JsonObject | None, fuzz: JsonObject | None) -> str:
    """In a line. It is empty for an ordinary run."""
    if load:
        total = load["total"]
        rate = f"{_figure(total['perSecond'])} a second, p95 {_milliseconds(total['p95Ms'])}"
        requests, failed = _figure(total["requests"]), _figure(total["failed"])
        return f"{plural(load['users'], 'user')}, {requests} requests, {rate}, {failed} failed"
    if fuzz:
        reached = f"{fuzz['operations']['reached']} of {plural(fuzz['operations']['total'], 'operation')} reached"
        return f"{plural(len(fuzz['findings']), 'finding')} in {plural(fuzz['requests'], 'request')}, {reached}"
    return ""


def _figure(number: float) -> str:
    number = float(number)
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def _milliseconds(number: float | None) -> str:
    return "–" if number is None else f"{_figure(number)} ms"


def _load_sections(load: JsonObject) -> Iterator[Section]:
    yield {"title": "Warnings", "notes": load["warnings"]}
    held = [[each["threshold"], "✓ held" if each["ok"] else "✗ missed", each["message"]] for each in load["thresholds"]]
    yield {"title": "Thresholds", "headings": ("Threshold", "Verdict", "Measured"), "rows": held}
    points = [{**point, "failedPerSecond": _failed_per_second(point)} for point in load["timeline"]["points"]]
    for title, unit, lines in _LOAD_CHARTS if points else ():
        yield _line_chart(title, unit, lines, points, float(load["durationMs"]))
    named = [(f"{step['flow']} › {step['step']}", step) for step in load["steps"]]
    yield {
        "title": "Steps",
        "headings": ("Step", "Requests", "A second", "Failed", "p50", "p90", "p95", "p99", "Max"),
        "rows": [[name, *_statistics(step)] for name, step in (*named, ("All", load["total"]))],
    }
    causes = [[name, each["cause"], _figure(each["count"])] for name, step in named for each in step["failures"]]
    yield {"title": "Failures by cause", "headings": ("Step", "Cause", "Count"), "rows": causes}


def _failed_per_second(point: JsonObject) -> float:
    return float(point["perSecond"]) * int(point["failed"]) / (int(point["requests"]) or 1)


def _statistics(step: JsonObject) -> list[str]:
    counts = [_figure(step[name]) for name in ("requests", "perSecond", "failed")]
    return counts + [_milliseconds(step[name]) for name in _PERCENTILES]


def _line_chart(
    title: str, unit: str, lines: Sequence[tuple[str, str, str]], points: list[JsonObject], duration_ms: float
) -> Section:
    top = max(float(point[field] or 0) for point in points for field, _, _ in lines) or 1
    starts = [float(point["atMs"]) for point in points]
    end_ms = max(duration_ms, starts[-1] + 1)
    edges = [round(WIDTH * at_ms / end_ms, 1) for at_ms in (*starts, end_ms)]

    def path(field: str) -> str:
        """A level stretch for each interval, and a gap where nothing answered."""
        pieces, move = [], "M"
        for point, left, right in zip(points, edges, edges[1:]):
            if point[field] is None:
                move = "M"
            else:
                pieces.append(f"{move}{left:g} {HEIGHT * (1 - float(point[field]) / top):.1f}H{right:g}")
                move = "L"
        return "".join(pieces)

    return {
        "title": title,
        "lines": [{"name": name, "tone": tone, "path": path(field)} for field, name, tone in lines],
        "top": _figure(top) + unit,
        "end": f"{_figure(end_ms / 1000)} s",
    }


def _fuzz_sections(fuzz: JsonObject) -> Iterator[Section]:
    findings = fuzz["findings"]
    yield {"title": "Warnings", "notes": [f"Stopped early: {fuzz['stopped']}"] if fuzz["stopped"] else []}
    yield {"title": "Findings by kind", "bars": Counter(each["kind"] for each in findings).most_common()}
    yield {"title": "Answers by status", "bars": list(fuzz["statuses"].items())}
    yield {
        "title": "Findings",
        "headings": ("Finding", "Operations", "Seen", "Flow"),
        "rows": [
            [each["title"], ", ".join([each["operation"], *each["alsoIn"]]), str(each["count"]), each["file"] or ""]
            for each in findings
        ],
    }
    for key, title in (("unreached", "Never answered 2xx"), ("leftOut", "Left out")):
        rows = [[each["operation"], each["reason"]] for each in fuzz[key]]
        yield {"title": title, "headings": ("Operation", "Why"), "rows": rows}
    left = [[each["what"], str(each["count"]), each["reason"]] for each in fuzz["leftBehind"]]
    yield {"title": "Could not be removed", "headings": ("What", "Count", "Why"), "rows": left}
