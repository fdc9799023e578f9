"""Running flows, for the command line and the web UI alike."""

from __future__ import annotations

import os

from klaus.app.wiring import Wiring
from klaus.core.errors import LoadError, UsageError
from klaus.core.results import ERROR, FAILED
from klaus.core.values import to_json
from klaus.engine.run import Run
from klaus.flow.loading import Loader, flows_or_raise

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from klaus.app.options import RunOptions
    from klaus.core.errors import Problem
    from klaus.core.results import Listener, RunResult
    from klaus.core.values import JsonObject
    from klaus.core.wire import NetworkSettings
    from klaus.engine.frame import Cancellation
    from klaus.flow.model import Flow
    from klaus.flow.project import Project
    from klaus.openapi.contract import Contract
    from klaus.store.cassette.recording import Recording


class PreparedRun:
    """Constructing one reads and checks every input, and sends nothing. It raises LoadError or UsageError."""

    def __init__(self, options: RunOptions, project: Project, cancellation: Cancellation) -> None:
        self._options = options
        self._project = project
        flows, rows = _load_flows_and_rows(options, project)
        self.wiring = Wiring(options, project, cancellation)
        self.run_id = self.wiring.run_id
        self._settings = self.wiring.settings
        self.plan = self.wiring.plan(_select(flows, options), rows)
        self._contract = self._load_contract()
        self.warnings = self._distinct_warnings()
        self.input_files = self._settings.input_files = InputFiles(self._files_read(flows))
        self._recording = self._open_cassette()

    def _distinct_warnings(self) -> list[Problem]:
        by_identity = {id(each): each for target in self.plan.targets for each in target.flow.warnings}
        return list(by_identity.values())

    def _files_read(self, flows: list[Flow]) -> set[str]:
        files = {file for target in self.plan.targets for file in target.references.files}
        files.update(flow.file for flow in flows)
        files.update(self._contract.files if self._contract else ())
        return files | {file for file in self._options.named_files() if os.path.isfile(file)}

    def _load_contract(self) -> Contract | None:
        if not self._options.openapi:
            return None
        from klaus.openapi.contract import load_contract

        source = self._options.openapi
        contract = load_contract(source, self.network_of(self.plan.targets[0].flow.file) if "://" in source else None)
        self._settings.check_contract = contract.check
        return contract

    def network_of(self, flow_file: str) -> NetworkSettings:
        environment = next(target.environment for target in self.plan.targets if target.flow.file == flow_file)
        return self.wiring.network_of(environment)

    def _open_cassette(self) -> Recording | None:
        if self._options.replay:
            from klaus.store.cassette.replay import Playback

            playback = Playback(self._options.replay, self._project)
            self._settings.open_tape = lambda target, row, secrets: playback.open_tape(target.flow, row, secrets)
        if not self._options.record:
            return None
        from klaus.store.cassette.recording import Recording

        recording = Recording(self._options.record, self._project)
        self._settings.open_tape = lambda target, row, secrets: recording.open_tape(
            target.flow, row, self.wiring.transports[target.environment], secrets
        )
        return recording

    def execute(
        self, listeners: Sequence[Listener], warn: Callable[[str], None], drive: Callable[[Run], object] = Run.execute
    ) -> RunResult:
        """`drive` runs the plan once the service is up."""
        history = self.wiring.open_history(warn)
        self._settings.listeners = [history, *listeners] if history else listeners
        run = Run(self.plan, self._settings, self.run_id)
        self._describe(run.result)
        try:
            if fault := self.wiring.wait_until_up(self.plan.targets[0].environment):
                run.stop()
                run.add_verdict("wait-for", ERROR, {"assertions": [], "error": fault})
            drive(run)
            self._judge_coverage(run, warn)
            self._save_recording(run)
            if history and not self._options.leaves_flows_out:
                history.run_ended(run.result.status)
        finally:
            self.wiring.close()
        return run.result

    def _describe(self, result: RunResult) -> None:
        targets = self.plan.targets
        result.is_replay = bool(self._options.replay)
        result.shard = self._options.shard
        result.label = self._options.marks.get("label")
        result.environments = list(dict.fromkeys(each.environment.name for each in targets if each.environment.name))
        first_files: dict[str, str] = {}
        for flow in (target.flow for target in targets):
            if first_files.setdefault(flow.name, flow.file) != flow.file:
                result.shared_names.add(flow.name)

    def _judge_coverage(self, run: Run, warn: Callable[[str], None]) -> None:
        if not self._contract:
            return
        coverage = run.result.coverage = self._contract.coverage()
        if not coverage["operations"]["hit"] and run.result.flows:
            warn(f"no request was for an operation of {self._options.openapi}; is baseUrl the API's address?")
        least, percent = self._options.min_coverage, coverage["percent"]
        if least is not None and 100 * coverage["operations"]["hit"] < least * coverage["operations"]["total"]:
            message = f"expected coverage >= {to_json(least)}% of operations but got {percent:g}%"
            missed = {"ok": False, "kind": "coverage", "expected": least, "actual": percent, "message": message}
            run.add_verdict("coverage", FAILED, {"assertions": [missed]})

    def _save_recording(self, run: Run) -> None:
        is_whole = self._options.shard == (1, 1) and not (run.result.not_run or run.result.interrupted)
        try:
            if self._recording:
                self._recording.save(is_whole)
        except (OSError, LoadError) as error:
            message = f"failed to write the cassette in {self._options.record}: {getattr(error, 'strerror', error)}"
            run.add_verdict("record", ERROR, {"assertions": [], "error": message})


class InputFiles:
    """The files that a run reads. Links are resolved only if someone asks about a path."""

    def __init__(self, files: set[str]) -> None:
        self.files = files

    def __contains__(self, path: object) -> bool:
        if not isinstance(path, str) or not os.path.exists(path):
            return False
        return any(os.path.exists(file) and os.path.samefile(file, path) for file in self.files)


def _load_flows_and_rows(options: RunOptions, project: Project) -> tuple[list[Flow], list[JsonObject] | None]:
    """The faults of the flows and of the data file are reported together."""
    problems: list[Problem] = []
    flows, rows = list(options.flows), None
    try:
        flows += flows_or_raise(Loader(project).load_paths(options.paths))
    except LoadError as error:
        problems += error.problems
    if not (flows or problems):
        raise UsageError(f"no flow was found in {', '.join(options.paths)}")
    if options.data is not None:
        from klaus.flow.rows import read_rows

        try:
            rows = read_rows(options.data)
        except LoadError as error:
            problems += error.without_excerpts().problems
    if problems:
        raise LoadError(*problems)
    return flows, rows


def _select(flows: list[Flow], options: RunOptions) -> list[Flow]:
    wanted, unwanted = set(options.tags), set(options.exclude_tags)
    selected = [
        flow for flow in flows if (not wanted or wanted.intersection(flow.tags)) and unwanted.isdisjoint(flow.tags)
    ]
    if not selected:
        raise UsageError("no flows match the specified tags")
    return selected
