"""`klaus docs`, and the pages themselves: current, linked, and with examples that load."""

import re
import shlex
import textwrap

import pytest
from support.cli import REPO
from support.generated_docs import PAGES, commands

from klaus.core.errors import LoadError
from klaus.flow.config import load_config
from klaus.flow.environment import load_environment
from klaus.flow.loading import Loader
from klaus.flow.project import Project
from klaus.yaml.document import parse_document

DOCS = REPO / "docs"
TOPICS = sorted(path.stem for path in DOCS.glob("*.md"))
TEXTS = {path: path.read_text("utf-8") for path in sorted([*DOCS.glob("*.md"), *REPO.glob("README.md")])}
A_FLOW = "name: named\nsteps: [{name: named, request: {method: GET, url: http://x}}]\n"


def blocks(text, language):
    for block in re.finditer(rf"(?ms)^( *)```{language}\n(.*?)^\1```", text):
        yield text.count("\n", 0, block.start()) + 1, textwrap.dedent(block[2])


def prose(text):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", text)


def test_the_index_lists_every_topic_with_its_title(klaus):
    listed = klaus.run("docs").stdout
    assert re.findall(r"(?m)^  (\S+)  ", listed.partition("## Topics")[2]) == [t for t in TOPICS if t != "index"]
    assert re.search(r"\n  data +Data-driven runs\. `--data` runs", listed)


@pytest.mark.parametrize("name", ["history", "History", "history.md#entries", "docs/history.md"])
def test_a_topic_prints_its_page(klaus, name):
    assert klaus.run("docs", name).stdout == TEXTS[DOCS / "history.md"]


@pytest.mark.parametrize(("name", "advice"), [("histroy", 'did you mean "history"?'), ("../README", "--search")])
def test_an_unknown_topic_gets_advice(klaus, name, advice):
    result = klaus.run("docs", name)
    assert (result.code, result.stdout) == (1, "")
    assert advice in result.stderr


def test_search_names_the_topic_and_the_line(klaus):
    hits = [line.split(":", 2) for line in klaus.run("docs", "--search", "KEEP-days").stdout.splitlines()]
    assert {"cli", "history"} <= {topic for topic, _, _ in hits}
    for topic, number, text in hits:
        assert TEXTS[DOCS / f"{topic}.md"].split("\n")[int(number) - 1].strip() == text.strip()
    assert klaus.run("docs", "regex", "--search", "keep-days").code == 1


@pytest.mark.parametrize("topic", PAGES)
def test_a_generated_page_is_current(topic):
    assert TEXTS[DOCS / f"{topic}.md"] == PAGES[topic](), "run `make docs`"


def test_every_topic_that_a_command_a_message_or_a_page_names_exists():
    sources = [path.read_text("utf-8") for path in (REPO / "klaus").rglob("*.py")]
    named = {topic for text in [*sources, *TEXTS.values()] for topic in re.findall(r"klaus docs ([a-z][\w-]*)", text)}
    assert {*named, *(command.topic for command in commands())} - set(TOPICS) == set()


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.+)", prose(path.read_text("utf-8")))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", TEXTS, ids=lambda path: path.name)
def test_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(TEXTS[page]))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def load_with_named_files(load, folder):
    """Writes each file that `load` misses, and tries again."""
    while True:
        try:
            return load()
        except LoadError as error:
            missing = [(re.fullmatch("file not found: (.+)", each.message), each.path) for each in error.problems]
            missing = [(folder / found[1], key) for found, key in missing if found and not (folder / found[1]).exists()]
            if not missing:
                raise
        for path, key in missing:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(A_FLOW if re.search(r"(use|include|needs\.\d+)$", key) else "{}")


EXAMPLES = {f"{page.name}:{line}": code for page, text in TEXTS.items() for line, code in blocks(text, "ya?ml")}


@pytest.mark.parametrize("place", EXAMPLES)
def test_a_yaml_example_loads(place, tmp_path, monkeypatch):
    """It is a flow or a list of steps, unless its first line names a file of another kind."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".git").mkdir()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    code = EXAMPLES[place]
    named = re.match(r"# (\S+\.ya?ml)\b", code)
    name = named[1] if named else "flows/example.yaml"
    if not named and re.match(r"(#.*\n)*- ", code):
        code = f"name: example\nsteps:\n{code}"
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text(code, "utf-8")
    value = parse_document(code, name).value
    assert value
    if name == "klaus.config.yaml":
        assert load_config(Project()).file == name
    elif name.startswith("environments/"):
        load_with_named_files(lambda: load_environment(name, Project()), tmp_path)
    elif not named or "steps" in value:
        assert load_with_named_files(lambda: Loader(Project()).load_file(name), tmp_path).warnings == []


def test_the_quickstart_does_what_it_says(klaus, api):
    page = TEXTS[DOCS / "quickstart.md"].replace("http://127.0.0.1:8000", api.url)
    environment, flow = (code for _, code in blocks(page, "yaml"))
    typed = [shlex.split(line, comments=True) for _, code in blocks(page, "sh") for line in code.splitlines()]
    init, *others = [words[1:] for words in typed if words[0] == "klaus"]
    variables = dict(words[1].split("=") for words in typed if words[0] == "export")
    klaus.run(*init)
    klaus.write("environments/local.yaml", environment)
    klaus.write("flows/login.yaml", flow)
    results = [klaus.run(*words, env=variables) for words in others]
    assert [result.code for result in results] == [0, 4, 0, 0, 4]
    shown = next(blocks(page, "text"))[1]
    assert re.sub(r"\d+ms", "", results[1].stdout).strip() == re.sub(r"\d+ms", "", shown).strip()
    klaus.write("flows/login.yaml", flow.replace("gte: 1", "equals: 0"))
    assert klaus.run("run", "flows/login.yaml", env=variables).code == 0
