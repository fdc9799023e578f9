"""`--record`: a transport that notes what passes through it."""

from __future__ import annotations

import os
from time import perf_counter

from klaus.core.errors import StepError, UsageError
from klaus.core.media import bare_type, is_json_type
from klaus.core.values import base64_text, is_json, scalars_in, to_json, to_text, without_empty
from klaus.secrets.masking import MASK, Secrets
from klaus.store.cassette.file import VERSION, cassette_file
from klaus.store.cassette.fingerprints import answer_digest, digest, message_digest
from klaus.store.cassette.redaction import Redactor, StandIns
from klaus.store.cassette.saving import UnitRecording, save
from klaus.store.cassette.tape import Reel, holds_generated
from klaus.store.cassette.units import DOCUMENTS, UnitIds

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container

    from klaus.core.values import Json, JsonObject
    from klaus.core.wire import Message, Request, Response, Stream, Transport
    from klaus.flow.model import Flow
    from klaus.flow.project import Project
    from klaus.store.cassette.protocol import Descriptions
    from klaus.store.cassette.units import UnitId

MAX_BODY_BYTES = 32 * 2**20
_LONGEST_USED = 1000


class Recording:
    """What a run has recorded. The file changes once, at the end."""

    def __init__(self, folder: str, project: Project, data_file: str | None, row_count: int) -> None:
        self._folder = folder
        self._ids = UnitIds(project, data_file)
        self._row_count = row_count
        self._documents: Recorder | None = None
        self.stand_ins = StandIns()
        # A flow that sent nothing or was interrupted is not among them, and keeps what it recorded before.
        self.units: dict[UnitId, UnitRecording] = {}
        self._order: list[UnitId] = []
        folder = os.path.dirname(cassette_file(folder)) or "."
        try:
            os.makedirs(folder, exist_ok=True)
        except OSError as error:
            raise UsageError(f"--record {folder}: {error.strerror}") from None
        if not os.access(folder, os.W_OK):
            raise UsageError(f"--record {folder}: the folder is read-only")

    def tape_for(
        self, flow: Flow, environment_file: str, iteration: int | None, secrets: Secrets, transport: Transport
    ) -> Recorder:
        self._order.append(self._ids.next(flow.file, environment_file, iteration))
        return Recorder(self, self._order[-1], {step.name for step in flow.all_steps()}, transport, secrets)

    def documents(self, secrets: Secrets, transport: Transport) -> Transport:
        """For fetching an OpenAPI document, which a replay needs too."""
        self._documents = Recorder(self, DOCUMENTS, (), transport, secrets.copy())
        return self._documents

    def save(self) -> str | None:
        """Gives a warning, if there is one."""
        if self._documents:
            self._documents.finish({}, passed=True)
        units = {unit: self.units[unit] for unit in (*self._order, DOCUMENTS) if unit in self.units}
        if stale := save(self._folder, units, self._row_count):
            return f"these 1.0 recordings are stale if they need a flow that was recorded now: {', '.join(stale)}"
        return None


class Recorder(Reel):
    is_replay = False

    def __init__(
        self, recording: Recording, unit: UnitId, steps: Container[str], transport: Transport, secrets: Secrets
    ) -> None:
        super().__init__(unit.flow, secrets)
        self._recording = recording
        self._unit = unit
        self._steps = steps
        self._transport = transport
        # Until the flow ends they are not redacted, and their verdicts are keyed by whole descriptions.
        self._entries: list[JsonObject] = []
        self._generated: dict[str, list[Json]] = {}
        self._parts: dict[str, list[Json]] = {}
        self._inherited: JsonObject = {}
        self._used: JsonObject = {}
        self._in_use: set[str] = set()
        # For each step that ran, the variables that it looked up, each with the first value that it had.
        self._uses: dict[str, JsonObject] = {}

    def send(self, request: Request) -> Response:
        with self._lock:
            question = self._question(request)
            entry = self._entry = {"v": VERSION, "method": request.label, "url": question.url}
            entry.update({"status": 0, "headers": {}, "bodyText": ""})
            digests = {
                "bodyHash": question.body_digest,
                "sentHash": question.sent_digest(),
                "stepHash": next(question.step_digests(), ""),
            }
            entry.update(without_empty(digests))
            entry.update({"caller": question.caller, "step": self._step.name})
            self._entries.append(entry)
        try:
            response = self._transport.send(request)
            entry.update(_answer(response))
        except StepError as error:
            entry["error"] = str(error)
            raise
        self._learn_from(entry)
        if self._step.is_timed:
            entry["elapsedMs"] = round(response.elapsed_ms, 2)
        if response.stream:
            response.stream = _TappedStream(response.stream, entry, self._secrets)
        return response

    def generated(self, name: str, fresh: Json) -> Json:
        self._generated.setdefault(name, []).append(fresh)
        return fresh

    def captured_part(self, name: str, value: Json) -> Json:
        self._parts.setdefault(name, []).append(value)
        return value

    def inherited(self, captures: JsonObject) -> JsonObject:
        self._inherited.update(captures)
        return captures

    def note_used(self, captured: Json) -> None:
        # A password inside a captured record is not data, however short it is.
        data = Secrets().mask_value(captured) if isinstance(captured, (dict, list)) else captured
        self._in_use.update(map(to_text, scalars_in(data)))
        self._used.update({name: value for name, value in self._inherited.items() if value is captured})

    def enter(self, step: str) -> None:
        super().enter(step)
        if step:
            self._uses.setdefault(step, {})

    def recalled(self, name: str, value: Json) -> Json:
        if self._entered:
            self._uses[self._entered].setdefault(name, value)
        return value

    def has_verdicts(self) -> bool:
        return True

    def verdict(self, describe_check: Descriptions, ok: bool) -> bool:
        self._entry.setdefault("verdicts", {})[next(describe_check())] = ok
        return ok

    def finish(self, captures: JsonObject, passed: bool) -> None:
        if not self._entries:
            return
        for entry in self._entries:
            self._secrets.learn(to_json(entry.get("messages")))
        redactor = Redactor(self._secrets, self._recording.stand_ins, to_json(list(self._unit)), self._in_use)
        for entry in self._entries:
            self._redact(entry, redactor)
        for name, parts in self._parts.items():
            # Any other part comes out of the recorded answer as it did out of the real one.
            received = [part if isinstance(part, str) and part in self._secrets.origins else "" for part in parts]
            if any(received):
                self._generated[name] = list(received)
        fields = {
            "generated": {name: [_stand_in(each, redactor) for each in made] for name, made in self._generated.items()},
            "inherited": {name: value for name, value in self._used.items() if redactor.leaves_alone(value)},
            "captured": {name: digest(to_json(each)) for name, each in captures.items() if redactor.leaves_alone(each)},
        }

        def may_differ_next_time(name: str, value: Json) -> bool:
            is_fresh = name in captures or holds_generated(value, self._generated)
            return is_fresh and len(to_json(value)) <= _LONGEST_USED and redactor.leaves_alone(value)

        uses = {
            step: {name: value for name, value in values.items() if may_differ_next_time(name, value)}
            for step, values in self._uses.items()
        }
        self._recording.units[self._unit] = UnitRecording(self._entries, fields, uses, self._steps, passed)

    def _redact(self, entry: JsonObject, redactor: Redactor) -> None:
        verdicts = entry.pop("verdicts", {})
        media_type = bare_type(entry["headers"].get("content-type", ""))
        changed = redactor.redact(entry, is_json_type(media_type) and is_json(entry["bodyText"].removeprefix("\ufeff")))
        if "bodyText" in changed or "bodyBase64" in changed:
            entry["redacted"] = True
        entry.update({key: self._secrets.mask(entry[key]) for key in ("url", "error", "streamError") if key in entry})
        entry.update(without_empty(self._unit._asdict()))
        if verdicts := {check: ok for check, ok in verdicts.items() if changed or MASK in check}:
            answer = answer_digest(entry)
            entry["verdicts"] = {digest(answer + check): ok for check, ok in verdicts.items()}


def _stand_in(value: Json, redactor: Redactor) -> Json:
    return type(value)(redactor.stand_in(str(value)))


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
        self.ended = self.cut_off = False
        self.close_frame: tuple[int, str] | None = None
        self._stream = stream
        self._entry = entry
        self._secrets = secrets
        self._opened = perf_counter()
        self._was_drained = False
        entry["messages"] = []

    def receive(self, deadline: float) -> Message | None:
        try:
            message = self._stream.receive(deadline)
        except StepError as error:
            self._entry["streamError"] = str(error)
            raise
        self.ended, self.cut_off, self.close_frame = (
            self._stream.ended,
            self._stream.cut_off,
            self._stream.close_frame,
        )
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
        # The star marks a message with a secret, which a replay may not mask in the same way.
        star = "*" if self._secrets.mask(text) != text else ""
        self._entry.setdefault("sent", []).append(message_digest(text, self._secrets) + star)
        self._stream.send(text, deadline)

    def meanwhile(self, action: Callable[[], None]) -> None:
        self._stream.meanwhile(action)

    def close(self) -> None:
        if "elapsedMs" in self._entry:
            self._entry["elapsedMs"] = round(self._entry["elapsedMs"] + (perf_counter() - self._opened) * 1000, 2)
        if self.ended:
            self._entry["ended"] = True
        elif not self._was_drained and "streamError" not in self._entry:
            self._entry["more"] = True
        if self.cut_off:
            self._entry["cutOff"] = True
        if self.close_frame:
            self._entry["close"] = list(self.close_frame)
        self._stream.close()
