"""What any answer can show, whatever the call was for: a crash, a breach of the contract, invalid input accepted."""

from __future__ import annotations

import re
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from klaus.core.values import MISSING, to_text
from klaus.lang.jsonschema.formats import STRING_FORMATS
from klaus.openapi.baseline import CONTRACT
from klaus.openapi.breaches import breaches
from klaus.openapi.fuzz.changes import part_name
from klaus.openapi.fuzz.faults import INVALID_ACCEPTED, NO_ANSWER, SERVER_ERROR, Fault
from klaus.openapi.samples.constraints import Constraints

if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.values import Json, JsonObject
    from klaus.core.wire import Response
    from klaus.lang.jsonschema.places import Place
    from klaus.openapi.breaches import Breach
    from klaus.openapi.resources.calls import Call
    from klaus.openapi.schemas import Dialect

COMBINATION = " for a combination of inputs"
IN_A_SEQUENCE = "it follows other calls"
_NO_CRASH = {"status": ["2xx", "3xx", "4xx"]}
# What stands in front of an API answers with these, in its own words.
_FROM_THE_FRONT = (408, 413, 414, 429, 431)
_USUAL_REFUSALS = (400, 401, 403, 404, 405, 406, 409, 411, 412, 415, 422, 428)
# The keywords that say something of a value itself, and not of its parts.
_OWN_KEYWORDS = (
    *(
        "type",
        "enum",
        "const",
        "format",
        "pattern",
        "minLength",
        "maxLength",
        "required",
        "minProperties",
        "uniqueItems",
    ),
    *(
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "multipleOf",
        "minItems",
        "maxItems",
        "maxProperties",
    ),
)


def circumstances(call: Call) -> str:
    """The end of a finding's title."""
    if len(call.varied) > 1:
        return COMBINATION
    return f" when {call.purpose}" if call.purpose else ""


def no_answer(call: Call, what: str) -> Fault:
    return _by_input(Fault(NO_ANSWER, what + circumstances(call), call, _NO_CRASH), what, "")


def server_error(call: Call, response: Response, always: bool) -> Fault:
    """With `always`, the operation has never done better, so its input is not the cause."""
    what = f"answers {response.status}"
    fault = Fault(SERVER_ERROR, what + ("" if always else circumstances(call)), call, _NO_CRASH)
    return fault if always else _by_input(fault, what, re.sub(r"[\da-f-]*\d[\da-f-]*", "", response.text[:300]))


def _by_input(fault: Fault, what: str, message: str) -> Fault:
    """One part that fails for several values has one cause, and so has one value that fails in several parts."""
    call = fault.call
    if call.credentials:
        return fault.also_caused_by((what, call.purpose))
    if not call.varied:
        is_bare = not call.purpose and call.inputs.get("body") == {}
        return fault.also_caused_by((call.operation, what), *[(call.operation, what, "the whole body")] * is_bare)
    if len(call.varied) > 1:
        return fault
    trail = call.varied[0]
    value = call.purpose.removeprefix(part_name(trail))
    name = "path" if trail[0] == "path" else trail
    if trail in (("body",), ("text",)):
        # A body that is missing, malformed or of the wrong shape trips the same few lines.
        fault.also_caused_by((call.operation, what, "the whole body"))
    return fault.also_caused_by(
        (call.operation, what, trail), (call.operation, what, value), (what, name, value, message)
    )


def invalid_accepted(call: Call) -> Fault:
    what = f"accepts a request in which {call.purpose}"
    trail = call.varied[0]
    fault = Fault(INVALID_ACCEPTED, what, call, {"status": "4xx"})
    # Operations tend to share the code that reads a parameter, and the handling of one kind of mistake.
    shared = call.operation if trail[0] in ("body", "text") else trail[0]
    return fault.also_caused_by((shared, trail), (shared, call.breaks), (call.purpose,))


def contract_faults(call: Call, response: Response) -> Iterator[Fault]:
    is_path_odd = any(trail[0] == "path" for trail in call.varied) and not call.purpose.endswith("names nothing")
    if response.status in _FROM_THE_FRONT or (is_path_odd and 300 <= response.status <= 405):
        return
    operation = call.operation
    if call.credentials and response.status in _USUAL_REFUSALS and not operation.status_key(response.status):
        return
    # A document that says how wrong fields are refused is held to that.
    is_other_refusal = {response.status, *map(int, {"400", "422"} & operation.statuses.keys())} == {400, 422}
    is_wrong_field = any(len(trail) > 1 and trail[0] == "body" for trail in call.varied)
    is_excusable = response.status in _USUAL_REFUSALS and not (is_other_refusal and is_wrong_field)
    distinct = {each.what: each for each in breaches(operation, response, excuses_refusals=is_excusable)}
    for breach in distinct.values():
        if breach.part == "document" or (breach.part == "status" and is_excusable and call.breaks):
            continue
        fault = Fault(CONTRACT, breach.what, call, partial(_checks_for, breach, call, response))
        fault.title = f"{operation} breaks the contract: {breach.gist}"
        if breach.part in ("status", "content type"):
            fault.also_caused_by((breach.gist, response.status if response.status >= 400 else operation))
        elif breach.part == "body" and breach.actual is None:
            # A server that writes every empty field as null does so in all of them.
            fault.also_caused_by((operation, "null"))
        elif breach.part == "body" and "/properties/" in breach.where:
            # The fields of one model tend to go wrong in one way.
            fault.also_caused_by((breach.where.rpartition("/properties/")[0], breach.gist.partition(" ")[2]))
        yield fault


def _checks_for(breach: Breach, call: Call, response: Response) -> JsonObject:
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
