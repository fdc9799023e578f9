"""Builds dist/klaus.pyz: sources, pinned dependencies, the web UI, the manual, and bytecode for each Python found."""

from __future__ import annotations

import argparse
import hashlib
import io
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bundle import BuildError
from bundle.bytecode import Packs, build_packs, build_pyc, modules_of_every_run
from bundle.files import write_atomically
from bundle.interpreters import OLDEST, Interpreter, describe, find_interpreters, newest_of_each_tag
from bundle.vendor import download_missing, vendored_files

ROOT = Path(__file__).resolve().parent
MAX_BYTES = 8_000_000
MOST_PYTHONS = 6
PROJECT_FILES = ("klaus/**/*", "ui_dist/**/*", "docs/*.md", "LICENSE")


def project_files() -> dict[str, bytes]:
    paths = {path.relative_to(ROOT) for pattern in PROJECT_FILES for path in ROOT.glob(pattern) if path.is_file()}
    kept = [path for path in paths if not any(part.startswith((".", "__pycache__")) for part in path.parts)]
    return {path.as_posix(): (ROOT / path).read_bytes() for path in kept}


def bytecode_packs(sources: dict[str, bytes], interpreters: list[Interpreter], cache: Path) -> dict[str, Packs]:
    with ThreadPoolExecutor() as pool:
        packs = pool.map(lambda interpreter: build_packs(interpreter, sources, cache), interpreters)
        return {f"bytecode/{interpreter.tag}": pack for interpreter, pack in zip(interpreters, packs)}


def entry_point(favourite: Interpreter) -> dict[str, bytes]:
    """A zip has room for one version's __main__.pyc."""
    source = (ROOT / "bundle/zip_main.py").read_bytes()
    return {
        "__main__.py": source,
        "__main__.pyc": build_pyc(favourite, "__main__.py", source),
        **{name: (ROOT / name).read_bytes() for name in ("bundle/importer.py", "bundle/code_cache.py")},
    }


def favourite_last(interpreters: list[Interpreter]) -> list[Interpreter]:
    """The Python that builds is the likeliest to run the zipapp, and after it the newer ones."""
    return sorted(interpreters, key=lambda interpreter: interpreter.version[:2] == sys.version_info[:2])


def archive(stored: dict[str, bytes], deflated: dict[str, bytes]) -> bytes:
    """An executable zip that depends on nothing but the names and contents given."""
    buffer = io.BytesIO()
    buffer.write(b"#!/usr/bin/env python3\n")
    with zipfile.ZipFile(buffer, "w") as zipapp:
        for name, content in sorted({**stored, **deflated}.items()):
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, wherever it is built
            entry.external_attr = 0o100644 << 16
            zipapp.writestr(entry, content, zipfile.ZIP_STORED if name in stored else zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def archive_within_limit(entry: dict[str, bytes], packs: dict[str, Packs], files: dict[str, bytes]) -> bytes:
    """Leaves out packs until the rest fit: first those that a plain run does not need, and of each kind the earliest.

    A Python compiles what it has no pack for on first use, and keeps it in the user's cache.
    """
    kept = [(f"{name}-rest", pack.rest) for name, pack in packs.items()]
    kept += [(name, pack.plain_run) for name, pack in packs.items()]
    content = archive({**entry, **dict(kept)}, files)
    while (excess := len(content) - MAX_BYTES) > 0:
        if not kept:
            raise BuildError(f"{len(content):,} bytes is over the limit of {MAX_BYTES:,}")
        while kept and excess > 0:
            excess -= len(kept.pop(0)[1])
        content = archive({**entry, **dict(kept)}, files)
    return content


def unpack_for_checkout(vendored: dict[str, bytes], folder: Path) -> None:
    """Lets `python klaus.py` run without anything installed."""
    for name, content in vendored.items():
        path = folder / name
        if not path.is_file() or path.read_bytes() != content:
            write_atomically(path, content)


def chosen_interpreters(paths: list[str]) -> list[Interpreter]:
    interpreters = []
    for path in paths:
        interpreter = describe(path)
        if not interpreter:
            raise BuildError(f"{path} is not Python 3.9 or newer")
        interpreters.append(interpreter)
    return newest_of_each_tag(interpreters)


def the_likeliest(found: list[Interpreter]) -> list[Interpreter]:
    """No more fit in the limit. The oldest stays, as old CI images are where klaus is needed most."""
    return found if len(found) <= MOST_PYTHONS else [found[0], *found[1 - MOST_PYTHONS :]]


def build(output: Path, work: Path, wheels: Path | None, pythons: list[str]) -> str:
    if sys.version_info < OLDEST:
        raise BuildError("the build needs Python 3.9 or newer; name one with `make build PYTHON=...`")
    if not wheels:
        wheels = work / "wheels"
        download_missing(wheels)
    vendored = vendored_files(wheels)
    unpack_for_checkout(vendored, work / "vendor")
    files = {**project_files(), **vendored}
    interpreters = chosen_interpreters(pythons) or the_likeliest(find_interpreters())
    by_preference = favourite_last(interpreters)
    sources = {name: content for name, content in files.items() if name.endswith(".py")}
    files["bundle/every_run.txt"] = "\n".join(modules_of_every_run(sources)).encode()
    packs = bytecode_packs(sources, by_preference, work / "bytecode")
    fingerprint = hashlib.sha256(b"".join(sources[name] for name in sorted(sources))).digest()
    content = archive_within_limit({**entry_point(by_preference[-1]), "bundle/fingerprint": fingerprint}, packs, files)
    write_atomically(output, content, 0o755)
    write_atomically(Path(f"{output}.sha256"), f"{hashlib.sha256(content).hexdigest()}  {output.name}\n".encode())
    versions = ", ".join(".".join(map(str, interpreter.version[:2])) for interpreter in interpreters)
    return f"built {output} ({len(content) / 1e6:.1f} MB, bytecode for Python {versions})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--output", type=Path, default=ROOT / "dist/klaus.pyz", metavar="FILE")
    parser.add_argument("--work", type=Path, default=ROOT / "build", metavar="DIR", help="for downloads and caches")
    parser.add_argument("--wheels", type=Path, metavar="DIR", help="take the pinned wheels from here, offline")
    parser.add_argument(
        "--python", action="append", default=[], metavar="PATH", help="ship bytecode for this Python only; repeatable"
    )
    options = parser.parse_args()
    try:
        print(build(options.output, options.work, options.wheels, options.python))
    except (BuildError, OSError) as error:
        sys.exit(f"build failed: {error}")


if __name__ == "__main__":
    main()
