"""What a run prints, as it goes and at its end."""

from __future__ import annotations

from klaus.core.results import PASSED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.app.running import PreparedRun
    from klaus.cli.console import Console
    from klaus.cli.options import Arguments
    from klaus.core.results import FlowResult, Listener, RunResult, StepResult


class RunOutput:
    def __init__(self, arguments: Arguments, console: Console, *, unmasked: bool) -> None:
        self._console = console
        self._unmasked = unmasked
        self._is_json = console.wants_json(arguments.json, arguments.text)
        self._is_quiet: bool = getattr(arguments, "quiet", False)

    def follow(self, prepared: PreparedRun) -> RunResult:
        """Executes the run, and shows it as it goes."""
        console, options = self._console, prepared.wiring.options
        listeners = self._step_printers()
        are_steps_on_screen = bool(listeners) and console.stdout.is_terminal
        if options.keep_exchanges:
            from klaus.report.verbose import VerboseOutput

            network_of = (lambda _: None) if options.replay else prepared.network_of
            listeners.insert(0, VerboseOutput(console.stderr.write, network_of))
        if are_steps_on_screen or options.keep_exchanges or not console.stderr.takes_escapes:
            return prepared.execute(listeners, console.warn)
        from klaus.report.progress import Progress

        progress = Progress(console.stderr.write)

        def warn(message: str) -> None:
            progress.clear()
            console.warn(message)

        try:
            return prepared.execute([*listeners, progress], warn)
        finally:
            progress.clear()

    def show_steps(self, result: RunResult) -> None:
        """Shows the steps of a finished run as `follow` would have."""
        for printer in self._step_printers():
            for flow in result.flows:
                for step in _outside_the_load(flow) if result.load else flow.steps:
                    printer.step_finished(flow, step)
                printer.flow_finished(flow)

    def _step_printers(self) -> list[Listener]:
        if self._is_json or self._is_quiet:
            return []
        from klaus.report.text import TextOutput

        return [TextOutput(self._console.stdout.write, colour=self._console.colour, unmasked=self._unmasked)]

    def show_result(self, result: RunResult) -> None:
        console = self._console
        if self._is_quiet:
            from klaus.report.quiet import quiet_json, quiet_text

            if self._is_json:
                console.print(quiet_json(result, unmasked=self._unmasked))
            else:
                console.stdout.write(quiet_text(result, colour=console.colour, unmasked=self._unmasked))
        elif self._is_json:
            from klaus.report.run_json.writer import render

            console.print_pieces(render(result, unmasked=self._unmasked))
        elif result.load:
            from klaus.report.load import summary as load_summary

            console.stdout.write(load_summary(result.load, colour=console.colour))
        else:
            from klaus.report.text import summary

            console.stdout.write(summary(result, colour=console.colour))


def _outside_the_load(flow: FlowResult) -> list[StepResult]:
    """What went wrong there, as in a login, reads as it does in a run. The thresholds follow the table."""
    from klaus.app.load.results import is_threshold

    return [] if is_threshold(flow) else [step for step in flow.steps if step.status != PASSED]
