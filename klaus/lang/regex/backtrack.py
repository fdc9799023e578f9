"""ECMAScript's matching algorithm, for the few patterns that `re` cannot run or would answer differently.

It is far slower than `re`, but as Python code it can watch the clock, so it needs no process of its own.
"""

from __future__ import annotations

import time

from klaus.lang.regex.chars import WORD, touches
from klaus.lang.regex.tree import Alternation, Anchor, Backreference, Chars, Group, Look, Repeat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from typing_extensions import TypeAlias

    from klaus.lang.regex.chars import Ranges
    from klaus.lang.regex.pattern import Spans
    from klaus.lang.regex.tree import RegexNode

    Agenda: TypeAlias = Any
    """What is left to match, as a linked list: None, or a node, its progress (None until entered) and the rest."""
    State: TypeAlias = tuple[Agenda, int, Spans]

_UNSET = (-1, -1)
_STEPS_PER_CLOCK_CHECK = 1024


def search(tree: RegexNode, text: str, earliest: int, seconds: float) -> Spans | None:
    """Raises TimeoutError after `seconds`."""
    matcher = _Matcher(text, time.monotonic() + seconds)
    whole, unset = Group(tree, 0), (_UNSET,) * (len(tree.group_numbers()) + 1)
    for start in range(earliest, len(text) - tree.shortest + 1):
        if spans := matcher.match(whole, start, unset, 1):
            return spans
    return None


class _Matcher:
    def __init__(self, text: str, deadline: float) -> None:
        self._text = text
        self._deadline = deadline
        self._steps = 0
        self._groups_inside: dict[RegexNode, set[int]] = {}

    def match(self, node: RegexNode, position: int, spans: Spans, direction: int) -> Spans | None:
        """`direction` is 1, or -1 inside a lookbehind."""
        stack: list[State] = [((node, None, None), position, spans)]
        while stack:
            agenda, position, spans = stack.pop()
            if agenda is None:
                return spans
            self._steps += 1
            if not self._steps % _STEPS_PER_CLOCK_CHECK and time.monotonic() > self._deadline:
                raise TimeoutError
            stack += self._successors(agenda, position, spans, direction)
        return None

    def _successors(self, agenda: Agenda, position: int, spans: Spans, direction: int) -> list[State]:
        """The states that one step can lead to, with the one to try first at the end."""
        node, progress, rest = agenda
        if isinstance(node, Chars):
            is_next = self._is_at(position - (direction < 0), node.ranges)
            return [(rest, position + direction, spans)] if is_next else []
        if isinstance(node, Repeat):
            return self._repeat(agenda, position, spans)
        if isinstance(node, Group):
            if progress is None:
                return [((node.body, None, (node, position, rest)), position, spans)]
            span = (min(progress, position), max(progress, position))
            return [(rest, position, (*spans[: node.number], span, *spans[node.number + 1 :]))]
        if isinstance(node, Alternation):
            return [((option, None, rest), position, spans) for option in reversed(node.children)]
        if isinstance(node, Anchor):
            return [(rest, position, spans)] if self._holds(node.kind, position) else []
        if isinstance(node, Look):
            inner = self.match(node.body, position, spans, -1 if node.is_behind else 1)
            return [(rest, position, inner or spans)] if (inner is None) == node.is_negative else []
        if isinstance(node, Backreference):
            end = self._past_copy(spans[node.number], position, direction)
            return [(rest, end, spans)] if end >= 0 else []
        for item in node.children[::-direction]:
            rest = (item, None, rest)
        return [(rest, position, spans)]

    def _repeat(self, agenda: Agenda, position: int, spans: Spans) -> list[State]:
        node, progress, rest = agenda
        rounds, round_start = progress or (0, -1)
        if rounds > node.least and position == round_start:
            return []
        leave = (rest, position, spans)
        if rounds == node.most:
            return [leave]
        again = ((node.body, None, (node, (rounds + 1, position), rest)), position, self._without(node, spans))
        if rounds < node.least:
            return [again]
        return [again, leave] if node.is_lazy else [leave, again]

    def _without(self, node: RegexNode, spans: Spans) -> Spans:
        if node not in self._groups_inside:
            self._groups_inside[node] = node.group_numbers()
        inside = self._groups_inside[node]
        return tuple(_UNSET if number in inside else span for number, span in enumerate(spans)) if inside else spans

    def _is_at(self, index: int, ranges: Ranges) -> bool:
        return 0 <= index < len(self._text) and touches(ranges, code := ord(self._text[index]), code)

    def _holds(self, anchor: str, position: int) -> bool:
        if anchor in "^$":
            return position == (0 if anchor == "^" else len(self._text))
        return (self._is_at(position - 1, WORD) != self._is_at(position, WORD)) == (anchor == "b")

    def _past_copy(self, span: tuple[int, int], position: int, direction: int) -> int:
        """Where a second copy of the span's text ends, or -1 when none is next."""
        copy = self._text[span[0] : span[1]]
        end = position + direction * len(copy)
        return end if end >= 0 and self._text.startswith(copy, min(position, end)) else -1
