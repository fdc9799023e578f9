"""How well a request keeps to an operation. This is never a breach: it only decides what to expect of the response."""

from __future__ import annotations

from contextlib import suppress
from urllib.parse import parse_qsl, unquote

from klaus.core.media import FORM, bare_type, is_json_type
from klaus.core.values import parse_json
from klaus.lang.jsonschema.places import SchemaError
from klaus.net.url import parse_url
from klaus.openapi.operations import PARAMETER, text_violations
from klaus.openapi.routes import split_template

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.wire import Request
    from klaus.openapi.operations import Operation, Parameter


def best_fits(operations: list[Operation], request: Request) -> Iterator[Operation]:
    """Of those that share a method and a path, the ones that the request may be meant for, the likeliest first.

    Lazy, as judging a request is costly and the first is nearly always the one.
    """
    candidates = _best_marked(operations, request) if len(operations) > 1 else operations
    ranked = sorted(candidates, key=_likelihood) if len(candidates) > 1 else candidates
    has_valid = False
    for operation in ranked if len(ranked) > 1 else ():
        with suppress(SchemaError):
            if not is_invalid(operation, request):
                has_valid = True
                yield operation
    if not has_valid:
        yield from ranked


def _best_marked(operations: list[Operation], request: Request) -> list[Operation]:
    """By the fragment and the query that a document adds to their path."""
    url = parse_url(request.url)
    if url.fragment:
        operations = [each for each in operations if each.path.endswith(unquote(url.fragment))] or operations

    def rank(operation: Operation) -> tuple[bool, int]:
        if "?" not in operation.path:
            return True, 0
        own, given = (parse_qsl(text, True) for text in (split_template(operation.path)[1], url.query[1:]))
        return all(pair in given or "{" in pair[1] for pair in own), len(own)

    ranks = list(map(rank, operations))
    best = max(ranks)
    return [operation for operation, own in zip(operations, ranks) if own == best]


def _likelihood(operation: Operation) -> tuple[int, int]:
    try:
        return "#" in operation.path, -sum(parameter.required for parameter in operation.parameters)
    except SchemaError:
        return 2, 0


def is_invalid(operation: Operation, request: Request) -> bool:
    """Only what is certain counts: a parameter or a body that is absent, or that its schema refuses."""
    url = parse_url(request.url)
    segments = zip(reversed(split_template(operation.path)[0].split("/")), reversed(url.path.split("/")))
    given = {
        "path": {own[1:-1]: unquote(segment) for own, segment in segments if PARAMETER.fullmatch(own)},
        "query": dict(parse_qsl(url.query[1:], keep_blank_values=True)),
        "header": {name.lower(): value for name, value in request.headers.items()},
        "cookie": dict(pair.strip().partition("=")[::2] for pair in (request.header("cookie") or "").split(";")),
    }
    has_wrong_parameter = any(_is_wrong(operation, each, given[each.location]) for each in operation.parameters)
    return has_wrong_parameter or _has_wrong_body(operation, request)


def _is_wrong(operation: Operation, parameter: Parameter, given: dict[str, str]) -> bool:
    dialect, schema = operation.api.requests, parameter.schema
    text = given.get(parameter.name.lower() if parameter.location == "header" else parameter.name)
    if text is None and not parameter.required:
        return False
    types = [part.value.get("type") for part in dialect.parts(schema)] if schema else []
    if text is None:
        return parameter.location != "path" and "object" not in types
    is_plain = parameter.style in ("simple", "form") and "object" not in types and "array" not in types
    return bool(schema and is_plain and text_violations(dialect, schema, text))


def _has_wrong_body(operation: Operation, request: Request) -> bool:
    if operation.body is None or not request.body:
        return bool(operation.body and operation.body.required and request.header("content-type") != FORM)
    media_type = bare_type(request.header("content-type") or "")
    key = operation.body.key_for(request.header("content-type") or "")
    if key is None:
        return True
    schema, dialect = operation.body.content[key].schema, operation.api.requests
    if not schema or not isinstance(request.body, bytes):
        return False
    text = request.body.decode("utf-8-sig", "replace")
    if media_type == FORM:
        fields = {name.partition("[")[0]: value for name, value in parse_qsl(text, keep_blank_values=True)}
        return any("missingProperty" in each.expected for each in dialect.violations(schema, fields))
    with suppress(ValueError):
        return is_json_type(media_type) and bool(dialect.violations(schema, parse_json(text)))
    return True
