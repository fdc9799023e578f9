"""`klaus fuzz`."""

from __future__ import annotations

from klaus.cli.options import Command, Option, comma_list, whole_number
from klaus.cli.running.ending import Interruption, Reporting, show_warnings
from klaus.cli.running.options import (
    BASELINE,
    HISTORY,
    JOBS,
    NETWORK,
    OUTPUT,
    REPORTS,
    SERVICE,
    VARIABLES,
    joined,
    shared_options,
)
from klaus.core.errors import UsageError
from klaus.flow.project import Project

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.app.fuzzing.options import FuzzOptions
    from klaus.app.fuzzing.run import FuzzRun
    from klaus.cli.console import Console
    from klaus.cli.options import Arguments
    from klaus.core.results import RunResult

_FOLDER = "findings"
_SEED = 1
_TIMEOUT_MS = 10_000
_EXIT_FINDINGS = 4
_PATTERNS = comma_list("pattern")

COMMAND = Command(
    "fuzz",
    "SPEC",
    "Finds an API's bugs from its OpenAPI document, a file or a URL, and writes a failing flow for each. "
    "It creates and deletes records, so it runs only against this machine or a host that --allow-host names.",
    [
        Option(
            "--include LIST", "Only these operations: ids, tags, methods or paths, with `*`.", _PATTERNS, repeats=True
        ),
        Option("--exclude LIST", "Never call these operations.", _PATTERNS, repeats=True),
        Option("--also LIST", "Call these although they may change what klaus has not made.", _PATTERNS, repeats=True),
        Option("--read-only", "Send only GET, HEAD, OPTIONS and TRACE."),
        Option("--bearer TOKEN", "A bearer token, such as `{{env.TOKEN}}`."),
        Option("--needs FLOW", "Run this login first, and use its token and cookies. Repeatable.", repeats=True),
        Option("--other-env NAME", "Check that this environment's user cannot reach the first one's records."),
        Option("--seed N", f"Another number gives other random inputs. Default {_SEED}.", whole_number(0)),
        Option("--max-requests N", "End the search after this many requests.", whole_number(1)),
        Option("--max-time SECONDS", "End the search after this long.", whole_number(1)),
        Option("--timeout MS", f"An answer that takes longer is a hang. Default {_TIMEOUT_MS}.", whole_number(1)),
        Option("--out-dir DIR", f"Where the findings' flows go: {_FOLDER} unless set."),
        *BASELINE,
        *VARIABLES,
        JOBS,
        *SERVICE,
        *OUTPUT,
        *REPORTS,
        *HISTORY,
        *NETWORK,
    ],
    "fuzz",
)


def main(arguments: Arguments, console: Console) -> int:
    from klaus.app.fuzzing.run import FuzzRun

    project, interruption = Project(), Interruption()
    with Reporting(arguments, project, console) as reporting:
        options = shared_options(arguments, reporting.config, console.environ)
        if arguments.bearer:
            if "authorization" in map(str.lower, options.headers):
                raise UsageError("--bearer and an Authorization header cannot be combined")
            options.headers["Authorization"] = f"Bearer {arguments.bearer}"
        fuzzing = FuzzRun(_fuzz_options(arguments), options, project, interruption)
        reporting.prepare(fuzzing.prepared.input_files)
        show_warnings(fuzzing.prepared.warnings, console)
        with interruption:
            result = _execute(fuzzing, console.wants_json(arguments.json, arguments.text), console)
            reporting.write(result)
    code = reporting.conclude(result, interruption.signal_number)
    # The step that shows a hang ends in an error, yet it is a finding like any other.
    return _EXIT_FINDINGS if result.fuzz and result.fuzz["findings"] and not interruption.signal_number else code


def _fuzz_options(arguments: Arguments) -> FuzzOptions:
    from klaus.app.fuzzing.options import FuzzOptions
    from klaus.openapi.fuzz.selection import OperationPatterns
    from klaus.openapi.fuzz.state import Limits

    include, exclude, also = map(joined, (arguments.include, arguments.exclude, arguments.also))
    return FuzzOptions(
        document=arguments.operands[0],
        choice=OperationPatterns(include, exclude, also, arguments.read_only),
        limits=Limits(arguments.timeout or _TIMEOUT_MS, arguments.max_requests, arguments.max_time),
        seed=_SEED if arguments.seed is None else arguments.seed,
        folder=arguments.out_dir or _FOLDER,
        logins=arguments.needs,
        other_env=arguments.other_env,
        repeated_flags=list(_repeated_flags(arguments)),
    )


def _repeated_flags(arguments: Arguments) -> Iterator[str]:
    for name in ("env_file", "dotenv", "allow_protected", *(option.name for option in NETWORK)):
        given = getattr(arguments, name)
        for value in filter(None, given if isinstance(given, list) else [given]):
            yield "--" + name.replace("_", "-")
            if value is not True:
                yield ",".join(value) if isinstance(value, list) else value


def _execute(fuzzing: FuzzRun, as_json: bool, console: Console) -> RunResult:
    from klaus.report import fuzz
    from klaus.report.progress import Progress
    from klaus.report.run_json import writer as run_json

    status = Progress(console.stderr.write)
    if console.stderr.is_terminal:
        fuzzing.on_progress = status.show

    def write(text: str) -> None:
        status.clear()
        console.stdout.write(text)

    try:
        result = fuzzing.execute([] if as_json else [fuzz.FindingsOutput(write, colour=console.colour)], console.warn)
    finally:
        status.clear()
    console.print_pieces(
        run_json.render(result, unmasked=False) if as_json else [fuzz.summary(result, colour=console.colour)]
    )
    return result
