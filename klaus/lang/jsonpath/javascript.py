"""JavaScript's coercions, operators and methods on JSON values. Numbers keep all their digits in comparisons."""

from __future__ import annotations

import math
import operator
import re

from klaus.core.values import MISSING, Exact, equal, is_number, parse_number, to_text, type_name
from klaus.lang.regex.chars import WHITESPACE, to_code_units

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from klaus.core.values import Json
    from klaus.lang.jsonpath.filter import Compare
    from klaus.lang.regex.pattern import Regex

_DECIMAL = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_WITH_RADIX = r"0(?:[xX][0-9a-fA-F]+|[oO][0-7]+|[bB][01]+)"
_LARGEST_EXACT_OPERAND = 10**40
_ARITHMETIC: dict[str, Callable[[Json, Json], Json]] = {"+": operator.add, "-": operator.sub, "*": operator.mul}


def is_truthy(value: Json) -> bool:
    if type(value) is list or type(value) is dict:
        return True
    return bool(value) and value is not MISSING and not _is_nan(value)


def _is_nan(value: Json) -> bool:
    return type(value) is float and math.isnan(value)


def to_string(value: Json) -> str:
    if type(value) is list:
        return ",".join(["" if _is_nullish(item) else to_string(item) for item in value])
    if type(value) is dict:
        return "[object Object]"
    if type(value) is float and not math.isfinite(value):
        return str(value).replace("inf", "Infinity").replace("nan", "NaN")
    return "undefined" if value is MISSING else to_text(value)


def _is_nullish(value: Json) -> bool:
    return value is None or value is MISSING


def _to_primitive(value: Json) -> Json:
    return to_string(value) if type(value) in (list, dict) else value


def _to_number(value: Json) -> Json:
    if is_number(value):
        return value
    if value is None or type(value) is bool:
        return int(bool(value))
    text = to_string(value).strip(WHITESPACE) or "0"
    try:
        if re.fullmatch(_DECIMAL, text):
            return parse_number(text)
        if re.fullmatch(_WITH_RADIX, text):
            return parse_number(str(int(text, 0)))
    except ValueError:
        return math.nan
    return float(text) if text in ("Infinity", "+Infinity", "-Infinity") else math.nan


def _loosely_equal(left: Json, right: Json) -> bool:
    if _is_nullish(left) or _is_nullish(right):
        return _is_nullish(left) and _is_nullish(right)
    if type(left) in (list, dict) and type(right) in (list, dict):
        return equal(left, right)
    return _coerced(operator.eq, left, right)


def _coerced(compare: Compare, left: Json, right: Json) -> bool:
    left, right = _to_primitive(left), _to_primitive(right)
    if type(left) is str and type(right) is str:
        return compare(left, right)
    left, right = _to_number(left), _to_number(right)
    return not _is_nan(left) and not _is_nan(right) and compare(left, right)


def _ordering(compare: Compare) -> Compare:
    return lambda left, right: left is not MISSING and _coerced(compare, left, right)


# Arrays and objects are compared by content, as in the RFC: by identity, no two in a document would be equal.
COMPARISONS: dict[str, Compare] = {
    "===": equal,
    "!==": lambda left, right: not equal(left, right),
    "==": _loosely_equal,
    "!=": lambda left, right: not _loosely_equal(left, right),
    "<=": _ordering(operator.le),
    ">=": _ordering(operator.ge),
    "<": _ordering(operator.lt),
    ">": _ordering(operator.gt),
}


def calculate(left: Json, symbol: str, right: Json) -> Json:
    left, right = _to_primitive(left), _to_primitive(right)
    if symbol == "+" and str in (type(left), type(right)):
        return to_string(left) + to_string(right)
    left, right = _to_number(left), _to_number(right)
    are_whole = all(type(number) is int and abs(number) < _LARGEST_EXACT_OPERAND for number in (left, right))
    if are_whole and (symbol in _ARITHMETIC or (symbol == "%" and right)):
        return _ARITHMETIC.get(symbol, _whole_remainder)(left, right)
    result = _calculate_doubles(float(str(left)), symbol, float(str(right)))
    return parse_number(repr(result)) if math.isfinite(result) else result


def _whole_remainder(left: int, right: int) -> int:
    return abs(left) % abs(right) * (-1 if left < 0 else 1)


def _calculate_doubles(left: float, symbol: str, right: float) -> float:
    if symbol == "/":
        return left / right if right else left * math.inf
    if symbol == "%":
        return math.fmod(left, right) if right and math.isfinite(left) else math.nan
    return float(_ARITHMETIC[symbol](left, right))


def _negative(value: Json) -> Json:
    number = _to_number(value)
    return parse_number(("-" + number.text).removeprefix("--")) if type(number) is Exact else -number


def _type_of(value: Json) -> str:
    return "object" if value is None or type(value) is list else type_name(value)


PREFIXES: dict[str, Callable[[Json], Json]] = {"-": _negative, "+": _to_number, "typeof": _type_of}


def match(text: Json, regex: Regex) -> Json:
    if type(text) is not str:
        return MISSING
    groups = regex.search(text)
    return groups and [MISSING if group is None else group for group in groups]


def _index_of(subject: Json, wanted: Json) -> int:
    if type(subject) is str:
        return to_code_units(subject).find(to_code_units(to_string(wanted)))
    return next((index for index, item in enumerate(subject) if equal(item, wanted)), -1)


METHODS: dict[str, tuple[Callable[..., Json], tuple[type, ...], int]] = {
    "startsWith": (lambda text, start: text.startswith(to_string(start)), (str,), 1),
    "endsWith": (lambda text, end: text.endswith(to_string(end)), (str,), 1),
    "includes": (lambda subject, wanted: _index_of(subject, wanted) >= 0, (str, list), 1),
    "indexOf": (_index_of, (str, list), 1),
    "toLowerCase": (str.lower, (str,), 0),
    "toUpperCase": (str.upper, (str,), 0),
    "trim": (lambda text: text.strip(WHITESPACE), (str,), 0),
    "toString": (to_string, (str, int, float, Exact, bool, list, dict), 0),
    "hasOwnProperty": (lambda members, name: to_string(name) in members, (dict,), 1),
}
"""By name: the function, the types that have it, and its number of arguments."""
