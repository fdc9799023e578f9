"""The transport that really goes to the network."""

from __future__ import annotations

import os
from _thread import allocate_lock
from time import monotonic, perf_counter

from klaus.core.errors import UsageError
from klaus.core.wire import Response
from klaus.net.connect.channel import AbortFlag, Budget
from klaus.net.connect.routes import Router
from klaus.net.failures import FAILURES, DeadlineError, ExchangeError, NoAnswerError, step_error
from klaus.net.http.body import read_body
from klaus.net.http.connection import Connection
from klaus.net.http.head import request_head
from klaus.net.url import origin_and_target

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from ssl import SSLContext

    from klaus.core.wire import NetworkSettings, Request
    from klaus.net.connect.routes import Route
    from klaus.net.url import Origin

# PUT and DELETE are left out: a second DELETE gets another answer, and a test would report that one.
_REPEATABLE_METHODS = ("GET", "HEAD", "OPTIONS", "TRACE")
_MAX_ROUTES = 64


class LiveTransport:
    """Threads share the idle connections through single list and dict operations, which need no lock."""

    def __init__(self, settings: NetworkSettings, environ: Mapping[str, str] = os.environ) -> None:
        self._settings = settings
        self._environ = environ
        self._router = Router(settings, environ)
        self._routes: dict[str, Route] = {}
        self._abort = AbortFlag()
        self._abort_cleanup = AbortFlag()
        self._context: SSLContext | None = None
        self._context_lock = allocate_lock()
        if settings.ca or settings.cert or settings.key:
            try:
                self._prepare_tls()
            except ExchangeError as error:
                raise UsageError(str(error)) from None

    def send(self, request: Request) -> Response:
        abort = self._abort_cleanup if request.is_cleanup else self._abort
        try:
            if request.protocol == "listen":
                from klaus.net.streams.webhook import open_webhook

                return open_webhook(request, abort)
            try:
                origin, target = origin_and_target(request.url)
            except ValueError as error:
                raise ExchangeError(str(error)) from None
            if origin.is_websocket != (request.protocol == "ws"):
                raise _wrong_scheme(request)
            route = self._routes.get(origin.text) or self._add_route(origin)
            started = perf_counter()
            budget = Budget(monotonic() + (request.timeout_ms - request.spent_ms) / 1000, abort)
            if request.protocol == "ws":
                response = self._open_websocket(request, route, target, budget, started)
            else:
                response = self._fetch(request, route, target, budget, started)
        except FAILURES as error:
            raise step_error(request, error) from None
        response.elapsed_ms = (perf_counter() - started) * 1000
        return response

    def abort(self, *, spare_cleanup: bool = False) -> None:
        """Fails what is in flight, but not what starts later."""
        in_flight, self._abort = self._abort, AbortFlag()
        in_flight.raised = True
        if not spare_cleanup:
            in_flight, self._abort_cleanup = self._abort_cleanup, AbortFlag()
            in_flight.raised = True

    def close(self) -> None:
        self.abort()
        self._forget_routes()

    def _fetch(self, request: Request, route: Route, target: str, budget: Budget, started: float) -> Response:
        connection, must_close = self._exchange(request, route, target, budget)
        reply = connection.reply
        try:
            response = _response(request, connection, started)
            if request.protocol != "http":
                from klaus.net.streams.in_body import open_stream

                if open_stream(response, connection, reply, started):
                    return response
            try:
                read_body(reply, response)
            except DeadlineError:
                from klaus.net.streams.in_body import never_ended

                raise never_ended(response) from None
        except BaseException:
            connection.close()
            raise
        # After a 5xx, some servers close the connection a moment later without having said so.
        if must_close or reply.head.will_close or response.status >= 500 or connection.sock.buffer:
            connection.close()
        else:
            connection.idle_since = monotonic()
            route.idle.append(connection)
        return response

    def _exchange(self, request: Request, route: Route, target: str, budget: Budget) -> tuple[Connection, bool]:
        """The connection whose reply has begun, and whether the request leaves it unfit for another."""
        body = request.body
        size = None
        if body is not None:
            size = len(body) if isinstance(body, bytes) else body.size()
        head, asks_to_close = request_head(request, route, target, size)
        repeatable = request.method in _REPEATABLE_METHODS
        if request.spent_ms:
            budget.next_wait()
        if request.on_connected:
            # An idle connection could be closed by the server while it waits for the others.
            connection = self._connect(request, route, budget)
            try:
                request.on_connected()
            except BaseException:
                connection.close()
                raise
        else:
            connection = route.take_idle(repeatable) or self._connect(request, route, budget)
        while True:
            connection.sock.budget = budget
            try:
                return connection, not connection.exchange(request, head, size) or asks_to_close
            except BaseException as error:
                connection.close()
                if not (isinstance(error, NoAnswerError) and connection.exchanges > 1):
                    raise
                if not repeatable:
                    raise ExchangeError(
                        f"{error}; it may have acted on the request, which was not sent again"
                    ) from None
            connection = self._connect(request, route, budget)

    def _open_websocket(self, request: Request, route: Route, target: str, budget: Budget, started: float) -> Response:
        from klaus.net.streams.websocket.connection import WebSocketStream
        from klaus.net.streams.websocket.handshake import Handshake

        handshake = Handshake(request)
        head, _ = request_head(handshake.request, route, target, None)
        connection = self._connect(request, route, budget)
        try:
            connection.exchange(handshake.request, head, None)
            handshake.verify(connection.reply.head)
        except BaseException:
            connection.close()
            raise
        response = _response(request, connection, started)
        response.stream = WebSocketStream(request, connection.sock, started)
        return response

    def _connect(self, request: Request, route: Route, budget: Budget) -> Connection:
        if request.while_waiting:
            budget.excuse(request.while_waiting)
        budget.next_wait()
        connection = Connection(route, self._context if route.origin.secure else None, budget)
        try:
            connection.connect()
        except BaseException:
            connection.close()
            raise
        return connection

    def _prepare_tls(self) -> None:
        try:
            from klaus.net.connect.tls import build_context
        except ImportError:
            raise ExchangeError('this Python has no "ssl" module, which https:// and wss:// need') from None

        with self._context_lock:
            try:
                self._context = self._context or build_context(self._settings, self._environ)
            except ValueError as error:
                raise ExchangeError(str(error)) from None

    def _add_route(self, origin: Origin) -> Route:
        """This comes before the clock starts, so that a first request is not timed with the loading of every CA."""
        route = self._router.route(origin)
        if origin.secure:
            self._prepare_tls()
        # A data file with a host on every row must not use up the process's file descriptors.
        if len(self._routes) >= _MAX_ROUTES:
            self._forget_routes()
        return self._routes.setdefault(origin.text, route)

    def _forget_routes(self) -> None:
        routes, self._routes = self._routes, {}
        for route in list(routes.values()):
            route.close_idle()


def _wrong_scheme(request: Request) -> ExchangeError:
    schemes = "ws:// or wss://" if request.protocol == "ws" else "http:// or https://"
    return ExchangeError(f"the URL must start with {schemes}")


def _response(request: Request, connection: Connection, started: float) -> Response:
    head = connection.reply.head
    response = Response(request, head.status, head.fields)
    response.set_cookies = head.set_cookies
    response.first_byte_ms = (connection.reply.first_byte_at - started) * 1000
    if connection.exchanges == 1:
        response.connecting_ms = (connection.connect_ms, connection.tls_ms)
    return response
