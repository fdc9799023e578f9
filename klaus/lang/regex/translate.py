"""Spells a tree for `re` (with `re.ASCII`), and tells when `re` would not answer as JavaScript does."""

from __future__ import annotations

from klaus.lang.regex.chars import LAST, LAST_UNIT, complement
from klaus.lang.regex.tree import UNBOUNDED, Alternation, Anchor, Backreference, Chars, Group, Look, Repeat, Series

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.lang.regex.chars import Ranges
    from klaus.lang.regex.tree import RegexNode

# Python's own \B does not match an empty text.
_ANCHORS = {"^": r"\A", "$": r"\Z", "b": r"\b", "B": r"(?!\b)"}
_MAX_BREADTH = 5_000_000
"""How many characters, over all its classes, `re` compiles in about a second."""


def translate(node: RegexNode) -> str:
    if isinstance(node, Chars):
        return _class(node.ranges)
    if isinstance(node, Anchor):
        return _ANCHORS[node.kind]
    if isinstance(node, Backreference):
        return f"(?P=g{node.number})"
    if isinstance(node, Group):
        return f"(?P<g{node.number}>{translate(node.body)})"
    if isinstance(node, Look):
        return f"(?{'<' * node.is_behind}{'!' if node.is_negative else '='}{translate(node.body)})"
    if isinstance(node, Repeat):
        most = "" if node.most == UNBOUNDED else node.most
        return f"(?:{translate(node.body)}){{{node.least},{most}}}{'?' * node.is_lazy}"
    parts = map(translate, node.children)
    return f"(?:{'|'.join(parts)})" if isinstance(node, Alternation) else "".join(parts)


def _class(ranges: Ranges) -> str:
    if not ranges:
        return r"[^\s\S]"
    if ranges == ((0, LAST),):
        return "(?s:.)"
    is_wide = ranges[-1][1] == LAST
    members = "".join(
        _character(low) if low == high else f"{_character(low)}-{_character(high)}" for low, high in _spelt(ranges)
    )
    return members if len(members) == 1 and not is_wide else f"[{'^' * is_wide}{members}]"


def _spelt(ranges: Ranges) -> Ranges:
    """`re` compiles a class character by character, so a wide one is spelt by what it leaves out."""
    return complement(ranges) if ranges and ranges[-1][1] == LAST else ranges


def _character(code: int) -> str:
    return chr(code) if chr(code).isalnum() else f"\\U{code:08x}"


def finds_alike(tree: RegexNode) -> bool:
    """Whether `re` can run the pattern, and matches the same texts."""
    nodes = list(tree.walk())
    if sum(_breadth(node.ranges) for node in nodes if isinstance(node, Chars)) > _MAX_BREADTH:
        return False
    behind = [node.body for node in nodes if isinstance(node, Look) and node.is_behind]
    if not all(part.shortest == part.longest < UNBOUNDED for body in behind for part in body.walk()):
        return False
    if not any(isinstance(node, Backreference) for node in nodes):
        return True
    return captures_alike(tree) and _refers_only_to_set_groups(tree, set())


def _breadth(ranges: Ranges) -> int:
    return sum(max(min(high, LAST_UNIT) - low, 0) for low, high in _spelt(ranges))


def captures_alike(tree: RegexNode) -> bool:
    """Whether the match and its groups are the same too."""
    return all(map(_node_captures_alike, tree.walk()))


def _node_captures_alike(node: RegexNode) -> bool:
    if isinstance(node, Look):
        return not (node.is_behind or node.is_negative) or not node.group_numbers()
    if not isinstance(node, Repeat):
        return True
    if node.body.shortest == 0 and node.least < node.most:
        return False  # JavaScript rejects an optional round that matches nothing.
    # JavaScript forgets the groups of the round before; Python 3.9 can even keep those of a round that it undid.
    return node.most <= 1 or not node.group_numbers()


def _surely_set(node: RegexNode) -> set[int]:
    if isinstance(node, Alternation) or (isinstance(node, Repeat) and not node.least):
        return set()
    own = {node.number} if isinstance(node, Group) else set()
    return own.union(*map(_surely_set, node.children))


def _refers_only_to_set_groups(node: RegexNode, known: set[int]) -> bool:
    """A reference to a group that took no part matches in JavaScript and fails in `re`."""
    if isinstance(node, Backreference):
        return node.number in known
    known = set(known) if node.children else known
    for child in node.children:
        if not _refers_only_to_set_groups(child, known):
            return False
        if isinstance(node, Series):
            known |= _surely_set(child)
    return True
