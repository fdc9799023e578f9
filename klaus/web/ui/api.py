"""The routes below /api/. Each gives a JSON value, or an iterator of server-sent events."""

from __future__ import annotations

import os
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import unquote

from klaus import __version__
from klaus.app.ui.catalogue import Catalogue, problem_objects
from klaus.app.ui.environments import Environments
from klaus.app.ui.refusals import ForbiddenError, NotFoundError, confine
from klaus.app.ui.requests import Requests
from klaus.app.ui.runs.launcher import Launcher
from klaus.app.ui.runs.marks import MOST_RUNS_FOR_MARKS, marks
from klaus.app.ui.runs.past import PastRuns
from klaus.app.ui.runs.trend import trends
from klaus.app.ui.steps import Steps, key_of, page
from klaus.core.errors import LoadError, UsageError
from klaus.core.values import parse_json, to_json, without_empty
from klaus.lang.jsonpath.path import compile_path
from klaus.lang.template import literal
from klaus.store.history.reader import newest_first
from klaus.web.ui.events import FullResults, event

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from klaus.app.options import RunOptions
    from klaus.app.ui.runs.known import KnownRun
    from klaus.core.values import Json, JsonObject
    from klaus.flow.project import Project

T = TypeVar("T")
DEFAULT_PAGE, LARGEST_PAGE = 50, 5000
_FOR_WATCHERS = ("project", "runs", "runs/*/events", "runs/*/steps", "step", "step/changes", "trend")
_KINDS: dict[type, str] = {str: "a string that is not empty", dict: "an object", list: "a list that is not empty"}


class PageCall:
    """`name` is the path's variable segment: an environment's name or a run's id."""

    def __init__(self, name: str, query: dict[str, str], body: bytes, is_watcher: bool) -> None:
        self.name = name
        self.is_watcher = is_watcher
        self.query = query
        try:
            self.body: JsonObject = parse_json(body.decode("utf-8-sig")) if body else {}
        except ValueError as error:
            raise UsageError(f"the request's body is not JSON: {error}") from None
        if not isinstance(self.body, dict):
            raise UsageError("the request's body must be a JSON object")

    def field(self, name: str, kind: type[T]) -> T:
        value = self.body.get(name)
        if not isinstance(value, kind) or not (value or kind is dict):
            raise UsageError(f'"{name}" must be {_KINDS[kind]}')
        return value

    def optional(self, name: str, kind: type[T]) -> T | None:
        return self.field(name, kind) if self.body.get(name) else None

    def limit(self) -> int:
        limit = self.query.get("limit", "")
        size = int(limit) if limit.isdecimal() and len(limit) < 10 else 0
        return min(size or DEFAULT_PAGE, LARGEST_PAGE)

    def request(self) -> JsonObject:
        request = self.field("request", dict)
        # It could replace a flow or an environment, and so lift that one's protection.
        if "saveTo" in request:
            raise ForbiddenError("a request from the page cannot have saveTo; write it in a flow file")
        return request


def _as_literal(check: Json) -> Json:
    """A server's text must not become a template, which could read the process's variables."""
    if isinstance(check, dict) and isinstance(check.get("equals"), str):
        return {**check, "equals": literal(check["equals"])}
    return check


class UiApi:
    def __init__(self, project: Project, defaults: Callable[[], RunOptions]) -> None:
        self._project = project
        self._environments = Environments(project)
        self._steps = Steps(project)
        self.catalogue = Catalogue(project)
        self._defaults = defaults
        self.requests = Requests(project)
        self.runs = Launcher(project, self._steps, defaults)
        self.history = PastRuns()
        self.routes: dict[str, Callable[[PageCall], Any]] = {
            "GET project": self._about,
            "GET flows": lambda call: self.catalogue.flows(),
            "POST flows": self._create_flow,
            "GET flows/detail": self._flow,
            "GET environments": lambda call: list(self._environments.listing()),
            "POST environments": lambda call: self._environments.create(call.field("name", str)),
            "GET environments/*": lambda call: self._environments.read(call.name),
            "PUT environments/*": self._save_environment,
            "POST environments/*/capture": self._capture,
            "GET marks": self._marks,
            "GET data-files": lambda call: self.catalogue.data_files(),
            "POST request": self._request,
            "GET request/draft": lambda call: self.requests.draft,
            "PUT request/draft": lambda call: self.requests.draft.update(call.body),
            "POST request/curl": self._read_curl,
            "POST request/upload": self._upload,
            "POST request/forget-cookies": lambda call: self.requests.forget_cookies(),
            "GET runs": lambda call: self.history.page(call.query, call.limit()),
            "POST runs": self._run,
            "POST runs/start": self._start,
            "GET runs/*/events": self._follow,
            "GET runs/*/steps": self._some_steps,
            "POST runs/*/again": self._again,
            "POST runs/*/cancel": lambda call: self.runs.cancel(call.name, skip_cleanup="skipCleanup" in call.body),
            "GET step": lambda call: self._steps.view(key_of(call.query), with_network=not call.is_watcher),
            "GET step/changes": lambda call: self._steps.changes(key_of(call.query)),
            "POST step/accept-snapshot": lambda call: self._steps.accept_snapshot(key_of(call.body)),
            "GET trend": lambda call: trends(self.history, call.query),
            "GET history": self._history,
        }

    def answer(self, method: str, path: str, query: dict[str, str], body: bytes, *, is_watcher: bool) -> Any:
        """`path` is what follows /api/, still percent-encoded."""
        first, _, rest = path.partition("/")
        name = rest.partition("/")[0]
        pattern = path if f"{method} {path}" in self.routes else f"{first}/*{rest[len(name) :]}"
        if not (route := self.routes.get(f"{method} {pattern}")):
            raise NotFoundError(f"there is no {method} /api/{path}")
        if is_watcher and pattern not in _FOR_WATCHERS:
            raise ForbiddenError("this link is for watching only")
        return route(PageCall(unquote(name), query, body, is_watcher))

    def _about(self, call: PageCall) -> Json:
        about = {"name": os.path.basename(self._project.cwd), "folder": self._project.cwd, "version": __version__}
        return {**about, "isWatching": call.is_watcher, "configuredEnv": self._configured_env()}

    def _configured_env(self) -> str | None:
        """A fault in the config is for a run to report."""
        try:
            return self._defaults().env
        except (LoadError, UsageError):
            return None

    def _marks(self, call: PageCall) -> Json:
        """This server's own runs count too, as history may be switched off."""
        past = islice(self.history.with_records(), MOST_RUNS_FOR_MARKS)
        others = (run for run in past if not self.runs.find(run.about["runId"]))
        runs = sorted([*self.runs.newest_first(), *others], key=lambda run: run.about["startedAt"], reverse=True)
        return marks(self.catalogue.inputs(call.query.get("env") or self._configured_env()), runs)

    def _flow(self, call: PageCall) -> Json:
        if not call.query.get("path"):
            raise UsageError('the query needs a "path"')
        try:
            return self.catalogue.detail(call.query["path"])
        except LoadError as error:
            if "orProblems" not in call.query:
                raise
            return {"path": call.query["path"], "problems": problem_objects(error.problems)}

    def _create_flow(self, call: PageCall) -> Json:
        name = call.field("name", str)
        checks = {
            "status": call.body.get("status"),
            "body": list(map(_as_literal, call.optional("checks", list) or ())),
        }
        extras = {"assert": without_empty(checks), "capture": call.optional("capture", dict)}
        step = {"name": name, "request": call.request(), **without_empty(extras)}
        optional = without_empty({"env": self._env(call), "needs": self._needs(call)})
        return self.requests.save(call.field("path", str), {"name": name, **optional, "steps": [step]})

    def _save_environment(self, call: PageCall) -> Json:
        self._environments.check_name(call.name)
        return self._environments.save(
            call.name, call.field("values", dict), call.body.get("basedOn"), call.body.get("renamed")
        )

    def _capture(self, call: PageCall) -> Json:
        key, path = call.field("key", str), call.field("path", str)
        if "step" not in call.body:
            return self._environments.capture(call.name, key, path, call.body.get("json"))
        shown, real = self._steps.bodies(key_of(call.field("step", dict)))
        find = compile_path(path).find
        saved = self._environments.capture(call.name, key, path, real, secret=find(shown) != find(real))
        # The value may be one that the page was not shown.
        return {"name": call.name, "saved": saved.get("saved", [])}

    def _env(self, call: PageCall) -> str | None:
        if call.body.get("env") in (None, ""):
            return None
        name = call.field("env", str)
        self._environments.check_name(name)
        return name

    def _paths(self, call: PageCall) -> list[str]:
        paths = call.field("paths", list) if "paths" in call.body else [call.field("path", str)]
        if not all(path and isinstance(path, str) for path in paths):
            raise UsageError('"paths" must be a list of paths')
        return [confine(path, self._project.cwd) for path in paths]

    def _needs(self, call: PageCall) -> list[str]:
        needed = call.optional("needs", str)
        return [confine(needed, self._project.cwd)] if needed else []

    def _request(self, call: PageCall) -> Json:
        results, flow = FullResults(), self.requests.flow_of(call.request(), [])
        self.runs.start_request(flow, self._env(call), None, [results]).ended.wait()
        return {"result": results.last_step}

    def _read_curl(self, call: PageCall) -> Json:
        from klaus.importers.curl.commands import curl_request

        request, notes = curl_request(call.field("text", str))
        return {"request": to_json(request), "notes": notes}

    def _upload(self, call: PageCall) -> Json:
        return self.requests.upload(call.field("name", str), call.optional("content", str) or "")

    def _run(self, call: PageCall) -> Iterator[str]:
        results = FullResults()
        return results.stream(self.runs.start_flows(self._paths(call), self._env(call), [results]))

    def _start(self, call: PageCall) -> Json:
        env = self._env(call)
        if "request" in call.body:
            flow = self.requests.flow_of(call.request(), self._needs(call), keeps_cookies=True)
            return {"runId": self.runs.start_request(flow, env, self.requests.jar(env)).id}
        data = call.optional("data", str)
        selection = {"paths": self._paths(call), "tag": call.optional("tag", str)}
        selection["data"] = data and confine(data, self._project.cwd)
        return {"runId": self.runs.start_those_that_load(selection, env).id}

    def _again(self, call: PageCall) -> Json:
        run = self._known_run(call.name)
        # The record may have been written in another folder, or by someone else.
        for path in filter(None, [*run.about.get("paths", ()), run.about.get("data")]):
            confine(path, self._project.cwd)
        if call.body.get("onlyFailed"):
            return {"runId": self.runs.start_what_failed(run).id}
        return {"runId": self.runs.start_again(run, self._env(call)).id}

    def _known_run(self, run_id: str) -> KnownRun:
        return self.runs.find(run_id) or self.history.find(run_id)

    def _follow(self, call: PageCall) -> Iterator[str]:
        return (event("progress", each) for each in self._known_run(call.name).follow())

    def _some_steps(self, call: PageCall) -> Json:
        return self.history.find(call.name).some_steps(call.query.get("flow"), only_failures="failed" in call.query)

    def _history(self, call: PageCall) -> Json:
        query = call.query
        entries = newest_first(
            flow=query.get("flow"), label=query.get("label"), failed="failed" in query, before=query.get("before")
        )
        return page(entries, call.limit())
