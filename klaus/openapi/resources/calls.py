"""A request to an operation, kept in a form that can be sent now and also be written as a step of a flow.

Its inputs are a JSON tree, in which some leaves stand for a value that differs each time: a Unique or a Need.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING, Literal, NamedTuple, Union

from klaus.core.values import MISSING, to_text
from klaus.openapi.resources.hosts import harmless_match

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from klaus.core.values import Json, JsonObject
    from klaus.core.wire import Response
    from klaus.openapi.operations import Operation
    from klaus.openapi.resources.resource import Resource
    from klaus.openapi.security import Credentials

# The keys and indexes that lead to a part of a JSON value.
Trail = tuple[Union[str, int], ...]

# As many as the built-in randomInt has.
UNIQUE_DIGITS = 9
# With it, a unique number is above the ids that a test server has handed out, and below 2**31.
NUMBER_OFFSET = 10**UNIQUE_DIGITS
_serial = count()


@dataclass(frozen=True)
class Unique:
    """A value that no other call has: the last `width` of the call's digits between two texts.

    Where a pattern leaves no room for digits, it is a text of `width` characters that the digits choose.
    """

    before: str
    after: str = ""
    width: int = UNIQUE_DIGITS
    is_number: bool = False
    pattern: str = ""

    def value(self, digits: str) -> Json:
        if self.pattern:
            return harmless_match(self.pattern, self.width, int(digits))
        if self.is_number:
            return NUMBER_OFFSET + int(digits)
        return self.before + digits[-self.width :] + self.after

    @property
    def is_certain(self) -> bool:
        """Whether there are so many that one will hardly be in use already."""
        return self.width >= 6


@dataclass(frozen=True)
class Need:
    """What a record of the resource has under this name. `kind` is the type that the document asks for."""

    resource: Resource
    name: str
    kind: str


@dataclass(frozen=True)
class Named:
    """A value that the user gave as a variable."""

    variable: str
    value: Json


class ValueSource(NamedTuple):
    """Where a call has a value: in the JSON of its answer, at the end of its Location header, or in what it sent."""

    source: Literal["answer", "location", "sent"]
    trail: Trail = ()


class ApiRecord:
    """Something that exists on the server. `call` made it, or else found it at `trail` in its answer."""

    def __init__(self, resource: Resource, call: Call, *, is_made: bool, trail: Trail = ()) -> None:
        self.resource = resource
        self.call = call
        self.is_made = is_made
        self.trail = trail
        self.selectors: dict[str, ValueSource] = {}
        self.is_deleted = False
        # The records in the path of its call.
        self.parents = [call.records[need.resource] for need in needs_in(call.inputs["path"])]

    @property
    def is_gone(self) -> bool:
        return self.is_deleted or self.is_gone_with_parent

    @property
    def is_gone_with_parent(self) -> bool:
        return any(parent.is_gone for parent in self.parents)

    def depends_on(self, other: ApiRecord) -> bool:
        return self is other or any(record.depends_on(other) for record in self.call.records.values())

    def key(self) -> tuple[str, ...]:
        """What tells it from the other records of its resource."""
        own = [self.call.select(self.selectors[key]) for key in self.resource.keys if key in self.selectors]
        parent = self.call.records.get(self.resource.parent) if self.resource.parent else None
        return (*(parent.key() if parent else ()), *map(to_text, own))


class Call:
    """`records` has one for the resource of each Need. `status` is None until it is sent, and if no answer came."""

    def __init__(
        self, operation: Operation, inputs: JsonObject, records: dict[Resource, ApiRecord], digits: str
    ) -> None:
        self.operation = operation
        self.inputs = inputs
        self.records = records
        self.digits = digits
        # Calls are made just before they are sent, so this is also the order in which a flow repeats them.
        self.number = next(_serial)
        # In place of the user's own.
        self.credentials: Credentials | None = None
        # How it differs from an ordinary call: in words, and the parts that were changed.
        self.purpose = ""
        self.varied: list[Trail] = []
        # The keyword of the document that it breaks, and whether no lenient server could accept it either.
        self.breaks = ""
        self.must_be_refused = False
        self.status: int | None = None
        self.error = ""
        self.response: Response | None = None
        self.answer: Json = MISSING
        self.location = ""
        self.made: ApiRecord | None = None

    @property
    def is_accepted(self) -> bool:
        return self.status is not None and (200 <= self.status < 300 or self.operation.is_success(self.status))

    @property
    def used_records(self) -> list[ApiRecord]:
        return list(dict.fromkeys(self.records[need.resource] for need in needs_in(self.inputs)))

    def again(self) -> Call:
        """The very same request, unsent."""
        return Call(self.operation, self.inputs, self.records, self.digits)

    def concrete(self, value: Json) -> Json:
        """A part of its inputs, as it is sent."""
        return with_leaves(value, self._concrete_leaf)

    def _concrete_leaf(self, leaf: Unique | Need | Named) -> Json:
        if isinstance(leaf, Unique):
            return leaf.value(self.digits)
        if isinstance(leaf, Named):
            return leaf.value
        record = self.records[leaf.resource]
        value = record.call.select(record.selectors[leaf.name])
        if leaf.kind == "string":
            return to_text(value)
        return int(value) if leaf.kind == "integer" and type(value) is str and value.isdecimal() else value

    def select(self, selector: ValueSource) -> Json:
        if selector.source == "location":
            return self.location
        if selector.source == "sent":
            return self.concrete(part_at(self.inputs, selector.trail))
        return part_at(self.answer, selector.trail)


def with_leaves(value: Json, replace: Callable[[Unique | Need | Named], Json]) -> Json:
    if type(value) is dict:
        return {key: with_leaves(item, replace) for key, item in value.items()}
    if type(value) is list:
        return [with_leaves(item, replace) for item in value]
    return replace(value) if isinstance(value, (Unique, Need, Named)) else value


def leaves(value: Json, trail: Trail = ()) -> Iterator[tuple[Trail, Json]]:
    if type(value) in (dict, list):
        for key, item in value.items() if type(value) is dict else enumerate(value):
            yield from leaves(item, (*trail, key))
    else:
        yield trail, value


def needs_in(value: Json) -> list[Need]:
    return [leaf for _, leaf in leaves(value) if isinstance(leaf, Need)]


def part_at(value: Json, trail: Trail) -> Json:
    """MISSING if there is none."""
    for key in trail:
        if type(value) is dict:
            value = value.get(key, MISSING)
        elif type(value) is list and type(key) is int and key < len(value):
            value = value[key]
        else:
            return MISSING
    return value


def with_part(value: Json, trail: Trail, part: Json, donor: Json = MISSING) -> Json:
    """A copy with the part at `trail` replaced, or removed if it is MISSING. `donor` fills in what lies between."""
    if not trail:
        return part
    key, given = trail[0], part_at(donor, trail[:1])
    if type(value) is not (list if type(key) is int else dict):
        value = [] if type(key) is int else {}
    own = part_at(value, trail[:1])
    inner = with_part(given if own is MISSING else own, trail[1:], part, given)
    if type(key) is int:
        return [*value[:key], *([] if inner is MISSING else [inner]), *value[key + 1 :]]
    return {name: item for name, item in {**value, key: inner}.items() if item is not MISSING}
