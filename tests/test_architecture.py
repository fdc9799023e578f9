"""The shape of the code: which way imports go, who may touch what, and what a plain run pays for."""

import ast
import re
import subprocess
from collections import Counter
from graphlib import TopologicalSorter

import pytest
from support.cli import PYTHON, REPO, Klaus

from klaus.engine.checks.running import function_of
from klaus.flow.format.assertions import CHECK_KINDS

LAYERS = [
    {"core"},
    {"secrets"},
    {"lang"},
    {"yaml"},
    {"flow", "net"},
    {"engine", "report", "store", "openapi", "importers"},
    {"app"},
    {"web"},
    {"cli"},
]
RANK = {package: rank for rank, layer in enumerate(LAYERS) for package in layer}

NOT_FOR_A_PLAIN_RUN = {
    *("concurrent", "dataclasses", "decimal", "difflib", "hashlib", "inspect", "logging", "multiprocessing"),
    *("pathlib", "shutil", "subprocess", "tempfile", "typing", "uuid", "xml", "zipfile"),
    *("http.cookiejar", "http.server", "urllib.request", "websocket", "yaml", "yaml.tokens"),
    *("klaus.importers", "klaus.openapi", "klaus.web"),
}


def package_of(module):
    name = [*module.split("."), ""][1]
    if name == "__main__":
        return "cli"
    return name if name and (REPO / "klaus" / name).is_dir() else "core"


@pytest.fixture(scope="module")
def modules():
    paths = sorted((REPO / "klaus").rglob("*.py"))
    return {".".join(path.relative_to(REPO).with_suffix("").parts): ast.parse(path.read_bytes()) for path in paths}


def names_used(tree):
    """Every dotted name that a module imports, or reads from a module, as in `sys.argv`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "a relative import would hide from these tests"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            yield f"{node.value.id}.{node.attr}"
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            yield node.func.id


def uses(modules, pattern, *, outside):
    found = {(module, name) for module, tree in modules.items() for name in names_used(tree)}
    return sorted(use for use in found if re.fullmatch(pattern, use[1]) and package_of(use[0]) not in outside)


def test_imports_go_down_the_layers(modules):
    upward = [
        (module, name)
        for module, name in uses(modules, r"klaus\..+", outside=())
        if package_of(name) != package_of(module) and RANK[package_of(name)] >= RANK[package_of(module)]
    ]
    assert upward == []


def test_only_the_cli_touches_arguments_streams_and_exit_codes(modules):
    assert uses(modules, r"sys\.(argv|stdin|stdout|stderr|exit)|print|input|argparse", outside={"cli"}) == []


def test_only_net_and_web_open_sockets(modules):
    networking = r"(socket|socketserver|ssl|websocket|http\.client|http\.server|urllib\.request\.urlopen)(\..+)?"
    assert uses(modules, networking, outside={"net", "web"}) == []


def test_importing_a_package_does_no_work(modules):
    packages = {name: tree for name, tree in modules.items() if name.endswith(".__init__") and name != "klaus.__init__"}
    assert [name for name, tree in packages.items() if len(tree.body) != 1 or not ast.get_docstring(tree)] == []


def imports_that_run(node):
    """The modules that code imports, inside functions too, but not those that only a type checker reads."""
    if isinstance(node, ast.ImportFrom):
        yield node.module
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports_that_run(child)


def test_no_modules_import_each_other(modules):
    TopologicalSorter({name: set(imports_that_run(tree)) for name, tree in modules.items()}).prepare()


def test_no_two_classes_share_a_name(modules):
    names = Counter(node.name for tree in modules.values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_every_kind_of_check_has_its_judge():
    assert all(callable(function_of(key)) for key in CHECK_KINDS)


def imported(stderr):
    return set(re.findall(r"^import time:.*\| +(\S+)$", stderr, re.MULTILINE))


def test_a_plain_run_loads_nothing_slow(zipapp, serve, tmp_path):
    traced = [PYTHON, "-I", "-S", "-X", "importtime"]
    # What Python loads to start any zipapp, or for any HTTP request, differs by version and is not ours to avoid.
    bare = subprocess.run([*traced, "-c", "import runpy, http.client, json"], capture_output=True, text=True)
    server = serve(lambda request: (200, {}, {"id": 7}))
    klaus = Klaus([*traced, zipapp], tmp_path)
    klaus.write(
        "flow.yaml",
        f"""
        name: plain
        steps:
          - name: create
            request:
              method: POST
              url: {server.url}/items
              headers: {{Authorization: "Bearer {{{{env.TOKEN}}}}"}}
              body: {{name: pen}}
            capture: {{id: $.id}}
            assert: {{status: 200, body: [{{path: $.id, equals: 7}}]}}
        """,
    )
    first, again = (klaus.run("run", "flow.yaml", env={"TOKEN": "plum-tree-42"}) for _ in range(2))
    assert first.statuses == again.statuses == ["passed"]
    assert "klaus.engine.run" in imported(again.stderr)
    assert imported(again.stderr).isdisjoint({"_ssl", "email.utils"})
    assert (imported(again.stderr) - imported(bare.stderr)) & NOT_FOR_A_PLAIN_RUN == set()
