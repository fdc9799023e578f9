"""`--record`: a transport that notes what passes through it."""

from __future__ import annotations

import os
from time import monotonic

from klaus.core.errors import StepError, UsageError
from klaus.core.files import write_atomically
from klaus.core.values import base64_text, encode, parse_json, scalars_in, to_json, to_text
from klaus.core.wire import bare_type, is_json_type
from klaus.store.cassette.file import VERSION, cassette_file, read_lines
from klaus.store.cassette.fingerprints import StepDigests, UnitIds, answer_digest, body_digest, digest, unit_of
from klaus.store.cassette.redaction import Redactor, StandIns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from klaus.core.values import Json, JsonObject
    from klaus.core.wire import Message, Request, Response, Stream, Transport
    from klaus.flow.model import Flow
    from klaus.flow.project import Project
    from klaus.secrets.masking import Secrets
    from klaus.store.cassette.fingerprints import UnitId

MAX_BODY_BYTES = 32 * 2**20


class Recording:
    """What a run has recorded. The file changes once, at the end."""

    def __init__(self, folder: str, project: Project) -> None:
        self._folder = folder
        self._ids = UnitIds(project)
        self.stand_ins = StandIns()
        # None for a run of a flow that sent nothing or was interrupted, which keeps what it recorded before.
        self.units: dict[UnitId, list[JsonObject] | None] = {}
        folder = os.path.dirname(cassette_file(folder)) or "."
        try:
            os.makedirs(folder, exist_ok=True)
        except OSError as error:
            raise UsageError(f"--record {folder}: {error.strerror}") from None
        if not os.access(folder, os.W_OK):
            raise UsageError(f"--record {folder}: the folder is read-only")

    def open_tape(self, flow: Flow, iteration: int | None, transport: Transport, secrets: Secrets) -> Recorder:
        unit = self._ids.next(flow.file, iteration)
        self.units[unit] = None
        return Recorder(self, unit, transport, secrets)

    def save(self, is_whole: bool) -> None:
        """After a whole run, rows that its flows no longer have are dropped too."""
        file = cassette_file(self._folder)
        stored = read_lines(self._folder) if os.path.exists(file) else []
        write_atomically(file, (line + b"\n" for line in self._merged(stored, is_whole)))

    def _merged(self, stored: list[tuple[bytes, Json]], is_whole: bool) -> Iterator[bytes]:
        """New lines take the place of the old ones, and an answer that differs only in its date keeps its line."""
        pending = {unit: entries for unit, entries in self.units.items() if entries}
        for unit in {unit_of(entry) for _, entry in stored if isinstance(entry, dict)}.intersection(pending):
            # A server that was down is no reason to lose a good recording.
            if not any(entry["status"] for entry in pending[unit]):
                self.units[unit] = None
                del pending[unit]
        flows = {unit[0] for unit in pending} if is_whole else set()
        unchanged = {_without_date(entry): line for line, entry in stored if isinstance(entry, dict)}

        def lines(entries: list[JsonObject]) -> Iterator[bytes]:
            return (unchanged.get(_without_date(entry)) or encode(to_json(entry)) for entry in entries)

        for line, entry in stored:
            unit = unit_of(entry) if isinstance(entry, dict) else ("", 0, 0)
            if self.units.get(unit):
                yield from lines(pending.pop(unit, []))
            elif unit in self.units or unit[0] not in flows:
                yield line
        for entries in pending.values():
            yield from lines(entries)


def _without_date(entry: JsonObject) -> str:
    return digest(to_json({**entry, "headers": {**entry["headers"], "date": ""}}))


class _Take:
    """One exchange, not yet redacted."""

    def __init__(self, entry: JsonObject) -> None:
        self.entry = entry
        self.verdicts: dict[str, bool] = {}


class Recorder:
    is_replay = False

    def __init__(self, recording: Recording, unit: UnitId, transport: Transport, secrets: Secrets) -> None:
        self.timed = False
        self._step = StepDigests(str)
        self._recording = recording
        self._unit = unit
        self._transport = transport
        self._secrets = secrets
        self._takes: list[_Take] = []
        self._generated: dict[str, list[Json]] = {}

    def begin_step(self, describe_step: Callable[[], str]) -> None:
        self._step = StepDigests(describe_step)

    def send(self, request: Request) -> Response:
        self._secrets.learn(to_json(request.headers))
        self._step.count(request)
        body = body_digest(request, self._secrets)
        entry = {"v": VERSION, "method": request.method, "url": self._secrets.mask(request.url)}
        entry.update({"status": 0, "headers": {}, "bodyText": ""})
        entry.update(
            {key: text for key, text in (("bodyHash", body), ("stepHash", self._step.of(request, body))) if text}
        )
        self._takes.append(_Take(entry))
        try:
            response = self._transport.send(request)
            entry.update(_answer(response))
        except StepError as error:
            entry["error"] = str(error)
            raise
        if self.timed:
            entry["elapsedMs"] = round(response.elapsed_ms, 2)
        if response.stream:
            response.stream = _TappedStream(response.stream, entry, self._secrets)
        return response

    def generated(self, name: str, fresh: Json) -> Json:
        self._generated.setdefault(name, []).append(fresh)
        return fresh

    def note_used(self, captured: Json) -> None:
        self._recording.stand_ins.in_use.update(map(to_text, scalars_in(captured)))

    def verdict(self, describe_check: Callable[[], str], ok: bool) -> bool:
        self._takes[-1].verdicts[describe_check()] = ok
        return ok

    def finish(self) -> None:
        if not self._takes:
            return
        for take in self._takes:
            # An attempt that was retried never reached the gate, which is where secrets are otherwise learnt.
            self._secrets.learn(to_json([take.entry["headers"], take.entry.get("messages")]))
            self._secrets.learn(take.entry["bodyText"])
        redactor = Redactor(self._secrets, self._recording.stand_ins, to_json(list(self._unit)))
        entries = [self._finished(take, redactor) for take in self._takes]
        if self._generated:
            entries[0]["generated"] = {
                name: [_stand_in(value, redactor) for value in values] for name, values in self._generated.items()
            }
        self._recording.units[self._unit] = entries

    def _finished(self, take: _Take, redactor: Redactor) -> JsonObject:
        entry = take.entry
        media_type = bare_type(entry["headers"].get("content-type", ""))
        redactor.redact(entry, is_json_type(media_type) and _is_json(entry["bodyText"]))
        entry.update({key: self._secrets.mask(entry[key]) for key in ("url", "error", "streamError") if key in entry})
        entry.update({key: value for key, value in zip(("flow", "iteration", "repeat"), self._unit) if value})
        if take.verdicts and redactor.used_stand_in:
            answer = answer_digest(entry)
            entry["verdicts"] = {digest(answer + check): ok for check, ok in take.verdicts.items()}
        return entry


def _stand_in(value: Json, redactor: Redactor) -> Json:
    return type(value)(redactor.stand_in(str(value)))


def _is_json(text: str) -> bool:
    try:
        parse_json(text.removeprefix("\ufeff"))
    except ValueError:
        return False
    return True


def _answer(response: Response) -> JsonObject:
    answer: JsonObject = {"status": response.status, "headers": dict(response.headers)}
    content = response.content
    if response.download and response.download.size > len(content):
        if response.download.size > MAX_BODY_BYTES:
            raise StepError(
                f"cannot record a download beyond the limit of {MAX_BODY_BYTES // 2**20} MiB: {response.url}"
            )
        with open(response.download.path, "rb") as saved:
            content = saved.read()
    for charset in (response.charset, "utf-8"):
        try:
            text = content.decode(charset)
            if text.encode(charset) == content:
                answer.update({"bodyText": text} if charset == "utf-8" else {"bodyText": text, "charset": charset})
                break
        except (LookupError, ValueError):
            continue
    else:
        answer["bodyBase64"] = base64_text(content)
    if len(response.set_cookies) > 1:
        answer["setCookies"] = list(response.set_cookies)
    return answer


class _TappedStream:
    """Notes only what the step took, so that a replay ends where the step did."""

    def __init__(self, stream: Stream, entry: JsonObject, secrets: Secrets) -> None:
        self.ended = False
        self.close_frame: tuple[int, str] | None = None
        self._stream = stream
        self._entry = entry
        self._secrets = secrets
        self._opened = monotonic()
        self._was_drained = False
        entry["messages"] = []

    def receive(self, deadline: float) -> Message | None:
        try:
            message = self._stream.receive(deadline)
        except StepError as error:
            self._entry["streamError"] = str(error)
            raise
        self.ended, self.close_frame = self._stream.ended, self._stream.close_frame
        if message:
            self._entry["messages"].append(self._describe(message))
        self._was_drained = message is None
        return message

    def _describe(self, message: Message) -> JsonObject:
        data = message.data
        content = {"data": data} if isinstance(data, str) else {"base64": base64_text(data)}
        at_ms = round(message.at_ms, 2) if "elapsedMs" in self._entry else None
        optional = (("event", message.event), ("id", message.id), ("atMs", at_ms))
        return {**content, **{key: value for key, value in optional if value is not None}}

    def send(self, text: str, deadline: float) -> None:
        self._entry.setdefault("sent", []).append(digest(self._secrets.mask(text)))
        self._stream.send(text, deadline)

    def close(self) -> None:
        if "elapsedMs" in self._entry:
            self._entry["elapsedMs"] = round(self._entry["elapsedMs"] + (monotonic() - self._opened) * 1000, 2)
        if self.ended:
            self._entry["ended"] = True
        elif not self._was_drained and "streamError" not in self._entry:
            self._entry["more"] = True
        if self.close_frame:
            self._entry["close"] = list(self.close_frame)
        self._stream.close()
