"""Where credentials stand: which names they go by, and where their values are in a text."""

from __future__ import annotations

import json
import re
from functools import cache, lru_cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    Span = tuple[int, int]
    # Where a value is, and the value with its escapes undone.
    Place = tuple[int, int, str]

# Names are compared in lower case, without separators.
_TOKEN_KINDS = (
    "access refresh id auth api bearer session security private personalaccess oauth jwt csrf xsrf csrfmiddleware "
    "authenticity authorization authentication client user app bot secret reset verification registrationaccess"
)
_KEY_KINDS = "access secret auth app client session signing encryption license master subscription functions"
_NAMES = frozenset(
    [kind + "token" for kind in ("", *_TOKEN_KINDS.split())]
    + [kind + "key" for kind in _KEY_KINDS.split()]
    + ["pass", "pwd", "passcode", "password1", "password2", "passwordconfirm", "passwordconfirmation"]
    + ["authorization", "proxyauthorization", "cookie", "setcookie", "bearer", "jwt", "credential", "credentials"]
    + ["sessionid", "jsessionid", "phpsessid", "xamzsignature", "xamzcredential"]
)
_ENDINGS = ("password", "passwd", "passphrase", "secret", "apikey", "privatekey", "secretkey", "secretaccesskey")
_ENDINGS_OF_HEADERS = ("token", "authorization", "subscriptionkey", "accesskey", "authkey")
_CURSOR_WORDS = ("page", "next", "continuation", "cursor", "sync", "idempotency")
# Every name above holds one of these: key, token or cookie; pwd or jwt; authorization or x-amz-; bearer; secret or
# credential; pass or sess. Each starts with a literal, which `re` finds far faster than it tries alternatives.
_CLUES = [
    re.compile(clue).search
    for clue in ("k(?:e[yn]|ie)", "w[dt]", "z(?:at|-)", "bearer(?! )", "cre[td]", "ss(?:(?<=pass)|(?<=sess))")
]
_DESCRIPTIVE_KEYS = ("name", "ref", "pattern", "address", "type", "format")
_COOKIE_HEADERS = ("cookie", "set-cookie")


@lru_cache(maxsize=4096)
def is_credential_name(name: str) -> bool:
    """For a header, a JSON member, a form field or a query parameter. `user[password]` goes by its last part."""
    lower = name.lower().rstrip("]").rpartition("[")[2].rpartition(".")[2]
    bare = lower.replace("-", "").replace("_", "")
    if bare in _NAMES or bare.endswith(_ENDINGS):
        return True
    if lower.startswith("x-") and bare[1:] in _NAMES:
        return True
    return "-" in lower and bare.endswith(_ENDINGS_OF_HEADERS) and not any(word in bare for word in _CURSOR_WORDS)


def secret_parts(name: str, value: str) -> list[Span]:
    """The parts of a credential's value to hide: not the scheme of an Authorization, nor the names of cookies."""
    lower = name.lower()
    if lower in _COOKIE_HEADERS:
        # In Set-Cookie, what follows a semicolon is an attribute; a comma starts the next cookie.
        start = "(?:^|;)" if lower == "cookie" else "(?:^|,)"
        cookies = re.finditer(start + r'\s*[^\s=;,]+=[\\"]*([^;,"\\]*(?:(?:,(?! )|\\(?!\\*"))[^;,"\\]*)*)', value)
        return [cookie.span(1) for cookie in cookies if cookie[1]] if "=" in value else [(0, len(value))]
    scheme, space, rest = value.partition(" ")
    if rest and (lower.endswith("authorization") or scheme == "Bearer") and len(scheme) <= 20:
        return [(len(scheme + space), len(value))]
    return [(0, len(value))] if value else []


def find_places(text: str) -> list[Place]:
    """The values of credentials in JSON (also inside JSON strings), query strings, forms, HTML and URLs."""
    # The dotted capital I is the one letter whose lower case is longer, which would shift positions.
    lower = text.replace("\u0130", "i").lower()
    places = list(_userinfo(text)) if "@" in text else []
    seen = set()
    for find_clue in _CLUES:
        position = 0
        while clue := find_clue(lower, position):
            position = clue.end()
            rest = _rest_of_name().match(lower, position)
            if rest and (end := rest.start(1)) not in seen:
                seen.add(end)
                name = _name_ending_at(text, clue.start(), end)
                if is_credential_name(name) and (found := _values_after(text, name, rest)):
                    places += found
                    # A name inside a parameter's value is part of that value.
                    position = found[0][1] if len(found) == 1 and found[0][0] == rest.end() else position
    return places


@cache
def _rest_of_name() -> re.Pattern[str]:
    """With the separator that leads to the value."""
    already_masked = r'(?!":"(?:bearer |basic )?\*\*\*")'
    return re.compile(
        r"[\w-]{0,24}" + already_masked + r'(\\*"\s*:\s*|: ?(?=\\*")|(?:]|%5d)?=|%(?:25)?3d|"\r\n\r\n|]?\\*["\'][ />])'
    )


_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"


def _name_ending_at(text: str, clue: int, end: int) -> str:
    before = text[max(0, clue - 60) : clue]
    outside = before.rstrip(_NAME_CHARACTERS)
    # The tail of an escape such as \n, \u0026 or %5B is not part of the name.
    escape = (4 if before.startswith("25", len(outside)) else 2) if outside.endswith("%") else 0
    if outside.endswith("\\"):
        escape = 5 if before.startswith("u00", len(outside)) else 1
    return before[len(outside) + escape :] + text[clue:end]


def _values_after(text: str, name: str, match: re.Match[str]) -> list[Place]:
    separator, start = match[1], match.end()
    if separator.endswith("="):
        return _parameter(text, start)
    if separator.endswith("3d"):
        return _encoded_parameter(text, start)
    if separator[-1] in " />" and ":" not in separator:
        return _attribute(text, start)
    if ":" not in separator:
        end = text.find("\r\n--", start)
        return [(start, end, text[start:end])] if end > start else []
    return _member(text, name, separator, start)


def _member(text: str, name: str, separator: str, start: int) -> list[Place]:
    # A GraphQL argument has no quotes round its name.
    opening = separator if '"' in separator else text[start : start + 40]
    quote = opening[: opening.find('"') + 1] or '"'
    if text.startswith(quote, start):
        start += len(quote)
        value = text[start : _closing_quote(text, start, quote)]
        return [(start + a, start + b, _unescape(value[a:b], quote)) for a, b in secret_parts(name, value)]
    if text.startswith(("[", "{"), start):
        return list(_tokens_inside(text, start, quote))
    number = re.compile(r"-?\d[\d.eE+-]*").match(text, start)
    # A number under "pass" counts tests.
    return [(start, number.end(), number[0])] if number and name.lower() != "pass" else []


def _parameter(text: str, start: int) -> list[Place]:
    from urllib.parse import unquote_plus

    value = re.compile(r"""(?:[^&\s"'<>;#,\\]|\\/|'(?=\w)|,(?![\w-]+=))+""").match(text, start)
    return [(start, value.end(), unquote_plus(value[0].replace("\\/", "/")))] if value else []


def _encoded_parameter(text: str, start: int) -> list[Place]:
    """In a URL that is itself the value of a parameter."""
    value = re.compile(r"(?:[\w.~-]|%(?!(?:25)?2[36]))+").match(text, start)
    return [(start, value.end(), value[0])] if value else []


def _attribute(text: str, inside: int) -> list[Place]:
    """The value of an HTML form field or meta element, given a position just after its name."""
    start = text.rfind("<", max(0, inside - 4000), inside)
    end = text.find(">", max(start, 0), inside + 4000)
    tag = text[start:end] if 0 <= start < inside - 1 <= end else ""
    value = re.match(r"""(?is)<(?:input|meta)\b.*?[ n\t\n](?:value|content)=\\*["']((?:[^"'\\]|\\/)+)""", tag)
    if not value:
        return []
    from html import unescape

    return [(start + value.start(1), start + value.end(1), unescape(value[1].replace("\\/", "/")))]


def _closing_quote(text: str, start: int, quote: str) -> int:
    """`quote` is the opening one, with the backslashes that its depth of nesting gives it."""
    end = start
    while (end := text.find('"', end)) >= 0:
        first_backslash = end
        while first_backslash > start and text[first_backslash - 1] == "\\":
            first_backslash -= 1
        if (end - first_backslash) % (2 * len(quote)) == len(quote) - 1:
            return end - len(quote) + 1
        if end - first_backslash < len(quote) - 1:
            return first_backslash
        end += 1
    return len(text)


def _unescape(value: str, quote: str) -> str:
    try:
        for _ in range(len(quote).bit_length() if "\\" in value else 0):
            value = json.loads(f'"{value}"')
    except ValueError:
        pass
    return value


def _tokens_inside(text: str, start: int, quote: str) -> Iterator[Place]:
    """A list or object under a credential's name may hold prose or metadata, so only what looks like a token counts."""
    depth = 0
    position = start
    key = ""
    punctuation = re.compile(r'[\[\]{}]|\\*"')
    while (found := punctuation.search(text, position, start + 20_000)) and found[0] in (quote, *"[]{}"):
        position = found.end()
        if found[0] == quote:
            end = _closing_quote(text, position, quote)
            value = _unescape(text[position:end], quote)
            if text.startswith(":", end + len(quote)):
                key = value.lower()
            elif value and (key == "value" or (_is_like_a_token(value) and not key.endswith(_DESCRIPTIVE_KEYS))):
                yield position, end, value
            position = end + len(quote)
        else:
            depth += 1 if found[0] in "[{" else -1
            if not depth:
                return


def _is_like_a_token(value: str) -> bool:
    return bool(re.fullmatch(r"(?=.*\d)(?!\d{4}-\d\d-\d\d|https?:)\S{8,}", value))


def _userinfo(text: str) -> Iterator[Place]:
    if "://" not in text:
        return
    for match in re.finditer(r'://([^/?#\s"\\:@]*)(?::([^/?#\s"\\]*))?@', text):
        from urllib.parse import unquote

        if is_secret_username(match[1], match[2] or ""):
            yield (*match.span(1), unquote(match[1]))
        if match[2]:
            yield (*match.span(2), unquote(match[2]))


def is_secret_username(username: str, password: str) -> bool:
    """Some APIs take their key as the user name, with a token password or none."""
    return bool(username) and (len(password) <= 1 or (len(username) >= 20 and "@" not in username))
