"""Places in JSON documents, and the references that lead from one to another."""

from __future__ import annotations

from urllib.parse import unquote, urljoin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Union

    from typing_extensions import TypeAlias

    from klaus.core.values import Json, JsonObject

    Key: TypeAlias = Union[str, int]
    Path: TypeAlias = tuple[Key, ...]

_HOLD_SCHEMAS = frozenset(
    (
        *("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "prefixItems", "items", "additionalItems"),
        *("contains", "unevaluatedItems", "additionalProperties", "propertyNames", "unevaluatedProperties"),
    )
)
_HOLD_NAMED_SCHEMAS = frozenset(
    ("$defs", "definitions", "properties", "patternProperties", "dependentSchemas", "dependencies")
)


class SchemaError(Exception):
    """A schema cannot be used. `reason` is the message without its place."""

    def __init__(self, place: Place, reason: str) -> None:
        super().__init__(f"{place.label}: {reason}")
        self.place = place
        self.reason = reason


def to_pointer(path: Iterable[Key]) -> str:
    return "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in path)


def subschemas(schema: JsonObject) -> Iterator[tuple[Path, Json]]:
    for keyword, held in schema.items():
        if keyword in _HOLD_NAMED_SCHEMAS and isinstance(held, dict):
            yield from (((keyword, name), item) for name, item in held.items())
        elif keyword in _HOLD_SCHEMAS and isinstance(held, list):
            yield from (((keyword, index), item) for index, item in enumerate(held))
        elif keyword in _HOLD_SCHEMAS:
            yield (keyword,), held


class Place:
    """A value and where it stands. `resource` is the nearest place that has a URI of its own; `base` is that URI."""

    __slots__ = ("base", "document", "draft7", "name", "path", "resource", "value")

    def __init__(self, value: Json, path: Path, parent: Place | None, document: str = "") -> None:
        self.value = value
        self.path = path
        self.document: str = parent.document if parent else document
        # How messages name the document; empty for the first one.
        self.name: str = parent.name if parent else ""
        self.base: str = parent.base if parent else document
        self.resource: Place = parent.resource if parent else self
        self.draft7: bool = parent.draft7 if parent else False

    @property
    def label(self) -> str:
        return f"{self.name}#{to_pointer(self.path)}"

    def child(self, *keys: Key) -> Place:
        place = self
        for key in keys:
            value = place.value[key]
            # A rewritten schema may hold a schema from elsewhere, which keeps its own place.
            place = value if type(value) is Place else Place(value, (*place.path, key), place).identified()
        return place

    def holding(self, value: Json) -> Place:
        """The same place with another value."""
        return Place(value, self.path, self)

    def identified(self) -> Place:
        """Takes the value's own `$schema` and `$id` into account."""
        schema = self.value
        if type(schema) is dict:
            if type(schema.get("$schema")) is str:
                self.draft7 = "/draft-0" in schema["$schema"]
            own = schema.get("$id")
            if type(own) is str and own[:1] not in ("", "#") and not (self.draft7 and "$ref" in schema):
                self.base, self.resource = self.join(own.partition("#")[0]), self
        return self

    def join(self, reference: str) -> str:
        try:
            return urljoin(self.base, reference) if reference else self.base
        except ValueError:
            raise SchemaError(self, f'"{reference}" is not a URI') from None


class Resolver:
    """Follows references. A document is searched for `$id` and anchors only once a reference needs them."""

    def __init__(self, load: Callable[[str], Json] | None) -> None:
        self._load = load
        self._resources: dict[str, Place] = {}
        self._anchors: dict[tuple[str, str], Place] = {}
        self._dynamic_anchors: dict[str, dict[str, Place]] = {}
        self._unsearched: list[Place] = []

    def add(self, uri: str, document: Json, referrer: Place | None = None) -> Place:
        root = Place(document, (), None, uri)
        if referrer:
            root.draft7, root.name = referrer.draft7, self.name(uri)
        self._resources[uri] = root.identified()
        self.search_later(root)
        return root

    def name(self, uri: str) -> str:
        """A short name for a document: its path from the folder of the first one."""
        folder = next(iter(self._resources)).rpartition("/")[0]
        return unquote(uri.removeprefix(f"{folder}/"))

    def search_later(self, schema: Place) -> None:
        self._unsearched.append(schema)

    def resolve(self, referrer: Place, reference: str) -> Place:
        address, _, fragment = reference.partition("#")
        resource = self._resource(referrer, address) if address else referrer.resource
        fragment = unquote(fragment)
        if fragment[:1] in ("", "/"):
            target = _follow_pointer(resource, fragment)
        else:
            self._search()
            target = self._anchors.get((resource.base, fragment))
        if target is None:
            raise SchemaError(referrer, f'$ref "{reference}" points to nothing')
        return target

    def dynamic_anchors(self, place: Place) -> dict[str, Place]:
        """Those of the resource that `place` is in."""
        self._search()
        return self._dynamic_anchors.get(place.base, {})

    def _resource(self, referrer: Place, address: str) -> Place:
        uri = referrer.join(address)
        if uri not in self._resources:
            self._search()
        if uri in self._resources:
            return self._resources[uri]
        if self._load is None:
            raise SchemaError(referrer, f'$ref "{address}" names another document, which cannot be read from here')
        return self.add(uri, self._load(uri), referrer)

    def _search(self) -> None:
        while self._unsearched:
            place = self._unsearched.pop()
            if type(place.value) is dict:
                self._register(place)
                self._unsearched += [place.child(*keys) for keys, _ in subschemas(place.value)]

    def _register(self, place: Place) -> None:
        schema = place.value
        if place.resource is place:
            self._resources.setdefault(place.base, place)
        dynamic = schema.get("$dynamicAnchor")
        names = [str(schema.get("$id", "")).partition("#")[2]] if place.draft7 else [schema.get("$anchor"), dynamic]
        for name in names:
            if name and type(name) is str:
                self._anchors[place.base, name] = place
        if type(dynamic) is str:
            self._dynamic_anchors.setdefault(place.base, {})[dynamic] = place


def _follow_pointer(place: Place, pointer: str) -> Place | None:
    for token in pointer.split("/")[1:]:
        key, value = token.replace("~1", "/").replace("~0", "~"), place.value
        if type(value) is dict and key in value:
            place = place.child(key)
        elif type(value) is list and key.isdecimal() and len(key) < 10 and int(key) < len(value):
            place = place.child(int(key))
        else:
            return None
    return place
