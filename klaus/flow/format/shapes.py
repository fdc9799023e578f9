"""Kinds that hold other kinds: lists, maps, alternatives, and closed mappings with their rules."""

from __future__ import annotations

from klaus.core.errors import nearest
from klaus.core.values import without_empty
from klaus.flow.format.kinds import Kind
from klaus.lang.template import dynamic_dict, dynamic_list

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from klaus.core.errors import Problem
    from klaus.core.values import Json, JsonObject
    from klaus.flow.format.context import FileContext, Path
    from klaus.flow.format.kinds import Definitions

    Fields = dict[str, Any]


class ListOf(Kind):
    types = (list,)

    def __init__(self, item: Kind, *, at_least_one: bool = False) -> None:
        self.item = item
        self.at_least_one = at_least_one
        self.label = "a list"

    def compile(self, value: list[Json], path: Path, context: FileContext) -> Any:
        if self.at_least_one and not value:
            return context.fail(path, "must hold at least one item")
        load = self.item.load
        return dynamic_list([load(item, (*path, index), context) for index, item in enumerate(value)])

    def schema(self, definitions: Definitions) -> JsonObject:
        return {
            "type": "array",
            "items": self.item.schema(definitions),
            **({"minItems": 1} if self.at_least_one else {}),
        }


class MapOf(Kind):
    label = "a mapping"
    types = (dict,)

    def __init__(self, item: Kind) -> None:
        self.item = item

    def compile(self, value: JsonObject, path: Path, context: FileContext) -> Any:
        load = self.item.load
        return dynamic_dict({key: load(item, (*path, key), context) for key, item in value.items()})

    def schema(self, definitions: Definitions) -> JsonObject:
        return {"type": "object", "additionalProperties": self.item.schema(definitions)}


class Either(Kind):
    """Alternatives that are told apart by the value's type."""

    def __init__(self, *options: Kind) -> None:
        self.options = options
        self._by_type = {each: option for option in reversed(options) for each in option.types}
        self.types = tuple(self._by_type)
        self.label = " or ".join(option.label for option in options)

    def compile(self, value: Json, path: Path, context: FileContext) -> Any:
        return self._by_type[type(value)].compile(value, path, context)

    def schema(self, definitions: Definitions) -> JsonObject:
        return {"anyOf": [option.schema(definitions) for option in self.options]}


class Field:
    """`example` is the value as YAML on one line."""

    __slots__ = ("default", "example", "kind", "name", "required", "summary")

    def __init__(
        self, name: str, kind: Kind, summary: str, example: str, *, required: bool = False, default: Json = None
    ) -> None:
        self.name = name
        self.kind = kind
        self.summary = summary
        self.example = example
        self.required = required
        self.default = default


class Rule:
    """A condition across the keys of a mapping. `breach` gives the key at fault ("" for the whole) and the message."""

    def __init__(self, summary: str, breach: Callable[[JsonObject], tuple[str, str] | None], schema: Json) -> None:
        self.summary = summary
        self.breach = breach
        self.schema = schema


def _listed(names: Sequence[str], joint: str) -> str:
    return f"{', '.join(names[:-1])} {joint} {names[-1]}" if len(names) > 1 else names[0]


def exclusive(*names: str) -> Rule:
    among = frozenset(names)

    def breach(value: JsonObject) -> tuple[str, str] | None:
        if len(among.intersection(value)) < 2:
            return None
        given = [name for name in names if name in value]
        return given[-1], f"{_listed(given, 'and')} are mutually exclusive"

    pairs = [{"required": [first, second]} for index, first in enumerate(names) for second in names[index + 1 :]]
    return Rule(f"{_listed(names, 'and')} are mutually exclusive.", breach, {"not": {"anyOf": pairs}})


def excludes(name: str, *others: str) -> Rule:
    def breach(value: JsonObject) -> tuple[str, str] | None:
        given = [other for other in others if other in value] if name in value else None
        return (name, f"{name} is mutually exclusive with {_listed(given, 'and')}") if given else None

    schema = {"not": {"required": [name], "anyOf": [{"required": [other]} for other in others]}}
    return Rule(f"{name} is mutually exclusive with {_listed(others, 'and')}.", breach, schema)


def any_of(*names: str, message: str = "", at: str = "") -> Rule:
    among = frozenset(names)
    message = message or f"one of {_listed(names, 'or')} is required"
    schema = {"anyOf": [{"required": [name]} for name in names]}
    return Rule(f"{message}.", lambda value: (at, message) if among.isdisjoint(value) else None, schema)


def needs(name: str, other: str) -> Rule:
    message = f"{name} only applies together with {other}"
    schema = {"dependentRequired": {name: [other]}}
    return Rule(f"{message}.", lambda value: (name, message) if name in value and other not in value else None, schema)


class Mapping(Kind):
    """A closed mapping. It compiles to its defaults and its fields in declared order, or to what `build` makes."""

    label = "a mapping"
    types = (dict,)

    def __init__(
        self,
        name: str,
        summary: str,
        fields: Sequence[Field],
        rules: Sequence[Rule] = (),
        *,
        build: Callable[[Fields, Path, FileContext], Any] | None = None,
        ignored_prefix: str | None = None,
    ) -> None:
        self.name = name
        self.summary = summary
        self.rules = rules
        self.build = build
        self.ignored_prefix = ignored_prefix
        self.declare(fields)

    def declare(self, fields: Sequence[Field]) -> None:
        """Apart from the constructor, so that a mapping can hold itself."""
        self.fields = {field.name: field for field in fields}
        self._defaults = {field.name: field.default for field in fields if field.default is not None}
        self._plans: dict[tuple[str, ...], list[tuple[str, Kind]]] = {}

    def compile(self, value: JsonObject, path: Path, context: FileContext) -> Any:
        problems = context.problems
        before = len(problems)
        # Files repeat a few sets of keys, and what follows from the keys alone is worked out once for each.
        plan = self._plans.get(tuple(value))
        given = self._check_keys(value, path, context) if plan is None else plan
        loaded = self._defaults.copy()
        for name, kind in given:
            item = value[name]
            # `load` would ask the same, and this is the hottest loop of loading.
            loaded[name] = (kind.compile if type(item) in kind.types else kind.load)(item, (*path, name), context)
        if plan is None:
            self._check_rules(value, path, context)
        if len(problems) > before:
            return self._add_examples(problems[before:], path)
        if plan is None:
            self._plans[tuple(value)] = given
        return self.build(loaded, path, context) if self.build else dynamic_dict(loaded)

    def _add_examples(self, problems: list[Problem], path: Path) -> None:
        prefix = "".join(f"{key}." for key in path)
        for problem in problems:
            name = problem.path.removeprefix(prefix).partition(".")[0]
            if not problem.hint and name in self.fields:
                problem.hint = self._example(name)

    def _check_keys(self, value: JsonObject, path: Path, context: FileContext) -> list[tuple[str, Kind]]:
        for key in value:
            if key not in self.fields and not (self.ignored_prefix and key.startswith(self.ignored_prefix)):
                self._refuse_key(key, path, context)
        for name, field in self.fields.items():
            if field.required and name not in value:
                context.fail((*path, name), f"{name} is required", self._example(name))
        return [(name, field.kind) for name, field in self.fields.items() if name in value]

    def _refuse_key(self, key: str, path: Path, context: FileContext) -> None:
        match = nearest(key, self.fields)
        hint = f'did you mean "{match}"?' if match else f"known keys: {', '.join(self.fields)}"
        problem = context.document.problem((*path, key), f'unknown key "{key}"', hint=hint, at_key=True)
        problem.path = ".".join(map(str, path))
        context.problems.append(problem)

    def _check_rules(self, value: JsonObject, path: Path, context: FileContext) -> None:
        # A misspelt key has been reported, and is not missing as well.
        meant = {nearest(key, self.fields) or key: None for key in value if key not in self.fields}
        for rule in self.rules:
            if (breach := rule.breach(value)) and rule.breach({**value, **meant}):
                key, message = breach
                example = self._example(key or next(name for name in self.fields if name not in value))
                context.fail((*path, key) if key else path, message, example)
                return

    def _example(self, name: str) -> str:
        return f"example: {name}: {self.fields[name].example}"

    def schema(self, definitions: Definitions) -> JsonObject:
        if self.name not in definitions:
            definitions[self.name] = {}
            definitions[self.name] = self.own_schema(definitions)
        return {"$ref": f"#/$defs/{self.name}"}

    def own_schema(self, definitions: Definitions) -> JsonObject:
        schema: JsonObject = {
            "description": " ".join([self.summary, *(rule.summary for rule in self.rules)]),
            "type": "object",
            "properties": {name: _field_schema(field, definitions) for name, field in self.fields.items()},
            "required": [name for name, field in self.fields.items() if field.required],
            "patternProperties": {f"^{self.ignored_prefix}": True} if self.ignored_prefix else None,
            "allOf": [rule.schema for rule in self.rules],
        }
        return {**without_empty(schema), "additionalProperties": False}

    def document_schema(self) -> JsonObject:
        """The JSON Schema of a file that holds this mapping."""
        definitions: Definitions = {}
        root = self.own_schema(definitions)
        dialect = "https://json-schema.org/draft/2020-12/schema"
        return {"$schema": dialect, "title": f"klaus {self.name}", **root, "$defs": definitions}


def _field_schema(field: Field, definitions: Definitions) -> JsonObject:
    default = {} if field.default is None else {"default": field.default}
    return {"description": field.summary, **field.kind.schema(definitions), **default}
