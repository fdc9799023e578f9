"""Signals, closed streams, full disks and other processes: the verdict and what is stored survive them."""

import json
import os
import signal
import subprocess
import threading
import time
from xml.etree import ElementTree

import pytest
from support.flows import always, echo, named_statuses, steps_of, write_flow

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


class Gate:
    """/hang never answers; `reached` tells how often it was asked."""

    def __init__(self):
        self.reached = threading.Semaphore(0)
        self.opened = threading.Event()

    def __call__(self, request):
        if request.path == "/hang":
            self.reached.release()
            self.opened.wait(60)
        return echo(request)

    def wait(self):
        assert self.reached.acquire(timeout=30)


@pytest.fixture
def gate():
    made = Gate()
    yield made
    made.opened.set()


@posix_only
@pytest.mark.parametrize(("number", "jobs"), [(signal.SIGINT, 1), (signal.SIGTERM, 2)])
def test_a_signal_stops_the_run_cleans_up_and_reports(klaus, serve, gate, number, jobs):
    server = serve(gate)
    steps = """
        - name: hang
          request: {method: GET, url: $URL/hang, timeoutMs: 600000}
          retry: {count: 9}
          continueOnError: true
        - {name: later, request: {method: GET, url: $URL/later}}
    """
    write_flow(klaus, server.url, steps, head="finally: [{name: clean, request: {method: DELETE, url: $URL/clean}}]")
    process = klaus.start("run", *["flow.yaml"] * 3, "--jobs", jobs, "--report", "junit")
    for _ in range(jobs):
        gate.wait()
    process.send_signal(number)
    report = json.loads(process.communicate(timeout=30)[0])
    assert process.returncode == 128 + number
    assert (report["status"], report["interrupted"], report["flowsNotRun"]) == ("error", True, 3 - jobs)
    assert [step["status"] for step in report["flows"][0]["steps"]] == ["error", "skipped", "passed"]
    assert sorted(request.path for request in server.requests) == ["/clean"] * jobs + ["/hang"] * jobs
    assert len(ElementTree.parse(klaus.root / "klaus-report.xml").findall(".//error")) == jobs + 1


@posix_only
def test_a_second_signal_stops_the_cleanup(klaus, serve, gate):
    hang = "request: {method: GET, url: $URL/hang, timeoutMs: 600000}"
    write_flow(
        klaus, serve(gate).url, f"- {{name: s, {hang}}}", head=f"finally: [{{name: a, {hang}}}, {{name: b, {hang}}}]"
    )
    process = klaus.start("run", "flow.yaml")
    for _ in range(2):
        gate.wait()
        process.send_signal(signal.SIGINT)
    report = json.loads(process.communicate(timeout=30)[0])
    assert [step["status"] for step in report["flows"][0]["steps"]] == ["error", "error", "skipped"]


@posix_only
def test_the_first_signal_lets_a_cleanup_request_finish(klaus, serve, gate):
    head = "finally: [{name: clean, request: {method: DELETE, url: $URL/hang}}]"
    write_flow(klaus, serve(gate).url, "- {name: s, request: {method: GET, url: $URL}}", head=head)
    process = klaus.start("run", "flow.yaml")
    gate.wait()
    process.send_signal(signal.SIGINT)
    threading.Timer(0.3, gate.opened.set).start()
    report = json.loads(process.communicate(timeout=30)[0])
    assert ([step["status"] for step in report["flows"][0]["steps"]], process.returncode) == (["passed"] * 2, 130)


def test_a_closed_stdout_loses_neither_reports_history_nor_the_verdict(klaus, serve, gate):
    write_flow(klaus, serve(gate).url, "- {name: s, request: {method: GET, url: $URL/hang}, assert: {status: 201}}")
    process = klaus.start("run", "flow.yaml", "--text", "--report", "tap")
    gate.wait()
    process.stdout.close()
    gate.opened.set()
    assert (process.wait(30), process.stderr.read()) == (4, "")
    assert "not ok 1" in klaus.read("klaus-report.tap")
    assert len(klaus.history()) == 1


@posix_only
@pytest.mark.parametrize(
    "following",
    [
        "request: {method: GET, url: $URL/hang}",
        "request: {method: GET, url: $OTHER/hang}",
        "request: {method: GET, url: $URL, auth: {oauth2: {tokenUrl: $URL/hang, clientId: ci, clientSecret: hush}}}",
        "request: {method: GET, url: $URL/hang, auth: {digest: {username: kim, password: hush}}}",
        "request: {method: GET, url: $URL/hang}, race: 2",
        "ws: {url: $SOCKET/hang}",
        "waitMs: 60000",
    ],
)
def test_a_step_is_in_history_while_the_next_one_waits(klaus, serve, gate, following):
    server = serve(gate)
    following = following.replace("$OTHER", serve(gate).url).replace("$SOCKET", server.url.replace("http", "ws"))
    write_flow(klaus, server.url, f"- {{name: a, request: {{method: GET, url: $URL}}}}\n- {{name: b, {following}}}")
    process = klaus.start("run", "flow.yaml")
    klaus.await_history("a")
    process.kill()
    process.communicate()
    assert [(line["step"], line["status"]) for line in klaus.history()] == [("a", "passed")]


@posix_only
def test_a_slow_write_to_history_does_not_stretch_the_next_steps_timeout(klaus, serve):
    """A full named pipe stands in for a slow disk."""
    file = klaus.root / ".klaus/history" / time.strftime("%Y-%m-%d.jsonl", time.gmtime())
    file.parent.mkdir(parents=True)
    os.mkfifo(file)
    disk = os.open(file, os.O_RDWR | os.O_NONBLOCK)
    os.write(disk, bytes(1 << 20))
    recovery = threading.Timer(0.6, os.read, (disk, 1 << 20))

    def handler(request):
        if request.path == "/a":
            recovery.start()
        else:
            time.sleep(0.5)
        return 200, {}, ""

    steps = """
        - {name: a, request: {method: GET, url: $URL/a}}
        - {name: b, request: {method: GET, url: $URL/b, timeoutMs: 50}}
    """
    write_flow(klaus, serve(handler).url, steps)
    result = klaus.run("run", "flow.yaml")
    recovery.join()
    os.close(disk)
    assert named_statuses(result) == ["a passed", "b error"]


def test_steps_keep_their_order_however_the_next_one_ends(klaus, serve):
    steps = """
        - {name: a, request: {method: GET, url: $URL}}
        - {name: b, request: {method: GET, url: "$URL/{{nowhere}}"}, continueOnError: true}
        - {name: c, request: {method: GET, url: $URL}}
        - {name: d, skip: true}
        - {name: e, request: {method: GET, url: $URL}}
        - {name: f, set: {n: 1}}
        - {name: g, request: {method: GET, url: $URL}}
        - {name: h, request: {method: GET, url: $URL}, assert: {status: 201}}
    """
    write_flow(klaus, serve(echo).url, steps, head="finally: [{name: i, request: {method: GET, url: $URL}}]")
    reported = [step["name"] for step in steps_of(klaus.run("run", "flow.yaml"))]
    assert reported == [line["step"] for line in klaus.history()] == list("abcdefghi")


def test_eight_processes_share_one_history(klaus, serve):
    klaus.write("rows.json", json.dumps([{}] * 10))
    write_flow(klaus, serve(always("x" * 300_000)).url, "- {name: s, request: {method: GET, url: $URL}}")
    processes = [klaus.start("run", "flow.yaml", "--data", "rows.json", "--jobs", 2) for _ in range(8)]
    assert [(process.communicate()[1], process.returncode) for process in processes] == [("", 0)] * 8
    assert [len(line["response"]["body"]) for line in klaus.history()] == [300_000] * 80


def test_a_torn_history_line_costs_only_itself(klaus, serve):
    write_flow(klaus, serve(echo).url, "- {name: s, request: {method: GET, url: $URL}}")
    klaus.run("run", "flow.yaml")
    [file] = klaus.root.glob(".klaus/history/*.jsonl")
    file.write_bytes(file.read_bytes() + b'{"v":1,"runId":"torn')
    klaus.run("run", "flow.yaml")
    assert len(klaus.run("history").json) == 2


@posix_only
def test_a_disk_that_fills_up_keeps_the_old_report_and_cassette(klaus, serve):
    import resource

    server = serve(lambda request: (200, {}, "x" * int(request.query["n"])))
    steps = '- {name: s, request: {method: GET, url: "$URL/?n={{n}}"}, assert: {bodyText: {equals: x}}}'
    write_flow(klaus, server.url, steps)
    run = ["run", "flow.yaml", "--record", "tape", "--report", "junit", "--var"]
    assert klaus.run(*run, "n=1").code == 0
    before = klaus.read("tape/cassette.jsonl"), klaus.read("klaus-report.xml")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    process = klaus.start(*run, "n=5000", preexec_fn=limit_file_size)
    stdout, stderr = process.communicate(timeout=30)
    assert process.returncode == 3
    assert ("failed to write history" in stderr, "failed to write the junit report" in stderr) == (True, True)
    assert ("failed to write the cassette" in stdout, "historyRef" in stdout) == (True, False)
    assert (klaus.read("tape/cassette.jsonl"), klaus.read("klaus-report.xml")) == before
    assert [path.name for path in klaus.root.rglob("*.tmp")] == []
    assert klaus.run(*run, "n=1").code == 0
    assert len(klaus.run("history").json) == 2


@posix_only
def test_kill_9_keeps_the_old_cassette_and_the_history_so_far(klaus, serve, gate):
    steps = '- {name: a, request: {method: GET, url: $URL}}\n- {name: b, request: {method: GET, url: "$URL/{{p}}"}}'
    write_flow(klaus, serve(gate).url, steps)
    klaus.run("run", "flow.yaml", "--record", "tape", "--var", "p=ok")
    before = klaus.read("tape/cassette.jsonl")
    process = klaus.start("run", "flow.yaml", "--record", "tape", "--var", "p=hang")
    gate.wait()
    process.kill()
    process.wait()
    assert klaus.read("tape/cassette.jsonl") == before
    assert [line["step"] for line in klaus.history()] == ["a", "b", "a"]


@posix_only
def test_watch_runs_again_when_an_input_changes(klaus, serve):
    klaus.write("environments/dev.yaml", "want: 200")
    write_flow(
        klaus,
        serve(echo).url,
        '- {name: s, request: {method: GET, url: $URL}, assert: {status: "{{want}}"}}',
        head="env: dev",
    )
    process = klaus.start("run", "flow.yaml", "--watch", stderr=subprocess.STDOUT)

    def next_round():
        return "".join(iter(process.stdout.readline, "klaus: watching for changes; Ctrl-C stops\n"))

    assert '"status":"passed"' in next_round()
    klaus.write("environments/dev.yaml", "want: [")
    assert "YAML syntax error" in next_round()
    klaus.write("environments/dev.yaml", "want: 404")
    assert '"status":"failed"' in next_round()
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130


@pytest.mark.parametrize("env", [{"LC_ALL": "C", "LANG": None}, {"PYTHONIOENCODING": "cp1252"}], ids=["C", "cp1252"])
def test_text_survives_any_locale_and_folder_name(klaus, serve, env):
    steps = """
        - name: 注文
          request: {method: PUT, url: $URL, body: "{{v}}"}
          assert: {body: [{path: $.text, equals: é東}]}
    """
    write_flow(klaus, serve(echo).url, steps, "mes tests é/flow.yaml")
    klaus.command.remove("-I")
    result = klaus.run("run", ".", "--text", "--var", "v=é東", cwd="mes tests é", env=env)
    assert (result.code, "PASS 注文" in result.stdout) == (0, True)


def test_verbose_shows_each_hop_with_timings_and_a_curl_line(klaus, serve):
    server = serve(lambda request: (302, {"Location": "/b"}, None) if request.path == "/a" else echo(request))
    write_flow(klaus, server.url, "- {name: s, request: {method: GET, url: $URL/a, followRedirects: true}}")
    result = klaus.run("run", "flow.yaml", "--verbose")
    assert result.statuses == ["passed"]
    lines = [line for line in result.stderr.splitlines() if line.startswith(("> GET", "< 2", "< 3", "* curl"))]
    assert lines[:-1] == [f"> GET {server.url}/a", "< 302", f"> GET {server.url}/b", "< 200"]
    assert lines[-1].startswith(f"* curl {server.url}/a -L ")
    assert result.stderr.count("first byte") == 2


@pytest.mark.parametrize(
    "file", ["klaus.config.yaml", "other.yaml", "t/cassette.jsonl", ".klaus/history/a.jsonl", ".git/HEAD"]
)
def test_a_report_never_replaces_what_klaus_reads(klaus, file):
    klaus.write("klaus.config.yaml", "run: {}")
    for name in ("flow.yaml", "other.yaml"):
        write_flow(klaus, "http://127.0.0.1:1", "- {name: s, request: {method: GET, url: $URL}}", name)
    result = klaus.run("run", "flow.yaml", "--record", "t", "--report", "junit", "--report-file", file)
    assert (result.code, "would overwrite" in result.stderr) == (1, True)


@posix_only
def test_a_folder_that_cannot_be_read_is_not_passed_over(klaus, serve):
    if os.geteuid() == 0:
        pytest.skip("root can read every folder")
    for name in ("flow.yaml", "closed/flow.yaml"):
        write_flow(klaus, serve(echo).url, "- {name: s, request: {method: GET, url: $URL}}", name)
    (klaus.root / "closed").chmod(0)
    result = klaus.run("run", ".")
    (klaus.root / "closed").chmod(0o700)
    assert (result.code, "closed" in result.stderr) == (2, True)


@posix_only
def test_generate_names_its_files_in_what_the_file_system_can_spell(klaus):
    paths = "{/a: {get: {operationId: créer東, responses: {200: {description: ok}}}}}"
    klaus.write("api.yaml", f"{{openapi: 3.0.0, info: {{title: t, version: '1'}}, paths: {paths}}}")
    klaus.command.remove("-I")
    result = klaus.run("generate", "api.yaml", env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"})
    assert result.json["generated"][0].startswith("api/creer")


@pytest.mark.parametrize(
    ("text", "hint"), [("```json\n[{}]\n```\n", "Markdown fence"), ('// ids\n[{"a": 1}]\n', "JSON has no comments")]
)
def test_a_pasted_data_file_is_refused_with_its_cause(klaus, text, hint):
    klaus.write("rows.json", text)
    write_flow(klaus, "http://127.0.0.1:1", "- {name: s, request: {method: GET, url: $URL}}")
    assert hint in klaus.run("run", "flow.yaml", "--data", "rows.json").stderr


@posix_only
def test_a_long_piped_run_shows_progress_on_a_terminal(klaus, serve):
    import pty

    count = iter([503, 200])
    steps = "- {name: s, request: {method: GET, url: $URL}, assert: {status: 200}, retry: {count: 1, intervalMs: 1100}}"
    write_flow(klaus, serve(lambda request: (next(count), {}, None)).url, steps)
    screen, terminal = pty.openpty()
    process = klaus.start("run", "flow.yaml", stderr=terminal)
    assert json.loads(process.communicate(timeout=30)[0])["status"] == "passed"
    shown = os.read(screen, 1000)
    os.close(screen)
    os.close(terminal)
    assert b"1 step done, 0 failed" in shown
