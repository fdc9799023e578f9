"""One OAuth2 token for all workers.

A worker that has none asks the main process's cache. If that has none either, it has the worker fetch one, so that
the token request belongs to a step, as it does on threads.
"""

from __future__ import annotations

from itertools import count
from queue import SimpleQueue
from threading import Thread

from klaus.core.errors import StepError
from klaus.engine.pool.link import TOKEN
from klaus.net.client import TokenCache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable
    from typing import Any

    from klaus.engine.pool.link import Link

    # A token and the seconds for which to use it.
    Lease = tuple[str, float]

_WANTED, _FETCH, _GRANTED, _REFUSED = "wanted", "fetch", "granted", "refused"


class _Conversations:
    """Several threads talk over one link, each under a number of its own."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._inboxes: dict[int, SimpleQueue[tuple[str, Any]]] = {}
        self._has_ended = False

    def open(self, number: int) -> None:
        self._inboxes[number] = SimpleQueue()

    def close(self, number: int) -> None:
        del self._inboxes[number]

    def say(self, number: int, kind: str, value: object = None) -> None:
        self._link.send(TOKEN, number, kind, value)

    def listen(self, number: int) -> Lease | None:
        """A lease, or None when the other side wants one fetched."""
        if self._has_ended:
            raise StepError("interrupted")
        kind, value = self._inboxes[number].get()
        if kind == _REFUSED:
            raise StepError(value)
        lease: Lease | None = value
        return lease

    def answer(self, number: int, get: Callable[[], Lease]) -> None:
        try:
            self.say(number, _GRANTED, get())
        except StepError as error:
            self.say(number, _REFUSED, str(error))

    def deliver(self, number: int, kind: str, value: Any) -> None:
        if inbox := self._inboxes.get(number):
            inbox.put((kind, value))

    def end(self) -> None:
        """The other process is gone."""
        self._has_ended = True
        for number in list(self._inboxes):
            self.deliver(number, _REFUSED, "interrupted")


class BorrowedTokens(TokenCache):
    """A worker's cache."""

    def __init__(self, link: Link) -> None:
        super().__init__()
        self.conversations = _Conversations(link)
        self._numbers = count()

    def get(self, key: Hashable, fetch: Callable[[], Lease], seconds: float) -> str | None:
        return super().get(key, lambda: self._borrow(key, fetch, seconds), seconds)

    def _borrow(self, key: Hashable, fetch: Callable[[], Lease], seconds: float) -> Lease:
        talk, number = self.conversations, next(self._numbers)
        talk.open(number)
        try:
            talk.say(number, _WANTED, (key, seconds))
            while not (lease := talk.listen(number)):
                talk.answer(number, fetch)
            return lease
        finally:
            talk.close(number)


class TokenLender(_Conversations):
    """The main process's side, for one worker."""

    def __init__(self, link: Link, tokens: TokenCache) -> None:
        super().__init__(link)
        self._tokens = tokens

    def deliver(self, number: int, kind: str, value: Any) -> None:
        if kind != _WANTED:
            super().deliver(number, kind, value)
            return
        try:
            # The cache may wait for another worker's fetch, whose outcome the calling thread has to receive.
            Thread(target=self.answer, args=(number, lambda: self._lend(number, *value)), daemon=True).start()
        except RuntimeError:
            self.say(number, _REFUSED, "no thread could be started to get an OAuth2 token")

    def _lend(self, number: int, key: Hashable, seconds: float) -> Lease:
        def fetch_in_the_worker() -> Lease:
            self.say(number, _FETCH)
            lease = self.listen(number)
            assert lease
            return lease

        self.open(number)
        try:
            token = self._tokens.get(key, fetch_in_the_worker, seconds)
        finally:
            self.close(number)
        if token is None:
            raise StepError("timed out while waiting for an OAuth2 token that another step had asked for")
        return token, self._tokens.seconds_left(key)
