"""The text of the benchmark's inputs. A step is a JSON POST with templates, a capture and four assertions."""

import json
import uuid
from datetime import datetime, timedelta, timezone

ITEM_SCHEMA = {
    "type": "object",
    "required": ["id", "ok", "item"],
    "properties": {
        "id": {"type": "string", "pattern": "^i-[0-9]+$"},
        "ok": {"type": "boolean"},
        "item": {
            "type": "object",
            "required": ["name", "quantity"],
            "properties": {"name": {"type": "string", "minLength": 1}, "quantity": {"type": "integer", "minimum": 1}},
        },
        "tags": {"type": "array", "items": {"type": "string"}},
    },
}

_STEP = """\
  - name: {label}
    request:
      method: POST
      url: "{{{{baseUrl}}}}{path}"
      headers:
        Authorization: "Bearer {{{{{token}}}}}"
      body:
        name: "{{{{user}}}}-{number}"
        previous: "{previous}"
        quantity: 3
    capture:
      {capture}: $.{capture}
    assert:
      status: 200
      headers:
        - name: content-type
          contains: json
      body:
        - path: $.ok
          equals: true
        - path: $.item.name
          equals: "{{{{user}}}}-{number}"
"""


def step(flow_name, number, *, path="/items", token="env.BENCH_TOKEN", capture="id", previous=None, schema=None):
    previous = previous or ("{{id}}" if number else "none")
    label = f"{flow_name} step {number}"
    text = _STEP.format(label=label, number=number, path=path, token=token, capture=capture, previous=previous)
    return text + (f"      bodySchema: {json.dumps(schema)}\n" if schema else "")


def flow(name, steps):
    return f"name: {name}\nenv: local\nsteps:\n{''.join(steps)}"


def plain_flow(name, steps, **options):
    return flow(name, [step(name, number, **options) for number in range(steps)])


def flow_files(files, steps):
    return {f"flows/flow-{n:04}.yaml": plain_flow(f"flow {n}", steps) for n in range(files)}


def single_step_flow(**fields):
    return flow("single", [f"  - {json.dumps({'name': 'only', **fields})}\n"])


def environment(url):
    return {"environments/local.yaml": f"baseUrl: {url}\nuser: user0\n"}


def json_rows(count):
    return json.dumps([{"user": f"user{n}"} for n in range(count)])


def csv_rows(count):
    return "user,city\n" + "".join(f'user{n},"Oslo, Norway"\n' for n in range(count))


def contract():
    """An OpenAPI document, as JSON, that describes the step."""
    example = {"id": "i-1", "ok": True, "item": {"name": "a", "quantity": 3}}
    operation = {
        "requestBody": {"content": {"application/json": {"schema": ITEM_SCHEMA["properties"]["item"]}}},
        "responses": {
            "200": {"description": "made", "content": {"application/json": {"schema": ITEM_SCHEMA, "example": example}}}
        },
    }
    info = {"title": "items", "version": "1"}
    return json.dumps({"openapi": "3.0.3", "info": info, "paths": {"/items": {"post": operation}}})


_OPERATION = """\
  /things{n}/{{id}}:
    put:
      operationId: replaceThing{n}
      description: >-
        Replaces thing {n} as a whole. Members that the request leaves out go back to their defaults, and the
        answer holds the thing as it was stored.
      parameters:
        - {{name: id, in: path, required: true, schema: {{type: integer, minimum: 1}}}}
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Thing{n}'
      responses:
        '200':
          description: The stored thing.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Thing{n}'
"""

_PROPERTY = """\
        field{n}:
          type: string
          description: What the thing's field number {n} holds, in a sentence of ordinary length.
          maxLength: 80
          example: value {n}
"""


def openapi_yaml(operations):
    """About 2.5 KB for each operation."""
    properties = "".join(_PROPERTY.format(n=n) for n in range(9))
    schema = "      type: object\n      required: [field0, field1]\n      properties:\n" + properties
    paths = "".join(_OPERATION.format(n=n) for n in range(operations))
    schemas = "".join(f"    Thing{n}:\n{schema}" for n in range(operations))
    return f"openapi: 3.0.3\ninfo: {{title: things, version: '1'}}\npaths:\n{paths}components:\n  schemas:\n{schemas}"


def postman_collection(url, steps):
    """The same steps for Newman, and for `klaus import`."""
    variables = {"baseUrl": url, "user": "user0", "id": "none"}
    return json.dumps(
        {
            "info": {"name": "items", "schema": "https://schema.getpostman.com/json/collection/v2.1.0/collection.json"},
            "variable": [{"key": key, "value": value} for key, value in variables.items()],
            "item": [_postman_request(number) for number in range(steps)],
        }
    )


def _postman_request(number):
    name = f'pm.variables.get("user") + "-{number}"'
    script = [
        "const answer = pm.response.json();",
        'pm.collectionVariables.set("id", answer.id);',
        'pm.test("status", function () { pm.response.to.have.status(200); });',
        'pm.test("type", function () { pm.expect(pm.response.headers.get("Content-Type")).to.include("json"); });',
        'pm.test("ok", function () { pm.expect(answer.ok).to.eql(true); });',
        f'pm.test("name", function () {{ pm.expect(answer.item.name).to.eql({name}); }});',
    ]
    headers = {"Authorization": "Bearer {{token}}", "Content-Type": "application/json"}
    body = json.dumps({"name": f"{{{{user}}}}-{number}", "previous": "{{id}}", "quantity": 3})
    request = {
        "method": "POST",
        "url": "{{baseUrl}}/items",
        "header": [{"key": key, "value": value} for key, value in headers.items()],
        "body": {"mode": "raw", "raw": body},
    }
    return {"name": f"step {number}", "request": request, "event": [{"listen": "test", "script": {"exec": script}}]}


def run_id(number):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, str(number)))


def write_history(project, entries):
    """Entries of 1.5 KB, in runs of ten, spread evenly over the ten days before today. Run 0 is the oldest."""
    folder = project / ".klaus/history"
    folder.mkdir(parents=True)
    today = datetime.now(timezone.utc).replace(hour=0, minute=0, second=0, microsecond=0)
    per_day = max(10, entries // 10)
    for day, first in enumerate(range(0, entries, per_day)):
        midnight = today - timedelta(days=10 - day)
        with open(folder / f"{midnight:%Y-%m-%d}.jsonl", "w") as file:
            file.writelines(_history_line(first + n, midnight + timedelta(seconds=n)) for n in range(per_day))


def _history_line(number, moment):
    entry = {
        "v": 1,
        "runId": run_id(number // 10),
        "flow": "items",
        "step": f"step {number % 10}",
        "startedAt": f"{moment:%Y-%m-%dT%H:%M:%S}.000Z",
        "durationMs": 3,
        "status": "passed",
        "request": {"method": "POST", "url": "http://127.0.0.1/items", "headers": {}, "body": {"name": "a"}},
        "response": {"status": 200, "headers": {"content-type": "application/json"}, "body": {"text": "word " * 210}},
        "assertions": [{"ok": True, "kind": "status", "expected": 200, "actual": 200, "message": "status is 200"}],
    }
    return json.dumps(entry, separators=(",", ":")) + "\n"
