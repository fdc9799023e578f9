import pytest
from support.exchanges import request
from support.raw_server import answer

from klaus.net import limits
from klaus.net.cookies.jar import CookieJar, parse_set_cookie


def jar_with(url, *set_cookies):
    jar = CookieJar()
    jar.store(url, set_cookies)
    return jar


def test_attributes_are_read_in_any_letter_case():
    header = 'sid = "a=b" ; httponly; SECURE; samesite=lax; Path=/x; Domain=.Api.Test; Max-Age=-1; expires=soon; x=y'
    assert parse_set_cookie(header) == {
        "name": "sid",
        "value": '"a=b"',
        "httpOnly": True,
        "secure": True,
        "sameSite": "Lax",
        "path": "/x",
        "domain": "api.test",
        "maxAge": -1,
        "expires": "soon",
    }
    assert parse_set_cookie("a=; Max-Age=1x") == {"name": "a", "value": "", "httpOnly": False, "secure": False}


@pytest.mark.parametrize(
    ("source", "header", "gets_it", "does_not"),
    [
        ("http://api.test/", "a=1", "ws://api.test:81/x", "http://sub.api.test/"),
        ("http://a.api.test/", "a=1; Domain=api.test", "http://b.api.test/", "http://xapi.test/"),
        ("http://localhost/", "a=1; Domain=localhost", "http://localhost/", "http://127.0.0.1/"),
        ("http://[::1]/", "a=1", "http://[::1]:81/", "http://localhost/"),
        ("http://h/v1/login", "a=1", "http://h/v1", "http://h/v10"),
        ("http://h/", "a=1; Path=/v1/", "http://h/v1/x", "http://h/v1"),
        ("https://h/", "a=1; Secure", "wss://h/", "http://h/"),
        ("http://127.0.0.1/", "a=1; Secure", "http://127.0.0.1/", "http://127.0.0.2/"),
        ("http://h/", "a=1; Max-Age=60; Expires=Thu, 01 Jan 1970 00:00:00 GMT", "http://h/", "http://i/"),
        ("http://h/", "a=1; Expires=Fri, 31-Dec-9999 23:59:59 GMT", "http://h/", "http://i/"),
        ("http://h/", "a=1; Expires=whenever", "http://h/", "http://i/"),
        ("http://h/", "a=1; Expires=Tue, 01-Jan-69 00:00:00 GMT", "http://h/", "http://i/"),
        ("http://h/", "a=1; Expires=Sat, 31 Feb 2001 00:00:00 GMT", "http://h/", "http://i/"),
        ("http://h/", "a=1; Expires=Sat, 01 Jan 1600 00:00:00 GMT", "http://h/", "http://i/"),
        ("https://h/", "a=1; Secure; Expires=01 Jan 2001 00:00", "https://h/", "http://h/"),
    ],
)
def test_where_a_cookie_goes(source, header, gets_it, does_not):
    jar = jar_with(source, header)
    assert (jar.header_for(gets_it), jar.header_for(does_not)) == ("a=1", "")


@pytest.mark.parametrize(
    ("source", "header", "target"),
    [
        ("http://api.test/", "a=1; Domain=other.test", "http://other.test/"),
        ("http://api.test/", "a=1; Domain=test", "http://other.test/"),
        ("http://10.0.0.1/", "a=1; Domain=0.0.1", "http://10.0.0.1/"),
        ("http://h/", "a=1; Secure", "https://h/"),
        ("https://h/", "__Secure-a=1", "https://h/"),
        ("https://h/", "__Host-a=1; Secure; Path=/x", "https://h/x"),
        ("https://h/", "__Host-a=1; Secure", "https://h/"),
        ("http://h/", "a=1\r2", "http://h/"),
        ("http://h/", "nameless", "http://h/"),
    ],
)
def test_cookies_that_browsers_refuse(source, header, target):
    assert jar_with(source, header).header_for(target) == ""


@pytest.mark.parametrize(
    "ending",
    [
        "Max-Age=0",
        "Expires=Thu, 01 Jan 1970 00:00:00 GMT",
        "expires=Thursday, 01-Jan-70 00:00:01 GMT",
        "Expires=Mon, 01 Jan 0001 00:00:00 GMT",
        "Expires=Thu Jan 01 1970 00:00:00 GMT+0000 (Coordinated Universal Time)",
        'Expires="Thu, 01 Jan 1970 00:00:00 GMT"',
        "Expires=00:00:00 1970/Jan/1",
        "Expires=Thu, 01 Jan 1970 00:00:00 GMT; Expires=Session",
        "Expires=Fri, 31 Dec 9999 00:00:00 GMT; Expires=Thu, 01 Jan 1970 00:00:00 GMT",
    ],
)
def test_a_logout_removes_the_cookie_also_through_a_merge(ending):
    jar = jar_with("http://h/", "a=1", "b=2")
    copy = CookieJar()
    copy.merge(jar)
    copy.store("http://h/", [f"a=; {ending}"])
    assert (jar.header_for("http://h/"), copy.header_for("http://h/")) == ("a=1; b=2", "b=2")
    jar.merge(copy)
    assert jar.header_for("http://h/") == "b=2"


def test_a_replaced_cookie_keeps_its_age_and_one_set_after_a_logout_is_new():
    assert jar_with("http://h/", "a=1", "b=2", "a=3").header_for("http://h/") == "a=3; b=2"
    assert jar_with("http://h/", "a=1", "b=2", "a=; Max-Age=0", "a=3").header_for("http://h/") == "b=2; a=3"


def test_a_logout_that_forgets_the_domain_leaves_the_cookie_as_in_a_browser():
    jar = jar_with("http://api.test/", "a=1; Domain=api.test", "a=; Max-Age=0")
    assert jar.header_for("http://api.test/") == "a=1"


def test_plain_http_cannot_replace_or_hide_a_secure_cookie():
    jar = jar_with("https://a.api.test/", "a=1; Secure; Path=/login")
    jar.store("http://a.api.test/", ["a=2; Path=/login", "a=3; Path=/login/en; Domain=api.test", "a=4; Path=/"])
    assert jar.header_for("https://a.api.test/login/en") == "a=1; a=4"
    jar.store("https://a.api.test/", ["a=; Secure; Path=/login; Max-Age=0"])
    jar.store("http://a.api.test/", ["a=5; Path=/login"])
    assert jar.header_for("https://a.api.test/login") == "a=5; a=4"


def test_a_full_jar_drops_expired_cookies_and_then_the_oldest(monkeypatch):
    monkeypatch.setattr(limits, "COOKIES", 3)
    jar = jar_with("http://h/", "a=1", "b=; Max-Age=0", "c=3", "d=4")
    assert jar.header_for("http://h/") == "a=1; c=3; d=4"
    jar.store("http://h/", ["e=5"])
    assert jar.header_for("http://h/") == "c=3; d=4; e=5"


def test_the_users_cookies_come_first_and_then_longer_paths():
    jar = jar_with("http://h/", "a=1", "b=2", "c=3; Path=/x", "a=4")
    assert jar.header_for("http://h/x", "b=mine") == "b=mine; c=3; a=4"


def test_a_login_at_httpbin(client, httpbin):
    jar = CookieJar()
    response = client.send(request(f"{httpbin}/cookies/set?sid=abc", follow_redirects=True), jar)
    assert (response.json, response.request.headers) == ({"cookies": {"sid": "abc"}}, {"Cookie": "sid=abc"})
    assert client.send(request(f"{httpbin}/cookies"), None).json == {"cookies": {}}
    assert client.send(request(f"{httpbin}/cookies/delete?sid", follow_redirects=True), jar).json == {"cookies": {}}


def test_the_jar_is_shared_with_websockets(client, serve):
    server = serve(
        lambda call: call.upgrade("Set-Cookie: b=2") if call.target == "/ws" else answer(200, b"", "Set-Cookie: a=1")
    )
    jar = CookieJar()
    client.send(request(server.url), jar)
    client.send(request(f"{server.ws_url}/ws", "GET", protocol="ws"), jar).stream.close()
    assert (server.calls[1].headers["cookie"], jar.header_for(server.url)) == ("a=1", "a=1; b=2")
