"""Listening to SSE, and talking over a WebSocket, within a step's limits."""

from __future__ import annotations

from time import monotonic

from klaus.core.errors import StepError
from klaus.core.values import to_json, to_wire_text
from klaus.engine.capture import take_captures
from klaus.engine.checks.streams import awaited as awaited_outcome
from klaus.engine.checks.streams import item_test
from klaus.engine.exchange import Item
from klaus.flow.format.flow import DEFAULT_MAX_ITEMS, DEFAULT_STREAM_MS
from klaus.flow.model import locate
from klaus.lang.template import render

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.values import Json
    from klaus.core.wire import Response, Stream
    from klaus.engine.exchange import Exchange
    from klaus.engine.scope import Scope
    from klaus.flow.format.context import Path
    from klaus.flow.format.shapes import Fields
    from klaus.flow.model import Step
    from klaus.lang.selection import Entry

_CLEAN_CLOSE_CODES = (1000, 1001, 1005)
_NO_LIMIT = float("inf")


class Conversation:
    """Fills in the exchange as it goes, so that an error keeps what came before it."""

    def __init__(self, step: Step, scope: Scope, exchange: Exchange, response: Response, stream: Stream) -> None:
        self._step = step
        self._scope = scope
        self._exchange = exchange
        self._response = response
        self._stream = stream
        self._opened = monotonic()
        self._items: list[Item] = []
        exchange.items = self._items

    def run(self, block: Fields) -> None:
        try:
            self._talk(block) if self._step.ws else self._listen(block)
        finally:
            self._response.elapsed_ms = self._now_ms()
            self._stream.close()

    def _now_ms(self) -> float:
        return self._response.elapsed_ms + (monotonic() - self._opened) * 1000

    def _listen(self, block: Fields) -> None:
        deadline = self._opened + block.get("maxDurationMs", DEFAULT_STREAM_MS) / 1000
        until = block.get("until")
        most = block.get("maxEvents", _NO_LIMIT if until else DEFAULT_MAX_ITEMS)
        if not self._receive(deadline, most, until) and until:
            self._missed("until", "event", until, ("sse", "until"))

    def _talk(self, block: Fields) -> None:
        deadline = self._opened + (block["maxDurationMs"] - self._response.elapsed_ms) / 1000
        if "script" in block:
            self._follow(block["script"], deadline, block.get("maxMessages", _NO_LIMIT))
        else:
            for message in block.get("send", ()):
                self._send(message, deadline)
            self._receive(deadline, block.get("maxMessages", DEFAULT_MAX_ITEMS), None)
        if any(check.key == "close" for check in self._step.checks):
            self._receive(deadline, _NO_LIMIT, None)

    def _follow(self, script: list[Fields], deadline: float, most: float) -> None:
        for index, action in enumerate(script):
            if "send" in action:
                self._send(render(action["send"], self._scope), deadline)
                continue
            wait = render(action.get("timeoutMs", _NO_LIMIT), self._scope) / 1000
            awaited = render(action["expect"], self._scope)
            if not self._receive(min(deadline, monotonic() + wait), most, awaited):
                self._missed("expect", "message", awaited, ("ws", "script", index))
                return
            self._exchange.outcomes.append(awaited_outcome("expect", awaited, True, "got {}"))
            if misses := take_captures(
                action.get("capture", {}), self._response, self._items[-1:], self._scope, self._step.name
            ):
                raise next(iter(misses.values()))

    def _send(self, message: Json, deadline: float) -> None:
        self._exchange.sent.append((self._now_ms(), message))
        if self._scope.tape:
            self._scope.secrets.learn(to_json(message), given=True)
        self._stream.send(to_wire_text(message), deadline)

    def _receive(self, deadline: float, most: float, awaited: Entry | None) -> bool:
        """Whether the awaited item came."""
        items, receive = self._items, self._stream.receive
        is_awaited = item_test(awaited) if awaited else None
        while len(items) < most and (message := receive(deadline)):
            items.append(item := Item(message))
            if is_awaited and is_awaited(item):
                return True
        return False

    def _missed(self, kind: str, noun: str, awaited: Entry, path: Path) -> None:
        ending = "the stream ended" if self._stream.ended else "the limit was reached"
        sentence = f"no {noun} met {{}} before {ending} ({len(self._items)} received)"
        place = locate(self._step.document, (*self._step.path, *path))
        self._exchange.outcomes.append(awaited_outcome(kind, awaited, False, sentence).at(place))


def stream_fault(step: Step, response: Response, exchange: Exchange) -> StepError | None:
    """What went wrong with a stream, unless an assertion expects it."""
    expected = {each.kind for each in exchange.outcomes if each.ok}
    if response.stream is None:
        if 200 <= response.status < 300 or any(check.key == "status" for check in step.checks):
            return None
        return StepError(f"expected an event stream but got status {response.status}")
    code, reason = response.stream.close_frame or (1000, "")
    if code in _CLEAN_CLOSE_CODES or "close.code" in expected:
        return None
    return StepError(f"WebSocket closed abnormally (code {code}){': ' if reason else ''}{reason}: {response.url}")
