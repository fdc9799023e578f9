"""Runs that the web UI starts. Each goes on in a thread of its own, whoever is watching."""

from __future__ import annotations

import threading
import time
from itertools import islice
from typing import TYPE_CHECKING

from klaus.app.running import PreparedRun
from klaus.app.ui.catalogue import listed, problem_objects
from klaus.app.ui.refusals import NotFoundError
from klaus.app.ui.steps import summary
from klaus.core.clock import iso_time, new_uuid
from klaus.core.errors import LoadError, UsageError
from klaus.core.results import ERROR, PASSED, FlowResult, Listener, StepResult
from klaus.core.values import to_json
from klaus.engine.frame import Cancellation
from klaus.flow.loading import Loader, flows_or_raise
from klaus.store.history.ends import ended_runs
from klaus.store.history.reader import entries_of_run
from klaus.yaml.document import parse_document

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    from klaus.app.options import RunOptions
    from klaus.app.ui.steps import Steps
    from klaus.core.values import JsonObject
    from klaus.flow.model import Flow
    from klaus.flow.project import Project

SINGLE = "(single)"
MOST_KEPT_RUNS = 50
# A run that would have passed, had it not left out files that do not load.
INCOMPLETE = "incomplete"
_STEPS_AT_ONCE = 2000
_PAUSE_S = 0.04
_HEARTBEAT_S = 10
# A page that follows history asks often, so a run that has ended since it last did is among these.
_LATEST_S, _LATEST_ENDS = 3600, 200


class BackgroundRun(Listener):
    def __init__(self, steps: Steps, about: JsonObject) -> None:
        self.id = new_uuid()
        self.about = about
        self.cancellation = Cancellation()
        self.ended = threading.Event()
        self._store = steps
        self._changed = threading.Condition()
        self._version = 0
        self._steps: list[JsonObject] = []
        self._running: dict[int, JsonObject] = {}
        self._warnings: list[str] = []
        self._outcome: JsonObject | None = None

    def step_started(self, flow: FlowResult, name: str) -> None:
        with self._changed:
            self._running[flow.position] = {"flow": flow.name, "file": flow.file, "step": name}
            self._announce()

    def step_finished(self, flow: FlowResult, step: StepResult) -> None:
        line = self._store.keep(self.id, flow, step)
        with self._changed:
            self._running.pop(flow.position, None)
            self._steps.append(line)
            self._announce()

    def warn(self, message: str) -> None:
        self._warnings.append(message)

    @property
    def status(self) -> str:
        return str(self._outcome["status"]) if self._outcome else "running"

    def end(self, status: str, duration_ms: float = 0, interrupted: bool = False) -> None:
        if status == PASSED and self.about.get("leftOut"):
            status = INCOMPLETE
        with self._changed:
            self._outcome = {"status": status, "durationMs": duration_ms, "interrupted": interrupted}
            self._running.clear()
            self._announce()
        self.ended.set()

    def _announce(self) -> None:
        self._version += 1
        self._changed.notify_all()

    def follow(self) -> Iterator[JsonObject]:
        """From the start, in batches of new steps. The last one has the `outcome`."""
        yield {"about": self.about, "steps": []}
        version, sent = -1, 0
        while True:
            with self._changed:
                if version == self._version:
                    self._changed.wait(_HEARTBEAT_S)
                version, steps, outcome = self._version, self._steps[sent:], self._outcome
                running = list(self._running.values())
            sent += len(steps)
            yield {"steps": steps, "running": running, "warnings": self._warnings, "outcome": outcome}
            if outcome:
                return
            self.ended.wait(_PAUSE_S)


class BackgroundRuns:
    """`defaults` gives the options that `klaus run` would start from."""

    def __init__(self, project: Project, steps: Steps, defaults: Callable[[], RunOptions]) -> None:
        self._project = project
        self._steps = steps
        self._defaults = defaults
        self._lock = threading.Lock()
        self._runs: dict[str, BackgroundRun] = {}

    def start_flows(self, paths: list[str], env: str | None, watchers: Sequence[Listener]) -> BackgroundRun:
        """As in the terminal, nothing runs unless every file loads."""

        def choose(options: RunOptions) -> None:
            options.flows = _some(flows_or_raise(Loader(self._project).load_paths(paths)), paths)

        return self._start({"paths": paths, "chosenEnv": env, "source": "ui"}, choose, watchers)

    def start_those_that_load(self, paths: list[str], tag: str | None, env: str | None) -> BackgroundRun:
        """The others are `leftOut`, whatever the tag: theirs cannot be known."""
        about: JsonObject = {"paths": paths, "tag": tag, "chosenEnv": env, "source": "ui"}

        def choose(options: RunOptions) -> None:
            loaded = Loader(self._project).load_paths(paths)
            flows = [flow for _, flow in loaded if not isinstance(flow, LoadError) and (not tag or tag in flow.tags)]
            if not flows:
                flows_or_raise(loaded)
            options.flows = _some(flows, paths)
            about["leftOut"] = [listed(file, flow) for file, flow in loaded if isinstance(flow, LoadError)]
            options.leaves_flows_out = bool(about["leftOut"])

        return self._start(about, choose, ())

    def start_request(self, request: JsonObject, env: str | None, watchers: Sequence[Listener] = ()) -> BackgroundRun:
        """Raises UsageError for a request that a flow could not hold."""
        text = to_json({"name": SINGLE, "steps": [{"name": "request", "request": request}]})
        try:
            flow = Loader(self._project).load_document(parse_document(text, SINGLE))
        except LoadError as error:
            faults = (f"{each.path.removeprefix('steps.0.')}: {each.message}" for each in error.problems)
            raise UsageError("; ".join(faults)) from None

        def choose(options: RunOptions) -> None:
            options.flows, options.openapi = [flow], None

        return self._start({"chosenEnv": env, "source": "single"}, choose, watchers)

    def _start(
        self, about: JsonObject, choose: Callable[[RunOptions], None], watchers: Sequence[Listener]
    ) -> BackgroundRun:
        about["startedAt"] = iso_time(time.time())
        run = BackgroundRun(self._steps, about)
        try:
            options = self._options(about)
            choose(options)
            prepared = PreparedRun(options, self._project, run.cancellation)
        except (LoadError, UsageError) as error:
            about["problems"] = problem_objects(getattr(error, "problems", ()))
            _abort(run, "(flow load)", str(error), watchers)
        else:
            run.id = prepared.run_id
            about.update(flows=len(options.flows), planned=_planned_steps(options.flows))
            for warning in prepared.warnings:
                run.warn(str(warning))
            threading.Thread(target=_execute, args=(prepared, run, watchers), daemon=True).start()
        self._remember(run)
        return run

    def _options(self, about: JsonObject) -> RunOptions:
        options = self._defaults()
        options.env = about["env"] = about["chosenEnv"] or options.env
        # Coverage is a demand on the whole suite, and the page runs any part of it.
        options.paths, options.min_coverage, options.keep_unmasked = (), None, True
        options.marks = {**options.marks, "source": about["source"]}
        return options

    def _remember(self, run: BackgroundRun) -> None:
        with self._lock:
            self._runs[run.id] = run
            for old in list(self._runs.values())[:-MOST_KEPT_RUNS]:
                if old.ended.is_set():
                    del self._runs[old.id]

    def statuses(self, entries: Sequence[JsonObject]) -> JsonObject:
        """By id: of this server's runs, and of ended ones among those of `entries` and the latest."""
        recent = [iso_time(time.time() - seconds)[:10] for seconds in (0, _LATEST_S)]
        ended = ended_runs([*recent, *(entry["startedAt"][:10] for entry in entries)])
        wanted = {*list(ended)[-_LATEST_ENDS:], *(entry.get("runId") for entry in entries)}
        with self._lock:
            own = {run.id: run.status for run in self._runs.values()}
        return {**{run_id: status for run_id, status in ended.items() if run_id in wanted}, **own}

    def follow(self, run_id: str) -> Iterator[JsonObject]:
        """Any other run comes from history."""
        if run := self._runs.get(run_id):
            return run.follow()
        entries = map(summary, entries_of_run(run_id))
        if not (first := next(entries, None)):
            raise NotFoundError("this run is not in history")
        return _stored(first, entries)

    def cancel(self, run_id: str) -> None:
        """As with Ctrl-C, a second request also stops the `finally` steps."""
        if not (run := self._runs.get(run_id)):
            raise NotFoundError("this run was not started here")
        run.cancellation.request()

    def stop_all(self) -> None:
        """Waits for their `finally` steps."""
        with self._lock:
            active = [run for run in self._runs.values() if not run.ended.is_set()]
        for run in active:
            run.cancellation.request()
        for run in active:
            while not run.ended.wait(0.2):
                continue


def _some(flows: list[Flow], paths: list[str]) -> list[Flow]:
    if not flows:
        raise UsageError(f"no flow to run was found in {', '.join(paths)}")
    return flows


def _stored(first: JsonObject, rest: Iterator[JsonObject]) -> Iterator[JsonObject]:
    about = {name: first.get(name) for name in ("startedAt", "label", "source", "replayed")}
    status = ended_runs([first["startedAt"][:10]]).get(first.get("runId", ""))
    yield {"about": {**about, "stored": True}, "steps": [first]}
    while steps := list(islice(rest, _STEPS_AT_ONCE)):
        yield {"steps": steps}
    yield {"steps": [], "outcome": {"status": status} if status else {}}


def _execute(prepared: PreparedRun, run: BackgroundRun, watchers: Sequence[Listener]) -> None:
    try:
        result = prepared.execute([run, *watchers], run.warn)
    except Exception as error:
        # The exception's own text could quote a secret.
        _abort(run, "(run)", f"internal error: {type(error).__name__}; please report it", watchers)
    else:
        run.end(result.status, result.duration_ms, result.interrupted)


def _abort(run: BackgroundRun, name: str, message: str, watchers: Sequence[Listener]) -> None:
    flow = FlowResult(name, "", None, -1)
    flow.steps.append(StepResult(name, ERROR, iso_time(time.time()), 0, to_json({"assertions": [], "error": message})))
    run.step_finished(flow, flow.steps[0])
    for watcher in watchers:
        watcher.flow_finished(flow)
    run.end(ERROR)


def _planned_steps(flows: Sequence[Flow]) -> int:
    """A loop counts once, as its turns are not known yet."""
    pending, seen = list(flows), set()
    while pending:
        if (flow := pending.pop()) not in seen:
            seen.add(flow)
            pending += flow.needs
    return sum(not step.included for flow in seen for step in flow.all_steps())
