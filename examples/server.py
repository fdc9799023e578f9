"""A small notes service to try klaus on. It listens on loopback only and forgets everything when it stops.

    python examples/server.py [--port 8000]

Log in as `ada` with the password `open-sesame`. Each login starts with an empty notebook, so flows do not meet.
"""

import argparse
import base64
import contextlib
import email
import hashlib
import itertools
import json
import re
import secrets
import struct
import time
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

USERNAME, PASSWORD = "ada", "open-sesame"
PAGE_SIZE = 2
EXPORT_SECONDS = 0.15
ROUTES = []


class Refusal(Exception):
    """Ends a request with a status and a message."""


def route(method, pattern):
    """Registers a function that takes the exchange and the pattern's groups, and sends the answer."""

    def register(function):
        ROUTES.append((method, re.compile(pattern), function))
        return function

    return register


@route("GET", "/health")
def health(exchange):
    exchange.reply(200, {"status": "ok"})


@route("POST", "/login")
def log_in_for_token(exchange):
    exchange.reply(200, {"token": exchange.log_in(exchange.json()), "expiresIn": 3600})


@route("POST", "/session")
def log_in_with_form(exchange):
    token = exchange.log_in(dict(parse_qsl(exchange.body.decode())))
    exchange.reply(303, None, {"Location": "/me", "Set-Cookie": f"sid={token}; Path=/; HttpOnly; SameSite=Lax"})


@route("GET", "/me")
def who_am_i(exchange):
    exchange.reply(200, {"username": USERNAME, "notes": len(exchange.notebook())})


@route("POST", "/notes")
def create_note(exchange):
    notebook = exchange.notebook()
    note = valid_note({"tags": [], **exchange.json(), "id": next(exchange.server.ids)})
    notebook[note["id"]] = note
    exchange.reply(201, note, {"Location": f"/notes/{note['id']}"})


@route("GET", "/notes")
def list_notes(exchange):
    after = int(exchange.query.get("after") or 0)
    notes = [note for note in exchange.notebook().values() if note["id"] > after]
    page = notes[:PAGE_SIZE]
    exchange.reply(200, {"items": page, "next": page[-1]["id"] if len(notes) > PAGE_SIZE else None})


@route("GET", r"/notes/(\d+)")
def read_note(exchange, note_id):
    exchange.reply(200, exchange.note(note_id))


@route("PATCH", r"/notes/(\d+)")
def change_note(exchange, note_id):
    note = exchange.note(note_id)
    note.update(valid_note({**note, **exchange.json(), "id": note["id"]}))
    exchange.reply(200, note)


@route("DELETE", r"/notes/(\d+)")
def delete_note(exchange, note_id):
    del exchange.notebook()[exchange.note(note_id)["id"]]
    exchange.reply(204, None)


def valid_note(note):
    if not isinstance(note.get("title"), str) or not note["title"]:
        raise Refusal(422, "a note needs a title")
    return note


@route("POST", "/exports")
def start_export(exchange):
    export = {"id": next(exchange.server.ids), "notes": len(exchange.notebook())}
    exchange.server.exports[export["id"]] = (export, time.monotonic() + EXPORT_SECONDS)
    exchange.reply(202, {**export, "state": "running"}, {"Location": f"/exports/{export['id']}"})


@route("GET", r"/exports/(\d+)")
def poll_export(exchange, export_id):
    if int(export_id) not in exchange.server.exports:
        raise Refusal(404, "no such export")
    export, ready_at = exchange.server.exports[int(export_id)]
    exchange.reply(200, {**export, "state": "done" if time.monotonic() >= ready_at else "running"})


@route("POST", "/attachments")
def upload(exchange):
    form = email.message_from_bytes(
        f"Content-Type: {exchange.headers['Content-Type']}\r\n\r\n".encode() + exchange.body
    )
    part = next((part for part in form.walk() if part.get_filename()), None)
    if part is None:
        raise Refusal(422, "send a file as multipart/form-data")
    attachment_id, content = next(exchange.server.ids), part.get_payload(decode=True)
    exchange.server.attachments[attachment_id] = (content, part.get_content_type())
    exchange.reply(201, {"id": attachment_id, "filename": part.get_filename(), "size": len(content)})


@route("GET", r"/attachments/(\d+)")
def download(exchange, attachment_id):
    if int(attachment_id) not in exchange.server.attachments:
        raise Refusal(404, "no such attachment")
    content, content_type = exchange.server.attachments[int(attachment_id)]
    exchange.reply(200, content, {"Content-Type": content_type})


@route("POST", "/graphql")
def graphql(exchange):
    """Knows one query: `note(id: $id) { FIELDS }`."""
    request = exchange.json()
    selection = re.search(r"note\(id: \$id\)\s*{([\w\s]+)}", request.get("query", ""))
    fields = selection[1].split() if selection else []
    if not fields or not {"id", "title", "tags"}.issuperset(fields):
        exchange.reply(200, {"errors": [{"message": "only note(id: $id) { id title tags } can be queried"}]})
        return
    note = exchange.notebook().get(int(request.get("variables", {}).get("id", 0)))
    exchange.reply(200, {"data": {"note": note and {field: note[field] for field in fields}}})


@route("GET", "/dictation")
def dictate(exchange):
    """Streams `?text=` word by word, as a language model would."""
    exchange.begin(200, {"Content-Type": "text/event-stream", "Connection": "close"})
    for word in re.findall(r"\s*\S+", exchange.query.get("text", "Hello from the notes service")):
        exchange.wfile.write(f"event: word\ndata: {json.dumps({'text': word})}\n\n".encode())
        time.sleep(0.005)
    exchange.wfile.write(b"event: end\ndata: [DONE]\n\n")


@route("GET", "/live")
def converse(exchange):
    """A WebSocket that sends a challenge, greets whoever repeats its nonce, and answers pings."""
    socket = WebSocket(exchange)
    nonce = secrets.token_hex(4)
    socket.send({"type": "challenge", "nonce": nonce})
    for message in socket:
        if message.get("type") == "ping":
            socket.send({"type": "pong"})
        elif message.get("nonce") == nonce:
            socket.send({"type": "welcome"})
        else:
            socket.close(4401)
            return
    socket.close(1000)


class WebSocket:
    """Just enough of RFC 6455 for short, unfragmented JSON messages."""

    TEXT, CLOSE = 1, 8

    def __init__(self, exchange):
        key = exchange.headers.get("Sec-WebSocket-Key")
        if not key:
            raise Refusal(426, "this is a WebSocket")
        accept = base64.b64encode(hashlib.sha1(f"{key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11".encode()).digest())
        exchange.begin(101, {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Accept": accept.decode()})
        exchange.close_connection = True
        self.read, self.write = exchange.rfile.read, exchange.wfile.write

    def send(self, message):
        self.send_frame(self.TEXT, json.dumps(message).encode())

    def close(self, code):
        self.send_frame(self.CLOSE, struct.pack("!H", code))

    def send_frame(self, opcode, payload):
        self.write(bytes([0x80 | opcode, len(payload)]) + payload)

    def __iter__(self):
        while len(head := self.read(2)) == 2 and head[0] & 0x0F == self.TEXT:
            size = head[1] & 0x7F
            if size == 126:
                (size,) = struct.unpack("!H", self.read(2))
            mask = itertools.cycle(self.read(4))
            try:
                yield dict(json.loads(bytes(byte ^ next(mask) for byte in self.read(size))))
            except (ValueError, TypeError):
                yield {}


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def dispatch(self):
        url = urlsplit(self.path)
        self.query = dict(parse_qsl(url.query))
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            for method, pattern, function in ROUTES:
                if method == self.command and (match := pattern.fullmatch(url.path)):
                    function(self, *match.groups())
                    return
            raise Refusal(404, f"no route for {self.command} {url.path}")
        except Refusal as refusal:
            self.reply(refusal.args[0], {"error": refusal.args[1]})
        except (ValueError, TypeError) as error:
            self.reply(400, {"error": f"malformed request: {error}"})

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = dispatch

    def json(self):
        return dict(json.loads(self.body))

    def log_in(self, fields):
        if (fields.get("username"), fields.get("password")) != (USERNAME, PASSWORD):
            raise Refusal(401, "wrong username or password")
        token = secrets.token_hex(16)
        self.server.notebooks[token] = {}
        return token

    def notebook(self):
        cookie = SimpleCookie(self.headers.get("Cookie", "")).get("sid")
        token = cookie.value if cookie else self.headers.get("Authorization", "").removeprefix("Bearer ")
        if token not in self.server.notebooks:
            raise Refusal(401, "log in first")
        return self.server.notebooks[token]

    def note(self, note_id):
        if int(note_id) not in self.notebook():
            raise Refusal(404, "no such note")
        return self.notebook()[int(note_id)]

    def reply(self, status, body, headers=None):
        headers = dict(headers or {})
        if isinstance(body, dict):
            body, headers["Content-Type"] = json.dumps(body).encode(), "application/json"
        if status != 204:
            headers["Content-Length"] = str(len(body or b""))
        self.begin(status, headers)
        self.wfile.write(body or b"")

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *args):
        pass


class NotesServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, port):
        super().__init__(("127.0.0.1", port), Exchange)
        self.ids = itertools.count(1)
        self.notebooks, self.exports, self.attachments = {}, {}, {}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--port", type=int, default=8000, help="default 8000; 0 picks a free one")
    with NotesServer(parser.parse_args().port) as server, contextlib.suppress(KeyboardInterrupt):
        print(f"notes API at http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()
