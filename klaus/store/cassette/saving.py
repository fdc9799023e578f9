"""Puts a run's new lines into the cassette file, and loses none that they do not replace."""

from __future__ import annotations

import os
import time
from collections import Counter
from contextlib import contextmanager, suppress
from threading import Event, Thread

from klaus.core.files import write_atomically
from klaus.core.values import encode, to_json, without_empty
from klaus.store.cassette.file import cassette_file, is_from_first_release, read_lines
from klaus.store.cassette.fingerprints import digest, in_order
from klaus.store.cassette.units import UnitId

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterator, Mapping

    from klaus.core.errors import Problem
    from klaus.core.values import JsonObject

# A lock that nobody touches for this long was left by a process that was killed.
_ABANDONED_SECONDS = 5
# These stand on a unit's first line.
_OF_THE_UNIT = ("generated", "inherited", "captured", "uses", "unreached")


class UnitRecording:
    """One run of a flow. `steps` has the names of all the flow's steps, whether or not they ran."""

    def __init__(
        self, entries: list[JsonObject], fields: JsonObject, uses: JsonObject, steps: Container[str], passed: bool
    ) -> None:
        self.entries = entries
        # Those for the first line.
        self.fields = fields
        # For each step that was reached, the captured and generated values that it used.
        self.uses = uses
        self.steps = steps
        self.passed = passed


def save(folder: str, units: Mapping[UnitId, UnitRecording], row_count: int) -> list[str]:
    """Gives the flows whose lines may have gone stale."""
    file = cassette_file(folder)
    with _alone(f"{file}.lock"):
        stored = read_lines(folder) if os.path.exists(file) else []
        write_atomically(file, (line + b"\n" for line in _merged(stored, units, row_count)))
    return _stale([entry for _, entry in stored if isinstance(entry, dict)], units)


def _stale(stored: list[JsonObject], units: Mapping[UnitId, UnitRecording]) -> list[str]:
    """Release 1.0 did not keep what a flow inherited, so a login that is recorded again may strand its lines."""
    older = {entry["flow"] for entry in stored if is_from_first_release(entry)}
    if not any(unit.flow in older and recorded.fields["captured"] for unit, recorded in units.items()):
        return []
    return sorted(older.difference(unit.flow for unit in units))


@contextmanager
def _alone(lock: str) -> Iterator[None]:
    """Shards may record into one folder. Making a folder is atomic on every system, and on network drives."""
    _take(lock)
    done = Event()

    def keep_fresh() -> None:
        while not done.wait(_ABANDONED_SECONDS / 10):
            with suppress(OSError):
                os.utime(lock)

    try:
        with suppress(RuntimeError):  # A limit on threads is no reason to lose the recording.
            Thread(target=keep_fresh, daemon=True).start()
        yield
    finally:
        done.set()
        with suppress(FileNotFoundError):
            os.rmdir(lock)


def _take(lock: str) -> None:
    """Watches the lock's time for changes and does not read it as an age, as a drive's clock may differ from ours."""
    touched, since = None, 0.0
    while True:
        with suppress(FileExistsError):
            os.mkdir(lock)
            return
        with suppress(FileNotFoundError):
            before, touched = touched, os.stat(lock).st_mtime_ns
            if touched != before:
                since = time.monotonic()
            elif time.monotonic() - since > _ABANDONED_SECONDS:
                os.rmdir(lock)
        time.sleep(0.02)


def _merged(
    stored: list[tuple[bytes, JsonObject | Problem]], units: Mapping[UnitId, UnitRecording], row_count: int
) -> Iterator[bytes]:
    """New lines take the place of the old ones, and an answer that differs only in its date keeps its line."""
    old: dict[UnitId, list[JsonObject]] = {}
    unchanged = {}
    for line, entry in stored:
        if isinstance(entry, dict):
            old.setdefault(UnitId.of(entry), []).append(entry)
            unchanged[_without_date(entry)] = line
    replacing = {}
    for unit, recorded in units.items():
        former = _former(unit, recorded, old)
        # A server that was down is no reason to lose a good recording.
        if former not in old or any(entry["status"] for entry in recorded.entries):
            replacing[former] = _combined(recorded, old.get(former, []))
    with_rows = {unit[:3] for unit in units if unit.iteration}

    def lines(entries: list[JsonObject]) -> Iterator[bytes]:
        for entry in entries:
            yield (unchanged and unchanged.get(_without_date(entry))) or encode(to_json(entry))

    for line, entry in stored:
        unit = UnitId.of(entry) if isinstance(entry, dict) else UnitId("")
        if unit in replacing:
            yield from lines(replacing[unit])
            replacing[unit] = []
        elif not (unit[:3] in with_rows and unit.iteration > row_count):
            yield line
    for entries in replacing.values():
        yield from lines(entries)


def _former(unit: UnitId, recorded: UnitRecording, old: Mapping[UnitId, list[JsonObject]]) -> UnitId:
    """Release 1.0 noted neither environment nor data. Its lines are this unit's if it asked all that they did."""
    unnamed = unit._replace(env="", data="")
    if unit in old or unnamed not in old or not is_from_first_release(old[unnamed][0]):
        return unit
    asked = set(map(_request, recorded.entries))
    return unnamed if asked.issuperset(map(_request, old[unnamed])) else unit


def _combined(recorded: UnitRecording, old: list[JsonObject]) -> list[JsonObject]:
    """The new lines, and then the old ones for what this run did not reach or got no answer to."""
    answered = {entry.get("step") for entry in old if entry["status"]}
    # A flow that passed all the same expects its request to fail.
    new = [entry for entry in recorded.entries if entry["status"] or recorded.passed or entry["step"] not in answered]
    kept = list(_unreached(old, new, recorded)) if old else []
    fields = {**recorded.fields, "uses": without_empty(recorded.uses)}
    if kept:
        generated = fields.get("generated", {})
        before = old[0].get("generated", {})
        later = {name: [*generated.get(name, ()), *before[name][len(generated.get(name, ())) :]] for name in before}
        fields["generated"] = {**generated, **later}
        for key in ("inherited", "captured"):
            fields[key] = {**old[0].get(key, {}), **fields.get(key, {})}
        # A step that got no answer counts as unreached. A line names its step without those that include it.
        sent = {entry["step"] for entry in new}
        unanswered = tuple(f"/{entry['step']}" for entry in recorded.entries if entry["step"] not in sent)
        earlier = {
            step: values
            for step, values in old[0].get("uses", {}).items()
            if step not in recorded.uses or f"/{step}".endswith(unanswered)
        }
        fields["uses"].update(earlier)
        fields["unreached"] = list(earlier)
    first, *rest = new + [{key: value for key, value in entry.items() if key not in _OF_THE_UNIT} for entry in kept]
    return [{**first, **without_empty(fields)}, *rest]


def _unreached(old: list[JsonObject], new: list[JsonObject], recorded: UnitRecording) -> Iterator[JsonObject]:
    asked, turns = set(map(_request, new)), Counter(entry["step"] for entry in new)
    seen: Counter[str] = Counter()
    for entry in old:
        step = entry.get("step", "")
        seen[step] += 1
        if step in recorded.steps and not turns[step]:
            yield entry
        # A step that ran may have stopped short of its last turns. The lines of release 1.0 name no step.
        elif not recorded.passed and _request(entry) not in asked:
            is_later_turn = step in recorded.steps and seen[step] > turns[step]
            if is_later_turn or not step:
                yield entry


def _request(entry: JsonObject) -> tuple[str, str]:
    return entry["method"], in_order(entry["url"])


def _without_date(entry: JsonObject) -> str:
    return digest(to_json({**entry, "headers": {**entry["headers"], "date": ""}}))
