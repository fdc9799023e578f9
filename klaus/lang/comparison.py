"""Compares a value that came with one that a flow expects."""

from __future__ import annotations

from itertools import islice, zip_longest

from klaus.core.outcomes import Difference
from klaus.core.values import MISSING, identity, is_number, to_json
from klaus.lang.selection import MarkupText
from klaus.lang.spelled import Spelled, typed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from klaus.core.values import Json

MOST_DIFFERENCES = 10


def meets(actual: Json, expected: Json, partly: bool = False) -> bool:
    """Deep equality, where a lone placeholder stands for its text or its own type. `partly` allows extra members."""
    kind = type(expected)
    if kind is str or (kind is type(actual) and (kind is int or kind is bool)):
        return bool(actual == expected)
    if kind is Spelled:
        return actual == expected or meets(actual, expected.typed, partly)
    if kind is dict:
        if type(actual) is not dict or not (partly or len(actual) == len(expected)):
            return False
        return all(meets(actual.get(key, MISSING), item, partly) for key, item in expected.items())
    if kind is list:
        if type(actual) is not list or len(actual) != len(expected):
            return False
        return all(meets(found, item, partly) for found, item in zip(actual, expected))
    if type(actual) is MarkupText:
        return _spells(actual, expected)
    return actual == expected and (kind is bool) == (type(actual) is bool)


def _spells(text: str, expected: Json) -> bool:
    from klaus.lang.numbers import as_number

    if is_number(expected):
        return as_number(text) == expected
    return text.strip() == to_json(expected) if type(expected) is bool else bool(text == expected)


def differences(actual: Json, expected: Json, partly: bool = False, root: str = "$") -> list[Difference]:
    """The first few of the smallest parts that differ. There are none where the two differ as a whole."""
    found = islice(all_differences(actual, expected, partly, root), MOST_DIFFERENCES)
    return [each for each in found if each.path != root]


def all_differences(
    actual: Json, expected: Json, partly: bool = False, path: str = "$", name: str = ""
) -> Iterator[Difference]:
    if meets(actual, expected, partly):
        return
    wanted = typed(expected)
    if type(actual) is dict and type(wanted) is dict:
        for key in wanted if partly else {**wanted, **actual}:
            member = f"{path}.{key}" if key.isidentifier() else f"{path}[{to_json(key)}]"
            yield from all_differences(actual.get(key, MISSING), wanted.get(key, MISSING), partly, member, key)
    elif type(actual) is list and type(wanted) is list:
        for index, (found, item) in enumerate(zip_longest(actual, wanted, fillvalue=MISSING)):
            yield from all_differences(found, item, partly, f"{path}[{index}]", name)
    else:
        yield Difference(path, name, expected, actual)


def order_keys(values: Sequence[Json]) -> list[Any] | None:
    """The values as numbers, or else as instants; None unless all are one or the other."""
    from klaus.core.clock import parse_iso_time
    from klaus.lang.numbers import as_number

    keys: list[Any] = [as_number(value) for value in values]
    if None in keys and all(isinstance(value, str) for value in values):
        keys = [parse_iso_time(value) for value in values]
    return None if None in keys else keys


def first_repeat(items: list[Json]) -> int | None:
    seen = set()
    for index, item in enumerate(items):
        if (key := identity(item)) in seen:
            return index
        seen.add(key)
    return None


def unmatched(actual: list[Json], expected: list[Json]) -> tuple[list[int], list[Json]]:
    """Pairs equal items in any order. Gives the indexes of the actual items left over, and the expected ones."""
    waiting: dict[object, list[int]] = {}
    for index in reversed(range(len(actual))):
        waiting.setdefault(identity(actual[index]), []).append(index)
    unpaired = []
    for item in expected:
        if indexes := waiting.get(identity(item)):
            indexes.pop()
        else:
            unpaired.append(item)
    left_over = sorted(index for indexes in waiting.values() for index in indexes)
    # A placeholder, or the text of an element, also meets a value of another type.
    missing: list[Json] = []
    for item in unpaired:
        partner = next((index for index in left_over if meets(actual[index], item)), None)
        if partner is not None:
            left_over.remove(partner)
            continue
        missing.append(item)
        if len(missing) == MOST_DIFFERENCES:
            break
    return left_over, missing
