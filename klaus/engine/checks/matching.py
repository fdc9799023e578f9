"""Outcomes that several kinds of check share: of an entry's matchers, and of plain comparisons."""

from __future__ import annotations

from functools import cache, lru_cache

from klaus.core.outcomes import Outcome, Subject, show
from klaus.core.values import MISSING, to_text
from klaus.lang.comparison import differences
from klaus.lang.matchers import MATCHERS, TEXT, as_written, in_quotes, names_within
from klaus.lang.selection import FilterError, Matches, UnreadableError, filtered, selector_key, selector_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from typing import Any

    from klaus.core.outcomes import Wording
    from klaus.core.values import Json
    from klaus.lang.matchers import Matcher
    from klaus.lang.selection import Entry, ValueSelector

# The response is stored beside its outcomes, so a pass need not hold a second copy of a large part of it.
_LONGEST_IN_A_PASS = 2000
_SCALARS = frozenset((str, int, bool))
_LONGEST_REMEMBERED = 200
_COMPILED_OPERANDS = frozenset(("regex", "entry", "entries", "length"))


@lru_cache(maxsize=1024)
def subject_of(label: str, key: str = "", selector: ValueSelector | None = None, name: str = "") -> Subject:
    """`key` is the selector's, and `name` that of the header or variable that holds the value."""
    names = [name] if name else []
    if selector is None:
        return Subject(label, names=names)
    # Only the body has a short name, as in `body $.id`.
    short = f"{label} {selector.source}" if label == "body" else ""
    return Subject(f'{label} {key} "{selector.source}"', short, selector.names or names)


def selected_from(label: str, entry: Entry, name: str = "") -> Subject:
    key = "path" if "path" in entry else selector_key(entry)
    return subject_of(label, key, entry.get(key), name)


class Claim:
    """The matchers of an entry on one subject. Rows and pages judge it again and again, often on the same value."""

    __slots__ = ("_last_pass", "_matchers", "_prefix", "subject")

    def __init__(self, prefix: str, subject: Subject, keys: Iterable[str]) -> None:
        self.subject = subject
        self._prefix = prefix
        self._matchers = [(key, f"{prefix}.{key}", MATCHERS[key]) for key in keys if key in MATCHERS]
        # An entry, a value and their outcomes. A failure is not shared, as it is given a place.
        self._last_pass: tuple[Entry | None, Json, Sequence[Outcome]] = (None, None, ())

    def judge(self, selected: Json, entry: Entry) -> Sequence[Outcome]:
        """An outcome for each matcher, after the entry's `via`."""
        last_entry, last_value, last_outcomes = self._last_pass
        if entry is last_entry and type(selected) is type(last_value) and selected == last_value:
            return last_outcomes
        subject, value = self.subject, selected
        if "via" in entry:
            try:
                value = filtered(selected, entry)
            except UnreadableError as error:
                return [unfiltered(self._prefix, subject, entry, error)]
            subject = after_filters(subject, entry)
        outcomes = []
        is_worth_keeping = len(selected) < _LONGEST_REMEMBERED if type(selected) is str else type(selected) in _SCALARS
        for key, kind, matcher in self._matchers:
            outcome = _judged(kind, subject, matcher, entry[key], value, entry)  # type: ignore[literal-required]
            outcomes.append(outcome)
            if not outcome.ok:
                is_worth_keeping = False
        if is_worth_keeping and "via" not in entry:
            self._last_pass = (entry, selected, outcomes)
        return outcomes


def match(prefix: str, subject: Subject, selected: Json, entry: Entry) -> list[Outcome]:
    return list(Claim(prefix, subject, entry).judge(selected, entry))


def after_filters(subject: Subject, entry: Entry) -> Subject:
    if "via" not in entry:
        return subject
    via = entry["via"]
    return Subject(f"{subject.label} | {via.source}", f"{subject.short} | {via.source}", via.names(subject.names))


def unfiltered(prefix: str, subject: Subject, entry: Entry, error: UnreadableError) -> Outcome:
    """The entry's `via` could not apply, or needed one match where there were several."""
    subject = _with_inner_names(subject, entry)
    if not isinstance(error, FilterError):
        return Outcome(False, f"{prefix}.via", _because(str(error)), subject)
    reason = error.reason
    return Outcome(
        False,
        f"{prefix}.via",
        lambda outcome: f"{outcome.subject.label}: {reason} but got {show(outcome.actual)}",
        subject,
        actual=error.value,
    )


def unjudged(prefix: str, subject: Subject, entry: Mapping[str, Any], reason: str) -> list[Outcome]:
    """Every matcher of the entry fails, as there is nothing to select from."""
    subject = _with_inner_names(subject, entry)
    return [
        Outcome(False, f"{prefix}.{name}", _because(reason), subject, as_written(operand))
        for name, operand in entry.items()
        if name in MATCHERS
    ]


def _because(reason: str) -> Wording:
    return lambda outcome: f"{outcome.subject.label}: {reason}"


def _with_inner_names(subject: Subject, operand: object) -> Subject:
    return Subject(subject.label, subject.short, [*subject.names, *names_within(operand)])


def _judged(kind: str, subject: Subject, matcher: Matcher, operand: Any, selected: Json, entry: Entry) -> Outcome:
    expected = operand
    if matcher.operand in _COMPILED_OPERANDS:
        expected, subject = as_written(operand), _with_inner_names(subject, operand)
    try:
        actual = matcher.view(selected, entry) if type(selected) is Matches else selected
        ok = matcher.judge(actual, operand, entry)
    except UnreadableError as error:
        return Outcome(False, kind, _because(str(error)), subject, expected, list(selected))
    if ok and matcher.name == "equals":
        return Outcome(True, kind, _passed(matcher), subject, expected, actual)
    shown = _shown(matcher, actual)
    if matcher.shown and (shown is not actual or type(shown) is bool):
        # A fact about a credential, such as its length, is no secret.
        subject = Subject(subject.label, subject.short)
    if not ok:
        return _explained(Outcome(False, kind, _failed(matcher), subject, expected, shown), matcher, operand, entry)
    is_large = len(shown) > _LONGEST_IN_A_PASS if isinstance(shown, str) else isinstance(shown, (dict, list))
    if is_large:
        shown = MISSING
    return Outcome(True, kind, _passed(matcher), subject, expected, shown)


def _shown(matcher: Matcher, actual: Json) -> Json:
    if matcher.shown:
        return matcher.shown(actual)
    if matcher.takes is TEXT:
        return "" if actual is MISSING else to_text(actual)
    if type(actual) is Matches:
        return list(actual) or MISSING
    return actual


def _explained(failed: Outcome, matcher: Matcher, operand: Any, entry: Entry) -> Outcome:
    """Narrows a failure down to the item or the members at fault."""
    actual = failed.actual
    if matcher.offender and type(actual) is list:
        index = matcher.offender(actual, operand)
        if index is not None:
            failed.actual, failed.wording = actual[index], _failed(matcher, f" at index {index}")
    elif matcher.name in ("equals", "subset") and isinstance(actual, (dict, list)):
        selector = selector_of(entry)
        root = selector.source if selector and "via" not in entry else "$"
        failed.differences = differences(actual, operand, matcher.name == "subset", root)
    return failed


@cache
def _passed(matcher: Matcher) -> Wording:
    does, spell = matcher.does, matcher.spell
    if "{}" not in does:
        return lambda outcome: f"{outcome.subject.label} {does}"
    return lambda outcome: f"{outcome.subject.label} {does.format(spell(outcome.expected))}"


def _failed(matcher: Matcher, where: str = "") -> Wording:
    def wording(outcome: Outcome) -> str:
        got = in_quotes(outcome.actual) if matcher.name in ("contains", "regex") else show(outcome.actual)
        if matcher.name == "each" and outcome.actual == [] and not where:
            got = "an empty list"
        should = matcher.should.format(matcher.spell(outcome.expected))
        return f"{outcome.subject.label}{differing(outcome)}: expected {should} but got {got}{where}"

    return wording


def differing(outcome: Outcome) -> str:
    return f" (differs at {', '.join(each.path for each in outcome.differences)})" if outcome.differences else ""


def compared(kind: str, subject: Subject, expected: Json, actual: Json) -> Outcome:
    """For a plain value that must equal another."""
    return Outcome(expected == actual, kind, _comparison, subject, expected, actual)


def _comparison(outcome: Outcome) -> str:
    if outcome.ok:
        return f"{outcome.subject.label} is {show(outcome.actual)}"
    return f"expected {outcome.subject.label} {show(outcome.expected)} but got {show(outcome.actual)}"


def bounded(kind: str, subject: Subject, sign: str, limit: float, actual: float, unit: str = "") -> Outcome:
    """`sign` is ">=" or "<="."""

    def wording(outcome: Outcome) -> str:
        bound, got = f"{sign} {outcome.expected}{unit}", f"{outcome.actual}{unit}"
        label = outcome.subject.label
        return f"{label} {got} {bound}" if outcome.ok else f"expected {label} {bound} but got {got}"

    return Outcome(actual >= limit if sign == ">=" else actual <= limit, kind, wording, subject, limit, actual)
