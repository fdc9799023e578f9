"""Whether an origin may be reached, and by which way."""

from __future__ import annotations

import socket

from klaus.core.errors import UsageError
from klaus.net.failures import ExchangeError
from klaus.net.url import host_and_port, is_loopback, parse_host, split_port

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from klaus.core.wire import NetworkSettings
    from klaus.net.connect.proxy import Proxy
    from klaus.net.http.connection import Connection
    from klaus.net.url import Origin


class Route:
    """The way to one origin, with the connections that are idle on it. `hosts` and `port` are the first hop."""

    __slots__ = ("forwarder", "hosts", "idle", "origin", "port", "proxy", "unix_socket")

    def __init__(
        self, origin: Origin, hosts: Sequence[str], port: int, proxy: Proxy | None, unix_socket: str | None
    ) -> None:
        self.origin = origin
        self.hosts = hosts
        self.port = port
        self.proxy = proxy
        # Only plain HTTP is handed to the proxy as it is. The rest goes through a tunnel.
        self.forwarder = proxy if origin.scheme == "http" else None
        self.unix_socket = unix_socket
        self.idle: list[Connection] = []

    def take_idle(self, repeatable: bool) -> Connection | None:
        """One that is fit for a request. Another thread may take the last one at any moment."""
        while True:
            try:
                connection = self.idle.pop()
            except IndexError:
                return None
            if connection.is_fit_for(repeatable):
                return connection
            connection.close()

    def close_idle(self) -> None:
        while connection := self.take_idle(True):
            connection.close()


class Router:
    def __init__(self, settings: NetworkSettings, environ: Mapping[str, str]) -> None:
        if settings.unix_socket and not hasattr(socket, "AF_UNIX"):
            raise UsageError("this system has no Unix sockets")
        self._settings = settings
        self._environ = environ
        self._addresses = dict(map(_parse_resolve, settings.resolve))
        self._allowed = None if settings.allow_hosts is None else list(map(_parse_allowed, settings.allow_hosts))
        self._proxy: Proxy | None = None
        if settings.proxy:
            from klaus.net.connect.proxy import configured_proxy

            self._proxy = configured_proxy(settings.proxy)

    def route(self, origin: Origin) -> Route:
        self._check("the host", origin.host, origin.port)
        proxy = self._proxy_for(origin)
        hop = proxy or origin
        pinned = self._pinned(hop.host, hop.port)
        route = Route(origin, pinned or [hop.host], hop.port, proxy, self._settings.unix_socket)
        self._check_detours(route, pinned or [])
        return route

    def _check_detours(self, route: Route, pinned: list[str]) -> None:
        """A file must not lead a request past --allow-host, which is there for running files that others wrote."""
        from_file = self._settings.from_file
        if route.unix_socket and "unix_socket" in from_file:
            raise ExchangeError("$unixSocket is not allowed beside --allow-host; pass it as --unix-socket")
        if route.proxy and self._proxy and "proxy" in from_file:
            self._check("the $proxy", route.proxy.host, route.proxy.port)
        if "resolve" in from_file:
            for address in pinned:
                self._check("the $resolve address", address, route.port)

    def _check(self, role: str, host: str, port: int) -> None:
        if self._is_allowed(host, port):
            return
        allowed, file = self._settings.allow_hosts or [], self._settings.allow_hosts_file
        remedy = f"add {host} to $allowHosts in {file}" if file else f"add --allow-host {host}"
        raise ExchangeError(
            f"{role} {host_and_port(host, port)} is not allowed (allowed: {', '.join(allowed) or 'none'}); "
            f"if it is safe to call, {remedy}"
        )

    def _pinned(self, host: str, port: int) -> list[str] | None:
        return self._addresses.get((host, port)) or self._addresses.get(("*", port))

    def _is_allowed(self, host: str, port: int) -> bool:
        name = host.removesuffix(".")
        return self._allowed is None or any(
            only_port in (None, port) and (name.endswith(entry[1:]) if entry.startswith("*.") else name == entry)
            for entry, only_port in self._allowed
        )

    def _proxy_for(self, origin: Origin) -> Proxy | None:
        settings = self._settings
        if settings.unix_socket or settings.proxy is False:
            return None
        if not self._proxy and (is_loopback(origin.host) or self._pinned(origin.host, origin.port)):
            return None
        from klaus.net.connect.proxy import ambient_proxy, is_exempt

        if self._proxy:
            return None if is_exempt(origin, settings.no_proxy or "") else self._proxy
        return ambient_proxy(origin, self._environ, settings.no_proxy)


def _parse_resolve(entry: str) -> tuple[tuple[str, int], list[str]]:
    try:
        host, port, addresses = entry.split(":", 2)
        number = split_port(f":{port}")[1]
        if number is not None:
            return (parse_host(host), number), [_parse_address(text.strip()) for text in addresses.split(",")]
    except ValueError:
        pass
    raise UsageError(f'the resolve entry "{entry}" must be HOST:PORT:ADDRESS[,ADDRESS], as in api.test:443:127.0.0.1')


def _parse_address(text: str) -> str:
    return parse_host(f"[{text.strip('[]')}]" if ":" in text else text)


def _parse_allowed(entry: str) -> tuple[str, int | None]:
    try:
        host, port = (entry, None) if entry.count(":") > 1 and "]" not in entry else split_port(entry)
        if "*" not in host.removeprefix("*."):
            return _parse_address(host).removesuffix("."), port
    except ValueError:
        pass
    raise UsageError(f'the allowed host "{entry}" must be HOST, HOST:PORT or *.DOMAIN')
