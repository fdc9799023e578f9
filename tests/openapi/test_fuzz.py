"""`klaus fuzz` against the tracker with planted bugs."""

import json
import re
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
from support.api import Running
from support.planted_api import BUGS, TOKENS, TrackerServer

ALICE, BOB = TOKENS
TOKEN = {"API_TRACKER_TOKEN": ALICE}
# It answers the fatal request first, so the call that meets the silence is the next one.
DYING_SERVER = """
import http.server, os
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.wfile.write(b"HTTP/1.0 200 OK\\r\\n\\r\\n")
        if b"huge" in body:
            self.server.socket.close()
            os._exit(1)
server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
"""


@pytest.fixture
def tracker():
    server = TrackerServer()
    running = Running(server)
    server.tracker.spec = f"{server.url}/openapi.json"
    yield server.tracker
    running.stop()


def fuzz(klaus, tracker, *options, env=TOKEN):
    return klaus.run("fuzz", tracker.spec, *options, env=env)


def writes(tracker):
    return [(method, target) for method, target, _ in tracker.requests if method != "GET"]


def test_a_right_api_gives_nothing_and_is_left_as_it_was(klaus, tracker):
    klaus.write("environments/bob.yaml", f"$defaults: {{auth: {{bearer: {BOB}}}}}")
    before = json.dumps(tracker.projects)
    result = fuzz(klaus, tracker, "--other-env", "bob", "--jobs", "3")
    summary = result.json["fuzz"]
    assert (result.code, summary["findings"], summary["leftBehind"]) == (0, [], [])
    assert summary["operations"] == {"total": 16, "reached": 16, "leftOut": 0}
    assert (json.dumps(tracker.projects), tracker.tasks) == (before, {})
    assert [each for each in writes(tracker) if f"{each[1]}/".startswith("/projects/1/")] == []
    assert klaus.history() == []


@pytest.mark.parametrize(
    ("bug", "include"),
    [
        ("emoji-in-name", "create_project"),
        ("urgent-without-due-date", "create_task"),
        ("reopen-after-complete", "complete_task,reopen_task"),
        ("read-after-label-deleted", "get_task"),
        ("drops-on-long-search", "list_projects"),
        ("hangs-on-largest-limit", "list_projects"),
        ("null-in-list", "list_projects"),
        ("missing-header", "list_projects"),
        ("wrong-content-type", "get_stats"),
        ("undocumented-status", "replace_project"),
        ("bad-colour-accepted", "create_label"),
        ("open-delete", "delete_task"),
        ("any-token", "get_project"),
        ("others-can-read", "get_project"),
        ("newest-not-listed", "create_task"),
        ("delete-does-nothing", "delete_task"),
        ("deleted-still-listed", "delete_task"),
        ("false-ignored", "update_task"),
        ("patch-clears-tags", "update_task"),
    ],
)
def test_a_finding_is_a_flow_that_fails_until_the_bug_is_fixed(klaus, tracker, bug, include):
    klaus.write("environments/bob.yaml", '$defaults: {auth: {bearer: "{{env.BOB}}"}}')
    env, tracker.bug = {**TOKEN, "BOB": BOB}, bug
    timeout = ["--timeout", "1500"] if bug.startswith("hangs") else []
    result = fuzz(klaus, tracker, "--include", include, "--other-env", "bob", *timeout, env=env)
    [finding] = result.json["fuzz"]["findings"]
    assert (result.code, finding["kind"]) == (4, BUGS[bug])
    assert {line["flow"] for line in klaus.history()} == {finding["title"]}
    assert not any(token in klaus.read(finding["file"]) + result.stdout + str(klaus.history()) for token in TOKENS)
    assert klaus.run("run", finding["file"], env=env).code in (3, 4)
    tracker.bug = ""
    assert klaus.run("run", finding["file"], env=env).code == 0


def test_a_flow_passes_if_the_fix_is_to_refuse_the_odd_record(klaus, tracker, monkeypatch):
    read = tracker.get_project

    def ascii_only(*arguments):
        project = read(*arguments)
        return project if project["name"].isascii() else 1 / 0

    monkeypatch.setattr(tracker, "get_project", ascii_only)
    assert fuzz(klaus, tracker, "--include", "create_project,get_project").code == 4
    assert klaus.run("run", "findings", env=TOKEN).code == 4
    monkeypatch.setattr(tracker, "body", lambda *_: tracker.number("refused"))
    assert klaus.run("run", "findings", env=TOKEN).code == 0


def test_a_baseline_accepts_findings_and_names_stale_ones(klaus, tracker):
    options = ("--include", "create_project,list_projects", "--baseline", "accepted.yaml")
    tracker.bug = "emoji-in-name"
    assert fuzz(klaus, tracker, *options, "--update-baseline").code == 0
    again = fuzz(klaus, tracker, *options)
    assert (again.code, again.stderr) == (0, "")
    tracker.bug = "huge-offset"
    other = fuzz(klaus, tracker, *options)
    assert [each["operation"] for each in other.json["fuzz"]["findings"]] == ["GET /projects"]
    assert "stale entry, no longer seen: POST /projects: answers 500 when body name has an emoji" in other.stderr


def test_without_credentials_nothing_is_exercised(klaus, tracker):
    result = fuzz(klaus, tracker, "--text", env={})
    assert result.code == 3
    assert "set API_TRACKER_TOKEN" in result.stdout
    assert "answered 401" in result.stdout


def test_each_user_logs_in_for_a_token(klaus, tracker, serve):
    login = serve(lambda request: (200, {}, {"token": {"alice": ALICE, "bob": BOB}[request.query["as"]]}))
    step = {
        "name": "in",
        "request": {"method": "POST", "url": login.url + "?as={{who}}"},
        "capture": {"token": "$.token"},
    }
    klaus.write("login.yaml", json.dumps({"name": "login", "steps": [step]}))
    for who in ("alice", "bob"):
        klaus.write(f"environments/{who}.yaml", f"who: {who}")
    tracker.bug = "others-can-read"
    options = ("--needs", "login.yaml", "-e", "alice", "--other-env", "bob", "--include", "get_project")
    assert fuzz(klaus, tracker, *options, env={}).code == 4
    assert klaus.run("run", "findings", env={"API_OTHER_AUTHORIZATION": BOB}).code == 4
    tracker.bug = ""
    assert klaus.run("run", "findings", env={"API_OTHER_AUTHORIZATION": BOB}).code == 0


def test_read_only_and_exclude_and_budget(klaus, tracker):
    assert fuzz(klaus, tracker, "--read-only").json["fuzz"]["operations"]["reached"] == 4
    assert writes(tracker) == []
    tracker.requests.clear()
    summary = fuzz(klaus, tracker, "--exclude", "/labels*,DELETE */tasks/*", "--max-requests", "200").json["fuzz"]
    assert "200 requests" in summary["stopped"]
    assert 200 <= len(tracker.requests) < 230
    assert not any(
        "labels" in target or (method == "DELETE" and "tasks" in target) for method, target in writes(tracker)
    )
    assert len(tracker.projects) == 1
    assert "matches no operation" in fuzz(klaus, tracker, "--exclude", "/lables").stderr


def test_guards_send_nothing(klaus, tracker):
    port = tracker.spec.split(":")[2].partition("/")[0]
    named = (
        "--var",
        f"baseUrl=http://api.test:{port}",
        "--resolve",
        f"api.test:{port}:127.0.0.1",
        "--max-requests",
        "5",
    )
    refused = fuzz(klaus, tracker, *named)
    assert (refused.code, "--allow-host api.test" in refused.stderr) == (1, True)
    klaus.write("environments/live.yaml", "$protected: true")
    assert fuzz(klaus, tracker, "-e", "live").code == 3
    assert tracker.requests == []
    assert fuzz(klaus, tracker, *named, "--allow-host", "api.test,127.0.0.1").code == 0


def test_another_machine_is_refused_before_any_connection(klaus, serve):
    server = serve(lambda request: (200, {}, {}))
    named = ("--resolve", f"api.test:{server.port}:127.0.0.1")
    url = f"http://api.test:{server.port}"
    for options in ([f"{url}/openapi.json"], [f"{server.url}/api.json", "--var", f"baseUrl={url}", "--wait-for", url]):
        refused = klaus.run("fuzz", *options, *named)
        assert (refused.code, "--allow-host api.test" in refused.stderr) == (1, True)
    # The proxy would take "this machine" to mean itself.
    proxy = ("--proxy", f"http://proxy.invalid:{server.port}")
    assert "reached through proxy.invalid" in klaus.run("fuzz", f"{server.url}/api.json", *proxy).stderr
    assert server.requests == []


@pytest.mark.parametrize("option", [("--bearer", "{{env.MINE}}"), ("-H", f"Authorization: Bearer {ALICE}")])
def test_a_flow_holds_the_runs_variables_and_headers_but_no_secret(klaus, tracker, option):
    tracker.bug, env = "emoji-in-name", {"MINE": ALICE}
    base_url = tracker.spec.removesuffix("/openapi.json")
    result = fuzz(klaus, tracker, "--include", "create_project", "--var", f"baseUrl={base_url}", *option, env=env)
    [finding] = result.json["fuzz"]["findings"]
    assert ALICE not in klaus.read(finding["file"]) + result.stdout
    assert result.json["fuzz"]["rerun"]["command"] == "klaus run findings"
    tracker.bug = ""
    assert klaus.run("run", "findings", env=env).code == 0


def test_a_flow_names_the_options_that_it_cannot_hold(klaus, tracker):
    tracker.bug = "emoji-in-name"
    result = fuzz(klaus, tracker, "--include", "create_project", "--bearer", ALICE, "-k", env={})
    [finding] = result.json["fuzz"]["findings"]
    assert f"klaus run {finding['file']} --insecure -H 'Authorization: ...'" in klaus.read(finding["file"])
    assert ALICE not in klaus.read(finding["file"]) + result.stdout + str(klaus.history())


def json_of(**properties):
    return {
        "description": "",
        "content": {"application/json": {"schema": {"type": "object", "properties": properties}}},
    }


def write_document(klaus, server, paths):
    klaus.write("api.json", json.dumps({"openapi": "3.0.0", "servers": [{"url": server.url}], "paths": paths}))


def test_a_record_made_below_its_parent_is_followed_at_its_own_path(klaus, serve):
    """Nothing in a reading is unique, and it is read in the state that an action leaves it in."""
    readings, ids = {}, iter(range(1, 10**6))

    def answer(request):
        kind, *rest = request.path.split("/")[1:]
        if kind == "meters" and request.method == "POST":
            made = {"id": next(ids)}
            readings.update({str(made["id"]): made} if rest else {})
            return 201, {}, made
        if kind == "readings" and rest[0] not in readings:
            return 404, {}, {}
        if rest[1:] == ["seal"]:
            readings[rest[0]]["sealed"] = "yes"
        find = readings.pop if request.method == "DELETE" else readings.get
        return 200, {}, find(rest[0]) if kind == "readings" and not rest[1:] else {}

    done = {"responses": {"default": {"description": ""}}}
    makes = {"post": {"responses": {"201": json_of(id={"type": "integer"}), "default": {"description": ""}}}}
    reads = {"responses": {"200": json_of(sealed={"type": "boolean"}), "default": {"description": ""}}}
    paths = {
        "/meters": makes,
        "/meters/{id}": {"delete": done},
        "/meters/{id}/readings": makes,
        "/readings/{id}": {"get": reads, "delete": done},
        "/readings/{id}/seal": {"post": done},
    }
    write_document(klaus, serve(answer), paths)
    summary = klaus.run("fuzz", "api.json").json["fuzz"]
    assert [each["title"] for each in summary["findings"]] == [
        "GET /readings/{id} breaks the contract: sealed must be boolean, not string"
    ]
    assert (summary["unreached"], readings) == ([], {})


def test_every_record_that_a_broken_delete_leaves_is_listed(klaus, tracker, monkeypatch):
    monkeypatch.setattr(tracker, "delete_project", lambda *_: 1 / 0)
    left = fuzz(klaus, tracker, "--include", "delete_project", "--max-requests", "30").json["fuzz"]["leftBehind"]
    assert [each["what"] for each in left] == ["POST /projects", "a finding's flow"]
    listed = {key.rpartition("/")[2] for each in left for key in each["keys"]}
    assert listed == {str(key) for key in tracker.projects} - {"1"}


def test_three_choices_are_tried_together(klaus, serve):
    wrong = {"a": "y", "b": "z", "c": "x"}
    server = serve(lambda request: (500 if wrong.items() <= request.query.items() else 200, {}, {}))
    parameters = [{"name": name, "in": "query", "schema": {"enum": list("wxyz")}} for name in "abcd"]
    operation = {"parameters": parameters, "responses": {"default": {"description": ""}}}
    write_document(klaus, server, {"/report": {"get": operation}})
    titles = [each["title"] for each in klaus.run("fuzz", "api.json").json["fuzz"]["findings"]]
    assert "GET /report answers 500 for certain values of query a and query b and query c" in titles


def test_a_call_that_kills_the_server_is_one_finding(klaus):
    with subprocess.Popen([sys.executable, "-c", DYING_SERVER], stdout=subprocess.PIPE, text=True) as process:
        try:
            operation = {"requestBody": json_of(size={"enum": ["small", "huge"]}), "responses": {"200": {}}}
            write_document(
                klaus, SimpleNamespace(url=process.stdout.readline().strip()), {"/jobs": {"post": operation}}
            )
            result = klaus.run("fuzz", "api.json")
        finally:
            process.kill()
    [finding] = result.json["fuzz"]["findings"]
    assert (result.code, finding["kind"]) == (4, "no-answer")
    assert "takes the server down" in finding["title"]
    assert "size: huge" in klaus.read(finding["file"])
    assert "has not answered since" in result.json["flows"][0]["steps"][0]["error"]


def test_it_cleans_up_after_an_interruption(klaus, tracker):
    process = klaus.start("fuzz", tracker.spec, env=TOKEN)
    while len(tracker.requests) < 300 and process.poll() is None:
        time.sleep(0.005)
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert (process.returncode, list(tracker.projects)) == (130, [1])


def test_it_stops_when_its_credentials_do(klaus, tracker, monkeypatch):
    check = tracker.user
    monkeypatch.setattr(tracker, "user", lambda name, given: check(name, given * (len(tracker.requests) < 300)))
    result = fuzz(klaus, tracker)
    assert (result.code, len(tracker.requests) < 340) == (3, True)
    assert "credentials stopped working" in result.json["fuzz"]["stopped"]
    assert "answered 401" in result.json["fuzz"]["leftBehind"][0]["reason"]


def test_what_has_no_id_is_left_out_and_made_up_hosts_are_invalid(klaus, serve):
    server = serve(lambda request: (200, {}, {}))
    examples = {
        "url": "https://hooks.example.org/a",
        "host": "db.corp.example",
        "relay": "a.test.com:25",
        "cc": "a@b.org",
    }
    fields = {name: {"type": "string", "example": text} for name, text in examples.items()}
    fields |= {"email": {"type": "string"}, "target": {"type": "string", "pattern": "^https://[a-z0-9./]+$"}}
    fields["hook"] = {"type": "string", "pattern": r"^https://hooks\.example\.com/[a-z]{5}$"}
    body = {"content": {"application/json": {"schema": {"type": "object", "properties": fields}}}}
    done = {"responses": {"default": {"description": ""}}}
    paths = {
        "/all": {"delete": done, "put": done},
        "/logout": {"post": done},
        "/notify": {"post": {**done, "requestBody": body}},
    }
    klaus.write("api.json", json.dumps({"openapi": "3.0.0", "servers": [{"url": server.url}], "paths": paths}))
    left_out = klaus.run("fuzz", "api.json").json["fuzz"]["leftOut"]
    assert {each["operation"] for each in left_out} == {"DELETE /all", "PUT /all", "POST /logout"}
    assert {request.path for request in server.requests} == {"/notify"}
    sent = b" ".join(request.body for request in server.requests)
    assert b".invalid" in sent
    assert not any(domain in sent for domain in (b".org", b".com", b".example"))
    assert all(host.endswith(b".invalid") for host in re.findall(rb"https://(?:\w+@)?([\w.]+)", sent))
    klaus.run("fuzz", "api.json", "--include", "DELETE /all")
    assert server.requests[-1].method == "DELETE"


def test_scenarios_pass_as_written_and_clean_up(klaus, tracker):
    generated = klaus.run("generate", tracker.spec, "--scenarios").json
    assert (generated["errors"], tracker.requests) == ([], [])
    assert "$defaults" in klaus.read("environments/local.yaml")
    assert "auth" not in klaus.read("scenarios/project-task-life-cycle.yaml")
    result = klaus.run("run", "scenarios", "--openapi", tracker.spec, "--jobs", "4", env=TOKEN)
    failed = [flow["name"] for flow in result.json["flows"] if flow["status"] != "passed"]
    # The document does not say that a deleted label is only archived.
    assert (failed, result.json["coverage"]["percent"]) == (["label life cycle"], 100)
    assert list(tracker.projects) == [1]
    tracker.bug = "update-not-saved"
    assert klaus.run("run", "scenarios/project-life-cycle.yaml", env=TOKEN).code == 4
