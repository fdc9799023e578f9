"""`--report html` and `--report github`."""

import html
import json
import re

import pytest

from klaus.app.reports import Reports
from klaus.core.results import FlowResult, RunResult, StepResult

JENKINS_POLICY = "sandbox; default-src 'none'; img-src 'self'; style-src 'self';"
GOOD = "name: good\nenv: local\nsteps: [{name: fine, request: {method: GET, url: '{{base}}/order'}}]\n"
BAD = """name: bad
env: local
steps:
  - name: log in
    request: {method: POST, url: "{{base}}/login", body: {password: typed-right-here}}
    assert:
      body:
        - {path: $.token, equals: typed-as-well}
        - {path: $, subset: {user: lee}}
"""
SPEC = """
openapi: 3.0.0
info: {title: shop, version: "1"}
paths:
  /order: {get: {responses: {"200": {description: an order}}}}
  /refunds: {get: {responses: {"200": {description: refunds}}}}
"""


@pytest.fixture
def flows(klaus, shop):
    klaus.write("flows/a.yaml", GOOD)
    klaus.write("flows/b.yaml", BAD)


def test_the_html_report_puts_failures_first_and_holds_no_secret(klaus, flows):
    assert klaus.run("run", "flows", "--report", "html", "--no-mask").code == 4
    report = klaus.read("klaus-report.html")
    in_order = ["1 of 2 steps failed</font>", "flows/b.yaml:8", "<mark>   8", "$.user", "<b>bad</b>", "<b>good</b>"]
    assert sorted(in_order, key=report.index) == in_order
    assert "typed-" not in report and "plum-tree" not in report


def test_a_run_in_which_no_step_passed_is_not_green(klaus, shop):
    klaus.write("a.yaml", GOOD.replace("request:", "forEach: {in: [], as: item}, request:"))
    assert klaus.run("run", "a.yaml", "--report", "html,github").statuses == ["skipped"]
    page, summary = map(klaus.read, ("klaus-report.html", "klaus-report.md"))
    assert "Nothing was checked" in page and "Nothing was checked" in summary
    assert "✓" not in page and "verdict passed" not in page and "✅" not in summary


def test_both_reports_tell_a_replay(klaus, flows):
    klaus.run("run", "flows/a.yaml", "--record", "tape")
    assert klaus.run("run", "flows/a.yaml", "--replay", "tape", "--report", "html,github").code == 0
    assert all("replayed from a recording" in klaus.read(f"klaus-report.{end}") for end in ("html", "md"))


def test_both_reports_show_coverage(klaus, flows):
    klaus.write("spec.yaml", SPEC)
    assert klaus.run("run", "flows/a.yaml", "--openapi", "spec.yaml", "--report", "html,github").code == 0
    for report in map(klaus.read, ("klaus-report.html", "klaus-report.md")):
        assert all(text in report for text in ("1 step passed", "50%", "1 of 2 operations", "GET /refunds"))


@pytest.mark.parametrize("policy", ["default-src * 'unsafe-inline'", JENKINS_POLICY])
def test_the_html_report_shows_markup_as_text_and_fetches_nothing(klaus, shop, serve, page, markup, policy):
    page.tolerated += ["inline style"]
    step = {"name": markup, "request": {"method": "GET", "url": "{{base}}/page"}, "assert": {"status": 201}}
    klaus.write("a.yaml", json.dumps({"name": markup, "env": "local", "steps": [step]}))
    klaus.run("run", "a.yaml", "--report", "html")
    headers = {"Content-Type": "text/html", "Content-Security-Policy": policy}
    server = serve(lambda request: (200, headers, klaus.read("klaus-report.html")))
    page.goto(server.url)
    assert page.locator("h3").inner_text().endswith(f"{markup} › {markup}")
    assert page.locator("details[open] > pre").inner_text() == markup
    assert page.locator("img, script, link").count() == 0
    assert [request.path for request in server.requests] == ["/"]


def test_under_actions_the_summary_grows_lines_are_annotated_and_stdout_stays_json(klaus, flows):
    summary = klaus.write("../summary.md", "From an earlier command.")
    variables = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": summary}
    result = klaus.run("run", "flows", "--report", "github", env=variables)
    assert result.statuses == ["passed", "failed"]
    places = [line.partition(",title=")[0] for line in result.stderr.splitlines()]
    assert places == ["::error file=flows/b.yaml,line=8", "::error file=flows/b.yaml,line=9"]
    assert "typed-" not in result.stderr
    text = summary.read_text("utf-8")
    assert text.startswith("From an earlier command.\n## ❌ klaus: 1 of 2 steps failed\n")
    assert "(flows/b.yaml:8)" in text and "typed-" not in text
    assert not (klaus.root / "klaus-report.md").exists()


def failed_run(name, message, count):
    run, flow = RunResult("id", "2024-03-01T10:00:00.000Z"), FlowResult(name, "a,b.yaml", None, 0)
    detail = json.dumps({"assertions": [{"ok": False, "message": message, "location": "a,b.yaml:7"}]})
    flow.steps += [StepResult("step", "failed", run.started_at, 1, detail) for _ in range(count)]
    run.flows.append(flow)
    return run


def test_annotations_name_the_line_in_the_repository_and_carry_no_second_command(tmp_path, monkeypatch):
    (tmp_path / "api").mkdir()
    monkeypatch.chdir(tmp_path / "api")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    run = failed_run("a::b", "100%\n::warning::second", 30)
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    line = "::error file=api/a%2Cb.yaml,line=7,title=a%3A%3Ab > step::100%25\\n::warning::second\n"
    assert Reports(["github"], []).annotations(run) == line * 10
    assert Reports(["html"], []).annotations(run) == ""
    monkeypatch.delenv("GITHUB_ACTIONS")
    assert Reports(["github"], []).annotations(run) == ""


def test_the_summary_keeps_text_inside_code_and_stays_below_githubs_limit(tmp_path):
    file = tmp_path / "summary.md"
    assert Reports(["github"], [str(file)]).write(failed_run("a|`b`", "```\n# " + "😀" * 9000, 2000)) == []
    text = file.read_text("utf-8")
    assert "### `` a|`b` `` › ` step `\n\n````text\n```\\n# " in text
    assert "| ❌ `` a\\|`b` `` |" in text and "And 1950 more failures." in text
    assert file.stat().st_size < 1 << 20


def test_the_html_report_shows_rows_the_label_and_where_long_texts_differ(klaus, shop):
    shop.state = {"text": "x" * 900 + "actual end", "n": 7}
    checks = [{"path": "$.text", "equals": "x" * 900 + "wanted end"}, {"path": "$.n", "notEquals": 7}]
    step = {"name": "s", "request": {"method": "GET", "url": "{{base}}/state?c={{city}}"}, "assert": {"body": checks}}
    klaus.write("a.yaml", json.dumps({"name": "a", "env": "local", "steps": [step]}))
    klaus.write("rows.csv", "city\nOslo\n")
    klaus.run("run", "a.yaml", "--data", "rows.csv", "--label", "nightly", "--report", "html")
    report = klaus.read("klaus-report.html")
    assert "environment local · label nightly" in report and "Row: <code>city: Oslo</code>" in report
    assert re.search(r'"expected">\.\.\.x{50}wanted end.*"actual">\.\.\.x{50}actual end', report)
    assert report.count('class="difference"') == 1


def test_the_html_report_shows_the_offending_event_of_a_long_stream(klaus, serve):
    events = "".join(f'data: {{"{"fault" if n == 120 else "n"}": {n}.50}}\n\n' for n in range(200))
    server = serve(lambda request: (200, {"Content-Type": "text/event-stream"}, events))
    step = {"name": "s", "request": {"method": "GET", "url": server.url}, "sse": {"maxEvents": 200}}
    step["assert"] = {"events": [{"path": "$.fault", "exists": False}]}
    klaus.write("a.yaml", json.dumps({"name": "a", "steps": [step]}))
    klaus.run("run", "a.yaml", "--report", "html")
    report = klaus.read("klaus-report.html")
    assert re.search(r"\.\.\. 115 more\n.*\n.*\n<mark>.*fault&quot;: 120.50", report)


def test_the_html_report_holds_the_error_of_a_run_that_could_not_start(klaus):
    klaus.write("a.yaml", "name: a\nsteps:\n  - {name: s, reqest: {}}\n")
    assert klaus.run("run", "a.yaml", "--report", "html").code == 2
    report = klaus.read("klaus-report.html")
    assert "unknown key &quot;reqest&quot;" in report and "a.yaml:3" in report and "verdict passed" not in report


def test_the_html_reports_curl_command_has_the_network_settings_but_not_the_proxys_password(klaus, serve):
    proxy = serve(lambda request: (500, {}, ""))
    address = f"127.0.0.1:{proxy.port}"
    klaus.write(
        "a.yaml",
        f"name: a\nsteps: [{{name: s, request: {{method: GET, url: '{proxy.url}'}}, assert: {{status: 200}}}}]",
    )
    assert klaus.run("run", "a.yaml", "--report", "html", "-k", "--proxy", f"http://kim:plum-tree@{address}").code == 4
    report = html.unescape(klaus.read("klaus-report.html"))
    assert f'--proxy http://"${{PROXY_LOGIN:?}}"@{address} --insecure' in report and "plum-tree" not in report
