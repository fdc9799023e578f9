"""`--failed`: narrows a run to the flows and rows that did not pass when they last ran."""

from __future__ import annotations

import os
from itertools import islice
from typing import TYPE_CHECKING

from klaus.core.errors import UsageError
from klaus.core.files import is_inside, relative_path
from klaus.store.history.runs import MOST_RUNS_SEARCHED, absolute_path, is_a_test, latest_records, unpassed_units

if TYPE_CHECKING:
    from collections.abc import Callable

    from klaus.app.options import RunOptions
    from klaus.engine.plan import Plan


def narrow_to_failed(options: RunOptions, warn: Callable[[str], None]) -> bool:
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
    for other in data_files:
        if other != chosen:
            how = f"with --data {relative_path(other)}" if other else "without --data"
            warn(f"there are failures of a run {how} too, which this run leaves out")
    only = {(file, row) for (file, data), rows in unpassed.items() if data == chosen for row in rows}
    options.only = only
    options.paths = options.paths or sorted({relative_path(file) for file, _ in only})
    return bool(only)


def refuse_another_environment(plan: Plan) -> None:
    """For a rerun that names no environment: a pass in the usual one says nothing of a failure in another."""
    pending = {os.path.abspath(target.flow.file): target for target, _, _ in plan.entries()}
    for record in islice(latest_records(), MOST_RUNS_SEARCHED):
        last: dict[str, list[str]] = {}
        for file, _, environment in record.about["flows"] if is_a_test(record.about) else ():
            last.setdefault(absolute_path(record.about, file), []).append(environment)
        for file in pending.keys() & last.keys():
            target = pending.pop(file)
            if target not in plan.needed and any(last[file]) and target.environment.name not in last[file]:
                raise UsageError(
                    f'{target.flow.file} last ran in the environment "{last[file][0]}"; '
                    "say with --env or --env-file where to run it again"
                )
        if not pending:
            return
