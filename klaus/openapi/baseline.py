"""A file of the breaches and findings that a team has accepted, so that only new ones fail a run."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NamedTuple

from klaus.core.errors import LoadError
from klaus.core.files import write_atomically
from klaus.core.values import encode
from klaus.yaml.document import read_document
from klaus.yaml.writer import dump_yaml

if TYPE_CHECKING:
    from collections.abc import Callable

    from klaus.core.values import JsonObject

VERSION = 1
CONTRACT = "contract"
_HEADING = (
    "# Breaches and findings that do not fail a run. --update-baseline rewrites this file, and keeps `note` keys.\n"
)
_MOST_STALE_LISTED = 10


class Flaw(NamedTuple):
    """Something that is wrong with an operation, in words that stay the same from run to run."""

    kind: str
    operation: str
    what: str

    @property
    def key(self) -> tuple[str, ...]:
        """A breach names its place in the document, so it is the same one whichever operation shows it."""
        return (self.kind, self.what) if self.kind == CONTRACT else self


class Baseline:
    """Raises LoadError. With `is_updating`, everything is accepted, and `settle` writes it down."""

    def __init__(self, file: str, is_updating: bool) -> None:
        self.file = file
        self.is_updating = is_updating
        self.met: set[Flaw] = set()
        self._entries = {} if is_updating and not os.path.lexists(file) else _read(file)
        self._keys = {flaw.key for flaw in self._entries}

    def lists(self, flaw: Flaw) -> bool:
        return flaw.key in self._keys

    def accepts(self, flaw: Flaw) -> bool:
        """Also notes that the run has met it."""
        self.met.add(flaw)
        return self.is_updating or self.lists(flaw)

    def settle(self, was_tried: Callable[[Flaw], bool]) -> list[str]:
        """What to tell the user. An entry is stale only if the run tried what would have shown it."""
        met = {flaw.key: flaw for flaw in sorted(self.met, reverse=True)}
        stale = [flaw for flaw in self._entries if flaw.key not in met and was_tried(flaw)]
        if self.is_updating:
            return [self._rewrite([flaw for flaw in met.values() if not self.lists(flaw)], stale)]
        lines = [f"{self.file}: stale entry, no longer seen: {flaw.operation}: {flaw.what}" for flaw in stale]
        if len(lines) > _MOST_STALE_LISTED:
            lines[_MOST_STALE_LISTED:] = [f"{self.file}: {len(lines) - _MOST_STALE_LISTED} more entries are stale"]
        return lines

    def _rewrite(self, new: list[Flaw], stale: list[Flaw]) -> str:
        entries = {flaw: entry for flaw, entry in self._entries.items() if flaw not in stale}
        entries.update({flaw: flaw._asdict() for flaw in new})
        text = dump_yaml({"version": VERSION, "accepted": [entries[flaw] for flaw in sorted(entries)]})
        os.makedirs(os.path.dirname(self.file) or ".", exist_ok=True)
        write_atomically(self.file, encode(_HEADING + text))
        return f"{self.file} was rewritten: {len(entries)} accepted, {len(new)} of them new; {len(stale)} stale removed"


def _read(file: str) -> dict[Flaw, JsonObject]:
    document = read_document(file)
    top = document.value
    if not isinstance(top, dict) or not isinstance(top.get("accepted"), list):
        raise LoadError(document.problem((), 'not a baseline: it needs "version" and an "accepted" list'))
    if top.get("version") != VERSION:
        raise LoadError(document.problem((), f"this klaus reads baselines of version {VERSION} only"))
    entries = {}
    for index, entry in enumerate(top["accepted"]):
        if not isinstance(entry, dict) or not all(isinstance(entry.get(key), str) for key in Flaw._fields):
            raise LoadError(document.problem(("accepted", index), 'an entry needs "kind", "operation" and "what"'))
        entries[Flaw(*(entry[key] for key in Flaw._fields))] = entry
    return entries
