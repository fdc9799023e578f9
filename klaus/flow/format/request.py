"""The declaration of `request`, and of the fields that `ws` and `defaults` share with it."""

from __future__ import annotations

import os
import re

from klaus.flow.format.kinds import (
    Choice,
    Constant,
    Expression,
    File,
    Flag,
    Number,
    Text,
    UrlKind,
    Value,
)
from klaus.flow.format.repeats import often_repeated
from klaus.flow.format.shapes import Either, Field, ListOf, MapOf, Mapping, any_of, exclusive, needs
from klaus.lang.template import dynamic_dict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from klaus.core.values import Json, JsonObject
    from klaus.flow.format.context import FileContext, Path
    from klaus.flow.format.kinds import Definitions

DEFAULT_TIMEOUT_MS = 30_000
# What follows the colon is no port. With digits alone it is one, as in http://api:80/users/kim@example.com.
_CUT_PASSWORD = r"\s*\w+://[^/?#@:\[]*:(?!\d+[/?#])[^/?#@{]*[/?#].*@"


class _WholeUrl(UrlKind):
    """The message does not quote the URL, which may hold a password."""

    scheme = "http"

    def compile(self, value: str, path: Path, context: FileContext) -> Any:
        start, placeholder, _ = value.lstrip().partition("{{")
        has_scheme = "://" in start and start.partition("://")[0].isalpha()
        may_get_a_scheme = placeholder and (not start or (start.rstrip(":/").isalpha() and not start.endswith("/")))
        if value and not (has_scheme or may_get_a_scheme):
            message = f"the URL must start with {self.scheme}:// or {self.scheme}s://, or with a variable that does"
            return context.fail(path, message)
        if "@" in value and re.match(_CUT_PASSWORD, value):
            message = 'a "/", "?" or "#" in the password ends the host; write it as %2F, %3F or %23, or use auth.basic'
            return context.fail(path, message)
        return super().compile(value, path, context)


class SocketUrl(_WholeUrl):
    scheme = "ws"

    def compile(self, value: str, path: Path, context: FileContext) -> Any:
        if value.lower().startswith(("http://", "https://")):
            return context.fail(path, "ws.url must start with ws:// or wss://")
        return super().compile(value, path, context)

    def schema(self, definitions: Definitions) -> JsonObject:
        return {**super().schema(definitions), "not": {"pattern": "^[hH][tT][tT][pP][sS]?://"}}


class _PartText(Text):
    """With curl's `@FILE`, a step that checks only the status would pass without having uploaded anything."""

    def compile(self, value: Json, path: Path, context: FileContext) -> Any:
        folder = os.path.dirname(context.document.file)
        if isinstance(value, str) and value.startswith("@") and os.path.isfile(os.path.join(folder, value[1:])):
            message = f"this is sent as text; to upload the file, write {{file: {value[1:]}}}"
            context.warnings.append(context.document.problem(path, message))
        return super().compile(value, path, context)


class _TemplateFile(File):
    """A text file with placeholders. It is read at load, so that a mistake in it is found then."""

    def compile(self, value: str, path: Path, context: FileContext) -> Any:
        file = super().compile(value, path, context)
        if not file:
            return None
        try:
            with open(file, encoding="utf-8-sig", newline="") as stream:
                text = stream.read()
        except UnicodeDecodeError:
            return context.fail(path, f"{file} is not UTF-8 text; bodyFile sends any file as it is")
        except FileNotFoundError:
            # File has noted this, and it is reported with the other absent files.
            return context.fail(path, f"{file} must exist before the run") if file in context.saved_files else None
        except OSError as error:
            return context.fail(path, f"cannot read {file}: {error.strerror}")
        return dynamic_dict({"file": file, "text": context.template(text, path)})


def _text(name: str, summary: str, example: str, *, required: bool = True) -> Field:
    return Field(name, Text(), summary, example, required=required)


_TEXT, _NULL, _POSITIVE = Text(), Constant(None), Number(above=0)
_TEXTS = Either(_TEXT, ListOf(_TEXT))

_LOGIN = Mapping(
    "login",
    "A user name and a password.",
    [_text("username", "The user.", "kim"), _text("password", "The password.", '"{{env.PASSWORD}}"')],
)
_OAUTH2 = Mapping(
    "oauth2",
    "Fetches a token once per run, and again when it expires: by client credentials, or by password.",
    [
        _text("tokenUrl", "The token endpoint.", '"{{baseUrl}}/oauth/token"'),
        _text("clientId", "The client.", "ci"),
        _text("clientSecret", "The client's secret.", '"{{env.CLIENT_SECRET}}"'),
        _text("scope", "Scopes, separated by spaces.", "read write", required=False),
        _text("username", "Chooses the password grant.", "kim", required=False),
        _text("password", "That user's password.", '"{{env.PASSWORD}}"', required=False),
        Field("params", MapOf(_TEXT), "More fields for the token request.", '{audience: "https://api.test"}'),
        Field(
            "clientAuth",
            Choice(["basic", "body"]),
            "Where the client's credentials go; unless set, klaus tries both.",
            "body",
        ),
    ],
    [needs("username", "password"), needs("password", "username")],
)
_SIGV4 = Mapping(
    "awsSigV4",
    "Signs the request with AWS Signature Version 4.",
    [
        _text("accessKey", "The access key id.", '"{{env.AWS_ACCESS_KEY_ID}}"'),
        _text("secretKey", "The secret access key.", '"{{env.AWS_SECRET_ACCESS_KEY}}"'),
        _text("region", "The region.", "eu-west-1"),
        _text("service", "The service.", "s3"),
        _text("sessionToken", "For temporary credentials.", '"{{env.AWS_SESSION_TOKEN}}"', required=False),
    ],
)
_AUTH_KINDS = [
    Field("basic", _LOGIN, "Basic authentication.", '{username: kim, password: "{{env.PASSWORD}}"}'),
    Field("bearer", _TEXT, "A bearer token.", '"{{token}}"'),
    Field("digest", _LOGIN, "Digest authentication.", '{username: kim, password: "{{env.PASSWORD}}"}'),
    Field("oauth2", _OAUTH2, "OAuth 2.", '{tokenUrl: "{{idp}}/token", clientId: ci, clientSecret: "{{env.SECRET}}"}'),
    Field("awsSigV4", _SIGV4, "AWS SigV4.", '{accessKey: "{{id}}", secretKey: "{{key}}", region: x, service: s3}'),
]
_AUTH_NAMES = [field.name for field in _AUTH_KINDS]
AUTH = Field(
    "auth",
    Either(
        Mapping("auth", "One kind of authentication.", _AUTH_KINDS, [any_of(*_AUTH_NAMES), exclusive(*_AUTH_NAMES)]),
        _NULL,
    ),
    "How to authenticate; null removes a default.",
    '{bearer: "{{token}}"}',
)
HEADERS = Field(
    "headers",
    often_repeated(MapOf(Either(_TEXT, _NULL))),
    "Headers; null removes a default.",
    "{Accept: application/json}",
)
TIMEOUT = Field(
    "timeoutMs",
    _POSITIVE,
    f"The deadline for the whole exchange, or for the headers of a stream: {DEFAULT_TIMEOUT_MS} unless set.",
    "5000",
)
REDIRECTS = Field(
    "followRedirects",
    Either(Flag(), Choice(["asGet"])),
    "Follows redirects, which klaus otherwise does not. With `asGet`, a 301 or 302 turns any method into GET.",
    "true",
)
OWN_COOKIES = Field("cookies", Flag(), "Whether this step uses the flow's cookie jar.", "false")

_GRAPHQL = Mapping(
    "graphql",
    "A GraphQL operation, sent as JSON.",
    [
        _text("query", "The query or mutation.", '"{ me { id } }"'),
        Field("variables", MapOf(Value()), "Its variables.", '{id: "{{id}}"}'),
        _text("operationName", "Which operation of the query to run.", "Me", required=False),
    ],
)
_PART = Mapping(
    "part",
    "A file, or a text with a content type of its own, in a multipart body.",
    [
        Field("file", File(), "The file to upload.", "fixtures/logo.png"),
        Field("value", Value(), "Content in place of a file; anything but text goes as JSON.", "{title: hi}"),
        _text("contentType", "Guessed from the file's name unless set.", "image/png", required=False),
        _text("filename", "The name to send, if not the file's own.", "logo.png", required=False),
    ],
    [any_of("file", "value"), exclusive("file", "value")],
)
_ONE_PART = Either(_PartText(), _PART)
REQUEST = Mapping(
    "request",
    "An HTTP request.",
    [
        Field("method", Expression("text", str.upper), "Any method, in any letter case.", "GET"),
        Field("url", _WholeUrl(), "An http:// or https:// URL.", '"{{baseUrl}}/orders"', required=True),
        HEADERS,
        Field("query", MapOf(_TEXTS), "Merged into the URL; a list repeats its key.", "{page: 1, tag: [a, b]}"),
        Field(
            "body", Value(), "Text goes as it is; anything else as JSON, or as a form under that type.", "{sku: A-17}"
        ),
        Field("form", MapOf(_TEXTS), "A URL-encoded form; a list repeats its key.", "{user: kim}"),
        Field("multipart", MapOf(Either(_ONE_PART, ListOf(_ONE_PART))), "A multipart form.", "{doc: {file: a.png}}"),
        Field("bodyFile", File(), "A file to send as the body.", "payload.bin"),
        Field(
            "bodyTemplate",
            _TemplateFile(templated=False),
            "A text file to send, with its templates filled in.",
            "order.json",
        ),
        Field("graphql", _GRAPHQL, "A GraphQL operation; the method is then POST.", '{query: "{ me { id } }"}'),
        AUTH,
        TIMEOUT,
        REDIRECTS,
        OWN_COOKIES,
        Field("saveTo", File(written=True), "A file to write the response body to.", "out/receipt.pdf"),
        _text(
            "readAs",
            "Takes the place of the response's Content-Type.",
            '"application/json; charset=gb2312"',
            required=False,
        ),
    ],
    [
        exclusive("body", "form", "multipart", "bodyFile", "bodyTemplate", "graphql"),
        any_of("method", "graphql", message="request.method is required unless request.graphql is set", at="method"),
    ],
)
