"""Finds the way through a document. A part with the wrong shape is a SchemaError at its place; null is absence."""

from __future__ import annotations

import re

from klaus.core.values import to_json
from klaus.lang.jsonschema.places import SchemaError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.values import Json
    from klaus.lang.jsonschema.places import Place, Resolver

_SHAPES: dict[type, str] = {dict: "an object", list: "a list", str: "a string"}
# Where a `$ref` is data, or is there for another tool.
_NOT_FOLLOWED = frozenset(("example", "examples", "default", "const", "enum", "description", "callbacks", "links"))
_HOLD_NAMES = frozenset(("properties", "responses", "headers"))


def part(place: Place, key: str, shape: type) -> Place | None:
    if place.value.get(key) is None:
        return None
    return shaped(place.child(key), shape)


def shaped(place: Place, shape: type) -> Place:
    if type(place.value) is not shape:
        raise SchemaError(place, f"must be {_SHAPES[shape]}")
    return place


def text(place: Place, key: str) -> str:
    """For what is only shown, so a wrong shape is no reason to stop."""
    value = place.value.get(key)
    return str(value) if type(value) in (str, int) else ""


def elements(place: Place, key: str) -> list[Place]:
    found = part(place, key, list)
    return [found.child(index) for index in range(len(found.value))] if found else []


def members(place: Place, key: str) -> dict[str, Place]:
    found = part(place, key, dict)
    return {name: found.child(name) for name in found.value} if found else {}


def reference_in(place: Place) -> str | None:
    reference = place.value.get("$ref") if type(place.value) is dict else None
    return reference if type(reference) is str else None


def follow(resolver: Resolver, place: Place) -> Place:
    """The end of a chain of `$ref`."""
    seen = set()
    while reference := reference_in(place):
        if identity(place) in seen:
            raise SchemaError(place, f'$ref "{reference}" leads into an endless loop')
        seen.add(identity(place))
        place = resolver.resolve(place, reference)
    return place


def follow_to_object(resolver: Resolver, place: Place) -> Place:
    target = follow(resolver, place)
    return target.holding({}) if target.value is None else shaped(target, dict)


def identity(place: Place) -> object:
    return place.document, place.path


def names_other_documents(document: Json) -> bool:
    """Far quicker than following every reference."""
    return re.search(r'"\$ref":"[^#]', to_json(document)) is not None


def broken_references(resolver: Resolver, start: Place) -> Iterator[SchemaError]:
    """Follows every `$ref` that can be reached from `start`."""
    pending, seen = [start], set()
    while pending:
        place = pending.pop()
        if id(place.value) not in seen:
            seen.add(id(place.value))
            pending += _containers_in(place)
            try:
                pending += [resolver.resolve(place, reference)] if (reference := reference_in(place)) else []
            except SchemaError as error:
                yield error


def _containers_in(place: Place) -> list[Place]:
    value = place.value
    if type(value) is list:
        return [place.child(index) for index, item in enumerate(value) if type(item) is dict]
    if type(value) is not dict:
        return []
    holds_names = bool(place.path) and place.path[-1] in _HOLD_NAMES
    return [
        place.child(key)
        for key, item in value.items()
        if type(item) in (dict, list) and (holds_names or not (key in _NOT_FOLLOWED or key.startswith("x-")))
    ]
