"""Report files: what they hold when nothing ran, and how `klaus report` merges them."""

import json
from xml.etree import ElementTree

import jsonschema
import pytest
from support.flows import echo, named_statuses, steps_of, write_flow

from klaus.report.formats import REPORT_FORMATS

EVERY_REPORT = ["--report", ",".join(REPORT_FORMATS)]


def get(klaus, url, name, path="", head=""):
    write_flow(
        klaus, url, f"- {{name: get, request: {{method: GET, url: $URL/{path}}}, assert: {{status: 200}}}}", name, head
    )


def reports(klaus):
    return [klaus.read(each.default_file) for each in REPORT_FORMATS.values()]


def cases(klaus):
    suites = ElementTree.fromstring(klaus.read("klaus-report.xml"))
    return [(case.get("classname"), case.get("name"), [each.tag for each in case]) for case in suites.iter("testcase")]


@pytest.mark.parametrize(
    ("file", "text", "code", "named"),
    [
        ("api/a.yaml", "name: a\nsteps: [", 2, "api/a.yaml"),
        ("klaus.config.yaml", "run: {job: 1}", 2, "klaus.config.yaml"),
        ("api/a.yaml", "just: data", 1, "no flow was found"),
    ],
)
def test_an_error_replaces_every_report(klaus, serve, file, text, code, named):
    get(klaus, serve(echo).url, "api/a.yaml")
    assert klaus.run("run", "api", *EVERY_REPORT).code == 0
    klaus.write(file, text)
    assert klaus.run("run", "api", *EVERY_REPORT).code == code
    assert [named in report for report in reports(klaus)] == [True] * len(REPORT_FORMATS)
    assert [outcome for _, _, outcome in cases(klaus)] == [["error"]]
    assert json.loads(klaus.read("klaus-report.json"))["status"] == "error"


def test_a_faulty_config_still_has_its_reports_replaced(klaus):
    klaus.write("klaus.config.yaml", "run: {report: junit, reportFile: j.xml, jobz: 1}")
    klaus.write("j.xml", "<testsuites/>")
    assert (klaus.run("run", "api").code, "jobz" in klaus.read("j.xml")) == (2, True)


def test_an_error_s_report_replaces_no_input(klaus):
    klaus.write("a.yaml", "name: a\nsteps: [")
    klaus.write("rows.csv", "n\n1\n")
    assert klaus.run("run", "a.yaml", "--data", "rows.csv", "--report", "junit", "--report-file", "rows.csv").code == 2
    assert klaus.read("rows.csv") == "n\n1\n"


def test_a_config_cannot_put_a_report_outside_the_project(klaus, serve):
    get(klaus, serve(echo).url, "a.yaml")
    klaus.write("klaus.config.yaml", "run: {report: junit, reportFile: ../notes.txt}")
    notes = klaus.write("../notes.txt", "mine")
    assert (klaus.run("run", "a.yaml").code, notes.read_text()) == (2, "mine")
    assert klaus.run("run", "a.yaml", "--report-file", "../report.xml").code == 0


def test_junit_cases_are_distinct_across_rows_files_and_shards(klaus, serve):
    url = serve(echo).url
    get(klaus, url, "one/smoke.yaml")
    get(klaus, url, "two/smoke.yaml")
    klaus.write("rows.csv", "n\n1\n2\n")
    keys = []
    for shard in ("1/2", "2/2"):
        klaus.run("run", "one", "two", "--data", "rows.csv", "--shard", shard, "--report", "junit")
        keys += [(class_name, name) for class_name, name, _ in cases(klaus)]
    assert len(keys) == len(set(keys)) == 4


@pytest.mark.parametrize(
    ("step", "options"),
    [
        ("request: {method: GET, url: $URL}", ["--shard", "2/2"]),
        ("request: {method: GET, url: $URL}, skip: later", []),
        ("set: {a: b}", []),
    ],
)
def test_a_run_that_checked_nothing_says_so_everywhere(klaus, serve, step, options):
    write_flow(klaus, serve(echo).url, f"- {{name: only, {step}}}")
    result = klaus.run("run", "flow.yaml", "--text", *options, *EVERY_REPORT)
    assert result.code == 0
    for text in (result.stdout, result.stderr, *reports(klaus)):
        assert any(words in text.lower() for words in ("checked nothing", "nothing was checked", "checkednothing"))
    # Jenkins refuses a report that has no case.
    assert cases(klaus)[-1][2] == ["skipped"]


def test_two_data_files_are_refused(klaus):
    result = klaus.run("run", "flow.yaml", "--data", "a.csv", "--data", "b.csv")
    assert (result.code, "--data is given 2 times" in result.stderr) == (1, True)


@pytest.fixture
def shards(klaus, serve):
    """Three shards that cover three of a document's four operations."""
    url = serve(echo).url
    paths = {f"/{name}": {"get": {"responses": {"200": {"description": "ok"}}}} for name in "abcd"}
    klaus.write("api.json", json.dumps({"openapi": "3.0.0", "info": {"title": "t", "version": "1"}, "paths": paths}))
    for name in "abc":
        get(klaus, url, f"api/{name}.yaml", name)
    for index in "123":
        options = ["--openapi", "api.json", "--min-coverage", 70, "--report", "json", "--report-file", f"{index}.json"]
        result = klaus.run("run", "api", "--shard", f"{index}/3", *options)
        assert (result.code, "klaus report" in result.stderr) == (0, True)
    return ["3.json", "1.json", "2.json"]


def test_shards_merge_into_one_verdict_and_one_coverage(klaus, shards):
    result = klaus.run("report", *shards, "--report", "junit,html")
    assert (result.code, result.json["coverage"]["percent"]) == (0, 75)
    assert [name for name, _, _ in cases(klaus)] == [flow["name"] for flow in result.json["flows"]] == ["a", "b", "c"]
    schema = klaus.run("schema", "-t", "run-report").json
    for saved in (result.json, json.loads(klaus.read("1.json"))):
        jsonschema.validate(saved, schema)
    stricter = klaus.run("report", *shards, "--min-coverage", 80, "--text")
    assert (stricter.code, "expected coverage >= 80%" in stricter.stdout) == (4, True)


def test_a_folder_stands_for_its_results(klaus, shards):
    for file in shards:
        klaus.write(f"shards/of-{file[0]}/{file}", klaus.read(file))
    result = klaus.run("report", "shards", "--text")
    assert (result.code, result.stdout.count("PASS get ("), "(-," in result.stdout) == (0, 3, False)


def test_a_missing_shard_fails_and_the_shards_minimum_holds(klaus, shards):
    result = klaus.run("report", "1.json", "3.json")
    assert (result.code, named_statuses(result)[2:]) == (3, ["coverage failed", "shards error"])
    assert steps_of(result)[-1]["error"] == "shard 2/3 is missing"
    assert klaus.run("report", "1.json", "1.json", "3.json").code == 1


def test_a_shard_of_other_flows_does_not_fill_the_gap(klaus, shards):
    klaus.write("2.json", klaus.run("run", "api/a.yaml", "api/b.yaml", "--shard", "2/3").stdout)
    assert "not all cut from the same flows" in steps_of(klaus.run("report", *shards))[-1]["error"]


def test_a_failure_keeps_its_explanation(klaus, serve):
    get(klaus, serve(echo).url, "a.yaml", "status/500")
    direct = klaus.run("run", "a.yaml", "--text", "--report", "json")
    # As PowerShell saves what a command prints.
    klaus.write("saved.json", klaus.read("klaus-report.json").encode("utf-8-sig"))
    merged = klaus.run("report", "saved.json", "--text", "--report", "html,github,tap")
    assert (merged.code, merged.stdout.splitlines()[3:-1]) == (4, direct.stdout.splitlines()[3:-1])
    assert "but got 500" in klaus.read("klaus-report.html")


@pytest.mark.parametrize("text", ["", "{", "[]", '{"version": 2}', "PASS get"])
def test_a_file_that_is_no_result_is_named(klaus, text):
    klaus.write("shard.json", text)
    result = klaus.run("report", "shard.json")
    assert (result.code, "shard.json" in result.stderr, "--report json" in result.stderr) == (2, True, True)
