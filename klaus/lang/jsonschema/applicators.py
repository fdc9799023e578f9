"""The keywords that hand a value, or parts of it, to subschemas."""

from __future__ import annotations

from klaus.lang.jsonschema.nodes import ALL_TYPES, Node, SchemaRule, remembering

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from klaus.core.values import Json, JsonObject
    from klaus.lang.jsonschema.compiler import Builder, Site
    from klaus.lang.jsonschema.nodes import Fault
    from klaus.lang.jsonschema.places import Key

_WRONG_TYPE, _WRONG_TAG = 10_000, 100


def _over_members(kind: type, members: Callable[[Json], Iterable[tuple[Key, Node]]]) -> SchemaRule:
    return SchemaRule([kind], lambda value: all(node.test(value[key]) for key, node in members(value)), members=members)


def _over_rest(site: Site, kind: type, rest: Callable[[Json], Iterable[Key]]) -> SchemaRule:
    """For the members that other keywords leave over. Where none is allowed, the fault is their container's."""
    node = site.member(site.keyword)
    rule = _over_members(kind, lambda value: ((key, node) for key in rest(value)))
    if site.value is False and kind is dict:
        adjective = site.keyword.removesuffix("Properties")
        rule.faults = lambda value: (
            (f"must NOT have {adjective} property '{key}'", {f"{adjective}Property": key}) for key in rest(value)
        )
    return rule


def _properties(site: Site) -> SchemaRule:
    nodes = {name: site.member("properties", name) for name in site.mapping()}

    def test(value: JsonObject) -> bool:
        for name, item in value.items():  # noqa: SIM110 (a generator would cost twice as much)
            if name in nodes and not nodes[name].test(item):
                return False
        return True

    return SchemaRule([dict], test, members=lambda value: ((name, nodes[name]) for name in nodes if name in value))


def _pattern_properties(site: Site) -> SchemaRule:
    nodes = [(site.pattern(source), site.member("patternProperties", source)) for source in site.mapping()]
    return _over_members(dict, lambda value: ((key, node) for matches, node in nodes for key in value if matches(key)))


def _additional_properties(site: Site) -> SchemaRule:
    known = frozenset(site.schema.get("properties", ()))
    patterns = [site.pattern(source) for source in site.schema.get("patternProperties", ())]
    rule = _over_rest(
        site, dict, lambda value: (key for key in value if key not in known and not any(p(key) for p in patterns))
    )
    if site.value is False and not patterns:
        rule.test = known.issuperset
    return rule


def _property_names(site: Site) -> SchemaRule:
    node = site.member("propertyNames")
    return SchemaRule(
        [dict],
        lambda value: all(map(node.test, value)),
        lambda value: (
            (f"property name '{name}' {violation.message}", {"propertyName": name})
            for name in value
            for violation in node.explain(name, ())
        ),
    )


def _prefix_items(site: Site) -> SchemaRule:
    nodes = [site.member(site.keyword, index) for index in site.indexes()]
    return _over_members(list, lambda items: enumerate(nodes[: len(items)]))


def _items_from(site: Site, start: int) -> SchemaRule:
    rule = _over_rest(site, list, lambda items: range(start, len(items)))
    if site.value is False:
        rule.faults = lambda _: [(f"must NOT have more than {start} items", {"limit": start})]
    elif start == 0:
        node = site.member(site.keyword)
        rule.test = lambda items: all(map(node.test, items))
    return rule


def _items(site: Site) -> SchemaRule:
    if type(site.value) is not list:
        return _items_from(site, len(site.schema.get("prefixItems", ())))
    if not site.place.draft7:
        raise site.error("must be one schema: a list of them is prefixItems, except in draft-07")
    return _prefix_items(site)


def _additional_items(site: Site) -> SchemaRule | None:
    prefix = site.schema.get("items")
    return _items_from(site, len(prefix)) if type(prefix) is list else None


def _contains(site: Site) -> SchemaRule:
    node = site.member("contains")
    least, most = site.schema.get("minContains", 1), site.schema.get("maxContains")
    wanted = f"at least {least}" if most is None else f"from {least} to {most}"
    parameters = {"minContains": least} if most is None else {"minContains": least, "maxContains": most}

    def matching(items: list[Json]) -> list[tuple[Key, Node]]:
        return [(index, node) for index, item in enumerate(items) if node.test(item)]

    return SchemaRule(
        [list],
        lambda items: least <= len(matching(items)) <= (len(items) if most is None else most),
        lambda _: [(f"must contain {wanted} matching item(s)", parameters)],
        members=matching,
    )


def _unevaluated(kind: type) -> Builder:
    def build(site: Site) -> SchemaRule:
        # Rules are built in order and this keyword is the last, so the node holds exactly the others.
        others = Node(site.place)
        others.rules = list(site.node.rules)

        def rest(value: Json) -> list[Key]:
            evaluated: set[Key] = set()
            for rule in others.all_rules_for(value):
                if rule.keyword.startswith("unevaluated"):
                    return []
                evaluated.update(key for key, _ in rule.members(value))
            return [key for key in (value if kind is dict else range(len(value))) if key not in evaluated]

        return _over_rest(site, kind, rest)

    return build


def _over_applied(applied: Callable[[Json], Iterable[Node]]) -> SchemaRule:
    return SchemaRule(ALL_TYPES, lambda value: all(node.test(value) for node in applied(value)), applied=applied)


def _always(nodes: list[Node]) -> SchemaRule:
    rule = _over_applied(lambda _: nodes)
    rule.always = nodes
    return rule


def _reference(site: Site) -> SchemaRule:
    reference = site.text()
    target = site.compiler.resolver.resolve(site.place, reference)
    anchor = reference.partition("#")[2]
    if site.keyword == "$dynamicRef" and type(target.value) is dict and target.value.get("$dynamicAnchor") == anchor:
        target = dict(site.scope).get(anchor, target)
    return _always([site.in_place(target)])


def _recursive_reference(site: Site) -> None:
    raise site.error("is not supported: use $dynamicRef")


def _definitions(site: Site) -> None:
    for name in site.mapping():
        site.compiler.node(site.place.child(site.keyword, name), site.scope)


def _all_of(site: Site) -> SchemaRule:
    return _always(site.branches())


def _distance(node: Node, value: Json) -> int:
    """How unlikely it is that `value` was meant for `node`, judged by its type, then its tags, then the rest."""
    distance = 0
    for rule in node.all_rules_for(value):
        if not rule.test(value):
            distance += _WRONG_TYPE if rule.keyword in ("type", "") else len(list(rule.faults(value)))
            distance += sum(_member_distance(member, value[key]) for key, member in rule.members(value))
    return distance


def _member_distance(node: Node, value: Json) -> int:
    if node.test(value):
        return 0
    is_tag = type(value) is str and any(rule.keyword in ("const", "enum") for rule in node.all_rules_for(value))
    return _WRONG_TAG if is_tag else 1


def choice(keyword: str, nodes: list[Node]) -> SchemaRule:
    """anyOf or oneOf. When no branch passes but one is clearly the closest, its faults are the ones reported."""

    def passing(value: Json) -> list[Node]:
        return [node for node in nodes if node.test(value)]

    @remembering
    def closest(value: Json) -> list[Node]:
        distances = [_distance(node, value) for node in nodes]
        least = min(distances)
        return [nodes[distances.index(least)]] if distances.count(least) == 1 else []

    def faults(value: Json) -> list[Fault]:
        if indexes := [index for index, node in enumerate(nodes) if node.test(value)]:
            return [
                (f"must match exactly one schema in oneOf, but matches {len(indexes)}", {"passingSchemas": indexes})
            ]
        return [] if closest(value) else [(f"must match a schema in {keyword}", {})]

    def any_passes(value: Json) -> bool:
        for node in nodes:  # noqa: SIM110 (a generator would cost twice as much)
            if node.test(value):
                return True
        return False

    test = any_passes if keyword == "anyOf" else lambda value: len(passing(value)) == 1
    return SchemaRule(ALL_TYPES, test, faults, applied=lambda value: passing(value) or closest(value))


def _choice(site: Site) -> SchemaRule:
    return choice(site.keyword, site.branches())


def _not(site: Site) -> SchemaRule:
    node = site.in_place(site.place.child("not"))
    return SchemaRule(
        ALL_TYPES, lambda value: not node.test(value), lambda _: [('must NOT match the schema in "not"', {})]
    )


def _if(site: Site) -> SchemaRule:
    condition, then, otherwise = (
        [site.in_place(site.place.child(keyword))] if keyword in site.schema else []
        for keyword in ("if", "then", "else")
    )
    rule = _over_applied(lambda value: then if condition[0].test(value) else otherwise)
    rule.applied = lambda value: condition + then if condition[0].test(value) else otherwise
    return rule


def _part_of_if(site: Site) -> None:
    site.compiler.node(site.place.child(site.keyword), site.scope)


def _dependencies(site: Site) -> SchemaRule:
    """Draft-07's `dependencies`, and each of the two keywords that it was split into."""
    needs: dict[str, list[str]] = {}
    nodes: dict[str, Node] = {}
    for name, held in site.mapping().items():
        if site.keyword == "dependentRequired" or (site.keyword == "dependencies" and type(held) is list):
            needs[name] = site.names(held)
        else:
            nodes[name] = site.in_place(site.place.child(site.keyword, name))

    def faults(value: JsonObject) -> Iterator[Fault]:
        for name in filter(value.__contains__, needs):
            for missing in (other for other in needs[name] if other not in value):
                message = f"must have property '{missing}' when property '{name}' is present"
                yield message, {"property": name, "missingProperty": missing}

    schemas = _over_applied(lambda value: [node for name, node in nodes.items() if name in value])
    return SchemaRule(
        [dict], lambda value: not any(faults(value)) and schemas.test(value), faults, applied=schemas.applied
    )


APPLICATORS: dict[str, Builder] = {
    "$defs": _definitions,
    "definitions": _definitions,
    "properties": _properties,
    "patternProperties": _pattern_properties,
    "additionalProperties": _additional_properties,
    "propertyNames": _property_names,
    "prefixItems": _prefix_items,
    "items": _items,
    "additionalItems": _additional_items,
    "contains": _contains,
    "$ref": _reference,
    "$dynamicRef": _reference,
    "$recursiveRef": _recursive_reference,
    "allOf": _all_of,
    "anyOf": _choice,
    "oneOf": _choice,
    "not": _not,
    "if": _if,
    "then": _part_of_if,
    "else": _part_of_if,
    "dependentRequired": _dependencies,
    "dependentSchemas": _dependencies,
    "dependencies": _dependencies,
    "unevaluatedItems": _unevaluated(list),
    "unevaluatedProperties": _unevaluated(dict),
}
