"""`klaus load`, against servers whose delays and faults are known."""

import json
import os
import signal
import time
from collections import Counter

import pytest
from support.cli import TIMEOUT_S

TOKEN = "token-7c1e5a90b3d2468f"


def get(name, path, **fields):
    return {"name": name, "request": {"method": "GET", "url": "{{url}}" + path}, "assert": {"status": 200}, **fields}


def answer(request):
    time.sleep(float(request.query.get("ms", 0)) / 1000)
    if request.path == "/login":
        return 200, {}, {"access_token": TOKEN}
    return int(request.query.get("status", 200)), {}, {"n": request.query.get("n"), "echo": request.query.get("echo")}


@pytest.fixture
def server(serve):
    return serve(answer)


@pytest.fixture
def load(klaus, server):
    def run(steps, *options, rows=None, start=False, **fields):
        klaus.write("flow.yaml", json.dumps({"name": "shop", "steps": steps, **fields}))
        if rows:
            klaus.write("rows.json", json.dumps(rows))
            options += ("--data", "rows.json")
        return (klaus.start if start else klaus.run)("load", "flow.yaml", "--var", f"url={server.url}", *options)

    return run


@pytest.mark.parametrize("iterations", [30, 1500], ids=["on threads", "in processes"])
def test_iterations_are_shared_out_and_needs_runs_once(klaus, load, server, iterations):
    login = {"name": "login", "steps": [get("in", "/login", capture={"t": "$.access_token"})]}
    klaus.write("login.yaml", json.dumps({**login, "finally": [get("out", "/logout")]}))
    steps = [get("list", "/list?n={{n}}", capture={"seen": "$.n"}), get("show", "/show?n={{seen}}&echo={{t}}")]
    rows = [{"n": n} for n in range(3)]
    result = load(steps, "--users", "4", "--iterations", iterations, rows=rows, needs=["login.yaml"])
    figures = result.json["load"]
    assert (result.code, figures["iterations"], figures["total"]["requests"]) == (0, iterations, 2 * iterations)
    assert [(step["step"], step["requests"]) for step in figures["steps"]] == [
        ("list", iterations),
        ("show", iterations),
    ]
    assert sum(point["requests"] for point in figures["timeline"]["points"]) == 2 * iterations
    shown = Counter((each.query["n"], each.query["echo"]) for each in server.requests if each.path == "/show")
    assert shown == {(str(n), TOKEN): iterations // 3 for n in range(3)}
    paths = [each.path for each in server.requests]
    assert (paths.count("/login"), paths.count("/logout"), paths[-1]) == (1, 1, "/logout")
    assert [line["step"] for line in klaus.history() if line["flow"] != "(run)"] == ["in", "out"]


def test_percentiles_follow_the_servers_delays(load):
    rows = [{"ms": 10}] * 16 + [{"ms": 300}] * 3 + [{"ms": 700}]
    [step] = load([get("wait", "/?ms={{ms}}")], "--users", "20", "--iterations", "20", rows=rows).json["load"]["steps"]
    assert 10 <= step["p50Ms"] < 298 <= step["p90Ms"] <= step["p95Ms"] < 695 <= step["p99Ms"] <= step["maxMs"]


def test_failures_are_grouped_by_cause_with_one_masked_example(klaus, load):
    check = {"status": 200, "body": [{"path": "$.n", "equals": "1"}]}
    steps = [get("in", "/login"), {**get("buy", f"/?status={{{{s}}}}&n={{{{n}}}}&echo={TOKEN}"), "assert": check}]
    rows = [{"s": 200, "n": 1}, {"s": 503, "n": 1}, {"s": 503, "n": 1}, {"s": 200, "n": 2}, {"s": 200, "n": 3}]
    result = load([*steps, get("after", "/")], "--iterations", "50", rows=[*rows, {"s": 503, "n": 1}] + rows[:1] * 4)
    _, buy, after = result.json["load"]["steps"]
    assert (result.code, buy["failed"], after["requests"]) == (4, 25, 25)
    assert [(each["cause"], each["count"]) for each in buy["failures"]] == [
        ("status 503", 15),
        ("body.equals body $.n", 10),
    ]
    assert buy["failures"][0]["example"]["response"]["status"] == 503
    assert [line["status"] for line in klaus.history() if line["step"] == "buy"] == ["failed"] * 2
    assert TOKEN not in result.stdout + json.dumps(klaus.history())


@pytest.mark.parametrize("capture", ["$.echo", {"path": "$.echo", "regex": "token-(.+)"}])
def test_what_is_made_from_a_token_of_a_passing_step_is_masked_in_an_example(klaus, load, capture):
    steps = [get("in", "/login"), get("a", f"/?echo={TOKEN}", capture={"t": capture})]
    result = load([*steps, get("b", "/?status=500&echo={{t | upper}}")], "--iterations", "2")
    assert result.json["load"]["total"]["failed"] == 2
    assert TOKEN[6:] not in (result.stdout + json.dumps(klaus.history())).lower()


@pytest.mark.parametrize(
    ("thresholds", "code"),
    [
        ([], 4),
        (["p95<60s"], 4),
        (["failed<20%"], 0),
        (["failed<10%"], 4),
        (["flaky:failed<=25%"], 0),
        (["steady:failed<1%"], 4),
        (["failed<20%", "steady:p50<1ms"], 4),
    ],
)
def test_the_exit_code_follows_the_thresholds(load, thresholds, code):
    options = [word for each in thresholds for word in ("--threshold", each)]
    steps, rows = [get("steady", "/?ms=2"), get("flaky", "/?status={{s}}")], [{"s": s} for s in (200, 200, 200, 500)]
    result = load(steps, "--iterations", "8", *options, rows=rows)
    assert (result.code, result.json["status"]) == (code, "failed" if code else "passed")


def test_a_server_that_is_down_is_one_cause(load, server):
    server.stop()
    result = load([get("a", "/items/{{newUuid}}")], "--iterations", "20")
    [failure] = result.json["load"]["steps"][0]["failures"]
    assert (result.code, failure["count"], "refused" in failure["cause"].lower()) == (4, 20, True)


def test_a_test_that_sent_nothing_does_not_pass(load):
    assert load([{**get("a", "/"), "skip": "later"}], "--iterations", "3", "--threshold", "failed<1%").code == 4


def test_a_rate_spreads_the_iterations_over_the_duration(load, server):
    figures = load([get("a", "/")], "--rate", "20", "--duration", "1s").json["load"]
    assert figures["iterations"] == len(server.requests) == 20
    assert figures["total"]["perSecond"] == pytest.approx(20, rel=0.2)


def test_under_a_rate_latency_counts_from_when_a_request_was_due(load):
    result = load([get("a", "/?ms=100")], "--users", "1", "--rate", "100", "--iterations", "8")
    assert result.json["load"]["total"]["maxMs"] >= 800 - 70
    assert "could not keep up with --rate 100" in result.stderr


def test_a_ramp_adds_users_over_time(load):
    figures = load([get("a", "/?ms=20")], "--users", "8", "--ramp", "1s", "--duration", "1s").json["load"]
    points = figures["timeline"]["points"]
    assert [point["users"] for point in points[:4]] == [2, 4, 6, 8]
    assert points[0]["requests"] <= 2 * 250 / 20


def test_a_loops_turns_are_one_step(load):
    steps = [get("each", "/?n={{item}}", forEach={"in": [1, 2, 3], "as": "item"})]
    [step] = load(steps, "--iterations", "2").json["load"]["steps"]
    assert (step["step"], step["requests"]) == ("each", 6)


def test_an_interruption_cleans_up_and_gives_the_figures_so_far(load, server):
    process = load([get("a", "/?ms=5")], "--duration", "1h", start=True, **{"finally": [get("undo", "/undo")]})
    while len(server.requests) < 100:
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    report = json.loads(process.communicate(timeout=TIMEOUT_S)[0])
    assert (process.returncode, report["interrupted"], report["load"]["total"]["failed"]) == (130, True, 0)
    assert sum(each.path == "/undo" for each in server.requests) == report["load"]["iterations"]


def test_a_failed_login_applies_no_load(klaus, load, server):
    klaus.write("login.yaml", json.dumps({"name": "login", "steps": [get("in", "/?status=401")]}))
    result = load([get("a", "/")], "--iterations", "9", "--text", needs=["login.yaml"])
    assert (result.code, len(server.requests), "FAIL in" in result.stdout) == (4, 1, True)


def test_a_protected_environment_gets_no_load(klaus, load, server):
    klaus.write("environments/prod.yaml", "$protected: true\n")
    options = ("--iterations", "9", "-e", "prod", "--threshold", "failed<=100%")
    assert (load([get("a", "/")], *options).code, server.requests) == (3, [])
    assert load([get("a", "/")], *options, "--allow-protected").code == 0


def test_text_has_the_table_an_example_and_the_verdicts(load):
    text = load([get("a", "/?status=503")], "--iterations", "4", "--text", "--threshold", "p95<60s").stdout
    lines = [line.split() for line in text.splitlines()]
    assert ["step", "requests", "failed", "req/s", "p50", "p90", "p95", "p99", "max"] in lines
    assert ["a", "4", "4"] in [line[:3] for line in lines]
    assert all(part in text for part in ("4 x a: status 503", "flow.yaml:1", "PASS p95<60s", "FAIL no failures"))


def test_a_terminal_gets_the_figures_as_they_come(klaus, server):
    pty = pytest.importorskip("pty")
    klaus.write("flow.yaml", json.dumps({"name": "shop", "steps": [get("browse", "/?ms=5")]}))
    ours, theirs = pty.openpty()
    process = klaus.start("load", "flow.yaml", "--var", f"url={server.url}", "--duration", "1h", stderr=theirs)
    os.close(theirs)
    shown = b""
    while shown.count(b"browse") < 2:
        shown += os.read(ours, 4096)
    assert process.poll() is None
    process.terminate()
    process.communicate(timeout=TIMEOUT_S)
    os.close(ours)
    assert b"p95" in shown


def test_results_of_several_machines_merge_and_are_judged_anew(klaus, load):
    for name, status, count in (("a.json", 500, 1), ("b.json", 200, 19)):
        options = ("--iterations", count, "--rate", "100", "--var", f"s={status}", "--threshold", "failed<10%")
        klaus.write(name, load([get("a", "/?status={{s}}")], *options).stdout)
    assert json.loads(klaus.read("a.json"))["status"] == "failed"
    result = klaus.run("report", "a.json", "b.json", "--json")
    figures = result.json["load"]
    assert (result.code, figures["machines"], figures["users"], figures["thresholds"][0]["actual"]) == (0, 2, 20, 5)
    assert sum(point["requests"] for point in figures["timeline"]["points"]) == figures["total"]["requests"] == 20
    assert figures["rate"] == 200
    assert klaus.run("report", "b.json", "b.json").code == 1
    assert klaus.run("report", "a.json", "b.json", "--text").stdout.count("failed<10%") == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--users 5", "say when to stop"),
        ("--duration 30", "a time with its unit"),
        ("--duration 1s --users 1001", "from 1 to 1000"),
        ("--duration 1s --rate 0", "iterations a second"),
        ("--duration 1s --ramp 2s", "cannot be longer"),
        ("--duration 1s --threshold p95<200", "a limit such as"),
        ("--duration 1s --threshold b:p95<1s", 'there is no step "b"'),
    ],
)
def test_a_wrong_option_is_refused_before_any_request(load, server, options, message):
    result = load([get("a", "/")], *options.split())
    assert (result.code, message in result.stderr, server.requests) == (1, True, [])


def test_in_processes_every_failure_of_a_last_step_is_counted(load):
    rows = [{"status": 200}] * 9 + [{"status": 503}]
    result = load([get("only", "/a?status={{status}}")], "--users", "4", "--iterations", 3000, rows=rows)
    [step] = result.json["load"]["steps"]
    assert (result.code, step["requests"], [each["count"] for each in step["failures"]]) == (4, 3000, [300])
