"""Where a response departs from what its operation promises."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

from klaus.core.errors import StepError
from klaus.core.media import is_json_type
from klaus.core.outcomes import Outcome, failure
from klaus.core.values import MISSING
from klaus.lang.jsonschema.places import SchemaError
from klaus.openapi.operations import text_violations
from klaus.openapi.requests import is_invalid

if TYPE_CHECKING:
    from klaus.core.values import Json
    from klaus.core.wire import Response
    from klaus.lang.jsonschema.nodes import Violation
    from klaus.openapi.operations import Body, Operation

# A step shows no more than these. More would bury the first, and a fault tends to recur in every item of a list.
MAX_BREACHES = 10


class Breach(NamedTuple):
    """`where` is its place in the document. `gist` says what is wrong there, in words that fit any record."""

    part: Literal["operation", "status", "header", "content type", "body", "document"]
    message: str
    where: str
    gist: str
    expected: Json = MISSING
    actual: Json = MISSING
    header: str = ""

    @property
    def what(self) -> str:
        """How a baseline names it. The document's own name is left out, as it may be given as a file or a URL."""
        return f"{self.gist} (#{self.where.partition('#')[2]})"

    def outcome(self) -> Outcome:
        return failure("contract", f"{self.message} ({self.where})", self.expected, self.actual)


def breaches(operation: Operation, response: Response, *, excuses_refusals: bool = True) -> list[Breach]:
    """With `excuses_refusals`, any 4xx will do for a request that the document forbids."""
    try:
        key = operation.status_key(response.status)
        if key is None:
            return _status_breaches(operation, response, excuses_refusals)
        promised = operation.response(key)
        found = _header_breaches(operation, promised, response) if promised.headers else []
        if promised.content and response.status not in (101, 204, 205, 304) and response.request.method != "HEAD":
            found += _content_breaches(operation, promised, response)
    except SchemaError as error:
        message = f"{operation} cannot be checked, as the document is at fault: {error.reason}"
        return [Breach("document", message, error.place.label, error.reason)]
    except StepError as error:
        return [Breach("document", f"{operation} cannot be checked: {error}", operation.declared_at.label, str(error))]
    return found


def _status_breaches(operation: Operation, response: Response, excuses_refusals: bool) -> list[Breach]:
    """Documents seldom list how they refuse a request that they forbid, or one without the right credentials."""
    if not operation.statuses or (response.status == 401 and any(each.value for each in operation.security)):
        return []
    if 200 <= response.status < 300 and operation.omits_success:
        return []
    if excuses_refusals and 400 <= response.status < 500 and is_invalid(operation, response.request):
        return []
    documented, gist = list(operation.statuses), f"status {response.status} is not documented"
    message = f"{gist} for {operation}, only {', '.join(documented)}"
    return [Breach("status", message, f"{operation.place.label}/responses", gist, documented, response.status)]


def _header_breaches(operation: Operation, promised: Body, response: Response) -> list[Breach]:
    found = []
    for header in promised.headers:
        text = response.headers.get(header.name.lower())
        if text is None and header.required:
            message = f'required header "{header.name}" is missing'
            found.append(Breach("header", message, header.place.label, message, header=header.name))
        elif text is not None and header.schema:
            violations = text_violations(operation.api.responses, header.schema, text)
            found += [_from_violation(violation, header.name) for violation in violations]
    return found


def _content_breaches(operation: Operation, promised: Body, response: Response) -> list[Breach]:
    media_type = response.media_type
    key = promised.key_for(response.headers.get("content-type", ""))
    if key is None:
        expected = list(promised.content)
        message = f"expected content type {' or '.join(expected)} but got {media_type or 'none'}"
        return [Breach("content type", message, promised.place.label, message, expected, media_type)]
    schema, dialect = promised.content[key].schema, operation.api.responses
    if schema is None or response.stream or (response.download and not response.content):
        return []
    if is_json_type(media_type) and not media_type.endswith(("seq", "jsonl", "lines")):
        if response.json is MISSING:
            message = "body is not JSON" if response.content else "body is empty"
            return [] if dialect.is_binary(schema) else [Breach("body", message, schema.label, message)]
        # With a limit, the breaches that a baseline accepts could crowd out a new one.
        violations = dialect.violations(schema, response.json, limit=None)
    elif media_type == "text/plain" or (key == "*/*" and media_type in ("text/html", "")):
        violations = text_violations(dialect, schema, response.text, may_be_joined=False)
    else:
        return []
    return [] if not violations or dialect.is_binary(schema) else list(map(_from_violation, violations))


def _from_violation(violation: Violation, header: str = "") -> Breach:
    """Text is not repeated here: out of its place, a secret could not be told by its name."""
    subject = f'header "{header}"' if header else "body"
    shown = MISSING if type(violation.actual) in (dict, list, str) else violation.actual
    message = " ".join(filter(None, (subject, violation.pointer, violation.message)))
    # A key that the document does not name, such as an index or an id, differs from record to record.
    names = [key for key in violation.pointer.split("/") if key.isidentifier()]
    gist = f"{names[-1] if names else subject} {violation.message}"
    part: Literal["header", "body"] = "header" if header else "body"
    return Breach(part, message, violation.schema_pointer, gist, violation.expected, shown, header)
