"""What an unquoted scalar means in the core schema of YAML 1.2."""

from __future__ import annotations

import re

from klaus.core.values import parse_json_number, parse_number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.values import Json

# Python refuses to print longer integers.
_MAX_DIGITS = 3000

_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    # JSON has no place for these.
    **dict.fromkeys((".nan", ".NaN", ".NAN")),
    **dict.fromkeys(sign + word for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")),
}
_NUMBER = re.compile(
    r"([-+]?[0-9]+)|(0o[0-7]+|0x[0-9a-fA-F]+)|[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
).fullmatch
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?").fullmatch


def resolve(text: str) -> Json:
    """Raises ValueError for a number beyond the limits."""
    if text in _WORDS:
        return _WORDS[text]
    number = _NUMBER(text) if text[0] in "0123456789+-." else None
    if number is None:
        return text
    if len(text) > _MAX_DIGITS:
        raise ValueError(f"a number is longer than the limit of {_MAX_DIGITS} digits")
    if number[1]:
        return int(text)
    if number[2]:
        return int(text, 0)
    # A spelling that JSON does not have, such as `.5` or `+1.0`, could not be sent as typed.
    return parse_json_number(text) if _JSON_NUMBER(text) else parse_number(text)
