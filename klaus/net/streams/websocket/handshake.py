"""The opening handshake of a WebSocket (RFC 6455, section 4.1).

It travels like any other request, so deadlines, TLS, proxies and header checks apply to it. websocket-client's own
would keep cookies for the whole process and quote the server's headers in its errors.
"""

from __future__ import annotations

import hashlib
import os

from klaus.core.values import base64_text
from klaus.net.failures import ExchangeError
from klaus.net.http.head import has_token, lower_token

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.wire import Request
    from klaus.net.http.reply_head import ReplyHead

_KEY_SUFFIX = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


class Handshake:
    def __init__(self, request: Request) -> None:
        self._key = base64_text(os.urandom(16))
        offered = request.header("sec-websocket-protocol") or ""
        self._subprotocols = list(dict.fromkeys(request.subprotocols or offered.replace(",", " ").split()))
        if not all(map(lower_token, self._subprotocols)):
            raise ExchangeError("a subprotocol's name must be an HTTP token")
        own = {
            "connection": "Upgrade",
            "upgrade": "websocket",
            "sec-websocket-version": "13",
            "sec-websocket-key": self._key,
            "sec-websocket-extensions": "",
            "sec-websocket-protocol": ", ".join(self._subprotocols),
        }
        self.request = request.copy()
        self.request.headers = {name: value for name, value in request.headers.items() if name.lower() not in own}
        self.request.headers.update((name, value) for name, value in own.items() if value)

    def verify(self, reply: ReplyHead) -> None:
        fields = reply.fields
        if reply.status != 101:
            raise ExchangeError(f"the handshake was refused with status {reply.status}")
        if fields.get("upgrade", "").lower() != "websocket" or not has_token(fields.get("connection", ""), "upgrade"):
            raise ExchangeError("the server switched to something other than WebSocket")
        proof = base64_text(hashlib.sha1((self._key + _KEY_SUFFIX).encode(), usedforsecurity=False).digest())
        if fields.get("sec-websocket-accept") != proof:
            raise ExchangeError("the server's Sec-WebSocket-Accept does not match the key")
        if fields.get("sec-websocket-extensions"):
            raise ExchangeError("the server chose a WebSocket extension, and none is supported")
        if fields.get("sec-websocket-protocol", "") not in ("", *self._subprotocols):
            raise ExchangeError("the server chose a subprotocol that was not offered")
