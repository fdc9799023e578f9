"""JavaScript regular expressions, each search of which ends within a deadline."""

from __future__ import annotations

import re
from functools import lru_cache

from klaus.core.errors import StepError
from klaus.lang.regex.chars import from_code_units, to_code_units
from klaus.lang.regex.cost import Cost
from klaus.lang.regex.parser import parse_regex, show
from klaus.lang.regex.translate import captures_alike, finds_alike, translate
from klaus.lang.regex.tree import Anchor, Series

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing_extensions import TypeAlias

    Spans: TypeAlias = tuple[tuple[int, int], ...]
    """Where the match and each group start and end; (-1, -1) for a group that took no part."""

DEADLINE_SECONDS = 3.0
WHOLE = "W"
"""A flag: the pattern must match the whole text."""


class Regex:
    __slots__ = ("_captures_alike", "_cost", "_is_unicode", "_pattern", "_tree", "source")

    def __init__(self, source: str, flags: str) -> None:
        tree = parse_regex(source, flags)
        self.source = source
        self._tree = tree = Series([Anchor("^"), tree, Anchor("$")]) if WHOLE in flags else tree
        self._is_unicode = "u" in flags
        self._pattern = re.compile(translate(tree), re.ASCII) if finds_alike(tree) else None
        self._captures_alike = captures_alike(tree)
        self._cost = Cost(tree)

    def test(self, text: str) -> bool:
        return self._spans(self._units(text), self._pattern) is not None

    def search(self, text: str) -> tuple[str | None, ...] | None:
        """The first match, then its groups; None stands for a group that took no part."""
        units = self._units(text)
        spans = self._spans(units, self._pattern)
        if spans and self._pattern and not self._captures_alike:
            spans = self._spans(units, None, start=spans[0][0])
        if spans is None:
            return None
        restore = str if units is text else from_code_units
        return tuple(restore(units[start:end]) if start >= 0 else None for start, end in spans)

    def _units(self, text: str) -> str:
        return text if self._is_unicode or text.isascii() else to_code_units(text)

    def _spans(self, text: str, pattern: re.Pattern[str] | None, start: int = 0) -> Spans | None:
        if pattern and self._cost.is_small(text):
            match = pattern.search(text)
            return match.regs if match else None
        try:
            return self._spans_within_deadline(text, pattern, start)
        except TimeoutError:
            cause = "repeats that can match the same text, as in (a+)+ or .*.*, take that long"
            raise StepError(
                f"regex {show(self.source)} was stopped at the limit of {DEADLINE_SECONDS:g} seconds"
                f" on a text of {len(text):,} characters; {cause if pattern else _SLOW_ENGINE}"
            ) from None
        except OSError as error:
            raise StepError(f"regex {show(self.source)} could not be run: {error}") from None

    def _spans_within_deadline(self, text: str, pattern: re.Pattern[str] | None, start: int) -> Spans | None:
        if pattern:
            from klaus.lang.regex import worker as regex_worker

            return regex_worker.search(pattern.pattern, text, DEADLINE_SECONDS)
        from klaus.lang.regex import backtrack as regex_backtrack

        return regex_backtrack.search(self._tree, text, start, DEADLINE_SECONDS)


_SLOW_ENGINE = 'this pattern needs the slow engine (see "klaus docs regex")'


def compile_regex(source: str, *, unicode: bool = False) -> Regex:
    """`unicode` is JavaScript's `u` flag. Raises ExpressionError for a pattern that JavaScript refuses."""
    return compile_with_flags(source, "u" if unicode else "")


@lru_cache(maxsize=1024)
def compile_with_flags(source: str, flags: str) -> Regex:
    """`flags` holds JavaScript's letters `i`, `m`, `s` and `u`, `WHOLE`, or `regex_parser.INTEROPERABLE`."""
    return Regex(source, flags)
