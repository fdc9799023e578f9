"""A kind of record, and the shape of the paths that lead to it."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from klaus.openapi.operations import PARAMETER
from klaus.openapi.resources.names import plain
from klaus.openapi.routes import split_template

if TYPE_CHECKING:
    from klaus.openapi.operations import Operation

    # A path's segments, with `{}` for each parameter.
    Shape = tuple[str, ...]


# Last segments that name the act of creating or listing, as in /wiki/new, and not a thing.
CREATING = ("new", "create", "add")
LISTING = ("list", "all", "search")


class Resource:
    """A kind of record, such as the one at /pets/{petId}. `keys` are its own parameters; a parent has the others."""

    def __init__(self, shape: Shape, keys: list[str], noun: str, parent: Resource | None) -> None:
        self.shape = shape
        self.keys = keys
        # All that its operations call them, in plain spelling.
        self.key_names: set[str] = set()
        self.noun = noun
        self.parent = parent
        # The operations on one record, by method.
        self.operations: dict[str, Operation] = {}
        # Each list has the likeliest first.
        self.creators: list[Operation] = []
        self.listers: list[Operation] = []
        # The name of the schema that describes a record.
        self.model = ""
        # From the document's links: the expression that gives a key, by the creator and the key.
        self.links: dict[tuple[Operation, str], str] = {}

    @property
    def collection(self) -> Shape:
        shape = self.shape
        while shape and "{}" in shape[-1]:
            shape = shape[:-1]
        return shape

    @property
    def own_lister(self) -> Operation | None:
        """The one at its collection's path, which should show every record, unlike a search."""
        return next((each for each in self.listers if shape_of(each) == self.collection), None)

    def is_collected_by(self, operation: Operation) -> bool:
        """Whether the operation is at its collection's path, or at one such as /pets/new."""
        return shape_of(operation) in (self.collection, *((*self.collection, verb) for verb in CREATING))

    @property
    def lineage(self) -> list[Resource]:
        """Its parents, the outermost first, and itself."""
        return [*(self.parent.lineage if self.parent else ()), self]


class Slot(NamedTuple):
    """A path parameter of an operation, and the key of a resource that it stands for."""

    name: str
    resource: Resource
    key: str


def noun_of(shape: Shape) -> str:
    nouns = (plain(segment) for segment in reversed(shape) if "{}" not in segment)
    return next((noun for noun in nouns if noun and noun not in CREATING), "record")


def segments_of(operation: Operation) -> list[str]:
    return [segment for segment in split_template(operation.path)[0].split("/") if segment]


@lru_cache(maxsize=4096)
def shape_of(operation: Operation) -> Shape:
    return tuple(re.sub(PARAMETER, "{}", segment) for segment in segments_of(operation))
