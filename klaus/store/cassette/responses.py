"""Makes a response out of a cassette's line."""

from __future__ import annotations

import os
import re

from klaus.core.errors import StepError
from klaus.core.upload import hex_digest
from klaus.core.wire import Download, Response
from klaus.store.cassette.file import body_of, cookies_of, messages_of
from klaus.store.cassette.fingerprints import digest, message_digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from klaus.core.values import JsonObject
    from klaus.core.wire import Message
    from klaus.secrets.masking import Secrets
    from klaus.store.cassette.tape import Question

_YEAR_2001 = 978_307_200


def response_of(entry: JsonObject, question: Question, secrets: Secrets) -> Response:
    headers = {name.lower(): value for name, value in entry["headers"].items()}
    response = Response(question.request, entry["status"], headers, body_of(entry))
    if "flow" not in entry:
        # The original stored text, whatever charset the headers name.
        response.text = entry["bodyText"]
    response.elapsed_ms = float(entry.get("elapsedMs", 0))
    response.set_cookies = [_as_fresh(cookie, headers.get("date", "")) for cookie in cookies_of(entry)]
    messages = messages_of(entry)
    if messages is not None:
        is_unchanged = entry.get("stepHash", "") in question.step_digests()
        response.stream = _RecordedStream(messages, entry, is_unchanged, secrets)
    elif question.request.save_to:
        # Older lines do not say whether they hold stand-ins.
        _save(response, is_genuine="caller" in entry and "redacted" not in entry)
    return response


def _as_fresh(cookie: str, date: str) -> str:
    """A cookie lives as long as it did when it was recorded, although the day on which it expired has passed."""
    expires = re.search(r"(?i);\s*expires=([^;]*)", cookie)
    if not expires or "max-age" in cookie.lower():
        return cookie
    from klaus.net.cookies.dates import parse_cookie_date

    # A server deletes a cookie with a date in the last century.
    lifetime = (parse_cookie_date(expires[1]) or 0) - (parse_cookie_date(date) or _YEAR_2001)
    return f"{cookie}; Max-Age={int(lifetime)}" if lifetime > 0 else cookie


def _save(response: Response, is_genuine: bool) -> None:
    """A body with stand-ins never takes the place of a file, which may be the real download."""
    from klaus.net.http.body import download_path
    from klaus.net.http.download import save_download

    path = download_path(response)
    if path and (is_genuine or not os.path.lexists(path)):
        response.download, response.content = save_download([response.content], path)
    elif path:
        response.download = Download(path, len(response.content), hex_digest("sha256", response.content))


class _RecordedStream:
    def __init__(self, messages: list[Message], entry: JsonObject, is_unchanged: bool, secrets: Secrets) -> None:
        """`is_unchanged` says that the step is written as it was when it was recorded."""
        self._is_unchanged = is_unchanged
        self.ended = self.cut_off = False
        self.close_frame: tuple[int, str] | None = None
        self._messages = iter(messages)
        self._sent = iter(entry.get("sent", ()))
        self._entry = entry
        self._secrets = secrets

    def receive(self, deadline: float) -> Message | None:
        message = next(self._messages, None)
        if message is None:
            if "streamError" in self._entry:
                raise StepError(self._entry["streamError"])
            if "more" in self._entry:
                raise StepError("no recorded response: the step listens for longer than it did; --record it again")
            self.ended, self.cut_off = "ended" in self._entry, "cutOff" in self._entry
            self.close_frame = tuple(self._entry["close"]) if "close" in self._entry else None
        return message

    def send(self, text: str, deadline: float) -> None:
        recorded, masked = str(next(self._sent, "")), self._secrets.mask(text)
        if recorded.rstrip("*") in (message_digest(text, self._secrets), digest(masked)):
            return
        # A secret that is spelt like a part of the message hides that part in one run and not in the other.
        if not (recorded and self._is_unchanged and (recorded.endswith("*") or masked != text)):
            raise StepError(f"no recorded response for the WebSocket message {text} in replay mode; --record it again")

    def meanwhile(self, action: Callable[[], None]) -> None:
        action()

    def close(self) -> None:
        pass
