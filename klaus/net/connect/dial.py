"""From a host name to a connected, non-blocking socket, within one deadline."""

from __future__ import annotations

import os
import selectors
import socket
from time import monotonic

from klaus.net.failures import ExchangeError, UnknownHostError, cause
from klaus.net.url import host_and_port, is_address, is_loopback

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from klaus.net.connect.channel import Budget

# How long an address has to itself before the next one is tried beside it (RFC 8305).
_HEAD_START_SECONDS = 0.25


def dial(hosts: Sequence[str], port: int, budget: Budget) -> socket.socket:
    addresses = [address for host in hosts for address in _look_up(host, budget)]
    try:
        connected = _race(addresses, port, budget)
    except OSError as error:
        raise ExchangeError(f"cannot connect to {host_and_port(hosts[0], port)}: {cause(error)}") from None
    connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connected


def dial_unix(path: str, budget: Budget) -> socket.socket:
    from time import sleep

    connecting = socket.socket(socket.AF_UNIX)
    try:
        connecting.setblocking(False)
        while True:
            try:
                connecting.connect(path)
                return connecting
            except BlockingIOError:
                # The server's backlog is full, and there is no event to wait for.
                sleep(budget.next_wait())
            except OSError as error:
                raise ExchangeError(f"cannot connect to the Unix socket {path}: {cause(error)}") from None
    except BaseException:
        connecting.close()
        raise


def _look_up(host: str, budget: Budget) -> list[str]:
    if is_address(host):
        return [host]
    if is_loopback(host):
        return ["127.0.0.1", "::1"]
    import threading

    addresses: list[str] = []
    reasons: list[str] = []

    def ask() -> None:
        try:
            addresses.extend(str(entry[4][0]) for entry in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM))
        except (OSError, UnicodeError) as error:
            reasons.append(cause(error))

    # The system's resolver has no timeout, so it is left behind in its thread when ours is up.
    resolver = threading.Thread(target=ask, daemon=True)
    resolver.start()
    while resolver.is_alive():
        resolver.join(budget.next_wait())
    if reasons:
        raise UnknownHostError(f'cannot resolve the host "{host}": {reasons[0]}')
    return addresses


def _race(addresses: list[str], port: int, budget: Budget) -> socket.socket:
    """The first address to accept wins. When none does, the first failure is raised."""
    waiting = addresses[::-1]
    attempts: dict[int, socket.socket] = {}
    errors: list[OSError] = []
    next_start = 0.0
    selector = getattr(selectors, "PollSelector", selectors.SelectSelector)()
    try:
        while waiting or attempts:
            try:
                if waiting and (not attempts or monotonic() >= next_start):
                    attempt = _start(waiting.pop(), port)
                    attempts[selector.register(attempt, selectors.EVENT_WRITE).fd] = attempt
                    next_start = monotonic() + _HEAD_START_SECONDS
                for key, _ in selector.select(budget.next_wait()):
                    selector.unregister(key.fd)
                    return _finish(attempts.pop(key.fd))
            except OSError as error:
                errors.append(error)
        raise errors[0]
    finally:
        for attempt in attempts.values():
            attempt.close()


def _start(address: str, port: int) -> socket.socket:
    attempt = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    attempt.setblocking(False)
    try:
        # As bytes, the address does not make Python load the IDNA codec.
        attempt.connect((address.encode(), port))
    except BlockingIOError:
        pass
    except OSError:
        attempt.close()
        raise
    return attempt


def _finish(attempt: socket.socket) -> socket.socket:
    if code := attempt.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
        attempt.close()
        raise OSError(code, os.strerror(code))
    return attempt
