"""The page shows green only for what it knows to have run to its end, and passed."""

import pytest
from support.ui import flow, history_line, press, run, visit

expect = pytest.importorskip("playwright.sync_api", reason="the browser tests need Playwright").expect

BROKEN = "name: b\ntags: [fast]\nsteps:\n  - {name: s, reqest: {}}\n"


def expect_status(page, selector, status):
    expect(page.locator(selector).first).to_have_attribute("data-status", status)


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
    expect_everywhere(page, ui, "unconfirmed")
    expect(page.locator("h1")).to_have_text("No failure so far")
    expect_status(page, ".group > summary .mark", "unconfirmed")


def test_an_open_run_of_another_process_gets_its_verdict_when_it_ends(page, shop, ui, klaus):
    klaus.write("slow.yaml", flow("slow", "login", "gate"))
    visit(page, ui, "live")
    klaus.start("run", "slow.yaml")
    page.get_by_role("link", name="Open run").click()
    expect(page.locator("h1")).to_have_text("No failure so far")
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
    expect_status(page, ".group > summary .mark", "failed")
    expect(page.get_by_role("link", name="Open run")).to_have_count(0)


def test_the_mark_of_a_flow_is_for_its_latest_run_in_this_environment_as_the_file_is_now(page, shop, ui, klaus):
    klaus.write("a.yaml", flow("a", "login"))
    run(page, ui, "a.yaml")
    expect_status(page, ".flow-link .mark", "passed")
    for name, status in (("local", "unknown"), ("", "passed")):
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
