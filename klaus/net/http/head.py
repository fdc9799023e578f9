"""The head of a request, checked and written. Errors name a header but never quote its value."""

from __future__ import annotations

from functools import lru_cache

from klaus.core.wire import USER_AGENT, headers_from
from klaus.net.failures import ExchangeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.wire import Request
    from klaus.net.connect.routes import Route

_TOKEN_CHARACTERS = frozenset("!#$%&'*+-.^_`|~0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
_EXPECT_A_BODY = ("POST", "PUT", "PATCH")
_FRAMING = frozenset(("host", "connection", "content-length", "transfer-encoding", "proxy-authorization"))


@lru_cache(maxsize=1024)
def lower_token(text: str) -> str | None:
    """None for text that cannot be a method or a header's name."""
    return text.lower() if text and _TOKEN_CHARACTERS.issuperset(text) else None


def has_token(header: str, token: str) -> bool:
    return token in header.lower().replace(",", " ").split()


def request_head(request: Request, route: Route, target: str, size: int | None) -> tuple[bytes, bool]:
    """`target` is the path and the query. Also says whether the head asks the server to close the connection."""
    headers = request.headers
    before, after, asks_to_close = _around_target(
        route, request.method, size, request.sends_user_agent, *headers, *headers.values()
    )
    return f"{before}{target}{after}".encode("latin-1"), asks_to_close


@lru_cache(maxsize=256)
def _around_target(
    route: Route, method: str, size: int | None, adds_user_agent: bool, *names_then_values: str
) -> tuple[str, str, bool]:
    origin, forwarder = route.origin, route.forwarder
    if not lower_token(method):
        raise ExchangeError("the method is not a valid HTTP token")
    if size is None and method in _EXPECT_A_BODY:
        size = 0
    lines = ""
    given = {}
    for name, value in headers_from(names_then_values).items():
        lower = lower_token(name)
        if not (lower and value.isascii() and value.isprintable()):
            _check_header(name, value)
        if lower in _FRAMING:
            given[lower] = value
        elif lower == "user-agent":
            adds_user_agent = False
        lines += f"{name}: {value}\r\n"
    if given:
        _check_framing(given, size or 0)
    if adds_user_agent:
        lines = f"user-agent: {USER_AGENT}\r\n{lines}"
    if "connection" not in given:
        lines = f"connection: keep-alive\r\n{lines}"
    if "host" not in given:
        lines = f"host: {origin.authority}\r\n{lines}"
    if size is not None and "content-length" not in given:
        lines += f"content-length: {size}\r\n"
    if forwarder and forwarder.authorization and "proxy-authorization" not in given:
        lines += f"proxy-authorization: {forwarder.authorization}\r\n"
    before = f"{method} {origin.text if forwarder else ''}"
    return before, f" HTTP/1.1\r\n{lines}\r\n", has_token(given.get("connection", ""), "close")


def _check_header(name: str, value: str) -> None:
    if not lower_token(name):
        raise ExchangeError(f'"{name}" is not a valid header name')
    if max(value) > "\xff":
        raise ExchangeError(f'the value of the header "{name}" has a character outside Latin-1')
    if min(value.replace("\t", " ")) < " " or "\x7f" in value:
        raise ExchangeError(f'the value of the header "{name}" has a line break or another control character')


def _check_framing(given: dict[str, str], size: int) -> None:
    if "transfer-encoding" in given:
        raise ExchangeError('the header "Transfer-Encoding" cannot be set: a body is always sent with its length')
    if given.get("content-length", str(size)).strip() != str(size):
        raise ExchangeError(f'the header "Content-Length" does not match the body, which has {size} bytes')
