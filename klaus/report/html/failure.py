"""Why a step failed, as HTML: each assertion at its line, then what was sent and what came back."""

from __future__ import annotations

from typing import TYPE_CHECKING

from klaus.core.outcomes import LONGEST_SHOWN, cut
from klaus.core.values import to_json
from klaus.report.curl import repeat_with_curl
from klaus.report.escape import plural, xml_text
from klaus.report.html.parts import table
from klaus.report.shorten import around_the_difference, failed_assertions

if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.values import Json, JsonObject
    from klaus.report.excerpts import MaskedSources

LONGEST_BODY = 10_000
_MOST_MESSAGES = 20
_NEARBY = 2
_LONGEST_SIDE = 200


def explanation(detail: JsonObject, sources: MaskedSources, network: JsonObject | None = None) -> Iterator[str]:
    """`detail` is a step's whole result, and `network` the settings that it was sent with."""
    if "error" in detail:
        yield _message(cut(detail["error"], 2 * LONGEST_SHOWN))
        yield from _source(detail.get("location"), sources)
        yield _block("\n".join(detail.get("output", ())))
    failed, omitted = failed_assertions({"assertions": detail["assertions"]})
    for assertion in failed:
        differences = _differences_of(dict(assertion))
        is_told_by_table = differences and "subject" in assertion
        yield _message(
            f"{assertion['subject']} differs" if is_told_by_table else cut(assertion["message"], 3 * LONGEST_SHOWN)
        )
        yield from _source(assertion.get("location"), sources)
        if differences:
            yield from table("difference", ("Path", "Expected", "Actual"), map(_difference_cells, differences))
    if omitted:
        yield f"<p>And {plural(omitted, 'more failed assertion')}.</p>\n"
    yield from (f"<p>Hint: {xml_text(hint)}</p>\n" for hint in detail.get("hints", ()))
    if "request" in detail:
        yield from _exchange(detail, {each["item"] for each in failed if "item" in each}, network)


def _message(text: str) -> str:
    return f'<p class="message"><b>{xml_text(text)}</b></p>\n'


def _source(location: str | None, sources: MaskedSources) -> Iterator[str]:
    if location:
        yield f"<small>{xml_text(location)}</small>\n"
    if location and (excerpt := sources.excerpt(location)):
        lines = {
            number: f"{number:4}  {xml_text(line)}" for number, line in enumerate(excerpt["lines"], excerpt["first"])
        }
        lines[excerpt["line"]] = f"<mark>{lines[excerpt['line']]}</mark>"
        yield "<pre>" + "\n".join(lines.values()) + "</pre>\n"


def _differences_of(assertion: JsonObject) -> list[JsonObject]:
    """Two long texts count as one difference, as a message shows only their starts."""
    sides = [assertion.get("expected"), assertion.get("actual")]
    are_texts = assertion["kind"].endswith(".equals") and all(isinstance(side, str) for side in sides)
    if are_texts and max(len(str(side)) for side in sides) > _LONGEST_SIDE:
        return [{**assertion, "path": assertion.get("subject", "")}]
    return list(assertion.get("differences", ()))


def _difference_cells(difference: JsonObject) -> list[str]:
    expected, actual = (to_json(difference[side]) if side in difference else "" for side in ("expected", "actual"))
    sides = zip(("expected", "actual"), around_the_difference(expected, actual, _LONGEST_SIDE))
    cells = [
        f'<code class="{side}">{xml_text(text)}</code>' if text else "<small>nothing</small>" for side, text in sides
    ]
    return [f"<code>{xml_text(cut(difference['path']))}</code>", *cells]


def _exchange(detail: JsonObject, offending: set[int], network: JsonObject | None) -> Iterator[str]:
    request, response = detail["request"], detail.get("response")
    is_webhook = request["method"] == "LISTEN"
    line = xml_text(cut(f"{request['method']} {request['url']}"))
    if response and not is_webhook:
        line += f" → {response['status']}"
    yield f"<details>\n<summary>Request <code>{line}</code></summary>\n{_headers(request)}"
    yield _block(request.get("body", ""))
    if curl := repeat_with_curl(detail, network):
        yield _block(f"# {curl.note}\n{curl.command}" if curl.note else curl.command)
    yield "</details>\n"
    if "race" in detail:
        answers = (f"{each['status']} in {float(each['durationMs']):.0f} ms" for each in detail["race"])
        yield f"<p>Race: {', '.join(answers)}</p>\n"
    if response:
        side = "Received" if is_webhook else "Response"
        yield f"<details>\n<summary>{side} headers</summary>\n{_headers(response)}</details>\n"
        if response.get("body", "") != "":
            yield f"<details open>\n<summary>{side} body</summary>\n{_block(response['body'])}</details>\n"
    for key, noun in (("events", "event"), ("wsMessages", "message")):
        if detail.get(key):
            lines = "\n".join(_timeline(detail[key], detail.get("timeline", {}), offending))
            count = plural(len(detail[key]), noun)
            yield f"<details open>\n<summary>{count}</summary>\n<pre>{lines}</pre>\n</details>\n"


def _timeline(items: list[JsonObject], timeline: JsonObject, offending: set[int]) -> Iterator[str]:
    """The items that failed a check with their neighbours, and both ends of the stream."""
    shown = set(range(len(items)))
    if len(items) > _MOST_MESSAGES:
        shown &= {near for at in (0, len(items) - 1, *offending) for near in range(at - _NEARBY, at + _NEARBY + 1)}
    times, following = timeline.get("received", ()), 0
    for index in sorted(shown):
        if index > following:
            yield f"{'':12}... {index - following} more"
        item, following = items[index], index + 1
        text = (f"{item['event']}: " if "event" in item else "") + item["data"]
        line = _timed(times[index] if index < len(times) else 0, cut(text, LONGEST_BODY if index in offending else 160))
        yield f"<mark>{line}</mark>" if index in offending else line
    if close := timeline.get("close"):
        yield _timed(close["atMs"], f"closed: {close['code']} {close['reason']}")


def _timed(at_ms: float, text: str) -> str:
    return f"{float(at_ms):8.0f} ms  {xml_text(text)}"


def _headers(side: JsonObject) -> str:
    return _block("\n".join(f"{name}: {cut(value)}" for name, value in side.get("headers", {}).items()))


def _block(value: Json) -> str:
    """Laying out is slow, so a body that will be cut anyway stays compact."""
    text = value if isinstance(value, str) else to_json(value)
    if text is not value and len(text) <= LONGEST_BODY:
        text = to_json(value, indent=2)
    return f"<pre>{xml_text(cut(text, LONGEST_BODY))}</pre>\n" if text else ""
