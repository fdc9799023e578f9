"""The syntax tree of a regex."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from klaus.lang.regex.chars import Ranges

UNBOUNDED = 2**31 - 1
"""Longer than any text, and small enough for `re` to take as a count."""


class RegexNode:
    """`shortest` and `longest` bound the number of characters that the node consumes."""

    __slots__ = ("children", "longest", "shortest")

    def __init__(self, shortest: int, longest: int, children: Sequence[RegexNode] = ()) -> None:
        self.shortest = min(shortest, UNBOUNDED)
        self.longest = min(longest, UNBOUNDED)
        self.children = children

    def walk(self) -> Iterator[RegexNode]:
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack += node.children

    def group_numbers(self) -> set[int]:
        return {node.number for node in self.walk() if isinstance(node, Group)}


class Chars(RegexNode):
    __slots__ = ("ranges",)

    def __init__(self, ranges: Ranges) -> None:
        super().__init__(1, 1)
        self.ranges = ranges


class Anchor(RegexNode):
    """One of `^`, `$`, `b` and `B`."""

    __slots__ = ("kind",)

    def __init__(self, kind: str) -> None:
        super().__init__(0, 0)
        self.kind = kind


class Series(RegexNode):
    __slots__ = ()

    def __init__(self, items: Sequence[RegexNode]) -> None:
        super().__init__(sum(item.shortest for item in items), sum(item.longest for item in items), items)


class Alternation(RegexNode):
    __slots__ = ()

    def __init__(self, options: Sequence[RegexNode]) -> None:
        super().__init__(min(item.shortest for item in options), max(item.longest for item in options), options)


class Group(RegexNode):
    __slots__ = ("body", "number")

    def __init__(self, body: RegexNode, number: int) -> None:
        super().__init__(body.shortest, body.longest, (body,))
        self.body = body
        self.number = number


class Repeat(RegexNode):
    __slots__ = ("body", "is_lazy", "least", "most")

    def __init__(self, body: RegexNode, least: int, most: int, *, is_lazy: bool) -> None:
        super().__init__(body.shortest * least, body.longest * most, (body,))
        self.body = body
        self.least = least
        self.most = most
        self.is_lazy = is_lazy


class Look(RegexNode):
    __slots__ = ("body", "is_behind", "is_negative")

    def __init__(self, body: RegexNode, *, is_behind: bool, is_negative: bool) -> None:
        super().__init__(0, 0, (body,))
        self.body = body
        self.is_behind = is_behind
        self.is_negative = is_negative


class Backreference(RegexNode):
    __slots__ = ("number",)

    def __init__(self, number: int) -> None:
        super().__init__(0, UNBOUNDED)
        self.number = number
