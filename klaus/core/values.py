"""JSON values: read without losing a digit, written as they were read, compared by value and type.

A number is an `int` or a `float` when Python prints it as it was written, and an `Exact` otherwise. Its plain form is
the one that JavaScript would print, with all its digits: templates make text from that.
"""

from __future__ import annotations

import json
import operator
import os
from functools import lru_cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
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

    def __reduce__(self) -> str:
        """It is still the one MISSING in another process."""
        return "MISSING"


MISSING: Json = _Missing()
"""What a lookup gives when there is nothing there, which is not the same as null."""


class Verbatim:
    """JSON text that `to_json` writes out as it is."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return self.text


def _as_floats(operation: Callable[[float, float], float]) -> tuple[Callable[..., float], Callable[..., float]]:
    """An operator's method for the left operand, and the one for the right."""

    def on_the_left(own: Number, other: Number) -> float:
        return operation(float(own), float(other))

    return on_the_left, lambda own, other: on_the_left(other, own)


class Exact(Verbatim):
    """A number that an int or a float would round or spell differently. It compares with any other number."""

    __slots__ = ("plain",)

    def __init__(self, text: str, plain: Number | None = None) -> None:
        self.text = text
        # The number in its plain form, where that is not this one.
        self.plain = plain

    def __eq__(self, other: object) -> bool:
        return is_number(other) and self._compare(operator.eq, other)

    def __hash__(self) -> int:
        return hash(to_decimal(self) if self.plain is None else self.plain)

    def __lt__(self, other: Number) -> bool:
        return self._compare(operator.lt, other)

    def __le__(self, other: Number) -> bool:
        return self._compare(operator.le, other)

    def __gt__(self, other: Number) -> bool:
        return self._compare(operator.gt, other)

    def __ge__(self, other: Number) -> bool:
        return self._compare(operator.ge, other)

    def __bool__(self) -> bool:
        return self.plain != 0

    def __float__(self) -> float:
        return float(self.text)

    def __int__(self) -> int:
        return int(to_decimal(self))

    def __round__(self, digits: int | None = None) -> float:
        return round(float(self), digits)

    def __format__(self, layout: str) -> str:
        return format(float(self), layout) if layout else self.text

    # klaus's own figures, such as a duration of 2.0, come back from its files as these, and are calculated with.
    __add__, __radd__ = _as_floats(operator.add)
    __sub__, __rsub__ = _as_floats(operator.sub)
    __mul__, __rmul__ = _as_floats(operator.mul)
    __truediv__, __rtruediv__ = _as_floats(operator.truediv)

    def _compare(self, holds: Callable[[Any, Any], bool], other: Number) -> bool:
        if self.plain is None:
            return holds(to_decimal(self), to_decimal(other))
        return holds(self.plain, other)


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
    return _TYPE_NAMES.get(type(value)) or ("string" if isinstance(value, str) else "undefined")


def is_number(value: object) -> TypeGuard[Number]:
    return type(value) in (int, float, Exact)


def plain_number(value: Json) -> Json:
    """A number without the way that it was written, such as 10.5 for 10.50. Any other value stays as it is."""
    return value.plain if type(value) is Exact and value.plain is not None else value


def is_integer(value: object) -> bool:
    value = plain_number(value)
    if isinstance(value, Exact):
        return to_decimal(value) == to_decimal(value).to_integral_value()
    return type(value) is int or (type(value) is float and value.is_integer())


def to_decimal(number: Number) -> Decimal:
    from decimal import Decimal

    return Decimal(number if isinstance(number, int) else repr(number))


def parse_json_number(text: str) -> Number:
    """Reads a number as JSON writes it, and keeps its spelling."""
    # Up to 15 digits always come back from a float as they went in, and it prints them so unless they are tiny.
    if len(text) < 16 and text[-1] != "0" and "." in text and not ("e" in text or "E" in text or ".0000" in text):
        return float(text)
    number = parse_number(text)
    if type(number) is float and text[-1] != "0" and "e" not in text and "E" not in text:
        return number
    return number if repr(number) == text else Exact(text, number)


def parse_number(text: str) -> Number:
    """Reads a decimal literal such as `-1.50e3`, `+5` or `.5`, and gives its plain form."""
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


def _without_repeats(members: list[tuple[str, Json]]) -> JsonObject:
    mapping = dict(members)
    if len(mapping) < len(members):
        raise ValueError("duplicate key")
    return mapping


_decoder = json.JSONDecoder(parse_float=parse_json_number, parse_constant=_refuse_constant)
_strict_decoder = json.JSONDecoder(
    object_pairs_hook=_without_repeats, parse_float=parse_json_number, parse_constant=_refuse_constant
)

_BLANKS = " \t\n\r"


def parse_json(text: str, *, trusted: bool = False, unique_keys: bool = False) -> Json:
    """Raises ValueError for anything but JSON within the limits. What klaus wrote is `trusted` to nest deeper."""
    decoder = _strict_decoder if unique_keys else _decoder
    try:
        # `decode` would look for the blanks around the value with two regexes, which is slow for a small text.
        value, end = (decoder.decode(text), len(text)) if text[:1] in _BLANKS else decoder.raw_decode(text)
    except RecursionError:
        raise TooDeepError from None
    if end < len(text) and (rest := text[end:].lstrip(_BLANKS)):
        raise json.JSONDecodeError("Extra data", text, len(text) - len(rest))
    if end > 2 * MAX_DEPTH and not trusted and may_be_too_deep(text) and _is_too_deep(value):
        raise TooDeepError
    return value


def _check_number(text: str) -> None:
    """Only an exponent, or a great many digits, can take a number beyond the limit."""
    if "e" in text or "E" in text or len(text) > _MAX_EXPONENT:
        parse_number(text)


# Each object becomes a number as soon as it is read, so a large text costs little memory.
_checker = json.JSONDecoder(object_hook=len, parse_float=_check_number, parse_constant=_refuse_constant)


def is_json(text: str) -> bool:
    """Whether `parse_json` could read it, for when the value is not needed."""
    try:
        if may_be_too_deep(text):
            parse_json(text)
        else:
            _checker.decode(text)
    except (ValueError, RecursionError):
        return False
    return True


def read_json_at(text: str, start: int) -> tuple[Json, int]:
    """The value that starts here, and its end. Unlike `parse_json`, this does not limit its depth."""
    return _decoder.raw_decode(text, start)


def skip_json_at(text: str, start: int) -> int:
    return _checker.raw_decode(text, start)[1]


# Small enough to be reused memory: a fresh copy of a large text costs more in page faults than the work on it.
_PIECE = 1 << 16
_AS_SQUARE = bytes.maketrans(b"{}", b"[]")
_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in b"[]{}")


def may_be_too_deep(text: str) -> bool:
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


_encode = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, allow_nan=False, separators=(",", ":"), default=_stop_at_verbatim
).encode
quoted: Callable[[str], str] = json.encoder.encode_basestring
"""`to_json` for a string."""
quoted_name = lru_cache(maxsize=1024)(quoted)
"""The same for a method, or the name of a flow, a file or a step, which every row repeats."""
# Stands for a Verbatim while the encoder works. No text from outside can hold it, as it cannot be guessed.
_MARKER = os.urandom(16).hex()
# For these, `to_json` has nothing to lay out or to look for.
SCALAR_WRITERS: dict[type, Callable[[Json], str]] = {
    str: quoted,
    int: str,
    bool: ("false", "true").__getitem__,
    Verbatim: operator.attrgetter("text"),
}


def to_json(value: Json, *, indent: int | None = None) -> str:
    """Compact JSON, unless `indent` is given. Non-ASCII text stays as it is, and so does the spelling of numbers."""
    if type(value) in SCALAR_WRITERS:
        return SCALAR_WRITERS[type(value)](value)
    if indent is None:
        try:
            return _encode(value)
        except _HoldsVerbatimError:
            pass
    return _with_verbatims(value, indent, repr)


def to_plain_json(value: Json) -> str:
    """Compact JSON, with numbers in their plain form."""
    try:
        return _encode(value)
    except _HoldsVerbatimError:
        return _with_verbatims(value, None, lambda verbatim: repr(plain_number(verbatim)))


def _with_verbatims(value: Json, indent: int | None, spell: Callable[[Verbatim], str]) -> str:
    """The encoder cannot emit raw text, so each Verbatim leaves a marker that is then replaced."""
    texts = []

    def leave_marker(verbatim: Verbatim) -> str:
        if not isinstance(verbatim, Verbatim):
            raise TypeError(f"{type(verbatim).__name__} is not JSON")
        texts.append(spell(verbatim))
        return _MARKER

    separators = (",", ":" if indent is None else ": ")
    marked = json.dumps(value, ensure_ascii=False, indent=indent, separators=separators, default=leave_marker)
    return "".join([part for pair in zip(marked.split(f'"{_MARKER}"'), [*texts, ""]) for part in pair])


def to_text(value: Json) -> str:
    """What a template makes of a value, and what is compared as text: a string as it is, or else plain JSON."""
    return str(value) if isinstance(value, str) or type(value) is int else to_plain_json(value)


def to_wire_text(value: Json) -> str:
    """For sending a value, or showing one that came: a string as it is, or else JSON with numbers as written."""
    return str(value) if isinstance(value, str) else to_json(value)


def has_optional_escapes(text: str) -> bool:
    """For a JSON text. They could hide a secret from a search, and writing its value out again removes them."""
    return "\\" in text and ("\\u" in text or "\\/" in text)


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
        if isinstance(item, (dict, list)):
            pending += item.values() if isinstance(item, dict) else item
    return [item for item in pending if not isinstance(item, (dict, list))]


def identity(value: Json) -> object:
    """A key for a set, which is the same for values that are `equal`."""
    kind = type(value)
    if kind is dict:
        return frozenset((key, identity(item)) for key, item in value.items())
    if kind is list:
        return tuple(map(identity, value))
    return (bool, value) if kind is bool else value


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
