"""The server behind `klaus ui`: the page's files, and the API behind the guard."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl

from klaus.app.ui.catalogue import problem_objects
from klaus.app.ui.refusals import ConflictError, ForbiddenError, NotFoundError
from klaus.core.errors import LoadError, StepError, UsageError
from klaus.core.resources import list_resources, read_resource
from klaus.core.values import encode, to_json
from klaus.net.url import host_and_port
from klaus.web.local_server import LocalHandler, LocalServer
from klaus.web.ui.guard import Guard

if TYPE_CHECKING:
    from klaus.core.values import JsonObject
    from klaus.web.ui.api import UiApi

MAX_REQUEST_BYTES = 64 << 20
_TEXT, _JSON = "text/plain; charset=utf-8", "application/json; charset=utf-8"
_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".svg": "image/svg+xml",
}
_ON_EVERY_ANSWER = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; object-src 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_STATUSES: dict[type, int] = {ForbiddenError: 403, NotFoundError: 404, ConflictError: 409}
_TOKEN_PLACE = b'name="klaus-token" content="'


class UiServer(LocalServer):
    def __init__(self, api: UiApi, host: str, port: int) -> None:
        super().__init__(host, port, _UiHandler)
        self.api = api
        self.guard = Guard(self.address, self.port)
        self.files = {f"/{name}": read_resource(f"ui_dist/{name}") for name in list_resources("ui_dist")}
        self.is_on_every_address = self.address in ("0.0.0.0", "::")

    def link(self, token: str) -> str:
        host = "127.0.0.1" if self.is_on_every_address else self.address
        return f"http://{host_and_port(host, self.port)}/?token={token}"


class _UiHandler(LocalHandler):
    server: UiServer

    def serve(self) -> None:
        path, _, query_text = self.path.partition("?")
        query = dict(parse_qsl(query_text))
        is_api = path.startswith("/api/")
        # A body that is left unread would be taken for the next request.
        self._has_unread_body = "Content-Length" in self.headers or "Transfer-Encoding" in self.headers
        if refusal := self.server.guard.refusal(self.command, is_api, self.headers):
            self._send(refusal[0], _TEXT, encode(refusal[1]))
        elif is_api:
            self._serve_api(path.removeprefix("/api/"), query)
        else:
            self._serve_file("/index.html" if path == "/" else path, query.get("token"))

    def _serve_file(self, path: str, offered: str | None) -> None:
        content, guard = self.server.files.get(path), self.server.guard
        kind = _TYPES.get(os.path.splitext(path)[1], _TEXT)
        is_page = self.command == "GET" and path == "/index.html"
        if content is None or self.command not in ("GET", "HEAD"):
            self._send(404, _TEXT, b"Not found")
        elif granted := offered and is_page and guard.token_for(offered, self.client_address[1]):
            is_watcher = granted == guard.watch_token
            place = _TOKEN_PLACE + encode(granted) + (b'" data-watching="' if is_watcher else b"")
            self._send(200, kind, content.replace(_TOKEN_PLACE, place), () if is_watcher else guard.cookies())
        else:
            self._send(200, kind, content)

    def _serve_api(self, path: str, query: dict[str, str]) -> None:
        guard = self.server.guard
        is_watcher = guard.is_watcher(self.headers)
        try:
            answer = self.server.api.answer(self.command, path, query, self._read_body(), is_watcher=is_watcher)
        except Exception as error:
            status, failure = _failure(error)
            self._send(status, _JSON, encode(to_json(failure)))
            return
        if isinstance(answer, Iterator):
            self._stream(answer)
        else:
            # The page asks for this first, and a browser that was restarted has kept the token but not the cookie.
            cookies = guard.cookies() if path == "project" and not is_watcher else ()
            self._send(200, _JSON, encode(to_json(answer)), cookies)

    def _read_body(self) -> bytes:
        length = self.headers.get("Content-Length", "0")
        if "Transfer-Encoding" in self.headers or not (length.isdecimal() and len(length) < 19):
            raise UsageError("the request needs a Content-Length")
        if int(length) > MAX_REQUEST_BYTES:
            raise UsageError(f"the request's body is beyond the limit of {MAX_REQUEST_BYTES >> 20} MiB")
        self._has_unread_body = False
        return self.rfile.read(int(length))

    def _begin(self, status: int, kind: str, headers: Sequence[tuple[str, str]]) -> None:
        self.send_response_only(status)
        for name, value in (("Content-Type", kind), *_ON_EVERY_ANSWER.items(), *headers):
            self.send_header(name, value)
        self.end_headers()

    def _send(self, status: int, kind: str, content: bytes, headers: Sequence[tuple[str, str]] = ()) -> None:
        closing = [("Connection", "close")] if self._has_unread_body else []
        self._begin(status, kind, [("Content-Length", str(len(content))), *headers, *closing])
        if self.command != "HEAD":
            self.wfile.write(content)

    def _stream(self, events: Iterator[str]) -> None:
        self._begin(200, "text/event-stream; charset=utf-8", [("Connection", "close")])
        for text in events:
            self.wfile.write(encode(text))


def _failure(error: Exception) -> tuple[int, JsonObject]:
    if isinstance(error, LoadError):
        return 400, {"error": str(error), "problems": problem_objects(error.problems)}
    if isinstance(error, (UsageError, StepError)):
        return _STATUSES.get(type(error), 400), {"error": str(error)}
    if isinstance(error, OSError):
        return 500, {"error": ": ".join(map(str, filter(None, (error.filename, error.strerror or "I/O error"))))}
    # The exception's own text could quote a secret.
    return 500, {"error": f"internal error: {type(error).__name__}; please report it"}
