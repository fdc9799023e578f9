import pytest
from support.exchanges import failure, request

from klaus.net.url import form_encode, is_loopback, merge_query, origin_and_target, usable_url


def normalize_url(url):
    parsed = usable_url(url)
    return parsed.base + parsed.query


@pytest.mark.parametrize(
    ("written", "normal"),
    [
        ("HTTP://Api.Test:80", "http://api.test/"),
        ("https://h:443?a", "https://h/?a"),
        ("wss://h:80/;v=1", "wss://h:80/;v=1"),
        ("http://h/é x?q=é '#part", "http://h/%C3%A9%20x?q=%C3%A9%20%27"),
        ("http://h/%2F%zz?%", "http://h/%2F%zz?%"),
        ("http://h/a/../b/./c/%2E%2e", "http://h/b/"),
        ("http://h/a/%2e%2E/b?to=/../c", "http://h/b?to=/../c"),
        ("http://h/../..//a/.hidden", "http://h//a/.hidden"),
        (" http://h\\a\r\n/b ", "http://h/a/b"),
        ("http://bücher.test/", "http://xn--bcher-kva.test/"),
        ("http://[0:0::1]:8/", "http://[::1]:8/"),
        ("http://127.1:/", "http://127.0.0.1/"),
        ("http://k m:p@ss:w@h/", "http://k%20m:p%40ss%3Aw@h/"),
        ("http://h/users/  \n", "http://h/users/%20%20"),
        ("http://h/ ", "http://h/"),
        ("http://h/\ud800", "http://h/%EF%BF%BD"),
    ],
)
def test_urls_are_normalised(written, normal):
    assert normalize_url(written) == normal
    assert normalize_url(normal) == normal
    origin, target = origin_and_target(written)
    assert origin.text + target == usable_url(normal).anonymous


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("/items", "must start with http://"),
        ("localhost:80/x", "must start with http://"),
        ("ftp://h/", 'scheme "ftp"'),
        ("http:///items", "host is missing"),
        ("http://a b/", "not a valid name"),
        ("http://[::1/", "not a valid name"),
        ("http://1.2.3.999/", "not a valid name"),
        ("http://h:65536/", "port"),
    ],
)
def test_unusable_urls_say_why(url, reason):
    assert reason in failure(normalize_url, url)


@pytest.mark.parametrize("password", ["se/cret", "se?cret", "se#cret", "se\\cret", "/secret", "se:c@r:et/", "se cr/et"])
@pytest.mark.parametrize("start", ["http://", "ftp://", "http:/", ""])
def test_an_error_never_shows_the_password(live, start, password):
    url = f"{start}kim:{password}@127.0.0.1:1/items"
    if url.startswith("kim:/"):
        url = url.replace("kim", "kim@home")
    for message in (failure(usable_url, url), failure(live.send, request(url))):
        assert ":***@127.0.0.1:1/items" in message
        assert "cr" not in message


def test_a_key_replaces_its_first_occurrence_and_removes_the_others():
    pairs = [("z", "9"), ("a", "x"), ("y", "8"), ("a", "y")]
    assert merge_query("http://h/p?a=1&b=2&a=3", pairs) == "http://h/p?a=x&a=y&b=2&z=9&y=8"


def test_other_parameters_keep_their_bytes():
    query = "f&s=a%20b~*,/:&&raw=%ff"
    assert merge_query(f"http://h?{query}&n%5B%5D=0#top", [("n[]", "1 2")]) == f"http://h/?{query}&n%5B%5D=1+2#top"
    assert merge_query("http://h/?", []) == "http://h/"


def test_forms_escape_their_own_syntax():
    assert form_encode([("a b", "&=+é"), ("e", "")]) == "a+b=%26%3D%2B%C3%A9&e="


def test_loopback_is_not_judged_by_how_a_name_starts_or_ends():
    assert all(map(is_loopback, ["localhost", "app.localhost.", "127.8.0.1", "::1", "::ffff:127.0.0.1"]))
    assert not any(map(is_loopback, ["127.0.0.1.test", "notlocalhost", "localhost.test", "10.0.0.1"]))
