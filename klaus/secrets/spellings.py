"""The forms in which a secret can recur in a request or a response."""

from __future__ import annotations

import json
import re
from binascii import b2a_base64
from functools import lru_cache

from klaus.core.values import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_UNCHANGED_BY_ESCAPING = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
_SHORTEST_IN_BASE64 = 6
# Longer ones are documents and key files, which nobody puts in a URL or a page.
_LONGEST_IN_EVERY_FORM = 10_000


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _base64_at(offset: int) -> Callable[[str], str]:
    """The characters of a longer base64 text that depend on the secret alone, when it starts `offset` bytes in."""

    def spell(secret: str) -> str:
        data = bytes(offset) + _bytes(secret)
        return b2a_base64(data)[(0, 2, 3)[offset] : len(data) * 4 // 3].decode()

    return spell


def _percent(text: str, kept: str) -> str:
    if text.isascii():
        # Far quicker than `quote`, which looks at each character in Python.
        for character in sorted(set(text).difference(_UNCHANGED_BY_ESCAPING, "~", kept), key="%".__ne__):
            text = text.replace(character, f"%{ord(character):02X}")
        return text
    from urllib.parse import quote

    return quote(_bytes(text), safe=kept)


def _json(text: str) -> str:
    return quoted(text)[1:-1]


def _unicode_escapes(text: str, characters: str, digits: str) -> str:
    """JSON in ASCII that also escapes `characters`, as Go and .NET write it."""
    escaped = json.dumps(text)[1:-1]
    if digits.isupper() and "\\u" in escaped:
        escaped = re.sub(r"(?<=\\u)\w{4}", lambda code: code[0].upper(), escaped)
    for character in characters:
        escaped = escaped.replace(_json(character), f"\\u{ord(character):{digits}}") if character in text else escaped
    return escaped


def _lower_hex(text: str) -> str:
    first, *escapes = text.split("%")
    return "%".join([first, *(escape[:2].lower() + escape[2:] for escape in escapes)])


_BASE64 = {f"base64+{offset}": _base64_at(offset) for offset in range(3)}
_ESCAPES: dict[str, Callable[[str], str]] = {
    "json": _json,
    "json-slash": lambda text: _json(text).replace("/", "\\/"),
    "json-ascii": lambda text: _unicode_escapes(text, "", "04x"),
    "json-ascii-slash": lambda text: _unicode_escapes(text, "", "04x").replace("/", "\\/"),
    "json-html": lambda text: _unicode_escapes(text, "<>&", "04x"),
    "json-html-upper": lambda text: _unicode_escapes(text, "<>&'\"+`", "04X"),
    "percent": lambda text: _percent(text, ""),
    "percent-lower": lambda text: _lower_hex(_percent(text, "")),
    "percent-path": lambda text: _percent(text, "/"),
    "component": lambda text: _percent(text, "!*'()"),
    "uri": lambda text: _percent(text, "!*'();/?:@&=+$,#"),
    "url-path": lambda text: _percent(text, "!*'();/:@&=+$,%[]|^"),
    "url-query": lambda text: _percent(text, "!*();/?:@&=+$,%[]|^`{}\\"),
    "form": lambda text: _percent(text, "* ").replace(" ", "+").replace("~", "%7E"),
    "form-rfc": lambda text: _percent(text, " ").replace(" ", "+"),
    "html": lambda text: text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace('"', "&quot;"),
    "latin-1": lambda text: _bytes(text).decode("latin-1"),
}
_QUOTED = "+json"
_OTHER_FORMS = {" ": [r"\+"], "&": ["&amp;"], "<": ["&lt;"], ">": ["&gt;"], '"': ["&quot;"], "'": ["&apos;"]}


@lru_cache(maxsize=64)
def spellings(secret: str) -> dict[str, str]:
    """Each distinct spelling of the secret, with the name of its form. Every row of a run asks for the same few."""
    forms = {secret: "raw"}
    if secret.strip(_UNCHANGED_BY_ESCAPING):
        for form in _ESCAPES if len(secret) <= _LONGEST_IN_EVERY_FORM else ("json", "json-slash", "percent"):
            forms.setdefault(_ESCAPES[form](secret), form)
        # JSON text is itself quoted in an event's data, in a message, and in the line that stores them.
        for _ in range(2):
            for spelling, form in [pair for pair in forms.items() if "\\" in pair[0] or '"' in pair[0]]:
                forms.setdefault(_json(spelling), form + _QUOTED)
    if len(secret) >= _SHORTEST_IN_BASE64:
        for form, escape in _BASE64.items():
            forms.setdefault(escape(secret), form)
    return forms


def anchor(secret: str) -> str | None:
    """The longest part that no escaping changes, if the secret has other parts."""
    if len(secret) > _LONGEST_IN_EVERY_FORM or not secret.strip(_UNCHANGED_BY_ESCAPING):
        return None
    return max(re.findall("[A-Za-z0-9]+", secret), key=len, default="")


def any_escaping(secret: str) -> re.Pattern[str]:
    """Servers escape what they echo in their own ways, so each character may have any of its forms."""

    def forms(character: str) -> str:
        if character.isascii() and character.isalnum():
            return character
        units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
        escapes = [
            "".join(f"%(?:25)?{byte:02x}" for byte in _bytes(character)),
            "".join(rf"\\+u{each}" for each in units),
        ]
        escapes += [f"&#0*{ord(character)};", f"&#x0*{ord(character):x};", *_OTHER_FORMS.get(character, ())]
        return rf"(?:(?i:{'|'.join(escapes)})|\\{{0,7}}{re.escape(character)})"

    return re.compile("".join(map(forms, secret)))


def spell(secret: str, form: str) -> str:
    """The secret in a form that `spellings` named."""
    if form.endswith(_QUOTED):
        return _json(spell(secret, form.removesuffix(_QUOTED)))
    escape = _ESCAPES.get(form) or _BASE64.get(form)
    return escape(secret) if escape else secret
