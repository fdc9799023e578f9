"""What `klaus request` prints: the status, the headers and the body, or a stream's items as they come."""

from __future__ import annotations

import re
from http import HTTPStatus
from typing import TYPE_CHECKING

from klaus.core.values import to_json
from klaus.report.escape import visible, visible_lines

if TYPE_CHECKING:
    from klaus.core.values import Json, JsonObject

_BOLD, _FAINT, _RED, _GREEN, _YELLOW, _BLUE, _CYAN = 1, 2, 31, 32, 33, 34, 36
_STATUS_COLOURS = {1: _GREEN, 2: _GREEN, 3: _YELLOW}
_REASONS = {each.value: each.phrase for each in HTTPStatus}
_JSON_TOKEN = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")(:?)|[-\w.+]+')


class AnswerText:
    """JSON is indented for people, and stays on one line for programs."""

    def __init__(self, *, colour: bool, indents: bool) -> None:
        self._colour = colour
        self._indents = indents

    def head(self, response: JsonObject, duration_ms: float) -> str:
        status = response["status"]
        verdict = f"{status} {_REASONS.get(status, '')}".rstrip()
        lines = [
            self._paint(visible(f"{each['status']} {each['url']}"), _FAINT) for each in response.get("redirects", ())
        ]
        lines.append(
            f"{self._paint(verdict, _BOLD, _STATUS_COLOURS.get(status // 100, _RED))} ({round(duration_ms)}ms)"
        )
        lines += (f"{self._paint(visible(name), _CYAN)}: {visible(text)}" for name, text in response["headers"].items())
        return "\n".join(lines) + "\n\n"

    def body(self, response: JsonObject) -> str:
        if "savedTo" in response:
            return visible(f"({response['size']} bytes, saved to {response['savedTo']})") + "\n"
        if "body" not in response:
            return "(binary; --output FILE saves it)\n" if "bodyBase64" in response else ""
        body = response["body"]
        if not isinstance(body, str):
            return self._json(body) + "\n"
        text = visible_lines(body)
        return text if not text or text.endswith("\n") else f"{text}\n"

    def item(self, item: JsonObject) -> str:
        """A line for what a stream received, sent or closed with."""
        if item["kind"] == "close":
            return self._paint(visible(f"closed: {item['code']} {item['reason']}".rstrip()), _FAINT) + "\n"
        if item["kind"] == "sent":
            return self._paint(f"> {visible(item['data'])}", _FAINT) + "\n"
        name = f"{self._paint(visible(item['event']), _CYAN)}: " if item.get("event") else ""
        return f"{name}{visible(item['data'])}\n"

    def _json(self, value: Json) -> str:
        text = visible_lines(to_json(value, indent=2 if self._indents else None), in_json=True)
        return _JSON_TOKEN.sub(self._painted_token, text) if self._colour else text

    def _painted_token(self, token: re.Match[str]) -> str:
        if token[2]:
            return f"{self._paint(token[1], _BLUE)}:"
        return self._paint(token[0], _GREEN if token[1] else _YELLOW)

    def _paint(self, text: str, *codes: int) -> str:
        return f"\x1b[{';'.join(map(str, codes))}m{text}\x1b[0m" if self._colour else text
