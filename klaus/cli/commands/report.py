"""`klaus report`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from klaus.app.merging import merge, read_runs, result_files
from klaus.app.running import InputFiles
from klaus.cli.options import Command
from klaus.cli.running.ending import Reporting
from klaus.cli.running.options import MIN_COVERAGE, OUTPUT, QUIET, REPORTS, min_coverage, refuse_together
from klaus.cli.running.output import RunOutput
from klaus.flow.project import Project

if TYPE_CHECKING:
    from klaus.cli.console import Console
    from klaus.cli.options import Arguments

COMMAND = Command(
    "report",
    "FILE...",
    "Merges the JSON results of shards, or of any runs, into one verdict, one coverage figure and any report. "
    "It fails when a shard is missing. A folder stands for the .json files below it. "
    "A run saves its result with --report json.",
    [*OUTPUT, QUIET, *REPORTS, MIN_COVERAGE],
    "ci",
)


def main(arguments: Arguments, console: Console) -> int:
    with Reporting(arguments, Project(), console) as reporting:
        refuse_together(arguments, ("json", "text"))
        files = result_files(arguments.operands)
        reporting.prepare(InputFiles(set(files)))
        runs = read_runs(files)
        # The config's minimum applies only to results with coverage. Those of `klaus load` have none.
        has_coverage = any(run.coverage for run in runs)
        result = merge(runs, min_coverage(arguments, reporting.config) if has_coverage else arguments.min_coverage)
    reporting.write(result)
    output = RunOutput(arguments, console, unmasked=False)
    output.show_steps(result)
    output.show_result(result)
    return reporting.conclude(result)
