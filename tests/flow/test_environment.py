"""Finding and reading environments and the config."""

import os

import pytest

from klaus.core.errors import LoadError, StepError
from klaus.flow.config import load_config
from klaus.flow.environment import find_environment, load_environment, protected_environment
from klaus.flow.project import Project
from klaus.store.home import history_folder

posix_only = pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")


def problem_of(folder, text, file="e.yaml"):
    folder.write(file, text)
    with pytest.raises(LoadError) as caught:
        load_environment(file, Project())
    (problem,) = caught.value.problems
    return problem


@pytest.mark.parametrize(
    "value",
    ["!quince", "*quince", "!!quince", "&quince *x", '"quince', r'"\quince"', "[quince]", "|quince", "!quince^"],
)
def test_no_error_quotes_a_value(folder, value):
    problem = problem_of(folder, f"a: 1\nanything: {value}\n")
    assert (problem.line, problem.excerpt) == (2, None)
    assert "quince" not in f"{problem} {problem.hint}"
    assert "'q'" not in problem.message


@pytest.mark.parametrize("text", ["protected: true", "Protected: yes", "tls: {insecure: true}", "allowHosts: [a]"])
def test_a_setting_needs_its_dollar(folder, text):
    assert 'the setting is "$' in problem_of(folder, text).message


@pytest.mark.parametrize("text", ["A=1\nB=2\n", "A=a: b\nB=2\n"])
def test_a_dotenv_file_is_pointed_to_its_option(folder, text):
    assert "--dotenv" in problem_of(folder, text, ".env").hint


@pytest.mark.parametrize(("value", "words"), [("{{$guid}}", "newUuid"), ("{{ .a | quote }}", "quote")])
def test_another_programs_braces_are_a_fault_only_when_used(folder, value, words):
    folder.write("e.yaml", f'a: "{value}"')
    variable = load_environment("e.yaml", Project()).variables["a"]
    with pytest.raises(StepError, match=f"e.yaml: a: .*{words}"):
        variable.render(None)


def test_defaults_stand_apart_from_settings_and_variables(folder):
    folder.write("e.yaml", '$defaults: {auth: {bearer: "{{t}}"}, timeoutMs: 5}\nproxy: a\nkey: "x{{env.K}}"\n')
    environment = load_environment("e.yaml", Project())
    assert (environment.settings, list(environment.variables)) == ({}, ["proxy", "key"])
    assert (environment.defaults["timeoutMs"], list(environment.references.secrets)) == (5, ["t"])
    assert environment.references.os_variables == {"K"}


def test_either_suffix_is_read_but_not_both(folder):
    folder.write("klaus.config.yml", "run: {env: a}")
    folder.write("environments/a.yml", "")
    assert find_environment(load_config(Project()).run["env"], Project()) == "environments/a.yml"
    folder.write("klaus.config.yaml", "")
    folder.write("environments/a.yaml", "")
    for find in (load_config, lambda project: find_environment("a", project)):
        with pytest.raises(LoadError, match="yml exists too"):
            find(Project())


def test_the_configs_dotenv_is_relative_to_it_and_may_be_absent(folder, monkeypatch):
    folder.write("klaus.config.yaml", "run: {dotenv: .env}")
    folder.flow("api/a.yaml")
    monkeypatch.chdir("api")
    assert load_config(Project()).dotenv is None
    folder.write(".env", "")
    assert load_config(Project()).dotenv == os.path.join("..", ".env")


@pytest.mark.parametrize("link", ["needs: [mid.yaml]", "finally: [{name: z, include: mid.yaml}]"])
def test_protection_holds_however_a_flow_is_reached(folder, link):
    folder.write("environments/live.yaml", "$protected: true")
    folder.write("environments/dev.yaml", "")
    folder.flow("inner.yaml", "env: live")
    folder.write("mid.yaml", "name: m\nenv: absent\nsteps: [{name: u, use: inner.yaml}]")
    folder.flow("outer.yaml", f"env: dev\n{link}")
    assert protected_environment(folder.load("outer.yaml"), Project()) == "live"
    folder.write("environments/live.yaml", "$protected: false")
    assert protected_environment(folder.load("outer.yaml"), Project()) is None


@posix_only
def test_a_file_above_may_be_as_open_as_the_working_folder(folder, monkeypatch):
    folder.write("environments/a.yaml", "")
    folder.flow("api/a.yaml")
    os.chmod("environments/a.yaml", 0o666)
    os.chmod("api", 0o755)
    monkeypatch.chdir("api")
    with pytest.raises(LoadError, match="writable by everyone"):
        find_environment("a", Project())
    os.chmod(".", 0o777)
    assert find_environment("a", Project()) == "../environments/a.yaml"


@pytest.mark.skipif(os.name == "nt" or os.getuid() != 0, reason="changes the owner of files")
def test_a_file_above_may_belong_to_the_owner_of_the_working_folder(folder, monkeypatch):
    folder.write("environments/a.yaml", "")
    folder.flow("api/a.yaml")
    os.chown("environments/a.yaml", 4242, -1)
    monkeypatch.chdir("api")
    with pytest.raises(LoadError, match="another user"):
        find_environment("a", Project())
    os.chown(".", 4242, -1)
    assert find_environment("a", Project()) == "../environments/a.yaml"


@pytest.mark.parametrize(
    ("folders", "base"),
    [
        ([".git", ".klaus", "a/environments"], "../.."),
        ([".git", ".klaus", "a/.klaus"], ".."),
        ([".git", "../.klaus"], "."),
        ([".klaus"], "../.."),
        ([".klaus", "a/environments"], "."),
    ],
)
def test_history_goes_to_the_projects_existing_folder(folder, monkeypatch, folders, base):
    os.rmdir(".git")
    for name in (*folders, "a/b"):
        os.makedirs(name)
    monkeypatch.chdir("a/b")
    assert history_folder() == os.path.normpath(f"{base}/.klaus/history")
