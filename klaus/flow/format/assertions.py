"""The declaration of `assert` and `capture`."""

from __future__ import annotations

from klaus.core.errors import ExpressionError
from klaus.flow.format.kinds import (
    NUMBER_TYPES,
    Choice,
    Constant,
    Expected,
    Expression,
    File,
    Flag,
    Kind,
    ListTemplate,
    Number,
    Substring,
    Text,
    Word,
)
from klaus.flow.format.schemas import InlineSchema, SchemaFile
from klaus.flow.format.shapes import Either, Field, ListOf, MapOf, Mapping, any_of, excludes, exclusive
from klaus.flow.model import Check
from klaus.lang.jsonpath.path import compile_path
from klaus.lang.matchers import MATCHERS, TYPES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from klaus.core.values import Json, JsonObject
    from klaus.flow.format.context import FileContext, Path
    from klaus.flow.format.kinds import Definitions
    from klaus.flow.format.shapes import Fields, Rule
    from klaus.lang.regex.pattern import Regex


def _regex(source: str) -> Regex:
    from klaus.lang.regex.pattern import compile_regex

    return compile_regex(source)


def _status(text: str) -> int | str:
    if len(text) == 3 and text[0] in "12345" and text[1:].lower() == "xx":
        return text.lower()
    if len(text) == 3 and text.isascii() and text.isdigit():
        return int(text)
    raise ExpressionError(f'"{text}" is not a status such as 200 or 2xx')


class _StatusText(Expression):
    def schema(self, definitions: Definitions) -> JsonObject:
        return {"type": "string", "pattern": r"^([1-5][xX]{2}|[0-9]{3})$|\{\{[^}]+\}\}"}


class _Bound(Expected):
    label = "a number or an ISO 8601 date"
    types = (str, *NUMBER_TYPES)

    def schema(self, definitions: Definitions) -> JsonObject:
        return {"type": ["number", "string"]}


class _Capture(Either):
    """A bare path is short for `{path: ...}`."""

    def compile(self, value: Json, path: Path, context: FileContext) -> Any:
        compiled = super().compile(value, path, context)
        return {"path": compiled} if isinstance(value, str) else compiled


DESCRIPTION = Field("description", Word(may_be_empty=True), "A note for readers.", "Checks the total")
_COUNT = Number(whole=True, least=0)
_JSONPATH = Expression("a JSONPath", compile_path)
_REGEX = Expression("a regular expression", _regex, may_be_empty=True)
_PATH = Field("path", _JSONPATH, "Selects the value with JSONPath.", "$.id")
_ONE_TYPE = Either(Choice(TYPES), Constant(None))
_NEEDS_MATCHER = "at least one matcher is required, such as exists, equals, contains or regex"

NESTED = Mapping("matchers", "Matchers for a value, or for what `path` selects in it.", [])
_OPERANDS: dict[str, Kind] = {
    "flag": Flag(),
    "value": Expected(),
    "values": Either(ListOf(Expected(), at_least_one=True), ListTemplate()),
    "text": Substring(),
    "regex": _REGEX,
    "types": Either(_ONE_TYPE, ListOf(_ONE_TYPE, at_least_one=True)),
    "bound": _Bound(),
    "length": Either(_COUNT, NESTED),
    "entry": NESTED,
}
# A header or a text is always a string, so `equals: 5` means the text 5.
_TEXT_OPERANDS = {**_OPERANDS, "value": Text(), "values": Either(ListOf(Text(), at_least_one=True), ListTemplate())}


def _matcher_fields(operands: dict[str, Kind]) -> list[Field]:
    return [Field(name, operands[each.operand], each.summary, each.example) for name, each in MATCHERS.items()]


_JSON_MATCHERS, _TEXT_MATCHERS = _matcher_fields(_OPERANDS), _matcher_fields(_TEXT_OPERANDS)
_HAS_MATCHER = any_of(*MATCHERS, message=_NEEDS_MATCHER)
NESTED.declare([_PATH, *_JSON_MATCHERS])
NESTED.rules = [_HAS_MATCHER]


def _entry(
    name: str, summary: str, own: list[Field], matchers: list[Field], rules: Sequence[Rule] = (_HAS_MATCHER,)
) -> Mapping:
    return Mapping(name, summary, [*own, *matchers, DESCRIPTION], rules)


_EVENT = Field("event", Text(), "Only SSE events of this type; one without a type is a `message`.", "delta")
_JOIN = Field("join", Text(), "Joins what all the items give into one text, with this between.", '""')
_COUNTS = Mapping(
    "count",
    "Bounds on a number of events or messages.",
    [
        Field("equals", _COUNT, "Exactly this many.", "3"),
        Field("min", _COUNT, "At least this many.", "1"),
        Field("max", _COUNT, "At most this many.", "10"),
        DESCRIPTION,
    ],
    [any_of("equals", "min", "max")],
)
_ITEM = _entry(
    "item",
    "A check on SSE events or WebSocket messages. Without `index`, `join` or `count`, one item must meet all of it, "
    "and `exists: false` means that no item has the path.",
    [
        Field("index", _COUNT, "The item to check, counted from 0.", "0"),
        _EVENT,
        _PATH,
        _JOIN,
        Field("count", Either(_COUNT, _COUNTS), "How many items meet the entry.", "0"),
    ],
    _JSON_MATCHERS,
    [any_of(*MATCHERS, "count", "event", message=_NEEDS_MATCHER), exclusive("index", "join", "count")],
)
AWAITED = _entry(
    "awaited",
    "The event or message to wait for.",
    [_EVENT, _PATH],
    _JSON_MATCHERS,
    [any_of(*MATCHERS, "event", message=_NEEDS_MATCHER)],
)
_NAME = Field("name", Expression("text", str), "Its name.", "content-type", required=True)
_COOKIE_NAME = Field("name", _NAME.kind, _NAME.summary, "sid", required=True)
_HEADER = _entry("header", "A check on a response header; the name is in any letter case.", [_NAME], _TEXT_MATCHERS)
_BODY_PATH = Field("path", _JSONPATH, _PATH.summary, _PATH.example, required=True)
_BODY = _entry("body", "A check on the JSON body.", [_BODY_PATH], _JSON_MATCHERS)
_TEXT = _entry("text", "Matchers for a text.", [], _TEXT_MATCHERS)
_COOKIE_ATTRIBUTES = [
    Field("httpOnly", Flag(), "Whether it has the HttpOnly attribute.", "true"),
    Field("secure", Flag(), "Whether it has the Secure attribute.", "true"),
    Field("sameSite", Text(), "Its SameSite attribute.", "Lax"),
]
_COOKIE = _entry(
    "cookie",
    "A check on a cookie that the response, or a redirect before it, sets. Matchers see its value.",
    [_COOKIE_NAME, *_COOKIE_ATTRIBUTES],
    _TEXT_MATCHERS,
    [any_of(*MATCHERS, *(field.name for field in _COOKIE_ATTRIBUTES), message=_NEEDS_MATCHER)],
)
_BYTES = Mapping(
    "bodyBytes",
    "A check on the body's bytes.",
    [
        Field("size", _COUNT, "Its length in bytes.", "256"),
        Field("sha256", Text(), "Its SHA-256, in hex.", '"{{checksum}}"'),
        Field("equalsFile", File(), "A file with the same bytes.", "fixtures/logo.png"),
        DESCRIPTION,
    ],
    [any_of("size", "sha256", "equalsFile")],
)
_DURATION = Mapping(
    "duration",
    "Bounds on time.",
    [
        Field("maxMs", Number(above=0), "For the whole exchange, or the whole stream.", "500"),
        Field("firstEventMaxMs", Number(above=0), "Until the first event or message of a stream.", "500"),
        DESCRIPTION,
    ],
    [any_of("maxMs", "firstEventMaxMs")],
)
_CLOSE = Mapping(
    "close",
    "Waits for the peer to close the WebSocket.",
    [
        Field("code", Number(whole=True, least=1000, most=4999), "The close code.", "4401", required=True),
        Field("reason", Text(), "The close reason.", "expired"),
        DESCRIPTION,
    ],
)
_ONE_STATUS = Either(
    Number(whole=True, least=0, most=999, templated=False), _StatusText("a class such as 2xx", _status)
)


def _checks(fields: Fields, path: Path, context: FileContext) -> list[Check]:
    checks = []
    for key, operand in fields.items():
        if key in LISTS_OF_CHECKS:
            checks += [Check(key, entry, context.document, (*path, key, index)) for index, entry in enumerate(operand)]
        elif key != "description":
            checks.append(Check(key, operand, context.document, (*path, key)))
    return checks


LISTS_OF_CHECKS = ("headers", "cookies", "body", "events", "messages")
ASSERT = Mapping(
    "assert",
    "What must be true of the response. Results come in this order.",
    [
        Field(
            "status",
            Either(_ONE_STATUS, ListOf(_ONE_STATUS, at_least_one=True)),
            "The status, a class such as `2xx`, or a list of those.",
            "200",
        ),
        Field("url", _TEXT, "The URL that answered, after redirects.", "{contains: /welcome}"),
        Field("headers", ListOf(_HEADER), "Response headers.", "[{name: content-type, contains: json}]"),
        Field("cookies", ListOf(_COOKIE), "Cookies that were set.", "[{name: sid, httpOnly: true}]"),
        Field("body", ListOf(_BODY), "Values in the JSON body.", "[{path: $.id, exists: true}]"),
        Field("bodySchema", InlineSchema(), "A JSON Schema for the body.", "{type: object, required: [id]}"),
        Field("bodySchemaFile", SchemaFile(), "A JSON Schema in a JSON or YAML file.", "schemas/order.json"),
        Field("bodyText", _TEXT, "The body as text.", "{contains: Welcome}"),
        Field("bodyBytes", _BYTES, "The body as bytes.", "{size: 256}"),
        Field("graphqlErrors", Flag(), "Whether the GraphQL response has errors.", "false"),
        Field("duration", _DURATION, "How long it may take.", "{maxMs: 500}"),
        Field("eventCount", _COUNTS, "The number of SSE events.", "{min: 1}"),
        Field("events", ListOf(_ITEM), "SSE events.", "[{index: 0, path: $.type, equals: hi}]"),
        Field("messageCount", _COUNTS, "The number of WebSocket messages.", "{min: 1}"),
        Field("messages", ListOf(_ITEM), "WebSocket messages.", "[{path: $.type, equals: hi}]"),
        Field("close", _CLOSE, "How the peer closes the WebSocket.", "{code: 1000}"),
        DESCRIPTION,
    ],
    build=_checks,
)

CAPTURE_PATH = Expression("a JSONPath", compile_path, templated=False)
_SOURCE = Mapping(
    "capture",
    "Where a captured value comes from: the body, unless a header, a cookie or the status is named.",
    [
        Field("path", _JSONPATH, "A JSONPath into the JSON body, or into a stream's items.", "$.id"),
        Field("header", Word(), "A response header.", "Location"),
        Field("cookie", Word(), "A cookie that the response, or a redirect before it, sets.", "sid"),
        Field("status", Constant(True), "The status.", "true"),
        Field(
            "regex", _REGEX, "Takes the first group, or else the whole match, from the source's text.", "'id=(\\d+)'"
        ),
        Field("first", Flag(), "Takes the first match of a path that gives a list.", "true"),
        _EVENT,
        _JOIN,
        Field("optional", Flag(), "Without a match, leaves the name undefined and is no error.", "true"),
        Field("secret", Flag(), "Masks the value in all output.", "true"),
    ],
    [
        any_of("path", "header", "cookie", "status", "regex", "event", "join"),
        exclusive("path", "header", "cookie", "status"),
        excludes("event", "header", "cookie", "status"),
        excludes("join", "header", "cookie", "status"),
    ],
)
CAPTURES = MapOf(_Capture(CAPTURE_PATH, _SOURCE))
