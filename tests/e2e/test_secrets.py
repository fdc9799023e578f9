"""A canary from every source of secrets, and a search for it in everything that klaus writes."""

import base64
import json

import pytest
from support.canaries import GIVEN, assert_no_canary, handler, plant
from support.flows import always, echo, everything_written, steps_of, write_flow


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
    assert_no_canary(written)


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
    klaus.write(
        "flow.yaml",
        "name: a\nsteps: [{name: s, request: {url: 'http://h', auth: Bearer canary3, body: {password: canary1}}}]",
    )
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


@pytest.mark.parametrize(
    ("head", "step", "arguments"),
    [
        ("", "", ["--var", "botToken=canary-1"]),
        ("", "", ["--data", "rows.json"]),
        ("env: e", "", []),
        ("vars: {botToken: canary-1}", "", []),
        ("", "with: {botToken: canary-1},", []),
        ("", "forEach: {in: [canary-1], as: botToken},", []),
    ],
)
def test_a_variable_with_a_credentials_name_is_secret_whatever_gave_it(klaus, serve, head, step, arguments):
    klaus.write("rows.json", '[{"botToken": "canary-1"}]')
    klaus.write("environments/e.yaml", "botToken: canary-1")
    steps = (
        f'- {{name: s, {step} request: {{method: GET, url: "$URL/bot{{{{botToken}}}}/me"}}, assert: {{status: 201}}}}'
    )
    write_flow(klaus, serve(echo).url, steps, head=head)
    result = klaus.run("run", "flow.yaml", "--record", "out", *arguments, env={"KLAUS_CACHE_DIR": klaus.root / "cache"})
    assert "/bot***/me" in result.stdout
    assert "canary" not in everything_written(klaus, result)


def test_a_value_that_overrides_a_process_variable_is_secret(klaus, serve):
    klaus.write("e.yaml", 'tenant: "{{env.TENANT}}"\nplan: free')
    steps = '- {name: s, request: {method: GET, url: "$URL/{{tenant}}/{{plan}}"}, assert: {status: 201}}'
    write_flow(klaus, serve(echo).url, steps)
    result = klaus.run("run", "flow.yaml", "--env-file", "e.yaml", "--var", "tenant=canary", "--var", "plan=gold")
    assert "/***/gold" in result.stdout
    assert "canary" not in everything_written(klaus, result)


@pytest.mark.parametrize(("path", "capture"), [("login", "t"), ("hello", "token")])
@pytest.mark.parametrize("selected", ["login.yaml", "flow.yaml"])
def test_what_a_login_hands_out_is_secret_whichever_flows_are_selected(klaus, serve, path, capture, selected):
    url = serve(always({"ticket": "canary-ticket", "id": "3f2a9c1e-77b0-4d0e"})).url
    login = f"- {{name: s, request: {{method: POST, url: $URL/{path}}}, capture: {{{capture}: $.ticket, me: $.id}}}}"
    write_flow(klaus, url, login, "login.yaml")
    write_flow(klaus, url, "- {name: s, request: {method: GET, url: $URL}}", head="needs: [login.yaml]")
    written = everything_written(klaus, klaus.run("run", selected))
    assert ("canary" in written, "3f2a9c1e-77b0-4d0e" in written) == (False, True)


@pytest.mark.parametrize(
    "check",
    [
        "{path: '$.users[*].password', equals: []}",
        "{path: $..password, each: {equals: x}}",
        "{path: '$.users[0].*', includes: x}",
        "{path: '$.users[0].*', each: {equals: kim}}",
        "{path: $.users, some: {path: $.password, equals: x}}",
        "{path: '$.users[0].password', via: upper, equals: x}",
    ],
)
def test_a_failed_check_on_a_wildcard_does_not_show_a_short_password(klaus, serve, check):
    url = serve(always({"users": [{"name": "kim", "password": "q7x"}]})).url
    write_flow(klaus, url, f"- {{name: s, request: {{method: GET, url: $URL}}, assert: {{body: [{check}]}}}}")
    result = klaus.run("run", "flow.yaml")
    assert result.code == 4
    assert "q7x" not in everything_written(klaus, result).lower()


def test_masking_does_no_damage(klaus, serve):
    def answer(request):
        if request.path == "/events":
            return 200, {"Content-Type": "text/event-stream"}, "data: 1\n\n"
        body = {"plan": "enterprise", "currency": {"token": "USDC"}, "authentication": "required"}
        return 200, {"Set-Cookie": "plan=enterprise; Path=/"}, body

    steps = """
        - {name: a, request: {method: GET, url: $URL}, assert: {body: [{path: $.currency.token, equals: USDC}]}}
        - {name: b, request: {method: GET, url: "$URL/events?{{env.X}}"}, sse: {}, assert: {eventCount: {equals: 2}}}
    """
    write_flow(klaus, serve(answer).url, steps)
    assert klaus.run("run", "flow.yaml", "--record", "tape", env={"X": "Count"}).code == 4
    first, second = klaus.history()
    body = {"plan": "enterprise", "currency": {"token": "USDC"}, "authentication": "required"}
    assert (
        first["response"]["body"]
        == json.loads(json.loads(klaus.read("tape/cassette.jsonl").split("\n")[0])["bodyText"])
        == body
    )
    assert first["assertions"][0]["actual"] == "USDC"
    assert second["assertions"][0]["kind"] == "eventCount.equals"


@pytest.mark.parametrize(
    "line",
    [
        'password: "$canary99"',
        "password: !canary",
        "password: *canary",
        "password: canary, with a comma canary",
        'auth: {basic: "kim:canary"}',
        "auth: {basic: kim:canary}",
        "auth: {digest: canary}",
        "url: http://kim:can/ary#canary@h/\n      url: again",
        "headers: {X-Admin-Key: canary",
    ],
)
def test_no_load_error_quotes_what_could_be_a_credential(klaus, line):
    klaus.write("flow.yaml", f"name: a\nsteps:\n  - name: s\n    request:\n      method: GET\n      {line}\n")
    results = [klaus.run("validate", "flow.yaml", form) for form in ("--text", "--json")]
    assert [result.code for result in results] == [2, 2]
    assert "canary" not in "".join(result.stdout + result.stderr for result in results)


def test_what_filters_and_set_make_of_a_secret(klaus, serve):
    claims = base64.urlsafe_b64encode(b'{"sub":"kim-readable"}').decode().rstrip("=")
    issued = {"jwt": f"eyJhbGciOiJIUzI1NiJ9.{claims}.canarySignature", "link": "http://h/readable?token=canary-1234"}
    steps = """
        - name: a
          request: {method: GET, url: $URL}
          capture: {j: $.jwt, link: $.link, cut: {path: $.jwt, regex: "(cana.+)"}}
        - name: b
          set:
            who: "{{j | jwt | path('$.sub')}}"
            loud: "{{env.X | upper}}"
            half: "{{env.X | split(':') | path('$[1]')}}"
            copy: "{{cut}}"
            page: "{{link | regex('h/(\\\\w+)')}}"
        - {name: c, assert: {values: [{value: "{{loud}} {{half}} {{who}} {{page}}", equals: x}]}}
    """
    write_flow(klaus, serve(always(issued)).url, steps)
    results = [klaus.run("run", "flow.yaml", mode, "out", env={"X": "one:canary"}) for mode in ("--record", "--replay")]
    assert [steps_of(result)[2]["assertions"][0]["actual"] for result in results] == [
        "*** *** kim-readable readable"
    ] * 2
    assert "canary" not in everything_written(klaus, *results).lower()


@pytest.mark.parametrize("command", [["run"], ["run", "--jobs", "2"], ["load", "--iterations", "1"]])
def test_a_capture_is_secret_if_a_flow_that_is_not_selected_sends_it(klaus, serve, command):
    url = serve(always({"a": "canary-handle", "b": "plain-cursor"})).url
    grant = """
        - {name: s, request: {method: GET, url: $URL/grant}, capture: {handle: $.a, cursor: $.b}}
        - {name: t, request: {method: GET, url: "$URL/{{handle}}/{{cursor}}"}, assert: {status: 404}}
    """
    write_flow(klaus, url, grant, "grant.yaml")
    use = '- {name: s, request: {method: GET, url: $URL, auth: {bearer: "{{handle}}"}}}'
    write_flow(klaus, url, use, head="needs: [grant.yaml]")
    written = everything_written(klaus, klaus.run(*command, "grant.yaml"))
    assert ("canary" in written, "plain-cursor" in written) == (False, True)


@pytest.mark.parametrize(
    ("body", "check"),
    [
        ("<u><name>kim</name><password>q7x</password></u>", "{xpath: /u, equals: x}"),
        ("<u><name>kim</name><password>q7x</password></u>", "{xpath: 'normalize-space(/u)', contains: kim}"),
        ("<u><name>kim</name><password>q7x</password></u>", "{xpath: //*, includes: x}"),
        ({"name": "kim", "password": "q7x"}, """{path: $.*, via: "join(',')", equals: x}"""),
        (f"<u>kim{''.join(f'<password>q7x{n}</password>' for n in range(300))}</u>", "{xpath: /u, equals: x}"),
        ({"name": "kim" * 1000, "password": "q7x"}, """{path: $.*, via: "join(',')", equals: x}"""),
    ],
)
def test_a_text_that_a_check_puts_together_does_not_show_a_short_password(klaus, serve, body, check):
    step = f"- {{name: s, request: {{method: GET, url: $URL}}, assert: {{body: [{check}]}}}}"
    headers = {"Content-Type": "text/xml"} if isinstance(body, str) else {}
    write_flow(klaus, serve(always(body, 200, headers)).url, step)
    klaus.run("run", "flow.yaml")
    outcomes = json.dumps(klaus.history()[0]["assertions"])
    assert ("q7x" in outcomes, "kim" in outcomes) == (False, True)


def test_a_capture_that_takes_in_a_short_password_is_secret(klaus, serve):
    url = serve(always("<u><name>kim</name><password>q7x</password></u>", 200, {"Content-Type": "text/xml"})).url
    steps = """
        - {name: a, request: {method: GET, url: $URL}, capture: {all: {xpath: /u}, who: {xpath: //name}}}
        - {name: b, request: {method: GET, url: "$URL/{{who}}/{{all}}"}}
    """
    write_flow(klaus, url, steps)
    assert [klaus.run("run", "flow.yaml", mode, "tape").code for mode in ("--record", "--replay")] == [0, 0]
    assert klaus.history()[1]["request"]["url"] == f"{url}/kim/***"
    assert "q7x" not in klaus.read("tape/cassette.jsonl")


def test_a_short_password_does_not_star_out_the_values_beside_it(klaus, serve):
    check = "{path: $.role, equals: a-user}"
    step = f"- {{name: s, request: {{method: GET, url: $URL}}, assert: {{body: [{check}]}}}}"
    write_flow(klaus, serve(always({"password": "a", "role": "admin"})).url, step)
    assert 'expected "a-user" but got "admin"' in klaus.run("run", "flow.yaml", "--text").stdout


@pytest.mark.parametrize(("source", "used"), [("$.user.password", "x"), ("$.user", "x.name")])
def test_a_short_password_that_was_captured_reaches_no_cassette(klaus, serve, source, used):
    url = serve(always({"user": {"name": "kim", "password": "q7x9z"}, "old": [{"password": "w3k"}]})).url
    first = f"- {{name: a, request: {{method: GET, url: $URL}}, capture: {{x: {source}, old: $.old}}}}\n"
    second = f'- {{name: b, request: {{method: GET, url: "$URL/?q={{{{{used}}}}}&n={{{{old | length}}}}"}}}}'
    write_flow(klaus, url, first + second)
    write_flow(klaus, url, "- {name: a, request: {method: GET, url: $URL}}", "other.yaml")
    result = klaus.run("run", "flow.yaml", "other.yaml", "--record", "tape")
    written = everything_written(klaus, result) + klaus.read("tape/cassette.jsonl")
    assert (result.code, "q7x9z" in written, "w3k" in written) == (0, False, False)
    assert klaus.run("run", "flow.yaml", "other.yaml", "--replay", "tape").code == 0


def test_words_that_stand_near_credentials_stay_readable(klaus, serve):
    plain = {"about": "Basic training2024", "sku": "sk-2024-summer-collection-blue", "name": "is required"}
    plain.update(PWD="/home/kim", ski_pass="weekly")
    url = serve(always({"plain": plain, "errors": {"password": "is required"}})).url
    write_flow(klaus, url, "- {name: s, request: {method: GET, url: $URL}}")
    klaus.run("run", "flow.yaml")
    assert klaus.history()[0]["response"]["body"]["plain"] == plain


def test_a_count_that_passes_does_not_show_the_password_that_it_looks_for(klaus, serve):
    server = serve(lambda request: (200, {"Content-Type": "text/event-stream"}, 'data: {"n":1}\n\n'))
    check = "events: [{path: $.password, equals: zq81x, count: 0}]"
    write_flow(klaus, server.url, f"- {{name: s, request: {{method: GET, url: $URL}}, sse: {{}}, assert: {{{check}}}}}")
    assert klaus.run("run", "flow.yaml").statuses == ["passed"]
    assert "zq81x" not in str(klaus.history())


@pytest.mark.parametrize("repeats", [1, 100, 40_000], ids=["small", "large", "over a megabyte"])
def test_a_text_body_of_any_size_reaches_history_whole_but_for_its_secrets(klaus, serve, repeats):
    filler = 'a "quoted" \\ line\twith é and 😀\r\n' * repeats
    page = filler + '<input name="password" value="{}"> {} ' + filler
    server = serve(always(page.format("typed-into-a-form", 'from"the\\process'), headers={"Content-Type": "text/html"}))
    write_flow(klaus, server.url, '- {name: s, request: {method: POST, url: $URL, body: "{{env.GIVEN}}"}}')
    assert klaus.run("run", "flow.yaml", env={"GIVEN": 'from"the\\process'}).code == 0
    assert [line["response"]["body"] for line in klaus.history()] == [page.format("***", "***")]


@pytest.mark.parametrize("padding", ["", "x y " * 500], ids=["small", "large"])
def test_a_long_stream_reaches_history_whole_but_for_its_secrets(klaus, serve, padding):
    data = [f'{{"n": {n}, "echo": "{padding}issued-0123456789"}}' for n in range(300)]
    data.append('{"token": "issued-0123456789"}')
    server = serve(always("".join(f"data: {each}\n\n" for each in data), headers={"Content-Type": "text/event-stream"}))
    write_flow(klaus, server.url, "- {name: s, request: {method: GET, url: $URL}, sse: {maxEvents: 999}}")
    for tape in ("--record", "--replay"):
        assert klaus.run("run", "flow.yaml", tape, "tape").code == 0
        line = klaus.history()[-1]
        assert line["events"] == [{"data": each.replace("issued-0123456789", "***")} for each in data]
        assert len(line["timeline"]["received"]) == len(data)


def test_a_text_of_megabytes_reaches_history_and_a_cassette_whole_but_for_its_secrets(klaus, serve):
    page = 'a "quoted" line, caf\u00e9\n' * 100_000 + "the key is canary&1"
    server = serve(always(page, headers={"Content-Type": "text/plain"}))
    step = "{name: s, request: {method: PUT, url: $URL, body: '{{env.V}}'}, assert: {bodyText: {contains: the key}}}"
    write_flow(klaus, server.url, f"- {step}")
    for options in (["--record", "out/tape", "--verbose"], ["--replay", "out/tape"]):
        result = klaus.run("run", "flow.yaml", *options, env={"V": "canary&1"})
        assert result.code == 0, result
        is_whole = klaus.history()[-1]["response"]["body"] == page.replace("canary&1", "***")
        assert is_whole
        assert "anary" not in everything_written(klaus, result)


def test_a_filter_on_a_secret_that_the_step_before_showed_gives_a_secret(klaus, serve):
    server = serve(always({"apiKey": "issued-0123456789", "id": "issued-0123456789"}))
    steps = """
        - {name: a, request: {method: GET, url: $URL}, capture: {id: $.id}}
        - {name: b, request: {method: GET, url: "$URL/{{id | upper}}"}}
    """
    write_flow(klaus, server.url, steps)
    result = klaus.run("run", "flow.yaml")
    assert (result.code, server.requests[1].path) == (0, "/ISSUED-0123456789")
    assert "ISSUED-0123456789" not in everything_written(klaus, result)


@pytest.mark.parametrize("padding", ["", "lorem,ipsum\n" * 200], ids=["small", "large"])
@pytest.mark.parametrize(
    "page", ["\nuser,password\nkim,Zq8wX3mK9pL2\n", "private_key='Ab7cD9eF1gH3\nZq8wX3mK9pL2'\n"], ids=["CSV", "lines"]
)
def test_a_text_body_is_masked_alike_in_history_and_in_a_cassette(klaus, serve, page, padding):
    server = serve(always(page + padding, headers={"Content-Type": "text/plain"}))
    write_flow(klaus, server.url, "- {name: s, request: {method: GET, url: $URL}}")
    result = klaus.run("run", "flow.yaml", "--record", "out/tape")
    assert (result.code, "***" in klaus.history()[0]["response"]["body"]) == (0, True)
    assert "Zq8wX3mK9pL2" not in everything_written(klaus, result)


def test_a_short_password_is_masked_in_the_checks_of_its_own_step_and_not_of_the_one_before(klaus, serve):
    steps = """
        - {name: a, request: {method: GET, url: $URL}, assert: {body: [{path: $.word, equals: abc}]}}
        - name: b
          request: {method: GET, url: $URL, auth: {basic: {username: kim, password: abc}}}
          assert: {body: [{path: $.word, equals: abc}]}
    """
    write_flow(klaus, serve(always({"word": "abc"})).url, steps)
    assert klaus.run("run", "flow.yaml").code == 0
    assert [line["assertions"][0]["expected"] for line in klaus.history()] == ["abc", "***"]


def test_a_secret_is_masked_as_a_key_of_a_large_body_even_if_klaus_has_such_a_key(klaus, serve):
    server = serve(always({"status": 1, "padding": "x" * 3000}))
    write_flow(klaus, server.url, '- {name: s, request: {method: POST, url: $URL, body: "{{env.GIVEN}}"}}')
    assert klaus.run("run", "flow.yaml", env={"GIVEN": "status"}).code == 0
    response = klaus.history()[0]["response"]
    assert (response["status"], list(response["body"])) == (200, ["***", "padding"])
