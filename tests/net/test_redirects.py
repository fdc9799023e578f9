import time

import pytest
from support.exchanges import failure, request
from support.raw_server import answer

from klaus.net.client import Client, TokenCache
from klaus.net.cookies.jar import CookieJar


def moved(location, status=302, *headers):
    """A handler that redirects /start, and answers the rest."""
    return lambda call: (
        answer(status, b"moved", f"Location: {location}", *headers) if call.target == "/start" else answer(200, b"here")
    )


def start(server, method="GET", headers=None, body=None, **fields):
    return request(f"{server.url}/start", method, headers, body, follow_redirects=True, **fields)


@pytest.mark.parametrize(("status", "becomes"), [(301, "GET"), (302, "GET"), (307, "DELETE")])
def test_as_get_does_not_repeat_a_delete_at_the_new_address(client, serve, status, becomes):
    server = serve(moved("/end", status))
    client.send(request(f"{server.url}/start", "DELETE", follow_redirects="asGet"), None)
    assert [call.method for call in server.calls] == ["DELETE", becomes]


def test_redirects_are_off_unless_asked_for(client, serve):
    assert client.send(request(serve(moved("/end")).url + "/start"), CookieJar()).status == 302


@pytest.mark.parametrize(
    ("status", "method", "becomes"),
    [
        (301, "POST", "GET"),
        (302, "POST", "GET"),
        (302, "PUT", "PUT"),
        (303, "PUT", "GET"),
        (307, "POST", "POST"),
        (308, "POST", "POST"),
    ],
)
def test_what_becomes_of_the_method_and_the_body(client, serve, status, method, becomes):
    server = serve(moved("/end", status))
    client.send(start(server, method, {"Content-Type": "text/plain"}, b"hi"), None)
    call = server.calls[1]
    expected = (b"hi", "text/plain") if becomes == method else (b"", None)
    assert (call.method, call.body, call.headers.get("content-type")) == (becomes, *expected)


def test_the_response_tells_the_whole_way_and_the_request_is_left_alone(client, serve, tmp_path):
    server = serve(moved("a/../é x?q#part".encode().decode("latin-1")))
    sent = start(server, auth=("bearer", {"token": "t"}), save_to=str(tmp_path / "out"))
    response = client.send(sent, None)
    assert response.url == f"{server.url}/%C3%A9%20x?q"
    assert [each.status for each in response.earlier] == [302]
    assert response.elapsed_ms > response.earlier[0].elapsed_ms
    assert response.request.headers == {"Authorization": "Bearer t"}
    assert (sent.url, sent.headers, (tmp_path / "out").read_bytes()) == (f"{server.url}/start", {}, b"here")


@pytest.mark.parametrize("other_host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize("auth", [None, ("basic", {"username": "u", "password": "p"})])
def test_credentials_never_follow_to_another_port_or_host(client, serve, other_host, auth):
    other = serve(answer())
    server = serve(moved(f"http://{other_host}:{other.port}/", 307))
    headers = {"Authorization": "a", "Cookie": "c=1", "X-House-Key": "k", "Host": "api.test", "Accept": "*/*"}
    client.send(start(server, headers=headers, auth=auth), None)
    assert set(other.calls[0].headers) == {"host", "connection", "user-agent", "accept"}
    assert other.calls[0].headers["host"] == f"{other_host}:{other.port}"


def test_a_cookie_set_on_the_way_belongs_to_the_host_that_set_it(client, serve):
    other, jar = serve(answer()), CookieJar()
    server = serve(moved(f"http://localhost:{other.port}/", 302, "Set-Cookie: sid=1"))
    client.send(start(server), jar)
    assert "cookie" not in other.calls[0].headers
    assert (jar.header_for(server.url), jar.header_for("http://localhost/")) == ("sid=1", "")


def test_a_redirect_cannot_leave_the_allowed_hosts(connect, serve):
    other = serve(answer())
    client = Client(connect(allow_hosts=["127.0.0.1"]), TokenCache())
    assert "not allowed" in failure(client.send, start(serve(moved(f"http://localhost:{other.port}/"))), None)
    assert other.connections == 0


@pytest.mark.parametrize(
    ("location", "reason"),
    [("/start", "more than 20 redirects"), ("myapp:done", "cannot be followed"), ("http://[", "cannot be followed")],
)
def test_a_redirect_that_leads_nowhere(client, serve, location, reason):
    assert reason in failure(client.send, start(serve(moved(location))), None)


def test_one_deadline_covers_every_hop(client, serve):
    server = serve(lambda call: time.sleep(0.03) or moved("/start")(call))
    assert "timed out after 100ms" in failure(client.send, start(server, timeout_ms=100), None)
