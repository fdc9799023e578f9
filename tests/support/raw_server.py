"""A loopback server that answers with exactly the bytes a test gives it, however wrong they are."""

import base64
import hashlib
import select
import socket
import struct
import threading
from contextlib import suppress


def answer(status=200, body=b"", *headers):
    head = "".join(f"{line}\r\n" for line in (f"HTTP/1.1 {status} X", *headers, f"Content-Length: {len(body)}", ""))
    return head.encode("latin-1") + body


def chunked_head(*headers):
    return "".join(f"{line}\r\n" for line in ("HTTP/1.1 200 OK", "Transfer-Encoding: chunked", *headers, "")).encode()


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


def frame(opcode, payload=b"", fin=True):
    size = len(payload)
    length = (
        bytes([size])
        if size < 126
        else b"\x7e" + size.to_bytes(2, "big")
        if size < 65536
        else b"\x7f" + size.to_bytes(8, "big")
    )
    return bytes([fin << 7 | opcode]) + length + payload


def dead_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Call:
    """One request, and the connection on which to answer it."""

    def __init__(self, connection, file, line):
        self.socket = connection
        self.file = file
        self.method, self.target, _ = line.decode().split(" ")
        self.lines = [line.decode("latin-1").rstrip("\r\n") for line in iter(self._header_line, b"")]
        self.headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in self.lines)}
        self.body = None
        self.send = connection.sendall

    def _header_line(self):
        return self.file.readline().removeprefix(b"\r\n")

    def read_body(self):
        self.body = self.file.read(int(self.headers.get("content-length", 0)))

    def hang_up(self):
        self.file.close()
        self.socket.close()

    def reset(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.hang_up()

    def stall(self):
        """Until the client goes away."""
        self.file.read()

    def upgrade(self, *headers):
        key = self.headers["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        proof = base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
        return answer(101, b"", "Upgrade: websocket", "Connection: Upgrade", f"Sec-WebSocket-Accept: {proof}", *headers)


class RawServer:
    """`handler` is the bytes to send, or a function of a Call that may return them."""

    def __init__(self, handler, *, tls=None, host="127.0.0.1", port=0, unix=None, read_body=True):
        self._handler, self._tls, self._read_body = handler, tls, read_body
        self.calls = []
        self.connections = 0
        family = socket.AF_UNIX if unix else socket.AF_INET6 if ":" in host else socket.AF_INET
        self._listener = socket.create_server(unix or (host, port), family=family)
        self.port = None if unix else self._listener.getsockname()[1]
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.port}"
        self.ws_url = self.url.replace("http", "ws")
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                self.connections += 1
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection):
        with suppress(OSError), connection:
            if connection.family != socket.AF_UNIX:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._tls:
                connection = self._tls.wrap_socket(connection, server_side=True)
            with connection, connection.makefile("rb") as file:
                while not file.closed and (line := file.readline()).endswith(b" HTTP/1.1\r\n"):
                    self._answer(Call(connection, file, line))

    def _answer(self, call):
        if self._read_body:
            call.read_body()
        self.calls.append(call)
        if data := self._handler(call) if callable(self._handler) else self._handler:
            call.send(data)


def proxy(call):
    """A handler that tunnels CONNECT to that port on loopback, and answers anything else itself."""
    if call.method != "CONNECT":
        return answer(200, b"from the proxy")
    with socket.create_connection(("127.0.0.1", int(call.target.rpartition(":")[2]))) as upstream:
        call.send(b"HTTP/1.0 200 Connection established\r\n\r\n")
        other = {call.socket: upstream, upstream: call.socket}
        while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
            other[source].sendall(data)
    return call.hang_up()
