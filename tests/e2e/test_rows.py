"""What rows share is filled in once, which must not change what any of them sends."""

import json

import pytest
from support.flows import always, echo, steps_of, write_flow

NAMES = ("plain", "column", "given", "captured", "needed", "included", "assigned", "each")


@pytest.mark.parametrize("command", [["run"], ["load", "--users", "1", "--iterations", "3"]], ids=["run", "load"])
def test_each_row_sees_the_strongest_value_of_every_variable(klaus, serve, command):
    server = serve(echo)
    variables = {"baseUrl": server.url, "port": 1.5, "empty": "", **dict.fromkeys(NAMES, "env")}
    klaus.write("environments/e.yaml", json.dumps({**variables, "$defaults": {"headers": {"X-From": "{{plain}}"}}}))
    klaus.write("rows.json", json.dumps([{"n": 1}, {"n": 2, "column": "row"}, {"n": 3}]))
    write_flow(klaus, "", "- {name: s, set: {needed: login}}", name="login.yaml")
    write_flow(klaus, "", "- {name: s, set: {included: part}}", name="part.yaml")
    query = "&".join(f"{name}={{{{{name}}}}}" for name in NAMES)
    request = {
        "method": "PUT",
        "url": "{{baseUrl}}/{{n}}/{{port}}/{{plain | upper}}/{{env.WORD}}?" + query,
        "body": {"text": "{{empty}}{{n | raw}}", "number": "{{port | raw}}"},
    }
    steps = [
        {"name": "before", "request": request, "capture": {"captured": "$.method"}, "set": {"assigned": "set"}},
        {"name": "part", "include": "part.yaml"},
        {"name": "after", "request": request},
        {"name": "turns", "request": request, "forEach": {"in": ["item"], "as": "each"}},
    ]
    klaus.write("flow.yaml", json.dumps({"name": "flow", "env": "e", "needs": ["login.yaml"], "steps": steps}))
    result = klaus.run(*command, "flow.yaml", "--data", "rows.json", "--var", "given={{n}}", env={"WORD": "os"})
    assert result.code == 0, result

    expected = []
    for n, column in enumerate(["env", "row", "env"], 1):
        start = f"/{n}/1.5/ENV/os?plain=env&column={column}&given={{{{n}}}}"
        expected.append(f"{start}&captured=env&needed=login&included=env&assigned=env&each=env")
        expected += [f"{start}&captured=PUT&needed=login&included=part&assigned=set&each={e}" for e in ("env", "item")]
    assert [each.target for each in server.requests] == expected
    assert [json.loads(each.body) for each in server.requests[::3]] == [{"text": n, "number": 1.5} for n in "123"]
    assert {each.headers["X-From"] for each in server.requests} == {"env"}


def test_a_built_in_is_fresh_in_each_row_and_a_missing_variable_fails_each(klaus, serve):
    server = serve(echo)
    klaus.write("rows.csv", "n\n1\n2\n")
    steps = """
        - {name: fresh, request: {method: GET, url: "$URL/{{newUuid}}/{{randomWord}}"}}
        - {name: missing, request: {method: GET, url: "$URL/{{n}}/{{env.NOT_SET}}"}}
    """
    write_flow(klaus, server.url, steps)
    result = klaus.run("run", "flow.yaml", "--data", "rows.csv")
    first, second = (each.path.split("/") for each in server.requests)
    assert first[1] != second[1]
    assert first[2] != second[2]
    assert ['"NOT_SET" is not defined' in step.get("error", "") for step in steps_of(result)] == [False, True] * 2


@pytest.mark.parametrize(
    "headers",
    [
        *("{}", "{content-type: application/json}", "{content-type: application/vnd.api+json}", "{Content-Type: null}"),
        *("{Content-Type: '{{form}}'}", "{Content-Type: 'Application/X-WWW-Form-Urlencoded; charset=utf-8'}"),
    ],
)
@pytest.mark.parametrize(
    "body",
    [
        '{a: "{{text}}", "k\\0": [10.50, "\\0\\ud83d", {b: "<{{n}}>", c: "{{n | raw}}"}], d: "{{more | raw}}", e: ~}',
        '["{{more | raw}}", "{{env.KEY}}", {password: "{{n}}"}]',
        "{constant: [1e3, true]}",
        "{}",
    ],
)
def test_a_row_sends_and_stores_the_body_that_a_run_without_rows_would(klaus, serve, body, headers):
    server = serve(always({}))
    values = '{text: "\\"caf\\u00e9\\"\\n\\\\u", n: 7, more: {x: [1.10]}, form: application/x-www-form-urlencoded}'
    step = f"- {{name: s, request: {{method: POST, url: $URL, headers: {headers}, body: {body}}}}}"
    klaus.write("rows.yaml", f"- {values}")
    write_flow(klaus, server.url, step, head=f"vars: {values}")
    for options in ([], ["--data", "rows.yaml"]):
        assert klaus.run("run", "flow.yaml", *options, env={"KEY": "canary&1"}).code == 0
    plain, of_row = server.requests
    assert (of_row.body, of_row.headers.items()) == (plain.body, plain.headers.items())
    plain, of_row = klaus.history()
    assert of_row["request"] == plain["request"]


@pytest.mark.parametrize("spelling", [" application/x-www-form-urlencoded", "Application/X-WWW-Form-Urlencoded ;a=b"])
def test_a_mapping_is_a_form_however_its_type_is_spelt(klaus, serve, spelling):
    server = serve(always({}))
    request = f"{{method: POST, url: $URL, headers: {{Content-Type: '{spelling}'}}, body: {{a: 1}}}}"
    write_flow(klaus, server.url, f"- {{name: s, request: {request}}}")
    klaus.write("rows.yaml", "- {n: 1}")
    for options in ([], ["--data", "rows.yaml"]):
        assert klaus.run("run", "flow.yaml", *options).code == 0
    assert [each.body for each in server.requests] == [b"a=1", b"a=1"]
