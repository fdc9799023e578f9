"""`klaus generate`."""

from __future__ import annotations

from klaus.cli.main import EXIT_DEFINITION
from klaus.cli.options import Command, Option
from klaus.core.values import to_json
from klaus.report.escape import visible

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.app.generate import Generation
    from klaus.cli.console import Console
    from klaus.cli.options import Arguments
    from klaus.core.values import JsonObject

_FOLDER = "api"
_SCENARIO_FOLDER = "scenarios"

COMMAND = Command(
    "generate",
    "SPEC",
    "Writes a flow for each operation of an OpenAPI or Swagger document: a file or a URL. Nothing is overwritten.",
    [
        Option("--scenarios", "Write flows that create the records they need, check them and delete them."),
        Option("--out-dir DIR", f"Where the flows go: {_FOLDER} unless set, or {_SCENARIO_FOLDER} with --scenarios."),
        Option("--json", "Print JSON, also on a terminal."),
        Option("--text", "Print text, also into a pipe."),
    ],
    "openapi",
)


def main(arguments: Arguments, console: Console) -> int:
    from klaus.app.generate import generate
    from klaus.report.problems import describe

    folder = arguments.out_dir or (_SCENARIO_FOLDER if arguments.scenarios else _FOLDER)
    outcome = generate(arguments.operands[0], folder, scenarios=arguments.scenarios)
    if console.wants_json(arguments.json, arguments.text):
        console.print(to_json(_report(outcome)))
    else:
        console.print_pieces(f"{visible(line)}\n" for line in _lines(outcome, folder))
        console.stderr.write("".join(describe(problem, "parse error") for _, problem in outcome.errors))
        for path, message in outcome.warnings:
            console.warn(f"{path}: {message}")
    return EXIT_DEFINITION if outcome.errors else 0


def _report(outcome: Generation) -> JsonObject:
    return {
        "version": 1,
        "generated": outcome.generated,
        "skipped": outcome.skipped,
        "errors": [{"path": path, "message": str(problem)} for path, problem in outcome.errors],
        "warnings": [{"path": path, "message": message} for path, message in outcome.warnings],
        "environment": outcome.environment,
        "variables": sorted(outcome.variables),
        "leftOut": [{"operation": operation, "reason": reason} for operation, reason in outcome.left_out.items()],
    }


def _lines(outcome: Generation, folder: str) -> Iterator[str]:
    yield from (f"generated: {path}" for path in outcome.generated)
    yield from (f"skipped (already exists): {path}" for path in outcome.skipped)
    yield from (f"left out: {operation}: {reason}" for operation, reason in outcome.left_out.items())
    if outcome.environment:
        yield f"created: {outcome.environment} (check its baseUrl)"
    if outcome.variables:
        yield f"credentials are read from: {', '.join(sorted(outcome.variables))}"
    if outcome.generated:
        yield f"next, the flows that change nothing: klaus run {folder} --exclude-tags mutating"
