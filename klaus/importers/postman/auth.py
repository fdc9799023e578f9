"""The `auth` of a Postman request."""

from __future__ import annotations

from typing import TYPE_CHECKING

from klaus.importers.fields import enabled, object_of, objects, text_of
from klaus.importers.requests import ImportedRequest, add_query, aws_auth, url_encoded
from klaus.importers.variables import Variables

if TYPE_CHECKING:
    from klaus.core.values import Json, JsonObject

_GRANTS = ("client_credentials", "password_credentials")
_CLIENT_AUTH = {"header": "basic", "body": "body"}


class _Settings:
    """The fields of one kind of auth. Postman 2.0 has an object for them where 2.1 has a list of rows."""

    def __init__(self, fields: Json, variables: Variables) -> None:
        self.values = object_of(fields) or {text_of(row.get("key")): row.get("value") for row in objects(fields)}
        self.variables = variables

    def text(self, name: str, default: str = "") -> str:
        return text_of(self.values.get(name, default))

    def template(self, name: str, default: str = "") -> str:
        return self.variables.template(self.text(name, default))


def add_auth(request: ImportedRequest, auth: JsonObject, variables: Variables) -> None:
    kind = text_of(auth["type"])
    settings = _Settings(auth.get(kind), variables)
    if kind == "bearer":
        _add_bearer(request, settings.template("token"), variables)
    elif kind in ("basic", "digest"):
        request.auth = {kind: {name: settings.template(name) for name in ("username", "password")}}
    elif kind == "apikey":
        name = settings.text("key")
        value = variables.secrets.hide(name, settings.template("value"))
        _add_key(request, variables.template(name), value, in_query=settings.text("in") == "query")
    elif kind == "awsv4":
        _add_signature(request, settings)
    elif kind == "oauth2" and settings.text("accessToken"):
        _add_stored_token(request, settings)
    elif kind == "oauth2" and settings.text("accessTokenUrl") and settings.text("grant_type") in _GRANTS:
        request.auth = {"oauth2": _token_request(settings)}
    elif kind != "noauth":
        variables.flow.note(f"its {kind} authentication is not translated, so it is sent without")


def _add_bearer(request: ImportedRequest, token: str, variables: Variables) -> None:
    """Without a token, Postman leaves the request's own Authorization header alone."""
    if token and (variables.known_text(token) or request.header("authorization") is None):
        request.auth = {"bearer": token}


def _add_key(request: ImportedRequest, name: str, value: str, *, in_query: bool) -> None:
    if name and in_query:
        address, _, query = request.url.partition("#")[0].partition("?")
        others = "&".join(pair for pair in query.split("&") if pair.partition("=")[0] != name)
        request.url = add_query(add_query(address, others), f"{name}={url_encoded(value, space='%20')}")
    elif name:
        request.drop_header(name)
        request.headers.append((name, value))


def _add_signature(request: ImportedRequest, settings: _Settings) -> None:
    if settings.values.get("addAuthDataToQuery"):
        settings.variables.flow.note("its AWS signature goes in the Authorization header, not in the URL")
    fields = {name: settings.template(name) for name in ("accessKey", "secretKey", "sessionToken")}
    region, service = settings.template("region") or "us-east-1", settings.template("service") or "execute-api"
    request.auth = aws_auth(request.url, **fields, region=region, service=service)


def _add_stored_token(request: ImportedRequest, settings: _Settings) -> None:
    token, prefix = settings.template("accessToken"), settings.template("headerPrefix", "Bearer").strip()
    if settings.text("tokenType").lower() not in ("", "bearer"):
        settings.variables.flow.note("Postman sends no OAuth 2 token of a type other than Bearer, but the flow does")
    if settings.text("addTokenTo") == "queryParams":
        _add_key(request, "access_token", settings.variables.secrets.hide("access_token", token), in_query=True)
    elif prefix == "Bearer":
        _add_bearer(request, token, settings.variables)
    else:
        _add_key(request, "Authorization", f"{prefix} {token}".lstrip(), in_query=False)


def _token_request(settings: _Settings) -> JsonObject:
    note = settings.variables.flow.note
    fields: JsonObject = {"tokenUrl": settings.template("accessTokenUrl")}
    fields.update((name, settings.template(name)) for name in ("clientId", "clientSecret"))
    if settings.text("scope"):
        fields["scope"] = settings.template("scope")
    if settings.text("grant_type") == "password_credentials":
        fields.update((name, settings.template(name)) for name in ("username", "password"))
    if place := _CLIENT_AUTH.get(settings.text("client_authentication")):
        fields["clientAuth"] = place
    for row in _parameters(settings):
        name, value = text_of(row.get("key")), settings.variables.template(text_of(row.get("value")))
        if row.get("send_as") == "request_url":
            fields["tokenUrl"] = add_query(fields["tokenUrl"], f"{url_encoded(name)}={url_encoded(value)}")
        elif row.get("send_as") == "request_header" or name in fields.get("params", {}):
            note(f'"{name}" is left out of the token request, which takes no headers and no field twice')
        else:
            fields.setdefault("params", {})[name] = value
    if settings.text("addTokenTo") == "queryParams" or settings.text("headerPrefix", "Bearer").strip() != "Bearer":
        note("its OAuth 2 token is sent in the Authorization header, after the word Bearer")
    return fields


def _parameters(settings: _Settings) -> list[JsonObject]:
    """Older versions of Postman have fields of their own for two of them, with one value or with several."""
    rows = enabled(settings.values.get("tokenRequestParams"))
    for name in ("audience", "resource"):
        given = settings.values.get(name)
        values = given.values() if isinstance(given, dict) else [given]
        rows += [{"key": name, "value": value} for value in values if value]
    return [row for row in rows if row.get("key")]
