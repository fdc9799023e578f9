"""How a command that runs flows ends: signals, report files and the exit code."""

from __future__ import annotations

import signal
from contextlib import suppress

from klaus.cli.running.options import report_choices
from klaus.core.errors import LoadError, UsageError
from klaus.core.results import ERROR, FAILED, PASSED
from klaus.engine.frame import Cancellation
from klaus.flow.config import Config, ConfigError, load_config

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterable

    from klaus.app.reports import Reports
    from klaus.cli.console import Console
    from klaus.cli.options import Arguments
    from klaus.core.errors import Problem
    from klaus.core.results import RunResult
    from klaus.flow.project import Project

_EXIT_CODES = {PASSED: 0, ERROR: 3, FAILED: 4}
_STOPPING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


class Interruption(Cancellation):
    """While it is entered, Ctrl-C and its like ask the run to stop."""

    signal_number = 0

    def __enter__(self) -> None:
        numbers = [getattr(signal, name) for name in _STOPPING_SIGNALS if hasattr(signal, name)]
        # A SIGHUP that `nohup` has set to be ignored stays ignored.
        wanted = [each for each in numbers if each.name != "SIGHUP" or signal.getsignal(each) != signal.SIG_IGN]
        self._before = {number: signal.signal(number, self._handle) for number in wanted}

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def _handle(self, number: int, frame: object) -> None:
        self.signal_number = self.signal_number or number
        self.request()


class Reporting:
    """The reports that a command was asked for. Enter it before anything is loaded.

    If the command then ends in an error, each report is replaced by one that holds the error, so that CI cannot
    publish an earlier run's. Constructing one reads the config, which can name reports too.
    """

    def __init__(self, arguments: Arguments, project: Project, console: Console) -> None:
        self._console = console
        self._reports: Reports | None = None
        self._failures: list[str] = []
        # No report may replace one of these. Until `prepare`, they are the files that the command line names.
        self._inputs = [*arguments.operands, *_named_by_options(arguments)]
        try:
            self.config = load_config(project)
        except LoadError as error:
            # The fault in the config is the error to show, even if the reports that it names are wrong too.
            with suppress(LoadError, UsageError):
                self._choose(arguments, error.config if isinstance(error, ConfigError) else Config(None, {}), project)
            self.__exit__(LoadError, error, None)
            raise
        self._choose(arguments, self.config, project)

    def _choose(self, arguments: Arguments, config: Config, project: Project) -> None:
        formats, files = report_choices(arguments, config, project)
        if formats:
            from klaus.app.reports import Reports

            self._reports = Reports(formats, files)

    def __enter__(self) -> Reporting:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if self._reports and isinstance(error, (LoadError, UsageError)):
            self._console.stderr.write(self._reports.write_error(error, self._inputs))

    def prepare(self, input_files: Container[str]) -> None:
        """Before the first request: refuses a path that cannot or must not be written."""
        reports, self._reports = self._reports, None
        if reports:
            reports.prepare(input_files)
        self._reports = reports

    def write(self, result: RunResult) -> None:
        if self._reports:
            self._failures = self._reports.write(result)

    def conclude(self, result: RunResult, signal_number: int = 0) -> int:
        """Call it last. It says on stderr which reports were written or failed, and gives the exit code."""
        console = self._console
        if self._reports:
            console.stderr.write(self._reports.annotations(result))
            if console.stderr.is_terminal and not self._failures:
                console.error(f"wrote {', '.join(self._reports.files)}")
        for failure in self._failures:
            console.error(failure)
        return exit_code(result, signal_number) or int(bool(self._failures))


def exit_code(result: RunResult, signal_number: int) -> int:
    return 128 + signal_number if signal_number else _EXIT_CODES[result.status]


def show_warnings(warnings: Iterable[Problem], console: Console) -> None:
    for warning in warnings:
        from klaus.report.problems import describe

        console.stderr.write(describe(warning, "warning"))


def _named_by_options(arguments: Arguments) -> list[str]:
    names = ("data", "env_file", "openapi", "baseline", "cacert", "cert", "key")
    named = [getattr(arguments, name, None) for name in names]
    return [*filter(None, named), *getattr(arguments, "dotenv", ())]
