"""Timestamps and ids, without the import cost of datetime and uuid."""

from __future__ import annotations

import os
import time
from functools import lru_cache


@lru_cache(maxsize=2)
def _whole_seconds(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))


def iso_time(epoch_seconds: float) -> str:
    """ISO 8601 in UTC, with milliseconds."""
    return _iso_time(int(epoch_seconds * 1000))


@lru_cache(maxsize=32)
def _iso_time(epoch_ms: int) -> str:
    seconds, milliseconds = divmod(epoch_ms, 1000)
    return f"{_whole_seconds(seconds)}.{milliseconds:03}Z"


def parse_iso_time(text: str) -> float | None:
    """Epoch seconds of an ISO 8601 date or date-time, which is in UTC unless it says otherwise."""
    import re
    from datetime import datetime, timezone

    parts = re.fullmatch(r"(\d{4}-\d\d-\d\d)(?:[Tt ](\d\d:\d\d(?::\d\d)?)(\.\d+)?(?:[Zz]|([+-]\d\d):?(\d\d))?)?", text)
    if not parts:
        return None
    day, clock, fraction, zone_hours, zone_minutes = parts.groups()
    zone = f"{zone_hours}:{zone_minutes}" if zone_hours else ""
    try:
        moment = datetime.fromisoformat(f"{day}T{clock or '00:00'}{zone}")
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp() + float(fraction or 0)


def new_uuid() -> str:
    digits = os.urandom(16).hex()
    variant = "89ab"[int(digits[16], 16) & 3]
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-{variant}{digits[17:20]}-{digits[20:]}"
