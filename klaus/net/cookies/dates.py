"""The date in a cookie's Expires attribute (RFC 6265, section 5.1.1), whose parts may come in any order."""

from __future__ import annotations

import re
from datetime import datetime, timezone

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DELIMITERS = r"[\t -/;-@\[-`{-~]+"
# A token is the first of these parts that it fits and that is still missing.
_PARTS = {
    "time": r"\d\d?:\d\d?:\d\d?(?!\d)",
    "day": r"\d\d?(?!\d)",
    "month": "|".join(_MONTHS),
    "year": r"\d{2,4}(?!\d)",
}
_EARLIEST_YEAR = 1601


def parse_cookie_date(text: str) -> float | None:
    """Seconds since the epoch. The time is UTC, whatever zone the text names."""
    found: dict[str, str] = {}
    for token in re.split(_DELIMITERS, text.lower()):
        for part, pattern in _PARTS.items():
            if part not in found and (match := re.match(pattern, token, re.ASCII)):
                found[part] = match[0]
                break
    if len(found) < len(_PARTS):
        return None
    year = int(found["year"])
    year += 2000 if year < 70 else 1900 if year < 100 else 0
    hour, minute, second = map(int, found["time"].split(":"))
    try:
        date = datetime(year, _MONTHS.index(found["month"]) + 1, int(found["day"]), hour, minute, second)
    except ValueError:
        return None
    return date.replace(tzinfo=timezone.utc).timestamp() if year >= _EARLIEST_YEAR else None
