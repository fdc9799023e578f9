"""Compiles only once the blocks that suites repeat, such as a step's headers or a check on the content type."""

from __future__ import annotations

import marshal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    from klaus.core.values import JsonObject
    from klaus.flow.format.context import FileContext, Path
    from klaus.flow.format.kinds import Kind
    from klaus.lang.template import Template

    _K = TypeVar("_K", bound=Kind)

_MOST_BLOCKS = 1000
# The last version that writes equal values alike, whichever objects they share. It tells 1 from 1.0 and from true.
_MARSHAL_VERSION = 2


def often_repeated(kind: _K) -> _K:
    """For a kind of mapping that names no file. Equal mappings share what they compile to, so nothing may change it."""
    compile_anew = kind.compilers[dict]
    # Each block with its templates, and their paths inside it.
    known: dict[bytes, tuple[object, list[tuple[Template, Path]]]] = {}

    def compile_once(value: JsonObject, path: Path, context: FileContext) -> object:
        # Where `1.10` counts as text, it is not the same as `1.1`.
        if context.document.spellings:
            return compile_anew(value, path, context)
        try:
            written = marshal.dumps(value, _MARSHAL_VERSION)
        except ValueError:  # A number that keeps its own spelling.
            return compile_anew(value, path, context)
        if written in known:
            compiled, templates = known[written]
            for template, inside in templates:
                context.template(template.text, path + inside, type(template))
            return compiled
        problems, first = len(context.problems), len(context.templates)
        compiled = compile_anew(value, path, context)
        if len(context.problems) == problems and len(known) < _MOST_BLOCKS:
            known[written] = compiled, [(each, place[len(path) :]) for each, place in context.templates[first:]]
        return compiled

    kind.compilers = {dict: compile_once}
    return kind
