import json
import signal
import socket

import pytest
from support.cli import REPO
from support.mocks import Mock

AWKWARD = REPO / "tests/openapi/documents/awkward.yaml"


@pytest.fixture
def mock(klaus):
    return Mock(klaus, "--openapi", AWKWARD)


def raw(mock, data):
    with socket.create_connection(("127.0.0.1", mock.port), timeout=30) as connection:
        connection.sendall(data)
        return b"".join(iter(lambda: connection.recv(65536), b""))


def test_answers_from_a_document(mock):
    user = mock.ask("GET", "/v2/users/7")
    assert (user.status, user.getheader("x-rate-left")) == (200, "1")
    assert user.json == {"id": 1, "name": "{{name}}", "boss": None, "friends": []}
    assert mock.ask("GET", "/users/7", Prefer="code=404").json == {"title": "Gone"}
    assert mock.ask("GET", "/users/7", Prefer="code=404, example=never").json == {"title": "Never was"}
    assert "it has: 2XX, 404" in mock.ask("GET", "/users/7", Prefer="code=500").json["error"]
    assert mock.ask("GET", "/events").text == 'data: {"kind":"cat","lives":1}\n\n'


def test_an_event_is_split_only_at_the_line_ends_of_sse(klaus):
    content = {"text/event-stream": {"example": [{"text": "a\u2028b\x85c"}]}}
    paths = {"/feed": {"get": {"responses": {"200": {"content": content}}}}}
    klaus.write("api.json", json.dumps({"openapi": "3.1.0", "paths": paths}))
    assert Mock(klaus, "--openapi", "api.json").ask("GET", "/feed").text == 'data: {"text":"a\u2028b\x85c"}\n\n'


def test_a_miss_names_the_nearest_operation(mock):
    for method, path, nearest in [("POST", "/pet", "POST /pets"), ("PURGE", "/events", "GET /events")]:
        miss = mock.ask(method, path)
        assert (miss.status, miss.json["nearest"], miss.getheader("x-klaus-mock")) == (404, nearest, "miss")


def test_only_local_pages_may_call(mock):
    local = "http://localhost:5173"
    asking = {"Access_Control_Request_Method": "PUT", "Access_Control_Request_Headers": "authorization"}
    preflight = mock.ask("OPTIONS", "/users/7", Origin=local, **asking)
    granted = [preflight.getheader(f"access-control-allow-{name}") for name in ("origin", "methods", "headers")]
    assert (preflight.status, granted) == (204, [local, "PUT", "authorization"])
    assert "x-rate-left" in mock.ask("GET", "/users/7", Origin=local).getheader("access-control-expose-headers")
    for origin in ("http://localhost.example.test", "null"):
        assert mock.ask("GET", "/users/7", Origin=origin).getheader("access-control-allow-origin") is None
    assert mock.ask("GET", "/users/7", Host="example.test").status == 403


def test_bodies_are_drained_and_bad_ones_end_the_connection(mock):
    answers = raw(
        mock,
        b"POST /nope HTTP/1.1\r\nContent-Length: 3\r\n\r\nabc"
        b"PUT /users/7 HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n"
        b"PUT /users/7 HTTP/1.1\r\nContent-Length: -1\r\n\r\n",
    )
    assert [part[:3] for part in answers.split(b"HTTP/1.1 ")[1:]] == [b"404", b"204", b"400"]
    assert raw(mock, b"PUT /users/7 HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n").startswith(b"HTTP/1.1 413")


def test_an_idle_client_holds_up_neither_others_nor_the_end(mock):
    with socket.create_connection(("127.0.0.1", mock.port)):
        assert mock.ask("GET", "/users/me").status == 200
        mock.process.send_signal(signal.SIGTERM)
        assert mock.process.wait(30) == 0
    assert mock.process.stderr.read() == ""


def test_bad_starts(klaus, mock):
    assert klaus.run("mock").code == klaus.run("mock", "--openapi", "a", "--replay", "b").code == 1
    assert klaus.run("mock", "--openapi", "gone.yaml").code == klaus.run("mock", "--replay", "gone").code == 2
    busy = klaus.run("mock", "--openapi", AWKWARD, "--port", mock.port)
    assert busy.code == 1
    assert f"cannot listen on 127.0.0.1:{mock.port}" in busy.stderr


FLOW = r"""
name: tour
steps:
  - name: poll
    request: {method: GET, url: "{{baseUrl}}/job", query: {b: x y, a: "{{env.KEY}}"}}
    assert: {bodyText: {equals: "2"}}
    retry: {count: 3, intervalMs: 0}
  - {name: a, request: {url: "{{baseUrl}}/graphql", graphql: {query: "{a}"}}, assert: {bodyText: {contains: "{a}"}}}
  - {name: b, request: {url: "{{baseUrl}}/graphql", graphql: {query: "{b}"}}, assert: {bodyText: {contains: "{b}"}}}
  - {name: add, request: {method: POST, url: "{{baseUrl}}/notes", body: {id: "{{newUuid}}"}}, assert: {status: 303}}
  - name: feed
    request: {method: GET, url: "{{baseUrl}}/feed"}
    sse: {}
    assert: {eventCount: {equals: 2}, events: [{index: 0, event: tick, equals: "a\nb"}]}
"""


@pytest.mark.parametrize("base_url", ["{url}", "{{{{env.BASE}}}}"])
def test_a_recorded_flow_passes_against_its_cassette(klaus, serve, base_url):
    polls = iter("012")

    def handler(request):
        if request.path == "/feed":
            return 200, {"Content-Type": "text/event-stream"}, iter(["event: tick\ndata: a\ndata: b\n\ndata: c\n\n"])
        if request.path == "/notes":
            return 303, {"Location": f"{server.url}/notes/1", "Set-Cookie": "a=b; Domain=example.test; Path=/"}, None
        return 200, {}, request.body or next(polls)

    server = serve(handler)
    klaus.write("flow.yaml", FLOW)
    klaus.write("live.yaml", f'baseUrl: "{base_url.format(url=server.url)}"')
    env = {"KEY": "first-key", "BASE": server.url}
    assert klaus.run("run", "flow.yaml", "--env-file", "live.yaml", "--record", "tape", env=env).code == 0
    mock = Mock(klaus, "--replay", "tape")
    result = klaus.run("run", "flow.yaml", "--var", f"baseUrl={mock.url}", env={"KEY": "another-key"})
    assert (result.code, klaus.history()[-5]["attempts"]) == (0, 3)
    assert mock.ask("GET", "/job?a=any&b=x%20y").text == "2"
    assert mock.ask("POST", "/graphql", '{ "query": "{a}" }').text == '{"query":"{a}"}'
    assert "not with this body" in mock.ask("POST", "/graphql", '{"query":"{c}"}').json["error"]
    assert mock.ask("GET", "/jobs?b=x+y").json["nearest"] == "GET /job?a=***&b=x y"
    redirect = mock.ask("POST", "/notes")
    assert redirect.getheader("location") == "/notes/1"
    assert "Domain" not in redirect.getheader("set-cookie")


def test_bodies_with_secrets_get_their_own_answers(klaus, serve):
    bodies = [
        {"body": {"user": "USER", "password": "{{env.PASSWORD}}"}},
        {"body": {"user": "USER", "proof": "{{token}}"}},
        {"multipart": {"user": "USER", "password": "{{env.PASSWORD}}"}},
    ]
    steps = [
        {
            "name": f"{user} {number}",
            "request": {"method": "POST", "url": f"{{{{baseUrl}}}}/{number}"}
            | json.loads(json.dumps(body).replace("USER", user)),
            "capture": {"token": "$.token"},
            "assert": {"body": [{"path": "$.isKim", "equals": user == "kim"}]},
        }
        for number, body in enumerate(bodies)
        for user in ("kim", "lee")
    ]
    klaus.write("flow.yaml", json.dumps({"name": "secrets", "steps": steps}))
    server = serve(lambda request: (200, {}, {"token": "issued-1234567", "isKim": b"kim" in request.body}))
    live = klaus.run(
        "run", "flow.yaml", "--var", f"baseUrl={server.url}", "--record", "tape", env={"PASSWORD": "one-pw"}
    )
    assert live.code == 0
    mock = Mock(klaus, "--replay", "tape")
    result = klaus.run("run", "flow.yaml", "--var", f"baseUrl={mock.url}", env={"PASSWORD": "another-pw"})
    assert result.statuses == ["passed"] * 6


def test_a_cassette_of_the_original_with_headers_that_cannot_be_sent_on(klaus):
    headers = {"content-type": "text/plain; charset=latin1", "content-encoding": "gzip", "content-length": "99"}
    headers |= {"x-note": "a\r\nx-forged: 1", "bad name": "1"}
    entry = {"v": 1, "method": "POST", "url": "https://example.test/é", "status": 200, "headers": headers}
    klaus.write("tape/cassette.jsonl", json.dumps({**entry, "bodyText": "café"}))
    answer = Mock(klaus, "--replay", "tape").ask("POST", "/%C3%A9", "any")
    assert answer.text == "café"
    assert dict(answer.getheaders()) == {
        "content-type": "text/plain; charset=utf-8",
        "x-note": "a x-forged: 1",
        "vary": "Origin",
        "content-length": "5",
    }
