"""The variables that give a fresh value at each use."""

from __future__ import annotations

import os
import time

from klaus.core.clock import iso_time, new_uuid

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def _random_int() -> int:
    """Always nine digits, so that it suits a name as well as a 32-bit field."""
    return int.from_bytes(os.urandom(8), "big") % 900_000_000 + 100_000_000


def _random_word() -> str:
    """Six syllables, so that two runs hardly ever make the same name."""
    return "".join("bcdfghjklmnprstvz"[byte % 17] + "aeiou"[byte // 17 % 5] for byte in os.urandom(6))


# No other variable can have one of these names.
RESERVED: dict[str, Callable[[], str | int]] = {
    "newUuid": new_uuid,
    "newDate": lambda: iso_time(time.time()),
    "newTimestamp": lambda: int(time.time() * 1000),
}
# The others yield to a variable of the same name, which many flows already have.
BUILT_INS: dict[str, Callable[[], str | int]] = {
    **RESERVED,
    "randomInt": _random_int,
    "randomWord": _random_word,
    "randomEmail": lambda: f"{_random_word()}@example.com",
}
