"""Arithmetic, random values, dates and text methods, as the filters that compute the same."""

from __future__ import annotations

import operator
from dataclasses import dataclass, replace
from typing import NamedTuple

from klaus.core.values import is_number
from klaus.importers import generated
from klaus.importers.model import PLACEHOLDER, with_filter
from klaus.importers.scripts.symbols import DynamicSymbol, ResponsePart, Value, quoted, unsupported

_OPERATIONS = {"+": ("add", operator.add), "-": ("sub", operator.sub), "*": ("mul", operator.mul)}
_LARGEST_EXACT = 2**53
_CLOCK_FIELDS = {"Date": "d", "Hours": "h", "Minutes": "m", "Seconds": "s", "Milliseconds": "ms"}
CLOCK_CHANGES = (
    "add",
    "subtract",
    "startOf",
    "endOf",
    *(f"set{zone}{field}" for zone in ("", "UTC") for field in (*_CLOCK_FIELDS, "Time", "Month", "FullYear")),
)
_CLOCK_LAYOUTS = {"toUTCString": generated.HTTP_DATE, "format": "%Y-%m-%dT%H:%M:%S+00:00"}
_PLAIN_FILTERS = {"toLowerCase": "lower", "toUpperCase": "upper", "trim": "trim"}
_SLICES = ("slice", "substring", "substr")
TEXT_METHODS = (*_PLAIN_FILTERS, *_SLICES, "split", "replaceAll")
# The length of Math.random().toString(36), with its "0." in front.
_RANDOM_DIGITS = 13


@dataclass(frozen=True)
class RandomNumber(DynamicSymbol):
    """`Math.random() * scale + lowest`."""

    template: str = "{{randomInt | div(1000000000)}}"
    kind: str = "number"
    scale: int = 1
    lowest: int = 0


@dataclass(frozen=True)
class RandomDigits:
    """`Math.random().toString(36)`, of which scripts take a slice."""


@dataclass(eq=False)
class Clock:
    """A `Date` or a moment. As in JavaScript, moving it shows through every name for it."""

    start: str = generated.NOW
    offset_ms: int = 0

    @property
    def timestamp(self) -> str:
        return generated.shifted(self.start, self.offset_ms)


class ClockField(NamedTuple):
    """`date.getDate() + amount` and the like, which only `date.setDate` can take."""

    clock: Clock
    field: str
    amount: int = 0


def _is_numeric(value: Value) -> bool:
    return isinstance(value, DynamicSymbol) and value.kind in ("number", "integer")


def filtered(value: Value, call: str, kind: str = "text") -> Value:
    """A part of the response, or a single placeholder, with one more filter."""
    if isinstance(value, ResponsePart) and value.source in ("body", "header", "cookie") and not value.view:
        return value.through(call, is_list=kind == "list")
    if isinstance(value, DynamicSymbol) and PLACEHOLDER.fullmatch(value.template):
        return DynamicSymbol(with_filter(value.template, call), kind)
    raise unsupported("this computation")


def is_arithmetic(left: Value, sign: str, right: Value) -> bool:
    """A plus sign may also join texts."""
    sides_are_numbers = all(is_number(x) or _is_numeric(x) or isinstance(x, ClockField) for x in (left, right))
    return sign in ("-", "*", "/") or (sign == "+" and sides_are_numbers)


def arithmetic(left: Value, sign: str, right: Value) -> Value:
    """With whole numbers only, as fractions come out differently in JavaScript."""
    if type(left) is int and sign in "+*" and type(right) is not int:
        left, right = right, left
    if type(right) is not int or abs(right) > _LARGEST_EXACT:
        raise unsupported("this arithmetic")
    if sign == "/" and right == 1000 and _is_numeric(left):
        return filtered(left, "div(1000)", "number")
    if sign == "/":
        raise unsupported("this division")
    name, operation = _OPERATIONS[sign]
    if type(left) is int and abs(operation(left, right)) <= _LARGEST_EXACT:
        return operation(left, right)
    if isinstance(left, ClockField) and sign != "*":
        return left._replace(amount=operation(left.amount, right))
    if not _is_numeric(left):
        raise unsupported("this arithmetic")
    result = filtered(left, f"{name}({right})", "number")
    if isinstance(left, RandomNumber):
        scale = left.scale * right if sign == "*" else left.scale
        return RandomNumber(result.template, scale=scale, lowest=operation(left.lowest, right))
    return result


def whole(value: Value, above: int = 0, more: int = 0) -> Value:
    """Rounds a random number or the time. `above` and `more` say how that differs from rounding down."""
    if isinstance(value, RandomNumber):
        return random_between(value.lowest + above, value.lowest + above + value.scale + more - 1)
    in_seconds = " | div(1000)}}"
    if _is_numeric(value) and value.template.startswith("{{newTimestamp") and value.template.endswith(in_seconds):
        milliseconds = value.template.removesuffix(in_seconds) + "}}"
        return DynamicSymbol(with_filter(generated.formatted(milliseconds, "%s"), "number"), "number")
    raise unsupported("rounding this value")


def random_between(lowest: Value, highest: Value) -> Value:
    if type(lowest) is not int or type(highest) is not int:
        raise unsupported("a random number with computed bounds")
    return DynamicSymbol(generated.random_integer(lowest, highest - lowest + 1), "number")


def new_clock(arguments: list[Value]) -> Clock:
    if not arguments:
        return Clock()
    if len(arguments) == 1 and isinstance(arguments[0], Clock):
        return replace(arguments[0])
    if len(arguments) == 1 and _is_numeric(arguments[0]) and arguments[0].template.startswith("{{newTimestamp"):
        return Clock(arguments[0].template)
    raise unsupported("a date other than one counted from now")


def clock_method(clock: Clock, method: str, arguments: list[Value]) -> Value:
    kinds = list(map(type, arguments))
    field = _CLOCK_FIELDS.get(method[3:].removeprefix("UTC"))
    if method in ("add", "subtract") and kinds == [int, str]:
        clock.offset_ms += generated.milliseconds(*arguments) * (1 if method == "add" else -1)
    elif method == "add" and kinds[1:] == [str] and _is_numeric(arguments[0]) and clock.start == generated.NOW:
        in_milliseconds = with_filter(arguments[0].template, f"mul({generated.milliseconds(1, arguments[1])})")
        clock.start = with_filter(in_milliseconds, "add(newTimestamp)")
    elif method == "setTime" and len(arguments) == 1:
        clock.start, clock.offset_ms = new_clock(arguments).timestamp, 0
    elif method.startswith("set") and kinds == [ClockField] and arguments[0][:2] == (clock, field):
        clock.offset_ms += generated.milliseconds(arguments[0].amount, arguments[0].field)
    elif method == "format" and kinds == [str]:
        return DynamicSymbol(generated.formatted(clock.timestamp, generated.date_layout(arguments[0])))
    elif method.startswith("get") and field and not arguments:
        return ClockField(clock, field)
    elif not arguments:
        return _clock_reading(clock, method)
    else:
        raise unsupported(f'this use of "{method}"')
    return clock


def _clock_reading(clock: Clock, method: str) -> Value:
    if method in ("utc", "toDate", "clone"):
        return clock if method == "utc" else replace(clock)
    if method in ("getTime", "valueOf"):
        return DynamicSymbol(with_filter(clock.timestamp, "number") if clock.offset_ms else clock.timestamp, "number")
    if method == "unix":
        return DynamicSymbol(with_filter(generated.formatted(clock.timestamp, "%s"), "number"), "number")
    if method in ("toISOString", "toJSON") and clock.start == generated.NOW:
        return DynamicSymbol(generated.shifted("{{newDate}}", clock.offset_ms))
    if method in ("toISOString", "toJSON"):
        return DynamicSymbol(generated.formatted(clock.timestamp, generated.ISO_DATE))
    if method in _CLOCK_LAYOUTS:
        return DynamicSymbol(generated.formatted(clock.timestamp, _CLOCK_LAYOUTS[method]))
    raise unsupported(f'"{method}" of a date')


def text_method(owner: Value, method: str, arguments: list[Value]) -> Value:
    kinds = list(map(type, arguments))
    if isinstance(owner, DynamicSymbol) and owner.kind not in ("text", "json"):
        raise unsupported(f'"{method}" of what is not text')
    if method in _PLAIN_FILTERS and not arguments:
        return filtered(owner, _PLAIN_FILTERS[method])
    if method == "split" and kinds == [str] and arguments[0]:
        return filtered(owner, f"split({quoted(arguments[0])})", "list")
    if method == "replaceAll" and kinds == [str, str] and arguments[0] and "$" not in arguments[1]:
        return filtered(owner, f"replace({', '.join(map(quoted, arguments))})")
    if method in _SLICES and kinds in ([int], [int, int]) and min(arguments) >= 0:
        return _slice(owner, arguments[0], _slice_length(method, *arguments))
    raise unsupported(f'this use of "{method}"')


def _slice_length(method: str, start: int, end: int | None = None) -> int | None:
    length = end if end is None or method == "substr" else end - start
    if length is not None and length <= 0:
        raise unsupported("an empty or reversed slice")
    return length


def _slice(owner: Value, start: int, length: int | None) -> Value:
    if isinstance(owner, RandomDigits) and start >= len("0."):
        return DynamicSymbol(generated.random_text(min(length or _RANDOM_DIGITS, _RANDOM_DIGITS - start)))
    skipped = f"[^]{{{start}}}" if start else ""
    return filtered(owner, f"regex('^{skipped}([^]{{0,{length or ''}}})')")
