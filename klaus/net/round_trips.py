"""All the exchanges that one request takes: token requests, challenges and redirects, under one deadline."""

from __future__ import annotations

from time import monotonic

from klaus.core.errors import StepError
from klaus.core.values import encode
from klaus.net.auth.basic import basic, basic_from_userinfo
from klaus.net.redirects import MAX_REDIRECTS, redirected
from klaus.net.url import parse_url

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.wire import Request, Response, Transport
    from klaus.net.auth.tokens import TokenCache
    from klaus.net.cookies.jar import CookieJar


class RoundTrips:
    def __init__(self, transport: Transport, tokens: TokenCache, jar: CookieJar | None, request: Request) -> None:
        self._transport = transport
        self._tokens = tokens
        self._jar = jar
        self._request = request
        self._started = monotonic()
        self._responses: list[Response] = []

    def run(self) -> Response:
        request = self._request
        try:
            parse_url(request.url)
        except ValueError:
            # The transport words this failure as it does for a plain request.
            return self._transport.send(request)
        request = first = _without_userinfo(request)
        for _ in range(MAX_REDIRECTS + 1):
            response = self._send_with_auth(request)
            following = redirected(request, response) if request.follow_redirects else None
            if following is None:
                return self._arrive(response)
            _discard(response)
            request = _without_userinfo(following)
        raise StepError(f"request failed: {first.method} {first.url}: more than {MAX_REDIRECTS} redirects")

    def _arrive(self, response: Response) -> Response:
        if len(self._responses) > 1:
            # A sum and not the clock, so that a replay, whose exchanges take no time, takes none in all.
            response.elapsed_ms = sum(each.elapsed_ms for each in self._responses)
            response.earlier = self._responses[:-1]
        return response

    def _send_with_auth(self, request: Request) -> Response:
        if request.auth is None:
            return self._send(request)
        kind, fields = request.auth
        if kind == "digest":
            return self._send_with_digest(request, fields)
        if kind == "awsSigV4":
            from klaus.net.auth.sigv4 import signed

            return self._send(signed(request, fields))
        if kind == "basic":
            authorization = basic(encode(f"{fields['username']}:{fields.get('password', '')}"))
        elif kind == "oauth2":
            authorization = f"Bearer {self._oauth2_token(request, fields)}"
        elif fields["token"]:
            authorization = f"Bearer {fields['token']}"
        else:
            # "Bearer" with nothing after it is malformed.
            return self._send(request)
        return self._send(request.with_headers({"Authorization": authorization}))

    def _send_with_digest(self, request: Request, fields: dict[str, str]) -> Response:
        from klaus.net.auth.digest import answer_challenge

        response = self._send(request)
        challenges = response.headers.get("www-authenticate", "") if response.status == 401 else ""
        answer = answer_challenge(challenges, request, fields)
        if answer is None:
            return response
        _discard(response)
        return self._send(request.with_headers({"Authorization": answer}))

    def _oauth2_token(self, request: Request, fields: dict[str, str]) -> str:
        from klaus.net.auth.oauth2 import fetch_token

        seconds = (request.timeout_ms - self._spent_ms()) / 1000
        key = frozenset(fields.items())
        agent = request.header("user-agent")
        token = self._tokens.get(key, lambda: fetch_token(fields, request.timeout_ms, self._exchange, agent), seconds)
        if token is None:
            from klaus.net.failures import DeadlineError, step_error

            raise step_error(request, DeadlineError())
        return token

    def _send(self, request: Request) -> Response:
        if self._jar is None:
            return self._exchange(request)
        given = request.header("cookie")
        cookies = self._jar.header_for(request.url, given)
        response = self._exchange(request.with_headers({"Cookie": cookies}) if cookies else request)
        if response.set_cookies:
            self._jar.store(request.url, response.set_cookies)
        return response

    def _exchange(self, request: Request) -> Response:
        if request is self._request:
            request = request.copy()
        request.spent_ms, request.is_cleanup = self._spent_ms(), self._request.is_cleanup
        self._responses.append(self._transport.send(request))
        return self._responses[-1]

    def _spent_ms(self) -> float:
        return (monotonic() - self._started) * 1000


def _without_userinfo(request: Request) -> Request:
    """The userinfo becomes Basic authentication, unless the request has other credentials."""
    url = parse_url(request.url)
    if not url.userinfo:
        return request
    has_others = request.auth is not None or request.header("authorization") is not None
    copy = request.with_headers({} if has_others else {"Authorization": basic_from_userinfo(url.userinfo)})
    copy.url = url.anonymous
    return copy


def _discard(response: Response) -> None:
    if response.stream:
        response.stream.close()
