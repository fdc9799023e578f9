"""How many users there are, when each starts, and when each iteration is due. Times are seconds from the start."""

from __future__ import annotations

import math

MAX_USERS = 1000
_UNLIMITED = 1 << 62


class Schedule:
    """An iteration is one run of one flow. Without a `rate`, a user starts the next as soon as one ends."""

    def __init__(
        self,
        users: int,
        iterations: int | None = None,
        duration: float = math.inf,
        rate: float | None = None,
        ramp: float = 0,
    ) -> None:
        self.users = users
        self.iterations = iterations
        self.duration = duration
        self.rate = rate
        self.ramp = ramp

    @property
    def most_iterations(self) -> int:
        most = self.iterations or _UNLIMITED
        if not self.rate or self.duration == math.inf:
            return most
        rising = min(self.ramp, self.duration)
        during_ramp = self.rate * rising**2 / (2 * self.ramp) if rising else 0
        return min(most, math.ceil(round(during_ramp + self.rate * (self.duration - rising), 6)))

    def due(self, iteration: int) -> float:
        """The rate rises evenly from nothing over the ramp."""
        assert self.rate
        if iteration < self.rate * self.ramp / 2:
            return math.sqrt(2 * iteration * self.ramp / self.rate)
        return iteration / self.rate + self.ramp / 2

    def start_of(self, user: int) -> float:
        return 0 if self.rate else self.ramp * user / self.users

    def users_at(self, moment: float) -> int:
        if self.rate or moment >= self.ramp:
            return self.users
        return 1 + int(self.users * moment / self.ramp)
