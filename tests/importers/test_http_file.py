import json
import random

import pytest
from support.importing import Imported

from klaus.importers.http_file.syntax import parse_http_file

FILE = """@host = HOST
@bearer = {{login.response.body.$.token}}

### Sign in
# @name login
POST {{host}}/login HTTP/1.1
Content-Type: application/x-www-form-urlencoded

user = kim
&password = {{$processEnv PW}}

> {%
  client.test("signed in", function () {
    client.assert(response.status === 200, "no " + response.status);
    client.assert(response.contentType.mimeType === "application/json");
  });
  client.global.set("id", response.body.user.id);
%}

### Orders
// Only the first page.
{{host}}/users/{{id}}/orders
    ?page=1
    &from={{login.response.headers.X-Cursor}}
Authorization: Bearer {{bearer}}

?? status == 200
?? body user.id == 8

###
@host = HOST/v2
POST {{host}}/graphql
X-Request-Type: GraphQL
Authorization: Basic kim {{$processEnv PW}}

query ($n: Int) { a(n: $n) }

{"n": 1}
"""


def test_a_file_runs_with_its_chained_values_and_checks(klaus, serve):
    server = serve(lambda request: (200, {"X-Cursor": "c1"}, {"token": "t-12345", "user": {"id": 7}}))
    report = klaus.run("import", klaus.write("shop.http", FILE.replace("HOST", server.url))).json
    assert (report["untranslated"], [secret["name"] for secret in report["secrets"]]) == ([], ["PW"])
    assert klaus.run("run", "api/shop.yaml", env={"PW": "pass1"}).statuses == ["passed", "failed", "passed"]
    login, orders, query = server.requests
    assert login.body == b"user=kim&password=pass1"
    assert (orders.target, orders.headers["Authorization"]) == ("/users/7/orders?page=1&from=c1", "Bearer t-12345")
    assert (query.path, query.headers["Authorization"]) == ("/v2/graphql", "Basic a2ltOnBhc3Mx")
    assert query.json == {"query": "query ($n: Int) { a(n: $n) }", "variables": {"n": 1}}


def test_what_is_not_translated_is_noted_with_its_line():
    result = Imported("# @loop for 3\nGET http://h/\n\n> check.js\n?? js x == 1\n{{\n  test()\n}}\n###\nstray words")
    assert "body" not in result.request
    assert [note.place for note in result.notes] == ["line 2", "line 5", "line 4", "line 6", "line 10"]


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("GET http://h/a HTTP/1.1\n  ?b=1\n  &c=2", "http://h/a?b=1&c=2"),
        ("GET http://h/a\n  ?b=1 HTTP/1.1", "http://h/a?b=1"),
        ("@name = a&b\nGET http://h/?n={{%name}}", "http://h/?n={{name | urlencode}}"),
    ],
)
def test_urls_in_the_dialect_of_rest_client(text, url):
    assert Imported(text).request["url"] == url


def test_a_request_without_a_separator_keeps_the_comments_above_it():
    result = Imported("GET http://h/a\n\n?? status == 200\n\n# @name second\n# @no-redirect\nDELETE http://h/b")
    assert [(step["name"], step["request"].get("followRedirects")) for step in result.steps] == [
        ("GET /a", None),
        ("second", False),
    ]


def test_the_requests_in_a_batch_stay_in_its_body():
    result = Imported("POST http://h/\nContent-Type: multipart/mixed; boundary=B\n\n--B\n\nDELETE /a HTTP/1.1\n--B--")
    assert result.request["body"] == "--B\r\n\r\nDELETE /a HTTP/1.1\r\n--B--"


def test_a_block_comment_hides_the_requests_in_it():
    assert Imported("GET http://h/a\n\n/*\n###\nDELETE http://h/b\n*/").request["method"] == "GET"


def test_aws_takes_its_region_and_service_from_the_host():
    text = "GET https://id.execute-api.eu-west-1.amazonaws.com/a\nAuthorization: AWS {{id}} {{$processEnv KEY}}"
    expected = {"accessKey": "{{id}}", "secretKey": "{{env.KEY}}", "region": "eu-west-1", "service": "execute-api"}
    assert Imported(text).request["auth"] == {"awsSigV4": expected}


@pytest.mark.parametrize(
    ("rest", "reason"),
    [
        ("\n[\n< ./a.json\n]", "joins a file"),
        ("\n<@ ./a.json", "variables of the file"),
        ("Authorization: Basic {{$processEnv PAIR}}", "| base64"),
        ("Authorization: oauth2 client_credentials", "works out"),
        ("Authorization: AWS key secret", "no region"),
        ("{{name}}: 1", "variable or an illegal character in its name"),
        ("X-A: {{n + 1}}", "is code"),
        ("Content-Type: text/markdown\n\n# Title\ntext", "look like comments"),
        ("Content-Type: multipart/form-data; boundary=B\n\n--B\nContent-Disposition: name=a\nX-A: 1\n\nb", "headers"),
    ],
)
def test_what_an_editor_would_send_differently_is_noted(rest, reason):
    assert any(reason in note.reason for note in Imported(f"POST http://h/\n{rest}").notes)


def test_the_environments_beside_a_file_are_imported_with_it(klaus):
    klaus.write("calls/a.http", "GET {{host}}/{{version}}")
    sections = {"$shared": {"version": 1}, "dev": {"host": "d", "Security": {}}, "prod": {"host": "p", "version": 2}}
    klaus.write("calls/http-client.env.json", json.dumps(sections))
    report = klaus.run("import", "calls/a.http", "calls/http-client.env.json").json
    assert report["generated"] == ["environments/dev.yaml", "environments/prod.yaml", "api/a.yaml"]
    assert (report["variables"], [note["place"] for note in report["untranslated"]]) == ([], ["dev, Security"])
    assert klaus.read("environments/prod.yaml").replace('"', "").split() == ["version:", "2", "host:", "p"]


def test_multipart():
    result = Imported(
        "POST /up\nHost: h:8\nContent-Type: multipart/form-data; boundary=B\n\n"
        '--B\nContent-Disposition: form-data; name="t"\n\nhi\n'
        '--B\nContent-Disposition: form-data; name="f"; filename="b.png"\n\n< ./a.png\n--B--\n'
    )
    multipart = {"t": "hi", "f": {"file": "{{a_png_file}}", "filename": "b.png"}}
    assert (result.request["url"], result.request["multipart"]) == ("http://h:8/up", multipart)


def random_request(chance):
    def words():
        return " ".join(chance.choices(["a", "b:c", "{{v}}", "é", "x#y", '"q"', "1=2"], k=chance.randint(1, 4)))

    url = chance.choice(["http://h", "{{host}}", "localhost:8"]) + chance.choice(["", "/a", "/a?b=c%20d&e"])
    headers = [(f"X-{number}", words()) for number in range(chance.randint(0, 3))]
    body = "\n".join(chance.choice([words(), ""]) for _ in range(chance.randint(0, 4))).strip()
    return chance.choice(["GET", "POST", "PURGE"]), url, headers, body


def written(chance, method, url, headers, body):
    def maybe(text):
        return chance.choice(["", text])

    head = [
        maybe("# a comment\n") + maybe("@v = 1\n") + maybe("\n") + f"{method} {url}{maybe(' HTTP/1.1')}{maybe(' ')}"
    ]
    head += [f"{maybe('// off: 1' + chr(10))}{name}:{maybe(' ')}{value}" for name, value in headers]
    return "\n".join(head) + f"\n\n{body}\n" + maybe("\n\n") + maybe("> {% a() %}\n") + maybe("# next\n")


def test_written_requests_come_back():
    for seed in range(500):
        chance = random.Random(seed)
        requests = [random_request(chance) for _ in range(chance.randint(1, 4))]
        text = chance.choice(["###\n", "### title\n", "######\n"]).join(written(chance, *each) for each in requests)
        blocks = parse_http_file(text)
        assert [(block.method, block.url, block.headers, block.body) for block in blocks] == requests, seed
        assert not any(block.unread for block in blocks), seed
