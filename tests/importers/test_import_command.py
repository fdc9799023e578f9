import json

import pytest
from support.cli import REPO
from support.importing import Imported, collection, item, rows

DATA = REPO.parent / "shared" / "data" / "import"
CANARY = "Zq7-canary-91x"


@pytest.mark.skipif(not DATA.is_dir(), reason="the shared data is absent")
def test_every_real_file_gives_flows_that_validate(klaus):
    files = sorted(path for path in DATA.rglob("*.*") if path.suffix in (".json", ".har", ".http"))
    for file in files:
        result = klaus.run("import", file)
        assert (result.code, len(result.json["generated"])) == (0, 1), result
        assert not any("left out:" in note["reason"] for note in result.json["untranslated"])
    assert len(list(klaus.root.glob("*/*.yaml"))) == len(files) > 0
    assert klaus.run("validate", "api").code == 0


def body(text, language="json"):
    return {"method": "POST", "body": {"mode": "raw", "raw": text, "options": {"raw": {"language": language}}}}


@pytest.mark.parametrize(
    "text",
    [
        f"curl http://kim:{CANARY}@h/",
        f"curl 'h/?a=1&access_token={CANARY}'",
        f"curl h -u {CANARY}:",
        f"curl h -H 'X-Api-Key: {CANARY}' -H 'X-Copy: {CANARY}'",
        f"curl h -H 'Authorization: Token {CANARY}'",
        f"curl h -d 'user[password]={CANARY}'",
        f"curl h -F client_secret={CANARY}",
        f"curl h -F 'password={CANARY};type=text/plain'",
        f"""curl h -F 'meta={{"password": "{CANARY}"}};type=application/json'""",
        f"""curl h --json '[{{"name": "password", "value": "{CANARY}"}}]'""",
        f"""curl h --json '{{"db": "Server=a;Password={CANARY};"}}'""",
        f"""curl h --json '{{"pem": "-----BEGIN EC PRIVATE KEY-----\\n{CANARY}\\n-----END EC PRIVATE KEY-----"}}'""",
        f"curl 'h/?next=http%3A%2F%2Fh%2F%3Ftoken%3D{CANARY}%26a%3D1'",
        f"curl 'h/?next=/in?token={CANARY}'",
        f"curl 'h/?session={CANARY}-0123456'",
        f"curl 'h/?code={CANARY}-0123456'",
        f"curl h -H 'X-Auth: {CANARY}-0123456'",
        f"curl h -d apiKeyValue={CANARY}-0123456",
        f"curl http://{CANARY}-0123456@h/",
        f"curl h -u {CANARY}-0123456:X",
        f"curl h/bot12345678:{CANARY}-0123456789-0123456789/getMe",
        f"curl h\nhttp -a kim:{CANARY} h",
        f"curl h | other --password {CANARY}",
        collection(item("a", f"h?token={CANARY}"), info={"name": "a", "description": f"Log in with {CANARY}"}),
        collection(item("a", "h", f"pm.expect(pm.response.text()).to.include('eyJhbGciOiJI.{CANARY}.x')")),
        f"curl h -x http://kim:{CANARY}@proxy",
        f"curl h | other --header 'Authorization: {CANARY}'",
        f"@adminToken = {CANARY}\nGET http://h/\nX-A: {{{{adminToken}}}}",
        f"@a = {CANARY}\n@b = {{{{a}}}}\nGET http://h/\nAuthorization: Bearer {{{{b}}}}",
        f"GET http://h/\nCookie: a={{{{a}}}}; sid={CANARY}",
        collection(item("a", "h", **body(f'{{"n": {{{{n}}}}, "password": "{CANARY}"}}'))),
        collection(item("a", "h", **body(f"<a><w:Password>{CANARY}</w:Password></a>", "xml"))),
        collection(item("a", "h"), variable=rows(STRIPE_SECRET_KEY=CANARY)),
        collection(item("a", "h", f"pm.expect(pm.response.json().apiKey).to.eql('{CANARY}')")),
        collection(item("a", "h/{{token}}", before=f"pm.environment.set('token', '{CANARY}')")),
        collection(item("a", "h", before=f"if (x) pm.environment.set('token', '{CANARY}')")),
        collection(item("a", "h", before=f"const clientSecret = '{CANARY}' + x")),
        collection(item("a", "h", before=f"send({{key: 'client_secret', value: '{CANARY}'}})")),
        collection(item("a", "h", before=f"send({{Authorization: 'Bearer {CANARY}'}})")),
        collection(item("a", "h", before=f"sign('{CANARY}')"), item("b", f"h?token={CANARY}")),
        collection(item("a", "h", description=f"Use password: {CANARY} here")),
    ],
)
def test_a_credential_is_neither_written_nor_reported(text):
    result = Imported(text)
    assert CANARY not in result.text + json.dumps([result.notes, result.secrets])


def test_a_number_in_json_text_is_a_credential_too():
    request = Imported(collection(item("a", "h", **body('{"n": {{n}}, "password": 1234567}')))).request
    assert request["body"] == '{"n": {{n}}, "password": {{env.PASSWORD}}}'


def test_what_only_speaks_of_a_credential_stays():
    query = "session=morning&pageToken=0123456789abcdefg&token_id=0123456789abcdefg&code=404"
    assert Imported(f"curl 'h/?{query}'").request["url"].endswith(query)


def test_a_variable_with_a_filter_is_left_whole():
    request = Imported('curl h --data-urlencode "password=$PW"').request
    assert request["body"] == "password={{env.PW | urlencode}}"


@pytest.mark.parametrize(
    "text",
    [
        f'curl http://a/?token={CANARY}\ncurl "http://b/?token=$TOKEN"',
        f"GET http://a/?token={CANARY}\n###\nGET http://b/?token={{{{$processEnv TOKEN}}}}",
    ],
)
def test_a_credential_does_not_take_a_variable_that_the_source_reads(text):
    assert [step["request"]["url"].partition("=")[2] for step in Imported(text).steps] == [
        "{{env.TOKEN_2}}",
        "{{env.TOKEN}}",
    ]


def test_the_text_report_lists_what_is_left_to_do(klaus):
    request = item("a\x1b[2J", "{{base}}?token=abcd-1234&max_tokens=5", "mystery()")
    result = klaus.run("import", klaus.write("a.txt", collection(request)), "--text", "--out-dir", "flows")
    assert result.code == 0
    for expected in (
        "generated: flows/suite.yaml",
        "test script, line 1",
        "mystery()",
        "TOKEN  (token in a",
        "  base\n",
    ):
        assert expected in result.stdout
    assert "1 step, 1 without any assertion" in result.stdout
    assert "\x1b" not in result.stdout
    assert "token={{env.TOKEN}}&max_tokens=5" in klaus.read("flows/suite.yaml")


def test_names_stay_inside_the_folder_and_nothing_is_overwritten(klaus):
    klaus.write("a.json", collection(item("a", "h")).replace("suite", "../../CON"))
    assert klaus.run("import", "a.json", "a.json").json["generated"] == ["api/con-flow.yaml", "api/con-flow-2.yaml"]
    klaus.write("api/con-flow.yaml", "mine")
    assert klaus.run("import", "a.json").json["skipped"] == ["api/con-flow.yaml"]
    assert klaus.read("api/con-flow.yaml") == "mine"


def test_a_bad_request_costs_only_itself(klaus):
    stream = item(
        "stream", "h", "pm.response.to.be.ok; pm.response.to.be.json", header=rows(Accept="text/event-stream")
    )
    text = collection(
        item("no url", ""), 7, item("cycle", "{{a}}"), stream, item("good", "h"), variable=rows(a="{{a}}")
    )
    report = klaus.run("import", klaus.write("a.json", text)).json
    assert [note["place"] for note in report["untranslated"]] == ["no url", "item 2", "cycle", "stream"]
    assert (report["steps"], klaus.run("validate", "api").code) == (2, 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("Dear reader, get well", "no request"),
        ('{"item": [\n1,]}', "line 2"),
        ('{"item": []}', "no request"),
        ('// mine\n{"item": []}', "before its JSON"),
        ('{"item": 5}', "expected a list"),
        ('{"openapi": "3.1.0"}', "klaus generate"),
        ('{"requests": [], "order": []}', "1.0"),
        ("\ncurl 'h", "line 2: a quote is not closed"),
        (b"curl \xff", "UTF-8"),
    ],
)
def test_bad_input_is_refused_with_its_cause(klaus, text, message):
    result = klaus.run("import", "-", stdin=text)
    assert result.code == 2
    assert message in result.json["errors"][0]["message"]
    assert not (klaus.root / "api").exists()
