import json
import os
from pathlib import Path

import pytest
import yaml

DOCUMENTS = Path(__file__).parent / "documents"
OK = {"responses": {"200": {"description": "ok"}}}


def document(paths, **more):
    return json.dumps({"openapi": "3.1.0", "paths": paths, **more})


def with_body(schema):
    return {"post": {"requestBody": {"content": {"application/json": {"schema": schema}}}, **OK}}


def sent(klaus, serve, name):
    """What the flows of a document put on the wire, by method and path."""
    report = klaus.run("generate", DOCUMENTS / name).json
    assert report["errors"] == []
    assert {each["path"] for each in report["warnings"]} <= {"environments/local.yaml"}
    server = serve(lambda request: (200, {}, None))
    klaus.run("run", "api", "--var", f"baseUrl={server.url}", env={name: name.lower() for name in report["variables"]})
    return {f"{request.method} {request.path}": request for request in server.requests}


def test_openapi_requests(klaus, serve):
    requests = sent(klaus, serve, "awkward.yaml")
    styles = requests["GET /files/a%2Fb%20c.pdf/example"]
    assert styles.target.endswith(
        "?ids=1%2C2&pipes=a%7Cb&tag=a&tag=b&filter%5Bage%5D%5Bgt%5D=3&size=1&where=%7B%22a%22%3A1%7D"
    )
    assert styles.headers["X-Template"] == "{{env.HOME}}"
    assert styles.headers["Authorization"] == "Bearer api_github_token"
    assert not {"Authorization", "Cookie"} & set(requests["GET /users/me"].headers)
    user = requests["GET /users/example"]
    assert (user.headers["Cookie"], user.query) == ("sid=api_session_key", {"key": "api_key"})
    saved = requests["PUT /users/me"]
    assert saved.headers["Content-Type"] == "application/vnd.shop+json; version=2"
    assert {**saved.json, "password": "?"} == {"password": "?", "name": "{{name}}", "boss": None}
    assert requests["POST /search"].target == "/search?mode=exact"
    assert yaml.safe_load(klaus.read("environments/local.yaml")) == {
        "baseUrl": "http://localhost:8080/v2",
        "$defaults": {"auth": {"bearer": "{{env.API_GITHUB_TOKEN}}"}},
    }


def test_swagger_requests(klaus, serve):
    requests = sent(klaus, serve, "swagger.yaml")
    assert requests["GET /notes"].target == "/notes?tags=1%2C2&state=open&state=shut"
    assert requests["GET /notes"].headers["Authorization"].startswith("Basic ")
    assert requests["POST /notes"].json == {"text": "example"}
    assert requests["POST /notes/1/scan"].body == b"title=example"
    assert b'name="page"; filename="example.txt"' in requests["PUT /notes/1/scan"].body
    assert b'name="dpi"\r\n\r\n300\r\n' in requests["PUT /notes/1/scan"].body
    assert klaus.read("environments/local.yaml").startswith("baseUrl: https://old.example.test/api\n")
    assert yaml.safe_load(klaus.read("environments/local.yaml"))["$allowHosts"] == ["localhost", "127.0.0.1"]


def test_a_server_that_may_be_production_is_fenced_off(klaus):
    paths = {"/pets": {"get": {"responses": {"200": {"description": ""}}}}}
    klaus.write(
        "api.json", json.dumps({"openapi": "3.0.0", "servers": [{"url": "http://shop.invalid"}], "paths": paths})
    )
    [warning] = klaus.run("generate", "api.json").json["warnings"]
    assert "shop.invalid may be production" in warning["message"]
    assert "add shop.invalid to $allowHosts in environments/local.yaml" in klaus.run("run", "api").stdout


def test_lists_in_forms_follow_their_style(klaus, serve):
    server = serve(lambda request: (200, {}, None))
    both = {"type": "array", "default": ["a", "b"]}
    formats = {"csv": {}, "pipes": {"collectionFormat": "pipes"}, "multi": {"collectionFormat": "multi"}}
    fields = [{"name": name, "in": "formData", "required": True, **both, **own} for name, own in formats.items()]
    encoding = {"csv": {"explode": False}, "pipes": {"style": "pipeDelimited"}}
    form = {"schema": {"required": list(formats), "properties": dict.fromkeys(formats, both)}, "encoding": encoding}
    body = {"content": {"application/x-www-form-urlencoded": form}}
    klaus.write("2.json", json.dumps({"swagger": "2.0", "paths": {"/two": {"post": {"parameters": fields}}}}))
    klaus.write("3.json", json.dumps({"openapi": "3.0.0", "paths": {"/three": {"post": {"requestBody": body}}}}))
    for document in ("2.json", "3.json"):
        klaus.run("generate", document)
    klaus.run("run", "api", "--var", f"baseUrl={server.url}")
    assert [request.body for request in server.requests] == [b"csv=a%2Cb&pipes=a%7Cb&multi=a&multi=b"] * 2


def test_names_tags_and_files_that_exist(klaus):
    paths = {
        "/a/{userId}": {"delete": {"tags": ["Users"]}, "get": {"operationId": "../../up", "tags": ["Users"]}},
        "/b": {"get": {"operationId": "Up"}, "put": {"operationId": "mine"}},
    }
    klaus.write("spec.json", document(paths))
    klaus.write("out/mine.yaml", "mine")
    klaus.write("environments/staging.yaml", "baseUrl: http://localhost:1")
    report = klaus.run("generate", "spec.json", "--out-dir", "out").json
    assert report["generated"] == ["out/up.yaml", "out/delete-a-user-id.yaml", "out/up-2.yaml"]
    assert (report["skipped"], klaus.read("out/mine.yaml"), report["environment"]) == (["out/mine.yaml"], "mine", None)
    flows = [yaml.safe_load(klaus.read(path)) for path in report["generated"]]
    assert [flow.get("tags") for flow in flows] == [["Users"], ["Users", "mutating"], None]
    assert not any("env" in flow for flow in flows)


def test_a_bad_operation_costs_only_itself(klaus):
    paths = {
        "/dangling": with_body({"$ref": "#/nope"}),
        "/loop": {"get": {"parameters": [{"$ref": "#/paths/~1loop/get/parameters/0"}]}},
        "/shape": {"get": {"parameters": "none"}},
        "/item": {"$ref": "gone.yaml"},
        "/impossible": with_body({"type": "integer", "minimum": 2, "maximum": 1}),
        "/good": {"get": OK},
    }
    klaus.write("spec.json", document(paths))
    result = klaus.run("generate", "spec.json")
    assert (result.code, result.json["generated"]) == (2, ["api/post-impossible.yaml", "api/get-good.yaml"])
    assert [error["message"].split(": ")[1] for error in result.json["errors"]] == [
        "#/paths/~1item",
        "#/paths/~1dangling/post/requestBody/content/application~1json/schema",
        "#/paths/~1loop/get/parameters/0",
        "#/paths/~1shape/get/parameters",
    ]
    assert [warning["path"] for warning in result.json["warnings"]] == ["api/post-impossible.yaml"]
    assert "# TODO: no value was found" in klaus.read("api/post-impossible.yaml")


def test_what_a_flow_leaves_open_is_a_warning(klaus):
    operation = {"parameters": [{"name": "q", "in": "Query"}], "security": [{"vpn": []}], "responses": {"404": {}}}
    klaus.write("spec.json", document({"/a": {"get": {**operation, "servers": [{"url": "https://files.test"}]}}}))
    result = klaus.run("generate", "spec.json", "--text")
    assert result.code == 0
    for words in ('"in: Query" is not valid', 'scheme "vpn"', "200 is a guess", "from https://files.test"):
        assert words in result.stderr
        assert words in klaus.read("api/get-a.yaml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("hello: world", "not an OpenAPI document"),
        ("openapi: 4.0.0", "#/openapi: this version is not supported"),
        ("openapi: 3.0.0\npaths: []", "spec.yaml:2:8: #/paths: must be an object"),
        ("openapi: 3.0.0\npaths: {}", "no operations"),
        ("openapi: [", "syntax"),
    ],
)
def test_a_broken_document(klaus, text, cause):
    klaus.write("spec.yaml", text)
    result = klaus.run("generate", "spec.yaml", "--text")
    assert (result.code, result.stdout) == (2, "")
    assert cause in result.stderr
    assert sorted(path.name for path in klaus.root.iterdir()) == [".git", "spec.yaml"]


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_a_document_reads_nothing_outside_its_folder(klaus, serve):
    server = serve(lambda request: (200, {}, {"const": "outside"}))
    outside = klaus.write("spec-private/value.json", '{"const": "outside"}')
    klaus.write("spec/a part/é.json", '{"const": "inside"}')
    (klaus.root / "spec/link.json").symlink_to(outside)
    escapes = ["../spec-private/value.json", "%2e%2e/spec-private/value.json", "link.json", str(outside)]
    references = ["a%20part/é.json", *escapes, outside.as_uri(), server.url]
    klaus.write("spec/api.json", document({f"/{n}": with_body({"$ref": each}) for n, each in enumerate(references)}))
    report = klaus.run("generate", "spec/api.json").json
    assert report["generated"] == ["api/post-0.yaml"]
    assert "inside" in klaus.read("api/post-0.yaml")
    assert ["outside the folder" in error["message"] for error in report["errors"]] == [True] * 6
    assert server.requests == []


def test_a_document_at_a_url_reads_nothing_outside_its_origin(klaus, serve):
    other = serve(lambda request: (200, {}, {"const": "outside"}))
    references = ["../part.json", f"{other.url}/part.json", klaus.write("v.json", "{}").as_uri(), "moved.json"]
    paths = {f"/{n}": with_body({"$ref": each}) for n, each in enumerate(references)}
    files = {"/docs/api.json": document(paths, servers=[{"url": "/v1"}]), "/part.json": '{"const": "inside"}'}
    home = serve(lambda r: (200, {}, files[r.path]) if r.path in files else (302, {"Location": other.url}, None))
    result = klaus.run("generate", home.url.replace("//", "//kim:hunter22@") + "/docs/api.json")
    assert (result.json["generated"], len(result.json["errors"])) == (["api/post-0.yaml"], 3)
    assert other.requests == []
    assert home.requests[0].headers["Authorization"] == "Basic a2ltOmh1bnRlcjIy"
    assert "hunter22" not in result.stdout
    assert klaus.read("environments/local.yaml") == f"baseUrl: {home.url}/v1\n"


def test_a_key_in_the_address_of_the_document_is_not_printed(klaus, serve):
    server = serve(lambda request: (200 if request.path == "/odd" else 403, {}, {}))
    for path in ("odd", "refused"):
        result = klaus.run("generate", f"{server.url}/{path}?api_key=key-123456")
        assert (result.code, result.json["errors"][0]["path"]) == (2, f"{server.url}/{path}?api_key=***")
        assert "key-123456" not in result.stdout + result.stderr
    assert server.requests[0].target == "/odd?api_key=key-123456"


def test_a_password_in_a_server_url_is_not_written(klaus):
    text = "openapi: 3.1.0\nservers: [{url: 'https://kim:pw-123456@example.test'}]\npaths: {/a: {get: {}}}"
    assert klaus.run("generate", klaus.write("api.yaml", text)).code == 0
    assert "https://kim:{{env.API_PASSWORD}}@example.test" in klaus.read("environments/local.yaml")
