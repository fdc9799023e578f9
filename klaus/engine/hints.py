"""Likely causes of a failure that lie in the flow rather than in the API."""

from __future__ import annotations

from klaus.core.values import is_number
from klaus.lang.template import templates_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.wire import Response
    from klaus.engine.frame import Frame
    from klaus.engine.scope import Scope
    from klaus.flow.model import Step


def hints_for(step: Step, response: Response, frame: Frame, scope: Scope) -> Iterator[str]:
    http_status = response.status
    if http_status >= 400 and b"SSL certificate" in response.content[:1000]:
        yield "the server wants a client certificate: set `$tls: {cert, key}` in the environment, or --cert and --key"
    if http_status in (401, 403) and frame.session.dropped_a_cookie and not frame.uses_cookies:
        yield "an earlier response set a cookie that was not sent back; `cookies: true` on the flow keeps cookies"
    request = step.request or {}
    if 400 <= http_status < 500 and not isinstance(request.get("body"), str):
        for template in templates_in([request.get("body"), request.get("graphql", {}).get("variables")]):
            whole = template.whole
            if whole and not whole.filters and whole.root in scope.captures and is_number(whole.find(scope)):
                yield f'{template.source} is a number but was sent as text; "{{{{{whole.name} | raw}}}}" keeps its type'
