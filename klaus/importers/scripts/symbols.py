"""What an expression stands for. Constants are plain Python values; everything else is one of these."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from klaus.core.values import MISSING, is_number, to_text
from klaus.importers.model import UntranslatableError, variables_in
from klaus.importers.variables import GENERATORS
from klaus.lang.template import literal

if TYPE_CHECKING:
    from typing_extensions import TypeAlias

    from klaus.core.values import Json, JsonObject

Value: TypeAlias = Any
MAX_VALUES = 100_000
EACH = None
"""In a path, the item of a list that a loop is looking at."""


@dataclass(frozen=True)
class Subject:
    """A part of the response: status, reason, time, text, body, header, mime or cookie.

    The path leads into the body, or names the header or cookie. A view is "text", "json" or "typeof".
    """

    source: str
    path: tuple[str | int | None, ...] = ()
    view: str = ""

    def child(self, key: str | int | None) -> Subject:
        return replace(self, path=(*self.path, key))

    def is_inside(self, other: Subject) -> bool:
        return self.source == other.source and self.path[: len(other.path)] == other.path != self.path


@dataclass(frozen=True)
class DynamicSymbol:
    """Known only when the flow runs. Its kind is "text", "json" (any type), "number" or "integer"."""

    template: str
    kind: str = "text"


@dataclass(frozen=True)
class Wrapped:
    """A part of the response between two constant texts, such as `"Bearer " + json.token`."""

    subject: Subject
    before: str = ""
    after: str = ""


@dataclass(frozen=True)
class Global:
    """Part of the script API, such as `pm.response.headers`."""

    name: str


@dataclass(frozen=True)
class Pattern:
    source: str


@dataclass(frozen=True)
class Opaque:
    """Computing it cannot fail, but nothing else is known about it."""


@dataclass(frozen=True)
class ScriptCheck:
    """An implied check only says that the script would have thrown; a check that goes further replaces it."""

    subject: Subject
    matchers: JsonObject
    is_implied: bool = False


@dataclass(frozen=True)
class ScriptCondition:
    """Checks that pass only if it is true, and checks that pass only if it is false. None where there are none."""

    holds: tuple[ScriptCheck, ...] | None
    fails: tuple[ScriptCheck, ...] | None = None
    is_boolean: bool = True
    """`a && b` is a or b itself, so it is only truthy or falsy."""

    def negated(self) -> ScriptCondition:
        return ScriptCondition(self.fails, self.holds)


BODY = Subject("body")
TEXT = Subject("text")
# The path $ can also select the text of a body that is not JSON, which these types rule out.
IS_JSON = ScriptCheck(BODY, {"type": ["object", "array"]})
TRUE = ScriptCondition(())
FALSE = TRUE.negated()


def unsupported(what: str) -> UntranslatableError:
    return UntranslatableError(f"a flow cannot express {what}")


def is_scalar(value: Value) -> bool:
    return value is None or isinstance(value, (str, bool)) or is_number(value)


def as_template(value: Value) -> str:
    if isinstance(value, DynamicSymbol):
        return value.template
    if is_scalar(value):
        return literal(to_text(value))
    raise unsupported("this value")


def as_expected(value: Value) -> Json:
    """The value as a matcher's operand."""
    remaining = MAX_VALUES

    def convert(item: Value) -> Json:
        nonlocal remaining
        remaining -= 1
        if remaining < 0:
            raise unsupported(f"a value of more than {MAX_VALUES:,} parts")
        if item is MISSING:
            raise unsupported("this value")
        if isinstance(item, dict):
            return {key: convert(member) for key, member in item.items()}
        if isinstance(item, list):
            return [convert(member) for member in item]
        if isinstance(item, DynamicSymbol):
            return _typed(item)
        return as_template(item) if isinstance(item, str) or not is_scalar(item) else item

    return convert(value)


def _typed(value: DynamicSymbol) -> str:
    if not GENERATORS.isdisjoint(variables_in(value.template)):
        raise unsupported("a comparison with the time or a random value")
    if value.kind == "text":
        return value.template
    return f"{value.template[:-2]} | {'raw' if value.kind == 'json' else 'number'}}}}}"
