"""The server behind `klaus mock`. A page on another local port may call it; a page from elsewhere may not."""

from __future__ import annotations

import re
from collections.abc import Callable

from klaus.core.values import encode, to_json
from klaus.core.wire import Request, Response
from klaus.net.http.head import lower_token
from klaus.net.url import host_and_port, is_address, is_loopback, parse_url
from klaus.openapi.misses import MissError
from klaus.web.local_server import LocalHandler, LocalServer

MAX_REQUEST_BYTES = 64 << 20

# They describe the connection or the server that a response first came from.
_NOT_PASSED_ON = (
    *("connection", "keep-alive", "transfer-encoding", "content-length", "content-encoding", "trailer", "upgrade"),
    *("access-control-", "strict-transport-security", "alt-svc"),
)
_CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]+")


class MockServer(LocalServer):
    """`answer` is called from many threads, and raises MissError for a miss."""

    def __init__(self, answer: Callable[[Request], Response], host: str, port: int) -> None:
        super().__init__(host, port, _MockHandler)
        self.answer = answer
        self.url = f"http://{host_and_port(host or '0.0.0.0', self.port)}"
        self.is_private = is_loopback(self.address)


class _MockHandler(LocalHandler):
    server: MockServer

    def serve(self) -> None:
        try:
            response = self._respond()
        except MissError as miss:
            body = {"error": f"klaus mock: {miss}", **({"nearest": miss.nearest} if miss.nearest else {})}
            headers = {"content-type": "application/json", "x-klaus-mock": "miss"}
            response = Response(Request(self.command, "", {}), miss.status, headers, encode(to_json(body)))
        self._send(response)

    def _respond(self) -> Response:
        # Until its body has been read, a refused request leaves the connection unfit for another.
        wants_close, self.close_connection = self.close_connection, True
        host = _host_in(f"http://{self.headers.get('Host', 'localhost')}")
        if self.server.is_private and not (host and (is_loopback(host) or is_address(host))):
            raise MissError(403, "the Host header must be localhost or an address")
        if not self.path.startswith("/"):
            raise MissError(400, "the request must name a path: this is not a proxy")
        target = self.path.encode("latin-1").decode("utf-8", "surrogateescape")
        request = Request(self.command, f"http://localhost{target}", dict(self.headers), self._read_body() or None)
        self.close_connection = wants_close
        if self.command == "OPTIONS" and "Access-Control-Request-Method" in self.headers:
            return Response(request, 204, {})
        return self.server.answer(request)

    def _read_body(self) -> bytes:
        if "chunked" not in self.headers.get("Transfer-Encoding", "").lower():
            return self.rfile.read(_size(self.headers.get("Content-Length", "0"), 10, 0))
        body = bytearray()
        while size := _size(self.rfile.readline(1024).partition(b";")[0].decode("latin-1"), 16, len(body)):
            body += self.rfile.read(size)
            self.rfile.readline(1024)
        while self.rfile.readline(8192).strip():
            continue
        return bytes(body)

    def _send(self, response: Response) -> None:
        headers = [pair for pair in response.headers.items() if not pair[0].startswith(_NOT_PASSED_ON)]
        if response.set_cookies:
            headers = [pair for pair in headers if pair[0] != "set-cookie"]
            headers += [("set-cookie", cookie) for cookie in response.set_cookies]
        headers = [pair for pair in headers if lower_token(pair[0])]
        headers += self._permissions([name for name, _ in headers])
        has_body = response.status not in (204, 304)
        headers += [("content-length", str(len(response.content)))] if has_body else []
        headers += [("connection", "close")] if self.close_connection else []
        self.send_response_only(response.status)
        for name, value in headers:
            self.send_header(name, _CONTROLS.sub(" ", value).encode("latin-1", "replace").decode("latin-1"))
        self.end_headers()
        if has_body and self.command != "HEAD":
            self.wfile.write(response.content)

    def _permissions(self, header_names: list[str]) -> list[tuple[str, str]]:
        """CORS for a page on this machine, or on the host by which the mock was reached."""
        origin = self.headers.get("Origin", "")
        page = _host_in(origin)
        if not page or not (is_loopback(page) or page == _host_in(f"http://{self.headers.get('Host')}")):
            return [("vary", "Origin")]
        granted = {
            "allow-origin": origin,
            "allow-credentials": "true",
            "allow-methods": self.headers.get("Access-Control-Request-Method"),
            "allow-headers": self.headers.get("Access-Control-Request-Headers"),
            "expose-headers": ", ".join(dict.fromkeys(header_names)),
        }
        return [("vary", "Origin"), *((f"access-control-{name}", value) for name, value in granted.items() if value)]


def _host_in(url: str) -> str | None:
    try:
        return parse_url(url).origin.host
    except ValueError:
        return None


def _size(text: str, base: int, read_so_far: int) -> int:
    if not re.fullmatch(r"[0-9]{1,18}" if base == 10 else r"[0-9a-fA-F]{1,16}", text.strip()):
        raise MissError(400, "the length of the request's body is malformed")
    if read_so_far + int(text, base) > MAX_REQUEST_BYTES:
        raise MissError(413, f"the request's body is beyond the limit of {MAX_REQUEST_BYTES >> 20} MiB")
    return int(text, base)
