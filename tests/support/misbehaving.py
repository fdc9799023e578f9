"""Handlers for a RawServer that stop too soon or never, and a way to run the zipapp with little to spare."""

import time

from support.cli import ON_WINDOWS, TIMEOUT_S, Result

OK = b"HTTP/1.1 200 OK\r\n"
EVENTS = OK + b"Content-Type: text/event-stream\r\n\r\n"
TEXT, BINARY, CLOSE, PING = 1, 2, 8, 9


def then_hang_up(data):
    return lambda call: (call.send(data), call.hang_up())[1]


def then_reset(data):
    return lambda call: (call.send(data), call.reset())[1]


def endless(start, repeated, pause=0.0):
    def handler(call):
        call.send(start)
        while True:
            call.send(repeated)
            time.sleep(pause)

    return handler


def upgraded(handler):
    """Accepts the WebSocket, then goes on as `handler`, which may be the bytes to send."""

    def accept(call):
        call.send(call.upgrade())
        return handler(call) if callable(handler) else (call.send(handler), call.stall())[1]

    return accept


def capped(name, most):
    """A `preexec_fn` that sets one resource limit, such as RLIMIT_AS."""
    import resource

    return lambda: resource.setrlimit(getattr(resource, name), (most, most))


def run_in_memory(klaus, most_bytes, *args, env=None):
    # Wine itself aborts under this limit.
    options = {} if ON_WINDOWS else {"preexec_fn": capped("RLIMIT_AS", most_bytes)}
    process = klaus.start(*args, env=env, **options)
    stdout, stderr = process.communicate(timeout=TIMEOUT_S)
    return Result(process.returncode, stdout, stderr)
