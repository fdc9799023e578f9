"""The flows of the working folder, as the web UI lists, shows and adds to them."""

from __future__ import annotations

import os
import threading
import time
from typing import TYPE_CHECKING

from klaus.app.ui.refusals import ConflictError, confine
from klaus.core.clock import iso_time
from klaus.core.errors import LoadError, Problem, UsageError
from klaus.core.values import without_empty
from klaus.flow.loading import Loader
from klaus.flow.project import Project
from klaus.lang.template import source_text
from klaus.report.excerpts import MaskedSource, MaskedSources
from klaus.yaml.writer import dump_yaml

if TYPE_CHECKING:
    from collections.abc import Sequence

    from klaus.core.values import JsonObject
    from klaus.flow.model import Flow, Step

MOST_SOURCE_LINES = 2000
_MOST_PROBLEMS = 50


class Catalogue:
    def __init__(self, project: Project) -> None:
        self._project = project
        # A second listing waits for the first, and then finds every parse in the cache.
        self._listing = threading.Lock()

    def flows(self) -> list[JsonObject]:
        with self._listing:
            return [listed(file, flow) for file, flow in Loader(self._project).load_paths(["."])]

    def detail(self, path: str) -> JsonObject:
        flow = Loader(self._project).load_file(confine(path, self._project.cwd))
        source = MaskedSources(self._project).source(path) or MaskedSource("", None, ())
        optional = {"env": flow.env, "description": flow.description}
        return {
            **listed(path, flow),
            **without_empty(optional),
            "steps": [_outline(step, source) for step in flow.steps],
            "finally": [_outline(step, source) for step in flow.cleanup],
            "warnings": problem_objects(flow.warnings),
            "source": source.lines(1, MOST_SOURCE_LINES),
            "sourceLines": len(source),
        }

    def create(self, path: str, name: str, env: str | None, step: JsonObject) -> JsonObject:
        """A flow of one step. Credentials that were typed in are left to the process variables in `variables`."""
        from klaus.app.scaffold import Scaffold

        if os.path.isabs(confine(path, self._project.cwd)) or not path.endswith((".yaml", ".yml")):
            raise UsageError("the path must be relative to the working folder, and end in .yaml")
        if any(part.startswith(".") or part == "environments" for part in os.path.normpath(path).split(os.sep)):
            raise UsageError("a flow cannot be saved in environments/, or under a name that starts with a dot")
        request, variables = _without_credentials(step["request"])
        flow = {"name": name, **({"env": env} if env else {}), "steps": [{"name": name, **step, "request": request}]}
        if not Scaffold().write_flow(path, dump_yaml(flow)):
            raise ConflictError(f"{path} exists already")
        return {"path": os.path.normpath(path).replace(os.sep, "/"), "variables": variables}


def problem_objects(problems: Sequence[Problem]) -> list[JsonObject]:
    sources = MaskedSources(Project())
    return [_problem_object(problem, sources) for problem in problems[:_MOST_PROBLEMS]]


def _problem_object(problem: Problem, sources: MaskedSources) -> JsonObject:
    fields = {name: getattr(problem, name) for name in ("file", "path", "message", "line", "column", "hint")}
    if problem.excerpt and problem.line and (source := sources.source(problem.file)):
        fields["excerpt"] = "".join(source.lines(problem.line, problem.line))
    return without_empty(fields)


def listed(file: str, flow: Flow | LoadError) -> JsonObject:
    if isinstance(flow, LoadError):
        return {"path": file, "error": str(flow)}
    return {
        "path": file,
        "name": flow.name,
        "stepCount": len(flow.steps),
        "tags": flow.tags,
        "changedAt": changed_at(file),
    }


def changed_at(file: str) -> str:
    """A file that is gone has changed just now."""
    try:
        return iso_time(os.path.getmtime(file))
    except OSError:
        return iso_time(time.time())


def _outline(step: Step, source: MaskedSource) -> JsonObject:
    block = step.request or step.ws
    if not block:
        return {"name": step.name, "method": "INCLUDE", "url": step.include}
    method = "WS" if step.ws else block.get("method", "POST")
    return {"name": step.name, "method": method, "url": source.hide(source_text(block["url"]))}


def _without_credentials(request: JsonObject) -> tuple[JsonObject, list[str]]:
    from klaus.importers.secrets import ExtractedSecrets

    secrets = ExtractedSecrets()
    safe = secrets.in_json({key: value for key, value in request.items() if key != "headers"})
    if isinstance(url := safe.get("url"), str):
        safe["url"] = secrets.in_url(url)
    if isinstance(headers := request.get("headers"), dict):
        safe["headers"] = {name: secrets.in_header(name, str(value)) for name, value in headers.items()}
    return {key: safe.get(key, request[key]) for key in request}, list(secrets.origins)
