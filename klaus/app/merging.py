"""`klaus report`: one result from those that several runs saved as JSON."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from klaus.app.contract import coverage_shortfall
from klaus.core.clock import new_uuid
from klaus.core.errors import LoadError, Problem, UsageError
from klaus.core.results import ERROR, FAILED, WHOLE_RUN, RunResult, error_detail
from klaus.report.run_json.reader import read_run

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence


def result_files(paths: Sequence[str]) -> list[str]:
    """A folder stands for the JSON files below it."""
    files = []
    for path in paths:
        found = [str(each) for each in sorted(Path(path).rglob("*.json"))] if Path(path).is_dir() else [path]
        if not found:
            raise UsageError(f"no .json file was found in {path}")
        files += found
    return files


def read_runs(files: Sequence[str]) -> list[RunResult]:
    runs: dict[str, RunResult] = {}
    problems: list[Problem] = []
    for file in files:
        try:
            run = read_run(file)
        except LoadError as error:
            problems += error.problems
            continue
        if runs.setdefault(run.run_id, run) is not run:
            raise UsageError(f"{file} holds a run that was given already")
    if problems:
        raise LoadError(*problems)
    return sorted(runs.values(), key=lambda run: run.shard)


def merge(runs: Sequence[RunResult], min_coverage: float | None) -> RunResult:
    """Without `min_coverage`, the one that the shards were given holds."""
    if any(run.load for run in runs):
        from klaus.app.load.results import merge_results

        return merge_results(runs)
    merged = RunResult(runs[0].run_id if len(runs) == 1 else new_uuid(), min(run.started_at for run in runs))
    # Shards run side by side.
    merged.duration_ms = max(run.duration_ms for run in runs)
    merged.interrupted = any(run.interrupted for run in runs)
    merged.is_replay = any(run.is_replay for run in runs)
    merged.not_run = sum(run.not_run for run in runs)
    merged.label = ", ".join(dict.fromkeys(run.label for run in runs if run.label)) or None
    merged.environments = list(dict.fromkeys(name for run in runs for name in run.environments))
    merged.flows = [flow for run in runs for flow in run.flows]
    merged.note_shared_names((flow.name, flow.file) for flow in merged.flows)
    _merge_findings(merged, runs)
    if min_coverage is None:
        min_coverage = max((run.min_coverage for run in runs if run.min_coverage is not None), default=None)
    _judge_coverage(merged, runs, min_coverage)
    for fault in _missing_shards(runs):
        merged.add_verdict("shards", ERROR, error_detail(fault))
    for position, flow in enumerate(merged.flows):
        flow.position = position
    return merged


def _merge_findings(merged: RunResult, runs: Sequence[RunResult]) -> None:
    fuzzed = [run.fuzz for run in runs if run.fuzz]
    if len(fuzzed) > 1:
        raise UsageError("the results of several runs of `klaus fuzz` cannot be merged")
    merged.fuzz = fuzzed[0] if fuzzed else None


def _judge_coverage(merged: RunResult, runs: Sequence[RunResult], least: float | None) -> None:
    coverages = [run.coverage for run in runs if run.coverage]
    if not coverages:
        if least is not None:
            fault = "coverage cannot be judged, as no run was made with --openapi"
            merged.add_verdict("coverage", ERROR, error_detail(fault))
        return
    from klaus.openapi.coverage import merged_coverage

    merged.coverage = merged_coverage(coverages)
    if least is None:
        return
    # A verdict on the coverage of one part gives way to that on the whole.
    merged.flows = [flow for flow in merged.flows if (flow.name, flow.steps[0].name) != (WHOLE_RUN, "coverage")]
    if shortfall := coverage_shortfall(merged.coverage, least):
        merged.add_verdict("coverage", FAILED, shortfall)


def _missing_shards(runs: Sequence[RunResult]) -> Iterator[str]:
    """A suite may have been run more than once, as in several environments. Each time needs all of its shards."""
    suites: dict[tuple[str, int], Counter[int]] = {}
    for run in runs:
        index, count = run.shard
        suites.setdefault((run.suite, count), Counter())[index] += 1
    is_mixed = sum(count > 1 for _, count in suites) > 1
    for (_, count), given in suites.items():
        most = max(given.values())
        missing = [f"{index}/{count}" for index in range(1, min(count, len(runs) + 20) + 1) if given[index] < most]
        if missing:
            fault = (
                f"shard {missing[0]} is missing" if len(missing) == 1 else f"shards {', '.join(missing)} are missing"
            )
            if most > 1:
                fault += f", or another is given {most} times"
            if is_mixed:
                fault += "; the shards were not all cut from the same flows and rows"
            yield fault
