"""Where a response departs from what its operation promises. Each breach is a failed assertion."""

from __future__ import annotations

from klaus.core.errors import StepError
from klaus.core.outcomes import Outcome, failure
from klaus.core.values import MISSING
from klaus.core.wire import is_json_type
from klaus.lang.jsonschema.places import SchemaError
from klaus.openapi.operations import text_violations
from klaus.openapi.requests import is_invalid

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.values import Json
    from klaus.core.wire import Response
    from klaus.lang.jsonschema.nodes import Violation
    from klaus.openapi.operations import Body, Operation

# More than these would bury the first, and the same fault tends to recur in every item of a list.
MAX_BREACHES = 10


def breach(message: str, where: str, expected: Json = MISSING, actual: Json = MISSING) -> Outcome:
    return failure("contract", f"{message} ({where})", expected, actual)


def breaches(operation: Operation, response: Response) -> tuple[str | None, list[Outcome]]:
    """The documented status that the response stands for, and its breaches."""
    key = None
    try:
        key = operation.status_key(response.status)
        if key is None:
            return None, _status_breaches(operation, response)
        promised = operation.response(key)
        found = _header_breaches(operation, promised, response) if promised.headers else []
        if promised.content and response.status not in (101, 204, 205, 304) and response.request.method != "HEAD":
            found += _content_breaches(operation, promised, response)
    except SchemaError as error:
        return key, [
            breach(f"{operation} cannot be checked, as the document is at fault: {error.reason}", error.place.label)
        ]
    except StepError as error:
        return key, [breach(f"{operation} cannot be checked: {error}", operation.declared_at.label)]
    if len(found) > MAX_BREACHES:
        found[MAX_BREACHES:] = [breach("and more breaches", promised.place.label)]
    return key, found


def _status_breaches(operation: Operation, response: Response) -> list[Outcome]:
    """Documents seldom list how they refuse a request that they forbid, or one without the right credentials."""
    if not operation.statuses or (response.status == 401 and any(each.value for each in operation.security)):
        return []
    if 200 <= response.status < 300 and operation.omits_success:
        return []
    if 400 <= response.status < 500 and is_invalid(operation, response.request):
        return []
    documented = list(operation.statuses)
    message = f"status {response.status} is not documented for {operation}, only {', '.join(documented)}"
    return [breach(message, f"{operation.place.label}/responses", expected=documented, actual=response.status)]


def _header_breaches(operation: Operation, promised: Body, response: Response) -> list[Outcome]:
    found = []
    for header in promised.headers:
        text = response.headers.get(header.name.lower())
        if text is None and header.required:
            found.append(breach(f'required header "{header.name}" is missing', header.place.label))
        elif text is not None and header.schema:
            violations = text_violations(operation.api.responses, header.schema, text)
            found += [_from_violation(f'header "{header.name}"', violation) for violation in violations]
    return found


def _content_breaches(operation: Operation, promised: Body, response: Response) -> list[Outcome]:
    media_type = response.media_type
    key = promised.key_for(response.headers.get("content-type", ""))
    if key is None:
        expected = list(promised.content)
        message = f"expected content type {' or '.join(expected)} but got {media_type or 'none'}"
        return [breach(message, promised.place.label, expected=expected, actual=media_type)]
    schema, dialect = promised.content[key].schema, operation.api.responses
    if schema is None or response.stream or (response.download and not response.content):
        return []
    if is_json_type(media_type) and not media_type.endswith(("seq", "jsonl", "lines")):
        if response.json is MISSING:
            message = "body is not JSON" if response.content else "body is empty"
            return [] if dialect.is_binary(schema) else [breach(message, schema.label)]
        violations = dialect.violations(schema, response.json)
    elif media_type == "text/plain" or (key == "*/*" and media_type in ("text/html", "")):
        violations = text_violations(dialect, schema, response.text, may_be_joined=False)
    else:
        return []
    return [] if not violations or dialect.is_binary(schema) else [_from_violation("body", each) for each in violations]


def _from_violation(subject: str, violation: Violation) -> Outcome:
    """Text is not repeated here: out of its place, a secret could not be told by its name."""
    shown = {} if type(violation.actual) in (dict, list, str) else {"actual": violation.actual}
    message = " ".join(filter(None, (subject, violation.pointer, violation.message)))
    return breach(message, violation.schema_pointer, expected=violation.expected, **shown)
