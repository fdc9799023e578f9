"""A run as one line of JSON for programs: a few fields for a passed step, and bounded detail for any other."""

from __future__ import annotations

from functools import lru_cache

from klaus.core.results import PASSED
from klaus.core.values import quoted, quoted_name, to_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.results import RunResult, StepResult
    from klaus.core.values import JsonObject

VERSION = 2


def render(run: RunResult, *, unmasked: bool = False) -> Iterator[str]:
    yield f'{to_json(head(run))[:-1]},"flows":['
    for flow in run.flows:
        iteration = f',"iteration":{flow.iteration}' if flow.iteration else ""
        steps = []
        for step in flow.steps:
            steps.append(_step(step, run.run_id, iteration, unmasked))
        status = flow.status
        # A row's values help to understand a failure. Of every passed row, they would only make the output long.
        row = f',"row":{to_json(flow.row)}' if flow.row and status != PASSED else ""
        yield (
            f"{',' if flow.position else ''}{_flow_start(flow.name, flow.file, status)}{round(flow.duration_ms)}"
            f'{iteration}{row},"steps":[{",".join(steps)}]}}'
        )
    yield "]" + "".join(f',"{key}":{to_json(value)}' for key, value in tail(run).items()) + "}\n"


@lru_cache(maxsize=1024)
def _flow_start(name: str, file: str, status: str) -> str:
    return f'{{"name":{quoted(name)},"file":{quoted(file)},"status":"{status}","durationMs":'


def head(run: RunResult) -> JsonObject:
    """The fields that come before the flows."""
    return {
        "version": VERSION,
        "status": run.status,
        "runId": run.run_id,
        "startedAt": run.started_at,
        "durationMs": round(run.duration_ms),
        "summary": run.summary(),
    }


def tail(run: RunResult) -> JsonObject:
    """The fields that come after the flows, each only if it has something to say."""
    optional = {
        "interrupted": run.interrupted,
        "flowsNotRun": run.not_run,
        "checkedNothing": run.checked_nothing,
        "replayed": run.is_replay,
        "label": run.label,
        "environments": run.environments,
        "shard": _shard(run),
        "coverage": run.coverage,
        "load": run.load,
        "fuzz": run.fuzz,
    }
    return {key: value for key, value in optional.items() if value}


def _shard(run: RunResult) -> JsonObject | None:
    """What `klaus report` needs to put the shards together again."""
    if run.shard == (1, 1):
        return None
    shard: JsonObject = {"index": run.shard[0], "count": run.shard[1], "suite": run.suite}
    if run.min_coverage is not None:
        shard["minCoverage"] = run.min_coverage
    return shard


def _step(step: StepResult, run_id: str, iteration: str, unmasked: bool) -> str:
    name = quoted_name(step.name)
    start = f'{{"name":{name},"status":"{step.status}","durationMs":{round(step.duration_ms)}'
    if step.history_date:
        start += f',"historyRef":{{"date":"{step.history_date}","runId":"{run_id}","step":{name}{iteration}}}'
    if step.status == PASSED:
        return start + "}"
    from klaus.report.shorten import shortened

    detail = shortened(step.to_object(unmasked=unmasked))
    return f"{start},{to_json({key: detail[key] for key in detail if key not in ('name', 'status', 'durationMs')})[1:]}"
