"""URLs, normalised as the WHATWG standard does it for http, https, ws and wss."""

from __future__ import annotations

import re
import socket
from functools import lru_cache

from klaus.core.errors import StepError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_DEFAULT_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}
_PARTS = r"([A-Za-z]+)://([^/\\?#]*)([^?#]*)(\?[^#]*)?(#.*)?"
# Most URLs have nothing to escape.
_PLAIN = re.compile(r"([a-z]+://[0-9A-Za-z_.:-]+)(/[0-9A-Za-z_./?=&%+-]*)")
_CONTROLS_AND_SPACE = "".join(map(chr, range(33)))
_NOT_IN_HOST = frozenset(_CONTROLS_AND_SPACE + "#%/:<>?@[\\]^|\x7f")
# The punctuation that each part keeps as it is, besides "_.-~".
_KEPT_IN_USERINFO = "!$%&'()*+,"
_KEPT_IN_PATH = _KEPT_IN_USERINFO + "/:;=@[]^|"
_KEPT_IN_QUERY = "!$%&()*+,/:;=?@[\\]^`{|}"
_KEPT_IN_FRAGMENT = _KEPT_IN_PATH + "#?\\{}"


class Origin:
    """`host` has no brackets; `authority` is the Host header; `text` identifies the origin."""

    __slots__ = ("authority", "host", "is_websocket", "port", "scheme", "secure", "text")

    def __init__(self, scheme: str, host: str, port: int) -> None:
        self.scheme = scheme
        self.host = host
        self.port = port
        self.secure = scheme in ("https", "wss")
        self.is_websocket = scheme in ("ws", "wss")
        self.authority = host_and_port(host, port).removesuffix(f":{_DEFAULT_PORTS[scheme]}")
        self.text = f"{scheme}://{self.authority}"


class Url:
    """`query` and `fragment` start with their "?" and "#" unless they are absent."""

    __slots__ = ("fragment", "origin", "path", "query", "userinfo")

    def __init__(self, origin: Origin, userinfo: str, path: str, query: str, fragment: str) -> None:
        self.origin = origin
        self.userinfo = userinfo
        self.path = path
        self.query = query
        self.fragment = fragment

    @property
    def base(self) -> str:
        """Everything before the query."""
        return f"{self.origin.scheme}://{self.userinfo}{'@' if self.userinfo else ''}{self.origin.authority}{self.path}"

    @property
    def anonymous(self) -> str:
        """What a server gets to see: no userinfo and no fragment."""
        return f"{self.origin.text}{self.path}{self.query}"


def origin_and_target(text: str) -> tuple[Origin, str]:
    """The target is the path and the query, as a request's first line has them. Raises as `parse_url` does."""
    if plain := _PLAIN.fullmatch(text):
        origin, target = plain.groups()
        # Either may start a segment of dots, which `parse_url` resolves.
        if "/." not in target and "/%2" not in target:
            return _plain_origin(origin), target
    url = parse_url(text)
    return url.origin, url.path + url.query


@lru_cache(maxsize=256)
def parse_url(text: str) -> Url:
    """Raises ValueError, with the reason alone."""
    if plain := _PLAIN.fullmatch(text):
        path, mark, query = plain[2].partition("?")
        return Url(_plain_origin(plain[1]), "", _resolve_dots(path), mark + query, "")
    match = re.fullmatch(_PARTS, _trimmed(text))
    if match is None:
        raise ValueError("the URL must start with http://, https://, ws:// or wss://")
    scheme, authority, path, query, fragment = match.groups("")
    if authority.endswith(":") and "@" in path + query + fragment:
        raise ValueError("the port is missing")
    origin, userinfo = _parse_authority(scheme, authority)
    return Url(
        origin,
        userinfo,
        _resolve_dots(_escape(path.replace("\\", "/"), _KEPT_IN_PATH)) or "/",
        query and _escape(query, _KEPT_IN_QUERY),
        fragment and _escape(fragment, _KEPT_IN_FRAGMENT),
    )


def usable_url(text: str) -> Url:
    try:
        return parse_url(text)
    except ValueError as error:
        raise StepError(f'invalid URL "{without_password(text)}": {error}') from None


def without_password(text: str) -> str:
    """For a URL that cannot be used. A password may hold "/", "?", "#" and "@", so it may reach to the last "@"."""
    before, _, after = text.rpartition("@")
    scheme = re.match(r"\s*[A-Za-z][\w+.-]*:[/\\]+", before)
    colon = before.find(":", scheme.end() if scheme else 0)
    return text if colon < 0 else f"{before[:colon]}:***@{after}"


def merge_query(url: str, pairs: list[tuple[str, str]]) -> str:
    """A key's new values take the place of its first old one. The others keep their bytes, which may be signed."""
    parsed = usable_url(url)
    given: dict[str, list[tuple[str, str]]] = {}
    for pair in pairs:
        given.setdefault(pair[0], []).append(pair)
    replaced = set(given)
    merged = []
    for parameter in parsed.query[1:].split("&") if parsed.query[1:] else ():
        from urllib.parse import unquote_plus

        name = unquote_plus(parameter.partition("=")[0])
        if name not in replaced:
            merged.append(parameter)
        elif name in given:
            merged.append(form_encode(given.pop(name)))
    if given:
        merged.append(form_encode([pair for pair in pairs if pair[0] in given]))
    return f"{parsed.base}{'?' if merged else ''}{'&'.join(merged)}{parsed.fragment}"


def query_pairs(query: str) -> list[tuple[str, str]]:
    """Bytes that are not UTF-8 survive as surrogates, which the encoders here turn back."""
    from urllib.parse import parse_qsl

    return parse_qsl(query[1:], keep_blank_values=True, errors="surrogateescape") if query else []


def form_encode(pairs: Iterable[tuple[str, str]]) -> str:
    return "&".join([f"{_form_escaped(name)}={_form_escaped(value)}" for name, value in pairs])


def _form_escaped(text: str) -> str:
    if text.isalnum() and text.isascii():
        return text
    from urllib.parse import quote_plus

    return quote_plus(_to_bytes(text), "*").replace("~", "%7E")


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def split_port(authority: str) -> tuple[str, int | None]:
    host, colon, port = authority.rpartition(":")
    if not colon or port.endswith("]"):
        return authority, None
    if port and not (port.isascii() and port.isdigit() and len(port) < 10 and int(port) < 65536):
        raise ValueError("the port must be a number up to 65535")
    return host, int(port) if port else None


def parse_host(text: str) -> str:
    """One spelling for each host: lower case, Punycode, shortest IPv6, dotted IPv4."""
    try:
        if text.startswith("[") and text.endswith("]"):
            return socket.inet_ntop(socket.AF_INET6, socket.inet_pton(socket.AF_INET6, text[1:-1]))
        host = (text if text.isascii() else text.encode("idna").decode()).lower()
        if host and _NOT_IN_HOST.isdisjoint(host):
            return socket.inet_ntoa(socket.inet_aton(host)) if host.rpartition(".")[2].isdigit() else host
    except (OSError, ValueError):
        pass
    raise ValueError("the host is not a valid name or address" if text else "the host is missing")


def is_address(host: str) -> bool:
    """For a host that `parse_host` gave."""
    return ":" in host or host.rpartition(".")[2].isdigit()


def is_loopback(host: str) -> bool:
    if is_address(host):
        return host == "::1" or host.removeprefix("::ffff:").startswith("127.")
    return f".{host}".removesuffix(".").endswith(".localhost")


def _trimmed(text: str) -> str:
    """A last segment of spaces stays, unlike in a browser: a blank id must not turn /users/ID into /users/."""
    text = text.replace("\t", "").replace("\n", "").replace("\r", "").lstrip(_CONTROLS_AND_SPACE)
    trimmed = text.rstrip(_CONTROLS_AND_SPACE)
    return text if trimmed.endswith("/") and trimmed.count("/") > 3 else trimmed


@lru_cache(maxsize=256)
def _plain_origin(text: str) -> Origin:
    return _parse_authority(*text.split("://"))[0]


@lru_cache(maxsize=256)
def _parse_authority(scheme: str, authority: str) -> tuple[Origin, str]:
    scheme = scheme.lower()
    if scheme not in _DEFAULT_PORTS:
        raise ValueError(f'the scheme "{scheme}" is not http, https, ws or wss')
    userinfo, _, place = authority.rpartition("@")
    host, port = split_port(place)
    origin = Origin(scheme, parse_host(host), _DEFAULT_PORTS[scheme] if port is None else port)
    if not userinfo:
        return origin, ""
    return origin, ":".join(_escape(part, _KEPT_IN_USERINFO) for part in userinfo.split(":", 1)).removesuffix(":")


def _escape(text: str, kept: str) -> str:
    from urllib.parse import quote

    return quote(_to_bytes(text), kept)


def _to_bytes(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def _resolve_dots(path: str) -> str:
    if "/." not in path and "/%2" not in path:
        return path
    segments: list[str] = []
    for segment in path.split("/")[1:]:
        dots = segment.lower().replace("%2e", ".")
        if dots == "..":
            del segments[-1:]
        elif dots != ".":
            segments.append(segment)
    if dots in (".", ".."):
        segments.append("")
    return "/".join(["", *segments])
