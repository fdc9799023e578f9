"""Sends one request several times at once."""

from __future__ import annotations

from contextlib import suppress
from threading import Barrier, BrokenBarrierError

from klaus.core.errors import StepError
from klaus.net.threads import start_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.wire import Request, Response
    from klaus.engine.frame import Session


def race(session: Session, request: Request, with_cookies: bool, count: int) -> list[Response]:
    """The answers by status, so that a success comes first. If any request fails, the race does."""
    if session.world.keeps_time:
        responses = _send_together(session, request, with_cookies, count)
    else:
        responses = [session.send(request, with_cookies) for _ in range(count)]
    return sorted(responses, key=lambda response: response.status)


def _send_together(session: Session, request: Request, with_cookies: bool, count: int) -> list[Response]:
    start = Barrier(count)
    responses: list[Response] = []
    errors: list[Exception] = []
    if with_cookies:
        session.open_jar()

    def run_one() -> None:
        has_waited = False

        def wait_for_the_others() -> None:
            # Only the first exchange waits, since not every answer is a redirect or a challenge.
            nonlocal has_waited
            if not has_waited:
                has_waited = True
                start.wait()

        own = request.copy()
        own.on_connected = wait_for_the_others
        with suppress(BrokenBarrierError):
            try:
                responses.append(session.send(own, with_cookies))
            except (StepError, MemoryError) as error:
                errors.append(error)
            finally:
                # The others would wait for ever for a connection that failed.
                if not has_waited:
                    start.abort()

    threads = []
    try:
        for _ in range(count):
            threads.append(start_thread(run_one))
    except StepError as error:
        errors.append(error)
        start.abort()
    for thread in threads:
        # Without a timeout, Windows would not deliver Ctrl-C.
        while thread.is_alive():
            thread.join(0.2)
    if errors:
        raise errors[0]
    if len(responses) < count:
        raise StepError(f"only {len(responses)} of the race's {count} requests were answered")
    return responses
