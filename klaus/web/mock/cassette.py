"""What a mock says for a cassette. The recorded host plays no part, and a masked secret stands for any value."""

from __future__ import annotations

import re
from difflib import get_close_matches
from threading import Lock
from typing import TYPE_CHECKING
from urllib.parse import unquote

from klaus.core.errors import LoadError, Problem
from klaus.core.values import encode, parse_json, to_json, to_text
from klaus.core.wire import Request, Response
from klaus.net.streams.sse_writing import event_text
from klaus.net.url import Url, parse_url, query_pairs
from klaus.openapi.misses import MissError
from klaus.secrets.masking import MASK, Secrets
from klaus.store.cassette.file import body_of, cassette_file, messages_of, read_entries
from klaus.store.cassette.fingerprints import body_digest

if TYPE_CHECKING:
    from klaus.core.values import JsonObject
    from klaus.core.wire import Message

_MOST_COMPARED = 2000


class Recorded:
    """Raises LoadError. Safe to share between threads."""

    def __init__(self, folder: str) -> None:
        # By what was asked, then by the digest of the body: None where the cassette does not say.
        self._entries: dict[str, dict[str | None, list[JsonObject]]] = {}
        self._origins = {MASK}
        self._turns: dict[tuple[str, str | None], int] = {}
        self._lock = Lock()
        # The stand-ins that answers hold. A client sends them back where the recording had masked the real ones.
        self._handed_out = Secrets()
        for entry in read_entries(folder):
            if entry["status"] >= 200 and "error" not in entry:
                self._add(entry)
        if not self._entries:
            raise LoadError(Problem(cassette_file(folder), "the cassette holds no HTTP response"))
        self._masked = [asked for asked in self._entries if MASK in asked]

    def answer(self, request: Request) -> Response:
        """Raises MissError. Repeats get their answers in recorded order, and then the last one again."""
        asked = self._recorded_as(_asked(request.method, parse_url(request.url)))
        body = _recorded_body(request, asked, self._entries[asked], self._handed_out)
        entries = self._entries[asked][body]
        with self._lock:
            turn = self._turns.get((asked, body), 0)
            self._turns[asked, body] = turn + 1
        try:
            return self._respond(request, entries[min(turn, len(entries) - 1)])
        except (LookupError, TypeError, ValueError):
            raise MissError(500, f"the cassette line for {asked} is damaged") from None

    def _add(self, entry: JsonObject) -> None:
        try:
            url = parse_url(entry["url"])
            self._origins.add(url.origin.text)
        except ValueError:
            # Where baseUrl came from {{env.X}}, the mask covers the origin.
            url = parse_url(re.sub(r"^(?:\w+://)?[^/?]*", "http://localhost", entry["url"]))
        self._handed_out.learn(to_json([entry["headers"], entry.get("messages")]))
        self._handed_out.learn(entry.get("bodyText", ""))
        body = entry.get("bodyHash", "") if "flow" in entry else None
        self._entries.setdefault(_asked(entry["method"], url), {}).setdefault(body, []).append(entry)

    def _recorded_as(self, asked: str) -> str:
        found = asked if asked in self._entries else next((each for each in self._masked if _fits(asked, each)), None)
        if found:
            return found
        nearest = get_close_matches(asked[:300], list(self._entries)[:_MOST_COMPARED], n=1, cutoff=0)
        raise MissError(404, f"no recorded response for {Secrets().mask(asked)}", nearest[0])

    def _respond(self, request: Request, entry: JsonObject) -> Response:
        headers = {name.lower(): value for name, value in entry["headers"].items()}
        if "flow" not in entry and "content-type" in headers:
            # The original stored text, whatever charset the headers name.
            headers["content-type"] = re.sub(r"(?i)charset=[^;]+", "charset=utf-8", headers["content-type"])
        for origin in self._origins:
            if headers.get("location", "").startswith(f"{origin}/"):
                headers["location"] = "/" + headers["location"].removeprefix(origin).lstrip("/")
        messages = messages_of(entry)
        content = body_of(entry) if messages is None else encode("".join(map(_event, messages)))
        response = Response(request, entry["status"], headers, content)
        cookies = entry.get("setCookies") or filter(None, [headers.get("set-cookie")])
        # A browser would refuse a cookie for the recorded domain.
        response.set_cookies = [re.sub(r"(?i);\s*domain=[^;]*", "", cookie) for cookie in cookies]
        return response


def _asked(method: str, url: Url) -> str:
    """One spelling, however the URL was encoded and in whichever order it names its parameters."""
    pairs = sorted(query_pairs(url.query), key=lambda pair: pair[0])
    query = "&".join(f"{_plain(name, '&=')}={_plain(value, '&')}" for name, value in pairs)
    path = "/".join(_plain(unquote(segment), "/?") for segment in url.path.split("/"))
    return f"{method} {path}{query and '?'}{query}"


def _plain(text: str, separators: str) -> str:
    return re.sub(f"[%{separators}]", lambda match: f"%{ord(match[0]):02X}", text)


def _fits(asked: str, recorded: str) -> bool:
    """A mask stands for a part of one segment or of one value."""
    given, wanted = (re.split("([?&])", text) for text in (asked, recorded))
    given[:1], wanted[:1] = given[0].split("/"), wanted[0].split("/")
    return len(given) == len(wanted) and all(map(_fits_part, given, wanted))


def _fits_part(given: str, wanted: str) -> bool:
    if MASK not in wanted:
        return given == wanted
    return given.startswith(wanted.partition(MASK)[0]) and given.endswith(wanted.rpartition(MASK)[2])


def _recorded_body(
    request: Request, asked: str, by_body: dict[str | None, list[JsonObject]], handed_out: Secrets
) -> str | None:
    """A page sends data of its own, so the only recorded body stands for any. In GraphQL the body is the question."""
    body = request.body if isinstance(request.body, bytes) else b""
    try:
        value = parse_json(body.decode("utf-8-sig"))
        spellings = [body, encode(to_json(value))]
    except ValueError:
        # A multipart body is recorded without its boundary.
        boundary = (request.header("content-type") or "").partition("boundary=")[2]
        value, spellings = None, [body.replace(encode(boundary), b"")]
    # Masking learns from what it reads, so one request must not share its secrets with the next.
    secrets = Secrets()
    secrets.inherit(handed_out)
    digests = [body_digest(Request(request.method, request.url, {}, each), secrets) for each in spellings]
    for digest in (*digests, None):
        if digest in by_body:
            return digest
    if len(by_body) == 1 and not (isinstance(value, dict) and "{" in to_text(value.get("query", ""))):
        return next(iter(by_body))
    raise MissError(404, f"{asked} was recorded, but not with this body", asked)


def _event(message: Message) -> str:
    return event_text(str(message.data), message.event, message.id)
