"""New requests made from old ones, which are never changed."""

from __future__ import annotations

from klaus.core.wire import Request


def copy_request(request: Request) -> Request:
    copy = Request(request.method, request.url, dict(request.headers), request.body, request.timeout_ms)
    copy.protocol = request.protocol
    copy.subprotocols = request.subprotocols
    copy.auth = request.auth
    copy.follow_redirects = request.follow_redirects
    copy.save_to = request.save_to
    copy.is_for_token = request.is_for_token
    return copy


def with_headers(request: Request, headers: dict[str, str]) -> Request:
    """Each of `headers` takes the place of any header of that name, in whatever letter case."""
    replaced = set(map(str.lower, headers))
    copy = copy_request(request)
    copy.headers = {name: value for name, value in request.headers.items() if name.lower() not in replaced} | headers
    return copy
