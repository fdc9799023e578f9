"""Runs checks. Each row of the table in flow/format/assertions.py names its function in this package."""

from __future__ import annotations

import sys
from functools import cache

from klaus.flow.format.assertions import CHECK_KINDS
from klaus.flow.model import locate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from klaus.core.outcomes import Outcome
    from klaus.engine.exchange import Exchange
    from klaus.flow.model import Check
    from klaus.lang.template import Variables

    # Checks, each with its rendered operand.
    Bound = Sequence[tuple[Check, Any]]
    # Those of a step's `assert`, `failIf` and `until`, without the late ones, which wait for its own captures.
    Checks = tuple[Bound, Bound, Bound]
    Judge = Callable[[Any, Exchange], Sequence[Outcome]]

_MOST_JUDGES = 1024
# Each is kept with its operand, so that no other object can get that id.
_judges: dict[tuple[str, int], tuple[Judge, object]] = {}


def bind(checks: Sequence[Check], variables: Variables, late: bool = False) -> Bound:
    """Either those that wait for the step's own captures, or the others."""
    bound = []
    for check in checks:
        if check.is_late is late:
            bound.append((check, check.operand.render(variables) if check.is_dynamic else check.operand))
    return bound


def judge_for(check: Check) -> Judge:
    """The entries that a suite repeats are one object, and share a judge."""
    known = _judges.get(identity := (check.key, id(check.operand)))
    if known is None:
        if len(_judges) >= _MOST_JUDGES:
            _judges.clear()
        function = function_of(check.key)
        judge = function(check.operand) if CHECK_KINDS[check.key].makes_judge else function
        known = _judges[identity] = (judge, check.operand)
    check.judge = known[0]
    return known[0]


@cache
def function_of(key: str) -> Callable[..., Any]:
    """A run loads only the modules of the kinds that it uses."""
    module, _, function = f"klaus.engine.checks.{CHECK_KINDS[key].judge}".rpartition(".")
    __import__(module)
    found: Callable[..., Any] = getattr(sys.modules[module], function)
    return found


def place_failure(failed: Outcome, check: Check) -> None:
    """At the line of the matcher where there is one, and otherwise of the check."""
    failed.place = locate(check.document, (*check.path, failed.kind.rpartition(".")[2]))
