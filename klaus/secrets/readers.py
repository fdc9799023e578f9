"""Reads a credential's value out of a text, given where its name is. There is a reader for each syntax."""

from __future__ import annotations

import json
import re

from klaus.secrets import policy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    # Where a value is, the value with its escapes undone, and the name that it goes by.
    Place = tuple[int, int, str, str]

# How far from a name its tag or object may reach.
_REACH = 4000
_DEEPEST_INSIDE = 6
_LONGEST_PASSWORD = 400
_SURE_HOST = r"[\w.-]+:\d+|[\d.]{7,15}|localhost|\[[\da-fA-F:]+](?::\d+)?"
_HOST_ENDS = r"""(?![^/?#\s\\"'<>,;)])"""
# What follows the first colon is prose if it starts with a space. It is a port if it looks like one, unless an
# unmistakable host comes after an "@".
_NO_PORT = rf"""(?! )(?!(?:\d+|\*\*\*)(?![^/?\s\\"'<>,;)])(?![^\s"@]{{0,100}}@(?:{_SURE_HOST}){_HOST_ENDS}))"""
# Most URLs in a body end at a quote with no "@" before it, which is quick to see.
_HAS_AT = r"""(?![^"@]{0,700}(?<!\\)")"""
_USERINFO = rf"""://{_HAS_AT}(?:(?P<key>[^/?#\s"\\:@]+)@(?![\w.-]+:[^/\s"]*@)|([^/?#\s"\\:\[]{{0,300}}):{_NO_PORT})"""
_HEADING = r'\\?"?\w[\w .-]{0,80}\\?"?'
# A cell of CSV, quoted or not, and what ends a row.
_CELL = (r'"(?:[^"]|"")*"|[^,"\r\n]*', r"\r?\n|\Z")
_CELL_IN_JSON = (r'\\"(?:[^"\\]|\\[^"]|\\"\\")*\\"|(?:[^,"\\]|\\[^"rn])*', r'(?:\\r)?\\n|(?=")')

# Each reader takes the text, the name, where the name ends and where its value starts.


def _member(text: str, name: str, name_end: int, start: int) -> list[Place]:
    quote = text[name_end : text.find('"', name_end) + 1]
    if text.startswith(quote, start):
        return _string(text, name, start + len(quote), quote)
    if text.startswith(("[", "{"), start):
        return list(_inside(text, name, start, quote))
    number = re.compile(r"-?\d[\d.eE+-]*").match(text, start)
    # A number under "pass" counts tests.
    return [(*number.span(), number[0], name)] if number and name.lower() != "pass" else []


def _assignment(text: str, name: str, name_end: int, start: int) -> list[Place]:
    """An XML attribute, a GraphQL argument, or a line of code or configuration."""
    # After an empty parameter, the quote closes the attribute that holds the URL.
    if _before(text, name, name_end).endswith(("?", "&", "&amp;")):
        return []
    if text[start] not in "'`":
        quote = text[start : text.find('"', start) + 1]
        return _string(text, name, start + len(quote), quote)
    value = re.compile(rf"[^{text[start]}\n]{{1,{_REACH}}}(?={text[start]})").match(text, start + 1)
    return _parts(name, start + 1, value[0]) if value else []


def _parameter(text: str, name: str, name_end: int, start: int) -> list[Place]:
    """In a query, a form or a connection string."""
    from urllib.parse import unquote, unquote_plus

    value = re.compile(r"""(?:[^&\s"'`<>;#,\\]|\\/|'(?=\w)|,(?![\w-]+=))+""").match(text, start)
    if not value:
        return []
    # A key in base64 keeps its plus signs in a connection string.
    decode = unquote if value[0].endswith("=") or text.startswith(";", value.end()) else unquote_plus
    return [(*value.span(), decode(value[0].replace("\\/", "/")), name)]


def _encoded(text: str, name: str, name_end: int, start: int) -> list[Place]:
    """In a URL that is itself the value of a parameter."""
    value = re.compile(r"(?:[\w.~-]|%(?!(?:25)?2[36]))+").match(text, start)
    return [(*value.span(), value[0], name)] if value else []


def _part(text: str, name: str, name_end: int, start: int) -> list[Place]:
    """A field of a multipart body."""
    end = re.compile(r"(?:\\+r|\r)?(?:\\+n|\n)--|\Z").search(text, start, start + _REACH)
    is_field = re.search(r'name=\\*"$', _before(text, name, name_end))
    return _parts(name, start, text[start : end.start()]) if end and is_field else []


def _label(text: str, name: str, name_end: int, start: int) -> list[Place]:
    """The name is itself a value, and the credential stands beside it."""
    if re.search(r'(?i)"(?:name|key)\\*"\s*:\s*\\*"$', _before(text, name, name_end)):
        return _beside_in_object(text, name, name_end)
    return _beside_in_tag(text, name, start) or _column(text, name, name_end, start)


def _beside_in_object(text: str, name: str, inside: int) -> list[Place]:
    """As in {"name": "password", "value": ...}."""
    start, end = text.rfind("{", max(0, inside - _REACH), inside), text.find("}", inside, inside + _REACH)
    value = re.compile(r'"[Vv]alue(\\*")\s*:\s*').search(text, start, end) if 0 <= start < end else None
    return _member(text, name, value.start(1), value.end()) if value else []


def _beside_in_tag(text: str, name: str, inside: int) -> list[Place]:
    """As in an HTML form field, a meta element, or <add key="password" value="..."/>."""
    start = text.rfind("<", max(0, inside - _REACH), inside)
    end = text.find(">", max(start, 0), inside + _REACH)
    tag = text[start:end] if 0 <= start < inside - 1 <= end else ""
    value = re.match(r"""(?is)<(?!option|button)\w.*?[ n\t\n](?:value|content)=\\*["']((?:[^"'\\]|\\/)+)""", tag)
    return [(start + value.start(1), start + value.end(1), _from_markup(value[1]), name)] if value else []


def _element(text: str, name: str, name_end: int, start: int) -> list[Place]:
    if not re.search(r"<(?:[\w.-]+:)?$", _before(text, name, name_end)):
        return []
    value = re.compile(r"<!\[CDATA\[((?:[^\]<]|<(?!!\[)|](?!]>))+)]]>|([^<]+)(?=<\\*/)").match(text, start)
    if not value or not value.lastindex:
        return []
    # Space around the value is layout, also where JSON has escaped it.
    layout = re.compile(r"(?:\s|\\+[nrt])*").match(text, value.start(value.lastindex), value.end(value.lastindex))
    start = layout.end() if layout else start
    content = text[start : value.end(value.lastindex)].rstrip(" \t\r\n")
    while content.endswith(("\\n", "\\r", "\\t")):
        content = content[:-1].rstrip("\\").rstrip(" ")
    return [(start + a, start + b, _from_markup(content[a:b]), of) for a, b, of in policy.secret_parts(name, content)]


def _line(text: str, name: str, name_end: int, start: int) -> list[Place]:
    """Without quotes, as in echoed headers, YAML or INI. Prose has colons too, so there the value must hold a digit."""
    starts_line = re.search(r"(?:^|\n|\\n)[ >-]*$", _before(text, name, name_end))
    if starts_line and name.lower().endswith(("authorization", "cookie")):
        value = re.compile(r'[^\r\n"\\]+').match(text, start)
    else:
        value = re.compile(r'[^\s"\\]+(?=\r|\n|\\[rn]|\Z)').match(text, start) if starts_line else None
        value = value or re.compile(r"(?=[\w.~+/=!@#$%*-]{0,99}\d)[\w.~+/=!@#$%*-]{6,}(?![\w.(\[:])").match(text, start)
    return _parts(name, start, value[0]) if value else []


def _column(text: str, name: str, name_end: int, start: int) -> list[Place]:
    """The name stands in the first line of CSV, which is the whole text or a JSON string."""
    rest = re.compile(rf'\\?"?((?:,{_HEADING})*)(?:\r?\n|((?:\\r)?\\n))').match(text, name_end)
    if not rest:
        return []
    opening = text.rfind(':"', max(0, name_end - _REACH), name_end) + 2 if rest[2] else 0
    before = re.compile(rf'\ufeff?((?:{_HEADING},)*)\\?"?').fullmatch(text, opening, name_end - len(name))
    if not before or not (before[1] or rest[1]):
        return []
    cell, line_end = _CELL_IN_JSON if rest[2] else _CELL
    left, right = before[1].count(","), rest[1].count(",")
    row = re.compile(rf"(?:(?:{cell}),){{{left}}}({cell})(?:,(?:{cell})){{{right}}}(?:{line_end})")
    places, position = [], rest.end()
    while found := row.match(text, position):
        quote = len(found[1]) - len(found[1].lstrip("\\")) + 1 if found[1].startswith(('"', '\\"')) else 0
        places += _parts(name, found.start(1) + quote, found[1][quote : len(found[1]) - quote])
        position = found.end()
    return places


READERS = {
    "member": _member,
    "assignment": _assignment,
    "parameter": _parameter,
    "encoded": _encoded,
    "part": _part,
    "label": _label,
    "element": _element,
    "line": _line,
    "column": _column,
}


def _before(text: str, name: str, name_end: int) -> str:
    return text[max(0, name_end - len(name) - 40) : name_end - len(name)]


def _parts(name: str, start: int, value: str, quote: str = '"') -> list[Place]:
    return [(start + a, start + b, unescaped(value[a:b], quote), of) for a, b, of in policy.secret_parts(name, value)]


def _string(text: str, name: str, start: int, quote: str) -> list[Place]:
    return _parts(name, start, text[start : _closing_quote(text, start, quote)], quote)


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


def unescaped(value: str, quote: str) -> str:
    try:
        for _ in range(len(quote).bit_length() if "\\" in value else 0):
            value = json.loads(f'"{value}"')
    except ValueError:
        pass
    return value


def _from_markup(value: str) -> str:
    from html import unescape

    return unescape(unescaped(value, '"'))


def _inside(text: str, name: str, start: int, quote: str) -> Iterator[Place]:
    """The strings of a list or object."""
    depth = 0
    position = start
    member = ""
    punctuation = re.compile(r'[\[\]{}]|\\*"')
    while (found := punctuation.search(text, position, start + 20_000)) and found[0] in (quote, *"[]{}"):
        position = found.end()
        if found[0] == quote:
            end = _closing_quote(text, position, quote)
            value = unescaped(text[position:end], quote)
            if text.startswith(":", end + len(quote)):
                member = value
            elif policy.is_secret_inside(name, member, value):
                yield position, end, value, name
            position = end + len(quote)
        else:
            depth += 1 if found[0] in "[{" else -1
            if not 0 < depth <= _DEEPEST_INSIDE:
                return


def in_userinfo(text: str) -> Iterator[Place]:
    """A password may hold any character, even one that makes its URL invalid."""
    end = 0
    for url in re.finditer(_USERINFO, text):
        if url.start() < end or not (url["key"] or "@" in text[url.end() : url.end() + _LONGEST_PASSWORD]):
            continue
        from urllib.parse import unquote

        group = 1 if url["key"] else 2
        start, end = url.end(), url.end() if url["key"] else _end_of_password(text, url.end())
        if end < 0:
            continue
        if policy.is_secret_username(url[group], text[start:end]):
            yield (*url.span(group), unquote(url[group]), "api key")
        if end > start:
            yield start, end, unquote(unescaped(text[start:end], '"')), "password"


def _end_of_password(text: str, start: int) -> int:
    """Where the "@" is that ends a password, which may hold others; -1 if there is none."""
    line = re.split(r'\n|\\n|(?<!\\)"', text[start : start + _LONGEST_PASSWORD], maxsplit=1)[0]
    in_first_word = line.partition(" ")[0].rfind("@")
    # The first "@" before what is clearly a host wins over a later one in the path.
    host = re.search(rf"@(?:[\w-]+(?:\.[\w-]+)+(?::\d+)?|{_SURE_HOST}){_HOST_ENDS}", line)
    if host and not 0 <= in_first_word < host.start():
        return start + host.start()
    at = in_first_word if in_first_word >= 0 else line.find("@")
    return start + at if at >= 0 else -1
