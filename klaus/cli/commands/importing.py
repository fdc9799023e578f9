"""`klaus import`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from klaus.app.importing import ImportReport, import_texts
from klaus.cli.main import EXIT_DEFINITION, report_error
from klaus.cli.options import Command, Option
from klaus.core.errors import LoadError, Problem
from klaus.core.values import to_json
from klaus.importers.sources import STANDARD_INPUT
from klaus.report.escape import plural, visible
from klaus.yaml.source import read_text

if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.cli.console import Console
    from klaus.cli.options import Arguments
    from klaus.core.values import JsonObject

COMMAND = Command(
    "import",
    "FILE...",
    "Writes flows from Postman collections and environments, HAR files, .http files with their environments, and "
    "curl commands. `-` reads stdin. Nothing is overwritten, and what cannot be translated is listed.",
    [
        Option("--out-dir DIR", "Where flows go (default: api). Environments go to environments/."),
        Option("--json", "Print the report as JSON, as happens when stdout is not a terminal."),
        Option("--text", "Print the report as text."),
    ],
    "import",
)


def main(arguments: Arguments, console: Console) -> int:
    try:
        report = import_texts([_read(file, console) for file in arguments.operands], arguments.out_dir or "api")
    except LoadError as error:
        report = ImportReport()
        report.problems += error.problems
    if console.wants_json(arguments.json, arguments.text):
        console.print(to_json(_as_json(report), indent=2))
    else:
        console.print_pieces(f"{visible(line)}\n" for line in _as_lines(report))
        report_error(LoadError(*report.problems), console)
    return EXIT_DEFINITION if report.problems else 0


def _read(file: str, console: Console) -> tuple[str, str]:
    if file != "-":
        return file, read_text(file)
    try:
        return STANDARD_INPUT, console.read_input().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise LoadError(Problem(STANDARD_INPUT, "failed to read: it is not UTF-8")) from None


def _as_json(report: ImportReport) -> JsonObject:
    return {
        "version": 1,
        "generated": report.generated,
        "skipped": report.skipped,
        "errors": [{"path": problem.file, "message": _message(problem)} for problem in report.problems],
        "steps": report.steps,
        "uncheckedSteps": report.unchecked_steps,
        "untranslated": [{"file": file, **note._asdict()} for file, note in report.untranslated],
        "secrets": [{"name": name, "origin": origin} for name, origin in report.secrets.items()],
        "variables": report.variables,
    }


def _message(problem: Problem) -> str:
    place = f"line {problem.line}" if problem.line else problem.path
    return ": ".join(filter(None, [place, problem.message])) + (f" ({problem.hint})" if problem.hint else "")


def _as_lines(report: ImportReport) -> Iterator[str]:
    yield from (f"generated: {path}" for path in report.generated)
    yield from (f"skipped (already exists): {path}" for path in report.skipped)
    if report.untranslated:
        yield from ("", "Not translated, so the flows may pass where the source fails (each is a TODO comment):")
    for file, note in report.untranslated:
        yield f"  {file}: {note.place}: {note.reason}"
        yield from (f"    {line[:100]}" for line in note.source.strip().splitlines()[:1])
    if report.secrets:
        yield from ("", "Credentials were taken out. Set these in the process environment:")
        yield from (f"  {name}  ({origin})" for name, origin in report.secrets.items())
    if report.variables:
        yield from (
            "",
            "Give these variables in an environment file or with --var:",
            f"  {', '.join(report.variables)}",
        )
    if report.steps:
        unchecked = f", {report.unchecked_steps} without any assertion" if report.unchecked_steps else ""
        yield from ("", f"{plural(report.steps, 'step')}{unchecked}; {plural(len(report.untranslated), 'TODO')}")
