"""The flows of the working folder, as the web UI lists and shows them."""

from __future__ import annotations

import os
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from klaus.app.ui.refusals import confine
from klaus.core.clock import iso_time
from klaus.core.errors import LoadError, Problem
from klaus.core.values import without_empty
from klaus.flow.environment import find_environment
from klaus.flow.loading import Loader
from klaus.flow.project import Project
from klaus.lang.template import source_text
from klaus.report.excerpts import MaskedSource, MaskedSources

if TYPE_CHECKING:
    from collections.abc import Sequence

    from klaus.core.values import JsonObject
    from klaus.flow.model import Flow, Step

MOST_SOURCE_LINES = 2000
_MOST_PROBLEMS = 50
_MOST_DATA_FILES, _MOST_FOLDERS_SEARCHED = 200, 2000


class Inputs(NamedTuple):
    """What a run of a flow would use. The environment's name is empty if there is none."""

    environment: str
    files: set[str]


class Catalogue:
    def __init__(self, project: Project) -> None:
        self._project = project
        # A second listing waits for the first, and then finds every parse in the cache.
        self._listing = threading.Lock()
        self._loaded: list[Flow] | None = None

    def flows(self) -> list[JsonObject]:
        with self._listing:
            loaded = Loader(self._project).load_paths(["."])
            self._loaded = [flow for _, flow in loaded if not isinstance(flow, LoadError)]
            return [listed(file, flow) for file, flow in loaded]

    def inputs(self, env: str | None) -> dict[str, Inputs]:
        """By path, as of the latest listing. `env` takes the place of each flow's own environment."""
        if self._loaded is None:
            self.flows()
        flows = self._loaded or []
        environment_files: dict[str, set[str]] = {}
        for name in filter(None, {env or flow.env for flow in flows}):
            with suppress(LoadError):
                environment_files[name] = {find_environment(name, self._project)}
        found = {}
        for flow in flows:
            name = env or flow.env or ""
            found[flow.file] = Inputs(name, _files_read(flow) | environment_files.get(name, set()))
        return found

    def data_files(self) -> list[str]:
        """Suggestions only, so the search is cut short in a large project."""
        found: list[str] = []
        for _, (folder, folders, files) in zip(range(_MOST_FOLDERS_SEARCHED), os.walk(".")):
            folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
            found += [os.path.join(folder, name)[2:] for name in files if name.endswith((".csv", ".tsv", ".json"))]
        tables_first = sorted(found, key=lambda path: (path.endswith(".json"), path))
        return [path.replace(os.sep, "/") for path in tables_first[:_MOST_DATA_FILES]]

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


def _files_read(flow: Flow) -> set[str]:
    flows = [flow]
    for each in flows:
        flows += [needed for needed in each.needs if needed not in flows]
    return {file for each in flows for file in each.references.files}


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
        first = flow.problems[0]
        fault = f"{first.path}: {first.message}" if first.path else first.message
        return {"path": file, "error": str(flow), "fault": fault}
    return {"path": file, "name": flow.name, "stepCount": len(flow.steps), "tags": flow.tags}


def changed_at(file: str) -> str:
    """A file that is gone has changed just now. One that was moved into place has only its ctime to show for it."""
    try:
        found = os.stat(file)
    except OSError:
        return iso_time(time.time())
    return iso_time(max(found.st_mtime, found.st_ctime))


def _outline(step: Step, source: MaskedSource) -> JsonObject:
    method, target = _what_it_does(step)
    traits = {"skip": step.skip, "race": step.race, "lines": step.protocol == "lines", "sse": step.protocol == "sse"}
    optional = {
        "traits": [name for name, is_on in traits.items() if is_on],
        "during": [_outline(inner, source) for inner in step.nested_steps()],
    }
    return {"name": step.name, "method": method, "url": source.hide(target), **without_empty(optional)}


def _what_it_does(step: Step) -> tuple[str, str]:
    """A word where a request has its method, and what stands in place of its URL."""
    if step.request:
        return source_text(step.request.get("method", "POST")), source_text(step.request["url"])
    if step.ws:
        return "WS", source_text(step.ws["url"])
    if step.listen:
        return "LISTEN", f"at {{{{{step.listen['as']}}}}}"
    if step.include:
        return "INCLUDE", step.include
    if step.assignments:
        return "SET", ", ".join(step.assignments)
    if step.wait_ms is not None:
        return "WAIT", f"{source_text(step.wait_ms)} ms"
    return "CHECK" if step.checks else "SKIP", ""
