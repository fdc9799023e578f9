"""`klaus import`: translates what other tools wrote, and writes it as new files."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from klaus.app.scaffold import Scaffold
from klaus.core.errors import LoadError, Problem
from klaus.core.files import create_file
from klaus.core.values import to_json, without_empty
from klaus.flow.environment import EnvironmentFile, environment_names, find_environment
from klaus.flow.project import ENVIRONMENTS, Project
from klaus.importers.model import ImportedFlow, ImportedStep, Note, variables_in
from klaus.importers.rendering import render_environment, render_flow
from klaus.importers.sources import HTTP_CLIENT_FILES, STANDARD_INPUT, ImportSource, recognise, translate
from klaus.yaml.source import read_text
from klaus.yaml.writer import dump_yaml

if TYPE_CHECKING:
    from collections.abc import Iterable

    from klaus.core.values import Json


class Untranslated(NamedTuple):
    file: str
    note: Note


class ImportReport:
    def __init__(self) -> None:
        self.generated: list[str] = []
        self.skipped: list[str] = []
        self.problems: list[Problem] = []
        self.untranslated: list[Untranslated] = []
        self.secrets: dict[str, str] = {}
        """The process variables to set, each with the place of its value in the source."""
        self.variables: list[str] = []
        """Those that an environment or --var has to give."""
        self.steps = 0
        self.unchecked_steps = 0


def import_texts(texts: Iterable[tuple[str, str]], out_dir: str) -> ImportReport:
    """Takes each file's name and text. Raises LoadError, before writing anything, if one is of no known kind."""
    sources = [recognise(file, text) for file, text in texts]
    translation = translate([*sources, *_environments_beside(sources)], _environment_variables())
    writer = _ImportWriter(translation.origins)
    names = []
    for source, environment in translation.environments:
        path = writer.scaffold.claim(ENVIRONMENTS, environment.name)
        is_new = create_file(path, render_environment(environment))
        writer.record(source, path, is_new, environment.notes, environment.values)
        names.append(os.path.basename(path).removesuffix(".yaml"))
    for source, flow in translation.flows:
        flow.env = names[0] if len(names) == 1 else ""
        writer.write_flow(source, flow, out_dir)
    return writer.report


def _environments_beside(sources: list[ImportSource]) -> list[ImportSource]:
    """The editors read these files by themselves, so nobody thinks of naming them."""
    files = [source.file for source in sources if source.kind == "http" and source.file != STANDARD_INPUT]
    paths = dict.fromkeys(os.path.join(os.path.dirname(file), name) for file in files for name in HTTP_CLIENT_FILES)
    return [recognise(path, read_text(path)) for path in paths if os.path.isfile(path)]


def _environment_variables() -> dict[str, str]:
    """The environment of each. One that cannot be read is for a run to report."""
    project, owners = Project(), {}
    for name in environment_names(project):
        with suppress(LoadError):
            owners.update(dict.fromkeys(EnvironmentFile.read(find_environment(name, project)).variables, name))
    return owners


class _ImportWriter:
    def __init__(self, origins: dict[str, str]) -> None:
        self.scaffold = Scaffold()
        self.report = ImportReport()
        self._origins = origins

    def write_flow(self, source: ImportSource, flow: ImportedFlow, out_dir: str) -> None:
        path = self.scaffold.claim(out_dir, flow.name)
        while steps := [step for step in flow.steps if step.request]:
            try:
                is_new = self.scaffold.write_flow(path, render_flow(flow))
            except LoadError as error:
                _set_aside(error.problems, steps, source)
                continue
            content = [flow.vars, *([step.request, step.asserts] for step in steps)]
            self.record(source, path, is_new, flow.all_notes(), content)
            wanted = set(variables_in(to_json(content))).difference(self.report.variables)
            self.report.variables += [name for name in flow.undefined if name in wanted]
            self.report.steps += len(steps)
            self.report.unchecked_steps += sum(not step.asserts for step in steps)
            return
        self.report.untranslated += [Untranslated(source.file, note) for note in flow.all_notes()]
        self.report.problems.append(Problem(source.file, "it holds no request that can be imported"))

    def record(self, source: ImportSource, path: str, is_new: bool, notes: list[Note], content: Json) -> None:
        (self.report.generated if is_new else self.report.skipped).append(path)
        self.report.untranslated += [Untranslated(source.file, note) for note in notes]
        for name in re.findall(r"\{\{env\.(\w+)", to_json(content)):
            self.report.secrets[name] = self._origins.get(name, source.file)


def _set_aside(problems: Iterable[Problem], steps: list[ImportedStep], source: ImportSource) -> None:
    """What does not validate becomes a comment, so that it costs one assertion or one step and not the flow."""
    faults = [(problem, re.match(r"steps\.(\d+)(?:\.assert\.(\w+))?", problem.path)) for problem in problems]
    if not any(place for _, place in faults):
        raise LoadError(*(Problem(source.file, f"cannot be imported: {p.path}: {p.message}") for p, _ in faults))
    for problem, place in faults:
        if not place:
            continue
        step = steps[int(place[1])]
        if place[2] in step.asserts:
            removed = dump_yaml({place[2]: step.asserts.pop(place[2])})
            step.notes.append(Note(step.place, f"these assertions are left out: {problem.message}", removed))
        elif step.request and not place[2]:
            parts = {"request": step.request, "capture": step.capture, "assert": step.asserts}
            step.abandon(problem.message, dump_yaml(without_empty(parts)))
