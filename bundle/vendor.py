"""The two dependencies: pinned wheels, checked by hash, of which the pure-Python files and licences are kept."""

from __future__ import annotations

import hashlib
import importlib.util
import json
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path
from typing import NamedTuple

from bundle import BuildError
from bundle.files import write_atomically


class Pin(NamedTuple):
    name: str
    version: str
    license: str
    sha256: str
    package: str


PINS = (
    Pin("PyYAML", "6.0.3", "MIT", "0150219816b6a1fa26fb4699fb7daa9caf09eb1999f3b70fb6e786805e80375a", "yaml"),
    Pin(
        "websocket-client",
        "1.9.0",
        "Apache-2.0",
        "af248a825037ef591efbf6ed20cc5faa03d3b47b9e5a2230a529eeee1c1fc3ef",
        "websocket",
    ),
)

# PyYAML publishes no pure wheel. Its Python files are the same in all of them, so every machine asks for this one.
_WHEEL_TAGS = ("--platform=manylinux2014_x86_64", "--python-version=3.9", "--implementation=cp", "--abi=cp39")


def download_missing(folder: Path) -> None:
    if all(_find_wheel(pin, folder) for pin in PINS):
        return
    with tempfile.TemporaryDirectory() as scratch:
        requirements = Path(scratch, "requirements.txt")
        requirements.write_text("".join(f"{pin.name}=={pin.version} --hash=sha256:{pin.sha256}\n" for pin in PINS))
        command = [_python_with_pip(Path(scratch)), "-m", "pip", "download", "--quiet", "--disable-pip-version-check"]
        command += ["--no-deps", "--only-binary=:all:", *_WHEEL_TAGS, "--require-hashes", "-r", str(requirements)]
        if subprocess.run([*command, "--dest", scratch]).returncode:
            raise BuildError("pip could not download the dependencies; docs/install.md shows how to build offline")
        for wheel in Path(scratch).glob("*.whl"):
            write_atomically(folder / wheel.name, wheel.read_bytes())


def vendored_files(folder: Path) -> dict[str, bytes]:
    """What the zipapp takes from the wheels in `folder`, and the manifest that describes it."""
    manifest = [{field: getattr(pin, field) for field in ("name", "version", "license", "sha256")} for pin in PINS]
    files = {"vendored.json": json.dumps(manifest, indent=2).encode()}
    for pin in PINS:
        path = _find_wheel(pin, folder)
        if not path:
            raise BuildError(f"{folder} holds no wheel of {pin.name} {pin.version} with SHA-256 {pin.sha256}")
        with zipfile.ZipFile(path) as wheel:
            files.update({name: wheel.read(name) for name in wheel.namelist() if _is_kept(name, pin)})
    return files


def _is_kept(name: str, pin: Pin) -> bool:
    folder, _, base = name.rpartition("/")
    return (folder == pin.package and base.endswith(".py")) or base in ("LICENSE", "METADATA")


def _find_wheel(pin: Pin, folder: Path) -> Path | None:
    wheels = sorted(folder.glob("*.whl"))
    return next((path for path in wheels if hashlib.sha256(path.read_bytes()).hexdigest() == pin.sha256), None)


def _python_with_pip(scratch: Path) -> str:
    if importlib.util.find_spec("pip"):
        return sys.executable
    builder = venv.EnvBuilder(with_pip=True)
    builder.create(scratch / "venv")
    return str(builder.ensure_directories(scratch / "venv").env_exe)
