"""What all streams share: messages come out in order, and only then the end or the fault."""

from __future__ import annotations

from collections import deque
from time import monotonic, perf_counter

from klaus.net import limits
from klaus.net.failures import FAILURES, DeadlineError, ExchangeError, step_error
from klaus.net.threads import start_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from klaus.core.errors import StepError
    from klaus.core.wire import Message, Request
    from klaus.net.connect.channel import Channel

# How soon the background reader notices that it is no longer wanted.
_SLICE_SECONDS = 0.01


class MessageStream:
    def __init__(self, request: Request, channel: Channel, started: float) -> None:
        self.ended = False
        self.cut_off = False
        self.close_frame: tuple[int, str] | None = None
        self._request = request
        self._channel = channel
        self._started = started - request.spent_ms / 1000
        self._ready: deque[Message] = deque()
        self._is_over = False
        self._peer_close: tuple[int, str] | None = None
        self._fault: StepError | None = None
        self._bytes = 0
        self._messages = 0

    def receive(self, deadline: float) -> Message | None:
        if not self._ready:
            self._channel.budget.deadline = deadline
            while not (self._ready or self._is_over):
                if not self._advance():
                    return None
        if self._ready:
            return self._ready.popleft()
        if self._fault:
            raise self._fault
        self.ended, self.close_frame = True, self._peer_close
        return None

    def meanwhile(self, action: Callable[[], None]) -> None:
        """A server may block on, or drop, a client that stops reading or does not answer its pings."""
        is_wanted = True

        def read_on() -> None:
            while is_wanted and not self._is_over:
                self._channel.budget.deadline = monotonic() + _SLICE_SECONDS
                self._advance()

        reader = start_thread(read_on)
        try:
            action()
        finally:
            is_wanted = False
            reader.join()

    def close(self) -> None:
        self._is_over = True
        self._channel.disconnect()

    def _advance(self) -> bool:
        """False at the deadline."""
        try:
            self._read()
        except DeadlineError:
            return False
        except FAILURES as error:
            self._fail(error)
        return True

    def _read(self) -> None:
        """Waits for input once, and hands what it completes to `_add`."""
        raise NotImplementedError

    def _add(self, messages: list[Message], size: int) -> None:
        self._bytes += size
        self._messages += len(messages)
        if self._bytes > limits.STREAM_BYTES:
            raise limits.too_large("the stream", limits.STREAM_BYTES)
        if self._messages > limits.STREAM_MESSAGES:
            raise ExchangeError(f"the stream has more than the limit of {limits.STREAM_MESSAGES:,} messages")
        self._ready.extend(messages)

    def _fail(self, error: Exception) -> StepError:
        self._fault = step_error(self._request, error)
        self._is_over = True
        self._channel.disconnect()
        return self._fault

    def _now_ms(self) -> float:
        return (perf_counter() - self._started) * 1000
