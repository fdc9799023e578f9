"""Fixtures for every test: the built zipapp, a project to run it in, and servers to run it against."""

import os
import subprocess
import sys
import time

import pytest
from support.api import Running, Served
from support.cli import ON_WINDOWS, PYTHON, REPO, TIMEOUT_S, Klaus
from support.windows import NOT_ON_WINDOWS


def pytest_runtest_setup(item):
    for name, reason in NOT_ON_WINDOWS.items():
        if ON_WINDOWS and name in item.nodeid:
            pytest.skip(reason)


@pytest.fixture(scope="session")
def zipapp(tmp_path_factory):
    """The path of a zipapp built for this test run. Of xdist's workers, the first builds and the others wait."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "zipapp"
    path, log = folder / "klaus.pyz", folder / "build.log"
    try:
        folder.mkdir()
    except FileExistsError:
        deadline = time.monotonic() + TIMEOUT_S
        while not log.exists() and time.monotonic() < deadline:
            time.sleep(0.05)
    else:
        with open(folder / "building.log", "w") as output:
            subprocess.run([sys.executable, REPO / "build_zipapp.py", "--output", path], stdout=output, stderr=output)
        os.replace(output.name, log)
    if not path.exists():
        pytest.fail(log.read_text(), pytrace=False)
    return path


@pytest.fixture
def klaus(zipapp, tmp_path):
    project = Klaus([PYTHON, "-I", "-S", zipapp], tmp_path)
    yield project
    project.close()


@pytest.fixture
def api():
    """The example API, with no notes in it yet."""
    from examples.server import NotesServer

    running = Running(NotesServer(port=0))
    yield running
    running.stop()


@pytest.fixture
def serve():
    """`serve(handler)` starts a `Served`, which is stopped after the test."""
    servers = []

    def start(handler):
        servers.append(Served(handler))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()
