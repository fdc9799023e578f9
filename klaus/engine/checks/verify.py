"""Runs each kind of check against an exchange."""

from __future__ import annotations

from klaus.core.errors import StepError
from klaus.core.values import MISSING, parse_json, to_text
from klaus.core.wire import file_sha256, is_json_type
from klaus.engine.checks.assertions import compared, failure, match, result, show
from klaus.engine.checks.verify_items import check_count, check_items
from klaus.engine.exchange import cookies_set

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from klaus.core.values import Json
    from klaus.core.wire import Response
    from klaus.engine.checks.assertions import Assertion
    from klaus.engine.exchange import Exchange
    from klaus.flow.format.schemas import BodySchema
    from klaus.lang.matchers import Entry


# With one of these, the path `$` may be meant for a body that is text. Without, any error page would pass.
_OF_TEXT = frozenset(("equals", "contains", "regex", "startsWith", "endsWith", "oneOf"))


def _status(expected: Json, response: Response, _: Exchange) -> list[Assertion]:
    actual = response.status
    if actual == expected:
        return [result(True, "status", expected, actual, f"status is {actual}")]
    allowed = expected if isinstance(expected, list) else [expected]
    ok = actual in allowed or f"{actual // 100}xx" in allowed
    message = f"status is {actual}" if ok else f"expected status {' or '.join(map(str, allowed))} but got {actual}"
    return [result(ok, "status", expected, actual, message)]


def _url(entry: Entry, response: Response, _: Exchange) -> list[Assertion]:
    return match("url", "url", response.url, entry)


def _header(entry: Entry, response: Response, _: Exchange) -> list[Assertion]:
    return match("header", f'header "{entry["name"]}"', response.headers.get(entry["name"].lower(), MISSING), entry)


def _cookie(entry: Entry, response: Response, _: Exchange) -> list[Assertion]:
    subject = f'cookie "{entry["name"]}"'
    cookie = cookies_set(response).get(entry["name"], {})
    results = match("cookie", subject, cookie.get("value", MISSING), entry)
    for name in ("httpOnly", "secure", "sameSite"):
        if name in entry:
            actual = cookie.get(name, MISSING)
            is_same = actual is not MISSING and to_text(actual).lower() == to_text(entry[name]).lower()
            results.append(
                compared(f"cookie.{name}", f"{subject} {name}", entry[name], entry[name] if is_same else actual)
            )
    return results


def _why_unreadable(response: Response) -> str | None:
    if response.stream:
        return "the answer is a stream, which has no body; check its events or messages"
    if response.download and response.download.size > len(response.content):
        return f"the body went to {response.download.path} and is too large to check"
    coding = response.headers.get("content-encoding", "").lower()
    if response.content and {"br", "zstd", "compress"}.intersection(coding.replace(",", " ").split()):
        return f"the body is compressed with {coding}, which klaus cannot read; offer only gzip in Accept-Encoding"
    return None


def why_not_json(response: Response) -> str:
    if reason := _why_unreadable(response):
        return reason
    if not response.content:
        return "the body is empty, not JSON"
    if not is_json_type(response.media_type):
        return f"the body is {response.media_type or 'without a Content-Type'}, not JSON"
    try:
        parse_json(response.text)
    except ValueError as error:
        return f"the body is not JSON ({str(error).partition(';')[0]})"
    return "the body is not JSON"


def whole_text(response: Response) -> str:
    if reason := _why_unreadable(response):
        raise StepError(reason)
    return response.text


def _body(entry: Entry, response: Response, _: Exchange) -> list[Assertion]:
    path, body = entry["path"], response.json
    subject = f'body path "{path.text}"'
    if body is not MISSING:
        return match("body", subject, path.find(body), entry)
    if path.is_root and not _OF_TEXT.isdisjoint(entry):
        return match("body", subject, whole_text(response), entry)
    message = f"{subject}: {why_not_json(response)}"
    return [
        result(False, each["kind"], each["expected"], MISSING, message) for each in match("body", "", MISSING, entry)
    ]


def _body_schema(schema: BodySchema, response: Response, _: Exchange) -> list[Assertion]:
    from klaus.lang.jsonschema.schema import SchemaError

    try:
        compiled, body = schema.compiled(), response.json
        if body is MISSING and not _allows_string(schema.root):
            return [failure("bodySchema", f"bodySchema assertion requires a JSON body, but {why_not_json(response)}")]
        violations = compiled.violations(whole_text(response) if body is MISSING else body)
    except SchemaError as error:
        return [failure("bodySchema", f"invalid JSON Schema: {error}")]
    return [result(False, "bodySchema", each.expected, MISSING, str(each)) for each in violations] or [
        {"ok": True, "kind": "bodySchema", "message": "body matches JSON Schema"}
    ]


def _allows_string(schema: Json) -> bool:
    declared = schema.get("type") if isinstance(schema, dict) else None
    return declared == "string" or (isinstance(declared, list) and "string" in declared)


def _body_text(entry: Entry, response: Response, _: Exchange) -> list[Assertion]:
    return match("bodyText", "body text", whole_text(response), entry)


def _body_bytes(entry: Entry, response: Response, _: Exchange) -> list[Assertion]:
    from hashlib import sha256

    if response.stream:
        raise StepError(_why_unreadable(response))
    saved = response.download
    size = saved.size if saved else len(response.content)
    digest = saved.sha256 if saved else sha256(response.content).hexdigest()
    results = []
    if "size" in entry:
        results.append(compared("bodyBytes.size", "body size", entry["size"], size))
    if "sha256" in entry:
        results.append(compared("bodyBytes.sha256", "body sha256", entry["sha256"].lower(), digest))
    if file := entry.get("equalsFile"):
        results.append(compared("bodyBytes.equalsFile", f"the bytes of {file}, sha256", file_sha256(file), digest))
    return results


def _graphql_errors(expected: bool, response: Response, _: Exchange) -> list[Assertion]:
    body = response.json
    if not isinstance(body, dict) or not ("data" in body or "errors" in body):
        reason = why_not_json(response) if body is MISSING else "the body has neither data nor errors"
        return [failure("graphqlErrors", f"expected a GraphQL response, but {reason}")]
    errors = body.get("errors") or []
    message = f"GraphQL errors: {show(errors)}"
    if bool(errors) != expected:
        message = f"expected {'' if expected else 'no '}GraphQL errors but got {show(errors) if errors else 'none'}"
    return [result(bool(errors) == expected, "graphqlErrors", expected, bool(errors), message)]


def _duration(entry: Entry, response: Response, exchange: Exchange) -> list[Assertion]:
    results = []
    if "maxMs" in entry:
        results.append(_within("duration", "duration", entry["maxMs"], response.elapsed_ms))
    if "firstEventMaxMs" in entry:
        kind, limit = "duration.firstEventMaxMs", entry["firstEventMaxMs"]
        if exchange.items:
            results.append(_within(kind, "first event after", limit, exchange.items[0].message.at_ms))
        else:
            results.append(result(False, kind, limit, MISSING, f"expected an event within {limit}ms but got none"))
    return results


def _within(kind: str, subject: str, limit: float, elapsed_ms: float) -> Assertion:
    actual = round(elapsed_ms, 2)
    if actual <= limit:
        return result(True, kind, limit, actual, f"{subject} {actual}ms <= {limit}ms")
    return result(False, kind, limit, actual, f"expected {subject} <= {limit}ms but got {actual}ms")


def _close(entry: Entry, response: Response, _: Exchange) -> list[Assertion]:
    frame = response.stream and response.stream.close_frame
    if not frame:
        message = f"expected close code {entry['code']} but the peer did not close"
        return [result(False, "close.code", entry["code"], MISSING, message)]
    actual = dict(zip(("code", "reason"), frame))
    return [compared(f"close.{key}", f"close {key}", entry[key], actual[key]) for key in actual if key in entry]


def _events(entry: Entry, response: Response, exchange: Exchange) -> list[Assertion]:
    if not response.stream:
        answer = f"status {response.status} with {response.media_type or 'no Content-Type'}"
        return [failure("events", f"expected an event stream but got {answer}")]
    return check_items("event", entry, exchange.items or [])


CHECKS: dict[str, Callable[[Any, Response, Exchange], list[Assertion]]] = {
    "status": _status,
    "url": _url,
    "headers": _header,
    "cookies": _cookie,
    "body": _body,
    "bodySchema": _body_schema,
    "bodySchemaFile": _body_schema,
    "bodyText": _body_text,
    "bodyBytes": _body_bytes,
    "graphqlErrors": _graphql_errors,
    "duration": _duration,
    "eventCount": lambda bounds, _, exchange: check_count("event", bounds, exchange.items or []),
    "events": _events,
    "messageCount": lambda bounds, _, exchange: check_count("message", bounds, exchange.items or []),
    "messages": lambda entry, _, exchange: check_items("message", entry, exchange.items or []),
    "close": _close,
}
