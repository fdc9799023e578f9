"""The OAuth2 tokens of one run."""

from __future__ import annotations

from _thread import TIMEOUT_MAX, allocate_lock
from time import monotonic

from klaus.core.errors import StepError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable


class _Slot:
    def __init__(self) -> None:
        self.lock = allocate_lock()
        self.token = ""
        self.renew_at = float("-inf")
        self.failure: StepError | None = None


class TokenCache:
    def __init__(self) -> None:
        self._slots: dict[Hashable, _Slot] = {}

    def get(self, key: Hashable, fetch: Callable[[], tuple[str, float]], seconds: float) -> str | None:
        """One thread fetches a token and its lifetime in seconds. The others share that token, or that failure.

        None when another thread's fetch takes longer than `seconds`.
        """
        slot = self._slots.setdefault(key, _Slot())
        earlier_failure = slot.failure
        if not slot.lock.acquire(timeout=min(max(seconds, 0), TIMEOUT_MAX)):
            return None
        try:
            if monotonic() >= slot.renew_at:
                if slot.failure is not earlier_failure:
                    raise StepError(str(slot.failure))
                _renew(slot, fetch)
            return slot.token
        finally:
            slot.lock.release()

    def seconds_left(self, key: Hashable) -> float:
        """For how much longer to use the token that `get` last gave for this key."""
        return self._slots[key].renew_at - monotonic()


def _renew(slot: _Slot, fetch: Callable[[], tuple[str, float]]) -> None:
    asked_at = monotonic()
    try:
        slot.token, lifetime = fetch()
    except StepError as error:
        slot.failure = error
        raise
    slot.renew_at = asked_at + lifetime
