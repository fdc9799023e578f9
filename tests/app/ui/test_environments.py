"""Editing environments from the web UI, without the server around it."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from klaus.app.ui.environments import Environments
from klaus.app.ui.refusals import ConflictError, ForbiddenError
from klaus.core.errors import LoadError
from klaus.flow.config import load_config
from klaus.flow.dotenv import read_dotenv
from klaus.flow.project import Project

FILE = Path("environments/local.yaml")
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


@pytest.fixture
def editor(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir(".git")
    os.mkdir("environments")
    FILE.write_text("")
    return Environments(Project(), {"FROM_PROCESS": "x"})


def kept():
    return read_dotenv(load_config(Project()).dotenv, {})


def test_edits_keep_types(editor):
    FILE.write_text('retries: 3\nfast: true\nzip: "10115"\nlimit: 5\n')
    new = {"retries": "4", "fast": "false", "zip": "20095", "limit": "none", "price": "10.50", "code": "007"}
    assert editor.save("local", new)["values"] == new
    assert FILE.read_text() == 'retries: 4\nfast: false\nzip: "20095"\nlimit: none\nprice: 10.50\ncode: "007"\n'


@pytest.mark.parametrize(
    ("values", "renamed", "after"),
    [
        ({"c": "1", "b": "x"}, {"a": "c"}, "# above\nc: 1 # beside\nb: x # other\n"),
        ({"c": "2"}, {"a": "c"}, "# above\nc: 2 # beside\n"),
        ({"b": "1"}, {"a": "b"}, "# above\nb: 1 # beside\n"),
        ({"b": "1", "a": "x"}, {"a": "b", "b": "a"}, "# above\nb: 1 # beside\na: x # other\n"),
    ],
)
def test_a_renamed_variable_keeps_its_place_and_comments(editor, values, renamed, after):
    FILE.write_text("# above\na: 1 # beside\nb: x # other\n")
    editor.save("local", values, renamed=renamed)
    assert FILE.read_text() == after


def test_an_empty_value_or_another_programs_braces_block_nothing(editor):
    FILE.write_text('empty: # later\nhelm: "{{ .Values.x | quote }}"\na: b\n')
    values = editor.read("local")["values"]
    editor.save("local", {**values, "a": "c"}, values)
    assert FILE.read_text() == 'empty: # later\nhelm: "{{ .Values.x | quote }}"\na: c\n'


def test_a_captured_value_keeps_its_type(editor):
    for key in ("count", "code"):
        editor.capture("local", key, f"$.{key}", {"count": 7, "code": "7"})
    assert FILE.read_text() == 'count: 7\ncode: "7"\n'
    assert not os.path.exists(".env")


@pytest.mark.parametrize(("key", "field", "secret"), [("token", "t", False), ("t", "token", False), ("t", "t", True)])
def test_a_captured_secret_goes_to_a_private_file(editor, key, field, secret):
    value, variable = "a'b\"$c {{d}}\n#", f"LOCAL_{key.upper()}"
    answer = editor.capture("local", key, f"$.{field}", {field: value}, secret=secret)
    assert answer["saved"] == [{"key": key, "file": ".env", "variable": variable}]
    assert answer["values"] == {key: "{{env." + variable + "}}"}
    assert kept() == {variable: value}
    assert os.name == "nt" or os.stat(".env").st_mode & 0o077 == 0


def test_a_captured_value_that_holds_a_password_is_a_secret(editor):
    editor.capture("local", "db", "$.a", {"a": "postgres://kim:plum-4242@db/shop"})
    assert "plum" not in FILE.read_text()


def test_a_typed_credential_goes_there_too_and_takes_no_other_variable(editor):
    Path(".env").write_text("# mine\nLOCAL_API_KEY=other")
    FILE.write_text("password: as-it-was\n")
    editor.save("local", {"password": "as-it-was", "apiKey": "k-1"})
    assert FILE.read_text() == 'password: as-it-was\napiKey: "{{env.LOCAL_API_KEY_2}}"\n'
    assert Path(".env").read_text() == "# mine\nLOCAL_API_KEY=other\nLOCAL_API_KEY_2=k-1\n"


def test_a_reference_is_never_overwritten(editor):
    text = '$protected: true\nt: "{{env.LIVE}}"\nset: "{{env.FROM_PROCESS}}"\nmade: "Bearer {{t}}"\n'
    FILE.write_text(text)
    editor.capture("local", "t", "$.a", {"a": "one"})
    editor.capture("local", "t", "$.a", {"a": "two"})
    for key in ("set", "made"):
        with pytest.raises(ConflictError):
            editor.capture("local", key, "$.a", {"a": "three"})
    assert (FILE.read_text(), kept()) == (text, {"LIVE": "two"})


def test_the_path_of_a_socket_cannot_be_chosen_through_the_file(editor):
    Path("environments/other.yaml").write_text('$unixSocket: "{{env.SOCKET}}"\n')
    FILE.write_text('a: "{{env.SOCKET}}"\n')
    with pytest.raises(ForbiddenError):
        editor.capture("local", "a", "$.a", {"a": "elsewhere.sock"})


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# top\nui: {port: 1}", "# top\nui: {port: 1}\nrun:\n  dotenv: .env\n"),
        ("run:\n    env: a # why\n", "run:\n    dotenv: .env\n    env: a # why\n"),
        ("run: {env: a}\n", "run: {dotenv: .env, env: a}\n"),
        ("run: {dotenv: my.env}\n", "run: {dotenv: my.env}\n"),
    ],
)
def test_the_config_comes_to_name_the_file(editor, before, after):
    Path("klaus.config.yml").write_text(before)
    editor.capture("local", "token", "$.a", {"a": "t-1"})
    assert (Path("klaus.config.yml").read_text(), kept()) == (after, {"LOCAL_TOKEN": "t-1"})


@needs_git
@pytest.mark.parametrize(("ignore", "tracked"), [("", ""), (".env*\n", ""), (".env*\n!.env", ""), ("", ".env")])
def test_git_sees_no_secret(editor, ignore, tracked):
    subprocess.run(["git", "init", "-q"], check=True)
    Path(".gitignore").write_text(ignore)
    if tracked:
        Path(tracked).write_text("PORT=1\n")
        subprocess.run(["git", "add", tracked], check=True)
    editor.capture("local", "token", "$.a", {"a": "plum-4242"})
    subprocess.run(["git", "add", "-A"], check=True)
    assert subprocess.run(["git", "grep", "--cached", "-q", "plum-4242"], check=False).returncode == 1
    assert kept() == {"LOCAL_TOKEN": "plum-4242"}


@needs_git
def test_a_tracked_file_is_refused(editor):
    Path("klaus.config.yaml").write_text("run: {dotenv: .env}")
    Path(".env").write_text("")
    for words in (["init", "-q"], ["add", ".env"]):
        subprocess.run(["git", *words], check=True)
    with pytest.raises(LoadError, match="git tracks"):
        editor.capture("local", "token", "$.a", {"a": "t-1"})
    assert (FILE.read_text(), Path(".env").read_text()) == ("", "")
