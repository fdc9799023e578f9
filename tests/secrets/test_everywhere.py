"""One table of cases, through every part of klaus that shows or stores text."""

import json

import pytest
from support.flows import everything_written
from support.importing import Imported, collection, item
from support.secret_cases import READABLE, SECRET, shown, texts
from support.ui import Ui

from klaus.secrets.masking import Secrets

TEXTS = texts(SECRET) + texts(READABLE)


def assert_told_apart(output):
    assert shown(SECRET, output) == []
    assert shown(READABLE, output) == list(READABLE)


def write_flows(klaus, step_for):
    """A flow for each case, so that nothing is masked only because another case taught it."""
    for number, text in enumerate(TEXTS):
        klaus.write(f"{number}.yaml", f"name: f{number}\nsteps:\n  - {json.dumps(step_for(number, text))}\n")


@pytest.mark.parametrize("depth", range(3))
def test_at_any_depth_of_json(depth):
    masked = []
    for text in TEXTS:
        for _ in range(depth):
            text = json.dumps({"text": text})
        masked.append(json.dumps(json.loads(Secrets().mask_json(text))) if depth else Secrets().mask(text))
    assert_told_apart("\n".join(masked))


def test_across_the_seams_of_a_large_text():
    for padding in range(65536 - 30, 65536, 3):
        assert_told_apart("\n".join(Secrets().mask("." * padding + "\n" + text) for text in TEXTS))


def test_received_in_results_history_reports_and_cassettes(klaus, serve):
    def answer(request):
        text = TEXTS[int(request.path[1:])]
        return 200, {"Content-Type": "application/json" if text[0] in "[{" else "text/plain"}, text

    url = serve(answer).url
    checks = {"bodyText": {"equals": "something else"}}
    write_flows(klaus, lambda n, _: {"name": "s", "request": {"method": "GET", "url": f"{url}/{n}"}, "assert": checks})
    reports = ["--report", "junit,tap,html", *(word for name in "abc" for word in ("--report-file", f"out/{name}"))]
    recorded = klaus.run("run", ".", *reports, "--record", "out/tape", "--verbose")
    replayed = klaus.run("run", ".", "--text", "--replay", "out/tape")
    assert (recorded.code, replayed.code) == (4, 4)
    assert shown(SECRET, everything_written(klaus, recorded, replayed)) == []
    history = json.dumps(klaus.history())
    for output in (recorded.stdout, recorded.stderr, history, *map(klaus.read, ("out/c", "out/tape/cassette.jsonl"))):
        assert_told_apart(output)


def test_sent_in_results_excerpts_and_the_ui(klaus, serve):
    url = serve(lambda request: (200, {}, {})).url

    def step(number, text):
        return {"name": "s", "request": {"method": "PUT", "url": url, "body": text}, "assert": {"status": 201}}

    write_flows(klaus, step)
    result = klaus.run("run", ".", "--report", "html", "--report-file", "out/page")
    ui = Ui(klaus)
    sources = [ui.fetch("GET", f"/api/flows/detail?path={number}.yaml").text for number in range(len(TEXTS))]
    for output in (
        result.stdout,
        klaus.read("out/page"),
        ui.fetch("GET", "/api/history?limit=100").text,
        "".join(sources),
    ):
        assert_told_apart(output)


def test_in_step_errors(klaus):
    klaus.write("0.yaml", "name: f\nsteps: [{name: s, request: {method: GET, url: '{{v}}'}}]")
    klaus.write("rows.json", json.dumps([{"v": f"!\n{text}"} for text in TEXTS]))
    result = klaus.run("run", "0.yaml", "--data", "rows.json", "--text")
    assert result.code == 3
    assert_told_apart(everything_written(klaus, result))


@pytest.mark.parametrize("command", [["validate", "--text"], ["validate", "--json"], ["run"]])
def test_in_load_errors(klaus, command):
    for number, text in enumerate(TEXTS):
        klaus.write(f"{number}.yaml", f"name: f\nsteps:\n  - name: s\n    nonsense: {json.dumps(text)}\n")
    files = [f"{number}.yaml" for number in range(len(TEXTS))]
    # A run shows only the first problems.
    results = [klaus.run(*command, *files[start : start + 10]) for start in range(0, len(files), 10)]
    assert {result.code for result in results} == {2}
    assert_told_apart("".join(result.stdout + result.stderr for result in results))


def test_in_imports():
    flows = [Imported(collection(item("a", "h", method="PUT", body={"mode": "raw", "raw": text}))) for text in TEXTS]
    assert_told_apart("".join(flow.text + json.dumps(flow.secrets) for flow in flows))
