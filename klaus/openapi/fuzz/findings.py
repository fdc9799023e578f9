"""Turns faults into findings: each is confirmed, grouped by cause and held against the baseline."""

from __future__ import annotations

from typing import TYPE_CHECKING

from klaus.openapi.baseline import CONTRACT
from klaus.openapi.fuzz.faults import SERVER_ERROR
from klaus.openapi.fuzz.reproduction import Reproduction

if TYPE_CHECKING:
    from klaus.openapi.baseline import Baseline, Flaw
    from klaus.openapi.fuzz.faults import Fault
    from klaus.openapi.fuzz.session import FuzzSession

_MOST_CONFIRMATIONS = 3


class Finding:
    def __init__(self, flaw: Flaw, title: str) -> None:
        self.flaw = flaw
        self.title = title
        # Empty if the baseline accepts it.
        self.file = ""
        self.count = 0
        # The operations that show it.
        self.operations: dict[str, None] = {}


class Findings:
    def __init__(self, baseline: Baseline | None) -> None:
        self._baseline = baseline
        self.confirmed: list[Finding] = []
        self.accepted: set[tuple[str, ...]] = set()
        # The titles of faults that no flow showed again, each as often as that was tried.
        self.unconfirmed: dict[tuple[object, ...], list[str]] = {}
        self._by_cause: dict[tuple[object, ...], Finding] = {}

    def look_into(self, session: FuzzSession) -> None:
        """The gravest first, in case time runs out."""
        state = session.state
        session.faults.sort(
            key=lambda fault: (not fault.is_final, fault.flaw.kind != SERVER_ERROR, fault.flaw.kind == CONTRACT)
        )
        while session.faults:
            fault = session.faults[0]
            is_accepted = self._baseline is not None and self._baseline.lists(fault.flaw)
            if not (is_accepted or fault.is_final or session.is_cleaning_up):
                state.stop_if_due()
            del session.faults[0]
            finding = None if is_accepted else self._known(fault)
            if is_accepted:
                self._accept(fault)
            elif finding or fault.is_final or state.may_confirm():
                if finding := finding or self._confirm(session, fault):
                    self._count(finding, fault)
            else:
                self.unconfirmed.setdefault(fault.causes[-1], [fault.title])

    def _known(self, fault: Fault) -> Finding | None:
        return next((self._by_cause[cause] for cause in fault.causes if cause in self._by_cause), None)

    def _confirm(self, session: FuzzSession, fault: Fault) -> Finding | None:
        key = fault.causes[0]
        tries = max(len(self.unconfirmed.get(cause, ())) for cause in fault.causes)
        if tries >= _MOST_CONFIRMATIONS:
            return None
        if not fault.is_final and not fault.call.used_records:
            # A list shows every record, and the flow must also fail once those of this run have gone.
            session.stock.clear()
        reproduction = Reproduction(session, fault)
        trial = reproduction.smallest()
        if trial is None:
            for cause in fault.causes:
                self.unconfirmed.setdefault(cause, []).append(fault.title if cause == key else "")
            return None
        if known := self._known(fault):
            return known
        finding = Finding(fault.flaw, reproduction.title)
        if not (self._baseline and self._baseline.is_updating):
            finding.file = trial.publish(fault.call.error if fault.is_final else "")
            self.confirmed.append(finding)
        return finding

    def _count(self, finding: Finding, fault: Fault) -> None:
        finding.count += 1
        finding.operations[fault.flaw.operation] = None
        for cause in fault.causes:
            self._by_cause.setdefault(cause, finding)
            self.unconfirmed.pop(cause, None)
        if self._baseline and self._baseline.is_updating:
            self._accept(fault)

    def _accept(self, fault: Fault) -> None:
        if self._baseline and self._baseline.accepts(fault.flaw):
            self.accepted.add(fault.flaw.key)
