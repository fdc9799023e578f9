"""`klaus run`."""

from __future__ import annotations

import signal

from klaus.app.running import PreparedRun
from klaus.cli.options import Command
from klaus.cli.run_options import OPTIONS, report_choices, run_options
from klaus.core.results import ERROR, FAILED, PASSED
from klaus.engine.frame import Cancellation
from klaus.flow.config import load_config
from klaus.flow.project import Project

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.app.reports import Reports
    from klaus.cli.console import Console
    from klaus.cli.options import Arguments
    from klaus.core.results import Listener, RunResult
    from klaus.flow.config import Config

COMMAND = Command("run", "FILE...", "Runs flows. A folder stands for the flows below it.", OPTIONS, "running")
_EXIT_CODES = {PASSED: 0, ERROR: 3, FAILED: 4}


class Interruption(Cancellation):
    """While it is entered, SIGINT and SIGTERM ask the run to stop."""

    signal_number = 0

    def __enter__(self) -> None:
        self._before = {number: signal.signal(number, self._handle) for number in (signal.SIGINT, signal.SIGTERM)}

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def _handle(self, number: int, frame: object) -> None:
        self.signal_number = self.signal_number or number
        self.request()


def main(arguments: Arguments, console: Console) -> int:
    if arguments.watch:
        from klaus.cli.watch import watch

        return watch(arguments.operands, lambda inputs: run_once(arguments, console, inputs), console)
    return run_once(arguments, console, set())


def run_once(arguments: Arguments, console: Console, inputs: set[str]) -> int:
    """Adds the files that it reads to `inputs`."""
    project, interruption = Project(), Interruption()
    config = load_config(project)
    options = run_options(arguments, config, console.environ)
    reports = _reports(arguments, config)
    prepared = PreparedRun(options, project, interruption)
    inputs.update(prepared.input_files.files)
    if reports:
        reports.prepare(prepared.input_files)
    if prepared.warnings:
        from klaus.report.problems import describe

        console.stderr.write("".join(describe(warning, "warning") for warning in prepared.warnings))
    with interruption:
        result = _execute(prepared, arguments, options.keep_unmasked, console)
        failures = reports.write(result) if reports else []
        _print_result(result, arguments, options.keep_unmasked, console)
    if reports:
        console.stderr.write(reports.annotations(result))
        if console.stderr.is_terminal and not failures:
            console.error(f"wrote {', '.join(reports.files)}")
    for failure in failures:
        console.error(failure)
    if interruption.signal_number:
        return 128 + interruption.signal_number
    return _EXIT_CODES[result.status] or int(bool(failures))


def _reports(arguments: Arguments, config: Config) -> Reports | None:
    formats, files = report_choices(arguments, config)
    if not formats:
        return None
    from klaus.app.reports import Reports

    return Reports(formats, files)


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
