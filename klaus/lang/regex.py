"""JavaScript regular expressions."""

from __future__ import annotations

import re
from functools import lru_cache

from klaus.errors import ExpressionError


class Regex:
    __slots__ = ("_pattern", "source")

    def __init__(self, source: str) -> None:
        self.source = source
        try:
            self._pattern = re.compile(re.sub(r"\(\?<(?=\w)", "(?P<", source), re.ASCII)
        except re.error as error:
            raise ExpressionError(f"invalid regex /{source}/: {error}") from None

    def test(self, text: str) -> bool:
        return self._pattern.search(text) is not None

    def search(self, text: str) -> tuple[str | None, ...] | None:
        match = self._pattern.search(text)
        return match and (match[0], *match.groups())


@lru_cache(maxsize=1024)
def compile_regex(source: str, *, unicode: bool = False) -> Regex:
    return Regex(source)
