"""Running flows, for the command line and the web UI alike."""

from __future__ import annotations

import os
from contextlib import ExitStack
from functools import partial

from klaus.app.network import environment_scope
from klaus.app.options import is_remote
from klaus.app.wiring import Wiring
from klaus.core.errors import LoadError, UsageError, did_you_mean
from klaus.core.outcomes import cut
from klaus.core.results import ERROR, FAILED, NOTHING_CHECKED, PASSED, error_detail
from klaus.core.values import encode, to_json
from klaus.engine.frame import Cancellation
from klaus.engine.run import Run
from klaus.flow.loading import Loader, flows_or_raise
from klaus.flow.selection import select_flows
from klaus.report.escape import plural
from klaus.store.history.writer import HistoryWriter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from klaus.app.cassette import CassetteUse
    from klaus.app.options import RunOptions
    from klaus.app.service.awaited import AwaitedService
    from klaus.core.errors import Problem
    from klaus.core.results import Listener, RunResult
    from klaus.core.values import JsonObject
    from klaus.core.wire import NetworkSettings
    from klaus.engine.frame import Settings
    from klaus.engine.plan import Plan
    from klaus.flow.model import Flow
    from klaus.flow.project import Project
    from klaus.openapi.contract import Contract
    from klaus.store.snapshots import SnapshotFiles


class PreparedRun:
    """Constructing one reads and checks every input, and sends nothing. It raises LoadError or UsageError."""

    def __init__(self, options: RunOptions, project: Project, cancellation: Cancellation) -> None:
        self._options = options
        self._data_version = options.data_version()
        flows, rows = _load_flows_and_rows(options, project)
        self.wiring = Wiring(options, project, cancellation)
        self.run_id = self.wiring.run_id
        self._settings = self.wiring.settings
        selected = select_flows(flows, options.tags, options.exclude_tags)
        self.plan = self.wiring.plan(selected, rows)
        self._row_count = len(rows or ())
        self.warnings = self._distinct_warnings()
        if rows or options.variables:
            from klaus.flow.given import check_given

            pairs = [(target.flow, target.environment) for target in self.plan.targets]
            self.warnings += check_given(pairs, options.variables, self.plan.columns, options.data)
        if options.until:
            self._settings.stop_after = _stops(selected, options.until)
        self._snapshots = self._open_snapshots()
        self._cassette = self._open_cassette()
        self._service = self._prepare_service()
        self._contract: Contract | None = None
        # A service that is not up yet cannot give its document.
        if options.openapi and not (self._service and is_remote(options.openapi)):
            self._open_contract()
        self.input_files = self._settings.input_files = InputFiles(self._files_read(flows))
        # A worker that is not forked reads the inputs again, which a pipe would not allow.
        if not options.flows and not any(map(_is_a_pipe, options.named_files())):
            self._settings.rebuild = partial(_rebuilt, options, project)

    def _distinct_warnings(self) -> list[Problem]:
        by_identity = {id(each): each for target in self.plan.targets for each in target.flow.warnings}
        return list(by_identity.values())

    def _files_read(self, flows: list[Flow]) -> set[str]:
        files = {file for target in self.plan.targets for file in target.references.files}
        files.update(flow.file for flow in flows)
        files.update(self._contract.files if self._contract else ())
        return files | {file for file in self._options.named_files() if file not in files and os.path.isfile(file)}

    def _prepare_service(self) -> AwaitedService | None:
        options, environment = self._options, self.plan.targets[0].environment
        is_refused = environment.protected and not options.allow_protected
        if options.replay or is_refused or not (options.start or options.wait_for):
            return None
        from klaus.app.service.awaited import AwaitedService

        return AwaitedService(self.wiring, environment)

    def _open_contract(self) -> None:
        from klaus.app.contract import open_contract

        environment = self.plan.targets[0].environment
        transport = self._cassette.for_documents(environment) if self._cassette else self.wiring.transports[environment]
        self._contract = open_contract(self._options, transport, environment_scope(environment, self._settings))
        self._settings.tallies.append(self._contract)
        self._settings.check_contract = self._contract.check

    def network_of(self, flow_file: str) -> NetworkSettings:
        """The flow of a fuzzer's finding is not in the plan, and has the run's one environment."""
        own = (target.environment for target in self.plan.targets if target.flow.file == flow_file)
        return self.wiring.network_of(next(own, self.plan.targets[0].environment))

    def _open_snapshots(self) -> SnapshotFiles | None:
        options = self._options
        if not any(target.flow.references.has_snapshots for target in self.plan.targets):
            return None
        from klaus.store.snapshots import SnapshotFiles

        snapshots = SnapshotFiles(updates=options.update_snapshots, proposes=options.history, data_file=options.data)
        self._settings.snapshots = snapshots
        self._settings.single_process |= options.update_snapshots
        return snapshots

    def _open_cassette(self) -> CassetteUse | None:
        if not (self._options.record or self._options.replay):
            return None
        from klaus.app.cassette import CassetteUse

        return CassetteUse(self.wiring, self.plan, self._row_count)

    def execute(
        self, listeners: Sequence[Listener], warn: Callable[[str], None], drive: Callable[[Run], object] = Run.execute
    ) -> RunResult:
        """`drive` runs the plan once the service is up. A document that is fetched only then may raise LoadError."""
        run = Run(self.plan, self._settings, self.run_id)
        self._describe(run.result)
        with ExitStack() as stack:
            stack.callback(self.wiring.close)
            service = stack.enter_context(self._service) if self._service else None
            if service and not service.comes_up():
                run.stop()
                drive = Run.execute
            elif self._options.openapi and not self._contract:
                self._open_contract()
            history = self._open_history(stack, warn)
            self._settings.listeners = [history, *listeners] if history else listeners
            drive(run)
            if service:
                service.conclude(run, warn)
            if run.result.interrupted:
                run.add_verdict("interrupted", ERROR, error_detail("the run was interrupted"))
            if self._options.failures_left and run.result.status == PASSED:
                left = f"a run {' and one '.join(self._options.failures_left)} also had failures; run --failed again"
                run.add_verdict("failures left", ERROR, error_detail(left))
            self._settle_contract(run, warn)
            if self._cassette:
                self._cassette.save(run, warn)
            self._tell_of_snapshots(warn)
            run.result.settle()
            if history:
                history.run_ended(run.result)
        if run.result.checked_nothing:
            warn(NOTHING_CHECKED)
        return run.result

    def _open_history(self, stack: ExitStack, warn: Callable[[str], None]) -> HistoryWriter | None:
        options, targets = self._options, self.plan.targets
        if not options.history:
            return None
        history = HistoryWriter(self.run_id, {**options.marks, "replayed": bool(options.replay)}, warn)
        stack.callback(history.close)
        if options.replay:
            # A replay never waits, so its lines are not kept back for long.
            history.hold()
        about = {
            "paths": list(options.paths),
            "data": options.data,
            "dataVersion": self._data_version,
            "rows": self._row_count,
            "tags": list(options.tags),
            "until": options.until,
            "options": options.deciding_options(),
            "network": {each.name: vars(self.wiring.network_of(each)) for each in self.wiring.transports},
        }
        flows = [(target.flow.file, target.flow.name, target.environment.name) for target in targets]
        history.run_began(flows, {**about, **options.about})
        return history

    def _describe(self, result: RunResult) -> None:
        options, targets = self._options, self.plan.targets
        result.is_replay = bool(options.replay)
        if not options.replay:
            result.network_of = lambda file: self._settings.secrets.mask_value(vars(self.network_of(file)))
        result.label = options.marks.get("label")
        result.environments = list(dict.fromkeys(each.environment.name for each in targets if each.environment.name))
        result.note_shared_names((target.flow.name, target.flow.file) for target in targets)
        if options.shard != (1, 1):
            from binascii import crc32

            result.shard, result.min_coverage = options.shard, options.min_coverage
            result.suite = f"{crc32(encode(to_json([self._row_count, *(each.flow.name for each in targets)]))):08x}"

    def _settle_contract(self, run: Run, warn: Callable[[str], None]) -> None:
        if not self._contract:
            return
        from klaus.app.contract import coverage_shortfall

        options = self._options
        coverage = run.result.coverage = self._contract.coverage()
        if not (any(each["hits"] for each in coverage["details"]) or run.result.checked_nothing):
            warn("no request was for an operation of the OpenAPI document; is baseUrl the API's address?")
        for line in self._contract.settle_baseline():
            warn(line)
        if options.min_coverage is None:
            return
        if options.shard != (1, 1):
            warn("a shard is not held to the minimum coverage; `klaus report` judges it over all the shards")
        elif options.only is not None or options.until:
            warn("a run with --failed or --until is not held to the minimum coverage")
        elif shortfall := coverage_shortfall(coverage, options.min_coverage):
            run.add_verdict("coverage", FAILED, shortfall)

    def _tell_of_snapshots(self, warn: Callable[[str], None]) -> None:
        written = self._snapshots.written if self._snapshots else []
        if written:
            from klaus.report.shorten import first_few

            warn(f"wrote {plural(len(written), 'snapshot')}, which you should review: {first_few(written, 5)}")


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


def _stops(flows: Sequence[Flow], step: str) -> dict[Flow, str]:
    """A flow that has no such step runs to its end."""
    stops = {flow: step for flow in flows if step in flow.step_names()}
    if not stops:
        names = list(dict.fromkeys(name for flow in flows for name in flow.step_names()))
        advice = did_you_mean(step, names) or f" (steps: {cut(', '.join(names))})"
        raise UsageError(f'--until: there is no step "{step}"{advice}')
    return stops


def _is_a_pipe(path: str) -> bool:
    return not (os.path.isfile(path) or os.path.isdir(path)) and os.path.exists(path)


def _rebuilt(options: RunOptions, project: Project) -> tuple[Plan, Settings]:
    """In a worker process. The service is the main process's business, and is up by now."""
    options.start = options.wait_for = None
    prepared = PreparedRun(options, project, Cancellation())
    return prepared.plan, prepared.wiring.settings
