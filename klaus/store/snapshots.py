"""Snapshot files, and the changed ones that wait in `.klaus/snapshots` for someone to accept them."""

from __future__ import annotations

import hashlib
import os
import re
from contextlib import suppress
from threading import Lock

from klaus.core.files import RESERVED_ON_WINDOWS, write_atomically
from klaus.core.values import encode
from klaus.store.home import home_folder, make_home

FOLDER = "__snapshots__"


def _digest(text: str) -> str:
    return hashlib.sha256(encode(text)).hexdigest()[:32]


def _file_name(name: str) -> str:
    """Safe on every file system, and distinct for distinct names even where letter case is not."""
    if re.fullmatch(rf"(?!({RESERVED_ON_WINDOWS})$)[a-z0-9]+( [a-z0-9]+)*", name) and len(name) <= 80:
        return name.replace(" ", "-")
    words = "-".join(re.findall(r"[^\W_]+", name.lower()))
    return f"{words[:40]}_{_digest(name)[:6]}"


def _stem(file: str) -> str:
    return os.path.splitext(os.path.basename(file))[0]


def _proposed(file: str) -> str:
    return os.path.join(home_folder(), "snapshots", _digest(os.path.realpath(file)))


def _write(file: str, text: str) -> None:
    os.makedirs(os.path.dirname(file) or ".", exist_ok=True)
    write_atomically(file, encode(text))


def _read(file: str) -> str | None:
    try:
        with open(file, encoding="utf-8-sig", errors="replace", newline="") as stream:
            return stream.read()
    except FileNotFoundError:
        return None


class SnapshotFiles:
    """The snapshots of one run."""

    def __init__(self, *, updates: bool, proposes: bool, data_file: str | None) -> None:
        self.updates = updates
        self._proposes = proposes
        self._data_file = data_file
        self._lock = Lock()
        self.written: list[str] = []
        # The text that each file is known to match in this run.
        self._matched: dict[str, str] = {}

    def file_for(self, flow_file: str, step_name: str, iteration: int | None, extension: str) -> str:
        row = f".{_stem(self._data_file)}-{iteration}" if iteration and self._data_file else ""
        name = _file_name(step_name) + row + extension
        return os.path.join(os.path.dirname(flow_file), FOLDER, _stem(flow_file), name)

    def read(self, file: str) -> str | None:
        return _read(file)

    def keep(self, file: str, text: str) -> None:
        """The file matches this text, so no later step of the run may replace it."""
        if self.updates:
            self._matched.setdefault(os.path.realpath(file), text)

    def update(self, file: str, text: str) -> str:
        """Gives the text that the file stands for: this one, unless the run has settled on another."""
        with self._lock:
            key = os.path.realpath(file)
            if key not in self._matched:
                _write(file, text)
                self._matched[key] = text
                self.written.append(file)
            return self._matched[key]

    def propose(self, file: str, text: str) -> str | None:
        """Keeps the text for `accept`, and gives its digest. The run's verdict does not depend on this."""
        with suppress(OSError):
            if self._proposes:
                make_home()
                _write(_proposed(file), text)
                return _digest(text)
        return None


def accept(file: str, digest: str) -> bool:
    """Makes a proposed text the snapshot. False if it is gone, or a later run has proposed another."""
    text = _read(_proposed(file))
    if text is None or _digest(text) != digest:
        return False
    _write(file, text)
    os.unlink(_proposed(file))
    return True
