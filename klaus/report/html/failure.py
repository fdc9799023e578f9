"""Why a step failed, as HTML: each assertion at its line, then what was sent and what came back."""

from __future__ import annotations

from typing import TYPE_CHECKING

from klaus.core.values import to_json
from klaus.report.curl import curl_command
from klaus.report.escape import plural, xml_text
from klaus.report.html.parts import table
from klaus.report.shorten import LIMIT, cut, cut_message, failed_assertions

if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.results import StepResult
    from klaus.core.values import Json, JsonObject
    from klaus.report.excerpts import MaskedSources

LONGEST_BODY = 10_000
_MOST_MESSAGES = 50


def explanation(step: StepResult, sources: MaskedSources) -> Iterator[str]:
    detail = step.to_object()
    if "error" in detail:
        yield _message(cut(detail["error"], 2 * LIMIT))
        yield from _source(step.location, sources)
    failed, omitted = failed_assertions(detail)
    for assertion in failed:
        yield _message(cut_message(assertion["message"], 200))
        yield from _source(assertion.get("location"), sources)
        yield from _differences(assertion.get("differences", []))
    if omitted:
        yield f"<p>And {plural(omitted, 'more failed assertion')}.</p>\n"
    yield from (f"<p>Hint: {xml_text(hint)}</p>\n" for hint in detail.get("hints", ()))
    if "request" in detail:
        yield from _exchange(detail)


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


def _differences(differences: list[JsonObject]) -> Iterator[str]:
    def side(difference: JsonObject, key: str) -> str:
        if key not in difference:
            return "<small>nothing</small>"
        return f'<code class="{key}">{xml_text(cut(to_json(difference[key])))}</code>'

    rows = [
        (f"<code>{xml_text(cut(each['path']))}</code>", side(each, "expected"), side(each, "actual"))
        for each in differences
    ]
    if rows:
        yield from table("difference", ("Path", "Expected", "Actual"), rows)


def _exchange(detail: JsonObject) -> Iterator[str]:
    request, response = detail["request"], detail.get("response")
    line = xml_text(cut(f"{request['method']} {request['url']}")) + (f" → {response['status']}" if response else "")
    yield f"<details>\n<summary>Request <code>{line}</code></summary>\n{_headers(request)}"
    yield _block(request["body"]) if "body" in request else ""
    yield f"{_block(curl_command(request)) if request['method'] != 'WS' else ''}</details>\n"
    if response:
        yield f"<details>\n<summary>Response headers</summary>\n{_headers(response)}</details>\n"
        if response.get("body", "") != "":
            yield f"<details open>\n<summary>Response body</summary>\n{_block(response['body'])}</details>\n"
    for key, noun in (("events", "event"), ("wsMessages", "message")):
        if detail.get(key):
            lines = _timeline(detail[key], detail.get("timeline", {}).get("received", []))
            yield f"<details open>\n<summary>{plural(len(detail[key]), noun)}</summary>\n{_block(lines)}</details>\n"


def _timeline(items: list[JsonObject], times: list[float]) -> str:
    shown = zip(items[:_MOST_MESSAGES], times)
    lines = [
        f"{at:8.0f} ms  {item['event'] + ': ' if 'event' in item else ''}{cut(item['data'], 160)}" for item, at in shown
    ]
    return "\n".join(lines + [f"and {len(items) - len(lines)} more"] * (len(items) > len(lines)))


def _headers(side: JsonObject) -> str:
    return _block("\n".join(f"{name}: {cut(value)}" for name, value in side["headers"].items()))


def _block(value: Json) -> str:
    """Laying out is slow, so a body that will be cut anyway stays compact."""
    text = value if isinstance(value, str) else to_json(value)
    if text is not value and len(text) <= LONGEST_BODY:
        text = to_json(value, indent=2)
    return f"<pre>{xml_text(cut(text, LONGEST_BODY))}</pre>\n" if text else ""
