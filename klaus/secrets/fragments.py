"""Short secrets inside a text that XPath or a filter has put together, such as that of a password's parent element."""

from __future__ import annotations

from functools import cached_property

from klaus.core.values import quoted
from klaus.secrets.masking import covered
from klaus.secrets.policy import COOKIE_PREFIX

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence

    from klaus.core.values import Json

# Beyond this many, looking up each piece of a text beats a search for each secret.
_MOST_TO_SEARCH_SINGLY = 200


class Fragments:
    """`in_place_only` has the values that one exchange masked in their places, and `shown` its masked JSON texts."""

    def __init__(self, in_place_only: Mapping[str, str], shown: Sequence[str]) -> None:
        # A cookie's value, such as "dark", is also ordinary data.
        self._secrets = {value for value, name in in_place_only.items() if value and not name.startswith(COOKIE_PREFIX)}
        self._lengths = set(map(len, self._secrets))
        self._shown = shown

    def masked(self, value: Json, shortest: int = 1) -> Json:
        """A text that the exchange shows as it is has been judged in its own place, and stays."""
        if isinstance(value, list):
            return [self.masked(item, shortest) for item in value]
        if not isinstance(value, str) or next(self._spans(value), None) is None or self._is_shown(value):
            return value
        spans = sorted((start, end) for start, end in self._spans(value) if end - start >= shortest)
        return covered(value, [(start, end, "", "raw") for start, end in spans])

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        if len(self._secrets) > _MOST_TO_SEARCH_SINGLY:
            for length in self._lengths:
                starts = range(len(text) - length + 1)
                yield from ((at, at + length) for at in starts if text[at : at + length] in self._secrets)
            return
        for secret in self._secrets:
            at = -1
            while (at := text.find(secret, at + 1)) >= 0:
                yield at, at + len(secret)

    def _is_shown(self, text: str) -> bool:
        spelled = quoted(text)[1:-1]
        return any(spelled in each for each in self._shown) if '"' in spelled else spelled in self._strings

    @cached_property
    def _strings(self) -> set[str]:
        return {piece for text in self._shown for piece in text.split('"')}
