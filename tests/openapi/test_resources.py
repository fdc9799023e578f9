"""How klaus tells which operation makes what, and which records are its own."""

import itertools
import json

import pytest

from klaus.openapi.document import Api
from klaus.openapi.resources.calls import Need
from klaus.openapi.resources.inputs import InputMaker
from klaus.openapi.resources.map import ResourceMap

TEXT = {"type": "string"}
ANY = {"default": {"description": ""}}


def posting(*required, status="201", **response):
    schema = {"type": "object", "required": list(required), "properties": dict.fromkeys(required, TEXT)}
    return {
        "requestBody": {"content": {"application/json": {"schema": schema}}},
        "responses": {status: response, **ANY},
    }


def giving(model):
    return {"content": {"application/json": {"schema": {"$ref": f"#/components/schemas/{model}"}}}}


def document(paths, url="/"):
    schemas = {name: {"type": "object"} for name in ("Repo", "User")}
    return json.dumps(
        {"openapi": "3.0.0", "servers": [{"url": url}], "paths": paths, "components": {"schemas": schemas}}
    )


@pytest.mark.parametrize(
    ("operation", "trail", "creator"),
    [
        ("GET /repos/{owner}/{repo}", ("path", "repo"), "POST /me/repositories"),
        ("PUT /teams/{id}/members/{username}", ("path", "id"), "POST /teams/"),
        ("PUT /teams/{id}/members/{username}", ("path", "username"), "POST /admin/users"),
        ("POST /invites", ("body", "parentTeamId"), "POST /teams/"),
        ("POST /invites", ("body", "assignee_id"), "POST /admin/users"),
    ],
)
def test_a_parameter_is_fed_by_its_creator(tmp_path, operation, trail, creator):
    paths = {
        "/repos/migrate": {"post": posting("url", **giving("Repo"))},
        "/me/repositories": {"post": posting("name", **giving("Repo"))},
        "/repos/{owner}/{repo}": {"get": {"responses": {"200": giving("Repo")}}},
        "/admin/users": {"post": posting("username", **giving("User"))},
        "/admin/users/{username}": {"delete": {"responses": ANY}},
        "/teams/": {"post": posting("name")},
        "/teams/{id}/members/{username}": {"put": {"responses": ANY}},
        "/invites": {"post": posting("parentTeamId", "assignee_id")},
    }
    (tmp_path / "api.json").write_text(document(paths))
    api = Api(str(tmp_path / "api.json"))
    inputs = InputMaker(ResourceMap(api, api.operations), {}, "example.invalid")
    need = inputs.smallest(next(each for each in api.operations if str(each) == operation))[trail[0]][trail[1]]
    assert isinstance(need, Need)
    assert str(need.resource.creators[0]) == creator


class Notes:
    """It has one note of somebody else's, number 1. `created` gives the headers and the body for a new one."""

    def __init__(self, created):
        self.created = created
        self.notes = {"1": {"text": "theirs"}}
        self.numbers = map(str, itertools.count(100))

    def __call__(self, request):
        key = request.path.rpartition("/")[2]
        if request.path == "/search":
            return 200, {}, {"query": request.body.decode(), "best": {"id": "1"}}
        if request.method == "POST":
            if not request.body.startswith(b'{"text":"text'):
                return 400, {}, {}
            self.notes[number := next(self.numbers)] = request.json
            return 201, *self.created(number, request.json)
        if key not in self.notes:
            return 404, {}, {}
        return 200, {}, self.notes.pop(key) if request.method == "DELETE" else self.notes[key]


def link(expression):
    return {"links": {"read": {"operationId": "read", "parameters": {"key": expression}}}}


@pytest.mark.parametrize(
    ("response", "created", "is_removed"),
    [
        ({}, lambda number, note: ({"Location": f"/notes/{number}?new"}, None), True),
        (link("$response.body#/a/0"), lambda number, note: ({}, {"a": [number], "key": "1"}), True),
        # The likeliest field names the wrong note, and the server's answers show which is the right one.
        ({}, lambda number, note: ({}, {**note, "id": "1", "code": number}), True),
        ({}, lambda number, note: ({}, {**note, "id": "1"}), False),
    ],
)
def test_only_its_own_records_are_deleted(klaus, serve, response, created, is_removed):
    notes = Notes(created)
    paths = {
        "/notes": {"post": posting("text", **response)},
        "/notes/{key}": {"get": {"operationId": "read", "responses": ANY}, "delete": {"responses": ANY}},
        "/search": {"post": posting("q", status="200", **link("$response.body#/best/id"))},
    }
    klaus.write("api.json", document(paths, serve(notes).url))
    summary = klaus.run("fuzz", "api.json", "--max-requests", "60").json["fuzz"]
    assert "1" in notes.notes
    assert (len(notes.notes) == 1, summary["leftBehind"] == []) == (is_removed, is_removed)


def test_a_named_record_is_used_and_not_deleted(klaus, serve):
    notes = Notes(None)
    paths = {"/notes/{key}": {"get": {"responses": ANY}, "delete": {"responses": ANY}}}
    klaus.write("api.json", document(paths, serve(notes).url))
    summary = klaus.run("fuzz", "api.json", "--var", "key=1").json["fuzz"]
    assert ([each["operation"] for each in summary["unreached"]], "1" in notes.notes) == (["DELETE /notes/{key}"], True)
    klaus.run("fuzz", "api.json", "--var", "key=1", "--also", "DELETE")
    assert notes.notes == {}
