"""What a run produces. All but `StepResult.unmasked` has been through the masking gate."""

from __future__ import annotations

import re
import time
from functools import lru_cache
from operator import attrgetter

from klaus.core.clock import iso_time
from klaus.core.values import parse_json, to_json, without_empty
from klaus.core.wire import is_websocket

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, Iterable, Sequence
    from typing import Any, TypedDict

    from klaus.core.outcomes import StoredOutcome
    from klaus.core.values import Json, JsonObject

    class DescribedRequest(TypedDict, total=False):
        method: str
        url: str
        headers: dict[str, str]
        body: Json
        bodyFile: str
        multipart: JsonObject

    class DescribedResponse(TypedDict, total=False):
        status: int
        headers: dict[str, str]
        body: Json
        bodyBase64: str
        url: str
        redirects: list[JsonObject]
        savedTo: str
        size: int

    class DescribedEvent(TypedDict, total=False):
        event: str
        id: str
        data: str

    class Detail(TypedDict, total=False):
        """What a step did, as a history line has it. Only `assertions` is always there."""

        request: DescribedRequest
        response: DescribedResponse
        events: list[DescribedEvent]
        assertions: list[StoredOutcome]
        # What went wrong, or why the step was skipped.
        error: str
        hints: list[str]
        set: JsonObject
        race: list[JsonObject]
        waitMs: float
        # The last lines of a service that klaus started.
        output: list[str]


PASSED, FAILED, ERROR, SKIPPED = STATUSES = ("passed", "failed", "error", "skipped")
# The name of the flow that holds a verdict on the whole run.
WHOLE_RUN = "(run)"
NOTHING_CHECKED = "this run checked nothing: no step sent a request or made an assertion"
NO_DETAIL = '{"assertions":[]}'
_RARE_FIELDS = ("attempts", "is_idle", "detail_pieces", "location", "timeline", "exchanges", "unmasked")
_rare_fields = attrgetter(*_RARE_FIELDS)


def worst(statuses: Container[str]) -> str:
    if ERROR in statuses:
        return ERROR
    return FAILED if FAILED in statuses else PASSED


@lru_cache(maxsize=1024)
def without_turns(step_name: str) -> str:
    """`page[3]` is a turn of the step `page`, and `each[2]/get` one of `each/get`."""
    return re.sub(r"\[[0-9]+\](?=/|$)", "", step_name)


def error_detail(message: str, **more: Json) -> JsonObject:
    """The detail of a step that has a message and made no check."""
    return {"assertions": [], "error": message, **more}


class StepResult:
    """`detail_json` is the text of a Detail."""

    __slots__ = (
        "_detail_json",
        "attempts",
        "detail_pieces",
        "duration_ms",
        "exchanges",
        "history_date",
        "http_status",
        "is_idle",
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
        self._detail_json = detail_json
        # In place of the text, for a large body: the same in UTF-8, with the body's own bytes as one of the pieces.
        self.detail_pieces: Sequence[bytes] = ()
        self.http_status: int | None = None
        self.attempts: int | None = None
        # It sent nothing and asserted nothing, like a step that only waits or sets a variable.
        self.is_idle = False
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

    def fields(self) -> tuple[Any, ...]:
        """A copy for another process. It is pickled several times as fast as the object."""
        rare = _rare_fields(self)
        usual = (self.name, self.status, self.started_at, self.duration_ms, self._detail_json, self.http_status)
        return (*usual, *rare) if any(rare) else usual

    @staticmethod
    def from_fields(fields: tuple[Any, ...]) -> StepResult:
        step = StepResult(*fields[:5])
        step.http_status = fields[5]
        if len(fields) > 6:
            for name, value in zip(_RARE_FIELDS, fields[6:]):
                setattr(step, name, value)
        return step

    @property
    def detail_json(self) -> str:
        if self.detail_pieces and not self._detail_json:
            self._detail_json = b"".join(self.detail_pieces).decode()
        return self._detail_json

    @detail_json.setter
    def detail_json(self, text: str) -> None:
        self._detail_json = text

    def detail(self, *, unmasked: bool = False) -> Detail:
        detail: Detail = parse_json((unmasked and self.unmasked) or self.detail_json, trusted=True)
        return detail

    def forget_detail(self) -> None:
        self._detail_json = NO_DETAIL
        self.started_at = ""
        self.unmasked = self.timeline = None
        self.exchanges = self.detail_pieces = ()

    def to_object(self, *, unmasked: bool = False) -> JsonObject:
        """The whole result. A WebSocket step has `wsMessages` where history has a response."""
        result = {"name": self.name, "status": self.status, "startedAt": self.started_at}
        detail: JsonObject = dict(self.detail(unmasked=unmasked))
        if is_websocket(detail.get("request", {})) and "response" in detail:
            detail["wsMessages"] = [{"data": data} for data in detail.pop("response")["body"]]
        optional = {"attempts": self.attempts, "location": self.location, "timeline": self.timeline}
        return {**result, "durationMs": self.duration_ms, **detail, **without_empty(optional)}


class FlowResult:
    """One run of a flow. `position` is its place in the run's output, counted from 0."""

    __slots__ = ("duration_ms", "file", "iteration", "name", "position", "row", "steps")

    def __init__(self, name: str, file: str, iteration: int | None, position: int) -> None:
        self.name = name
        self.file = file
        self.iteration = iteration
        self.position = position
        # The values of its data row, masked.
        self.row: JsonObject | None = None
        self.steps: list[StepResult] = []
        self.duration_ms = 0.0

    @property
    def status(self) -> str:
        for step in self.steps:
            if step.status != PASSED:
                return worst([step.status for step in self.steps])
        return PASSED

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
        self.label: str | None = None
        self.environments: list[str] = []
        # For a flow's file, the attributes of its NetworkSettings, masked.
        self.network_of: Callable[[str], JsonObject] = lambda file: {}
        self.shard = (1, 1)
        # Of a shard: a checksum of the flows and rows that it was cut from, and the coverage demanded of them all.
        self.suite = ""
        self.min_coverage: float | None = None
        # The names that flows in several files have, counting those of other shards.
        self.shared_names: set[str] = set()
        # The units that --bail or an interruption kept from starting: how many, and each one's file and row.
        self.not_run = 0
        self.not_started: list[tuple[str, int | None]] = []
        self.coverage: JsonObject | None = None
        # What `klaus load` and `klaus fuzz` found.
        self.load: JsonObject | None = None
        self.fuzz: JsonObject | None = None
        self._settled: tuple[int, dict[str, int]] | None = None

    def note_shared_names(self, names_and_files: Iterable[tuple[str, str]]) -> None:
        first_files: dict[str, str] = {}
        self.shared_names = {name for name, file in names_and_files if first_files.setdefault(name, file) != file}

    def add_verdict(self, name: str, status: str, detail: JsonObject) -> FlowResult:
        """A fault of the whole run becomes a step, so that every report shows it."""
        flow = FlowResult(WHOLE_RUN, "", None, len(self.flows))
        flow.steps.append(StepResult(name, status, iso_time(time.time()), 0, to_json(detail)))
        self.flows.append(flow)
        return flow

    @property
    def checked_nothing(self) -> bool:
        """It passed only because no step was put to the test."""
        steps = (step for flow in self.flows for step in flow.steps)
        has_checked = any(step.status != SKIPPED and not (step.status == PASSED and step.is_idle) for step in steps)
        return not (has_checked or self.load or self.fuzz)

    def settle(self) -> None:
        """Its flows get no more steps, so those need counting only once. A further flow undoes this."""
        self._settled = (len(self.flows), self._step_counts())

    def _step_counts(self) -> dict[str, int]:
        if self._settled and self._settled[0] == len(self.flows):
            return self._settled[1]
        statuses = [step.status for flow in self.flows for step in flow.steps]
        return {status: statuses.count(status) for status in STATUSES}

    @property
    def status(self) -> str:
        return worst(without_empty(self._step_counts()))

    def summary(self) -> dict[str, int]:
        counts = self._step_counts()
        return {"flows": len(self.flows), "steps": sum(counts.values()), **counts}


class Listener:
    """Follows a run. Under --jobs it is called from several threads at once.

    A passed step's detail is dropped once the listeners have seen it. A needed flow's `finally` steps come after
    its `flow_finished`.
    """

    # Only then is `stream_item` called, as masking each item on its own costs time.
    follows_streams = False
    # Otherwise it may hear that a step passed a moment late, when the next step's request is on its way.
    is_watched = True

    def hold(self) -> None:
        """Many calls from one thread follow at once, and then `release`. Output may wait until then."""

    def release(self) -> None:
        pass

    def step_started(self, flow: FlowResult, name: str) -> None:
        pass

    def stream_item(self, flow: FlowResult, step_name: str, item: JsonObject) -> None:
        """As it happens. The item's `kind` is "open", "received", "sent" or "close"."""

    def step_finished(self, flow: FlowResult, step: StepResult) -> None:
        pass

    def flow_finished(self, flow: FlowResult) -> None:
        pass
