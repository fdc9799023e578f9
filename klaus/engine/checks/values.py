"""Checks on values that the flow already has."""

from __future__ import annotations

from klaus.engine.checks.matching import match, selected_from, unjudged
from klaus.lang.selection import UnreadableError, select

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.outcomes import Outcome
    from klaus.engine.exchange import Exchange
    from klaus.lang.selection import Entry


def value(entry: Entry, exchange: Exchange) -> list[Outcome]:
    given = entry["value"]
    subject = selected_from(f"value {given.source}", entry, given.name)
    try:
        found = select(given.value, entry)
    except UnreadableError as error:
        return unjudged("value", subject, entry, str(error))
    return match("value", subject, found, entry)
