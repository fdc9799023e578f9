"""The declaration of `assert`, with the one table of the kinds of check."""

from __future__ import annotations

import operator

from klaus.core.errors import ExpressionError
from klaus.core.values import to_json
from klaus.flow.format.entries import (
    COUNT,
    DESCRIPTION,
    EVENT,
    HAS_MATCHER,
    JOIN,
    NEEDS_MATCHER,
    SELECTION,
    VIA,
    Entry,
    TextEntry,
)
from klaus.flow.format.kinds import Expected, Expression, File, Flag, Number, Text
from klaus.flow.format.schemas import InlineSchema, SchemaFile
from klaus.flow.format.shapes import Either, Field, ListOf, MapOf, Mapping, any_of, exclusive
from klaus.flow.model import Check
from klaus.lang.matchers import MATCHERS, is_met_by_nothing, only_looks_for_absence
from klaus.lang.selection import LANGUAGES, GivenValue
from klaus.lang.spelled import typed_throughout
from klaus.lang.template import Deferred, Dynamic, Template

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from klaus.core.values import Json, JsonObject
    from klaus.flow.format.context import FileContext, Path
    from klaus.flow.format.kinds import Definitions, Kind
    from klaus.flow.format.schemas import BodySchema
    from klaus.flow.format.shapes import Fields
    from klaus.lang.selection import ValueSelector


_SNAPSHOT_ENDINGS = (".json", ".xml", ".html", ".txt", ".snap")


def _status(text: str) -> int | str:
    if text == "any" or (len(text) == 3 and text[0] in "12345" and text[1:].lower() == "xx"):
        return text.lower()
    if len(text) == 3 and text.isascii() and text.isdigit():
        return int(text)
    raise ExpressionError(f'"{text}" is not a status such as 200, 2xx or any')


class _StatusText(Expression):
    def schema(self, definitions: Definitions) -> JsonObject:
        return {"type": "string", "pattern": r"^([1-5][xX]{2}|[0-9]{3}|any)$|\{\{[^}]+\}\}"}


class _Statuses(MapOf):
    _KEY = "^[1-5]([xX]{2}|[0-9]{2})$"

    def compile(self, value: JsonObject, path: Path, context: FileContext) -> Any:
        import re

        if not value:
            context.fail(path, "must name at least one status")
        for key in value:
            if not re.fullmatch(self._KEY, key):
                context.fail((*path, key), f'"{key}" is not a status such as 201 or 4xx')
        return super().compile(value, path, context)

    def schema(self, definitions: Definitions) -> JsonObject:
        return {**super().schema(definitions), "propertyNames": {"pattern": self._KEY}, "minProperties": 1}


class _Given(Expected):
    """The `value` of a `values` check, in which a lone placeholder keeps its type."""

    def compile(self, value: Json, path: Path, context: FileContext) -> Any:
        known_problems = len(context.problems)
        compiled = super().compile(value, path, context)
        if len(context.problems) > known_problems:
            return None
        if not isinstance(compiled, Dynamic):
            return context.fail(path, 'has no placeholder, so it would check nothing; write it as "{{name}}"')
        name = compiled.whole.name if isinstance(compiled, Template) and compiled.whole else ""
        source = value if isinstance(value, str) else to_json(value)
        return Deferred(compiled, lambda rendered: GivenValue(source, name, typed_throughout(rendered)))

    def schema(self, definitions: Definitions) -> JsonObject:
        return {"type": ["string", "array", "object"]}


def _ignored(source: str) -> ValueSelector:
    if source.strip() in ("$", "/", "/*"):
        raise ExpressionError("ignoring the whole body would leave nothing to compare")
    return LANGUAGES["path" if source.startswith("$") else "xpath"].compile(source)


class _SnapshotFile(File):
    def __init__(self) -> None:
        super().__init__(written=True)

    def compile(self, value: str, path: Path, context: FileContext) -> Any:
        # So that an update can never replace a flow, an environment or the config.
        if not value.endswith(_SNAPSHOT_ENDINGS):
            return context.fail(path, f"a snapshot's name must end in one of {', '.join(_SNAPSHOT_ENDINGS)}")
        return super().compile(value, path, context)

    def schema(self, definitions: Definitions) -> JsonObject:
        return {"type": "string", "pattern": f"({'|'.join(_SNAPSHOT_ENDINGS)})$".replace(".", "[.]")}


_COUNTS = Mapping(
    "count",
    "Bounds on a number of events or messages.",
    [
        Field("equals", COUNT, "Exactly this many.", "3"),
        Field("min", COUNT, "At least this many.", "1"),
        Field("max", COUNT, "At most this many.", "10"),
        DESCRIPTION,
    ],
    [any_of("equals", "min", "max")],
)
_ITEM = Entry(
    "item",
    "A check on events, lines or WebSocket messages. Without `index`, `join` or `count`, one item must meet all of it, "
    "and `exists: false` means that no item has the path.",
    [
        Field("index", COUNT, "The item to check, counted from 0.", "0"),
        EVENT,
        *SELECTION,
        JOIN,
        Field("count", Either(COUNT, _COUNTS), "How many items meet the entry.", "0"),
    ],
    [any_of(*MATCHERS, "count", "event", message=NEEDS_MATCHER), exclusive("index", "join", "count")],
)
AWAITED = Entry(
    "awaited",
    "The event or message to wait for.",
    [EVENT, *SELECTION],
    [any_of(*MATCHERS, "event", message=NEEDS_MATCHER)],
)
_NAME = Field("name", Expression("text", str), "Its name.", "content-type", required=True)
_COOKIE_NAME = Field("name", _NAME.kind, _NAME.summary, "sid", required=True)
_HEADER = TextEntry("header", "A check on a response header; the name is in any letter case.", [_NAME, VIA])
_BODY = Entry(
    "body",
    "A check on what a path selects in the body.",
    SELECTION,
    [any_of(*LANGUAGES, message=f"{' or '.join(LANGUAGES)} is required", at="path"), HAS_MATCHER],
)
_VALUE = Entry(
    "value",
    "A check on a value that the flow has.",
    [Field("value", _Given(), "A lone placeholder keeps its type.", '"{{ids}}"', required=True), *SELECTION],
)
_TEXT = TextEntry("text", "Matchers for a text.", [VIA])
_COOKIE_ATTRIBUTES = [
    Field("httpOnly", Flag(), "Whether it has the HttpOnly attribute.", "true"),
    Field("secure", Flag(), "Whether it has the Secure attribute.", "true"),
    Field("sameSite", Text(), "Its SameSite attribute.", "Lax"),
]
_COOKIE = TextEntry(
    "cookie",
    "A check on a cookie that the response, or a redirect before it, sets. Matchers see its value.",
    [_COOKIE_NAME, *_COOKIE_ATTRIBUTES, VIA],
    [any_of(*MATCHERS, *(field.name for field in _COOKIE_ATTRIBUTES), message=NEEDS_MATCHER)],
)
_BYTES = Mapping(
    "bodyBytes",
    "A check on the body's bytes.",
    [
        Field("size", COUNT, "Its length in bytes.", "256"),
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
_SNAPSHOT = Mapping(
    "snapshot",
    "Compares the body with a stored copy, which `--update-snapshots` writes.",
    [
        Field(
            "ignore",
            ListOf(Expression("a JSONPath or an XPath", _ignored)),
            "Values that may change. Each must still be there, with its JSON type.",
            "[$..id, $..createdAt]",
        ),
        Field("file", _SnapshotFile(), "The copy, if not in `__snapshots__` beside the flow.", "expected/order.json"),
        DESCRIPTION,
    ],
)
_ONE_STATUS = Either(
    Number(whole=True, least=0, most=999, templated=False), _StatusText("a class such as 2xx", _status)
)


class CheckKind(Field):
    """A key of `assert`.

    `judge` names its function in klaus.engine.checks. `looks_at` is what a step must have for it to apply: a
    "response", a "body", "events", "messages", a "race", or "nothing". `is_absence` tells from the rendered operand
    whether it only looks for something not to be there, or gives None if it says nothing of the answer's content.
    """

    __slots__ = ("is_absence", "is_late", "is_list", "judge", "looks_at", "makes_judge")

    def __init__(
        self,
        name: str,
        kind: Kind,
        judge: str,
        looks_at: str,
        is_absence: Callable[[Any], bool | None],
        summary: str,
        example: str,
        *,
        is_late: bool = False,
        makes_judge: bool = False,
    ) -> None:
        super().__init__(name, kind, summary, example)
        self.judge = judge
        self.looks_at = looks_at
        self.is_absence = is_absence
        # It runs after the step's captures.
        self.is_late = is_late
        # Its function takes the operand as it is written, once, and gives the function that judges.
        self.makes_judge = makes_judge
        # Each entry of a list is a check of its own.
        self.is_list = isinstance(kind, ListOf)


def _never(operand: object) -> bool:
    return False


def _neither(operand: object) -> None:
    return None


def _only_forbids(schema: BodySchema) -> bool:
    return isinstance(schema.root, dict) and "not" in schema.root and "required" not in schema.root


def _allows_none(bounds: Json) -> bool:
    return not (bounds.get("equals") or bounds.get("min")) if isinstance(bounds, dict) else bounds == 0


def _no_such_item(entry: Fields) -> bool:
    return _allows_none(entry["count"]) if "count" in entry else only_looks_for_absence(entry)


# fmt: off
CHECK_KINDS = {kind.name: kind for kind in (
    CheckKind("status", Either(_ONE_STATUS, ListOf(_ONE_STATUS, at_least_one=True)), "head.status", "response", _never,
              "The status, a class such as `2xx`, a list of those, or `any`.", "200", makes_judge=True),
    CheckKind("statuses", _Statuses(COUNT), "head.statuses", "race", _never,
              "How many answers of a `race` have each status or class.", "{201: 1, 409: 3}"),
    CheckKind("url", _TEXT, "head.url", "response", lambda entry: only_looks_for_absence(entry) or None,
              "The URL that answered, after redirects.", "{contains: /welcome}"),
    CheckKind("headers", ListOf(_HEADER), "head.header", "response", only_looks_for_absence,
              "Response headers.", "[{name: content-type, contains: json}]", makes_judge=True),
    CheckKind("cookies", ListOf(_COOKIE), "head.cookie", "response", only_looks_for_absence,
              "Cookies that were set.", "[{name: sid, httpOnly: true}]"),
    CheckKind("body", ListOf(_BODY), "body.selected", "body", is_met_by_nothing,
              "Values in a JSON, XML or HTML body.", "[{path: $.id, exists: true}]", makes_judge=True),
    CheckKind("bodySchema", InlineSchema(), "body.schema", "body", _only_forbids,
              "A JSON Schema for the body.", "{type: object, required: [id]}"),
    CheckKind("bodySchemaFile", SchemaFile(), "body.schema", "body", _only_forbids,
              "A JSON Schema in a JSON or YAML file.", "schemas/order.json"),
    CheckKind("bodyText", _TEXT, "body.text", "body", is_met_by_nothing,
              "The body as text.", "{contains: Welcome}"),
    CheckKind("bodyBytes", _BYTES, "body.content", "body", lambda entry: entry.get("size") == 0,
              "The body as bytes.", "{size: 256}"),
    CheckKind("graphqlErrors", Flag(), "body.graphql_errors", "body", operator.not_,
              "Whether the GraphQL response has errors.", "false"),
    CheckKind("duration", _DURATION, "head.duration", "response", _neither, "How long it may take.", "{maxMs: 500}"),
    CheckKind("eventCount", _COUNTS, "streams.event_count", "events", _allows_none,
              "The number of SSE events, or of lines.", "{min: 1}"),
    CheckKind("events", ListOf(_ITEM), "streams.events", "events", _no_such_item,
              "SSE events, or lines.", "[{index: 0, path: $.type, equals: hi}]"),
    CheckKind("messageCount", _COUNTS, "streams.message_count", "messages", _allows_none,
              "The number of WebSocket messages.", "{min: 1}"),
    CheckKind("messages", ListOf(_ITEM), "streams.messages", "messages", _no_such_item,
              "WebSocket messages.", "[{path: $.type, equals: hi}]"),
    CheckKind("close", _CLOSE, "streams.close", "messages", _never,
              "How the peer closes the WebSocket.", "{code: 1000}"),
    CheckKind("values", ListOf(_VALUE), "values.value", "nothing", _neither,
              "Values that the flow has, with this step's captures.", '[{value: "{{ids}}", unique: true}]',
              is_late=True),
    CheckKind("snapshot", _SNAPSHOT, "snapshots.check.judge", "body", _never,
              "The whole body, against a stored copy.", "{ignore: [$..id]}", is_late=True),
)}
# fmt: on
LISTS_OF_CHECKS = [name for name, kind in CHECK_KINDS.items() if kind.is_list]


def _checks(fields: Fields, path: Path, context: FileContext) -> list[Check]:
    if "snapshot" in fields:
        context.references.has_snapshots = True
        if path[-1:] in (("until",), ("failIf",)):
            context.fail((*path, "snapshot"), "a snapshot belongs in assert, not in a condition")
    checks = []
    for key, operand in fields.items():
        kind = CHECK_KINDS.get(key)
        if kind and kind.is_list:
            for index, entry in enumerate(operand):
                checks.append(Check(key, entry, context.document, (*path, key, index), kind.is_late))
        elif kind:
            checks.append(Check(key, operand, context.document, (*path, key), kind.is_late))
    return checks


ASSERT = Mapping(
    "assert",
    "What must be true of the response. Results come in this order.",
    [*CHECK_KINDS.values(), DESCRIPTION],
    build=_checks,
)
