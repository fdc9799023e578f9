"""Holds a run's exchanges to an OpenAPI document, and counts what they cover."""

from __future__ import annotations

import re
from _thread import allocate_lock
from collections import Counter
from contextlib import suppress

from klaus.net.url import is_loopback, parse_url
from klaus.openapi.baseline import CONTRACT, Baseline, Flaw
from klaus.openapi.breaches import MAX_BREACHES, Breach, breaches
from klaus.openapi.coverage import coverage_report
from klaus.openapi.document import Api
from klaus.openapi.navigation import broken_references, names_other_documents
from klaus.openapi.requests import best_fits
from klaus.openapi.routes import Routes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.outcomes import Outcome
    from klaus.core.values import JsonObject
    from klaus.core.wire import Response, Transport
    from klaus.net.url import Url
    from klaus.openapi.operations import Operation

    # How often each operation answered with each status, and the flaws that were met.
    Tally = tuple[Counter[tuple[str, int]], set[Flaw]]


def load_contract(source: str, transport: Transport | None = None, baseline: Baseline | None = None) -> Contract:
    """`source` is a file, or a URL that `transport` fetches. Raises LoadError unless an operation can be checked."""
    api = Api(source, transport)
    api.require_a_usable_operation()
    return Contract(api, baseline)


class Contract:
    """Safe to share between threads."""

    def __init__(self, api: Api, baseline: Baseline | None = None) -> None:
        self._api = api
        self._baseline = baseline
        self._routes = Routes(api)
        self._calls: Counter[tuple[str, int]] = Counter()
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
            found: list[Breach] = []
            was_sent_on = False
            for earlier in response.earlier:
                own = self._check(earlier, home)
                was_sent_on |= own is not None and 300 <= earlier.status < 400
                found += own or []
            own = self._check(response, home)
            if own is None and not was_sent_on:
                own = self._undocumented(response, home)
        found += own or []
        if len(found) > MAX_BREACHES:
            found[MAX_BREACHES:] = [Breach("body", "and more breaches", found[MAX_BREACHES].where, "")]
        return [breach.outcome() for breach in found]

    def coverage(self) -> JsonObject:
        with self._lock:
            return coverage_report(self._api.operations, list(self._api.unread_paths), self._calls)

    def drain(self) -> Tally:
        """What it has noted so far, which it then forgets. Another process's contract can `absorb` it."""
        with self._lock:
            calls, self._calls = self._calls, Counter()
            return calls, set(self._baseline.met if self._baseline else ())

    def absorb(self, tally: Tally) -> None:
        with self._lock:
            self._calls.update(tally[0])
            if self._baseline:
                self._baseline.met.update(tally[1])

    def settle_baseline(self) -> list[str]:
        """Rewrites the baseline if that was asked for. Gives what to tell the user about it."""
        covered = {f"{each['method']} {each['path']}" for each in self.coverage()["details"] if each["covered"]}
        if self._baseline is None:
            return []
        return self._baseline.settle(lambda flaw: flaw.kind == CONTRACT and flaw.operation in covered)

    def _unaccepted(self, operation: str, found: list[Breach]) -> list[Breach]:
        baseline = self._baseline
        return [each for each in found if not (baseline and baseline.accepts(Flaw(CONTRACT, operation, each.what)))]

    def _is_foreign(self, url: Url, home: Url | None) -> bool:
        if home is None or url.origin.text == home.origin.text:
            return False
        return _site(url) != _site(home) and _site(url) not in self._sites

    def _check(self, response: Response, home: Url | None) -> list[Breach] | None:
        """None when the request is for no operation."""
        request = response.request
        url, prefix = parse_url(request.url), _path_of(home)
        operations = self._routes.find(request.method, url.path, prefix)
        if not operations or (request.protocol != "ws" and self._is_foreign(url, home)):
            return None
        # A mock or a development server may leave the base path out, but then its baseUrl has none.
        if prefix and not self._routes.is_under_base(url.path, prefix):
            return None
        operation, found = _verdict(operations, response)
        if operation.method == request.method:
            self._calls[str(operation), response.status] += 1
        return [] if request.protocol == "ws" else self._unaccepted(str(operation), found)

    def _undocumented(self, response: Response, home: Url | None) -> list[Breach]:
        """A refusal agrees with the document. Sockets, preflights and the document itself are outside it."""
        request = response.request
        url, prefix = parse_url(request.url), _path_of(home)
        if 400 <= response.status < 500 or response.status == 501 or self._is_foreign(url, home):
            return []
        if request.protocol == "ws" or request.method == "OPTIONS" or not self._routes.is_under_base(url.path, prefix):
            return []
        if self._api.names_address(url.origin.text, url.path):
            return []
        nearest = self._routes.nearest(request.method, url.path, prefix)
        message = f"{request.method} {url.path} is not documented, yet it was answered with status {response.status}"
        # Ids differ from run to run, so a baseline cannot hold them.
        called = f"{request.method} " + re.sub(r"(?<=/)(?!v\d+(?:/|$))[^/]*\d[^/]*", "{id}", url.path)
        where = f"{self._api.root.label}/paths"
        breach = Breach(
            "operation", f"{message}; the nearest operation is {nearest}", where, f"{called} is not documented"
        )
        return self._unaccepted(called, [breach])


def _verdict(operations: list[Operation], response: Response) -> tuple[Operation, list[Breach]]:
    """For the first operation that both request and response fit, or else for the likeliest."""
    verdicts = []
    for operation in best_fits(operations, response.request) if len(operations) > 1 else operations:
        found = breaches(operation, response)
        if not found:
            return operation, found
        verdicts.append((operation, found))
    return verdicts[0]


def _path_of(home: Url | None) -> str:
    return home.path.rstrip("/") if home else ""


def _site(url: Url) -> str:
    """One spelling for all the names of this machine."""
    return f"loopback:{url.origin.port}" if is_loopback(url.origin.host) else url.origin.text


def _url_or_none(text: str) -> Url | None:
    with suppress(ValueError):
        return parse_url(text)
    return None
