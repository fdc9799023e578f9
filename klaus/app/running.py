"""Running flows, for the command line and the web UI alike."""

from __future__ import annotations

import os

from klaus.app.network import environment_scope, network_settings, open_transport, wait_for
from klaus.core.clock import new_uuid
from klaus.core.errors import LoadError, StepError, UsageError
from klaus.core.results import ERROR, FAILED
from klaus.core.values import to_json
from klaus.engine.frame import Settings
from klaus.engine.plan import Plan
from klaus.engine.run import Run
from klaus.flow.environment import Environment, find_environment, load_environment
from klaus.flow.loading import Loader, flows_or_raise
from klaus.lang.template import compile_template, render
from klaus.store.history.writer import HistoryWriter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import TypeVar

    from klaus.app.options import RunOptions
    from klaus.core.errors import Problem
    from klaus.core.results import Listener, RunResult
    from klaus.core.values import JsonObject
    from klaus.core.wire import NetworkSettings
    from klaus.engine.frame import Cancellation
    from klaus.flow.model import Flow
    from klaus.flow.project import Project
    from klaus.net.live import LiveTransport
    from klaus.openapi.contract import Contract
    from klaus.store.cassette.recording import Recording

    T = TypeVar("T")


class PreparedRun:
    """Constructing one reads and checks every input, and sends nothing. It raises LoadError or UsageError."""

    def __init__(self, options: RunOptions, project: Project, cancellation: Cancellation) -> None:
        self.run_id = new_uuid()
        self._options = options
        self._project = project
        self._environments: dict[str | None, Environment] = {}
        self._transports: dict[Environment, LiveTransport] = {}
        self._problems: list[Problem] = []
        flows = self._gathering(self._load_flows) or []
        rows = self._gathering(self._load_rows)
        self._raise_problems()
        self._plan = Plan(_select(flows, options), self._environment_of, rows, options.shard)
        self._raise_problems()
        self._settings = self._make_settings(cancellation)
        self._contract = self._load_contract()
        self.warnings = self._distinct_warnings()
        self.input_files = self._settings.input_files = InputFiles(self._files_read(flows))
        self._recording = self._open_cassette()

    def _distinct_warnings(self) -> list[Problem]:
        by_identity = {id(each): each for target in self._plan.targets for each in target.flow.warnings}
        return list(by_identity.values())

    def _files_read(self, flows: list[Flow]) -> set[str]:
        options = self._options
        files = {file for target in self._plan.targets for file in target.references.files}
        files.update(flow.file for flow in flows)
        files.update(options.other_inputs)
        files.update(filter(None, [options.data, *(self._contract.files if self._contract else ())]))
        files.update(filter(None, map(options.network.get, ("ca", "cert", "key"))))
        return files

    def _gathering(self, load: Callable[[], T]) -> T | None:
        """Keeps the problems for later, so that those of several files are reported together."""
        try:
            return load()
        except LoadError as error:
            self._problems += error.problems
            return None

    def _raise_problems(self) -> None:
        if self._problems:
            raise LoadError(*self._problems)

    def _load_flows(self) -> list[Flow]:
        flows = [*self._options.flows, *flows_or_raise(Loader(self._project).load_paths(self._options.paths))]
        if not flows:
            raise UsageError(f"no flow was found in {', '.join(self._options.paths)}")
        return flows

    def _load_rows(self) -> list[JsonObject] | None:
        if self._options.data is None:
            return None
        from klaus.flow.rows import read_rows

        try:
            return read_rows(self._options.data)
        except LoadError as error:
            raise error.without_excerpts() from None

    def _load_contract(self) -> Contract | None:
        if not self._options.openapi:
            return None
        from klaus.openapi.contract import load_contract

        source = self._options.openapi
        contract = load_contract(source, self.network_of(self._plan.targets[0].flow.file) if "://" in source else None)
        self._settings.check_contract = contract.check
        return contract

    def network_of(self, flow_file: str) -> NetworkSettings:
        environment = next(target.environment for target in self._plan.targets if target.flow.file == flow_file)
        return network_settings(environment, self._options.network, self._settings)

    def _environment_of(self, flow: Flow, of_dependant: Environment | None) -> Environment:
        if of_dependant and of_dependant.file:
            return of_dependant
        name = None if self._options.env_file else self._options.env or flow.env
        if name not in self._environments:
            self._environments[name] = self._gathering(lambda: self._load_environment(name)) or Environment()
        return self._environments[name]

    def _load_environment(self, name: str | None) -> Environment:
        file = find_environment(name, self._project) if name else self._options.env_file
        return load_environment(file, self._project, name or "") if file else Environment()

    def _make_settings(self, cancellation: Cancellation) -> Settings:
        options = self._options
        settings = Settings(self._transports, cancellation)
        # A plain copy, as os.environ decodes on every look-up.
        settings.os_variables = dict(options.os_variables)
        settings.variables = options.variables
        settings.allow_protected, settings.jobs, settings.bail = options.allow_protected, options.jobs, options.bail
        settings.keep_unmasked, settings.keep_exchanges = options.keep_unmasked, options.keep_exchanges
        for name in sorted({name for target in self._plan.targets for name in target.references.os_variables}):
            settings.secrets.add(settings.os_variables.get(name, ""), name=f"env.{name}")
        for environment in () if options.replay else self._environments.values():
            self._transports[environment] = open_transport(environment, options.network, settings)
        return settings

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
            target.flow, row, self._transports[target.environment], secrets
        )
        return recording

    def execute(self, listeners: Sequence[Listener], warn: Callable[[str], None]) -> RunResult:
        settings = self._settings
        marks = {**self._options.marks, "replayed": bool(self._options.replay)}
        history = HistoryWriter(self.run_id, marks, warn) if self._options.history else None
        settings.listeners = [history, *listeners] if history else listeners
        settings.cancellation.on_request = [transport.abort for transport in self._transports.values()]
        run = Run(self._plan, settings, self.run_id)
        try:
            self._wait_until_up(run)
            result = run.execute()
            result.is_replay = marks["replayed"]
            self._judge_coverage(run, warn)
            self._save_recording(run)
            if history and not self._options.leaves_flows_out:
                history.run_ended(result.status)
        finally:
            for transport in self._transports.values():
                transport.close()
            if history:
                history.close()
        return result

    def _wait_until_up(self, run: Run) -> None:
        options, settings = self._options, self._settings
        environment = self._plan.targets[0].environment
        if not options.wait_for or options.replay or (environment.protected and not options.allow_protected):
            return
        try:
            url = render(compile_template(options.wait_for), environment_scope(environment, settings))
            fault = wait_for(url, options.wait_timeout_ms, self._transports[environment], settings)
            fault = fault and f"{options.wait_for} was not up within {options.wait_timeout_ms}ms: {fault}"
        except StepError as error:
            fault = str(error)
        if fault:
            run.stop()
            run.add_verdict("wait-for", ERROR, {"assertions": [], "error": settings.secrets.mask(fault)})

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


def _select(flows: list[Flow], options: RunOptions) -> list[Flow]:
    wanted, unwanted = set(options.tags), set(options.exclude_tags)
    selected = [
        flow for flow in flows if (not wanted or wanted.intersection(flow.tags)) and unwanted.isdisjoint(flow.tags)
    ]
    if not selected:
        raise UsageError("no flows match the specified tags")
    return selected
