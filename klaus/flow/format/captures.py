"""The declaration of `capture`, which `collect` shares."""

from __future__ import annotations

from klaus.flow.format.entries import EVENT, JOIN, REGEX, SELECTORS, VIA
from klaus.flow.format.kinds import Constant, Expression, Flag, Word
from klaus.flow.format.repeats import often_repeated
from klaus.flow.format.shapes import Either, Field, MapOf, Mapping, any_of, excludes, exclusive
from klaus.lang.jsonpath.path import compile_path
from klaus.lang.selection import LANGUAGES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from klaus.flow.format.context import FileContext, Path


class _BarePath(Expression):
    """It is short for `{path: ...}`."""

    def compile(self, value: str, path: Path, context: FileContext) -> Any:
        return {"path": super().compile(value, path, context)}


_BESIDE_THE_BODY = [
    Field("header", Word(), "A response header.", "Location"),
    Field("cookie", Word(), "A cookie that the response, or a redirect before it, sets.", "sid"),
    Field("link", Word(), "The target of this relation in the Link header, as an absolute URL.", "next"),
    Field("status", Constant(True), "The status.", "true"),
]
_SOURCES = [field.name for field in _BESIDE_THE_BODY]
_SOURCE = Mapping(
    "capture",
    "Where a captured value comes from: the body or a stream's items, unless another source is named.",
    [
        *SELECTORS,
        *_BESIDE_THE_BODY,
        Field("regex", REGEX, "Takes the first group, or else the whole match, from the source's text.", "'id=(\\d+)'"),
        Field("first", Flag(), "Takes the first match of a path that gives several.", "true"),
        EVENT,
        JOIN,
        VIA,
        Field("optional", Flag(), "Without a match, leaves the name undefined and is no error.", "true"),
        Field("secret", Flag(), "Masks the value in all output.", "true"),
    ],
    [
        any_of(*LANGUAGES, *_SOURCES, "regex", "event", "join", "via"),
        exclusive(*LANGUAGES, *_SOURCES),
        excludes("event", *_SOURCES),
        excludes("join", *_SOURCES),
    ],
)
CAPTURES = often_repeated(MapOf(Either(_BarePath("a JSONPath", compile_path, templated=False), _SOURCE)))
