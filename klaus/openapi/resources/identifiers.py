"""Finds, in what a call sent and got, the value that a parameter such as `petId` asks for."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from klaus.core.values import MISSING, is_integer
from klaus.openapi.resources.calls import ValueSource, leaves, part_at
from klaus.openapi.resources.names import ENVELOPES, is_id, plain, words

if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.values import Json
    from klaus.openapi.resources.calls import ApiRecord, Trail

_IDS = ("id", "uuid", "guid", "uid", "pk", "key")
_POSITIONS = ("number", "index", "iid", "no", "num")
_NAMES = ("slug", "login", "username", "name", "key", "code", "handle", "sha", "path", "title")


def record_trail(answer: Json, noun: str) -> Trail:
    """Where the record is in an answer that may wrap it, as in {"data": {...}} or {"pet": {...}}."""
    if type(answer) is dict and not any(plain(name) in _IDS for name in answer):
        for name, inner in answer.items():
            if type(inner) is dict and (name in ENVELOPES or plain(name) == noun or len(answer) == 1):
                return (name, *record_trail(inner, noun))
    return ()


def list_trail(answer: Json, noun: str, depth: int = 2) -> Trail | None:
    """Where the list of records is in an answer, if it has one."""
    if type(answer) is list:
        return ()
    if type(answer) is not dict or not depth:
        return None
    lists = [name for name, inner in answer.items() if type(inner) is list]
    for name in answer:
        is_likely = name in ENVELOPES or plain(name) in (noun, "embedded") or lists == [name]
        if is_likely and (inner := list_trail(answer[name], noun, depth - 1)) is not None:
            return (name, *inner)
    return None


def selectors_for(record: ApiRecord, name: str, kind: str) -> list[ValueSource]:
    """The likeliest first. `kind` is the type that the value must have."""
    found = dict.fromkeys(_candidates(record, name, kind))
    return [selector for selector in found if _fits(record.call.select(selector), kind)]


def is_sure(record: ApiRecord, name: str) -> bool:
    """Whether the key's selector is more than a guess."""
    selector = record.selectors[name]
    if selector.source == "location" or (record.call.operation, name) in record.resource.links:
        return True
    field = plain(str(selector.trail[-1])) if selector.trail else ""
    return field != "" and plain(name) in (field, record.resource.noun + field)


def _candidates(record: ApiRecord, name: str, kind: str) -> Iterator[ValueSource]:
    call, resource = record.call, record.resource
    if expression := resource.links.get((call.operation, name)):
        yield from _linked(expression)
    if record.is_made and name in resource.keys and call.operation in resource.operations.values():
        own = list(call.operation.path_parameters)[-len(resource.keys) :]
        yield ValueSource("sent", ("path", own[resource.keys.index(name)]))
    fields = part_at(call.answer, record.trail)
    exact, likely = _field_names(name, kind, resource.noun)
    yield from (ValueSource("answer", (*record.trail, *trail)) for trail in _trails(fields, exact, kind))
    if record.is_made and call.location and name == resource.keys[-1]:
        yield ValueSource("location")
    if record.is_made and not is_id(name):
        yield from (ValueSource("sent", ("body", *trail)) for trail in _trails(call.inputs.get("body"), exact, kind))
    yield from (ValueSource("answer", (*record.trail, *trail)) for trail in _trails(fields, likely, kind))
    if type(fields) not in (dict, list):
        yield ValueSource("answer", record.trail)
    if record.is_made:
        yield from (
            ValueSource("sent", ("body", *trail)) for trail in _trails(call.inputs.get("body"), exact + likely, kind)
        )
    ending = [key for key in fields if words(key)[-1:] == words(name)[-1:]] if type(fields) is dict else []
    yield from (ValueSource("answer", (*record.trail, key)) for key in ending if not is_id(name))
    # Some answers have the record a level down, beside other things.
    deeper = [trail for trail, _ in leaves(fields) if len(trail) == 2 and type(trail[1]) is str]
    yield from (ValueSource("answer", (*record.trail, *trail)) for trail in deeper if plain(str(trail[1])) == exact[0])


def _field_names(name: str, kind: str, noun: str) -> tuple[list[str], list[str]]:
    """The names under which a record would have the value: those that say so, and those that it often goes by."""
    parts = words(name) or (name,)
    exact = ["".join(parts), noun + "".join(parts), *("".join(parts[start:]) for start in range(1, len(parts)))]
    if parts[-1] in _POSITIONS:
        usual: tuple[str, ...] = _POSITIONS + _IDS
    elif is_id(name) or kind in ("integer", "number"):
        usual = _IDS + _POSITIONS + _NAMES
    else:
        usual = _NAMES + _IDS
    return exact, [each for word in usual for each in ("".join(parts) + word, word, noun + word)]


def _trails(fields: Json, names: list[str], kind: str) -> Iterator[Trail]:
    by_name = {plain(key): key for key in fields} if type(fields) is dict else {}
    for key in (by_name[name] for name in names if name in by_name):
        if type(fields[key]) is dict:
            # As in {"owner": {"login": "kim"}} for the parameter `owner`.
            inner = _IDS if kind in ("integer", "number") else _NAMES + _IDS
            yield from ((key, *trail) for trail in _trails(fields[key], list(inner), kind))
        else:
            yield (key,)


def _linked(expression: str) -> Iterator[ValueSource]:
    source, _, pointer = expression.strip("{}").partition("#")
    keys = [key.replace("~1", "/").replace("~0", "~") for key in pointer.split("/")[1:]]
    trail = tuple(int(key) if key.isdecimal() else key for key in keys)
    if source == "$response.body":
        yield ValueSource("answer", trail)
    elif source == "$request.body":
        yield ValueSource("sent", ("body", *trail))
    elif source.lower() == "$response.header.location":
        yield ValueSource("location")
    elif match := re.fullmatch(r"\$request\.(path|query)\.(.+)", source):
        yield ValueSource("sent", match.groups())


def _fits(value: Json, kind: str) -> bool:
    if value is MISSING or type(value) is bool:
        return False
    if type(value) is str:
        # An empty or dotted segment would make a record's URL that of its whole collection.
        return value.isdecimal() if kind in ("integer", "number") else value.strip("./ \t\r\n") != ""
    return is_integer(value)
