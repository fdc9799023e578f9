"""Checks on the body of a response."""

from __future__ import annotations

from functools import lru_cache

from klaus.core.outcomes import Outcome, Subject, failure, show
from klaus.core.upload import file_sha256
from klaus.core.values import MISSING
from klaus.engine.checks.matching import Claim, compared, match, subject_of, unjudged
from klaus.engine.query import query_body, whole_text, why_not_json, why_unreadable
from klaus.lang.selection import UnreadableError
from klaus.lang.template import Dynamic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from klaus.core.values import Json, JsonObject
    from klaus.engine.checks.running import Judge
    from klaus.engine.exchange import Exchange
    from klaus.flow.format.schemas import BodySchema
    from klaus.lang.selection import Entry, ValueSelector


def selected(written: Entry) -> Judge:
    selector = written.get("path") or written["xpath"]
    if isinstance(selector, Dynamic):
        return lambda entry, exchange: selected(entry)(entry, exchange)
    return _judge_of_selection(selector, *written)


@lru_cache(maxsize=1024)
def _judge_of_selection(selector: ValueSelector, *keys: str) -> Judge:
    claim = Claim("body", subject_of("body", "path" if "path" in keys else "xpath", selector), keys)

    def judge(entry: Entry, exchange: Exchange) -> Sequence[Outcome]:
        try:
            return claim.judge(query_body(entry, exchange.answer), entry)
        except UnreadableError as error:
            return unjudged("body", claim.subject, entry, str(error))

    return judge


def text(entry: Entry, exchange: Exchange) -> list[Outcome]:
    return match("bodyText", subject_of("body text"), query_body(entry, exchange.answer), entry)


def schema(expected: BodySchema, exchange: Exchange) -> list[Outcome]:
    from klaus.lang.jsonschema.schema import SchemaError

    response = exchange.answer
    try:
        compiled, body = expected.compiled(), response.json
        if body is MISSING and not _allows_string(expected.root):
            return [failure("bodySchema", f"bodySchema assertion requires a JSON body, but {why_not_json(response)}")]
        violations = compiled.violations(whole_text(response) if body is MISSING else body)
    except SchemaError as error:
        return [failure("bodySchema", f"invalid JSON Schema: {error}")]
    if not violations:
        return [Outcome(True, "bodySchema", lambda _: "body matches JSON Schema")]
    return [failure("bodySchema", str(each), each.expected) for each in violations]


def _allows_string(root: Json) -> bool:
    declared = root.get("type") if isinstance(root, dict) else None
    return declared == "string" or (isinstance(declared, list) and "string" in declared)


def content(entry: JsonObject, exchange: Exchange) -> list[Outcome]:
    from hashlib import sha256

    response = exchange.answer
    if response.stream or response.why_not_decompressed:
        raise UnreadableError(response.why_not_decompressed or why_unreadable(response))
    saved = response.download
    size = saved.size if saved else len(response.content)
    digest = saved.sha256 if saved else sha256(response.content).hexdigest()
    outcomes = []
    if "size" in entry:
        outcomes.append(compared("bodyBytes.size", Subject("body size"), entry["size"], size))
    if "sha256" in entry:
        outcomes.append(compared("bodyBytes.sha256", Subject("body sha256"), entry["sha256"].lower(), digest))
    if file := entry.get("equalsFile"):
        subject = Subject(f"the bytes of {file}, sha256")
        outcomes.append(compared("bodyBytes.equalsFile", subject, file_sha256(file), digest))
    return outcomes


def graphql_errors(expected: bool, exchange: Exchange) -> list[Outcome]:
    body = exchange.answer.json
    if not isinstance(body, dict) or not ("data" in body or "errors" in body):
        reason = why_not_json(exchange.answer) if body is MISSING else "the body has neither data nor errors"
        return [failure("graphqlErrors", f"expected a GraphQL response, but {reason}")]
    return [errors_outcome(expected, body.get("errors") or [])]


def errors_outcome(expected: bool, errors: Json) -> Outcome:
    outcome = Outcome(bool(errors) == expected, "graphqlErrors", _graphql, expected=expected, actual=bool(errors))
    return outcome.showing(errors)


def _graphql(outcome: Outcome) -> str:
    if outcome.ok:
        return f"GraphQL errors: {show(outcome.evidence)}"
    if outcome.expected:
        return "expected GraphQL errors but got none"
    return f"expected no GraphQL errors but got {show(outcome.evidence)}"
