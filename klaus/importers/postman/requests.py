"""The request of a Postman item, as Postman would send it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from klaus.importers.fields import enabled, object_of, objects, text_of
from klaus.importers.model import UntranslatableError
from klaus.importers.requests import ImportedRequest, add_query, graphql_body, upload
from klaus.importers.variables import Variables
from klaus.lang.template import literal

if TYPE_CHECKING:
    from klaus.core.values import Json, JsonObject

_METHODS_WITHOUT_BODY = ("GET", "HEAD", "COPY", "PURGE", "UNLOCK")
_RAW_TYPES = {
    "json": "application/json",
    "xml": "application/xml",
    "html": "text/html",
    "javascript": "application/javascript",
}
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_TRANSLATED_SETTINGS = ("disableBodyPruning", "followRedirects", "disableCookies", "disabledSystemHeaders")
_AUTH_FIELDS = {
    "basic": ("basic", {"username": "username", "password": "password"}),
    "digest": ("digest", {"username": "username", "password": "password"}),
    "awsv4": ("awsSigV4", {name: name for name in ("accessKey", "secretKey", "region", "service", "sessionToken")}),
    "oauth2": (
        "oauth2",
        {"accessTokenUrl": "tokenUrl", **{name: name for name in ("clientId", "clientSecret", "scope")}},
    ),
}
_AWS_DEFAULTS = {"region": "us-east-1", "service": "execute-api"}


def description_of(holder: JsonObject) -> str:
    """Its first paragraph; the rest is API documentation."""
    description = holder.get("description")
    text = text_of(description.get("content") if isinstance(description, dict) else description)
    prose = re.sub(r"(?m)^#.*", "", text).strip()
    return " ".join(re.split(r"\n[ \t\r]*\n", prose)[0].split())


def translate_request(source: JsonObject, auth: Json, behaviour: JsonObject, variables: Variables) -> ImportedRequest:
    url = _url_text(source.get("url")).strip()
    request = ImportedRequest(
        text_of(source.get("method")).upper() or "GET", variables.absolute(variables.template(url))
    )
    request.headers = [(name, variables.template(value)) for name, value in _headers(source.get("header")) if name]
    body = object_of(source.get("body"))
    if not body.get("disabled") and (
        request.method not in _METHODS_WITHOUT_BODY or behaviour.get("disableBodyPruning")
    ):
        _add_body(request, body, object_of(behaviour.get("disabledSystemHeaders")), variables)
    if auth:
        _add_auth(request, text_of(auth["type"]), _auth_values(auth), variables)
    _add_settings(request, behaviour, variables)
    for setting in ("proxy", "certificate"):
        if source.get(setting):
            variables.flow.note(f"its {setting} is not translated; an environment takes $proxy and $tls")
    return request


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
    return name if entry.get("value") is None else f"{name}={value}"


def _headers(headers: Json) -> list[tuple[str, str]]:
    if isinstance(headers, str):
        lines = [line.partition(":") for line in headers.splitlines() if not line.startswith("//")]
        return [(name.strip(), value.strip()) for name, _, value in lines]
    return [(text_of(entry.get("key")).strip(), text_of(entry.get("value")).strip()) for entry in enabled(headers)]


def _add_body(request: ImportedRequest, body: JsonObject, disabled_headers: JsonObject, variables: Variables) -> None:
    mode = text_of(body.get("mode"))
    content = body.get(mode)
    if not content:
        return
    if mode == "raw":
        language = text_of(object_of(object_of(body.get("options")).get("raw")).get("language"))
        is_json = language == "json" or (not language and "json" in request.media_type)
        text = _STRING_OR_COMMENT.sub(lambda match: match[1] or "", text_of(content)) if is_json else text_of(content)
        request.text = variables.template(text)
        if not disabled_headers.get("content-type"):
            request.default_header("Content-Type", _RAW_TYPES.get(language, "text/plain"))
    elif mode == "urlencoded" and isinstance(content, list):
        rows = enabled(content)
        request.form = [(text_of(row.get("key")), variables.template(text_of(row.get("value")))) for row in rows]
    elif mode == "formdata" and isinstance(content, list):
        request.multipart = [
            (text_of(row.get("key")), part) for row in enabled(content) for part in _parts(row, variables)
        ]
    elif mode == "graphql" and isinstance(content, dict):
        query, arguments = (variables.template(text_of(content.get(part))) for part in ("query", "variables"))
        graphql_body(request, query, arguments)
    elif mode == "file":
        request.file = upload(variables.flow, text_of(object_of(content).get("src")))
    else:
        raise UntranslatableError(f'its body has the unknown mode "{mode}"')


def _parts(row: JsonObject, variables: Variables) -> list[Json]:
    typed = {"contentType": literal(text_of(row["contentType"]))} if row.get("contentType") else {}
    if row.get("type") != "file":
        value = variables.template(text_of(row.get("value")))
        return [{"value": value, **typed} if typed else value]
    paths = row["src"] if isinstance(row.get("src"), list) else [row.get("src")]
    return [{"file": upload(variables.flow, text_of(path)), **typed} for path in paths or [""]]


def _auth_values(auth: JsonObject) -> dict[str, str]:
    """2.0 has an object where 2.1 has a list of rows."""
    fields = auth.get(text_of(auth["type"]))
    pairs = object_of(fields).items() or [(row.get("key"), row.get("value")) for row in objects(fields)]
    return {text_of(key): text_of(value) for key, value in pairs}


def _add_auth(request: ImportedRequest, kind: str, values: dict[str, str], variables: Variables) -> None:
    def field(name: str) -> str:
        return variables.template(values.get(name, ""))

    grant = values.get("grant_type")
    fetches_token = bool(values.get("accessTokenUrl")) and grant in ("client_credentials", "password_credentials")
    if kind == "bearer":
        request.auth = {"bearer": field("token")} if values.get("token") else {}
    elif kind == "apikey":
        _add_key(request, values.get("key", ""), field("value"), values.get("in") == "query", variables)
    elif kind == "oauth2" and values.get("accessToken"):
        in_query = values.get("addTokenTo") == "queryParams"
        prefix = "" if in_query else values.get("headerPrefix", "Bearer").strip()
        name = "access_token" if in_query else "Authorization"
        _add_key(request, name, f"{literal(prefix)} {field('accessToken')}".lstrip(), in_query, variables)
    elif kind in _AUTH_FIELDS and (kind != "oauth2" or fetches_token):
        name, spellings = _AUTH_FIELDS[kind]
        fields = {ours: field(theirs) for theirs, ours in spellings.items()}
        if grant == "password_credentials":
            fields.update(username=field("username"), password=field("password"))
        fields = {key: value or _AWS_DEFAULTS.get(key, "") for key, value in fields.items()}
        request.auth = {
            name: {key: value for key, value in fields.items() if value or key not in ("scope", "sessionToken")}
        }
    elif kind != "noauth":
        variables.flow.note(f"its {kind} authentication is not translated, so it is sent without")


def _add_key(request: ImportedRequest, name: str, value: str, in_query: bool, variables: Variables) -> None:
    if not name:
        return
    value = value if name == "Authorization" else variables.secrets.hide(name, value)
    if in_query:
        request.url = add_query(request.url, f"{variables.template(name)}={value}")
    else:
        request.drop_header(name)
        request.headers.append((name, value))


def _add_settings(request: ImportedRequest, behaviour: JsonObject, variables: Variables) -> None:
    if behaviour.get("followRedirects") is False:
        request.options["followRedirects"] = False
    if behaviour.get("disableCookies"):
        request.options["cookies"] = False
    for name, value in behaviour.items():
        if name == "strictSSL" and not value:
            variables.flow.note("certificates are verified unless you pass --insecure", place="the setting strictSSL")
        elif value and name not in (*_TRANSLATED_SETTINGS, "strictSSL"):
            variables.flow.note("it is not translated", place=f"the setting {name}")
