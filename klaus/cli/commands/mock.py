"""`klaus mock`."""

from __future__ import annotations

import signal
from contextlib import suppress

from klaus.cli.options import Command, Option, whole_number
from klaus.core.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.cli.console import Console
    from klaus.cli.options import Arguments
    from klaus.openapi.answers import Examples
    from klaus.web.mock.cassette import Recorded

_PORT, _HOST = 4885, "127.0.0.1"

COMMAND = Command(
    "mock",
    "",
    "Serves a cassette, or the examples of an OpenAPI document, until it is interrupted.",
    [
        Option("--openapi SPEC", "Answer from this OpenAPI or Swagger document: a file or a URL."),
        Option("--replay DIR", "Answer from the cassette that `run --record DIR` made."),
        Option("-p, --port N", f"The port to listen on: {_PORT} unless set; 0 picks one.", whole_number(0, 65535)),
        Option("-H, --host HOST", f"The address to listen on: {_HOST} unless set."),
    ],
    "mock",
)


def main(arguments: Arguments, console: Console) -> int:
    from klaus.web.mock.server import MockServer

    answers = _answers(arguments)
    with MockServer(
        answers.answer, arguments.host or _HOST, _PORT if arguments.port is None else arguments.port
    ) as server:
        if not server.is_private:
            console.warn("anyone who can reach this address can read what the mock serves")
        with suppress(KeyboardInterrupt):
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, signal.default_int_handler)
            console.print(f"klaus mock started: {server.url}")
            server.serve_forever()
    return 0


def _answers(arguments: Arguments) -> Examples | Recorded:
    if bool(arguments.openapi) == bool(arguments.replay):
        raise UsageError("give either --openapi SPEC or --replay DIR")
    if arguments.openapi:
        from klaus.openapi.answers import Examples

        return Examples(arguments.openapi)
    from klaus.web.mock.cassette import Recorded

    return Recorded(arguments.replay)
