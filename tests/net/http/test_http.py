import gzip
import random
import subprocess
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.exchanges import failure, request
from support.raw_server import answer, chunk, chunked_head

import klaus

AGENT = f"user-agent: klaus/{klaus.__version__}"


def test_a_connection_that_carried_a_5xx_is_not_reused(live, serve):
    for status, connections in ((404, 1), (500, 2)):
        server = serve(answer(status))
        assert [live.send(request(server.url)).status for _ in range(2)] == [status] * 2
        assert server.connections == connections


@pytest.mark.parametrize(
    ("header", "reason"),
    [
        ("Content-Encoding: br", "compressed with br"),
        ("Content-Encoding: gzip, gzip", "compressed with gzip, gzip"),
        ("Content-Encoding: lz4", "compressed with lz4"),
        ("Content-Type: application/json; charset=x-odd", 'unknown charset "x-odd"'),
        ("Content-Type: application/json; charset=hex", 'unknown charset "hex"'),
        ("Content-Encoding: identity", None),
        ("Content-Type: text/plain; charset=gb2312", None),
    ],
)
def test_a_response_says_why_its_body_was_not_decoded(live, serve, header, reason):
    why = live.send(request(serve(answer(200, b"{}", header)).url)).why_not_decoded
    assert reason in why if reason else why is None
    assert live.send(request(serve(answer(200, b"", header)).url)).why_not_decoded is None


def test_only_the_needed_headers_are_added(live, serve):
    server = serve(answer())
    live.send(request(f"{server.url}/é/../a b#f", headers={"X-Name": "Zoë"}))
    live.send(request(server.url, "POST"))
    live.send(request(server.url, "DELETE", {"HOST": "api.test"}, "é".encode()))
    get, post, delete = server.calls
    assert get.target == "/a%20b"
    assert get.lines == [f"host: 127.0.0.1:{server.port}", "connection: keep-alive", AGENT, "X-Name: Zoë"]
    assert post.headers["content-length"] == "0"
    assert delete.lines == ["connection: keep-alive", AGENT, "HOST: api.test", "content-length: 2"]
    assert delete.body == "é".encode()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("X-Key", "hunter2\n"),
        ("X-Key", "hunter2\r\n folded"),
        ("X-Key", "hunter2日本"),
        ("X-Key", "hunter2\0"),
        ("X Key", "hunter2"),
        ("Content-Length", "hunter2"),
        ("Transfer-Encoding", "hunter2"),
    ],
)
def test_a_bad_header_is_named_but_not_quoted_and_nothing_is_sent(live, serve, name, value):
    server = serve(answer())
    message = failure(live.send, request(server.url, headers={name: value}))
    assert name in message
    assert "hunter2" not in message
    assert server.connections == 0


def test_a_bad_method_or_url_is_a_step_error(live, serve):
    server = serve(answer())
    assert "method" in failure(live.send, request(server.url, "GET /x"))
    assert failure(live.send, request(server.ws_url)).endswith("must start with http:// or https://")
    assert failure(live.send, request("/x")).startswith("request failed: GET /x: ")


def test_response_headers_are_lower_cased_joined_and_unfolded(live, serve):
    cookies = ["a=1; Expires=Wed, 01 Jan 2098 00:00:00 GMT", "b=2"]
    lines = ["X-A: 1", "x-a:2 ", "X-Fold: a", "\t b", "X-Empty:", *(f"Set-Cookie: {each}" for each in cookies)]
    response = live.send(request(serve(answer(201, b"hi", *lines)).url))
    assert (response.status, response.content, response.set_cookies) == (201, b"hi", cookies)
    assert [response.headers[name] for name in ("x-a", "x-fold", "x-empty")] == ["1, 2", "a b", ""]


def test_a_stray_cr_or_nul_in_a_response_header_becomes_a_space(live, serve):
    assert live.send(request(serve(answer(200, b"", "X-A: a\rb\0c")).url)).headers["x-a"] == "a b c"


def test_many_and_long_headers_are_fine(live, serve):
    server = serve(answer(200, b"", *(f"X-{n}: {n}" for n in range(150)), "X-Long: " + "a" * 100_000))
    headers = live.send(request(server.url)).headers
    assert (headers["x-149"], len(headers["x-long"])) == ("149", 100_000)


def test_interim_responses_are_passed_over(live, serve):
    interim = b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"
    server = serve(lambda call: interim + answer(200, call.target.encode()))
    responses = [live.send(request(server.url + path)) for path in ("/1", "/2")]
    assert [(each.status, each.content) for each in responses] == [(200, b"/1"), (200, b"/2")]
    assert "link" not in responses[0].headers


@pytest.mark.parametrize(("method", "status"), [("HEAD", 200), ("GET", 304), ("GET", 204)])
def test_some_answers_have_no_body_whatever_they_announce(live, serve, method, status):
    server = serve(b"HTTP/1.1 %d\r\nContent-Length: 5\r\nContent-Encoding: gzip\r\n\r\n" % status)
    assert live.send(request(server.url, method)).content == b""


def test_a_body_may_end_with_the_connection(live, serve):
    server = serve(lambda call: (call.send(b"HTTP/1.0 200 OK\nServer: old\n\nall of it"), call.hang_up())[1])
    assert [live.send(request(server.url, "POST")).content for _ in range(2)] == [b"all of it"] * 2


@pytest.mark.parametrize("seed", range(8))
def test_chunks_survive_any_packet_boundaries(live, serve, seed):
    rng = random.Random(seed)
    parts = [rng.choice([b"\r\n", b"0\r\n\r\n", b"x" * 17, rng.randbytes(5)]) for _ in range(6)]
    data = chunked_head() + b"".join(map(chunk, parts)) + b"1 ;note=1\r\n!\r\n0\r\nX-Trailer: 1\r\n\r\n"

    def trickle(call):
        rest = data
        while rest:
            size = rng.randint(1, 7)
            call.send(rest[:size])
            rest = rest[size:]
            time.sleep(0.0002)

    server = serve(trickle)
    assert [live.send(request(server.url)).content for _ in range(2)] == [b"".join(parts) + b"!"] * 2
    assert server.connections == 1


TEXT = b"klaus " * 100_000


@pytest.mark.parametrize(
    ("coding", "data"),
    [
        ("GZIP", gzip.compress(TEXT)),
        ("gzip", gzip.compress(TEXT[:9]) + gzip.compress(TEXT[9:]) + b"\0\0"),
        ("deflate", zlib.compress(TEXT)),
        ("deflate", zlib.compress(TEXT)[2:-4]),
        ("br", TEXT),
    ],
    ids=["gzip", "members", "zlib", "bare deflate", "unknown"],
)
def test_compressed_bodies_are_decoded(live, serve, coding, data):
    assert live.send(request(serve(answer(200, data, f"Content-Encoding: {coding}")).url)).content == TEXT


def test_connections_are_shared_by_steps_and_threads(live, serve):
    server = serve(lambda call: answer(200, call.body))
    bodies = [b"%d" % n for n in range(200)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda body: live.send(request(server.url, "POST", body=body)).content, bodies)) == bodies
    assert server.connections < 50


@pytest.mark.parametrize(
    ("sent", "data"),
    [
        ({"Connection": "close"}, answer()),
        ({}, answer(200, b"", "Connection: Close")),
        ({}, answer().replace(b"1.1", b"1.0")),
        ({}, answer(200, b"ab") + answer(500)),
        ({}, chunked_head("Content-Length: 99") + chunk(b"")),
    ],
)
def test_a_connection_that_cannot_be_trusted_is_not_used_again(live, serve, sent, data):
    server = serve(data)
    assert [live.send(request(server.url, headers=sent)).status for _ in range(2)] == [200, 200]
    assert server.connections == 2


def test_only_a_new_connection_reports_time_to_connect(live, serve):
    server = serve(answer())
    first, second = (live.send(request(server.url)) for _ in range(2))
    assert 0 < first.connecting_ms[0] <= first.first_byte_ms <= first.elapsed_ms
    assert second.connecting_ms == (0, 0)


def test_a_plain_request_loads_no_feature_that_it_does_not_use(serve):
    script = f"""
import sys, http.client
before = set(sys.modules)
from klaus.net.client import Client, TokenCache
from klaus.net.live import LiveTransport
from klaus.core.wire import NetworkSettings, Request
Client(LiveTransport(NetworkSettings(), {{}}), TokenCache()).send(Request("GET", "{serve(answer()).url}", {{}}), None)
print(*set(sys.modules) - before)
"""
    root = Path(__file__).parents[3]
    loaded = subprocess.check_output([sys.executable, "-S", "-c", script], cwd=root, text=True).split()
    names = ("round_trips", "cookies", "connect.tls", "connect.proxy", "streams.sse", "http.download", "http.inflate")
    features = {f"klaus.net.{name}" for name in names}
    assert "klaus.net.live" in loaded
    assert set(loaded).isdisjoint({*features, "websocket", "threading", "typing", "encodings.idna"})


@pytest.mark.parametrize(
    "response",
    [
        b"HTTP/1.0 200 OK\r\nConnection: keep-alive\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        b"HTTP/1.1 204 No Content\r\nTransfer-Encoding: chunked\r\n\r\n",
    ],
    ids=["HTTP/1.0", "204"],
)
def test_a_connection_is_not_reused_after_a_transfer_encoding_where_none_may_be(live, serve, response):
    server = serve(response)
    assert [live.send(request(server.url)).content for _ in range(2)] == [b"", b""]
    assert server.connections == 2


@pytest.mark.parametrize(
    ("module", "dependant", "scheme"), [("ssl", "connect.tls", "https"), ("zlib", "http.inflate", "http")]
)
def test_a_module_that_this_python_lacks_is_named(live, serve, monkeypatch, module, dependant, scheme):
    server = serve(answer(200, gzip.compress(b"a"), "Content-Encoding: gzip"))
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, f"klaus.net.{dependant}", raising=False)
    assert f'no "{module}" module' in failure(live.send, request(f"{scheme}://127.0.0.1:{server.port}"))


def test_a_repeated_head_is_read_anew_for_another_method_or_a_further_field(live, serve):
    head = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n"
    answers = iter(
        [head + b"\r\nok", head + b"\r\n", head + b"\r\nno", head + b"\r\nhi", head + b"X-More: 1\r\n\r\nab"]
    )
    server = serve(lambda call: next(answers))
    responses = [live.send(request(server.url, method)) for method in ("GET", "HEAD", "GET", "GET", "GET")]
    assert [each.content for each in responses] == [b"ok", b"", b"no", b"hi", b"ab"]
    assert ([each.headers.get("x-more") for each in responses], server.connections) == ([None] * 4 + ["1"], 1)
