"""Cookies, authentication and redirects, above any transport."""

from __future__ import annotations

from klaus.net.tokens import TokenCache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.net.cookies import CookieJar
    from klaus.wire import Request, Response, Transport

__all__ = ["Client", "TokenCache"]


class Client:
    def __init__(self, transport: Transport, tokens: TokenCache) -> None:
        self._transport = transport
        self._tokens = tokens

    def send(self, request: Request, jar: CookieJar | None) -> Response:
        if jar is None and request.auth is None and not request.follow_redirects and "@" not in request.url:
            return self._transport.send(request)
        from klaus.net.journey import Journey

        return Journey(self._transport, self._tokens, jar, request).run()
