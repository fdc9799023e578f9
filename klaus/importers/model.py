"""What every importer fills in. All text in a request is a klaus template by the time it is stored here."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from klaus.secrets.source import PLACEHOLDER as PLACEHOLDER_PATTERN

if TYPE_CHECKING:
    from klaus.core.values import JsonObject

PLACEHOLDER = re.compile(f"({PLACEHOLDER_PATTERN})")
NO_TIMEOUT = {"timeoutMs": 3_600_000}
"""For the flow of a tool that waits for ever. A flow needs some deadline, and no test waits an hour for an answer."""


class UntranslatableError(Exception):
    """A flow cannot say this. The message is the reason that the user reads."""


class Note(NamedTuple):
    """Something in the source that the flow does not do, or does differently."""

    place: str
    reason: str
    source: str = ""


@dataclass
class ImportedStep:
    """A step without a request is written as its notes alone."""

    name: str
    place: str
    description: str = ""
    request: JsonObject = field(default_factory=dict)
    capture: JsonObject = field(default_factory=dict)
    asserts: JsonObject = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    def abandon(self, reason: str, source: str = "") -> None:
        self.request, self.capture, self.asserts = {}, {}, {}
        self.notes.append(Note(self.place, f"the request is left out: {reason}", source))


@dataclass
class ImportedFlow:
    name: str
    description: str = ""
    env: str = ""
    vars: JsonObject = field(default_factory=dict)
    cookies: bool = False
    defaults: JsonObject = field(default_factory=dict)
    goes_on_after_failure: bool = True
    steps: list[ImportedStep] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    undefined: list[str] = field(default_factory=list)
    """Variables that the steps read and that neither the flow nor its source defines."""
    is_from_this_machine: bool = False
    """The files that its requests send can then be named by their paths."""
    _noted: set[Note] = field(default_factory=set)

    def add_step(self, name: str, place: str) -> ImportedStep:
        self.steps.append(ImportedStep(" ".join(name.split()), place))
        return self.steps[-1]

    def note(self, reason: str, source: str = "", place: str = "") -> None:
        """About the latest step. A script that many requests inherit is noted once."""
        note = Note(place or (self.steps[-1].place if self.steps else self.name), reason, source)
        if note not in self._noted:
            self._noted.add(note)
            (self.steps[-1].notes if self.steps else self.notes).append(note)

    def all_notes(self) -> list[Note]:
        return [*self.notes, *(note for step in self.steps for note in step.notes)]


class ImportedEnvironment(NamedTuple):
    name: str
    values: dict[str, str]
    notes: list[Note]


def placeholder(expression: str) -> str:
    return "{{" + expression + "}}"


def with_filter(template: str, call: str) -> str:
    """For a template that is a single placeholder."""
    return f"{template[:-2]} | {call}}}}}"


def variables_in(template: str) -> list[str]:
    starts = (text[2:-2].partition("|")[0].strip() for text in PLACEHOLDER.findall(template))
    return [name for name in starts if not name.startswith("'")]


class Names:
    """Hands out each name once; a repeat gets a number."""

    def __init__(self, separator: str) -> None:
        self._separator = separator
        self._uses: dict[str, int] = {}

    def unique(self, name: str) -> str:
        candidate = name
        while candidate in self._uses:
            self._uses[name] += 1
            candidate = f"{name}{self._separator}{self._uses[name]}"
        self._uses[candidate] = 1
        return candidate
