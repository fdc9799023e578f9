"""`klaus history`, on what `klaus run` wrote."""

import gzip
import json
import os
import shutil
import signal
import subprocess
from hashlib import sha256

import pytest
from support.cli import REPO, TIMEOUT_S


@pytest.fixture
def server(serve):
    return serve(lambda request: (500 if request.path == "/broken" else 200, {}, {"ok": True}))


@pytest.fixture
def stored(klaus):
    shutil.copytree(REPO / "tests/store/history", klaus.root / ".klaus/history")
    return klaus


def write_flow(klaus, steps, name="shop"):
    klaus.write(f"{name}.yaml", json.dumps({"name": name, "steps": steps}))


def get(name, url):
    return {"name": name, "request": {"method": "GET", "url": url}, "assert": {"status": 200}, "continueOnError": True}


def steps(result):
    assert result.code == 0, result
    return [entry["step"] for entry in result.json]


def test_runs_are_listed_filtered_and_shown(klaus, server):
    write_flow(klaus, [get("fine", server.url), get("broken", f"{server.url}/broken"), get("unset", "{{nothing}}")])
    write_flow(klaus, [get("alone", server.url)], "other")
    first = klaus.run("run", "shop.yaml", "--label", "refunds").json["runId"]
    klaus.run("run", "other.yaml", env={"KLAUS_LABEL": "stock"})

    assert steps(klaus.run("history")) == ["alone", "unset", "broken", "fine"]
    assert list(klaus.run("history").json[0]) == ["startedAt", "runId", "flow", "step", "status", "durationMs"]
    assert steps(klaus.run("history", "--failed")) == ["unset", "broken"]
    assert steps(klaus.run("history", "--label", "stock")) == steps(klaus.run("history", "show", "last")) == ["alone"]
    assert klaus.run("history", "--flow", "shop", "--last", 1, "--fields", "label,nope").json == [{"label": "refunds"}]
    assert klaus.run("history", "show", first[:13]).json == klaus.history()[:3]
    assert steps(klaus.run("history", "show", "last", "--label", "refunds", "--failed")) == ["broken", "unset"]
    assert "has no failed step" in klaus.run("history", "show", "last", "--failed").stderr


def test_every_history_ref_resolves(klaus, server):
    write_flow(klaus, [get("one", server.url + "/{{n}}")])
    klaus.write("rows.csv", "n\na\nb\n")
    for flow, row in zip(klaus.run("run", "shop.yaml", "--data", "rows.csv").json["flows"], "ab"):
        ref = flow["steps"][0]["historyRef"]
        [entry] = klaus.run(
            "history", "show", ref["runId"], "--step", ref["step"], "--iteration", ref["iteration"]
        ).json
        assert entry["request"]["url"] == f"{server.url}/{row}"


def test_show_prints_lines_exactly_as_stored(stored):
    lines = stored.read(".klaus/history/2025-06-01.jsonl").splitlines()[:4]
    assert stored.run("history", "show", "0b9c").stdout == f"[{','.join(lines)}]\n"
    assert "0.10000000000000000001" in stored.run("history", "show", "last").stdout


def test_a_whole_id_beats_longer_ones_and_a_shared_start_is_refused(klaus):
    entries = [{"v": 1, "runId": name, "flow": "f", "step": name, "startedAt": "2025"} for name in ("r1", "r10")]
    klaus.write(".klaus/history/2025-01-01.jsonl", "\n".join(map(json.dumps, entries)))
    assert steps(klaus.run("history", "show", "r1")) == ["r1"]
    result = klaus.run("history", "show", "r")
    assert (result.code, result.stderr) == (1, 'klaus: "r" is the start of 2 run ids: r10, r1\n')


def test_the_table_is_aligned_and_holds_no_control_character(stored):
    entry = {"v": 1, "runId": "r", "flow": "f", "step": "a\n\x1b[0m", "startedAt": "2026-02-04", "durationMs": 1e-7}
    stored.write(".klaus/history/2026-02-04.jsonl", json.dumps(entry))
    assert stored.run("history", "--text", "--last", 3, "--fields", "step,durationMs,label").stdout.splitlines() == [
        "step        durationMs  label",
        r"a\n\x1B[0m  0",
        "renew       0           due dates",
        "list        1           due dates",
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("shwo last", 'did you mean "show"?'),
        ("show", "missing RUN"),
        ("show last again", 'unexpected argument "again"'),
        ("show ffff", 'run "ffff" was not found'),
        ("show last --flow nothing", "no such run"),
        ("show last --step reneww", 'did you mean "renew"?'),
        ("show last --step renew --curl", "none of those steps has a request"),
        ("show last --curl --json", "cannot be combined"),
        ("--curl", "--curl belongs to `klaus history show`"),
        ("--keep-days 0", "--keep-days belongs to `klaus history prune`"),
        ("prune --keep-days 0 --flow loans", "--flow belongs to `klaus history`"),
        ("prune", "needs --keep-days"),
        ("prune --keep-days -1", "--keep-days: expected"),
    ],
)
def test_a_mistake_is_refused_and_changes_nothing(stored, words, message):
    result = stored.run("history", *words.split())
    assert (result.code, result.stdout) == (1, "")
    assert message in result.stderr
    assert len(stored.history()) == 7


def test_prune_keeps_today(stored, server):
    write_flow(stored, [get("today", server.url)])
    stored.run("run", "shop.yaml")
    assert "2 files removed" in stored.run("history", "prune", "--keep-days", 0).stdout
    assert steps(stored.run("history")) == ["today"]


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("bash")), reason="needs curl and bash")
def test_the_curl_commands_send_the_same_requests(klaus, server):
    awkward = 'it\'s $(touch made) `touch made` \\ "é" @x'
    klaus.write("a file.bin", b"\0\xff\r\n")
    requests = [
        {"method": "GET", "query": {"q": awkward}, "headers": {"X-Note": "'$HOME'", "X-Empty": ""}},
        {"method": "POST", "body": {"text": awkward, "id": 9007199254740993}},
        {"method": "PUT", "body": f"@{awkward}\n\tline two\n"},
        {"method": "POST", "form": {"a": awkward}},
        {"method": "PATCH", "bodyFile": "a file.bin"},
        {"method": "DELETE", "url": f"{server.url}/a[1]/b c"},
        {"method": "HEAD"},
    ]
    named = [(f"{index}\ntouch made", {"url": f"{server.url}/x", **each}) for index, each in enumerate(requests)]
    write_flow(klaus, [{"name": name, "request": request} for name, request in named])
    assert klaus.run("run", "shop.yaml").code == 0
    script = klaus.run("history", "show", "last", "--curl").stdout
    environment = {"PATH": shutil.which("curl").rpartition("/")[0]}
    command = [shutil.which("bash"), "-ec", script]
    subprocess.run(command, cwd=klaus.root, env=environment, check=True, capture_output=True, timeout=TIMEOUT_S)
    seen = [
        (each.method, each.target, each.body, *map(each.headers.get, ("Content-Type", "X-Note", "X-Empty")))
        for each in server.requests
    ]
    assert seen[len(requests) :] == seen[: len(requests)]
    assert not (klaus.root / "made").exists()


def test_a_curl_command_holds_no_secret(klaus, server):
    write_flow(
        klaus, [{"name": "me", "request": {"method": "GET", "url": server.url, "auth": {"bearer": "{{env.T}}"}}}]
    )
    klaus.run("run", "shop.yaml", env={"T": "quince-4711"})
    shown = klaus.run("history", "show", "last", "--curl").stdout
    title, note, command = shown.splitlines()
    assert (title, note) == ("# 'shop > me'", "# 'Set in the shell first: TOKEN.'")
    assert command.startswith(f"curl {server.url} -H 'Authorization: Bearer '\"${{TOKEN:?}}\" ")


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("bash")), reason="needs curl and bash")
def test_a_pasted_command_with_its_variables_set_gets_the_same_answer(klaus, serve):
    def handler(request):
        if request.path == "/old":
            return 302, {"Location": "/new"}, ""
        headers = {name.lower(): value for name, value in request.headers.items()}
        asked = [request.method, request.target, request.body.decode()]
        asked += [headers.get(name) for name in ("host", "authorization", "x-api-key", "user-agent", "accept")]
        digest = json.dumps({"digest": sha256(repr(asked).encode()).hexdigest()[:8]})
        return 200, {"Content-Encoding": "gzip", "Content-Type": "application/json"}, gzip.compress(digest.encode())

    server = serve(handler)
    url = server.url.replace("127.0.0.1", "shop.invalid")
    klaus.write("environments/local.yaml", json.dumps({"$resolve": [f"{url[7:]}:127.0.0.1"]}))
    secrets = {"LOGIN": "kim:it's-a-pear", "PASSWORD": "a&b=c'$d", "X_API_KEY": "fig-4711", "API_KEY": "elm-4711"}
    in_capitals = {"Content-Type": "Application/X-WWW-Form-Urlencoded"}
    requests = [
        {"method": "GET", "url": f"{url}/old", "followRedirects": True, "headers": {"Accept-Encoding": "gzip"}},
        {"method": "GET", "url": url, "auth": {"basic": {"username": "kim", "password": "it's-a-pear"}}},
        {"method": "POST", "url": url, "form": {"user": "k m", "password": secrets["PASSWORD"], "z": "1"}},
        {"method": "PUT", "url": f"{url}/?api_key=elm-4711", "headers": {"X-Api-Key": "fig-4711"}},
        {"method": "POST", "url": url, "body": {"price": 10.5, "password": secrets["PASSWORD"]}},
        {"method": "POST", "url": url, "headers": in_capitals, "body": {"password": secrets["PASSWORD"]}},
    ]
    write_flow(klaus, [{"name": f"s{index}", "request": each} for index, each in enumerate(requests)])
    assert klaus.run("run", "shop.yaml", "-e", "local").code == 0
    for entry in klaus.history():
        script = klaus.run("history", "show", "last", "--curl", "--step", entry["step"]).stdout
        assert not any(secret in script for secret in secrets.values())
        shell = {"PATH": shutil.which("curl").rpartition("/")[0], **secrets}
        pasted = subprocess.run([shutil.which("bash"), "-ec", script], env=shell, check=True, capture_output=True)
        assert json.loads(pasted.stdout) == entry["response"]["body"], script


def test_diff_compares_a_failure_with_its_last_real_pass_in_that_environment(klaus, serve):
    answers = [(200, {"n": 1, "same": 1, "note": "x" * 90 + "old"}), (200, {"n": 2}), (500, {"n": 3, "same": 1})]
    answers[2][1]["note"] = "x" * 90 + "new"
    server = serve(lambda request: (answers[0][0], {}, answers.pop(0)[1]))
    write_flow(klaus, [get("read", server.url)])
    for name in ("a", "b", "a"):
        klaus.write(f"environments/{name}.yaml", "x: y")
        run_id = klaus.run("run", "shop.yaml", "-e", name).json["runId"]
        if len(answers) == 2:
            passed = run_id
            assert "has no failed step" in klaus.run("history", "diff").stderr
    [found] = klaus.run("history", "diff").json
    assert found["lastPass"]["runId"] == passed
    assert found["changes"][:2] == [
        {"path": "status", "before": 200, "after": 500},
        {"path": "$.n", "before": 1, "after": 3},
    ]
    path, before, after = klaus.run("history", "diff", run_id, "--text").stdout.splitlines()[-1].split()
    assert (path, before[-6:], after[-6:]) == ("$.note", 'xxold"', 'xxnew"')


@pytest.mark.skipif(os.name != "posix", reason="Windows does not remove a file that is open")
def test_history_that_is_removed_in_mid_run_is_written_anew(klaus, serve):
    def handler(request):
        if request.path == "/clean":
            klaus.await_history("first")
            shutil.rmtree(klaus.root / ".klaus")
        return 200, {}, ""

    server = serve(handler)
    write_flow(klaus, [get(name, f"{server.url}/{name}") for name in ("first", "clean", "last")])
    result = klaus.run("run", "shop.yaml")
    assert (result.stderr, steps(klaus.run("history"))) == ("", ["last", "clean"])
    [record] = klaus.root.glob(".klaus/history/*.runs/*")
    about, outcome, _ = map(json.loads, record.read_text().splitlines())
    assert (about["runId"], outcome["counts"]) == (result.json["runId"], {"passed": 3})
    assert klaus.read(".klaus/.gitignore") == "*\n"


def test_concurrent_runs_lose_no_line(klaus, server):
    write_flow(klaus, [{**get("turn", server.url), "forEach": {"in": list(range(150)), "as": "n"}}])
    for process in [klaus.start("run", "shop.yaml", "--quiet") for _ in range(4)]:
        process.communicate(timeout=TIMEOUT_S)
    assert len(klaus.history()) == 600


def test_follow_shows_the_latest_and_then_what_another_process_runs(klaus, server):
    write_flow(klaus, [get("a", server.url), get("b", server.url)])
    klaus.run("run", "shop.yaml", "--label", "mine")
    follower = klaus.start("history", "--follow", "--label", "mine", "--fields", "step,runId")
    assert [json.loads(follower.stdout.readline())["step"] for _ in range(2)] == ["a", "b"]
    klaus.run("run", "shop.yaml", "--label", "theirs")
    run_id = klaus.run("run", "shop.yaml", "--label", "mine").json["runId"]
    assert [json.loads(follower.stdout.readline()) for _ in range(2)] == [{"step": s, "runId": run_id} for s in "ab"]
    follower.send_signal(signal.SIGINT)
    assert (follower.communicate(timeout=TIMEOUT_S), follower.returncode) == (("", ""), 130)


def test_follow_ends_when_nobody_reads(stored, server):
    follower = stored.start("history", "--follow", "--text")
    assert follower.stdout.readline().startswith("startedAt ")
    follower.stdout.close()
    write_flow(stored, [get("a", server.url)])
    stored.run("run", "shop.yaml")
    assert follower.wait(TIMEOUT_S) == 0
