"""A breach of the contract as a step's own assertions."""

from __future__ import annotations

import re
from itertools import islice
from typing import TYPE_CHECKING

from klaus.core.values import MISSING, to_text
from klaus.lang.jsonschema.formats import STRING_FORMATS
from klaus.openapi.samples.constraints import Constraints

if TYPE_CHECKING:
    from klaus.core.values import Json, JsonObject
    from klaus.core.wire import Response
    from klaus.lang.jsonschema.places import Place
    from klaus.openapi.breaches import Breach
    from klaus.openapi.resources.calls import Call
    from klaus.openapi.schemas import Dialect

# The keywords that say something of a value itself, and not of its parts.
_OWN_KEYWORDS = (
    *("type", "enum", "const", "format", "pattern", "minLength", "maxLength"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minItems", "maxItems", "uniqueItems", "required", "minProperties", "maxProperties"),
)


def checks_for(breach: Breach, call: Call, response: Response) -> JsonObject:
    """Checks that need no document, so that the finding's flow runs as it is."""
    operation, dialect = call.operation, call.operation.api.responses
    if breach.part == "status":
        return {"status": [int(key) if key.isdecimal() else key.lower() for key in operation.statuses]}
    promised = operation.response(operation.status_key(response.status) or "")
    checks: JsonObject = {"status": response.status}
    if breach.part == "content type":
        types = "|".join(
            re.escape(key.partition(";")[0]).replace(r"\-", "-").replace(r"\*", ".*") for key in promised.content
        )
        return {**checks, "headers": [{"name": "content-type", "regex": f"^(?:{types})"}]}
    if breach.part == "header":
        header = next(each for each in promised.headers if each.name == breach.header)
        is_missing = breach.header.lower() not in response.headers or not header.schema
        matchers = (
            {"exists": True}
            if is_missing or not header.schema
            else _text_matchers(Constraints(dialect, [header.schema]))
        )
        return {**checks, "headers": [{"name": breach.header, **matchers}]}
    schema = promised.content[promised.key_for(response.headers.get("content-type", "")) or ""].schema
    places = [schema] if schema else []
    if response.json is MISSING and response.media_type.startswith("text/"):
        return {**checks, "bodyText": _text_matchers(Constraints(dialect, places))}
    return {**checks, "bodySchema": _excerpt(dialect, places, response.json, breach.where)}


def _text_matchers(constraints: Constraints) -> JsonObject:
    patterns = {"integer": r"^-?\d+$", "number": r"^-?[\d.eE+-]+$", "boolean": "^(true|false)$"}
    wanted = {
        "regex": [*constraints.each("pattern"), *filter(None, map(patterns.get, constraints.types()))],
        "gte": constraints.each("minimum"),
        "lte": constraints.each("maximum"),
        "format": [name for name in constraints.each("format") if name in STRING_FORMATS],
        "oneOf": [list(map(to_text, members)) for members in constraints.each("enum")],
    }
    matchers = {matcher: operands[0] for matcher, operands in wanted.items() if operands}
    return matchers or {"exists": True}


def _excerpt(dialect: Dialect, places: list[Place], value: Json, where: str) -> Json:
    """A schema of its own, with only the parts of the document's on the way to the keyword at `where`."""
    if any(place.value is False or dialect.is_hidden(place) for place in places):
        return False
    branches = []
    alternatives = list(islice(Constraints(dialect, places).alternatives(), 16))
    for constraints in alternatives:
        is_here = any(where.rpartition("/")[0] == part.label for part in constraints.parts.values())
        wanted = _OWN_KEYWORDS if is_here or len(alternatives) > 1 else ("type",)
        schema = {key: each for key in wanted for each in constraints.each(key)}
        if "required" in schema:
            schema["required"] = [name for names in constraints.each("required") for name in names]
        if any(constraints.each("nullable")):
            schema["nullable"] = True
        # Inside a choice, the document's own report stops at the choice, so every violation counts from there on.
        inner_where = "" if is_here or not where else where
        schema.update(_inner_excerpts(dialect, constraints, value, inner_where))
        branches.append(schema)
    return branches[0] if len(branches) == 1 else {"anyOf": branches}


def _inner_excerpts(dialect: Dialect, constraints: Constraints, value: Json, where: str) -> JsonObject:
    def violates(places: list[Place], item: Json) -> bool:
        found = [each for place in places for each in dialect.violations(place, item)]
        return any(where in ("", each.schema_pointer) for each in found)

    if type(value) is dict:
        parts = {name: constraints.property(name) for name in value}
        wrong = {
            name: _excerpt(dialect, places, value[name], where)
            for name, places in parts.items()
            if violates(places, value[name])
        }
        return {"properties": wrong} if wrong else {}
    for index, item in enumerate(value) if type(value) is list else ():
        if violates(constraints.item(index), item):
            return {"items": _excerpt(dialect, constraints.item(index), item, where)}
    return {}
