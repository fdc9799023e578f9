"""Collections against a real server: what is sent, and the verdicts."""

import base64
import json
import re

import pytest
from support.importing import NEWMAN, Imported, collection, events, item, newman_verdicts, rows

SECRETS = {"PASSWORD": "hunter2-pw", "X_KEY": "key-123456"}
STATUS = "pm.test('ok', () => pm.response.to.have.status(200))"


def shop(is_broken):
    def handle(request):
        if request.path == "/login":
            return 200, {"Set-Cookie": "sid=s-1; Path=/"}, {"token": "t-123456", "user": {"id": 7}}
        if request.path == "/old":
            return 302, {"Location": "/orders/7"}, None
        if request.path == "/orders/7":
            return 200, {}, {"owner": 8 if is_broken else 7}
        return 500 if is_broken and request.path == "/form" else 200, {}, {}

    return handle


def raw(text, language=None):
    return {"mode": "raw", "raw": text, "options": {"raw": {"language": language}}}


def suite(url):
    owns = "pm.test('owner', () => pm.expect(pm.response.json().owner).to.eql(pm.environment.get('user id')))"
    remember = (
        "const r = pm.response.json()\npm.environment.set('user id', r.user.id)\npm.variables.set('token', r.token)"
    )
    credentials = raw('{"user": "{{user}}", // who\r\n"password": "hunter2-pw"}', "json")
    query = [*rows(q="a b&c", at="{{user}}"), {"key": "off", "value": "1", "disabled": True}, {"key": "flag"}]
    parts = {"host": ["{{base}}"], "path": ["orders", ":id"], "query": query, "variable": rows(id="{{user id}}")}
    orders = [
        item("get", parts, owns, header=[*rows(Accept="a/b"), {"key": "X-Off", "value": "1", "disabled": True}]),
        item("moved", "{{base}}/old", owns, body=raw("pruned")),
        item("get", "{{base}}/old", "pm.response.to.have.status(302)", behaviour={"followRedirects": False}),
    ]
    key = {"type": "apikey", "apikey": rows(key="X-Key", value="key-123456")}
    basic = {"type": "basic", "basic": {"username": "kim", "password": "{{password}}"}}
    graphql = {"mode": "graphql", "graphql": {"query": "{ a }", "variables": '{"id": {{user id}}}'}}
    sign = "pm.variables.set('n', 3); pm.request.headers.add({key: 'X-Run', value: 'run-{{n}}'})"
    bodies = [
        item(
            "form", "{{base}}/form", method="POST", body={"mode": "urlencoded", "urlencoded": rows(a="1&2")}, auth=key
        ),
        item("typed", "{{base}}/t", before=sign, method="PUT", body=raw('{"n": {{n}}, "f": 1.0}', "json"), auth=basic),
        item("text", "{{base}}/t", method="POST", body=raw("é {x}"), behaviour={"disableCookies": True}),
        item("query", "{{base}}/t", method="POST", body=graphql),
    ]
    return collection(
        item("login", "{{base}}/login", remember, method="POST", body=credentials, auth={"type": "noauth"}),
        {"name": "orders", "item": orders},
        {"name": "bodies", "item": [{"name": "inner", "item": bodies}], "event": events(STATUS)},
        auth={"type": "bearer", "bearer": rows(token="{{token}}")},
        variable=rows(host=url.removeprefix("http://"), base="{{host}}", user="kim", password="hunter2-pw", token=""),
    )


def sent(server):
    def content(request):
        return request.json if "json" in request.headers.get("Content-Type", "") else request.body.decode()

    names = ("Authorization", "Cookie", "Content-Type", "X-Key", "X-Run", "X-Off")
    return [
        (r.method, r.target, {n: r.headers[n] for n in names if n in r.headers}, content(r)) for r in server.requests
    ]


def run_imported(klaus, server):
    report = klaus.run("import", klaus.write("suite.json", suite(server.url))).json
    assert (report["untranslated"], report["variables"]) == ([], [])
    assert {secret["name"] for secret in report["secrets"]} == set(SECRETS)
    return [status == "passed" for status in klaus.run("run", "api", env=SECRETS).statuses]


def test_requests_go_out_as_postman_sends_them(klaus, serve):
    server = serve(shop(False))
    assert run_imported(klaus, server) == [True] * 8
    session = {"Authorization": "Bearer t-123456", "Cookie": "sid=s-1"}
    as_json = {"Content-Type": "application/json"}
    basic = "Basic " + base64.b64encode(b"kim:hunter2-pw").decode()
    form = {"Cookie": "sid=s-1", "Content-Type": "application/x-www-form-urlencoded", "X-Key": "key-123456"}
    assert sent(server) == [
        ("POST", "/login", as_json, {"user": "kim", "password": "hunter2-pw"}),
        ("GET", "/orders/7?q=a%20b%26c&at=kim&flag", session, ""),
        ("GET", "/old", session, ""),
        ("GET", "/orders/7", session, ""),
        ("GET", "/old", session, ""),
        ("POST", "/form", form, "a=1%262"),
        ("PUT", "/t", {**session, **as_json, "Authorization": basic, "X-Run": "run-3"}, {"n": 3, "f": 1}),
        ("POST", "/t", {"Authorization": "Bearer t-123456", "Content-Type": "text/plain"}, "é {x}"),
        ("POST", "/t", {**session, **as_json}, {"query": "{ a }", "variables": {"id": 7}}),
    ]
    assert b"1.0" in server.requests[6].body


def test_the_run_goes_on_after_a_failure(klaus, serve):
    assert run_imported(klaus, serve(shop(True))) == [True, False, False, True, False, True, True, True]


@pytest.mark.skipif(not NEWMAN, reason="newman is not installed")
@pytest.mark.parametrize("is_broken", [False, True])
def test_newman_sends_the_same_and_gives_the_same_verdicts(klaus, serve, is_broken):
    server = serve(shop(is_broken))
    verdicts, ours = run_imported(klaus, server), sent(server)
    server.requests.clear()
    assert newman_verdicts(klaus.root / "suite.json") == verdicts
    assert sent(server) == ours


def test_an_environment_is_imported_with_its_collection(klaus, serve):
    server = serve(lambda request: (200, {}, {}))
    values = [
        *rows(host=server.url, base="{{host}}/v1", access="a-credential", later="{{captured}}", version=2),
        {"key": "pin", "value": "9876", "type": "secret"},
        {"key": "off", "value": "1", "enabled": False},
    ]
    klaus.write("env.json", json.dumps({"name": "My Stage", "values": values}))
    auth = {"type": "bearer", "bearer": rows(token="{{access}}")}
    klaus.write(
        "suite.json", collection(item("one", "{{base}}/{{version}}/{{pin}}", auth=auth), variable=rows(base="x"))
    )
    report = klaus.run("import", "env.json", "suite.json").json
    assert report["generated"] == ["environments/my-stage.yaml", "api/suite.yaml"]
    assert [note["place"] for note in report["untranslated"]] == ["My Stage, later"]
    assert not re.search("a-credential|9876|off", klaus.read("environments/my-stage.yaml"))
    assert klaus.run("run", "api", env={"ACCESS": "abcd", "PIN": "1234"}).code == 0
    assert [(r.path, r.headers["Authorization"]) for r in server.requests] == [("/v1/2/1234", "Bearer abcd")]


def test_an_environment_value_may_take_fifty_references(klaus):
    values = rows(x="x", enough="{{x}}" * 50, many="{{x}}" * 51)
    klaus.write("env.json", json.dumps({"name": "stage", "values": values}))
    (note,) = klaus.run("import", "env.json").json["untranslated"]
    assert note["place"] == "stage, many"
    assert "more than 50 references" in note["reason"]
    assert "x" * 50 in klaus.read("environments/stage.yaml")


def test_an_earlier_environment_that_would_outrank_a_script_is_noted(klaus):
    klaus.write("environments/stage.yaml", "id: 1\nother: 2")
    klaus.write("environments/broken.yaml", "[")
    script = "const r = pm.response.json(); pm.globals.set('id', r.id); pm.environment.set('other', r.id)"
    (note,) = klaus.run("import", klaus.write("s.json", collection(item("a", "h", script)))).json["untranslated"]
    assert note["reason"] == 'this sets "id", where Postman would keep that of the environment stage'


@pytest.mark.parametrize(
    "script", ["pm.response.to.have.status('OK')", "pm.expect(pm.response.status).to.be.oneOf(['Created', 'OK'])"]
)
def test_a_status_phrase_is_noted_once(script):
    result = Imported(collection(item("a", "h", script), item("b", "h", script)))
    assert [note.place for note in result.notes] == ["status phrases"]
    assert all("status" in step["assert"] for step in result.steps)


def test_a_file_is_named_by_a_variable(klaus, serve):
    server = serve(lambda request: (200, {}, {}))
    parts = [{"key": "doc", "type": "file", "src": "/home/kim/my a.txt"}, *rows(title="hi")]
    upload = item("up", server.url, method="POST", body={"mode": "formdata", "formdata": parts})
    assert klaus.run("import", klaus.write("s.json", collection(upload))).json["variables"] == ["my_a_txt_file"]
    klaus.write("api/a.txt", "content")
    assert klaus.run("run", "api", "--var", "my_a_txt_file=a.txt").code == 0
    assert re.search(rb'name="doc"; filename="a.txt".*content.*name="title"\s+hi', server.requests[0].body, re.DOTALL)


@pytest.mark.parametrize(
    ("kind", "fields", "expected"),
    [
        ("digest", {"username": "u", "password": "p"}, {"digest": {"username": "u", "password": "{{env.PASSWORD}}"}}),
        ("oauth2", {"accessToken": "abc"}, {"bearer": "{{env.TOKEN}}"}),
        (
            "oauth2",
            {"grant_type": "client_credentials", "accessTokenUrl": "http://h/t", "clientId": "c", "clientSecret": "s"},
            {"oauth2": {"tokenUrl": "http://h/t", "clientId": "c", "clientSecret": "{{env.CLIENT_SECRET}}"}},
        ),
        ("ntlm", {"username": "u", "password": "p"}, None),
    ],
)
def test_auth(kind, fields, expected):
    result = Imported(collection(item("one", "http://h/", auth={"type": kind, kind: rows(**fields)})))
    assert result.request.get("auth") == expected
    assert len(result.notes) == (expected is None)


def test_a_token_request_keeps_its_parameters(klaus, serve):
    server = serve(lambda request: (200, {}, {"access_token": "t-123456"}))
    extra = [
        *rows(audience="{{api}}"),
        {"key": "v", "value": "a b", "send_as": "request_url"},
        {"key": "off", "enabled": False},
    ]
    fields = {"grant_type": "client_credentials", "accessTokenUrl": server.url, "clientId": "c", "clientSecret": "s"}
    settings = rows(**fields, client_authentication="body", tokenRequestParams=extra, resource={"id-1": "r"})
    text = collection(item("a", server.url), auth={"type": "oauth2", "oauth2": settings}, variable=rows(api="orders"))
    assert klaus.run("import", klaus.write("s.json", text)).json["untranslated"] == []
    assert klaus.run("run", "api", env={"CLIENT_SECRET": "s-123456"}).code == 0
    form = b"grant_type=client_credentials&audience=orders&resource=r&client_id=c&client_secret=s-123456"
    assert (server.requests[0].target, server.requests[0].body) == ("/?v=a+b", form)


def test_a_random_password_is_no_credential():
    result = Imported(collection(item("a", "http://h/?password={{$randomPassword}}")))
    assert (result.secrets, result.notes) == ({}, [])


@pytest.mark.parametrize("url", ["h/users/..", "h/users/{{id}}?all=1"])
def test_a_path_that_a_flow_would_shorten_is_left_out(url):
    result = Imported(collection(item("a", url, method="DELETE"), variable=rows(id=".")))
    assert (result.steps, "another path" in result.notes[0].reason) == ([], True)


@pytest.mark.parametrize(
    "fields",
    [
        {"behaviour": {"maxRedirects": 0}},
        {"auth": {"type": "oauth2", "oauth2": rows(accessToken="{{token}}", tokenType="mac")}},
    ],
)
def test_a_setting_that_keeps_postman_from_sending_something_is_noted(fields):
    assert len(Imported(collection(item("a", "http://h/", **fields))).notes) == 1


def test_a_request_may_take_as_long_as_in_postman():
    assert Imported(collection(item("a", "h"))).flow["defaults"]["timeoutMs"] == 3_600_000


def test_a_script_for_an_unknown_event_is_noted():
    text = collection(item("one", "http://h/", STATUS)).replace('"listen": "test"', '"listen": "Test"')
    assert [note.source for note in Imported(text).notes] == [STATUS]


def test_dynamic_variables():
    result = Imported(
        collection(item("one", "http://h/{{$guid}}/{{id}}/{{$randomMimeType}}"), variable=rows(id="{{$guid}}"))
    )
    assert result.request["url"] == "http://h/{{newUuid}}/{{newUuid}}/{{randomMimeType}}"
    assert ["$randomMimeType" in note.reason for note in result.notes] == [True]
