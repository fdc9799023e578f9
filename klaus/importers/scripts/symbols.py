"""What an expression stands for. Constants are plain Python values; everything else is one of these."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from klaus.core.values import MISSING, is_number, to_json, to_text
from klaus.importers.model import UntranslatableError, with_filter
from klaus.importers.variables import is_generated
from klaus.lang.template import literal

if TYPE_CHECKING:
    from typing_extensions import TypeAlias

    from klaus.core.values import Json, JsonObject

Value: TypeAlias = Any
MAX_VALUES = 100_000
ALL_MATCHES = "raw"
"""The filter that makes a list of what a search found, even of nothing."""
EACH = None
"""In a path, the item of a list that a loop is looking at."""


class Search(str):
    """In a path, the condition of a JSONPath filter, as a template."""


@dataclass(frozen=True)
class ResponsePart:
    """A part of the response: status, reason, time, text, body, header, mime or cookie.

    The path leads into the body, or names the header or cookie. A view is "text", "json" or "typeof".
    `via` holds the filters that are applied to it, and `is_list` says that they give a list.
    """

    source: str
    path: tuple[str | int | None, ...] = ()
    view: str = ""
    via: tuple[str, ...] = ()
    is_list: bool = False

    def child(self, key: str | int | None) -> ResponsePart:
        if not self.via:
            return replace(self, path=(*self.path, key))
        return self.through(member_filter(key))

    def through(self, call: str, *, is_list: bool = False) -> ResponsePart:
        earlier = () if self.via == (ALL_MATCHES,) else self.via
        return replace(self, via=(*earlier, call), is_list=is_list)

    @property
    def is_text(self) -> bool:
        """Whatever the server sends, it cannot be anything else."""
        return self.source in ("text", "header", "cookie") and not self.via

    @property
    def is_json(self) -> bool:
        """It may be of any JSON type."""
        return self.source == "body" or bool(self.via)


@dataclass(frozen=True)
class DynamicSymbol:
    """Known only when the flow runs. Its kind is "text", "json" (any type), "number", "integer" or "list"."""

    template: str
    kind: str = "text"


@dataclass(frozen=True)
class Wrapped:
    """A part of the response between two constant texts, such as `"Bearer " + json.token`."""

    subject: ResponsePart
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

    subject: ResponsePart
    matchers: JsonObject
    is_implied: bool = False


@dataclass(frozen=True)
class ScriptCondition:
    """Checks that pass only if it is true, and checks that pass only if it is false. None where there are none."""

    holds: tuple[ScriptCheck, ...] | None
    fails: tuple[ScriptCheck, ...] | None = None
    is_boolean: bool = True
    """`a && b` is a or b itself, so it is only truthy or falsy."""
    is_exact: bool = False
    """It is made of equalities that pass if, and only if, it is true."""

    def negated(self) -> ScriptCondition:
        return ScriptCondition(self.fails, self.holds)


BODY = ResponsePart("body")
TEXT = ResponsePart("text")
# The path $ can also select the text of a body that is not JSON, which these types rule out.
IS_JSON = ScriptCheck(BODY, {"type": ["object", "array"]})
TRUE = ScriptCondition(())
FALSE = TRUE.negated()


def unsupported(what: str) -> UntranslatableError:
    return UntranslatableError(f"a flow cannot express {what}")


def quoted(text: str) -> str:
    """As the argument of a filter, which has no escapes."""
    if "'" in text or not text.isprintable() or "{{" in text:
        raise unsupported("this text in a filter")
    return f"'{text}'"


def member_filter(key: str | int | None) -> str:
    if key == "length":
        return "length"
    is_word = isinstance(key, str) and key.isascii() and key.isidentifier()
    return f"path({quoted(f'$.{key}' if is_word else f'$[{to_json(key)}]')})"


def is_scalar(value: Value) -> bool:
    return value is None or isinstance(value, (str, bool)) or is_number(value)


def as_template(value: Value) -> str:
    if isinstance(value, DynamicSymbol) and value.kind != "list":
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
        if is_scalar(item) and not isinstance(item, str):
            return item
        return as_template(item)

    return convert(value)


def _typed(value: DynamicSymbol) -> str:
    if is_generated(value.template):
        raise unsupported("a comparison with the time or a random value")
    if value.kind == "text":
        return value.template
    return with_filter(value.template, "number" if value.kind in ("number", "integer") else "raw")
