"""The page shows green only for what it knows to have run to its end, and passed."""

import json
import re
import shutil

import pytest
from support.ui import STATE, Ui, expect_status, flow, history_line, press, run, visit

expect = pytest.importorskip("playwright.sync_api", reason="the browser tests need Playwright").expect

BROKEN = "name: b\ntags: [fast]\nsteps:\n  - {name: s, reqest: {}}\n"


def expect_everywhere(page, ui, status):
    """Of the latest run: in Live, in History and on its own screen."""
    for view in ("live", "history"):
        page.goto(f"{ui.url}#/{view}")
        expect(page.locator("h1")).to_have_text(view.title())
        expect_status(page, ".group > summary .mark", status)
    page.get_by_role("link", name="Open run").first.click()
    expect_status(page, ".verdict", status)


@pytest.mark.parametrize("button", ["Run all", "Run 1 flow", "Run fast"])
def test_a_run_that_leaves_out_a_file_is_not_green(page, shop, ui, klaus, button):
    klaus.write("a.yaml", flow("quick", "login", tags=["fast"]))
    visit(page, ui, "flows")
    expect(page.locator("h1")).to_have_text("1 flow")
    klaus.write("unheard-of.yaml", BROKEN)
    press(page, button)
    expect(page.locator("h1")).to_have_text("1 file could not be run")
    expect_everywhere(page, ui, "incomplete")
    klaus.write("unheard-of.yaml", flow("mended", "order", tags=["fast"]))
    press(page, "Run again")
    expect(page.locator("h1")).to_have_text("2 steps passed")
    expect_everywhere(page, ui, "passed")


def test_a_run_from_the_terminal_is_green_once_it_has_ended(page, shop, ui, klaus):
    klaus.write("quick.yaml", flow("quick", "login"))
    visit(page, ui, "live")
    assert klaus.run("run", "quick.yaml").code == 0
    expect_status(page, ".group > summary .mark", "passed")
    expect_everywhere(page, ui, "passed")
    expect(page.locator("h1")).to_have_text("1 step passed")


def test_a_run_that_was_killed_is_not_green(page, shop, ui, klaus):
    klaus.write("slow.yaml", flow("slow", "login", "gate"))
    visit(page, ui, "live")
    process = klaus.start("run", "slow.yaml")
    expect(page.locator(".step")).to_have_count(1)
    process.kill()
    expect_everywhere(page, ui, "killed")
    expect(page.locator("h1")).to_have_text("Killed before its end")
    expect_status(page, ".group > summary .mark", "unconfirmed")


def test_an_open_run_of_another_process_gets_its_verdict_when_it_ends(page, shop, ui, klaus):
    klaus.write("slow.yaml", flow("slow", "login", "gate"))
    visit(page, ui, "live")
    klaus.start("run", "slow.yaml")
    page.get_by_role("link", name="Open run").click()
    expect(page.locator("h1")).to_have_text("Running")
    shop.gate.set()
    expect(page.locator("h1")).to_have_text("2 steps passed")
    expect_status(page, ".group > summary .mark", "passed")


def test_a_run_that_waits_on_a_slow_step_is_shown_as_running_until_it_ends(page, shop, ui, klaus):
    klaus.write("slow.yaml", flow("slow", "login", "gate"))
    run(page, ui, "slow.yaml")
    expect(page.locator("h1")).to_have_text("Step 2 / 2")
    expect_everywhere(page, ui, "running")
    page.goto(f"{ui.url}#/live")
    shop.gate.set()
    expect_status(page, ".group > summary .mark", "passed")


def test_a_replay_says_that_it_is_one(page, ui, klaus):
    klaus.write(".klaus/history/2024-03-01.jsonl", history_line("r", "f", "s", "2024-03-01T10:00:00Z", replayed=True))
    visit(page, ui, "history")
    expect(page.locator(".group > summary")).to_contain_text("replayed")
    page.get_by_role("link", name="Open run").click()
    expect(page.locator(".verdict")).to_contain_text("replayed from a recording")


def test_a_single_request_that_was_refused_is_not_green_in_history(page, api, ui):
    ui.call("POST", "request", {"request": {"method": "GET", "url": f"{api.url}/absent"}})
    visit(page, ui, "history")
    page.get_by_label("Failures only").check()
    page.reload()
    expect_status(page, ".group > summary .mark", "failed")
    expect(page.locator(".step")).to_have_count(1)
    expect(page.get_by_role("link", name="Open run")).to_have_count(0)


def test_the_mark_of_a_flow_is_for_its_latest_run_in_this_environment_as_the_file_is_now(page, shop, ui, klaus):
    klaus.write("a.yaml", flow("a", "login"))
    klaus.write("environments/other.yaml", f"base: {shop.url}")
    run(page, ui, "a.yaml")
    expect_status(page, ".flow-link .mark", "passed")
    for name, status in (("other", "unknown"), ("local", "passed"), ("", "passed")):
        page.get_by_label("Environment", exact=True).select_option(name)
        expect_status(page, ".flow-link .mark", status)
    working = klaus.read("environments/local.yaml")
    klaus.write("environments/local.yaml", "other: x")
    press(page, "Run again")
    expect_status(page, ".flow-link .mark", "error")
    page.go_back()
    expect(page.locator("h1")).to_have_text("1 step passed")
    expect_status(page, ".flow-link .mark", "error")
    klaus.write("environments/local.yaml", working)
    press(page, "Run again")
    expect_status(page, ".flow-link .mark", "passed")
    klaus.write("a.yaml", flow("a", "order"))
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect_status(page, ".flow-link .mark", "unknown")


def test_a_mark_follows_runs_that_the_page_did_not_watch_and_goes_when_an_included_file_changes(page, shop, ui, klaus):
    klaus.write("part.yml", flow("part", steps=[STATE]))
    klaus.write("a.yaml", flow("a", steps=[{"name": "part", "include": "part.yml"}]))
    run(page, ui, "a.yaml")
    expect_status(page, ".flow-link .mark", "passed")
    shop.state = {"ok": False}
    ui.start(paths=["a.yaml"])
    expect_status(page, ".flow-link .mark", "failed")
    page.reload()
    expect_status(page, ".flow-link .mark", "failed")
    klaus.write("part.yml", flow("part", "login"))
    expect_status(page, ".flow-link .mark", "unknown")


def test_counts_are_those_of_the_whole_run(page, shop, ui, klaus):
    step = {"name": "turn", "forEach": {"in": list(range(1500)), "as": "n"}, "request": STATE["request"]}
    klaus.write("long.yaml", flow("long", steps=[step]))
    klaus.run("run", "long.yaml")
    for view in ("live", "history"):
        visit(page, ui, view)
        expect(page.locator(".group > summary .about")).to_have_text("1,500 passed")
        expect(page.locator(".remainder")).to_have_text("1,480 more in the whole run")


def test_a_cancelled_run_counts_no_failure_and_names_what_never_started_also_after_a_restart(page, shop, ui, klaus):
    klaus.write("a.yaml", flow("slow", "login", "gate", "order", "state", "item"))
    klaus.write("b.yaml", flow("later", "login"))
    klaus.write("c.yaml", BROKEN)
    visit(page, ui, "flows")
    press(page, "Run all")
    expect(page.locator(".step.running")).to_have_text("gate")
    press(page, "Cancel")
    facts = "1 passed, 1 interrupted, 3 skipped · 1 flow not started · 1 file could not be run"
    expect(page.locator(".verdict p")).to_contain_text(facts)
    visit(page, Ui(klaus), page.url.partition("#/")[2])
    expect(page.locator("h1")).to_have_text("Cancelled")
    expect(page.locator(".verdict p")).to_have_text(re.compile(f"^{facts}"))
    expect(page.locator("main .line .name")).to_have_text(["c.yaml", "later"])


def test_a_flow_filter_shows_that_flows_own_verdict(page, shop, ui, klaus):
    shop.state = {"ok": False}
    klaus.write("a.yaml", flow("good", "login"))
    klaus.write("b.yaml", flow("bad", steps=[STATE]))
    klaus.run("run", ".")
    visit(page, ui, "history?flow=good")
    expect_status(page, ".group > summary .mark", "passed")
    expect(page.locator(".step .name")).to_have_text(["login"])
    page.get_by_label("Failures only").check()
    expect(page.get_by_text("Nothing matches")).to_be_visible()


def test_the_day_may_change_during_a_run_and_after_it(page, ui, klaus):
    before = history_line("old", "f", "a", "2024-03-01T09:00:00.000Z")
    before += history_line("night", "g", "a", "2024-03-01T23:59:59.900Z")
    klaus.write(".klaus/history/2024-03-01.jsonl", before)
    klaus.write(".klaus/history/2024-03-01.ends", "old passed\nnight passed\n")
    page.clock.set_fixed_time("2024-03-01T12:00:00Z")
    visit(page, ui, "live")
    expect(page.locator(".group > summary .about")).to_have_text(["1 passed", "1 passed"])
    klaus.write(".klaus/history/2024-03-02.jsonl", history_line("night", "g", "b", "2024-03-02T00:00:00.100Z"))
    page.clock.set_fixed_time("2024-03-03T12:00:00Z")
    expect(page.locator(".group > summary .about")).to_have_text(["2 passed", "1 passed"])
    expect(page.locator(".group > summary > .mark[data-status=passed]")).to_have_count(2)
    expect(page.locator(".group > summary .time").last).to_contain_text("2024")


def test_a_recorded_run_that_went_past_midnight_stays_one_run(page, shop, ui, klaus):
    klaus.write("a.yaml", flow("night", "login", "order"))
    klaus.run("run", "a.yaml")
    history = klaus.root / ".klaus/history"
    [record], steps = history.glob("*.runs/*.jsonl"), klaus.history()
    about, rest = record.read_text().split("\n", 1)
    shutil.rmtree(history)
    about = {**json.loads(about), "startedAt": "2024-03-01T23:59:59.800Z"}
    klaus.write(f".klaus/history/2024-03-01.runs/235959.800Z-{about['runId']}.jsonl", f"{json.dumps(about)}\n{rest}")
    for step, moment in zip(steps, ("2024-03-01T23:59:59.900Z", "2024-03-02T00:00:00.100Z")):
        line = json.dumps({**step, "startedAt": moment}, separators=(",", ":"))
        klaus.write(f".klaus/history/{moment[:10]}.jsonl", line + "\n")
    visit(page, ui, "live")
    expect(page.locator(".group > summary .about")).to_have_text(["2 passed"])
    page.get_by_role("link", name="Open run").click()
    expect(page.locator("h1")).to_have_text("2 steps passed")
    page.get_by_text("GET /order").click()
    expect(page.locator(".tree")).to_contain_text("9007199254740993")


def test_history_follows_new_and_pruned_runs(page, shop, ui, klaus):
    klaus.write(".klaus/history/2024-03-01.jsonl", history_line("r", "old", "s", "2024-03-01T10:00:00.000Z"))
    klaus.write("a.yaml", flow("new", "login"))
    visit(page, ui, "history")
    expect(page.locator(".group > summary .name")).to_have_text(["old"])
    klaus.run("run", "a.yaml")
    klaus.run("history", "prune", "--keep-days", "1")
    expect(page.locator(".group > summary .name")).to_have_text(["new"])


def test_live_keeps_the_step_that_is_being_read(page, shop, ui, klaus):
    turns = {"name": "turn", "forEach": {"in": list(range(30)), "as": "n"}, "request": STATE["request"]}
    steps = json.loads(flow("slow", "login", "gate"))["steps"]
    klaus.write("slow.yaml", flow("slow", steps=[*steps, turns]))
    klaus.write("a.yaml", flow("quick", "order"))
    visit(page, ui, "live")
    klaus.start("run", "slow.yaml")
    page.get_by_text("GET /login").click()
    shop.gate.set()
    for _ in range(5):
        ui.follow(ui.start(paths=["a.yaml"]))
    expect(page.locator("section > .row")).to_contain_text("6 recent runs")
    expect(page.get_by_text("turn[30]")).to_be_visible()
    expect(page.get_by_text('"kim"', exact=True)).to_be_visible()


def test_an_old_run_points_at_no_line_of_a_file_that_has_changed(page, shop, ui, klaus):
    shop.state = {"ok": False}
    klaus.write("a.yaml", flow("a", steps=[STATE]))
    run(page, ui, "a.yaml")
    expect(page.locator(".culprit")).to_have_count(1)
    klaus.write("a.yaml", "# A new first line.\n" + klaus.read("a.yaml"))
    page.reload()
    expect(page.locator(".failure")).to_contain_text("a.yaml:1 (the file has changed since this run)")
    expect(page.locator(".culprit")).to_have_count(0)
