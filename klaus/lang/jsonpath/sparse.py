"""Reads only those parts of a large JSON text that plain paths lead to. The rest is checked, but never built."""

from __future__ import annotations

import re

from klaus.core.values import may_be_too_deep, read_json_at, skip_json_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from klaus.core.values import Json

    # For each path that passes through a value, the keys that it has left.
    Wanted = list[Sequence["str | int"]]

# Going through more members or items than this one by one is slower than building them all.
_MOST_VISITED = 1000
_BLANKS = re.compile(r"[ \t\n\r]*")


def read_sparsely(text: str, wanted: Wanted) -> Json:
    """A value in which each of these paths finds what it would in the whole.

    Raises ValueError for a text that is not JSON, and for one that may be nested too deeply.
    """
    if may_be_too_deep(text):
        raise ValueError("it may be nested too deeply")
    value, end = _read(text, _after_blanks(text, 0), wanted)
    if _after_blanks(text, end) < len(text):
        raise ValueError("extra data")
    return value


def _read(text: str, start: int, wanted: Wanted) -> tuple[Json, int]:
    """The value that starts here, and its end."""
    if not wanted:
        return None, skip_json_at(text, start)
    if all(wanted):
        if text.startswith("{", start):
            return _read_members(text, start, wanted)
        indexes = [keys[0] for keys in wanted if type(keys[0]) is int and 0 <= keys[0] < _MOST_VISITED]
        if text.startswith("[", start) and len(indexes) == len(wanted):
            return _read_items(text, start, wanted, max(indexes) + 1)
    return read_json_at(text, start)


def _read_members(text: str, start: int, wanted: Wanted) -> tuple[Json, int]:
    members = {}
    at = start
    for _ in range(_MOST_VISITED):
        at = _after_blanks(text, at + 1)
        if not text.startswith('"', at):
            break
        name, at = read_json_at(text, at)
        if not text.startswith(":", at := _after_blanks(text, at)):
            break
        below = [keys[1:] for keys in wanted if str(keys[0]) == name]
        members[name], at = _read(text, _after_blanks(text, at + 1), below)
        if text.startswith("}", at := _after_blanks(text, at)):
            return members, at + 1
        if not text.startswith(",", at):
            break
    # It is empty, long or broken, and the parser can tell which.
    return read_json_at(text, start)


def _read_items(text: str, start: int, wanted: Wanted, count: int) -> tuple[Json, int]:
    """Only the first `count`. The parser cannot start in the middle of a list, so it then skips all of a longer one."""
    items: list[Json] = []
    at = start
    while len(items) < count and not text.startswith("]", at := _after_blanks(text, at + 1)):
        item, at = _read(text, at, [keys[1:] for keys in wanted if keys[0] == len(items)])
        items.append(item)
        if text.startswith("]", at := _after_blanks(text, at)):
            return items, at + 1
        if not text.startswith(",", at):
            break
    return items, skip_json_at(text, start)


def _after_blanks(text: str, at: int) -> int:
    blanks = _BLANKS.match(text, at)
    return blanks.end() if blanks else at
