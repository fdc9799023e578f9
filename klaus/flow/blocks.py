"""The types of a step's blocks once their templates are filled in. Only the type checker imports this module."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypedDict

if TYPE_CHECKING:
    from klaus.core.values import Json, JsonObject
    from klaus.flow.format.shapes import Fields
    from klaus.flow.model import Check, Step
    from klaus.lang.selection import Entry
    from klaus.lang.template import Dynamic


class AddressedBlock(TypedDict, total=False):
    """What `request` and `ws` share."""

    url: str
    headers: dict[str, str | None]
    # One kind, with its token or its fields.
    auth: dict[str, str | JsonObject] | None
    cookies: bool


class FilePart(TypedDict, total=False):
    file: str
    value: Json
    contentType: str
    filename: str


class GraphqlBlock(TypedDict, total=False):
    query: str
    variables: JsonObject
    operationName: str


class FilledFile(TypedDict):
    file: str
    text: str


class RequestBlock(AddressedBlock, total=False):
    method: str
    query: dict[str, str | list[str]]
    body: Json
    form: dict[str, str | list[str]]
    multipart: dict[str, str | FilePart | list[str | FilePart]]
    bodyFile: str
    bodyTemplate: FilledFile
    graphql: GraphqlBlock
    timeoutMs: float
    followRedirects: bool | Literal["asGet"]
    saveTo: str
    readAs: str


class ScriptAction(TypedDict, total=False):
    """Its templates are filled in when its turn comes."""

    send: Json | Dynamic
    expect: Entry | Dynamic
    capture: Fields
    timeoutMs: float | Dynamic
    during: list[Step]


class SocketBlock(AddressedBlock, total=False):
    subprotocols: list[str]
    send: list[Json]
    script: list[ScriptAction]
    maxMessages: float
    maxDurationMs: float


class StreamBlock(TypedDict, total=False):
    """`sse` or `lines`."""

    maxEvents: float
    maxDurationMs: float
    until: Entry


class RetryBlock(TypedDict, total=False):
    count: int
    intervalMs: int
    backoff: float
    failIf: list[Check]


# These have keys that are Python's own words.
ListenBlock = TypedDict(
    "ListenBlock", {"as": str, "maxDurationMs": float, "address": str, "port": int, "host": str}, total=False
)
LoopBlock = TypedDict(
    "LoopBlock", {"until": "list[Check]", "while": str, "max": int, "intervalMs": int, "collect": "Fields"}, total=False
)
ForEachBlock = TypedDict("ForEachBlock", {"in": "list[Json] | Dynamic", "as": str, "collect": "Fields"}, total=False)
