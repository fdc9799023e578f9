"""A path of plain names and indexes, which nearly every path is."""

from __future__ import annotations

from klaus.core.values import MISSING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from klaus.core.values import Json

_MAX_INDEX_DIGITS = 15


class JsonPath:
    """A compiled path. This class follows plain keys; `select.Query` extends it to everything else."""

    __slots__ = ("keys", "names", "source")

    def __init__(self, source: str, keys: Sequence[str | int] = ()) -> None:
        self.source = source
        self.keys = keys
        # Of the members that it may end at, or that hold the list that it ends in.
        self.names = [key for key in keys if isinstance(key, str)][-1:]

    def find(self, value: Json) -> Json:
        """The value at a plain path, or the list of matches of any other. MISSING when nothing matched."""
        for key in self.keys:
            value = value[key] if type(value) is dict and key in value else member(value, key)
        return value

    # As `find`, but empty `Matches` where a wildcard or a filter found nothing in something that is there.
    select = find

    def places(self, value: Json) -> list[tuple[Sequence[str | int], Json]]:
        """Each match, after the keys that lead to it."""
        return [(self.keys, found) for found in self.matches(value)]

    def matches(self, value: Json) -> list[Json]:
        found = self.find(value)
        return [] if found is MISSING else [found]


def is_index(text: str) -> bool:
    return text.isdigit() and text.isascii() and len(text) <= _MAX_INDEX_DIGITS and (text[0] != "0" or text == "0")


def member(value: Json, key: str | int) -> Json:
    """JavaScript's `value[key]`, in which 0 and "0" are one key, except that a negative index counts from the end."""
    kind = type(value)
    if kind is dict:
        return value.get(str(key), MISSING)
    if kind is not list and kind is not str:
        return MISSING
    if isinstance(key, str) and key != "length":
        if not is_index(key):
            return MISSING
        key = int(key)
    if kind is str and not value.isascii():
        from klaus.lang.regex.chars import to_code_units

        value = to_code_units(value)
    if isinstance(key, str):
        return len(value)
    return value[key] if (-len(value) if kind is list else 0) <= key < len(value) else MISSING
