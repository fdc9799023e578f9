"""The filters of a placeholder: `{{name | filter(argument)}}`."""

from __future__ import annotations

import re

from klaus.core.clock import iso_time, parse_iso_time
from klaus.core.errors import ExpressionError, StepError, did_you_mean
from klaus.core.values import MISSING, base64_text, encode, to_json, to_text
from klaus.lang.numbers import as_number
from klaus.lang.template import typed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from klaus.core.values import Json
    from klaus.lang.template import Placeholder, Variables

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
# As milliseconds, a smaller timestamp would lie before 1974.
_LARGEST_IN_SECONDS = 10**11


class Filter:
    def __init__(
        self, name: str, function: Callable[..., Json], summary: str, argument: str = "", keeps_type: bool = False
    ) -> None:
        self.name = name
        self.function = function
        self.summary = summary
        # An example, if the filter takes one.
        self.argument = argument
        self.keeps_type = keeps_type

    def apply(self, value: Json, argument: Placeholder | None, variables: Variables) -> Json:
        is_default = self.name == "default"
        if is_default != (value is MISSING or (is_default and value is None)):
            return value
        result = self.function(value, argument.evaluate(variables)) if argument else self.function(value)
        if not is_default:
            variables.note_derived(value, result)
        return result


def _number(value: Json) -> Json:
    number = as_number(value)
    if number is None:
        raise StepError(f'filter "number": {to_json(value)} is not a number')
    return number


def _bool(value: Json) -> bool:
    text = to_text(value).strip().lower()
    if text not in ("true", "false", "1", "0"):
        raise StepError(f'filter "bool": {to_json(value)} is not true, false, 1 or 0')
    return text in ("true", "1")


def _urlencode(value: Json) -> str:
    from urllib.parse import quote

    return quote(encode(to_text(value)), safe="")


def _base64(value: Json) -> str:
    return base64_text(encode(to_text(value)))


def _sha256(value: Json) -> str:
    import hashlib

    return hashlib.sha256(encode(to_text(value))).hexdigest()


def _hmac_sha256(value: Json, key: Json) -> str:
    import hmac

    return hmac.new(encode(to_text(key)), encode(to_text(value)), "sha256").hexdigest()


def _offset_seconds(offset: str) -> float:
    if not re.fullmatch(r"[+-]?(\d{1,12}(\.\d+)?(ms|[smhdw]))+", offset):
        raise ExpressionError(f"filter \"shift\": \"{offset}\" is not an offset such as '-2h' or '1d12h'")
    seconds = sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(r"([\d.]+)(ms|.)", offset))
    return -seconds if offset.startswith("-") else seconds


def _shift(value: Json, offset: Json) -> Json:
    seconds = _offset_seconds(to_text(offset))
    if isinstance(timestamp := as_number(value), int):
        return timestamp + round(seconds if abs(timestamp) < _LARGEST_IN_SECONDS else seconds * 1000)
    moment = parse_iso_time(text := to_text(value))
    if moment is None or not 0 <= moment + seconds < _LARGEST_IN_SECONDS:
        raise StepError(f'filter "shift": {to_json(value)} is not an ISO 8601 date or a timestamp that can be shifted')
    # Half a millisecond keeps a float that lies just below one from being cut down.
    shifted = iso_time(moment + seconds + 0.0005)
    return shifted[:10] if len(text) == 10 else shifted


FILTERS = {
    each.name: each
    for each in (
        Filter("raw", typed, "Keeps the value's JSON type, when the placeholder is the whole value.", keeps_type=True),
        Filter("number", _number, "Turns text into a number.", keeps_type=True),
        Filter("bool", _bool, "Turns `true`, `false`, `1` or `0` into a boolean.", keeps_type=True),
        Filter("json", lambda value: to_json(typed(value)), "The value as JSON text; a string gets its quotes."),
        Filter("urlencode", _urlencode, "Percent-encodes all but letters, digits and `-._~`."),
        Filter("base64", _base64, "Base64 of the UTF-8 text."),
        Filter("sha256", _sha256, "SHA-256, in hex."),
        Filter("hmacSha256", _hmac_sha256, "HMAC-SHA-256 with the given key, in hex.", "env.SIGNING_KEY"),
        Filter("default", lambda _, fallback: fallback, "Stands in for a value that is missing or null.", "'none'"),
        Filter("shift", _shift, "Moves a date or a timestamp; units are `ms s m h d w`.", "'-2h'"),
    )
}


def find_filter(name: str, argument: Placeholder | None) -> Filter:
    found = FILTERS.get(name)
    if not found:
        raise ExpressionError(f'unknown filter "{name}"{did_you_mean(name, FILTERS) or " (see: klaus docs templates)"}')
    if found.argument and not argument:
        raise ExpressionError(f'filter "{name}" needs an argument, as in {name}({found.argument})')
    if argument and not found.argument:
        raise ExpressionError(f'filter "{name}" takes no argument')
    if argument and argument.name and (constant := _constant(argument.name)) is not MISSING:
        argument.become_literal(constant)
    if name == "shift" and argument and not argument.name:
        _offset_seconds(to_text(argument.literal))
    return found


def _constant(word: str) -> Json:
    number = as_number(word)
    return {"true": True, "false": False, "null": None}.get(word, MISSING) if number is None else number
