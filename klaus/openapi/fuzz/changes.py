"""The ways in which one part of a good request can be changed: to its limits, past them, and to awkward values."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from klaus.core.values import MISSING, to_json
from klaus.openapi.fuzz import awkward
from klaus.openapi.fuzz.edges import (
    AWKWARD,
    BROKEN,
    EDGE,
    ORDINARY,
    WAITS,
    addresses,
    formatted,
    number_bounds,
    numbers,
    patterned,
    size_bounds,
)
from klaus.openapi.fuzz.parts import parts_of, takes_json
from klaus.openapi.resources.calls import UNIQUE_DIGITS, Named, Need, Unique, part_at
from klaus.openapi.resources.hosts import harmless, harmless_match
from klaus.openapi.resources.inputs import kind_of
from klaus.openapi.resources.names import has_word, is_id
from klaus.openapi.resources.risks import target_trail

if TYPE_CHECKING:
    from collections.abc import Iterator
    from random import Random

    from klaus.core.values import Json
    from klaus.openapi.fuzz.parts import InputPart
    from klaus.openapi.operations import Operation
    from klaus.openapi.resources.calls import Trail
    from klaus.openapi.resources.inputs import InputMaker
    from klaus.openapi.resources.map import ResourceMap

_MOST_ENUM_MEMBERS = 30
_MOST_ITEMS = 120
_LONGEST_TEXT = 70_000


class Change(NamedTuple):
    """`value` is MISSING to leave the part out. `words` complete a sentence that starts with the part's name."""

    trail: Trail
    value: Json
    words: str
    nature: str


class Changes:
    """Those of one operation."""

    def __init__(self, operation: Operation, resources: ResourceMap, inputs: InputMaker) -> None:
        self._operation = operation
        self._map = resources
        self._inputs = inputs
        self._is_json = takes_json(operation)
        self._fixed = target_trail(operation, resources, inputs)
        self.parts = {part.trail: part for part in parts_of(operation, inputs.fullest(operation), resources.sampler)}

    def all(self) -> list[Change]:
        """The ordinary ones first, so that a bug is found with the plainest input that shows it."""
        changes = [
            Change(part.trail, *each) for part in self.parts.values() if self._may_vary(part) for each in self._of(part)
        ]
        distinct: dict[tuple[Trail, str], Change] = {}
        for change in (*changes, *self._of_the_whole_body()):
            distinct.setdefault((change.trail, repr(change.value)), change)
        return sorted(distinct.values(), key=lambda change: (ORDINARY, EDGE, BROKEN, AWKWARD).index(change.nature))

    def _may_vary(self, part: InputPart) -> bool:
        """Without the id that it has outside the path, a write could reach every record."""
        return not self._fixed or part.trail != self._fixed[: len(part.trail)]

    def _of(self, part: InputPart) -> Iterator[tuple[Json, str, str]]:
        in_path, is_typed = part.trail[0] == "path", part.trail[0] == "body" and self._is_json
        if not in_path:
            is_short = type(part.value) in (int, bool) or part.is_choice
            yield part.value, f"is {to_json(part.value)}" if is_short else "is given", ORDINARY
            if type(part.trail[-1]) is not int:
                has_default = part.constraints.each("default") or (
                    len(part.trail) == 1 and not self._has_required(part)
                )
                yield MISSING, "is left out", BROKEN if self._is_required(part) and not has_default else EDGE
            if is_typed:
                yield None, "is null", BROKEN if self._is_required(part) and len(part.trail) > 1 else EDGE
        yield from self._wrong_types(part, is_typed)
        if part.constraints.each("enum") or part.constraints.each("const"):
            yield from self._members(part)
        elif in_path or isinstance(part.value, (Need, Named)) or (is_id(part.name) and type(part.value) is not list):
            yield from self._keys(part)
        else:
            yield from self._by_type(part)

    def _is_required(self, part: InputPart) -> bool:
        if len(part.trail) == 1:
            return bool(self._operation.body and self._operation.body.required)
        if part.trail[:-1] in self.parts:
            return any(part.trail[-1] in names for names in self.parts[part.trail[:-1]].constraints.each("required"))
        return any(each.required for each in self._operation.parameters if (each.location, each.name) == part.trail)

    def _has_required(self, part: InputPart) -> bool:
        return any(part.constraints.each("required"))

    def _wrong_types(self, part: InputPart, is_typed: bool) -> Iterator[tuple[Json, str, str]]:
        kind = kind_of(part.constraints)
        wrong, convertible = awkward.WRONG_TYPES.get(kind, ((), ()))
        if is_typed:
            yield from ((value, f"is {to_json(value)}", BROKEN) for value in wrong)
            yield from ((value, f"is {to_json(value)}", AWKWARD) for value in convertible)
        elif kind in ("integer", "number", "boolean"):
            yield "abc", 'is "abc"', BROKEN
            # A server that rounds it would take it for the key of somebody's record.
            if part.trail[0] != "path" or self._operation.is_safe:
                yield 1.5, "is 1.5", BROKEN if kind == "integer" else AWKWARD
            if part.trail[0] != "path":
                yield from ((text, f'is "{text}"', AWKWARD) for text in ("", "²"))

    def _members(self, part: InputPart) -> Iterator[tuple[Json, str, str]]:
        members = [
            *part.constraints.each("const"),
            *(each for listed in part.constraints.each("enum") for each in listed),
        ]
        yield from (
            (member, f"is {to_json(member)}", ORDINARY) for member in members[:_MOST_ENUM_MEMBERS] if member is not None
        )
        is_text = any(type(member) is str for member in members)
        yield "unlisted" if is_text else 987, "is not in its enum", BROKEN
        if is_text and part.trail[0] != "path":
            yield "", "is empty", AWKWARD
            yield str(members[0]).swapcase(), "is in the other letter case", AWKWARD

    def _keys(self, part: InputPart) -> Iterator[tuple[Json, str, str]]:
        """A write gets only values that name no record, as any other could name somebody else's."""
        is_own_key = isinstance(part.value, Need) and part.value.resource is self._map.subject(self._operation)
        if is_own_key and part.trail[0] != "path":
            return
        if (unused := self._inputs.unused(part.places, part.name)) is not MISSING:
            yield unused, "names nothing", AWKWARD
        is_safe = self._operation.is_safe
        if kind_of(part.constraints) in ("integer", "number"):
            far_out = (2**31, 2**63 - 1, 10**20, -(2**31) - 1, *((0, -1) if is_safe or part.trail[0] != "path" else ()))
            yield from ((number, f"is {number}", AWKWARD) for number in far_out)
            return
        for words, text in awkward.TEXTS.items():
            # A server may cut the text at such a character, so what comes before it must be unique already.
            if "/" not in text or part.trail[0] != "path":
                yield Unique("k", text), words, AWKWARD
        yield Unique("k", "x" * 300), "is very long", AWKWARD
        yield from ((text, words, AWKWARD) for words, text in awkward.WHOLE_TEXTS.items() if is_safe and text.strip())
        if part.trail[0] == "body":
            yield "", "is empty", AWKWARD

    def _by_type(self, part: InputPart) -> Iterator[tuple[Json, str, str]]:
        kind = kind_of(part.constraints)
        if kind == "boolean":
            yield from ((value, f"is {to_json(value)}", ORDINARY) for value in (True, False))
        elif kind in ("integer", "number"):
            yield from (
                (number, f"is {to_json(number)}", nature)
                for number, nature in numbers(part.constraints, part.name, kind == "integer")
            )
        elif kind == "array":
            yield from self._arrays(part)
        elif kind == "object" and type(part.value) is dict:
            yield {}, "is {}", EDGE
            smallest = part_at(self._inputs.smallest(self._operation), part.trail)
            yield (
                {**(part.value if smallest is MISSING else smallest), "unlisted": "x"},
                "has an unknown property",
                BROKEN,
            )
        else:
            yield from self._strings(part)
        for value in part.constraints.suggestions()[:3]:
            if not isinstance(part.value, Unique) and type(value) not in (dict, list):
                yield harmless(value), "is the document's example", AWKWARD
        for index, branch in enumerate(islice(self._inputs.branches(self._operation, part.places), 8), 2):
            yield branch, f"has form number {index} of its schema", AWKWARD

    def _arrays(self, part: InputPart) -> Iterator[tuple[Json, str, str]]:
        least, most = size_bounds(part.constraints, "minItems", "maxItems")
        yield [], "is []", BROKEN if least and part.trail[0] == "body" and self._is_json else EDGE
        if type(part.value) is not list or not part.value:
            return
        item = part.value[0]
        yield [item, item], "has an item twice", BROKEN
        lengths = {2: ORDINARY, 30: AWKWARD, **({least - 1: BROKEN} if least else {})}
        lengths.update({most: AWKWARD, most + 1: BROKEN} if most is not None else {})
        for length, nature in lengths.items():
            if 0 < length <= _MOST_ITEMS:
                items = self._items(part, item, length)
                is_distinct = len(set(map(repr, items))) == length
                yield items, f"has {length} items", nature if is_distinct or nature == BROKEN else AWKWARD

    def _items(self, part: InputPart, item: Json, length: int) -> list[Json]:
        """As different from each other as they can be."""
        if isinstance(item, Unique) and not (item.is_number or item.pattern) and len(item.before) > 1:
            return [
                replace(item, before=f"{item.before[:-2]}{chr(97 + n // 26)}{chr(97 + n % 26)}") for n in range(length)
            ]
        if type(item) in (dict, list) or isinstance(item, (Need, Named)) or is_id(part.name):
            return [item] * length
        others = list(map(harmless, islice(self._map.sampler.values(part.constraints.item(0)), length)))
        return (others + [item] * length)[:length]

    def _strings(self, part: InputPart) -> Iterator[tuple[Json, str, str]]:
        constraints, value = part.constraints, part.value
        least, most = size_bounds(constraints, "minLength", "maxLength")
        yield "", "is empty", BROKEN if least and part.trail[0] == "body" and self._is_json else EDGE
        formats = [str(name) for name in constraints.each("format")]
        if isinstance(value, Unique) and ".invalid" in value.after:
            yield from addresses(value, formats)
            return
        yield from formatted(formats)
        for pattern in constraints.each("pattern"):
            yield from patterned(pattern, least or 1, most)
        if constraints.each("pattern") or set(formats) & {*awkward.BY_FORMAT, *awkward.BROKEN_FORMATS}:
            yield from ((awkward.TEXTS[words], words, AWKWARD) for words in ("has an emoji", "has a NUL character"))
            return
        yield from self._free_texts(part, least, most)

    def _free_texts(self, part: InputPart, least: int | None, most: int | None) -> Iterator[tuple[Json, str, str]]:
        is_unique = isinstance(part.value, Unique) and not self._operation.is_safe
        longest = _LONGEST_TEXT if part.trail[0] == "body" else awkward.LONGEST_IN_A_URL
        lengths = {length: AWKWARD for length in awkward.LONG_TEXTS if most is None or length < most}
        lengths.update({least: ORDINARY, least - 1: BROKEN} if least else {})
        lengths.update({most: ORDINARY, most + 1: BROKEN} if most is not None else {})
        for length, nature in lengths.items():
            if 0 < length <= longest:
                has_room = is_unique and length > UNIQUE_DIGITS
                text = Unique("x", "y" * (length - UNIQUE_DIGITS - 1)) if has_room else "q" * length
                yield text, f"has {length} characters", nature
        if most and most <= longest:
            yield "é" * most, f"has {most} accented letters", AWKWARD
        for words, text in awkward.TEXTS.items():
            padded = text.rjust(least or 0, "x")[:most]
            has_room = is_unique and (most is None or len(padded) + UNIQUE_DIGITS <= most)
            yield Unique(padded[:-1], padded[-1]) if has_room else padded, words, AWKWARD
        yield from ((text, words, AWKWARD) for words, text in awkward.WHOLE_TEXTS.items())
        listed = self._map.collected_at(self._operation)
        if listed and listed.creators and part.trail[0] == "query" and self._operation.is_safe:
            is_search = has_word(part.name, "q", "query", "search", "keyword", "term", "filter")
            yield Need(listed, "name" if is_search else part.name, "string"), "matches a record", ORDINARY

    def _of_the_whole_body(self) -> Iterator[Change]:
        body = self._operation.body
        if body is None or (self._fixed and self._fixed[0] == "body"):
            return
        for key in body.content:
            if key != body.preferred_type():
                yield Change(("type",), key, f"is {key}", AWKWARD)
        if self._is_json:
            # A server need not read a body that it can do without.
            nature = BROKEN if ("body",) in self.parts and self._has_required(self.parts["body",]) else AWKWARD
            yield from (Change(("text",), text, words, nature) for words, text in awkward.MALFORMED_JSON.items())
            yield from (Change(("text",), text, words, AWKWARD) for words, text in awkward.ODD_JSON.items())
            for other in ("text/plain", "application/xml", "multipart/form-data"):
                yield from [] if body.key_for(other) else [Change(("type",), other, f"is {other}", AWKWARD)]

    def drawn(self, random: Random) -> Iterator[Change]:
        """A fresh value for each number and free text."""
        for part in self.parts.values():
            constraints, kind = part.constraints, kind_of(part.constraints)
            is_key = part.trail[0] == "path" or is_id(part.name) or isinstance(part.value, (Need, Named))
            if is_key or constraints.each("enum") or has_word(part.name, *WAITS):
                continue
            if kind in ("integer", "number"):
                scale = 10 ** random.randint(1, 6)
                low, high = number_bounds(constraints)
                low = low if low is not None else min(-scale, (high or 0) - scale)
                number = random.uniform(low, min(high if high is not None else float("inf"), max(low, 0) + scale))
                yield Change(part.trail, round(number) if kind == "integer" else round(number, 2), "is random", AWKWARD)
            elif isinstance(part.value, Unique) and not (part.value.after or constraints.each("format")):
                least, most = size_bounds(constraints, "minLength", "maxLength")
                length = random.randint(least or 1, max(least or 1, min(most or 40, 200)))
                pattern = next(iter(constraints.each("pattern")), None)
                letters = "".join(random.choices(random.choice([*awkward.TEXTS.values(), "abc xyz 019"]), k=length))
                text = harmless_match(pattern, length, random.randrange(1, 10**6)) if pattern else letters
                yield Change(part.trail, text, "is random", AWKWARD)
