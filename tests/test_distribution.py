"""Each way of getting klaus works away from the checkout, and the build can be repeated to the byte."""

import hashlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from http.client import HTTPConnection
from pathlib import Path

import pytest
from support.cli import PYTHON, REPO, Klaus

import build_zipapp
from bundle.bytecode import Packs
from bundle.code_cache import MOST_BUILDS
from bundle.interpreters import describe, find_interpreters
from bundle.vendor import PINS

WHEELS = REPO / "build/wheels"
SOURCES = (
    "bundle",
    "docs",
    "klaus",
    "ui_dist",
    "build_zipapp.py",
    "klaus.py",
    "pyproject.toml",
    "README.md",
    "LICENSE",
)
PLAIN_FLOW = """
name: plain
steps:
  - name: health
    request: {method: GET, url: "{{baseUrl}}/health", headers: {Authorization: Bearer 0123456789}}
    assert: {status: 200, body: [{path: $.missing, exists: false}]}
"""


def copy_checkout(folder):
    folder.mkdir()
    for source in filter(Path.exists, (REPO / name for name in SOURCES)):
        if source.is_dir():
            shutil.copytree(source, folder / source.name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(source, folder)
    return folder


def call(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)


def must(*command, **options):
    done = call(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def build(checkout, *options, **keywords):
    return call(sys.executable, checkout / "build_zipapp.py", "--wheels", WHEELS, *options, **keywords)


def pip(command, *arguments):
    must(sys.executable, "-m", "pip", command, "--no-index", "--no-deps", "--no-build-isolation", *arguments)


def install(requirement, folder):
    """The `klaus` command that pip writes. Its dependencies are those of the test environment."""
    pip("install", "--target", folder, requirement)
    return ["env", f"PYTHONPATH={folder}", folder / "bin/klaus"]


def as_zipapp(zipapp, folder):
    return [PYTHON, "-I", "-S", shutil.copy(zipapp, folder)]


def as_zipapp_without_bytecode(zipapp, folder):
    with zipfile.ZipFile(zipapp) as whole, zipfile.ZipFile(folder / "klaus.pyz", "w") as part:
        for name in whole.namelist():
            if not name.startswith("bytecode/"):
                part.writestr(name, whole.read(name))
    return [PYTHON, "-I", "-S", folder / "klaus.pyz"]


def as_wheel(zipapp, folder):
    pip("wheel", "--wheel-dir", folder, copy_checkout(folder / "checkout"))
    shutil.rmtree(folder / "checkout")
    return install(next(folder.glob("klaus_api-*-py3-none-any.whl")), folder / "site")


def as_git_url(zipapp, folder):
    checkout = copy_checkout(folder / "checkout")
    git = ["git", "-C", checkout, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "-m", "Test"]):
        must(*git, *arguments)
    command = install(f"git+{checkout.as_uri()}", folder / "site")
    shutil.rmtree(checkout)
    return command


def as_checkout(zipapp, folder):
    checkout = copy_checkout(folder / "checkout")
    assert build(checkout, "--python", PYTHON).returncode == 0
    return [PYTHON, "-I", "-S", checkout / "klaus.py"]


@pytest.fixture(scope="module", params=[as_zipapp, as_zipapp_without_bytecode, as_wheel, as_git_url, as_checkout])
def command(request, zipapp, tmp_path_factory):
    return request.param(zipapp, tmp_path_factory.mktemp("distribution"))


@pytest.fixture
def installed(command, tmp_path):
    project = Klaus(command, tmp_path)
    yield project
    project.close()


@pytest.fixture
def checkout(zipapp, tmp_path):
    """A copy of the sources. Building `zipapp` has put the pinned wheels in WHEELS."""
    return copy_checkout(tmp_path / "checkout")


def run_flow(klaus, api, *options, env=None):
    """A flow that needs both dependencies."""
    klaus.write(
        "flow.yaml",
        f"""
        name: both
        steps:
          - {{name: http, request: {{method: GET, url: "{api.url}/health"}}, assert: {{status: 200}}}}
          - {{name: ws, ws: {{url: "{api.ws_url}/live", maxMessages: 1}}, assert: {{messageCount: {{equals: 1}}}}}}
        """,
    )
    return klaus.run("run", "flow.yaml", *options, env=env)


def test_it_runs_a_flow(installed, api):
    assert run_flow(installed, api).statuses == ["passed", "passed"]


def test_it_holds_the_manual(installed):
    assert installed.run("docs", "install").stdout.strip() == (REPO / "docs/install.md").read_text("utf-8").strip()


def test_it_names_its_dependencies(installed):
    listed = installed.run("--version", "--json").json["vendored"]
    assert [(item["name"], item["version"], item["license"]) for item in listed] == [pin[:3] for pin in PINS]


def test_it_serves_the_ui(installed):
    installed.write("flow.yaml", "{name: one, steps: [{name: s, request: {method: GET, url: 'http://127.0.0.1:9/'}}]}")
    line = installed.start("ui", "--port", "0", "--no-open").stdout.readline()
    started = re.fullmatch(r"klaus UI started: http://127\.0\.0\.1:(\d+)/\?token=([0-9a-f]{64})\n", line)
    assert started, line

    def get(path):
        connection = HTTPConnection("127.0.0.1", int(started[1]), timeout=30)
        connection.request("GET", path, headers={"X-Klaus-Token": started[2]})
        return connection.getresponse().read()

    assert get("/") == (REPO / "ui_dist/index.html").read_bytes()
    scripts = sorted((REPO / "ui_dist").rglob("*.js"))
    assert scripts
    for path in scripts:
        assert get("/" + path.relative_to(REPO / "ui_dist").as_posix()) == path.read_bytes()
    assert [flow["name"] for flow in json.loads(get("/api/flows"))] == ["one"]


def test_the_zipapp_comes_with_its_checksum_and_licences(zipapp):
    digest = hashlib.sha256(zipapp.read_bytes()).hexdigest()
    assert Path(f"{zipapp}.sha256").read_text() == f"{digest}  klaus.pyz\n"
    with zipfile.ZipFile(zipapp) as archive:
        names = archive.namelist()
    assert sum(name.endswith(".dist-info/licenses/LICENSE") for name in names) == len(PINS)
    assert [
        name for name in names if name.endswith((".so", ".pyd")) or "/tests/" in name or "__pycache__" in name
    ] == []


@pytest.mark.parametrize("path", ["klaus.pyz", "./klaus.pyz", "../project/klaus.pyz"])
def test_the_zipapp_finds_its_files_when_named_by_a_relative_path(zipapp, tmp_path, path):
    klaus = Klaus([PYTHON, "-I", "-S", path], tmp_path)
    shutil.copy(zipapp, klaus.root)
    assert klaus.run("docs", "install").stdout.startswith("# Install\n")


def test_the_zipapp_is_executable(zipapp, api, tmp_path):
    klaus = Klaus([zipapp], tmp_path)
    (tmp_path / "python3").symlink_to(os.path.realpath(PYTHON))
    assert run_flow(klaus, api, env={"PATH": tmp_path}).statuses == ["passed", "passed"]


@pytest.mark.parametrize("interpreter", find_interpreters(), ids=lambda interpreter: interpreter.tag)
def test_each_python_makes_a_plain_run_from_its_first_pack_alone(zipapp, api, tmp_path, interpreter):
    with zipfile.ZipFile(zipapp) as whole, zipfile.ZipFile(tmp_path / "klaus.pyz", "w") as without_sources:
        for name in ("__main__.py", "__main__.pyc", f"bytecode/{interpreter.tag}"):
            without_sources.writestr(name, whole.read(name))
    klaus = Klaus([interpreter.path, "-I", "-S", tmp_path / "klaus.pyz"], tmp_path)
    klaus.write("environments/local.yaml", f"baseUrl: {api.url}\n")
    klaus.write("flow.yaml", PLAIN_FLOW)
    assert klaus.run("run", "flow.yaml", "-e", "local").statuses == ["passed"]
    assert klaus.run("run", "flow.yaml", "-e", "local", "--text").code == 0


@pytest.fixture
def uncompiled(zipapp, tmp_path):
    """The zipapp on a Python that its build did not have."""
    return Klaus(as_zipapp_without_bytecode(zipapp, tmp_path), tmp_path)


def cached_code(klaus):
    return {path: path.stat().st_mtime_ns for path in klaus.cache.glob("klaus/bytecode/*/*")}


def test_a_python_without_bytecode_compiles_once_into_a_private_cache(uncompiled, api):
    assert run_flow(uncompiled, api).code == 0
    first = cached_code(uncompiled)
    assert "klaus.engine.run" in {path.name for path in first}
    assert (uncompiled.cache / "klaus/bytecode").stat().st_mode & 0o077 == 0
    assert run_flow(uncompiled, api).code == 0
    assert cached_code(uncompiled).items() >= first.items()


def test_damaged_cached_code_is_compiled_again(uncompiled):
    version = uncompiled.run("--version").stdout
    for number, path in enumerate(cached_code(uncompiled)):
        content = path.read_bytes()
        path.write_bytes([b"", content[: len(content) // 2], content[:-9] + bytes(9)][number % 3])
    assert uncompiled.run("--version").stdout == version


def test_cached_code_follows_the_content_of_the_zipapp(uncompiled):
    path = uncompiled.command[-1]
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    for number in range(MOST_BUILDS + 2):
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in {**files, "klaus/__init__.py": f"__version__ = '0.{number}'"}.items():
                archive.writestr(zipfile.ZipInfo(name), content)
        assert uncompiled.run("--version").stdout == f"0.{number}\n"
    assert len(list(uncompiled.cache.glob("klaus/bytecode/*"))) == MOST_BUILDS


def test_code_is_not_cached_where_others_could_change_it(uncompiled):
    (uncompiled.cache / "klaus/bytecode").mkdir(parents=True)
    (uncompiled.cache / "klaus/bytecode").chmod(0o777)
    assert uncompiled.run("--version").code == 0
    assert not cached_code(uncompiled)


def test_the_code_cache_is_optional(uncompiled, api):
    env = {"HOME": uncompiled.write("file", ""), "XDG_CACHE_HOME": None}
    assert run_flow(uncompiled, api, env=env).statuses == ["passed", "passed"]


def test_a_python_without_zlib_is_told_so(zipapp, tmp_path):
    klaus = Klaus([PYTHON, zipapp], tmp_path)
    klaus.write("site/sitecustomize.py", "import sys; sys.modules['zlib'] = None")
    result = klaus.run("docs", env={"PYTHONPATH": klaus.root / "site"})
    assert result.code == 1
    assert "zlib" in result.stderr


@pytest.mark.parametrize("form", [as_zipapp, as_zipapp_without_bytecode])
def test_the_zipapp_leaves_the_hosts_packages_alone(zipapp, api, tmp_path, form):
    klaus = Klaus([PYTHON, form(zipapp, tmp_path)[-1]], tmp_path)
    for name in ("klaus", "websocket", "wsaccel", "python_socks", "_yaml"):
        klaus.write(f"host/{name}/__init__.py", f"raise SystemExit('loaded the host\\'s {name}')")
    klaus.write("host/yaml.py", "")
    klaus.write("host/sitecustomize.py", "import yaml")
    result = run_flow(klaus, api, env={"PYTHONPATH": klaus.root / "host"})
    assert (result.stderr, result.statuses) == ("", ["passed", "passed"])


def test_the_zipapp_needs_nowhere_to_write(klaus, api):
    """Files stand where the folders would be made, as permissions do not stop root."""
    blocked = klaus.write(".klaus", "")
    env = {"HOME": blocked, "XDG_CACHE_HOME": None, "TMPDIR": blocked}
    result = run_flow(klaus, api, env=env)
    assert (result.code, result.statuses) == (0, ["passed", "passed"])
    assert sorted(path.name for path in klaus.root.iterdir()) == [".git", ".klaus", "flow.yaml"]


def test_an_old_python_gets_a_clear_message(zipapp):
    pythons = [path for path in Path.home().glob(".pyenv/versions/[23].*/bin/python") if not describe(str(path))]
    if not pythons:
        pytest.skip("pyenv has no Python older than 3.9")
    for python in pythons:
        for program in (zipapp, REPO / "klaus.py"):
            done = call(python, program)
            assert done.returncode == 1
            assert re.fullmatch(r"klaus needs Python 3\.9 or newer; this is Python [\d.]+\n", done.stderr)


def test_a_checkout_without_dependencies_says_what_to_do(checkout):
    done = call(PYTHON, "-I", "-S", checkout / "klaus.py", "--version")
    assert (done.returncode, done.stdout) == (1, "")
    assert "PyYAML and websocket-client were not found; run `make build`" in done.stderr


def test_the_build_repeats_to_the_byte_elsewhere_and_from_a_partial_cache(checkout, tmp_path):
    assert build(checkout).returncode == 0
    other = Path(shutil.copytree(checkout, tmp_path / "another é", ignore=shutil.ignore_patterns("build", "dist")))
    edited = {path: path.read_bytes() for path in sorted(other.glob("klaus/**/*.py"))[::2]}
    for path in edited:
        path.write_bytes(b"")
    assert build(other).returncode == 0
    for path, content in edited.items():
        path.write_bytes(content)
    assert build(other, env={**os.environ, "TZ": "Asia/Tokyo", "PYTHONOPTIMIZE": "2"}).returncode == 0
    assert (other / "dist/klaus.pyz.sha256").read_text() == (checkout / "dist/klaus.pyz.sha256").read_text()


def test_a_syntax_error_stops_the_build_and_keeps_the_last_zipapp(checkout):
    (checkout / "dist").mkdir()
    (checkout / "dist/klaus.pyz").write_text("the last one")
    (checkout / "klaus/draft.py").write_text("x = 1\ndef broken(:\n")
    done = build(checkout, "--python", PYTHON)
    assert done.returncode == 1
    assert re.fullmatch(r"build failed: Python [\d.]+ cannot compile\n  klaus/draft\.py:2: .+\n", done.stderr)
    assert (checkout / "dist/klaus.pyz").read_text() == "the last one"


def test_an_altered_wheel_is_refused(checkout, tmp_path):
    wheels = Path(shutil.copytree(WHEELS, tmp_path / "wheels"))
    with zipfile.ZipFile(next(wheels.glob("websocket*")), "a") as wheel:
        wheel.writestr("websocket/extra.py", "")
    done = build(checkout, "--wheels", wheels)
    assert done.returncode == 1
    assert "holds no wheel of websocket-client 1.9.0 with SHA-256" in done.stderr


@pytest.mark.parametrize("name", ["pyproject.toml", "requirements-dev.txt"])
def test_the_dependencies_are_pinned_alike_everywhere(name):
    text = (REPO / name).read_text()
    assert [pin for pin in PINS if f"{pin.name}=={pin.version}" not in text] == []


def test_packs_that_a_plain_run_does_not_need_are_the_first_to_be_left_out():
    packs = {name: Packs(bytes(1_000_000), bytes(1_500_000)) for name in "abcd"}
    with zipfile.ZipFile(io.BytesIO(build_zipapp.archive_within_limit({}, packs, {}))) as archive:
        assert archive.namelist() == ["a", "b", "c", "c-rest", "d", "d-rest"]
    assert build_zipapp.the_likeliest(list(range(9, 17))) == [9, 12, 13, 14, 15, 16]
