"""Credentials that someone typed into source text: a flow, a script or a shell command."""

from __future__ import annotations

import re

from klaus.secrets import policy
from klaus.secrets.locator import find_places
from klaus.secrets.masking import MASK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from klaus.secrets.readers import Place

# Where a flow's `auth` wants a mapping, people write the whole credential.
_AUTH_KEYS = ("auth", "basic", "digest", "oauth2", "awsSigV4")
_NAME = r"(?<![\w.%-])(?P<name>[\w.%\[\]-]{1,80})"
_QUOTED = r"""(?P<quote>["'`])(?P<value>(?:\\.|(?!(?P=quote))[^\\\n])*)(?=(?P=quote))"""
# The ways of joining a name to a value that only code has.
_IN_CODE = (
    r"""(?<!\S)--(?:arg )?(?P<name>[\w-]{1,80})[ =]["']?(?P<value>[^\s"'$-][^\s"']*)""",
    rf"""{_NAME}["']\s*,\s*(?:["']?value["']?\s*:\s*)?{_QUOTED}""",
    rf"""{_NAME}["']?[])]*\s*(?:[=!]==?|\|\||\.to\.[\w.]{{1,20}}\()\s*{_QUOTED}""",
    rf"""(?:^|(?<=["'\n])){_NAME}: (?P<value>[^"'`\n]+)""",
)
_LOGIN_OPTION = r"""(?<!\S)(?:-[au]|--user|--auth)[ =]["']?[^\s:]{0,200}:([^\s"']+)"""
_YAML_ENTRY = r"""(?<![\w-])([\w-]+)["']?\s*[:=]\s*(?=(?:"((?:[^"\\]|\\.)*)|'((?:[^']|'')*)|([^\s{}\[\]][^\n]*)))"""
# A filter's quoted argument may hold braces of its own.
PLACEHOLDER = r"\{\{(?:[^{}']|'[^'\n]{0,80}')*\}\}|\{\{[^{}]*\}\}"


def places_in_template(template: str) -> list[Place]:
    """A placeholder reads as a number, which can stand wherever a value can."""
    return find_places(re.sub(PLACEHOLDER, lambda found: "9" * len(found[0]), template))


def places_in_code(text: str) -> list[Place]:
    """In a script or a shell command."""
    places = places_in_template(text)
    places += [(*found.span(1), found[1], "password") for found in re.finditer(_LOGIN_OPTION, text)]
    for pattern in _IN_CODE:
        for found in re.finditer(pattern, text):
            if policy.holds_credential(found["name"], found["value"]):
                places += _parts(found["name"], found["value"], found.start("value"))
    return places


def _parts(name: str, value: str, start: int) -> list[Place]:
    return [(start + a, start + b, value[a:b], of) for a, b, of in policy.secret_parts(name, value)]


def credential_key(key: str) -> str | None:
    """The name by which text under this key of a flow is a credential, if it is one."""
    if key in _AUTH_KEYS:
        return "authorization" if key == "auth" else "password"
    return key if policy.is_credential_name(key) else None


def typed_into(line: str) -> Iterator[tuple[int, int]]:
    """Where a line of YAML, which need not be valid, spells out a credential. A placeholder spells out nothing."""
    places = places_in_template(line)
    for entry in re.finditer(_YAML_ENTRY, line):
        group = entry.lastindex or 0
        value = entry[group]
        if group == 4 and line.count("{", 0, entry.start()) > line.count("}", 0, entry.start()):
            # In a flow mapping a plain value ends at the next key, or at the closing brace.
            value = re.split(r",\s*[\w\"'-]+:|}[\s,}\]]*(?:$|[\w\"'-]+:)", value)[0]
        name = entry[1] if policy.holds_credential(entry[1], value) else credential_key(entry[1])
        is_path = value == "$" or value.startswith(("$.", "$["))
        if name and not is_path and line[entry.end(1)] != "=":
            places += _parts(name, value, entry.start(group))
    for start, end, _, _ in places:
        for piece in re.split(f"({PLACEHOLDER}|\\{{\\{{.*)", line[start:end]):
            if piece.strip() and not piece.startswith("{{"):
                yield start, start + len(piece)
            start += len(piece)


def starred(line: str) -> str:
    """Character for character, so that a caret under the line keeps its column."""
    characters = list(line)
    for start, end in typed_into(line):
        characters[start:end] = "*" * (end - start)
    return "".join(characters)


def quotable(text: str, path: Sequence[str | int]) -> str:
    """A value from a file as a message may show it. `path` has the keys that lead to it."""
    keys = [key for key in path if isinstance(key, str)]
    return MASK if keys and credential_key(keys[-1]) else starred(text)
