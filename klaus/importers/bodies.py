"""The body of an imported request, in the most readable form that sends the same."""

from __future__ import annotations

import json
import re
from itertools import groupby
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl

from klaus.core.media import FORM, MULTIPART, is_json_type
from klaus.core.values import MISSING, parse_json, to_json, without_empty
from klaus.importers.model import PLACEHOLDER, ImportedFlow, UntranslatableError, variables_in, with_filter
from klaus.importers.requests import ImportedRequest, url_encoded
from klaus.importers.secrets import ExtractedSecrets
from klaus.lang.built_ins import BUILT_INS
from klaus.lang.template import literal
from klaus.net.url import form_encode

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from klaus.core.values import Json, JsonObject

    Fields = Sequence[tuple[str, Json]]


def body_fields(request: ImportedRequest, flow: ImportedFlow) -> JsonObject:
    if request.multipart:
        if request.media_type == MULTIPART:
            request.drop_header("content-type")
        if any("{{" in name for name, _ in request.multipart):
            raise UntranslatableError("the name of a form field holds a variable")
        if not _can_be_grouped(request.multipart):
            flow.note("parts of one name are sent together, so their order among the others changes")
        return {"multipart": _grouped(request.multipart)}
    if request.graphql:
        return {"graphql": request.graphql}
    if request.file:
        return {"bodyFile": request.file}
    form = request.form or _form_in(request)
    if form and _can_be_grouped(form):
        if request.header("content-type") == FORM:
            request.drop_header("content-type")
        return {"form": _grouped(form)}
    if request.form:
        request.default_header("Content-Type", FORM)
        request.text = "&".join(f"{url_encoded(name)}={url_encoded(value)}" for name, value in form)
    return {"body": request.text} if request.text else {}


def _can_be_grouped(fields: Fields) -> bool:
    """Whether a mapping from names to values sends these fields, in this order."""
    names = [name for name, _ in groupby(name for name, _ in fields)]
    return len(names) == len(set(names)) and not any("{{" in name for name in names)


def _grouped(fields: Fields) -> JsonObject:
    grouped: dict[str, list[Json]] = {}
    for name, value in fields:
        grouped.setdefault(name, []).append(value)
    return {name: values if values[1:] else values[0] for name, values in grouped.items()}


def _form_in(request: ImportedRequest) -> list[tuple[str, str]]:
    """The fields of an encoded form, unless writing them as fields would send other bytes."""
    if request.media_type != FORM or "{{" in request.text:
        return []
    pairs = parse_qsl(request.text, keep_blank_values=True)
    return [(name, literal(value)) for name, value in pairs] if form_encode(pairs) == request.text else []


def hide_in_field(name: str, value: Json, secrets: ExtractedSecrets) -> Json:
    """A repeated field is a list, and a part with a type or a file name of its own is a mapping."""
    if isinstance(value, str):
        return secrets.hide_if_named(name, value)
    if isinstance(value, list):
        return [hide_in_field(name, item, secrets) for item in value]
    return {key: secrets.hide_if_named(name, item) if key == "value" else item for key, item in value.items()}


def hide_in_body(text: str, media_type: str, secrets: ExtractedSecrets) -> Json:
    """JSON becomes YAML, which is easier to read and to edit, where the flow then sends the same JSON."""
    value = _json_in(text) if is_json_type(media_type) else MISSING
    if not isinstance(value, (dict, list)):
        return secrets.in_text(_tidy(text) if is_json_type(media_type) else text)
    hidden = secrets.in_json(value)
    if not _pastes_variables(text):
        return hidden
    own = set(PLACEHOLDER.findall(text))
    return re.sub(r'(?<!\\)"(\{\{env\.[^{}]+\}\})"', lambda match: _as_json(match, own), to_json(hidden, indent=2))


def _pastes_variables(text: str) -> bool:
    """The source's tool pastes a value into JSON as it is, where a YAML body would escape its quotes."""
    return any(name not in BUILT_INS for name in variables_in(text))


def _as_json(quoted: re.Match[str], own: set[str]) -> str:
    """A credential that was taken out is set as its plain value, so unlike the source's own variables it is escaped."""
    return quoted[0] if quoted[1] in own else with_filter(quoted[1], "json")


def _tidy(text: str) -> str:
    """Space at the end of a line means nothing in JSON, and would keep the text from being written as a block."""
    is_json = re.match(r'\s*(?:\{\s*"|\[\s*[{"])', text)
    return "\n".join(line.rstrip(" \t\r") for line in text.lstrip().split("\n")) if is_json else text


def _json_in(template: str) -> Json:
    """The value that a JSON text spells; MISSING where sending the value would not be sending that JSON."""
    try:
        value = parse_json(template)
        is_same = _as_typed(to_json(value)) == _as_typed(template)
    except ValueError:
        return MISSING
    # Escapes such as \u007b could spell a placeholder that the text does not hold, and "json" adds quotes.
    is_same = is_same and variables_in(to_json(value)) == variables_in(template) and " | json}}" not in template
    return value if is_same else MISSING


def _as_typed(text: str) -> Json:
    """With the spelling of its numbers and the order of its keys, as many servers tell 1.0 from 1."""
    return json.loads(text, object_pairs_hook=_plain_pairs, parse_float=str, parse_int=str)


def _plain_pairs(pairs: list[tuple[str, Json]]) -> list[tuple[str, Json]]:
    if any("{{" in key for key, _ in pairs):
        raise ValueError
    return pairs


def graphql_body(
    request: ImportedRequest, query: str, arguments: str, known_text: Callable[[str], str], operation: str = ""
) -> None:
    """`arguments` is the JSON text of the query's variables. A value with JSON escapes in it must be pasted as text."""
    value = _json_in(arguments) if arguments.strip() else {}
    pastes_escapes = any(re.search(r'["\\]', known_text(each)) for each in PLACEHOLDER.findall(arguments))
    # With GET, a flow's `graphql` goes in the URL, where these tools send a body.
    if isinstance(value, dict) and not pastes_escapes and request.method != "GET":
        request.graphql = {"query": query, **without_empty({"operationName": operation, "variables": value})}
    else:
        more = f', "operationName": {to_json(operation)}' if operation else ""
        more += f', "variables": {arguments.strip()}' if arguments.strip() else ""
        request.text = f'{{"query": {to_json(query)}{more} }}'
        request.default_header("Content-Type", "application/json")
