"""What a mock says for a document: its examples, or else values that meet its schemas."""

from __future__ import annotations

import re
from threading import Lock
from typing import TYPE_CHECKING

from klaus.core.errors import StepError
from klaus.core.media import EVENT_STREAM, bare_type
from klaus.core.values import encode, to_json, to_text
from klaus.core.wire import Response
from klaus.lang.jsonschema.places import SchemaError
from klaus.net.streams.sse import event_text
from klaus.net.url import parse_url
from klaus.openapi.document import Api
from klaus.openapi.misses import MissError
from klaus.openapi.requests import best_fits
from klaus.openapi.routes import Routes
from klaus.openapi.samples.sampler import Sampler
from klaus.openapi.wire_forms import body_text, concrete_type, parameter_text

if TYPE_CHECKING:
    from klaus.core.values import Json
    from klaus.core.wire import Request
    from klaus.openapi.operations import Body, Described, Operation

_LEVELS_IN_FULL = 3


class Examples:
    """Raises LoadError. Safe to share between threads."""

    def __init__(self, source: str) -> None:
        self._api = Api(source)
        self._api.require_a_usable_operation()
        self._routes = Routes(self._api)
        self._sampler = Sampler(self._api.responses, detail=_LEVELS_IN_FULL)
        self._lock = Lock()

    def answer(self, request: Request) -> Response:
        """Raises MissError. `Prefer: code=404, example=NAME` picks another response."""
        path = parse_url(request.url).path
        with self._lock:
            operations = self._routes.find(request.method, path)
            if not operations:
                nearest = self._routes.nearest(request.method, path)
                raise MissError(404, f"no operation matches {request.method} {path}", str(nearest))
            try:
                return self._answer(next(best_fits(operations, request)), request)
            except (SchemaError, StepError) as error:
                raise MissError(500, f"the document is at fault: {error}") from None

    def _answer(self, operation: Operation, request: Request) -> Response:
        wishes = dict(re.findall(r'(code|example)="?([^",;]+)', request.header("prefer") or ""))
        status = _status(operation, wishes.get("code", "").strip())
        key = operation.status_key(status)
        if key is None:
            return Response(request, status, {})
        promised = operation.response(key)
        headers = {each.name.lower(): parameter_text(each, self._sampler.of(each).value) for each in promised.headers}
        if not promised.content or status in (204, 205, 304):
            return Response(request, status, headers)
        key = _negotiate(promised, request.header("accept") or "")
        described = promised.content[key]
        is_file = described.schema and self._api.responses.is_binary(described.schema)
        media_type = "application/octet-stream" if is_file and key in ("*/*", "application/*") else concrete_type(key)
        value = self._value(described, wishes.get("example", "").strip(), media_type)
        text = _events(value) if key == EVENT_STREAM else body_text(media_type, value, described, self._sampler)
        suffix = re.sub(r"(?i);\s*charset=[^;]*", "", described.suffix)
        headers["content-type"] = media_type + suffix + ("; charset=utf-8" if media_type.startswith("text/") else "")
        return Response(request, status, headers, encode(text))

    def _value(self, described: Described, name: str, media_type: str) -> Json:
        if not name:
            return self._sampler.of(described, takes_text="json" not in media_type and "plain" not in media_type).value
        if name not in described.examples:
            known = ", ".join(filter(None, described.examples)) or "none"
            raise MissError(404, f'this response has no example "{name}"; it has: {known}')
        return described.examples[name]


def _status(operation: Operation, wished: str) -> int:
    if wished:
        if not re.fullmatch(r"[2-5][0-9][0-9]", wished) or not operation.status_key(int(wished)):
            raise MissError(404, f"{operation} has no status {wished}; it has: {', '.join(operation.statuses)}")
        return int(wished)
    return int((operation.success_key() or "200").replace("X", "0"))


def _negotiate(promised: Body, accept: str) -> str:
    """The first type that the client names and the document has."""
    wanted = [bare_type(each) for each in accept.split(",")]
    return next((key for key in wanted if key in promised.content and "*" not in key), promised.preferred_type())


def _events(value: Json) -> str:
    if type(value) is str and re.search(r"^data:", value, re.MULTILINE):
        return value.rstrip("\n") + "\n\n"
    texts = map(to_json, value) if type(value) is list else [to_text(value)]
    return "".join(event_text(re.sub(r"\r\n?", "\n", text).removesuffix("\n")) for text in texts)
