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
from klaus.net.http.reply import has_token
from klaus.net.url import parse_url

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from ssl import SSLContext

    from klaus.core.wire import NetworkSettings, Request
    from klaus.net.connect.routes import Route
    from klaus.net.http.reply import Reply
    from klaus.net.url import Origin, Url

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
            url = _url_of(request)
            route = self._routes.get(url.origin.text) or self._add_route(url.origin)
            started = perf_counter()
            budget = Budget(monotonic() + (request.timeout_ms - request.spent_ms) / 1000, abort)
            carry_out = self._open_websocket if request.protocol == "ws" else self._fetch
            response = carry_out(request, url, route, budget, started)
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

    def _fetch(self, request: Request, url: Url, route: Route, budget: Budget, started: float) -> Response:
        connection, reply = self._exchange(request, url, route, budget)
        try:
            response = _response(request, connection, reply, started)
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
        if reply.will_close or reply.status >= 500 or connection.sock.buffer or _asked_to_close(request):
            connection.close()
        else:
            connection.idle_since = monotonic()
            route.idle.append(connection)
        return response

    def _exchange(self, request: Request, url: Url, route: Route, budget: Budget) -> tuple[Connection, Reply]:
        method, body = request.method, request.body
        size = None
        if body is not None:
            size = len(body) if isinstance(body, bytes) else body.size()
        head = request_head(request, url, size, route.forwarder)
        repeatable = method in _REPEATABLE_METHODS
        budget.next_wait()
        if request.on_connected:
            # An idle connection could be closed by the server while it waits for the others.
            connection = self._connect(route, budget)
            try:
                request.on_connected()
            except BaseException:
                connection.close()
                raise
        else:
            connection = _take_idle(route, repeatable) or self._connect(route, budget)
        while True:
            connection.sock.budget = budget
            try:
                return connection, connection.exchange(method, head, body, size)
            except BaseException as error:
                connection.close()
                if not (isinstance(error, NoAnswerError) and connection.exchanges > 1):
                    raise
                if not repeatable:
                    raise ExchangeError(
                        f"{error}; it may have acted on the request, which was not sent again"
                    ) from None
            connection = self._connect(route, budget)

    def _open_websocket(self, request: Request, url: Url, route: Route, budget: Budget, started: float) -> Response:
        from klaus.net.streams.websocket.connection import WebSocketStream
        from klaus.net.streams.websocket.handshake import Handshake

        handshake = Handshake(request)
        head = request_head(handshake.request, url, None, None)
        connection = self._connect(route, budget)
        try:
            reply = connection.exchange("GET", head, None, None)
            handshake.verify(reply)
        except BaseException:
            connection.close()
            raise
        response = _response(request, connection, reply, started)
        response.stream = WebSocketStream(request, connection.sock, started)
        return response

    def _connect(self, route: Route, budget: Budget) -> Connection:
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
            while connection := route.pop_idle():
                connection.close()


def _url_of(request: Request) -> Url:
    try:
        url = parse_url(request.url)
    except ValueError as error:
        raise ExchangeError(str(error)) from None
    if url.origin.scheme.startswith("ws") != (request.protocol == "ws"):
        schemes = "ws:// or wss://" if request.protocol == "ws" else "http:// or https://"
        raise ExchangeError(f"the URL must start with {schemes}")
    return url


def _take_idle(route: Route, repeatable: bool) -> Connection | None:
    while (connection := route.pop_idle()) and not connection.is_fit_for(repeatable):
        connection.close()
    return connection


def _asked_to_close(request: Request) -> bool:
    connection = request.header("connection")
    return connection is not None and has_token(connection, "close")


def _response(request: Request, connection: Connection, reply: Reply, started: float) -> Response:
    response = Response(request, reply.status, reply.fields)
    response.set_cookies = reply.set_cookies
    first_byte_ms = (reply.first_byte_at - started) * 1000
    is_new = connection.exchanges == 1
    response.timings = (connection.connect_ms, connection.tls_ms, first_byte_ms) if is_new else (0, 0, first_byte_ms)
    return response
