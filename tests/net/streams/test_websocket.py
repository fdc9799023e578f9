import queue
import threading
import time

import pytest
from support.exchanges import drain, failure, request, soon
from support.misbehaving import BINARY, CLOSE, PING, TEXT
from support.raw_server import answer, dead_port, frame
from websockets.sync.server import serve as serve_websockets

from klaus.net import limits


def ws(url, **fields):
    return request(url, protocol="ws", **fields)


@pytest.fixture
def peer(cleanup):
    """Starts a server of the websockets library, and gives its URL."""

    def start(handler, **options):
        server = cleanup.enter_context(serve_websockets(handler, "127.0.0.1", 0, max_size=None, **options))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return f"ws{'s' if 'ssl' in options else ''}://127.0.0.1:{server.socket.getsockname()[1]}"

    return start


@pytest.fixture
def stream_of(live, serve):
    return lambda data: (
        live.send(ws(serve(lambda call: (call.send(call.upgrade() + data), call.stall())[1]).ws_url)).stream
    )


def test_a_conversation(live, peer):
    def talk(connection):
        connection.send([connection.subprotocol, " ", connection.recv()])
        connection.ping(b"there?").wait()
        connection.send("")
        connection.send(b"\xff\0")
        connection.close(4401, "néin")

    response = live.send(ws(peer(talk, subprotocols=["b"]), subprotocols=["a", "b"]))
    response.stream.send("é😀", soon())
    assert [message.data for message in drain(response.stream)] == ["b é😀", "", b"\xff\0"]
    assert (response.status, response.headers["sec-websocket-protocol"]) == (101, "b")
    assert (response.stream.ended, response.stream.close_frame) == (True, (4401, "néin"))


def test_closing_delivers_what_was_sent_and_code_1000(live, peer):
    heard, done = [], threading.Event()

    def listen(connection):
        heard.extend([*connection, connection.close_code])
        done.set()

    stream = live.send(ws(peer(listen))).stream
    stream.send("last words", soon())
    stream.close()
    done.wait(10)
    assert (heard, stream.close_frame) == (["last words", 1000], None)


@pytest.mark.parametrize("is_secure", [False, True])
def test_large_messages_to_an_echo_server_do_not_deadlock(connect, peer, certificates, is_secure):
    def echo(connection):
        for message in connection:
            connection.send(message)

    url = peer(echo, max_queue=1, **({"ssl": certificates.server_context()} if is_secure else {}))
    stream = connect(ca=certificates.ca).send(ws(url)).stream
    texts = [str(n % 10) * 1_000_000 for n in range(30)]
    for text in texts:
        stream.send(text, soon(30))
    assert all(stream.receive(soon(30)).data == text for text in texts)
    stream.close()


def test_the_handshake_carries_the_users_headers_once_and_no_state(live, serve):
    server = serve(lambda call: call.upgrade("Set-Cookie: a=1; Domain=127.0.0.1") + frame(CLOSE))
    first = live.send(ws(f"{server.ws_url}/é;v=1", headers={"Host": "api.test", "Connection": "close"}))
    second = live.send(ws(server.ws_url))
    assert first.set_cookies == ["a=1; Domain=127.0.0.1"]
    assert server.calls[0].target == "/%C3%A9;v=1"
    assert server.calls[0].lines[1:3] == ["Host: api.test", "connection: Upgrade"]
    assert set(server.calls[1].headers) == {
        "host",
        "user-agent",
        "connection",
        "upgrade",
        "sec-websocket-version",
        "sec-websocket-key",
    }
    first.stream.close()
    second.stream.close()


@pytest.mark.parametrize(
    ("handler", "reason"),
    [
        (answer(401, b"hunter2", "X-Key: hunter2"), "the handshake was refused with status 401"),
        (answer(302, b"", "Location: /hunter2"), "the handshake was refused with status 302"),
        (answer(101, b"", "Upgrade: h2c", "Connection: upgrade"), "something other than WebSocket"),
        (answer(101, b"", "Upgrade: websocket", "Connection: upgrade"), "does not match the key"),
        (lambda call: call.upgrade("Sec-WebSocket-Protocol: hunter2"), "not offered"),
        (lambda call: call.upgrade("Sec-WebSocket-Extensions: permessage-deflate"), "extension"),
    ],
)
def test_a_failed_handshake_says_why(live, serve, handler, reason):
    server = serve(handler)
    message = failure(live.send, ws(server.ws_url))
    assert message.startswith(f"WebSocket connection error: {server.ws_url}: ")
    assert reason in message
    assert "hunter2" not in message


def test_opening_can_fail_or_time_out(live, serve):
    url = serve(b"").ws_url
    assert failure(live.send, ws(url, timeout_ms=60)) == f"WebSocket did not open within 60ms: {url}"
    assert "WebSocket connection error" in failure(live.send, ws(f"ws://127.0.0.1:{dead_port()}"))


def test_a_close_without_a_code_is_1005_and_shows_only_after_the_messages(stream_of):
    stream = stream_of(frame(TEXT, b"a") + frame(CLOSE))
    assert (stream.receive(soon()).data, stream.ended) == ("a", False)
    assert (stream.receive(soon()), stream.ended, stream.close_frame) == (None, True, (1005, ""))


@pytest.mark.parametrize("leave", ["hang_up", "reset"])
def test_a_drop_without_close_is_an_error(live, serve, leave):
    server = serve(lambda call: (call.send(call.upgrade()), call.file.read(1), getattr(call, leave)())[2])
    stream = live.send(ws(server.ws_url)).stream
    stream.send("x", soon())
    assert "closed abnormally (code 1006)" in failure(stream.receive, soon())


def test_sending_into_the_peers_close_still_reports_its_code(live, serve):
    server = serve(lambda call: (call.send(call.upgrade() + frame(CLOSE, b"\x03\xf1big")), call.hang_up())[1])
    stream = live.send(ws(server.ws_url)).stream
    for _ in range(3):
        stream.send("x" * 5_000_000, soon())
    assert (drain(stream), stream.close_frame) == ([], (1009, "big"))


def test_a_deadline_at_any_byte_loses_nothing(live, serve):
    server = serve(lambda call: (call.send(call.upgrade()), call.stall())[1])
    stream, messages = live.send(ws(server.ws_url)).stream, []
    for byte in frame(TEXT, b"\xc3", fin=False) + frame(PING) + frame(0, b"\xa9" + b"x" * 125) + frame(CLOSE):
        server.calls[0].send(bytes([byte]))
        messages += iter(lambda: stream.receive(soon(0.001)), None)
    assert [message.data for message in messages + drain(stream)] == ["é" + "x" * 125]


def test_pings_do_not_extend_a_deadline_and_a_deaf_peer_does_not_hold_up_close(live, serve):
    def ping_forever(call):
        call.send(call.upgrade())
        while True:
            call.send(frame(PING))
            time.sleep(0.005)

    stream = live.send(ws(serve(ping_forever).ws_url)).stream
    assert (stream.receive(soon(0.06)), stream.ended) == (None, False)
    stream.close()


def test_a_peer_that_never_reads_fails_a_send_at_its_deadline(live, serve):
    done = threading.Event()
    stream = live.send(
        ws(serve(lambda call: (call.send(call.upgrade()), done.wait(), call.hang_up())[2]).ws_url)
    ).stream
    assert "timed out while sending" in failure(stream.send, "x" * 30_000_000, soon(0.3))
    done.set()


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (frame(3), "invalid frame"),
        (b"\xc1\0", "invalid frame"),
        (frame(0, b"a"), "invalid frame"),
        (frame(TEXT, b"a", fin=False) + frame(TEXT, b"b"), "invalid frame"),
        (frame(PING, bytes(126)), "invalid frame"),
        (frame(CLOSE, b"\x03"), "invalid frame"),
        (frame(CLOSE, b"\x03\xe8", fin=False), "invalid frame"),
        (b"\x81\x81\0\0\0\0a", "masked frame"),
        (frame(TEXT, b"\xff"), "not UTF-8"),
        (frame(CLOSE, b"\x03\xe8\xff"), "not UTF-8"),
        (b"\x82\x7f\x40" + bytes(7), "a message is larger than the limit of 32 MiB"),
    ],
)
def test_bad_frames(stream_of, data, reason):
    assert reason in failure(stream_of(data).receive, soon())


@pytest.mark.parametrize(("data", "code"), [(frame(3), 1002), (frame(TEXT, b"\xff"), 1007)])
def test_a_peer_that_breaks_the_protocol_is_told_so(live, serve, data, code):
    heard = queue.SimpleQueue()
    server = serve(lambda call: (call.send(call.upgrade() + data), heard.put(call.file.read()))[1])
    failure(live.send(ws(server.ws_url)).stream.receive, soon())
    first, _, *mask, high, low = heard.get(timeout=10)
    assert (first, (high ^ mask[0]) << 8 | low ^ mask[1]) == (0x80 | CLOSE, code)


def test_fragments_count_towards_the_limit(stream_of, monkeypatch):
    monkeypatch.setattr(limits, "MESSAGE_BYTES", 100)
    stream = stream_of(frame(BINARY, bytes(60), fin=False) + frame(0, bytes(60), fin=False))
    assert "a message is larger" in failure(stream.receive, soon())


def test_the_handshake_offers_no_extension_and_each_subprotocol_once(live, serve):
    server = serve(lambda call: call.upgrade())
    headers = {"Sec-WebSocket-Extensions": "permessage-deflate"}
    live.send(ws(server.ws_url, headers=headers, subprotocols=["a", "b", "a"])).stream.close()
    sent = server.calls[0].headers
    assert (sent["sec-websocket-protocol"], "sec-websocket-extensions" in sent) == ("a, b", False)


def test_pings_that_have_already_arrived_do_not_outlast_the_deadline(stream_of):
    stream = stream_of(frame(PING) * 100 + frame(TEXT, b"late"))
    assert stream.receive(time.monotonic()) is None
    assert stream.receive(soon()).data == "late"
