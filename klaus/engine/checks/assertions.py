"""Assertion results, and their wording."""

from __future__ import annotations

from itertools import islice

from klaus.core.values import MISSING, to_json
from klaus.lang.matchers import MATCHERS, as_written, differences, passes, satisfies

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from klaus.core.values import Json
    from klaus.lang.matchers import Entry, Matcher

    # {ok, kind, expected?, actual?, message}, and on a failure also location and differences.
    Assertion = dict[str, Any]

# The response is stored beside its assertions, so a pass need not hold a second copy of a large part of it.
_LONGEST_IN_A_PASS = 2000
_MOST_DIFFERENCES = 10
_COMPILED_OPERANDS = ("regex", "entry", "length")
_WITH_PLAIN_TEXT = ("contains", "regex")


def result(ok: bool, kind: str, expected: Json, actual: Json, message: str) -> Assertion:
    if actual is MISSING:
        return {"ok": ok, "kind": kind, "expected": expected, "message": message}
    return {"ok": ok, "kind": kind, "expected": expected, "actual": actual, "message": message}


def failure(kind: str, message: str) -> Assertion:
    return {"ok": False, "kind": kind, "message": message}


def compared(kind: str, subject: str, expected: Json, actual: Json) -> Assertion:
    """For a plain value that must equal another."""
    if expected == actual:
        return result(True, kind, expected, actual, f"{subject} is {show(actual)}")
    return result(False, kind, expected, actual, f"expected {subject} {show(expected)} but got {show(actual)}")


def show(value: Json) -> str:
    return "undefined" if value is MISSING else to_json(value)


def match(prefix: str, subject: str, actual: Json, entry: Entry) -> list[Assertion]:
    """A result for each matcher of the entry."""
    results = []
    for name, operand in entry.items():
        matcher = MATCHERS.get(name)
        if not matcher:
            continue
        expected = as_written(operand) if matcher.operand in _COMPILED_OPERANDS else operand
        shown = matcher.shown(actual) if matcher.shown else actual
        outcome = {"ok": True, "kind": f"{prefix}.{name}", "expected": expected, "actual": shown}
        if not passes(matcher, actual, entry):
            _explain(outcome, matcher, subject, actual, entry)
        elif name == "equals":
            outcome["message"] = f"{subject} {matcher.does}"
        else:
            outcome["message"] = f"{subject} {matcher.does.format(_operand(name, expected))}"
            if len(shown) > _LONGEST_IN_A_PASS if type(shown) is str else isinstance(shown, (dict, list)):
                del outcome["actual"]
        results.append(outcome)
    return results


def _explain(outcome: Assertion, matcher: Matcher, subject: str, actual: Json, entry: Entry) -> None:
    name = matcher.name
    got = f'"{outcome["actual"]}"' if name in _WITH_PLAIN_TEXT else show(outcome["actual"])
    if name == "each" and type(actual) is list:
        outcome["actual"], got = _first_offender(actual, entry["each"])
    if outcome["actual"] is MISSING:
        del outcome["actual"]
    should = matcher.should.format(_operand(name, outcome["expected"]))
    outcome.update(ok=False, message=f"{subject}: expected {should} but got {got}")
    if name in ("equals", "subset") and isinstance(actual, (dict, list)):
        _add_differences(outcome, actual, entry, name)


def _operand(name: str, expected: Json) -> str:
    return f'"{expected}"' if name == "contains" else f"/{expected}/" if name == "regex" else to_json(expected)


def _first_offender(items: list[Json], entry: Entry) -> tuple[Json, str]:
    for index, item in enumerate(items):
        if not satisfies(item, entry):
            return item, f"{to_json(item)} at index {index}"
    return items, "an empty list"


def _add_differences(failed: Assertion, actual: Json, entry: Entry, name: str) -> None:
    root = entry["path"].text if "path" in entry else "$"
    found = islice(differences(actual, entry[name], name == "subset", root), _MOST_DIFFERENCES)
    listed = [
        {key: value for key, value in zip(("path", "expected", "actual"), each) if value is not MISSING}
        for each in found
        if each[0] != root
    ]
    if listed:
        failed["differences"] = listed
        head, _, rest = failed["message"].partition(": expected ")
        failed["message"] = f"{head} (differs at {', '.join(each['path'] for each in listed)}): expected {rest}"


def written(entry: Entry) -> str:
    return to_json(as_written({key: value for key, value in entry.items() if key != "description"}))
