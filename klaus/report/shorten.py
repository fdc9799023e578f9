"""What a report picks out of a result, and the bounds on it. History has the rest."""

from __future__ import annotations

from klaus.core.outcomes import cut
from klaus.core.values import to_json, to_wire_text
from klaus.core.wire import is_websocket
from klaus.report.escape import plural

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from klaus.core.outcomes import StoredOutcome
    from klaus.core.results import DescribedEvent, Detail
    from klaus.core.values import Json, JsonObject

LIMIT = 500
# A message shows an expected and an actual value, each of which has been cut already.
LONGEST_MESSAGE = 3 * LIMIT
_BUDGET = 1500
_MOST_FAILURES = 20


def failed_assertions(detail: Detail) -> tuple[list[StoredOutcome], int]:
    """The first few, without repeats, and how many are left out."""
    failed = list(
        {(each["message"], each.get("location")): each for each in detail["assertions"] if not each["ok"]}.values()
    )
    return failed[:_MOST_FAILURES], max(0, len(failed) - _MOST_FAILURES)


def omitted_line(omitted: int) -> str:
    return f"and {plural(omitted, 'more failed assertion')}"


def first_few(items: list[str], most: int, separator: str = ", ") -> str:
    return separator.join(items if len(items) <= most else [*items[:most], "..."])


def around_the_difference(left: str, right: str, limit: int) -> tuple[str, str]:
    """Cuts two texts to about `limit` characters that begin shortly before they first differ."""
    common = next((at for at, pair in enumerate(zip(left, right)) if pair[0] != pair[1]), min(len(left), len(right)))
    start = max(0, common - limit // 4) if max(len(left), len(right)) > limit else 0
    first, second = (
        ("..." if start else "") + text[start : start + limit] + ("..." if len(text) > start + limit else "")
        for text in (left, right)
    )
    return first, second


def exchange_line(detail: Detail) -> str:
    request = detail["request"]
    return cut(f"{request['method']} {request['url']}", 200) + f" -> {detail['response']['status']}"


def coverage_gaps(coverage: JsonObject) -> list[JsonObject]:
    """The operations that are not covered, then those with a status that was never seen."""
    gaps = (each for each in coverage["details"] if not each["covered"] or each["statusesMissed"])
    return sorted(gaps, key=lambda each: bool(each["covered"]))


def error_message(detail: Detail) -> str:
    return cut(detail.get("error", ""), 2 * LIMIT)


def beyond_the_error(failed: list[StoredOutcome], detail: Detail) -> list[StoredOutcome]:
    """The error of a capture that missed leads with a wrong status, which need not be said twice."""
    return [each for each in failed if not detail.get("error", "").startswith(each["message"])]


def failure_messages(detail: Detail, *, with_location: bool) -> list[str]:
    """The error, each failed assertion and each hint."""
    failed, omitted = failed_assertions(detail)
    lines = [error_message(detail)] if "error" in detail else []
    for each in beyond_the_error(failed, detail):
        location = f" ({each['location']})" if with_location and "location" in each else ""
        lines.append(cut(each["message"], LONGEST_MESSAGE) + location)
    if omitted:
        lines.append(omitted_line(omitted))
    return lines + [f"hint: {hint}" for hint in detail.get("hints", ())]


def what_came_back(detail: Detail, longest_body: int = LIMIT) -> Iterator[str]:
    """The exchange in a line or two, without a body that a failed assertion shows already."""
    yield from (f"| {line}" for line in detail.get("output", ()))
    if "response" not in detail:
        return
    failed = [each for each in detail["assertions"] if not each["ok"]]
    if any(each.get("expected") == each.get("actual") == "***" and each["kind"].endswith(".equals") for each in failed):
        yield "these are two different secrets; --no-mask shows them"
    response = detail["response"]
    yield exchange_line(detail)
    if detail.get("events"):
        first = next((each["item"] for each in failed if each.get("item", 0) in range(1, len(detail["events"]))), 0)
        events = ", ".join(map(_event_text, detail["events"][first : first + 100]))
        yield f"events{f' from number {first + 1}' if first else ''}: {cut(events, longest_body)}"
    elif "body" in response:
        body = to_wire_text(response["body"])
        if body and not any(_is_the_body(each.get("actual"), response["body"]) for each in failed):
            yield f"{'messages' if is_websocket(dict(detail['request'])) else 'body'}: {cut(body, longest_body)}"
    elif "bodyBase64" in response:
        yield f"body: binary, {response['headers'].get('content-type', 'of no declared type')}"


def _event_text(event: DescribedEvent) -> str:
    return f"{event.get('event', '')} {event['data']}".lstrip()


def _is_the_body(actual: Json, body: Json) -> bool:
    return actual is not None and to_wire_text(actual)[:LIMIT] == to_wire_text(body)[:LIMIT]


def shortened(step: JsonObject) -> JsonObject:
    """A whole step result, brought down to a few kilobytes."""
    short = {key: value for key, value in step.items() if key != "timeline"}
    for side in ("request", "response"):
        if side in step:
            short[side] = _short_side(step[side])
    for key in ("events", "wsMessages"):
        if key in step:
            _keep_first(short, key, step[key], lambda item: {name: cut(value) for name, value in item.items()})
    _keep_assertions(short, step["assertions"])
    if "error" in step:
        short["error"] = cut(step["error"], 2 * LIMIT)
    return short


def _cut_value(value: Json, limit: int = LIMIT) -> Json:
    """A value keeps its type while it is small."""
    text = to_wire_text(value)
    return value if len(text) <= limit else cut(text, limit)


def _short_side(side: JsonObject) -> JsonObject:
    short: JsonObject = {
        key: cut(to_wire_text(value)) if key == "body" else _cut_value(value)
        for key, value in side.items()
        if key != "headers"
    }
    _keep_first(short, "headers", list(side["headers"].items()), lambda pair: (cut(pair[0], 100), cut(pair[1], 200)))
    short["headers"] = dict(short["headers"])
    return {key: short[key] for key in {**side, **short}}


def _keep_first(target: JsonObject, key: str, items: list[Json], shorten: Callable[[Json], Json]) -> None:
    kept: list[Json] = []
    spent = 0
    for item in items:
        if spent > _BUDGET:
            target[f"{key}Omitted"] = len(items) - len(kept)
            break
        kept.append(shorten(item))
        spent += len(to_json(kept[-1]))
    target[key] = kept


def _keep_assertions(target: JsonObject, assertions: list[JsonObject]) -> None:
    """Failures get the room first, and the order stays."""
    limit = LIMIT if sum(not each["ok"] for each in assertions) <= 1 else 200
    kept: dict[int, JsonObject] = {}
    spent = 0
    for index in sorted(range(len(assertions)), key=lambda index: assertions[index]["ok"]):
        if spent > 2 * _BUDGET:
            target["assertionsOmitted"] = len(assertions) - len(kept)
            break
        kept[index] = _short_assertion(assertions[index], limit)
        spent += len(to_json(kept[index]))
    target["assertions"] = [kept[index] for index in sorted(kept)]


def _short_assertion(assertion: JsonObject, limit: int) -> JsonObject:
    short = {key: _cut_value(value, limit) for key, value in assertion.items() if key not in ("brief", "proposal")}
    short["message"] = cut(assertion["message"], 3 * limit)
    if "differences" in assertion:
        short["differences"] = [
            {key: _cut_value(value, 60) for key, value in each.items()} for each in assertion["differences"]
        ]
    return short
