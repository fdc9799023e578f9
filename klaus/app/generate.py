"""Writes flows for the operations of an OpenAPI document."""

from __future__ import annotations

import os
from functools import partial
from typing import TYPE_CHECKING

from klaus.app.scaffold import Scaffold, kebab_case
from klaus.core.errors import LoadError, Problem, StepError
from klaus.core.files import create_file
from klaus.flow.environment import EnvironmentFile, environment_names, find_environment
from klaus.flow.project import ENVIRONMENTS, Project
from klaus.lang.jsonschema.schema import SchemaError
from klaus.openapi.document import Api
from klaus.openapi.generate import Draft, Generator, environment_text, fenced_host, shared_credentials

if TYPE_CHECKING:
    from collections.abc import Callable

    from klaus.core.values import Json
    from klaus.openapi.operations import Operation

ENVIRONMENT = "local"


class Generation:
    """What came of it. `errors` and `warnings` pair a message with the flow that it is about, or else the document."""

    def __init__(self) -> None:
        self.generated: list[str] = []
        self.skipped: list[str] = []
        self.errors: list[tuple[str, Problem]] = []
        self.warnings: list[tuple[str, str]] = []
        # The operations that no scenario calls, each with the reason.
        self.left_out: dict[str, str] = {}
        # The file, if one was written.
        self.environment: str | None = None
        # The process variables that the new flows read credentials from.
        self.variables: set[str] = set()


def generate(source: str, folder: str, *, scenarios: bool = False) -> Generation:
    """A bad operation costs its own flow only. OSError reaches the caller."""
    outcome = Generation()
    try:
        api = Api(source)
    except LoadError as error:
        outcome.errors += [(problem.file, problem) for problem in error.problems]
        return outcome
    faults = list(api.unread_paths.values())
    if not faults and not api.operations:
        faults = [SchemaError(api.root, "the document has no operations")]
    outcome.errors += [(problem.file, problem) for problem in api.load_error(*faults).problems]
    project = Project()
    environments = environment_names(project)
    defaults = shared_credentials(api)
    if environments and _defaults_of_local(project) != defaults:
        defaults = {}
    generator = Generator(api, ENVIRONMENT if ENVIRONMENT in environments or not environments else None, defaults)
    writer = _FlowWriter(api, folder, outcome)
    if scenarios:
        writer.write_scenarios(generator)
    else:
        for operation in api.operations:
            writer.write(_title(operation), operation, partial(generator.draft, operation))
    path = f"{ENVIRONMENTS}/{ENVIRONMENT}.yaml"
    if outcome.generated and not environments and create_file(path, environment_text(api, defaults)):
        outcome.environment = path
        if host := fenced_host(api):
            remedy = "give a test server as baseUrl, or add the host to $allowHosts"
            outcome.warnings.append((path, f"{host} may be production, so nothing is sent to it yet; {remedy}"))
    return outcome


def _defaults_of_local(project: Project) -> Json:
    """An earlier `generate` may have written them."""
    try:
        return EnvironmentFile.read(find_environment(ENVIRONMENT, project)).settings.get("$defaults")
    except LoadError:
        return None


class _FlowWriter:
    def __init__(self, api: Api, folder: str, outcome: Generation) -> None:
        self._api = api
        self._folder = folder
        self._outcome = outcome
        self._scaffold = Scaffold()

    def write_scenarios(self, generator: Generator) -> None:
        from klaus.openapi.scenarios import Scenarios

        scenarios = Scenarios(self._api, generator)
        for scenario in scenarios:
            self.write(scenario.title, scenario.subject, scenario.named)
        problems = self._api.load_error(*scenarios.map.broken.values()).problems
        self._outcome.errors += [(problem.file, problem) for problem in problems]
        self._outcome.left_out = {str(operation): reason for operation, reason in scenarios.left_out.items()}

    def write(self, title: str, operation: Operation, draft_for: Callable[[str], Draft]) -> None:
        """`draft_for` is given the name of the file, without its ending."""
        path = self._scaffold.claim(self._folder, title)
        try:
            self._write(path, draft_for)
        except SchemaError as error:
            self._outcome.errors.append((path, self._api.sources.problem(error)))
        except (LoadError, StepError, RecursionError) as error:
            reason = error.problems[0].message if isinstance(error, LoadError) else error
            fault = SchemaError(operation.declared_at, f"no valid flow can be made of this operation: {reason}")
            self._outcome.errors.append((path, self._api.sources.problem(fault)))

    def _write(self, path: str, draft_for: Callable[[str], Draft]) -> None:
        if not os.path.lexists(path):
            draft = draft_for(os.path.basename(path).removesuffix(".yaml"))
            if self._scaffold.write_flow(path, draft.text):
                self._outcome.generated.append(path)
                self._outcome.warnings += [(path, note) for note in draft.notes]
                self._outcome.variables.update(draft.variables)
                return
        self._outcome.skipped.append(path)


def _title(operation: Operation) -> str:
    try:
        name = kebab_case(operation.id)
    except SchemaError:
        name = ""
    return name or f"{operation.method.lower()} {operation.path}"
