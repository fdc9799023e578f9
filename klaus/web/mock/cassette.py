"""What a mock says for a cassette. The recorded host plays no part, and a masked secret stands for any value."""

from __future__ import annotations

import re
from threading import Lock
from typing import TYPE_CHECKING
from urllib.parse import unquote

from klaus.core.errors import LoadError, Problem
from klaus.core.media import EVENT_STREAM
from klaus.core.values import encode, parse_json, to_json, to_plain_json, to_text
from klaus.core.wire import Request, Response
from klaus.net.streams.sse import event_text
from klaus.net.url import Url, parse_url
from klaus.openapi.misses import MissError
from klaus.secrets.masking import MASK, Secrets
from klaus.secrets.policy import secret_parts
from klaus.store.cassette.callers import header_place
from klaus.store.cassette.file import body_of, cassette_file, cookies_of, messages_of, read_entries
from klaus.store.cassette.fingerprints import body_digest, body_text, escaped, first_body_digest, in_order
from klaus.store.cassette.nearest import Nearest

if TYPE_CHECKING:
    from klaus.core.values import JsonObject
    from klaus.core.wire import Message


class Recorded:
    """Raises LoadError. Safe to share between threads."""

    def __init__(self, folder: str) -> None:
        # By what was asked, then by the digest of the body: None where the cassette does not say.
        self._entries: dict[str, dict[str | None, list[JsonObject]]] = {}
        self._origins = {MASK}
        self._turns: dict[int, int] = {}
        self._lock = Lock()
        # The stand-ins that answers hold. A client sends them back where the recording had masked the real ones.
        self._handed_out = Secrets()
        for entry in read_entries(folder):
            if entry["status"] >= 200 and "error" not in entry and entry["method"] != "LISTEN":
                self._add(entry)
        if not self._entries:
            raise LoadError(Problem(cassette_file(folder), "the cassette holds no HTTP response"))
        self._masked = [asked for asked in self._entries if MASK in asked]
        self._nearest = Nearest(self._entries)

    def answer(self, request: Request) -> Response:
        """Raises MissError. Repeats get their answers in recorded order, and then the last one again."""
        asked = self._recorded_as(_asked(request.method, parse_url(request.url)))
        body = _recorded_body(request, asked, self._entries[asked], self._handed_out)
        entries = _for_caller(request, self._entries[asked][body])
        with self._lock:
            turn = self._turns.get(id(entries[0]), 0)
            self._turns[id(entries[0])] = turn + 1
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
        raise MissError(404, f"no recorded response for {Secrets().mask(asked)}", self._nearest.to(asked))

    def _respond(self, request: Request, entry: JsonObject) -> Response:
        headers = {name.lower(): value for name, value in entry["headers"].items()}
        if "flow" not in entry and "content-type" in headers:
            # The original stored text, whatever charset the headers name.
            headers["content-type"] = re.sub(r"(?i)charset=[^;]+", "charset=utf-8", headers["content-type"])
        for origin in self._origins:
            if headers.get("location", "").startswith(f"{origin}/"):
                headers["location"] = "/" + headers["location"].removeprefix(origin).lstrip("/")
        messages = messages_of(entry)
        write = _event if EVENT_STREAM in headers.get("content-type", EVENT_STREAM).lower() else _line
        content = body_of(entry) if messages is None else encode("".join(map(write, messages)))
        response = Response(request, entry["status"], headers, content)
        # A browser would refuse a cookie for the recorded domain.
        response.set_cookies = [re.sub(r"(?i);\s*domain=[^;]*", "", cookie) for cookie in cookies_of(entry)]
        return response


def _asked(method: str, url: Url) -> str:
    """One spelling, however the URL was encoded and in whichever order it names its parameters."""
    path = "/".join(escaped(unquote(segment), "/?#") for segment in url.path.split("/"))
    return f"{method} {in_order(path + url.query)}"


def _for_caller(request: Request, entries: list[JsonObject]) -> list[JsonObject]:
    """Where a request was recorded both with credentials and without, a client gets the answers for its own kind."""
    places = {header_place(name, value) for name, value in request.headers.items()}
    places.update(name for _, _, name in secret_parts("cookie", request.header("cookie") or ""))
    if "bearer" in places:
        places.add("oauth2")
    known = [entry for entry in entries if not places.isdisjoint(entry.get("caller", ()))]
    return known or [entry for entry in entries if not entry.get("caller")] or entries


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
    # One request must not share its secrets with the next.
    text, secrets = body_text(request), handed_out.copy()
    try:
        value = parse_json(text.removeprefix("\ufeff"))
        as_first_sent = to_plain_json(value)
    except ValueError:
        boundary = (request.header("content-type") or "").partition("boundary=")[2]
        value, as_first_sent = None, text.replace(boundary, "")
    digests = [body_digest(request, text, secrets)]
    digests += [first_body_digest(request, each, secrets) for each in (text, as_first_sent)]
    for digest in (*digests, None):
        if digest in by_body:
            return digest
    if len(by_body) == 1 and not (isinstance(value, dict) and "{" in to_text(value.get("query", ""))):
        return next(iter(by_body))
    raise MissError(404, f"{asked} was recorded, but not with this body", asked)


def _event(message: Message) -> str:
    return event_text(str(message.data), message.event, message.id)


def _line(message: Message) -> str:
    return f"{message.data!s}\n"
