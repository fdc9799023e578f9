"""Selectors and their evaluation. Each works on a whole list of values, so the inner loops are comprehensions."""

from __future__ import annotations

from klaus.core.errors import StepError
from klaus.core.values import MISSING
from klaus.lang.jsonpath.plain import JsonPath, member
from klaus.lang.selection import Matches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from typing import Any, Union

    from typing_extensions import TypeAlias

    from klaus.core.values import Json

    Key: TypeAlias = Union[str, int]
    Lookup: TypeAlias = Callable[[Json, Key], Json]
    Evaluate: TypeAlias = Callable[[Json, "Evaluation"], Json]
    Place: TypeAlias = tuple[Json, Key, Any]
    """A value, its key, and the place of its parent (None at the root)."""

MAX_VISITS = 50_000_000
_CONTAINERS = frozenset((dict, list))


class Evaluation:
    """One evaluation of a path: what its filters can see, and how much work it has left."""

    __slots__ = ("absolute", "key", "path", "root", "visits")

    def __init__(self, path: str, root: Json) -> None:
        self.path = path
        self.root = root
        self.key: Key = ""
        self.absolute: dict[object, Json] = {}
        self.visits = 0

    def visit(self, count: int) -> None:
        self.visits += count
        if self.visits > MAX_VISITS:
            raise StepError(f'JSONPath "{self.path}" visits more than the limit of {MAX_VISITS:,} values')


class Selector:
    __slots__ = ()
    is_single = False

    def select(self, values: list[Json], run: Evaluation) -> list[Json]:
        return [child for value in values for _, child in self.entries(value, run)]

    def locate(self, places: list[Place], run: Evaluation) -> list[Place]:
        return [(child, key, place) for place in places for key, child in self.entries(place[0], run)]

    def entries(self, value: Json, run: Evaluation) -> Iterable[tuple[Key, Json]]:
        """The chosen children of one value, with their keys."""
        raise NotImplementedError

    def names(self) -> list[str]:
        """Of the members that it picks by name."""
        return []


def standard_member(value: Json, key: Key) -> Json:
    """RFC 9535's lookup: names apply only to objects and indexes only to arrays."""
    return member(value, key) if type(value) is (dict if type(key) is str else list) else MISSING


class Member(Selector):
    __slots__ = ("key", "lookup")
    is_single = True

    def __init__(self, key: Key, lookup: Lookup = member) -> None:
        self.key = key
        self.lookup = lookup

    def names(self) -> list[str]:
        return [self.key] if isinstance(self.key, str) else []

    def select(self, values: list[Json], run: Evaluation) -> list[Json]:
        key, lookup = self.key, self.lookup
        if type(key) is str and key != "length" and not key.isdigit():
            return [value[key] for value in values if type(value) is dict and key in value]
        return [child for value in values if (child := lookup(value, key)) is not MISSING]

    def entries(self, value: Json, run: Evaluation) -> Iterable[tuple[Key, Json]]:
        child, key = self.lookup(value, self.key), self.key
        if child is MISSING:
            return ()
        if type(value) is dict:
            return [(str(key), child)]
        return [(key if key == "length" else int(key) + len(value) * (int(key) < 0), child)]


class Computed(Selector):
    """`[(@.length-1)]`: a script gives the key."""

    __slots__ = ("_compute",)
    is_single = True

    def __init__(self, compute: Evaluate) -> None:
        self._compute = compute

    def entries(self, value: Json, run: Evaluation) -> Iterable[tuple[Key, Json]]:
        key = self._compute(value, run)
        # As text, a negative result is no index; as a number it would wrap round to the end.
        return Member(str(key)).entries(value, run) if type(key) in (str, int) else ()


class Slice(Selector):
    __slots__ = ("_slice",)

    def __init__(self, start: int | None, stop: int | None, step: int | None) -> None:
        self._slice = slice(0, 0) if step == 0 else slice(start, stop, step)

    def entries(self, value: Json, run: Evaluation) -> Iterable[tuple[Key, Json]]:
        if type(value) is not list:
            return ()
        indexes = range(len(value))[self._slice]
        run.visit(len(indexes))
        return zip(indexes, value[self._slice])


class Wildcard(Selector):
    __slots__ = ()

    def select(self, values: list[Json], run: Evaluation) -> list[Json]:
        containers = [value for value in values if type(value) in _CONTAINERS]
        run.visit(sum(map(len, containers)))
        children: list[Json] = []
        for container in containers:
            children += container.values() if type(container) is dict else container
        return children

    def entries(self, value: Json, run: Evaluation) -> Iterable[tuple[Key, Json]]:
        if type(value) not in _CONTAINERS:
            return ()
        run.visit(len(value))
        return value.items() if type(value) is dict else enumerate(value)


WILDCARD = Wildcard()


class FilterSelector(Selector):
    __slots__ = ("_test", "_uses_key")

    def __init__(self, test: Evaluate, *, uses_key: bool = False) -> None:
        self._test = test
        self._uses_key = uses_key

    def select(self, values: list[Json], run: Evaluation) -> list[Json]:
        if self._uses_key:
            return super().select(values, run)
        test = self._test
        return [child for child in WILDCARD.select(values, run) if test(child, run)]

    def entries(self, value: Json, run: Evaluation) -> Iterator[tuple[Key, Json]]:
        outer_key = run.key
        for key, child in WILDCARD.entries(value, run):
            run.key = key
            if self._test(child, run):
                yield key, child
        run.key = outer_key


class Several(Selector):
    __slots__ = ("_selectors",)

    def __init__(self, selectors: Sequence[Selector]) -> None:
        self._selectors = selectors

    def names(self) -> list[str]:
        return [name for selector in self._selectors for name in selector.names()]

    def entries(self, value: Json, run: Evaluation) -> Iterable[tuple[Key, Json]]:
        run.visit(len(self._selectors))
        return [entry for selector in self._selectors for entry in selector.entries(value, run)]


class Descent(Selector):
    """`..`: each container and all the containers below it, in document order, for the next selector to work on."""

    __slots__ = ()

    def select(self, values: list[Json], run: Evaluation) -> list[Json]:
        found: list[Json] = []
        for value in values:
            before = len(found)
            stack = [value] if type(value) in _CONTAINERS else []
            while stack:
                container = stack.pop()
                found.append(container)
                for child in reversed(container.values() if type(container) is dict else container):
                    if type(child) in _CONTAINERS:
                        stack.append(child)
            run.visit(len(found) - before)
        return found

    def locate(self, places: list[Place], run: Evaluation) -> list[Place]:
        found, stack = [], places[::-1]
        while stack:
            place = stack.pop()
            if type(place[0]) in _CONTAINERS:
                found.append(place)
                stack += reversed(WILDCARD.locate([place], run))
        return found


class Parent(Selector):
    __slots__ = ()
    is_single = True

    def locate(self, places: list[Place], run: Evaluation) -> list[Place]:
        return [parent for _, _, parent in places if parent]


class OwnKey(Selector):
    __slots__ = ()
    is_single = True

    def locate(self, places: list[Place], run: Evaluation) -> list[Place]:
        return [(key, key, parent) for _, key, parent in places if parent]


def select_all(selectors: Sequence[Selector], value: Json, run: Evaluation) -> list[Json]:
    values = [value]
    for selector in selectors:
        values = selector.select(values, run)
    return values


class Query(JsonPath):
    __slots__ = ("_is_single", "_needs_places", "_selectors")

    def __init__(self, text: str, selectors: Sequence[Selector]) -> None:
        super().__init__(text)
        self._selectors = selectors
        self._is_single = all(selector.is_single for selector in selectors)
        self._needs_places = any(type(selector) in (Parent, OwnKey) for selector in selectors)
        self.names = next(filter(None, (selector.names() for selector in reversed(selectors))), [])

    def select(self, value: Json) -> Json:
        found = self.find(value)
        if found is not MISSING or self._needs_places:
            return found
        values, run = [value], Evaluation(self.source, value)
        for selector in self._selectors:
            has_containers = any(type(each) in _CONTAINERS for each in values)
            if not (values := selector.select(values, run)):
                return (
                    Matches() if has_containers and isinstance(selector, (Wildcard, FilterSelector, Slice)) else MISSING
                )
        return MISSING

    def find(self, value: Json) -> Json:
        found = self.matches(value)
        if not found:
            return MISSING
        return found[0] if self._is_single else found

    def matches(self, value: Json) -> list[Json]:
        run = Evaluation(self.source, value)
        if not self._needs_places:
            return select_all(self._selectors, value, run)
        return [place[0] for place in self._locate(value, run)]

    def places(self, value: Json) -> list[tuple[Sequence[Key], Json]]:
        return [(_keys_to(place), place[0]) for place in self._locate(value, Evaluation(self.source, value))]

    def _locate(self, value: Json, run: Evaluation) -> list[Place]:
        places: list[Place] = [(value, "", None)]
        for selector in self._selectors:
            places = selector.locate(places, run)
        return places


def _keys_to(place: Place) -> list[Key]:
    keys = []
    while place[2]:
        keys.append(place[1])
        place = place[2]
    return keys[::-1]
