"""What a request carries beyond what its step wrote, how its answer is read, and where it may be saved."""

import json

import pytest
from support.flows import always, echo, steps_of, write_flow


def run(klaus, url, steps, *flags):
    write_flow(klaus, url, steps)
    return klaus.run("run", "flow.yaml", *flags)


def test_the_user_agent_can_be_replaced_or_removed(klaus, serve):
    server = serve(echo)
    steps = """
        - {name: a, request: {method: GET, url: $URL}}
        - {name: b, request: {method: GET, url: $URL, headers: {user-agent: mine}}}
        - {name: c, request: {method: POST, url: $URL, headers: {User-Agent: null, Content-Type: null}, body: {a: 1}}}
    """
    run(klaus, server.url, steps)
    version = klaus.run("--version").stdout.split()[-1]
    assert [each.headers.get_all("User-Agent") for each in server.requests] == [[f"klaus/{version}"], ["mine"], None]
    assert "Content-Type" not in server.requests[2].headers


def test_graphql_by_get_goes_in_the_url(klaus, serve):
    server = serve(always({"data": {}}))
    graphql = "{query: 'query Q($a: Int) { b(a: $a) }', variables: {a: 1}, operationName: Q}"
    assert run(klaus, server.url, f"- {{name: a, request: {{method: GET, url: $URL, graphql: {graphql}}}}}").code == 0
    [sent] = server.requests
    assert sent.query == {"query": "query Q($a: Int) { b(a: $a) }", "variables": '{"a":1}', "operationName": "Q"}
    assert (sent.body, sent.headers["Content-Type"]) == (b"", None)
    assert sent.headers["Accept"].startswith("application/graphql-response+json")


def test_a_credential_among_the_variables_of_a_graphql_get_is_masked(klaus, serve):
    graphql = "{query: '{ a }', variables: {password: pl4in-in-the-flow}}"
    steps = f"- {{name: a, request: {{method: GET, url: $URL, graphql: {graphql}}}, assert: {{status: 201}}}}"
    result = run(klaus, serve(echo).url, steps)
    assert (result.code, "pl4in-in-the-flow" in result.stdout + str(klaus.history())) == (4, False)


@pytest.mark.parametrize(
    ("content_type", "read_as", "encoding"),
    [
        ("application/x-amz-json-1.1", None, "utf-8"),
        ("application/vnd.api+json", None, "utf-8"),
        ("text/html", "application/json; charset=gb2312", "gb2312"),
    ],
)
def test_json_under_another_type(klaus, serve, content_type, read_as, encoding):
    server = serve(always('{"a": "中文"}'.encode(encoding), headers={"Content-Type": content_type}))
    request = json.dumps({"method": "GET", "url": "$URL", **({"readAs": read_as} if read_as else {})})
    checks = f"{{body: [{{path: $.a, equals: 中文}}], headers: [{{name: content-type, equals: {content_type}}}]}}"
    steps = f"- {{name: a, request: {request}, assert: {checks}}}"
    assert [run(klaus, server.url, steps, flag, "tape").code for flag in ("--record", "--replay")] == [0, 0]


def test_a_body_file_holds_templates_only_when_asked(klaus, serve):
    server = serve(always(None))
    klaus.write("order.json", '\ufeff{"sku": {{sku | json}},\r\n "n": {{n}}}')
    steps = """
        - {name: a, request: {method: PUT, url: $URL, bodyTemplate: order.json}}
        - {name: b, request: {method: PUT, url: $URL, bodyFile: order.json}}
    """
    run(klaus, server.url, steps, "--var", 'sku=a"b', "--var", "n=2")
    filled, verbatim = server.requests
    assert (filled.body, filled.headers["Content-Type"]) == (b'{"sku": "a\\"b",\r\n "n": 2}', "application/json")
    assert b"{{n}}" in verbatim.body


def test_json_sent_as_text_gets_a_hint(klaus, serve):
    steps = """- {name: a, request: {method: POST, url: $URL/status/415, body: '{"a": 1}'}, assert: {status: 201}}"""
    assert "without a Content-Type" in steps_of(run(klaus, serve(echo).url, steps))[0]["hints"][0]


@pytest.mark.parametrize(("segment", "is_hinted"), [(":id", True), ("{id}", True), ("id:cancel", False)])
def test_a_path_parameter_of_another_tool_gets_a_hint(klaus, serve, segment, is_hinted):
    server = serve(always({}, status=404))
    steps = f"""- {{name: a, request: {{method: GET, url: "$URL/books/{segment}"}}, assert: {{status: 200}}}}"""
    [step] = steps_of(run(klaus, server.url, steps))
    assert ("klaus writes it {{id}}" in "".join(step.get("hints", ()))) == is_hinted


def test_an_unset_variable_of_the_process_points_to_dotenv(klaus):
    steps = """- {name: a, request: {method: GET, url: "$URL/{{env.KLAUS_UNSET}}"}}"""
    assert "--dotenv" in steps_of(run(klaus, "http://127.0.0.1:9", steps))[0]["error"]


@pytest.mark.parametrize("target", ["other.yaml", "environments/prod.yaml", "klaus.config.yml"])
def test_a_download_never_takes_the_place_of_a_project_file(klaus, serve, target):
    server = serve(always("gone"))
    write_flow(klaus, server.url, "- {name: a, waitMs: 1}", "other.yaml")
    klaus.write("environments/prod.yaml", "a: b")
    klaus.write("klaus.config.yml", "{}")
    before = klaus.read(target)
    steps = '- {name: a, request: {method: GET, url: $URL, saveTo: "{{file}}"}}'
    result = run(klaus, server.url, steps, "--var", f"file={target}")
    assert (result.code, server.requests, klaus.read(target)) == (3, [], before)
    assert "saveTo would overwrite" in steps_of(result)[0]["error"]


def test_only_a_cookie_from_an_earlier_step_is_hinted_at(klaus, serve):
    server = serve(lambda request: (401, {"Set-Cookie": "sid=abc"}, {}))
    step = "request: {method: GET, url: $URL}, assert: {status: 200}, continueOnError: true"
    write_flow(klaus, server.url, f"- {{name: a, {step}}}\n- {{name: b, {step}}}")
    first, second = steps_of(klaus.run("run", "flow.yaml"))
    assert ("hints" in first, "not sent back" in second["hints"][0]) == (False, True)
