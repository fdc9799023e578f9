"""Receiving one HTTP request, as a stream of two messages: its headers as JSON, and its body.

As a stream it is recorded and replayed like any other.
"""

from __future__ import annotations

import os
import socket
from contextlib import suppress
from time import monotonic, perf_counter, sleep

from klaus.core.errors import StepError
from klaus.core.values import to_json
from klaus.core.wire import Message, Response
from klaus.net.connect.channel import Budget, Channel
from klaus.net.failures import FAILURES, DeadlineError, ExchangeError, cause
from klaus.net.http.body import read_body
from klaus.net.http.reply import Reply
from klaus.net.threads import start_thread
from klaus.net.url import host_and_port

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from klaus.core.wire import Request
    from klaus.net.connect.channel import AbortFlag

_POLL_SECONDS = 0.005
# A caller that connects and says nothing is given this long.
_CALLER_SECONDS = 30
_ANSWER = "HTTP/1.1 {}\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"


def open_webhook(request: Request, abort: AbortFlag) -> Response:
    """The request's URL is ADDRESS:PORT. The response's `location` holds the port and path that the hook got."""
    address, _, port = request.url.rpartition(":")
    try:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        server = socket.create_server((address, int(port)), family=family)
    except (OSError, ValueError, TypeError) as error:
        raise StepError(f"cannot listen on {request.url}: {cause(error)}") from None
    path = f"/{os.urandom(16).hex()}"
    response = Response(request, 200, {"location": f"http://{host_and_port(address, server.getsockname()[1])}{path}"})
    response.stream = Webhook(request, server, path, abort)
    return response


class _Call(Reply):
    """A request has the headers and framing of a response, under another first line."""

    opening = b""

    def _read_head(self) -> bytes:
        line, _, fields = super()._read_head().partition(b"\n")
        words = line.decode("latin-1").split()
        if len(words) != 3 or not words[2].startswith("HTTP/1."):
            raise ExchangeError("the request is not HTTP/1.1")
        self.method, self.target = words[:2]
        return b"HTTP/1.1 200\n" + fields

    def begin_for(self, method: str) -> None:
        super().begin_for(method)
        if self.length is None and not self.chunked:
            self.length, self.complete = 0, True


class Webhook:
    """It answers from threads of its own, since a server may call it while a `during` step waits for that server."""

    cut_off = False
    close_frame: tuple[int, str] | None = None

    def __init__(self, request: Request, server: socket.socket, path: str, abort: AbortFlag) -> None:
        self.ended = False
        self._request = request
        self._server = server
        self._path = path
        self._abort = abort
        self._started = perf_counter()
        self._is_open = True
        # The messages of each call to the right path, or what went wrong in reading it. Only the first is used.
        self._calls: list[list[Message] | StepError] = []
        try:
            self._acceptor = start_thread(self._accept)
        except StepError:
            server.close()
            raise

    def receive(self, deadline: float) -> Message | None:
        try:
            while not self._calls:
                sleep(min(Budget(deadline, self._abort).next_wait(), _POLL_SECONDS))
        except DeadlineError:
            return None
        except ExchangeError as error:
            raise StepError(str(error)) from None
        call = self._calls[0]
        if isinstance(call, StepError):
            raise call
        self.ended = not call
        return call.pop(0) if call else None

    def send(self, text: str, deadline: float) -> None:
        raise StepError("nothing can be sent to a webhook's caller")

    def meanwhile(self, action: Callable[[], None]) -> None:
        action()

    def close(self) -> None:
        self._is_open = False
        self._acceptor.join()
        self._server.close()

    def _accept(self) -> None:
        self._server.settimeout(_POLL_SECONDS)
        while self._is_open:
            with suppress(OSError, StepError):
                self._serve_in_background(self._server.accept()[0])

    def _serve_in_background(self, caller: socket.socket) -> None:
        def serve() -> None:
            with caller, suppress(*FAILURES):
                caller.setblocking(False)
                self._serve(Channel(caller, Budget(monotonic() + _CALLER_SECONDS, self._abort)))

        start_thread(serve)

    def _serve(self, channel: Channel) -> None:
        call = _Call(channel)
        call.begin_for("POST")
        rest = call.target.removeprefix(self._path)
        is_for_hook = rest != call.target and rest[:1] in ("", "/", "?")
        if call.head.fields.get("expect", "").lower() == "100-continue":
            channel.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
        received = Response(self._request, 200, call.head.fields)
        try:
            read_body(call, received)
        except FAILURES as error:
            if is_for_hook:
                self._calls.append(StepError(f"a webhook came, but could not be read: {cause(error)}"))
            return
        if not is_for_hook:
            channel.sendall(_ANSWER.format("404 Not Found").encode())
            return
        at_ms = (perf_counter() - self._started) * 1000
        head = Message(to_json(call.head.fields), at_ms, call.method, call.target)
        try:
            channel.sendall(_ANSWER.format("200 OK").encode())
        finally:
            self._calls.append([head, Message(_text_if_possible(received.content), at_ms)])


def _text_if_possible(content: bytes) -> str | bytes:
    """A cassette can only find the secrets of a message that is text."""
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content
