"""`run --start`: the service comes up, is blamed when it dies, and never outlives the run."""

import functools
import json
import os
import signal
import socket
import subprocess
import sys
import time

import pytest
from support.cli import ON_WINDOWS, PYTHON
from support.flows import always, everything_written, named_statuses, steps_of, write_flow

posix_only = pytest.mark.skipif(ON_WINDOWS, reason="needs POSIX signals")

SERVICE = """
import http.server, json, os, sys, time
time.sleep(0.2)
SESSION = "quince-" + "jam-77"
DOCUMENT = {"openapi": "3.0.0", "info": {"title": "t", "version": "1"},
            "paths": {"/ping": {"get": {"responses": {"200": {"description": "ok"}}}}}}

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/crash":
            print("cannot reach the database with", os.environ.get("DB_PASSWORD"), "for", SESSION, flush=True)
            os._exit(9)
        if self.path == "/slow":
            open("asked", "w").close()
            time.sleep(30)
        if self.path == "/clean":
            open("cleaned", "w").close()
        body = json.dumps(DOCUMENT if self.path == "/openapi.json" else {"token": SESSION}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


@functools.cache
def service_python():
    """The one that runs klaus, as that system names it: under Wine the two differ."""
    return subprocess.check_output(
        [PYTHON, "-c", "import sys; print(sys.executable)"], text=True, input="", stderr=subprocess.PIPE
    ).strip()


class Service:
    def __init__(self, klaus):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = f'"{service_python()}" service.py {self.port}'
        klaus.write("service.py", SERVICE)
        klaus.write("environments/ci.yaml", f"baseUrl: {self.url}")

    def is_up(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture
def service(klaus):
    return Service(klaus)


def get(klaus, *paths, cleanup=""):
    steps = "".join(f"- {{name: {path}, request: {{method: GET, url: '{{{{baseUrl}}}}/{path}'}}}}\n" for path in paths)
    write_flow(klaus, "", steps + cleanup, head="env: ci")


def soon(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def test_the_document_is_fetched_once_the_service_is_up_and_the_service_ends_with_the_run(klaus, service):
    get(klaus, "ping")
    result = klaus.run("run", "flow.yaml", "--start", service.command, "--openapi", "{{baseUrl}}/openapi.json")
    assert (result.code, result.json["coverage"]["percent"], result.stderr) == (0, 100, "")
    assert not service.is_up()


def test_a_document_that_cannot_be_fetched_ends_the_service_too(klaus, service):
    get(klaus, "ping")
    result = klaus.run("run", "flow.yaml", "--start", service.command, "--openapi", f"{service.url}/other")
    assert (result.code, service.is_up()) == (2, False)


@posix_only
@pytest.mark.parametrize(
    "wrapping",
    [
        "{} &",
        "sh -c '{}; true'",
        pytest.param("setsid -f {}", marks=pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")),
    ],
)
def test_the_whole_tree_ends(klaus, service, wrapping):
    get(klaus, "ping")
    assert klaus.run("run", "flow.yaml", "--start", wrapping.format(service.command)).code == 0
    assert not service.is_up()


def test_a_service_that_dies_before_it_is_up_ends_the_run_at_once(klaus, service):
    get(klaus, "ping")
    klaus.write("service.py", "import os, sys; print('no database for', os.environ['DB_PASSWORD']); sys.exit(7)")
    options = ["--start", service.command, "--wait-timeout", 600_000, "--report", "junit", "--report-file", "out/r.xml"]
    result = klaus.run("run", "flow.yaml", *options, env={"DB_PASSWORD": "plum-tree-42"})
    [step] = steps_of(result)
    assert (result.code, result.json["flows"][0]["name"], result.json["flowsNotRun"]) == (3, "(run)", 1)
    assert ("exit code 7" in step["error"], step["output"]) == (True, ["no database for ***"])
    assert "interrupted" not in result.json
    assert "no database for ***" in klaus.read("out/r.xml")
    assert "plum-tree-42" not in everything_written(klaus, result)


def test_a_service_that_dies_in_mid_run_is_blamed(klaus, service):
    ping = "- {name: ping, request: {method: GET, url: $URL/ping}, capture: {token: $.token}}"
    write_flow(klaus, service.url, ping + "\n- {name: crash, request: {method: GET, url: $URL/crash}}", head="env: ci")
    result = klaus.run("run", "flow.yaml", "--start", service.command, env={"DB_PASSWORD": "plum-tree-42"})
    assert (result.code, named_statuses(result)) == (3, ["ping passed", "crash error", "start error"])
    assert steps_of(result)[-1]["output"][-1] == "cannot reach the database with *** for ***"


def test_the_service_s_output_is_kept_when_a_step_fails(klaus, service):
    write_flow(klaus, service.url, "- {name: ping, request: {method: GET, url: $URL/ping}, assert: {status: 201}}")
    result = klaus.run("run", "flow.yaml", "-e", "ci", "--start", service.command)
    assert (result.code, "service.log" in result.stderr) == (4, True)
    assert "GET /ping" in klaus.read(".klaus/service.log")


def test_a_server_that_is_there_already_is_not_taken_for_the_service(klaus, service, serve):
    other = serve(always({}))
    get(klaus, "ping")
    result = klaus.run("run", "flow.yaml", "--start", service.command, "--var", f"baseUrl={other.url}")
    assert (result.code, [each.path for each in other.requests]) == (3, ["/"])
    assert "already" in steps_of(result)[0]["error"]


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_no_signal_leaves_the_service_running(klaus, service, name):
    get(klaus, "slow", cleanup="finally: [{name: clean, request: {method: GET, url: '{{baseUrl}}/clean'}}]")
    process = klaus.start("run", "flow.yaml", "--start", service.command, start_new_session=True)
    assert soon((klaus.root / "asked").exists)
    os.killpg(process.pid, number := getattr(signal, name))
    output, _ = process.communicate(timeout=20)
    if name == "SIGKILL":
        assert soon(lambda: not service.is_up())
        return
    assert (process.returncode, json.loads(output)["interrupted"]) == (128 + number, True)
    assert ((klaus.root / "cleaned").exists(), service.is_up()) == (True, False)


def test_no_file_can_start_a_program(klaus, service):
    get(klaus, "ping")
    klaus.write("klaus.config.yaml", "run: {start: 'echo > started'}")
    assert klaus.run("run", "flow.yaml").code == 2
    assert not (klaus.root / "started").exists()


def test_there_must_be_something_to_wait_for(klaus, service):
    write_flow(klaus, service.url, "- {name: ping, request: {method: GET, url: $URL}}")
    result = klaus.run("run", "flow.yaml", "--start", service.command)
    assert (result.code, "--wait-for" in result.stderr) == (1, True)


def test_under_load_a_token_that_only_passing_steps_saw_is_masked_in_the_output(klaus, service):
    # These are enough iterations for worker processes, which would keep the token to themselves.
    klaus.write("rows.json", json.dumps([{"path": "ping"}] * 20 + [{"path": "crash"}]))
    step = "- {name: a, request: {method: GET, url: '{{baseUrl}}/{{path}}'}}"
    write_flow(klaus, "", step, head="env: ci")
    options = ("--data", "rows.json", "--users", "2", "--iterations", "4000", "--start", service.command)
    result = klaus.run("load", "flow.yaml", *options)
    assert result.code == 3
    assert "cannot reach the database" in result.stdout
    assert "quince-jam-77" not in everything_written(klaus, result)
