"""The result of a load test as JSON, its verdicts, and the merging of results from several machines."""

from __future__ import annotations

from klaus.app.load.figures import Figures
from klaus.app.load.measurements import Measurements, StepMeasurements
from klaus.app.load.thresholds import Threshold, judge
from klaus.core.clock import iso_time, new_uuid, parse_iso_time
from klaus.core.errors import UsageError
from klaus.core.results import FAILED, PASSED, WHOLE_RUN, RunResult
from klaus.core.values import plain_number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    from klaus.core.results import FlowResult
    from klaus.core.values import JsonObject

VERSION = 1
_VERDICT_PREFIX = "threshold "


def conclude(
    about: JsonObject, measurements: Measurements, thresholds: Sequence[Threshold], users_at: Callable[[float], int]
) -> JsonObject:
    """Adds the figures to `about`. `users_at` takes milliseconds from the start."""
    seconds = about["durationMs"] / 1000
    timeline = measurements.timeline_to_json(about["durationMs"])
    for point in timeline["points"]:
        point["users"] = users_at(point["atMs"] + timeline["intervalMs"] / 2)
    return {
        **about,
        "total": measurements.total.to_json(seconds),
        "steps": measurements.steps_to_json(seconds),
        "thresholds": judge(thresholds, measurements, seconds),
        "timeline": timeline,
    }


def verdict_steps(load: JsonObject) -> Iterator[tuple[str, str, JsonObject]]:
    """A step for each threshold, so that the exit code and every kind of report follow from them."""
    for each in load["thresholds"]:
        message = f"expected {each['threshold']} but {each['message']}" if not each["ok"] else each["message"]
        outcome = {"ok": each["ok"], "kind": "threshold", "expected": each["threshold"], "actual": each["actual"]}
        detail = {"assertions": [{**outcome, "message": message}]}
        yield _VERDICT_PREFIX + each["threshold"], PASSED if each["ok"] else FAILED, detail


def merge_results(results: Sequence[RunResult]) -> RunResult:
    """One result for machines that applied load side by side. Thresholds are judged anew, on all their requests."""
    merged = RunResult(new_uuid(), min(result.started_at for result in results))
    merged.duration_ms = max(result.duration_ms for result in results)
    merged.interrupted = any(result.interrupted for result in results)
    merged.label = results[0].label
    merged.environments = list(dict.fromkeys(name for result in results for name in result.environments))
    if any(not result.load and result.status == PASSED for result in results):
        raise UsageError("results of `klaus load` and of `klaus run` cannot be merged")
    # A machine whose login failed applied no load, and its failed step fails the whole.
    merged.flows = [flow for result in results for flow in result.flows if not is_threshold(flow)]
    for position, flow in enumerate(merged.flows):
        flow.position = position
    try:
        merged.load = _merge_loads([result.load for result in results if result.load])
    except (LookupError, TypeError, ValueError):
        raise UsageError("a load result is damaged, or comes from a newer klaus") from None
    for verdict in verdict_steps(merged.load):
        merged.add_verdict(*verdict)
    return merged


def is_threshold(flow: FlowResult) -> bool:
    return flow.name == WHOLE_RUN and all(step.name.startswith(_VERDICT_PREFIX) for step in flow.steps)


def _merge_loads(loads: list[JsonObject]) -> JsonObject:
    # A number that was read as `10.0` keeps its spelling, and cannot be added to.
    loads = [{key: plain_number(value) for key, value in load.items()} for load in loads]
    starts = [parse_iso_time(load["startedAt"]) or 0 for load in loads]
    if not all(starts) or any(load["version"] != VERSION for load in loads):
        raise ValueError
    offsets = [(start - min(starts)) * 1000 for start in starts]
    measurements = Measurements()
    for load, offset in zip(loads, offsets):
        for step in load["steps"]:
            measurements.add_step((step["flow"], step["file"], step["step"]), StepMeasurements.from_json(step))
        interval = load["timeline"]["intervalMs"]
        for point in load["timeline"]["points"]:
            measurements.add_moment(offset + point["atMs"] + interval / 2, Figures.from_json(point), interval)
    rates = [load["rate"] for load in loads]
    about = {
        "version": VERSION,
        "users": sum(load["users"] for load in loads),
        "rate": sum(rates) if all(rates) else None,
        "rampMs": max(load["rampMs"] for load in loads),
        "startedAt": iso_time(min(starts)),
        "durationMs": round(max(offset + load["durationMs"] for load, offset in zip(loads, offsets)), 1),
        "machines": sum(load["machines"] for load in loads),
        "iterations": sum(load["iterations"] for load in loads),
        "warnings": list(dict.fromkeys(warning for load in loads for warning in load["warnings"])),
    }
    texts = {each["threshold"]: None for load in loads for each in load["thresholds"] if not each.get("implied")}

    def users_at(at_ms: float) -> int:
        return sum(_users_at(load, at_ms - offset) for load, offset in zip(loads, offsets))

    return conclude(about, measurements, [Threshold(text) for text in texts], users_at)


def _users_at(load: JsonObject, at_ms: float) -> int:
    points, interval = load["timeline"]["points"], load["timeline"]["intervalMs"]
    if not 0 <= at_ms <= max(load["durationMs"], interval):
        return 0
    return int(points[min(int(at_ms // interval), len(points) - 1)]["users"])
