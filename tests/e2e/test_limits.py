"""docs/limits.md: its numbers are the code's, and the zipapp holds each limit at its very edge, in bounded memory."""

import gzip
import json
import re
import sys
from contextlib import closing
from importlib import import_module

import pytest
from support.cli import REPO
from support.misbehaving import EVENTS, OK, TEXT, run_in_memory, then_hang_up, upgraded
from support.raw_server import RawServer, answer, frame

MIB = 1 << 20
MEMORY = 1024 * MIB

# How a row of the table begins, and the constants that its numbers state, in order.
CONSTANTS = {
    "A file": "yaml.source.MAX_FILE_SIZE",
    "Nesting in a file": "core.values.MAX_DEPTH",
    "Text that YAML aliases add": "yaml.builder.ALIAS_ALLOWANCE",
    "A number in YAML": "yaml.scalars._MAX_DIGITS",
    "A number's exponent": "core.values._MAX_EXPONENT",
    "A chain of": "flow.loading.MAX_NESTING",
    "A flow's steps": "flow.loading.MAX_INCLUDED_STEPS",
    "`intervalMs`": "flow.format.flow.LONGEST_INTERVAL_MS",
    "`race`": "flow.format.flow.MOST_RACERS",
    "`load --users`": "app.load.schedule.MAX_USERS",
    "What `load` tells": "app.load.measurements.MOST_STEPS app.load.measurements.MOST_CAUSES",
    "Arithmetic": "lang.filters.arithmetic.MAX_DIGITS",
    "An XPath": "lang.xpath.parser.MAX_TOKENS",
    "Runs searched": "store.history.runs.MOST_RUNS_SEARCHED app.ui.runs.marks.MOST_RUNS_FOR_MARKS",
    "Changes that": "app.changes.MOST_CHANGES",
    "`--jobs`": "flow.config.MAX_JOBS",
    "Rows of": "flow.rows.MAX_ROWS",
    "A variable": "engine.scope._LONGEST_EXPANSION",
    "A JSONPath": "lang.jsonpath.parser.MAX_LENGTH lang.jsonpath.filter.MAX_DEPTH lang.jsonpath.filter.MAX_OPERATORS",
    "Values that one JSONPath": "lang.jsonpath.select.MAX_VISITS",
    "A regex": "lang.regex.parser.MAX_LENGTH lang.regex.parser.MAX_GROUPS lang.regex.parser.MAX_DEPTH",
    "One regex search": "lang.regex.pattern.DEADLINE_SECONDS",
    "A response's headers": "net.limits.HEAD_BYTES",
    "A response body": "net.limits.BODY_BYTES",
    "Nesting in a JSON response": "core.values.MAX_DEPTH",
    "A `saveTo` body": "net.limits.DOWNLOAD_BYTES",
    "The same, kept": "net.limits.KEPT_DOWNLOAD_BYTES",
    "The same, under": "store.cassette.recording.MAX_BODY_BYTES",
    "An SSE event": "net.limits.MESSAGE_BYTES",
    "A stream": "net.limits.STREAM_BYTES net.limits.STREAM_MESSAGES",
    "What a server sends": "net.limits.STREAM_BYTES",
    "Redirects": "net.redirects.MAX_REDIRECTS",
    "Cookies": "net.limits.COOKIES",
    "Schema violations": "lang.jsonschema.nodes.MAX_VIOLATIONS",
    "OpenAPI breaches": "openapi.contract.MAX_BREACHES",
    "A value that `generate`": "openapi.samples.sampler._MAX_MEMBERS openapi.samples.patterns.MAX_LENGTH "
    "openapi.samples.sampler._MAX_DEPTH openapi.samples.sampler._MAX_SIZE",
    "Requests that `fuzz`": "openapi.fuzz.probing.MAX_SINGLE_CHANGES openapi.fuzz.probing.MAX_PAIRED "
    "openapi.fuzz.probing.MAX_TRIPLED openapi.fuzz.probing.MAX_RANDOM",
    "Flows tried": "openapi.fuzz.reproduction.MAX_TRIALS",
    "A captured value": "store.cassette.recording._LONGEST_USED",
    "An imported script": "importers.scripts.syntax.MAX_NESTING importers.scripts.statements.MAX_STATEMENTS "
    "importers.scripts.conditions.MAX_CHECKS importers.scripts.symbols.MAX_VALUES",
    "An imported variable": "importers.variables.MAX_EXPANSION importers.variables._MAX_NESTING "
    "importers.environments.MAX_REFERENCES",
    "A request to `mock`": "web.mock.server.MAX_REQUEST_BYTES",
    "A request to `ui`": "web.ui.server.MAX_REQUEST_BYTES",
    "A page of history": "web.ui.api.LARGEST_PAGE",
    "What `ui` holds": "app.ui.runs.launcher.MOST_KEPT_RUNS app.ui.steps.MOST_KEPT_STEPS "
    "app.ui.steps.MOST_KEPT_CHARACTERS",
    "A flow's source": "app.ui.catalogue.MOST_SOURCE_LINES",
    "Steps that run at once": "store.history.reader.MOST_STEPS_AT_ONCE",
    "The parse cache": "yaml.cache.MAX_ENTRIES yaml.cache.MAX_BYTES",
}


def stated_numbers(start):
    page = (REPO / "docs/limits.md").read_text("utf-8").partition("\n## ")[0]
    [cell] = re.findall(rf"(?m)^\| {re.escape(start)}[^|]*\|([^|]*)\|[^|]*\|$", page)
    return [
        int(digits.replace(",", "")) * (MIB if unit else 1) for digits, unit in re.findall(r"(\d[\d,]*)( Mi)?", cell)
    ]


def constant(name):
    module, _, attribute = f"klaus.{name}".rpartition(".")
    return getattr(import_module(module), attribute)


@pytest.mark.parametrize("start", CONSTANTS)
def test_the_table_states_the_codes_numbers(start):
    assert stated_numbers(start) == [constant(name) for name in CONSTANTS[start].split()]


GET = "request: {method: GET, url: $URL}"
SAVE = "request: {method: GET, url: $URL, saveTo: a.bin}"


def case(step=GET, head="", reply=None, files=None, args=()):
    """The files, the server's handler and the arguments of one run."""
    flow = f"name: f\n{head}\nsteps:\n- {{name: s, {step}}}\n"
    return {"flow.yaml": flow, **(files or {})}, reply or answer(200, b"{}", "Content-Type: application/json"), args


def asserting(check, body=b"{}"):
    return case(f"{GET}, assert: {json.dumps(check)}", reply=answer(200, body, "Content-Type: application/json"))


def with_path(path, body=b"{}"):
    return asserting({"body": [{"path": path, "exists": False}]}, body)


def with_regex(pattern, body=b"a"):
    return asserting({"bodyText": {"regex": pattern}}, body)


def data_file(size):
    return case(files={"rows.json": '[{"a": 1}]'.ljust(size)}, args=("--data", "rows.json"))


def aliases(count):
    return case(head=f"x-a: &a {'x' * 10_000}\nx-b: [{'*a,' * count}]")


def chain(length):
    files = {f"{n}.yaml": f"name: f\nsteps: [{{name: s, use: {n + 1}.yaml}}]" for n in range(2, length)}
    return case("use: 2.yaml", files={**files, f"{length}.yaml": f"name: f\nsteps: [{{name: s, {GET}}}]"})


def includes(count):
    """Nothing is sent for them, as the condition on the include does not hold."""

    def flow(step, times):
        return "name: f\nsteps:\n" + "".join(f"- {{name: s{n}, {step}}}\n" for n in range(times))

    files = {"a.yaml": flow("include: b.yaml", count // 1000), "b.yaml": flow(GET, 1000)}
    return case(f"{GET}}}\n- {{name: t, if: steps.s.status == failed, include: a.yaml", files=files)


def variable(length):
    environment = 'v: "' + "{{env.V}}" * (length // 10_000) + "x" * (length % 10_000) + '"'
    step = 'request: {method: POST, url: $URL, body: "{{v | sha256}}"}'
    return case(step, "env: e", files={"environments/e.yaml": environment})


def head_of(size):
    return case(reply=(OK + b"Content-Length: 0\r\nX: ").ljust(size - 4, b"x") + b"\r\n\r\n")


def redirects(count):
    def hop(call):
        return answer(302, b"", f"Location: {call.target}x") if len(call.target) <= count else answer()

    return case("request: {method: GET, url: $URL, followRedirects: true}", reply=hop)


def inflating_to(size, step=GET, args=()):
    packed = gzip.compress(b"x" * MIB) * (size // MIB) + gzip.compress(b"x" * (size % MIB))
    return case(step, reply=answer(200, packed, "Content-Encoding: gzip"), args=args)


def event(size):
    return case(f"{GET}, sse: {{maxEvents: 1}}", reply=then_hang_up(EVENTS + b"data:".ljust(size, b"x") + b"\n\n"))


def message(size):
    return case("ws: {url: $WS, maxMessages: 1}", reply=upgraded(frame(TEXT, b"x" * size)))


# What builds a case of some size, the largest size that works, the next one, and the exit code and message for that.
EDGES = {
    "file": (data_file, 64 * MIB, 64 * MIB + 1, 2, "limit of 64 MiB"),
    "nesting": (lambda n: case(head=f"x-a: {'[' * (n - 1)}{']' * (n - 1)}"), 256, 257, 2, "limit of 256 levels"),
    "aliases": (aliases, 420, 440, 2, "aliases"),
    "digits": (lambda n: case(head=f"x-a: {'9' * n}"), 3000, 3001, 2, "limit of 3000 digits"),
    "exponent": (lambda n: case(head=f"x-a: 1e{n}"), 999_998, 1_000_000, 2, "limit of 999999"),
    "chain": (chain, 32, 33, 2, "limit of 32 levels"),
    "included steps": (includes, 99_000, 100_000, 2, "limit of 100000 steps"),
    "retries": (lambda n: case(f"{GET}, retry: {{count: {n}}}"), 100, 101, 2, "100"),
    "backoff": (lambda n: case(f"{GET}, retry: {{count: 1, backoff: {n}}}"), 10, 11, 2, "10"),
    "interval": (lambda n: case(f"{GET}, retry: {{count: 1, intervalMs: {n}}}"), 600_000, 600_001, 2, "600000"),
    "turns": (lambda n: case(f"{GET}, loop: {{until: {{status: 200}}, max: {n}}}"), 100_000, 100_001, 2, "100000"),
    "jobs": (lambda n: case(args=("--jobs", n)), 32, 33, 1, "32"),
    "variable": (variable, 10_000_000, 10_000_001, 3, "limit of 10000000 characters"),
    "path length": (lambda n: with_path("$..".ljust(n, "a")), 10_000, 10_001, 2, "limit of 10,000 characters"),
    "path nesting": (lambda n: with_path("$" + "[?@" * n + "]" * n), 20, 21, 2, "limit of 20 levels"),
    "path operators": (lambda n: with_path(f"$[?@{'||@' * n}]"), 200, 201, 2, "limit of 200 operators"),
    "regex length": (lambda n: with_regex("a|".ljust(n, "b")), 100_000, 100_001, 2, "limit of 100,000 characters"),
    "regex groups": (lambda n: with_regex("()" * n), 1000, 1001, 2, "limit of 1,000 capturing groups"),
    "regex nesting": (lambda n: with_regex("(" * n + ")" * n), 40, 41, 2, "limit of 40 levels"),
    "regex time": (lambda n: with_regex("^(a+)+$|b", b"a" * n + b"b"), 15, 99, 3, "3 seconds"),
    "headers": (head_of, MIB, MIB + 1, 3, "limit of 1 MiB"),
    "body": (inflating_to, 128 * MIB, 128 * MIB + 1, 3, "limit of 128 MiB"),
    "JSON nesting": (lambda n: with_path("$.a", b"[" * n + b"]" * n), 256, 257, 3, "limit of 256 levels"),
    "recorded download": (lambda n: inflating_to(n, SAVE, ("--record", "t")), 32 * MIB, 32 * MIB + 1, 3, "limit of 32"),
    "event": (event, 32 * MIB, 32 * MIB + 1, 3, "limit of 32 MiB"),
    "message": (message, 32 * MIB, 32 * MIB + 1, 3, "limit of 32 MiB"),
    "redirects": (redirects, 20, 21, 3, "more than 20 redirects"),
}


def run_case(klaus, files, reply, args):
    with closing(RawServer(reply)) as server:
        for name, text in files.items():
            klaus.write(name, text.replace("$URL", server.url).replace("$WS", server.ws_url))
        return run_in_memory(klaus, MEMORY, "run", "flow.yaml", "--no-history", *args, env={"V": "v" * 10_000})


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on memory")
@pytest.mark.parametrize("name", EDGES)
def test_a_limit_holds_at_its_edge(klaus, name):
    build, within, past, code, reason = EDGES[name]
    result = run_case(klaus, *build(within))
    assert result.code == 0, result
    result = run_case(klaus, *build(past))
    assert (result.code, reason in result.stdout + result.stderr) == (code, True), result


DOUBLING = "vars:\n  a0: [1]\n" + "".join(
    f'  a{n + 1}: ["{{{{a{n} | raw}}}}", "{{{{a{n} | raw}}}}"]\n' for n in range(40)
)
POST = 'request: {method: POST, url: $URL, body: "%s"}'
GROWING = {
    "filters": (lambda: case(POST % ("{{a" + " | base64" * 100 + "}}"), "vars: {a: x}"), 3, "beyond the limit"),
    "vars": (lambda: case(POST % "{{a40 | raw}}", DOUBLING), 3, "beyond the limit"),
    "rows": (lambda: case(files={"r.csv": "a\n" + "1\n" * 8 * MIB}, args=("--data", "r.csv")), 2, "1,000,000 rows"),
    "lists": (
        lambda: case(reply=answer(200, b"[" + b"[]," * 20 * MIB + b"0]", "Content-Type: application/json")),
        3,
        "ran out of memory",
    ),
}


@pytest.mark.parametrize("name", GROWING)
def test_small_input_that_grows_ends_with_a_message(klaus, name):
    make, code, message = GROWING[name]
    result = run_case(klaus, *make())
    assert (result.code, message in result.stdout + result.stderr) == (code, True), result


def test_standard_input_has_the_limit_of_a_file(klaus):
    result = klaus.run("import", "-", stdin=bytes(64 * MIB + 1))
    assert (result.code, "limit of 64 MiB" in result.stdout + result.stderr) == (2, True)


def test_a_yaml_version_of_thousands_of_digits_is_a_load_error(klaus):
    klaus.write("flow.yaml", f"%YAML 1.{'1' * 5000}\n---\nname: f\n")
    result = klaus.run("run", "flow.yaml")
    assert result.code == 2
    assert "(line 1, column 9): this is not a version of YAML" in result.stderr
