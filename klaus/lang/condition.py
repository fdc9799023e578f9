"""The `if` of a step: one comparison, as text."""

from __future__ import annotations

import re

from klaus.core.errors import ExpressionError, StepError, did_you_mean
from klaus.core.results import STATUSES
from klaus.core.values import to_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from klaus.core.values import Json

_FORM = "expected steps.NAME.status or captures.NAME, then == or !=, then a value"


class Condition:
    def __init__(self, source: str) -> None:
        self.source = source
        operator = re.search("[=!]=", source)
        if not operator:
            raise self._invalid(_FORM)
        self._wants_equal = operator[0] == "=="
        self._literal = self._read_literal(source[operator.end() :].strip())
        subject = re.fullmatch(r"steps\.(.+)\.status|captures\.(.+)", source[: operator.start()].strip())
        if not subject:
            raise self._invalid(_FORM)
        self._step, self.capture = subject.groups()
        if self._step and self._literal not in STATUSES:
            statuses = ", ".join(STATUSES)
            raise self._invalid(f"a status is one of {statuses}{did_you_mean(self._literal, STATUSES)}")

    def _read_literal(self, text: str) -> str:
        literal = re.fullmatch(r""""([^"]*)"|'([^']*)'|([^\s"'=]\S*)""", text)
        if not literal:
            raise self._invalid("expected one value after the operator, in quotes if it has spaces")
        if literal[3] and re.search(r"\{\{|&&|\|\|", text):
            raise self._invalid("it takes one comparison and no templates; put a value that has these signs in quotes")
        return literal[literal.lastindex or 0]

    def _invalid(self, reason: str) -> ExpressionError:
        return ExpressionError(f'invalid condition expression: "{self.source}" ({reason})')

    def holds(self, statuses: Mapping[str, str], captures: Mapping[str, Json]) -> bool:
        kind, name, known = ("step", self._step, statuses) if self._step else ("capture", self.capture, captures)
        if name not in known:
            raise StepError(f'unknown {kind} "{name}" in condition (available {kind}s: {", ".join(known) or "none"})')
        return (to_text(known[name]) == self._literal) == self._wants_equal
