"""Proxy URLs, the proxy variables and NO_PROXY."""

from __future__ import annotations

from klaus.core.errors import UsageError
from klaus.net.auth.basic import basic_from_userinfo
from klaus.net.failures import ExchangeError
from klaus.net.url import host_and_port, is_address, parse_url

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from klaus.net.url import Origin

_DEFAULT_PORT = 1080


class Proxy:
    __slots__ = ("authorization", "host", "port")

    def __init__(self, text: str) -> None:
        """Raises a ValueError that does not quote the text, which may hold a password."""
        scheme, _, rest = text.strip().partition("://") if "://" in text else ("http", "", text.strip())
        if scheme.lower() != "http":
            raise ValueError("only http:// proxies are supported (HTTPS goes through them with CONNECT)")
        url = parse_url(f"http://{rest}")
        if "@" in url.path + url.query + url.fragment:
            raise ValueError('"/", "?" and "#" in its credentials must be percent-encoded')
        self.host = url.origin.host
        self.port = url.origin.port if url.origin.port != 80 or rest.rstrip("/").endswith(":80") else _DEFAULT_PORT
        self.authorization = basic_from_userinfo(url.userinfo) if url.userinfo else None

    def __str__(self) -> str:
        return f"the proxy {host_and_port(self.host, self.port)}"


def configured_proxy(text: str) -> Proxy:
    try:
        return Proxy(text)
    except ValueError as error:
        raise UsageError(f"the proxy URL ($proxy or --proxy) cannot be used: {error}") from None


def ambient_proxy(origin: Origin, environ: Mapping[str, str], no_proxy: str | None) -> Proxy | None:
    name = _first_set(environ, "https_proxy" if origin.secure else "http_proxy", "all_proxy")
    if no_proxy is None:
        no_proxy = environ.get(_first_set(environ, "no_proxy"), "")
    if not name or is_exempt(origin, no_proxy):
        return None
    try:
        return Proxy(environ[name])
    except ValueError as error:
        raise ExchangeError(f"the proxy in {name} cannot be used: {error}; `$proxy: false` ignores it") from None


def _first_set(environ: Mapping[str, str], *names: str) -> str:
    return next((spelling for name in names for spelling in (name, name.upper()) if environ.get(spelling)), "")


def is_exempt(origin: Origin, no_proxy: str) -> bool:
    return any(_covers(entry, origin) for entry in no_proxy.lower().replace(",", " ").split())


def _covers(entry: str, origin: Origin) -> bool:
    if entry == "*":
        return True
    if entry.count(":") == 1 or "]:" in entry:
        entry = entry.removesuffix(f":{origin.port}")
    if not is_address(origin.host):
        return f".{origin.host.removesuffix('.')}".endswith(f".{entry.lstrip('*').strip('.')}")
    import ipaddress

    try:
        return ipaddress.ip_address(origin.host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        return False
