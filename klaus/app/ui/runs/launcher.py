"""Starts and stops the runs that the web UI asks for."""

from __future__ import annotations

import os
import threading
from typing import TYPE_CHECKING

from klaus.app.running import PreparedRun
from klaus.app.ui.catalogue import listed, problem_objects
from klaus.app.ui.refusals import NotFoundError
from klaus.app.ui.runs.background import BackgroundRun
from klaus.core.errors import LoadError, UsageError
from klaus.core.results import PASSED, SKIPPED
from klaus.flow.loading import Loader, flows_or_raise
from klaus.flow.selection import reached_flows
from klaus.store.history.runs import KILLED, absolute_path
from klaus.store.history.tally import rows_in

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from klaus.app.options import RunOptions
    from klaus.app.ui.runs.known import KnownRun
    from klaus.app.ui.steps import Steps
    from klaus.core.results import Listener
    from klaus.core.values import JsonObject
    from klaus.engine.plan import Plan
    from klaus.flow.model import Flow
    from klaus.flow.project import Project
    from klaus.net.cookies.jar import CookieJar

MOST_KEPT_RUNS = 50


class Launcher:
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

    def start_those_that_load(
        self, selection: JsonObject, env: str | None, failed_run: KnownRun | None = None
    ) -> BackgroundRun:
        """`selection` has `paths`, and may have a `tag` and `data`. Files that do not load are `leftOut`."""
        paths, tag = selection["paths"], selection.get("tag")
        about: JsonObject = {
            "paths": paths,
            "tag": tag,
            "data": selection.get("data"),
            "chosenEnv": env,
            "source": "ui",
        }

        def choose(options: RunOptions) -> None:
            loaded = Loader(self._project).load_paths(paths)
            flows = [flow for _, flow in loaded if not isinstance(flow, LoadError) and (not tag or tag in flow.tags)]
            if not flows:
                flows_or_raise(loaded)
            options.flows, options.data = flows, about["data"]
            about["dataVersion"] = options.data_version()
            if failed_run:
                _narrow_to_unpassed(options, failed_run)
            options.flows = _some(list(options.flows), paths)
            # Whatever the tag, since theirs cannot be known.
            about["leftOut"] = [listed(file, flow) for file, flow in loaded if isinstance(flow, LoadError)]

        return self._start(about, choose, ())

    def start_again(self, run: KnownRun, env: str | None) -> BackgroundRun:
        if not run.summary().get("canRunAgain"):
            raise UsageError("only a run that was started from this page can be run again here")
        return self.start_those_that_load(run.about, env)

    def start_what_failed(self, run: KnownRun) -> BackgroundRun:
        """In the environment that the run had, since a pass in another says nothing of its failures."""
        if not run.summary().get("canRerunFailed"):
            raise UsageError("this run had options that the page cannot give; use `klaus run --failed` with them")
        return self.start_those_that_load(run.about, run.about.get("chosenEnv"), run)

    def start_request(
        self, flow: Flow, env: str | None, jar: CookieJar | None = None, watchers: Sequence[Listener] = ()
    ) -> BackgroundRun:
        def choose(options: RunOptions) -> None:
            options.flows, options.openapi = [flow], None
            options.cookie_jar, options.keep_body_text = jar, jar is not None

        return self._start({"chosenEnv": env, "source": "single"}, choose, watchers)

    def _start(
        self, about: JsonObject, choose: Callable[[RunOptions], None], watchers: Sequence[Listener]
    ) -> BackgroundRun:
        run = BackgroundRun(self._steps, about)
        try:
            options = self._options(about)
            choose(options)
            prepared = PreparedRun(options, self._project, run.cancellation)
        except (LoadError, UsageError) as error:
            run.about["problems"] = problem_objects(getattr(error, "problems", ())) or [{"message": str(error)}]
            run.abort("(flow load)", str(error), watchers)
        else:
            about.update(_size(prepared.plan))
            run.start(prepared, {**options.marks, **about}, watchers)
        self._remember(run)
        return run

    def _options(self, about: JsonObject) -> RunOptions:
        options = self._defaults()
        options.env = about["chosenEnv"] or options.env
        # Coverage is a demand on the whole suite, and the page runs any part of it.
        options.paths, options.min_coverage, options.keep_unmasked = (), None, True
        options.marks, options.about = {**options.marks, "source": about["source"]}, about
        return options

    def _remember(self, run: BackgroundRun) -> None:
        with self._lock:
            self._runs[run.id] = run
            for old in list(self._runs.values())[:-MOST_KEPT_RUNS]:
                if old.ended.is_set():
                    del self._runs[old.id]

    def find(self, run_id: str) -> BackgroundRun | None:
        return self._runs.get(run_id)

    def newest_first(self) -> list[BackgroundRun]:
        with self._lock:
            return list(reversed(self._runs.values()))

    def cancel(self, run_id: str, *, skip_cleanup: bool) -> None:
        """Asking twice does no more than asking once: only `skip_cleanup` stops the `finally` steps."""
        if not (run := self._runs.get(run_id)):
            raise NotFoundError("this run was not started here")
        with self._lock:
            while run.cancellation.requests < (2 if skip_cleanup else 1):
                run.cancellation.request()

    def stop_all(self) -> None:
        """Waits for their `finally` steps."""
        active = [run for run in self.newest_first() if not run.ended.is_set()]
        for run in active:
            self.cancel(run.id, skip_cleanup=False)
        for run in active:
            while not run.ended.wait(0.2):
                continue


def _some(flows: list[Flow], paths: list[str]) -> list[Flow]:
    if not flows:
        raise UsageError(f"no flow to run was found in {', '.join(paths)}")
    return flows


def _narrow_to_unpassed(options: RunOptions, run: KnownRun) -> None:
    """The run stays whole where a part of it might leave out a failure."""
    if run.outcome()["status"] == KILLED:
        # Nothing says which of its flows came to their end.
        files = {absolute_path(run.about, file) for file, _, _ in run.about["flows"]}
        options.flows = _in_files(options.flows, files)
        return
    units = _unpassed(run)
    # With a data file, a flow that has no row ran only because another needs it.
    chosen = _in_files(options.flows, {file for file, row in units if row or not options.data})
    reached = {os.path.abspath(each.file) for flow in chosen for each in (flow, *reached_flows(flow))}
    if all(file in reached for file, _ in units):
        options.flows = chosen
        # Once the data file has changed, the numbers of the rows that failed may stand for others.
        if options.data_version() == run.about.get("dataVersion"):
            options.only = units


def _in_files(flows: Sequence[Flow], files: set[str]) -> list[Flow]:
    return [flow for flow in flows if os.path.abspath(flow.file) in files]


def _unpassed(run: KnownRun) -> set[tuple[str, int | None]]:
    return {
        (absolute_path(run.about, flow["file"]), row or None)
        for flow in run.flows()
        for status, ranges in flow["rows"].items()
        if status not in (PASSED, SKIPPED)
        for row in rows_in(ranges)
    }


def _size(plan: Plan) -> JsonObject:
    """How many steps are `planned`, and over how many rows. A loop counts once, as its turns are not known yet."""
    sizes = {target: sum(not step.included for step in target.flow.all_steps()) for target in plan.targets}
    units = [(target, row) for target, row, _ in plan.entries()]
    rows = {row for _, row in units if row}
    return {"planned": sum(sizes[target] for target, _ in units), **({"rowsRun": len(rows)} if rows else {})}
