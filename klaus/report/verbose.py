"""`--verbose`: every exchange of every step."""

from __future__ import annotations

from klaus.core.outcomes import cut
from klaus.core.results import Listener
from klaus.core.values import parse_json, to_wire_text
from klaus.core.wire import is_websocket
from klaus.report.curl import repeat_with_curl
from klaus.report.escape import visible

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from klaus.core.results import FlowResult, StepResult
    from klaus.core.values import JsonObject
    from klaus.core.wire import NetworkSettings

_LONGEST_BODY = 4000


class VerboseOutput(Listener):
    def __init__(self, write: Callable[[str], None], network_of: Callable[[str], NetworkSettings | None]) -> None:
        self._write = write
        self._network_of = network_of

    def step_finished(self, flow: FlowResult, step: StepResult) -> None:
        whole = step.to_object()
        if "request" not in whole:
            return
        lines = [f"* {flow.title} > {step.name}"]
        for exchange in step.exchanges:
            lines += _exchange_lines(parse_json(exchange, trusted=True))
        if is_websocket(whole["request"]):
            lines += (f"> {cut(to_wire_text(message), _LONGEST_BODY)}" for message in whole["request"]["body"])
        lines += (
            f"< {cut(item['data'], _LONGEST_BODY)}" for item in whole.get("events") or whole.get("wsMessages", ())
        )
        if "error" in whole:
            lines.append(f"* {whole['error']}")
        network = self._network_of(flow.file)
        if curl := repeat_with_curl(whole, vars(network) if network else None):
            lines += (f"* {line}" for line in curl if line)
        self._write("".join(f"{visible(line)}\n" for line in lines))


def _exchange_lines(exchange: JsonObject) -> Iterator[str]:
    request, response = exchange["request"], exchange["response"]
    for arrow, start, side in (
        (">", f"{request['method']} {request['url']}", request),
        ("<", response["status"], response),
    ):
        yield f"{arrow} {start}"
        yield from (f"{arrow} {name}: {value}" for name, value in side["headers"].items())
        if body := to_wire_text(side.get("body", "")):
            yield f"{arrow} {cut(body, _LONGEST_BODY)}"
    yield "* connect {}ms, TLS {}ms, first byte {}ms, total {}ms".format(*exchange["timings"])
