"""The kinds of single value that a declaration is made of. Each checks, compiles and describes its values."""

from __future__ import annotations

import os
from functools import cached_property

from klaus.core.errors import ExpressionError, StepError, did_you_mean
from klaus.core.values import Exact, is_number, plain_number, to_json, type_name
from klaus.lang.spelled import Spelled, typed
from klaus.lang.template import Deferred, Dynamic, LooseTemplate, Template, ValueTemplate, dynamic_dict, dynamic_list

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from klaus.core.values import Json, JsonObject
    from klaus.flow.format.context import FileContext, Path

    # The schemas of the named mappings that have been met, by name.
    Definitions = dict[str, JsonObject]
    Compiler = Callable[[Any, Path, FileContext], object]

NUMBER_TYPES = (int, float, Exact)
SCALAR_TYPES = (str, bool, *NUMBER_TYPES)
ANY_TYPE = (*SCALAR_TYPES, type(None), list, dict)
_A_TEMPLATE = {"type": "string", "pattern": r"\{\{[^}]+\}\}"}
_FOUND = {"null": "nothing", "array": "a list", "object": "a mapping"}


class Kind:
    label = ""
    types: tuple[type, ...] = ()

    def load(self, value: Json, path: Path, context: FileContext) -> Any:
        """The compiled value, whose type each kind's `compile` gives. After a problem, it is of no use."""
        return self.compilers.get(type(value), self.refuse)(value, path, context)

    @cached_property
    def compilers(self) -> dict[type, Compiler]:
        """For each type that it takes. What loads many values looks here itself, which saves a call for each."""
        return dict.fromkeys(self.types, self.compile)

    def refuse(self, value: Json, path: Path, context: FileContext) -> None:
        found = type_name(value)
        context.fail(path, f"expected {self.label}, found {_FOUND.get(found) or 'a ' + found}")

    def compile(self, value: Any, path: Path, context: FileContext) -> object:
        """`value` is of one of `types`."""
        return value

    def schema(self, definitions: Definitions) -> JsonObject:
        raise NotImplementedError


class Flag(Kind):
    label = "true or false"
    types = (bool,)

    def schema(self, definitions: Definitions) -> JsonObject:
        return {"type": "boolean"}


class Constant(Kind):
    def __init__(self, value: bool | None) -> None:
        self.value = value
        self.label = to_json(value)
        self.types = (type(value),)

    def compile(self, value: Json, path: Path, context: FileContext) -> bool | None:
        if value is not self.value:
            context.fail(path, f"expected {self.label}")
        return self.value

    def schema(self, definitions: Definitions) -> JsonObject:
        return {"const": self.value}


class Word(Kind):
    """Text that is taken as it stands."""

    label = "text"
    types = (str,)

    def __init__(self, *, may_be_empty: bool = False) -> None:
        self.may_be_empty = may_be_empty

    def compile(self, value: str, path: Path, context: FileContext) -> object:
        if not value and not self.may_be_empty:
            context.fail(path, "must not be empty")
        return value

    def schema(self, definitions: Definitions) -> JsonObject:
        return {"type": "string"} if self.may_be_empty else {"type": "string", "minLength": 1}


class Choice(Kind):
    types = (str,)

    def __init__(self, words: Sequence[str]) -> None:
        self.words = words
        self.label = "one of " + ", ".join(words)

    def compile(self, value: str, path: Path, context: FileContext) -> str:
        if value not in self.words:
            context.fail(path, f"expected {self.label}{did_you_mean(value, self.words)}")
        return value

    def schema(self, definitions: Definitions) -> JsonObject:
        return {"enum": list(self.words)}


class Text(Kind):
    """A template. A number or boolean counts as the text that was typed."""

    label = "text"
    types = SCALAR_TYPES

    def compile(self, value: Json, path: Path, context: FileContext) -> Dynamic | str:
        return context.template(value, path) if type(value) is str else context.document.spelling(path, value)

    def schema(self, definitions: Definitions) -> JsonObject:
        return {"type": ["string", "number", "boolean"]}


class Substring(Text):
    """Text to look for. Every text holds the empty one, so a template must not render to that."""

    def compile(self, value: Json, path: Path, context: FileContext) -> Dynamic | str:
        text = super().compile(value, path, context)
        return Deferred(text, lambda rendered: not_empty(rendered, value)) if isinstance(text, Dynamic) else text


def not_empty(rendered: str, source: str) -> str:
    if not rendered:
        raise StepError(f'"{source}" rendered as empty text, where a value is needed')
    return rendered


class Expression(Word):
    """Text in one of the small languages: compiled at load or, if it holds a placeholder, once it is rendered."""

    def __init__(
        self, label: str, parse: Callable[[str], object], *, templated: bool = True, may_be_empty: bool = False
    ) -> None:
        super().__init__(may_be_empty=may_be_empty)
        self.label = label
        self.parse = parse
        self.templated = templated

    def compile(self, value: str, path: Path, context: FileContext) -> object:
        if not value and not self.may_be_empty:
            return super().compile(value, path, context)
        if self.templated and "{{" in value and isinstance(template := context.template(value, path), Dynamic):
            return Deferred(template, lambda rendered: self.parse(not_empty(rendered, value)))
        try:
            return self.parse(value)
        except ExpressionError as error:
            context.fail(path, str(error))
            return None


class UrlKind(Word):
    label = "a URL"

    def compile(self, value: str, path: Path, context: FileContext) -> object:
        return context.template(value, path) if value else super().compile(value, path, context)


class Number(Kind):
    """`above` excludes its bound; `least` and `most` include theirs."""

    def __init__(
        self,
        *,
        whole: bool = False,
        above: int | None = None,
        least: int | None = None,
        most: int = 2**53,
        templated: bool = True,
    ) -> None:
        self.whole, self.above, self.least, self.most = whole, above, least, most
        self.types = (*NUMBER_TYPES, str) if templated else NUMBER_TYPES
        noun = "a whole number" if whole else "a number"
        bounds = {"above": above, "from": least, "up to": most if most < 2**53 else None}
        self.label = noun + "".join(f" {word} {bound}" for word, bound in bounds.items() if bound is not None)

    def compile(self, value: Json, path: Path, context: FileContext) -> Deferred | float | None:
        if isinstance(value, str) and isinstance(template := context.template(value, path), Dynamic):
            return Deferred(template, self._from_text)
        value = plain_number(value)
        if not self._allows(value):
            context.fail(path, f"expected {self.label}, found {to_json(value)}")
            return None
        return float(value) if isinstance(value, Exact) else value

    def _from_text(self, text: str) -> float:
        from klaus.lang.numbers import as_number

        number = plain_number(as_number(text))
        if number is None or not self._allows(number):
            raise StepError(f"expected {self.label}, but a template gave {to_json(text)}")
        return float(number) if isinstance(number, Exact) else number

    def _allows(self, value: Json) -> bool:
        if not (type(value) is int if self.whole else is_number(value)) or value > self.most:
            return False
        return (self.above is None or value > self.above) and (self.least is None or value >= self.least)

    def schema(self, definitions: Definitions) -> JsonObject:
        bounds = {"exclusiveMinimum": self.above, "minimum": self.least, "maximum": self.most}
        number = {"type": "integer" if self.whole else "number", **{k: v for k, v in bounds.items() if v is not None}}
        return {"anyOf": [number, _A_TEMPLATE]} if str in self.types else number


class Value(Kind):
    """Any JSON value, with templates in its strings."""

    label = "any value"
    types: tuple[type, ...] = ANY_TYPE
    template: type[Template] = ValueTemplate

    def compile(self, value: Json, path: Path, context: FileContext) -> object:
        kind = type(value)
        if kind is str:
            return context.template(value, path, self.template)
        if kind is dict:
            return dynamic_dict({key: self._nested(item, path, key, context) for key, item in value.items()})
        if kind is list:
            return dynamic_list([self._nested(item, path, index, context) for index, item in enumerate(value)])
        return value

    def _nested(self, value: Json, path: Path, key: str | int, context: FileContext) -> object:
        kind = type(value)
        if kind is dict or kind is list or (kind is str and "{{" in value):
            return Value.compile(self, value, (*path, key), context)
        return value

    def schema(self, definitions: Definitions) -> JsonObject:
        return {}


class Expected(Value):
    template = LooseTemplate


class Variable(Value):
    """A number or boolean keeps both its type and the text that was typed."""

    def compile(self, value: Json, path: Path, context: FileContext) -> object:
        if type(value) is str:
            return context.template(value, path, LooseTemplate)
        if type(value) in SCALAR_TYPES:
            return Spelled.of(value, context.document.spelling(path, value))
        return super().compile(value, path, context)


class ScalarVariable(Variable):
    label = "text, a number or a boolean"
    types = SCALAR_TYPES

    def schema(self, definitions: Definitions) -> JsonObject:
        return Text().schema(definitions)


class OutgoingMessage(Value):
    label = "text or a mapping"
    types = (str, dict, list)

    def schema(self, definitions: Definitions) -> JsonObject:
        return {"type": ["string", "object", "array"]}


class ListTemplate(Kind):
    """A placeholder that gives a list."""

    label = 'a template such as "{{ids}}"'
    types = (str,)

    def compile(self, value: str, path: Path, context: FileContext) -> Deferred | None:
        template = context.template(value, path, LooseTemplate)
        if not isinstance(template, Dynamic):
            context.fail(path, f"expected a list, or {self.label}")
            return None

        def as_list(rendered: Json) -> Json:
            if type(typed(rendered)) is not list:
                raise StepError(f'"{value}" must be a list, but is of type {type_name(typed(rendered))}')
            return typed(rendered)

        return Deferred(template, as_list)

    def schema(self, definitions: Definitions) -> JsonObject:
        return _A_TEMPLATE


class File(Word):
    """A path relative to the file that names it, inside the project."""

    label = "a file path"

    def __init__(self, *, written: bool = False, templated: bool = True) -> None:
        super().__init__()
        self.written = written
        self.templated = templated

    def compile(self, value: str, path: Path, context: FileContext) -> Any:
        if not value:
            return super().compile(value, path, context)
        if self.templated and isinstance(template := context.template(value, path), Dynamic):
            return Deferred(template, lambda name: self._locate_existing(name, context))
        try:
            file = self._locate(value, context)
        except StepError as error:
            context.fail(path, str(error))
            return None
        if self.written:
            context.saved_files.add(file)
        elif os.path.isfile(file):
            context.references.files.add(file)
        else:
            context.absent_files.append((file, path))
        return file

    def _locate(self, name: str, context: FileContext) -> str:
        file = context.locate(name)
        if self.written and {".git", ".klaus"} & set(os.path.realpath(file).lower().split(os.sep)):
            raise StepError(f'"{name}" lies in a folder that belongs to git or klaus')
        return file

    def _locate_existing(self, name: str, context: FileContext) -> str:
        file = self._locate(name, context)
        if not self.written and not os.path.isfile(file):
            raise StepError(f"file not found: {file}")
        return file
