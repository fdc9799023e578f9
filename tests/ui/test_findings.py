"""The results of `klaus load` and `klaus fuzz`, in the UI and in the HTML report."""

import json

import pytest
from support.ui import STATE, expect_status, flow, visit

expect = pytest.importorskip("playwright.sync_api", reason="the browser tests need Playwright").expect

SPEC = {
    "openapi": "3.0.0",
    "info": {"title": "shop", "version": "1"},
    "paths": {"/stock": {"get": {"responses": {"200": {"description": "the stock"}}}}},
}


def open_latest_run(page, ui):
    visit(page, ui, "history")
    page.get_by_role("link", name="Open run").first.click()


def test_a_load_test_has_its_charts_figures_and_examples(page, shop, ui, klaus):
    shop.state = {"ok": False}
    klaus.write("a.yaml", flow("a", steps=[STATE]))
    assert klaus.run("load", "a.yaml", "--users", 2, "--iterations", 40, "-k", "--report", "html").code == 4
    assert " --insecure</pre>" in klaus.read("klaus-report.html")
    open_latest_run(page, ui)
    expect(page.locator("h1")).to_have_text("The load test failed")
    expect_status(page, ".flow-link .mark", "unknown")
    for _ in ("the UI", "the report"):
        expect(page.get_by_role("img", name="over time")).to_have_count(3)
        expect(page.locator("tr", has_text="All").locator("td").nth(1)).to_have_text("40")
        expect(page.locator(".message").first).to_contain_text("expected true but got false")
        page.goto((klaus.root / "klaus-report.html").as_uri())


def test_fuzzing_has_its_findings_with_their_evidence(page, serve, ui, klaus):
    server = serve(lambda request: (500, {}, "out of ink"))
    klaus.write("spec.json", json.dumps(SPEC))
    assert klaus.run("fuzz", "spec.json", "--var", f"baseUrl={server.url}", "-k", "--report", "html").code == 4
    assert " --insecure</pre>" in klaus.read("klaus-report.html")
    open_latest_run(page, ui)
    expect(page.locator(".verdict")).to_contain_text("Fuzzing has findings1 finding in")
    expect(page.locator(".culprit")).to_contain_text("status")
    for _ in ("the UI", "the report"):
        expect(page.locator("section", has_text="Findings by kind")).to_contain_text("server-error")
        expect(page.locator("pre", has_text="out of ink")).to_be_visible()
        page.goto((klaus.root / "klaus-report.html").as_uri())
