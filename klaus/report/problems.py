"""Faults in input files, as text."""

from __future__ import annotations

import re

from klaus.report.escape import visible
from klaus.secrets.credentials import find_places, is_credential_name, secret_parts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.errors import Problem

_WIDTH = 120


def describe(problem: Problem, label: str) -> str:
    """The place and the cause on the first line, then the source and a hint."""
    lines = [f"klaus: {label}: {visible(str(problem))}", *excerpt_lines(problem)]
    if problem.hint:
        lines.append(f"  {visible(problem.hint)}")
    return "".join(f"{line}\n" for line in lines)


def excerpt_lines(problem: Problem) -> list[str]:
    """The source line, and a caret under the column."""
    excerpt = starred(problem.excerpt or "")
    if not excerpt.strip():
        return []
    column = (problem.column or 1) - 1
    start = max(0, min(column, len(excerpt)) - _WIDTH // 2) if len(excerpt) > _WIDTH else 0
    shown = excerpt[start : start + _WIDTH].replace("\t", " ")
    number = str(problem.line)
    lines = [f"  {number} | {visible(shown)}"]
    if column <= len(excerpt):
        lines.append(f"  {' ' * len(number)} | {' ' * _width(visible(shown[: column - start]))}^")
    return lines


def starred(text: str) -> str:
    """A line of a file, with any credential that was typed into it starred out, character for character."""
    spans = [(start, end) for start, end, _ in find_places(text)]
    for entry in re.finditer(r"""([\w-]+)["']?:\s+(?=(?:"([^"]*)|'([^']*)|([^\s,{}\[\]][^,{}]*)))""", text):
        if is_credential_name(entry[1]) and entry.lastindex:
            offset = entry.start(entry.lastindex)
            spans += [(offset + start, offset + end) for start, end in secret_parts(entry[1], entry[entry.lastindex])]
    spans += [found.span(1) for found in re.finditer(r"""\b(?:Bearer|Basic) +([^\s"',}]+)""", text)]
    for start, end in spans:
        if "{{" not in text[start : end + 2] and not text.startswith("$", start):
            text = text[:start] + "*" * (end - start) + text[end:]
    return text


def _width(text: str) -> int:
    from unicodedata import east_asian_width

    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)
