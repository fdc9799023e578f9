"""The mark beside each flow in the list: how its latest run went, while that still says something about it."""

from __future__ import annotations

import os
from functools import cache
from typing import TYPE_CHECKING

from klaus.app.ui.catalogue import changed_at
from klaus.app.ui.runs.known import status_of_flows
from klaus.core.results import ERROR, FAILED
from klaus.store.history.runs import RUNNING, absolute_path, is_a_test

if TYPE_CHECKING:
    from collections.abc import Iterable

    from klaus.app.ui.catalogue import Inputs
    from klaus.app.ui.runs.known import KnownRun
    from klaus.store.history.tally import FlowFigures

MOST_RUNS_FOR_MARKS = 200


def marks(inputs: dict[str, Inputs], runs: Iterable[KnownRun]) -> dict[str, str]:
    """By path. `runs` come newest first. A flow has no mark once a file that it reads has changed."""
    unmarked = {(os.path.abspath(path), each.environment): path for path, each in inputs.items()}
    when_changed = cache(changed_at)
    found = {}
    for run in runs:
        about = run.about
        # A replay, or a part of a flow, can pass where the whole would fail against the service.
        if not is_a_test(about) or about.get("replayed") or about.get("until"):
            continue
        keys = {file: (absolute_path(about, file), environment) for file, _, environment in about.get("flows", ())}
        if not any(key in unmarked for key in keys.values()):
            continue
        for file, status in _statuses(run, keys).items():
            path = unmarked.pop(keys[file], None)
            if path and all(when_changed(each) <= about["startedAt"] for each in inputs[path].files):
                found[path] = status
        if not unmarked:
            break
    return found


def _statuses(run: KnownRun, files: Iterable[str]) -> dict[str, str]:
    run_status = run.outcome()["status"]
    flows: dict[str, list[FlowFigures]] = {file: [] for file in files}
    for flow in run.flows():
        # One that never started keeps the mark that it had.
        if flow["counts"]:
            flows.get(flow["file"], []).append(flow)
    statuses = {file: status_of_flows(own, run_status) for file, own in flows.items() if own}
    if run_status == RUNNING:
        return {file: statuses[file] if statuses.get(file) in (FAILED, ERROR) else RUNNING for file in flows}
    return statuses
