"""The benchmark's server: far quicker than any client, so that the clients are what is timed.

server.py [CERT KEY] prints its HTTP port, and its HTTPS port when it has a certificate.
"""

import asyncio
import base64
import functools
import hashlib
import json
import re
import ssl
import sys

LATENCY_S = 0.02
CONTENT_LENGTH = re.compile(rb"(?i)\r\ncontent-length: *(\d+)")
WEBSOCKET_KEY = re.compile(rb"(?i)\r\nsec-websocket-key: *(\S+)")
MEGABYTE = bytes(1_000_000)


def head(length, content_type=b"application/json"):
    return b"HTTP/1.1 200 OK\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n" % (content_type, length)


def answer(body):
    return head(len(body)) + body


@functools.cache
def catalogue(count):
    items = [
        {
            "id": n,
            "name": f"item {n}",
            "price": n % 1000 + 0.25,
            "inStock": n % 3 > 0,
            "tags": ["garden", "tools", "summer"],
            "maker": {"code": f"m-{n}", "country": "NO"},
            "text": "A sturdy thing that lasts for many years.",
        }
        for n in range(count)
    ]
    return answer(json.dumps({"count": count, "items": items}).encode())


@functools.cache
def events(count):
    body = b"".join(b'event: tick\ndata: {"n":%d,"text":"word"}\n\n' % n for n in range(count))
    return head(len(body), b"text/event-stream") + body


@functools.cache
def listing(count):
    items = b"".join(b'<Item id="%d"><Key>item %d</Key><Size>%d</Size></Item>' % (n, n, n % 100) for n in range(count))
    body = b'<Listing xmlns="urn:example">%s</Listing>' % items
    return head(len(body), b"application/xml") + body


@functools.cache
def lines(count):
    body = b"".join(b'{"n":%d,"text":"word"}\n' % n for n in range(count))
    return head(len(body), b"application/x-ndjson") + body


@functools.cache
def frames(count):
    payloads = (b'{"n":%d,"text":"word"}' % n for n in range(count))
    return b"".join(b"\x81%c%s" % (len(payload), payload) for payload in payloads) + b"\x88\x02\x03\xe8"


class Connection(asyncio.Protocol):
    """A path is /ROUTE or /ROUTE/NUMBER, and is answered by the method `on_ROUTE`."""

    served = 0

    def connection_made(self, transport):
        self.transport = transport
        self.buffer = b""
        self.to_discard = self.to_send = 0
        self.paused = self.upgraded = False

    def data_received(self, data):
        if self.upgraded:
            self.transport.close()
        elif self.to_discard:
            self.discard(len(data))
        else:
            self.buffer += data
            self.read_request()

    def read_request(self):
        self.head, found, body = self.buffer.partition(b"\r\n\r\n")
        if not found:
            return
        route, _, number = self.head.split(b" ", 2)[1][1:].partition(b"?")[0].partition(b"/")
        match = CONTENT_LENGTH.search(self.head)
        self.length = int(match[1]) if match else 0
        if len(body) >= self.length or route == b"upload":
            self.buffer = b""
            Connection.served += 1
            getattr(self, f"on_{route.decode()}")(body, int(number or 0))

    def on_count(self, body, number):
        """How many requests came since this was last asked."""
        self.transport.write(answer(b"%d" % (Connection.served - 1)))
        Connection.served = 0

    def on_items(self, body, number):
        self.transport.write(answer(b'{"id":"i-%d","ok":true,"item":%s,"tags":["a","b"]}' % (self.served, body)))

    def on_slow(self, body, number):
        asyncio.get_running_loop().call_later(LATENCY_S, self.on_items, body, number)

    def on_login(self, body, number):
        token = hashlib.sha1(b"%d" % self.served).hexdigest().encode()
        self.transport.write(answer(b'{"id":"i-0","ok":true,"item":%s,"token":"%s"}' % (body, token)))

    def on_session(self, body, number):
        cookie = b"\r\nset-cookie: session=%s\r\n" % hashlib.sha1(b"%d" % self.served).hexdigest().encode()
        self.transport.write(answer(b"{}").replace(b"\r\n", cookie, 1))

    def on_catalogue(self, body, number):
        self.transport.write(catalogue(number))

    def on_events(self, body, number):
        self.transport.write(events(number))

    def on_listing(self, body, number):
        self.transport.write(listing(number))

    def on_lines(self, body, number):
        self.transport.write(lines(number))

    def on_messages(self, body, number):
        key = WEBSOCKET_KEY.search(self.head)[1] + b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.transport.write(
            b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
            b"Sec-WebSocket-Accept: %s\r\n\r\n%s" % (base64.b64encode(hashlib.sha1(key).digest()), frames(number))
        )
        self.upgraded = True

    def on_upload(self, body, number):
        self.to_discard = self.length
        self.discard(len(body))

    def discard(self, size):
        self.to_discard -= size
        if not self.to_discard:
            self.transport.write(answer(b'{"size":%d}' % self.length))

    def on_download(self, body, megabytes):
        self.transport.write(head(megabytes * len(MEGABYTE), b"application/octet-stream"))
        self.to_send = megabytes
        self.resume_writing()

    def pause_writing(self):
        self.paused = True

    def resume_writing(self):
        self.paused = False
        while self.to_send and not self.paused and not self.transport.is_closing():
            self.to_send -= 1
            self.transport.write(MEGABYTE)


async def main(certificate_files):
    contexts = [None]
    if certificate_files:
        contexts.append(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
        contexts[1].load_cert_chain(*certificate_files)
    loop = asyncio.get_running_loop()
    servers = [await loop.create_server(Connection, "127.0.0.1", 0, ssl=context, backlog=512) for context in contexts]
    print(*(server.sockets[0].getsockname()[1] for server in servers), flush=True)
    await servers[0].serve_forever()


asyncio.run(main(sys.argv[1:]))
