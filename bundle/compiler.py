"""Run by each target interpreter: turns {path: source} on stdin into {path: bytecode or an error text} on stdout."""

from __future__ import annotations

import marshal
import pickle
import sys


def compile_module(path: str, source: bytes) -> bytes | str:
    try:
        return marshal.dumps(compile(source, f"klaus.pyz/{path}", "exec", dont_inherit=True, optimize=0))
    except SyntaxError as error:
        return f"{path}:{error.lineno}: {error.msg}"


if __name__ == "__main__":
    sources = pickle.load(sys.stdin.buffer)
    pickle.dump({path: compile_module(path, source) for path, source in sources.items()}, sys.stdout.buffer, 4)
