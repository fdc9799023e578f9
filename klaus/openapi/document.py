"""An OpenAPI or Swagger document: its operations and servers."""

from __future__ import annotations

import re
from urllib.parse import urljoin

from klaus.core.errors import LoadError
from klaus.core.values import to_json
from klaus.lang.jsonschema.places import SchemaError
from klaus.openapi.navigation import broken_references, elements, follow_to_object, members, part, shaped, text
from klaus.openapi.operations import METHODS, Operation
from klaus.openapi.schemas import Dialect
from klaus.openapi.sources import DocumentSources
from klaus.openapi.swagger import SwaggerOperation, swagger_servers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.wire import Transport
    from klaus.lang.jsonschema.places import Place


class Api:
    """Raises LoadError. A path that cannot be read is in `unread_paths`; an operation is read when it is used.

    Not for use by several threads at once.
    """

    def __init__(self, source: str, transport: Transport | None = None) -> None:
        self.sources = DocumentSources(source, transport)
        self.root = self.sources.root
        self.operations: list[Operation] = []
        self.unread_paths: dict[str, SchemaError] = {}
        try:
            self.version = _version(self.root)
            self._read()
        except SchemaError as error:
            raise self.load_error(error) from None
        is_3_0_or_older = self.version in ("2.0", "3.0")
        self.requests = Dialect(self.sources, hidden="readOnly", ignores_siblings=is_3_0_or_older)
        self.responses = Dialect(self.sources, hidden="writeOnly", ignores_siblings=is_3_0_or_older)

    def load_error(self, *errors: SchemaError) -> LoadError:
        return LoadError(*map(self.sources.problem, {str(error): error for error in errors}.values()))

    def require_a_usable_operation(self) -> None:
        """A bad operation costs only itself, but a document with no good one is broken."""
        errors = list(self.unread_paths.values())
        for operation in self.operations:
            try:
                errors += (own := list(broken_references(self.sources, operation.place)))
                if not own and all(map(operation.response, operation.statuses)):
                    return
            except SchemaError as error:
                errors.append(error)
        raise self.load_error(*errors or [SchemaError(self.root, "the document has no operations")])

    def names_address(self, origin: str, path: str) -> bool:
        """Whether that is where the document itself is, or where it sends clients for a token."""
        schemes = to_json([scheme.value for scheme in self._security_schemes.values()])
        addresses = re.findall(r'"(?:token|refresh|authorization|openIdConnect)Url":"([^"?]+)', schemes)
        paths = {"/" + re.sub(r"^\w+://[^/]*", "", address).lstrip("./") for address in addresses} - {"/"}
        return path.endswith(tuple(paths)) or origin + path == self.root.document

    def servers_of(self, place: Place) -> list[str]:
        """URLs without a final slash. One that is relative stays so, unless the document has a URL itself."""
        if self.version == "2.0":
            urls = swagger_servers(place, self.sources.origin) if place is self.root else []
        else:
            urls = [_server_url(shaped(server, dict)) for server in elements(place, "servers")]
        try:
            return [urljoin(self.root.document if self.sources.origin else "/", url).rstrip("/") for url in urls]
        except ValueError:
            raise SchemaError(place, "a server's URL is malformed") from None

    def security_scheme(self, name: str) -> Place | None:
        declared = self._security_schemes.get(name)
        return declared and follow_to_object(self.sources, declared)

    def _read(self) -> None:
        self.servers = self.servers_of(self.root) or [self.sources.origin or ""]
        components = part(self.root, "components", dict) or self.root
        is_swagger = self.version == "2.0"
        self._security_schemes = members(components, "securityDefinitions" if is_swagger else "securitySchemes")
        for schema in members(components, "definitions" if is_swagger else "schemas").values():
            # Only these versions let a schema have an address or an anchor.
            if self.version not in ("2.0", "3.0"):
                self.sources.search_later(schema)
        paths = part(self.root, "paths", dict)
        for path, item in self._path_items(follow_to_object(self.sources, paths)) if paths else ():
            kind = SwaggerOperation if is_swagger else Operation
            self.operations += [kind(self, method, path, item) for method in METHODS if method in item.value]
            for key in ("query", "additionalOperations") if self.version == "3.2" else ():
                if key in item.value:
                    cause = "the kinds of operation that OpenAPI 3.2 adds are not supported"
                    self.unread_paths[path] = SchemaError(item.child(key), cause)

    def _path_items(self, paths: Place) -> list[tuple[str, Place]]:
        items = []
        for path in (path for path in paths.value if not path.startswith("x-")):
            try:
                items.append((path, follow_to_object(self.sources, paths.child(path))))
            except SchemaError as error:
                self.unread_paths[path] = error
        return items


def _version(root: Place) -> str:
    if type(root.value) is not dict or not root.value.keys() & {"openapi", "swagger"}:
        raise SchemaError(root, 'not an OpenAPI document: it has neither "openapi" nor "swagger" at the top')
    key = "openapi" if "openapi" in root.value else "swagger"
    version = ".".join(f"{root.value[key]}.0".split(".")[:2])
    if not (version == "2.0" if key == "swagger" else version in ("3.0", "3.1", "3.2")):
        raise SchemaError(root.child(key), "this version is not supported: use Swagger 2.0, or OpenAPI 3.0 or 3.1")
    return version


def _server_url(server: Place) -> str:
    variables = members(server, "variables")

    def default(match: re.Match[str]) -> str:
        return text(shaped(variables[match[1]], dict), "default") if match[1] in variables else match[0]

    url = re.sub(r"\{([^{}]*)\}", default, text(server, "url"))
    # People leave the scheme out, as in api.example.com/v1 and localhost:8000.
    if re.match(r"(?:localhost|[\w-]+(?:\.[a-z\d-]+)*\.[a-z]+|[\d.]{7,})(?::\d+)?(?:/|$)", url):
        return f"{'http' if url.startswith(('localhost', '127.')) else 'https'}://{url}"
    return f"https:{url}" if url.startswith("//") else url
