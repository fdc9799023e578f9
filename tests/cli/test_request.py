"""`klaus request`."""

import json
import threading

import pytest
from support.flows import always, echo, everything_written, write_flow


@pytest.fixture
def server(klaus, serve):
    server = serve(echo)
    klaus.write("environments/local.yaml", f"baseUrl: {server.url}/\nregion: eu")
    return server


def test_it_shows_the_status_the_headers_and_the_body_and_writes_history(klaus, serve):
    url = serve(always('{"price": 10.50}', headers={"Content-Type": "application/json"})).url
    result = klaus.run("request", url)
    status, *rest = result.stdout.splitlines()
    assert (result.code, result.stderr, status.startswith("200 OK (")) == (0, "", True)
    assert rest == ["content-type: application/json", "content-length: 16", "", '{"price":10.50}']
    assert [(line["source"], line["status"]) for line in klaus.history()] == [("single", "passed")]
    assert klaus.run("request", url, "-q").stdout == '{"price":10.50}\n'
    assert klaus.run("request", url, "--json").json["response"]["body"] == {"price": 10.5}
    assert "\x1b[1;32m200 OK" in klaus.run("request", url, env={"FORCE_COLOR": 1}).stdout


@pytest.mark.parametrize(("status", "code"), [(204, 0), (302, 0), (400, 4), (503, 4)])
def test_the_status_decides_the_exit_code(klaus, server, status, code):
    result = klaus.run("request", "delete", f"/status/{status}")
    assert (result.code, result.stdout[:3], server.requests[0].method) == (code, str(status), "DELETE")


def test_what_cannot_be_sent_is_said_on_stderr(klaus):
    for words, code, cause in [
        (["127.0.0.1:1/x"], 3, "refused"),
        (["/x"], 1, "baseUrl"),
        (["http://127.0.0.1:1/{{nothing}}"], 3, "nothing"),
        (["POST", "/x", "--json", "{}"], 1, "--body"),
        (["health"], 1, "with / to follow baseUrl"),
        (["/x", "-u", "kim"], 1, "NAME:PASSWORD"),
        (["/x", "--data", "a"], 1, '"--body"'),
        ([], 1, "missing URL"),
    ]:
        result = klaus.run("request", *words)
        assert (result.code, result.stdout, cause in result.stderr) == (code, "", True), result


@pytest.mark.parametrize(
    ("options", "stdin", "body", "media_type"),
    [
        (["--body", '{"b": 1.0,  "a": "{{region}}"}'], None, b'{"b": 1.0,  "a": "eu"}', "application/json"),
        (["--body", "plain"], None, b"plain", None),
        (["--body", "{}", "-H", "content-type: text/x"], None, b"{}", "text/x"),
        (["--body", "-"], '{"a": "{{region}}"}\r\n', b'{"a": "{{region}}"}\r\n', "application/json"),
        (["--body", "-"], b"\xff\x00", b"\xff\x00", "application/octet-stream"),
        (["--body", "@note.json"], None, b'["{{{x}}}"]', "application/json"),
        (["--body", "@../outside.png"], None, b"\x89PNG", "image/png"),
        (["--form", "a=1 2", "--form", "a=&"], None, b"a=1+2&a=%26", "application/x-www-form-urlencoded"),
    ],
)
def test_a_body_goes_out_as_it_was_given(klaus, server, options, stdin, body, media_type):
    klaus.write("note.json", '["{{{x}}}"]')
    klaus.write("../outside.png", b"\x89PNG")
    assert klaus.run("request", "/items", *options, stdin=stdin).code == 0
    [sent] = server.requests
    assert (sent.method, sent.path, sent.body, sent.headers["Content-Type"]) == ("POST", "/items", body, media_type)


def test_a_whole_url_gets_no_environment_unasked(klaus, server):
    klaus.write("environments/local.yaml", f"baseUrl: {server.url}\n$defaults: {{headers: {{X-Team: a}}}}")
    klaus.run("request", "/")
    klaus.run("request", server.url)
    assert [each.headers["X-Team"] for each in server.requests] == ["a", None]


def test_a_protected_environment_is_refused(klaus, server):
    klaus.write("environments/prod.yaml", f"baseUrl: {server.url}\n$protected: true")
    assert (klaus.run("request", "/", "-e", "prod").code, server.requests) == (3, [])


def test_a_server_s_text_cannot_drive_the_terminal(klaus, serve):
    printed = klaus.run("request", serve(always("a\x1b[2J\r\nb\rc")).url, "-q").stdout
    assert printed == "a\\x1B[2J\nb\\rc\n"


def logging_in(request):
    if request.path == "/login":
        return 200, {"Set-Cookie": "session=quince-jam-77"}, {"token": "plum-tree-42"}
    return echo(request)


def test_a_login_is_borrowed_and_saved_with_the_request(klaus, serve):
    server = serve(logging_in)
    klaus.write("environments/dev.yaml", f"baseUrl: {server.url}")
    step = "- {name: in, request: {method: POST, url: '{{baseUrl}}/login'}, capture: {token: $.token}}"
    write_flow(klaus, "", step, "lib/login.yaml", "env: dev\ncookies: true")
    options = ["--needs", "lib/login.yaml", "--bearer", "{{token}}", "-H", "X-Only: here", "--save", "api/me.yaml"]
    result = klaus.run("request", "/me", *options)
    assert (result.code, klaus.run("run", "api/me.yaml").code) == (0, 0)
    for login, request in (server.requests[:2], server.requests[2:]):
        assert (login.headers["X-Only"], request.headers["X-Only"]) == (None, "here")
        assert request.headers["Authorization"] == "Bearer plum-tree-42"
        assert request.headers["Cookie"] == "session=quince-jam-77"
    assert not any(secret in everything_written(klaus, result) for secret in ("plum-tree-42", "quince-jam-77"))


def test_a_login_that_fails_keeps_the_request_from_being_sent(klaus, server):
    write_flow(klaus, server.url, "- {name: in, request: {method: POST, url: $URL/status/401}, assert: {status: 200}}")
    result = klaus.run("request", "/me", "--needs", "flow.yaml", "--save", "me.yaml")
    assert (result.code, result.stdout, "but got 401" in result.stderr) == (4, "", True)
    assert (len(server.requests), (klaus.root / "me.yaml").exists()) == (1, False)


def test_a_saved_flow_has_the_status_and_no_credential(klaus, server):
    klaus.write("logo.png", b"\x89PNG")
    options = ["-u", "kim:plum-tree-42", "-H", "X-Api-Key: quince-jam-77", "-F", "logo=@logo.png"]
    result = klaus.run("request", "put", "/status/201", *options, "--save", "api/logo.yaml")
    saved = klaus.read("api/logo.yaml")
    assert "status: 201" in saved
    assert not any(each in saved + everything_written(klaus, result) for each in ("plum-tree-42", "quince-jam-77"))
    names = result.stderr.strip().partition(" set ")[2].split(", ")
    variables = {name: "quince-jam-77" if "KEY" in name else "plum-tree-42" for name in names}
    assert klaus.run("run", "api/logo.yaml", env=variables).code == 0
    first, second = server.requests
    for name in ("Authorization", "X-Api-Key"):
        assert first.headers[name] == second.headers[name]
    assert b"\x89PNG" in second.body
    assert klaus.run("request", "/again", "--save", "api/logo.yaml").code == 1
    assert (len(server.requests), klaus.read("api/logo.yaml")) == (2, saved)


@pytest.mark.parametrize(
    ("media_type", "frame", "shown"),
    [("text/event-stream", "event: tick\ndata: {}\n\n", "tick: {}"), ("application/x-ndjson", "{}\n", "{}")],
)
def test_a_stream_is_printed_as_it_arrives(klaus, serve, media_type, frame, shown):
    was_seen = threading.Event()

    def items():
        yield frame.format(json.dumps({"token": "plum-tree-42"}))
        was_seen.wait(20)
        yield from (frame.format(number) for number in range(150))

    process = klaus.start("request", serve(lambda _: (200, {"Content-Type": media_type}, items())).url, "-q")
    first = process.stdout.readline()
    was_seen.set()
    assert first == shown.format('{"token": "***"}') + "\n"
    assert process.stdout.read().splitlines() == [shown.format(number) for number in range(150)]
    assert process.wait(20) == 0


def test_a_stream_that_is_cut_short_says_so(klaus, serve):
    is_over = threading.Event()

    def items():
        yield "data: first\n\n"
        is_over.wait(20)

    url = serve(lambda _: (200, {"Content-Type": "text/event-stream"}, items())).url
    result = klaus.run("request", url, "-q", "--timeout", 500)
    is_over.set()
    assert (result.code, result.stdout, "stopped reading after 500ms" in result.stderr) == (0, "first\n", True)
