"""The parts of websocket-client that klaus builds on: its frames, without its own sockets, proxies and logging."""

from __future__ import annotations

from klaus.core.lean_import import empty_package, import_with

TYPE_CHECKING = False
if TYPE_CHECKING:
    from websocket import ABNF, WebSocketException, continuous_frame, frame_buffer
else:
    _frames, _exceptions = import_with(
        ["websocket._abnf", "websocket._exceptions"], {"websocket": empty_package("websocket")}
    )
    ABNF, continuous_frame, frame_buffer = _frames.ABNF, _frames.continuous_frame, _frames.frame_buffer
    WebSocketException = _exceptions.WebSocketException

__all__ = ["ABNF", "WebSocketException", "continuous_frame", "frame_buffer"]
