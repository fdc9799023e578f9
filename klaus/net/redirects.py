"""The request that a redirect asks for, by the rules of the Fetch standard."""

from __future__ import annotations

from urllib.parse import quote, urljoin

from klaus.core.errors import StepError
from klaus.net.url import parse_url

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.wire import Request, Response
    from klaus.net.url import Url

MAX_REDIRECTS = 20
_REDIRECTS = (301, 302, 303, 307, 308)
# An API key can go by any name, so only headers known to be harmless go on to another origin.
_HARMLESS_PREFIXES = ("accept", "content-", "if-")
_HARMLESS = ("cache-control", "last-event-id", "range", "user-agent")
_ABOUT_THE_BODY = ("content-type", "content-length", "content-encoding", "content-language", "content-location")
_PRINTABLE_ASCII = bytes(range(32, 127))


def redirected(request: Request, response: Response) -> Request | None:
    if response.status not in _REDIRECTS or not response.headers.get("location"):
        return None
    target = _target(request, response.headers["location"])
    following = request.copy()
    following.url = target.base + target.query
    if _becomes_get(request, response.status):
        following.method, following.body = "GET", None
        following.headers = {name: value for name, value in request.headers.items() if not _describes_body(name)}
    if target.origin.text != parse_url(request.url).origin.text:
        following.auth = None
        following.headers = {name: value for name, value in following.headers.items() if _is_harmless(name)}
    return following


def _becomes_get(request: Request, status: int) -> bool:
    if status in (307, 308) or request.method == "HEAD":
        return False
    return status == 303 or request.method == "POST" or request.follow_redirects == "asGet"


def _target(request: Request, location: str) -> Url:
    try:
        # Headers are read as Latin-1, so this escapes the very bytes that the server sent.
        escaped = quote(location, _PRINTABLE_ASCII, "latin-1", "replace")
        return parse_url(urljoin(parse_url(request.url).anonymous, escaped))
    except ValueError:
        cause = "its Location is not an http:// or https:// URL, so the redirect cannot be followed"
        raise StepError(f"request failed: {request.method} {request.url}: {cause}") from None


def _describes_body(name: str) -> bool:
    return name.lower() in _ABOUT_THE_BODY


def _is_harmless(name: str) -> bool:
    return name.lower().startswith(_HARMLESS_PREFIXES) or name.lower() in _HARMLESS
