"""The cassette file: `<dir>/cassette.jsonl`, a line per exchange. docs/replay.md describes the fields."""

from __future__ import annotations

import os
from binascii import a2b_base64
from functools import lru_cache

from klaus.core.errors import LoadError, Problem
from klaus.core.values import Exact, is_number, parse_json
from klaus.core.wire import Message

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.values import Json, JsonObject

VERSION = 1
_REQUIRED = {"method": str, "url": str, "status": int, "headers": dict, "bodyText": str}
_OPTIONAL: dict[str, type | tuple[type, ...]] = {
    **dict.fromkeys(("flow", "env", "data", "step", "bodyHash", "sentHash", "stepHash"), str),
    **dict.fromkeys(("bodyBase64", "charset", "error", "streamError"), str),
    **dict.fromkeys(("setCookies", "messages", "sent", "close", "restore", "unreached"), list),
    **dict.fromkeys(("iteration", "repeat"), int),
    **dict.fromkeys(("caller", "generated", "inherited", "captured", "uses", "verdicts"), dict),
    "elapsedMs": (int, float, Exact),
}
_TEXT = {str}
_BYTES_PARSED_TOGETHER = 1 << 16
# What the members of some fields must be.
_MEMBERS: list[tuple[str, set[type], str]] = [
    ("headers", {str}, "a header is not text"),
    ("caller", {list}, "a source of its caller is not text"),
    ("generated", {list}, "generated is of the wrong type"),
    ("uses", {dict}, "uses is of the wrong type"),
]


def cassette_file(folder: str) -> str:
    """The file itself is as good a name for a cassette as its folder."""
    return folder if folder.endswith(".jsonl") and os.path.isfile(folder) else os.path.join(folder, "cassette.jsonl")


def read_lines(folder: str) -> list[tuple[bytes, JsonObject | Problem]]:
    """Each line as it is stored, with its entry or what is wrong with it. OSError passes."""
    file = cassette_file(folder)
    with open(file, "rb") as stream:
        return [
            (line.rstrip(b"\r\n"), _parse(line, file, number)) for number, line in enumerate(stream, 1) if line.strip()
        ]


def read_entries(folder: str) -> list[JsonObject]:
    """Raises LoadError. Passing over a damaged line would hand its request the next line's answer."""
    try:
        if sound := _sound_entries(cassette_file(folder)):
            return sound
        entries = [entry for _, entry in read_lines(folder)]
    except OSError as error:
        message = f"failed to read cassette file: {error.strerror}"
        raise LoadError(
            Problem(cassette_file(folder), message, hint="make one with: klaus run FILE --record DIR")
        ) from None
    if problems := [entry for entry in entries if isinstance(entry, Problem)]:
        raise LoadError(*problems[:10])
    return [entry for entry in entries if isinstance(entry, dict)]


def _sound_entries(file: str) -> list[JsonObject] | None:
    """None unless all are sound. Lines that are parsed together share their keys, which saves time and memory."""
    entries: list[JsonObject] = []
    with open(file, "rb") as stream:
        while lines := stream.readlines(_BYTES_PARSED_TOGETHER):
            try:
                parsed = parse_json(f"[{b','.join(lines).decode()}]", trusted=True)
            except ValueError:
                return None
            if len(parsed) != len(lines) or any(map(_fault, parsed)):
                return None
            entries += parsed
    return entries


def _parse(line: bytes, file: str, number: int) -> JsonObject | Problem:
    try:
        entry: JsonObject = parse_json(line.decode().removeprefix("\ufeff"), trusted=True)
        fault = _fault(entry)
    except ValueError:
        fault = "it is not JSON"
    if fault:
        return Problem(
            file, f"damaged cassette line: {fault}", line=number, hint="delete the line, and record its flow again"
        )
    return entry


def _fault(entry: Json) -> str | None:
    if not isinstance(entry, dict):
        return "it is not an object"
    if entry.get("v") != VERSION:
        return f"its v is not {VERSION}"
    if fault := _fault_of_fields(tuple(entry), tuple(map(type, entry.values()))):
        return fault
    for key, kind, fault in _MEMBERS:
        if key in entry and not kind.issuperset(map(type, entry[key].values())):
            return fault
    for sources in entry["caller"].values() if "caller" in entry else ():
        if not _TEXT.issuperset(map(type, sources)):
            return "a source of its caller is not text"
    if "messages" in entry and not all(map(_is_message, entry["messages"])):
        return "a message is of the wrong type"
    return None


def _is_message(message: Json) -> bool:
    if not isinstance(message, dict) or not is_number(message.get("atMs", 0)):
        return False
    texts = (message.get("base64", message.get("data")), message.get("event", ""), message.get("id", ""))
    return _TEXT.issuperset(map(type, texts))


@lru_cache(maxsize=256)
def _fault_of_fields(keys: tuple[str, ...], types: tuple[type, ...]) -> str | None:
    """Most lines have the same fields as the one before."""
    fields = dict(zip(keys, types))
    for key, kind in _REQUIRED.items():
        if not issubclass(fields.get(key, object), kind):
            return f"{key} is missing or of the wrong type"
    for key, found in fields.items():
        if key in _OPTIONAL and not issubclass(found, _OPTIONAL[key]):
            return f"{key} is of the wrong type"
    return None


def is_from_first_release(entry: JsonObject) -> bool:
    """Such a line does not say who asked, and its digest is of the body as it was sent."""
    return "flow" in entry and "caller" not in entry


def body_of(entry: JsonObject) -> bytes:
    """Decompressed, whatever the recorded headers say."""
    if "bodyBase64" in entry:
        return a2b_base64(entry["bodyBase64"])
    return str(entry["bodyText"]).encode(entry.get("charset", "utf-8"), "replace")


def cookies_of(entry: JsonObject) -> list[str]:
    if entry.get("setCookies"):
        return list(entry["setCookies"])
    headers = entry["headers"]
    if "set-cookie" not in map(str.lower, headers):
        return []
    return [value for name, value in headers.items() if name.lower() == "set-cookie"]


def messages_of(entry: JsonObject) -> list[Message] | None:
    """The events or messages of a stream; None for any other answer."""
    if "messages" not in entry:
        return None
    return [
        Message(
            a2b_base64(each["base64"]) if "base64" in each else each["data"],
            float(each.get("atMs", 0)),
            each.get("event"),
            each.get("id"),
        )
        for each in entry["messages"]
    ]
