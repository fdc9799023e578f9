"""`--failed`: narrows a run to the flows and rows that did not pass when they last ran."""

from __future__ import annotations

import os
from itertools import islice
from typing import TYPE_CHECKING

from klaus.core.errors import UsageError
from klaus.core.files import is_inside, relative_path
from klaus.flow.rows import read_rows
from klaus.store.history.runs import MOST_RUNS_SEARCHED, absolute_path, is_a_test, latest_records, unpassed_units

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from klaus.app.options import RunOptions
    from klaus.core.values import JsonObject
    from klaus.engine.plan import Plan


def narrow_to_failed(options: RunOptions) -> bool:
    """Whether anything is left to run. Paths and a data file that were not given are taken from history."""
    for path in options.paths:
        if not os.path.exists(path):
            raise UsageError(f"{path} does not exist")
    if not any(is_a_test(record.about) for record in latest_records()):
        raise UsageError("--failed needs an earlier run, and history has none")
    unpassed = {
        (file, data): rows
        for (file, data), rows in unpassed_units().items()
        if os.path.isfile(file) and (not options.paths or any(is_inside(file, path) for path in options.paths))
    }
    data_files = list(dict.fromkeys(data for _, data in unpassed))
    if options.data:
        chosen: str | None = os.path.abspath(options.data)
    else:
        # History is read from its end, so the first is that of the latest run.
        chosen = data_files[0] if data_files else None
        options.data = chosen and relative_path(chosen)
        options.failures_left = [
            f"with --data {relative_path(other)}" if other else "without --data" for other in data_files[1:]
        ]
    rows_by_file = {file: rows for (file, data), rows in unpassed.items() if data == chosen}
    last_runs = _last_runs(rows_by_file, chosen)
    _refuse_fewer_options(options, last_runs)
    if chosen and os.path.isfile(chosen):
        # Once the file has changed, the numbers of the rows that failed may stand for others.
        moved = [file for file, about in last_runs.items() if about.get("dataVersion") != options.data_version()]
        if moved:
            numbers = range(1, len(read_rows(chosen)) + 1)
            rows_by_file.update({file: set(numbers) for file in moved})
    options.only = {(file, row) for file, rows in rows_by_file.items() for row in rows}
    options.paths = options.paths or sorted(map(relative_path, rows_by_file))
    return bool(rows_by_file)


def refuse_another_environment(plan: Plan, options: RunOptions) -> None:
    """For a rerun that names no environment: a pass in the usual one says nothing of a failure in another."""
    targets = {
        os.path.abspath(target.flow.file): target for target, _, _ in plan.entries() if target not in plan.needed
    }
    for file, about in _last_runs(targets, options.data and os.path.abspath(options.data)).items():
        # Comparing names first spares working out the path of every flow of a large run for each one that failed.
        namesakes = (each for each in about["flows"] if each[1] == targets[file].flow.name)
        names = [name for each, _, name in namesakes if absolute_path(about, each) == file]
        if any(names) and targets[file].environment.name not in names:
            raise UsageError(
                f'{relative_path(file)} last ran in the environment "{names[0]}"; '
                "say with --env or --env-file where to run it again"
            )


def _refuse_fewer_options(options: RunOptions, last_runs: Mapping[str, JsonObject]) -> None:
    """Without them a flow could pass, and so clear a failure that is still there. History has no values to reuse."""
    given = options.deciding_options()
    for file, about in last_runs.items():
        if missing := [each for each in about.get("options", ()) if each not in given]:
            raise UsageError(
                f"{relative_path(file)} last ran with {', '.join(missing)}; give that again, or run it without --failed"
            )


def _last_runs(files: Iterable[str], data: str | None) -> dict[str, JsonObject]:
    """For each flow's file, what the record says of its last whole, live run with this data file."""
    pending, found = set(files), {}
    for record in islice(latest_records(), MOST_RUNS_SEARCHED):
        if not pending:
            break
        about = record.about
        its_data = absolute_path(about, about["data"]) if "data" in about else None
        if is_a_test(about) and its_data == data and not (about.get("until") or about.get("replayed")):
            for file in pending.intersection(absolute_path(about, each) for each, _, _ in about["flows"]):
                pending.remove(file)
                found[file] = about
    return found
