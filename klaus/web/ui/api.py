"""The routes below /api/. Each gives a JSON value, or an iterator of server-sent events."""

from __future__ import annotations

import os
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import unquote

from klaus import __version__
from klaus.app.ui.background import BackgroundRuns
from klaus.app.ui.catalogue import Catalogue, problem_objects
from klaus.app.ui.environments import Environments
from klaus.app.ui.refusals import ForbiddenError, NotFoundError, confine
from klaus.app.ui.steps import Steps, failed_runs, key_of, page, summary
from klaus.core.errors import LoadError, UsageError
from klaus.core.values import parse_json
from klaus.store.history.reader import Tail, newest_first
from klaus.web.ui.events import FullResults, event

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from klaus.app.options import RunOptions
    from klaus.core.values import Json, JsonObject
    from klaus.flow.project import Project

T = TypeVar("T")
DEFAULT_PAGE, LARGEST_PAGE = 50, 5000
_KINDS: dict[type, str] = {str: "a string that is not empty", dict: "an object", list: "a list that is not empty"}


class Call:
    """`name` is the path's variable segment: an environment's name or a run's id."""

    def __init__(self, name: str, query: dict[str, str], body: bytes) -> None:
        self.name = name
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

    def request(self) -> JsonObject:
        request = self.field("request", dict)
        # It could replace a flow or an environment, and so lift that one's protection.
        if "saveTo" in request:
            raise ForbiddenError("a request from the page cannot have saveTo; write it in a flow file")
        return request


class UiApi:
    def __init__(self, project: Project, defaults: Callable[[], RunOptions]) -> None:
        self._project = project
        self._environments = Environments(project)
        self._steps = Steps(project)
        self.catalogue = Catalogue(project)
        self.runs = BackgroundRuns(project, self._steps, defaults)
        self.routes: dict[str, Callable[[Call], Any]] = {
            "GET project": self._about,
            "GET flows": lambda call: self.catalogue.flows(),
            "POST flows": self._create_flow,
            "GET flows/detail": self._flow,
            "GET environments": lambda call: list(self._environments.listing()),
            "POST environments": lambda call: self._environments.create(call.field("name", str)),
            "GET environments/*": lambda call: self._environments.read(call.name),
            "PUT environments/*": self._save_environment,
            "POST environments/*/capture": self._capture,
            "POST request": self._request,
            "POST runs": self._run,
            "POST runs/start": self._start,
            "GET runs/*/events": lambda call: (event("progress", each) for each in self.runs.follow(call.name)),
            "POST runs/*/cancel": lambda call: self.runs.cancel(call.name),
            "GET step": lambda call: self._steps.view(key_of(call.query)),
            "GET history": self._history,
            "GET history/failed-runs": lambda call: failed_runs(call.query.get("since", "")),
            "GET history/tail": self._tail,
        }

    def answer(self, method: str, path: str, query: dict[str, str], body: bytes) -> Any:
        """`path` is what follows /api/, still percent-encoded."""
        first, _, rest = path.partition("/")
        name = rest.partition("/")[0]
        route = self.routes.get(f"{method} {path}") or self.routes.get(f"{method} {first}/*{rest[len(name) :]}")
        if not route:
            raise NotFoundError(f"there is no {method} /api/{path}")
        return route(Call(unquote(name), query, body))

    def _about(self, call: Call) -> Json:
        return {"name": os.path.basename(self._project.cwd), "folder": self._project.cwd, "version": __version__}

    def _flow(self, call: Call) -> Json:
        if not call.query.get("path"):
            raise UsageError('the query needs a "path"')
        try:
            return self.catalogue.detail(call.query["path"])
        except LoadError as error:
            if "orProblems" not in call.query:
                raise
            return {"path": call.query["path"], "problems": problem_objects(error.problems)}

    def _create_flow(self, call: Call) -> Json:
        step = {"request": call.request()}
        if "status" in call.body:
            step["assert"] = {"status": call.body["status"]}
        return self.catalogue.create(call.field("path", str), call.field("name", str), self._env(call), step)

    def _save_environment(self, call: Call) -> Json:
        self._environments.check_name(call.name)
        return self._environments.save(call.name, call.field("values", dict), call.body.get("basedOn"))

    def _capture(self, call: Call) -> Json:
        key, path = call.field("key", str), call.field("path", str)
        if "step" not in call.body:
            return self._environments.capture(call.name, key, path, call.body.get("json"))
        self._environments.capture(call.name, key, path, self._steps.unmasked_body(key_of(call.field("step", dict))))
        # The value may be one that the page was not shown.
        return {"name": call.name}

    def _env(self, call: Call) -> str | None:
        if call.body.get("env") in (None, ""):
            return None
        name = call.field("env", str)
        self._environments.check_name(name)
        return name

    def _paths(self, call: Call) -> list[str]:
        paths = call.field("paths", list) if "paths" in call.body else [call.field("path", str)]
        if not all(path and isinstance(path, str) for path in paths):
            raise UsageError('"paths" must be a list of paths')
        return [confine(path, self._project.cwd) for path in paths]

    def _request(self, call: Call) -> Json:
        results = FullResults()
        self.runs.start_request(call.request(), self._env(call), [results]).ended.wait()
        return {"result": results.last_step}

    def _run(self, call: Call) -> Iterator[str]:
        results = FullResults()
        return results.stream(self.runs.start_flows(self._paths(call), self._env(call), [results]))

    def _start(self, call: Call) -> Json:
        if "request" in call.body:
            return {"runId": self.runs.start_request(call.request(), self._env(call)).id}
        tag = call.field("tag", str) if call.body.get("tag") else None
        return {"runId": self.runs.start_those_that_load(self._paths(call), tag, self._env(call)).id}

    def _history(self, call: Call) -> Json:
        query = call.query
        limit = query.get("limit", "")
        size = int(limit) if limit.isdecimal() and len(limit) < 10 else 0
        entries = newest_first(
            flow=query.get("flow"), label=query.get("label"), failed="failed" in query, before=query.get("before")
        )
        as_summaries = query.get("view") == "summary"
        found = page(entries, min(size or DEFAULT_PAGE, LARGEST_PAGE), as_summaries=as_summaries)
        return {**found, "verdicts": self.runs.statuses(found["entries"])} if as_summaries else found

    def _tail(self, call: Call) -> Json:
        tail = Tail(call.query.get("cursor"))
        entries = [summary(entry) for entry in islice(tail.read(), LARGEST_PAGE)]
        return {"entries": entries, "cursor": tail.cursor, "verdicts": self.runs.statuses(entries)}
