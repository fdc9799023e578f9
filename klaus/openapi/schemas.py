"""The schemas of a document: JSON Schema, with OpenAPI's own keywords and the slips that real documents make."""

from __future__ import annotations

from klaus.core.values import is_number
from klaus.lang.jsonschema.applicators import choice
from klaus.lang.jsonschema.compiler import KEYWORDS, Compiler
from klaus.lang.jsonschema.nodes import ALL_TYPES, MAX_VIOLATIONS, SchemaRule, reject
from klaus.lang.jsonschema.places import SchemaError
from klaus.openapi.navigation import follow, identity, reference_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.values import Json, JsonObject
    from klaus.lang.jsonschema.compiler import Site
    from klaus.lang.jsonschema.nodes import Node, Schema, Violation
    from klaus.lang.jsonschema.places import Place, Resolver

CHOICES = ("oneOf", "anyOf")
# Before 3.1 the keywords beside a `$ref` do not count, but whoever writes these there means them.
_KEPT_BESIDE_REFERENCE = ("$ref", "nullable", "x-nullable", "readOnly", "writeOnly", "example", "default")


class Dialect(Compiler):
    """For one direction. A `hidden` property (readOnly in a request, writeOnly in a response) is not required."""

    def __init__(self, resolver: Resolver, *, hidden: str, ignores_siblings: bool) -> None:
        keywords = {"writeOnly": _write_only} if hidden == "writeOnly" else {}
        super().__init__(resolver, {**keywords, **KEYWORDS, **dict.fromkeys(CHOICES, _discriminated)})
        self._hidden = hidden
        self._ignores_siblings = ignores_siblings
        self._schemas: dict[Place, Schema] = {}
        self._rewritten: dict[object, tuple[Place, JsonObject]] = {}

    def violations(self, place: Place, value: Json, limit: int | None = MAX_VIOLATIONS) -> list[Violation]:
        if place not in self._schemas:
            self._schemas[place] = self.compile(place)
        return self._schemas[place].violations(value, limit)

    def rewrite(self, place: Place) -> JsonObject:
        key = (identity(place), id(place.value))
        if key not in self._rewritten:
            # Keeping the place keeps its value, whose id is in the key.
            self._rewritten[key] = place, self._restate(place)
        return self._rewritten[key][1]

    def is_hidden(self, place: Place) -> bool:
        return any(part.value.get(self._hidden) is True for part in self.parts(place))

    def is_binary(self, place: Place) -> bool:
        return any(is_file(part.value) for part in self.parts(place))

    def parts(self, start: Place) -> Iterator[Place]:
        """The schema and all that it takes in by `$ref` and allOf, as they are written."""
        pending, seen = [start], set()
        while pending:
            place = pending.pop()
            if type(place.value) is dict and id(place.value) not in seen:
                seen.add(id(place.value))
                yield place
                pending += listed(place, "allOf")
                pending += [self.resolver.resolve(place, reference)] if (reference := reference_in(place)) else []

    def _restate(self, place: Place) -> JsonObject:
        schema = place.value
        if self._ignores_siblings and "$ref" in schema:
            schema = {key: schema[key] for key in _KEPT_BESIDE_REFERENCE if key in schema}
        schema = _in_standard_keywords(schema)
        if type(schema.get("allOf")) is list:
            schema["allOf"] = [self._as_base_of(place, member) for member in listed(place, "allOf")]
        if place.path[-2:-1] == ("properties",) and self.is_hidden(place):
            # Also where the property has it from a `$ref` or from allOf.
            schema[self._hidden] = True
        if "required" in schema or "allOf" in schema:
            self._release_hidden(place, schema)
        return schema

    def _release_hidden(self, place: Place, schema: JsonObject) -> None:
        parts = list(self.parts(place))

        def is_hidden(name: Json) -> bool:
            owners = [part for part in parts if type(name) is str and name in properties_of(part)]
            return any(self.is_hidden(owner.child("properties", name)) for owner in owners)

        def released(holder: JsonObject) -> JsonObject:
            names = holder.get("required")
            return {"required": [name for name in names if not is_hidden(name)]} if type(names) is list else {}

        schema.update(released(schema))
        for index, member in enumerate(schema["allOf"] if type(schema.get("allOf")) is list else ()):
            if type(member.value) is dict and (change := released(member.value)):
                schema["allOf"][index] = member.holding({**member.value, **change})

    def _as_base_of(self, heir: Place, member: Place) -> Place:
        """A base often lists its heirs in oneOf, which would be an endless loop from an heir's side."""
        base = follow(self.resolver, member)
        for keyword in CHOICES:
            if any(identity(follow(self.resolver, branch)) == identity(heir) for branch in listed(base, keyword)):
                return base.holding({key: value for key, value in base.value.items() if key != keyword})
        return member

    def tags(self, place: Place) -> tuple[str, dict[str, Place]]:
        """The property that a discriminator names, and the schema for each of its values."""
        discriminator = place.value.get("discriminator")
        if type(discriminator) is not dict:
            return (discriminator if type(discriminator) is str else ""), {}
        mapping = discriminator.get("mapping")
        tags = {}
        for tag, target in mapping.items() if type(mapping) is dict else ():
            for attempt in (f"#/components/schemas/{target}", str(target)):
                try:
                    tags[tag] = follow(self.resolver, self.resolver.resolve(place, attempt))
                    break
                except SchemaError:
                    continue  # A discriminator is only a hint.
        for branch in (branch for keyword in CHOICES for branch in listed(place, keyword) if reference_in(branch)):
            tags.setdefault(branch.value["$ref"].rpartition("/")[2], follow(self.resolver, branch))
        return str(discriminator.get("propertyName", "")), tags


def listed(place: Place, keyword: str) -> list[Place]:
    held = place.value.get(keyword) if type(place.value) is dict else None
    return [place.child(keyword, index) for index in range(len(held))] if type(held) is list else []


def properties_of(place: Place) -> JsonObject:
    properties = place.value.get("properties")
    return properties if type(properties) is dict else {}


def is_file(schema: JsonObject) -> bool:
    is_raw = "contentMediaType" in schema and "contentEncoding" not in schema and "contentSchema" not in schema
    return schema.get("type") == "file" or schema.get("format") == "binary" or is_raw


def _in_standard_keywords(written: JsonObject) -> JsonObject:
    schema = {key: value for key, value in written.items() if value is not None or key == "const"}
    if schema.get("x-nullable") is True:
        schema["nullable"] = True
    for exclusive, inclusive in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if type(schema.get(exclusive)) is bool and schema.pop(exclusive) and is_number(schema.get(inclusive)):
            schema[exclusive] = schema.pop(inclusive)
    if schema.get("type") == "file":
        schema.update(type="string", format="binary")
    if type(schema.get("type")) is list:
        schema["type"] = ["null" if name is None else name for name in schema["type"]]
    if type(schema.get("required")) is bool:
        del schema["required"]
    if type(schema.get("items")) is list:
        schema["prefixItems"], schema["items"] = schema["items"] or [{}], schema.pop("additionalItems", {})
    if type(schema.get("properties")) is dict and None in schema["properties"].values():
        schema["properties"] = {name: {} if each is None else each for name, each in schema["properties"].items()}
    return {key: value for key, value in schema.items() if value != [] or key not in (*CHOICES, "allOf", "enum")}


def _write_only(site: Site) -> SchemaRule | None:
    # What is nested in a property is covered by the property; a body as a whole cannot be left out.
    if site.value is not True or "properties" not in site.place.path[-2:-1]:
        return None
    kinds = [kind for kind in ALL_TYPES if kind is not type(None)]
    return SchemaRule(kinds, reject, lambda _: [("is writeOnly, so it must NOT be in a response", {})])


def _discriminated(site: Site) -> SchemaRule:
    """A value whose tag names a branch is held to that branch alone."""
    dialect, nodes = site.compiler, site.branches()
    assert isinstance(dialect, Dialect)
    untagged = choice(site.keyword, nodes)
    name, tags = dialect.tags(site.place)
    if not name:
        return untagged
    by_target = {identity(follow(dialect.resolver, node.place)): node for node in nodes}
    by_tag = {tag: by_target[identity(target)] for tag, target in tags.items() if identity(target) in by_target}

    def tagged(value: Json) -> Node | None:
        tag = value.get(name) if type(value) is dict else None
        return by_tag.get(tag) if type(tag) is str else None

    return SchemaRule(
        ALL_TYPES,
        lambda value: (tagged(value) or untagged).test(value),
        lambda value: () if tagged(value) else untagged.faults(value),
        applied=lambda value: [node] if (node := tagged(value)) else untagged.applied(value),
    )
