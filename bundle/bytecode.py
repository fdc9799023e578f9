"""Packs the modules' bytecode for one interpreter into two files, which `importer.py` reads.

One pack has what a plain run loads, and the other has the rest, compressed. A pack is a marshalled pair, the
importer's own bytecode and an index, followed by the modules' bytecode.
"""

from __future__ import annotations

import hashlib
import marshal
import os
import pickle
import re
import subprocess
import zlib
from pathlib import Path
from typing import NamedTuple

from bundle import BuildError
from bundle.files import write_atomically
from bundle.interpreters import Interpreter

_HERE = Path(__file__).parent
_IMPORTER = "bundle/importer.py"

_EVERY_RUN = (
    *("klaus.__main__", "klaus.cli.main", "klaus.cli.commands.run", "klaus.core.files", "klaus.core.lean_import"),
    *("klaus.yaml.cache", "klaus.yaml.builder", "yaml.scanner", "yaml.error", "yaml.tokens", "klaus.net.live"),
    *("klaus.engine.checks.head", "klaus.engine.checks.body", "klaus.report.run_json.writer"),
)
# Inflating takes time, so these modules, and those that they import as they load, are stored as they are.
_PLAIN_RUN = (
    *_EVERY_RUN,
    *("klaus.report.text", "klaus.yaml.workers", "klaus.engine.checks.streams", "klaus.engine.streams"),
    *("klaus.flow.given", "klaus.flow.rows", "klaus.engine.fixed"),
)
_TOP_LEVEL_IMPORT = re.compile(r"^from (\S+) import (\([^)]*|.*)", re.MULTILINE)

# Later versions of the format mark shared objects by reference count, which would make equal builds differ.
_PLAIN_MARSHAL = 2


class Packs(NamedTuple):
    plain_run: bytes
    rest: bytes


def build_packs(interpreter: Interpreter, sources: dict[str, bytes], cache_folder: Path) -> Packs:
    rest = _unreached(sources, _PLAIN_RUN)
    sources = {**sources, _IMPORTER: (_HERE / "importer.py").read_bytes()}
    blobs = _compile_cached(interpreter, sources, rest, cache_folder)
    importer = blobs.pop(_IMPORTER)
    return Packs(
        _pack(importer, {path: blob for path, blob in blobs.items() if path not in rest}, is_compressed=False),
        _pack(b"", {path: blob for path, blob in blobs.items() if path in rest}, is_compressed=True),
    )


def _pack(importer: bytes, blobs: dict[str, bytes], *, is_compressed: bool) -> bytes:
    index = {}
    # Positions count back from the end, so that they do not depend on the size of the index.
    position = -sum(map(len, blobs.values()))
    for path, blob in blobs.items():
        index[_module_name(path)] = (path, position, len(blob), is_compressed)
        position += len(blob)
    return marshal.dumps((importer, index), _PLAIN_MARSHAL) + b"".join(blobs.values())


def build_pyc(interpreter: Interpreter, path: str, source: bytes) -> bytes:
    """A .pyc file that its interpreter trusts without looking at the source (PEP 552), and others pass over."""
    magic = bytes.fromhex(interpreter.tag.rpartition("-")[2])
    return magic + (1).to_bytes(4, "little") + bytes(8) + _compile(interpreter, {path: source})[path]


def _module_name(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def modules_of_every_run(sources: dict[str, bytes]) -> list[str]:
    return sorted(map(_module_name, sources.keys() - _unreached(sources, _EVERY_RUN)))


def _unreached(sources: dict[str, bytes], roots: tuple[str, ...]) -> set[str]:
    """The paths of the modules that loading these does not import."""
    unreached = {_module_name(path): path for path in sources}
    pending = list(roots)
    while pending:
        name = pending.pop()
        if path := unreached.pop(name, None):
            pending.append(name.rpartition(".")[0])
            for module, members in _TOP_LEVEL_IMPORT.findall(sources[path].decode(errors="replace")):
                pending += [module, *(f"{module}.{member}" for member in re.findall(r"\w+", members))]
    return set(unreached.values())


def _compile_cached(
    interpreter: Interpreter, sources: dict[str, bytes], compressed: set[str], cache_folder: Path
) -> dict[str, bytes]:
    cache_file = cache_folder / "-".join((interpreter.tag, *map(str, interpreter.version)))
    cached = _read_cache(cache_file)
    recipe = Path(__file__).read_bytes() + (_HERE / "compiler.py").read_bytes()
    keys = {
        path: hashlib.sha256(recipe + f"{path} {path in compressed}".encode() + source).digest()
        for path, source in sorted(sources.items())
    }
    stale = {path: sources[path] for path, key in keys.items() if key not in cached}
    if stale:
        for path, blob in _compile(interpreter, stale).items():
            cached[keys[path]] = zlib.compress(blob, 9) if path in compressed else blob
        write_atomically(cache_file, marshal.dumps({key: cached[key] for key in keys.values()}, _PLAIN_MARSHAL))
    return {path: cached[key] for path, key in keys.items()}


def _read_cache(path: Path) -> dict[bytes, bytes]:
    try:
        return dict(marshal.loads(path.read_bytes()))
    except (OSError, EOFError, ValueError, TypeError):
        return {}


def _compile(interpreter: Interpreter, sources: dict[str, bytes]) -> dict[str, bytes]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    # Before 3.11 the order of a set constant follows the hash seed.
    environment["PYTHONHASHSEED"] = "0"
    # Line numbers stay; the columns that 3.11 added are left out to save space.
    environment["PYTHONNODEBUGRANGES"] = "1"
    command = [interpreter.path, "-S", str(_HERE / "compiler.py")]
    answer = subprocess.run(command, input=pickle.dumps(sources, 4), stdout=subprocess.PIPE, env=environment)
    if answer.returncode:
        raise BuildError(f"{interpreter.path} failed while compiling")
    compiled = pickle.loads(answer.stdout)
    errors = [result for result in compiled.values() if isinstance(result, str)]
    if errors:
        version = ".".join(map(str, interpreter.version))
        raise BuildError("\n  ".join((f"Python {version} cannot compile", *errors)))
    return dict(compiled)
