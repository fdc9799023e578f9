"""Finds the supported Pythons on this machine. `python -m bundle.interpreters` lists them, oldest first."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

OLDEST = (3, 9)

_DESCRIBE = """import importlib.util, json, sys
print(json.dumps([sys.version_info[:3], sys.implementation.cache_tag + "-" + importlib.util.MAGIC_NUMBER.hex()]))"""


class Interpreter(NamedTuple):
    version: tuple[int, ...]
    tag: str
    """Interpreters with one tag run each other's bytecode. `zip_main.py` computes the same text."""
    path: str


def describe(path: str) -> Interpreter | None:
    """None unless `path` is a Python that klaus supports."""
    try:
        answer = subprocess.run([path, "-I", "-S", "-c", _DESCRIBE], capture_output=True, check=True, timeout=30)
        version, tag = json.loads(answer.stdout)
    except (OSError, ValueError, subprocess.SubprocessError):
        return None
    return Interpreter(tuple(version), tag, path) if tuple(version) >= OLDEST else None


def newest_of_each_tag(interpreters: Iterable[Interpreter]) -> list[Interpreter]:
    return sorted({interpreter.tag: interpreter for interpreter in sorted(interpreters)}.values())


def find_interpreters() -> list[Interpreter]:
    with ThreadPoolExecutor() as pool:
        return newest_of_each_tag(filter(None, pool.map(describe, _candidates())))


def _candidates() -> set[str]:
    pyenv = Path(os.environ.get("PYENV_ROOT") or os.path.expanduser("~/.pyenv"))
    # A shim is slow, and only stands for one of the versions that are searched anyway.
    folders = {Path(folder) for folder in os.get_exec_path() if folder} - {pyenv / "shims"}
    programs = [path for folder in (*folders, *pyenv.glob("versions/3*/bin")) for path in folder.glob("python3*")]
    pythons = [path for path in programs if re.fullmatch(r"python3(\.\d+)?(\.exe)?", path.name)]
    return {os.path.realpath(path) for path in (Path(sys.executable), *pythons)}


if __name__ == "__main__":
    for found in find_interpreters():
        print(found.path)
