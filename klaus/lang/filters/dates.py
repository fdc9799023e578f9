"""Filters on ISO 8601 dates, and on timestamps in seconds or milliseconds."""

from __future__ import annotations

import re
import time

from klaus.core.clock import iso_time, parse_iso_time
from klaus.core.errors import ExpressionError
from klaus.core.values import plain_number, to_text
from klaus.lang.filters.filter import UnfitError
from klaus.lang.numbers import as_number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.values import Json

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
# As milliseconds, a smaller timestamp would lie before 1974.
_LARGEST_IN_SECONDS = 10**11
# Keeps a float that lies just below a whole millisecond from being cut down.
_HALF_A_MILLISECOND = 0.0005
_DATE_CODES = "YymdHIMSpbBaAjLs%"


def offset_seconds(offset: Json) -> float:
    text = to_text(offset)
    if not re.fullmatch(r"[+-]?(\d{1,12}(\.\d+)?(ms|[smhdw]))+", text):
        raise ExpressionError(f"filter \"shift\": \"{text}\" is not an offset such as '-2h' or '1d12h'")
    seconds = sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(r"([\d.]+)(ms|.)", text))
    return -seconds if text.startswith("-") else seconds


def shift(value: Json, offset: Json) -> Json:
    seconds = offset_seconds(offset)
    if isinstance(timestamp := plain_number(as_number(value)), int):
        return timestamp + round(seconds if abs(timestamp) < _LARGEST_IN_SECONDS else seconds * 1000)
    moment = parse_iso_time(text := to_text(value))
    if moment is None or not 0 <= moment + seconds < _LARGEST_IN_SECONDS:
        raise UnfitError("an ISO 8601 date or a timestamp that can be shifted")
    shifted = iso_time(moment + seconds + _HALF_A_MILLISECOND)
    return shifted[:10] if len(text) == 10 else shifted


def date_layout(layout: Json) -> str:
    """Only the codes that mean the same on every platform are allowed."""
    codes = re.findall("%(.?)", text := to_text(layout))
    if not codes or not all(code and code in _DATE_CODES for code in codes):
        known = " ".join(f"%{code}" for code in _DATE_CODES)
        raise ExpressionError(f'filter "formatDate": "{text}" is not a layout such as \'%Y-%m-%d\' (codes: {known})')
    return text


def format_date(value: Json, layout: Json) -> str:
    from datetime import datetime, timedelta

    milliseconds = _milliseconds(value)
    try:
        moment = (datetime(1970, 1, 1) + timedelta(milliseconds=milliseconds)).timetuple()
    except OverflowError:
        raise UnfitError("a date in the years 1 to 9999") from None
    own = {"%L": f"{milliseconds % 1000:03}", "%s": str(milliseconds // 1000)}
    return re.sub("%.", lambda code: own.get(code[0]) or time.strftime(code[0], moment), date_layout(layout))


def _milliseconds(value: Json) -> int:
    timestamp = as_number(value)
    if timestamp is not None and abs(float(timestamp)) < 1000 * _LARGEST_IN_SECONDS:
        return round(float(timestamp) * (1000 if abs(float(timestamp)) < _LARGEST_IN_SECONDS else 1))
    seconds = parse_iso_time(to_text(value))
    if seconds is None:
        raise UnfitError("an ISO 8601 date or a timestamp")
    return round(seconds * 1000)
