"""Starting, stopping, repeating and reading runs."""

import json
import re
import threading

import pytest
from support.ui import STATE, expect_status, flow, press, run, visit

expect = pytest.importorskip("playwright.sync_api", reason="the browser tests need Playwright").expect

ITEM = {**STATE, "name": "item", "request": {"method": "GET", "url": "{{base}}/item?n={{n}}"}}
GATE = {"name": "tidy", "request": {"method": "GET", "url": "{{base}}/gate"}}


def test_a_double_click_on_cancel_spares_the_clean_up_and_skipping_it_is_asked_for(page, shop, ui, klaus):
    klaus.write("slow.yaml", flow("slow", "gate", **{"finally": [GATE]}))
    run(page, ui, "slow.yaml")
    page.get_by_role("button", name="Cancel").dblclick()
    ui.call("POST", f"runs/{page.url.rpartition('=')[2]}/cancel")
    expect(page.locator(".step.running")).to_have_text("tidy")
    press(page, "Skip the clean-up…")
    expect(page.locator(".step.running")).to_have_text("tidy")
    press(page, "Skip it")
    expect(page.locator("h1")).to_have_text("Cancelled")
    page.get_by_role("button", name="Run again").dblclick(delay=150)
    expect(page.get_by_role("button", name="Cancel")).to_be_enabled()
    shop.gate.set()
    expect(page.locator("h1")).to_have_text("2 steps passed")


def test_a_double_click_on_run_all_starts_one_run(page, shop, ui, klaus):
    klaus.write("a.yaml", flow("a", "login"))
    visit(page, ui, "flows")
    starts = []
    page.on("request", lambda request: request.url.endswith("runs/start") and starts.append(request))
    button = page.locator("aside").get_by_role("button", name="Run all")
    button.click()
    expect_status(page, ".verdict", "passed")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.get_by_role("link", name="History").click()
    expect(page.locator(".group .step")).to_have_count(1)
    assert len(starts) == 1


def test_rows_show_their_values_and_only_those_that_failed_are_rerun(page, shop, ui, klaus):
    step = {**ITEM, "request": {**ITEM["request"], "auth": {"bearer": "{{password}}"}}}
    klaus.write("a.yaml", flow("rows", steps=[step]))
    klaus.write("rows.csv", "n,password\n6,plum-tree-6\n7,plum-tree-7\n8,plum-tree-8\n")
    visit(page, ui, "flow?path=a.yaml")
    press(page, "Run with data…")
    expect(page.locator("#data-files option")).to_have_attribute("value", "rows.csv")
    page.get_by_label("Data file").fill("rows.csv")
    press(page, "Run the rows")
    expect(page.locator("h1")).to_have_text("1 of 3 steps failed")
    expect(page.locator(".group > summary .about")).to_have_text([f"n: {n}, password: ***" for n in (7, 6, 8)])
    expect(page.locator(".failure .diff")).to_be_visible()
    press(page, "Rerun what failed")
    expect(page.locator("h1")).to_have_text("1 of 1 step failed")
    assert [each.target for each in shop.requests[3:]] == ["/item?n=7"]


def test_a_rerun_takes_every_row_once_the_data_file_has_changed(page, shop, ui, klaus):
    klaus.write("a.yaml", flow("rows", steps=[ITEM]))
    klaus.write("rows.csv", "n\n6\n7\n")
    visit(page, ui, f"run?id={ui.start(paths=['a.yaml'], data='rows.csv')}")
    expect(page.locator("h1")).to_have_text("1 of 2 steps failed")
    klaus.write("rows.csv", "n\n5\n6\n7\n")
    press(page, "Rerun what failed")
    expect(page.locator("h1")).to_have_text("1 of 3 steps failed")


def test_a_rerun_does_not_lose_the_failed_clean_up_of_a_needed_flow(page, shop, ui, klaus):
    shop.state = {"ok": False}
    klaus.write("login.yaml", flow("login", "login", **{"finally": [STATE]}))
    klaus.write("a.yaml", flow("a", "order", needs=["login.yaml"]))
    first = ui.start(paths=["a.yaml"])
    visit(page, ui, f"run?id={first}")
    press(page, "Rerun what failed")
    expect(page).not_to_have_url(re.compile(first))
    expect(page.locator(".verdict button:visible")).to_have_text(["Rerun what failed", "Run again"])
    expect(page.locator("h1")).to_have_text("1 of 3 steps failed")


def test_a_run_that_finds_no_flow_counts_no_step(page, ui, klaus):
    klaus.write("a.yaml", flow("a", "login"))
    visit(page, ui, f"run?id={ui.start(paths=['.'], tag='absent')}")
    expect(page.locator("h1")).to_have_text("Nothing was run")
    expect(page.locator(".problem")).to_contain_text("no flow to run was found")


def test_what_failed_in_a_terminal_is_rerun_in_the_environment_where_it_failed(page, shop, ui, klaus):
    klaus.write("environments/other.yaml", f"base: {shop.url}\nn: 7")
    klaus.write("a.yaml", flow("a", steps=[ITEM]))
    klaus.write("b.yaml", flow("b", "login"))
    visit(page, ui, f"run?id={klaus.run('run', '.', '--env', 'other', '--jobs', 2).json['runId']}")
    expect(page.locator(".verdict button:visible")).to_have_text(["Rerun what failed in other"])
    press(page, "Rerun what failed in other")
    expect(page.locator("h1")).to_have_text("1 of 1 step failed")
    assert [each.target for each in shop.requests[2:]] == ["/item?n=7"]


@pytest.mark.parametrize("option", ["--var=n=7", "--header=X-Role: guest", "--insecure", "--until=state"])
def test_a_terminal_run_with_an_option_that_the_page_cannot_give_is_not_rerun(page, shop, ui, klaus, option):
    shop.state = {"ok": False}
    klaus.write("a.yaml", flow("a", steps=[STATE]))
    run_id = klaus.run("run", "a.yaml", option).json["runId"]
    visit(page, ui, f"run?id={run_id}")
    expect(page.locator("h1")).to_have_text("1 of 1 step failed")
    expect(page.locator(".verdict button:visible")).to_have_count(0)
    assert "klaus run --failed" in ui.call("POST", f"runs/{run_id}/again", {"onlyFailed": True}, 400)["error"]


def test_a_killed_run_tells_of_the_flows_it_never_reached_and_its_rerun_takes_them(page, shop, ui, klaus):
    klaus.write("a.yaml", flow("a", "login", "gate"))
    klaus.write("b.yaml", flow("b", "login"))
    visit(page, ui, "live")
    process = klaus.start("run", ".")
    page.get_by_role("link", name="Open run").click()
    expect(page.locator(".group .step")).to_have_count(1)
    process.kill()
    expect(page.locator(".verdict")).to_contain_text("1 flow with no step finished")
    shop.gate.set()
    press(page, "Rerun what failed")
    expect(page.locator("h1")).to_have_text("3 steps passed")


def test_one_click_shows_what_changed_since_the_last_pass(page, shop, ui, klaus):
    klaus.write("a.yaml", flow("a", steps=[{**STATE, "assert": {"body": [{"path": "$.n", "notEquals": 7}]}}]))
    shop.state = {"n": 6, "same": 1, "gone": "x"}
    klaus.run("run", "a.yaml")
    shop.state = {"n": 7, "same": 1}
    run(page, ui, "a.yaml")
    expect(page.locator(".diff > div")).to_have_text(["notEquals7", "actual7"])
    press(page, "What changed since it last passed?")
    expect(page.locator(".changes td")).to_have_text(["$.n", "6", "7", "$.gone", '"x"', "nothing"])


def test_events_appear_while_the_stream_is_open_and_the_offending_one_is_shown(page, serve, ui, klaus):
    gate = threading.Event()

    def events():
        yield "event: first\ndata: 1\n\n"
        gate.wait(60)
        yield "data: 1\n\n" * 200 + 'data: {"fault": 1}\n\n' + "data: 1\n\n" * 5

    server = serve(lambda request: (200, {"Content-Type": "text/event-stream"}, events()))
    step = {
        "name": "s",
        "request": {"method": "GET", "url": server.url},
        "sse": {"maxEvents": 300, "maxDurationMs": 60000},
    }
    step["assert"] = {"events": [{"path": "$.fault", "exists": False}]}
    klaus.write("a.yaml", json.dumps({"name": "a", "steps": [step]}))
    run(page, ui, "a.yaml")
    expect(page.locator(".open-stream .message-line").last).to_have_text(re.compile(r"[\d.]+ ms↓first1"))
    gate.set()
    expect(page.locator(".messages .culprit .data")).to_have_text('{"fault": 1}')


def test_each_kind_of_step_shows_what_it_did(page, shop, ui, klaus):
    call = {"name": "call", "request": {"method": "POST", "url": "{{hook}}", "body": {"paid": 1}}}
    steps = [
        {"name": "keep", "set": {"want": 3}},
        {"name": "settle", "waitMs": 1},
        {"name": "compare", "assert": {"values": [{"value": "{{want}}", "equals": 3}]}},
        {**STATE, "name": "later", "skip": "waiting for the fix"},
        {"name": "hook", "listen": {"as": "hook"}, "during": [call]},
        {**STATE, "name": "race", "race": 3},
    ]
    klaus.write("a.yaml", flow("kinds", steps=steps))
    visit(page, ui, "flow?path=a.yaml")
    expect(page.locator(".line .method")).to_have_text(["SET", "WAIT", "CHECK", "GET", "LISTEN", "POST", "GET"])
    press(page, "Run")
    expect_status(page, ".verdict", "passed")
    shown = {
        "keep": "want3",
        "compare": "Assertions1",
        "later": "waiting for the fix",
        "hook": "paid1",
        "race": "Race3",
    }
    for name, text in shown.items():
        row = page.locator(".step", has=page.locator(".name").get_by_text(name, exact=True))
        row.locator("> summary").click()
        expect(row.locator(".detail")).to_contain_text(text)
    visit(page, ui, "flow?path=a.yaml")
    expect(page.locator(".trend-row", has_text="settle").locator("span")).to_have_text(["settle", "", "0 of 1", ""])
    klaus.run("run", "a.yaml", "--report", "html")
    page.goto((klaus.root / "klaus-report.html").as_uri())
    expect(page.locator(".steps small")).to_have_text(
        [*["sends nothing and checks nothing"] * 2, "waiting for the fix"]
    )


def test_a_check_that_no_event_met_shows_no_value_as_the_actual_one(page, shop, ui, klaus):
    step = {"name": "s", "request": {"method": "GET", "url": "{{base}}/events"}, "sse": {"maxEvents": 3}}
    klaus.write("a.yaml", flow("a", steps=[{**step, "assert": {"events": [{"path": "$.n", "equals": "x"}]}}]))
    run(page, ui, "a.yaml")
    expect(page.locator(".failure .message")).to_contain_text("no event matched")
    expect(page.locator(".diff")).to_have_count(0)


def test_the_watch_only_link_follows_runs_and_can_do_nothing_else(page, shop, ui, klaus):
    klaus.write("a.yaml", flow("a", "login"))
    link = ui.watch_link
    page.goto(link)
    expect(page.locator("nav a")).to_have_text(["Live", "History"])
    run_id = ui.start(paths=["a.yaml"])
    page.get_by_role("link", name="Open run").click()
    page.get_by_text("GET /login").click()
    page.get_by_text('"kim"', exact=True).click()
    expect(page.locator("main button:visible:not([role=tab])")).to_have_text(
        ["Copy as curl", "Copy path", "Copy value"]
    )
    assert page.context.cookies() == [] and ui.token not in page.evaluate("JSON.stringify(localStorage)")
    token = link.rpartition("=")[2]
    headers = {"X-Klaus-Token": token, "Cookie": f"klaus_token={ui.token}"}
    refused = ["GET environments", "GET environments/local", "GET flows", "GET request/draft", "GET marks"]
    refused += ["POST request", "POST runs", "POST runs/start", f"POST runs/{run_id}/again", "PUT environments/local"]
    for method, path in map(str.split, refused):
        assert ui.fetch(method, f"/api/{path}", headers=headers).status == 403, path


def test_the_top_bar_names_the_real_environment_and_never_switches_by_itself(page, shop, ui, klaus):
    klaus.write("environments/other.yaml", f"base: {shop.url}")
    klaus.write("a.yaml", flow("a", "login"))
    chosen, heading = page.locator(".tools option:checked"), page.locator(".heading p")
    visit(page, ui, "flow?path=a.yaml")
    expect(chosen).to_have_text("local (the flow's own)")
    page.get_by_label("Environment", exact=True).select_option("other")
    expect(heading).to_have_text("a.yaml · environment other")
    second = page.context.new_page()
    visit(second, ui)
    second.get_by_label("Environment", exact=True).select_option("local")
    (klaus.root / "environments/other.yaml").unlink()
    page.reload()
    expect(chosen).to_have_text("other (missing)")
    press(page, "Run")
    expect(page.locator("h1")).to_have_text("Nothing was run")


def test_the_editor_keeps_types_and_comments_and_asks_before_it_drops_edits(page, ui, klaus):
    page.tolerated.append("status of 409")
    klaus.write("environments/local.yaml", "retries: 3 # a note\nlive: true\nempty:\n")
    visit(page, ui, "environments?name=local")
    page.get_by_label("Variable name").first.fill("tries")
    page.get_by_label("Variable value").first.fill("4")
    page.get_by_label("Variable value").nth(1).fill("false")
    press(page, "Save")
    expect(page.locator(".toast")).to_be_visible()
    assert klaus.read("environments/local.yaml") == "tries: 4 # a note\nlive: false\nempty:\n"
    klaus.write("environments/local.yaml", "tries: 9\n")
    page.get_by_label("Variable value").first.fill("5")
    press(page, "Save")
    expect(page.locator("form .message")).to_contain_text("has changed")
    press(page, "Reload")
    expect(page.get_by_label("Variable value").first).to_have_value("5")
    press(page, "Discard and reload")
    expect(page.get_by_label("Variable value").first).to_have_value("9")


def test_a_changed_snapshot_is_accepted_from_its_differences_without_another_request(page, shop, ui, klaus):
    klaus.write("a.yaml", flow("a", steps=[{**STATE, "assert": {"snapshot": {}}}]))
    run(page, ui, "a.yaml")
    press(page, "Accept this snapshot")
    expect(page.get_by_text("Accepted, and written")).to_be_visible()
    shop.state = {"ok": "new"}
    press(page, "Run again")
    expect(page.locator(".diff > div")).to_have_text(["expectedtrue", 'actual"new"'])
    press(page, "Accept this snapshot")
    expect(page.get_by_text("Accepted, and written")).to_be_visible()
    assert len(shop.requests) == 2 and klaus.run("run", "a.yaml").code == 0
