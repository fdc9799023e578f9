"""The one table of matchers. An entry is a mapping from matcher names to rendered operands."""

from __future__ import annotations

import operator

from klaus.core.values import MISSING, is_integer, to_json, to_text, type_name
from klaus.lang.template import Spelled, typed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from klaus.core.values import Json

    Entry = dict[str, Any]

TYPES = ("string", "number", "integer", "boolean", "null", "array", "object")


def meets(actual: Json, expected: Json, partly: bool = False) -> bool:
    """Deep equality, where a lone placeholder stands for its text or its own type. `partly` allows extra members."""
    kind = type(expected)
    if kind is str:
        return actual == expected  # type: ignore[no-any-return]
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
    return actual == expected and (kind is bool) == (type(actual) is bool)


def differences(actual: Json, expected: Json, partly: bool, path: str) -> Iterator[tuple[str, Json, Json]]:
    """The path, expected and actual value of each smallest part that differs."""
    if meets(actual, expected, partly):
        return
    wanted = typed(expected)
    if type(actual) is dict and type(wanted) is dict:
        for key in wanted if partly else {**wanted, **actual}:
            member = f"{path}.{key}" if key.isidentifier() else f"{path}[{to_json(key)}]"
            yield from differences(actual.get(key, MISSING), wanted.get(key, MISSING), partly, member)
    elif type(actual) is list and type(wanted) is list:
        from itertools import zip_longest

        for index, (found, item) in enumerate(zip_longest(actual, wanted, fillvalue=MISSING)):
            yield from differences(found, item, partly, f"{path}[{index}]")
    else:
        yield path, expected, actual


def _ordered(compare: Callable[[Any, Any], bool]) -> Callable[[Json, Json], bool]:
    def test(actual: Json, expected: Json) -> bool:
        if type(actual) is int and type(expected) is int:
            return compare(actual, expected)
        from klaus.core.clock import parse_iso_time
        from klaus.lang.numbers import as_number

        left, right = as_number(actual), as_number(expected)
        if right is None and isinstance(actual, str) and isinstance(expected, str):
            left, right = parse_iso_time(actual), parse_iso_time(expected)
        return left is not None and right is not None and compare(left, right)

    return test


def _length(actual: Json) -> Json:
    return len(actual) if isinstance(actual, (str, list, dict)) else actual


def _has_length(actual: Json, expected: Json) -> bool:
    if not isinstance(actual, (str, list, dict)):
        return False
    return satisfies(len(actual), expected) if isinstance(expected, dict) else len(actual) == expected


def _has_type(actual: Json, expected: Json) -> bool:
    names = expected if isinstance(expected, list) else [expected]
    # An unquoted `null` reaches us as the value, not the word.
    return type_name(actual) in map(to_text, names) or ("integer" in names and is_integer(actual))


def _every(actual: Json, entry: Entry) -> bool:
    return type(actual) is list and all(satisfies(item, entry) for item in actual)


def _none(actual: Json, entry: Entry) -> bool:
    inner = select(actual, entry)
    if inner is MISSING:
        return "exists" in entry and not satisfies(actual, entry)
    return all(_can_judge(name, inner, operand) for name, operand in entry.items()) and not satisfies(actual, entry)


def _can_judge(name: str, actual: Json, operand: Any) -> bool:
    """A value of the wrong type fails a matcher, but that must not make it pass `not`."""
    if name in ("includes", "each"):
        return type(actual) is list
    if name == "length":
        return isinstance(actual, (str, list, dict))
    return name not in ("gt", "gte", "lt", "lte") or _ordered(lambda left, right: True)(actual, operand)


def _text(actual: Json) -> str:
    return "" if actual is MISSING else to_text(actual)


class Matcher:
    """`operand` names the kind of value that it takes. `shown` is what a result reports as the actual value."""

    __slots__ = ("does", "example", "name", "operand", "should", "shown", "summary", "test")

    def __init__(
        self,
        name: str,
        operand: str,
        test: Callable[[Json, Any], bool],
        wording: tuple[str, str],
        summary: str,
        example: str,
        shown: Callable[[Json], Json] | None = None,
    ) -> None:
        self.name = name
        self.operand = operand
        self.test = test
        self.does, self.should = wording
        self.summary = summary
        self.example = example
        self.shown = shown


# fmt: off
MATCHERS = {matcher.name: matcher for matcher in (
    Matcher("exists", "flag", lambda actual, expected: (actual is not MISSING) == expected, ("exists={}", "exists={}"),
            "There is a value, or there is none. null exists.", "true", lambda actual: actual is not MISSING),
    Matcher("equals", "value", meets, ("equals expected value", "{}"),
            "Deeply equal, in the same JSON type.", "ok"),
    Matcher("contains", "text", lambda actual, expected: expected in to_text(actual), ("contains {}", "to contain {}"),
            "Has this substring. Anything but a string is searched as compact JSON.", "ok", _text),
    Matcher("regex", "regex", lambda actual, regex: regex.test(to_text(actual)), ("matches {}", "to match {}"),
            "Matches this JavaScript regular expression somewhere.", "'^[a-z]+$'", _text),
    Matcher("notEquals", "value", lambda actual, expected: not meets(actual, expected),
            ("differs from {}", "anything but {}"), "Exists and is not equal.", "0"),
    Matcher("oneOf", "values", lambda actual, choices: any(meets(actual, choice) for choice in choices),
            ("is one of {}", "one of {}"), "Equals one of these.", "[open, closed]"),
    Matcher("startsWith", "text", lambda actual, expected: to_text(actual).startswith(expected),
            ("starts with {}", "to start with {}"), "Starts with this text.", "ord-", _text),
    Matcher("endsWith", "text", lambda actual, expected: to_text(actual).endswith(expected),
            ("ends with {}", "to end with {}"), "Ends with this text.", ".pdf", _text),
    Matcher("type", "types", _has_type, ("has type {}", "type {}"),
            "Has this JSON type, or one in this list.", "integer", type_name),
    Matcher("gt", "bound", _ordered(operator.gt), ("is > {}", "> {}"),
            "Greater than this number, or later than this ISO 8601 date. Numeric text counts as a number.", "0"),
    Matcher("gte", "bound", _ordered(operator.ge), ("is >= {}", ">= {}"), "Greater than or equal.", "1"),
    Matcher("lt", "bound", _ordered(operator.lt), ("is < {}", "< {}"), "Less than.", "100"),
    Matcher("lte", "bound", _ordered(operator.le), ("is <= {}", "<= {}"), "Less than or equal.", "99"),
    Matcher("length", "length", _has_length, ("has length {}", "length {}"),
            "A list, string or object of this length, or of a length that meets these matchers.", "2", _length),
    Matcher("includes", "value", lambda actual, item: type(actual) is list and any(meets(x, item) for x in actual),
            ("includes {}", "a list that includes {}"), "A list with an item equal to this.", "21"),
    Matcher("subset", "value", lambda actual, expected: meets(actual, expected, True),
            ("has the expected members", "at least {}"),
            "Equal, except that objects may have more members, at any depth.", "{name: kim}"),
    Matcher("each", "entry", _every, ("has only items that meet {}", "every item to meet {}"),
            "A list whose items all meet these matchers. An empty list fails, unless the entry has `length`.",
            "{path: $.id, gt: 0}"),
    Matcher("not", "entry", _none, ("does not meet {}", "not to meet {}"),
            "Exists and does not meet these matchers.", "{contains: Traceback}"),
)}
# fmt: on


def passes(matcher: Matcher, actual: Json, entry: Entry) -> bool:
    name = matcher.name
    if actual is MISSING and name != "exists":
        return False
    if name == "each" and actual == [] and "length" not in entry:
        return False
    return matcher.test(actual, entry[name])


def select(value: Json, entry: Entry) -> Json:
    path = entry.get("path")
    return value if path is None or value is MISSING else path.find(value)


def satisfies(value: Json, entry: Entry) -> bool:
    """Whether what the entry's path selects meets all its matchers."""
    actual = select(value, entry)
    return all(passes(MATCHERS[name], actual, entry) for name in entry if name in MATCHERS)


def as_written(operand: Any) -> Json:
    """An operand as JSON, with paths, regexes and schemas as their source."""
    if isinstance(operand, dict):
        return {key: as_written(item) for key, item in operand.items()}
    if isinstance(operand, list):
        return [as_written(item) for item in operand]
    if hasattr(operand, "source"):
        return operand.source
    return operand.text if hasattr(operand, "matches") else operand
