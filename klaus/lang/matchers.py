"""The one table of matchers.

A verdict is True, False, or None where the matcher cannot judge the value. None fails, and still fails under `not`.
"""

from __future__ import annotations

import operator

from klaus.core.outcomes import cut, show
from klaus.core.values import MISSING, is_integer, is_number, to_text, type_name
from klaus.lang.comparison import first_repeat, meets, order_keys, unmatched
from klaus.lang.selection import Matches, UnreadableError, filtered, is_absent, only, select, selector_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping
    from typing import Any, Optional

    from klaus.core.values import Json
    from klaus.lang.selection import Entry

    Verdict = Optional[bool]

TYPES = ("string", "number", "integer", "boolean", "null", "array", "object")

# What a matcher takes. It is given nothing else, and has no verdict on anything else.
VALUE, TEXT, LIST, SIZED = "any value", "any value, as text", "a list", "a list, a text or an object"
# It also judges a value that is missing, and sees the matches of an XPath as they are.
SELECTION = "whatever was selected"


class Matcher:
    """`operand` names the kind of value that the flow gives it. Each wording has a `{}` for that value."""

    def __init__(
        self,
        name: str,
        takes: str,
        operand: str,
        test: Callable[[Json, Any], Verdict],
        wording: tuple[str, str],
        summary: str,
        example: str,
        *,
        shown: Callable[[Json], Json] | None = None,
        spell: Callable[[Json], str] = show,
        offender: Callable[[list[Json], Any], int | None] | None = None,
        is_absence: Callable[[Any], bool] = lambda _: False,
    ) -> None:
        self.name = name
        self.takes = takes
        self.operand = operand
        self.test = test
        self.does, self.should = wording
        self.summary = summary
        self.example = example
        # What an outcome reports as the actual value, where that is a fact about the value and not the value.
        self.shown = shown
        # The operand in a message.
        self.spell = spell
        # The index of the item to blame.
        self.offender = offender
        # Whether, with this operand, it only looks for something not to be there.
        self.is_absence = is_absence

    def view(self, selected: Json, entry: Entry) -> Json:
        """The value that it judges. Raises UnreadableError if it needs one match and there are several."""
        if type(selected) is not Matches or self.takes is SELECTION:
            return selected
        if self.takes is LIST or self.takes is SIZED:
            return list(selected) if selected or "length" in entry else MISSING
        return only(selected)

    def judge(self, actual: Json, operand: Any, entry: Entry) -> Verdict:
        takes = self.takes
        if actual is MISSING and takes is not SELECTION:
            return None
        if takes is TEXT:
            return self.test(to_text(actual), operand)
        if takes is LIST:
            # Every item of an empty list meets anything, so the entry must say that it may be empty.
            is_vacuous = self.name == "each" and not actual and "length" not in entry
            return None if type(actual) is not list or is_vacuous else self.test(actual, operand)
        if takes is SIZED and not isinstance(actual, (str, list, dict)):
            return None
        return self.test(actual, operand)


def matchers_in(entry: Mapping[str, object]) -> Iterator[tuple[Matcher, Any]]:
    return ((MATCHERS[name], operand) for name, operand in entry.items() if name in MATCHERS)


def verdict(selected: Json, entry: Entry) -> Verdict:
    """Of all the entry's matchers together."""
    verdicts = []
    # A list asks this of every item, so it does without the generator of `matchers_in`.
    for name, operand in entry.items():
        if matcher := MATCHERS.get(name):
            actual = matcher.view(selected, entry) if type(selected) is Matches else selected
            verdicts.append(matcher.judge(actual, operand, entry))
    if None in verdicts and not ("exists" in entry and is_absent(selected)):
        return None
    return all(verdicts)


def _nested(value: Json, entry: Entry) -> Verdict:
    """For an entry inside a matcher, which may select further."""
    try:
        if selector_of(entry):
            value = select(only(value), entry)
        return verdict(filtered(value, entry), entry)
    except UnreadableError:
        return None


def _over_items(items: list[Json], entry: Entry, decisive: bool) -> Verdict:
    """An item that lacks the entry's path does not meet it. If all of them lack it, the path may be misspelt."""
    lacking = 0
    is_unsure = False
    for item in items:
        found = _nested(item, entry)
        if found is decisive:
            return decisive
        if found is None and "path" in entry and is_absent(select(item, entry)):
            lacking += 1
        elif found is None:
            is_unsure = True
    if is_unsure or (items and lacking == len(items)):
        return None
    return not decisive and not lacking


def _any_of(actual: Json, entries: list[Entry]) -> Verdict:
    verdicts = [_nested(actual, entry) for entry in entries]
    if True in verdicts:
        return True
    return None if None in verdicts else False


def _not(actual: Json, entry: Entry) -> Verdict:
    is_counted = type(actual) is Matches and "length" in entry
    found = None if is_absent(actual) and not is_counted else _nested(actual, entry)
    return None if found is None or _may_hide(actual, entry) else not found


def _differs(actual: Json, expected: Json) -> Verdict:
    return None if _may_hide(actual, expected) else not meets(actual, expected)


def _may_hide(actual: Json, operand: object) -> bool:
    """Bytes in an undeclared charset are read as U+FFFD, and could be the very letters that must not be there."""
    if not (isinstance(actual, str) and "\ufffd" in actual):
        return False
    return not to_text(as_written(operand)).isascii()


def _ordered(compare: Callable[[Any, Any], bool]) -> Callable[[Json, Json], Verdict]:
    def test(actual: Json, expected: Json) -> Verdict:
        if type(actual) is int and type(expected) is int:
            return compare(actual, expected)
        keys = order_keys([actual, expected])
        return compare(*keys) if keys else None

    return test


def _sort_keys(items: list[Json]) -> list[Any] | None:
    keys = order_keys(items)
    return items if keys is None and all(isinstance(item, str) for item in items) else keys


def _out_of_order(items: list[Json], direction: str) -> int | None:
    keys = _sort_keys(items) or []
    is_wrong = operator.gt if direction == "asc" else operator.lt
    return next((index for index in range(1, len(keys)) if is_wrong(keys[index - 1], keys[index])), None)


def _is_sorted(items: list[Json], direction: str) -> Verdict:
    return None if _sort_keys(items) is None else _out_of_order(items, direction) is None


def _has_length(actual: Json, expected: Json) -> Verdict:
    return _nested(len(actual), expected) if not is_number(expected) else len(actual) == expected


def _has_type(actual: Json, expected: Json) -> bool:
    names = expected if isinstance(expected, list) else [expected]
    # An unquoted `null` reaches us as the value, not the word.
    return type_name(actual) in map(to_text, names) or ("integer" in names and is_integer(actual))


def _has_format(actual: Json, name: str) -> Verdict:
    from klaus.lang.jsonschema.formats import has_format

    return has_format(actual, name)


def _length(actual: Json) -> Json:
    return len(actual) if isinstance(actual, (str, list, dict)) else actual


def _first_failing(items: list[Json], entry: Entry) -> int | None:
    return next((index for index, item in enumerate(items) if not _nested(item, entry)), None)


def _first_unexpected(items: list[Json], expected: list[Json]) -> int | None:
    left_over, missing = unmatched(items, expected)
    return left_over[0] if left_over and not missing else None


def in_quotes(text: Json) -> str:
    return f'"{cut(to_text(text))}"'


def only_looks_for_absence(entry: Mapping[str, object]) -> bool:
    found = [matcher.is_absence(operand) for matcher, operand in matchers_in(entry)]
    return bool(found) and all(found)


def is_met_by_nothing(entry: Entry) -> bool:
    """Whether an entry on a body only looks for absence, in words or by a count that an empty body would meet."""
    if only_looks_for_absence(entry):
        return True
    if "xpath" in entry:
        return bool(_nested("<_/>", entry))
    if "path" in entry:
        return ("length" in entry or "via" in entry) and bool(_nested({}, entry))
    return ("length" in entry or "equals" in entry) and bool(_nested("", entry))


def judges_text(entry: Entry) -> bool:
    """Whether the path `$` may stand for a body that is text. With other matchers, any error page would pass."""
    matchers = [matcher for matcher, _ in matchers_in(entry)]
    is_for_text = any(matcher.takes is TEXT or matcher.name in ("equals", "oneOf") for matcher in matchers)
    return is_for_text or "via" in entry or not matchers


def names_within(operand: Any) -> list[str]:
    """Of the members and elements that an entry, and the entries inside it, select."""
    if isinstance(operand, list):
        return [name for entry in operand for name in names_within(entry)]
    if not isinstance(operand, dict):
        return []
    entry: Any = operand
    selector = selector_of(entry)
    names = list(selector.names) if selector else []
    if "via" in entry:
        names += entry["via"].names(())
    inner = [each for matcher, each in matchers_in(entry) if matcher.operand in ("entry", "entries")]
    return names + names_within(inner)


# fmt: off
MATCHERS: dict[str, Matcher] = {matcher.name: matcher for matcher in (
    Matcher("exists", SELECTION, "flag", lambda actual, expected: is_absent(actual) != expected,
            ("exists={}", "exists={}"), "There is a value, or there is none. null exists.", "true",
            shown=lambda actual: not is_absent(actual), is_absence=operator.not_),
    Matcher("equals", VALUE, "value", meets, ("equals expected value", "{}"),
            "Deeply equal, in the same JSON type.", "ok"),
    Matcher("contains", TEXT, "text", operator.contains, ("contains {}", "to contain {}"),
            "Has this substring. Anything but a string is searched as compact JSON.", "ok", spell=in_quotes),
    Matcher("regex", TEXT, "regex", lambda text, regex: bool(regex.test(text)), ("matches {}", "to match {}"),
            "Matches this JavaScript regular expression somewhere.", "'^[a-z]+$'",
            spell=lambda source: f"/{cut(to_text(source))}/"),
    Matcher("notEquals", VALUE, "value", _differs,
            ("differs from {}", "anything but {}"), "Exists and is not equal.", "0", is_absence=lambda _: True),
    Matcher("oneOf", VALUE, "values", lambda actual, choices: any(meets(actual, choice) for choice in choices),
            ("is one of {}", "one of {}"), "Equals one of these.", "[open, closed]"),
    Matcher("startsWith", TEXT, "text", str.startswith, ("starts with {}", "to start with {}"),
            "Starts with this text.", "ord-"),
    Matcher("endsWith", TEXT, "text", str.endswith, ("ends with {}", "to end with {}"), "Ends with this text.", ".pdf"),
    Matcher("type", VALUE, "types", _has_type, ("has type {}", "type {}"),
            "Has this JSON type, or one in this list.", "integer", shown=type_name),
    Matcher("format", VALUE, "format", _has_format, ("has format {}", "format {}"),
            "Text in this format of JSON Schema, or a number for `int32` and `int64`.", "uuid"),
    Matcher("gt", VALUE, "bound", _ordered(operator.gt), ("is > {}", "> {}"),
            "Greater than this number, or later than this ISO 8601 date. Numeric text counts as a number.", "0"),
    Matcher("gte", VALUE, "bound", _ordered(operator.ge), ("is >= {}", ">= {}"), "Greater than or equal.", "1"),
    Matcher("lt", VALUE, "bound", _ordered(operator.lt), ("is < {}", "< {}"), "Less than.", "100"),
    Matcher("lte", VALUE, "bound", _ordered(operator.le), ("is <= {}", "<= {}"), "Less than or equal.", "99"),
    Matcher("length", SIZED, "length", _has_length, ("has length {}", "length {}"),
            "A list, string or object of this length, or of a length that meets these matchers.", "2",
            shown=_length, is_absence=lambda length: length == 0),
    Matcher("includes", LIST, "value", lambda items, wanted: any(meets(item, wanted) for item in items),
            ("includes {}", "a list that includes {}"), "A list with an item equal to this.", "21"),
    Matcher("members", LIST, "list", lambda items, wanted: not any(unmatched(items, wanted)),
            ("has the members {}", "the members {} in any order"), "A list of the same items, in any order.", "[a, b]",
            offender=_first_unexpected),
    Matcher("unique", LIST, "flag", lambda items, wanted: (first_repeat(items) is None) == wanted,
            ("unique={}", "unique={}"), "A list in which no two items are equal.", "true",
            offender=lambda items, _: first_repeat(items)),
    Matcher("sorted", LIST, "direction", _is_sorted, ("is sorted {}", "a list sorted {}"),
            "A list in this order: of numbers, of ISO 8601 dates, or of texts by code point.", "asc",
            spell=to_text, offender=_out_of_order),
    Matcher("subset", VALUE, "value", lambda actual, expected: meets(actual, expected, True),
            ("has the expected members", "at least {}"),
            "Equal, except that objects may have more members, at any depth.", "{name: kim}"),
    Matcher("each", LIST, "entry", lambda items, entry: _over_items(items, entry, False),
            ("has only items that meet {}", "every item to meet {}"),
            "A list whose items all meet these matchers. An empty list fails, unless the entry has `length`.",
            "{path: $.id, gt: 0}", offender=_first_failing, is_absence=only_looks_for_absence),
    Matcher("some", LIST, "entry", lambda items, entry: _over_items(items, entry, True),
            ("has an item that meets {}", "some item to meet {}"), "A list with an item that meets these matchers.",
            "{path: $.role, equals: admin}", is_absence=only_looks_for_absence),
    Matcher("anyOf", SELECTION, "entries", _any_of, ("meets one of {}", "to meet one of {}"),
            "Meets at least one of these sets of matchers.", "[{equals: null}, {format: date}]",
            is_absence=lambda entries: any(map(only_looks_for_absence, entries))),
    Matcher("not", SELECTION, "entry", _not, ("does not meet {}", "not to meet {}"),
            "Exists and does not meet these matchers.", "{contains: Traceback}", is_absence=lambda _: True),
)}
# fmt: on


def as_written(operand: Any) -> Json:
    """An operand as JSON, with paths, regexes, filters and schemas as their source."""
    if isinstance(operand, dict):
        return {key: as_written(item) for key, item in operand.items()}
    if isinstance(operand, (list, tuple)):
        return [as_written(item) for item in operand]
    return getattr(operand, "source", operand)
