"""Suites that run against other people's servers: live, recorded, and replayed once the server has gone."""

import base64
import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest

HERE = Path(__file__).parent


class Suite:
    """A folder of flows in suites/, copied into the project."""

    def __init__(self, klaus, name, env):
        self._klaus, self._name, self._env = klaus, name, env
        self._printed = []
        shutil.copytree(HERE / "suites" / name, klaus.root / name)

    def point_at(self, environment):
        self._klaus.write("environments/local.yaml", json.dumps(environment))

    def run(self, *flags):
        reports = ("--report", "junit", "--report-file", f"reports/{len(self._printed)}.xml")
        result = self._klaus.run("run", self._name, "--verbose", *reports, *flags, env=self._env)
        self._printed.append(result.stdout + result.stderr)
        return result

    def run_and_record(self, *flags, jobs=1):
        """A recording always has one job."""
        self._flags = (*flags, "--jobs", jobs)
        self._live = self.run(*self._flags)
        self._assert_as_live(self.run(*flags, "--record", "tape"))
        return self._live

    def assert_replays(self):
        self._assert_as_live(self.run(*self._flags, "--replay", "tape"))

    def assert_keeps_secret(self, *issued):
        """Neither the variables nor what the server issued are in any output."""
        files = [path for name in ("tape", ".klaus", "reports") for path in (self._klaus.root / name).rglob("*")]
        outputs = dict(enumerate(self._printed))
        outputs.update({path.name: path.read_text("utf-8") for path in files if path.is_file()})
        assert "cassette.jsonl" in outputs
        forms = {form for secret in (*self._env.values(), *issued) for form in _spellings(secret)}
        assert [(name, form) for name, text in outputs.items() for form in forms if form in text] == []

    def _assert_as_live(self, result):
        assert (result.code, _verdicts(result)) == (self._live.code, _verdicts(self._live)), result


def _verdicts(result):
    return [(step["name"], step["status"]) for flow in result.json["flows"] for step in flow["steps"]]


def _spellings(secret):
    as_basic = base64.b64encode(f"kim:{secret}".encode()).decode()
    return secret, quote(secret), quote(secret, safe=""), quote_plus(secret), json.dumps(secret)[1:-1], as_basic


@pytest.fixture
def suite(klaus):
    return lambda name, **env: Suite(klaus, name, env)


@pytest.fixture
def gunicorn(tmp_path):
    """`with gunicorn(app) as port`. The socket listens from the start, so early requests wait in its queue."""
    if os.name != "posix":
        pytest.skip("gunicorn needs POSIX")

    @contextmanager
    def serve(app, *flags, **env):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port, descriptor = listener.getsockname()[1], listener.fileno()
            command = [sys.executable, "-m", "gunicorn", "--bind", f"fd://{descriptor}", "--threads", "4"]
            command += ["--graceful-timeout", "0", "--pythonpath", HERE, *flags, app]
            process = subprocess.Popen(command, cwd=tmp_path, env={**os.environ, **env}, pass_fds=[descriptor])
        with process:
            try:
                yield port
            finally:
                process.terminate()

    return serve
