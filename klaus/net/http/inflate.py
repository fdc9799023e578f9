"""gzip and deflate, decoded in small pieces so that a bomb meets the size limit before it fills the memory."""

from __future__ import annotations

import zlib

from klaus.net.failures import ExchangeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_PIECE_BYTES = 1 << 18


class Inflater:
    def __init__(self, coding: str) -> None:
        self._coding = coding
        self._state: zlib._Decompress | None = None

    def inflate(self, data: bytes, is_last: bool) -> Iterator[bytes]:
        try:
            yield from self._inflate(data)
        except zlib.error:
            raise ExchangeError(f"the response body is not valid {self._coding}") from None
        if is_last and self._state and not self._state.eof:
            raise ExchangeError(f"the response body was cut off in its {self._coding} data")

    def _inflate(self, data: bytes) -> Iterator[bytes]:
        piece = b""
        while data or len(piece) == _PIECE_BYTES:
            if self._state is None or self._state.eof:
                # gzip may have several members, and zeros after the last.
                if not (data := data.lstrip(b"\0") if self._state else data):
                    return
                self._state = zlib.decompressobj(self._window_bits(data[0]))
            piece = self._state.decompress(data, _PIECE_BYTES)
            data = self._state.unused_data if self._state.eof else self._state.unconsumed_tail
            yield piece

    def _window_bits(self, first_byte: int) -> int:
        if self._coding != "deflate":
            return 16 + zlib.MAX_WBITS
        # Some servers leave out the zlib wrapper that the standard asks for.
        return zlib.MAX_WBITS if first_byte & 0x0F == zlib.DEFLATED else -zlib.MAX_WBITS
