"""Checks on all of a response but its body."""

from __future__ import annotations

from functools import lru_cache

from klaus.core.outcomes import Outcome, Subject, failure
from klaus.core.values import MISSING, to_text
from klaus.engine.checks.matching import Claim, bounded, compared, match, subject_of
from klaus.engine.query import cookies_set, header_of, query
from klaus.lang.template import Dynamic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from klaus.core.values import Json
    from klaus.engine.checks.running import Judge
    from klaus.engine.exchange import Exchange
    from klaus.lang.selection import Entry

STATUS = Subject("status")


def allows(expected: Json, status: int) -> bool:
    """`expected` is a status, a class such as "2xx", "any", or a list of those."""
    allowed = expected if isinstance(expected, list) else [expected]
    return status in allowed or f"{status // 100}xx" in allowed or "any" in allowed


def status(written: Json) -> Judge:
    return _judge_status if isinstance(written, (list, Dynamic)) else _judge_of_status(written)


@lru_cache(maxsize=64)
def _judge_of_status(written: int | str) -> Judge:
    """It shares each pass between steps. A failure is not shared, as it is given a place."""
    passes: dict[int, list[Outcome]] = {}

    def judge(expected: Json, exchange: Exchange) -> list[Outcome]:
        code = exchange.answer.status
        if code in passes and not exchange.race:
            return passes[code]
        outcomes = _judge_status(expected, exchange)
        if outcomes[0].ok:
            passes[code] = outcomes
        return outcomes

    return judge


def _judge_status(expected: Json, exchange: Exchange) -> list[Outcome]:
    actual = next((each for each in exchange.race_statuses if not allows(expected, each)), exchange.answer.status)
    return [Outcome(allows(expected, actual), "status", _status, STATUS, expected, actual)]


def _status(outcome: Outcome) -> str:
    if outcome.ok:
        return f"status is {outcome.actual}"
    allowed = outcome.expected if isinstance(outcome.expected, list) else [outcome.expected]
    return f"expected status {' or '.join(map(str, allowed))} but got {outcome.actual}"


def statuses(expected: Mapping[str, int], exchange: Exchange) -> list[Outcome]:
    """How many answers of a race have each status."""
    came = exchange.race_statuses
    actual = {str(status): came.count(status) for status in sorted(came)}
    ok = all(sum(is_counted_by(key, status) for status in came) == count for key, count in expected.items())
    return [Outcome(ok, "statuses", _statuses, Subject("statuses"), dict(expected), actual)]


def is_counted_by(key: str, status: int) -> bool:
    return key.lower() in (str(status), f"{status // 100}xx")


def _statuses(outcome: Outcome) -> str:
    expected, actual = (
        ", ".join(f"{count} x {status}" for status, count in counts.items())
        for counts in (outcome.expected, outcome.actual)
    )
    return f"statuses are {actual}" if outcome.ok else f"expected statuses {expected} but got {actual}"


def url(entry: Entry, exchange: Exchange) -> list[Outcome]:
    return match("url", subject_of("url"), query("url", "", entry, exchange.answer), entry)


def header(written: Entry) -> Judge:
    if isinstance(written["name"], Dynamic):
        return lambda entry, exchange: header(entry)(entry, exchange)
    return _judge_of_header(written["name"], *written)


@lru_cache(maxsize=256)
def _judge_of_header(name: str, *keys: str) -> Judge:
    claim = Claim("header", subject_of(f'header "{name}"', name=name), keys)
    return lambda entry, exchange: claim.judge(header_of(exchange.answer, name), entry)


def cookie(entry: Entry, exchange: Exchange) -> list[Outcome]:
    name = entry["name"]
    subject = subject_of(f'cookie "{name}"', name="cookie")
    outcomes = match("cookie", subject, query("cookie", name, entry, exchange.answer), entry)
    attributes = cookies_set(exchange.answer).get(name, {})
    for key, expected in entry.items():
        if key in ("httpOnly", "secure", "sameSite"):
            actual = attributes.get(key, MISSING)
            if actual is not MISSING and to_text(actual).lower() == to_text(expected).lower():
                actual = expected
            outcomes.append(compared(f"cookie.{key}", Subject(f"{subject.label} {key}"), expected, actual))
    return outcomes


def duration(limits: Mapping[str, float], exchange: Exchange) -> list[Outcome]:
    outcomes = []
    if "maxMs" in limits:
        outcomes.append(_within("duration", "duration", limits["maxMs"], exchange.answer.elapsed_ms))
    if "firstEventMaxMs" in limits:
        kind, limit = "duration.firstEventMaxMs", limits["firstEventMaxMs"]
        if exchange.items:
            outcomes.append(_within(kind, "first event after", limit, exchange.items[0].message.at_ms))
        else:
            outcomes.append(failure(kind, f"expected an event within {limit}ms but got none", limit))
    return outcomes


def _within(kind: str, label: str, limit: float, elapsed_ms: float) -> Outcome:
    return bounded(kind, subject_of(label), "<=", limit, round(elapsed_ms, 2), "ms")
