"""Which variables a flow uses, and which of them it leaves to an environment, a row or `--var`."""

from __future__ import annotations

from functools import lru_cache

from klaus.core.errors import did_you_mean
from klaus.flow.defaults import with_defaults
from klaus.lang.built_ins import BUILT_INS
from klaus.lang.template import references_in, templates_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Iterator

    from klaus.core.errors import Problem
    from klaus.flow.environment import Environment
    from klaus.flow.format.context import Path
    from klaus.flow.format.shapes import Fields
    from klaus.flow.model import Flow, Step
    from klaus.lang.template import Placeholder, Template


class Use:
    """A place where a flow needs a variable. `through` is the environment's variable whose value names it, if any."""

    def __init__(self, variable: Placeholder, flow: Flow, path: Path, through: str = "") -> None:
        self.variable = variable
        self.flow = flow
        self.path = path
        self.through = through

    def is_among(self, names: Collection[str]) -> bool:
        return self.variable.name in names or self.variable.root in names

    def problem(self, fault: str, known: Iterable[str], hint: str) -> Problem:
        name = self.variable.root
        subject = f'variable "{name}", which "{self.through}" is made from,' if self.through else f'variable "{name}"'
        advice = did_you_mean(name, [*known, *defined_names(self.flow), *BUILT_INS])
        return self.flow.document.problem(self.path, f"{subject} {fault}{advice}", hint=None if advice else hint)


def names_in(templates: Iterable[Template]) -> set[str]:
    references = references_in(each for template in templates for each in template.placeholders)
    return {name for each in references for name in (each.name, each.root)}


def used_names(flow: Flow) -> set[str]:
    """The names in its templates, and in those of the flows that it includes or uses."""
    parts = {part for step in flow.own_steps() if (part := step.included or step.used)}
    return names_in(template for template, _ in flow.templates).union(*map(used_names, parts))


def needed_flows(flow: Flow) -> list[Flow]:
    """The flows that it needs, directly or through others."""
    flows = list(flow.needs)
    for needed in flows:
        flows += [further for further in needed.needs if further not in flows]
    return flows


def needed_captures(flow: Flow) -> dict[str, Flow]:
    """The captures that it starts with, each with the flow that makes it."""
    return {name: needed for needed in needed_flows(flow) for name in needed.capture_names()}


def defined_names(flow: Flow) -> set[str]:
    """The names that all of its steps can use. Whether a capture comes before its use is left to the run."""
    return {*flow.vars, *flow.capture_names(), *needed_captures(flow)}


def undefined(flow: Flow, environment: Fields, given: Collection[str]) -> list[Use]:
    """The first use in each file of each variable that nothing defines. `env.X` is among them unless it is given."""
    return _not_provided(flow, _open_uses(flow, {*environment, *given}), environment, given)


def _not_provided(flow: Flow, pending: list[Use], environment: Fields, given: Collection[str]) -> list[Use]:
    """A variable of the environment stands for those that it is made from."""
    found: dict[tuple[str, str], Use] = {}
    own = defined_names(flow).union(*map(_local_names, flow.all_steps()))
    followed = set()
    for use in pending:
        name = use.variable.name if use.variable.name in environment else use.variable.root
        if use.is_among(given) or name in BUILT_INS:
            continue
        if name not in environment:
            found.setdefault((use.flow.file, name), use)
        elif name not in followed:
            followed.add(name)
            sources = (each for template in templates_in(environment[name]) for each in _required(template))
            pending += [Use(each, use.flow, use.path, name) for each in sources if each.root not in own]
    return list(found.values())


def undefined_in_defaults(flow: Flow, environment: Environment, given: Collection[str]) -> list[Use]:
    """Each is placed at the first request that would take it from `$defaults`."""
    found: dict[str, Use] = {}
    for step, owner, layers, local in _requests(flow, [], set()):
        block = step.request or step.ws or {}
        for defaults in layers:
            block = with_defaults(block, defaults)
        inherited = set(templates_in(with_defaults(block, environment.defaults))).difference(templates_in(block))
        for variable in (each for template in inherited for each in _required(template)):
            use = Use(variable, owner, step.path, "$defaults")
            if not use.is_among(local):
                found.setdefault(variable.name, use)
    return _not_provided(flow, [found[name] for name in sorted(found)], environment.variables, given)


def _requests(flow: Flow, layers: list[Fields], names: set[str]) -> Iterator[tuple[Step, Flow, list[Fields], set[str]]]:
    """Each step that sends, with its flow, the defaults of the flows that include it, and the names that it sees."""
    names = names | defined_names(flow)
    for step in flow.own_steps():
        local = names.union(_local_names(step), step.vars)
        if step.included:
            yield from _requests(step.included, [step.defaults, *layers], local)
        elif step.request or step.ws:
            yield step, flow, layers, local


def _open_uses(flow: Flow, from_outside: set[str]) -> list[Use]:
    """The first use of each variable that the flow does not define, and the same for the flows inside it."""
    steps = flow.own_steps()
    local = {step.path: names for step in steps if (names := _local_names(step))}
    defined = defined_names(flow)
    own: dict[str, Use] = {}
    for template, path in flow.templates:
        # A value in `vars` is only a fallback, and is never filled in where something else gives that variable.
        if path[0] == "vars" and path[1] in from_outside:
            continue
        for variable in _required(template):
            if variable.name not in own and variable.root not in defined:
                use = Use(variable, flow, path)
                if not use.is_among(defined) and not use.is_among(_names_at(path, local)):
                    own[variable.name] = use
    uses = list(own.values())
    for step in steps:
        if part := step.included or step.used:
            provided = defined | _names_at(step.path, local)
            uses += [use for use in _open_uses(part, from_outside) if not use.is_among(provided)]
    return uses


def _names_at(path: Path, local: dict[Path, set[str]]) -> set[str]:
    """`vars` and `defaults` are filled in for a step, so they may use the names of any."""
    if path[0] in ("vars", "defaults"):
        return set().union(*local.values())
    return set().union(*(local.get(path[:length], ()) for length in range(2, len(path) + 1)))


def _local_names(step: Step) -> set[str]:
    return {*step.parameters, step.for_each["as"]} if step.for_each else set(step.parameters)


@lru_cache(maxsize=4096)
def _required(template: Template) -> list[Placeholder]:
    plain = (each for each in template.placeholders if all(call.name != "default" for call, _ in each.filters))
    return list(references_in(plain))
