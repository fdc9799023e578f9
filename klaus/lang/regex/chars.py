"""Sets of characters, held as sorted, disjoint, inclusive ranges of code points; and JavaScript's view of text."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import lru_cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from typing_extensions import TypeAlias

    Ranges: TypeAlias = tuple[tuple[int, int], ...]

LAST = 0x10FFFF
LAST_UNIT = 0xFFFF
WHITESPACE = (
    "\t\n\v\f\r \xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
EVERYTHING: Ranges = ((0, LAST),)
DIGITS: Ranges = ((0x30, 0x39),)
WORD: Ranges = ((0x30, 0x39), (0x41, 0x5A), (0x5F, 0x5F), (0x61, 0x7A))
LINE_ENDS: Ranges = ((0x0A, 0x0A), (0x0D, 0x0D), (0x2028, 0x2029))


def merged(ranges: Iterable[tuple[int, int]]) -> Ranges:
    result: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if result and low <= result[-1][1] + 1:
            result[-1] = (result[-1][0], max(high, result[-1][1]))
        else:
            result.append((low, high))
    return tuple(result)


def ranges_of(characters: Iterable[str]) -> Ranges:
    return merged((code, code) for code in map(ord, characters))


def complement(ranges: Ranges) -> Ranges:
    starts = [0, *(high + 1 for _, high in ranges)]
    ends = [*(low - 1 for low, _ in ranges), LAST]
    return tuple((low, high) for low, high in zip(starts, ends) if low <= high)


def touches(ranges: Ranges, low: int, high: int) -> bool:
    index = bisect_right(ranges, (high, LAST + 1))
    return index > 0 and ranges[index - 1][1] >= low


def overlap(first: Ranges, second: Ranges) -> bool:
    return any(touches(second, low, high) for low, high in first)


def with_other_cases(ranges: Ranges) -> Ranges:
    """What the set matches under the `i` flag."""
    alike = [letters for letters in _letters_by_case() if any(touches(ranges, code, code) for code in letters)]
    return merged([*ranges, *((code, code) for letters in alike for code in letters)])


@lru_cache(maxsize=1)
def _letters_by_case() -> list[list[int]]:
    by_capital: dict[str, list[int]] = {}
    for letter in map(chr, range(LAST_UNIT + 1)):
        capital = letter.upper()
        if capital != letter and len(capital) == 1 and capital.isascii() == letter.isascii():
            by_capital.setdefault(capital, [ord(capital)]).append(ord(letter))
    return list(by_capital.values())


def to_code_units(text: str) -> str:
    """One character for each UTF-16 unit, so that an emoji is two."""
    if text.isascii() or len(text.encode("utf-16-le", "surrogatepass")) == 2 * len(text):
        return text
    return re.sub("[\U00010000-\U0010ffff]", _surrogate_pair, text)


def _surrogate_pair(match: re.Match[str]) -> str:
    high, low = divmod(ord(match[0]) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)


def from_code_units(text: str) -> str:
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
