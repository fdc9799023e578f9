"""Run by each target interpreter: turns {path: source} on stdin into {path: bytecode or an error text} on stdout."""

from __future__ import annotations

import ast
import marshal
import pickle
import sys


def compile_module(path: str, source: bytes) -> bytes | str:
    try:
        tree = ast.parse(source)
        _drop_what_is_for_readers(tree)
        return marshal.dumps(compile(tree, f"klaus.pyz/{path}", "exec", dont_inherit=True, optimize=0))
    except SyntaxError as error:
        return f"{path}:{error.lineno}: {error.msg}"


def _drop_what_is_for_readers(tree: ast.Module) -> None:
    """Docstrings, functions' annotations and what only a type checker runs are a tenth of the bytecode."""
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.If) and isinstance(node.test, ast.Name) and node.test.id == "TYPE_CHECKING":
            node.body = [ast.copy_location(ast.Pass(), node)]
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        if isinstance(node, (ast.ClassDef, ast.FunctionDef)) and ast.get_docstring(node):
            node.body[0] = ast.copy_location(ast.Pass(), node.body[0])


if __name__ == "__main__":
    sources = pickle.load(sys.stdin.buffer)
    pickle.dump({path: compile_module(path, source) for path, source in sources.items()}, sys.stdout.buffer, 4)
