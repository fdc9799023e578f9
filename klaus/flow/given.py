"""Checks that the values of rows, `--var` and `with` reach the flows. One that does not would pass untested."""

from __future__ import annotations

from klaus.core.errors import LoadError, Problem
from klaus.flow.variables import names_in, needed_captures, undefined, used_names
from klaus.lang.template import templates_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator, Sequence

    from klaus.flow.environment import Environment
    from klaus.flow.format.context import Path
    from klaus.flow.model import Flow
    from klaus.lang.template import Template

    Targets = Sequence[tuple[Flow, Environment]]


def check_given(
    targets: Targets, variables: Collection[str], columns: set[str], data_file: str | None
) -> list[Problem]:
    """Raises LoadError, or gives warnings."""
    used: set[str] = set()
    for flow in {flow for flow, _ in targets}:
        used |= used_names(flow)
    for environment in {environment for _, environment in targets}:
        used |= names_in(templates_in([environment.variables, environment.settings, environment.defaults]))
    given = {*variables, *columns}
    problems = [
        Problem("--var" if name not in columns else data_file or "--data", _wrong_case(name, meant))
        for name, meant in _case_clashes(given, used)
    ]
    if data_file:
        problems += _hidden_columns(targets, columns, data_file)
    if problems:
        raise LoadError(*problems)
    return [_unused_rows(targets, given, data_file)] if data_file and columns and used.isdisjoint(columns) else []


def misnamed_parameters(flow: Flow) -> Iterator[Problem]:
    """For the names in each step's `with`."""
    steps = {step.path: step for step in flow.own_steps() if step.parameters}
    in_any_step = names_in(template for template, path in flow.templates if path[0] in ("vars", "defaults"))
    in_step: dict[Path, list[Template]] = {path: [] for path in steps}
    for template, path in flow.templates:
        for length in range(2, len(path)):
            # The values of `with` are filled in from outside the step.
            if path[:length] in steps and path[length] != "with":
                in_step[path[:length]].append(template)
    for path, step in steps.items():
        part = step.included or step.used
        used = in_any_step | names_in(in_step[path]) | (used_names(part) if part else set())
        for name, meant in _case_clashes(step.parameters, used):
            yield flow.document.problem((*path, "with", name), _wrong_case(name, meant), at_key=True)


def _case_clashes(given: Collection[str], used: set[str]) -> list[tuple[str, str]]:
    not_given = {name.lower(): name for name in sorted(used) if name not in given}
    return [(name, not_given[name.lower()]) for name in sorted(given) if name not in used and name.lower() in not_given]


def _wrong_case(name: str, meant: str) -> str:
    return f'"{name}" would not be used: the flow has {{{{{meant}}}}}, and letter case counts'


def _hidden_columns(targets: Targets, columns: set[str], data_file: str) -> list[Problem]:
    hidden = {}
    for flow in dict.fromkeys(flow for flow, _ in targets if flow.needs):
        captures = needed_captures(flow)
        for name in sorted(columns & captures.keys() & used_names(flow)):
            message = f'the column "{name}" would not reach {flow.file}: it needs {captures[name].file}, '
            hidden[name] = Problem(data_file, f"{message}whose capture of that name wins", hint="rename one of the two")
    return list(hidden.values())


def _unused_rows(targets: Targets, given: set[str], data_file: str) -> Problem:
    """The columns go unnamed: in a table without a header they are a row's values, which may be passwords."""
    from klaus.flow.rows import is_table

    message = "no flow uses any of its columns"
    if is_table(data_file):
        uses = (use for flow, environment in targets for use in undefined(flow, environment.variables, given))
        if missing := sorted({use.variable.root for use in uses if not use.variable.name.startswith("env.")}):
            hint = f"the first line must name the columns, as in: {','.join(missing)}"
            raise LoadError(Problem(data_file, f"{message}, and nothing defines {', '.join(missing)}", hint=hint))
    return Problem(data_file, f"{message}, so every row sends the same requests")
