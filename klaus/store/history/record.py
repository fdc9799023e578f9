"""A run's own record: `<UTC date>.runs/<time>-<run id>.jsonl`, beside that day's steps.

Its first line says what the run was asked to do. The end of the run adds how it went, and then the figures of each
flow, which a list of runs need not read. The file is locked for as long as the run's process lives.
"""

from __future__ import annotations

import os
import time

from klaus.core.clock import iso_time
from klaus.core.files import relative_path
from klaus.core.results import PASSED, SKIPPED
from klaus.core.values import encode, to_json, without_empty
from klaus.store.history.locks import lock
from klaus.store.history.tally import INTERRUPTED, Tally
from klaus.store.home import base_folder, history_folder, make_home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from klaus.core.results import RunResult
    from klaus.core.values import JsonObject

RECORD_VERSION = 1
# A run that would have passed, had it not left out files that do not load.
INCOMPLETE = "incomplete"
_CREATE = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0)


def records_folder(date: str) -> str:
    return os.path.join(history_folder(), f"{date}.runs")


def working_folder() -> str:
    """Relative to the folder that holds `.klaus`, so that the project may be moved."""
    return relative_path(os.getcwd(), base_folder())


def beginning(run_id: str, flows: Sequence[tuple[str, str, str]], about: JsonObject) -> JsonObject:
    """The paths in it, and in the run's steps, start from `folder`."""
    about = without_empty(about)
    if "network" in about:
        about["network"] = {name: _shareable(settings) for name, settings in about["network"].items()}
    head = {"v": RECORD_VERSION, "runId": run_id, "startedAt": iso_time(time.time())}
    return {**head, "folder": working_folder(), **about, "flows": list(flows)}


def _shareable(network: JsonObject) -> JsonObject:
    kept = {name: value for name, value in network.items() if value or (name, value) == ("proxy", False)}
    if "@" in (proxy := kept.get("proxy") or ""):
        scheme, separator, _ = proxy.partition("://")
        kept["proxy"] = f"{scheme + separator if separator else ''}***@{proxy.rpartition('@')[2]}"
    return kept


def ending(about: JsonObject, result: RunResult) -> tuple[JsonObject, JsonObject]:
    """The second and third lines."""
    tally = Tally.of_result(result, {file: name for file, name, _ in about["flows"]})
    totals = tally.totals()
    status = INTERRUPTED if result.interrupted else result.status
    flows = tally.flows(status)
    if status == PASSED and about.get("leftOut"):
        status = INCOMPLETE
    elif status == PASSED and result.checked_nothing:
        status = SKIPPED
    outcome = {"status": status, "durationMs": round(result.duration_ms, 1), **totals, "notStarted": result.not_run}
    return outcome, {"flows": flows, **without_empty({"load": result.load, "fuzz": result.fuzz})}


class RecordFile:
    """Creating one writes the first line."""

    def __init__(self, about: JsonObject) -> None:
        self._about = about
        self._descriptor = self._create()

    def _create(self) -> int:
        date, _, clock = self._about["startedAt"].partition("T")
        make_home()
        os.makedirs(history_folder(), 0o700, exist_ok=True)
        os.makedirs(records_folder(date), 0o700, exist_ok=True)
        name = f"{clock.replace(':', '')}-{self._about['runId']}.jsonl"
        descriptor = os.open(os.path.join(records_folder(date), name), _CREATE, 0o600)
        # Without the note, a run on a file system that has no locks would be taken for a killed one.
        _write_lines(descriptor, self._about if lock(descriptor) else {**self._about, "unlocked": True})
        return descriptor

    def restore(self) -> None:
        """Writes the record anew if it has been removed."""
        if not os.fstat(self._descriptor).st_nlink:
            removed, self._descriptor = self._descriptor, self._create()
            os.close(removed)

    def end(self, outcome: JsonObject, figures: JsonObject) -> None:
        self.restore()
        _write_lines(self._descriptor, outcome, figures)

    def close(self) -> None:
        os.close(self._descriptor)


def _write_lines(descriptor: int, *values: JsonObject) -> None:
    with open(descriptor, "wb", closefd=False) as file:
        file.write(encode("".join(f"{to_json(value)}\n" for value in values)))
