"""Short ways to say things in the network tests."""

import time

import pytest

from klaus.core.errors import StepError
from klaus.core.wire import Request


def request(url, method="GET", headers=None, body=None, timeout_ms=10000, **fields):
    made = Request(method, url, headers or {}, body, timeout_ms)
    for name, value in fields.items():
        setattr(made, name, value)
    return made


def failure(action, *arguments):
    """The message of the StepError that the action raises."""
    with pytest.raises(StepError) as raised:
        action(*arguments)
    return str(raised.value)


def soon(seconds=10):
    return time.monotonic() + seconds


def drain(stream):
    return list(iter(lambda: stream.receive(soon()), None))
