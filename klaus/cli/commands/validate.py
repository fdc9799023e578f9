"""`klaus validate`."""

from __future__ import annotations

import os

from klaus.app.options import RunOptions
from klaus.app.validating import validate
from klaus.cli.main import EXIT_DEFINITION
from klaus.cli.options import Command, Option, name_and_value
from klaus.cli.running.options import OUTPUT, refuse_together
from klaus.flow.config import load_config
from klaus.flow.project import Project
from klaus.report.validation import as_json, as_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.cli.console import Console
    from klaus.cli.options import Arguments

COMMAND = Command(
    "validate",
    "[FILE...]",
    "Checks flows, and the files that they name, without sending anything. "
    "A folder stands for the flows below it; the default is the working folder.",
    [
        Option("-e, --env NAME", "Fail on a variable that neither this environment nor the flow defines."),
        Option("--env-file PATH", "The same, for this environment file."),
        Option("--var NAME=VALUE", "Count this variable as defined. Repeatable.", name_and_value, repeats=True),
        Option("--data PATH", "Count this data file's columns as defined.", once=True),
        Option("--dotenv PATH", "Count this .env file's variables as set. Repeatable.", repeats=True),
        *OUTPUT,
    ],
    "validate",
)


def main(arguments: Arguments, console: Console) -> int:
    refuse_together(arguments, ("json", "text"), ("env", "env_file"))
    project = Project()
    options = RunOptions(os.environ)
    options.paths, options.data, options.variables = arguments.operands or ["."], arguments.data, dict(arguments.var)
    options.env, options.env_file, options.dotenv = arguments.env, arguments.env_file, arguments.dotenv
    if (options.env or options.env_file) and not options.dotenv and (file := load_config(project).dotenv):
        options.dotenv = [file]
    verdicts = validate(options, project)
    if console.wants_json(arguments.json, arguments.text):
        console.print(as_json(verdicts))
    else:
        console.print_pieces(as_text(verdicts, colour=console.colour))
    if not verdicts:
        place = ", ".join(arguments.operands) or "the working folder"
        console.warn(f"no flow was found in {place}; a flow is a .yaml or .yml file with a top-level `steps` key")
    return EXIT_DEFINITION if any(verdict.errors for verdict in verdicts) else 0
