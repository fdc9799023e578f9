"""`klaus validate`."""

from __future__ import annotations

from klaus.cli.main import EXIT_DEFINITION
from klaus.cli.options import Command, Option
from klaus.core.errors import LoadError, UsageError
from klaus.flow.loading import Loader
from klaus.flow.project import Project
from klaus.report.validation import Verdict, as_json, as_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.cli.console import Console
    from klaus.cli.options import Arguments

COMMAND = Command(
    "validate",
    "[FILE...]",
    "Checks flows, and the files that they name, without sending anything or reading an environment. "
    "A folder stands for the flows below it; the default is the working folder.",
    [
        Option("--json", "Print JSON, the default unless stdout is a terminal."),
        Option("--text", "Print text, the default on a terminal."),
    ],
    "format",
)


def main(arguments: Arguments, console: Console) -> int:
    if arguments.json and arguments.text:
        raise UsageError("--json and --text cannot be combined")
    verdicts = [
        Verdict(file, loaded.problems, ()) if isinstance(loaded, LoadError) else Verdict(file, (), loaded.warnings)
        for file, loaded in Loader(Project()).load_paths(arguments.operands or ["."])
    ]
    if console.wants_json(arguments.json, arguments.text):
        console.print(as_json(verdicts))
    else:
        console.print_pieces(as_text(verdicts, colour=console.colour))
    if not verdicts:
        place = ", ".join(arguments.operands) or "the working folder"
        console.warn(f"no flow was found in {place}; a flow is a .yaml or .yml file with a top-level `steps` key")
    return EXIT_DEFINITION if any(verdict.errors for verdict in verdicts) else 0
