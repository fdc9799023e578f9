"""The large part of a step's result: a body, or the items of a stream. It is masked where it lies."""

from __future__ import annotations

from klaus.core.values import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container

    from klaus.core.wire import Response
    from klaus.secrets.masking import Secrets
    from klaus.secrets.readers import Place

# From this length on, a part stays a piece of its own, and is not copied along with the text around it.
SHORTEST_BULK = 2000
# JSON text holds no raw NUL, so one can mark where that piece belongs.
MARK = "\0"


class Bulk:
    """`text` is JSON."""

    __slots__ = ("_content", "_is_json_body", "_places", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        self._is_json_body = False
        # The text in UTF-8, where the bytes that came are just that.
        self._content = b""
        self._places: list[Place] = []

    @staticmethod
    def of_json_body(response: Response) -> Bulk:
        bulk = Bulk(response.text)
        bulk._is_json_body = True
        if response.charset == "utf-8" and "\ufffd" not in bulk.text and response.content[:1] in b"[{":
            bulk._content = response.content
        return bulk

    def teach(self, secrets: Secrets) -> None:
        """This comes first, since what it holds in a credential's place may recur in the text around it."""
        self._places = secrets.learn(self.text)

    def mask(self, secrets: Secrets, own_keys: Container[str]) -> None:
        """Every key of a JSON body is the server's, however it is spelt."""
        masked = secrets.mask_json(self.text, own_keys=() if self._is_json_body else own_keys, places=self._places)
        if masked is not self.text:
            self.text, self._content = masked, b""

    def content(self) -> bytes:
        """On one line, in UTF-8. `replace` copies nothing where there is nothing to replace."""
        return (self._content or encode(self.text)).replace(b"\n", b" ").replace(b"\r", b" ")
