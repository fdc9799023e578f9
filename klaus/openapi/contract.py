"""Holds a run's exchanges to an OpenAPI document, and counts what they cover."""

from __future__ import annotations

from _thread import allocate_lock
from contextlib import suppress

from klaus.net.url import is_loopback, parse_url
from klaus.openapi.breaches import breach, breaches
from klaus.openapi.coverage import Coverage
from klaus.openapi.document import Api
from klaus.openapi.navigation import broken_references, names_other_documents
from klaus.openapi.requests import best_fits
from klaus.openapi.routes import Routes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.outcomes import Outcome
    from klaus.core.values import JsonObject
    from klaus.core.wire import NetworkSettings, Response
    from klaus.net.url import Url
    from klaus.openapi.operations import Operation


def load_contract(source: str, settings: NetworkSettings | None = None) -> Contract:
    """`source` is a file or a URL. Raises LoadError unless at least one operation can be checked."""
    api = Api(source, settings)
    api.require_a_usable_operation()
    return Contract(api)


class Contract:
    """Safe to share between threads."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._routes = Routes(api)
        self._coverage = Coverage(api.operations, list(api.unread_paths))
        self._sites = {_site(url) for url in map(_url_or_none, self._routes.servers) if url}
        self._lock = allocate_lock()

    @property
    def files(self) -> list[str]:
        """The document's local files."""
        with self._lock:
            if not self._api.sources.origin and names_other_documents(self._api.root.value):
                list(broken_references(self._api.sources, self._api.root))
            return self._api.sources.files

    def check(self, response: Response, base_url: str | None = None) -> list[Outcome]:
        """The failed assertions for an exchange and those that led to it.

        `base_url` is where the API is: origins other than its own and the document's servers are then passed over.
        """
        home = _url_or_none(base_url) if base_url else None
        with self._lock:
            found: list[Outcome] = []
            was_sent_on = False
            for earlier in response.earlier:
                own = self._check(earlier, home)
                was_sent_on |= own is not None and 300 <= earlier.status < 400
                found += own or []
            own = self._check(response, home)
            return found + (own if own is not None else [] if was_sent_on else self._undocumented(response, home))

    def coverage(self) -> JsonObject:
        with self._lock:
            return self._coverage.report()

    def _is_foreign(self, url: Url, home: Url | None) -> bool:
        if home is None or url.origin.text == home.origin.text:
            return False
        return _site(url) != _site(home) and _site(url) not in self._sites

    def _check(self, response: Response, home: Url | None) -> list[Outcome] | None:
        """None when the request is for no operation."""
        request = response.request
        url = parse_url(request.url)
        operations = self._routes.find(request.method, url.path, home.path.rstrip("/") if home else "")
        if not operations or (request.protocol != "ws" and self._is_foreign(url, home)):
            return None
        operation, key, found = _verdict(operations, response)
        if operation.method == request.method:
            self._coverage.count(operation, key)
        return [] if request.protocol == "ws" else found

    def _undocumented(self, response: Response, home: Url | None) -> list[Outcome]:
        """A refusal agrees with the document. Sockets, preflights and the document itself are outside it."""
        request = response.request
        url = parse_url(request.url)
        if 400 <= response.status < 500 or response.status == 501 or self._is_foreign(url, home):
            return []
        if (
            request.protocol == "ws"
            or request.method == "OPTIONS"
            or self._api.names_address(url.origin.text, url.path)
        ):
            return []
        nearest = self._routes.nearest(request.method, url.path, home.path.rstrip("/") if home else "")
        message = f"{request.method} {url.path} is not documented, yet it was answered with status {response.status}"
        return [breach(f"{message}; the nearest operation is {nearest}", f"{self._api.root.label}/paths")]


def _verdict(operations: list[Operation], response: Response) -> tuple[Operation, str | None, list[Outcome]]:
    """For the first operation that both request and response fit, or else for the likeliest."""
    verdicts = []
    for operation in best_fits(operations, response.request) if len(operations) > 1 else operations:
        key, found = breaches(operation, response)
        if not found:
            return operation, key, found
        verdicts.append((operation, key, found))
    return verdicts[0]


def _site(url: Url) -> str:
    """One spelling for all the names of this machine."""
    return f"loopback:{url.origin.port}" if is_loopback(url.origin.host) else url.origin.text


def _url_or_none(text: str) -> Url | None:
    with suppress(ValueError):
        return parse_url(text)
    return None
