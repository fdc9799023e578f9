"""The `if` of a step: comparisons of text, joined by `and` and `or`."""

from __future__ import annotations

import re

from klaus.core.errors import ExpressionError, StepError, did_you_mean
from klaus.core.results import STATUSES
from klaus.core.values import to_text
from klaus.lang.template import Template, render

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Protocol

    from klaus.core.values import Json
    from klaus.lang.template import Variables

    class CapturingVariables(Variables, Protocol):
        def captured(self, name: str) -> Json:
            """Raises StepError for a name that is no capture."""


_FORM = "expected steps.NAME.status, captures.NAME or vars.NAME, then == or !=, then a value"
_ONE_VALUE = "expected one value after the operator, in quotes if it has spaces"
_PLACEHOLDER = r"\{\{[^{}]*\}\}"
_LEFT_SIDE = re.compile(rf"((?:{_PLACEHOLDER}|.)+?)([=!]=)\s*", re.DOTALL)
_VALUE = re.compile(rf""""((?:{_PLACEHOLDER}|[^"])*)"|'((?:{_PLACEHOLDER}|[^'])*)'|(?!["'=])((?:{_PLACEHOLDER}|\S)+)""")
_JOINT = re.compile(r"\s+(and|or)\s+|\s*\Z")


class _Comparison:
    """Its left side is the status of `step`, the value of `capture`, or else the text of `left`."""

    def __init__(self, wants_equal: bool, right: Template | str) -> None:
        self.step = ""
        self.capture = ""
        self.left: Template | str = ""
        self.wants_equal = wants_equal
        self.right = right

    def holds(self, statuses: Mapping[str, str], variables: CapturingVariables, compared: list[Json]) -> bool:
        right = render(self.right, variables)
        if self.step:
            if self.step not in statuses:
                known = ", ".join(statuses) or "none"
                raise StepError(f'unknown step "{self.step}" in condition (available steps: {known})')
            if right not in STATUSES:
                raise StepError(f"invalid condition: {_not_a_status(right)}")
            return bool(statuses[self.step] == right) == self.wants_equal
        left = variables.captured(self.capture) if self.capture else render(self.left, variables)
        compared.append(left)
        if isinstance(self.right, Template):
            compared.append(right)
        return bool(to_text(left) == right) == self.wants_equal


class Condition:
    def __init__(self, source: str, compile_text: Callable[[str], Template | str]) -> None:
        self.source = source
        self._compile_text = compile_text
        # `and` binds tighter than `or`, so the condition holds if all of one group does.
        self._groups: list[list[_Comparison]] = [[]]
        position = 0
        while True:
            position = self._read_comparison(position)
            joint = _JOINT.match(source, position)
            if not joint:
                raise self._invalid(_ONE_VALUE)
            if not joint[1]:
                break
            if joint[1] == "or":
                self._groups.append([])
            position = joint.end()

    def _read_comparison(self, position: int) -> int:
        """Gives the position after it."""
        start = _LEFT_SIDE.match(self.source, position)
        if not start:
            raise self._invalid(_FORM)
        value = _VALUE.match(self.source, start.end())
        if not value:
            raise self._invalid(_ONE_VALUE)
        if re.match(r"\s*(?:&&|\|\|)", self.source[value.end() :]) or re.search(r"&&|\|\|", value[3] or ""):
            raise self._invalid("join comparisons with `and` or `or`; put a value that has && or || in quotes")
        if named := re.fullmatch(r"(?:vars|captures)\.(.+)", value[3] or ""):
            raise self._invalid(f"the right side is a text; for the variable's value, write {{{{{named[1]}}}}}")
        comparison = _Comparison(start[2] == "==", self._compile_text(value[value.lastindex or 0]))
        self._read_left_side(start[1].strip(), comparison)
        self._groups[-1].append(comparison)
        return value.end()

    def _read_left_side(self, text: str, comparison: _Comparison) -> None:
        named = re.fullmatch(r"steps\.(.+)\.status|captures\.(.+)|vars\.([^{}|]+)", text)
        template = re.fullmatch(rf"""(["']?)({_PLACEHOLDER})\1""", text)
        if template:
            comparison.left = self._compile_text(template[2])
        elif not named or re.search(r"\s(?:and|or)\s+(?:steps|captures|vars)\.", text):
            raise self._invalid(_FORM)
        elif named[3]:
            comparison.left = self._compile_text("{{" + named[3] + "}}")
        else:
            comparison.step, comparison.capture = named[1] or "", named[2] or ""
        if comparison.step and isinstance(comparison.right, str) and comparison.right not in STATUSES:
            raise self._invalid(_not_a_status(comparison.right))

    def _invalid(self, reason: str) -> ExpressionError:
        return ExpressionError(f'invalid condition expression: "{self.source}" ({reason})')

    def evaluate(self, statuses: Mapping[str, str], variables: CapturingVariables) -> tuple[bool, list[Json]]:
        """Whether it holds, and the variables' values that decided that. It stops as soon as the answer is known."""
        compared: list[Json] = []
        holds = any(all(each.holds(statuses, variables, compared) for each in group) for group in self._groups)
        return holds, compared


def _not_a_status(text: str) -> str:
    return f"a status is one of {', '.join(STATUSES)}{did_you_mean(text, STATUSES)}"
