"""An exchange as JSON values, ready for the gate. Only binary parts are masked here, before base64 hides them."""

from __future__ import annotations

from functools import lru_cache
from itertools import starmap

from klaus.core.errors import StepError
from klaus.core.values import MISSING, Verbatim, base64_text, quoted, quoted_name, to_json
from klaus.core.wire import is_websocket

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.values import Json, JsonObject
    from klaus.core.wire import Request, Response
    from klaus.engine.exchange import Exchange, Item
    from klaus.secrets.masking import Secrets

# From this length on, a body stays a piece of its own, which is never copied.
_SHORTEST_LARGE_BODY = 2000
_LONGEST_JSON_TEXT = 1_000_000
_ADDED_BY_THE_CLIENT = ("Authorization", "Cookie")
# The keys of a detail, of its request and of its response, for one plain exchange with a body or without.
_PLAIN_SHAPES = (
    ("request", "response", "method", "url", "headers", "body", "status", "headers", "body"),
    ("request", "response", "method", "url", "headers", "status", "headers", "body"),
)


class LargeBody(Verbatim):
    """A JSON body as it came. `content` is that text in UTF-8, where the bytes that came are just that."""

    __slots__ = ("content",)

    def __init__(self, response: Response) -> None:
        super().__init__(response.text)
        is_clean = response.charset == "utf-8" and "\ufffd" not in self.text and response.content[:1] in b"[{"
        self.content = response.content if is_clean else None


def describe(exchange: Exchange, secrets: Secrets) -> JsonObject:
    """The exchange in the shape of a history line, without its outcomes."""
    detail: JsonObject = {}
    request, response = exchange.request, exchange.response
    if request:
        detail["request"] = request
    if request and response:
        detail["response"] = _describe_response(response, secrets)
        if response.request is not exchange.prepared:
            _add_client_headers(request, response)
        if exchange.race:
            detail["race"] = [
                {"status": each.status, "durationMs": round(each.elapsed_ms, 3)} for each in exchange.race
            ]
        if exchange.turn.frame.session.settings.keep_body_text:
            _add_json_text(detail["response"], response, secrets)
        if is_websocket(request):
            request["body"] = [message for _, message in exchange.sent]
            detail["response"]["body"] = [_masked_text(item, secrets) for item in exchange.items or ()]
        elif exchange.items is not None:
            detail["events"] = [_describe_event(item) for item in exchange.items]
        elif exchange.prepared and type(request.get("body")) is dict:
            detail["request"] = _with_body_as_sent(request, exchange.prepared)
    if exchange.assigned is not None:
        detail["set"] = exchange.assigned
    if exchange.error:
        detail["error"] = str(exchange.error)
    return detail


def written(detail: JsonObject) -> str:
    """What `to_json` gives. The commonest shape takes half the time this way, as its bodies are text already."""
    request, response = detail.get("request", ()), detail.get("response", ())
    if (*detail, *request, *response) not in _PLAIN_SHAPES:
        return to_json(detail)
    sent = f',"body":{to_json(request["body"])}' if "body" in request else ""
    return (
        f'{{"request":{{"method":{quoted_name(request["method"])},"url":{quoted(request["url"])},'
        f'"headers":{{{",".join(starmap(_written_header, request["headers"].items()))}}}{sent}}},'
        f'"response":{{"status":{response["status"]},'
        f'"headers":{{{",".join(starmap(_written_header, response["headers"].items()))}}},'
        f'"body":{to_json(response["body"])}}}}}'
    )


@lru_cache(maxsize=256)
def _written_header(name: str, value: str) -> str:
    return f"{quoted(name)}:{quoted(value)}"


def _with_body_as_sent(request: JsonObject, prepared: Request) -> JsonObject:
    text = prepared.body.decode() if isinstance(prepared.body, bytes) else ""
    return {**request, "body": Verbatim(text)} if text and not _has_optional_escapes(text) else request


def _describe_response(response: Response, secrets: Secrets) -> JsonObject:
    described: JsonObject = {"status": response.status, "headers": response.headers}
    if response.earlier:
        redirects = [each for each in response.earlier if 300 <= each.status < 400]
        if redirects:
            described["url"] = response.url
            described["redirects"] = [{"status": each.status, "url": each.url} for each in redirects]
    if response.download:
        described.update(savedTo=response.download.path, size=response.download.size)
    if not response.stream:
        _add_body(described, response, secrets)
    return described


def _add_body(described: JsonObject, response: Response, secrets: Secrets) -> None:
    text = response.text
    if (body := _as_json(response, text)) is not MISSING:
        described["body"] = body
    elif "\ufffd" not in text and text.count("\0") * 8 <= len(text):
        described["body"] = text
    elif not response.download:
        if response.media_type.startswith("text/"):
            described["body"] = text
        described["bodyBase64"] = base64_text(secrets.mask_bytes(response.content))


def _as_json(response: Response, text: str) -> Json:
    """MISSING for any other body. A large one is not parsed for this, and a compact one is not written out again."""
    try:
        if len(text) >= _SHORTEST_LARGE_BODY and not _has_optional_escapes(text):
            return LargeBody(response) if response.holds_json else MISSING
        value = response.json
    except StepError:
        return MISSING
    text = text.strip()
    is_compact = not ("\n" in text or "\r" in text or "\\" in text or '": ' in text or ", " in text)
    return Verbatim(text) if is_compact and value is not MISSING else value


def _add_json_text(described: JsonObject, response: Response, secrets: Secrets) -> None:
    """A JSON body as it was laid out. It is masked here, while it is still JSON and not a string."""
    is_json = "body" in described and described["body"] is not response.text
    if is_json and len(response.text) <= _LONGEST_JSON_TEXT and not _has_optional_escapes(response.text):
        described["text"] = secrets.mask_json(response.text)


def _has_optional_escapes(text: str) -> bool:
    """They could hide a secret from the search. Writing the parsed value out again removes them."""
    return "\\" in text and ("\\u" in text or "\\/" in text)


def _add_client_headers(request: JsonObject, response: Response) -> None:
    """From the first exchange with the step's own URL, or else the last."""
    first = next((each for each in response.earlier if 300 <= each.status < 400), response)
    added = {name: value for name in _ADDED_BY_THE_CLIENT if (value := first.request.header(name.lower()))}
    if added:
        own = {name: value for name, value in request["headers"].items() if name.title() not in added}
        spelled = {name.title(): name for name in request["headers"]}
        request["headers"] = {**own, **{spelled.get(name, name): value for name, value in added.items()}}


def describe_hop(response: Response, secrets: Secrets) -> JsonObject:
    sent = response.request
    request: JsonObject = {"method": sent.method, "url": sent.url, "headers": sent.headers}
    if isinstance(sent.body, bytes):
        request["body"] = sent.body.decode(errors="replace")
    timings = [round(each, 1) for each in (*response.connecting_ms, response.first_byte_ms, response.elapsed_ms)]
    return {"request": request, "response": _describe_response(response, secrets), "timings": timings}


def _describe_event(item: Item) -> JsonObject:
    message = item.message
    described = {} if message.event is None else {"event": message.event}
    if message.id is not None:
        described["id"] = message.id
    described["data"] = item.text
    return described


def _masked_text(item: Item, secrets: Secrets) -> str:
    data = item.message.data
    return data if isinstance(data, str) else base64_text(secrets.mask_bytes(data))
