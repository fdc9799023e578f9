"""Proxies, Unix sockets, pinned addresses and allowed hosts."""

import socket
import tempfile

import pytest
from support.exchanges import failure, request
from support.raw_server import answer, dead_port, proxy

from klaus.core.errors import UsageError
from klaus.net.connect.proxy import ambient_proxy, is_exempt
from klaus.net.url import parse_url
from klaus.secrets.masking import Secrets

KIM = "Basic a2ltOnBAc3M="


@pytest.fixture(autouse=True)
def _every_name_is_loopback(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, port, *__, **___: [(2, 1, 6, "", ("127.0.0.1", port))])


def test_plain_http_is_handed_to_the_proxy_with_its_credentials(connect, serve):
    gate = serve(proxy)
    response = connect(proxy=f"http://kim:p%40ss@127.0.0.1:{gate.port}").send(request("http://api.test/a?b"))
    [call] = gate.calls
    assert response.content == b"from the proxy"
    assert (call.target, call.headers["host"]) == ("http://api.test/a?b", "api.test")
    assert call.headers["proxy-authorization"] == KIM


def test_https_is_tunnelled_and_checked_against_the_private_ca(connect, serve, certificates):
    gate, server = serve(proxy), serve(answer(), tls=certificates.server_context())
    through = f"kim:p%40ss@127.0.0.1:{gate.port}"
    live = connect(proxy=through, ca=certificates.ca)
    assert [live.send(request(server.url, headers={"X-Key": "k"})).status for _ in range(2)] == [200, 200]
    [call] = gate.calls
    assert (call.method, call.target) == ("CONNECT", f"127.0.0.1:{server.port}")
    assert call.headers == {"host": call.target, "proxy-authorization": KIM}
    assert "proxy-authorization" not in server.calls[0].headers
    assert "--cacert" in failure(connect(proxy=through).send, request(server.url))


def test_a_websocket_is_tunnelled(connect, serve):
    gate, server = serve(proxy), serve(lambda call: call.upgrade())
    response = connect(proxy=gate.url).send(request(server.ws_url, "GET", protocol="ws"))
    response.stream.close()
    assert (response.status, gate.calls[0].method) == (101, "CONNECT")


def test_the_advice_on_proxy_credentials_survives_masking(connect, serve):
    message = failure(connect(proxy=serve(answer(407)).url, insecure=True).send, request("https://api.test"))
    assert "USER:PASSWORD@" in Secrets().mask(message)


def test_proxy_failures_name_the_proxy_but_not_its_password(connect, serve):
    for port, reason in [(serve(answer(407)).port, "status 407"), (dead_port(), "out of reach")]:
        live = connect(proxy=f"http://kim:hunter2@127.0.0.1:{port}", insecure=True)
        message = failure(live.send, request("https://api.test"))
        assert reason in message
        assert f"the proxy 127.0.0.1:{port}" in message
        assert "hunter2" not in message


@pytest.mark.parametrize(
    ("host", "no_proxy_variable", "settings", "is_proxied"),
    [
        ("api.test", "", {}, True),
        ("api.test", "test", {}, False),
        ("api.test", "test", {"no_proxy": ""}, True),
        ("api.test", "", {"no_proxy": "*"}, False),
        ("api.test", "", {"proxy": False}, False),
        ("127.0.0.1", "", {}, False),
        ("localhost", "", {}, False),
    ],
)
def test_when_the_environments_proxy_applies(connect, serve, host, no_proxy_variable, settings, is_proxied):
    gate, server = serve(proxy), serve(answer())
    live = connect({"HTTP_PROXY": gate.url, "NO_PROXY": no_proxy_variable}, **settings)
    live.send(request(f"http://{host}:{server.port}"))
    assert (len(gate.calls), len(server.calls)) == (is_proxied, not is_proxied)


def test_an_explicit_proxy_yields_only_to_an_explicit_exception(connect, serve):
    gate, server = serve(proxy), serve(answer(200, b"direct"))
    assert connect({"NO_PROXY": "*"}, proxy=gate.url).send(request(server.url)).content == b"from the proxy"
    assert connect(proxy=gate.url, no_proxy="127.0.0.1").send(request(server.url)).content == b"direct"


def test_each_scheme_has_its_variable_and_lower_case_wins():
    environ = {"https_proxy": "a:1", "HTTPS_PROXY": "b:2", "ALL_PROXY": "c"}
    chosen = [ambient_proxy(parse_url(url).origin, environ, None) for url in ("wss://h", "http://h")]
    assert [(each.host, each.port) for each in chosen] == [("a", 1), ("c", 1080)]


def test_an_unusable_variable_fails_only_the_requests_that_need_it(connect, serve):
    live = connect({"ALL_PROXY": "socks5://127.0.0.1:1"})
    assert live.send(request(serve(answer()).url)).status == 200
    assert "ALL_PROXY" in failure(live.send, request("http://api.test"))


@pytest.mark.parametrize(
    ("no_proxy", "exempt", "proxied"),
    [
        ("x, Corp.Test", "a.corp.test", "notcorp.test"),
        (".corp.test", "corp.test", "corp.test.x"),
        ("corp.test:81", "corp.test:81", "corp.test"),
        ("10.0.0.0/8", "10.2.3.4", "110.2.3.4"),
        ("3.4,1.2.3.5", "1.2.3.5", "1.2.3.4"),
        ("fd00::/8", "[fd00::1]", "[fe00::1]"),
    ],
)
def test_no_proxy(no_proxy, exempt, proxied):
    assert [is_exempt(parse_url(f"http://{host}").origin, no_proxy) for host in (exempt, proxied)] == [True, False]


@pytest.mark.skipif(not hasattr(socket, "AF_UNIX"), reason="needs Unix sockets")
def test_a_unix_socket_is_another_way_to_the_same_url(connect, serve):
    with tempfile.TemporaryDirectory() as folder:
        live = connect(unix_socket=f"{folder}/s")
        assert f"{folder}/s" in failure(live.send, request("http://api.test/v1"))
        server = serve(answer(), unix=f"{folder}/s")
        live.send(request("http://api.test/v1"))
    assert (server.calls[0].target, server.calls[0].headers["host"]) == ("/v1", "api.test")


def test_pinned_addresses_are_tried_in_turn_and_keep_the_host_header(connect, serve):
    server = serve(answer())
    live = connect({"http_proxy": serve(proxy).url}, resolve=[f"API.test:{server.port}:[::1],127.0.0.1"])
    live.send(request(f"http://api.test:{server.port}"))
    assert server.calls[0].headers["host"] == f"api.test:{server.port}"


def test_a_stalled_address_does_not_hold_up_the_next(connect, serve, cleanup):
    server = serve(answer())
    try:
        full = cleanup.enter_context(socket.create_server(("127.0.0.2", server.port), backlog=0))
    except OSError:
        pytest.skip("needs a second loopback address")
    cleanup.enter_context(socket.socket()).connect(full.getsockname())
    url = f"http://api.test:{server.port}"
    assert connect(resolve=[f"*:{server.port}:127.0.0.2,127.0.0.1"]).send(request(url)).status == 200
    assert "timed out" in failure(connect(resolve=[f"*:{server.port}:127.0.0.2"]).send, request(url, timeout_ms=60))


@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_localhost_is_tried_on_both_addresses(live, serve, address):
    try:
        server = serve(answer(), host=address)
    except OSError:
        pytest.skip("needs IPv6")
    assert live.send(request(f"http://localhost:{server.port}")).status == 200


@pytest.mark.parametrize(
    ("entry", "allowed", "refused"),
    [
        ("API.test", "api.test", "api.test.other"),
        ("*.api.test", "a.b.api.test", "xapi.test"),
        ("*.api.test", "a.api.test", "api.test"),
        ("api.test:PORT", "api.test", "api.test@other.test"),
        ("127.0.0.1", "127.0.0.1", "localhost"),
    ],
)
def test_other_hosts_are_refused_before_connecting(connect, serve, entry, allowed, refused):
    server = serve(answer())
    live = connect(allow_hosts=[entry.replace("PORT", str(server.port))])
    assert "is not allowed" in failure(live.send, request(f"http://{refused}:{server.port}"))
    assert "is not allowed" in failure(live.send, request(f"ws://{refused}:{server.port}", protocol="ws"))
    assert server.connections == 0
    assert live.send(request(f"http://{allowed}:{server.port}")).status == 200


@pytest.mark.parametrize("setting", ["proxy", "resolve", "unix_socket"])
def test_a_detour_from_a_file_must_be_allowed_too(connect, serve, tmp_path, setting):
    server = serve(answer())
    url, allowed = f"http://api.test:{server.port}", ["api.test"]
    detours = {"proxy": server.url, "resolve": [f"*:{server.port}:127.0.0.1"], "unix_socket": str(tmp_path / "s")}
    given = {setting: detours[setting]}
    assert "is not allowed" in failure(connect(allow_hosts=allowed, from_file={setting}, **given).send, request(url))
    assert server.connections == 0
    if setting != "unix_socket":
        assert connect(allow_hosts=allowed, **given).send(request(url)).status == 200
        both = connect(allow_hosts=[*allowed, "127.0.0.1"], from_file={setting}, **given)
        assert both.send(request(url)).status == 200


@pytest.mark.parametrize("allow_hosts", [[], ["127.0.0.1:1"]])
def test_an_empty_list_or_another_port_allows_nothing(connect, serve, allow_hosts):
    assert "is not allowed" in failure(connect(allow_hosts=allow_hosts).send, request(serve(answer()).url))


@pytest.mark.parametrize(
    "settings",
    [
        {"proxy": "socks5://kim:hunter2@h"},
        {"proxy": "http://kim:hunter2@h:port"},
        {"proxy": "http://kim:1/hunter2@h"},
        {"resolve": ["api.test:443"]},
        {"resolve": ["api.test::127.0.0.1"]},
        {"resolve": ["api.test:443:"]},
        {"allow_hosts": ["http://api.test"]},
        {"allow_hosts": ["api*.test"]},
    ],
)
def test_malformed_settings_are_usage_errors(connect, settings):
    with pytest.raises(UsageError) as raised:
        connect(**settings)
    assert "hunter2" not in str(raised.value)
