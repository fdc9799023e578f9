"""The whole process against servers that misbehave, text that is hostile, kill -9 and a disk that fills up."""

import gzip
import json
import os
import random
import shutil
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from http.client import HTTPException

import junitparser
import pytest
from support.flows import always, write_flow
from support.misbehaving import (
    CLOSE,
    EVENTS,
    OK,
    PING,
    TEXT,
    capped,
    endless,
    run_in_memory,
    then_hang_up,
    then_reset,
    upgraded,
)
from support.raw_server import RawServer, answer, chunk, chunked_head, frame
from support.ui import Ui
from tap.parser import Parser as TapParser

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits and signals")

MEMORY = 768 << 20
GZIP = OK + b"Content-Encoding: gzip\r\n\r\n"
POST = "request: {method: POST, url: $URL/fault, body: x, timeoutMs: 60000}"
HASTY_POST = POST.replace("60000", "300")
SSE = POST + ", sse: {maxDurationMs: 60000}, assert: {eventCount: {min: 2}}"
HASTY_SSE = POST + ", sse: {maxDurationMs: 300}, assert: {eventCount: {min: 2}}"
WS = "ws: {url: $WS/fault, maxDurationMs: 60000}, assert: {messageCount: {min: 2}}"
HASTY_WS = WS.replace("60000", "1000")


def flood_with_pings(call):
    def read():
        with suppress(OSError):
            call.stall()

    threading.Thread(target=read, daemon=True).start()
    endless(b"", frame(PING) * 1000)(call)


# The step, what the server does, the exit code, and what the reports say.
FAULTS = {
    "a reset before the answer": (POST, then_reset(b""), 3, "was not sent again"),
    "a reset in the head": (POST, then_reset(OK + b"X-"), 3, "reset"),
    "a reset in the body": (POST, then_reset(OK + b"\r\nhalf"), 3, "reset"),
    "a stale keep-alive": (POST, then_hang_up(b""), 3, "was not sent again"),
    "silence": (HASTY_POST, lambda call: call.stall(), 3, "timed out after 300ms"),
    "another protocol": (POST, b"SSH-2.0-x\r\n", 3, "not HTTP"),
    "a dripping head": (HASTY_POST, endless(OK, b"X: y\r\n", 0.02), 3, "timed out"),
    "a dripping body": (HASTY_POST, endless(OK + b"Content-Length: 9999\r\n\r\n", b"x", 0.02), 3, "timed out"),
    "endless 1xx answers": (HASTY_POST, endless(b"", b"HTTP/1.1 102 X\r\n\r\n" * 999), 3, "timed out"),
    "an endless head": (POST, endless(OK, b"X: y\r\n" * 999), 3, "limit of 1 MiB"),
    "an endless body": (POST, endless(OK + b"\r\n", bytes(1 << 20)), 3, "limit of 128 MiB"),
    "endless tiny chunks": (HASTY_POST, endless(chunked_head(), chunk(b"x") * 9999), 3, "timed out"),
    "an endless trailer": (POST, endless(chunked_head() + b"0\r\n", b"X: y\r\n" * 999), 3, "limit of 1 MiB"),
    "a cut-off head": (POST, then_hang_up(OK + b"X-"), 3, "cut off in its headers"),
    "a cut-off body": (POST, then_hang_up(OK + b"Content-Length: 9\r\n\r\n{}"), 3, "cut off 7 bytes"),
    "cut-off chunks": (POST, then_hang_up(chunked_head() + chunk(b"{}")), 3, "before its last chunk"),
    "cut-off gzip": (POST, then_hang_up(GZIP + gzip.compress(b"{}")[:-3]), 3, "cut off in its gzip"),
    "a gzip bomb": (POST, endless(GZIP, gzip.compress(bytes(1 << 22))), 3, "limit of 128 MiB"),
    "endless empty gzip": (HASTY_POST, endless(GZIP, gzip.compress(b"") * 999), 3, "timed out"),
    "a bad chunk size": (POST, chunked_head() + b"-1\r\n", 3, "malformed chunk"),
    "a chunk that overruns": (POST, chunked_head() + b"1\r\nabc0\r\n\r\n", 3, "malformed chunk"),
    "two lengths": (POST, answer(200, b"ab", "Content-Length: 1"), 3, "invalid Content-Length"),
    "an endless SSE line": (SSE, endless(EVENTS + b"data: ", b"x" * (1 << 20)), 3, "limit of 32 MiB"),
    "a dripping SSE line": (HASTY_SSE, endless(EVENTS + b"data: ", b"x", 0.02), 4, "but got 0"),
    "endless SSE comments": (HASTY_SSE, endless(EVENTS, b":\n\n" * 999), 4, "but got 0"),
    "a cut-off SSE stream": (
        SSE,
        then_hang_up(chunked_head("Content-Type: text/event-stream") + chunk(b"data: 1\n\n" * 2)),
        3,
        "before its last chunk",
    ),
    "a dripping handshake": (HASTY_WS, endless(b"HTTP/1.1 101 X\r\n", b"X: y\r\n", 0.02), 3, "did not open"),
    "a reserved opcode": (WS, upgraded(frame(3)), 3, "an invalid frame"),
    "a reserved bit": (WS, upgraded(b"\xc1\0"), 3, "an invalid frame"),
    "a masked frame": (WS, upgraded(b"\x81\x80abcd"), 3, "a masked frame"),
    "a stray continuation": (WS, upgraded(frame(0)), 3, "an invalid frame"),
    "a long ping": (WS, upgraded(frame(PING, bytes(126))), 3, "an invalid frame"),
    "a forbidden close code": (WS, upgraded(frame(CLOSE, b"\x03\xed")), 3, "an invalid frame"),
    "text that is not UTF-8": (WS, upgraded(frame(TEXT, b"\xff")), 3, "not UTF-8"),
    "a frame of 4 EiB": (WS, upgraded(b"\x82\x7f\x40" + bytes(7)), 3, "limit of 32 MiB"),
    "a cut-off frame": (WS, upgraded(then_hang_up(frame(TEXT) * 2 + b"\x81\x05ab")), 3, "code 1006"),
    "endless fragments": (WS, upgraded(endless(frame(TEXT, fin=False), frame(0, bytes(1 << 20), False))), 3, "32 MiB"),
    "endless empty fragments": (
        HASTY_WS,
        upgraded(endless(frame(TEXT, fin=False), frame(0, fin=False) * 999)),
        4,
        "but got 0",
    ),
    "endless pings": (HASTY_WS, upgraded(endless(b"", frame(PING), 0.01)), 4, "but got 0"),
    "a flood of pings": (HASTY_WS, upgraded(flood_with_pings), 4, "but got 0"),
    "pings and no reading": (WS, upgraded(endless(b"", frame(PING, bytes(125)) * 9999)), 3, "limit of 256 MiB"),
}


def junit_cases(klaus):
    return [case for suite in junitparser.JUnitXml.fromfile(str(klaus.root / "klaus-report.xml")) for case in suite]


def tap_points(klaus):
    lines = list(TapParser().parse_text(klaus.read("klaus-report.tap")))
    points = [line for line in lines if line.category == "test"]
    assert {line.category for line in lines} <= {"version", "plan", "test", "diagnostic"}
    assert [line.expected_tests for line in lines if line.category == "plan"] == [len(points)]
    return points


@pytest.mark.parametrize("name", FAULTS)
def test_a_misbehaving_server_costs_one_step_and_is_asked_once(klaus, name):
    step, misbehave, code, reason = FAULTS[name]

    def handler(call):
        return answer() if call.target != "/fault" else misbehave(call) if callable(misbehave) else misbehave

    # Two requests first, so that the fault comes on a connection that has proved good and a resend would be tempting.
    good = "- {name: %s, request: {method: GET, url: $URL}}\n"
    steps = f"{good % 'a'}{good % 'b'}- {{name: fault, {step}, continueOnError: true}}\n{good % 'c'}"
    with closing(RawServer(handler)) as server:
        write_flow(klaus, server.url, steps.replace("$WS", server.ws_url))
        result = run_in_memory(klaus, MEMORY, "run", "flow.yaml", "--report", "junit,tap,html", "--record", "tape")
    assert (result.code, result.stderr) == (code, "")
    assert [call.target for call in server.calls] == ["/", "/", "/fault", "/"]
    statuses = ["passed", "passed", "error" if code == 3 else "failed", "passed"]
    assert result.statuses == [line["status"] for line in klaus.history()] == statuses
    passes = [status == "passed" for status in statuses]
    assert [case.is_passed for case in junit_cases(klaus)] == [point.ok for point in tap_points(klaus)] == passes
    assert reason in junit_cases(klaus)[2].result[0].message
    assert reason in klaus.read("klaus-report.html")


HOSTILE = [
    "x # TODO",
    "x \\# SKIP",
    "x\nok 9 - forged\nBail out!\n1..1",
    "x\r\x85\u2028\x0c  ---",
    "]]><testcase name='forged'/><!-- &amp; \"",
    "\0\x1b[2J\x7f\ufffe\uffff\ud800",
    "1 注文 😀 \\",
]


@pytest.fixture
def hostile_run(klaus, serve):
    """Each name is that of a step which passes, and of one which fails and quotes it."""
    request = {"method": "GET", "url": serve(always("]]>\n".join(HOSTILE).encode(errors="replace"))).url}
    steps = [
        {"name": f"{name} {verdict}", "request": request, "assert": check, "continueOnError": True}
        for name in HOSTILE
        for verdict, check in (("passes", {"status": 200}), ("fails", {"bodyText": {"equals": name}}))
    ]
    klaus.write("flow.yaml", json.dumps({"name": " ".join(HOSTILE), "steps": steps}))
    assert klaus.run("run", "flow.yaml", "--report", "junit,tap").code == 4


def test_hostile_text_forges_no_case_in_junit_and_no_line_in_tap(klaus, hostile_run):
    verdicts = [True, False] * len(HOSTILE)
    assert [case.is_passed for case in junit_cases(klaus)] == [point.ok for point in tap_points(klaus)] == verdicts


@pytest.mark.skipif(not shutil.which("prove"), reason="needs Perl's prove")
def test_hostile_text_changes_no_verdict_for_prove(klaus, hostile_run):
    command = ["prove", "--exec", "cat", "klaus-report.tap"]
    printed = subprocess.run(command, cwd=klaus.root, capture_output=True, text=True).stdout
    assert f"Tests: {2 * len(HOSTILE)} Failed: {len(HOSTILE)})" in printed
    assert ("Parse errors" in printed, "TODO" in printed, "skipped" in printed) == (False, False, False)


KILLS = 5


def kill_while_writing(process, folder, chance):
    """Soon after anything in the folder first changes."""

    def state():
        with suppress(FileNotFoundError):
            return {entry.name: (entry.stat().st_size, entry.stat().st_mtime_ns) for entry in os.scandir(folder)}

    before, deadline = state(), time.monotonic() + 60
    while state() == before and process.poll() is None and time.monotonic() < deadline:
        time.sleep(0.0001)
    time.sleep(chance.choice([0, 0.001, 0.01]) * chance.random())
    process.kill()
    process.wait()


@pytest.fixture
def bulky(klaus, serve):
    """The arguments of a run that has much to write, and has run once."""
    step = "- {name: s, request: {method: GET, url: $URL}, assert: {bodyText: {equals: y}}}"
    write_flow(klaus, serve(always("x " * 250_000)).url, step)
    klaus.write("rows.json", json.dumps([{}] * 8))
    run = ["run", "flow.yaml", "--data", "rows.json", "--record", "tape", "--report", "junit"]
    run += ["--report-file", "out/report.xml"]
    assert klaus.run(*run).code == 4
    return run


@pytest.mark.parametrize("folder", [".klaus/history", "tape", "out"])
def test_kill_9_in_a_write_loses_nothing_that_was_stored(klaus, bulky, folder):
    chance, cassette = random.Random(folder), klaus.read("tape/cassette.jsonl")
    listing = ["history", "--last", "999", "--fields", "runId,startedAt,iteration"]
    listed = klaus.run(*listing).json
    for _ in range(KILLS):
        kill_while_writing(klaus.start(*bulky, stdout=subprocess.DEVNULL), klaus.root / folder, chance)
        assert klaus.read("tape/cassette.jsonl") == cassette
        assert junitparser.JUnitXml.fromfile(str(klaus.root / "out/report.xml")).failures == 8
        earlier, listed = listed, klaus.run(*listing).json
        assert listed[-len(earlier) :] == earlier
    assert klaus.run(*bulky).code == 4
    assert len(klaus.run(*listing).json) == len(listed) + 8


def test_kill_9_while_the_ui_saves_an_environment_leaves_the_old_or_the_new(klaus):
    chance, old, new = random.Random(1), "# kept\nv: old\n", "x" * 2_000_000

    def save(ui):
        with suppress(OSError, HTTPException):
            ui.fetch("PUT", "/api/environments/dev", {"values": {"v": new}})

    for _ in range(KILLS):
        file, ui = klaus.write("environments/dev.yaml", old), Ui(klaus)
        saving = threading.Thread(target=save, args=(ui,))
        saving.start()
        kill_while_writing(ui.process, file.parent, chance)
        saving.join()
        assert file.read_text() in (old, old.replace("old", new))
    assert [each["name"] for each in Ui(klaus).call("GET", "environments")] == ["dev"]


def test_a_full_disk_keeps_the_old_environment_and_the_ui_says_so(klaus, monkeypatch):
    file, start = klaus.write("environments/dev.yaml", "v: old\n"), klaus.start
    monkeypatch.setattr(klaus, "start", lambda *args, env: start(*args, preexec_fn=capped("RLIMIT_FSIZE", 1000)))
    ui = Ui(klaus)
    response = ui.fetch("PUT", "/api/environments/dev", {"values": {"v": "x" * 5000}})
    assert (response.status, "File too large" in response.text) == (500, True)
    assert (file.read_text(), os.listdir(file.parent)) == ("v: old\n", ["dev.yaml"])
    assert ui.call("PUT", "environments/dev", {"values": {"v": "new"}})["values"] == {"v": "new"}


def test_a_full_disk_keeps_the_old_download(klaus, serve):
    file = klaus.write("out/a.bin", "old")
    write_flow(
        klaus, serve(always("x" * 99_999)).url, "- {name: s, request: {method: GET, url: $URL, saveTo: out/a.bin}}"
    )
    process = klaus.start("run", "flow.yaml", preexec_fn=capped("RLIMIT_FSIZE", 9999))
    assert "cannot save the response" in process.communicate(timeout=60)[0]
    assert (process.returncode, file.read_text(), os.listdir(file.parent)) == (3, "old", ["a.bin"])


def test_a_step_name_cannot_excuse_its_failure_in_tap(klaus):
    write_flow(klaus, "http://127.0.0.1:1", '- {name: "x # TODO", request: {method: GET, url: "{{gone}}"}}')
    klaus.run("run", "flow.yaml", "--report", "tap")
    [point] = tap_points(klaus)
    assert (point.ok, point.todo) == (False, False)
