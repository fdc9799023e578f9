"""The helpers that other tests stand on."""

from http.client import HTTPConnection

import pytest


def test_a_served_function_answers_and_records_on_one_connection(serve):
    server = serve(lambda request: (201, {"X-Path": request.path}, {"got": request.json}))
    connection = HTTPConnection("127.0.0.1", server.port)
    for _ in range(2):
        connection.request("PUT", "/a?b=c+d", b"[1]", {"x-trace": "7"})
        response = connection.getresponse()
        assert (response.status, response.getheader("X-Path"), response.read()) == (201, "/a", b'{"got": [1]}')
    assert [(r.method, r.query, r.headers["X-Trace"]) for r in server.requests] == [("PUT", {"b": "c d"}, "7")] * 2


def test_a_stopped_server_drops_open_connections(serve):
    server = serve(lambda request: (200, {}, iter(["a", b"b"])))
    connection = HTTPConnection("127.0.0.1", server.port)
    connection.request("GET", "/")
    assert connection.getresponse().read() == b"ab"
    server.stop()
    with pytest.raises(ConnectionError):
        connection.request("GET", "/")
        connection.getresponse()
