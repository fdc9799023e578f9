"""Turns schemas into nodes, without recursion, as references can chain for longer than the stack allows."""

from __future__ import annotations

from klaus.core.errors import ExpressionError
from klaus.core.values import is_integer, plain_number, to_json
from klaus.lang.jsonschema.applicators import APPLICATORS
from klaus.lang.jsonschema.assertions import ASSERTIONS
from klaus.lang.jsonschema.formats import compile_pattern
from klaus.lang.jsonschema.nodes import ALL_TYPES, Node, Schema, SchemaRule, reject
from klaus.lang.jsonschema.places import SchemaError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from typing_extensions import TypeAlias

    from klaus.core.values import Json, JsonObject, Number
    from klaus.lang.jsonschema.nodes import Test
    from klaus.lang.jsonschema.places import Key, Place, Resolver

    Builder: TypeAlias = Callable[["Site"], "SchemaRule | None"]
    Scope: TypeAlias = tuple[tuple[str, Place], ...]
    """The outermost `$dynamicAnchor` of each name on the way to a schema."""

# Rules run in this order, so the cheap ones come first.
KEYWORDS: dict[str, Builder] = {**ASSERTIONS, **APPLICATORS}
_SINCE_DRAFT_7 = frozenset(
    (
        *("$dynamicRef", "prefixItems", "minContains", "maxContains", "dependentRequired", "dependentSchemas"),
        *("unevaluatedItems", "unevaluatedProperties"),
    )
)


class Compiler:
    """Schemas that are compiled by the same compiler share their nodes. Not for use by several threads at once."""

    def __init__(self, resolver: Resolver, keywords: Mapping[str, Builder] = KEYWORDS) -> None:
        self.resolver = resolver
        self._keywords = keywords
        self._order = {keyword: index for index, keyword in enumerate(keywords)}
        self._nodes: dict[object, Node] = {}
        self._fresh: list[tuple[object, Node, Scope]] = []

    def compile(self, place: Place) -> Schema:
        try:
            root = self.node(place, ())
            for _, node, scope in self._fresh:  # It grows as the loop runs.
                self._fill(node, scope)
            _complete([node for _, node, _ in self._fresh])
        except BaseException:
            for key, _, _ in self._fresh:
                del self._nodes[key]
            raise
        finally:
            self._fresh = []
        return Schema(root)

    def rewrite(self, place: Place) -> JsonObject:
        """A dialect's chance to restate a schema in standard keywords."""
        schema: JsonObject = place.value
        return schema

    def node(self, place: Place, scope: Scope) -> Node:
        if anchors := self.resolver.dynamic_anchors(place):
            scope = tuple(sorted({**anchors, **dict(scope)}.items()))
        key = (place.document, place.path, id(place.value), scope)
        if key not in self._nodes:
            self._nodes[key] = Node(place)
            self._fresh.append((key, self._nodes[key], scope))
        return self._nodes[key]

    def _fill(self, node: Node, scope: Scope) -> None:
        place = node.place
        if place.value is False:
            node.rules.append(SchemaRule(ALL_TYPES, reject, lambda _: [("is not allowed here", {})]))
        elif type(place.value) is dict:
            schema = self.rewrite(place)
            node.nullable = schema.get("nullable") is True
            site = Site(self, node, place.holding(_in_force(schema, place.draft7)), scope)
            for keyword in sorted(site.schema.keys() & self._order.keys(), key=self._order.__getitem__):
                site.keyword = keyword
                if rule := self._keywords[keyword](site):
                    rule.keyword = keyword
                    node.rules.append(rule)
        elif place.value is not True:
            raise SchemaError(place, f"a schema must be an object or a boolean, not {_brief(place.value)}")


def _in_force(schema: JsonObject, draft7: bool) -> JsonObject:
    if not draft7:
        return schema
    if "$ref" in schema:
        return {"$ref": schema["$ref"]}
    return {keyword: value for keyword, value in schema.items() if keyword not in _SINCE_DRAFT_7}


def _complete(nodes: list[Node]) -> None:
    """Completes each node after those that it applies in place. One that waits for itself would never end."""
    incomplete = set(nodes)
    for start in nodes:
        trail = {start: iter(start.in_place)} if start in incomplete else {}
        while trail:
            node = next(reversed(trail))
            awaited = next((other for other in trail[node] if other in incomplete), None)
            if awaited is None:
                node.complete()
                incomplete.remove(node)
                del trail[node]
            elif awaited in trail:
                raise SchemaError(node.place, f"refers back to {awaited.place.label} in an endless loop")
            else:
                trail[awaited] = iter(awaited.in_place)


def _brief(value: Json) -> str:
    if isinstance(value, (dict, list)):
        return "an object" if isinstance(value, dict) else "a list"
    return to_json(value)[:60]


class Site:
    """What a rule is built from: one keyword, in its schema. Every accessor checks the keyword's value."""

    __slots__ = ("compiler", "keyword", "node", "place", "schema", "scope")

    def __init__(self, compiler: Compiler, node: Node, place: Place, scope: Scope) -> None:
        self.compiler = compiler
        self.node = node
        self.place = place
        self.schema: JsonObject = place.value
        self.scope = scope
        self.keyword = ""

    @property
    def value(self) -> Json:
        return self.schema[self.keyword]

    def error(self, reason: str) -> SchemaError:
        return SchemaError(self.place.child(self.keyword), reason)

    def expect(self, holds: bool, wanted: str) -> Json:
        if not holds:
            raise self.error(f"must be {wanted}, not {_brief(self.value)}")
        return self.value

    def text(self) -> str:
        return str(self.expect(type(self.value) is str, "a string"))

    def count(self) -> Number:
        count: Number = plain_number(
            self.expect(is_integer(self.value) and self.value >= 0, "a whole number, 0 or more")
        )
        return count

    def mapping(self) -> JsonObject:
        return dict(self.expect(type(self.value) is dict, "an object"))

    def names(self, names: Json) -> list[str]:
        if type(names) is not list or any(type(name) is not str for name in names):
            raise self.error("must list property names, as strings")
        return names

    def pattern(self, source: str) -> Test:
        try:
            return compile_pattern(source)
        except ExpressionError as error:
            raise self.error(str(error)) from None

    def member(self, *keys: Key) -> Node:
        """The subschema at `keys`, for a part of the value."""
        self.node.has_members = True
        return self.compiler.node(self.place.child(*keys), self.scope)

    def in_place(self, place: Place) -> Node:
        """The schema at `place`, for the value itself."""
        node = self.compiler.node(place, self.scope)
        self.node.in_place.append(node)
        return node

    def indexes(self) -> range:
        return range(len(self.expect(type(self.value) is list and bool(self.value), "a list of one or more schemas")))

    def branches(self) -> list[Node]:
        return [self.in_place(self.place.child(self.keyword, index)) for index in self.indexes()]
