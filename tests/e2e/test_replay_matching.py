"""What makes a request the one that was recorded: who asks does, and the order of its fields does not."""

import json
import shutil
from pathlib import Path

import pytest
from support.flows import always, echo, named_statuses, steps_of, write_flow
from support.mocks import Mock

TOKENS = {"ADMIN": "admin-token-1", "VIEWER": "viewer-token-1"}
DUMMIES = {"ADMIN": "dummy", "VIEWER": "dummy"}


def get(more=""):
    return f"- {{name: s, request: {{method: GET, url: $URL/admin, {more}}}, assert: {{status: 200}}}}"


@pytest.mark.parametrize(
    ("recorded", "replayed", "code"),
    [
        ("auth: {bearer: '{{env.ADMIN}}'}", "", 3),
        ("", "auth: {bearer: '{{env.ADMIN}}'}", 3),
        ("auth: {bearer: '{{env.ADMIN}}'}", "auth: {bearer: '{{env.VIEWER}}'}", 3),
        ("auth: {bearer: '{{admin}}'}", "auth: {bearer: '{{viewer}}'}", 3),
        ("auth: {bearer: '{{env.ADMIN}}'}", "headers: {X-Api-Key: '{{env.ADMIN}}'}", 3),
        ("headers: {X-Who: '{{env.ADMIN}}'}", "", 3),
        ("headers: {Cookie: sid=abc}", "", 3),
        ("query: {token: '{{env.ADMIN}}'}", "query: {token: '{{env.VIEWER}}'}", 3),
        ("auth: {basic: {username: kim, password: x1}}", "auth: {basic: {username: bo, password: x1}}", 3),
        ("auth: {bearer: '{{env.ADMIN}}'}", "headers: {Authorization: 'Bearer {{admin}}', Accept: a/b}", 0),
        ("auth: {bearer: one-token}", "auth: {bearer: its-successor}", 0),
    ],
)
def test_who_asks_is_part_of_a_request(klaus, serve, recorded, replayed, code):
    url, head = serve(always({})).url, "vars: {admin: '{{env.ADMIN}}', viewer: '{{env.VIEWER}}'}"
    write_flow(klaus, url, get(recorded), head=head)
    assert klaus.run("run", "flow.yaml", "--record", "tape", env=TOKENS).code == 0
    assert klaus.run("run", "flow.yaml", "--replay", "tape", env=DUMMIES).code == 0
    write_flow(klaus, url, get(replayed), head=head)
    result = klaus.run("run", "flow.yaml", "--replay", "tape", env={"ADMIN": "other-a", "VIEWER": "other-v"})
    assert result.code == code, result
    assert code == 0 or "it was recorded " in steps_of(result)[0]["error"]


def test_a_part_cut_out_of_a_secret_is_as_secret_in_a_replay(klaus, serve):
    """The cookie has no source but the step, and so goes by the secrets that the step uses."""
    token = "tok_ABCdef1234567"
    server = serve(always({"token": token, "echo": f"{token} too"}, headers={"Set-Cookie": "sid=ABCDEFGH12345"}))
    steps = """
        - {name: a, request: {method: GET, url: "$URL/?sid=ABCDEFGH12345"}}
        - {name: b, request: {method: GET, url: $URL/b}, capture: {part: {path: $.echo, regex: 'tok_([^ ]+)'}}}
        - {name: c, request: {method: GET, url: "$URL/?p={{part}}"}}
    """
    write_flow(klaus, server.url, steps, head="cookies: true")
    for tape in ("--record", "--replay"):
        result = klaus.run("run", "flow.yaml", tape, "tape")
        assert result.code == 0, result
        assert klaus.history()[-1]["request"]["url"] == f"{server.url}/?p=***"


def test_a_new_flow_gets_anothers_answer_only_as_the_same_caller(klaus, serve):
    url = serve(always({})).url
    tokens = {"a": "'{{env.ADMIN}}'", "literal": "admin-token", "same": "'{{env.ADMIN}}'", "other": "viewer-token"}
    for name, token in tokens.items():
        write_flow(klaus, url, get(f"auth: {{bearer: {token}}}"), f"{name}.yaml")
    assert klaus.run("run", "a.yaml", "literal.yaml", "--record", "tape", env=TOKENS).code == 0
    assert klaus.run("run", "same.yaml", "other.yaml", "--replay", "tape", env=TOKENS).statuses == ["passed", "error"]


@pytest.mark.parametrize("sends", ["auth: {bearer: '{{token}}'}", "cookies: true"])
def test_another_login_is_another_caller(klaus, serve, sends):
    def answer(request):
        cookie = f"sid=session-of-{request.path[1:]}; Expires=Wed, 21 Oct 2015 07:28:00 GMT"
        if request.method == "POST":
            cookie = cookie.replace("2015", "2099")
        return 200, {"Set-Cookie": cookie}, {"token": f"token-of-{request.path[1:]}"}

    url = serve(answer).url
    for who in ("admin", "viewer"):
        login = f"- {{name: s, request: {{method: POST, url: $URL/{who}}}, capture: {{token: $.token}}}}"
        write_flow(klaus, url, login, f"{who}.yaml", "cookies: true" if "cookies" in sends else "")
    write_flow(klaus, url, get(sends), head="needs: [admin.yaml]")
    assert klaus.run("run", "flow.yaml", "viewer.yaml", "--record", "tape").code == 0
    # The cassette has grown old, and the day on which its cookies expired has passed.
    lines = [json.loads(line) for line in klaus.read("tape/cassette.jsonl").replace("2099", "2020").splitlines()]
    for line in lines:
        line["headers"]["date"] = "Tue, 01 Jan 2019 00:00:00 GMT"
    klaus.write("tape/cassette.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    assert klaus.run("run", "flow.yaml", "--replay", "tape", "--no-history").code == 0
    write_flow(klaus, url, get(sends), head="needs: [viewer.yaml]")
    assert klaus.run("run", "flow.yaml", "--replay", "tape").statuses == ["passed", "error"]


@pytest.mark.parametrize(("real", "dummy"), [("admin", "dummy"), ("admin", "admin"), ("the real one", "admin")])
def test_a_secret_spelt_like_ordinary_data_changes_no_verdict(klaus, serve, api, real, dummy):
    def answer(request):
        if request.path == "/events":
            return (
                200,
                {"Content-Type": "text/event-stream"},
                'data: {"r":"guest"}\n\ndata: {"r":"admin"}\n\ndata: 3\n\n',
            )
        return 200, {}, {"role": "admin", "mail": "admin@shop.test"}

    steps = """
        - name: login
          request: {method: POST, url: $URL, auth: {basic: {username: admin, password: "{{env.PW}}"}}}
          capture: {got: $.role}
          assert: {body: [{path: $.role, equals: admin}, {path: $.mail, equals: "{{mail}}"}]}
        - {name: written, request: {method: PUT, url: "$URL/admin/{{role}}", body: {to: "{{mail}}"}}}
        - {name: captured, request: {method: GET, url: "$URL/roles/{{got}}"}}
        - {name: decided, if: captures.got == admin, assert: {values: [{value: "{{got}}", equals: admin}]}}
        - name: awaited
          request: {method: GET, url: $URL/events}
          sse: {until: {path: $.r, equals: admin}}
          assert: {eventCount: {equals: 2}}
        - {name: sent, ws: {url: $WS/live, send: [admin], maxMessages: 1}}
        - {name: fails, request: {method: GET, url: $URL}, assert: {body: [{path: $.role, notEquals: "{{role}}"}]}}
    """
    write_flow(klaus, serve(answer).url, steps.replace("$WS", api.ws_url), head="vars: {mail: admin@shop.test}")
    recorded = klaus.run("run", "flow.yaml", "--var", "role=admin", "--record", "tape", env={"PW": real})
    replayed = klaus.run("run", "flow.yaml", "--var", "role=admin", "--replay", "tape", env={"PW": dummy})
    assert recorded.statuses == ["passed"] * 6 + ["failed"]
    assert named_statuses(replayed) == named_statuses(recorded), replayed


BODIES = {
    "query": ("query: {a: 1, b: [2, 3]}", "query: {b: [2, 3], a: 1}", "query: {a: 1, b: [3, 2]}"),
    "json": ("body: {a: 1.0, b: {c: 2, d: 3}}", "body: {b: {d: 3, c: 2}, a: 1}", "body: {a: 1, b: {c: 3, d: 2}}"),
    "form": ("form: {a: 1, password: x}", "form: {password: x, a: 1}", "form: {a: 2, password: x}"),
    "multipart": (
        "multipart: {a: one, f: {file: f.txt}}",
        "multipart: {f: {file: f.txt}, a: one}",
        "multipart: {a: two, f: {file: f.txt}}",
    ),
}


@pytest.mark.parametrize("kind", BODIES)
def test_order_plays_no_part(klaus, serve, kind):
    server = serve(lambda request: (200, {}, {"n": len(server.requests)}))
    first, reordered, different = (
        f"- {{name: s, request: {{method: POST, url: $URL, {each}}}}}" for each in BODIES[kind]
    )
    klaus.write("f.txt", "content")
    write_flow(klaus, server.url, first)
    assert klaus.run("run", "flow.yaml", "--record", "tape").code == 0
    for steps, code in ((reordered, 0), (different, 3)):
        write_flow(klaus, server.url, steps)
        assert klaus.run("run", "flow.yaml", "--replay", "tape").code == code
    # With a second body on record, the mock has to tell them apart.
    write_flow(klaus, server.url, different, "other.yaml")
    assert klaus.run("run", "other.yaml", "--record", "tape").code == 0
    write_flow(
        klaus, Mock(klaus, "--replay", "tape").url, reordered[:-1] + ", assert: {body: [{path: $.n, equals: 1}]}}"
    )
    assert klaus.run("run", "flow.yaml").code == 0


def test_the_mock_tells_a_client_with_credentials_from_one_without(klaus, serve):
    url = serve(lambda request: (200 if "Authorization" in request.headers else 401, {}, {})).url
    steps = get().replace("200", "401") + "\n" + get("auth: {bearer: abcdefgh}").replace("name: s", "name: t")
    write_flow(klaus, url, steps)
    assert klaus.run("run", "flow.yaml", "--record", "tape").code == 0
    mock = Mock(klaus, "--replay", "tape")
    assert [mock.ask("GET", "/admin", **each).status for each in ({"Authorization": "Bearer x"}, {}, {})] == [
        200,
        401,
        401,
    ]


def test_a_replay_fetches_no_openapi_document(klaus, serve):
    document = {"openapi": "3.1.0", "paths": {"/admin": {"get": {"responses": {"200": {"description": ""}}}}}}
    server = serve(lambda request: (200, {}, document) if request.path == "/api.json" else echo(request))
    write_flow(klaus, server.url, get())
    run = ["run", "flow.yaml", "--openapi", f"{server.url}/api.json"]
    assert klaus.run("run", "flow.yaml", "--record", "tape").code == 0
    assert klaus.run(*run, "--replay", "tape").code == 2
    assert klaus.run(*run, "--record", "tape").code == 0
    assert klaus.run(*run, "--replay", "tape").json["coverage"]["percent"] == 100
    assert [request.path for request in server.requests] == ["/admin", "/api.json", "/admin"]


def test_a_cassette_of_release_1_0_replays(klaus):
    shutil.copytree(Path(__file__).with_name("release-1.0"), klaus.root, dirs_exist_ok=True)
    result = klaus.run("run", "shop.yaml", "-e", "local", "--data", "rows.csv", "--replay", "tape", env={"PW": "dummy"})
    assert [status for status in named_statuses(result) if not status.endswith("passed")] == ["fails failed"] * 2, (
        result
    )
    assert len(result.statuses) == 23
