"""What a check found, as data. Its message is written last, from fields that have been masked, and is never read."""

from __future__ import annotations

from klaus.core.values import MISSING, SCALAR_WRITERS, quoted, to_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import TypedDict

    from klaus.core.values import Json

    Wording = Callable[["Outcome"], str]
    # Takes a value, and the names that it went by.
    Mask = Callable[[Json, Sequence[str]], Json]

    class StoredDifference(TypedDict, total=False):
        path: str
        expected: Json
        actual: Json

    class StoredOutcome(TypedDict, total=False):
        """An outcome in history and in reports. Only a failure has the keys after `message`."""

        ok: bool
        kind: str
        expected: Json
        actual: Json
        message: str
        subject: str
        # The message with the subject's short name, where that differs.
        brief: str
        location: str
        item: int
        proposal: dict[str, str]
        differences: list[StoredDifference]


# A message shows this much of a value. The outcome's fields have all of it.
LONGEST_SHOWN = 500
CUT_MARK = "...(truncated)"


class Subject:
    """What was checked. `names` are those of the header, members or elements that hold the value, for masking."""

    __slots__ = ("label", "names", "short")

    def __init__(self, label: str, short: str = "", names: Sequence[str] = ()) -> None:
        self.label = label
        self.short = short or label
        self.names = names


NO_SUBJECT = Subject("")


class Difference:
    """A smallest part in which two values differ. `name` is the last member's name on the way to it."""

    __slots__ = ("actual", "expected", "name", "path")

    def __init__(self, path: str, name: str, expected: Json, actual: Json) -> None:
        self.path = path
        self.name = name
        self.expected = expected
        self.actual = actual

    def masked(self, mask: Mask) -> Difference:
        return Difference(self.path, self.name, mask(self.expected, [self.name]), mask(self.actual, [self.name]))

    def stored(self) -> StoredDifference:
        stored: StoredDifference = {"path": self.path}
        if self.expected is not MISSING:
            stored["expected"] = self.expected
        if self.actual is not MISSING:
            stored["actual"] = self.actual
        return stored


class Outcome:
    """`wording` may show the outcome's own fields, and no other value that came from a flow or a server."""

    # The "file:line" of a check that failed.
    place: str | None = None
    differences: Sequence[Difference] = ()
    evidence: Json = MISSING
    evidence_names: Sequence[str] = ()
    # The position in a stream of the item at fault.
    item: int | None = None
    # The `file` of a snapshot, and the `digest` of the text that could take its place.
    proposal: dict[str, str] | None = None

    def __init__(
        self,
        ok: bool,
        kind: str,
        wording: Wording,
        subject: Subject = NO_SUBJECT,
        expected: Json = MISSING,
        actual: Json = MISSING,
    ) -> None:
        self.ok = ok
        self.kind = kind
        self.wording = wording
        self.subject = subject
        self.expected = expected
        self.actual = actual
        # The gate keeps `stored_json` here if it needs no masking but for known secrets. Many steps may share a pass.
        self.cleared_json = ""

    def at(self, place: str | None) -> Outcome:
        self.place = place
        return self

    def showing(self, evidence: Json, names: Sequence[str] = ()) -> Outcome:
        """Gives the message a further value to show. It is masked like the others, and not stored."""
        self.evidence, self.evidence_names = evidence, names
        return self

    def masked(self, mask: Mask) -> Outcome:
        masked = self._about(self.subject)
        masked.expected = mask(self.expected, self.subject.names)
        masked.actual = mask(self.actual, self.subject.names)
        masked.evidence = mask(self.evidence, self.evidence_names)
        masked.differences = [each.masked(mask) for each in self.differences]
        return masked

    def stored(self) -> StoredOutcome:
        stored: StoredOutcome = {"ok": self.ok, "kind": self.kind}
        if self.expected is not MISSING:
            stored["expected"] = self.expected
        if self.actual is not MISSING:
            stored["actual"] = self.actual
        stored["message"] = self.wording(self)
        if self.ok:
            return stored
        if self.subject.short:
            stored["subject"] = self.subject.short
        if self.subject.short != self.subject.label:
            stored["brief"] = self.wording(self._about(Subject(self.subject.short)))
        if self.place:
            stored["location"] = self.place
        if self.item is not None:
            stored["item"] = self.item
        if self.proposal:
            stored["proposal"] = self.proposal
        if self.differences:
            stored["differences"] = [each.stored() for each in self.differences]
        return stored

    def stored_json(self) -> str:
        """`stored` as JSON text. Most outcomes are passes on two scalars, which take half the time this way."""
        expected, actual = SCALAR_WRITERS.get(type(self.expected)), SCALAR_WRITERS.get(type(self.actual))
        if not (self.ok and expected and actual):
            return to_json(self.stored())
        values = f'"expected":{expected(self.expected)},"actual":{actual(self.actual)}'
        return f'{{"ok":true,"kind":"{self.kind}",{values},"message":{quoted(self.wording(self))}}}'

    def _about(self, subject: Subject) -> Outcome:
        copy = Outcome(self.ok, self.kind, self.wording, subject, self.expected, self.actual).at(self.place)
        copy.differences, copy.evidence, copy.item = self.differences, self.evidence, self.item
        copy.proposal = self.proposal
        return copy


def failure(kind: str, sentence: str, expected: Json = MISSING, actual: Json = MISSING) -> Outcome:
    """For a message that shows no value."""
    return Outcome(False, kind, lambda _: sentence, NO_SUBJECT, expected, actual)


def cut(text: str, limit: int = LONGEST_SHOWN) -> str:
    return text if len(text) <= limit else text[:limit] + CUT_MARK


def show(value: Json) -> str:
    """A value for a message."""
    return "undefined" if value is MISSING else cut(to_json(value))
