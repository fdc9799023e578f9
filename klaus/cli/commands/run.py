"""`klaus run`."""

from __future__ import annotations

from klaus.app.running import PreparedRun
from klaus.cli.options import Command
from klaus.cli.run_options import OPTIONS, run_options
from klaus.cli.running import Interruption, Reporting, show_warnings
from klaus.flow.project import Project

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.cli.console import Console
    from klaus.cli.options import Arguments
    from klaus.core.results import Listener, RunResult

COMMAND = Command("run", "FILE...", "Runs flows. A folder stands for the flows below it.", OPTIONS, "running")


def main(arguments: Arguments, console: Console) -> int:
    if arguments.watch:
        from klaus.cli.watch import watch

        return watch(arguments.operands, lambda inputs: run_once(arguments, console, inputs), console)
    return run_once(arguments, console, set())


def run_once(arguments: Arguments, console: Console, inputs: set[str]) -> int:
    """Adds the files that it reads to `inputs`."""
    project, interruption = Project(), Interruption()
    with Reporting(arguments, project, console) as reporting:
        options = run_options(arguments, reporting.config, console.environ)
        prepared = PreparedRun(options, project, interruption)
        inputs.update(prepared.input_files.files)
        reporting.prepare(prepared.input_files)
        show_warnings(prepared.warnings, console)
        with interruption:
            result = _execute(prepared, arguments, options.keep_unmasked, console)
            reporting.write(result)
            _print_result(result, arguments, options.keep_unmasked, console)
    return reporting.conclude(result, interruption.signal_number)


def _execute(prepared: PreparedRun, arguments: Arguments, unmasked: bool, console: Console) -> RunResult:
    listeners: list[Listener] = []
    if arguments.verbose:
        from klaus.report.verbose import VerboseOutput

        network_of = (lambda _: None) if arguments.replay else prepared.network_of
        listeners.append(VerboseOutput(console.stderr.write, network_of))
    if not console.wants_json(arguments.json, arguments.text):
        from klaus.report.text import TextOutput

        listeners.append(TextOutput(console.stdout.write, colour=console.colour, unmasked=unmasked))
    if arguments.verbose or console.stdout.is_terminal or not console.stderr.is_terminal:
        return prepared.execute(listeners, console.warn)
    from klaus.report.progress import Progress

    progress = Progress(console.stderr.write)
    try:
        return prepared.execute([*listeners, progress], console.warn)
    finally:
        progress.clear()


def _print_result(result: RunResult, arguments: Arguments, unmasked: bool, console: Console) -> None:
    if console.wants_json(arguments.json, arguments.text):
        from klaus.report.run_json import render

        console.print_pieces(render(result, unmasked=unmasked))
    else:
        from klaus.report.text import summary

        console.stdout.write(summary(result, colour=console.colour))
