"""What fails a step although it does not assert it: a server's error, a refusal read as absence, GraphQL errors."""

from __future__ import annotations

import re

from klaus.core.outcomes import Outcome, show
from klaus.core.values import MISSING, parse_json
from klaus.engine.checks.body import errors_outcome, graphql_errors
from klaus.engine.checks.head import STATUS, allows, is_counted_by
from klaus.engine.query import whole_text
from klaus.flow.format.assertions import CHECK_KINDS
from klaus.flow.model import locate
from klaus.lang.matchers import as_written, names_within
from klaus.lang.selection import UnreadableError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.values import Json
    from klaus.engine.checks.running import Bound
    from klaus.engine.exchange import Exchange
    from klaus.flow.model import Step

_OPT_OUT = "assert the status, or `status: any`, if that is expected"
_PATH_TO_ERRORS = r"""\$(?:\.\.?|\[['"])errors(?![\w-])"""


def implied_failures(step: Step, checks: Bound, until: Bound, exchange: Exchange) -> list[Outcome]:
    failed = _unasserted_status(step, checks, until, exchange)
    if not failed and step.request and "graphql" in step.request:
        failed = _unasserted_errors([*checks, *until], exchange)
    return [failed.at(locate(step.document, step.path))] if failed else []


def fail_if_failure(step: Step, fail_if: Bound) -> Outcome:
    conditions = [{check.key: as_written(operand)} for check, operand in fail_if]
    entries = [operand for check, operand in fail_if if CHECK_KINDS[check.key].is_list]
    names = [*names_within(entries), *(entry["name"] for entry in entries if "name" in entry)]
    outcome = Outcome(False, "failIf", _stopped_retrying).showing(conditions, names)
    return outcome.at(locate(step.document, (*step.path, "retry", "failIf")))


def _stopped_retrying(outcome: Outcome) -> str:
    return f"stopped retrying, as failIf holds: {', '.join(map(show, outcome.evidence))}"


def _unasserted_status(step: Step, checks: Bound, until: Bound, exchange: Exchange) -> Outcome | None:
    if any(check.key == "status" for check, _ in checks):
        return None
    for status in exchange.race_statuses or [exchange.answer.status]:
        if status < 400 or _is_named(status, [*checks, *until]):
            continue
        if status >= 500:
            return _refusal(status, 500, "")
        # A loop that ends by `while` or by `values` looks only at what the answer did or did not give to captures.
        if _only_absence(checks) or _only_absence(until) or (step.loop and not until):
            return _refusal(status, 400, ", and an error's answer also lacks what these checks look for")
    return None


def _is_named(status: int, checks: Bound) -> bool:
    for check, operand in checks:
        if check.key == "status" and allows(operand, status):
            return True
        if check.key == "statuses" and any(is_counted_by(key, status) for key in operand):
            return True
    return False


def _only_absence(checks: Bound) -> bool:
    """Checks that say nothing of the answer's content, as on time, do not count either way."""
    found = [CHECK_KINDS[check.key].is_absence(operand) for check, operand in checks]
    return True in found and False not in found


def _refusal(status: int, limit: int, reason: str) -> Outcome:
    sentence = f"expected a status below {limit} but got {status}{reason}; {_OPT_OUT}"
    return Outcome(False, "status", lambda _: sentence, STATUS, f"below {limit}", status)


def _unasserted_errors(checks: Bound, exchange: Exchange) -> Outcome | None:
    response = exchange.answer
    for check, operand in checks:
        if check.key == "status" and _expects_refusal(operand, response.status):
            return None
        if _looks_at_errors(check.key, as_written(operand)):
            return None
    if response.stream:
        results = [item.json for item in exchange.items or ()]
    elif response.json is not MISSING or not response.content or response.status >= 300:
        results = [response.json]
    elif any(CHECK_KINDS[check.key].looks_at == "body" for check in exchange.turn.step.checks):
        return None
    else:
        try:
            # A server that names the wrong type still reports errors.
            results = [parse_json(whole_text(response))]
        except (ValueError, UnreadableError):
            return graphql_errors(False, exchange)[0]
    failed = next((each for each in results if isinstance(each, dict) and each.get("errors")), None)
    return errors_outcome(False, failed["errors"]) if failed else None


def _expects_refusal(expected: Json, status: int) -> bool:
    named = [str(each) for each in (expected if isinstance(expected, list) else [expected])]
    return any(status >= 300 if each == "any" else not each.startswith("2") for each in named)


def _looks_at_errors(key: str, operand: Json) -> bool:
    if key in ("body", "events") and operand.get("path") == "$":
        return any(isinstance(each, dict) and "errors" in each for each in operand.values())
    if key in ("body", "events"):
        return bool(re.match(_PATH_TO_ERRORS, operand.get("path", "")))
    if key in ("bodySchema", "bodySchemaFile"):
        root = operand[0] if isinstance(operand, list) else operand
        return isinstance(root, dict) and isinstance(root.get("required"), list) and "errors" in root["required"]
    return key == "graphqlErrors"
