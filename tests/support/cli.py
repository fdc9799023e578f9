"""Runs the built zipapp as a user would, in a project folder of its own."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

REPO = Path(__file__).resolve().parents[2]
PYTHON = os.environ.get("KLAUS_TEST_PYTHON") or sys.executable
ON_WINDOWS = bool(os.environ.get("KLAUS_TEST_WINDOWS"))
"""PYTHON is a Windows program under Wine. The tests themselves, and their servers, still run on Linux."""
TIMEOUT_S = 120

_INHERITED = ("PATH", "SYSTEMROOT", "TMPDIR", "LD_LIBRARY_PATH")
_CRASH_SIGNS = ("Traceback (most recent call last)", "klaus: internal error")


class Result:
    def __init__(self, code, stdout, stderr):
        self.code = code
        self.stdout = stdout
        self.stderr = stderr

    @property
    def json(self):
        assert self.stdout, f"nothing on stdout: {self!r}"
        return json.loads(self.stdout)

    @property
    def statuses(self):
        """The status of every step in a run report, in order."""
        return [step["status"] for flow in self.json["flows"] for step in flow["steps"]]

    def __repr__(self):
        return f"exit {self.code}\n--- stdout\n{self.stdout[:4000]}\n--- stderr\n{self.stderr[:4000]}"


class Klaus:
    """`root` is the project; `home` and `cache` lie beside it. In `env`, a value of None removes a variable."""

    def __init__(self, command, folder):
        self.command = [str(part) for part in command]
        self.root = folder / "project"
        self.home = folder / "home"
        self.cache = self.home / ".cache"
        self._processes = []
        (self.root / ".git").mkdir(parents=True)
        self.home.mkdir()

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def history(self):
        """Every history line, parsed, in the order written."""
        files = sorted(self.root.glob(".klaus/history/*.jsonl"))
        return [json.loads(line) for path in files for line in path.read_bytes().split(b"\n") if line]

    def await_history(self, step):
        """Until a line of this step has been written."""
        mark = f'"step":"{step}"'.encode()
        wait_until(lambda: any(mark in path.read_bytes() for path in self.root.glob(".klaus/history/*.jsonl")))

    def run(self, *args, env=None, cwd=None, stdin=None):
        data = stdin.encode() if isinstance(stdin, str) else stdin or b""
        done = subprocess.run(**self._call(args, env, cwd), input=data, capture_output=True, timeout=TIMEOUT_S)
        result = Result(done.returncode, done.stdout.decode(), done.stderr.decode())
        assert not any(sign in result.stderr for sign in _CRASH_SIGNS), result.stderr
        return result

    def start(self, *args, env=None, cwd=None, **options):
        """A Popen with text pipes for stdout and stderr, unless `options` say otherwise. `close` ends it."""
        if ON_WINDOWS and options.get("preexec_fn"):
            pytest.skip("Windows has no resource limits")
        defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(**self._call(args, env, cwd), **{**defaults, "encoding": "utf-8", **options})
        self._processes.append(process)
        return process

    def close(self):
        for process in self._processes:
            with process:
                process.kill()

    def _call(self, args, env, cwd):
        variables = {name: os.environ.get(name) for name in _INHERITED}
        variables.update(HOME=self.home, USERPROFILE=self.home, XDG_CACHE_HOME=self.cache, LANG="C.UTF-8")
        variables.update(env or {})
        return {
            "args": [*self.command, *map(str, args)],
            "cwd": self.root / (cwd or "."),
            "env": {name: str(value) for name, value in variables.items() if value is not None},
        }


def wait_until(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)
