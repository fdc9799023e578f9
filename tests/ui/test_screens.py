"""Every screen, in Chromium, against the zipapp."""

import re

import pytest
from support.cli import REPO
from support.ui import Ui, clipboard, flow, history_line, press, run, send, visit

expect = pytest.importorskip("playwright.sync_api", reason="the browser tests need Playwright").expect

ORDER = """name: order
env: local
tags: [smoke]
steps:
  - {name: log in, request: {method: GET, url: "{{base}}/login"}}
  - name: read
    request: {method: GET, url: "{{base}}/order"}
    assert:
      body:
        - {path: $.state, equals: opened}
        - {path: "$.items[1]", equals: {sku: nib}}
  - {name: after, request: {method: GET, url: "{{base}}/order"}}
"""


def test_the_token_leaves_the_address_and_a_later_visit_needs_none(page, ui):
    page.goto(ui.link)
    expect(page.get_by_text("Try a request")).to_be_visible()
    assert page.url == ui.url and ui.token not in page.content()
    page.context.clear_cookies()
    page.goto(ui.url + "?#/environments")
    press(page, "New environment")
    page.get_by_label("Name").fill("staging")
    press(page, "Create")
    expect(page.get_by_text("environments/staging.yaml")).to_be_visible()


def test_an_empty_project_says_what_to_do_and_keys_lead_everywhere(page, ui):
    visit(page, ui)
    expect(page.get_by_text("Try a request")).to_be_visible()
    for key, title in zip("2345", ("No flows yet", "Waiting for a run", "Nothing has run yet", "No environments yet")):
        page.keyboard.press(key)
        expect(page.get_by_role("heading", name=title)).to_be_visible()
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Search flows")
    page.keyboard.press("Escape")
    page.keyboard.press("/")
    expect(page.get_by_label("Search flows")).to_be_focused()


def test_a_request_shows_a_tree_with_exact_numbers_paths_and_curl(page, shop, ui):
    visit(page, ui)
    page.get_by_label("Parameter name").fill("c")
    page.get_by_label("Parameter value").first.fill("{{colour}}")
    page.get_by_role("tab", name="Body").click()
    page.get_by_label("Body").fill('{"big": 12345678901234567891, "text": "12345678901234567891"}')
    send(page, "{{base}}/order")
    expect(page.get_by_role("treeitem", name="id")).to_contain_text("9007199254740993")
    assert shop.requests[0].json == {"big": 12345678901234567891, "text": "12345678901234567891"}
    press(page, "Copy as curl")
    assert clipboard(page).startswith(f"curl -X GET '{shop.url}/order?c=red'")
    page.reload()
    page.get_by_text('"pen"', exact=True).click()
    expect(page.locator(".path-bar code")).to_have_text("$.items[0]['it\\'s']")
    for key in ("ArrowLeft", "ArrowLeft", "ArrowDown", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator(".path-bar code")).to_have_text("$.items[1].sku")
    expect(page.get_by_text('"pen"', exact=True)).to_have_count(0)


def test_a_masked_value_goes_to_the_environment_and_the_request_becomes_a_flow(page, shop, ui, klaus):
    visit(page, ui)
    send(page, "{{base}}/login")
    page.get_by_text('"***"', exact=True).click()
    press(page, "Save to environment")
    press(page, "Save")
    expect(page.locator(".toast")).to_have_text("Saved {{token}} to local. The value of token is LOCAL_TOKEN in .env")
    assert "plum-tree-4242" in klaus.read(".env") and "{{env.LOCAL_TOKEN}}" in klaus.read("environments/local.yaml")
    press(page, "Save as flow")
    press(page, "Save")
    expect(page.locator("aside")).to_contain_text("flows/get-login.yaml")
    press(page, "Run")
    expect(page.locator("h1")).to_have_text("1 step passed")


def test_a_failed_run_shows_the_line_and_the_difference(page, shop, ui, klaus):
    klaus.write("order.yaml", ORDER)
    run(page, ui, "order.yaml")
    expect(page.locator("h1")).to_have_text("1 of 3 steps failed")
    expect(page.locator(".verdict")).to_have_attribute("data-status", "failed")
    expect(page.locator(".culprit")).to_have_text([re.compile("^10.*opened"), re.compile("^11.*nib")])
    expect(page.locator(".diff mark")).to_have_text(["ed", "", "nib", "ink"])
    expect(page.locator(".step[open]")).to_have_count(1)
    for key in ("j", "j", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".step").first).to_contain_text('"kim"')


def test_flows_are_searched_and_run_by_tag_and_a_broken_one_says_why(page, shop, ui, klaus):
    klaus.write("order.yaml", ORDER)
    klaus.write("a.yaml", flow("quick", "login", tags=["fast"]))
    klaus.write("broken.yaml", "name: b\nsteps:\n  - {name: s, reqest: {}}\n")
    visit(page, ui, "flows")
    press(page, "Run fast")
    expect(page.locator(".verdict")).to_contain_text("1 passed")
    press(page, "Run all")
    expect(page.locator(".group > summary .name")).to_have_text(["order", "quick"])
    expect(page.locator("main a.line")).to_contain_text('broken.yamlsteps.0: unknown key "reqest"')
    page.get_by_label("Search flows").fill("BROK")
    expect(page.locator(".flow-link")).to_have_count(1)
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text('did you mean "request"?')
    expect(page.get_by_role("button", name="Run", exact=True)).to_be_disabled()


def test_a_run_is_live_survives_a_reload_and_can_be_cancelled(page, shop, ui, klaus):
    klaus.write("slow.yaml", flow("slow", "login", "gate", "order"))
    run(page, ui, "slow.yaml")
    expect(page.locator("h1")).to_have_text("Step 2 / 3")
    page.reload()
    expect(page.locator(".step.running")).to_have_text("gate")
    press(page, "Cancel")
    expect(page.locator("h1")).to_have_text("Cancelled")
    shop.gate.set()
    press(page, "Run again")
    expect(page.locator("h1")).to_have_text("3 steps passed")


def test_streams_show_their_messages_in_order(page, shop, api, ui, klaus):
    events = {"name": "events", "request": {"method": "GET", "url": "{{base}}/events"}, "sse": {"maxEvents": 150}}
    script = [{"expect": {"contains": "challenge"}}, {"send": {"nonce": "a guess"}}]
    socket = {
        "name": "socket",
        "ws": {"url": f"{api.ws_url}/live", "script": script},
        "assert": {"close": {"code": 4401}},
    }
    klaus.write("streams.yaml", flow("streams", steps=[events, socket]))
    run(page, ui, "streams.yaml")
    page.get_by_text("GET /events").click()
    expect(page.locator(".messages summary")).to_have_count(100)
    page.get_by_label("Filter messages").fill("149")
    expect(page.locator(".messages .data")).to_have_text(['{"n": 149}'])
    page.get_by_text("WS /live").click()
    expect(page.locator(".step").last.locator(".messages summary")).to_contain_text(["↓", '↑{"nonce":"a guess"}'])
    expect(page.locator(".messages summary").last).to_have_text(re.compile(r"[\d.]+ ms↓close4401"))


def test_markup_stays_text_on_every_screen(page, shop, ui, klaus, markup):
    steps = [
        {"name": markup + path, "request": {"method": "GET", "url": "{{base}}/" + path}, "continueOnError": True}
        | {"assert": {"headers": [{"name": "x-note", "equals": f"not {markup}"}]}}
        for path in ("markup", "page", "events")
    ]
    steps[2]["sse"] = {"maxEvents": 200}
    klaus.write("markup.yaml", flow(markup, steps=steps, tags=[markup], description=markup))
    klaus.run("run", "markup.yaml", "--label", markup)
    run(page, ui, "markup.yaml")
    page.get_by_label("Filter messages").fill("script")
    for place in (".tree .key >> nth=1", "pre", ".messages .data"):
        expect(page.locator(place)).to_have_text(markup)
    for view in (page.url.partition("#/")[2], "flow?path=markup.yaml", "flows", "live", "history"):
        page.goto(f"{ui.url}#/{view}")
        page.reload()
        expect(page.locator("main")).to_contain_text(markup)
        assert page.locator(".columns :is(img, script)").count() == 0 and page.evaluate("window.ran") is None


def test_no_script_of_the_page_makes_markup_from_text():
    sinks = re.compile(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write|DOMParser|\beval\(")
    scripts = list((REPO / "ui_dist").rglob("*.js"))
    assert scripts and [path.name for path in scripts if sinks.search(path.read_text("utf-8"))] == []


def test_the_environment_editor_keeps_comments_and_guards_unsaved_work(page, shop, ui, klaus):
    visit(page, ui, "environments?name=local")
    page.get_by_label("Variable value").nth(1).fill("green")
    page.get_by_label("Variable name").last.fill("base")
    press(page, "Save")
    expect(page.locator("form .message")).to_have_text('There are two variables named "base".')
    page.on("dialog", lambda dialog: dialog.dismiss())
    with page.expect_event("dialog"):
        page.get_by_role("link", name="History").click()
    page.get_by_label("Variable name").nth(2).fill("size")
    page.get_by_label("Variable value").nth(2).fill("10")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".toast")).to_have_text("Saved environments/local.yaml")
    expected = f"# Where the shop is.\nbase: {shop.url}\ncolour: green # a note\nsize: 10\n"
    assert klaus.read("environments/local.yaml") == expected


def test_a_save_leaves_alone_what_was_not_edited(page, ui, klaus):
    untouched = 'pem: "a\\r\\nb"\n" padded": x\n'
    klaus.write("environments/local.yaml", untouched + "colour: red\n")
    visit(page, ui, "environments?name=local")
    page.get_by_label("Variable value").nth(2).fill("green")
    press(page, "Save")
    expect(page.locator(".toast")).to_be_visible()
    assert klaus.read("environments/local.yaml") == untouched + "colour: green\n"


def test_history_pages_filters_charts_and_never_shows_a_failed_run_as_green(page, ui, klaus):
    def line(number, run_id, name, status="passed"):
        moment = f"2024-03-01T10:{number // 60:02}:{number % 60:02}.000Z"
        return history_line(run_id, name, f"s{number}" if name == "long" else "ping", moment, status, error="why")

    lines = [line(n, f"short{n}", "short", "error" if n == 1 else "passed") for n in range(3)]
    lines += [line(n, "long", "long", "error" if n == 3 else "passed") for n in range(3, 150)]
    klaus.write(".klaus/history/2024-03-01.jsonl", "".join(lines))
    older = [history_line(f"old{n}", "old", "s", f"2024-02-01T10:00:{n:02}.000Z") for n in range(30)]
    klaus.write(".klaus/history/2024-02-01.jsonl", "".join(older))
    visit(page, ui, "history")
    expect(page.locator(".group > summary")).to_have_count(30)
    expect(page.locator(".group > summary").first).to_contain_text("146 passed, 1 error")
    press(page, "Load more")
    expect(page.locator(".group > summary")).to_have_count(34)
    page.get_by_label("Flow", exact=True).fill("short")
    page.keyboard.press("Enter")
    expect(page.locator(".trend-row").last).to_contain_text("1 of 3")
    page.get_by_label("Failures only").check()
    page.reload()
    page.locator(".step").click()
    expect(page.locator(".failure")).to_have_text("why")
    page.locator(".trend a.failed").click()
    expect(page.locator("h1")).to_have_text("1 of 1 step failed")


def test_live_follows_other_processes_by_label_and_picks_up_after_a_reload(page, shop, ui, klaus):
    klaus.write("slow.yaml", flow("slow", "login", "gate"))
    klaus.write("order.yaml", ORDER)
    visit(page, ui, "live")
    expect(page.get_by_text("Waiting for a run")).to_be_visible()
    klaus.run("run", "order.yaml", "--label", "first")
    klaus.start("run", "slow.yaml", env={"KLAUS_LABEL": "agent"})
    agent = page.locator("section", has=page.get_by_role("heading", name="agent"))
    expect(agent.locator(".step .name")).to_have_text(["login"])
    page.reload()
    expect(page.locator("section h2")).to_have_text(["agent", "first"])
    shop.gate.set()
    expect(agent.locator(".step .name")).to_have_text(["login", "gate"])


def test_a_lost_server_is_announced_and_the_page_recovers(page, shop, ui, klaus):
    page.tolerated += ["net::ERR_", "status of 401"]
    klaus.write("slow.yaml", flow("slow", "login", "gate"))
    run(page, ui, "slow.yaml")
    expect(page.locator("h1")).to_have_text("Step 2 / 2")
    ui.process.kill()
    ui.process.wait()
    expect(page.locator(".banner")).to_contain_text("does not answer")
    expect(page.get_by_text("Waiting for klaus")).to_be_visible()
    again = Ui(klaus, "--no-open", "--port", ui.port)
    expect(page.locator(".banner")).to_contain_text("needs its link")
    page.context.new_page().goto(again.link)
    expect(page.locator(".banner")).to_be_hidden()
    expect(page.locator("h1")).to_have_text("Killed before its end")


def test_every_screen_fits_a_phone_and_the_theme_is_kept(page, shop, ui, klaus):
    klaus.write("order.yaml", ORDER)
    page.set_viewport_size({"width": 360, "height": 700})
    run(page, ui, "order.yaml")
    expect(page.locator(".diff").first).to_be_visible()
    press(page, "Switch between light and dark")
    for view in (
        page.url.partition("#/")[2],
        "request",
        "flows",
        "flow?path=order.yaml",
        "live",
        "history",
        "environments",
    ):
        page.goto(f"{ui.url}#/{view}")
        page.reload()
        expect(page.locator("main .card").first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360, view
        expect(page.locator("body")).to_have_css("background-color", "rgb(17, 19, 24)")
