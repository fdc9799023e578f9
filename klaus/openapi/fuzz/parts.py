"""The parts of a request that can be changed, and what findings call them."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from klaus.core.media import is_json_type
from klaus.core.values import MISSING
from klaus.openapi.request_blocks import holds_files
from klaus.openapi.resources.calls import part_at
from klaus.openapi.wire_forms import concrete_type

if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.values import Json, JsonObject
    from klaus.lang.jsonschema.places import Place
    from klaus.openapi.operations import Operation
    from klaus.openapi.resources.calls import Trail
    from klaus.openapi.samples.constraints import Constraints
    from klaus.openapi.samples.sampler import Sampler


class InputPart(NamedTuple):
    """A parameter, a body or something inside one. `value` is what a good request has there."""

    trail: Trail
    places: list[Place]
    value: Json
    constraints: Constraints

    @property
    def name(self) -> str:
        return next((key for key in self.trail[:0:-1] if isinstance(key, str)), "")

    @property
    def is_choice(self) -> bool:
        return bool(self.constraints.each("enum")) or type(self.value) is bool


def part_name(trail: Trail) -> str:
    if len(trail) == 1:
        return "the content type" if trail == ("type",) else "the body"
    inner = "".join(f"[{key}]" if type(key) is int else f".{key}" for key in trail[1:]).removeprefix(".")
    return f"{trail[0]} {inner}"


def takes_json(operation: Operation) -> bool:
    return operation.body is not None and is_json_type(concrete_type(operation.body.preferred_type()))


def parts_of(operation: Operation, fullest: JsonObject, sampler: Sampler) -> Iterator[InputPart]:
    """`fullest` are inputs that have every optional part. Files are passed over."""
    for parameter in operation.parameters:
        trail = (parameter.location, parameter.name)
        yield from _parts_in(sampler, trail, parameter.places, part_at(fullest, trail))
    schema = operation.body.content[operation.body.preferred_type()].schema if operation.body else None
    if schema and (takes_json(operation) or type(fullest["body"]) is dict):
        yield from _parts_in(sampler, ("body",), [schema], fullest["body"])


def _parts_in(sampler: Sampler, trail: Trail, places: list[Place], value: Json) -> Iterator[InputPart]:
    if value is MISSING or holds_files(places, sampler):
        return
    constraints = sampler.constraints(places)
    yield InputPart(trail, places, value, constraints)
    if type(value) is dict:
        for name, item in value.items():
            yield from _parts_in(sampler, (*trail, name), constraints.property(name), item)
    elif type(value) is list and value:
        yield from _parts_in(sampler, (*trail, 0), constraints.item(0), value[0])
