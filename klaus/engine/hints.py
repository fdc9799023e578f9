"""Likely causes of a failure, for its message and its hints."""

from __future__ import annotations

import re

from klaus.core.errors import StepError
from klaus.core.values import is_number
from klaus.engine.scope import UnresolvedError
from klaus.lang.template import references_in, templates_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.wire import Response
    from klaus.engine.exchange import Exchange
    from klaus.engine.frame import Turn

# Postman writes /:id, and OpenAPI and Tavern write /{id}.
_PATH_PARAMETER = re.compile(r"/(?::([A-Za-z_]\w*)|(?:\{|%7B)([A-Za-z_]\w*)(?:\}|%7D))(?=/|$)")


def hints_for(turn: Turn, response: Response) -> Iterator[str]:
    http_status, frame, scope = response.status, turn.frame, turn.scope
    if http_status >= 400 and b"SSL certificate" in response.content[:1000]:
        yield "the server wants a client certificate: set `$tls: {cert, key}` in the environment, or --cert and --key"
    if http_status in (401, 403) and frame.session.dropped_a_cookie and not frame.uses_cookies:
        yield "an earlier response set a cookie that was not sent back; `cookies: true` on the flow keeps cookies"
    if http_status in (400, 415, 422) and _sent_json_without_a_type(response):
        yield "a body that is text goes without a Content-Type; write it as a mapping, or set that header"
    if response.stream and response.stream.cut_off:
        yield "the stream ended inside an event, which was dropped"
    if 400 <= http_status < 500 and (unfilled := _PATH_PARAMETER.search(response.request.url.partition("?")[0])):
        name = unfilled[1] or unfilled[2]
        yield f"the path has a parameter that was not filled in; klaus writes it {{{{{name}}}}}"
    request = turn.step.request or {}
    if 400 <= http_status < 500 and not isinstance(request.get("body"), str):
        for template in templates_in([request.get("body"), request.get("graphql", {}).get("variables")]):
            whole = template.whole
            if whole and not whole.filters and whole.root in scope.captures and is_number(whole.find(scope)):
                yield f'{template.source} is a number but was sent as text; "{{{{{whole.name} | raw}}}}" keeps its type'


def _sent_json_without_a_type(response: Response) -> bool:
    body = response.request.body
    is_json = isinstance(body, bytes) and body[:100].lstrip().startswith((b"{", b"["))
    return is_json and response.request.header("content-type") is None


def led_by_status(miss: StepError, exchange: Exchange) -> StepError:
    """An answer with the wrong status seldom has what a capture looks for, and then the status is the news."""
    status = exchange.answer.status
    for outcome in exchange.outcomes:
        if outcome.kind == "status":
            if outcome.ok:
                return miss
            allowed = outcome.expected if isinstance(outcome.expected, list) else [outcome.expected]
            return StepError(f"expected status {' or '.join(map(str, allowed))} but got {status}; {miss}")
    return StepError(f"the answer has status {status}; {miss}") if status >= 300 else miss


def traced_to_defaults(error: UnresolvedError, turn: Turn) -> StepError:
    """A step's own file does not show a variable that comes with someone else's defaults."""
    frame = turn.frame
    outer = frame.outer_defaults
    block = outer.under(turn.step) if outer else turn.step.request or turn.step.ws
    in_use = {template.source for template in templates_in(block)}
    own = [(f"the defaults of {frame.flow.file}", frame.flow.defaults)] if turn.step.use else []
    for source, defaults in (*own, *(outer.sources if outer else ())):
        for template in templates_in(defaults):
            names = (each.name for each in references_in(template.placeholders))
            if template.source in in_use and error.name in names:
                return StepError(f"{error}; it comes from {source}")
    return error
