"""Values on and beside the limits that a schema sets for a number or a text."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from klaus.core.values import plain_number
from klaus.openapi.fuzz import awkward
from klaus.openapi.resources.hosts import harmless_match
from klaus.openapi.resources.names import has_word

if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.values import Json
    from klaus.openapi.resources.calls import Unique
    from klaus.openapi.samples.constraints import Constraints

# How a value stands to the document, if the validator agrees that it is valid or is not.
ORDINARY = "ordinary"  # Valid, and a server has no reason to alter it.
EDGE = "edge"  # Absent, null or empty.
AWKWARD = "awkward"  # A server may accept, alter or refuse it.
BROKEN = "broken"  # A server must refuse it.

# A server that takes these at their word is slow on purpose.
WAITS = ("timeout", "wait", "delay", "sleep")


def size_bounds(constraints: Constraints, low: str, high: str) -> tuple[int | None, int | None]:
    lows, highs = (list(map(int, map(plain_number, constraints.each(keyword)))) for keyword in (low, high))
    return max(lows, default=None), min(highs, default=None)


def number_bounds(constraints: Constraints) -> tuple[float | None, float | None]:
    lows = [*constraints.each("minimum"), *constraints.each("exclusiveMinimum")]
    highs = [*constraints.each("maximum"), *constraints.each("exclusiveMaximum")]
    return max(map(_usable, lows), default=None), min(map(_usable, highs), default=None)


def _usable(number: Json) -> float:
    """A whole bound stays an integer, also where the document writes 100.0."""
    value = plain_number(number)
    if type(value) is int:
        return value
    return int(float(value)) if float(value).is_integer() and abs(float(value)) < 2**53 else float(value)


def numbers(constraints: Constraints, name: str, is_whole: bool) -> Iterator[tuple[Json, str]]:
    """The validator settles which side of a bound a number is on, so exclusive bounds need no case of their own."""
    low, high = number_bounds(constraints)
    step = 1 if is_whole else 0.5
    is_wait = has_word(name, *WAITS)
    for bound, outward, keyword in ((low, -step, "exclusiveMinimum"), (high, step, "exclusiveMaximum")):
        if bound is not None and not (is_wait and outward > 0):
            yield bound, BROKEN if constraints.each(keyword) else ORDINARY
            yield bound + outward, BROKEN
            yield bound - outward, ORDINARY if is_whole else AWKWARD
    for divisor in constraints.each("multipleOf"):
        if is_whole:
            yield int(max(low or 0, 0)) + _usable(divisor) + 1, BROKEN
    yield from ((0, EDGE), (1, ORDINARY), (-1, AWKWARD))
    if not is_wait:
        yield 2, ORDINARY
        yield from ((number, AWKWARD) for number in awkward.INTEGERS + (() if is_whole else awkward.FRACTIONS))


def formatted(formats: list[str]) -> Iterator[tuple[Json, str, str]]:
    for table, nature in (
        (awkward.BY_FORMAT, AWKWARD),
        (awkward.BROKEN_FORMATS, BROKEN),
        (awkward.LOOSE_FORMATS, AWKWARD),
    ):
        for name in formats:
            for index, text in enumerate(table.get(name, ())):
                # Two ordinary dates give each pair of date fields both orders, and a tie.
                is_ordinary = table is awkward.BY_FORMAT and name.startswith("date") and index in (1, 2)
                yield text, f'is "{text}"', ORDINARY if is_ordinary else nature


def addresses(value: Unique, formats: list[str]) -> Iterator[tuple[Json, str, str]]:
    """Any other text could be taken for the name of a real host."""
    if "@" in value.after:
        yield from ((replace(value, before=box), f'starts with "{box}"', AWKWARD) for box in awkward.MAILBOXES)
    yield from formatted(formats or (["uri"] if "://" in value.before else []))
    yield replace(value, before=value.before + "x" * 300), "is very long", AWKWARD


def patterned(pattern: str, least: int, most: int | None) -> Iterator[tuple[Json, str, str]]:
    for length in dict.fromkeys((least, min(most or 40, 1000))):
        yield (
            harmless_match(pattern, length, length + 7),
            f"is another match of its pattern, of about {length} characters",
            AWKWARD,
        )
    sample = harmless_match(pattern, least, 5)
    for text in ("!" * len(sample), sample + "!", "!" + sample):
        yield text, "breaks its pattern", BROKEN
    yield sample.swapcase(), "is in the other letter case", AWKWARD
    if most is not None and most < 1000:
        yield harmless_match(pattern, most + 1, 3), "is too long", BROKEN
