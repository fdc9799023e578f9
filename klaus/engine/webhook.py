"""A `listen` step: opens a hook, runs the steps that set it off, and takes the request that comes as its response."""

from __future__ import annotations

from time import monotonic

from klaus.core.errors import StepError
from klaus.core.outcomes import failure
from klaus.core.values import encode, is_json, parse_json
from klaus.core.wire import Request, Response
from klaus.flow.model import locate
from klaus.net.url import host_and_port

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.engine.exchange import Exchange
    from klaus.engine.frame import Turn
    from klaus.flow.blocks import ListenBlock


def await_webhook(turn: Turn, block: ListenBlock, exchange: Exchange) -> None:
    """If no request comes in time, the exchange gets a failure and no response."""
    step, world = turn.step, turn.frame.session.world
    request = Request("POST", f"{block['address']}:{block.get('port', 0)}", {}, protocol="listen")
    request.is_cleanup = turn.frame.is_cleanup
    world.before_request(step, {"method": request.label, "url": request.url, "headers": {}})
    opened = world.transport.send(request)
    assert opened.stream
    try:
        origin, _, path = opened.headers["location"].rpartition("/")
        if "host" in block:
            origin = f"http://{host_and_port(block['host'], int(origin.rpartition(':')[2]))}"
        exchange.prepared = request
        exchange.request = {"method": request.label, "url": f"{origin}/{path}", "headers": {}}
        turn.scope.capture(block["as"], exchange.request["url"])
        turn.run_during(turn, step.during)
        deadline = monotonic() + block["maxDurationMs"] / 1000
        head = opened.stream.receive(deadline)
        body = head and opened.stream.receive(deadline)
    finally:
        opened.stream.close()
    if not (head and body):
        missed = failure("listen", f"no request came to the hook within {block['maxDurationMs']:.15g}ms")
        exchange.outcomes.append(missed.at(locate(step.document, (*step.path, "listen"))))
        return
    # As in HTTP/2, the method is a header that no caller can send.
    headers = {":method": head.event or "", **_headers_in(str(head.data))}
    response = Response(request, 200, headers, encode(body.data) if isinstance(body.data, str) else body.data)
    response.url, response.elapsed_ms = origin + (head.id or ""), head.at_ms
    exchange.response = response


def _headers_in(text: str) -> dict[str, str]:
    """Only a cassette that someone has edited can hold anything else."""
    headers = parse_json(text) if is_json(text) else None
    if not isinstance(headers, dict) or not all(isinstance(value, str) for value in headers.values()):
        raise StepError("the cassette's headers for this webhook are not a JSON object of texts; --record it again")
    return headers
