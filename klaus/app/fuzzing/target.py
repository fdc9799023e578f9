"""Which server is fuzzed, and the guard that keeps it to this machine."""

from __future__ import annotations

from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from klaus.app.contract import document_address
from klaus.app.network import environment_scope
from klaus.app.options import is_remote
from klaus.core.errors import StepError, UsageError
from klaus.core.values import MISSING
from klaus.net.connect.routes import Router
from klaus.net.failures import ExchangeError
from klaus.net.url import is_loopback, usable_url
from klaus.openapi.generate import base_urls

if TYPE_CHECKING:
    from klaus.app.wiring import Wiring
    from klaus.flow.environment import Environment
    from klaus.openapi.document import Api


class FuzzTarget:
    """Raises UsageError for another machine. Unless only the document can name it, that is before any connection."""

    def __init__(self, document: str, wiring: Wiring, environment: Environment) -> None:
        self._wiring = wiring
        self._environment = environment
        scope = environment_scope(environment, wiring.settings)
        self.document = document_address(document, scope)
        try:
            given = scope.lookup("baseUrl")
        except StepError as error:
            raise self._unusable(error) from None
        # None if the user has given no baseUrl.
        self.given_url = None if given is MISSING else str(given).rstrip("/")
        if self.given_url is not None:
            self._guard(self.given_url)
        elif is_remote(self.document):
            self._guard(self.document)

    def base_url(self, api: Api) -> str:
        """A document that was fetched describes the server that gave it, whichever others it names."""
        if self.given_url is not None:
            return self.given_url
        url = base_urls(api)[0]
        if api.sources.origin:
            url = api.sources.origin + urlsplit(url).path
        elif not any("://" in server for server in api.servers):
            raise UsageError("the document names no server; give one with --var baseUrl=URL or an environment")
        self._guard(url)
        return url

    def _guard(self, url: str) -> None:
        options = self._wiring.options
        try:
            origin = usable_url(url).origin
            # It refuses a host that --allow-host does not name, and knows where a proxy or --resolve leads.
            route = Router(self._wiring.network_of(self._environment), options.os_variables).route(origin)
        except (StepError, ExchangeError) as error:
            raise self._unusable(error) from None
        elsewhere = [host for host in (origin.host, *route.hosts) if not is_loopback(host)]
        if elsewhere and not options.network.get("allow_hosts"):
            way = "is" if elsewhere[0] == origin.host else f"is reached through {elsewhere[0]}, which is"
            raise UsageError(
                f"{origin.host} {way} not this machine, and fuzzing creates and deletes thousands of records; "
                f"give a local baseUrl, or pass --allow-host {origin.host} if it is a test server of yours"
            )

    def _unusable(self, error: Exception) -> UsageError:
        return UsageError(self._wiring.settings.secrets.mask(f"baseUrl cannot be used: {error}"))
