"""The values of `format` that are checked, and `pattern`. Each test is built only when a schema names it."""

from __future__ import annotations

import re
from functools import cache

from klaus.core.errors import ExpressionError
from klaus.core.values import is_integer, is_number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from klaus.core.values import Json
    from klaus.lang.jsonschema.nodes import Test

_DATE = r"(?P<year>\d{4})-(?P<month>0[1-9]|1[0-2])-(?P<day>0[1-9]|[12]\d|3[01])"
_HOUR, _MINUTE = r"(?:[01]\d|2[0-3])", r"[0-5]\d"
_TIME = rf"(?P<clock>{_HOUR}:{_MINUTE}):(?P<second>{_MINUTE}|60)(?:\.\d+)?(?:[Zz]|(?P<offset>[+-]{_HOUR}:{_MINUTE}))"
_DURATION_TIME = r"T(?=\d)(?:\d+H)?(?:\d+M)?(?:\d+(?:\.\d+)?S)?"
_DURATION = rf"P(?:\d+W|(?=[\dT])(?:\d+Y)?(?:\d+M)?(?:\d+D)?(?:{_DURATION_TIME})?)"
_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_LABEL = r"[A-Za-z\d](?:[A-Za-z\d-]{0,61}[A-Za-z\d])?"
_HOSTNAME = rf"(?=.{{1,253}}\Z){_LABEL}(?:\.{_LABEL})*"
_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+"
_EMAIL = rf'(?:{_ATOM}(?:\.{_ATOM})*|"(?:[ !#-\[\]-~]|\\[ -~])*")@(?:{_HOSTNAME}|\[{_IPV4}\]|\[IPv6:[\da-fA-F:.]+\])'
_HEX = r"[\da-fA-F]"
_PLAIN = r"\w.~!$&'()*+,;=%\-"
_IP_LITERAL = rf"\[(?:[\da-fA-F:]+(?::{_IPV4})?|[vV]{_HEX}+\.[{_PLAIN}:]+)\]"
_AUTHORITY = rf"(?:[{_PLAIN}:]*@)?(?:{_IP_LITERAL}|[{_PLAIN}]*)(?::\d*)?"
_SCHEME = r"[A-Za-z][A-Za-z\d+.-]*:"
_AFTER_SCHEME = (
    rf"(?!.*%(?!{_HEX}{{2}}))(?://{_AUTHORITY}(?:/[{_PLAIN}:@/]*)?|(?!//)[{_PLAIN}:@/]*)"
    rf"(?:\?[{_PLAIN}:@/?]*)?(?:#[{_PLAIN}:@/?]*)?"
)
_POINTER = r"(?!.*~(?![01]))(?:/.*)?"


def compile_pattern(source: str) -> Test:
    """Raises ExpressionError. Real documents hold patterns, such as `[\\w-.]`, that Unicode mode refuses."""
    from klaus.lang.regex.pattern import compile_regex

    try:
        return compile_regex(source, unicode=True).test
    except ExpressionError:
        # Outside Unicode mode a property escape would quietly mean the letter p.
        if re.search(r"\\[pP]\{", source):
            raise
        return compile_regex(source).test


def _matching(pattern: str) -> Callable[[], Test]:
    return lambda: re.compile(pattern, re.ASCII | re.DOTALL).fullmatch


def _moment(pattern: str) -> Callable[[], Test]:
    def build() -> Test:
        match = re.compile(pattern, re.ASCII).fullmatch
        has_date, has_time = _DATE in pattern, _TIME in pattern

        def test(text: str) -> bool:
            found = match(text)
            if found is None or (has_date and found["day"] > "28" and not _day_exists(found)):
                return False
            return not has_time or found["second"] != "60" or _ends_a_utc_day(found)

        return test

    return build


def _day_exists(date: re.Match[str]) -> bool:
    year, month = int(date["year"]), int(date["month"])
    is_leap = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    return int(date["day"]) <= (31, 28 + is_leap, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)[month - 1]


def _ends_a_utc_day(time: re.Match[str]) -> bool:
    """The only minute that can have a leap second."""
    clock, offset = time["clock"], time["offset"] or "+00:00"
    ahead = (int(offset[1:3]) * 60 + int(offset[4:])) * (1 if offset[0] == "+" else -1)
    return (int(clock[:2]) * 60 + int(clock[3:]) - ahead) % 1440 == 1439


def _is_ipv6(text: str) -> bool:
    from ipaddress import IPv6Address

    try:
        return IPv6Address(text).scope_id is None
    except ValueError:
        return False


def _is_regex(text: str) -> bool:
    try:
        compile_pattern(text)
    except ExpressionError:
        return False
    return True


STRING_FORMATS: dict[str, Callable[[], Test]] = {
    "date": _moment(_DATE),
    "time": _moment(_TIME),
    "date-time": _moment(f"{_DATE}[Tt]{_TIME}"),
    "duration": _matching(_DURATION),
    "email": _matching(_EMAIL),
    "hostname": _matching(_HOSTNAME),
    "ipv4": _matching(_IPV4),
    "ipv6": lambda: _is_ipv6,
    "uri": _matching(_SCHEME + _AFTER_SCHEME),
    "uri-reference": _matching(rf"(?:{_SCHEME}|(?![^/?#]*:)){_AFTER_SCHEME}"),
    "uuid": _matching(rf"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}"),
    "json-pointer": _matching(_POINTER),
    "relative-json-pointer": _matching(rf"(?:0|[1-9]\d*)(?:#|{_POINTER})"),
    "regex": lambda: _is_regex,
    "byte": _matching(r"[\w+/\r\n-]*={0,2}\s*"),
}
INTEGER_FORMATS = {"int32": 2**31, "int64": 2**63}


def has_format(value: Json, name: str) -> bool | None:
    """None for a value of a type that the format does not describe."""
    if name in INTEGER_FORMATS:
        limit = INTEGER_FORMATS[name]
        return is_integer(value) and -limit <= value < limit if is_number(value) else None
    return bool(_string_test(name)(value)) if isinstance(value, str) else None


@cache
def _string_test(name: str) -> Test:
    return STRING_FORMATS[name]()
