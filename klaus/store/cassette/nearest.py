"""The recorded request that a miss was most likely meant to be."""

from __future__ import annotations

from bisect import bisect
from difflib import get_close_matches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_NEIGHBOURS = 2
_MOST_COMPARED_IN_FULL = 12
_LONGEST_COMPARED = 300


class Nearest:
    """It compares only those that start or end most like the miss, so a miss costs the same in any cassette."""

    def __init__(self, requests: Iterable[str]) -> None:
        self._by_start = sorted({each[:_LONGEST_COMPARED] for each in requests})
        self._by_end = sorted(each[::-1] for each in self._by_start)

    def to(self, request: str) -> str | None:
        request = request[:_LONGEST_COMPARED]
        candidates = self._by_start
        if len(candidates) > _MOST_COMPARED_IN_FULL:
            candidates = _around(request, self._by_start) + [
                each[::-1] for each in _around(request[::-1], self._by_end)
            ]
        return next(iter(get_close_matches(request, candidates, n=1, cutoff=0)), None)


def _around(text: str, ordered: list[str]) -> list[str]:
    at = bisect(ordered, text)
    return ordered[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS]
