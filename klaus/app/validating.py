"""Checking flows without running them."""

from __future__ import annotations

from contextlib import suppress

from klaus.core.errors import LoadError
from klaus.core.lifetime import keep_until_exit
from klaus.flow.environment import Environment, EnvironmentFile, environment_names, find_environment, load_environment
from klaus.flow.loading import Loader
from klaus.flow.variables import needed_flows, undefined, undefined_in_defaults
from klaus.report.validation import Verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator

    from klaus.app.options import RunOptions
    from klaus.flow.format.shapes import Fields
    from klaus.flow.model import Flow
    from klaus.flow.project import Project
    from klaus.flow.variables import Use

_HINT = "define it in the environment or under `vars`, capture it, or give it with --var or --data"


def validate(options: RunOptions, project: Project) -> list[Verdict]:
    """A variable that nothing defines is an error if the options name an environment, and else a warning."""
    verdicts: list[Verdict] = []
    valid: dict[Flow, Verdict] = {}
    for file, loaded in Loader(project).load_paths(options.paths):
        if isinstance(loaded, LoadError):
            verdicts.append(Verdict(file, loaded.problems, ()))
        else:
            verdicts.append(valid.setdefault(loaded, Verdict(file, (), loaded.warnings)))
    environment = _environment(options, project)
    variables = environment.variables if environment else _variables_of_all_environments(project)
    given = _given_names(options, valid, environment)
    for verdict, use in _undefined_uses(valid, environment, variables, given):
        if not use.variable.name.startswith("env."):
            known = [*variables, *(name for name in given if not name.startswith("env."))]
            if environment:
                verdict.errors.append(use.problem(f"is not defined in {environment.file}", known, _HINT))
            else:
                verdict.warnings.append(use.problem("is in no environment", known, _HINT))
        elif environment:
            # The job that validates often lacks the secrets of the job that runs.
            verdict.warnings.append(use.problem("is not set here", given, "set it, or give a file with --dotenv"))
    keep_until_exit(valid)
    return verdicts


def _environment(options: RunOptions, project: Project) -> Environment | None:
    file = find_environment(options.env, project) if options.env else options.env_file
    return load_environment(file, project, options.env or "") if file else None


def _variables_of_all_environments(project: Project) -> Fields:
    names: Fields = {}
    for name in environment_names(project):
        # A broken environment is reported when it is asked for.
        with suppress(LoadError):
            names.update(dict.fromkeys(EnvironmentFile.read(find_environment(name, project)).variables, ""))
    return names


def _given_names(options: RunOptions, flows: Collection[Flow], environment: Environment | None) -> set[str]:
    rows = None
    if options.data:
        from klaus.flow.rows import read_rows

        rows = read_rows(options.data)
    if rows or options.variables:
        from klaus.flow.given import check_given

        targets = [(flow, environment or Environment()) for flow in flows]
        check_given(targets, options.variables, set().union(*rows or ()), options.data)
    process = options.os_variables
    for file in options.dotenv:
        from klaus.flow.dotenv import read_dotenv

        process = read_dotenv(file, process)
    return {*options.variables, *(f"env.{name}" for name in process)}.union(*rows or ())


def _undefined_uses(
    valid: dict[Flow, Verdict], environment: Environment | None, variables: Fields, given: set[str]
) -> Iterator[tuple[Verdict, Use]]:
    """Each once. A flow that others include or use is judged as a part of those, since they give it variables."""
    parts = {part for flow in valid for step in flow.own_steps() if (part := step.included or step.used)}
    verdicts = {flow: verdict for flow, verdict in valid.items() if flow not in parts}
    for flow, verdict in valid.items():
        for needed in needed_flows(flow):
            verdicts.setdefault(needed, valid.get(needed, verdict))
    reported: set[tuple[Flow, str]] = set()
    for flow, verdict in verdicts.items():
        uses = undefined(flow, variables, given)
        if environment and environment.defaults:
            uses += undefined_in_defaults(flow, environment, given)
        for use in uses:
            if (use.flow, use.variable.root) not in reported:
                reported.add((use.flow, use.variable.root))
                yield verdict, use
