import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from klaus.core.errors import LoadError, UsageError
from klaus.core.wire import Request, Response
from klaus.openapi.baseline import Baseline
from klaus.openapi.contract import load_contract
from klaus.openapi.coverage import merged_coverage

HOME = "http://127.0.0.1:9"
USER = {"id": 1, "name": "kim", "boss": None}
JSON = {"content-type": "application/json", "x-rate-left": "5"}


@pytest.fixture
def contract(monkeypatch):
    monkeypatch.chdir(Path(__file__).parent / "documents")
    return load_contract("awkward.yaml")


def exchange(line, status, body=None, headers=JSON, *, sent=None, sent_type="application/json"):
    method, target = line.split()
    url = target if "://" in target else HOME + target
    request = Request(method, url, {"Content-Type": sent_type}, sent and json.dumps(sent).encode())
    return Response(request, status, headers, body if isinstance(body, bytes) else json.dumps(body).encode())


def messages(contract, response, base_url=None):
    return [each.stored()["message"] for each in contract.check(response, base_url)]


@pytest.mark.parametrize(
    "response",
    [
        exchange("GET /users/me", 200, USER),
        exchange("GET /v2/users/7?x=1", 203, {**USER, "boss": USER}),
        exchange("HEAD /users/me", 200, b""),
        exchange("POST /pets", 201, [{"kind": "cat", "lives": 9}, {"kind": "Dog", "lives": 0}]),
        exchange("POST /search?mode=exact", 500, b"6", {"content-type": "text/plain"}),
        exchange("GET /files/a.pdf/b", 200, b"\x89PNG", {"content-type": "image/png"}),
        exchange("GET /nowhere", 404),
        exchange("DELETE /users/me", 405),
        exchange("OPTIONS /users/me", 204),
        exchange("PUT /users/7", 401),
        exchange("PUT /users/7", 422, sent={"name": 7}, sent_type="application/vnd.shop+json"),
        exchange("PUT /users/7", 415, sent="x", sent_type="text/plain"),
        exchange("PUT /users/7", 204, b"", sent={"name": 7}),
        exchange("GET /files/a.pdf/b", 400),
    ],
    ids=lambda response: f"{response.request.method} {response.url} {response.status}",
)
def test_no_breach(contract, response):
    assert contract.check(response) == []


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (exchange("GET /v2/user/me", 200), "answered with status 200; the nearest operation is GET /users/me"),
        (exchange("GET /v2/users/me/more", 200), "is not documented"),
        (exchange("GET /users/me", 404), "only 200 (awkward.yaml#/paths/~1users~1me/get/responses)"),
        (exchange("PUT /users/7", 500, sent={"name": 7}), "status 500 is not documented"),
        (exchange("GET /users/me", 200, USER, {**JSON, "content-type": "text/html"}), "but got text/html"),
        (exchange("GET /users/me", 200, USER, {"content-type": "application/json"}), '"X-Rate-Left" is missing'),
        (exchange("GET /users/me", 200, USER, {**JSON, "x-rate-left": "-1"}), 'header "X-Rate-Left" must be >= 0'),
        (exchange("GET /users/me", 200, b"{"), "body is not JSON"),
        (exchange("GET /users/me", 200, b""), "body is empty"),
        (exchange("GET /users/me", 200, {"name": "kim", "boss": None}), "body must have required property 'id'"),
        (exchange("GET /users/me", 200, {**USER, "name": None}), "User/allOf/0/properties/name/type)"),
        (exchange("GET /users/me", 200, {**USER, "password": "Hunter22222"}), "body /password is writeOnly"),
        (exchange("POST /pets", 201, [{"kind": "cat", "lives": 10}]), "body /0/lives must be <= 9"),
        (exchange("POST /pets", 201, b"<html>", {"content-type": "text/html"}), "body must be array"),
        (exchange("POST /search?mode=exact", 200, b"5", {"content-type": "text/plain"}), "body must be > 5"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_breach(contract, response, message):
    (found,) = (each.stored() for each in contract.check(response))
    assert (found["ok"], found["kind"]) == (False, "contract")
    assert message in found["message"]
    assert "Hunter" not in json.dumps(found)


def test_a_valid_request_does_not_excuse_an_undocumented_refusal(contract):
    sent = {"name": "kim", "boss": None, "password": "Hunter22222"}
    assert messages(contract, exchange("PUT /users/7", 422, sent=sent, sent_type="application/vnd.shop+json"))


def test_breaches_are_bounded(contract):
    assert len(contract.check(exchange("POST /pets", 201, list(range(500))))) == 11


def test_base_url_says_where_the_api_is(contract):
    base_url = f"{HOME}/gateway/"
    assert messages(contract, exchange("GET /gateway/users/me", 200, USER), base_url) == []
    assert messages(contract, exchange("GET /gateway/other", 200), base_url)
    assert messages(contract, exchange("GET http://127.0.0.1:10/users/me", 200), base_url) == []
    assert messages(contract, exchange("GET http://localhost:8080/v2/users/me", 200), base_url)
    assert messages(contract, exchange("GET http://127.0.0.1:10/users/me", 200))


def test_a_documented_redirect_may_lead_anywhere(contract):
    final = exchange("HEAD /downloads/1", 200)
    final.earlier = [exchange("HEAD /events", 303, headers={})]
    assert [message[:40] for message in messages(contract, final)] == ['required header "Location" is missing (a']


def test_coverage_from_many_threads(contract):
    responses = [exchange("GET /users/7", 200, USER), exchange("GET /users/me", 500)] * 200
    with ThreadPoolExecutor(8) as pool:
        assert [bool(found) for found in pool.map(contract.check, responses)] == [False, True] * 200
    coverage = contract.coverage()
    assert (coverage["percent"], coverage["operations"]) == (11.1, {"total": 9, "hit": 1})
    assert coverage["statuses"] == {"total": 10, "hit": 1}
    assert coverage["details"][1] == {
        "method": "GET",
        "path": "/users/{user.id}",
        "operationId": "user",
        "hits": 200,
        "covered": True,
        "statusesHit": ["2XX"],
        "statusesMissed": ["404"],
    }


def operation(schema):
    return {"get": {"responses": {"200": {"content": {"application/json": {"schema": schema}}}}}}


def test_a_bad_operation_fails_only_when_it_is_used(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = {"/bad": operation({"$ref": "#/nope"}), "/good": operation({"$ref": "id.yaml"})}
    paths["/other"] = operation({"$ref": "name.yaml"})
    Path("api.json").write_text(json.dumps({"openapi": "3.0.0", "paths": paths}))
    Path("id.yaml").write_text("type: integer")
    Path("name.yaml").write_text("type: string")
    contract = load_contract("api.json")
    assert contract.files == ["api.json", "id.yaml", "name.yaml"]
    assert messages(contract, exchange("GET /good", 200, "1")) == ["body must be integer, not string (id.yaml#/type)"]
    for _ in range(2):
        assert "the document is at fault" in messages(contract, exchange("GET /bad", 200, 1))[0]
    Path("api.json").write_text(json.dumps({"openapi": "3.0.0", "paths": {"/bad": paths["/bad"]}}))
    with pytest.raises(LoadError, match=r"api.json:1:\d+: #/paths/~1bad/get/.*points to nothing"):
        load_contract("api.json")


@pytest.mark.parametrize("item", [{"$ref": "gone.yaml"}, "text", {"query": {}}, {"additionalOperations": {"COPY": {}}}])
def test_a_path_that_cannot_be_read_counts_as_missed(klaus, serve, item):
    server = serve(lambda request: (200, {}, {}))
    paths = {"/a": {"get": {"responses": {"200": {"description": "ok"}}}}, "/b": item}
    klaus.write("spec.json", json.dumps({"openapi": "3.2.0", "paths": paths}))
    klaus.write("a.yaml", f"name: a\nsteps:\n- name: a\n  request: {{method: GET, url: '{server.url}/a'}}\n")
    result = klaus.run("run", "a.yaml", "--openapi", "spec.json", "--min-coverage", "100")
    coverage = result.json["coverage"]
    assert (result.code, coverage["percent"]) == (4, 50)
    assert [(each["method"], each["path"], each["hits"]) for each in coverage["details"]] == [
        ("GET", "/a", 1),
        ("*", "/b", 0),
    ]
    assert "#/paths/~1b" in klaus.run("generate", "spec.json").json["errors"][0]["message"]


def test_an_operation_that_lists_only_failures_may_succeed(tmp_path):
    file = tmp_path / "api.yaml"
    file.write_text("swagger: '2.0'\npaths: {/pet: {post: {responses: {405: {description: invalid}}}}}")
    contract = load_contract(str(file))
    assert [bool(contract.check(exchange("POST /pet", status))) for status in (200, 405, 500)] == [False, False, True]


def contract_for(tmp_path, paths, **rest):
    file = tmp_path / "api.json"
    file.write_text(json.dumps({"openapi": "3.0.3", "paths": paths, **rest}))
    return load_contract(str(file))


@pytest.mark.parametrize("secret", [{"$ref": "#/secret"}, {"allOf": [{"$ref": "#/secret"}]}])
def test_a_property_may_be_write_only_by_reference(tmp_path, secret):
    paths = {"/a": operation({"properties": {"pin": secret}})}
    contract = contract_for(tmp_path, paths, secret={"type": "string", "writeOnly": True})
    (message,) = messages(contract, exchange("GET /a", 200, {"pin": "1"}))
    assert message.startswith("body /pin is writeOnly")
    assert messages(contract, exchange("GET /a", 200, {})) == []


@pytest.mark.parametrize("schema", [{"type": "object"}, {"type": "array", "items": {"type": "string"}}])
def test_an_error_page_is_no_object_or_list(tmp_path, schema):
    contract = contract_for(tmp_path, {"/a": {"get": {"responses": {"200": {"content": {"*/*": {"schema": schema}}}}}}})
    assert messages(contract, exchange("GET /a", 200, b"<p>Oops</p>", {"content-type": "text/html"}))


def test_an_operation_without_credentials_may_not_refuse_for_them(tmp_path):
    assert messages(contract_for(tmp_path, {"/a": operation({})}, security=[{}]), exchange("GET /a", 401))


def test_another_name_of_this_machine_is_the_same_api(contract):
    assert messages(contract, exchange("GET http://localhost:9/users/me", 200, {}), HOME)


def test_operations_that_share_a_path_are_told_apart(tmp_path):
    needs_q = {"parameters": [{"name": "q", "in": "query", "required": True}]}
    paths = {"/a#text": {**operation({"type": "string"}), **needs_q}, "/a": operation({"type": "integer"})}
    contract = contract_for(tmp_path, {**paths, "/a?as=list": operation({"type": "array"})})

    def allowed(target):
        return [body for body in (1, "x", []) if not contract.check(exchange(f"GET {target}", 200, body))]

    assert list(map(allowed, ["/a", "/a?q=1", "/a#text", "/a?as=list"])) == [[1], [1, "x"], ["x"], [[]]]


def test_paths_outside_the_base_path_are_not_judged(contract):
    assert messages(contract, exchange("GET /health", 200)) == []
    assert messages(contract, exchange("GET /users/me", 200, "a page"), f"{HOME}/v2") == []
    assert contract.coverage()["operations"]["hit"] == 0


def test_coverage_merges_across_runs(contract):
    other = load_contract("awkward.yaml")
    contract.check(exchange("GET /users/7", 404))
    other.check(exchange("GET /users/7", 200, USER))
    merged = merged_coverage([contract.coverage(), other.coverage()])
    contract.absorb(other.drain())
    assert (merged, merged["operations"]["hit"]) == (contract.coverage(), 1)
    with pytest.raises(UsageError):
        merged_coverage([merged, load_contract("swagger.yaml").coverage()])


def test_a_baseline_accepts_only_what_it_lists(contract, tmp_path):
    file = tmp_path / "accepted.yaml"

    def run(*responses, updating=False):
        own = load_contract("awkward.yaml", None, Baseline(str(file), updating))
        return [message for each in responses for message in messages(own, each)], own.settle_baseline()

    nameless = exchange("GET /users/me", 200, {**USER, "name": None})
    assert run(nameless, updating=True)[0] == []
    file.write_text(file.read_text().replace("  - kind", "  - note: known\n    kind"))
    assert run(nameless, exchange("GET /users/7", 200, {**USER, "name": None})) == ([], [])
    assert len(run(exchange("GET /users/me", 200, {**USER, "name": 7}))[0]) == 1
    assert "stale entry" in run(exchange("GET /users/me", 200, USER))[1][0]
    run(exchange("GET /users/7", 200, USER), updating=True)
    assert "note: known" in file.read_text()
    file.write_text("version: 1\naccepted: [{kind: contract}]")
    with pytest.raises(LoadError, match=r"accepted\.yaml:2"):
        run()
