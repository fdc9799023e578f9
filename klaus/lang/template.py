"""`{{...}}` placeholders, and values that hold them."""

from __future__ import annotations

import re
from functools import lru_cache

from klaus.core.errors import ExpressionError, StepError
from klaus.core.values import MISSING, to_text
from klaus.lang.spelled import Spelled, typed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from typing import Any, Protocol, TypeVar

    from klaus.core.values import Json
    from klaus.lang.filters.filter import Filter

    _T = TypeVar("_T")

    class Variables(Protocol):
        def lookup(self, name: str) -> Json:
            """The value, or MISSING."""

        def unresolved(self, name: str) -> Exception: ...

        def note_derived(self, source: Json, derived: Json) -> None:
            """A filter turned one value into another."""


LITERAL_BRACES = "{{ '{{' }}"
_QUOTED = r"""'[^']*'|"[^"]*\""""
_ARGUMENT = rf"""{_QUOTED}|[^()'"|,}}\s](?:[^()'"|,}}]*[^()'"|,}}\s])?"""
_FILTER = rf"\|\s*(\w+)\s*(?:\(\s*((?:{_ARGUMENT})(?:\s*,\s*(?:{_ARGUMENT}))*\s*)?\)\s*)?"
# An operator between spaces, or one that no name would hold. A hyphen or a slash alone may be part of a name.
_ARITHMETIC = r"\s[-+*/%]\s|\w\s*[+*]\s*\d+$"


class Dynamic:
    """A value that is only known once its placeholders are filled."""

    __slots__ = ()

    def render(self, variables: Variables) -> Any:
        raise NotImplementedError


def render(value: Any, variables: Variables) -> Any:
    return value.render(variables) if isinstance(value, Dynamic) else value


class Placeholder:
    """What stands between the braces: a variable or a quoted literal, then filters."""

    __slots__ = ("_is_plain_name", "bare_name", "filters", "keeps_type", "literal", "name", "root")

    def __init__(self, source: str) -> None:
        self.literal: Json = MISSING
        self.filters: list[tuple[Filter, list[Placeholder]]] = []
        self.keeps_type = False
        self.name = source.partition("|")[0].strip()
        rest = source[len(source.partition("|")[0]) :]
        if source[0] in "'\"" and (quoted := re.match(_QUOTED, source)):
            self.literal, self.name, rest = quoted[0][1:-1], "", source[quoted.end() :].lstrip()
        # `user.name` and `ids[0]` reach into the variable `root`, unless a variable has the whole name.
        self.root = self.name if self.name.startswith("env.") else self.name.partition(".")[0].partition("[")[0]
        self._is_plain_name = self.root == self.name != ""
        if not self.name.isidentifier() and re.search(_ARITHMETIC, self.name):
            hint = "templates have no operators; use a filter, as in {{n | add(1)}}"
            raise ExpressionError(f'invalid template "{{{{{source}}}}}": {hint}')
        while rest:
            rest = self._read_filter(source, rest)
        # Empty unless it is a variable's name alone.
        self.bare_name = self.name if self._is_plain_name and not self.filters else ""

    def _read_filter(self, source: str, rest: str) -> str:
        from klaus.lang.filters.table import find_filter

        call = re.match(_FILTER, rest)
        if not call:
            raise ExpressionError(f'invalid template "{{{{{source}}}}}": expected "| filter" at "{rest}"')
        arguments = [Placeholder(each) for each in re.findall(_ARGUMENT, call[2] or "")]
        found = find_filter(call[1], arguments)
        self.filters.append((found, arguments))
        if found.name != "default":
            self.keeps_type = found.keeps_type
        return rest[call.end() :]

    def become_literal(self, value: Json) -> None:
        """For a filter's argument such as `3` or `true`, which reads like the name of a variable."""
        self.literal, self.name, self.bare_name, self._is_plain_name = value, "", "", False

    def find(self, variables: Variables) -> Json:
        """The value before any filter, or MISSING."""
        if not self.name:
            return self.literal
        value = variables.lookup(self.name)
        if value is MISSING and self.root != self.name and (root := variables.lookup(self.root)) is not MISSING:
            from klaus.lang.jsonpath.path import compile_path

            return compile_path("$" + self.name[len(self.root) :]).find(typed(root))
        return value

    def evaluate(self, variables: Variables) -> Json:
        value = variables.lookup(self.name) if self._is_plain_name else self.find(variables)
        result = self.apply_filters(value, variables) if self.filters else value
        if result is not MISSING:
            return result
        if value is MISSING:
            raise variables.unresolved(self.name)
        raise StepError(f'a filter found no match in "{self.name}"; end with | default(...) if that may happen')

    def apply_filters(self, value: Json, variables: Variables) -> Json:
        for each, arguments in self.filters:
            value = each.apply(value, arguments, variables)
        return value


def references_in(placeholders: Iterable[Placeholder]) -> Iterator[Placeholder]:
    """The placeholders and their filters' arguments, where they name a variable."""
    for placeholder in placeholders:
        if placeholder.name:
            yield placeholder
        for _, arguments in placeholder.filters:
            yield from (argument for argument in arguments if argument.name)


class Template(Dynamic):
    """Text with placeholders. `parts` alternates between text and placeholder, and starts and ends with text."""

    __slots__ = ("_only_name", "_places", "parts", "placeholders", "source", "text", "whole")

    def __init__(self, source: str, parts: list[Any]) -> None:
        # What it was compiled from, and what the user wrote. Only those of a `via` differ.
        self.text = self.source = source
        self.parts = parts
        self.placeholders: list[Placeholder] = parts[1::2]
        self.whole = self.placeholders[0] if len(parts) == 3 and not parts[0] and not parts[2] else None
        # Where each placeholder is among the parts, with its name if it is no more than that.
        self._places: list[tuple[int, str]] = []
        for place in range(1, len(parts), 2):
            self._places.append((place, parts[place].bare_name))
        self._only_name = self._places[0][1] if len(parts) == 3 else ""

    def render(self, variables: Variables) -> Json:
        if self._only_name:
            # Most templates are a variable that holds text, with perhaps some more text around it.
            value = variables.lookup(self._only_name)
            if type(value) is str:
                before, _, after = self.parts
                return f"{before}{value}{after}"
            if value is MISSING:
                raise variables.unresolved(self._only_name)
            return self._alone(value, False) if self.whole else f"{self.parts[0]}{to_text(value)}{self.parts[2]}"
        if self.whole:
            return self._alone(self.whole.evaluate(variables), self.whole.keeps_type)
        parts = self.parts.copy()
        for place, name in self._places:
            value = variables.lookup(name) if name else parts[place].evaluate(variables)
            if type(value) is not str:
                if value is MISSING:
                    raise variables.unresolved(name)
                value = to_text(value)
            parts[place] = value
        return "".join(parts)

    def _alone(self, value: Json, keeps_type: bool) -> Json:
        """What it renders to if it is one placeholder and nothing else."""
        return value if type(value) is str else to_text(value)


class ValueTemplate(Template):
    """Where any JSON value can stand: a lone `{{x | raw}}` keeps its type."""

    __slots__ = ()

    def _alone(self, value: Json, keeps_type: bool) -> Json:
        return value if keeps_type or type(value) is str else to_text(value)


class LooseTemplate(Template):
    """Where a value is compared or passed on: a lone `{{x}}` stands for both its text and its own type."""

    __slots__ = ()

    def _alone(self, value: Json, keeps_type: bool) -> Json:
        return value if keeps_type else Spelled.of(value)


class FiltersTemplate(Template):
    """The filters of a `via`, held as those of a placeholder with an empty literal. It renders to `Filters`."""

    __slots__ = ()

    @staticmethod
    def text_for(via: str) -> str:
        return "{{'' | " + via + "}}"

    @staticmethod
    def check(via: str) -> None:
        """Raises ExpressionError unless the text is a chain of filters."""
        if not re.fullmatch(f"(?:{_FILTER})+", f"| {via}"):
            raise ExpressionError("""expected filters, such as "jwt | path('$.sub')\"""")
        Placeholder(f"'' | {via}")

    def __init__(self, source: str, parts: list[Any]) -> None:
        super().__init__(source, parts)
        self.source = source.removeprefix("{{'' | ").removesuffix("}}")

    def render(self, variables: Variables) -> Filters:
        return Filters(self.source, self.placeholders[0], variables)


class Filters:
    """A chain of filters, with the variables that their arguments may name."""

    def __init__(self, source: str, placeholder: Placeholder, variables: Variables) -> None:
        self.source = source
        self.takes_list = placeholder.filters[0][0].takes_list
        self._placeholder = placeholder
        self._variables = variables

    def apply(self, value: Json) -> Json:
        return self._placeholder.apply_filters(value, self._variables)

    def names(self, before: Sequence[str]) -> list[str]:
        """The names that the result goes by, given those of the value. A length or a claim is not the secret itself."""
        names = list(before)
        for each, arguments in self._placeholder.filters:
            if each.name in ("length", "jwt"):
                names = []
            elif each.name in ("path", "xpath") and not arguments[0].name:
                names += re.findall(r"[\w-]+", to_text(arguments[0].literal))[-1:]
        return names


@lru_cache(maxsize=8192)
def compile_template(source: str, kind: Callable[[str, list[Any]], Template] = Template) -> Template | str:
    """The text itself if it has no placeholder."""
    parts: list[Any] = []
    done = position = 0
    while (start := source.find("{{", position)) >= 0 and (end := _closing_brace(source, start)) >= 0:
        position = end + 1
        if source.startswith("}}", end) and end > start + 2:
            parts += (source[done:start], _placeholder(source[start + 2 : end]))
            done = position = end + 2
    return kind(source, [*parts, source[done:]]) if parts else source


@lru_cache(maxsize=1024)
def _placeholder(source: str) -> Placeholder:
    """The texts of a suite differ, but they name the same few variables."""
    return Placeholder(source.strip() or " ")


def _closing_brace(source: str, start: int) -> int:
    end = source.find("}", start)
    # A filter's quoted argument may hold a brace of its own.
    if "(" in source[start:end] and (call := re.compile(rf"[^|}}]*(?:{_FILTER})+(?=}}}})").match(source, start)):
        return call.end()
    return end


class DynamicDict(dict, Dynamic):  # type: ignore[type-arg]
    __slots__ = ("dynamic_keys",)
    dynamic_keys: list[str]

    def render(self, variables: Variables) -> dict[str, Any]:
        rendered = self.copy()
        for key in self.dynamic_keys:
            rendered[key] = rendered[key].render(variables)
        return rendered


class DynamicList(list, Dynamic):  # type: ignore[type-arg]
    def render(self, variables: Variables) -> list[Any]:
        return [item.render(variables) if isinstance(item, Dynamic) else item for item in self]


def dynamic_dict(items: dict[str, Any]) -> dict[str, Any]:
    """The same mapping, as one that renders if any of its values does."""
    keys = []
    for key, item in items.items():
        if isinstance(item, Dynamic):
            keys.append(key)
    if not keys:
        return items
    dynamic = DynamicDict(items)
    dynamic.dynamic_keys = keys
    return dynamic


def dynamic_list(items: list[Any]) -> list[Any]:
    for item in items:
        if isinstance(item, Dynamic):
            return DynamicList(items)
    return items


class Deferred(Dynamic):
    """An expression, such as a path or a regex, that can only be compiled once it is rendered."""

    __slots__ = ("compile", "template")

    def __init__(self, template: Dynamic, compile: Callable[[Any], Any]) -> None:
        self.template = template
        self.compile = compile

    def render(self, variables: Variables) -> Any:
        return self.compile(self.template.render(variables))


def partly_rendered(value: Any, known: Callable[[str], Json]) -> Any:
    """Fills in the variables that `known` gives, in the texts of a mapping. What is left renders as all of it would."""
    if type(value) is DynamicDict:
        return dynamic_dict({key: partly_rendered(item, known) for key, item in value.items()})
    # The other kinds treat a lone placeholder apart, and filling in its neighbours could leave one.
    if type(value) is not Template:
        return value
    parts = value.parts[:1]
    for placeholder, after in zip(value.placeholders, value.parts[2::2]):
        found = known(placeholder.bare_name) if placeholder.bare_name else MISSING
        if found is MISSING:
            parts += (placeholder, after)
        else:
            parts[-1] += to_text(found) + after
    return Template(value.source, parts) if len(parts) > 1 else parts[0]


def templates_in(value: Any) -> Iterator[Template]:
    if isinstance(value, Template):
        yield value
    elif isinstance(value, Deferred):
        yield from templates_in(value.template)
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from templates_in(item)


def literal(value: _T) -> _T:
    """A text, or a JSON value, written so that it renders as itself."""
    escaped: Any = value
    if isinstance(value, str):
        escaped = value.replace("{{", LITERAL_BRACES)
    elif isinstance(value, dict):
        escaped = {key: literal(item) for key, item in value.items()}
    elif isinstance(value, list):
        escaped = [literal(item) for item in value]
    return escaped  # type: ignore[no-any-return]


def unrendered(value: Any) -> Any:
    """With its templates as the user wrote them."""
    if isinstance(value, Deferred):
        return unrendered(value.template)
    if isinstance(value, dict):
        return {key: unrendered(item) for key, item in value.items()}
    if isinstance(value, list):
        return [unrendered(item) for item in value]
    return value.source if isinstance(value, Template) else value


def source_text(value: Any) -> str:
    return str(unrendered(value))
