"""A request as the source's tool would send it, and the parts that importers build one from."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import quote

from klaus.core.media import bare_type
from klaus.core.values import encode
from klaus.importers.model import PLACEHOLDER, ImportedFlow, UntranslatableError, placeholder, with_filter

if TYPE_CHECKING:
    from klaus.core.values import Json, JsonObject


_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
_AWS_HOST = re.compile(r"(?P<service>[\w-]+)\.(?:(?P<region>[a-z]{2}(?:-[a-z]+)+-\d)\.)?amazonaws\.com\b")


@dataclass
class ImportedRequest:
    """Every text is a template. At most one of `text`, `form`, `multipart`, `graphql` and `file` is set."""

    method: str
    url: str
    headers: list[tuple[str, str]] = field(default_factory=list)
    text: str = ""
    form: list[tuple[str, str]] = field(default_factory=list)
    multipart: list[tuple[str, Json]] = field(default_factory=list)
    graphql: JsonObject = field(default_factory=dict)
    file: str = ""
    auth: JsonObject = field(default_factory=dict)
    options: JsonObject = field(default_factory=dict)
    unwanted_headers: list[str] = field(default_factory=list)
    """Those that neither the source's tool nor klaus is to add by itself."""
    sends_empty_token: bool = False
    """Its Authorization header must stay a header, because `auth` sends nothing for an empty token."""

    def header(self, name: str) -> str | None:
        return next((value for key, value in self.headers if key.lower() == name.lower()), None)

    def drop_header(self, name: str) -> None:
        self.headers = [(key, value) for key, value in self.headers if key.lower() != name.lower()]

    def is_unwanted(self, name: str) -> bool:
        return name.lower() in map(str.lower, self.unwanted_headers)

    def default_header(self, name: str, value: str) -> None:
        if self.header(name) is None and not self.is_unwanted(name):
            self.headers.append((name, value))

    @property
    def media_type(self) -> str:
        return bare_type(self.header("content-type") or "")


def with_scheme(url: str) -> str:
    return url if not url or _SCHEME.match(url) or url.startswith("{{") else f"http://{url}"


def refuse_dot_segments(url: str) -> None:
    """For a tool that sends them as they are."""
    if re.search(r"/(?:\.|%2e){1,2}(?:/|\Z)", url.partition("?")[0], re.IGNORECASE):
        raise UntranslatableError('its tool sends the "." or ".." in its path, where a flow would ask for another path')


def file_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1]


def upload(flow: ImportedFlow, path: str) -> str:
    """A file that a request sends is on its author's disk, so a variable names it."""
    if flow.is_from_this_machine:
        return path
    name = file_name(path)
    variable = re.sub(r"\W+", "_", name).strip("_") + "_file" if name else "file"
    variable = f"_{variable}" if variable[0].isdigit() else variable
    flow.note(f'it sends the file "{name}": put it in the project and set {variable} to its path from the flow')
    if variable not in flow.undefined:
        flow.undefined.append(variable)
    return placeholder(variable)


def url_encoded(template: str, space: str = "+") -> str:
    pieces = PLACEHOLDER.split(template)
    pieces[::2] = [quote(encode(text), "").replace("%20", space) for text in pieces[::2]]
    pieces[1::2] = [with_filter(text, "urlencode") for text in pieces[1::2]]
    return "".join(pieces)


def basic_auth(user_and_password: str, kind: str = "basic") -> JsonObject:
    username, _, password = user_and_password.partition(":")
    return {kind: {"username": username, "password": password}}


def aws_auth(url: str, **fields: str) -> JsonObject:
    """Like the tools that are imported from, it reads a missing region or service from the host's name."""
    if host := _AWS_HOST.search(url):
        fields["service"] = fields["service"] or host["service"]
        fields["region"] = fields["region"] or host["region"] or "us-east-1"
    if not fields["region"] or not fields["service"]:
        raise UntranslatableError("its AWS authentication names no region and service")
    return {"awsSigV4": {name: value for name, value in fields.items() if value or name != "sessionToken"}}


def add_query(url: str, parameters: str) -> str:
    url = url.partition("#")[0]
    if not parameters:
        return url
    return url + ("&" if "?" in url else "?") + parameters
