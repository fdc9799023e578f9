"""Values for schemas. Candidates are proposed from the keywords, and the validator has the last word."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, islice, takewhile
from typing import TYPE_CHECKING, NamedTuple

from klaus.core.values import MISSING, to_json, to_text
from klaus.openapi.navigation import follow, identity
from klaus.openapi.samples.constraints import Constraints
from klaus.openapi.samples.patterns import text_for
from klaus.openapi.samples.scalars import numbers, strings

if TYPE_CHECKING:
    from klaus.core.values import Json, JsonObject
    from klaus.lang.jsonschema.places import Place
    from klaus.openapi.operations import Described
    from klaus.openapi.schemas import Dialect

_MAX_ALTERNATIVES = 64
_MAX_MISSES = 80
_MAX_CANDIDATES = 50_000
_MAX_DEPTH = 32
_MAX_MEMBERS = 1000
_MAX_SIZE = 1_000_000
_MAX_SIZE_WITH_OPTIONAL = 30_000


class Sample(NamedTuple):
    """`value` is MISSING when there is not even a near miss."""

    value: Json
    is_valid: bool


_NONE = Sample(MISSING, False)


class Sampler:
    """With `blank`, what has no constraint is 0, false or []. `detail` is how many levels get their optional parts."""

    def __init__(self, dialect: Dialect, *, blank: bool = False, detail: int = 0) -> None:
        self._dialect = dialect
        self._blank = blank
        self._detail = detail
        self._known: dict[object, tuple[Sample, Sequence[Place]]] = {}
        self._under_way: list[object] = []
        self._candidates_left = 0
        self._searches_cut_short = 0

    def of(self, described: Described, *, takes_text: bool = False) -> Sample:
        """The first example that is valid, or else a value that is made to be.

        With `takes_text`, an example that is a string is the finished XML or the like, which no schema can judge.
        """
        examples = list(described.examples.values())
        if takes_text and examples and type(examples[0]) is str:
            return Sample(examples[0], True)
        if (offered := self._first_valid(described, examples)) is not MISSING:
            return Sample(offered, True)
        self._candidates_left = _MAX_CANDIDATES
        made = self._sample(self._compiled(described), self._detail)
        if made.is_valid:
            return made
        if examples:
            return Sample(examples[0], False)
        return Sample({} if made.value is MISSING else made.value, False)

    def offered(self, described: Described) -> Json:
        """An example or a default that is valid; MISSING when the document gives none."""
        suggestions = Constraints(self._dialect, self._compiled(described)).suggestions()
        return self._first_valid(described, [*described.examples.values(), *suggestions])

    def made_up(self, described: Described) -> Iterator[Json]:
        """Valid values other than the document's examples."""
        return self.values(self._compiled(described))

    def values(self, places: Sequence[Place]) -> Iterator[Json]:
        """Values that meet all of these schemas, the document's own first."""
        self._candidates_left = _MAX_CANDIDATES
        return self._valid_values(places, self._detail, [])

    def constraints(self, places: Sequence[Place]) -> Constraints:
        """Those of the first alternative."""
        return next(Constraints(self._dialect, places).alternatives())

    def _compiled(self, described: Described) -> list[Place]:
        places = described.places
        self.meets(places, None)
        return places

    def _first_valid(self, described: Described, values: list[Json]) -> Json:
        places = self._compiled(described)
        return next((each for value in values for each in _readings(value) if self.meets(places, each)), MISSING)

    def meets(self, places: Sequence[Place], value: Json) -> bool:
        return not any(self._dialect.violations(place, value) for place in places)

    def _sample(self, places: Sequence[Place], detail: int) -> Sample:
        key = tuple((identity(place), id(place.value)) for place in places)
        if (key, detail) in self._known:
            return self._known[key, detail][0]
        # A value that holds one of its own kind is never the smallest.
        kind = [identity(follow(self._dialect.resolver, place)) for place in places]
        if kind in self._under_way or len(self._under_way) >= _MAX_DEPTH or self._candidates_left < 0:
            self._searches_cut_short += 1
            return _NONE
        cut_short_before = self._searches_cut_short
        self._under_way.append(kind)
        try:
            misses: list[Json] = []
            value = next(self._valid_values(places, detail, misses), MISSING)
        finally:
            self._under_way.pop()
        sample = Sample(misses[0], False) if value is MISSING and misses else Sample(value, value is not MISSING)
        # A search that was cut short may succeed from another place, so it is paid for instead of remembered.
        if sample.value is MISSING and (self._searches_cut_short > cut_short_before or self._candidates_left < 0):
            self._candidates_left -= 1
        else:
            self._known[key, detail] = sample, places
        return sample

    def _valid_values(self, places: Sequence[Place], detail: int, misses: list[Json]) -> Iterator[Json]:
        allows_null = self.meets(places, None)  # It also compiles the schemas, as Constraints needs.
        whole = Constraints(self._dialect, places)
        for constraints in islice(whole.alternatives(), _MAX_ALTERNATIVES):
            offered = [each for value in constraints.suggestions() for each in _readings(value)]
            yield from (value for value in offered if self.meets(places, value))
            patience = _MAX_MISSES
            for value in self._candidates(constraints, detail):
                self._candidates_left -= 1
                if self._candidates_left < 0 or not patience:
                    break
                if self.meets(places, value):
                    yield value
                else:
                    patience -= 1
                    misses.append(value)
        if allows_null:
            yield None

    def _candidates(self, constraints: Constraints, detail: int) -> Iterator[Json]:
        if constraints.each("const") or constraints.each("enum"):
            choices = [*constraints.each("const"), *chain(*constraints.each("enum"))]
            yield from sorted(choices, key=lambda choice: choice is None)
            return
        for name in constraints.types() or ["null" if self._blank else "string"]:
            if name == "string":
                yield from islice(strings(constraints), _MAX_MEMBERS)
            elif name in ("integer", "number"):
                found = numbers(constraints, whole=name == "integer", preferred=0 if self._blank else 1)
                yield from islice(found, 2 * _MAX_MEMBERS)
            elif name in ("object", "array"):
                yield from self._containers(constraints, name, detail)
            else:
                yield from (not self._blank, self._blank) if name == "boolean" else (None,)

    def _containers(self, constraints: Constraints, name: str, detail: int) -> Iterator[Json]:
        for level in dict.fromkeys((detail, min(detail, 1), 0)):
            values: Iterable[Json] = (
                self._objects(constraints, level) if name == "object" else self._arrays(constraints, level)
            )
            for value in islice(values, 1 if level else None):
                if len(to_json(value)) > (_MAX_SIZE_WITH_OPTIONAL if level else _MAX_SIZE):
                    break
                yield value

    def _arrays(self, constraints: Constraints, detail: int) -> Iterator[list[Json]]:
        contained = constraints.places("contains")
        must_contain = int(max(constraints.each("minContains"), default=1)) if contained else 0
        least = max([*constraints.each("minItems"), must_contain])
        wished = max([least, 1 if detail or not self._blank else 0, *map(len, constraints.each("prefixItems"))])
        longest = wished + 1
        for length in dict.fromkeys((wished, least, wished + 1)) if wished <= _MAX_MEMBERS else ():
            if length > longest:
                continue
            wanted = [constraints.item(index) + (contained if index < must_contain else []) for index in range(length)]
            samples = (self._sample(places, detail) for places in wanted)
            items = list(takewhile(lambda item: item.value is not MISSING, samples))
            if len(items) < length:
                longest = len(items)
            elif length == least or all(item.is_valid for item in items):
                values = [item.value for item in items]
                yield self._distinct(values, wanted) if any(constraints.each("uniqueItems")) else values

    def _distinct(self, values: list[Json], wanted: list[list[Place]]) -> list[Json]:
        distinct: dict[str, Json] = {}
        others = self._valid_values(wanted[-1], 0, []) if len(values) > 1 else iter(())
        for value in chain(values, others):
            if len(distinct) == len(values):
                break
            distinct.setdefault(to_json(value), value)
        return list(distinct.values()) if len(distinct) == len(values) else values

    def _objects(self, constraints: Constraints, detail: int) -> Iterator[JsonObject]:
        """First with the properties that `detail` asks for, then with one more, then with one changed.

        Branches of oneOf often require nothing, so that only a property which a rival refuses tells them apart.
        """
        tags = constraints.tags()
        names = _needed(constraints, [*chain(*constraints.each("required")), *tags])
        smallest = self._members(constraints, names, max(detail - 1, 0), tags)
        if smallest is None:
            return
        least = min(max(constraints.each("minProperties"), default=0), _MAX_MEMBERS)
        optional = self._optional_members(constraints, names, max(detail - 1, 0), int(least))
        base = {**smallest, **dict(islice(optional, None if detail else max(int(least) - len(smallest), 0)))}
        order = {name: index for index, name in enumerate(constraints.property_names())}
        yield dict(sorted(base.items(), key=lambda member: order.get(member[0], len(order))))
        yield from ({**base, name: value} for name, value in islice(optional, _MAX_MISSES // 2))
        for rivals in constraints.rival_properties():
            yield {**dict.fromkeys(rivals), **base}
        for name in (name for name in names if name not in tags and _is_scalar(base[name])):
            yield from (
                {**base, name: value} for value in islice(self._valid_values(constraints.property(name), 0, []), 1, 20)
            )

    def _members(
        self, constraints: Constraints, names: list[str], detail: int, tags: dict[str, str]
    ) -> JsonObject | None:
        members = {}
        for name in names:
            places = constraints.property(name)
            has_tag = name in tags and self.meets(places, tags[name])
            members[name] = tags[name] if has_tag else self._sample(places, detail).value
            if members[name] is MISSING:
                return None
        return members

    def _optional_members(
        self, constraints: Constraints, taken: list[str], detail: int, least: int
    ) -> Iterator[tuple[str, Json]]:
        declared = constraints.property_names()
        for name in chain(declared, islice(self._free_names(constraints), least)):
            places = constraints.property(name)
            if name not in taken and not any(map(self._dialect.is_hidden, places)):
                sample = self._sample(places, detail)
                if sample.is_valid:
                    yield name, sample.value

    def _free_names(self, constraints: Constraints) -> Iterator[str]:
        if rules := constraints.places("propertyNames"):
            yield from (name for name in self._valid_values(rules, 0, []) if type(name) is str and name)
        patterns = list(chain(*constraints.each("patternProperties")))
        for n in count():
            yield text_for(patterns[0], 1 + n, n) if patterns else f"key{n + 1}"


def _is_scalar(value: Json) -> bool:
    return type(value) not in (dict, list)


def _readings(example: Json) -> list[Json]:
    """An example that YAML took for a number may be meant as text. Null shows nothing."""
    if example is None:
        return []
    return [example, to_text(example)] if _is_scalar(example) and type(example) is not str else [example]


def _needed(constraints: Constraints, required: list[str]) -> list[str]:
    names = list(dict.fromkeys(required))
    for name in names:  # It grows as the loop runs.
        for dependencies in (*constraints.each("dependentRequired"), *constraints.each("dependencies")):
            others = dependencies.get(name)
            names += [other for other in others if other not in names] if type(others) is list else []
    return names
