"""An operation's inputs as the `request` block of a flow."""

from __future__ import annotations

from typing import TYPE_CHECKING
from urllib.parse import quote

from klaus.core.media import EVENT_STREAM, FORM, MULTIPART, is_json_type
from klaus.core.values import to_text, without_empty
from klaus.lang.template import literal
from klaus.openapi.operations import PARAMETER
from klaus.openapi.routes import split_template
from klaus.openapi.wire_forms import body_text, concrete_type, form_fields, joined, parameter_text, query_fields

if TYPE_CHECKING:
    from klaus.core.values import Json, JsonObject
    from klaus.lang.jsonschema.places import Place
    from klaus.openapi.operations import Described, Operation
    from klaus.openapi.samples.sampler import Sampler
    from klaus.openapi.security import Credentials

SET_BY_THE_REQUEST = ("content-type", "content-length", "accept", "host", "transfer-encoding", "connection")
_PRINTABLE = "".join(map(chr, range(32, 127)))


def url_template(operation: Operation, path_texts: dict[str, str]) -> str:
    """`path_texts` go in as they are, so they are already encoded, or are placeholders."""
    path, query, fragment = split_template(operation.path)
    pieces = PARAMETER.split(
        (own_prefix(operation) or "") + path + (query and f"?{query}") + (fragment and f"#{fragment}")
    )
    pieces[::2] = [piece.replace("{", "%7B").replace("}", "%7D") for piece in pieces[::2]]
    pieces[1::2] = [path_texts[name] for name in pieces[1::2]]
    return "{{baseUrl}}" + "".join(pieces)


def own_prefix(operation: Operation) -> str | None:
    """What an operation's own server adds to baseUrl; None if that server is elsewhere.

    Either way the request goes to baseUrl, so that no run strays to another host.
    """
    own, usual = operation.own_servers, operation.api.servers
    if not own or set(own) & set(usual):
        return ""
    return next((url.removeprefix(base) for url in own for base in usual if url.startswith(f"{base}/")), None)


def is_stream(operation: Operation) -> bool:
    key = operation.success_key() or operation.status_key(200)
    return key is not None and list(operation.response(key).content) == [EVENT_STREAM]


def request_block(
    operation: Operation, url: str, inputs: JsonObject, credentials: Credentials, sampler: Sampler
) -> JsonObject:
    """`inputs` may have "query", "header" and "cookie", each by name, and a "body" or else a finished "text".

    Its "type" is the body's media type, if that is not the one that the operation prefers.
    """
    query, headers, cookies = (
        {**literal(_fields(operation, location, inputs.get(location, {}))), **credentials.fields[location]}
        for location in ("query", "header", "cookie")
    )
    if cookies:
        headers["Cookie"] = "; ".join(f"{literal(name)}={value}" for name, value in cookies.items())
    content_type, body = _body(operation, inputs, sampler)
    if content_type:
        headers["Content-Type"] = literal(content_type)
    parts = without_empty({"headers": headers, "query": query})
    return {"method": operation.method, "url": url, **parts, **credentials.keys, **literal(body)}


def _fields(operation: Operation, location: str, values: JsonObject) -> JsonObject:
    fields: JsonObject = {}
    for parameter in operation.parameters if values else ():
        if parameter.location != location or parameter.name not in values:
            continue
        value = values[parameter.name]
        if location == "query":
            fields.update(query_fields(parameter, value))
        else:
            kept = _PRINTABLE.replace(";", "") if location == "cookie" else _PRINTABLE
            fields[parameter.name] = quote(parameter_text(parameter, value), kept, errors="replace")
    return fields


def _body(operation: Operation, inputs: JsonObject, sampler: Sampler) -> tuple[str, JsonObject]:
    """The Content-Type, unless the kind of body implies it, and the request's key for the body."""
    if operation.body is None or not inputs.keys() & {"body", "text"}:
        return "", {}
    key = inputs.get("type") or operation.body.preferred_type()
    described = operation.body.content.get(key)
    media_type = concrete_type(key)
    content_type = media_type + (described.suffix if described else "")
    if described is None or "text" in inputs:
        return content_type, {"body": inputs["text"] if "text" in inputs else to_text(inputs["body"])}
    value = inputs["body"]
    if media_type == FORM and type(value) is dict:
        return "", {"form": form_fields(value, described.encoding)}
    if media_type == MULTIPART:
        return "", {"multipart": _parts(described, value if type(value) is dict else {}, sampler)}
    if is_json_type(media_type) and type(value) is not str:
        return content_type, {"body": value}
    return content_type, {"body": body_text(media_type, value if value != {} else "example", described, sampler)}


def _parts(described: Described, value: JsonObject, sampler: Sampler) -> JsonObject:
    """A multipart body is there for its files, so they go even when optional."""
    constraints = sampler.constraints(described.places)
    parts = {}
    for name in dict.fromkeys([*value, *constraints.property_names()]):
        rules = described.encoding.get(name, {})
        declared = str(rules.get("contentType", "")).partition(",")[0].strip()
        if holds_files(constraints.property(name), sampler):
            media_type = concrete_type(declared) if declared not in ("", "*/*") else "text/plain"
            upload = {"value": "example", "filename": "example.txt", "contentType": media_type}
            count = len(value[name]) if type(value.get(name)) is list else 1
            parts[name] = [upload] * count if count > 1 else upload
        elif value.get(name) not in (None, []):
            parts[name] = _part(joined(value[name], rules), declared)
    return parts


def holds_files(places: list[Place], sampler: Sampler) -> bool:
    constraints = sampler.constraints(places)
    return constraints.is_file() or sampler.constraints(constraints.item(0)).is_file()


def _part(value: Json, content_type: str) -> Json:
    if type(value) is list and not is_json_type(content_type):
        return [_part(item if type(item) is not list else to_text(item), content_type) for item in value]
    if value is None or type(value) in (dict, list):
        return {"value": value, "contentType": content_type or "application/json"}
    return value
