"""A flow replays to the verdict that it recorded, with the server stopped and no secret in the cassette."""

import itertools
import json
import random
import secrets

import pytest
from support.flows import always, echo, named_statuses, steps_of, write_flow


def cassette(klaus):
    return [json.loads(line) for line in klaus.read("tape/cassette.jsonl").split("\n") if line]


class Moody:
    """Its answers change from call to call, so that only a faithful replay gives the same verdicts."""

    def __init__(self):
        self.calls = itertools.count(1)
        self.issued = []

    def __call__(self, request):
        count = next(self.calls)
        if request.path == "/login":
            self.issued += [f"tk_{secrets.token_hex(8)}", secrets.token_urlsafe(12), 10**9 + secrets.randbelow(10**9)]
            token, cookie, pin = self.issued[-3:]
            return 200, [("Set-Cookie", f"sid={cookie}"), ("Set-Cookie", "a=b")], {"token": token, "secret": pin}
        if request.path == "/flaky":
            return 200 if count % 3 == 0 else 503, {}, {"count": count}
        if request.path == "/moved":
            return 307, {"Location": f"/echo/{count}"}, None
        if request.path == "/events":
            events = [f"event: e\ndata: {json.dumps({'n': count + n, 'q': request.query['q']})}\n\n" for n in range(4)]
            return 200, {"Content-Type": "text/event-stream"}, iter(events)
        if request.path == "/bytes":
            return 200, {}, bytes([255, count % 2, 0])
        return echo(request)


def random_step(chance, url, ws_url):
    def get(path, **more):
        return {"method": "GET", "url": url + path, **more}

    value = chance.choice(["{{env.HIDDEN}}", "{{key}}", "{{token}}", "{{id}}", "{{row}}", "plain é"])
    parity = chance.choice(["[02468]$", "[13579]$"])
    echoed = {"method": "POST", "url": f"{url}/echo/{{{{newUuid}}}}", "query": {"q": value}, "body": {"v": value}}
    login = {"method": "POST", "url": f"{url}/login", "body": {"password": "{{key}}"}}
    script = [
        {"expect": {"path": "$.nonce", "exists": True}, "capture": {"n": "$.nonce"}},
        {"send": {"nonce": "{{n}}"}},
    ]
    return chance.choice(
        [
            {
                "request": echoed,
                "assert": {"body": [{"path": "$.json.v", "equals": chance.choice([value, "{{row}}"])}]},
            },
            {"request": get("/flaky"), "assert": {"body": [{"path": "$.count", "regex": parity}]}},
            {
                "request": get("/flaky"),
                "assert": {"status": 200},
                "retry": {"count": chance.randint(1, 2), "intervalMs": 1},
            },
            {"request": get("/moved", followRedirects=True), "assert": {"url": {"regex": parity}}},
            {
                "request": login,
                "capture": {"token": "$.token"},
                "assert": {"body": [{"path": "$.token", "startsWith": chance.choice(["tk_", "ab_"])}]},
            },
            {
                "request": get("/echo", auth={"bearer": "{{token}}"}),
                "assert": {"body": [{"path": "$.headers.authorization", "equals": "Bearer {{token}}"}]},
            },
            {
                "request": get("/events", query={"q": value}),
                "sse": {"until": {"path": "$.q", "equals": value}} if chance.random() < 0.5 else {"maxEvents": 3},
                "assert": {"events": [{"index": 0, "path": "$.n", "regex": parity}]},
            },
            {"request": get("/bytes"), "assert": {"bodyBytes": {"equalsFile": "even.bin"}}},
            {"request": get("/echo"), "assert": {"duration": {"maxMs": chance.choice([0.001, 60000])}}},
            {"request": {**echoed, "body": {"at": "{{newDate}}", "id": "{{id}}"}}, "capture": {"x": "$.json.gone"}},
            {"ws": {"url": f"{ws_url}/live", "script": [*script, {"expect": {"contains": "welcome"}}]}},
            {
                "ws": {"url": f"{ws_url}/live", "send": [value]},
                "assert": {"close": {"code": chance.choice([4401, 1000])}},
            },
        ]
    )


@pytest.mark.parametrize("seed", range(6))
def test_generated_flows_replay_to_their_verdicts(klaus, serve, api, seed):
    chance, moody = random.Random(seed), Moody()
    server = serve(moody)
    sign_in = {"method": "POST", "url": f"{server.url}/login", "body": {"password": "{{key}}"}}
    login = {"request": sign_in, "capture": {"token": "$.token"}}
    for number in range(5):
        steps = [login, *(random_step(chance, server.url, api.ws_url) for _ in range(8))]
        steps = [{"name": f"s{index}", "continueOnError": True, **step} for index, step in enumerate(steps)]
        flow = {"name": f"f{number}", "vars": {"id": "{{newUuid}}"}, "cookies": bool(number % 2), "steps": steps}
        klaus.write(f"f{number}.yaml", json.dumps(flow))
    klaus.write("even.bin", bytes([255, 0, 0]))
    klaus.write("rows.csv", "row,key\nplain é,canary/one\nother,canary two\n")
    run, env = ["run", ".", "--data", "rows.csv"], {"HIDDEN": 'canary"&é'}
    recorded = klaus.run(*run, "--record", "tape", env=env)
    server.stop()
    api.stop()
    assert {"passed", "failed"} <= set(recorded.statuses)
    for jobs in (1, 4):
        replayed = klaus.run(*run, "--replay", "tape", "--jobs", jobs, env=env)
        assert named_statuses(replayed) == named_statuses(recorded)
        assert "no recorded response" not in replayed.stdout
    tape = klaus.read("tape/cassette.jsonl")
    assert [secret for secret in ["canary", *moody.issued] if str(secret) in tape] == []
    assert all(
        json.loads(line["bodyText"]) for line in cassette(klaus) if "json" in line["headers"].get("content-type", "")
    )


def test_an_env_value_is_restored_from_the_environment_at_replay(klaus, serve):
    server = serve(
        lambda request: (200, {}, {"stars": "**", "echo": f"*{request.query['v']}*", "n": int(request.query["n"])})
    )
    steps = """
        - name: s
          request: {method: GET, url: $URL, query: {v: "{{env.V}}", n: "{{env.N}}"}}
          assert: {body: [{path: $.echo, equals: "*{{env.V}}*"}, {path: $.n, equals: "{{env.N | number}}"}]}
    """
    write_flow(klaus, server.url, steps)
    assert klaus.run("run", "flow.yaml", "--record", "tape", env={"V": "first", "N": "4711"}).code == 0
    assert json.loads(cassette(klaus)[0]["bodyText"]) == {"stars": "**", "echo": "*****", "n": "***"}
    assert klaus.run("run", "flow.yaml", "--replay", "tape", env={"V": "second", "N": "90210"}).code == 0


def test_a_recorded_verdict_does_not_outlive_an_edit(klaus, serve):
    steps = "- {name: s, request: {method: GET, url: $URL}, assert: {body: [{path: $, subset: {ok: true}}]}}"
    write_flow(klaus, serve(always({"token": "abcdefgh1", "ok": True})).url, steps)
    assert klaus.run("run", "flow.yaml", "--record", "tape").code == 0
    tape, flow = klaus.read("tape/cassette.jsonl"), klaus.read("flow.yaml")
    klaus.write("flow.yaml", flow.replace("ok: true", "ok: false"))
    assert klaus.run("run", "flow.yaml", "--replay", "tape").code == 4
    klaus.write("flow.yaml", flow)
    klaus.write("tape/cassette.jsonl", tape.replace('ok\\": true', 'ok\\": false').replace('ok\\":true', 'ok\\":false'))
    assert klaus.run("run", "flow.yaml", "--replay", "tape").code == 4


def test_recording_again_changes_only_what_changed(klaus, serve):
    calls = itertools.count()
    server = serve(
        lambda request: (200, {"Date": f"day {next(calls)}"}, {"n": next(calls) if request.path == "/b" else 0})
    )
    for name in "abc":
        write_flow(klaus, server.url, f"- {{name: s, request: {{method: GET, url: $URL/{name}}}}}", f"{name}.yaml")
    klaus.run("run", "a.yaml", "b.yaml", "c.yaml", "--record", "tape")
    klaus.write("tape/cassette.jsonl", klaus.read("tape/cassette.jsonl") + '{"v":2,"from":"a later release"}\n')
    before = klaus.read("tape/cassette.jsonl").split("\n")
    klaus.run("run", "b.yaml", "a.yaml", "--record", "tape")
    after = klaus.read("tape/cassette.jsonl").split("\n")
    assert [old == new for old, new in zip(before, after)] == [True, False, True, True, True]
    server.stop()
    assert klaus.run("run", "a.yaml", "--record", "tape").code == 3
    assert klaus.read("tape/cassette.jsonl").split("\n") == after


def test_a_miss_names_the_nearest_request_and_a_damaged_line_its_number(klaus, serve):
    server = serve(echo)
    write_flow(klaus, server.url, '- {name: s, request: {method: PUT, url: "$URL/{{p}}", body: "{{b}}"}}')

    def run(mode, path, body):
        return klaus.run("run", "flow.yaml", mode, "tape", "--var", f"p={path}", "--var", f"b={body}")

    run("--record", "users/1", "x")
    assert f'the nearest is "PUT {server.url}/users/1"' in steps_of(run("--replay", "users/2", "x"))[0]["error"]
    assert "another body" in steps_of(run("--replay", "users/1", "y"))[0]["error"]
    klaus.write("tape/cassette.jsonl", klaus.read("tape/cassette.jsonl") + '{"v":1,"meth')
    damaged = run("--replay", "users/1", "x")
    assert (damaged.code, "tape/cassette.jsonl:2" in damaged.stderr.replace("\\", "/")) == (2, True)


def replay_with_edited_webhook(klaus, first_message):
    call = '{name: call, request: {method: POST, url: "{{hook}}", body: {a: 1}}}'
    write_flow(klaus, "", f"- {{name: s, listen: {{as: hook}}, during: [{call}]}}")
    assert klaus.run("run", "flow.yaml", "--record", "tape").code == 0
    entries = sorted(cassette(klaus), key=lambda entry: "messages" not in entry)
    entries[0]["messages"][0] = first_message
    klaus.write("tape/cassette.jsonl", "".join(f"{json.dumps(entry)}\n" for entry in entries))
    return klaus.run("run", "flow.yaml", "--replay", "tape")


@pytest.mark.parametrize("message", [1, {}, {"data": 1}, {"data": "{}", "event": 1}, {"data": "{}", "atMs": "x"}])
def test_a_damaged_message_names_its_line(klaus, message):
    result = replay_with_edited_webhook(klaus, message)
    assert (result.code, "cassette.jsonl:1" in result.stderr) == (2, True)


@pytest.mark.parametrize("headers", ['{"x-n": 5}', "[]", "{"])
def test_damaged_headers_of_a_webhook_are_an_error_of_its_step(klaus, headers):
    result = replay_with_edited_webhook(klaus, {"data": headers, "event": "POST"})
    assert "headers for this webhook" in steps_of(result)[-1]["error"]


STORED_V1 = r"""{"v":1,"method":"GET","url":"http://127.0.0.1:1/old?token=abc","status":200,"headers":{"content-type":"text/plain; charset=latin-1"},"bodyText":"é"}
{"v":1,"method":"POST","url":"http://127.0.0.1:1/u-1","status":200,"headers":{"content-type":"application/json"},"bodyText":"{\"v\":\"***\"}","bodyHash":"2d711642b726b044","restore":[{"in":"bodyText","stars":0,"from":"env.V"}],"flow":"flow.yaml","generated":{"newUuid":["u-1"]}}
{"v":1,"method":"WS","url":"ws://127.0.0.1:1/","status":101,"headers":{},"bodyText":"","elapsedMs":2.0,"messages":[{"data":"hi","atMs":1.0},{"base64":"/wA="}],"sent":["2d711642b726b044"],"ended":true,"close":[4401,"no"],"flow":"flow.yaml"}
"""  # noqa: E501


def test_stored_cassettes_of_version_1_replay(klaus):
    klaus.write("tape/cassette.jsonl", STORED_V1)
    steps = """
        - {name: old, request: {method: GET, url: "$URL/old?token=abc"}, assert: {bodyText: {equals: é}}}
        - name: new
          request: {method: POST, url: "$URL/{{newUuid}}", body: x}
          assert: {body: [{path: $.v, equals: "{{env.V}}"}]}
        - name: ws
          ws: {url: "ws://127.0.0.1:1/", send: [x]}
          assert: {messages: [{index: 1, equals: /wA=}], close: {code: 4401}, duration: {maxMs: 60000}}
    """
    write_flow(klaus, "http://127.0.0.1:1", steps)
    assert klaus.run("run", "flow.yaml", "--replay", "tape", env={"V": "lilac"}).statuses == ["passed"] * 3


def test_a_cookie_value_that_the_flow_also_writes_replays(klaus, serve):
    steps = """
        - {name: a, request: {method: GET, url: $URL/login}}
        - {name: b, request: {method: PUT, url: $URL/orgs/acme-corp, body: {name: acme-corp}}}
    """
    write_flow(klaus, serve(always("", headers={"Set-Cookie": "session=acme-corp"})).url, steps)
    assert [klaus.run("run", "flow.yaml", mode, "tape").code for mode in ("--record", "--replay")] == [0, 0]
    assert "acme-corp" not in klaus.read("tape/cassette.jsonl")


def test_a_replay_needs_neither_the_real_password_nor_the_certificates(klaus, serve):
    klaus.write("environments/ci.yaml", "$tls: {cert: gone.pem}")
    write_flow(
        klaus, serve(echo).url, '- {name: s, request: {method: GET, url: $URL/admin/, auth: {bearer: "{{env.PW}}"}}}'
    )
    assert klaus.run("run", "flow.yaml", "--record", "tape", env={"PW": "the real one"}).code == 0
    assert klaus.run("run", "flow.yaml", "--replay", "tape", "-e", "ci", env={"PW": "admin"}).code == 0


def test_a_first_recording_of_a_dead_server_replays_its_error(klaus, serve):
    server = serve(echo)
    server.stop()
    write_flow(klaus, server.url, "- {name: s, request: {method: GET, url: $URL}}")
    recorded, replayed = (klaus.run("run", "flow.yaml", mode, "tape") for mode in ("--record", "--replay"))
    assert steps_of(replayed)[0]["error"] == steps_of(recorded)[0]["error"]


def test_a_download_too_large_for_a_cassette_is_refused(klaus, serve):
    write_flow(klaus, serve(always(bytes(33 * 2**20))).url, "- {name: s, request: {method: GET, url: $URL, saveTo: a}}")
    assert "limit of 32 MiB" in steps_of(klaus.run("run", "flow.yaml", "--record", "tape"))[0]["error"]


def record_and_replay(klaus, env=None, replay_env=None):
    recorded = klaus.run("run", "flow.yaml", "--record", "tape", env=env)
    return recorded.statuses, klaus.run("run", "flow.yaml", "--replay", "tape", env=replay_env or env).statuses


def test_checks_on_different_secrets_keep_their_own_verdicts(klaus, serve):
    steps = """
        - {name: a, request: &login {method: POST, url: $URL/login}, capture: {one: $.token}}
        - {name: b, request: *login, capture: {two: $.token}}
        - name: c
          request: {method: POST, url: $URL/echo, body: {token: "{{one}}"}}
          assert: {body: [{path: $.json.token, notEquals: "{{one}}"}, {path: $.json.token, notEquals: "{{two}}"}]}
    """
    write_flow(klaus, serve(Moody()).url, steps)
    assert record_and_replay(klaus) == (["passed", "passed", "failed"],) * 2


@pytest.mark.parametrize(("file", "edit"), [("part.json", '{"required": ["gone"]}'), ("want.json", "[]")])
def test_a_recorded_verdict_does_not_outlive_an_edit_of_a_file(klaus, serve, file, edit):
    for name, text in (("schema.json", '{"$ref": "part.json"}'), ("part.json", "{}"), ("want.json", "{}")):
        klaus.write(name, text)
    checks = "{bodySchemaFile: schema.json, bodyBytes: {equalsFile: want.json}}"
    server = serve(always({}, headers={"Set-Cookie": "sid=abcdefgh1"}))
    write_flow(klaus, server.url, f"- {{name: s, request: {{method: GET, url: $URL}}, assert: {checks}}}")
    assert record_and_replay(klaus) == (["passed"],) * 2
    klaus.write(file, edit)
    assert klaus.run("run", "flow.yaml", "--replay", "tape").code == 4


def test_a_short_value_under_a_credentials_name_still_steers_the_flow(klaus, serve):
    steps = """
        - {name: a, request: {method: GET, url: $URL}, capture: {t: $.token}}
        - {name: b, request: {method: GET, url: "$URL/price/{{t}}"}}
        - {name: c, if: captures.t == USDC, request: {method: GET, url: $URL}, assert: {status: 500}}
    """
    write_flow(klaus, serve(always({"token": "USDC"})).url, steps)
    assert record_and_replay(klaus) == (["passed", "passed", "failed"],) * 2


def test_any_dummy_values_do_for_a_replay(klaus, serve):
    steps = """
        - name: s
          request: {method: POST, url: $URL/latest, body: [latest, "{{env.A}}", "{{env.B}}"]}
          assert: {body: [{path: "$.json[1:]", equals: ["{{env.A}}", "{{env.B}}"]}]}
    """
    write_flow(klaus, serve(echo).url, steps)
    assert (
        record_and_replay(klaus, {"A": "kim-real", "B": "acme-real"}, {"A": "test", "B": "test"}) == (["passed"],) * 2
    )


def test_needed_flows_keep_their_secrets_apart(klaus, serve):
    server = serve(always({"seen": "password-of-a"}))
    for name in "ab":
        steps = f'- {{name: s, request: {{method: POST, url: $URL, body: {{password: "{{{{{name}}}}}"}}}}}}'
        write_flow(klaus, server.url, steps, f"{name}.yaml")
    klaus.write("environments/e.yaml", "{a: password-of-a, b: password-of-b}")
    steps = '- {name: s, request: {method: GET, url: $URL}, assert: {body: [{path: $.seen, equals: "{{a}}"}]}}'
    write_flow(klaus, server.url, steps, head="env: e\nneeds: [a.yaml, b.yaml]")
    assert record_and_replay(klaus) == (["passed"] * 3,) * 2


def test_listening_past_what_was_recorded_is_a_miss(klaus, serve):
    steps = "- {name: s, request: {method: GET, url: '$URL/events?q=x'}, sse: {maxEvents: 2}}"
    write_flow(klaus, serve(Moody()).url, steps)
    assert record_and_replay(klaus) == (["passed"],) * 2
    klaus.write("flow.yaml", klaus.read("flow.yaml").replace("maxEvents: 2", "maxEvents: 9"))
    assert klaus.run("run", "flow.yaml", "--replay", "tape").code == 3


def test_a_flow_replays_alone_although_another_fetched_their_token(klaus, serve):
    server = serve(lambda request: (200, {}, {"access_token": "t-12345678"} if request.path == "/token" else {"n": 1}))
    auth = "{oauth2: {tokenUrl: $URL/token, clientId: a, clientSecret: b}}"
    for name in "ab":
        step = f"- {{name: s, request: {{method: POST, url: $URL/{name}, auth: {auth}}}, capture: {{n: $.n}}}}"
        write_flow(klaus, server.url, step, f"{name}.yaml")
    assert klaus.run("run", "a.yaml", "b.yaml", "--record", "tape").code == 0
    assert [klaus.run("run", *files, "--replay", "tape").code for files in (["b.yaml"], ["b.yaml", "a.yaml"])] == [0, 0]


@pytest.mark.parametrize("changed", ['"1"', "0"])
def test_a_changed_value_is_a_miss(klaus, serve, changed):
    request = '{method: PUT, url: $URL, headers: {Cookie: "a=1; b=0"}, body: ["{{n | raw}}"]}'
    write_flow(klaus, serve(echo).url, f"- {{name: s, request: {request}}}")
    for row, mode, code in (("1", "--record", 0), (changed, "--replay", 3)):
        klaus.write("rows.json", f'[{{"n": {row}}}]')
        assert klaus.run("run", "flow.yaml", "--data", "rows.json", mode, "tape").code == code


@pytest.mark.parametrize("token", ["USDC", "a-long-token-1"])
def test_a_condition_on_a_needed_flows_token_repeats(klaus, serve, token):
    server = serve(always({"token": token}))
    write_flow(klaus, server.url, "- {name: s, request: {method: GET, url: $URL}, capture: {t: $.token}}", "lib.yaml")
    steps = f"- {{name: s, if: captures.t == {token}, request: {{method: GET, url: $URL}}, assert: {{status: 500}}}}"
    write_flow(klaus, server.url, steps, head="needs: [lib.yaml]")
    assert record_and_replay(klaus) == (["passed", "failed"],) * 2


def test_a_short_token_that_the_flow_does_not_use_stays_out_of_the_cassette(klaus, serve):
    steps = "- {name: s, request: {method: GET, url: $URL}, capture: {t: $.token}}"
    write_flow(klaus, serve(always({"token": "q7xz9"})).url, steps)
    assert record_and_replay(klaus) == (["passed"],) * 2
    assert "q7xz9" not in klaus.read("tape/cassette.jsonl")
