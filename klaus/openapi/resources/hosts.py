"""Keeps real hosts out of the values that klaus makes up."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from klaus.openapi.samples.patterns import text_for

if TYPE_CHECKING:
    from klaus.core.values import Json

# The host of a URL or of an e-mail address, a text that is a host with a usual ending, and one kept for examples.
_HOST = re.compile(
    r"(?<=://)([^/@\s]*@)?[^/?#\s]+"
    r"|(?<=\w@)([\w-]+\.)+[A-Za-z]{2,}\b"
    r"|^([\w-]+\.)+(com|org|net|io|dev|cloud|edu|gov|internal|local)(?=:\d+$|/|$)"
    r"|\bexample\.(com|org|net)\b"
)
_IP_ADDRESS = re.compile(r"^\d{1,3}(\.\d{1,3}){3}(?=(:\d+)?$)")


def harmless(value: Json) -> Json:
    """With each host moved under .invalid, so that a server which follows it reaches nobody."""
    if type(value) is dict:
        return {key: harmless(item) for key, item in value.items()}
    if type(value) is list:
        return list(map(harmless, value))
    if type(value) is not str:
        return value
    return _IP_ADDRESS.sub("192.0.2.1", _HOST.sub("example.invalid", value))


def harmless_match(pattern: str, length: int, seed: int) -> str:
    """A text for a pattern. Where that asks for a real host, the text does not match, and the server may refuse it."""
    return str(harmless(text_for(pattern, length, seed)))
