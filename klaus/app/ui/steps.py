"""Finished steps for the web UI, from its own runs or from history: as lines of a list, and one at a time in full."""

from __future__ import annotations

import threading
from copy import copy
from typing import TYPE_CHECKING, NamedTuple

from klaus.app.changes import changes_since_last_pass
from klaus.app.ui.catalogue import changed_at
from klaus.app.ui.refusals import ConflictError, NotFoundError, confine
from klaus.core.files import relative_path
from klaus.core.outcomes import cut
from klaus.core.results import PASSED, WHOLE_RUN
from klaus.core.values import Verbatim
from klaus.core.wire import is_websocket
from klaus.report.curl import repeat_with_curl
from klaus.report.excerpts import MaskedSources, split_location
from klaus.store.history.reader import newest_first
from klaus.store.history.runs import about_run_of, absolute_path, environment_of, network_of, record_of
from klaus.store.history.tally import INTERRUPTED, step_status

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
_SUMMARY_FIELDS = (*KEY_FIELDS, "durationMs", "attempts", "source")
_LONGEST_LINE = 200
_MOST_EXCERPTS = 50


def key_of(fields: JsonObject) -> Key:
    return tuple(str(fields.get(name) or "") for name in KEY_FIELDS)


def summaries(entries: Iterable[JsonObject]) -> Iterator[JsonObject]:
    """That a run was interrupted is its status, so the step that says the same is left out."""
    return (_summary(entry) for entry in entries if (entry["flow"], entry["step"]) != (WHOLE_RUN, INTERRUPTED))


def _summary(entry: JsonObject) -> JsonObject:
    """Of a history entry. `reason` is why it did not pass."""
    request, response = entry.get("request", {}), entry.get("response", {})
    failures = (each.get("message") for each in entry.get("assertions", ()) if not each.get("ok"))
    reason = entry["status"] != PASSED and (entry.get("error") or next(failures, None))
    texts = {"method": request.get("method"), "url": request.get("url"), "reason": reason}
    if isinstance(entry.get("set"), dict):
        texts["does"] = f"sets {', '.join(entry['set'])}"
    elif "waitMs" in entry:
        texts["does"] = f"waits {entry['waitMs']} ms"
    return {
        **{name: entry[name] for name in _SUMMARY_FIELDS if name in entry},
        "status": step_status(entry["status"], entry),
        **{name: cut(text, _LONGEST_LINE) for name, text in texts.items() if isinstance(text, str)},
        **({"race": len(entry["race"])} if isinstance(entry.get("race"), list) else {}),
        **({"httpStatus": response["status"]} if "status" in response else {}),
    }


def _head(run_id: str, flow: FlowResult, step: StepResult) -> JsonObject:
    """What history holds of a step, but for its detail."""
    optional = {name: value for name in ("attempts", "location", "timeline") if (value := getattr(step, name))}
    if flow.iteration:
        optional["iteration"] = flow.iteration
    head = {"runId": run_id, "flow": flow.name, "file": flow.file, "step": step.name, "startedAt": step.started_at}
    return {**head, "status": step.status, "durationMs": step.duration_ms, **optional}


def page(entries: Iterable[JsonObject], limit: int) -> JsonObject:
    """A page never ends between entries that started together, so going on before `nextBefore` loses none."""
    taken: list[JsonObject] = []
    for entry in entries:
        if len(taken) >= limit and entry["startedAt"] != taken[-1]["startedAt"]:
            return {"entries": taken, "nextBefore": taken[-1]["startedAt"]}
        taken.append(entry)
    return {"entries": taken}


class _Kept(NamedTuple):
    """With what it takes to show the step without parsing its response again."""

    head: JsonObject
    result: StepResult
    # The entry without the bodies that came back.
    outline: JsonObject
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
        """Gives the step's entry, as history has it."""
        head, result = _head(run_id, flow, step), copy(step)
        entry = {**head, **step.detail()}
        if result.unmasked == result.detail_json:
            result.unmasked = None
        kept = _Kept(head, result, _outline(entry), _locations(entry))
        with self._lock:
            self._forget(key_of(head))
            self._kept[key_of(head)] = kept
            self._size += kept.size
            while len(self._kept) > MOST_KEPT_STEPS or (self._size > MOST_KEPT_CHARACTERS and len(self._kept) > 1):
                self._forget(next(iter(self._kept)))
        return entry

    def _forget(self, key: Key) -> None:
        if kept := self._kept.pop(key, None):
            self._size -= kept.size

    def view(self, key: Key, *, with_network: bool) -> JsonObject:
        """`head` and `detail` together are the step's history entry."""
        if kept := self._kept.get(key):
            outline, locations = kept.outline, kept.locations
            parts = {"head": kept.head, "detail": Verbatim(kept.result.detail_json)}
        else:
            outline = _from_history(key)
            parts, locations = {"head": {}, "detail": outline}, _locations(outline)
        record = record_of(outline)
        about = record.about if record else {}
        curl = repeat_with_curl(outline, network_of(about, outline) if with_network else None)
        read_at = (about or outline)["startedAt"]
        if record and about.get("source") == "fuzz":
            # Fuzzing writes its flows as it goes, so they count as they were when the run ended.
            read_at = changed_at(record.path)
        excerpts = dict(self._excerpts(locations, about, read_at))
        extras = {"curl": curl and curl._asdict(), "environment": environment_of(about, outline.get("file", ""))}
        is_socket = is_websocket(outline.get("request", {}))
        return {**parts, **extras, "isWebSocket": is_socket, "excerpts": excerpts, "canCapture": bool(kept)}

    def changes(self, key: Key) -> JsonObject:
        return changes_since_last_pass(self._entry(key))

    def accept_snapshot(self, key: Key) -> JsonObject:
        """Writes the very text whose differences the step shows. No request is sent again."""
        from klaus.store.snapshots import accept

        entry = self._entry(key)
        proposal = next((each["proposal"] for each in entry.get("assertions", ()) if "proposal" in each), None)
        if not proposal:
            raise NotFoundError("this step has no snapshot to accept")
        file = confine(relative_path(absolute_path(about_run_of(entry), proposal["file"])), self._project.root)
        if not accept(file, proposal["digest"]):
            raise ConflictError("this snapshot has been accepted already, or a later run has replaced it")
        return {"file": file}

    def _entry(self, key: Key) -> JsonObject:
        kept = self._kept.get(key)
        return {**kept.head, **kept.result.detail()} if kept else _from_history(key)

    def bodies(self, key: Key) -> tuple[Json, Json]:
        """As the page saw it, and as it came. The second must not leave the server, other than into a file."""
        if not (kept := self._kept.get(key)):
            raise NotFoundError("this response is no longer held; send the request again")
        shown, real = (kept.result.detail(unmasked=each).get("response", {}).get("body") for each in (False, True))
        return shown, real

    def _excerpts(self, locations: list[str], about: JsonObject, since: str) -> Iterator[tuple[str, JsonObject]]:
        """Of a file that has changed since the run, another line may now stand in that place, so none is shown."""
        sources = MaskedSources(self._project)
        for location in locations:
            file, line = split_location(location)
            file = relative_path(absolute_path(about, file)) if about else file
            if excerpt := sources.excerpt(f"{file}:{line}"):
                yield location, {"changed": True} if changed_at(file) > since else excerpt


def _outline(entry: JsonObject) -> JsonObject:
    outline = {name: entry[name] for name in (*KEY_FIELDS, "request") if name in entry}
    if "response" in entry:
        outline["response"] = {
            name: entry["response"][name] for name in ("redirects", "headers") if name in entry["response"]
        }
    return outline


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
