"""How a flow's steps have done over its latest runs."""

from __future__ import annotations

import os
from itertools import islice
from typing import TYPE_CHECKING

from klaus.core.files import relative_path
from klaus.store.history.runs import MOST_RUNS_SEARCHED, absolute_path, environment_of, is_a_test

if TYPE_CHECKING:
    from klaus.app.ui.runs.past import PastRun, PastRuns
    from klaus.core.values import JsonObject
    from klaus.store.history.tally import StepFigures

MOST_BARS = 40
# A bar is cut off at this many times the median, so that one slow run does not flatten the rest.
_TALLEST = 3


def trends(history: PastRuns, query: dict[str, str]) -> JsonObject:
    """A chart for each file and environment that has a flow of this name. A replay has no times, and is left out."""
    name, label = query.get("flow", ""), query.get("label")
    wanted_file = query.get("file") and os.path.abspath(query["file"])
    charts: dict[tuple[str, str], list[tuple[PastRun, dict[str, StepFigures]]]] = {}
    replays = 0
    for run in islice(history.newest_first(query.get("before", ""), name), MOST_RUNS_SEARCHED):
        about = run.about
        if not is_a_test(about) or label not in (None, about.get("label")):
            continue
        if about.get("replayed"):
            replays += 1
            continue
        keys = [_chart_key(run, file) for file, each, _ in about["flows"] if each == name]
        if all(len(charts.get(key, ())) >= MOST_BARS for key in keys):
            continue
        for flow in run.flows():
            if flow["name"] == name and flow["steps"]:
                key = _chart_key(run, flow["file"])
                if not (wanted_file and key[0] and key[0] != wanted_file):
                    charts.setdefault(key, []).append((run, flow["steps"]))
    return {"charts": [_chart(*key, runs[:MOST_BARS][::-1]) for key, runs in charts.items()], "replays": replays}


def _chart_key(run: PastRun, file: str) -> tuple[str, str]:
    return file and absolute_path(run.about, file), environment_of(run.about, file) or ""


def _chart(file: str, environment: str, runs: list[tuple[PastRun, dict[str, StepFigures]]]) -> JsonObject:
    names = dict.fromkeys(name for _, steps in reversed(runs) for name in steps)
    return {
        "file": file and relative_path(file),
        "environment": environment,
        "runs": [{"runId": run.about.get("runId"), "startedAt": run.about["startedAt"]} for run, _ in runs],
        "steps": [_row(name, [steps.get(name) for _, steps in runs]) for name in names],
    }


def _row(name: str, bars: list[StepFigures | None]) -> JsonObject:
    """A bar is None for a run that did not carry the step out."""
    ran = [bar for bar in bars if bar]
    times = sorted(bar["medianMs"] for bar in ran)
    median = times[len(times) // 2]
    return {
        "name": name,
        "bars": bars,
        "medianMs": median,
        "scaleMs": min(times[-1], _TALLEST * median) or times[-1],
        "runs": len(ran),
        "failedRuns": sum(1 for bar in ran if bar["failed"]),
        "retriedRuns": sum(1 for bar in ran if bar["retried"]),
    }
