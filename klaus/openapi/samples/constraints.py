"""What some schemas ask of one value, with `$ref` and allOf laid flat and one branch taken from each choice."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from klaus.lang.jsonschema.formats import compile_pattern
from klaus.openapi.navigation import follow, identity
from klaus.openapi.schemas import CHOICES, Dialect, is_file, listed, properties_of

if TYPE_CHECKING:
    from klaus.core.values import Json
    from klaus.lang.jsonschema.places import Place

_IMPLIED_TYPES = {
    "object": ("properties", "required", "additionalProperties", "minProperties", "patternProperties"),
    "array": ("items", "prefixItems", "minItems", "contains"),
    "string": ("pattern", "format", "minLength", "maxLength"),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}


class Constraints:
    """The schemas must have been compiled, which is what checks the shape of their keywords."""

    def __init__(self, dialect: Dialect, places: Iterable[Place], earlier: Constraints | None = None) -> None:
        self._dialect = dialect
        self.parts: dict[object, Place] = dict(earlier.parts) if earlier else {}
        self._choices: list[list[list[Place]]] = earlier._choices[1:] if earlier else []
        pending = list(places)[::-1]
        while pending:
            place = pending.pop()
            if type(place.value) is dict and identity(place) not in self.parts:
                part = self.parts[identity(place)] = place.holding(dialect.rewrite(place))
                self._choices += self._choices_in(part)
                pending += reversed(listed(part, "allOf"))
                references = [part.value[key] for key in ("$ref", "$dynamicRef") if key in part.value]
                pending += [dialect.resolver.resolve(part, reference) for reference in references]

    def alternatives(self) -> Iterator[Constraints]:
        pending: list[Iterator[Constraints]] = [iter([self])]
        while pending:
            constraints = next(pending[-1], None)
            if constraints is None:
                pending.pop()
            elif constraints._choices:
                pending.append(constraints._branches())
            else:
                yield constraints

    def each(self, keyword: str) -> list[Json]:
        return [part.value[keyword] for part in self.parts.values() if keyword in part.value]

    def places(self, keyword: str) -> list[Place]:
        return [part.child(keyword) for part in self.parts.values() if keyword in part.value]

    def components(self) -> list[Place]:
        """The parts that have a name."""
        return [part for part in self.parts.values() if part.path[-2:-1] in (("schemas",), ("definitions",))]

    def is_file(self) -> bool:
        return any(is_file(part.value) for part in self.parts.values())

    def suggestions(self) -> list[Json]:
        """The values that the document itself offers."""
        listed_examples = [each for examples in self.each("examples") if type(examples) is list for each in examples]
        return [*self.each("example"), *self.each("x-example"), *listed_examples, *self.each("default")]

    def types(self) -> list[str]:
        """Null comes last. Empty when anything goes."""
        declared = [[each] if type(each) is str else each for each in self.each("type")]
        if not declared:
            return [name for name, keywords in _IMPLIED_TYPES.items() if any(map(self.each, keywords))][:1]
        names = dict.fromkeys(name for each in declared for name in each)
        shared = [name for name in names if all(_allows(each, name) for each in declared)]
        return sorted(shared or names, key=lambda name: name == "null")

    def property_names(self) -> list[str]:
        return list(dict.fromkeys(name for part in self.parts.values() for name in properties_of(part)))

    def rival_properties(self) -> Iterator[list[str]]:
        """Those that only the other branches of a oneOf declare: first one of each branch, then all."""
        own = set(self.property_names())
        branches = [branch for part in self.parts.values() for branch in listed(part, "oneOf")]
        theirs = [
            [name for name in Constraints(self._dialect, [each]).property_names() if name not in own]
            for each in branches
        ]
        if any(theirs):
            yield [names[0] for names in theirs if names]
            yield [name for names in theirs for name in names]

    def property(self, name: str) -> list[Place]:
        found = []
        for part in self.parts.values():
            own = [part.child("properties", name)] if name in properties_of(part) else []
            patterns = part.value.get("patternProperties", ())
            own += [part.child("patternProperties", source) for source in patterns if compile_pattern(source)(name)]
            found += own or ([part.child("additionalProperties")] if "additionalProperties" in part.value else [])
        return found

    def item(self, index: int) -> list[Place]:
        found = []
        for part in self.parts.values():
            rest = [part.child("items")] if "items" in part.value else []
            found += listed(part, "prefixItems")[index : index + 1] or rest
        return found

    def tags(self) -> dict[str, str]:
        """For each property that a discriminator names, the value that stands for these schemas."""
        found = {}
        for part in self.parts.values():
            name, tags = self._dialect.tags(part)
            own = [tag for tag, target in tags.items() if identity(target) in self.parts]
            if name and (own := own or self._heirs_of(part)):
                found[name] = own[0]
        return found

    def _heirs_of(self, base: Place) -> list[str]:
        is_abstract = any(map(base.value.get, CHOICES))
        return [str(part.path[-1]) for part in self.components() if part is not base or not is_abstract]

    def _branches(self) -> Iterator[Constraints]:
        branches = self._choices[0]
        is_taken = any(len(branch) == 1 and identity(branch[0]) in self.parts for branch in branches)
        return (Constraints(self._dialect, branch, self) for branch in ([[]] if is_taken else branches))

    def _choices_in(self, part: Place) -> list[list[list[Place]]]:
        choices = [[[branch] for branch in sorted(listed(part, key), key=self._is_null)] for key in CHOICES]
        if not any(choices) and (heirs := self._dialect.tags(part)[1]):
            choices.append([*([heir] for heir in heirs.values()), []])
        if "if" in part.value:
            sides = (("else",), ("if", "then"), ("then",))
            choices.append([[part.child(key) for key in side if key in part.value] for side in sides])
        for name in part.value.get("dependentSchemas", ()):
            choices.append([[], [part.child("dependentSchemas", name)]])
        return [choice for choice in choices if choice]

    def _is_null(self, branch: Place) -> bool:
        schema = follow(self._dialect.resolver, branch).value
        return type(schema) is dict and schema.get("type") == "null"


def _allows(types: list[str], name: str) -> bool:
    return name in types or (name == "integer" and "number" in types)
