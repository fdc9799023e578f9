"""Finished steps for the web UI, from its own runs or from history: as lines of a list, and one at a time in full."""

from __future__ import annotations

import threading
import time
from copy import copy
from typing import TYPE_CHECKING, NamedTuple

from klaus.app.ui.catalogue import changed_at
from klaus.app.ui.refusals import NotFoundError
from klaus.core.clock import iso_time, parse_iso_time
from klaus.core.results import PASSED
from klaus.core.values import Verbatim
from klaus.report.curl import curl_command
from klaus.report.excerpts import MaskedSources, split_location
from klaus.report.shorten import cut
from klaus.store.history.reader import newest_first

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from klaus.core.results import FlowResult, StepResult
    from klaus.core.values import Json, JsonObject
    from klaus.flow.project import Project

    Key = tuple[str, ...]

# Together these fields of a summary name one step.
KEY_FIELDS = ("runId", "flow", "file", "iteration", "step", "startedAt")
MOST_KEPT_CHARACTERS = 128 << 20
MOST_KEPT_STEPS = 20_000
_SUMMARY_FIELDS = (*KEY_FIELDS, "status", "durationMs", "attempts", "label", "source", "replayed")
_LONGEST_LINE = 200
_MOST_EXCERPTS = 50
_LONGEST_RUN_S = 86_400
# Reading more of very large entries would keep the page waiting.
_PATIENCE_S = 0.35


def key_of(fields: JsonObject) -> Key:
    return tuple(str(fields.get(name) or "") for name in KEY_FIELDS)


def summary(entry: JsonObject) -> JsonObject:
    """Of a history entry. `reason` is why it did not pass."""
    request, response = entry.get("request", {}), entry.get("response", {})
    failures = (each.get("message") for each in entry.get("assertions", ()) if not each.get("ok"))
    reason = entry["status"] != PASSED and (entry.get("error") or next(failures, None))
    texts = {"method": request.get("method"), "url": request.get("url"), "reason": reason}
    return {
        **{name: entry[name] for name in _SUMMARY_FIELDS if name in entry},
        **{name: cut(text, _LONGEST_LINE) for name, text in texts.items() if isinstance(text, str)},
        **({"httpStatus": response["status"]} if "status" in response else {}),
    }


def _head(run_id: str, flow: FlowResult, step: StepResult) -> JsonObject:
    """What history holds of a step, but for its detail."""
    optional = {name: value for name in ("attempts", "location", "timeline") if (value := getattr(step, name))}
    head = {"runId": run_id, "flow": flow.name, "file": flow.file, "step": step.name, "startedAt": step.started_at}
    return {**head, "status": step.status, "durationMs": step.duration_ms, **optional}


def page(entries: Iterable[JsonObject], limit: int, *, as_summaries: bool) -> JsonObject:
    """A page never ends between entries that started together, so going on before `nextBefore` loses none."""
    taken: list[JsonObject] = []
    deadline = None
    for entry in entries:
        deadline = deadline or time.monotonic() + _PATIENCE_S
        is_full = len(taken) >= limit or (as_summaries and taken and time.monotonic() > deadline)
        if is_full and entry["startedAt"] != taken[-1]["startedAt"]:
            return {"entries": taken, "nextBefore": taken[-1]["startedAt"]}
        taken.append(summary(entry) if as_summaries else entry)
    return {"entries": taken}


def failed_runs(since: str) -> list[str]:
    """Of the runs under way at `since` or later. A page of history may hold only the passing part of one."""
    oldest = iso_time(max(0, (parse_iso_time(since) or 0) - _LONGEST_RUN_S))
    failures = newest_first(failed=True, since=oldest)
    return list({entry.get("runId", "") for entry in failures})


class _Kept(NamedTuple):
    """With what it takes to show the step without parsing its response again."""

    head: JsonObject
    result: StepResult
    request: JsonObject | None
    locations: list[str]

    @property
    def size(self) -> int:
        return len(self.result.detail_json) + len(self.result.unmasked or "")


class Steps:
    """Keeps the latest steps of the UI's own runs, which history may be switched off for, with their raw detail."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._lock = threading.Lock()
        self._kept: dict[Key, _Kept] = {}
        self._size = 0

    def keep(self, run_id: str, flow: FlowResult, step: StepResult) -> JsonObject:
        """Gives the step's summary."""
        head, result = _head(run_id, flow, step), copy(step)
        entry = {**head, **step.detail()}
        if result.unmasked == result.detail_json:
            result.unmasked = None
        kept = _Kept(head, result, entry.get("request"), _locations(entry))
        with self._lock:
            self._forget(key_of(head))
            self._kept[key_of(head)] = kept
            self._size += kept.size
            while len(self._kept) > MOST_KEPT_STEPS or (self._size > MOST_KEPT_CHARACTERS and len(self._kept) > 1):
                self._forget(next(iter(self._kept)))
        return summary(entry)

    def _forget(self, key: Key) -> None:
        if kept := self._kept.pop(key, None):
            self._size -= kept.size

    def view(self, key: Key) -> JsonObject:
        """`head` and `detail` together are the step's history entry."""
        if kept := self._kept.get(key):
            request, locations = kept.request, kept.locations
            parts = {"head": kept.head, "detail": Verbatim(kept.result.detail_json)}
        else:
            entry = _from_history(key)
            request, locations = entry.get("request"), _locations(entry)
            parts = {"head": {}, "detail": entry}
        excerpts = dict(self._excerpts(locations, key[KEY_FIELDS.index("startedAt")]))
        curl = curl_command(request) if request and request.get("method") != "WS" else None
        return {**parts, "curl": curl, "excerpts": excerpts, "canCapture": bool(kept)}

    def unmasked_body(self, key: Key) -> Json:
        """It must not leave the server, other than into an environment file."""
        if not (kept := self._kept.get(key)):
            raise NotFoundError("this response is no longer held; send the request again")
        return kept.result.detail(unmasked=True).get("response", {}).get("body")

    def _excerpts(self, locations: list[str], started_at: str) -> Iterator[tuple[str, JsonObject]]:
        sources = MaskedSources(self._project)
        for location in locations:
            if excerpt := sources.excerpt(location):
                yield location, {**excerpt, "changed": changed_at(split_location(location)[0]) > started_at}


def _locations(entry: JsonObject) -> list[str]:
    named = (each.get("location") for each in (entry, *entry.get("assertions", ())))
    return list(dict.fromkeys(each for each in named if isinstance(each, str)))[:_MOST_EXCERPTS]


def _from_history(key: Key) -> JsonObject:
    wanted = dict(zip(KEY_FIELDS, key))
    # With anything appended, the exclusive bound takes in the moment itself.
    for entry in newest_first(flow=wanted["flow"], before=wanted["startedAt"] + "0"):
        if key_of(entry) == key:
            return entry
        if entry["startedAt"] < wanted["startedAt"]:
            break
    raise NotFoundError("this step is not in history")
