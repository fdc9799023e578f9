"""Servers that misbehave."""

import gzip
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.exchanges import failure, request, soon
from support.misbehaving import OK, endless, then_hang_up, then_reset
from support.raw_server import answer, chunk, chunked_head, dead_port

from klaus.net import limits


def test_other_work_during_a_request_does_not_move_its_deadline(live, serve):
    """Nothing tells whether an answer that is found after the deadline came before it."""
    server = serve(answer(200, b""))
    live.send(request(server.url))
    late = request(server.url, timeout_ms=100, while_waiting=lambda: time.sleep(0.15))
    assert "timed out" in failure(live.send, late)


def test_a_refused_connection_names_the_request_as_it_was_written(live):
    url = f"http://127.0.0.1:{dead_port()}/é"
    message = failure(live.send, request(url, "PUT"))
    assert message.startswith(f"request failed: PUT {url}: cannot connect to 127.0.0.1:")
    assert "refused" in message


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "without answering"),
        (OK + b"X-A", "cut off in its headers"),
        (OK + b"Content-Length: 100\r\n\r\n7 bytes", "cut off 93 bytes"),
        (chunked_head() + chunk(b"abc"), "before its last chunk"),
        (chunked_head() + b"ff\r\nabc", "before its last chunk"),
        (answer(200, gzip.compress(b"abc")[:-3], "Content-Encoding: gzip"), "cut off in its gzip data"),
    ],
)
def test_a_cut_off_response_is_never_taken_for_whole(live, serve, data, reason):
    assert reason in failure(live.send, request(serve(then_hang_up(data)).url))


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"SSH-2.0-x\r\n", "not HTTP"),
        (b"HTTP/1.1 2000 OK\r\n\r\n", "not HTTP"),
        (b"HTTP/1.1 099 OK\r\n\r\n", "not HTTP"),
        (OK + b"Bad Name: 1\r\nContent-Length: 0\r\n\r\n", "malformed header"),
        (OK + b"no-colon\r\n\r\n", "malformed header"),
        (OK + b"Content-Length: -1\r\n\r\n", "Content-Length"),
        (OK + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", "Content-Length"),
        (OK + b"Transfer-Encoding: gzip, chunked\r\n\r\n", "Transfer-Encoding"),
        (chunked_head() + b"-1\r\n", "malformed chunk"),
        (chunked_head() + b"0x1\r\na\r\n", "malformed chunk"),
        (chunked_head() + b"1\r\nabc0\r\n\r\n", "malformed chunk"),
        (answer(200, b"plain text", "Content-Encoding: gzip"), "not valid gzip"),
        (OK + b"Content-Length: 99999999999\r\n\r\n", "larger than the limit of 128 MiB; saveTo"),
    ],
)
def test_a_malformed_response_is_refused_without_waiting(live, serve, data, reason):
    assert reason in failure(live.send, request(serve(data).url))


def test_a_reset_in_the_body_is_an_error_even_without_a_length(live, serve):
    server = serve(then_reset(OK + b"\r\nhalf"))
    assert "with status 200, was cut off: Connection reset" in failure(live.send, request(server.url))


@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        (b"", b""),
        (OK, b"X: y\r\n"),
        (b"", b"HTTP/1.1 102 Processing\r\n\r\n"),
        (OK + b"Content-Length: 999999\r\n\r\n", b"x"),
        (chunked_head(), chunk(b"x")),
    ],
)
def test_the_deadline_is_for_the_whole_exchange(live, serve, start, repeated):
    url = serve(endless(start, repeated, 0.01)).url
    assert failure(live.send, request(url, timeout_ms=80)).startswith(f"request timed out after 80ms: GET {url}")


@pytest.fixture
def deaf_port():
    """It takes connections into its backlog and never reads."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


def test_the_deadline_covers_tls_a_proxy_and_an_upload(connect, deaf_port):
    place = f"127.0.0.1:{deaf_port}"
    assert "timed out" in failure(connect(insecure=True).send, request(f"https://{place}", timeout_ms=60))
    assert "timed out" in failure(connect(proxy=place).send, request(f"https://{place}", timeout_ms=60))
    assert "timed out" in failure(connect().send, request(f"http://{place}", "PUT", {}, bytes(1 << 25), 60))


def test_the_deadline_covers_the_resolver(live, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: released.wait() and [])
    assert "timed out" in failure(live.send, request("http://api.test", timeout_ms=60))
    released.set()


def test_an_unknown_host_is_named(live, monkeypatch):
    def know_nothing(*_, **__):
        raise socket.gaierror(-2, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", know_nothing)
    assert 'cannot resolve the host "api.test": Name' in failure(live.send, request("http://api.test"))


@pytest.mark.parametrize(
    ("start", "repeated", "reason"),
    [
        (OK + b"\r\n", bytes(1 << 20), "body is larger than the limit of 128 MiB"),
        (OK + b"Content-Encoding: gzip\r\n\r\n", gzip.compress(bytes(1 << 24)), "larger than the limit of 128 MiB"),
        (OK, b"X: y\r\n" * 1000, "head of the response is larger"),
        (chunked_head() + b"0\r\n", b"X: y\r\n" * 1000, "trailer of the response is larger"),
        (chunked_head() + b"1;", b"x" * 1000, "malformed chunk"),
    ],
    ids=["body", "gzip bomb", "head", "trailer", "chunk extension"],
)
def test_endless_input_meets_a_limit(live, serve, start, repeated, reason):
    assert reason in failure(live.send, request(serve(endless(start, repeated)).url, timeout_ms=60000))


def test_a_body_at_the_limit_is_read(live, serve, monkeypatch):
    monkeypatch.setattr(limits, "BODY_BYTES", 100_000)
    assert len(live.send(request(serve(answer(200, bytes(100_000))).url)).content) == 100_000


@pytest.mark.parametrize("farewell", [b"", answer(408)])
def test_a_connection_closed_while_idle_does_not_fail_the_next_post(live, serve, farewell):
    answered, closed = threading.Event(), threading.Event()

    def handler(call):
        call.send(answer())
        answered.wait()
        then_hang_up(farewell)(call)
        closed.set()

    server = serve(handler)
    live.send(request(server.url, "POST"))
    answered.set()
    closed.wait()
    assert live.send(request(server.url, "POST")).status == 200
    assert len(server.calls) == 2


def drops_its_second_request(serve):
    server = serve(lambda call: call.hang_up() if len(server.calls) == 2 else answer())
    return server


@pytest.mark.parametrize("method", ["POST", "PATCH", "PUT", "DELETE"])
def test_a_request_that_may_have_had_an_effect_is_not_sent_again(live, serve, method):
    server = drops_its_second_request(serve)
    live.send(request(server.url))
    assert "without answering" in failure(live.send, request(server.url, method))
    assert len(server.calls) == 2


def test_a_get_that_crossed_the_servers_close_is_sent_again(live, serve):
    server = drops_its_second_request(serve)
    assert [live.send(request(server.url)).status for _ in range(2)] == [200, 200]
    assert len(server.calls) == 3


@pytest.mark.parametrize("hangs_up", [True, False])
def test_a_refusal_that_comes_during_the_upload_is_the_response(live, serve, hangs_up):
    done = threading.Event()

    def refuse(call):
        call.send(answer(413, b"too big"))
        if not hangs_up:
            done.wait()
        call.hang_up()

    response = live.send(request(serve(refuse, read_body=False).url, "POST", body=bytes(1 << 25)))
    done.set()
    assert (response.status, response.content) == (413, b"too big")


def test_abort_fails_what_is_in_flight_and_nothing_later(live, serve):
    arrived = threading.Barrier(4)

    def handler(call):
        if call.target == "/events":
            return chunked_head("Content-Type: text/event-stream")
        if call.target == "/stall":
            arrived.wait()
            call.stall()
        return answer()

    server = serve(handler)
    stream = live.send(request(f"{server.url}/events", protocol="sse")).stream
    with ThreadPoolExecutor(4) as pool:
        waits = [pool.submit(failure, live.send, request(f"{server.url}/stall")) for _ in range(3)]
        waits.append(pool.submit(failure, stream.receive, soon()))
        arrived.wait()
        live.abort()
    assert all(wait.result().endswith(": interrupted") for wait in waits)
    assert live.send(request(server.url)).status == 200


@pytest.mark.skipif(not hasattr(signal, "SIGUSR1"), reason="needs POSIX signals")
def test_abort_works_from_a_signal_handler_on_the_blocked_thread(live, serve, cleanup):
    cleanup.callback(signal.signal, signal.SIGUSR1, signal.signal(signal.SIGUSR1, lambda *_: live.abort()))
    blocked = threading.get_ident()
    server = serve(lambda call: signal.pthread_kill(blocked, signal.SIGUSR1))
    assert failure(live.send, request(server.url)).endswith(": interrupted")
