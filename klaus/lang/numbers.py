"""Numbers that arrive as text: headers, CSV cells and rendered templates."""

from __future__ import annotations

import re

from klaus.core.values import is_number, parse_number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.values import Json, Number


def as_number(value: Json) -> Number | None:
    if is_number(value):
        return value
    if isinstance(value, str) and re.fullmatch(r"[+-]?[0-9]{1,400}(\.[0-9]+)?([eE][+-]?[0-9]{1,4})?", value.strip()):
        return parse_number(value.strip())
    return None
