"""JavaScript's and chai's comparisons as checks. Where a matcher cannot mean quite the same, it means more."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable
from dataclasses import replace
from http import HTTPStatus
from typing import TYPE_CHECKING

from klaus.core.errors import ExpressionError
from klaus.core.values import MISSING, equal, is_number
from klaus.importers.model import PLACEHOLDER, UntranslatableError
from klaus.importers.scripts.symbols import (
    FALSE,
    TRUE,
    DynamicSymbol,
    Pattern,
    ResponsePart,
    ScriptCheck,
    ScriptCondition,
    Value,
    as_expected,
    as_template,
    is_scalar,
    unsupported,
)
from klaus.lang.regex.pattern import compile_regex
from klaus.lang.template import literal

if TYPE_CHECKING:
    from klaus.core.values import JsonObject

STATUS = ResponsePart("status")
ALL_CODES = frozenset(range(100, 600))
BY_PHRASE = "byPhrase"
"""Marks a check of the status code that stands for one of the reason phrase."""
FALSY = [None, False, 0, ""]
MAX_CHECKS = 2000
_TYPES = ("string", "number", "integer", "boolean", "object", "array", "null")
_ORDERS = {">": ("gt", "<="), ">=": ("gte", "<"), "<": ("lt", ">="), "<=": ("lte", ">")}
_OPERATORS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_MIRRORED = str.maketrans("<>", "><")
_STARTS_WITH_A_WORD = re.compile(r"\^(?:\w|\\[dw]|\[(?:a-[a-z]|A-[A-Z]|\d-\d|\w)+\])(?![*?]|\{0)[^|]*")
_PLURAL = re.compile(r"(?<![siu])s$|[lL]ist$")


def escape_regex(text: str) -> str:
    return re.sub(r"[][\\^$.|?*+(){}]", r"\\\g<0>", text)


def _either(subject: ResponsePart, holds: JsonObject, fails: JsonObject | None) -> ScriptCondition:
    if subject.view or not (subject.is_text or subject.is_json):
        raise unsupported("this comparison")
    return ScriptCondition((ScriptCheck(subject, holds),), (ScriptCheck(subject, fails),) if fails else None)


def _subject(value: Value) -> ResponsePart:
    if not isinstance(value, ResponsePart):
        raise unsupported("a check of anything but the response")
    return value


def _in_body(value: Value) -> ResponsePart:
    if not _subject(value).is_json:
        raise unsupported("this check outside a JSON body")
    return _subject(value)


def status_in(codes: Iterable[int], *, by_phrase: bool = False) -> ScriptCondition:
    wanted = ALL_CODES.intersection(codes)
    mark = {BY_PHRASE: True} if by_phrase else {}
    sides = (wanted, ALL_CODES - wanted)
    holds, fails = ((ScriptCheck(STATUS, {"codes": some, **mark}),) if some else None for some in sides)
    return ScriptCondition(holds, fails)


def all_of(conditions: Iterable[ScriptCondition]) -> ScriptCondition:
    result = TRUE
    for condition in conditions:
        result = condition if result == TRUE else _both(result, condition)
    return result


def any_of(conditions: Iterable[ScriptCondition]) -> ScriptCondition:
    return all_of(condition.negated() for condition in conditions).negated()


def _both(left: ScriptCondition, right: ScriptCondition) -> ScriptCondition:
    holds = None if left.holds is None or right.holds is None else left.holds + right.holds
    if holds and len(holds) > MAX_CHECKS:
        raise unsupported(f"a condition of more than {MAX_CHECKS} parts")
    return ScriptCondition(holds, _alternatives(left.fails, right.fails), is_exact=left.is_exact and right.is_exact)


def _alternatives(
    left: tuple[ScriptCheck, ...] | None, right: tuple[ScriptCheck, ...] | None
) -> tuple[ScriptCheck, ...] | None:
    """One check that passes if either does, which exists only among the values of one subject."""
    if not left or not right or left[1:] or right[1:] or left[0].subject != right[0].subject:
        return None
    first, second = left[0].matchers, right[0].matchers
    if "codes" in first and "codes" in second:
        return (ScriptCheck(STATUS, {**first, **second, "codes": first["codes"] | second["codes"]}),)
    if any(list(matchers) not in (["equals"], ["oneOf"]) for matchers in (first, second)) or left[0].subject == STATUS:
        return None
    values = [value for matchers in (first, second) for value in matchers.get("oneOf") or [matchers["equals"]]]
    return (ScriptCheck(left[0].subject, {"oneOf": values}),)


def truthy(value: Value) -> ScriptCondition:
    if isinstance(value, ScriptCondition):
        return value
    if is_scalar(value) or value is MISSING:
        return FALSE if value is MISSING or value in FALSY else TRUE
    subject = _subject(value)
    if subject.source == "text":
        return _either(subject, {"regex": "[^]"}, {"equals": ""})
    if subject.is_text:
        return _either(subject, {"exists": True, "notEquals": ""}, {"exists": False})
    if "length" in (*subject.path[-1:], *subject.via[-1:]):
        return ordered(subject, ">", 0)
    return _either(subject, {"exists": True, "not": {"oneOf": FALSY}}, _absent_or({"oneOf": FALSY}))


def _absent_or(matchers: JsonObject) -> JsonObject:
    return {"anyOf": [{"exists": False}, matchers]}


def defined(value: Value) -> ScriptCondition:
    if _subject(value).source == "text":
        return TRUE
    return _either(value, {"exists": True}, {"exists": False})


def present(value: Value) -> ScriptCondition:
    """Neither null nor undefined."""
    if not _subject(value).is_json:
        return defined(value)
    return _either(value, {"exists": True, "notEquals": None}, _absent_or({"equals": None}))


def equals(left: Value, right: Value, *, loose: bool = False, deep: bool = False) -> ScriptCondition:
    if isinstance(right, (ResponsePart, ScriptCondition)) and not isinstance(left, (ResponsePart, ScriptCondition)):
        left, right = right, left
    if isinstance(left, ScriptCondition) and left.is_boolean and isinstance(right, bool):
        return left if right else left.negated()
    if is_scalar(left) and is_scalar(right) and not loose:
        return TRUE if equal(left, right) else FALSE
    if _subject(left) == right:
        return TRUE
    if isinstance(right, (dict, list)) and not deep:
        raise UntranslatableError("it compares objects by identity, so it cannot have meant their content")
    if left.view == "typeof":
        return _typeof(replace(left, view=""), right)
    if left.source in ("status", "reason"):
        return _status_is(left, right, loose)
    if right is MISSING or (right is None and loose):
        return (present(left) if loose else defined(left)).negated()
    return _value_is(left, right, loose)


def _status_is(subject: ResponsePart, value: Value, loose: bool) -> ScriptCondition:
    if subject.source == "reason" and (codes := [code.value for code in HTTPStatus if code.phrase == value]):
        return status_in(codes, by_phrase=True)
    if subject == STATUS and isinstance(value, DynamicSymbol) and (loose or value.kind != "text"):
        return ScriptCondition((ScriptCheck(STATUS, {"equals": value.template}),))
    if subject == STATUS and (type(value) is int or (loose and re.fullmatch(r"[0-9]{3}", str(value)))):
        return status_in([int(value)])
    raise unsupported("this comparison with the status")


def _value_is(subject: ResponsePart, value: Value, loose: bool) -> ScriptCondition:
    is_text = isinstance(value, str) or (isinstance(value, DynamicSymbol) and value.kind == "text")
    if subject.source == "mime" and isinstance(value, str):
        return matches(replace(subject, source="header"), Pattern(rf"^{escape_regex(value)}\s*(;|$)"))
    if isinstance(value, DynamicSymbol) and (loose or (is_text and subject.view == "text")):
        return _either(replace(subject, view="" if subject.view == "text" else subject.view), _same(value), None)
    if not subject.is_json and not is_text and not (isinstance(value, DynamicSymbol) and value.kind == "json"):
        raise UntranslatableError("it compares text with something else, which is never equal")
    expected = as_expected(value)
    may_coerce = loose and not (isinstance(value, str) and re.search(r"[g-wyzG-WYZ]", value))
    holds = {**_type_of(value, subject), "equals": expected}
    if may_coerce:
        return _either(subject, holds, None)
    return replace(_either(subject, holds, {"notEquals": expected}), is_exact=not isinstance(value, (dict, list)))


def _same(value: DynamicSymbol) -> JsonObject:
    return {"equals": as_expected(value if value.kind in ("number", "integer") else DynamicSymbol(value.template))}


def _type_of(value: Value, subject: ResponsePart) -> JsonObject:
    """A lone placeholder also equals the number that it was captured from, which JavaScript's text does not."""
    if not subject.is_json or not isinstance(value, DynamicSymbol) or not PLACEHOLDER.fullmatch(value.template):
        return {}
    return {"text": {"type": "string"}, "integer": {"type": "integer"}}.get(value.kind, {})


def _typeof(subject: ResponsePart, name: Value) -> ScriptCondition:
    if name == "object":
        return _either(
            _in_body(subject), {"type": ["object", "array", "null"]}, {"type": ["string", "number", "boolean"]}
        )
    if name not in ("string", "number", "boolean", "undefined"):
        raise unsupported("this type")
    return has_type(subject, name)


def has_type(value: Value, name: Value) -> ScriptCondition:
    name = name.lower() if isinstance(name, str) else name
    if name == "undefined":
        return defined(value).negated()
    if _subject(value).is_text and name == "string":
        return ScriptCondition(defined(value).holds)
    if name not in _TYPES:
        raise unsupported("this type")
    return _either(_in_body(value), {"type": name}, {"not": {"type": name}})


def one_of(value: Value, choices: Value) -> ScriptCondition:
    if not isinstance(choices, list) or not choices:
        raise unsupported("a choice among these values")
    return any_of(equals(value, choice) for choice in choices)


def ordered(left: Value, sign: str, right: Value, *, coerces: bool = True) -> ScriptCondition:
    """JavaScript compares numeric text as a number, like the matchers; chai refuses it."""
    if isinstance(right, ResponsePart):
        left, sign, right = right, sign.translate(_MIRRORED), left
    if _subject(left) == STATUS and is_number(right):
        return status_in(code for code in ALL_CODES if _OPERATORS[sign](code, right))
    if left.source == "time" and is_number(right) and right > 0:
        fast = ScriptCondition((ScriptCheck(left, {"maxMs": right}),))
        return fast if "<" in sign else fast.negated()
    if not (is_number(right) or (isinstance(right, DynamicSymbol) and (coerces or right.kind != "text"))):
        raise unsupported("this comparison")
    if isinstance(right, DynamicSymbol) and not PLACEHOLDER.fullmatch(right.template):
        raise unsupported("this comparison")
    bound = as_expected(replace(right, kind="number") if isinstance(right, DynamicSymbol) else right)
    name, opposite = _ORDERS[sign]
    typed = {} if coerces or left.path[-1:] == ("length",) else {"type": "number"}
    return _either(_in_body(left), {**typed, name: bound}, {**typed, _ORDERS[opposite][0]: bound})


def length_of(value: Value) -> ResponsePart:
    if not _subject(value).is_json or value.view:
        raise unsupported("the length of this value")
    return _subject(value).child("length")


def empty(value: Value) -> ScriptCondition:
    if _subject(value).is_text:
        return equals(value, "")
    return _either(value, {"length": 0}, {"length": {"gt": 0}})


def has_property(value: Value, name: Value) -> ScriptCondition:
    if not isinstance(name, str) and type(name) is not int:
        raise unsupported("a property whose name is computed")
    member = defined(_in_body(value).child(name))
    is_there = ScriptCheck(value, {"notEquals": None}, is_implied=True)
    return ScriptCondition(member.holds, (is_there, *(member.fails or ())))


def includes(container: Value, item: Value, *, is_list: bool = False, deep: bool = False) -> ScriptCondition:
    """A substring or a member. The script does not say which, so the name decides and the type is checked too."""
    if isinstance(container, list):
        return one_of(item, container)
    subject = _subject(container)
    if isinstance(item, dict) and not is_list:
        members = (equals(_in_body(subject).child(key), value, deep=deep) for key, value in item.items())
        return ScriptCondition(all_of(members).holds)
    if isinstance(item, (dict, list)) and not deep:
        raise UntranslatableError("it looks for an object by identity, so it cannot have meant its content")
    is_text = isinstance(item, (str, DynamicSymbol))
    if subject.is_json and not subject.view and (is_list or not is_text or _is_plural(subject)):
        member = {"includes": as_expected(item)}
        return _either(subject, {"type": "array", **member}, {"type": "array", "not": member})
    return with_text(subject, "contains", item)


def _is_plural(subject: ResponsePart) -> bool:
    if subject.via:
        return subject.is_list
    return not subject.path or bool(_PLURAL.search(str(subject.path[-1])))


def with_text(value: Value, matcher: str, text: Value) -> ScriptCondition:
    """`matcher` is contains, startsWith or endsWith."""
    subject = _subject(value)
    if text == "":
        raise UntranslatableError("every text holds the empty string, so it checks nothing")
    matchers = {matcher: as_expected(DynamicSymbol(as_template(text)))}
    if subject.is_json and subject.view == "json" and matcher == "contains":
        return _either(replace(subject, view=""), matchers, {"not": matchers})
    if subject.source == "mime" and isinstance(text, str) and matcher == "contains":
        return matches(replace(subject, source="header"), Pattern(f"^[^;]*{escape_regex(text)}"))
    typed = {"type": "string"} if subject.is_json else {}
    return _either(subject, {**typed, **matchers}, {**typed, "not": matchers})


def matches(value: Value, regex: Value) -> ScriptCondition:
    if not isinstance(regex, Pattern):
        raise unsupported("a regex that is computed")
    subject = replace(_subject(value), view="" if value.view == "text" else value.view)
    matchers = {"regex": literal(regex.source)}
    # The matcher searches the JSON text of an object, where JavaScript sees "[object Object]".
    typed: JsonObject = {"type": ["string", "number"]} if subject.is_json else {}
    holds = matchers if _STARTS_WITH_A_WORD.fullmatch(regex.source) else {**typed, **matchers}
    return _either(subject, holds, {**typed, "not": matchers})


def pattern(source: str, flags: str) -> Pattern:
    if set(flags) - set("gi") or ("i" in flags and re.search(r"\\[kuxc1-9]|\(\?<\w|[^\0-\x7f]", source)):
        raise unsupported(f"this regex with the flags {flags}")
    if "i" in flags:
        source = re.sub(r"\\.|\[(?:\\.|[^]\\])*\]|[A-Za-z]", _in_both_cases, source)
    try:
        compile_regex(source)
    except ExpressionError as error:
        raise UntranslatableError(str(error)) from None
    return Pattern(source)


def _in_both_cases(match: re.Match[str]) -> str:
    text = match[0]
    if text.isalpha():
        return f"[{text.lower()}{text.upper()}]"
    letters = "".join(re.findall(r"\\.|([a-z]-[a-z]|[A-Z]-[A-Z]|[A-Za-z])", text)).swapcase()
    end = -2 if text.endswith("-]") and not text.endswith("\\-]") else -1
    return text[:end] + letters + text[end:]


def meets_schema(value: Value, schema: Value) -> ScriptCondition:
    if not isinstance(schema, dict):
        raise unsupported("a schema that is computed")
    return _either(_in_body(value), {"schema": as_expected(schema)}, None)


def sized(value: Value, size: int) -> ScriptCondition:
    """The number of items of a list or members of an object."""
    return _either(_in_body(value), {"length": size}, None)
