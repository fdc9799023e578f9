"""The checks of one step, as its `assert` block."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Union

from klaus.core.values import MISSING, to_json, without_empty
from klaus.importers.model import UntranslatableError
from klaus.importers.scripts.conditions import ALL_CODES, FALSY, MAX_CHECKS, STATUS, escape_regex
from klaus.importers.scripts.symbols import BODY, EACH, IS_JSON, ResponsePart, ScriptCheck, Search, unsupported
from klaus.lang.jsonschema.schema import SchemaError, compile_schema
from klaus.lang.template import literal

if TYPE_CHECKING:
    from klaus.core.values import Json, JsonObject

    Path = Sequence[Union[str, int, None]]

_DRAFT_7 = "http://json-schema.org/draft-07/schema#"
# A schema without a type fails on a body that is not JSON, and this one on nothing else.
_IS_ANY_JSON = ScriptCheck(BODY, {"schema": {"not": False}})


def json_path(path: Path) -> str:
    """As a template."""

    def segment(key: str | int | None) -> str:
        if isinstance(key, Search):
            return f"[?{key}]"
        if isinstance(key, str) and re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", key):
            return f".{key}"
        if isinstance(key, str) and re.fullmatch(r"[\w @$:.-]+", key):
            return f"['{key}']"
        return literal(f"[{to_json(key)}]")

    return "$" + "".join(map(segment, path))


def capture_source(subject: ResponsePart) -> Json:
    source = _unfiltered_source(subject)
    if source is MISSING or not subject.via:
        return source
    return {**(source if isinstance(source, dict) else {"path": source}), **_via(subject)}


def _via(subject: ResponsePart) -> JsonObject:
    return {"via": " | ".join(subject.via)} if subject.via else {}


def _unfiltered_source(subject: ResponsePart) -> Json:
    if subject.view == "typeof" or EACH in subject.path:
        return MISSING
    if subject.source in ("header", "cookie"):
        return {subject.source: subject.path[0]}
    sources = {"body": json_path(subject.path), "status": {"status": True}, "text": {"regex": "^[^]*$"}}
    return sources.get(subject.source, MISSING)


def _status_value(codes: frozenset[int]) -> Json:
    classes = [digit for digit in range(1, 6) if codes.issuperset(range(digit * 100, digit * 100 + 100))]
    items = [*(f"{digit}xx" for digit in classes), *sorted(code for code in codes if code // 100 not in classes)]
    return items if len(items) > 1 else items[0]


class Assertions:
    def __init__(self) -> None:
        self._checks: list[ScriptCheck] = []
        self._captured: list[ResponsePart] = []
        self._codes = ALL_CODES

    def add(self, checks: Sequence[ScriptCheck]) -> None:
        """All of them, or none if one cannot stand beside the others."""
        if len(self._checks) + len(checks) > MAX_CHECKS:
            raise unsupported(f"more than {MAX_CHECKS} checks in a step")
        combined = [*self._checks, *checks]
        codes = self._codes.intersection(*(check.matchers["codes"] for check in checks if "codes" in check.matchers))
        if not codes:
            raise UntranslatableError("it contradicts an earlier check of the status, so the source always fails")
        if any(check.subject.source in ("status", "text") or _is_schema(check) for check in checks):
            # Each of these raises if the checks cannot be written together.
            _status(combined, codes)
            _body_text(combined)
            _body_schema(combined)
        if any(check.subject.source == "cookie" and not _needs_a_value(check) for check in checks):
            raise unsupported("that the cookie jar lacks a cookie")
        self._checks, self._codes = combined, codes

    def note_capture(self, subject: ResponsePart) -> None:
        """A capture that finds nothing is an error, so it too proves that its path exists."""
        self._captured.append(subject)

    def ensure(self, checks: Iterable[ScriptCheck] | None) -> bool:
        """Whether the step already fails unless all of these pass."""
        return checks is not None and all(map(self._ensures, checks))

    def _ensures(self, check: ScriptCheck) -> bool:
        if "codes" in check.matchers:
            return bool(self._codes <= check.matchers["codes"])
        wanted = to_json(check.matchers)
        return any(
            own.subject == check.subject and "codes" not in own.matchers and to_json(own.matchers) == wanted
            for own in self._checks
        )

    def block(self) -> JsonObject:
        checks = self._allowing_scalars(self._without_redundant())
        times = [check.matchers["maxMs"] for check in checks if check.subject.source == "time"]
        block = {
            "status": _status(checks, self._codes),
            "headers": _entries(checks, "header"),
            "cookies": _entries(checks, "cookie"),
            "body": _entries(checks, "body"),
            "bodySchema": _body_schema(checks),
            "bodyText": _body_text(checks),
            "duration": times and {"maxMs": min(times)},
        }
        return without_empty(block)

    def _without_redundant(self) -> list[ScriptCheck]:
        found = [check.subject for check in self._checks if _needs_a_value(check)] + self._captured
        containers = {ResponsePart(each.source, each.path[:size]) for each in found for size in range(len(each.path))}
        filled = {check.subject for check in self._checks if not check.is_implied and _needs_content(check)}
        is_json = BODY in containers or any(map(_rules_out_text, self._checks))
        return [
            check
            for check in self._checks
            if not (check == IS_JSON and is_json)
            and not (check.is_implied and (check.subject in filled or check.subject in containers))
        ]

    def _allowing_scalars(self, checks: list[ScriptCheck]) -> list[ScriptCheck]:
        """A script that takes the whole body for its value may well be after a JSON text or number."""
        subjects = [*self._captured, *(check.subject for check in checks if check != IS_JSON and not check.is_implied)]
        if not any(subject.source == "body" and not subject.path for subject in subjects):
            return checks
        return [_IS_ANY_JSON if check == IS_JSON else check for check in checks]


def _is_schema(check: ScriptCheck) -> bool:
    return "schema" in check.matchers


def _needs_a_value(check: ScriptCheck) -> bool:
    return check.matchers.get("exists", True) and "anyOf" not in check.matchers


def _needs_content(check: ScriptCheck) -> bool:
    matchers = check.matchers
    return (
        any(name in matchers for name in ("contains", "includes", "startsWith", "endsWith"))
        or matchers.get("type") in ("object", "array")
        or matchers.get("equals") not in FALSY
    )


def _rules_out_text(check: ScriptCheck) -> bool:
    kind, expected = check.matchers.get("type", "string"), check.matchers.get("equals", "")
    return check.subject == BODY and ((isinstance(kind, str) and kind != "string") or not isinstance(expected, str))


def _status(checks: list[ScriptCheck], codes: frozenset[int]) -> Json:
    templates = {check.matchers["equals"] for check in checks if check.subject == STATUS and "equals" in check.matchers}
    if len(templates) + (codes != ALL_CODES) > 1:
        raise unsupported("a status from a variable beside another check of the status")
    if templates:
        return templates.pop()
    return None if codes == ALL_CODES else _status_value(codes)


def _entries(checks: list[ScriptCheck], source: str) -> list[JsonObject]:
    """Matchers of one subject share an entry where their names allow it."""
    by_subject: dict[ResponsePart, list[JsonObject]] = {}
    for check in checks:
        if check.subject.source == source and not _is_schema(check):
            groups = by_subject.setdefault(check.subject, [])
            group = next((group for group in groups if _can_share(group, check.matchers)), None)
            if group is None:
                groups.append(group := {})
            group.update(check.matchers)
    return [_entry(subject, _tidied(group)) for subject, groups in by_subject.items() for group in groups]


def _can_share(group: JsonObject, matchers: JsonObject) -> bool:
    return all(to_json(group[name]) == to_json(operand) for name, operand in matchers.items() if name in group)


def _tidied(matchers: JsonObject) -> JsonObject:
    """Any other matcher fails on a missing value. Beside negative ones, `exists` tells the run that a 4xx may pass."""
    others = {name: operand for name, operand in matchers.items() if name != "exists"}
    is_superfluous = matchers.get("exists") and not {"not", "notEquals"}.issuperset(others)
    return others if is_superfluous else matchers


def _entry(subject: ResponsePart, matchers: JsonObject) -> JsonObject:
    matchers = {**_via(subject), **matchers}
    if subject.source != "body":
        return {"name": literal(str(subject.path[0])), **matchers}
    return body_entry(subject.path, matchers)


def body_entry(path: Path, matchers: JsonObject, *, is_nested: bool = False) -> JsonObject:
    """An entry inside `each` or `some` needs no path to look at the item itself."""
    if is_nested and not path:
        return matchers
    if EACH not in path:
        return {"path": json_path(path), **matchers}
    cut = path.index(EACH)
    inner = body_entry(path[cut + 1 :], matchers, is_nested=True)
    # A loop over an empty list passes, and `each` only does so beside a length.
    return {"path": json_path(path[:cut]), "length": {"gte": 0}, "each": inner}


def _body_text(checks: list[ScriptCheck]) -> JsonObject:
    """The block takes each matcher once, so a second `contains` and the like become lookaheads of one regex."""
    merged: JsonObject = {}
    lookaheads = []
    for check in checks:
        if check.subject.source == "text" and _can_share(merged, check.matchers):
            merged.update(check.matchers)
        elif check.subject.source == "text":
            lookaheads.append(_lookahead(check.matchers))
    if lookaheads and "regex" in merged:
        lookaheads.insert(0, _lookahead({"regex": merged["regex"]}))
    return {**merged, "regex": "^" + "".join(lookaheads)} if lookaheads else merged


def _lookahead(matchers: JsonObject) -> str:
    ((name, operand),) = matchers.get("not", matchers).items()
    if name not in ("contains", "regex") or "{{" in operand or (name == "regex" and re.search(r"\\[1-9k]", operand)):
        raise unsupported("this check of the body text beside the earlier ones")
    source = escape_regex(operand) if name == "contains" else f"(?:{operand})"
    return f"(?{'!' if 'not' in matchers else '='}[^]*{source})"


def _body_schema(checks: list[ScriptCheck]) -> JsonObject | None:
    schemas = list({to_json(schema): schema for schema in map(_schema_for, filter(_is_schema, checks))}.values())
    if not schemas:
        return None
    if schemas[1:] and any(_has_references(schema) for schema in schemas):
        raise unsupported("a schema with $ref beside another schema")
    schema: JsonObject = {"allOf": schemas} if schemas[1:] else schemas[0]
    if re.search(r'"(items":\[|dependencies":|additionalItems":)', to_json(schema)):
        schema = {"$schema": _DRAFT_7, **schema}
    try:
        compile_schema(schema)
    except SchemaError as error:
        raise UntranslatableError(f"its schema cannot be used: {error}") from None
    return schema


def _has_references(schema: JsonObject) -> bool:
    return '"$ref":' in to_json(schema)


def _schema_for(check: ScriptCheck) -> JsonObject:
    if check.subject.via:
        raise unsupported("this check of a computed value")
    schema = {key: value for key, value in check.matchers["schema"].items() if key != "$schema"}
    if check.subject.path and _has_references(schema):
        raise unsupported("a schema with $ref for a part of the body")
    for key in reversed(check.subject.path):
        if key is EACH:
            schema = {"type": "array", "items": schema}
        elif isinstance(key, int) or key == "length" or key.isdigit():
            raise unsupported("this check of a list")
        else:
            schema = {"properties": {key: schema}, "type": "object", "required": [key]}
    return schema
