"""Strings and numbers that are likely to meet a schema's constraints, the plainest first."""

from __future__ import annotations

import math
from collections.abc import Iterator
from decimal import Decimal, DecimalException
from itertools import count
from typing import TYPE_CHECKING

from klaus.core.values import parse_number, to_decimal
from klaus.openapi.samples.patterns import MAX_LENGTH, text_for

if TYPE_CHECKING:
    from klaus.core.values import Number
    from klaus.openapi.samples.constraints import Constraints

# Each is filled with a number from 1 up. Hosts and addresses are those reserved for examples.
_FORMATS = {
    "date": "{year}-01-15",
    "date-time": "{year}-01-15T09:30:00Z",
    "time": "09:30:{second:02}Z",
    "duration": "P{n}D",
    "ipv4": "192.0.2.{n}",
    "ipv6": "2001:db8::{n}",
    "ipvanyaddress": "192.0.2.{n}",
    "byte": "ZXhhbXBsZTA{n}",
    "base64": "ZXhhbXBsZTA{n}",
    "password": "Example-pw-{n}",
    "phone": "+1202555010{n}",
    "color": "#00000{n}",
    "relative-json-pointer": "{n}",
    "name-email": "Example <user{n}@example.com>",
    **dict.fromkeys(("decimal", "int32", "int64", "uint64", "double", "float", "number"), "{n}"),
    **dict.fromkeys(("cidr", "ipv4network", "ipvanynetwork", "ipv4interface", "ipvanyinterface"), "192.0.2.{n}/32"),
    **dict.fromkeys(("email", "idn-email"), "user{n}@example.com"),
    **dict.fromkeys(("hostname", "idn-hostname"), "host{n}.example.com"),
    **dict.fromkeys(("uri", "url", "iri", "uri-template"), "https://example.com/{n}"),
    **dict.fromkeys(("uri-reference", "iri-reference", "json-pointer"), "/example/{n}"),
    **dict.fromkeys(("uuid", "guid"), "3fa85f64-5717-4562-b3fc-{n:012}"),
    **{f"uuid{version}": f"3fa85f64-5717-{version}562-b3fc-{{n:012}}" for version in range(1, 9)},
}


def strings(constraints: Constraints) -> Iterator[str]:
    least = int(min(max(constraints.each("minLength"), default=0), MAX_LENGTH))
    most = int(min([*constraints.each("maxLength"), MAX_LENGTH]))
    patterns = constraints.each("pattern")
    names = [*constraints.each("format"), *map(str, constraints.each("contentEncoding"))]
    shape = next((_FORMATS[name] for name in names if name in _FORMATS), None)
    for n in count(1):
        if shape:
            text = shape.format(n=n, year=2029 + n, second=(n - 1) % 60)
            yield text
            if not least <= len(text) <= most:
                yield text.replace("example", "example".ljust(7 + least - len(text), "x") if len(text) < least else "e")
        for pattern in patterns:
            text = text_for(pattern, min(max(least, 1) + (n - 1) // 2 % 16, most), n - 1)
            yield text
            if len(text) >= MAX_LENGTH // 10 and n > 1:
                return
            # What is not anchored may need more around it.
            if len(text) < least or shape:
                yield from (pad(max(least, len(text) + 1), "x") for pad in (text.ljust, text.rjust))
        if not shape:
            suffix = str(n) if n > 1 else ""
            yield ("example".ljust(least, "x")[: max(most - len(suffix), 0)] + suffix)[:most]


def numbers(constraints: Constraints, *, whole: bool, preferred: int) -> Iterator[Number]:
    lows = [to_decimal(each) for each in (*constraints.each("minimum"), *constraints.each("exclusiveMinimum"))]
    highs = [to_decimal(each) for each in (*constraints.each("maximum"), *constraints.each("exclusiveMaximum"))]
    try:
        step = _common_multiple([*map(to_decimal, constraints.each("multipleOf")), *[Decimal(1)] * whole])
        start = (min([max([Decimal(preferred), *lows]), *highs]) / step).to_integral_value()
        for distance in count():
            yield from (parse_number(str((start + offset) * step)) for offset in dict.fromkeys((distance, -distance)))
            if distance == 1 and lows and highs:
                yield parse_number(str((max(lows) + min(highs)) / 2))
    except (DecimalException, ValueError):
        return  # Bounds of thousands of digits.


def _common_multiple(divisors: list[Decimal]) -> Decimal:
    ratios = [divisor.as_integer_ratio() for divisor in divisors] or [(1, 1)]
    return Decimal(math.lcm(*(top for top, _ in ratios))) / math.gcd(*(bottom for _, bottom in ratios))
