"""Keeps a one-off request as a flow file, for `klaus request --save` and the web UI."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, quote

from klaus.app.scaffold import Scaffold
from klaus.core.errors import UsageError
from klaus.core.media import FORM, bare_type
from klaus.core.values import parse_json, to_text
from klaus.importers.secrets import ExtractedSecrets
from klaus.yaml.writer import dump_yaml

if TYPE_CHECKING:
    from collections.abc import Callable

    from klaus.core.values import Json, JsonObject

_MAY_HOLD_CREDENTIALS = ("auth", "body", "form", "graphql", "multipart")


class FileExistsAlreadyError(UsageError):
    pass


def save_request(path: str, flow: JsonObject) -> list[str]:
    """Gives the process variables that now stand for the credentials typed into the flow's requests."""
    secrets = ExtractedSecrets()
    steps = [{**step, "request": _without_credentials(_structured(step["request"]), secrets)} for step in flow["steps"]]
    if not Scaffold().write_flow(path, dump_yaml({**flow, "steps": steps})):
        raise FileExistsAlreadyError(f"{path} exists already")
    return list(secrets.origins)


def moved_files(flow: JsonObject, move: Callable[[str], str]) -> JsonObject:
    """The flow with `move` applied to each file that it needs, sends or saves to."""

    def moved(value: Json, key: str) -> Json:
        if isinstance(value, list):
            return [moved(item, key) for item in value]
        if key == "multipart" and isinstance(value, dict):
            return {name: moved(part, "part") for name, part in value.items()}
        if key in ("flow", "steps", "request", "part") and isinstance(value, dict):
            return {name: moved(item, name) for name, item in value.items()}
        return move(value) if key in ("needs", "bodyFile", "saveTo", "file") and isinstance(value, str) else value

    return dict(moved(flow, "flow"))


def _structured(request: JsonObject) -> JsonObject:
    """A form or JSON that was typed as text becomes fields, so that a variable in it gets encoded when it is sent."""
    body, headers = request.get("body"), request.get("headers")
    if not isinstance(body, str) or not isinstance(headers, dict):
        return request
    name = next((name for name in headers if name.lower() == "content-type"), "")
    media_type = bare_type(str(headers.get(name)))
    fields: JsonObject = {}
    with suppress(ValueError):
        if media_type == FORM:
            fields = {"form": _form_fields(body)}
        elif media_type.endswith("json") and isinstance(value := parse_json(body), (dict, list)):
            fields = {"body": value}
    if not fields:
        return request
    rest = {key: value for key, value in request.items() if key != "body"}
    if headers[name] in (FORM, "application/json"):
        rest["headers"] = {key: value for key, value in headers.items() if key != name}
    return {key: value for key, value in rest.items() if value != {}} | fields


def _form_fields(text: str) -> JsonObject:
    fields: dict[str, list[str]] = {}
    for name, value in parse_qsl(text, keep_blank_values=True, strict_parsing=True, errors="strict"):
        fields.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in fields.items()}


def _without_credentials(request: JsonObject, secrets: ExtractedSecrets) -> JsonObject:
    safe = dict(request)
    if isinstance(url := request.get("url"), str):
        safe["url"] = secrets.in_url(url)
    if isinstance(query := request.get("query"), dict):
        safe["query"] = {name: _in_query(name, value, secrets) for name, value in query.items()}
    if isinstance(headers := request.get("headers"), dict):
        safe["headers"] = {name: value and secrets.in_header(name, to_text(value)) for name, value in headers.items()}
    if isinstance(auth := request.get("auth"), dict) and isinstance(auth.get("bearer"), str):
        safe["auth"] = {"bearer": secrets.hide("token", auth["bearer"])}
    return {key: secrets.in_json(value) if key in _MAY_HOLD_CREDENTIALS else value for key, value in safe.items()}


def _in_query(name: str, value: Json, secrets: ExtractedSecrets) -> Json:
    """A parameter is a credential whenever it would be one in the URL itself, as `key` is."""
    if isinstance(value, list):
        return [_in_query(name, item, secrets) for item in value]
    in_url = f"?{quote(name)}={quote(to_text(value), safe='')}"
    if "{{" not in to_text(value) and ExtractedSecrets().in_url(in_url) != in_url:
        return secrets.hide(name, to_text(value))
    return secrets.in_json(value, name)
