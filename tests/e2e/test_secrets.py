"""A canary from every source of secrets, and a search for it in everything that klaus writes."""

import base64
import hashlib

from support.flows import echo, everything_written, steps_of, write_flow

# Each holds the word that is searched for, so that a cut or re-encoded copy is found too.
GIVEN = {"FROM_OS": "canary os/1é", "IN_ENVIRONMENT": "canary-2", "UNUSED_YET": "canary-3"}
HEAD = """
    env: dev
    cookies: true
    vars: {header: "Key {{from_vars}}"}
"""
STEPS = """
    - name: login
      request: {method: POST, url: $URL/login, form: {user: kim, password: "{{from_flag}}"}}
      capture: {ticket: $.ticket, marked: {path: $.other, secret: true}}
    - name: everywhere
      request:
        method: POST
        url: "http://kim:{{from_row}}@$HOST/echo/{{env.FROM_OS}}/{{marked}}"
        query: {api_key: "{{in_query}}", note: "{{from_environment}}"}
        headers: {X-Api-Key: "{{ticket}}", X-Auth-Token: "{{header}}", X-Hash: "{{env.FROM_OS | sha256}}"}
        body: {nested: [{client_secret: "{{in_body}}"}], again: "{{ticket}} {{from_flag}} {{from_vars}}"}
      assert: {body: [{path: $, equals: {}}], bodyText: {contains: nothing}}
      continueOnError: true
    - name: oauth
      request:
        method: GET
        url: $URL/echo
        auth: {oauth2: {tokenUrl: $URL/token, clientId: ci, clientSecret: "{{client}}"}}
      assert: {bodyText: {equals: x}}
      continueOnError: true
    - name: stream
      request: {method: GET, url: $URL/events}
      sse: {}
      assert: {events: [{index: 0, equals: x}]}
      continueOnError: true
    - {name: refused, request: {method: GET, url: "ftp://{{env.UNUSED_YET}}"}}
"""


def handler(request):
    if request.path == "/login":
        body = {"ticket": "canary-ticket", "other": "canary-marked", "refresh_token": "canary-refresh", "x": "canary-3"}
        return 200, {"Set-Cookie": "sid=canary-cookie; HttpOnly"}, body
    if request.path == "/token":
        return 200, {}, {"access_token": "canary-access", "token_type": "Bearer"}
    if request.path == "/events":
        return 200, {"Content-Type": "text/event-stream"}, 'data: {"token":"canary-event","was":"canary-refresh"}\n\n'
    return echo(request)


def plant(klaus, server):
    write_flow(klaus, server.url, STEPS.replace("$HOST", server.url[7:]), head=HEAD)
    klaus.write(
        "environments/dev.yaml", "from_environment: '{{env.IN_ENVIRONMENT}}'\nin_query: canary-4\nclient: canary-5\n"
    )
    klaus.write("rows.json", '[{"from_row": "canary-6", "in_body": "canary-7"}]')
    return ["run", "flow.yaml", "--data", "rows.json", "--var", "from_flag=canary-8", "--var", "from_vars=canary-9"]


def test_no_canary_reaches_any_output_or_file(klaus, serve):
    server = serve(handler)
    run = plant(klaus, server)
    reports = ["--report", "junit,tap,html", *(word for name in "abc" for word in ("--report-file", f"out/{name}"))]
    results = [
        klaus.run(*run, *reports, "--record", "out/tape", "--verbose", env=GIVEN),
        klaus.run(*run, "--text", "--replay", "out/tape", env=GIVEN),
        klaus.run("history", "--fields", "request,response,assertions,events,error"),
        klaus.run("history", "show", "last", "--curl"),
    ]
    assert results[0].statuses == ["passed", "failed", "failed", "failed", "error"]
    assert "1 passed, 3 failed, 1 error" in results[1].stdout
    sent = server.requests[1]
    assert (sent.headers["X-Api-Key"], sent.headers["Cookie"]) == ("canary-ticket", "sid=canary-cookie")
    written = everything_written(klaus, *results)
    assert "Bearer ***" in written
    assert "sid=***" in written
    derived = [hashlib.sha256(GIVEN["FROM_OS"].encode()).hexdigest(), base64.b64encode(b"kim:canary-6").decode()]
    for canary in ["canary", *derived, base64.b64encode(b"ci:canary-5").decode()]:
        assert canary not in written, written[max(0, written.find(canary) - 200) :][:400]


def test_no_mask_unmasks_stdout_alone(klaus, serve):
    result = klaus.run(*plant(klaus, serve(handler)), "--no-mask", "--verbose", env=GIVEN)
    assert "canary-ticket" in result.stdout
    assert "canary" not in result.stderr + everything_written(klaus)


def test_an_assertion_does_not_repeat_a_short_credential(klaus, serve):
    server = serve(lambda request: (200, {"Set-Cookie": "pin=q7x"}, {"user": {"password": "z9y"}}))
    steps = """
        - name: passes
          request: &get {method: GET, url: $URL}
          assert: {body: [{path: $.user.password, regex: ^z}], cookies: [{name: pin, startsWith: q}]}
        - name: fails
          request: *get
          assert:
            headers: [{name: Set-Cookie, contains: Secure}]
            body: [{path: "$.user['password']", equals: a}, {path: $.user, equals: {password: b}}]
    """
    write_flow(klaus, server.url, steps)
    results = [klaus.run("run", "flow.yaml"), klaus.run("run", "flow.yaml", "--text")]
    assert results[0].statuses == ["passed", "failed"]
    written = everything_written(klaus, *results)
    assert ("q7x" in written, "z9y" in written) == (False, False), written


def test_a_needed_flows_capture_is_secret_if_a_dependant_uses_it_so(klaus, serve):
    server = serve(lambda request: (200, {}, {"v": "canary-1"}))
    write_flow(klaus, server.url, "- {name: s, request: {method: GET, url: $URL}, capture: {v: $.v}}", "lib.yaml")
    write_flow(
        klaus,
        server.url,
        '- {name: s, request: {method: GET, url: $URL, auth: {bearer: "{{v}}"}}}',
        head="needs: [lib.yaml]",
    )
    assert "canary" not in everything_written(klaus, klaus.run("run", "flow.yaml"))


def test_a_secret_in_a_large_or_binary_body_is_masked(klaus, serve):
    bodies = {
        "/large": ({"Content-Type": "application/json"}, '{"pad": "%s",\n "v": "canary&1"}' % ("x" * 5000)),
        "/escaped": ({"Content-Type": "application/json"}, '{"pad": "%s", "v": "\\u0063anary&1"}' % ("x" * 5000)),
        "/binary": ({"Content-Type": "image/png"}, b"\xff\x00canary&1\xfe"),
    }
    server = serve(lambda request: (200, *bodies[request.path]))
    steps = "".join(
        f'- {{name: {path}, request: {{method: PUT, url: $URL{path}, body: "{{{{env.V}}}}"}}}}\n' for path in bodies
    )
    write_flow(klaus, server.url, steps)
    assert klaus.run("run", "flow.yaml", "--record", "out", env={"V": "canary&1"}).code == 0
    large, escaped, binary = (line["response"] for line in klaus.history())
    assert (large["body"]["v"], escaped["body"]["v"]) == ("***", "***")
    assert base64.b64decode(binary["bodyBase64"]) == b"\xff\x00***\xfe"
    assert "anary" not in everything_written(klaus)


def test_klauss_own_fields_survive_a_secret_that_spells_them(klaus, serve):
    steps = '- {name: s, request: {method: POST, url: $URL, body: "{{env.A}} {{env.B}}"}, assert: {status: 201}}'
    write_flow(klaus, serve(echo).url, steps)
    [step] = steps_of(klaus.run("run", "flow.yaml", env={"A": "status", "B": "false"}))
    assert (step["response"]["status"], step["request"]["body"]) == (200, "*** ***")
    assert (step["assertions"][0]["kind"], step["assertions"][0]["ok"]) == ("status", False)


def test_a_load_error_does_not_quote_a_credential(klaus):
    klaus.write("flow.yaml", "name: a\nsteps: [{name: s, request: {url: 'http://h', body: {password: canary1}}}]")
    klaus.write("e.yaml", "anything: 'canary2\n")
    write_flow(klaus, "http://127.0.0.1:1", "- {name: s, request: {method: GET, url: $URL}}", "good.yaml")
    results = [klaus.run("run", "flow.yaml"), klaus.run("run", "good.yaml", "--env-file", "e.yaml")]
    assert [result.code for result in results] == [2, 2]
    assert "password: *******" in results[0].stderr
    assert "canary" not in results[0].stderr + results[1].stderr


def test_secrets_in_less_obvious_shapes(klaus, serve):
    server = serve(lambda request: (200, {}, {"sid": "canary-1"}) if request.path == "/login" else echo(request))
    steps = """
        - {name: login, request: {method: POST, url: $URL/login}, capture: {login: $}}
        - name: member
          with: {c: "{{login | raw}}"}
          request: {method: GET, url: $URL, auth: {bearer: "{{c.sid}}"}}
        - name: graphql
          request: {url: $URL, graphql: {query: 'mutation { login(password: "{{pw}}") { ok } }'}}
        - name: json
          request: {method: PUT, url: $URL, headers: {Content-Type: application/json}, body: "{{env.ACCOUNT}}"}
        - {name: number, request: {method: PUT, url: $URL, body: ["{{env.PIN | number}}"]}}
        - {name: quote, request: {method: GET, url: "$URL/?password={{quoted}}"}, assert: {status: 201}}
    """
    write_flow(klaus, server.url, steps, "tests/flow.yaml")
    env = {"ACCOUNT": '{"id": "svc", "blob": "canary-2"}', "PIN": "00918273"}
    result = klaus.run("run", "tests", "--record", "out", "--var", "pw=canary-3", "--var", "quoted=a'canary", env=env)
    assert result.statuses == ["passed"] * 5 + ["failed"]
    written = everything_written(klaus, result)
    assert ("canary" in written, "918273" in written) == (False, False), written


def test_a_location_is_not_masked(klaus, serve):
    steps = '- {name: s, request: {method: GET, url: "$URL/{{env.STAGE}}"}, assert: {status: 201}}'
    write_flow(klaus, serve(echo).url, steps, "tests/a.yaml")
    assert "at tests/a.yaml:4" in klaus.run("run", "tests", "--text", env={"STAGE": "test"}).stdout
