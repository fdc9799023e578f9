"""From files to flows, following `use`, `include` and `needs`."""

from __future__ import annotations

import os

from klaus.core.errors import LoadError, Problem
from klaus.core.files import relative_path
from klaus.flow.consistency import duplicate_names, inconsistencies
from klaus.flow.defaults import with_defaults
from klaus.flow.discovery import find_flows, read_flow, stray_step
from klaus.flow.format.assertions import ASSERT, LISTS_OF_CHECKS
from klaus.flow.format.context import FileContext
from klaus.flow.format.flow import FLOW
from klaus.flow.secret_sources import bindings_of, spread_secrets
from klaus.yaml.document import collector_paused

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from klaus.flow.format.context import Path, Schemas
    from klaus.flow.model import Flow, Step
    from klaus.flow.project import Project
    from klaus.yaml.document import Document

MAX_NESTING = 32
MAX_INCLUDED_STEPS = 100_000


class Loader:
    """Reads each file once, so a flow that several others name is one object."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._schemas: Schemas = {}
        self._loaded: dict[str, Flow | LoadError] = {}
        # The files being loaded, outermost first.
        self._chain: list[str] = []

    def load_paths(self, paths: Iterable[str]) -> list[tuple[str, Flow | LoadError]]:
        """Each file's flow or problems. A folder stands for the flows below it."""
        with collector_paused():
            return [
                (file, document if isinstance(document, LoadError) else self._load_once(file, document))
                for file, document in find_flows(paths, self._project)
            ]

    def load_file(self, file: str) -> Flow:
        loaded = self._load_once(file, None)
        if isinstance(loaded, LoadError):
            raise loaded
        return loaded

    def load_document(self, document: Document, *, confined: bool = True) -> Flow:
        """For a flow that is not, or not yet, the file that it is named after."""
        if problem := _misplaced_steps(document):
            raise LoadError(problem)
        context = FileContext(document, self._project.root, self._schemas)
        context.is_confined = confined
        flow: Flow | None = FLOW.load(document.value, (), context)
        for file, path in context.absent_files:
            if file not in context.saved_files:
                context.fail(path, f"file not found: {file}", self._path_advice(file, document.file), cause=file)
        # What a step saves is the run's to overwrite, even if a later step reads it.
        context.references.files -= context.saved_files - {os.path.normpath(document.file), document.file}
        if flow and not context.problems:
            self._link(flow, context)
            context.problems += inconsistencies(flow)
        context.problems += duplicate_names(document)
        if not flow or context.problems:
            raise LoadError(*sorted(context.problems, key=lambda each: (each.file != document.file, each.line or 0)))
        return flow

    def _load_once(self, file: str, document: Document | None) -> Flow | LoadError:
        key = os.path.abspath(file)
        if key not in self._loaded:
            self._chain.append(key)
            try:
                self._loaded[key] = self.load_document(document or read_flow(file))
            except LoadError as error:
                self._loaded[key] = error
            finally:
                self._chain.pop()
        return self._loaded[key]

    def _path_advice(self, absent: str, naming_file: str) -> str:
        """People often write a path from the project's top, as they would on the command line."""
        advice, folder = "a path is relative to the file that names it", os.path.dirname(naming_file) or "."
        meant = os.path.join(self._project.root, relative_path(absent, folder))
        is_there = self._project.holds(meant) and os.path.isfile(meant)
        return f'{advice}; did you mean "{relative_path(meant, folder)}"?' if is_there else advice

    def _link(self, flow: Flow, context: FileContext) -> None:
        for index, file in enumerate(flow.needed_files):
            if needed := self._follow(file, ("needs", index), context):
                flow.needs.append(needed)
        steps = flow.own_steps()
        for step in steps:
            if step.use and (used := self._follow(step.use, (*step.path, "use"), context)):
                _borrow(step, used, context)
            if step.include and (included := self._follow(step.include, (*step.path, "include"), context)):
                _include(step, included, flow, context)
            if flow.defaults:
                step.request = step.request and with_defaults(step.request, flow.defaults)
                step.ws = step.ws and with_defaults(step.ws, flow.defaults)
        if not context.problems and any(step.parameters for step in steps):
            from klaus.flow.given import misnamed_parameters

            context.problems += misnamed_parameters(flow)
        if flow.references.secrets:
            spread_secrets(flow.references, [flow.vars, *(each for step in steps for each in bindings_of(step))])

    def _follow(self, file: str, path: Path, context: FileContext) -> Flow | None:
        key = os.path.abspath(file)
        if key in self._chain:
            cycle = " -> ".join(relative_path(each) for each in [*self._chain[self._chain.index(key) :], key])
            context.fail(path, f"circular reference: {cycle}", "example: move the shared steps to a file of their own")
            return None
        if len(self._chain) >= MAX_NESTING:
            context.fail(path, f"flows name each other deeper than the limit of {MAX_NESTING} levels")
            return None
        loaded = self._load_once(file, None)
        if isinstance(loaded, LoadError):
            for problem in loaded.problems:
                context.fail(path, str(problem), problem.hint, cause=problem.cause or problem.file)
            return None
        context.references.update(loaded.references)
        context.warnings += loaded.warnings
        return loaded


def _misplaced_steps(document: Document) -> Problem | None:
    """One error for steps that are not under a top-level `steps`, in place of all that would follow from it."""
    top = document.value
    if isinstance(top, dict) and "steps" in top:
        return None
    place = stray_step(top)
    if place is None or place[:1] == ("finally",):
        return None
    hint = f"example: steps: {FLOW.fields['steps'].example}"
    if "steps" in place:
        place, message = place[: place.index("steps") + 1], "steps is indented; it belongs at the start of its line"
    elif len(place) == 2 and isinstance(place[0], str) and place[0] not in FLOW.fields:
        place, message, hint = place[:1], f'unknown key "{place[0]}"', 'did you mean "steps"?'
    else:
        message = 'steps is required; what stands here belongs in a list under a top-level "steps"'
    return document.problem(place, message, hint=hint, at_key=True)


def _borrow(step: Step, used: Flow, context: FileContext) -> None:
    inner = used.steps[0]
    if len(used.steps) > 1 or not inner.request:
        message = f"{used.file} must have exactly one step, with a request"
        context.fail((*step.path, "use"), message, f"example: include: {os.path.basename(used.file)}")
        return
    if used.needs or used.cleanup or inner.during or inner.race:
        part = "needs or finally" if used.needs or used.cleanup else "during or race"
        message = f"{used.file} has {part}, which use cannot borrow"
        context.fail((*step.path, "use"), message, f"example: include: {os.path.basename(used.file)}")
    borrowed = {check.key for check in inner.checks}.difference(LISTS_OF_CHECKS)
    if conflicts := [check.key for check in step.checks if check.key in borrowed]:
        message = f"conflict with {used.file}: both assert {' and '.join(conflicts)}"
        context.fail((*step.path, "assert"), message, f"example: keep {conflicts[0]} in only one of the two files")
    order = list(ASSERT.fields)
    step.set_checks(sorted([*inner.checks, *step.checks], key=lambda check: order.index(check.key)))
    step.used, step.request, step.stream = used, inner.request, inner.stream
    step.vars = {**inner.vars, **used.vars, **inner.parameters}


def _include(step: Step, included: Flow, flow: Flow, context: FileContext) -> None:
    flow.size += included.size
    if flow.size > MAX_INCLUDED_STEPS:
        context.fail((*step.path, "include"), f"the flow would exceed the limit of {MAX_INCLUDED_STEPS} steps")
        return
    step.included, step.defaults = included, flow.defaults
    flow.needs += [needed for needed in included.needs if needed not in flow.needs]


def flows_or_raise(loaded: list[tuple[str, Flow | LoadError]]) -> list[Flow]:
    """Every problem of every file at once."""
    errors = {id(item): item for _, item in loaded if isinstance(item, LoadError)}
    problems: list[Problem] = [problem for error in errors.values() for problem in error.problems]
    if problems:
        raise LoadError(*problems)
    return [item for _, item in loaded if not isinstance(item, LoadError)]
