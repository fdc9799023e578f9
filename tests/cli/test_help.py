"""Finding one's way: completion in real shells, sections of the manual, and the words of other tools."""

import shutil
import subprocess

import pytest


def shell(name, klaus, script):
    if not shutil.which(name):
        pytest.skip(f"needs {name}")
    klaus.write("completion", klaus.run("completion", name).stdout)
    klaus.write("environments/staging.yaml", "")
    environment = {"HOME": str(klaus.home), "PATH": "/usr/bin:/bin", "TERM": "xterm"}
    done = subprocess.run(
        [shutil.which(name), "-c", script], cwd=klaus.root, env=environment, capture_output=True, timeout=20
    )
    assert done.stderr == b""
    return done.stdout.decode()


TYPED = [("klaus req", "request"), ("klaus run --exc", "--exclude-tags"), ("klaus run -e s", "staging")]
TYPED += [("klaus run --report ju", "junit"), ("klaus docs quicks", "quickstart")]


def test_bash_completes(klaus):
    script = "source ./completion"
    for typed, _ in TYPED:
        script += f'; COMP_WORDS=({typed}); COMP_CWORD={typed.count(" ")}; _klaus; echo "${{COMPREPLY[@]}}"'
    assert shell("bash", klaus, script).splitlines() == [completed for _, completed in TYPED]


def test_fish_completes(klaus):
    script = "source ./completion" + "".join(f"; complete -C '{typed}'" for typed, _ in TYPED)
    offered = [line.partition("\t")[0] for line in shell("fish", klaus, script).splitlines()]
    assert offered == [completed for _, completed in TYPED]


def test_zsh_completes(klaus):
    """zsh completes only at a terminal, so the script types into a second one."""
    script = """
        zmodload zsh/zpty; zpty inner zsh -f
        zpty -w inner 'autoload compinit; compinit -u -D; source ./completion; klaus() { echo "got:${*}:end" }'
    """
    for typed, _ in TYPED:
        script += (
            f"zpty -w inner $'{typed}\\t'; zpty -r inner line '*got:[a-z]*:end*'; echo ${{${{line##*got:}}%:end*}}\n"
        )
    completed = [f"{typed.rpartition(' ')[0]} {word}".removeprefix("klaus ") for typed, word in TYPED]
    assert shell("zsh", klaus, script + "zpty -d inner").splitlines() == completed


@pytest.mark.parametrize("section", [["exit", "codes"], ["exit-codes"], ["Exit"]])
def test_one_section_of_a_page_is_printed(klaus, section):
    printed = klaus.run("docs", "running", *section).stdout
    assert (printed.startswith("## Exit codes\n"), printed.count("\n## ")) == (True, 0)
    assert printed in klaus.run("docs", "running").stdout


def test_a_section_is_found_by_an_option_that_it_explains(klaus):
    assert klaus.run("docs", "running", "until").stdout.startswith("## Running part of it again\n")


def test_an_unknown_section_lists_the_others(klaus):
    result = klaus.run("docs", "running", "nowhere")
    assert (result.code, "Exit codes" in result.stderr) == (1, True)


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["test", "api"], 'did you mean "run"?'),
        (["login.yaml"], "klaus run login.yaml"),
        (["get", "/health"], 'did you mean "request"?'),
        (["run", "api", "--variable", "a=b"], 'did you mean "--var"?'),
    ],
)
def test_the_habits_of_other_tools_get_the_klaus_word(klaus, words, advice):
    result = klaus.run(*words)
    assert (result.code, advice in result.stderr) == (1, True)
