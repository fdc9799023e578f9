"""JSON Schema 2020-12 and draft-07: compile a schema once, then list what a value violates."""

from __future__ import annotations

from klaus.core.errors import nearest
from klaus.lang.jsonschema.compiler import KEYWORDS, Compiler
from klaus.lang.jsonschema.formats import INTEGER_FORMATS, STRING_FORMATS
from klaus.lang.jsonschema.nodes import MAX_VIOLATIONS, Schema, Violation
from klaus.lang.jsonschema.places import Resolver, SchemaError, subschemas

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from klaus.core.values import Json
    from klaus.lang.jsonschema.places import Path

__all__ = [
    "MAX_VIOLATIONS",
    "Schema",
    "SchemaError",
    "Violation",
    "compile_schema",
    "misspelt_formats",
    "misspelt_keywords",
]

_ANNOTATIONS = (
    *("$id", "$anchor", "$dynamicAnchor", "$comment", "$vocabulary", "id", "title", "description", "default"),
    *("examples", "deprecated", "readOnly", "writeOnly", "contentEncoding", "contentMediaType", "contentSchema"),
    *("nullable", "discriminator", "example", "externalDocs", "xml"),
)


def compile_schema(schema: Json, *, base_uri: str = "", load: Callable[[str], Json] | None = None) -> Schema:
    """Raises SchemaError. `load` is given the URI of each other document that a `$ref` names; its errors pass."""
    resolver = Resolver(load)
    return Compiler(resolver).compile(resolver.add(base_uri, schema))


def misspelt_keywords(schema: Json, path: Path = ()) -> list[tuple[Path, str, str]]:
    """The unknown keywords that are close to a known one: the path of their schema, the word and the keyword."""
    if not isinstance(schema, dict):
        return []
    unknown = [word for word in schema if word not in KEYWORDS and word not in _ANNOTATIONS and word[:2] != "x-"]
    found = [(path, word, match) for word in unknown if (match := nearest(word, [*KEYWORDS, *_ANNOTATIONS]))]
    for keys, subschema in subschemas(schema):
        found += misspelt_keywords(subschema, path + keys)
    return found


def misspelt_formats(schema: Json, path: Path = ()) -> list[tuple[Path, str, str]]:
    """Unknown formats with the letters of a known one: the path of their schema, the name and the known one."""
    if not isinstance(schema, dict):
        return []
    name, known = schema.get("format"), [*STRING_FORMATS, *INTEGER_FORMATS]
    found = []
    if isinstance(name, str) and name not in known:
        found = [(path, name, each) for each in known if _letters(each) == _letters(name)]
    for keys, subschema in subschemas(schema):
        found += misspelt_formats(subschema, path + keys)
    return found


def _letters(name: str) -> list[str]:
    return sorted(filter(str.isalnum, name.lower()))
