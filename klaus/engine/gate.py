"""The masking gate: the only way from an exchange to a result that listeners may see."""

from __future__ import annotations

import re

from klaus.credentials import is_credential_name
from klaus.errors import StepError
from klaus.lang.matchers import MATCHERS
from klaus.masking import without_secret_parts
from klaus.results import StepResult
from klaus.values import MISSING, Verbatim, base64_text, is_number, to_json, to_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.engine.assertions import Assertion
    from klaus.engine.exchange import Exchange, Item
    from klaus.masking import Secrets
    from klaus.values import Json, JsonObject
    from klaus.wire import Response

_OWN_KEYS = (
    "request response method url headers body bodyBase64 bodyFile multipart status savedTo size redirects events event "
    "id data assertions ok kind expected actual message location differences path error hints timings"
)
_PLAIN_KINDS = "bodySchema duration graphqlErrors contract until expect failIf loop"
_PREFIXES = "url header cookie body bodyText bodyBytes event message eventCount messageCount close duration"
_SUFFIXES = " ".join(MATCHERS) + " min max code reason size sha256 equalsFile httpOnly secure sameSite"
_OWN_WORDS = frozenset(
    [
        *_OWN_KEYS.split(),
        *_PLAIN_KINDS.split(),
        *(f"{prefix}.{end}" for prefix in _PREFIXES.split() for end in _SUFFIXES.split()),
    ]
)
# Below this, writing a parsed body out again is cheaper than splicing its text in.
_SHORTEST_VERBATIM = 2000
_ADDED_BY_THE_CLIENT = ("Authorization", "Cookie")


def masked_result(
    name: str,
    status: str,
    started_at: str,
    duration_ms: float,
    detail: JsonObject,
    secrets: Secrets,
    keep_unmasked: bool,
) -> StepResult:
    unmasked = to_json(detail) if keep_unmasked else None
    own_words = _OWN_WORDS
    if status != "passed":
        own_words |= {each["location"] for each in detail["assertions"] if "location" in each}
    if "request" in detail:
        # The search below would find these too, but they are the commonest case and this is much the quicker way.
        detail["request"]["headers"] = secrets.mask_credential_headers(detail["request"]["headers"])
    result = StepResult(name, status, started_at, duration_ms, secrets.mask_json(to_json(detail), own_words=own_words))
    result.unmasked = unmasked
    # A short secret is only masked in its place, and an assertion on that place repeats it elsewhere.
    if secrets.saw_short_credential or status != "passed":
        assertions = [_without_credential(each) for each in detail["assertions"]]
        if assertions != detail["assertions"]:
            result.detail_json = secrets.mask_json(to_json({**detail, "assertions": assertions}), own_words=own_words)
    return result


def describe(exchange: Exchange, secrets: Secrets) -> JsonObject:
    """The exchange in the shape of a history line, with only its binary parts masked."""
    detail: JsonObject = {}
    request, response = exchange.request, exchange.response
    if request:
        detail["request"] = request
    if request and response:
        detail["response"] = _describe_response(response, secrets)
        if response.request is not exchange.prepared:
            _add_client_headers(request, response)
        if request["method"] == "WS":
            request["body"] = [message for _, message in exchange.sent]
            detail["response"]["body"] = [_masked_text(item, secrets) for item in exchange.items or ()]
        elif exchange.items is not None:
            detail["events"] = [_describe_event(item) for item in exchange.items]
    detail["assertions"] = exchange.assertions
    if exchange.error:
        detail["error"] = str(exchange.error)
    return detail


def learn_from_hops(response: Response, secrets: Secrets) -> list[str]:
    """Token requests, challenges and redirects hold secrets that the result does not show in their places."""
    texts = [to_json(_describe_hop(each, secrets)) for each in (*response.earlier, response)]
    for text in texts:
        secrets.learn(text)
    return texts


def mask_hops(texts: list[str], secrets: Secrets) -> list[str]:
    return [secrets.mask_json(text, own_words=_OWN_WORDS) for text in texts]


def timeline(exchange: Exchange) -> JsonObject:
    items = exchange.items or []
    times: JsonObject = {"received": [int(item.message.at_ms) for item in items]}
    if exchange.sent:
        # Fractions are slow to write out, but a conversation needs them to keep its order.
        times["received"] = [round(item.message.at_ms, 3) for item in items]
        times["sent"] = [round(at_ms, 3) for at_ms, _ in exchange.sent]
    if binary := [index for index, item in enumerate(items) if isinstance(item.message.data, bytes)]:
        times["binary"] = binary
    return times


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
    try:
        value = response.json
    except StepError:
        value = MISSING
    text = response.text
    if value is not MISSING:
        # Escapes that JSON leaves optional could hide a secret from the search; writing the value out removes them.
        is_plain = len(text) >= _SHORTEST_VERBATIM and ("\\" not in text or not ("\\u" in text or "\\/" in text))
        described["body"] = Verbatim(text.replace("\n", " ").replace("\r", " ")) if is_plain else value
    elif "\ufffd" not in text and text.count("\0") * 8 <= len(text):
        described["body"] = text
    elif not response.download:
        if response.media_type.startswith("text/"):
            described["body"] = text
        described["bodyBase64"] = base64_text(secrets.mask_bytes(response.content))


def _add_client_headers(request: JsonObject, response: Response) -> None:
    """From the first exchange with the step's own URL, or else the last."""
    first = next((each for each in response.earlier if 300 <= each.status < 400), response)
    added = {name: value for name in _ADDED_BY_THE_CLIENT if (value := first.request.header(name.lower()))}
    if added:
        own = {name: value for name, value in request["headers"].items() if name.title() not in added}
        spelled = {name.title(): name for name in request["headers"]}
        request["headers"] = {**own, **{spelled.get(name, name): value for name, value in added.items()}}


def _describe_hop(response: Response, secrets: Secrets) -> JsonObject:
    sent = response.request
    request: JsonObject = {"method": sent.method, "url": sent.url, "headers": sent.headers}
    if isinstance(sent.body, bytes):
        request["body"] = sent.body.decode(errors="replace")
    timings = [round(each, 1) for each in (*response.timings, response.elapsed_ms)]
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


def _without_credential(assertion: Assertion) -> Assertion:
    cleaned = dict(assertion)
    subject = re.match(
        r'(cookie) "|(?:header|[^:]*? path) "(?:[^:]*?[.\'"\[])??([\w-]+)[\'"\]]*"[: ]', assertion["message"]
    )
    if subject and assertion["kind"].rpartition(".")[2] in _SHOW_THE_VALUE:
        _hide_values(cleaned, cleaned, "password" if subject[1] else subject[2])
    if "differences" in assertion:
        cleaned["differences"] = [dict(each) for each in assertion["differences"]]
        for difference in cleaned["differences"]:
            _hide_values(difference, None, re.findall(r"[\w-]*", difference["path"].rstrip('"]'))[-2])
    return cleaned


_SHOW_THE_VALUE = set(MATCHERS) - {"exists", "type", "length"}


def _hide_values(values: JsonObject, assertion: Assertion | None, name: str) -> None:
    if not is_credential_name(name):
        return
    is_whole = assertion is None or assertion["kind"].endswith(".equals")
    for key in ("expected", "actual") if is_whole else ("actual",):
        value: Json = values.get(key)
        if (isinstance(value, str) and value) or is_number(value):
            text = values[key] = without_secret_parts(name, to_text(value))[0]
            if assertion:
                for spelling in (to_json(value), f'"{value}"'):
                    assertion["message"] = assertion["message"].replace(f" {spelling}", f" {to_json(text)}")
