"""`--replay`: a transport that answers from a cassette."""

from __future__ import annotations

import os

from klaus.core.errors import LoadError, StepError
from klaus.core.values import to_json
from klaus.core.wire import Response
from klaus.secrets.masking import Secrets
from klaus.store.cassette.file import body_of, cassette_file, messages_of, read_entries
from klaus.store.cassette.fingerprints import StepDigests, UnitIds, answer_digest, body_digest, digest, unit_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from klaus.core.values import Json, JsonObject
    from klaus.core.wire import Message, Request
    from klaus.flow.model import Flow
    from klaus.flow.project import Project
    from klaus.store.cassette.fingerprints import UnitId

    # The method, the masked URL and the body's digest, None where the line does not say; or a step's digest alone.
    Key = tuple[str, str, "str | None"]
    Answers = dict[Key, list[JsonObject]]

_MOST_COMPARED = 2000


class Playback:
    """A missing cassette is each step's error, as in the original; a damaged one is a LoadError."""

    def __init__(self, folder: str, project: Project) -> None:
        self._ids = UnitIds(project)
        self.fault: str | None = None
        self.by_unit: dict[UnitId, Answers] = {}
        self.generated: dict[UnitId, JsonObject] = {}
        # For a request that this flow has not recorded: the answers that the first to send it got.
        self.by_anyone: Answers = {}
        try:
            entries = read_entries(folder)
        except LoadError as error:
            if os.path.isfile(cassette_file(folder)):
                raise
            entries, self.fault = [], f"{error.problems[0].message}: {cassette_file(folder)}; make one with --record"
        for entry in entries:
            self._add(entry)

    def _add(self, entry: JsonObject) -> None:
        unit = unit_of(entry)
        if "flow" in entry:
            key: Key = (entry["method"], entry["url"], entry.get("bodyHash", ""))
        else:
            # The original masked less than we do.
            key = (entry["method"], Secrets().mask(entry["url"]), None)
        answers = self.by_unit.setdefault(unit, {}).setdefault(key, [])
        answers.append(entry)
        self.by_anyone.setdefault(key, answers)
        if "stepHash" in entry:
            self.by_unit[unit].setdefault(("", entry["stepHash"], None), []).append(entry)
        if "generated" in entry:
            self.generated[unit] = entry["generated"]

    def open_tape(self, flow: Flow, iteration: int | None, secrets: Secrets) -> Replayer:
        unit = self._ids.next(flow.file, iteration)
        return Replayer(self, unit if unit in self.by_unit else (unit[0], unit[1], 0), secrets)


class Replayer:
    is_replay = True

    def __init__(self, playback: Playback, unit: UnitId, secrets: Secrets) -> None:
        self.timed = False
        self._step = StepDigests(str)
        self._playback = playback
        self._secrets = secrets
        self._own = playback.by_unit.get(unit, {})
        self._generated = {name: iter(values) for name, values in playback.generated.get(unit, {}).items()}
        self._unused: dict[int, Iterator[JsonObject]] = {}
        self._used: set[int] = set()
        self._entry: JsonObject = {}

    def begin_step(self, describe_step: Callable[[], str]) -> None:
        self._step = StepDigests(describe_step)

    def send(self, request: Request) -> Response:
        self._step.count(request)
        if self._playback.fault:
            raise StepError(self._playback.fault)
        if request.header("authorization"):
            self._secrets.learn(to_json(request.headers))
        entry = self._entry = self._find(request)
        if "error" in entry:
            raise StepError(entry["error"])
        try:
            return self._respond(request, entry)
        except (LookupError, TypeError, ValueError):
            raise StepError(
                f'the cassette line for "{request.method} {entry["url"]}" is damaged; --record it again'
            ) from None

    def _find(self, request: Request) -> JsonObject:
        """Repeats get their answers in recorded order, and then the last one again."""
        url, body = self._secrets.mask(request.url), body_digest(request, self._secrets)
        for answers in (self._own, self._playback.by_anyone):
            for key in self._keys(request, url, body):
                if entries := answers.get(key):
                    return self._next_of(entries)
        wanted = f"{request.method} {url}"
        raise StepError(f'no recorded response for "{wanted}" in replay mode{self._nearest(wanted)}; --record it again')

    def _next_of(self, entries: list[JsonObject]) -> JsonObject:
        """A line stands under two keys, and is used up whichever of them finds it."""
        unused = self._unused.setdefault(id(entries), iter(entries))
        entry = next((each for each in unused if id(each) not in self._used), entries[-1])
        self._used.add(id(entry))
        return entry

    def _keys(self, request: Request, url: str, body: str) -> Iterator[Key]:
        yield request.method, url, body
        yield "", self._step.of(request, body), None
        yield request.method, url, None
        named = Secrets()
        for secret, name in self._secrets.names.items():
            if name and name.startswith("env."):
                named.add(secret)
        yield request.method, named.mask(request.url), None

    def _nearest(self, wanted: str) -> str:
        from difflib import get_close_matches

        answers = list((self._own or self._playback.by_anyone).values())[:_MOST_COMPARED]
        recorded = {f"{entries[0]['method']} {entries[0]['url']}"[:300] for entries in answers}
        if wanted in recorded:
            return " (it was recorded with another body)"
        nearest = get_close_matches(wanted[:300], recorded, n=1, cutoff=0)
        return f' (the nearest is "{nearest[0]}")' if nearest else ""

    def _respond(self, request: Request, entry: JsonObject) -> Response:
        if "restore" in entry:
            from klaus.store.cassette.redaction import restored

            entry = restored(entry, self._secrets)
        headers = {name.lower(): value for name, value in entry["headers"].items()}
        response = Response(request, entry["status"], headers, body_of(entry))
        if "flow" not in entry:
            # The original stored text, whatever charset the headers name.
            response.text = entry["bodyText"]
        response.elapsed_ms = entry.get("elapsedMs", 0)
        response.set_cookies = entry.get("setCookies") or ([headers["set-cookie"]] if "set-cookie" in headers else ())
        messages = messages_of(entry)
        if messages is not None:
            response.stream = _RecordedStream(messages, entry, self._secrets)
        elif request.save_to:
            _save(response)
        return response

    def generated(self, name: str, fresh: Json) -> Json:
        return next(self._generated.get(name, iter(())), fresh)

    def note_used(self, captured: Json) -> None:
        pass

    def verdict(self, describe_check: Callable[[], str], ok: bool) -> bool:
        if "verdicts" not in self._entry:
            return ok
        return bool(self._entry["verdicts"].get(digest(answer_digest(self._entry) + describe_check()), ok))

    def finish(self) -> None:
        pass


def _save(response: Response) -> None:
    from klaus.net.http.body import download_path
    from klaus.net.http.download import save_download

    if path := download_path(response):
        response.download, response.content = save_download([response.content], path)


class _RecordedStream:
    def __init__(self, messages: list[Message], entry: JsonObject, secrets: Secrets) -> None:
        self.ended = False
        self.close_frame: tuple[int, str] | None = None
        self._messages = iter(messages)
        self._sent = iter(entry.get("sent", ()))
        self._entry = entry
        self._secrets = secrets

    def receive(self, deadline: float) -> Message | None:
        message = next(self._messages, None)
        if message is None:
            if "streamError" in self._entry:
                raise StepError(self._entry["streamError"])
            if "more" in self._entry:
                raise StepError("no recorded response: the step listens for longer than it did; --record it again")
            self.ended = "ended" in self._entry
            self.close_frame = tuple(self._entry["close"]) if "close" in self._entry else None
        return message

    def send(self, text: str, deadline: float) -> None:
        if digest(self._secrets.mask(text)) != next(self._sent, None):
            raise StepError(f"no recorded response for the WebSocket message {text} in replay mode; --record it again")

    def close(self) -> None:
        pass
