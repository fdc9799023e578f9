"""Report files: checked before the first request, and written after the last."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from klaus.app.running import InputFiles
from klaus.core.clock import iso_time, new_uuid
from klaus.core.errors import LoadError, UsageError, did_you_mean
from klaus.core.files import is_inside, write_atomically
from klaus.core.results import ERROR, RunResult, error_detail
from klaus.core.values import encode
from klaus.flow.project import YAML_SUFFIXES
from klaus.report.formats import REPORT_FORMATS
from klaus.store.home import history_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterable, Sequence


class Reports:
    def __init__(self, formats: Sequence[str], files: Sequence[str]) -> None:
        for name in formats:
            if name not in REPORT_FORMATS:
                known = ", ".join(REPORT_FORMATS)
                raise UsageError(f'unknown report format "{name}" (known: {known}){did_you_mean(name, REPORT_FORMATS)}')
            if formats.count(name) > 1:
                raise UsageError(f'duplicate report format "{name}"')
        if files and len(files) != len(formats):
            raise UsageError(
                f"--report-file needs one --report format each, but there are {len(files)} and {len(formats)}"
            )
        self._job_summary = os.environ.get("GITHUB_STEP_SUMMARY")
        self._files = dict(zip(formats, files or map(self._default_file, formats)))
        if len({os.path.realpath(file) for file in self._files.values()}) < len(formats):
            raise UsageError("two --report-file values name the same file")

    def _default_file(self, name: str) -> str:
        if name == "github" and self._job_summary:
            return self._job_summary
        return REPORT_FORMATS[name].default_file

    def prepare(self, input_files: Container[str]) -> None:
        """Makes the folders."""
        for file in self._files.values():
            if refusal := _refusal(file, input_files):
                raise UsageError(f"--report-file {file} {refusal}")
        for file in self._files.values():
            folder = os.path.dirname(file) or "."
            try:
                os.makedirs(folder, exist_ok=True)
            except OSError as error:
                raise UsageError(f"cannot make the folder for --report-file {file}: {error.strerror}") from None
            is_written_in_place = os.path.exists(file) and (file == self._job_summary or not os.path.isfile(file))
            if not (is_written_in_place or os.access(folder, os.W_OK)):
                raise UsageError(f"cannot write --report-file {file}: its folder is read-only")

    def write(self, run: RunResult) -> list[str]:
        """What could not be written. One failure does not cost the other reports."""
        failures = []
        for name, file in self._files.items():
            try:
                self._save(file, map(encode, REPORT_FORMATS[name].render(run)))
            except OSError as error:
                failures.append(f"failed to write the {name} report to {file}: {error.strerror}")
        return failures

    def write_error(self, error: LoadError | UsageError, input_files: Iterable[str]) -> str:
        """Replaces each report by one that holds the error, where that is safe. Gives the annotations."""
        problems = error.problems if isinstance(error, LoadError) else ()
        inputs = InputFiles({*input_files, *(file for each in problems for file in (each.file, each.cause) if file)})
        self._files = {name: file for name, file in self._files.items() if not _refusal(file, inputs)}
        run = RunResult(new_uuid(), iso_time(time.time()))
        for problem in problems:
            hints = [problem.hint] if problem.hint else []
            flow = run.add_verdict("load", ERROR, error_detail(str(problem), hints=hints))
            flow.steps[0].location = f"{problem.file}:{problem.line}" if problem.line else None
        if not problems:
            run.add_verdict("usage", ERROR, error_detail(str(error)))
        for file in self._files.values():
            with suppress(OSError):
                os.makedirs(os.path.dirname(file) or ".", exist_ok=True)
        self.write(run)
        return self.annotations(run)

    @property
    def files(self) -> list[str]:
        return list(self._files.values())

    def annotations(self, run: RunResult) -> str:
        """For stderr: what makes GitHub Actions mark the failing lines."""
        if "github" not in self._files or os.environ.get("GITHUB_ACTIONS") != "true":
            return ""
        from klaus.report.github import workflow_commands

        return workflow_commands(run)

    def _save(self, file: str, chunks: Iterable[bytes]) -> None:
        if file != self._job_summary:
            write_atomically(file, chunks)
            return
        # Earlier commands of the job's step may have written to it.
        with open(file, "ab") as summary:
            summary.writelines([b"\n", *chunks])


def _refusal(file: str, input_files: Container[str]) -> str | None:
    if os.path.isdir(file) or file.endswith(("/", os.sep)):
        return "is a folder"
    if file in input_files or _is_own_input(file):
        return "would overwrite an input file or stored data"
    return None


def _is_own_input(file: str) -> bool:
    """`--report-file flows/*.yaml` makes the first flow the report, so a flow need not be in this run to be at risk."""
    if (
        file.endswith("cassette.jsonl")
        or is_inside(file, history_folder())
        or ".git" in os.path.realpath(file).split(os.sep)
    ):
        return True
    return file.endswith(YAML_SUFFIXES) and os.path.isfile(file)
