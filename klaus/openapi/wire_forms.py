"""Values as they travel: in paths, queries, headers and bodies."""

from __future__ import annotations

import re
from collections.abc import Iterator
from html import escape
from typing import TYPE_CHECKING

from klaus.core.media import is_json_type
from klaus.core.values import to_json, to_text
from klaus.yaml.writer import dump_yaml

if TYPE_CHECKING:
    from klaus.core.values import Json, JsonObject
    from klaus.lang.jsonschema.places import Place
    from klaus.openapi.operations import Described, Parameter
    from klaus.openapi.samples.sampler import Sampler

_SEPARATORS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
_CONCRETE_TYPES = {
    "*/*": "application/json",
    "application/*": "application/json",
    "application/*+json": "application/json",
}
_USUAL_SUBTYPES = {"text": "plain", "image": "png", "audio": "mpeg", "video": "mp4", "multipart": "form-data"}


def concrete_type(key: str) -> str:
    """A media type that a range such as image/* takes in."""
    kind, _, subtype = key.partition("/")
    return _CONCRETE_TYPES.get(key) or (f"{kind}/{_USUAL_SUBTYPES.get(kind, 'example')}" if subtype == "*" else key)


def parameter_text(parameter: Parameter, value: Json) -> str:
    """For a path, a header or a cookie, and for a query value that is not exploded."""
    style, name = parameter.style, parameter.name
    if style == "json":
        return to_json(value)
    if type(value) is dict:
        texts = [f"{key}{'=' if parameter.explode else ','}{to_text(item)}" for key, item in value.items()]
    else:
        texts = [to_text(item) for item in (value if type(value) is list else [value])]
    if style == "label":
        return "." + ("." if parameter.explode else ",").join(texts)
    if style == "matrix":
        lead = ";" if type(value) is dict and parameter.explode else f";{name}="
        return lead + (lead if parameter.explode else ",").join(texts)
    return _SEPARATORS.get(style, ",").join(texts)


def query_fields(parameter: Parameter, value: Json) -> JsonObject:
    if parameter.style == "deepObject":
        return dict(_bracketed(parameter.name, value))
    if parameter.style == "json" or (type(value) in (dict, list) and not parameter.explode):
        return {parameter.name: parameter_text(parameter, value)}
    return form_fields(value if type(value) is dict else {parameter.name: value}, {})


def form_fields(value: JsonObject, encoding: dict[str, JsonObject]) -> JsonObject:
    """Each field is a scalar or a list of them."""
    fields: JsonObject = {}
    for name, item in value.items():
        rules = encoding.get(name, {})
        if rules.get("style") == "deepObject":
            fields.update(_bracketed(name, item))
        elif item is not None and item != []:
            written = joined(item, rules)
            fields[name] = [_scalar(each) for each in written] if type(written) is list else _scalar(written)
    return fields


def joined(value: Json, rules: JsonObject) -> Json:
    """A list as one text, where the field's encoding does not repeat its name for each item."""
    style = str(rules.get("style", "form"))
    if type(value) is not list or rules.get("explode", style == "form"):
        return value
    return _SEPARATORS.get(style, ",").join(map(to_text, value))


def _scalar(value: Json) -> Json:
    return to_json(value) if value is None or type(value) in (dict, list) else value


def _bracketed(name: str, value: Json) -> Iterator[tuple[str, Json]]:
    if type(value) in (dict, list):
        for key, item in value.items() if type(value) is dict else enumerate(value):
            yield from _bracketed(f"{name}[{key}]", item)
    elif value is not None:
        yield name, value


def body_text(media_type: str, value: Json, described: Described, sampler: Sampler) -> str:
    if is_json_type(media_type):
        return to_json(value)
    if type(value) is not str and media_type.endswith("xml"):
        return _xml("root", value, described.places, sampler, is_root=True)
    if type(value) is not str and media_type.endswith("yaml"):
        return dump_yaml(value)
    if type(value) is not str and media_type.endswith(("ndjson", "jsonl")):
        return "".join(to_json(item) + "\n" for item in (value if type(value) is list else [value]))
    return to_text(value)


def _xml(name: str, value: Json, places: list[Place], sampler: Sampler, *, is_root: bool = False) -> str:
    constraints = sampler.constraints(places)
    rules = _xml_rules(places, sampler)
    if is_root:
        name = next((str(part.path[-1]) for part in constraints.components()), name)
    tag = _xml_name(rules.get("name", name))
    if type(value) is list:
        items = "".join(_xml(name, item, constraints.item(index), sampler) for index, item in enumerate(value))
        return f"<{tag}>{items}</{tag}>" if is_root or rules.get("wrapped") else items
    if type(value) is not dict:
        return f"<{tag}>{'' if value is None else escape(to_text(value))}</{tag}>"
    attributes, elements = "", ""
    for key, item in value.items():
        own = _xml_rules(constraints.property(key), sampler)
        if own.get("attribute"):
            attributes += f' {_xml_name(own.get("name", key))}="{escape(to_text(item))}"'
        else:
            elements += _xml(key, item, constraints.property(key), sampler)
    return f"<{tag}{attributes}>{elements}</{tag}>"


def _xml_rules(places: list[Place], sampler: Sampler) -> JsonObject:
    return next((rules for rules in sampler.constraints(places).each("xml") if type(rules) is dict), {})


def _xml_name(name: Json) -> str:
    return re.sub(r"[^\w.-]|^(?=[\d.-]|$)", "_", str(name))
