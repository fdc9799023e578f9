"""An exchange as JSON text, ready for the gate. Only binary parts are masked here, before base64 hides them.

A step's text is written for every request, so it is put together from pieces that exist or that recur.
"""

from __future__ import annotations

from functools import lru_cache, partial
from itertools import starmap

from klaus.core.errors import StepError
from klaus.core.values import MISSING, base64_text, has_optional_escapes, quoted, quoted_name, to_json
from klaus.core.wire import headers_from, is_websocket
from klaus.engine.bulk import MARK, SHORTEST_BULK, Bulk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from klaus.core.values import Json, JsonObject
    from klaus.core.wire import Response
    from klaus.engine.exchange import Exchange, Item
    from klaus.secrets.masking import Secrets

    HeaderWriter = Callable[[dict[str, str], Secrets], str]

_LONGEST_JSON_TEXT = 1_000_000
_ITEMS_AT_ONCE = 32
_LONG_PIECE = 1 << 14
_ADDED_BY_THE_CLIENT = ("Authorization", "Cookie")


class Description:
    """`text` has members of a history line, each followed by a comma. `bulk` belongs where that has its mark.

    If it `is_last` to look at the exchange, it drops a large text or large items as it writes them out.
    """

    __slots__ = ("_is_last", "_secrets", "bulk", "text")

    def __init__(self, secrets: Secrets, is_last: bool = False) -> None:
        self._secrets = secrets
        self._is_last = is_last
        self.text = ""
        self.bulk: Bulk | None = None

    def add(self, name: str, value: Json) -> None:
        self.text += f'"{name}":{to_json(value)},'

    def add_exchange(self, exchange: Exchange, hints: Sequence[str], write_headers: HeaderWriter) -> None:
        """All but its outcomes. `write_headers` is for those of the request."""
        request, response = exchange.request, exchange.response
        if request:
            if response and response.request is not exchange.prepared:
                _add_client_headers(request, response)
            self.text += (
                f'"request":{{"method":{quoted_name(request["method"])},"url":{quoted(request["url"])},'
                f'"headers":{write_headers(request["headers"], self._secrets)}{_sent(exchange, request)}}},'
            )
            if response:
                self._add_answer(exchange, request, response)
        if exchange.assigned is not None:
            self.add("set", exchange.assigned)
        if exchange.error:
            self.add("error", str(exchange.error))
        if exchange.turn.waited_ms:
            self.add("waitMs", exchange.turn.waited_ms)
        if hints:
            self.add("hints", hints)

    def add_hop(self, response: Response) -> None:
        sent = response.request
        request: JsonObject = {"method": sent.method, "url": sent.url, "headers": sent.headers}
        if isinstance(sent.body, bytes):
            request["body"] = sent.body.decode(errors="replace")
        self.add("request", request)
        self._add_response(response, "" if response.stream else self._body(response))
        times = (*response.connecting_ms, response.first_byte_ms, response.elapsed_ms)
        self.add("timings", [round(each, 1) for each in times])

    def whole(self, last_members: str = "") -> str:
        """As one JSON object, with the bulk in its place."""
        text = self.text.replace(MARK, self.bulk.text) if self.bulk else self.text
        return f"{{{text}{last_members}}}" if last_members else f"{{{text[:-1]}}}"

    def _add_answer(self, exchange: Exchange, request: JsonObject, response: Response) -> None:
        items = exchange.items
        body = ""
        if not response.stream:
            body = self._body(response)
            if exchange.turn.frame.session.settings.keep_body_text:
                body += _json_text(response, self._secrets)
        elif is_websocket(request):
            body = f',"body":{self._written_items(items or [], partial(_masked_text, self._secrets))}'
            items = None
        self._add_response(response, body)
        if exchange.race:
            self.add("race", [{"status": one.status, "durationMs": round(one.elapsed_ms, 3)} for one in exchange.race])
        if items is not None:
            self.text += f'"events":{self._written_items(items, _event)},'

    def _add_response(self, response: Response, body: str) -> None:
        headers = response.headers
        more = _detours(response) if response.earlier or response.download else ""
        written = written_headers(*headers, *headers.values())
        self.text += f'"response":{{"status":{response.status},"headers":{written}{more}{body}}},'

    def _body(self, response: Response) -> str:
        """The members of the response that hold it."""
        text = response.text
        if written := self._as_json(response, text):
            return f',"body":{written}'
        if "\ufffd" not in text and text.count("\0") * 8 <= len(text):
            if self._is_last:
                response.drop_if_large()
            return f',"body":{self._written(text)}'
        if response.download:
            return ""
        shown = f',"body":{quoted(text)}' if response.media_type.startswith("text/") else ""
        return f'{shown},"bodyBase64":"{base64_text(self._secrets.mask_bytes(response.content))}"'

    def _as_json(self, response: Response, text: str) -> str:
        """Empty for any other body. A large one is not parsed for this, and a compact one is not written out again."""
        try:
            if len(text) >= SHORTEST_BULK and not has_optional_escapes(text):
                return self._mark(Bulk.of_json_body(response)) if response.holds_json else ""
            value = response.json
        except StepError:
            return ""
        if value is MISSING:
            return ""
        text = text.strip()
        if "\n" in text or "\r" in text or "\\" in text or '": ' in text or ", " in text:
            return self._written(value)
        return text

    def _written(self, value: Json) -> str:
        return self._placed(to_json(value))

    def _written_items(self, items: list[Item], describe: Callable[[Item], Json]) -> str:
        pieces: list[str] = []
        for start in range(0, len(items), _ITEMS_AT_ONCE):
            some = items[start : start + _ITEMS_AT_ONCE]
            pieces += (",", to_json(list(map(describe, some)))[1:-1])
            if self._is_last and len(pieces[-1]) >= _LONG_PIECE:
                for item in some:
                    item.drop_data()
        return self._placed("".join(["[", *pieces[1:], "]"]))

    def _placed(self, text: str) -> str:
        return self._mark(Bulk(text)) if len(text) >= SHORTEST_BULK else text

    def _mark(self, bulk: Bulk) -> str:
        self.bulk = bulk
        return MARK


@lru_cache(maxsize=256)
def written_headers(*names_then_values: str) -> str:
    return f"{{{','.join(starmap(_written_header, headers_from(names_then_values).items()))}}}"


@lru_cache(maxsize=256)
def _written_header(name: str, value: str) -> str:
    return f"{quoted(name)}:{quoted(value)}"


def _sent(exchange: Exchange, request: JsonObject) -> str:
    """The member of the request that says what its body was."""
    if "body" not in request:
        return "".join(f',"{key}":{to_json(request[key])}' for key in ("bodyFile", "multipart") if key in request)
    body, prepared = request["body"], exchange.prepared
    if prepared and type(prepared.body) is bytes and not isinstance(body, str):
        text = prepared.body.decode()
        if "\\" not in text or not has_optional_escapes(text):
            return f',"body":{text}'
    if exchange.response and is_websocket(request):
        body = [message for _, message in exchange.sent]
    return f',"body":{to_json(body)}'


def _detours(response: Response) -> str:
    """The members that say where the response came from, and where its body went."""
    members: JsonObject = {}
    if redirects := [each for each in response.earlier if 300 <= each.status < 400]:
        members["url"] = response.url
        members["redirects"] = [{"status": each.status, "url": each.url} for each in redirects]
    if response.download:
        members.update(savedTo=response.download.path, size=response.download.size)
    return f",{to_json(members)[1:-1]}" if members else ""


def _json_text(response: Response, secrets: Secrets) -> str:
    """A JSON body as it was laid out. It is masked here, while it is still JSON and not a string."""
    text = response.text
    try:
        is_wanted = len(text) <= _LONGEST_JSON_TEXT and not has_optional_escapes(text) and response.holds_json
    except StepError:
        return ""
    return f',"text":{quoted(secrets.mask_json(text))}' if is_wanted else ""


def _add_client_headers(request: JsonObject, response: Response) -> None:
    """From the first exchange with the step's own URL, or else the last."""
    first = next((each for each in response.earlier if 300 <= each.status < 400), response)
    added = {name: value for name in _ADDED_BY_THE_CLIENT if (value := first.request.header(name.lower()))}
    if added:
        own = {name: value for name, value in request["headers"].items() if name.title() not in added}
        spelled = {name.title(): name for name in request["headers"]}
        request["headers"] = {**own, **{spelled.get(name, name): value for name, value in added.items()}}


def _event(item: Item) -> JsonObject:
    message = item.message
    described = {} if message.event is None else {"event": message.event}
    if message.id is not None:
        described["id"] = message.id
    described["data"] = item.text
    return described


def _masked_text(secrets: Secrets, item: Item) -> str:
    data = item.message.data
    return data if isinstance(data, str) else base64_text(secrets.mask_bytes(data))
