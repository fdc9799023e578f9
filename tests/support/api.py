"""Real HTTP/1.1 servers on loopback, each in a thread of the test process."""

import json
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


class Running:
    """Serves an http.server instance until `stop`."""

    def __init__(self, server):
        self._server = server
        self.port = server.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.ws_url = f"ws://127.0.0.1:{self.port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()


class Request:
    """`target` is as it was sent, `path` is without the query, and `headers` ignores case."""

    def __init__(self, method, target, headers, body):
        self.method = method
        self.target = target
        self.path, _, query = target.partition("?")
        self.query = dict(parse_qsl(query, keep_blank_values=True))
        self.headers = headers
        self.body = body

    @property
    def json(self):
        return json.loads(self.body)

    def __repr__(self):
        return f"<{self.method} {self.target}>"


class Served(Running):
    """A server made of `handler(request) -> (status, headers, body)`, which keeps its `requests`.

    Headers are a dict or a list of pairs. A body is None, text, bytes, a dict or list (sent as JSON), or an iterator
    of text or bytes (each sent at once, as a chunk).
    """

    def __init__(self, handler):
        self.requests = []
        super().__init__(_Server(handler, self.requests))

    def stop(self):
        super().stop()
        for connection in list(self._server.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, handler, requests):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.handler = handler
        self.requests = requests
        self.connections = set()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self._answer
        raise AttributeError(name)

    def handle(self):
        self.server.connections.add(self.connection)
        with suppress(ConnectionError):
            super().handle()
        self.server.connections.discard(self.connection)

    def log_message(self, *args):
        pass

    def _answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body)
        self.server.requests.append(request)
        self._send(*self.server.handler(request))

    def _send(self, status, headers, body):
        pairs = list(headers.items() if isinstance(headers, dict) else headers or ())
        defaults = {}
        if isinstance(body, (dict, list)):
            body, defaults["Content-Type"] = json.dumps(body), "application/json"
        if body is None or isinstance(body, (str, bytes)):
            parts = [_as_bytes(body or b"")]
            defaults["Content-Length"] = len(parts[0])
        else:
            parts, defaults["Transfer-Encoding"] = _chunked(body), "chunked"
        given = {name.lower() for name, _ in pairs}
        self.send_response_only(status)
        for name, value in pairs + [pair for pair in defaults.items() if pair[0].lower() not in given]:
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            for part in parts:
                self.wfile.write(part)


def _as_bytes(part):
    return part.encode() if isinstance(part, str) else part


def _chunked(parts):
    for part in filter(None, map(_as_bytes, parts)):
        yield b"%x\r\n%s\r\n" % (len(part), part)
    yield b"0\r\n\r\n"
