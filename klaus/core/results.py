"""What a run produces. All but `StepResult.unmasked` has been through the masking gate."""

from __future__ import annotations

from klaus.core.values import parse_json, without_empty

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from klaus.core.values import JsonObject

PASSED, FAILED, ERROR, SKIPPED = STATUSES = ("passed", "failed", "error", "skipped")
NO_DETAIL = '{"assertions":[]}'


def worst(statuses: Iterable[str]) -> str:
    seen = set(statuses)
    return ERROR if ERROR in seen else FAILED if FAILED in seen else PASSED


class StepResult:
    """`detail_json` is shaped like a history line: request, response, events, assertions, error, hints."""

    __slots__ = (
        "attempts",
        "detail_json",
        "duration_ms",
        "exchanges",
        "history_date",
        "http_status",
        "location",
        "name",
        "started_at",
        "status",
        "timeline",
        "unmasked",
    )

    def __init__(self, name: str, status: str, started_at: str, duration_ms: float, detail_json: str) -> None:
        self.name = name
        self.status = status
        self.started_at = started_at
        self.duration_ms = duration_ms
        self.detail_json = detail_json
        self.http_status: int | None = None
        self.attempts: int | None = None
        # "file:line" of a step that failed or had an error.
        self.location: str | None = None
        # For a stream: when each message was `received` and `sent`, in milliseconds, and which were `binary`.
        self.timeline: JsonObject | None = None
        # With --verbose: the request, response and timings of every exchange, as JSON text.
        self.exchanges: Sequence[str] = ()
        # Set once the step is in history.
        self.history_date: str | None = None
        # The detail before masking, only if the run was asked to keep it.
        self.unmasked: str | None = None

    def detail(self, *, unmasked: bool = False) -> JsonObject:
        detail: JsonObject = parse_json((unmasked and self.unmasked) or self.detail_json, trusted=True)
        return detail

    def forget_detail(self) -> None:
        self.detail_json = NO_DETAIL
        self.started_at = ""
        self.unmasked = self.timeline = None
        self.exchanges = ()

    def to_object(self, *, unmasked: bool = False) -> JsonObject:
        """The whole result. A WebSocket step has `wsMessages` where history has a response."""
        result = {"name": self.name, "status": self.status, "startedAt": self.started_at}
        detail = self.detail(unmasked=unmasked)
        if detail.get("request", {}).get("method") == "WS" and "response" in detail:
            detail["wsMessages"] = [{"data": data} for data in detail.pop("response")["body"]]
        optional = {"attempts": self.attempts, "location": self.location, "timeline": self.timeline}
        return {**result, "durationMs": self.duration_ms, **detail, **without_empty(optional)}


class FlowResult:
    """One run of a flow. `position` is its place in the run's output, counted from 0."""

    __slots__ = ("duration_ms", "file", "iteration", "name", "position", "steps")

    def __init__(self, name: str, file: str, iteration: int | None, position: int) -> None:
        self.name = name
        self.file = file
        self.iteration = iteration
        self.position = position
        self.steps: list[StepResult] = []
        self.duration_ms = 0.0

    @property
    def status(self) -> str:
        return worst([step.status for step in self.steps])

    @property
    def title(self) -> str:
        return self.name + self.iteration_suffix

    @property
    def iteration_suffix(self) -> str:
        return f" (iteration {self.iteration})" if self.iteration else ""


class RunResult:
    def __init__(self, run_id: str, started_at: str) -> None:
        self.run_id = run_id
        self.started_at = started_at
        self.duration_ms = 0.0
        self.flows: list[FlowResult] = []
        self.interrupted = False
        self.is_replay = False
        # Flows that --bail or an interruption kept from starting.
        self.not_run = 0
        self.coverage: JsonObject | None = None

    @property
    def status(self) -> str:
        return worst([step.status for flow in self.flows for step in flow.steps])

    def summary(self) -> dict[str, int]:
        statuses = [step.status for flow in self.flows for step in flow.steps]
        counts = {status: statuses.count(status) for status in STATUSES}
        return {"flows": len(self.flows), "steps": len(statuses), **counts}


class Listener:
    """Follows a run. Under --jobs it is called from several threads at once.

    A passed step's detail is dropped once the listeners have seen it. A needed flow's `finally` steps come after
    its `flow_finished`.
    """

    def step_started(self, flow: FlowResult, name: str) -> None:
        pass

    def step_finished(self, flow: FlowResult, step: StepResult) -> None:
        pass

    def flow_finished(self, flow: FlowResult) -> None:
        pass
