"""`--replay`: a transport that answers from a cassette."""

from __future__ import annotations

import os
import re
from functools import cached_property

from klaus.core.errors import LoadError, StepError
from klaus.core.values import to_json
from klaus.core.wire import Response
from klaus.secrets.masking import Secrets
from klaus.secrets.policy import COOKIE_PREFIX
from klaus.store.cassette.callers import describe_caller, is_same_caller
from klaus.store.cassette.file import cassette_file, cookies_of, read_entries
from klaus.store.cassette.fingerprints import answer_digest, digest, in_order
from klaus.store.cassette.responses import response_of
from klaus.store.cassette.tape import Reel, holds_generated
from klaus.store.cassette.units import DOCUMENTS, UnitId, UnitIds

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterator, Sequence

    from klaus.core.values import Json, JsonObject
    from klaus.core.wire import Request, Transport
    from klaus.flow.model import Flow
    from klaus.flow.project import Project
    from klaus.store.cassette.nearest import Nearest
    from klaus.store.cassette.protocol import Descriptions
    from klaus.store.cassette.tape import Question

    # The method, the masked URL and the body's digest, None where the line does not say; or a step's digest alone.
    Key = tuple[str, str, "str | None"]


class _Shelf:
    """Lines by what they answer, and then by their caller."""

    def __init__(self, entries: Sequence[JsonObject]) -> None:
        self.lines: dict[Key, dict[str, list[JsonObject]]] = {}
        for entry in entries:
            caller = str(entry.get("caller"))
            self.lines.setdefault(_key_of(entry), {}).setdefault(caller, []).append(entry)
            if "stepHash" in entry:
                self.lines.setdefault(("", entry["stepHash"], None), {}).setdefault(caller, []).append(entry)

    @cached_property
    def requests(self) -> dict[str, str]:
        """Each in its one spelling, and as it was recorded."""
        firsts = ((key, next(iter(by_caller.values()))[0]) for key, by_caller in self.lines.items() if key[0])
        return {f"{key[0]} {key[1]}": f"{entry['method']} {entry['url']}" for key, entry in firsts}

    @cached_property
    def nearest(self) -> Nearest:
        from klaus.store.cassette.nearest import Nearest

        return Nearest(self.requests.values())


def _key_of(entry: JsonObject) -> Key:
    if "flow" in entry:
        return entry["method"], in_order(entry["url"]), entry.get("bodyHash", "")
    # The original masked less than we do.
    return entry["method"], in_order(Secrets().mask(entry["url"])), None


class Playback:
    """A missing cassette is each step's error; a damaged one is a LoadError."""

    def __init__(self, folder: str, project: Project, data_file: str | None) -> None:
        self._ids = UnitIds(project, data_file)
        self.fault: str | None = None
        self._by_unit: dict[UnitId, list[JsonObject]] = {}
        # For a flow that was recorded only with another environment or data file.
        self._by_flow: dict[tuple[str, int], list[JsonObject]] = {}
        # The name and digest of each value that a recorded flow captured.
        self.captured: set[tuple[str, str]] = set()
        self.expiring_cookies: set[str] = set()
        try:
            entries = read_entries(folder)
        except LoadError as error:
            if os.path.isfile(cassette_file(folder)):
                raise
            entries, self.fault = [], f"{error.problems[0].message}: {cassette_file(folder)}; make one with --record"
        for entry in entries:
            self._add(entry)

    def _add(self, entry: JsonObject) -> None:
        unit = UnitId.of(entry)
        lines = self._by_unit.setdefault(unit, [])
        lines.append(entry)
        self._by_flow.setdefault((unit.flow, unit.iteration), lines)
        if "captured" in entry:
            self.captured.update((name, str(value)) for name, value in entry["captured"].items())
        for cookie in map(str, cookies_of(entry)):
            if re.search(r"(?i);\s*(?:expires|max-age)=", cookie):
                self.expiring_cookies.add(COOKIE_PREFIX + cookie.partition("=")[0])

    @cached_property
    def by_anyone(self) -> _Shelf:
        """For a request that a flow has not recorded: the answers that the first to send it got."""
        shared = _Shelf(())
        for entries in self._by_unit.values():
            for key, by_caller in _Shelf(entries).lines.items():
                for caller, lines in by_caller.items() if key[0] else ():
                    shared.lines.setdefault(key, {}).setdefault(caller, lines)
        return shared

    def tape_for(self, flow: Flow, environment_file: str, iteration: int | None, secrets: Secrets) -> Replayer:
        unit = self._ids.next(flow.file, environment_file, iteration)
        own = self._by_unit.get(unit) or self._by_unit.get(unit._replace(repeat=0))
        return Replayer(self, unit.flow, own or self._by_flow.get((unit.flow, unit.iteration)) or (), secrets)

    def documents(self, secrets: Secrets) -> Transport:
        """Answers for the OpenAPI document that the recording fetched."""
        return Replayer(self, DOCUMENTS.flow, self._by_unit.get(DOCUMENTS, ()), secrets.copy())


class Replayer(Reel):
    is_replay = True

    def __init__(self, playback: Playback, flow: str, lines: Sequence[JsonObject], secrets: Secrets) -> None:
        super().__init__(flow, secrets)
        self._playback = playback
        self._lines = lines
        # A unit's first line also holds what belongs to the whole unit.
        self._first = lines[0] if lines else {}
        self._generated: dict[str, Iterator[Json]] = {}
        # How many requests have found their lines in recorded order; None once one has not.
        self._in_step: int | None = 0
        self._unused: dict[int, Iterator[JsonObject]] = {}
        self._used: set[int] = set()

    @cached_property
    def _own(self) -> _Shelf:
        return _Shelf(self._lines)

    def send(self, request: Request) -> Response:
        if self._playback.fault:
            raise StepError(self._playback.fault)
        with self._lock:
            question = self._question(request)
            entry = self._entry = self._next_line(question) or self._find(question)
        if "error" in entry:
            raise StepError(entry["error"])
        try:
            return self._respond(question, entry)
        except (LookupError, TypeError, ValueError):
            raise StepError(
                f'the cassette line for "{request.label} {entry["url"]}" is damaged; --record it again'
            ) from None

    def _next_line(self, question: Question) -> JsonObject | None:
        """An unchanged flow asks what it asked then, in that order and spelling, and needs no search."""
        if self._in_step is not None and self._in_step < len(self._lines):
            entry = self._lines[self._in_step]
            is_same = question.request.label == entry["method"] and question.url == entry["url"]
            is_same = is_same and question.has_body_of(entry)
            if is_same and "caller" in entry and is_same_caller(entry["caller"], question.caller):
                self._in_step += 1
                self._used.add(id(entry))
                return entry
        self._in_step = None
        return None

    def _find(self, question: Question) -> JsonObject:
        """Repeats get their answers in recorded order, and then the last one again."""
        another_caller = None
        for shelf in self._shelves():
            may_have_expired = self._playback.expiring_cookies if shelf is self._own else ()
            # A line with the very same cookies comes before one that lacks some.
            for key, lacking in ((key, each) for key in self._keys(question) for each in ((), may_have_expired)):
                by_caller = list(shelf.lines.get(key, {}).values())
                groups = [each for each in by_caller if _answers(each[0], question, lacking, bool(another_caller))]
                if groups:
                    return self._next_of(groups)
                another_caller = another_caller or next(iter(by_caller), None)
        wanted = f"{question.request.label} {question.url}"
        reason = _other_caller(another_caller[0], question) if another_caller else self._nearest(wanted)
        raise StepError(f'no recorded response for "{wanted}" in replay mode{reason}; --record it again')

    def _shelves(self) -> Iterator[_Shelf]:
        """The shared one is only built when a flow's own lines fall short."""
        yield self._own
        yield self._playback.by_anyone

    def _next_of(self, groups: list[list[JsonObject]]) -> JsonObject:
        """A line stands under two keys, and is used up whichever of them finds it.

        Several callers fit when the replay gives their variables one dummy value.
        """
        for lines in groups:
            for entry in self._unused.setdefault(id(lines), iter(lines)):
                if id(entry) not in self._used:
                    self._used.add(id(entry))
                    return entry
        return groups[-1][-1]

    def _keys(self, question: Question) -> Iterator[Key]:
        method, url = question.request.label, in_order(question.url)
        yield method, url, question.body_digest
        yield method, url, question.first_body_digest()
        yield from (("", step, None) for step in question.step_digests())
        yield method, url, None
        yield method, in_order(self._process_secrets.mask(question.request.url)), None

    @cached_property
    def _process_secrets(self) -> Secrets:
        """All that the original masked."""
        secrets = Secrets()
        for name, value in self._secrets.by_name.items():
            if name.startswith("env."):
                secrets.add(value)
        return secrets

    def _nearest(self, wanted: str) -> str:
        shelf = self._own if self._own.lines else self._playback.by_anyone
        if in_order(wanted) in shelf.requests:
            return " (it was recorded with another body)"
        nearest = shelf.nearest.to(wanted)
        return f' (the nearest is "{nearest}")' if nearest else ""

    def _respond(self, question: Question, entry: JsonObject) -> Response:
        if "restore" in entry:
            from klaus.store.cassette.redaction import restored

            entry = restored(entry, self._secrets)
        self._learn_from(entry)
        return response_of(entry, question, self._secrets)

    def generated(self, name: str, fresh: Json) -> Json:
        if name not in self._generated:
            self._generated[name] = iter(self._first.get("generated", {}).get(name, ()))
        return next(self._generated[name], fresh)

    def captured_part(self, name: str, value: Json) -> Json:
        stand_in = self.generated(name, None)
        if not stand_in:
            return value
        # The recording knew it for a secret by the one that it was cut from, but their stand-ins are unrelated.
        self._secrets.add(str(stand_in))
        return stand_in

    def inherited(self, captures: JsonObject) -> JsonObject:
        """The needed flow may have been recorded again since this one was, and have got other ids."""
        recorded = self._first.get("inherited", {})
        return {
            name: recorded[name] if name in recorded and self._is_as_recorded(name, value) else value
            for name, value in captures.items()
        }

    def recalled(self, name: str, value: Json) -> Json:
        """The lines of a step that the last recording did not reach are about the ids of an earlier one."""
        first = self._first
        if self._entered not in first.get("unreached", ()):
            return value
        earlier = first.get("uses", {}).get(self._entered, {})
        if name in earlier and (
            self._is_as_recorded(name, value) or holds_generated(value, first.get("generated", {}))
        ):
            return earlier[name]
        return value

    def _is_as_recorded(self, name: str, value: Json) -> bool:
        """A capture that was edited since gives another value, which must not be covered up."""
        return (name, digest(to_json(value))) in self._playback.captured

    def note_used(self, captured: Json) -> None:
        pass

    def has_verdicts(self) -> bool:
        return "verdicts" in self._entry

    def verdict(self, describe_check: Descriptions, ok: bool) -> bool:
        if "verdicts" not in self._entry:
            return ok
        verdicts, answer = self._entry["verdicts"], answer_digest(self._entry)
        keys = (digest(answer + description) for description in describe_check())
        return next((bool(verdicts[key]) for key in keys if key in verdicts), ok)

    def finish(self, captures: JsonObject, passed: bool) -> None:
        pass


def _answers(entry: JsonObject, question: Question, may_lack: Container[str], caller_matters: bool) -> bool:
    """An older line answers anyone, unless a newer one has shown that this request was recorded for someone else."""
    if "caller" not in entry:
        return not caller_matters
    return is_same_caller(entry["caller"], question.caller, may_lack)


def _other_caller(entry: JsonObject, question: Question) -> str:
    then, now = describe_caller(entry["caller"]), describe_caller(question.caller)
    return " (it was recorded for another user)" if then == now else f" (it was recorded with {then}, and has {now})"
