"""What an entry picks out of a value: its `path` or `xpath` selects, and its `via` filters the result."""

from __future__ import annotations

import sys

from klaus.core.errors import StepError
from klaus.core.values import MISSING, to_json, to_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, Protocol, TypedDict

    from klaus.core.values import Json
    from klaus.lang.regex.pattern import Regex
    from klaus.lang.template import Filters

    class ValueSelector(Protocol):
        source: str

        @property
        def names(self) -> Sequence[str]:
            """Of the members, elements or attributes that it may end at."""

        def __hash__(self) -> int: ...

        def select(self, value: Any) -> Json:
            """A value, `Matches`, or MISSING."""

    class Entry(TypedDict, total=False):
        """A check on one value, or a capture, once it is rendered. A check's other keys name matchers."""

        name: str
        header: str
        cookie: str
        link: str
        status: bool
        value: GivenValue
        event: str
        index: int
        join: str
        count: Any
        path: ValueSelector
        xpath: ValueSelector
        first: bool
        regex: Regex
        via: Filters
        optional: bool
        secret: bool
        exists: bool


class Language:
    """A language that selects from a body. `compiler` names its function in klaus.lang, which loads on first use."""

    def __init__(self, article: str, name: str, compiler: str, formats: str, example: str) -> None:
        self.name = name
        self.label = f"{article} {name}"
        self.summary = f"Selects from {formats}, with {name}."
        self.example = example
        self._module, _, self._function = f"klaus.lang.{compiler}".rpartition(".")
        self._compiler: Callable[[str], ValueSelector] | None = None

    def compile(self, source: str) -> ValueSelector:
        if not self._compiler:
            __import__(self._module)
            self._compiler = getattr(sys.modules[self._module], self._function)
        return self._compiler(source)


# By the key that holds such a selector in a check or a capture.
LANGUAGES = {
    "path": Language("a", "JSONPath", "jsonpath.path.compile_path", "JSON", "$.id"),
    "xpath": Language("an", "XPath", "xpath.path.compile_xpath", "XML or HTML", "//Contents/Key"),
}


class GivenValue:
    """The `value` of a `values` check, with its template as written and the last name in that."""

    __slots__ = ("name", "source", "value")

    def __init__(self, source: str, name: str, value: Json) -> None:
        self.source = source
        self.name = name
        self.value = value


class Matches(list):  # type: ignore[type-arg]
    """All that an XPath matched, or nothing, where a JSONPath's wildcard or filter found nothing."""

    __slots__ = ()


class MarkupText(str):
    """The text of an XML or HTML node. It also stands for the number or boolean that it spells."""

    node: Any


class UnreadableError(StepError):
    """A value is not of a kind that can be selected from. The `reason` says why, and quotes no value."""

    # The flow asks for what cannot be, so `optional` does not excuse it.
    is_mistake = False

    @property
    def reason(self) -> str:
        return str(self)


class SeveralMatchesError(UnreadableError):
    is_mistake = True

    def __init__(self, count: int) -> None:
        super().__init__(f"expected one match but there are {count}; pick one, as in (//item)[1]")


class FilterError(UnreadableError):
    """A filter cannot apply to a value."""

    is_mistake = True

    def __init__(self, name: str, value: Json, needs: str) -> None:
        super().__init__(name)
        self.name = name
        self.value = value
        self.needs = needs

    def __str__(self) -> str:
        return f'filter "{self.name}": {to_json(self.value)} is not {self.needs}'

    @property
    def reason(self) -> str:
        return f'filter "{self.name}" needs {self.needs}'


def is_absent(selected: Json) -> bool:
    return selected is MISSING or (type(selected) is Matches and not selected)


def plain(value: Json) -> Json:
    """Without the ties of a markup's text to its document."""
    if type(value) is MarkupText:
        return str(value)
    return [plain(item) for item in value] if type(value) is list and value and type(value[0]) is MarkupText else value


def selector_key(entry: Entry) -> str:
    """Empty for an entry that selects nothing."""
    for key in LANGUAGES:
        if key in entry:
            return key
    return ""


def selector_of(entry: Entry) -> ValueSelector | None:
    for key in LANGUAGES:
        if key in entry:
            return entry[key]  # type: ignore[literal-required, no-any-return]
    return None


def select(value: Json, entry: Entry) -> Json:
    selector = selector_of(entry)
    return value if selector is None or value is MISSING else selector.select(value)


def filtered(value: Json, entry: Entry) -> Json:
    """Raises FilterError where a filter cannot apply."""
    if "via" not in entry:
        return value
    if type(value) is Matches:
        value = list(value) if entry["via"].takes_list else only(value)
    return entry["via"].apply(value)


def only(value: Json) -> Json:
    """Where one value is needed."""
    if type(value) is not Matches:
        return value
    if len(value) > 1:
        raise SeveralMatchesError(len(value))
    return value[0] if value else MISSING


def first_group(regex: Regex, value: Json) -> Json:
    groups = regex.search(to_text(value))
    return next((group for group in (groups[1:] or groups) if group is not None), MISSING) if groups else MISSING
