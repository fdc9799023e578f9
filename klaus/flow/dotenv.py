"""`.env` files, in the syntax that shells, Docker Compose and the dotenv libraries have in common."""

from __future__ import annotations

import re

from klaus.core.errors import LoadError, Problem
from klaus.yaml.source import normalise, read_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

_BLANK_LINES = re.compile(r"(?:\s+|#.*)*")
_NAME = re.compile(r"(?:export[^\S\n]+)?([\w.-]+)[^\S\n]*(?:=|:(?=\s))")
_VALUE = re.compile(
    r"""[^\S\n]*(?P<quoted>"[^"\\]*(?:\\[\s\S][^"\\]*)*"|'[^']*'|`[^`]*`)[^\S\n]*(?:#.*)?$|(?P<plain>.*)""",
    re.MULTILINE,
)
_COMMENT = re.compile(r"\s#.*")
_REFERENCE = r"\$\{(?P<name>\w+)(?::?-(?P<fallback>[^}\n]*))?\}"
_ESCAPE = r"""\\(?P<escaped>[nrt"\\$])"""
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}


def read_dotenv(file: str, process: Mapping[str, str]) -> dict[str, str]:
    """The variables of the process, and those of the file that the process does not have."""
    variables = dict(process)
    for name, typed, _ in _entries(normalise(read_text(file)), file):
        if name not in process:
            variables[name] = _value(typed, variables)
    return variables


def with_variable(text: str, file: str, name: str, value: str) -> str:
    """The text of a `.env` file in which one variable is set, and all else is as it was."""
    ending = line_ending(text)
    text = normalise(text)
    spans = [(start, start + len(typed)) for each, typed, start in _entries(text, file) if each == name]
    if spans:
        start, end = spans[-1]
        text = text[:start] + _typed(value) + text[end:]
    else:
        text = with_lines(text, f"{name}={_typed(value)}\n")
    return text.replace("\n", ending)


def line_ending(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def with_lines(text: str, lines: str) -> str:
    """Adds lines at the end of a file's text, with the line ends that it uses."""
    opening = "\n" if text and not text.endswith("\n") else ""
    return text + (opening + lines).replace("\n", line_ending(text))


def _entries(text: str, file: str) -> Iterator[tuple[str, str, int]]:
    """Each name, its value as typed, and the offset of that. No message quotes a line, since any may be a secret."""

    def fault(message: str, hint: str) -> LoadError:
        return LoadError(Problem(file, message, line=text.count("\n", 0, offset) + 1, hint=hint))

    offset = 0
    while (blank := _BLANK_LINES.match(text, offset)) and (offset := blank.end()) < len(text):
        name = _NAME.match(text, offset)
        value = name and _VALUE.match(text, name.end())
        if not name or not value:
            raise fault("expected NAME=value", "put a value of several lines in double quotes, and # before a comment")
        typed = value["quoted"] or _COMMENT.sub("", value["plain"]).strip()
        if not value["quoted"] and typed.startswith(("'", '"')):
            raise fault("the value does not end at its closing quote", 'inside double quotes, write \\" for a quote')
        yield name[1], typed, text.index(typed, name.end())
        offset = value.end()


def _value(typed: str, variables: Mapping[str, str]) -> str:
    def replacement(match: re.Match[str]) -> str:
        if match["name"]:
            return variables.get(match["name"]) or match["fallback"] or ""
        return _ESCAPED.get(match["escaped"], match["escaped"])

    if typed.startswith('"'):
        return re.sub(f"{_REFERENCE}|{_ESCAPE}", replacement, typed[1:-1])
    if len(typed) > 1 and typed[0] == typed[-1] and typed[0] in "'`":
        return typed[1:-1]
    return re.sub(_REFERENCE, replacement, typed)


def _typed(value: str) -> str:
    if re.fullmatch(r"[\w.+/=:@-]+", value, re.ASCII):
        return value
    if not re.search(r"['\r\n]", value):
        return f"'{value}'"
    return '"' + re.sub(r'["\\$]', r"\\\g<0>", value).replace("\n", "\\n").replace("\r", "\\r") + '"'
