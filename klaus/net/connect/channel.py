"""A buffered socket on which every wait ends at a deadline or an abort, and loses nothing when it does."""

from __future__ import annotations

import select
from time import monotonic, perf_counter

from klaus.net import limits
from klaus.net.failures import DeadlineError, ExchangeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    import socket
    import ssl
    from collections.abc import Callable

# Larger buffers would be mapped and unmapped by the allocator on every read.
READ_SIZE = 1 << 16
# Waits are cut into slices, so that aborting is no more than setting a flag: safe in a signal handler, on any system.
_SLICE_SECONDS = 0.05


class AbortFlag:
    __slots__ = ("raised",)

    def __init__(self) -> None:
        self.raised = False


class Budget:
    """The time that an exchange has left."""

    __slots__ = ("abort", "deadline")

    def __init__(self, deadline: float, abort: AbortFlag) -> None:
        self.deadline = deadline
        self.abort = abort

    def excuse(self, other_work: Callable[[], None]) -> None:
        """For work before the request is sent. It moves the deadline by as long as it took."""
        started = monotonic()
        other_work()
        self.deadline += monotonic() - started

    def next_wait(self) -> float:
        """The seconds to wait before asking again. Raises when there are none."""
        if self.abort.raised:
            raise ExchangeError("interrupted")
        left = self.deadline - monotonic()
        if left <= 0:
            raise DeadlineError("timed out")
        return left if left < _SLICE_SECONDS else _SLICE_SECONDS


class Channel:
    """It also plays the socket and its file for http.client."""

    __slots__ = ("_poll", "_would_block", "budget", "buffer", "is_readable", "socket")

    def __init__(self, connected: socket.socket, budget: Budget) -> None:
        self.socket = connected
        self.budget = budget
        self.buffer = bytearray()
        self._would_block: tuple[type[OSError], ...] = (BlockingIOError,)
        # select() cannot watch descriptors above 1023, and Windows has no poll().
        self._poll = select.poll() if hasattr(select, "poll") else None
        # Waits for so many milliseconds at most.
        self.is_readable: Callable[[float], object] = self._poll.poll if self._poll else self._select
        if self._poll:
            self._poll.register(connected, select.POLLIN)

    def start_tls(self, context: ssl.SSLContext, host: str) -> None:
        import ssl

        self._would_block += (ssl.SSLWantReadError, ssl.SSLWantWriteError)
        self.socket = secured = context.wrap_socket(self.socket, server_hostname=host, do_handshake_on_connect=False)
        while True:
            try:
                return secured.do_handshake()
            except ssl.SSLWantReadError:
                self.is_readable(self.budget.next_wait() * 1000)
            except ssl.SSLWantWriteError:
                self._await_either_way()

    def _select(self, milliseconds: float) -> object:
        return select.select([self.socket], [], [], milliseconds / 1000)[0]

    def _await_either_way(self) -> None:
        seconds = self.budget.next_wait()
        if self._poll:
            self._poll.modify(self.socket, select.POLLIN | select.POLLOUT)
            self._poll.poll(seconds * 1000)
            self._poll.modify(self.socket, select.POLLIN)
        else:
            select.select([self.socket], [self.socket], [], seconds)

    def receive(self, awake_until: float = 0) -> bytes:
        """Past the buffer; empty at the end of the input. It does not sleep before that `perf_counter`."""
        # A read takes a whole TLS record, so nothing ever waits in the TLS layer where poll() cannot see it.
        while True:
            if self.is_readable(0 if awake_until and perf_counter() < awake_until else self.budget.next_wait() * 1000):
                try:
                    return self.socket.recv(READ_SIZE)
                except self._would_block:
                    pass

    def fill(self) -> bool:
        """Adds to the buffer; false at the end of the input."""
        data = self.receive()
        self.buffer += data
        return bool(data)

    def take(self, size: int) -> bytes:
        data = bytes(self.buffer[:size])
        del self.buffer[:size]
        return data

    def read1(self, size: int) -> bytes:
        if not self.buffer:
            if size >= READ_SIZE:
                return self.receive()
            self.fill()
        return self.take(size)

    def sendall(self, data: bytes, is_refusal: Callable[[bytearray], bool] | None = None) -> None:
        """Keeps reading while the peer is slow to read, as it may be waiting for us to do so."""
        rest: bytes | memoryview = data
        while True:
            try:
                sent = self.socket.send(rest)
            except self._would_block:
                self._await_either_way()
                if not self._read_ahead() or (is_refusal and is_refusal(self.buffer)):
                    raise BrokenPipeError("the server stopped reading") from None
                continue
            if sent == len(rest):
                return
            rest = memoryview(rest)[sent:]

    def _read_ahead(self) -> bool:
        if len(self.buffer) > limits.STREAM_BYTES:
            raise limits.too_large("what the server sent while it was being written to", limits.STREAM_BYTES)
        try:
            data = self.socket.recv(READ_SIZE)
        except self._would_block:
            return True
        self.buffer += data
        return bool(data)

    def makefile(self, mode: str) -> Channel:
        return self

    def flush(self) -> None:
        """Writes are not buffered."""

    def close(self) -> None:
        """A response closes its file when it is done, but the connection lives on until `disconnect`."""

    def disconnect(self) -> None:
        self.socket.close()
