"""The pipe between the main process and a worker."""

from __future__ import annotations

from threading import Lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from multiprocessing.connection import Connection
    from typing import Any

# From a worker: it has the plan; a batch of results; it has finished, with its tallies; it has met an internal error.
READY, RESULTS, DONE, CRASHED = "ready", "results", "done", "crashed"
# To a worker: start this task; this many cancellations have been asked for.
GO, CANCEL = "go", "cancel"
# Both ways: a part of a conversation about an OAuth2 token (see tokens.py).
TOKEN = "token"
# What reading gives once the other process is gone.
GONE = "gone"


class Link:
    """Any thread may send, and one receives. A message is a kind, followed by its values."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._sending = Lock()

    def send(self, *message: object) -> None:
        try:
            with self._sending:
                self.connection.send(message)
        except OSError:
            pass  # The other process is gone, as the receiving thread finds out.

    def receive(self) -> tuple[Any, ...]:
        try:
            message: tuple[Any, ...] = self.connection.recv()
        except (EOFError, OSError):
            return (GONE,)
        return message
