"""The names that scripts use: Postman's `pm` and its older globals, JetBrains' `client`, and a little JavaScript."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from klaus.core.values import MISSING, is_number, to_json, to_text
from klaus.importers.generated import NOW
from klaus.importers.model import PLACEHOLDER, UntranslatableError
from klaus.importers.scripts import computed
from klaus.importers.scripts import conditions as c
from klaus.importers.scripts.chai import Expectation
from klaus.importers.scripts.symbols import (
    BODY,
    TEXT,
    DynamicSymbol,
    Global,
    Opaque,
    ResponsePart,
    ScriptCondition,
    Value,
    is_scalar,
    unsupported,
)
from klaus.importers.variables import is_generated

_STORES = {
    "pm.environment": "environment",
    "pm.collectionVariables": "collection",
    "pm.globals": "global",
    "pm.variables": "local",
    "client.global": "global",
    "request.variables": "local",
}
SETTERS = {
    **{f"{store}.set": scope for store, scope in _STORES.items()},
    "postman.setEnvironmentVariable": "environment",
    "postman.setGlobalVariable": "global",
}
UNSETTERS = (
    *(f"{store}.unset" for store in _STORES),
    "postman.clearEnvironmentVariable",
    "postman.clearGlobalVariable",
)
GETTERS = {
    **{f"{store}.get": None if scope == "local" else scope for store, scope in _STORES.items()},
    "pm.iterationData.get": "data",
    "postman.getEnvironmentVariable": "environment",
    "postman.getGlobalVariable": "global",
    "request.environment.get": None,
}
VARIABLE_OBJECTS = {"environment": "environment", "globals": "global", "data": "data"}
ENCODERS = {"btoa": "base64", "atob": "base64Decode", "encodeURIComponent": "urlencode"}
TESTS = ("pm.test", "client.test")
HEADER_ADDERS = ("pm.request.headers.add", "pm.request.addHeader", "pm.request.headers.upsert")
LOGS = ("console.log", "console.info", "console.warn", "console.error", "console.debug", "client.log")
VALUES = {
    **dict.fromkeys(("pm.response.code", "responseCode.code", "response.status"), c.STATUS),
    **dict.fromkeys(("pm.response.status", "responseCode.name"), ResponsePart("reason")),
    **dict.fromkeys(("pm.response.responseTime", "responseTime"), ResponsePart("time")),
    **dict.fromkeys(("pm.info.requestName", "pm.info.iteration", "pm.request.url", "pm.request.method"), Opaque()),
    "responseBody": TEXT,
    "response.body": BODY,
    "response.contentType.mimeType": ResponsePart("mime", ("Content-Type",)),
}
_CONSTANT_CALLS = {
    "pm.response.text": TEXT,
    "pm.response.reason": ResponsePart("reason"),
    "Date.now": DynamicSymbol(NOW, "number"),
    "Math.random": computed.RandomNumber(),
    **dict.fromkeys(("uuid.v4", "crypto.randomUUID"), DynamicSymbol("{{newUuid}}")),
}


@dataclass(frozen=True)
class Index:
    """The result of `indexOf`."""

    found: ScriptCondition

    def compared(self, sign: str, number: Value) -> ScriptCondition:
        if (sign, number) in ((">", -1), (">=", 0), ("!==", -1), ("!=", -1)):
            return self.found
        if (sign, number) in (("<", 0), ("===", -1), ("==", -1)):
            return self.found.negated()
        raise unsupported("a position in a text or list")


def as_text(value: Value) -> Value:
    if isinstance(value, ResponsePart) and not value.view:
        return replace(value, view="text") if value.source in ("body", "status") else value
    if isinstance(value, DynamicSymbol) and value.kind != "list":
        return DynamicSymbol(value.template)
    return to_text(value) if is_scalar(value) else Opaque()


def as_number(value: Value, kind: str = "number") -> Value:
    if isinstance(value, computed.Clock):
        return computed.clock_method(value, "getTime", [])
    if isinstance(value, DynamicSymbol) and value.kind == "number" and kind == "integer":
        return computed.whole(value)
    if isinstance(value, DynamicSymbol) and value.kind != "list" and PLACEHOLDER.fullmatch(value.template):
        return replace(value, kind=kind)
    if not is_number(value):
        raise unsupported("this conversion to a number")
    return value


def _as_json(value: Value) -> Value:
    if is_scalar(value):
        return to_json(value)
    if isinstance(value, DynamicSymbol) and value.kind != "text":
        return computed.filtered(value, "json")
    # A date or a random text holds nothing that JSON escapes.
    if isinstance(value, DynamicSymbol) and PLACEHOLDER.fullmatch(value.template) and is_generated(value.template):
        return DynamicSymbol(f'"{value.template}"')
    is_body = isinstance(value, ResponsePart) and value.source == "body" and not value.view and not value.via
    return replace(value, view="json") if is_body else Opaque()


def _named(source: str, name: Value) -> ResponsePart:
    if not isinstance(name, str):
        raise unsupported(f"a {source} whose name is computed")
    return ResponsePart(source, (name,))


def _module(name: Value) -> Global:
    if name not in ("uuid", "moment"):
        raise unsupported("a library")
    return Global(name)


_FUNCTIONS: dict[str, Callable[[Value], Value]] = {
    **dict.fromkeys(
        ("pm.response.headers.get", "postman.getResponseHeader", "response.headers.valueOf"),
        lambda name: _named("header", name),
    ),
    **dict.fromkeys(("pm.cookies.get", "pm.response.cookies.get"), lambda name: _named("cookie", name)),
    **dict.fromkeys(("pm.cookies.has", "pm.response.cookies.has"), lambda name: c.defined(_named("cookie", name))),
    "pm.response.headers.has": lambda name: c.defined(_named("header", name)),
    "Array.isArray": lambda value: c.has_type(value, "array"),
    "Number.isInteger": lambda value: c.has_type(value, "integer"),
    "Boolean": c.truthy,
    "String": as_text,
    "Number": as_number,
    "parseFloat": as_number,
    "parseInt": lambda value: as_number(value, "integer"),
    "JSON.stringify": _as_json,
    "require": _module,
    "Math.floor": computed.whole,
    "Math.trunc": computed.whole,
    "Math.ceil": lambda value: computed.whole(value, above=1),
    "Math.round": lambda value: computed.whole(value, more=1),
}
ROOTS = frozenset(
    name.partition(".")[0]
    for name in (*SETTERS, *VARIABLE_OBJECTS, *LOGS, *VALUES, *_FUNCTIONS, "tests", "tv4", "responseHeaders", "RegExp")
) | {"Date", "crypto", "moment", "_", *ENCODERS}


def call(name: str, arguments: list[Value]) -> Value:
    first, *rest = arguments or [MISSING]
    if name == "pm.expect":
        return Expectation(first)
    if name in _CONSTANT_CALLS and not arguments:
        return _CONSTANT_CALLS[name]
    if name in _FUNCTIONS and (not rest or (name, rest) == ("parseInt", [10])):
        return _FUNCTIONS[name](first)
    if name.endswith((".setNextRequest", ".skipRequest")):
        raise UntranslatableError("a flow sends every request once, in order")
    if name in ("moment", "moment.utc"):
        return computed.new_clock(arguments)
    if name == "_.random" and len(arguments) in (1, 2):
        return computed.random_between(*[0, *arguments][-2:])
    if name == "JSON.parse" and isinstance(first, ResponsePart) and not rest:
        return computed.filtered(first, "fromJson")
    if name == "JSON.stringify":
        return Opaque()
    if name == "tv4.validate" and len(rest) == 1:
        return c.meets_schema(first, rest[0])
    raise unsupported(name)
