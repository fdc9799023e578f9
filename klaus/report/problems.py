"""Faults in input files, as text."""

from __future__ import annotations

from klaus.report.escape import visible
from klaus.secrets.source import starred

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


def _width(text: str) -> int:
    from unicodedata import east_asian_width

    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)
