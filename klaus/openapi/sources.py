"""Reads a document and the others that it names, but none outside its own folder tree or origin."""

from __future__ import annotations

import os
from contextlib import closing
from urllib.parse import quote, unquote, urlsplit

from klaus.core.errors import LoadError, Problem, StepError
from klaus.core.files import is_inside
from klaus.core.wire import NetworkSettings, Request
from klaus.lang.jsonschema.places import Resolver, SchemaError, to_pointer
from klaus.net.url import usable_url
from klaus.secrets.masking import Secrets
from klaus.yaml.document import parse_document, read_document

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.values import Json
    from klaus.core.wire import Transport
    from klaus.lang.jsonschema.places import Place
    from klaus.yaml.document import Document


class _Folder:
    origin = None

    def __init__(self, file: str) -> None:
        self._file = file
        self._folder = os.path.dirname(os.path.abspath(file))
        self._folder_uri = "file:///" + quote(os.fsencode(self._folder.replace(os.sep, "/").strip("/")))
        self.uri = f"{self._folder_uri.removesuffix('/')}/{quote(os.fsencode(os.path.basename(file)))}"

    def read(self, uri: str) -> Document:
        return read_document(self._file if uri == self.uri else self._neighbour(uri))

    def _neighbour(self, uri: str) -> str:
        folder, address = (unquote(text, errors="surrogateescape") for text in (self._folder_uri, uri))
        relative = address.removeprefix(folder.removesuffix("/") + "/")
        if relative == address or "\0" in relative or not is_inside(os.path.join(self._folder, relative), self._folder):
            raise LoadError(Problem("", "it is outside the folder of the document"))
        return os.path.join(os.path.dirname(self._file), relative)


class _Site:
    def __init__(self, url: str, transport: Transport | None) -> None:
        self._transport = transport
        self._url = usable_url(url)
        self.origin = self._url.origin.text
        self.uri = self._url.anonymous

    def read(self, uri: str) -> Document:
        # The query may hold a key.
        secrets = Secrets()
        name = secrets.mask(uri)
        try:
            return parse_document(self._fetch(uri), name)
        except StepError as error:
            raise LoadError(Problem(name, secrets.mask(str(error)))) from None

    def _fetch(self, uri: str) -> str:
        from klaus.net.auth.basic import basic_from_userinfo
        from klaus.net.live import LiveTransport

        if urlsplit(uri).scheme not in ("http", "https") or usable_url(uri).origin.text != self.origin:
            raise StepError("it is outside the origin of the document")
        headers = {"Accept": "application/json, application/yaml, */*"}
        if self._url.userinfo:
            headers["Authorization"] = basic_from_userinfo(self._url.userinfo)
        request = Request("GET", uri, headers)
        if self._transport:
            response = self._transport.send(request)
        else:
            with closing(LiveTransport(NetworkSettings())) as transport:
                response = transport.send(request)
        if response.status != 200:
            moved = f', and points to "{response.headers["location"]}"' if "location" in response.headers else ""
            raise StepError(f"the server answered with status {response.status}{moved}")
        return response.text


class DocumentSources(Resolver):
    """`origin` is where the document came from, if it came from a URL."""

    def __init__(self, source: str, transport: Transport | None) -> None:
        super().__init__(self._read)
        self._documents: dict[str, Document | LoadError] = {}
        is_url = source.lower().startswith(("http://", "https://"))
        try:
            self._home = _Site(source, transport) if is_url else _Folder(source)
        except StepError:
            raise LoadError(Problem("", "the address of the OpenAPI document is not a valid URL")) from None
        self.origin = self._home.origin
        self.root = self.add(self._home.uri, self._read(self._home.uri))
        self.root.name = self.name(self._home.uri)

    @property
    def files(self) -> list[str]:
        """The local ones that have been read."""
        return (
            [] if self.origin else [each.file for each in self._documents.values() if not isinstance(each, LoadError)]
        )

    def resolve(self, referrer: Place, reference: str) -> Place:
        try:
            return super().resolve(referrer, reference)
        except LoadError as error:
            raise SchemaError(referrer, f'$ref "{reference}" cannot be read: {error}') from None

    def problem(self, error: SchemaError) -> Problem:
        problem = self._document_at(error.place.document).problem(error.place.path, error.reason)
        problem.path = f"#{to_pointer(error.place.path)}"
        return problem

    def name(self, uri: str) -> str:
        return self._document_at(uri).file

    def _document_at(self, uri: str) -> Document:
        if uri not in self._documents:
            try:
                self._documents[uri] = self._home.read(uri)
            except LoadError as error:
                self._documents[uri] = error
        document = self._documents[uri]
        if isinstance(document, LoadError):
            raise document
        return document

    def _read(self, uri: str) -> Json:
        return self._document_at(uri).value
