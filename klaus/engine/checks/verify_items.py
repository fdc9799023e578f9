"""Checks on the events or messages of a stream. `noun` is "event" or "message"."""

from __future__ import annotations

from klaus.core.values import MISSING, to_json, to_text
from klaus.engine.checks.assertions import compared, match, result, written
from klaus.engine.exchange import selected
from klaus.lang.matchers import MATCHERS, as_written, passes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from klaus.engine.checks.assertions import Assertion
    from klaus.engine.exchange import Item
    from klaus.lang.matchers import Entry


def check_count(noun: str, bounds: Entry, items: list[Item]) -> list[Assertion]:
    return _bounded(f"{noun}Count", f"{noun} count", bounds, len(items))


def _bounded(prefix: str, subject: str, bounds: Entry, count: int) -> list[Assertion]:
    results = [compared(f"{prefix}.equals", subject, bounds["equals"], count)] if "equals" in bounds else []
    for name, sign in (("min", ">="), ("max", "<=")):
        if name in bounds:
            limit = bounds[name]
            ok = count >= limit if name == "min" else count <= limit
            bound = f"{sign} {limit}"
            message = f"{subject} {count} {bound}" if ok else f"expected {subject} {bound} but got {count}"
            results.append(result(ok, f"{prefix}.{name}", limit, count, message))
    return results


def item_test(entry: Entry) -> Callable[[Item], bool]:
    """Whether an item meets the whole entry."""
    matchers = [MATCHERS[name] for name in entry if name in MATCHERS]
    has_type = "event" in entry

    def test(item: Item) -> bool:
        if has_type and not item.is_of(entry):
            return False
        value = item.select(entry)
        for matcher in matchers:
            if not passes(matcher, value, entry):
                return False
        return value is not MISSING or "exists" in entry

    return test


def check_items(noun: str, entry: Entry, items: list[Item]) -> list[Assertion]:
    path = f' path "{entry["path"].text}"' if "path" in entry else ""
    label = f'"{entry["event"]}" {noun}' if "event" in entry else noun
    if "count" in entry:
        bounds = entry["count"] if isinstance(entry["count"], dict) else {"equals": entry["count"]}
        wanted = {key: value for key, value in entry.items() if key != "count"}
        subject = f"count of {noun}s that meet {written(wanted)} to be"
        return _bounded(f"{noun}.count", subject, bounds, sum(map(item_test(wanted), items)))
    if MATCHERS.keys().isdisjoint(entry):
        entry = {**entry, "exists": True}
    if "join" in entry:
        texts = [to_text(value) for value in selected(items, entry)]
        return match(noun, f"joined {label}s{path}", entry["join"].join(texts) if texts else MISSING, entry)
    if "index" in entry:
        of_type = [item for item in items if item.is_of(entry)]
        index = entry["index"]
        if path and index >= len(of_type):
            message = f"{label}[{index}]{path}: there is no such {noun} ({len(of_type)} received)"
            return [{**each, "ok": False, "message": message} for each in match(noun, "", MISSING, entry)]
        value = of_type[index].select(entry) if index < len(of_type) else MISSING
        return match(noun, f"{label}[{index}]{path}", value, entry)
    return _any_item(noun, f"any {label}{path}", entry, items)


def _any_item(noun: str, subject: str, entry: Entry, items: list[Item]) -> list[Assertion]:
    wanted = {name: as_written(entry[name]) for name in entry if name in MATCHERS}
    if wanted == {"exists": False}:
        having = sum(1 for _ in selected(items, entry))
        message = f"expected no {noun} to have it but {having} of {len(items)} did" if having else f"no {noun} has it"
        return [result(not having, f"{noun}.exists", False, bool(having), f"{subject}: {message}")]
    if any(map(item_test(entry), items)):
        message = f"{subject}: at least one {noun} matches"
        return [result(True, f"{noun}.{name}", value, "matched", f"{message} {name}") for name, value in wanted.items()]
    listed = " and ".join(f"{name}={to_json(value)}" for name, value in wanted.items())
    message = f"{subject}: no {noun} matched {listed} (checked {len(items)} {noun}s)"
    actual = f"no match among {len(items)} {noun}s"
    return [result(False, f"{noun}.{name}", value, actual, message) for name, value in wanted.items()]
