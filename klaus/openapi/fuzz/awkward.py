"""Values that programs often mishandle, each with the words that a finding uses for it."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from klaus.core.values import Json

# These only trip up careless quoting. None of them does anything if it is run.
TEXTS = {
    "has accents": "Zoë Müßig ñ",
    "has Chinese and Arabic letters": "漢字 مرحبا",
    "has an emoji": "a😀",
    "has an apostrophe": "O'Neil",
    "has quotes and a backslash": 'a"b\\',
    "has a NUL character": "a\0b",
    "has control characters": "a\x01\x1b\x7fb",
    "has a line break": "a\r\nb\tc",
    "has spaces around it": "  a b ",
    "is in upper case": "İUPPER",
    "has format marks": "100%s %d %zz {0} {a} ${b}",
    "has pattern characters": "(a[*+?|^",
    "has markup": "<b>&amp;</i>",
    "has separators": "a/b,c;d:e=f#g.h@",
    "has invisible characters": "a\u200b\u202e\u0301\u2028\ufeff",
    "starts with a dash": "-a",
}
# The whole text matters here, so nothing is added to make it unique.
WHOLE_TEXTS = {
    "is blank": " ",
    "is one letter": "a",
    "looks like a number": "0",
    'is "null"': "null",
    "is a Unicode digit": "²",
}
LONG_TEXTS = (65, 256, 1100, 5000)
LONGEST_IN_A_URL = 1100

INTEGERS = (2, 10, 100, 256, 1000, 65536, 2**31 - 1, 2**31, 2**53 + 1, 2**63 - 1, 2**63, 10**20, -(2**31) - 1)
FRACTIONS = (0.1, 19.99, 0.005, 1e-9, 1e308, -1e308)

_DAYS = ("2024-02-29", "2030-12-31", "2031-01-31", "1969-12-31", "2038-01-20", "0001-01-01", "9999-12-31")
BY_FORMAT: dict[str, tuple[str, ...]] = {
    "date": _DAYS,
    "date-time": (
        *(f"{day}T23:59:59Z" for day in _DAYS),
        "2030-01-15T09:30:00+05:30",
        "2030-01-15T09:30:00-08:00",
        "2030-01-15T09:30:00.123456789Z",
        "0001-01-01T00:00:00+14:00",
    ),
    "time": ("00:00:00Z", "23:59:59.999+14:00"),
    "duration": ("PT0S", "P9999Y"),
    "uuid": ("00000000-0000-0000-0000-000000000000", "FFFFFFFF-FFFF-4FFF-BFFF-FFFFFFFFFFFF"),
    "uri": (
        "http://a.invalid",
        "https://a.invalid:99999/",
        "https://kim@a.invalid/%00?q=%ff#x",
        "ftp://a.invalid/",
    ),
    "byte": ("AA==", "/+8="),
}
# Each is wrong by any reading of the format.
BROKEN_FORMATS = {
    "date": ("2023-02-30", "2023-13-01", "not a date"),
    "date-time": ("2023-02-30T10:00:00Z", "2023-01-15T25:61:00Z", "not a date"),
    "time": ("25:61:00Z",),
    "email": ("not an address", "nobody"),
    "uuid": ("not-a-uuid",),
    "uri": ("not a uri",),
    "ipv4": ("999.1.1",),
    "ipv6": ("not:an:address",),
    "hostname": ("not a host!",),
    "duration": ("not a duration",),
}
# Wrong as well, but many servers read them on purpose.
LOOSE_FORMATS = {"date-time": ("2030-01-15T09:30:00", "2030-01-15"), "date": ("2030-1-5",), "byte": ("!",)}
MAILBOXES = ("first.last+tag", "O'Neil", "UPPER", "zoë")

# By the type that is wanted: values that no server could convert to it, and values that a lenient one does.
WRONG_TYPES: dict[str, tuple[tuple[Json, ...], tuple[Json, ...]]] = {
    "string": (({"a": 1}, [[1]]), (123, True)),
    "integer": (("abc", {"a": 1}, [[1]], 1.5), ("1", True)),
    "number": (("abc", {"a": 1}, [[1]]), ("1", True)),
    "boolean": (("abc", {"a": 1}), (1, "true")),
    "array": (({"a": 1},), ("abc", 123)),
    "object": ((123, [1]), ("abc",)),
}
MALFORMED_JSON = {"is cut short": '{"a": ', "is not JSON": "not json"}
ODD_JSON = {"is empty": "", "is deeply nested": "[" * 100 + "]" * 100}
