"""The request of a Postman item, as Postman would send it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from klaus.core.media import FORM, MULTIPART
from klaus.importers.bodies import graphql_body
from klaus.importers.fields import enabled, object_of, objects, text_of
from klaus.importers.model import PLACEHOLDER, UntranslatableError, with_filter
from klaus.importers.postman.auth import add_auth
from klaus.importers.requests import ImportedRequest, refuse_dot_segments, upload
from klaus.importers.variables import Variables
from klaus.lang.template import literal

if TYPE_CHECKING:
    from klaus.core.values import Json, JsonObject

_METHODS_WITHOUT_BODY = ("GET", "HEAD", "COPY", "PURGE", "UNLOCK")
_SYSTEM_HEADERS = {"Accept": "*/*", "Accept-Encoding": "gzip, deflate", "Cache-Control": "no-cache"}
_RAW_TYPES = {
    "json": "application/json",
    "xml": "application/xml",
    "html": "text/html",
    "javascript": "application/javascript",
}
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_TRANSLATED_SETTINGS = ("disableBodyPruning", "followRedirects", "disableCookies", "disabledSystemHeaders")


def description_of(holder: JsonObject) -> str:
    """Its first paragraph; the rest is API documentation."""
    description = holder.get("description")
    text = text_of(description.get("content") if isinstance(description, dict) else description)
    prose = re.sub(r"(?m)^#.*", "", text).strip()
    return " ".join(re.split(r"\n[ \t\r]*\n", prose)[0].split())


def translate_request(source: JsonObject, auth: Json, behaviour: JsonObject, variables: Variables) -> ImportedRequest:
    url = _url_text(source.get("url")).lstrip()
    method = text_of(source.get("method")).upper() or "GET"
    request = ImportedRequest(method, _with_last_spaces(variables.absolute(variables.template(url)), variables))
    refuse_dot_segments(variables.known_text(request.url))
    request.unwanted_headers = [name for name, off in object_of(behaviour.get("disabledSystemHeaders")).items() if off]
    request.headers = [(name, variables.template(value)) for name, value in _headers(source.get("header")) if name]
    request.sends_empty_token = variables.known_text(request.header("authorization") or "").strip() == "Bearer"
    body = object_of(source.get("body"))
    if not body.get("disabled") and (
        request.method not in _METHODS_WITHOUT_BODY or behaviour.get("disableBodyPruning")
    ):
        _add_body(request, body, variables)
    if auth:
        add_auth(request, auth, variables)
    _add_settings(request, behaviour, variables)
    for setting in ("proxy", "certificate"):
        if source.get(setting):
            variables.flow.note(f"its {setting} is not translated; an environment takes $proxy and $tls")
    return request


def add_system_headers(request: ImportedRequest) -> None:
    """What Postman adds unless it is told not to. The User-Agent is klaus's own."""
    for name, value in _SYSTEM_HEADERS.items():
        request.default_header(name, value)


def _with_last_spaces(url: str, variables: Variables) -> str:
    """Postman sends the spaces at the end of a variable, which at the end of a flow's URL would be dropped."""
    *before, last, rest = ["", "", *PLACEHOLDER.split(url)]
    if last and not rest and variables.known_text(last).endswith(" "):
        return "".join(before) + with_filter(last, "replace(' ', '%20')")
    return url


def _url_text(url: Json) -> str:
    """Postman sends the parts; `raw` is only for display."""
    if not isinstance(url, dict):
        return text_of(url)
    values = {
        text_of(entry.get("key") or entry.get("id")): entry.get("value") for entry in objects(url.get("variable"))
    }
    text = _joined_parts(url) if url.get("host") else text_of(url.get("raw"))
    path, mark, query = text.partition("?")
    return re.sub(r"(?<=/):([^/.#]+)", lambda match: text_of(values.get(match[1])) or match[0], path) + mark + query


def _joined_parts(url: JsonObject) -> str:
    def joined(parts: Json, separator: str) -> str:
        if isinstance(parts, list):
            return separator.join(map(text_of, parts))
        return text_of(parts).removeprefix(separator)

    user = object_of(url.get("auth"))
    text = f"{text_of(url['protocol'])}://" if url.get("protocol") else ""
    text += f"{text_of(user.get('user'))}:{text_of(user.get('password'))}@" if user else ""
    text += joined(url["host"], ".") + (f":{text_of(url['port'])}" if url.get("port") else "")
    text += f"/{joined(url['path'], '/')}" if url.get("path") else ""
    query = [_parameter(entry) for entry in enabled(url.get("query"))]
    return f"{text}?{'&'.join(query)}" if any(query) else text


def _parameter(entry: JsonObject) -> str:
    name, value = (text_of(entry.get(part)).replace("&", "%26").replace("#", "%23") for part in ("key", "value"))
    name = name.replace("=", "%3D")
    return name if entry.get("value") is None else f"{name}={value}"


def _headers(headers: Json) -> list[tuple[str, str]]:
    if isinstance(headers, str):
        lines = [line.partition(":") for line in headers.splitlines() if not line.startswith("//")]
        return [(name.strip(), value.strip()) for name, _, value in lines]
    return [(text_of(entry.get("key")).strip(), text_of(entry.get("value")).strip()) for entry in enabled(headers)]


def _add_body(request: ImportedRequest, body: JsonObject, variables: Variables) -> None:
    mode = text_of(body.get("mode"))
    content = body.get(mode)
    if not content:
        return
    if mode == "raw":
        language = text_of(object_of(object_of(body.get("options")).get("raw")).get("language"))
        is_json = language == "json" or (not language and "json" in request.media_type)
        text = _STRING_OR_COMMENT.sub(lambda match: match[1] or "", text_of(content)) if is_json else text_of(content)
        request.text = variables.template(text)
        request.default_header("Content-Type", _RAW_TYPES.get(language, "text/plain"))
    elif mode == "urlencoded" and isinstance(content, list):
        _require_type(request, FORM)
        request.form = _form(enabled(content), variables)
    elif mode == "formdata" and isinstance(content, list):
        _require_type(request, MULTIPART)
        request.multipart = [
            (text_of(row.get("key")), part) for row in enabled(content) for part in _parts(row, variables)
        ]
    elif mode == "graphql" and isinstance(content, dict):
        parts = ("query", "variables", "operationName")
        query, arguments, operation = (variables.template(text_of(content.get(part))) for part in parts)
        graphql_body(request, query, arguments, variables.known_text, operation)
    elif mode == "file":
        request.file = upload(variables.flow, text_of(object_of(content).get("src")))
    else:
        raise UntranslatableError(f'its body has the unknown mode "{mode}"')


def _require_type(request: ImportedRequest, media_type: str) -> None:
    """Postman replaces a Content-Type that does not suit a form."""
    if request.media_type != media_type:
        request.drop_header("content-type")


def _form(rows: list[JsonObject], variables: Variables) -> list[tuple[str, str]]:
    """Postman sends the fields of one name together."""
    grouped: dict[str, list[str]] = {}
    for row in rows:
        name, value = (variables.template(text_of(row.get(part))) for part in ("key", "value"))
        grouped.setdefault(name, []).append(value)
    return [(name, value) for name, values in grouped.items() for value in values]


def _parts(row: JsonObject, variables: Variables) -> list[Json]:
    typed = {"contentType": literal(text_of(row["contentType"]))} if row.get("contentType") else {}
    if row.get("type") != "file":
        value = variables.template(text_of(row.get("value")))
        return [{"value": value, **typed} if typed else value]
    if row.get("fileName"):
        typed["filename"] = literal(text_of(row["fileName"]))
    paths = row["src"] if isinstance(row.get("src"), list) else [row.get("src")]
    return [{"file": upload(variables.flow, text_of(path)), **typed} for path in paths or [""]]


def _add_settings(request: ImportedRequest, behaviour: JsonObject, variables: Variables) -> None:
    if behaviour.get("followRedirects") is False:
        request.options["followRedirects"] = False
    if behaviour.get("disableCookies"):
        request.options["cookies"] = False
    for name, value in behaviour.items():
        if name == "strictSSL" and not value:
            variables.flow.note("certificates are verified unless you pass --insecure", place="the setting strictSSL")
        elif (value or name == "maxRedirects") and name not in (*_TRANSLATED_SETTINGS, "strictSSL"):
            variables.flow.note("it is not translated", place=f"the setting {name}")
