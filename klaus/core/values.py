"""JSON values: read without losing a digit, written as JavaScript spells them, compared by type.

Every reader gives a number one form: an `int` when it is whole, a `float` when Python prints it with the same
digits as JavaScript, and an `Exact` otherwise.
"""

from __future__ import annotations

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from decimal import Decimal
    from typing import Any, Union

    from typing_extensions import TypeAlias, TypeGuard

    Json: TypeAlias = Any
    JsonObject: TypeAlias = dict[str, Any]
    Number: TypeAlias = Union[int, float, "Exact"]

MAX_DEPTH = 256
_MAX_EXPONENT = 999_999


class _Missing:
    def __repr__(self) -> str:
        return "undefined"


MISSING: Json = _Missing()
"""What a lookup gives when there is nothing there, which is not the same as null."""


class Verbatim:
    """JSON text that `to_json` writes out as it is."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return self.text


class Exact(Verbatim):
    """A number that a float would round or spell differently. It compares with any other number."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return is_number(other) and to_decimal(self) == to_decimal(other)

    def __hash__(self) -> int:
        return hash(to_decimal(self))

    def __lt__(self, other: Number) -> bool:
        return to_decimal(self) < to_decimal(other)

    def __le__(self, other: Number) -> bool:
        return to_decimal(self) <= to_decimal(other)

    def __gt__(self, other: Number) -> bool:
        return to_decimal(self) > to_decimal(other)

    def __ge__(self, other: Number) -> bool:
        return to_decimal(self) >= to_decimal(other)

    def __float__(self) -> float:
        return float(self.text)


_TYPE_NAMES: dict[type, str] = {
    str: "string",
    int: "number",
    float: "number",
    Exact: "number",
    bool: "boolean",
    type(None): "null",
    list: "array",
    dict: "object",
}


def type_name(value: Json) -> str:
    return _TYPE_NAMES.get(type(value), "undefined")


def is_number(value: object) -> TypeGuard[Number]:
    return type(value) in (int, float, Exact)


def is_integer(value: object) -> bool:
    if isinstance(value, Exact):
        return to_decimal(value) == to_decimal(value).to_integral_value()
    return type(value) is int or (type(value) is float and value.is_integer())


def to_decimal(number: Number) -> Decimal:
    from decimal import Decimal

    return Decimal(number if isinstance(number, int) else repr(number))


def parse_number(text: str) -> Number:
    """Reads a decimal literal such as `-1.50e3`, `+5` or `.5`."""
    number = float(text)
    if len(text) < 16 and (1e-4 <= number < 1e15 or -1e15 < number <= -1e-4):
        return int(number) if number.is_integer() else number
    if repr(number) == text and 1e-4 <= abs(number) < 1e15 and not number.is_integer():
        return number
    spelling = _javascript_spelling(text)
    if spelling.lstrip("-").isdigit():
        return int(spelling)
    return number if repr(number) == spelling and "e" not in spelling else Exact(spelling)


def _javascript_spelling(text: str) -> str:
    """The layout of ECMAScript's Number::toString, applied to all the digits of `text`."""
    mantissa, _, exponent = text.lower().lstrip("+-").partition("e")
    whole, _, fraction = mantissa.partition(".")
    digits = (whole + fraction).lstrip("0")
    point = len(digits) - len(fraction) + int(exponent or 0)
    digits = digits.rstrip("0")
    if not digits:
        return "0"
    if abs(point) > _MAX_EXPONENT:
        raise ValueError(f"a number's exponent is beyond the limit of {_MAX_EXPONENT}")
    sign = "-" if text.startswith("-") else ""
    if len(digits) <= point <= 21 or len(digits) == point:
        return sign + digits.ljust(point, "0")
    if 0 < point < len(digits):
        return f"{sign}{digits[:point]}.{digits[point:]}"
    if -6 < point <= 0:
        return f"{sign}0.{'0' * -point}{digits}"
    return f"{sign}{digits[0]}{'.' if digits[1:] else ''}{digits[1:]}e{point - 1:+d}"


class TooDeepError(ValueError):
    def __init__(self) -> None:
        super().__init__(f"it is nested deeper than the limit of {MAX_DEPTH} levels")


def _refuse_constant(word: str) -> None:
    raise ValueError(f"{word} is not JSON")


_decoder = json.JSONDecoder(parse_float=parse_number, parse_constant=_refuse_constant)
_scan: Callable[[str, int], tuple[Json, int]] = _decoder.scan_once  # type: ignore[attr-defined]


def _decode(text: str) -> Json:
    """The scanner alone takes half the time of `decode` on a small text. That deals with blanks and errors."""
    try:
        value, end = _scan(text, 0)
    except StopIteration:
        return _decoder.decode(text)
    return value if end == len(text) or not text[end:].strip(" \t\n\r") else _decoder.decode(text)


def parse_json(text: str, *, trusted: bool = False) -> Json:
    """Raises ValueError for anything but JSON within the limits. What klaus wrote is `trusted` to nest deeper."""
    try:
        value = _decode(text)
    except RecursionError:
        raise TooDeepError from None
    if not trusted and len(text) > 2 * MAX_DEPTH and _may_be_too_deep(text) and _is_too_deep(value):
        raise TooDeepError
    return value


# Small enough to be reused memory: a fresh copy of a large text costs more in page faults than the work on it.
_PIECE = 1 << 16
_AS_SQUARE = bytes.maketrans(b"{}", b"[]")
_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in b"[]{}")


def _may_be_too_deep(text: str) -> bool:
    """Peels the innermost pairs of brackets level by level, which costs far less than walking the value."""
    pieces = (text[start : start + _PIECE] for start in range(0, len(text), _PIECE))
    brackets = b"".join([encode(piece).translate(_AS_SQUARE, _NOT_BRACKETS) for piece in pieces])
    for _ in range(MAX_DEPTH):
        if len(brackets) <= 1 or b"[]" not in brackets:
            return len(brackets) > MAX_DEPTH
        brackets = brackets.replace(b"[]", b"")
    return True


def _is_too_deep(value: Json) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        children = (item.values() if type(item) is dict else item for item in level if type(item) in (dict, list))
        level = [child for group in children for child in group if type(child) in (dict, list)]
    return bool(level)


class _HoldsVerbatimError(Exception):
    pass


def _stop_at_verbatim(value: object) -> None:
    raise _HoldsVerbatimError


quoted = json.encoder.encode_basestring
"""`to_json` for a string."""


def _compact_encoder() -> Callable[[Json, int], Iterable[str]]:
    """JSONEncoder sets one of these up for every call, which costs as much as encoding a small value."""
    make = getattr(json.encoder, "c_make_encoder", None)
    if make:
        return make(None, _stop_at_verbatim, quoted, None, ":", ",", False, False, False)  # type: ignore[no-any-return]
    encoder = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_stop_at_verbatim)
    return lambda value, _: encoder.iterencode(value)


_encode = _compact_encoder()


def to_json(value: Json, *, indent: int | None = None) -> str:
    """Compact JSON, unless `indent` is given. Non-ASCII text stays as it is."""
    if indent is None:
        try:
            return "".join(_encode(value, 0))
        except _HoldsVerbatimError:
            pass
    # The encoder cannot emit raw text, so each Verbatim leaves a marker that is then replaced.
    marker, texts = os.urandom(16).hex(), []

    def leave_marker(verbatim: Verbatim) -> str:
        texts.append(verbatim.text)
        return marker

    separators = (",", ":" if indent is None else ": ")
    marked = json.dumps(value, ensure_ascii=False, indent=indent, separators=separators, default=leave_marker)
    return "".join([part for pair in zip(marked.split(f'"{marker}"'), [*texts, ""]) for part in pair])


def to_text(value: Json) -> str:
    """A string as it is; anything else as JSON."""
    return str(value) if isinstance(value, str) or type(value) is int else to_json(value)


def encode(text: str) -> bytes:
    """UTF-8. A lone surrogate becomes its escape, which is also how JSON spells it."""
    return text.encode("utf-8", "backslashreplace")


def base64_text(data: bytes) -> str:
    from binascii import b2a_base64

    return b2a_base64(data, newline=False).decode()


def without_empty(mapping: JsonObject) -> JsonObject:
    return {key: value for key, value in mapping.items() if value}


def scalars_in(value: Json) -> list[Json]:
    """Every value at any depth that is neither a list nor an object."""
    pending = [value]
    for item in pending:
        pending += item.values() if isinstance(item, dict) else item if isinstance(item, list) else ()
    return [item for item in pending if not isinstance(item, (dict, list))]


def equal(left: Json, right: Json) -> bool:
    """Deep equality in which true is not 1."""
    return left == right and _same_booleans(left, right)


def _same_booleans(left: Json, right: Json) -> bool:
    kind = type(left)
    if kind is dict:
        return all(_same_booleans(item, right[key]) for key, item in left.items())
    if kind is list:
        return all(map(_same_booleans, left, right))
    return (kind is bool) == (type(right) is bool)
