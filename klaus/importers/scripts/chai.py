"""`pm.expect(...).to...` and `pm.response.to...` chains."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce

from klaus.core.values import MISSING
from klaus.importers.scripts import conditions as c
from klaus.importers.scripts.symbols import (
    BODY,
    IS_JSON,
    TEXT,
    Global,
    Pattern,
    ResponsePart,
    ScriptCondition,
    Value,
    unsupported,
)

RESPONSE = Global("pm.response")

_FILLERS = frozenset(
    ("to", "be", "been", "is", "that", "which", "and", "has", "have", "with", "at", "of", "same", "but", "does")
) | {"still", "also", "a", "an", "own", "all"}
_INCLUDES = ("include", "includes", "contain", "contains")
_FLAGS = {"not": "not", "deep": "deep", "nested": "nested", **dict.fromkeys(_INCLUDES, "include")}
_SIGNS = {
    **dict.fromkeys(("above", "gt", "greaterThan"), ">"),
    **dict.fromkeys(("least", "gte", "greaterThanOrEqual"), ">="),
    **dict.fromkeys(("below", "lt", "lessThan"), "<"),
    **dict.fromkeys(("most", "lte", "lessThanOrEqual"), "<="),
}
_STATUSES = {
    "info": range(100, 200),
    "success": range(200, 300),
    "redirection": range(300, 400),
    "clientError": range(400, 500),
    "serverError": range(500, 600),
    "error": range(400, 600),
    "ok": [200],
    "accepted": [202],
    "badRequest": [400],
    "unauthorized": [401],
    "forbidden": [403],
    "notFound": [404],
    "rateLimited": [429],
}
_PROPERTIES: dict[str, Callable[[Value], ScriptCondition]] = {
    "ok": c.truthy,
    "true": lambda value: c.equals(value, True),
    "false": lambda value: c.equals(value, False),
    "null": lambda value: c.equals(value, None),
    "undefined": lambda value: c.equals(value, MISSING),
    "exist": c.present,
    "exists": c.present,
    "empty": c.empty,
}


@dataclass(frozen=True)
class Expectation:
    """A chain so far, with all that it has claimed."""

    value: Value
    flags: frozenset[str] = frozenset()
    claims: tuple[ScriptCondition, ...] = ()

    def member(self, word: str) -> Expectation:
        if word in _FILLERS:
            return self
        if word == "length" and not self.flags.isdisjoint(("length", "include")):
            raise unsupported("this chain, which chai refuses")
        if word in _FLAGS or word in ("length", "lengthOf"):
            return self._flagged(_FLAGS.get(word, "length"))
        if self.value == RESPONSE:
            return self._claiming(_response_is(word))
        if word not in _PROPERTIES:
            raise unsupported(f'the assertion "{word}"')
        return self._claiming(_PROPERTIES[word](self.value))

    def call(self, word: str, arguments: list[Value], *, is_list: bool) -> Expectation:
        """`is_list` tells that an earlier check found the value to be an array."""
        if self.value == RESPONSE and MISSING not in arguments:
            return self._claiming(_response_has(word, arguments))
        if not arguments:
            raise unsupported(f'"{word}" without a value')
        if word in ("property", "ownProperty", "haveOwnProperty"):
            return self._property(arguments)
        if word in ("a", "an") and arguments[0] == "array" and "not" not in self.flags:
            return self._claiming(c.has_type(self.value, "array"))._flagged("list")
        return self._claiming(self._condition(word, arguments, is_list or "list" in self.flags))

    def _flagged(self, flag: str) -> Expectation:
        return replace(self, flags=self.flags | {flag})

    def _claiming(self, condition: ScriptCondition) -> Expectation:
        return replace(self, claims=(*self.claims, condition.negated() if "not" in self.flags else condition))

    def _property(self, arguments: list[Value]) -> Expectation:
        name, *rest = arguments
        *parents, last = _keys(name) if "nested" in self.flags else [name]
        parent = _descend(self.value, parents)
        condition = c.has_property(parent, last)
        if rest:
            same = c.equals(parent.child(last), rest[0], deep="deep" in self.flags)
            condition = ScriptCondition(c.all_of([condition, same]).holds, same.fails)
        return replace(self._claiming(condition), value=parent.child(last), flags=self.flags - {"list"})

    def _condition(self, word: str, arguments: list[Value], is_list: bool) -> ScriptCondition:
        value, operand, deep = self.value, arguments[0], "deep" in self.flags
        measured = c.length_of(value) if "length" in self.flags else value
        if word in ("equal", "equals", "eq", "eql", "eqls"):
            return c.equals(value, operand, deep=deep or word.startswith("eql"))
        if word in _SIGNS:
            return c.ordered(measured, _SIGNS[word], operand, coerces=False)
        if word == "within" and arguments[1:]:
            return c.all_of(c.ordered(measured, *bound, coerces=False) for bound in zip((">=", "<="), arguments))
        if word in ("length", "lengthOf"):
            return c.equals(c.length_of(value), operand)
        if word in _INCLUDES and "nested" not in self.flags:
            return c.includes(value, operand, is_list=is_list, deep=deep)
        if word in ("keys", "key"):
            return self._keys(operand if isinstance(operand, list) else arguments)
        if word == "members" and isinstance(operand, list):
            return self._members(operand)
        if word == "oneOf" and "include" not in self.flags:
            return c.one_of(value, operand)
        if word in ("a", "an") and operand != "integer":
            return c.has_type(value, operand)
        if word in ("match", "matches"):
            return c.matches(value, operand)
        if word == "string":
            return c.with_text(value, "contains", operand)
        if word == "jsonSchema" and not arguments[1:]:
            return c.meets_schema(value, operand)
        raise unsupported(f'this use of "{word}"')

    def _keys(self, names: list[Value]) -> ScriptCondition:
        has_all = c.all_of(c.has_property(self.value, name) for name in names)
        if "include" in self.flags:
            return has_all
        return ScriptCondition(
            c.all_of([c.has_type(self.value, "object"), has_all, c.sized(self.value, len(names))]).holds
        )

    def _members(self, members: list[Value]) -> ScriptCondition:
        found = [c.includes(self.value, item, is_list=True, deep="deep" in self.flags) for item in members]
        if "include" in self.flags:
            return c.all_of(found)
        if len(set(map(repr, members))) < len(members):
            raise unsupported("members that repeat")
        return ScriptCondition(c.all_of([*found, c.sized(self.value, len(members))]).holds)


def _keys(path: Value) -> list[str | int]:
    """A path such as `items[0].id`."""
    if not isinstance(path, str) or not re.fullmatch(r"[\w$@ -]+(?:\.[\w$@ -]+|\[[0-9]{1,9}\])*", path):
        raise unsupported("this path")
    return [int(index) if index else name for index, name in re.findall(r"\[(\d+)\]|([^.[]+)", path)]


def _descend(value: Value, keys: list[str | int]) -> Value:
    if not isinstance(value, ResponsePart) or value.view:
        raise unsupported("a check of anything but the response")
    return reduce(ResponsePart.child, keys, value)


def _response_is(word: str) -> ScriptCondition:
    if word in _STATUSES:
        return c.status_in(_STATUSES[word])
    if word == "withBody":
        return c.truthy(TEXT)
    if word == "json":
        return ScriptCondition((IS_JSON,))
    raise unsupported(f'the assertion "{word}"')


def _response_has(word: str, arguments: list[Value]) -> ScriptCondition:
    first, second, *_ = *arguments, MISSING, MISSING
    if word in ("status", "statusCode", "statusReason"):
        return c.equals(ResponsePart("reason") if isinstance(first, str) else c.STATUS, first)
    if word == "header" and isinstance(first, str):
        header = ResponsePart("header", (first,))
        return c.defined(header) if second is MISSING else ScriptCondition(c.equals(header, second).holds)
    if word == "body" and not isinstance(first, (dict, list)):
        if isinstance(first, Pattern):
            return c.matches(TEXT, first)
        return c.truthy(TEXT) if first is MISSING else c.equals(TEXT, first)
    if word == "jsonSchema" and second is MISSING:
        return c.meets_schema(BODY, first)
    if word == "jsonBody" and isinstance(first, str):
        member = _descend(BODY, _keys(first))
        return c.defined(member) if second is MISSING else ScriptCondition(c.equals(member, second, deep=True).holds)
    if word in ("jsonBody", "body"):
        return _response_is("json") if first is MISSING else c.equals(BODY, first, deep=True)
    raise unsupported(f'the assertion "{word}"')
