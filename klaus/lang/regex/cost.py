"""An upper bound on the steps that a backtracking search can take, from the pattern and the length of the text.

Backtracking multiplies only where a part can end in several places from which the rest can go on. Where the next
character decides, as after the digits of `\\d+-`, every way but one dies at once, and the part counts as one way.
"""

from __future__ import annotations

from klaus.lang.regex.chars import LAST, LAST_UNIT, merged, overlap
from klaus.lang.regex.tree import Alternation, Anchor, Backreference, Chars, Group, Look, Repeat, Series

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from klaus.lang.regex.chars import Ranges
    from klaus.lang.regex.tree import RegexNode

_ALLOWANCE = 100_000_000
_ALLOWANCE_PER_CHARACTER = 64
_HOPELESS = 10**15
_MAX_RANGES = 64
_END: Ranges = ((LAST + 1, LAST + 1),)
_ANYTHING: Ranges = ((0, LAST + 1),)


class Cost:
    """Decides whether a search is sure to be short enough to run where it cannot be stopped."""

    __slots__ = ("_attempts", "_is_anchored", "_items", "_prefix", "_weight")

    def __init__(self, tree: RegexNode) -> None:
        self._items = _flattened(tree)
        first = self._items[0] if self._items else None
        self._is_anchored = isinstance(first, Anchor) and first.kind == "^"
        self._prefix = _literal_prefix(self._items)
        self._weight = 1 + sum(map(_overhead, tree.walk()))
        self._attempts: dict[int, int] = {}

    def is_small(self, text: str) -> bool:
        length = len(text)
        magnitude = length.bit_length()
        attempt = self._attempts.get(magnitude) or self._measure(magnitude)
        allowance = _ALLOWANCE + _ALLOWANCE_PER_CHARACTER * length
        if attempt * (1 if self._is_anchored else length + 1) <= allowance:
            return True
        # An attempt gets going only where the prefix stands. `count` passes over occurrences that overlap another,
        # and each of those begins at a repeat of the first character.
        prefix = self._prefix
        return bool(prefix) and attempt * text.count(prefix) * prefix.count(prefix[0]) <= allowance

    def _measure(self, magnitude: int) -> int:
        items = self._items
        if items and isinstance(last := items[-1], Repeat) and isinstance(last.body, Chars):
            # Once a final run has its minimum the search has succeeded, so the rest is read only once.
            items = [*items[:-1], Repeat(last.body, last.least, last.least, is_lazy=False)]
        _, steps = _Estimate(2**magnitude).series(items, _ANYTHING)
        self._attempts[magnitude] = steps * self._weight
        return steps * self._weight


def _flattened(node: RegexNode) -> list[RegexNode]:
    if isinstance(node, (Series, Group)):
        return [item for child in node.children for item in _flattened(child)]
    return [node]


def _literal_prefix(items: Sequence[RegexNode]) -> str:
    prefix = []
    for item in items:
        if not isinstance(item, Chars) or len(item.ranges) != 1 or item.ranges[0][0] != item.ranges[0][1]:
            break
        prefix.append(chr(item.ranges[0][0]))
    return "".join(prefix)


def _overhead(node: RegexNode) -> int:
    """What the node adds to the price of a step: a way that dies at once may first try each option after it."""
    if isinstance(node, Chars):
        return sum(low > LAST_UNIT for low, _ in node.ranges) // 8  # `re` tries these ranges one by one.
    return len(node.children) if isinstance(node, Alternation) else int(not isinstance(node, Series))


def _union(*sets: Ranges) -> Ranges:
    """A very ragged set is widened past ASCII, which keeps the analysis quick and the bound true."""
    ranges = merged(span for ranges in sets for span in ranges)
    if len(ranges) <= _MAX_RANGES:
        return ranges
    return (*ranges[: _MAX_RANGES - 1], (ranges[_MAX_RANGES - 1][0], LAST + 1))


class _Estimate:
    """Counts, for a node, the ways in which it can end before a character in `follow`, and the steps to try them."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._openings: dict[RegexNode, tuple[Ranges, bool]] = {}

    def _opening(self, node: RegexNode) -> tuple[Ranges, bool]:
        """The characters before which the node does any real work, and whether it can also be passed for free."""
        if node not in self._openings:
            self._openings[node] = self._find_opening(node)
        return self._openings[node]

    def _find_opening(self, node: RegexNode) -> tuple[Ranges, bool]:
        if isinstance(node, Chars):
            return _union(node.ranges), False
        if isinstance(node, Anchor):
            return (_END, False) if node.kind == "$" else ((), True)
        if isinstance(node, (Look, Backreference)):
            return _ANYTHING, False
        openings = [self._opening(child) for child in node.children]
        free = [is_free for _, is_free in openings]
        if isinstance(node, Repeat):
            return (_ANYTHING, False) if free[0] else (openings[0][0], not node.least)
        if isinstance(node, Alternation):
            return (_ANYTHING, False) if sum(free) > 1 else (_union(*(first for first, _ in openings)), any(free))
        reached = openings if all(free) else openings[: free.index(False) + 1]
        return _union(*(first for first, _ in reached)), all(free)

    def _first(self, node: RegexNode, follow: Ranges) -> Ranges:
        first, is_free = self._opening(node)
        return _union(first, follow) if is_free else first

    def _node(self, node: RegexNode, follow: Ranges) -> tuple[int, int]:
        if isinstance(node, Repeat):
            return self._repeat(node, follow)
        if isinstance(node, Alternation):
            return self._choice(node, follow)
        if isinstance(node, Look):
            return 1, 1 + self._node(node.body, _ANYTHING)[1]
        if isinstance(node, Backreference):
            return 1, self._length
        return self.series(node.children, follow)

    def series(self, items: Sequence[RegexNode], follow: Ranges) -> tuple[int, int]:
        ways = steps = 1
        for item in reversed(items):
            item_ways, item_steps = self._node(item, follow)
            ways, steps = min(item_ways * ways, _HOPELESS), min(item_steps + item_ways * steps, _HOPELESS)
            follow = self._first(item, follow)
        return ways, steps

    def _choice(self, node: Alternation, follow: Ranges) -> tuple[int, int]:
        ways, steps = zip(*[self._node(option, follow) for option in node.children])
        seen: Ranges = ()
        for option in node.children:
            first = self._first(option, follow)
            if overlap(first, seen):
                return sum(ways), sum(steps)
            seen = _union(seen, first)
        return max(ways), sum(steps)

    def _repeat(self, node: Repeat, follow: Ranges) -> tuple[int, int]:
        body = node.body
        first = self._opening(body)[0] if body.shortest else _ANYTHING
        rounds = min(node.most, self._length + 1 + (0 if body.shortest else node.least))
        ways, steps = self._node(body, _union(first, follow) if node.most > 1 else follow)
        paths = min(ways ** min(rounds, _HOPELESS.bit_length()), _HOPELESS)
        is_decided = body.shortest and not overlap(first, follow)
        exits = 1 if is_decided else max(rounds - node.least, 0) + 1
        rounds_tried = rounds if ways == 1 else 2 * paths // ways
        return paths * exits, 1 + rounds_tried * steps
