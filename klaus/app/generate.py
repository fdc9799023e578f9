"""Writes a flow for each operation of an OpenAPI document."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from klaus.app.scaffold import Scaffold, kebab_case
from klaus.core.errors import LoadError, Problem, StepError
from klaus.core.files import create_file
from klaus.flow.environment import FOLDER, environment_names
from klaus.flow.project import Project
from klaus.lang.jsonschema.schema import SchemaError
from klaus.openapi.document import Api
from klaus.openapi.generate import Draft, Generator, environment_text

if TYPE_CHECKING:
    from klaus.openapi.operations import Operation

ENVIRONMENT = "local"


class Generation:
    """What came of it. `errors` and `warnings` pair a message with the flow that it is about, or else the document."""

    def __init__(self) -> None:
        self.generated: list[str] = []
        self.skipped: list[str] = []
        self.errors: list[tuple[str, Problem]] = []
        self.warnings: list[tuple[str, str]] = []
        # The file, if one was written.
        self.environment: str | None = None
        # The process variables that the new flows read credentials from.
        self.variables: set[str] = set()


def generate(source: str, folder: str) -> Generation:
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
    environments = environment_names(Project())
    writer = _FlowWriter(api, folder, ENVIRONMENT if ENVIRONMENT in environments or not environments else None, outcome)
    for operation in api.operations:
        writer.write(operation)
    path = f"{FOLDER}/{ENVIRONMENT}.yaml"
    if outcome.generated and not environments and create_file(path, environment_text(api)):
        outcome.environment = path
    return outcome


class _FlowWriter:
    def __init__(self, api: Api, folder: str, environment: str | None, outcome: Generation) -> None:
        self._api = api
        self._folder = folder
        self._environment = environment
        self._outcome = outcome
        self._generator = Generator(api)
        self._scaffold = Scaffold()

    def write(self, operation: Operation) -> None:
        path = self._scaffold.claim(self._folder, _title(operation))
        try:
            self._write(operation, path)
        except SchemaError as error:
            self._outcome.errors.append((path, self._api.sources.problem(error)))
        except (LoadError, StepError, RecursionError) as error:
            reason = error.problems[0].message if isinstance(error, LoadError) else error
            fault = SchemaError(operation.declared_at, f"no valid flow can be made of this operation: {reason}")
            self._outcome.errors.append((path, self._api.sources.problem(fault)))

    def _write(self, operation: Operation, path: str) -> None:
        if not os.path.lexists(path):
            draft = Draft(self._generator, operation)
            step_name = os.path.basename(path).removesuffix(".yaml")
            if self._scaffold.write_flow(path, draft.text(step_name, self._environment)):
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
