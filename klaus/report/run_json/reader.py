"""Reads back what `run --json` and `--report json` wrote."""

from __future__ import annotations

from typing import TYPE_CHECKING

from klaus.core.errors import LoadError, Problem
from klaus.core.results import FlowResult, RunResult, StepResult
from klaus.core.values import parse_json, to_json
from klaus.lang.jsonschema.schema import compile_schema
from klaus.report.run_json.schema import run_report_schema
from klaus.yaml.source import read_text

if TYPE_CHECKING:
    from klaus.core.values import JsonObject

_HOW_TO_SAVE = "save a run's result with --report json, or with --json > FILE"
_OUTSIDE_DETAIL = ("name", "status", "startedAt", "durationMs", "historyRef", "attempts", "location")


def read_run(file: str) -> RunResult:
    saved = _checked(file)
    run = RunResult(saved["runId"], saved["startedAt"])
    run.duration_ms = saved["durationMs"]
    run.interrupted = saved.get("interrupted", False)
    run.is_replay = saved.get("replayed", False)
    run.not_run = saved.get("flowsNotRun", 0)
    run.label = saved.get("label")
    run.environments = saved.get("environments", [])
    run.coverage = saved.get("coverage")
    run.load = saved.get("load")
    run.fuzz = saved.get("fuzz")
    if shard := saved.get("shard"):
        run.shard = shard["index"], shard["count"]
        run.suite = shard["suite"]
        run.min_coverage = shard.get("minCoverage")
    for position, each in enumerate(saved["flows"]):
        flow = FlowResult(each["name"], each["file"], each.get("iteration"), position)
        flow.duration_ms = each["durationMs"]
        flow.row = each.get("row")
        flow.steps = [_step(step, saved.get("checkedNothing", False)) for step in each["steps"]]
        run.flows.append(flow)
    return run


def _checked(file: str) -> JsonObject:
    text = read_text(file)
    if not text.strip():
        raise LoadError(Problem(file, "it is empty, so its run did not get as far as a result", hint=_HOW_TO_SAVE))
    try:
        saved: JsonObject = parse_json(text)
    except ValueError:
        raise LoadError(Problem(file, "it is not the whole JSON result of one run", hint=_HOW_TO_SAVE)) from None
    for violation in compile_schema(run_report_schema()).violations(saved):
        raise LoadError(Problem(file, f"it is not the result of a run: {violation}", hint=_HOW_TO_SAVE))
    if saved.get("quiet"):
        raise LoadError(Problem(file, "it was printed with --quiet, which leaves steps out", hint=_HOW_TO_SAVE))
    return saved


def _step(saved: JsonObject, is_idle: bool) -> StepResult:
    detail = {"assertions": [], **{key: value for key, value in saved.items() if key not in _OUTSIDE_DETAIL}}
    for side in (detail[key] for key in ("request", "response") if key in detail):
        side.setdefault("headers", {})
    if "wsMessages" in detail:
        # Reports read a WebSocket's messages where history has them.
        messages = [each["data"] for each in detail.pop("wsMessages")]
        detail["response"] = {"status": 101, "headers": {}, "body": messages}
    step = StepResult(saved["name"], saved["status"], saved.get("startedAt", ""), saved["durationMs"], to_json(detail))
    step.http_status = saved.get("response", {}).get("status")
    step.attempts = saved.get("attempts")
    step.location = saved.get("location")
    # The JSON says only whether the whole run checked nothing, so each step takes that value.
    step.is_idle = is_idle
    return step
