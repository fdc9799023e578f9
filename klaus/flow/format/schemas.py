"""JSON Schemas in flows: written inline, or in files that may refer to their neighbours."""

from __future__ import annotations

import os

from klaus.core.errors import LoadError, StepError, did_you_mean
from klaus.flow.format.kinds import File, Value
from klaus.lang.template import Deferred, Dynamic
from klaus.yaml.document import read_document

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.errors import Problem
    from klaus.core.values import Json, JsonObject
    from klaus.flow.format.context import FileContext, Path
    from klaus.flow.format.kinds import Definitions
    from klaus.lang.jsonschema.schema import Schema
    from klaus.yaml.document import Document

_CHECKS_NOTHING = ("$schema", "$defs", "definitions")


class BodySchema:
    """A schema that is compiled when it is first used."""

    def __init__(self, root: Json, compiled: Schema | None = None, documents: list[Json] | None = None) -> None:
        self.root = root
        # With every document that it refers to.
        self.source = documents or root
        self._compiled = compiled

    def compiled(self) -> Schema:
        from klaus.lang.jsonschema.schema import compile_schema

        self._compiled = self._compiled or compile_schema(self.root)
        return self._compiled


class InlineSchema(Value):
    label = "a JSON Schema"
    types = (dict, bool)

    def compile(self, value: Json, path: Path, context: FileContext) -> BodySchema | Deferred | None:
        if problem := _lacks_keywords(value, context.document, path):
            context.problems.append(problem)
            return None
        context.problems += _misspellings(value, context.document, path, context)
        source = super().compile(value, path, context)
        return Deferred(source, BodySchema) if isinstance(source, Dynamic) else BodySchema(source)

    def schema(self, definitions: Definitions) -> JsonObject:
        return {"type": ["object", "boolean"], "minProperties": 1}


class SchemaFile(File):
    def __init__(self) -> None:
        super().__init__(templated=False)

    def compile(self, value: str, path: Path, context: FileContext) -> object:
        from klaus.lang.jsonschema.schema import SchemaError

        file = super().compile(value, path, context)
        if not file or not os.path.isfile(file):
            return None
        try:
            if file not in context.schemas:
                context.schemas[file] = _compile_file(file, context)
            schema, files = context.schemas[file]
        except LoadError as error:
            context.problems += error.problems
            return None
        except (SchemaError, StepError) as error:
            context.fail(path, f"invalid JSON Schema in {file}: {error}")
            return None
        context.references.files.update(files)
        return schema


def _compile_file(file: str, context: FileContext) -> tuple[BodySchema, list[str]]:
    from urllib.parse import quote, unquote

    from klaus.core.files import is_inside, relative_path
    from klaus.lang.jsonschema.schema import compile_schema

    files: list[str] = []
    documents: list[Json] = []

    def load(uri: str) -> Json:
        if not uri.startswith("file:///"):
            raise StepError(f'$ref "{uri}" is not a neighbouring file; klaus does not fetch schemas')
        neighbour = relative_path(os.path.join(context.project_root, unquote(uri.removeprefix("file:///_/"))))
        if not uri.startswith("file:///_/") or not is_inside(neighbour, context.project_root):
            raise StepError("a $ref leads outside the project")
        files.append(neighbour)
        document = read_document(neighbour)
        # A file that is only referred to may be a collection of schemas.
        if not documents and (problem := _lacks_keywords(document.value, document, ())):
            raise LoadError(problem)
        if problems := _misspellings(document.value, document, (), context):
            raise LoadError(*problems)
        documents.append(document.value)
        return document.value

    # The project is the folder "_" of these URIs, which keeps drive letters out of them and shows a step outside.
    base = "file:///_/" + quote(relative_path(file, context.project_root))
    source = load(base)
    compiled = compile_schema(source, base_uri=base, load=load)
    return BodySchema(source, compiled, documents), files


def _lacks_keywords(schema: Json, document: Document, path: Path) -> Problem | None:
    """An example of a body, or a map of properties, is a valid schema that every body meets."""
    from klaus.lang.jsonschema.compiler import KEYWORDS

    if not isinstance(schema, dict) or any(word in KEYWORDS and word not in _CHECKS_NOTHING for word in schema):
        return None
    advice = next(filter(None, (did_you_mean(word, KEYWORDS) for word in schema if word not in KEYWORDS)), "")
    hint = "example: {type: object, required: [id], properties: {id: {type: integer}}}"
    if "openapi" in schema or "swagger" in schema:
        hint = 'point into an API description, as in {$ref: "openapi.json#/components/schemas/User"} in a schema file'
    return document.problem(path, f"the schema has no known keyword, so any body would pass{advice}", hint=hint)


def _misspellings(schema: Json, document: Document, path: Path, context: FileContext) -> list[Problem]:
    """A slip in a keyword would leave its check out. Other tools' words that resemble one draw a warning."""
    from klaus.lang.jsonschema.compiler import KEYWORDS
    from klaus.lang.jsonschema.schema import misspelt_formats, misspelt_keywords

    problems = [
        document.problem((*path, *place, "format"), f'unknown format "{name}" checks nothing; did you mean "{known}"?')
        for place, name, known in misspelt_formats(schema)
    ]
    for place, word, keyword in misspelt_keywords(schema):
        is_slip = keyword in KEYWORDS and _is_one_slip(word.lower().replace("_", ""), keyword.lower())
        fate = "" if is_slip else " is ignored"
        message = f'unknown JSON Schema keyword "{word}"{fate}; did you mean "{keyword}"?'
        problem = document.problem((*path, *place, word), message, at_key=True)
        if is_slip:
            problems.append(problem)
        else:
            context.warnings.append(problem)
    return problems


def _is_one_slip(word: str, meant: str) -> bool:
    """Whether taking at most one letter from each makes them the same, as after a swap or a wrong letter."""

    def shortened(text: str) -> set[str]:
        return {text[:index] + text[index + 1 :] for index in range(len(text) + 1)}

    return not shortened(word).isdisjoint(shortened(meant))
