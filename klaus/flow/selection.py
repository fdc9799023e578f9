"""Choosing flows by their tags."""

from __future__ import annotations

from klaus.core.errors import LoadError, UsageError, nearest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from klaus.core.errors import Problem
    from klaus.flow.format.context import Path
    from klaus.flow.model import Flow


def select_flows(flows: Sequence[Flow], tags: Sequence[str], exclude_tags: Sequence[str]) -> list[Flow]:
    """Refuses a choice that would still run a flow with an excluded tag."""
    wanted, unwanted = set(tags), set(exclude_tags)
    selected = [flow for flow in flows if unwanted.isdisjoint(flow.tags) and (not wanted or wanted & set(flow.tags))]
    if unwanted:
        _refuse_misspelt(flows, unwanted)
        if problems := [problem for flow in selected if (problem := _reaches_excluded(flow, unwanted))]:
            raise LoadError(*problems)
    if not selected:
        raise UsageError("no flows match the specified tags")
    return selected


def reached_flows(flow: Flow) -> dict[Flow, Path]:
    """The flows that it needs, includes or uses, at any depth, each with the place in `flow` that leads there."""
    reached: dict[Flow, Path] = {}
    for first, path in _links(flow):
        pending = [first]
        for other in pending:
            if other not in reached:
                reached[other] = path
                pending += [further for further, _ in _links(other)]
    return reached


def _links(flow: Flow) -> Iterator[tuple[Flow, Path]]:
    for step in flow.own_steps():
        if step.included:
            yield step.included, (*step.path, "include")
        if step.used:
            yield step.used, (*step.path, "use")
    for index, needed in enumerate(flow.needs):
        yield needed, ("needs", index)


def _refuse_misspelt(flows: Sequence[Flow], unwanted: set[str]) -> None:
    """Tags such as v1 and v2 are alike on purpose, so only `mutating` is guarded against more than letter case."""
    by_lower_case = {tag.lower(): tag for tag in unwanted}
    for tag in sorted(unwanted.difference(*(flow.tags for flow in flows))):
        if tag.lower().startswith("m") and nearest(tag, ["mutating"]):
            by_lower_case.setdefault("mutating", tag)
    for flow in flows:
        for each in (flow, *reached_flows(flow)):
            for tag in each.tags:
                if tag.lower() in by_lower_case and unwanted.isdisjoint(each.tags):
                    typed = by_lower_case[tag.lower()]
                    raise UsageError(f'--exclude-tags "{typed}" would not exclude {each.file}, whose tag is "{tag}"')


def _reaches_excluded(flow: Flow, unwanted: set[str]) -> Problem | None:
    for other, path in reached_flows(flow).items():
        for tag in other.tags:
            if tag in unwanted:
                message = f'this would run {other.file}, whose tag "{tag}" is excluded'
                return flow.document.problem(path, message, hint=f"to leave this flow out too, give it the tag {tag}")
    return None
