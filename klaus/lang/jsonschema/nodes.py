"""A compiled schema. Closures give the verdict; only a value that fails is walked again for the reasons."""

from __future__ import annotations

from contextvars import ContextVar
from itertools import islice

from klaus.core.values import Exact
from klaus.lang.jsonschema.places import to_pointer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence

    from typing_extensions import TypeAlias

    from klaus.core.values import Json, JsonObject
    from klaus.lang.jsonschema.places import Key, Path, Place

    Test: TypeAlias = Callable[[Json], object]
    Fault: TypeAlias = tuple[str, JsonObject]
    """A message, and the keyword's parameters."""

MAX_VIOLATIONS = 100

NUMBERS = (int, float, Exact)
ALL_TYPES = (str, dict, list, bool, type(None), *NUMBERS)

_verdicts: ContextVar[dict[tuple[object, int], object]] = ContextVar("verdicts")


class Violation:
    """`pointer` leads to `actual` in the value, and `schema_pointer` (such as `#/required`) to the keyword."""

    __slots__ = ("actual", "expected", "message", "pointer", "schema_pointer")

    def __init__(self, path: Path, actual: Json, fault: Fault, schema_pointer: str) -> None:
        self.pointer = to_pointer(path)
        self.actual = actual
        self.message, self.expected = fault
        self.schema_pointer = schema_pointer

    def __str__(self) -> str:
        return f"{self.pointer or '(root)'} {self.message}"


def _nothing(value: Json) -> tuple[()]:
    return ()


def _accept(value: Json) -> bool:
    return True


def reject(value: Json) -> bool:
    return False


class SchemaRule:
    """One keyword. `test` sees values of `types` only; the other functions are for explaining, and for `unevaluated*`.

    `faults` is what the keyword itself says of a value that failed. `members` gives the schema for each member or
    item that it covers. `applied` gives the schemas to which it holds the value itself.
    """

    __slots__ = ("always", "applied", "faults", "keyword", "members", "test", "types")

    def __init__(
        self,
        types: Sequence[type],
        test: Test,
        faults: Callable[[Json], Iterable[Fault]] = _nothing,
        *,
        members: Callable[[Json], Iterable[tuple[Key, Node]]] = _nothing,
        applied: Callable[[Json], Iterable[Node]] = _nothing,
    ) -> None:
        self.keyword = ""
        self.types = types
        self.test = test
        self.faults = faults
        self.members = members
        self.applied = applied
        # Where the keyword does nothing but apply these.
        self.always: Sequence[Node] = ()


class Node:
    """One schema. Rules read `test` when they run, so that a node can be used before it is complete."""

    __slots__ = ("_tests", "has_members", "in_place", "nullable", "place", "rules", "test")

    def __init__(self, place: Place) -> None:
        self.place = place
        self.rules: list[SchemaRule] = []
        self.nullable = False
        # The nodes that may be given the very value that this one is given.
        self.in_place: list[Node] = []
        self.has_members = False
        self.test: Test = reject
        self._tests: dict[type, tuple[Test, ...]] = {}

    @property
    def is_leaf(self) -> bool:
        return not (self.has_members or self.in_place)

    def complete(self) -> None:
        """Builds `test`. The nodes of `in_place` must be complete."""
        self._tests = {kind: self._tests_for(kind) for kind in ALL_TYPES}
        self.test = _dispatch(self._tests)
        walkers = sum(not node.is_leaf for node in self.in_place) + self.has_members
        if walkers > 1 or any(rule.keyword.startswith("unevaluated") for rule in self.rules):
            self.test = remembering(self.test)
            self._tests = {kind: tests and (self.test,) for kind, tests in self._tests.items()}

    def _tests_for(self, kind: type) -> tuple[Test, ...]:
        if self.nullable and kind is type(None):
            return ()
        tests: list[Test] = []
        for rule in self.rules:
            if kind in rule.types:
                # Taking over the tests of `$ref` and allOf saves two calls for each.
                tests += [test for node in rule.always for test in node._tests[kind]] if rule.always else [rule.test]
        if len(tests) <= 1:
            return tuple(tests)
        return (reject,) if reject in tests else tuple(dict.fromkeys(tests))

    def rules_for(self, value: Json) -> list[SchemaRule]:
        return [rule for rule in self.rules if type(value) in rule.types]

    def all_rules_for(self, value: Json) -> Iterator[SchemaRule]:
        """Its own rules, and those of every schema that it applies to `value` itself."""
        pending, seen = [self], {self}
        while pending:
            for rule in pending.pop().rules_for(value):
                yield rule
                fresh = [node for node in rule.applied(value) if node not in seen]
                seen.update(fresh)
                pending += fresh

    def explain(self, value: Json, path: Path) -> Iterator[Violation]:
        if self.test(value):
            return
        for rule in self.rules_for(value):
            if rule.test(value):
                continue
            where = self.place.label + (rule.keyword and f"/{rule.keyword}")
            has_faults = False
            for fault in rule.faults(value):
                has_faults = True
                yield Violation(path, value, fault, where)
            if not has_faults:
                for key, node in rule.members(value):
                    yield from node.explain(value[key], (*path, key))
                for node in rule.applied(value):
                    yield from node.explain(value, path)


def _dispatch(tests_by_type: dict[type, tuple[Test, ...]]) -> Test:
    if all(tests in ((), (reject,)) for tests in tests_by_type.values()):
        allowed = frozenset(kind for kind, tests in tests_by_type.items() if not tests)
        return _accept if len(allowed) == len(ALL_TYPES) else lambda value: type(value) in allowed
    if all(len(tests) <= 1 for tests in tests_by_type.values()):
        only = {kind: tests[0] if tests else _accept for kind, tests in tests_by_type.items()}
        return lambda value: only[type(value)](value)

    def test_all(value: Json) -> bool:
        for test in tests_by_type[type(value)]:  # noqa: SIM110 (a generator would cost twice as much)
            if not test(value):
                return False
        return True

    return test_all


def remembering(judge: Callable[[Json], Json]) -> Callable[[Json], Json]:
    """Branches that walk the same members would otherwise multiply the work at each level of a recursive value."""

    def judge_once(value: Json) -> Json:
        verdicts, key = _verdicts.get(), (judge, id(value))
        if key not in verdicts:
            verdicts[key] = judge(value)
        return verdicts[key]

    return judge_once


class Schema:
    """Safe to share between threads."""

    __slots__ = ("_root",)

    def __init__(self, root: Node) -> None:
        self._root = root

    def violations(self, value: Json, limit: int | None = MAX_VIOLATIONS) -> list[Violation]:
        """Up to `limit` of them; none when the value is valid."""
        token = _verdicts.set({})
        try:
            if self._root.test(value):
                return []
            found = islice(self._root.explain(value, ()), limit)
            return list({(violation.pointer, violation.message): violation for violation in found}.values())
        except RecursionError:
            fault: Fault = ("is nested too deeply to be checked against this schema", {})
            return [Violation((), value, fault, self._root.place.label)]
        finally:
            _verdicts.reset(token)
