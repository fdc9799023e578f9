"""One HTTP/1.1 connection along a route."""

from __future__ import annotations

from time import monotonic, perf_counter

from klaus.net.connect.channel import Channel
from klaus.net.connect.dial import dial, dial_unix
from klaus.net.failures import DeadlineError, ExchangeError, NoAnswerError
from klaus.net.http.library import HTTPConnection
from klaus.net.http.reply import Reply
from klaus.net.url import host_and_port

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ssl import SSLContext

    from klaus.core.upload import Upload
    from klaus.core.wire import Request
    from klaus.net.connect.channel import Budget
    from klaus.net.connect.proxy import Proxy
    from klaus.net.connect.routes import Route

# A request that cannot be sent twice must not cross the server's close on the wire. Servers close right after their
# first answer or after whole seconds of silence, so it waits out the first moment and avoids the second.
_SETTLE_SECONDS = 0.005
_MAX_IDLE_SECONDS = 0.8
# Beyond this, a firewall on the way may have forgotten the connection without telling either end.
_MAX_IDLE_SECONDS_IF_REPEATABLE = 30.0
# A larger body may have to wait for the server to read it.
_SENT_AT_ONCE = 1 << 14


class Connection(HTTPConnection):
    __slots__ = ("exchanges", "idle_since", "reply", "sock")

    sock: Channel

    def __init__(self, route: Route, context: SSLContext | None, budget: Budget) -> None:
        super().__init__(route.origin.host, route.origin.port)
        self.route = route
        self._context = context
        self._budget = budget
        self.exchanges = 0
        self.idle_since = 0.0
        self.connect_ms = 0.0
        self.tls_ms = 0.0

    def connect(self) -> None:
        started = perf_counter()
        self.sock = self._reach_first_hop()
        self.reply = Reply(self.sock)
        if self.route.proxy and not self.route.forwarder:
            self._open_tunnel(self.route.proxy)
        connected = perf_counter()
        self.connect_ms = (connected - started) * 1000
        if self._context:
            self._secure(self._context)
            self.tls_ms = (perf_counter() - connected) * 1000

    def _reach_first_hop(self) -> Channel:
        route, budget = self.route, self._budget
        if route.unix_socket:
            return Channel(dial_unix(route.unix_socket, budget), budget)
        try:
            return Channel(dial(route.hosts, route.port, budget), budget)
        except ExchangeError as error:
            if route.proxy is None or isinstance(error, DeadlineError):
                raise
            raise ExchangeError(f"{route.proxy} is out of reach: {error}") from None

    def _open_tunnel(self, proxy: Proxy) -> None:
        target = host_and_port(self.host, self.port)
        credentials = f"proxy-authorization: {proxy.authorization}\r\n" if proxy.authorization else ""
        self.send(f"CONNECT {target} HTTP/1.1\r\nhost: {target}\r\n{credentials}\r\n".encode())
        # Like the answer to HEAD, a tunnel's has no body whatever its headers say.
        self.reply.begin_for("HEAD")
        status = self.reply.head.status
        if not 200 <= status < 300:
            advice = "; check the USER:PASSWORD@ before the host in its URL" if status in (401, 407) else ""
            raise ExchangeError(f"{proxy} refused a tunnel to {target} with status {status}{advice}")

    def _secure(self, context: SSLContext) -> None:
        try:
            self.sock.start_tls(context, self.host.removesuffix("."))
        except UnicodeError:
            raise ExchangeError("the host is not a valid name for TLS") from None

    def is_fit_for(self, repeatable: bool) -> bool:
        """Whether this idle connection can take a request. Anything to read means that the server has given it up."""
        idle = monotonic() - self.idle_since
        if idle > (_MAX_IDLE_SECONDS_IF_REPEATABLE if repeatable else _MAX_IDLE_SECONDS):
            return False
        is_proven = repeatable or self.exchanges > 1 or idle > _SETTLE_SECONDS
        return not self.sock.is_readable(0 if is_proven else (_SETTLE_SECONDS - idle) * 1000)

    def exchange(self, request: Request, head: bytes, size: int | None) -> bool:
        """Sends a request and reads the head of its `reply`. False if the server did not take all of the request."""
        self.exchanges += 1
        body, is_sent = request.body, True
        if request.while_waiting and size and size > _SENT_AT_ONCE:
            self.sock.budget.excuse(request.while_waiting)
        try:
            if body is None or isinstance(body, bytes):
                self.sock.sendall(head + body if body else head, _is_refusal)
            else:
                self._upload(head, body, size or 0)
        except OSError as error:
            if error.filename:
                raise
            # A server may answer, with a 413 or a TLS alert, and hang up before it has read everything.
            is_sent = False
        if request.while_waiting:
            # The server's time runs on. An answer that is found after the deadline may have come after it too.
            request.while_waiting()
            self.sock.budget.next_wait()
        try:
            self.reply.begin_for(request.method)
        except NoAnswerError as error:
            if self._context and self.exchanges == 1:
                from klaus.net.connect.tls import CLIENT_CERTIFICATE

                # In TLS 1.3 the handshake is over before the server judges the client, and its alert can get lost.
                raise NoAnswerError(f"{error}; it may want a client certificate: {CLIENT_CERTIFICATE}") from None
            raise
        return is_sent

    def _upload(self, head: bytes, body: Upload, size: int) -> None:
        self.send(head)
        for chunk in body.chunks():
            size -= len(chunk)
            if size < 0:
                break
            self.sock.budget.next_wait()
            self.sock.sendall(chunk, _is_refusal)
        if size:
            raise ExchangeError("a file changed its size while it was being sent")

    def close(self) -> None:
        if self.sock:
            self.sock.disconnect()
        super().close()


def _is_refusal(answer: bytearray) -> bool:
    return answer[9:10] >= b"3"
