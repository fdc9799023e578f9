"""What `klaus validate` found, as text and as JSON."""

from __future__ import annotations

from klaus.core.results import FAILED, PASSED
from klaus.core.values import to_json, without_empty
from klaus.report.escape import visible

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from klaus.core.errors import Problem
    from klaus.core.values import JsonObject

VERSION = 1


class Verdict:
    def __init__(self, file: str, errors: Sequence[Problem], warnings: Sequence[Problem]) -> None:
        self.file = file
        self.errors = list(errors)
        # A file that several steps name brings its warnings each time.
        self.warnings = list({str(warning): warning for warning in warnings}.values())


def as_json(verdicts: Iterable[Verdict]) -> str:
    return to_json({"version": VERSION, "files": [_file_object(verdict) for verdict in verdicts]})


def _file_object(verdict: Verdict) -> JsonObject:
    errors, warnings = (
        [_problem_object(problem, verdict.file) for problem in problems]
        for problems in (verdict.errors, verdict.warnings)
    )
    return {"path": verdict.file, "valid": not errors, "errors": errors, **({"warnings": warnings} if warnings else {})}


def _problem_object(problem: Problem, file: str) -> JsonObject:
    from klaus.core.outcomes import cut
    from klaus.secrets.source import starred

    optional = {
        "hint": problem.hint,
        "file": problem.file != file and problem.file,
        "line": problem.line,
        "column": problem.column,
        "excerpt": cut(starred(problem.excerpt or "")),
    }
    return {"path": problem.path, "message": problem.message, **without_empty(optional)}


def as_text(verdicts: Iterable[Verdict], *, colour: bool) -> Iterator[str]:
    from klaus.report.text import paint

    for verdict in verdicts:
        word, status = ("NG", FAILED) if verdict.errors else ("OK", PASSED)
        yield f"{paint(word, status, colour)}   {visible(verdict.file)}\n"
        for label, problems in (("", verdict.errors), ("warning: ", verdict.warnings)):
            for problem in problems:
                yield from (f"  {line}\n" for line in _problem_lines(problem, label))


def _problem_lines(problem: Problem, label: str) -> Iterator[str]:
    from klaus.report.problems import excerpt_lines

    line = f" (line {problem.line})" if problem.line else ""
    yield visible(f"- {label}{problem.path or '(root)'}{line}: {problem.message}")
    if problem.hint:
        yield f"  {visible(problem.hint)}"
    if problem.line:
        yield f"  at {visible(problem.location)}"
        yield from excerpt_lines(problem)
