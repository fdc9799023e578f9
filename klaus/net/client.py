"""Cookies, authentication and redirects, above any transport."""

from __future__ import annotations

from klaus.net.auth.tokens import TokenCache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.wire import Request, Response, Transport
    from klaus.net.cookies.jar import CookieJar

__all__ = ["Client", "TokenCache"]


class Client:
    def __init__(self, transport: Transport, tokens: TokenCache) -> None:
        self._transport = transport
        self._tokens = tokens

    def send(self, request: Request, jar: CookieJar | None) -> Response:
        if jar is None and request.auth is None and not request.follow_redirects and "@" not in request.url:
            return self._transport.send(request)
        from klaus.net.round_trips import RoundTrips

        return RoundTrips(self._transport, self._tokens, jar, request).run()
