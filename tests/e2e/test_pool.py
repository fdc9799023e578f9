"""A large run under --jobs is spread over processes, and behaves as it does on threads."""

import json
import os
import resource
import signal
import threading
import time
from pathlib import Path

import pytest
from support.cli import PYTHON, TIMEOUT_S, Klaus, wait_until

from klaus.engine.pool.cores import usable_cores

pytestmark = pytest.mark.skipif(usable_cores() < 2 or not Path("/proc").is_dir(), reason="needs Linux and two cores")

ROWS = 400
# Steps that send nothing make the run large enough, and keep it quick.
PADDING = "".join(f"  - {{name: pad {number}, set: {{pad: 1}}}}\n" for number in range(25))
SESSION = "session-5be1c07a99d24f3e"
HOOKS = {
    "fork": "",
    "spawn": "import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()",
    "no semaphores": "import sys; sys.modules['_multiprocessing'] = None",
    "no fork": "import os\ndef refuse(): raise PermissionError\nos.fork = refuse",
}
FEW_THREADS = """
import threading
start = threading.Thread.start
def start_unless_too_many(thread):
    if threading.active_count() > 12:
        raise RuntimeError("can't start new thread")
    start(thread)
threading.Thread.start = start_unless_too_many
"""


def workers_of(process):
    found = []
    for status in Path("/proc").glob("[0-9]*/stat"):
        try:
            is_child = int(status.read_text().rpartition(")")[2].split()[1]) == process.pid
            if is_child and b"resource_tracker" not in (status.parent / "cmdline").read_bytes():
                found.append(int(status.parent.name))
        except OSError:
            continue
    return found


class Scenario:
    """A flow with a login and clean-up, and a server that can hold its answers to /items."""

    def __init__(self, klaus, serve):
        self.klaus = klaus
        self.may_answer, self.was_asked = threading.Event(), threading.Event()
        self.may_answer.set()
        self.failing_row = None
        self.server = serve(self._answer)
        klaus.write("rows.json", json.dumps([{"n": n} for n in range(1, ROWS + 1)]))
        klaus.write(
            "login.yaml",
            """
            name: login
            cookies: true
            steps: [{name: in, request: {method: POST, url: "{{url}}/login"}, capture: {sid: $.access_token}}]
            finally: [{name: out, request: {method: POST, url: "{{url}}/logout"}}]
            """,
        )
        self.write_flow()

    def write_flow(self, extra=""):
        request = f'{{method: GET, url: "{{{{url}}}}/items?n={{{{n}}}}&s={{{{sid}}}}"{extra}}}'
        self.klaus.write(
            "flow.yaml",
            "name: items\nneeds: [login.yaml]\nsteps:\n"
            + f"  - {{name: get, request: {request}, assert: {{status: 200}}}}\n"
            + PADDING
            + 'finally: [{name: remove, request: {method: DELETE, url: "{{url}}/gone?n={{n}}"}}]\n',
        )

    def _answer(self, request):
        if request.path == "/login":
            return 200, {"Set-Cookie": "flavour=ginger"}, {"access_token": SESSION}
        if request.path == "/token":
            time.sleep(0.05)
            return 200, {}, {"access_token": "issued-0123456789", "token_type": "Bearer"}
        if request.path == "/items":
            self.was_asked.set()
            self.may_answer.wait(TIMEOUT_S)
            return 500 if request.query["n"] == self.failing_row else 200, {}, {"echo": request.query["s"]}
        return 200, {}, {}

    def start(self, *options, **keywords):
        arguments = ["run", "flow.yaml", "--data", "rows.json", "--jobs", "4", "--var", f"url={self.server.url}"]
        return self.klaus.start(*arguments, *options, env={"PYTHONPATH": self.klaus.root / "site"}, **keywords)

    def start_held(self, *options, **keywords):
        """Returns once all four jobs wait for an answer."""
        self.may_answer.clear()
        process = self.start(*options, **keywords)
        wait_until(lambda: len(self.requests("/items")) == 4)
        return process

    def finish(self, process):
        self.may_answer.set()
        stdout, stderr = process.communicate(timeout=TIMEOUT_S)
        assert stderr == ""
        return stdout

    def requests(self, path):
        return [request for request in self.server.requests if request.path == path]

    def rows_at(self, path):
        return sorted(int(request.query["n"]) for request in self.requests(path))


@pytest.fixture(params=["fork", "spawn"])
def scenario(request, zipapp, tmp_path, serve):
    klaus = Klaus([PYTHON, zipapp], tmp_path)
    klaus.write("site/sitecustomize.py", HOOKS[request.param])
    scenario = Scenario(klaus, serve)
    yield scenario
    scenario.may_answer.set()
    klaus.close()


@pytest.mark.parametrize("scenario", HOOKS, indirect=True)
def test_order_needs_masking_and_history_hold(scenario, request):
    process = scenario.start_held()
    assert len(workers_of(process)) == (0 if "no " in request.node.name else min(4, usable_cores()))
    stdout = scenario.finish(process)
    report, everyone = json.loads(stdout), list(range(1, ROWS + 1))
    assert (process.returncode, [flow.get("iteration") for flow in report["flows"]]) == (0, [None, *everyone])
    assert scenario.rows_at("/items") == scenario.rows_at("/gone") == everyone
    assert {(each.query["s"], each.headers["Cookie"]) for each in scenario.requests("/items")} == {
        (SESSION, "flavour=ginger")
    }
    paths = [each.path for each in scenario.server.requests]
    assert (paths.count("/login"), paths.count("/logout"), paths[-1]) == (1, 1, "/logout")
    history = scenario.klaus.history()
    assert sorted(line["iteration"] for line in history if line["step"] == "get") == everyone
    assert SESSION not in stdout + json.dumps(history)


def test_text_comes_in_order(scenario):
    headings = [line for line in scenario.finish(scenario.start("--text")).splitlines() if line.startswith("items")]
    assert headings == [f"items (flow.yaml) (iteration {n})" for n in range(1, ROWS + 1)]


@pytest.mark.parametrize("options", [(), ("--bail",)])
def test_a_last_step_gets_its_verdict_row_and_masking(scenario, options):
    """Without --bail, a worker leaves those to be dealt with many at a time."""
    scenario.failing_row = str(ROWS)
    last = 'request: {method: GET, url: "{{url}}/items?n={{n}}&s={{sid}}"}, capture: {echo: $.echo}'
    steps = f"{PADDING}  - {{name: get, {last}, assert: {{status: 200}}}}\n"
    scenario.klaus.write("flow.yaml", f"name: items\nneeds: [login.yaml]\nsteps:\n{steps}")
    process = scenario.start(*options)
    stdout = scenario.finish(process)
    flows = json.loads(stdout)["flows"][1:]
    assert (process.returncode, [flow["status"] for flow in flows]) == (4, ["passed"] * (ROWS - 1) + ["failed"])
    assert ({flow["steps"][-1]["name"] for flow in flows}, flows[-1]["row"]) == ({"get"}, {"n": ROWS})
    lines = [line for line in scenario.klaus.history() if line["step"] == "get"]
    assert sorted(line["iteration"] for line in lines) == list(range(1, ROWS + 1))
    assert {line["response"]["body"]["echo"] for line in lines} == {"***"}
    assert SESSION not in stdout


def test_a_finished_flow_is_reported_while_the_other_jobs_wait(scenario, serve):
    def answer_the_first_only(request):
        if request.query["n"] != "1":
            scenario.may_answer.wait(TIMEOUT_S)
        return 200, {}, {}

    last = f'{{name: get, request: {{method: GET, url: "{serve(answer_the_first_only).url}/?n={{{{n}}}}"}}}}'
    scenario.klaus.write("flow.yaml", f"name: items\nsteps:\n{PADDING}  - {last}\n")
    scenario.may_answer.clear()
    process = scenario.start()
    scenario.klaus.await_history("get")
    assert json.loads(scenario.finish(process))["summary"]["passed"] == 26 * ROWS


def test_ctrl_c_does_not_take_the_place_of_an_error_in_an_answer_that_had_come(scenario):
    last = '{name: get, request: {method: GET, url: "{{url}}/other"}, capture: {absent: $.absent}}'
    scenario.klaus.write("rows.json", json.dumps([{"n": 1}] * 50_000))
    scenario.klaus.write("flow.yaml", f"name: items\nsteps:\n  - {last}\n")
    process = scenario.start("--quiet")
    scenario.klaus.await_history("get")
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=TIMEOUT_S)
    answered = [line["error"] for line in scenario.klaus.history() if "response" in line]
    assert (process.returncode, {error.partition(":")[0] for error in answered}) == (130, {'capture "absent"'})


def test_a_small_run_starts_no_process(scenario):
    scenario.klaus.write("rows.json", json.dumps([{"n": n} for n in range(8)]))
    process = scenario.start_held()
    assert workers_of(process) == []
    cores = [os.sched_getaffinity(int(task.name)) for task in Path(f"/proc/{process.pid}/task").iterdir()]
    # Its jobs share one core, as only one of them can run Python at a time.
    held = [each for each in cores if len(each) == 1]
    assert (held, os.sched_getaffinity(process.pid)) == (held[:1] * 4, os.sched_getaffinity(0))
    assert held
    scenario.finish(process)


def test_workers_do_not_repeat_each_others_random_values(scenario):
    scenario.write_flow(', query: {id: "{{newUuid}}", word: "{{randomWord}}"}')
    scenario.finish(scenario.start())
    for name in ("id", "word"):
        assert len({each.query[name] for each in scenario.requests("/items")}) == ROWS


def test_a_large_body_reaches_history_whole(scenario, serve):
    body = {"items": ["é" * 100] * 12_000}
    big = serve(lambda request: (200, {}, json.dumps(body, ensure_ascii=False)))
    step = (
        f'  - {{name: big, if: "vars.n == 7", request: {{method: GET, url: "{big.url}", readAs: application/json}}}}\n'
    )
    scenario.klaus.write("flow.yaml", f"name: items\nsteps:\n{step}{PADDING}")
    scenario.finish(scenario.start())
    assert [line["response"]["body"] for line in scenario.klaus.history() if "response" in line] == [body]


def test_all_workers_share_one_oauth2_token(scenario):
    scenario.write_flow(', auth: {oauth2: {tokenUrl: "{{url}}/token", clientId: ci, clientSecret: hush-0123456789}}')
    assert json.loads(scenario.finish(scenario.start()))["status"] == "passed"
    assert len(scenario.requests("/token")) == 1
    assert {each.headers["Authorization"] for each in scenario.requests("/items")} == {"Bearer issued-0123456789"}
    assert "issued-0123456789" not in json.dumps(scenario.klaus.history())


def test_a_refused_token_request_fails_the_steps_that_needed_it(scenario):
    scenario.write_flow(', auth: {oauth2: {tokenUrl: "{{url}}/empty", clientId: ci, clientSecret: ""}}')
    report = json.loads(scenario.finish(scenario.start()))
    errors = {flow["steps"][0]["error"].partition(":")[0] for flow in report["flows"][1:]}
    assert (errors, scenario.requests("/items")) == ({"OAuth2 token request failed"}, [])


def test_bail_stops_every_worker(scenario):
    scenario.failing_row = "20"
    process = scenario.start("--bail")
    report = json.loads(scenario.finish(process))
    started = len(report["flows"]) - 1
    assert (process.returncode, report["flowsNotRun"]) == (4, ROWS - started)
    assert scenario.rows_at("/gone") == list(range(1, started + 1))
    assert started < ROWS / 2


def test_coverage_counts_what_the_workers_sent(scenario):
    answers = {"responses": {"200": {"description": "fine"}}}
    paths = {"/login": {"post": answers}, "/logout": {"post": answers}, "/items": {"get": answers}}
    document = {"openapi": "3.0.0", "info": {}, "paths": {**paths, "/gone": {"delete": answers}}}
    scenario.klaus.write("api.json", json.dumps(document))
    details = json.loads(scenario.finish(scenario.start("--openapi", "api.json")))["coverage"]["details"]
    assert {each["path"]: each["hits"] for each in details} == {
        "/login": 1,
        "/logout": 1,
        "/items": ROWS,
        "/gone": ROWS,
    }


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to klaus", "to its group"])
def test_a_signal_stops_the_workers_and_they_clean_up(scenario, send, number):
    process = scenario.start_held(start_new_session=True)
    send(process.pid, number)
    process.wait(TIMEOUT_S)
    report = json.loads(scenario.finish(process))
    assert (process.returncode, report["interrupted"], report["flowsNotRun"]) == (128 + number, True, ROWS - 4)
    assert (scenario.rows_at("/gone"), len(scenario.requests("/logout"))) == ([1, 2, 3, 4], 1)


def test_a_worker_that_dies_fails_the_run_and_the_others_clean_up(scenario):
    process = scenario.start_held()
    workers = workers_of(process)
    os.kill(workers[0], signal.SIGKILL)
    time.sleep(0.2)
    report = json.loads(scenario.finish(process))
    lost = [flow["iteration"] for flow in report["flows"] if flow["steps"][-1]["name"] == "(worker)"]
    assert (process.returncode, report["flows"][-1]["steps"][0]["name"]) == (3, "worker")
    assert lost
    assert sorted(lost + scenario.rows_at("/gone")) == scenario.rows_at("/items")
    assert len(scenario.requests("/logout")) == 1


def test_workers_clean_up_and_end_when_klaus_is_killed(scenario):
    process = scenario.start_held()
    process.kill()
    # The workers hold klaus's output open until they end.
    process.communicate(timeout=30)
    assert scenario.rows_at("/gone") == [1, 2, 3, 4]


@pytest.mark.parametrize("megabytes", [150, 300, 1000])
@pytest.mark.parametrize("scenario", ["fork"], indirect=True)
def test_under_a_memory_limit_fewer_workers_do_the_whole_run(scenario, megabytes):
    process = scenario.start(
        "--jobs", "32", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2)
    )
    assert json.loads(scenario.finish(process))["status"] == "passed"
    assert len(scenario.requests("/items")) == ROWS


@pytest.mark.parametrize("scenario", ["fork"], indirect=True)
def test_where_only_some_threads_can_start_no_process_competes_for_them(scenario):
    scenario.klaus.write("site/sitecustomize.py", FEW_THREADS)
    process = scenario.start("--jobs", "32")
    scenario.was_asked.wait(TIMEOUT_S)
    assert workers_of(process) == []
    assert json.loads(scenario.finish(process))["status"] == "passed"


@pytest.mark.parametrize("scenario", ["fork"], indirect=True)
def test_where_no_thread_can_start_the_run_needs_none(scenario):
    """A stack larger than any address space stands in for a limit on threads, which does not bind root."""
    scenario.klaus.write("site/sitecustomize.py", "import threading; threading.stack_size(1 << 60)")
    assert json.loads(scenario.finish(scenario.start()))["status"] == "passed"
    assert len(scenario.requests("/items")) == ROWS
