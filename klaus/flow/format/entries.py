"""The parts that checks and captures are declared from: selectors, `via`, and the operands of the matchers."""

from __future__ import annotations

from klaus.core.errors import ExpressionError, did_you_mean
from klaus.flow.format.kinds import (
    NUMBER_TYPES,
    Choice,
    Constant,
    Expected,
    Expression,
    Flag,
    ListTemplate,
    Number,
    Substring,
    Text,
    Word,
)
from klaus.flow.format.repeats import often_repeated
from klaus.flow.format.shapes import Either, Field, ListOf, Mapping, any_of, exclusive
from klaus.lang.matchers import MATCHERS, TYPES
from klaus.lang.selection import LANGUAGES
from klaus.lang.template import FiltersTemplate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from klaus.core.values import JsonObject
    from klaus.flow.format.context import FileContext, Path
    from klaus.flow.format.kinds import Definitions, Kind
    from klaus.flow.format.shapes import Rule
    from klaus.lang.regex.pattern import Regex


def _regex(source: str) -> Regex:
    import re

    from klaus.lang.regex.pattern import compile_regex

    # JavaScript reads these as plain letters, so the pattern would never match, and always pass under `not`.
    for escape in re.findall(r"\\(?:[pP]\{|.)", source):
        if escape[1:] in ("A", "Z", "z", "p{", "P{"):
            instead = "list the characters in brackets" if escape.endswith("{") else "use ^ or $"
            raise ExpressionError(f'"{escape}" has no meaning in a JavaScript regex without flags; {instead}')
    return compile_regex(source)


def _format_names() -> list[str]:
    from klaus.lang.jsonschema.formats import INTEGER_FORMATS, STRING_FORMATS

    return [*STRING_FORMATS, *INTEGER_FORMATS]


class _FormatName(Word):
    """A Choice whose words are loaded only when a flow names one."""

    def compile(self, value: str, path: Path, context: FileContext) -> Any:
        names = _format_names()
        if value not in names:
            context.fail(path, f"expected one of {', '.join(names)}{did_you_mean(value, names)}")
        return value

    def schema(self, definitions: Definitions) -> JsonObject:
        return {"enum": _format_names()}


class _Bound(Expected):
    label = "a number or an ISO 8601 date"
    types = (str, *NUMBER_TYPES)

    def schema(self, definitions: Definitions) -> JsonObject:
        return {"type": ["number", "string"]}


class _Via(Word):
    label = "filters"

    def compile(self, value: str, path: Path, context: FileContext) -> Any:
        if "{{" in value:
            return context.fail(path, "via takes filters without braces; an argument may name a variable, as in add(n)")
        try:
            FiltersTemplate.check(value)
        except ExpressionError as error:
            return context.fail(path, str(error))
        return context.template(FiltersTemplate.text_for(value.strip()), path, FiltersTemplate)


DESCRIPTION = Field("description", Word(may_be_empty=True), "A note for readers.", "Checks the total")
COUNT = Number(whole=True, least=0)
REGEX = Expression("a regular expression", _regex, may_be_empty=True)
SELECTORS = [
    Field(key, Expression(each.label, each.compile), each.summary, each.example) for key, each in LANGUAGES.items()
]
VIA = Field("via", _Via(), "Filters for what was selected, as in a template.", "\"jwt | path('$.sub')\"")
SELECTION = [*SELECTORS, VIA]
EVENT = Field("event", Text(), "Only SSE events of this type; one without a type is a `message`.", "delta")
JOIN = Field("join", Text(), "Joins what all the items give into one text, with this between.", '""')
NEEDS_MATCHER = "at least one matcher is required, such as exists, equals, contains or regex"
HAS_MATCHER = any_of(*MATCHERS, message=NEEDS_MATCHER)
_ONE_SELECTOR = exclusive(*LANGUAGES)

NESTED = Mapping(
    "matchers", "Matchers for a value, or for what a path selects in it.", [], [HAS_MATCHER, _ONE_SELECTOR]
)
_ONE_TYPE = Either(Choice(TYPES), Constant(None))
_OPERANDS: dict[str, Kind] = {
    "flag": Flag(),
    "value": Expected(),
    "values": Either(ListOf(Expected(), at_least_one=True), ListTemplate()),
    "list": Either(ListOf(Expected()), ListTemplate()),
    "text": Substring(),
    "regex": REGEX,
    "types": Either(_ONE_TYPE, ListOf(_ONE_TYPE, at_least_one=True)),
    "format": _FormatName(),
    "direction": Choice(("asc", "desc")),
    "bound": _Bound(),
    "length": Either(COUNT, NESTED),
    "entry": NESTED,
    "entries": ListOf(NESTED, at_least_one=True),
}
_MATCHERS = [Field(name, _OPERANDS[each.operand], each.summary, each.example) for name, each in MATCHERS.items()]
NESTED.declare([*SELECTION, *_MATCHERS])


class Entry(Mapping):
    """A check that has fields of its own beside the matchers."""

    def __init__(self, name: str, summary: str, own: list[Field], rules: Sequence[Rule] = (HAS_MATCHER,)) -> None:
        all_rules = [*rules, _ONE_SELECTOR] if SELECTORS[0] in own else rules
        super().__init__(name, summary, [*own, *_MATCHERS, DESCRIPTION], all_rules)
        often_repeated(self)


_TEXT_OPERANDS = {"value": Text(), "values": Either(ListOf(Text(), at_least_one=True), ListTemplate())}
_TEXT_MATCHERS = [
    Field(name, _TEXT_OPERANDS[each.operand], each.summary, each.example)
    for name, each in MATCHERS.items()
    if each.operand in _TEXT_OPERANDS
]


class TextEntry(Entry):
    """A header or a text is a string, so `equals: 5` means the text 5, unless `via` turns it into something else."""

    def __init__(self, name: str, summary: str, own: list[Field], rules: Sequence[Rule] = (HAS_MATCHER,)) -> None:
        super().__init__(name, summary, own, rules)
        self._of_text = Mapping(name, summary, [*self.fields.values(), *_TEXT_MATCHERS], rules)

    def compile(self, value: JsonObject, path: Path, context: FileContext) -> object:
        if "via" in value:
            return super().compile(value, path, context)
        return self._of_text.compile(value, path, context)

    def own_schema(self, definitions: Definitions) -> JsonObject:
        as_text = {field.name: field.kind.schema(definitions) for field in _TEXT_MATCHERS}
        return {**super().own_schema(definitions), "if": {"required": ["via"]}, "else": {"properties": as_text}}
