"""Report files: checked before the first request, and written after the last."""

from __future__ import annotations

import os
from importlib import import_module

from klaus.errors import UsageError, did_you_mean
from klaus.files import write_atomically
from klaus.values import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Sequence

    from klaus.results import RunResult

# Each format is a module of klaus.report with `render(run)`.
DEFAULT_FILES = {"junit": "klaus-report.xml", "tap": "klaus-report.tap"}


class Reports:
    def __init__(self, formats: Sequence[str], files: Sequence[str]) -> None:
        for name in formats:
            if name not in DEFAULT_FILES:
                known = ", ".join(DEFAULT_FILES)
                raise UsageError(f'unknown report format "{name}" (known: {known}){did_you_mean(name, DEFAULT_FILES)}')
            if formats.count(name) > 1:
                raise UsageError(f'duplicate report format "{name}"')
        if files and len(files) != len(formats):
            raise UsageError(
                f"--report-file needs one --report format each, but there are {len(files)} and {len(formats)}"
            )
        self._files = dict(zip(formats, files or [DEFAULT_FILES[name] for name in formats]))
        if len({os.path.realpath(file) for file in self._files.values()}) < len(formats):
            raise UsageError("two --report-file values name the same file")

    def prepare(self, input_files: Container[str]) -> None:
        """Makes the folders."""
        for file in self._files.values():
            if file in input_files or _is_own_input(file):
                raise UsageError(f"--report-file {file} would overwrite an input file")
            if os.path.isdir(file) or file.endswith(("/", os.sep)):
                raise UsageError(f"--report-file {file} is a folder")
        for file in self._files.values():
            folder = os.path.dirname(file) or "."
            try:
                os.makedirs(folder, exist_ok=True)
            except OSError as error:
                raise UsageError(f"cannot make the folder for --report-file {file}: {error.strerror}") from None
            is_device = os.path.exists(file) and not os.path.isfile(file)
            if not (is_device or os.access(folder, os.W_OK)):
                raise UsageError(f"cannot write --report-file {file}: its folder is read-only")

    def write(self, run: RunResult) -> list[str]:
        """What could not be written. One failure does not cost the other reports."""
        failures = []
        for name, file in self._files.items():
            try:
                write_atomically(file, map(encode, import_module(f"klaus.report.{name}").render(run)))
            except OSError as error:
                failures.append(f"failed to write the {name} report to {file}: {error.strerror}")
        return failures


def _is_own_input(file: str) -> bool:
    """`--report-file flows/*.yaml` makes the first flow the report, so a flow need not be in this run to be at risk."""
    return file.endswith((".yaml", ".yml", "cassette.jsonl")) and os.path.isfile(file)
