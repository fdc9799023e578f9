"""A run as one line of JSON for programs: a few fields for a passed step, and bounded detail for any other."""

from __future__ import annotations

from klaus.core.results import PASSED
from klaus.core.values import quoted, to_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.results import RunResult, StepResult

VERSION = 2


def render(run: RunResult, *, unmasked: bool = False) -> Iterator[str]:
    head = {
        "version": VERSION,
        "status": run.status,
        "runId": run.run_id,
        "startedAt": run.started_at,
        "durationMs": round(run.duration_ms),
        "summary": run.summary(),
    }
    yield f'{to_json(head)[:-1]},"flows":['
    for flow in run.flows:
        iteration = f',"iteration":{flow.iteration}' if flow.iteration else ""
        steps = ",".join([_step(step, run.run_id, iteration, unmasked) for step in flow.steps])
        yield (
            f'{"," if flow.position else ""}{{"name":{quoted(flow.name)},"file":{quoted(flow.file)},'
            f'"status":"{flow.status}","durationMs":{round(flow.duration_ms)}{iteration},"steps":[{steps}]}}'
        )
    optional = {
        "interrupted": run.interrupted,
        "flowsNotRun": run.not_run,
        "coverage": run.coverage,
        "load": run.load,
        "fuzz": run.fuzz,
    }
    yield "]" + "".join(f',"{key}":{to_json(value)}' for key, value in optional.items() if value) + "}\n"


def _step(step: StepResult, run_id: str, iteration: str, unmasked: bool) -> str:
    name = quoted(step.name)
    head = f'{{"name":{name},"status":"{step.status}","durationMs":{round(step.duration_ms)}'
    if step.history_date:
        head += f',"historyRef":{{"date":"{step.history_date}","runId":"{run_id}","step":{name}{iteration}}}'
    if step.status == PASSED:
        return head + "}"
    from klaus.report.shorten import shortened

    detail = shortened(step.to_object(unmasked=unmasked))
    return f"{head},{to_json({key: detail[key] for key in detail if key not in ('name', 'status', 'durationMs')})[1:]}"
