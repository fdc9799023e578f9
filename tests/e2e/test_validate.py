"""`klaus validate`."""

GOOD = "name: good\nsteps:\n  - {name: a, request: {method: GET, url: '{{baseUrl}}'}}\n"
BAD = """\
name: bad
steps:
  - name: a
    request:
      url: http://x
    asert: {}
"""
MISSPELT = GOOD.replace("}}\n", "}, assert: {bodySchema: {type: object, requiredKeys: [id]}}}\n")


def test_text_has_every_problem_with_its_hint_column_and_excerpt(klaus):
    klaus.write("environments/dev.yaml", "baseUrl: x")
    klaus.write("good.yaml", GOOD)
    klaus.write("bad.yaml", BAD)
    result = klaus.run("validate", "good.yaml", "bad.yaml", "--text")
    assert (result.code, result.stderr) == (2, "")
    assert result.stdout.splitlines() == [
        "OK   good.yaml",
        "NG   bad.yaml",
        "  - steps.0.request.method (line 5): request.method is required unless request.graphql is set",
        "    example: method: GET",
        "    at bad.yaml:5:7",
        "    5 |       url: http://x",
        "      |       ^",
        '  - steps.0 (line 6): unknown key "asert"',
        '    did you mean "assert"?',
        "    at bad.yaml:6:5",
        "    6 |     asert: {}",
        "      |     ^",
    ]


def test_json_has_the_same(klaus):
    klaus.write("bad.yaml", BAD)
    [file] = klaus.run("validate").json["files"]
    assert (file["path"], file["valid"], len(file["errors"])) == ("bad.yaml", False, 2)
    assert file["errors"][1] == {
        "path": "steps.0",
        "message": 'unknown key "asert"',
        "hint": 'did you mean "assert"?',
        "line": 6,
        "column": 5,
        "excerpt": "    asert: {}",
    }


def test_a_warning_leaves_the_flow_valid_and_is_given_once_with_its_file(klaus):
    klaus.write("environments/dev.yaml", "baseUrl: x")
    klaus.write("inner.yaml", MISSPELT)
    klaus.write("outer.yaml", "name: o\nsteps: [{name: a, use: inner.yaml}, {name: b, use: inner.yaml}]")
    result = klaus.run("validate", "outer.yaml")
    [file] = result.json["files"]
    assert (result.code, file["valid"], [each["file"] for each in file["warnings"]]) == (0, True, ["inner.yaml"])
    text = klaus.run("validate", "outer.yaml", "--text").stdout
    assert text.startswith("OK   outer.yaml\n  - warning: steps.0.assert.bodySchema.requiredKeys (line 3): ")
    assert "at inner.yaml:3:" in text


def test_discovery_reports_a_torn_flow_and_takes_folders(klaus):
    klaus.write("api/good.yaml", GOOD)
    klaus.write("flows/torn.yaml", 'name: x\nsteps: "open\n')
    klaus.write("compose.yaml", 'services: "open\n')
    verdicts = [(each["path"], each["valid"]) for each in klaus.run("validate").json["files"]]
    assert verdicts == [("api/good.yaml", True), ("flows/torn.yaml", False)]
    assert klaus.run("validate", "api").code == 0


def test_it_says_so_when_there_is_no_flow(klaus):
    result = klaus.run("validate")
    assert (result.code, result.json) == (0, {"version": 1, "files": []})
    assert "no flow was found" in result.stderr
    assert klaus.run("validate", "missing.yaml").code == 2


def test_output_holds_no_typed_credential_and_no_control_character(klaus):
    klaus.write("a\x9b.yaml", 'name: x\nsteps:\n  - {name: a, "\\e": 1, request: {auth: {bearer: quince-4711}}}\n')
    for mode in ("--json", "--text"):
        result = klaus.run("validate", mode)
        assert result.code == 2
        assert "bearer: ***" in result.stdout
        assert "quince" not in result.stdout
        assert "\x1b" not in result.stdout
    assert "\x9b" not in result.stdout


def test_it_sends_nothing_and_writes_nothing_into_the_project(klaus, serve):
    server = serve(lambda request: (200, {}, None))
    klaus.write("good.yaml", GOOD.replace("{{baseUrl}}", server.url) + "env: absent\n")
    assert klaus.run("validate").code == 0
    assert (server.requests, sorted(path.name for path in klaus.root.iterdir())) == ([], [".git", "good.yaml"])


def findings(result, kind):
    return [(file["path"], each["message"]) for file in result.json["files"] for each in file.get(kind, ())]


def test_a_variable_that_nothing_defines_fails_with_an_environment_and_warns_without(klaus):
    klaus.write("environments/dev.yaml", 'baseUrl: "http://{{host}}"\nspare: "{{nowhere}}"\n')
    klaus.write("environments/qa.yaml", "host: x\n")
    klaus.write("a.yaml", GOOD.replace("{{baseUrl}}", "{{baseUrl}}/{{baseURL}}/{{baseURL}}/{{env.UNSET}}"))
    result = klaus.run("validate", "-e", "dev")
    assert result.code == 2
    assert [message for _, message in findings(result, "errors")] == [
        'variable "baseURL" is not defined in environments/dev.yaml; did you mean "baseUrl"?',
        'variable "host", which "baseUrl" is made from, is not defined in environments/dev.yaml',
    ]
    assert findings(result, "warnings") == [("a.yaml", 'variable "env.UNSET" is not set here')]
    result = klaus.run("validate")
    assert result.code == 0
    assert findings(result, "warnings") == [
        ("a.yaml", 'variable "baseURL" is in no environment; did you mean "baseUrl"?')
    ]


def test_every_source_of_a_variable_counts_where_it_holds(klaus):
    def request(names):
        return "request: {method: GET, url: 'http://localhost/" + "".join(f"{{{{{n}}}}}" for n in names.split()) + "'}"

    klaus.write("environments/dev.yaml", "a: 1\n")
    klaus.write("rows.csv", "column\n1\n")
    klaus.write(".env", "SET=1\n")
    klaus.write("login.yaml", f"name: l\nsteps: [{{name: s, {request('a')}, capture: {{user: $}}}}]")
    klaus.write("lib.yaml", f"name: l\nsteps: [{{name: s, {request('given own')}, capture: {{back: $}}}}]")
    steps = [
        "{name: one, include: lib.yaml, with: {given: 1}}",
        f"{{name: two, forEach: {{in: [1]}}, {request('item back user.id column flag env.SET newUuid x|default(1)')}}}",
        f"{{name: three, {request('item')}}}",
    ]
    klaus.write("main.yaml", f"name: m\nneeds: [login.yaml]\nvars: {{own: 1}}\nsteps: [{', '.join(steps)}]")
    result = klaus.run("validate", "-e", "dev", "--data", "rows.csv", "--var", "flag=1", "--dotenv", ".env")
    [error] = [each for file in result.json["files"] for each in file["errors"]]
    assert (error["path"], findings(result, "warnings")) == ("steps.2.request.url", [])


def test_a_variable_of_the_environments_defaults_counts_where_a_request_takes_it(klaus):
    klaus.write("environments/dev.yaml", 'baseUrl: x\n$defaults: {auth: {bearer: "{{token}}"}}\n')
    anonymous = GOOD.replace("method: GET", "method: GET, auth: null")
    klaus.write("login.yaml", anonymous.replace("}}\n", "}, capture: {token: $.token}}\n"))
    klaus.write("after-login.yaml", GOOD + "needs: [login.yaml]\n")
    klaus.write("anonymous.yaml", anonymous)
    klaus.write("part.yaml", GOOD)
    klaus.write("own.yaml", "name: o\ndefaults: {headers: {Authorization: x}}\nsteps: [{name: a, include: part.yaml}]")
    klaus.write("lacking.yaml", GOOD)
    message = 'variable "token", which "$defaults" is made from, is not defined in environments/dev.yaml'
    assert findings(klaus.run("validate", "-e", "dev"), "errors") == [("lacking.yaml", message)]
    assert klaus.run("validate", "-e", "dev", "--var", "token=abcd").code == 0
