"""Checks on the items of a stream. `noun` is "event" or "message"."""

from __future__ import annotations

from klaus.core.outcomes import Outcome, Subject, failure, show
from klaus.core.values import MISSING, to_text
from klaus.engine.checks.matching import after_filters, bounded, compared, match, selected_from, unfiltered, unjudged
from klaus.engine.query import query_item, query_items
from klaus.lang.matchers import MATCHERS, as_written, matchers_in, names_within, verdict
from klaus.lang.selection import Matches, UnreadableError, filtered, is_absent, only, selector_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from klaus.core.values import JsonObject
    from klaus.engine.exchange import Exchange, Item
    from klaus.lang.selection import Entry


def event_count(bounds: Mapping[str, int], exchange: Exchange) -> list[Outcome]:
    return _counted("eventCount", Subject("event count"), bounds, len(exchange.items or ()))


def message_count(bounds: Mapping[str, int], exchange: Exchange) -> list[Outcome]:
    return _counted("messageCount", Subject("message count"), bounds, len(exchange.items or ()))


def events(entry: Entry, exchange: Exchange) -> list[Outcome]:
    response = exchange.answer
    if not response.stream:
        return [failure("events", f"expected an event stream but got status {response.summary}")]
    items = exchange.items or []
    if response.request.protocol == "lines" and "path" in entry and ("count" in entry or entry.get("exists") is False):
        for position, item in enumerate(items):
            if item.json is MISSING:
                unread = failure("events", f"line {position + 1} is not JSON, so it may hold what the check looks for")
                unread.item = position
                return [unread]
    return _check_items("event", entry, items)


def messages(entry: Entry, exchange: Exchange) -> list[Outcome]:
    return _check_items("message", entry, exchange.items or [])


def close(entry: JsonObject, exchange: Exchange) -> list[Outcome]:
    frame = exchange.answer.stream and exchange.answer.stream.close_frame
    if not frame:
        return [failure("close.code", f"expected close code {entry['code']} but the peer did not close", entry["code"])]
    actual = dict(zip(("code", "reason"), frame))
    return [
        compared(f"close.{key}", Subject(f"close {key}"), entry[key], actual[key]) for key in actual if key in entry
    ]


def item_test(entry: Entry, *, is_strict: bool = False) -> Callable[[Item], bool]:
    """Whether an item meets the whole entry. One that a filter cannot apply to does not, or raises if `is_strict`."""
    matchers = list(matchers_in(entry))

    def test(item: Item) -> bool:
        if "event" in entry and not item.is_of(entry):
            return False
        try:
            found = query_item(item, entry)
            if "via" in entry:
                found = filtered(found, entry)
            if len(matchers) == 1 and type(found) is not Matches:
                matcher, operand = matchers[0]
                return bool(matcher.judge(found, operand, entry))
            return bool(verdict(found, entry)) if matchers else not is_absent(found)
        except UnreadableError:
            if is_strict:
                raise
            return False

    return test


def awaited(kind: str, entry: Entry, ok: bool, sentence: str) -> Outcome:
    """For `until` and `expect`. The sentence has a `{}` for the entry."""
    before, _, after = sentence.partition("{}")
    outcome = Outcome(ok, kind, lambda masked: before + show(masked.evidence) + after)
    written = as_written({key: value for key, value in entry.items() if key not in ("description", "count")})
    return outcome.showing(written, names_within(entry))


def _counted(prefix: str, subject: Subject, bounds: Mapping[str, int], count: int) -> list[Outcome]:
    outcomes = [compared(f"{prefix}.equals", subject, bounds["equals"], count)] if "equals" in bounds else []
    for name, sign in (("min", ">="), ("max", "<=")):
        if name in bounds:
            outcomes.append(bounded(f"{prefix}.{name}", subject, sign, bounds[name], count))
    return outcomes


def _check_items(noun: str, entry: Entry, items: list[Item]) -> list[Outcome]:
    label = f'"{entry["event"]}" {noun}' if "event" in entry else noun
    if "count" not in entry and MATCHERS.keys().isdisjoint(entry):
        entry = {**entry, "exists": True}
    try:
        if "count" in entry:
            return _count_items(noun, entry, items)
        if "join" in entry:
            texts = [to_text(only(value)) for _, value in query_items(items, entry)]
            joined = entry["join"].join(texts) if texts else MISSING
            return match(noun, selected_from(f"joined {label}s", entry), joined, entry)
        if "index" in entry:
            return _one_item(noun, selected_from(f"{label}[{entry['index']}]", entry), entry, items)
        return _any_item(noun, after_filters(selected_from(f"any {label}", entry), entry), entry, items)
    except UnreadableError as error:
        return [unfiltered(noun, selected_from(label, entry), entry, error)]


def _count_items(noun: str, entry: Entry, items: list[Item]) -> list[Outcome]:
    bounds = entry["count"] if isinstance(entry["count"], dict) else {"equals": entry["count"]}
    meets = item_test(entry, is_strict=True)
    meeting = [index for index, item in enumerate(items) if meets(item)]
    if not meeting and (unsure := _first_unjudged(entry, items)) is not None:
        outcome = awaited(f"{noun}.count", entry, False, f"{{}} cannot judge the value in {noun} {unsure}")
        outcome.item = unsure
        return [outcome]
    subject = Subject(f"count of {noun}s that meet {{}} to be")
    outcomes = _counted(f"{noun}.count", subject, bounds, len(meeting))
    for outcome in outcomes:
        if not outcome.ok and len(meeting) > outcome.expected:
            outcome.item = meeting[outcome.expected]
    # Each is worded as a count, around an entry that may hold a credential.
    return [_about_entry(outcome, entry) for outcome in outcomes]


def _first_unjudged(entry: Entry, items: list[Item]) -> int | None:
    """A count of none must not rest on a value of the wrong type. A null is no value."""
    for index, found in query_items(items, entry) if selector_of(entry) else ():
        value = filtered(found, entry)
        if value is not None and not is_absent(value) and value != [] and verdict(value, entry) is None:
            return index
    return None


def _about_entry(count: Outcome, entry: Entry) -> Outcome:
    outcome = awaited(count.kind, entry, count.ok, count.wording(count))
    outcome.expected, outcome.actual, outcome.item = count.expected, count.actual, count.item
    return outcome


def _one_item(noun: str, subject: Subject, entry: Entry, items: list[Item]) -> list[Outcome]:
    positions = [position for position, item in enumerate(items) if item.is_of(entry)]
    if entry["index"] >= len(positions):
        if selector_of(entry):
            return unjudged(noun, subject, entry, f"there is no such {noun} ({len(positions)} received)")
        return match(noun, subject, MISSING, entry)
    position = positions[entry["index"]]
    outcomes = match(noun, subject, query_item(items[position], entry), entry)
    for outcome in outcomes:
        if not outcome.ok:
            outcome.item = position
    return outcomes


def _any_item(noun: str, subject: Subject, entry: Entry, items: list[Item]) -> list[Outcome]:
    wanted = {name: as_written(operand) for name, operand in entry.items() if name in MATCHERS}
    if wanted == {"exists": False}:
        return [_no_item(noun, subject, entry, items)]
    subject = Subject(subject.label, names=[*subject.names, *names_within(entry)])
    ok = any(map(item_test(entry), items))

    def wording(outcome: Outcome) -> str:
        if ok:
            return f"{subject.label}: at least one {noun} matches {outcome.kind.partition('.')[2]}"
        listed = " and ".join(f"{name}={show(value)}" for name, value in outcome.evidence.items())
        return f"{subject.label}: no {noun} matched {listed} (checked {len(items)} {noun}s)"

    actual = "matched" if ok else f"no match among {len(items)} {noun}s"
    return [
        Outcome(ok, f"{noun}.{name}", wording, subject, value, actual).showing(wanted, subject.names)
        for name, value in wanted.items()
    ]


def _no_item(noun: str, subject: Subject, entry: Entry, items: list[Item]) -> Outcome:
    having = [index for index, found in query_items(items, entry) if not is_absent(filtered(found, entry))]
    finding = f"expected no {noun} to have it but {len(having)} of {len(items)} did" if having else f"no {noun} has it"
    outcome = Outcome(
        not having, f"{noun}.exists", lambda _: f"{subject.label}: {finding}", subject, False, bool(having)
    )
    outcome.item = having[0] if having else None
    return outcome
