"""Listening to a stream, and talking over a WebSocket, within a step's limits."""

from __future__ import annotations

from collections import Counter
from time import monotonic, perf_counter

from klaus.core.errors import StepError
from klaus.core.values import base64_text, parse_json, to_json, to_wire_text, without_empty
from klaus.engine.capture import take_captures
from klaus.engine.checks.streams import awaited as awaited_outcome
from klaus.engine.checks.streams import item_test
from klaus.engine.exchange import Item
from klaus.flow.format.flow import DEFAULT_MAX_ITEMS, DEFAULT_STREAM_MS
from klaus.flow.model import locate
from klaus.lang.matchers import as_written
from klaus.lang.template import render

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType

    from klaus.core.values import Json, JsonObject
    from klaus.core.wire import Message, Stream
    from klaus.engine.exchange import Exchange
    from klaus.flow.blocks import ScriptAction, SocketBlock, StreamBlock
    from klaus.flow.format.context import Path
    from klaus.flow.model import Check, Step
    from klaus.lang.selection import Entry

_CLEAN_CLOSE_CODES = (1000, 1001, 1005)
_NO_LIMIT = float("inf")
_MOST_EVENT_TYPES_NAMED = 8


def read_events(exchange: Exchange, limits: StreamBlock) -> None:
    """For a request that asked for a stream. A step with `during` has no `limits` yet, as they may use its captures."""
    step, response = exchange.turn.step, exchange.answer
    if not response.stream:
        _note_absent_stream(exchange, limits)
        return
    with _Conversation(exchange, response.stream) as conversation:
        conversation.run_during(step.during)
        if step.during and step.stream:
            limits = render(step.stream[1], exchange.turn.scope)
        conversation.deadline = monotonic() + limits.get("maxDurationMs", DEFAULT_STREAM_MS) / 1000
        until = limits.get("until")
        most = limits.get("maxEvents", _NO_LIMIT if until else _default_most(step))
        if not conversation.receive(most, until) and until:
            conversation.missed("until", "event", until, (response.request.protocol, "until"))


def _default_most(step: Step) -> float:
    """A limit that the flow did not ask for must not hide the item that would fail a check, or cut a joined text."""
    sources = [*step.captures.values(), *step.collect.values()]
    if any("join" in source for source in sources) or any(map(_needs_every_item, step.all_checks())):
        return _NO_LIMIT
    return DEFAULT_MAX_ITEMS


def _needs_every_item(check: Check) -> bool:
    entry = check.operand
    if check.key in ("eventCount", "messageCount"):
        return "max" in entry
    if check.key not in ("events", "messages") or "index" in entry:
        return False
    if "count" in entry:
        return not isinstance(entry["count"], dict) or "max" in entry["count"] or "equals" in entry["count"]
    return "join" in entry or entry.get("exists") is False


def _note_absent_stream(exchange: Exchange, limits: StreamBlock) -> None:
    response = exchange.answer
    if exchange.turn.step.during:
        raise StepError(f"expected a stream but got {response.summary}, so the steps of during did not run")
    if response.request.protocol != "any":
        exchange.items = []
    if "until" in limits:
        sentence = f"expected an event that meets {{}} but the answer is not an event stream ({response.summary})"
        exchange.outcomes.append(awaited_outcome("until", limits["until"], False, sentence))


def converse(exchange: Exchange, block: SocketBlock) -> None:
    step, response = exchange.turn.step, exchange.answer
    assert response.stream
    with _Conversation(exchange, response.stream) as conversation:
        conversation.deadline = monotonic() + (block["maxDurationMs"] - response.elapsed_ms) / 1000
        for message in block.get("send", ()):
            conversation.send(message)
        conversation.run_during(step.during)
        if "script" in block:
            conversation.follow(block["script"], block.get("maxMessages", _NO_LIMIT))
        else:
            conversation.receive(block.get("maxMessages", _default_most(step)))
        if any(check.key == "close" for check in step.checks):
            conversation.receive(_NO_LIMIT)


class _Conversation:
    """Fills in the exchange as it goes, so that an error keeps what came before it. Leaving it closes the stream."""

    def __init__(self, exchange: Exchange, stream: Stream) -> None:
        self.deadline = _NO_LIMIT
        self._exchange = exchange
        self._turn = exchange.turn
        self._response = exchange.answer
        self._stream = stream
        self._opened = perf_counter()
        self._items: list[Item] = []
        self._sent: list[tuple[float, Json]] = []
        exchange.items, exchange.sent = self._items, self._sent
        self._followers = [each for each in self._turn.frame.session.settings.listeners if each.follows_streams]

    def __enter__(self) -> _Conversation:
        if self._followers:
            # What the request carried may come back in an item, before the gate has seen the step.
            sent = self._response.request
            self._turn.scope.secrets.learn(to_json([self._exchange.request, sent.headers]), given=True)
            self._tell("open", self._now_ms(), {"status": self._response.status, "headers": self._response.headers})
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        now_ms = self._response.elapsed_ms = self._now_ms()
        self._stream.close()
        if self._stream.close_frame:
            self._exchange.closed_at_ms = now_ms
            self._tell("close", now_ms, dict(zip(("code", "reason"), self._stream.close_frame)))

    def _now_ms(self) -> float:
        return self._response.elapsed_ms + (perf_counter() - self._opened) * 1000

    def run_during(self, steps: list[Step]) -> None:
        """Their time does not count against the stream's."""
        if steps:
            started = monotonic()
            self._stream.meanwhile(lambda: self._turn.run_during(self._turn, steps))
            self.deadline += monotonic() - started

    def follow(self, script: list[ScriptAction], most: float) -> None:
        scope = self._turn.scope
        for index, action in enumerate(script):
            if "send" in action:
                self.send(render(action["send"], scope))
            elif "during" in action:
                self.run_during(action["during"])
            elif not self._expect(action, most, index):
                return

    def _expect(self, action: ScriptAction, most: float, index: int) -> bool:
        scope = self._turn.scope
        awaited = render(action["expect"], scope)
        if not self.receive(most, awaited, render(action.get("timeoutMs", _NO_LIMIT), scope) / 1000):
            self.missed("expect", "message", awaited, ("ws", "script", index))
            return False
        self._exchange.outcomes.append(awaited_outcome("expect", awaited, True, "got {}"))
        misses = take_captures(action.get("capture", {}), self._response, self._items[-1:], scope, self._turn.step.name)
        if misses:
            raise next(iter(misses.values()))
        return True

    def send(self, message: Json) -> None:
        at_ms = self._now_ms()
        self._sent.append((at_ms, message))
        self._turn.frame.session.world.before_message(message)
        self._stream.send(to_wire_text(message), self.deadline)
        self._tell("sent", at_ms, {"data": to_wire_text(message)})

    def receive(self, most: float, awaited: Entry | None = None, seconds: float = _NO_LIMIT) -> bool:
        """Whether the awaited item came."""
        deadline = min(self.deadline, monotonic() + seconds)
        items, receive = self._items, self._stream.receive
        is_awaited = item_test(awaited) if awaited else None
        decided, source = self._turn.frame.session.world.decided, to_json(as_written(awaited))
        while len(items) < most and (message := receive(deadline)):
            items.append(item := Item(message))
            if self._followers:
                self._tell_of(message)
            if is_awaited and decided(source, is_awaited(item), (item.text,)):
                return True
        return False

    def missed(self, kind: str, noun: str, awaited: Entry, path: Path) -> None:
        if self._stream.cut_off:
            ending = "the stream ended inside an event"
        else:
            ending = "the stream ended" if self._stream.ended else "the limit was reached"
        sentence = f"no {noun} met {{}} before {ending} ({len(self._items)} received{self._event_types()})"
        step = self._turn.step
        place = locate(step.document, (*step.path, *path))
        self._exchange.outcomes.append(awaited_outcome(kind, awaited, False, sentence).at(place))

    def _event_types(self) -> str:
        counts = Counter(item.message.event for item in self._items)
        if not any(counts):
            return ""
        commonest = counts.most_common(_MOST_EVENT_TYPES_NAMED)
        return ": " + ", ".join(f"{count} {(name or 'message')[:100]}" for name, count in commonest)

    def _tell_of(self, message: Message) -> None:
        data = message.data
        fields: JsonObject = without_empty({"event": message.event, "id": message.id})
        if isinstance(data, bytes):
            fields.update(data=base64_text(self._turn.scope.secrets.mask_bytes(data)), binary=True)
        else:
            fields["data"] = data
        self._tell("received", message.at_ms, fields)

    def _tell(self, kind: str, at_ms: float, fields: JsonObject) -> None:
        if not self._followers:
            return
        masked = parse_json(self._turn.scope.secrets.mask_json(to_json(fields), own_keys=fields), trusted=True)
        item = {"kind": kind, "atMs": round(at_ms, 3), **masked}
        for listener in self._followers:
            listener.stream_item(self._turn.frame.session.result, self._turn.name, item)


def stream_fault(exchange: Exchange) -> StepError | None:
    """What went wrong with a stream, unless an assertion expects it."""
    response = exchange.answer
    if response.stream is None:
        if 200 <= response.status < 300 or any(check.key == "status" for check in exchange.turn.step.checks):
            return None
        return StepError(f"expected an event stream but got status {response.status}")
    code, reason = response.stream.close_frame or (1000, "")
    if code in _CLEAN_CLOSE_CODES or any(each.ok and each.kind == "close.code" for each in exchange.outcomes):
        return None
    return StepError(f"WebSocket closed abnormally (code {code}){': ' if reason else ''}{reason}: {response.url}")


def timeline(exchange: Exchange) -> JsonObject:
    """When each item was received and sent, in milliseconds since the request was started, and how the stream ended."""
    items = exchange.items or []
    if exchange.sent or len(items) <= 1000:
        times: JsonObject = {"received": [round(item.message.at_ms, 3) for item in items]}
    else:
        # Fractions are slow to write out, and only a conversation needs them to keep its order.
        times = {"received": [int(item.message.at_ms) for item in items]}
    if exchange.sent:
        times["sent"] = [round(at_ms, 3) for at_ms, _ in exchange.sent]
    if binary := [index for index, item in enumerate(items) if isinstance(item.message.data, bytes)]:
        times["binary"] = binary
    stream = exchange.response.stream if exchange.response else None
    if stream and stream.close_frame:
        code, reason = stream.close_frame
        at_ms = round(exchange.closed_at_ms, 3)
        times["close"] = {"atMs": at_ms, "code": code, "reason": exchange.turn.scope.secrets.mask(reason)}
    if stream and stream.cut_off:
        times["cutOff"] = True
    return times
