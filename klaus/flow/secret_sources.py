"""Follows a secret variable back to the variables that it is made from."""

from __future__ import annotations

from itertools import islice

from klaus.lang.template import Deferred, Placeholder, Template, templates_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.flow.format.context import References
    from klaus.flow.format.shapes import Fields
    from klaus.flow.model import Step


def bindings_of(step: Step) -> list[Fields]:
    item = {step.for_each["as"]: step.for_each["in"]} if step.for_each else {}
    return [step.parameters, step.vars, step.assignments, item]


def spread_secrets(references: References, bindings: list[Fields]) -> None:
    """What a secret variable is made from is secret too. Cassettes rely on the order in which these are found."""
    bindings = [variables for variables in bindings if variables]
    by_root: dict[str, list[tuple[int, Placeholder]]] = {}
    indexed = count = 0
    while bindings and count < len(references.secrets):
        count = len(references.secrets)
        for variables in bindings:
            latest = list(islice(reversed(references.secrets.values()), len(references.secrets) - indexed))
            for secret in reversed(latest):
                by_root.setdefault(secret.root, []).append((indexed, secret))
                indexed += 1
            for _, secret in sorted(entry for name in variables for entry in by_root.get(name, ())):
                references.add_secrets(_sources(variables[secret.root], secret.name[len(secret.root) :]))


def _sources(value: object, member: str) -> list[Placeholder]:
    """`member` is the path to the secret inside the value, such as ".token", or empty."""
    # A list that forEach goes through.
    if isinstance(value, Deferred):
        value, member = value.template, member and f"[*]{member}"
    if member and isinstance(value, Template):
        return [Placeholder(value.whole.name + member)] if value.whole and len(member) < 200 else []
    if member and isinstance(value, dict):
        key = member[1:].partition(".")[0].partition("[")[0]
        return _sources(value.get(key), member[len(key) + 1 :])
    if member and isinstance(value, list):
        return [each for item in value for each in _sources(item, member)]
    return [each for template in templates_in(value) for each in template.placeholders]
