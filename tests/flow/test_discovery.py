"""Which files a folder stands for."""

import os

import pytest

from klaus.flow.discovery import is_project_file

STEP = "{name: a, request: {method: GET, url: 'http://localhost/'}}"
needs_links = pytest.mark.skipif(os.name == "nt", reason="symbolic links")


def test_folders_are_passed_over_only_at_the_top(folder, monkeypatch):
    names = ("dist", "environments", "tmp", "ui")
    for name in (*names, "node_modules"):
        folder.flow(f"{name}/a.yaml")
        folder.flow(f"api/{name}/a.yaml")
    assert list(folder.found()) == [f"api/{name}/a.yaml" for name in names]
    assert list(folder.found("ui")) == ["ui/a.yaml"]
    monkeypatch.chdir("api")
    assert list(folder.found()) == [f"{name}/a.yaml" for name in names]


@needs_links
def test_links_inside_the_project_are_followed_once(folder):
    for name in ("api/own.yaml", "shared/one.yaml", "more/two.yaml", "elsewhere/three.yaml"):
        folder.flow(name)
    links = {"again.yaml": "own.yaml", "one.yaml": "../shared/one.yaml", "more": "../more", "up": "..", "self": "."}
    for name, target in {**links, ".#own.yaml": "kim@host.1", "../more/back": "../api"}.items():
        os.symlink(target, f"api/{name}")
    assert folder.found("api") == {"api/more/two.yaml": True, "api/one.yaml": True, "api/own.yaml": True}


@needs_links
def test_a_link_that_dangles_or_leads_out_is_reported(folder):
    folder.flow("../outside.yaml")
    folder.write("../other.yaml", "a: 1")
    for name in ("outside.yaml", "other.yaml", "gone.yaml"):
        os.symlink(f"../{name}", name)
    folder.flow("../suite/users/a.yaml")
    folder.write("../cache/a.yaml", "a: 1")
    for name in ("suite", "cache"):
        os.symlink(f"../{name}", name)
    assert folder.found() == {"gone.yaml": False, "outside.yaml": False, "suite": False}
    assert folder.found("suite") == {"suite/users/a.yaml": True}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"name: f\nvars:\n  a: 1\n  steps:\n    - {STEP}\n", "steps is indented"),
        (f"flow:\n  name: f\n  steps: [{STEP}]\n", "steps is indented"),
        (f"name: f\n  steps:\n  - {STEP}\n", "YAML syntax error"),
        (f"name: f\ndescription: |\n  text\n  steps:\n    - {STEP}\n", "steps is required"),
        (f"name: f\n- {STEP}\n", "YAML syntax error"),
        (f"name: f\ntags:\n  - smoke\n  - {STEP}\n", "steps is required"),
        (f"- {STEP}\n", "steps is required"),
        ("name: f\nrequest: {method: GET, url: 'http://localhost/'}\n", "steps is required"),
        ("name: f\nvars: {a: 1}\n", "steps is required"),
        (f"name: f\nfinally: [{STEP}]\n", "steps is required"),
        (f"name: f\nstages: [{STEP}]\n", 'unknown key "stages"'),
        (f"name: f\nSteps: [{STEP}]\n", 'unknown key "Steps"'),
        ("name: f\ntests: [{name: a, assert: {values: [{value: '{{a}}', gt: 0}]}}]\n", 'unknown key "tests"'),
        ("name: f\ncalls: [{name: a, include: lib.yaml}]\n", 'unknown key "calls"'),
        (f"name: f\nsteps: [{STEP}]\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_broken_flow_gives_one_error(folder, text, words):
    (problem,) = folder.problems(text)
    assert words in problem.message
    assert folder.found() == {"bad.yaml": False}


@pytest.mark.parametrize(
    "text",
    [
        "name: CI\non: push\njobs:\n  a:\n    strategy: {matrix: {include: [{name: x}]}}\n    steps: [{run: make}]\n",
        "- {name: play, tasks: [{name: t, include: more.yml}]}\n",
        "interactions: [{request: {url: 'http://localhost/'}, response: {code: 200}}]\n",
        "openapi: 3.0.0\nx-example: {request: {url: x}}\n",
        "name: app\nservices: {web: {image: x}}\n",
        "name: chart\ndescription: text\n",
        "- {name: Ana, request: refund}\n",
        "kind: A\n---\nkind: B\n",
    ],
)
def test_other_files_are_passed_over(folder, text):
    folder.write("other.yaml", text)
    folder.write("api/environments/a.yaml", "steps: 3\n")
    assert folder.found() == {}


def test_only_flows_enter_the_cache(folder):
    folder.flow("a.yaml", step="assert: {bodySchemaFile: schema.yaml}")
    for name, text in {"schema": "type: object", "rows": "- {request: x}", "values": "name: x\nsteps: 3"}.items():
        folder.write(f"{name}.yaml", text)
    folder.found()
    assert len(os.listdir(folder.root.parent / "cache/parsed")) == 1


def test_project_files(folder):
    folder.flow("api/a.yml")
    folder.write("out/saved.yaml", "a: 1")
    folder.write(".env.local", "A=1")
    ours = [".env.local", "api/a.yml", "environments/new.yaml", "klaus.config.yml"]
    assert list(filter(is_project_file, [*ours, "out/saved.yaml", "out/new.yaml", "environments/a.txt"])) == ours
