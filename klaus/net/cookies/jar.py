"""Cookies as browsers keep them (RFC 6265 and its revision, 6265bis).

http.cookiejar follows the older Netscape rules: it renames localhost, sends a host's cookies to its subdomains and
lets any server delete another's. So the jar is ours.
"""

from __future__ import annotations

from time import time

from klaus.net import limits
from klaus.net.url import is_address, is_loopback, usable_url

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from klaus.core.values import JsonObject
    from klaus.net.url import Url

_SPACE = " \t"
_NEVER = float("inf")


def parse_set_cookie(header: str) -> JsonObject:
    """`{name, value, httpOnly, secure, sameSite?, path?, domain?, maxAge?, expires?}`. maxAge is a number."""
    pair, *attributes = header.split(";")
    name, value = _split_pair(pair) if "=" in pair else ("", pair.strip(_SPACE))
    cookie: JsonObject = {"name": name, "value": value, "httpOnly": False, "secure": False}
    for attribute in attributes:
        key, text = _split_pair(attribute)
        key = key.lower()
        # Of several Expires, the last that is a date counts.
        if not (key == "expires" and key in cookie and _date(text) is None):
            cookie.update(_attribute(key, text))
    return cookie


def _split_pair(pair: str) -> tuple[str, str]:
    name, _, value = pair.partition("=")
    return name.strip(_SPACE), value.strip(_SPACE)


def _attribute(key: str, text: str) -> JsonObject:
    if key in ("httponly", "secure"):
        return {"httpOnly" if key == "httponly" else key: True}
    if key in ("path", "expires"):
        return {key: text}
    if key == "samesite":
        return {"sameSite": text.capitalize()}
    if key == "domain" and text:
        return {key: text.lower().removeprefix(".")}
    if key == "max-age" and text.removeprefix("-").isdecimal() and len(text) < 100:
        return {"maxAge": int(text)}
    return {}


class _Cookie:
    __slots__ = ("domain", "expires_at", "has_path", "host_only", "name", "path", "secure", "value")

    def __init__(self, fields: JsonObject, url: Url) -> None:
        self.name: str = fields["name"]
        self.value: str = fields["value"]
        self.secure: bool = fields["secure"]
        self.domain: str = fields.get("domain") or url.origin.host
        # A name without a dot is a public suffix or a lone host, and neither may speak for names below it.
        self.host_only = not fields.get("domain") or "." not in self.domain.strip(".")
        path: str = fields.get("path", "")
        self.has_path = "path" in fields
        self.path = path if path.startswith("/") else url.path.rpartition("/")[0] or "/"
        self.expires_at = _expiry(fields)

    def may_come_from(self, url: Url) -> bool:
        name = self.name.lower()
        if not name or min(self.name + self.value.replace("\t", "")) < " " or "\x7f" in self.name + self.value:
            return False
        if name.startswith(("__secure-", "__host-")) and not self.secure:
            return False
        if name.startswith("__host-") and not (self.host_only and self.has_path and self.path == "/"):
            return False
        return self._suits_origin(url)

    def goes_to(self, url: Url) -> bool:
        return self._covers_path(url.path) and self._suits_origin(url) and self.is_alive()

    def is_alive(self) -> bool:
        return time() < self.expires_at

    def is_overlaid_by(self, other: _Cookie) -> bool:
        related = _is_within(self.domain, other.domain) or _is_within(other.domain, self.domain)
        return related and self._covers_path(other.path)

    def _covers_path(self, path: str) -> bool:
        return path == self.path or path.startswith(self.path.removesuffix("/") + "/")

    def _suits_origin(self, url: Url) -> bool:
        if self.secure and not _is_trusted(url):
            return False
        return url.origin.host == self.domain if self.host_only else _is_within(url.origin.host, self.domain)


def _is_trusted(url: Url) -> bool:
    return url.origin.secure or is_loopback(url.origin.host)


def _is_within(host: str, domain: str) -> bool:
    return host == domain or (host.endswith(f".{domain}") and not is_address(host))


def _expiry(fields: JsonObject) -> float:
    if "maxAge" in fields:
        return time() + float(fields["maxAge"]) if fields["maxAge"] > 0 else 0
    date = _date(fields["expires"]) if "expires" in fields else None
    return _NEVER if date is None else date


def _date(text: str) -> float | None:
    from klaus.net.cookies.dates import parse_cookie_date

    return parse_cookie_date(text)


class CookieJar:
    """For one thread at a time; others work on a copy."""

    def __init__(self) -> None:
        # Expired cookies stay, so that merging a jar carries its logouts over as well as its logins.
        self._cookies: dict[tuple[str, str, bool, str], _Cookie] = {}

    def merge(self, other: CookieJar) -> None:
        """Where both have a cookie, the other's wins."""
        self._cookies.update(other._cookies)

    def store(self, url: str, set_cookies: Iterable[str]) -> None:
        source = usable_url(url)
        guarded = {} if _is_trusted(source) else self._secure_by_name()
        for header in set_cookies:
            cookie = _Cookie(parse_set_cookie(header), source)
            overlays = any(secure.is_overlaid_by(cookie) for secure in guarded.get(cookie.name, ()))
            if cookie.may_come_from(source) and not overlays:
                self._keep(cookie)
        if len(self._cookies) > limits.COOKIES:
            self._drop_excess()

    def _keep(self, cookie: _Cookie) -> None:
        """It takes the place in the order of a cookie that it replaces, unless that one has expired."""
        key = cookie.name, cookie.domain, cookie.host_only, cookie.path
        if key in self._cookies and not self._cookies[key].is_alive():
            del self._cookies[key]
        self._cookies[key] = cookie

    def _secure_by_name(self) -> dict[str, list[_Cookie]]:
        found: dict[str, list[_Cookie]] = {}
        for cookie in self._cookies.values():
            if cookie.secure and cookie.is_alive():
                found.setdefault(cookie.name, []).append(cookie)
        return found

    def _drop_excess(self) -> None:
        """The expired go first, then the oldest."""
        for key in sorted(self._cookies, key=lambda key: self._cookies[key].is_alive())[: -limits.COOKIES]:
            del self._cookies[key]

    def header_for(self, url: str, given: str | None = None) -> str:
        """The Cookie header. Those in `given` come first, and hide the jar's cookies of the same name."""
        target = usable_url(url)
        hidden = {_split_pair(pair)[0] for pair in given.split(";")} if given else ()
        cookies = [cookie for cookie in self._cookies.values() if cookie.name not in hidden and cookie.goes_to(target)]
        cookies.sort(key=lambda cookie: -len(cookie.path))
        return "; ".join(filter(None, [given, *(f"{cookie.name}={cookie.value}" for cookie in cookies)]))
