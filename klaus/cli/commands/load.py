"""`klaus load`."""

from __future__ import annotations

import math
import re

from klaus.app.load.running import LoadTest
from klaus.app.load.schedule import MAX_USERS, Schedule
from klaus.app.load.thresholds import Threshold, refuse_unknown_steps
from klaus.app.running import PreparedRun
from klaus.cli.options import Command, Option, whole_number
from klaus.cli.running import options as run_options
from klaus.cli.running.ending import Interruption, Reporting, show_warnings
from klaus.cli.running.output import RunOutput
from klaus.core.errors import UsageError
from klaus.core.lifetime import keep_until_exit
from klaus.flow.project import Project

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.cli.console import Console
    from klaus.cli.options import Arguments
    from klaus.core.results import RunResult

DEFAULT_USERS = 10
_NUMBER = r"[0-9]{1,9}(?:\.[0-9]{1,9})?"
_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def _seconds(text: str) -> float:
    """A bare number is refused: other options count in milliseconds, and other tools in seconds."""
    part = f"({_NUMBER})(ms|s|m|h)"
    seconds = sum(float(number) * _SECONDS_IN[unit] for number, unit in re.findall(part, text))
    if not (re.fullmatch(f"(?:{part})+", text) and seconds):
        raise ValueError(f'a time with its unit, such as 30s, 5m or 1h30m, not "{text}"')
    return seconds


def _rate(text: str) -> float:
    parts = re.fullmatch(f"({_NUMBER})(?:/([smh]))?", text)
    if not (parts and float(parts[1])):
        raise ValueError(f'a number of iterations a second, such as 200 or 30/m, not "{text}"')
    return float(parts[1]) / _SECONDS_IN[parts[2] or "s"]


OPTIONS = [
    Option(
        "--users N", f"Run this many at once, 1 to {MAX_USERS}. Default {DEFAULT_USERS}.", whole_number(1, MAX_USERS)
    ),
    Option("--iterations N", "Stop after this many runs of a flow, in all.", whole_number(1)),
    Option("--duration TIME", "Start no more runs after this long, such as 30s or 5m.", _seconds),
    Option("--rate N", "Start this many runs a second, however slowly the server answers.", _rate),
    Option("--ramp TIME", "Raise the users, or the rate, evenly over this time.", _seconds),
    Option("--threshold LIMIT", "Fail unless this holds, as in 'p95<200ms'. Repeatable.", Threshold, repeats=True),
    Option("--data PATH", "Give each run the next row of a JSON, YAML, CSV or TSV file, round and round.", once=True),
    *run_options.VARIABLES,
    *run_options.TAGS,
    *run_options.SERVICE,
    *run_options.OUTPUT,
    *run_options.REPORTS,
    *run_options.HISTORY,
    *run_options.NETWORK,
]
COMMAND = Command(
    "load", "FLOW...", "Runs flows under load, with every check, and measures each step.", OPTIONS, "load"
)


def main(arguments: Arguments, console: Console) -> int:
    project, interruption = Project(), Interruption()
    with Reporting(arguments, project, console) as reporting:
        schedule = _schedule(arguments)
        options = run_options.shared_options(arguments, reporting.config, console.environ)
        options.paths = arguments.operands
        options.keep_unmasked = False
        options.marks["source"] = "load"
        prepared = PreparedRun(options, project, interruption)
        refuse_unknown_steps(arguments.threshold, prepared.plan)
        reporting.prepare(prepared.input_files)
        show_warnings(prepared.warnings, console)
        with interruption:
            result = _execute(prepared, schedule, arguments, console)
            reporting.write(result)
            _print_result(result, arguments, console)
    keep_until_exit(prepared)
    return reporting.conclude(result, interruption.signal_number)


def _schedule(arguments: Arguments) -> Schedule:
    if not (arguments.iterations or arguments.duration):
        raise UsageError("say when to stop, with --iterations N or --duration TIME")
    users, duration = arguments.users or DEFAULT_USERS, arguments.duration or math.inf
    if (arguments.ramp or 0) > duration:
        raise UsageError("--ramp is part of --duration, so it cannot be longer")
    return Schedule(users, arguments.iterations, duration, arguments.rate, arguments.ramp or 0)


def _execute(prepared: PreparedRun, schedule: Schedule, arguments: Arguments, console: Console) -> RunResult:
    if not console.stderr.is_terminal or console.environ.get("TERM") == "dumb":
        return prepared.execute([], console.warn, LoadTest(schedule, arguments.threshold).drive)
    from klaus.report.load import LiveTable

    table = LiveTable(console.stderr.write)
    try:
        return prepared.execute([], console.warn, LoadTest(schedule, arguments.threshold, table.show).drive)
    finally:
        table.clear()


def _print_result(result: RunResult, arguments: Arguments, console: Console) -> None:
    output = RunOutput(arguments, console, unmasked=False)
    output.show_steps(result)
    output.show_result(result)
    if result.load and console.wants_json(arguments.json, arguments.text):
        for warning in result.load["warnings"]:
            console.warn(warning)
