"""XPath's four types of value, its comparisons, its functions and its steps."""

from __future__ import annotations

import operator
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any, Union

    from klaus.lang.xpath.documents import MarkupNode

    Nodes = list[MarkupNode]
    XPathValue = Union[Nodes, str, float, bool]
    # Takes the context: a node, its position from 1, and the number of nodes that it is one of.
    Evaluate = Callable[[MarkupNode, int, int], Any]
    NodeTest = Callable[[MarkupNode], bool]

COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_SPACE = " \t\r\n"


def as_text(value: XPathValue) -> str:
    if isinstance(value, list):
        return value[0].text() if value else ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return "NaN" if value != value else repr(value).removesuffix(".0")
    return value


def as_float(value: XPathValue) -> float:
    if isinstance(value, (bool, float)):
        return float(value)
    text = as_text(value).strip(_SPACE)
    return float(text if re.fullmatch(r"-?([0-9]+\.?[0-9]*|\.[0-9]+)", text) else "nan")


def as_flag(value: XPathValue) -> bool:
    return bool(value) and value == value


def compare(sign: str, left: XPathValue, right: XPathValue) -> bool:
    """With nodes, it holds if it holds for any of them."""
    holds = COMPARISONS[sign]
    is_equality = sign in ("=", "!=")
    if isinstance(left, bool) or isinstance(right, bool):
        flags = [as_flag(each) if is_equality or isinstance(each, list) else each for each in (left, right)]
        return bool(holds(as_float(flags[0]), as_float(flags[1])))
    is_of_texts = is_equality and not (isinstance(left, float) or isinstance(right, float))
    convert: Callable[[XPathValue], Any] = as_text if is_of_texts else as_float
    lefts, rights = ({convert(each) for each in _singly(side)} for side in (left, right))
    if sign == "=":
        return any(each == each for each in lefts & rights)
    return any(holds(one, other) for one in lefts for other in rights)


def _singly(value: XPathValue) -> list[XPathValue]:
    return [node.text() for node in value] if isinstance(value, list) else [value]


# By name: the function, and the type of each argument, which is the context node where it may be left out.
FUNCTIONS: dict[str, tuple[Callable[..., XPathValue], tuple[str, ...]]] = {
    "count": (lambda nodes: float(len(nodes)), ("nodes",)),
    "contains": (lambda text, part: as_text(part) in as_text(text), ("value", "value")),
    "starts-with": (lambda text, start: as_text(text).startswith(as_text(start)), ("value", "value")),
    "not": (lambda value: not as_flag(value), ("value",)),
    "string": (as_text, ("optional value",)),
    "string-length": (lambda text: float(len(as_text(text))), ("optional value",)),
    "normalize-space": (lambda text: re.sub(f"[{_SPACE}]+", " ", as_text(text)).strip(" "), ("optional value",)),
    "local-name": (lambda nodes: nodes[0].name if nodes else "", ("optional nodes",)),
}


def in_order(nodes: Iterable[MarkupNode]) -> Nodes:
    return sorted(set(nodes), key=operator.attrgetter("order"))


def meeting(nodes: Nodes, predicates: Sequence[Evaluate]) -> Nodes:
    for predicate in predicates:
        size, kept = len(nodes), []
        for position, node in enumerate(nodes, 1):
            value = predicate(node, position, size)
            if value == position if type(value) is float else as_flag(value):
                kept.append(node)
        nodes = kept
    return nodes


def children(nodes: Nodes, test: NodeTest, predicates: Sequence[Evaluate]) -> Nodes:
    found: Nodes = []
    for node in nodes:
        if node.children:
            found += meeting([child for child in node.children if test(child)], predicates)
    return in_order(found) if len(nodes) > 1 else found


def parents(nodes: Nodes) -> Nodes:
    return in_order(node.parent for node in nodes if node.parent)


def with_descendants(nodes: Nodes) -> Nodes:
    """What `//` stands for."""
    found: Nodes = []
    covered = 0
    for node in nodes:
        if node.order >= covered:
            found += node.nodes[node.order : node.end]
            covered = node.end
    return found
