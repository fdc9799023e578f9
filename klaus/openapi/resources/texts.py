"""Texts that look as a field's name and format suggest, that are unique, and that name no real host."""

from __future__ import annotations

import re
from itertools import islice
from typing import TYPE_CHECKING

from klaus.openapi.resources.calls import UNIQUE_DIGITS, Unique
from klaus.openapi.resources.names import has_word, plain, words

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from klaus.core.values import Json
    from klaus.openapi.samples.constraints import Constraints

_URL = Unique("https://host", ".invalid/path")
_UUID = Unique("3fa85f64-5717-4562-b3fc-000")
_BY_FORMAT: dict[str, Json] = {
    **dict.fromkeys(("uri", "url", "iri"), _URL),
    **dict.fromkeys(("uuid", "uuid4", "guid"), _UUID),
    **dict.fromkeys(("hostname", "idn-hostname"), Unique("host", ".invalid")),
    "password": Unique("Pw-", "-xQ!"),
}
_HOST_WORDS = ("host", "domain", "fqdn")
# By the last word of a field's name.
_BY_WORD: dict[str, Json] = {
    **dict.fromkeys(("url", "uri", "website", "homepage", "link", "callback", "webhook", "endpoint", "addr"), _URL),
    **dict.fromkeys(_HOST_WORDS, _BY_FORMAT["hostname"]),
    **dict.fromkeys(("password", "passphrase"), _BY_FORMAT["password"]),
    **dict.fromkeys(("color", "colour"), "#3366cc"),
    **dict.fromkeys(("phone", "mobile"), Unique("+1202555", width=4)),
    **dict.fromkeys(("language", "locale", "lang"), "en"),
    **dict.fromkeys(("zip", "postcode", "zipcode"), "10115"),
    **dict.fromkeys(("at", "timestamp"), "2030-01-15T09:30:00Z"),
    **dict.fromkeys(("uuid", "guid"), _UUID),
    "date": "2030-01-15",
    "currency": "EUR",
    "country": "DE",
    "timezone": "UTC",
    "version": Unique("1.0.", width=4),
}


def texts_for(
    constraints: Constraints, name: str, mail_domain: str, offered: Sequence[str], samples: Iterator[Json]
) -> Iterator[Json]:
    """The likeliest first. `offered` are the document's examples, and `samples` are made from the schemas."""
    formats, last = constraints.each("format"), words(name)[-1:] or ("text",)
    if "email" in formats or "idn-email" in formats or last[0] in ("email", "mail"):
        yield Unique("user", f"@{mail_domain}")
    yield from (_BY_FORMAT[each] for each in formats if each in _BY_FORMAT)
    if has_word(name, "base", "64") or any("base64" in str(each).lower() for each in constraints.each("description")):
        yield "ZXhhbXBsZQ=="
    if any(each not in _BY_FORMAT and each not in ("string", "text") for each in formats):
        return
    if last[0] in _BY_WORD:
        yield _BY_WORD[last[0]]
    if plain(name).endswith(("hostname", "domainname")):
        yield _BY_FORMAT["hostname"]
    if any("http" in pattern for pattern in constraints.each("pattern")):
        yield _URL
    for text in offered:
        yield from _with_digits(text)
    most = int(min(constraints.each("maxLength"), default=1000))
    stem = re.sub("[^a-z]", "", last[0]) or "text"
    width = min(UNIQUE_DIGITS, max(most - 1, 1))
    least = int(min(max(constraints.each("minLength"), default=0), 1000))
    yield Unique(stem.ljust(least - width, "x")[: most - width], width=width)
    for pattern in constraints.each("pattern"):
        for sample in islice(samples, 1):
            yield from _with_digits(sample) if type(sample) is str else ()
        yield Unique("", width=min(max(least, 10), most), pattern=pattern)


def names_a_host(constraints: Constraints, name: str) -> bool:
    return has_word(name, *_HOST_WORDS) or "hostname" in constraints.each("format")


def _with_digits(text: str) -> Iterator[Unique]:
    """Ways to make a text unique and keep its look."""
    if ".invalid" in text:
        before, ending, after = text.partition(".invalid")
        yield Unique(before, ending + after)
        return
    if runs := list(re.finditer(r"\d{3,}", text)):
        run = max(runs, key=lambda each: len(each[0]))
        width = min(len(run[0]), UNIQUE_DIGITS)
        yield Unique(text[: run.end() - width], text[run.end() :], width)
    yield from (Unique(text, width=width) for width in (UNIQUE_DIGITS, 4))
