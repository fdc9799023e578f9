"""An open WebSocket. websocket-client reads, checks, joins and writes the frames."""

from __future__ import annotations

from contextlib import suppress
from time import monotonic

from klaus.core.values import encode
from klaus.core.wire import Message
from klaus.net import limits
from klaus.net.failures import FAILURES, DeadlineError, ExchangeError
from klaus.net.streams.stream import MessageStream
from klaus.net.streams.websocket.library import ABNF, WebSocketException, continuous_frame, frame_buffer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.wire import Request
    from klaus.net.connect.channel import Channel

# For a pong or a Close to go out, and for the peer's Close to come back.
_COURTESY_SECONDS = 0.2
_MAX_CONTROL_BYTES = 125
_NORMAL_CLOSURE, _PROTOCOL_ERROR, _INVALID_PAYLOAD = (code.to_bytes(2, "big") for code in (1000, 1002, 1007))


class _Frames(frame_buffer):
    """Reads from the channel's buffer. It takes nothing until all of a part is there, so a deadline loses nothing."""

    def __init__(self, channel: Channel) -> None:
        super().__init__(int, skip_utf8_validation=True)
        self._channel = channel

    def recv_strict(self, bufsize: int) -> bytes:
        if len(self._channel.buffer) < bufsize:
            self._await(bufsize)
        return self._channel.take(bufsize)

    def _await(self, size: int) -> None:
        if size > limits.MESSAGE_BYTES:
            raise limits.too_large("a message", limits.MESSAGE_BYTES)
        while len(self._channel.buffer) < size:
            with suppress(ConnectionError):
                if self._channel.fill():
                    continue
            raise ExchangeError("closed abnormally (code 1006): the connection ended without a Close frame")


class WebSocketStream(MessageStream):
    def __init__(self, request: Request, channel: Channel, started: float) -> None:
        super().__init__(request, channel, started)
        self._frames = _Frames(self._channel)
        self._fragments = continuous_frame(fire_cont_frame=False, skip_utf8_validation=True)

    def send(self, text: str, deadline: float) -> None:
        """Once the peer has closed, the text is dropped: `receive` goes on to report that close."""
        if not self._is_over:
            try:
                self._write(ABNF.OPCODE_TEXT, encode(text), deadline)
            except OSError:
                self._read_to_the_end()
            except ExchangeError as error:
                self._fail(_as_stall(error))
        if self._fault:
            raise self._fault

    def close(self) -> None:
        if not self._is_over:
            # Hanging up on unread input would reset the connection, and the peer could lose our last messages.
            with suppress(*FAILURES, WebSocketException):
                self._write(ABNF.OPCODE_CLOSE, _NORMAL_CLOSURE, monotonic() + _COURTESY_SECONDS)
                while self._frames.recv_frame().opcode != ABNF.OPCODE_CLOSE:
                    self._channel.budget.next_wait()
        super().close()

    def _write(self, opcode: int, payload: bytes, deadline: float) -> None:
        self._channel.budget.deadline = deadline
        self._channel.budget.next_wait()
        self._channel.sendall(ABNF.create_frame(payload, opcode).format())

    def _read_to_the_end(self) -> None:
        while not self._is_over:
            if not self._advance():
                self._fail(ExchangeError("the server stopped reading"))

    def _read(self) -> None:
        try:
            frame = self._frames.recv_frame()
            if frame.mask_value:
                raise self._protest(_PROTOCOL_ERROR, "a masked frame")
            if frame.opcode < ABNF.OPCODE_CLOSE:
                self._on_data(frame)
            else:
                self._on_control(frame)
        except WebSocketException:
            raise self._protest(_PROTOCOL_ERROR, "an invalid frame") from None
        except UnicodeDecodeError:
            raise self._protest(_INVALID_PAYLOAD, "text that is not UTF-8") from None
        if not (self._ready or self._is_over):
            # Pings can arrive faster than they are answered, and then no read ever waits or looks at the clock.
            self._channel.budget.next_wait()

    def _protest(self, code: bytes, offence: str) -> ExchangeError:
        with suppress(ExchangeError):
            self._answer(ABNF.OPCODE_CLOSE, code)
        return ExchangeError(f"the server sent {offence}")

    def _on_data(self, frame: ABNF) -> None:
        fragments = self._fragments
        fragments.validate(frame)
        if not frame.fin:
            # Fragments are joined with +=, which stays linear on a bytearray.
            frame.data = bytearray(frame.data)  # type: ignore[arg-type, assignment]
        fragments.add(frame)
        if fragments.cont_data and len(fragments.cont_data[1]) > limits.MESSAGE_BYTES:
            raise limits.too_large("a message", limits.MESSAGE_BYTES)
        if frame.fin:
            opcode, whole = fragments.extract(frame)
            data = whole.data.decode() if opcode == ABNF.OPCODE_TEXT else bytes(whole.data)
            self._add([Message(data, self._now_ms())], len(whole.data))

    def _on_control(self, frame: ABNF) -> None:
        payload = bytes(frame.data)  # type: ignore[arg-type]
        if len(payload) > _MAX_CONTROL_BYTES or not frame.fin:
            raise WebSocketException
        if frame.opcode == ABNF.OPCODE_PING:
            self._answer(ABNF.OPCODE_PONG, payload)
        elif frame.opcode == ABNF.OPCODE_CLOSE:
            self._peer_close = (int.from_bytes(payload[:2], "big") if payload else 1005, payload[2:].decode())
            with suppress(ExchangeError):
                self._answer(ABNF.OPCODE_CLOSE, payload[:2])
            super().close()

    def _answer(self, opcode: int, payload: bytes) -> None:
        deadline = self._channel.budget.deadline
        try:
            self._write(opcode, payload, max(deadline, monotonic() + _COURTESY_SECONDS))
        except DeadlineError as error:
            raise _as_stall(error) from None
        except OSError:
            # The peer is gone, and what it sent before that is still to be read.
            pass
        self._channel.budget.deadline = deadline


def _as_stall(error: ExchangeError) -> ExchangeError:
    """A write that meets its deadline leaves half a frame behind, so unlike a read it ends the stream."""
    return ExchangeError("timed out while sending") if isinstance(error, DeadlineError) else error
