"""Compares a body with its stored snapshot, or stores it."""

from __future__ import annotations

from klaus.core.errors import StepError
from klaus.core.outcomes import Outcome, Subject
from klaus.core.values import MISSING
from klaus.engine.checks.matching import differing
from klaus.engine.checks.snapshots.forms import JsonForm, TextForm
from klaus.engine.query import whole_text
from klaus.lang.selection import UnreadableError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Protocol, TypedDict

    from klaus.core.wire import Response
    from klaus.engine.exchange import Exchange
    from klaus.lang.selection import ValueSelector

    class SnapshotBlock(TypedDict, total=False):
        ignore: Sequence[ValueSelector]
        file: str

    class SnapshotStore(Protocol):
        """store/snapshots.py describes these."""

        updates: bool

        def file_for(self, flow_file: str, step_name: str, iteration: int | None, extension: str) -> str: ...
        def read(self, file: str) -> str | None: ...
        def keep(self, file: str, text: str) -> None: ...
        def update(self, file: str, text: str) -> str: ...
        def propose(self, file: str, text: str) -> str | None: ...


_ACCEPT = "run with --update-snapshots"


def judge(block: SnapshotBlock, exchange: Exchange) -> list[Outcome]:
    """It comes after the step's other checks and its captures, so it knows their verdict and their secrets."""
    turn, response = exchange.turn, exchange.answer
    flow_run, store = turn.frame.session.result, turn.frame.session.settings.snapshots
    assert store
    try:
        form = _form_of(response)(block.get("ignore", ()))
        current = form.of(response, turn.scope.secrets)
    except UnreadableError as error:
        return [_outcome(False, Subject("snapshot"), f": {error}")]
    file = block.get("file") or store.file_for(flow_run.file, turn.name, flow_run.iteration, form.extension)
    try:
        outcome = _compared(form, store.read(file), current, file)
        if outcome.ok:
            store.keep(file, current)
        # What a failed step got is no model for later runs.
        if outcome.ok or not exchange.is_sound:
            return [outcome]
        if store.updates:
            return [_updated(form, store.update(file, current), current, file)]
    except OSError as error:
        raise StepError(f"cannot use the snapshot {file}: {error.strerror}") from None
    if digest := store.propose(file, current):
        outcome.proposal = {"file": file, "digest": digest}
    return [outcome]


def _form_of(response: Response) -> type[TextForm]:
    text = whole_text(response)
    if response.json is not MISSING:
        return JsonForm
    if text.strip() and response.media_type.endswith(("/xml", "+xml")):
        from klaus.engine.checks.snapshots.xml_form import XmlForm

        return XmlForm
    if "\0" in text or text.count("\ufffd") > response.content.count("\ufffd".encode()):
        raise UnreadableError("the body is not text; compare it with bodyBytes")
    return TextForm


def _compared(form: TextForm, stored: str | None, current: str, file: str) -> Outcome:
    subject = Subject(f"snapshot {file}")
    if stored is None:
        return _outcome(False, subject, f" does not exist; {_ACCEPT} to store this {form.name} body")
    try:
        found = form.compare(stored, current)
    except (ValueError, UnreadableError):
        return _outcome(False, subject, f" is not {form.name}, as the body is; {_ACCEPT} to replace it")
    outcome = _outcome(not found, subject, f": the body has changed; {_ACCEPT} to accept it" if found else " matches")
    outcome.differences = found
    return outcome


def _updated(form: TextForm, kept: str, current: str, file: str) -> Outcome:
    """`kept` is another text if an earlier step or row of this run has written the file."""
    subject = Subject(f"snapshot {file}")
    if kept == current or _compared(form, kept, current, file).ok:
        return _outcome(True, subject, " was written")
    return _outcome(False, subject, ": this run has already stored another body there; give each its own file")


def _outcome(ok: bool, subject: Subject, finding: str) -> Outcome:
    return Outcome(ok, "snapshot", lambda outcome: f"{subject.label}{differing(outcome)}{finding}", subject)
