"""`klaus schema`, judged by an independent validator against the loader and against real output."""

import copy
import json
import random
import re
import shutil

import pytest
from jsonschema import Draft202012Validator
from support.cli import REPO
from support.generated_docs import mappings_below

from klaus.core.errors import LoadError
from klaus.flow.config import CONFIG
from klaus.flow.format.context import FileContext
from klaus.flow.format.flow import FLOW
from klaus.flow.loading import Loader
from klaus.flow.project import Project
from klaus.yaml.document import parse_document

FLOW_SCHEMA = Draft202012Validator(FLOW.document_schema())
GET = "request: {method: GET, url: http://x}"

# What only the loader can find, by its message, with a step that has each fault.
BEYOND_A_SCHEMA = {
    "the syntax of a template": ("filter|placeholder", "request: {method: GET, url: '{{a | nope}}'}"),
    "the syntax of a path": ("JSONPath", GET + ", capture: {a: '$.['}"),
    "the syntax of a regex": ("invalid reg", GET + ", assert: {bodyText: {regex: '('}}"),
    "the syntax of a condition": ("invalid condition|in condition", GET + ", if: maybe"),
    "an environment's name": ("invalid environment name", GET + "}], env: ../a, x-rest: [{"),
    "a named file": ("file not found|outside the project|absolute path", "use: absent.yaml"),
    "a repeated step name": ("is duplicated", GET + "}, {name: s, " + GET),
    "the wrong kind of step": ("cannot apply to", GET + ", assert: {messageCount: {min: 1}}"),
    "a URL with no scheme": ("must start with", "request: {method: GET, url: x}"),
    "a check with no response": ("sends nothing has no response", "assert: {status: 200}"),
    "statuses without a race": ("together with race", GET + ", assert: {statuses: {200: 1}}"),
    "a schema with no keyword": ("no known keyword", GET + ", assert: {bodySchema: {a: b}}"),
    "an empty condition": ("needs at least one assertion", GET + ", loop: {until: {}}"),
}
GOOD_STEPS = [
    "request: {url: http://x, graphql: {query: q, variables: {a: [1]}}, headers: {A: 1, B: null}, auth: null}",
    "request: {method: post, url: http://x, form: {a: [1, b]}, "
    "timeoutMs: '{{t}}', auth: {basic: {username: a, password: b}}}",
    "request: {method: PUT, url: http://x, multipart: {a: b, c: [{value: {d: 1}, filename: e}]}}, with: {a: [1]}",
    GET + ", assert: {status: [200, 3xx, '{{s}}'], bodySchema: true, duration: {maxMs: 0.5}, bodyBytes: {size: 0}}",
    GET + ", assert: {body: [{path: $.a, type: [null, string], length: {gt: 1}, each: {not: {oneOf: [1]}}}]}",
    GET + ", assert: {headers: [{name: a, equals: 5}], cookies: [{name: a, secure: true}], url: {endsWith: b}}",
    GET + ", sse: {until: {event: end}}, assert: {events: [{event: a, count: {max: 0}}], eventCount: {min: 1}}",
    GET + ", retry: {count: 100, backoff: 1.5, failIf: {status: 500}}, capture: {a: {header: b, regex: c}}",
    GET + ", loop: {until: {status: 204}, max: 3, collect: {a: $.b}}, continueOnError: true, if: captures.a == b",
    "ws: {url: 'wss://x', script: [{send: {a: 1}}, {expect: {equals: b}, timeoutMs: 5}]}, forEach: {in: '{{a}}'}",
    "ws: {url: 'ws://x', send: [a]}, assert: {close: {code: 1000}, messages: [{index: 0, exists: true}]}",
]
BAD_STEPS = [
    "description: neither",
    "request: {url: http://x}",
    "request: {method: GET, url: ''}",
    "request: {method: GET, url: http://x, body: a, form: {}}",
    "request: {method: GET, url: http://x, timeoutMs: soon}",
    "request: {method: GET, url: http://x, auth: {}}",
    "ws: {url: 'HTTP://x'}",
    "ws: {url: 'ws://x', script: [{send: a, timeoutMs: 1}]}",
    "ws: {url: 'ws://x'}, sse: {}",
    GET + ", ws: {url: 'ws://x'}",
    GET + ", retires: 1",
    GET + ", retry: {count: 101}",
    GET + ", retry: {count: true}",
    GET + ", assert: {status: 6xx}",
    GET + ", assert: {status: []}",
    GET + ", assert: {body: [{path: $.a}]}",
    GET + ", assert: {body: [{path: $.a, type: float}]}",
    GET + ", capture: {a: {status: 1}}",
]
VALUES = [
    None,
    True,
    False,
    0,
    1,
    -1,
    1.5,
    101,
    1000,
    10**20,
    "",
    "a",
    "2xx",
    "$.a",
    "{{a}}",
    "http://a",
    [],
    ["a"],
    {},
]


@pytest.fixture(autouse=True)
def in_examples(tmp_path, monkeypatch):
    shutil.copytree(REPO / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns(".*", "*.py*"))
    (tmp_path / "examples/.git").mkdir()
    monkeypatch.chdir(tmp_path / "examples")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def yaml(text):
    return parse_document(text, "flows/test.yaml").value


def flow_of(step):
    return yaml(f"{{name: f, x-note: 1, steps: [{{name: s, {step}}}]}}")


def faults(flow):
    try:
        Loader(Project()).load_document(parse_document(json.dumps(flow), "flows/test.yaml"))
    except LoadError as error:
        return [problem.message for problem in error.problems]
    return []


@pytest.mark.parametrize("target", ["flow", "environment", "config", "run-report"])
def test_each_target_is_a_valid_schema_that_needs_no_network(klaus, target):
    result = klaus.run("schema", "--target", target)
    Draft202012Validator.check_schema(result.json)
    assert result.stdout == json.dumps(result.json, indent=2, ensure_ascii=False) + "\n"
    assert not re.search(r'"\$ref": "[^#]', result.stdout)


def test_the_environment_schema_tells_settings_from_variables(klaus):
    schema = Draft202012Validator(klaus.run("schema", "-t", "environment").json)
    assert schema.is_valid({"a": 1, "$protected": True, "$defaults": {"timeoutMs": 5}})
    assert not any(map(schema.is_valid, [{"a": [1]}, {"$protect": True}, {"$defaults": {"url": "x"}}]))


@pytest.mark.parametrize("step", GOOD_STEPS + BAD_STEPS)
def test_the_schema_and_the_loader_agree(step):
    flow = flow_of(step)
    assert (FLOW_SCHEMA.is_valid(flow), not faults(flow)) == (step in GOOD_STEPS,) * 2


@pytest.mark.parametrize(("pattern", "step"), BEYOND_A_SCHEMA.values(), ids=list(BEYOND_A_SCHEMA))
def test_some_faults_are_beyond_a_schema(pattern, step):
    [message] = faults(flow_of(step))
    assert re.search(pattern, message)
    assert FLOW_SCHEMA.is_valid(flow_of(step))


def containers(value):
    if isinstance(value, (dict, list)):
        yield value
        for item in value.values() if isinstance(value, dict) else value:
            yield from containers(item)


def mutated(document, root, rng):
    """One value removed or replaced, or one key added: an unknown one, or a declared one with its example."""
    document = copy.deepcopy(document)
    target = rng.choice([each for each in containers(document) if each])
    key = rng.choice(list(target) if isinstance(target, dict) else range(len(target)))
    homes = [each for each in mappings_below(root) if isinstance(target, dict) and set(target) <= set(each.fields)]
    choice = rng.random()
    if choice < 0.4 and homes:
        field = rng.choice(list(rng.choice(homes).fields.values()))
        target[field.name] = yaml(f"a: {field.example}")["a"] if choice < 0.25 else rng.choice(VALUES)
    elif choice < 0.45 and isinstance(target, dict):
        target["unheardOf"] = 1
    elif choice < 0.6:
        del target[key]
    else:
        target[key] = rng.choice(VALUES)
    return document


@pytest.mark.parametrize("seed", range(3))
def test_they_agree_on_mutations_of_valid_flows(seed):
    rng, verdicts = random.Random(seed), []
    flows = [*map(flow_of, GOOD_STEPS), *(yaml(path.read_text()) for path in sorted(REPO.glob("examples/flows/*")))]
    excused = "|".join(pattern for pattern, _ in BEYOND_A_SCHEMA.values())
    for _ in range(300):
        flow = mutated(rng.choice(flows), FLOW, rng)
        messages = faults(flow)
        verdicts.append(FLOW_SCHEMA.is_valid(flow))
        if verdicts[-1]:
            assert [each for each in messages if each.startswith("expected") or not re.search(excused, each)] == [], (
                flow
            )
        else:
            assert messages, flow
    assert 50 < sum(verdicts) < 250


def test_they_agree_on_mutations_of_a_config(klaus):
    rng, schema = random.Random(0), Draft202012Validator(klaus.run("schema", "-t", "config").json)
    for _ in range(300):
        config = mutated({"run": {"jobs": 2, "report": ["tap"]}, "ui": {"port": 0}}, CONFIG, rng)
        context = FileContext(parse_document(json.dumps(config), "klaus.config.yaml"), ".")
        CONFIG.load(context.document.value, (), context)
        assert schema.is_valid(config) == (not context.problems), config


def closed(schema):
    """So that a field which the schema does not describe is an error here."""
    for each in containers(schema):
        if isinstance(each, dict) and "properties" in each:
            each["additionalProperties"] = False
    return Draft202012Validator(schema)


def keys_in(value):
    return {key for each in containers(value) if isinstance(each, dict) for key in each}


EVERY_KIND = """
name: every kind
env: local
x-fails: &fails {continueOnError: true, assert: {status: 418}}
steps:
  - {name: passes, request: {method: GET, url: "{{baseUrl}}/health"}}
  - {name: skipped, request: {method: GET, url: http://x}, if: steps.passes.status == failed}
  - {name: unset, request: {method: GET, url: "{{nothing}}"}, <<: *fails}
  - {name: drops a cookie, request: {method: GET, url: "{{odd}}"}}
  - {name: retried, request: {method: GET, url: "{{baseUrl}}/me"}, retry: {count: 1, intervalMs: 0}, <<: *fails}
  - {name: graphql, request: {url: "{{baseUrl}}/graphql", graphql: {query: q}}, <<: *fails}
  - name: redirected
    request: {method: POST, url: "{{baseUrl}}/session", followRedirects: true,
              form: {username: "{{username}}", password: "{{password}}"}}
    <<: *fails
  - {name: upload, request: {method: POST, url: "{{odd}}", multipart: {a: {file: files/agenda.txt}}}, <<: *fails}
  - {name: file, request: {method: POST, url: "{{odd}}", bodyFile: files/agenda.txt, saveTo: out.bin}, <<: *fails}
  - {name: events, request: {method: GET, url: "{{odd}}/events"}, sse: {}, <<: *fails}
  - {name: socket, ws: {url: "{{wsUrl}}/live", send: [a], maxMessages: 1}, <<: *fails}
  - name: differs
    request: {method: GET, url: "{{baseUrl}}/health"}
    assert: {body: [{path: $, equals: {status: down, more: 1}}, {path: $.absent, equals: 1}]}
"""


def odd_answer(request):
    if request.path == "/events":
        return 200, {"Content-Type": "text/event-stream"}, f"event: a\nid: 1\ndata: {'x' * 900}\n\n" * 9
    return 200, {"Set-Cookie": "a=b", **{f"X-{number}": "x" * 300 for number in range(20)}}, b"\xff\0" * 900


def test_the_run_report_schema_describes_real_output(klaus, api, serve):
    shutil.copytree(".", klaus.root, dirs_exist_ok=True)
    klaus.write("every.yaml", EVERY_KIND)
    klaus.write("rows.json", "[{}, {}]")
    paths = {"/health": {"get": {"operationId": "health", "responses": {"200": {}, "503": {}}}}, "/b": {"get": {}}}
    klaus.write("api.json", json.dumps({"openapi": "3.1.0", "info": {}, "paths": paths}))
    variables = [f"--var=baseUrl={api.url}", f"--var=wsUrl={api.ws_url}", f"--var=odd={serve(odd_answer).url}"]
    runs = [
        ["flows", "--no-history", "--jobs", "8"],
        ["every.yaml", "--data", "rows.json", "--bail"],
        ["every.yaml", "--openapi", "api.json", "--min-coverage", "100"],
    ]
    reports = [klaus.run("run", *words, *variables).json for words in runs]
    validator = closed(klaus.run("schema", "-t", "run-report").json)
    for report in reports:
        validator.validate(report)
    assert {
        *("attempts", "bodyBase64", "bodyFile", "coverage", "differences", "error", "events", "eventsOmitted"),
        *("flowsNotRun", "headersOmitted", "hints", "iteration", "multipart", "redirects", "savedTo", "wsMessages"),
    } - keys_in(reports) == set()
    assert not validator.is_valid({**reports[0], "status": "skipped"})
