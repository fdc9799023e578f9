"""`klaus run`."""

from __future__ import annotations

import time

from klaus.app.running import InputFiles, PreparedRun
from klaus.cli.options import Command
from klaus.cli.running.ending import Interruption, Reporting, show_warnings
from klaus.cli.running.options import OPTIONS, run_options
from klaus.cli.running.output import RunOutput
from klaus.core.clock import iso_time, new_uuid
from klaus.core.lifetime import keep_until_exit
from klaus.core.results import RunResult
from klaus.flow.project import Project

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.app.options import RunOptions
    from klaus.cli.console import Console
    from klaus.cli.options import Arguments

COMMAND = Command(
    "run", "FILE...", "Runs flows. A folder stands for the flows below it.", OPTIONS, "running", optional_with="failed"
)


def main(arguments: Arguments, console: Console) -> int:
    if arguments.watch:
        from klaus.cli.running.watch import watch

        return watch(arguments.operands, lambda inputs: run_once(arguments, console, inputs), console)
    return run_once(arguments, console, set())


def run_once(arguments: Arguments, console: Console, inputs: set[str]) -> int:
    """Adds the files that it reads to `inputs`."""
    project, interruption = Project(), Interruption()
    with Reporting(arguments, project, console) as reporting:
        options = run_options(arguments, reporting.config, console.environ)
        output = RunOutput(arguments, console, unmasked=options.keep_unmasked)
        if arguments.failed and not _has_failures_to_rerun(options, console):
            reporting.prepare(InputFiles(options.named_files()))
            result = RunResult(new_uuid(), iso_time(time.time()))
            reporting.write(result)
            output.show_result(result)
            return reporting.conclude(result)
        prepared = PreparedRun(options, project, interruption)
        if arguments.failed and not (arguments.env or arguments.env_file):
            from klaus.app.rerun import refuse_another_environment

            refuse_another_environment(prepared.plan, options)
        prepared.wiring.settings.holds_exchanges = not arguments.watch
        inputs.update(prepared.input_files.files)
        reporting.prepare(prepared.input_files)
        show_warnings(prepared.warnings, console)
        with interruption:
            result = output.follow(prepared)
            reporting.write(result)
            output.show_result(result)
    keep_until_exit(prepared, result)
    return reporting.conclude(result, interruption.signal_number)


def _has_failures_to_rerun(options: RunOptions, console: Console) -> bool:
    from klaus.app.rerun import narrow_to_failed

    if narrow_to_failed(options):
        return True
    console.warn("this run checked nothing: there are no failures to run again")
    return False
