"""`--watch`: runs again when an input file changes."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from klaus.cli.main import report_error
from klaus.core.errors import LoadError, UsageError
from klaus.flow.project import yaml_files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from klaus.cli.console import Console

_POLL_SECONDS = 0.15


def watch(paths: list[str], run_once: Callable[[set[str]], int], console: Console) -> int:
    """Ends with Ctrl-C. `run_once` adds the files that it reads to the set that it is given."""
    inputs: set[str] = set()
    while True:
        started = time.time_ns()
        before = _stamps(paths, inputs)
        try:
            if (code := run_once(inputs)) > 128:
                return code
        except LoadError as error:
            inputs.update(file for problem in error.problems for file in (problem.file, problem.cause) if file)
            report_error(error, console)
        except UsageError as error:
            if not inputs:
                raise
            report_error(error, console)
        # A file that was first read in this run, and saved during it, counts as changed too.
        seen = {
            file: before.get(file, stamp if not stamp or stamp[0] < started else ())
            for file, stamp in _stamps(paths, inputs).items()
        }
        console.error("watching for changes; Ctrl-C stops")
        while _stamps(paths, inputs) == seen:
            time.sleep(_POLL_SECONDS)
        # An editor may save in several writes.
        time.sleep(_POLL_SECONDS)


def _stamps(paths: list[str], inputs: Iterable[str]) -> dict[str, tuple[int, ...]]:
    files = set(inputs)
    for path in paths:
        with suppress(LoadError):
            files.update(yaml_files(path) if os.path.isdir(path) else [path])
    return {file: _stamp(file) for file in files}


def _stamp(file: str) -> tuple[int, ...]:
    try:
        status = os.stat(file)
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_size, status.st_ino
