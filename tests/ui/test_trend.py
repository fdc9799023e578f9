"""A bar is a run, over the runs that the heading states."""

import pytest
from support.ui import STATE, flow, history_line, visit

expect = pytest.importorskip("playwright.sync_api", reason="the browser tests need Playwright").expect

ITEM = {**STATE, "name": "item", "request": {"method": "GET", "url": "{{base}}/item?n={{n}}"}}


def test_one_failing_row_of_many_fails_each_run(page, shop, ui, klaus):
    klaus.write("a.yaml", flow("rows", steps=[ITEM]))
    klaus.write("rows.csv", "n\n" + "".join(f"{n}\n" for n in range(1, 51)))
    for _ in range(3):
        ui.follow(ui.start(paths=["a.yaml"], data="rows.csv"))
    visit(page, ui, "flow?path=a.yaml")
    expect(page.locator(".trend-row").first).to_contain_text("environment localThe latest 3 runs")
    expect(page.locator(".trend-row .bad")).to_have_text("3 of 3")
    assert "failed 1 of 50 times" in page.locator(".trend a.failed title").first.text_content()


def test_a_long_flow_is_charted_over_all_its_runs_up_to_the_day_chosen(page, ui, klaus):
    for run in range(30):
        day, lines = f"2024-03-{run + 1:02}", []
        for step in range(100):
            status = "failed" if step == 50 and run < 8 else "passed"
            more = {"durationMs": 9000 if run == 3 else 200, "attempts": 2 if run == 29 else 1, "file": "a.yaml"}
            lines.append(history_line(f"r{run}", "long", f"s{step}", f"{day}T12:00:00.{step:03}Z", status, **more))
        klaus.write(f".klaus/history/{day}.jsonl", "".join(lines))
    replays = [history_line(f"p{n}", "long", "s0", "2024-03-31T12:00:00.000Z", replayed=True) for n in range(35)]
    klaus.write(".klaus/history/2024-03-31.jsonl", "".join(replays))
    visit(page, ui, "history?flow=long")
    first = page.locator(".trend-row:not(.hint)").first
    expect(first.locator("> span")).to_have_text(["s0", "200 ms", "0 of 30", "1 of 30"])
    expect(page.get_by_text("Not charted: 35 replays")).to_be_visible()
    assert float(first.locator("a rect:not(.slot)").first.get_attribute("height")) > 9
    expect(first.locator(".break")).to_have_count(1)
    page.get_by_label("Until").fill("2024-03-10")
    expect(page.locator(".trend-row .bad")).to_have_text("8 of 10")


def test_namesakes_and_environments_are_charted_apart_and_a_cancelled_step_is_no_failure(page, shop, ui, klaus):
    klaus.write("environments/other.yaml", f"base: {shop.url}")
    klaus.write("x/a.yaml", flow("same", "login"))
    klaus.write("y/a.yaml", flow("same", "login", "gate"))
    for env in ("local", "other"):
        ui.follow(ui.start(paths=["x/a.yaml"], env=env))
    run_id = ui.start(paths=["y/a.yaml"])
    visit(page, ui, f"run?id={run_id}")
    expect(page.locator(".step.running")).to_have_text("gate")
    ui.call("POST", f"runs/{run_id}/cancel")
    ui.follow(run_id)
    visit(page, ui, "history?flow=same")
    places = ["y/a.yaml · environment local", "x/a.yaml · environment other", "x/a.yaml · environment local"]
    expect(page.locator(".trend-row.hint > :first-child")).to_have_text(places)
    expect(page.locator(".trend a.failed")).to_have_count(0)
