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
    from klaus.flow.format.kinds import Compiler, Definitions

    Fields = dict[str, Any]
    # For each field that a mapping has: its name, its kind's compilers and refusal, and what it adds to the path.
    Plan = list[tuple[str, dict[type, Compiler], Compiler, Path]]


class ListOf(Kind):
    types = (list,)

    def __init__(self, item: Kind, *, at_least_one: bool = False) -> None:
        self.item = item
        self.at_least_one = at_least_one
        self.label = "a list"

    def compile(self, value: list[Json], path: Path, context: FileContext) -> list[object] | None:
        if self.at_least_one and not value:
            context.fail(path, "must hold at least one item")
            return None
        compilers, refuse = self.item.compilers, self.item.refuse
        loaded = []
        for index, item in enumerate(value):
            loaded.append(compilers.get(type(item), refuse)(item, (*path, index), context))
        return dynamic_list(loaded)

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

    def compile(self, value: JsonObject, path: Path, context: FileContext) -> Fields:
        compilers, refuse = self.item.compilers, self.item.refuse
        loaded = {}
        for key, item in value.items():
            loaded[key] = compilers.get(type(item), refuse)(item, (*path, key), context)
        return dynamic_dict(loaded)

    def schema(self, definitions: Definitions) -> JsonObject:
        return {"type": "object", "additionalProperties": self.item.schema(definitions)}


class Either(Kind):
    """Alternatives that are told apart by the value's type."""

    def __init__(self, *options: Kind) -> None:
        self.options = options
        self.compilers = {each: take for option in reversed(options) for each, take in option.compilers.items()}
        self.types = tuple(self.compilers)
        self.label = " or ".join(option.label for option in options)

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
        build: Callable[[Fields, Path, FileContext], object] | None = None,
        ignored_prefix: str | None = None,
    ) -> None:
        self.name = name
        self.summary = summary
        self.rules = rules
        self.build = build
        self.ignored_prefix = ignored_prefix
        # The mappings that hold this one under a key, with that key.
        self._holders: list[tuple[Mapping, str]] = []
        self.declare(fields)

    def declare(self, fields: Sequence[Field]) -> None:
        """Apart from the constructor, so that a mapping can hold itself."""
        self.fields = {field.name: field for field in fields}
        self._defaults = {field.name: field.default for field in fields if field.default is not None}
        self._plans: dict[tuple[str, ...], Plan] = {}
        for field in fields:
            if isinstance(field.kind, Mapping):
                field.kind._holders.append((self, field.name))

    def compile(self, value: JsonObject, path: Path, context: FileContext) -> object:
        problems = context.problems
        before = len(problems)
        # Files repeat a few sets of keys, and what follows from the keys alone is worked out once for each.
        plan = self._plans.get(keys := tuple(value))
        if plan is None:
            plan = self._check_keys(value, path, context)
            if len(problems) == before:
                self._plans[keys] = plan
        loaded = self._defaults.copy()
        for name, compilers, refuse, tail in plan:
            item = value[name]
            loaded[name] = compilers.get(type(item), refuse)(item, path + tail, context)
        if len(problems) > before:
            self._add_examples(problems[before:], path)
            return None
        return self.build(loaded, path, context) if self.build else dynamic_dict(loaded)

    def _add_examples(self, problems: list[Problem], path: Path) -> None:
        prefix = "".join(f"{key}." for key in path)
        for problem in problems:
            name = problem.path.removeprefix(prefix).partition(".")[0]
            if not problem.hint and name in self.fields:
                problem.hint = self._example(name)

    def _check_keys(self, value: JsonObject, path: Path, context: FileContext) -> Plan:
        """Gives the fields to load. A key that is misspelt or misplaced is reported once, and not as missing too."""
        prefix = self.ignored_prefix
        unknown = [key for key in value if key not in self.fields and not (prefix and key.startswith(prefix))]
        meant, incomplete = self._refuse_keys(unknown, value, path, context) if unknown else (set(), set())
        for name, field in self.fields.items():
            if field.required and name not in value and name not in meant:
                context.fail((*path, name), f"{name} is required", self._example(name))
        for rule in self.rules:
            if (breach := rule.breach(value)) and rule.breach({**dict.fromkeys(meant), **value}):
                key, message = breach
                example = self._example(key or next(name for name in self.fields if name not in value))
                context.fail((*path, key) if key else path, message, example)
                break
        given = [field for name, field in self.fields.items() if name in value and name not in incomplete]
        return [(field.name, field.kind.compilers, field.kind.refuse, (field.name,)) for field in given]

    def _refuse_keys(
        self, unknown: list[str], value: JsonObject, path: Path, context: FileContext
    ) -> tuple[set[str], set[str]]:
        """Gives the fields that the keys stand for, and those of them that a key should have stood inside."""
        from klaus.flow.format.habits import kind_named_by, klaus_key

        def refuse(key: str, hint: str) -> None:
            problem = context.document.problem((*path, key), f'unknown key "{key}"', hint=hint, at_key=True)
            problem.path = ".".join(map(str, path))
            context.problems.append(problem)

        for key in unknown:
            # The other unknown keys are then that kind's own, and its example shows where they go.
            if kind := kind_named_by(key, value[key], self.fields):
                refuse(key, f'write "{kind}" as the key; {self._example(kind)}')
                return {kind}, {kind}
        meant = set()
        misplaced: dict[str, list[str]] = {}
        for key in unknown:
            ours = klaus_key(key, self.fields)
            if not ours and (block := self._block_for(key, value)):
                misplaced.setdefault(block, []).append(key)
            elif not ours and self._belongs_beside(key, path):
                refuse(key, f'"{key}" belongs beside "{path[-1]}", not inside it: indent it less')
            elif match := ours or nearest(key, self.fields):
                meant.add(match)
                refuse(key, f'klaus calls it "{ours}"; {self._example(ours)}' if ours else f'did you mean "{match}"?')
            else:
                refuse(key, f"known keys: {', '.join(self.fields)}")
        for block, keys in misplaced.items():
            refuse(keys[0], f'put {_listed(keys, "and")} inside "{block}"; {self._example(block)}')
        return meant | set(misplaced), set(misplaced)

    def _block_for(self, key: str, value: JsonObject) -> str | None:
        """The field whose own mapping has this key. One that the value has comes first."""
        from klaus.flow.format.habits import klaus_key

        blocks = {name: field.kind.fields for name, field in self.fields.items() if isinstance(field.kind, Mapping)}
        fitting = [name for name, keys in blocks.items() if key in keys]
        fitting = fitting or [name for name, keys in blocks.items() if klaus_key(key, keys)]
        return next((name for name in fitting if name in value), fitting[0] if fitting else None)

    def _belongs_beside(self, key: str, path: Path) -> bool:
        return any(path[-1:] == (name,) and key in holder.fields for holder, name in self._holders)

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
