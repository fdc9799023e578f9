"""Counts and latencies, in memory that does not grow with their number and in a form that can be added up."""

from __future__ import annotations

import math
from collections import Counter

from klaus.core.values import plain_number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.values import JsonObject

PERCENTILES = (50, 90, 95, 99)
# Bucket N holds the latencies from e^(N/100) microseconds up to the next, so its middle is within 0.5% of each.
_BUCKETS_PER_E = 100


class Figures:
    def __init__(self) -> None:
        self.requests = 0
        self.failed = 0
        self.max_ms = 0.0
        self._buckets: Counter[int] = Counter()

    def add_latencies(self, latencies_ms: list[float]) -> None:
        self.requests += len(latencies_ms)
        self.max_ms = max([self.max_ms, *latencies_ms])
        log = math.log
        self._buckets.update([int(log(each * 1000) * _BUCKETS_PER_E) if each > 0.001 else 0 for each in latencies_ms])

    def add(self, other: Figures) -> None:
        self.requests += other.requests
        self.failed += other.failed
        self.max_ms = max(self.max_ms, other.max_ms)
        self._buckets.update(other._buckets)

    def percentile(self, percent: float) -> float | None:
        """The least latency, in milliseconds, that so many percent of the requests did not exceed."""
        left = math.ceil(round(sum(self._buckets.values()) * percent / 100, 6))
        buckets = sorted(self._buckets.items())
        for bucket, count in buckets:
            left -= count
            if left <= 0:
                middle = math.exp((bucket + 0.5) / _BUCKETS_PER_E) / 1000
                return round(self.max_ms if percent == 100 else min(middle, self.max_ms), 3)
        return None

    def to_json(self, seconds: float) -> JsonObject:
        return {
            "requests": self.requests,
            "failed": self.failed,
            "perSecond": round(self.requests / seconds, 2) if seconds else 0,
            **{f"p{percent}Ms": self.percentile(percent) for percent in PERCENTILES},
            "maxMs": self.percentile(100),
            "histogram": [number for pair in sorted(self._buckets.items()) for number in pair],
        }

    @staticmethod
    def from_json(stored: JsonObject) -> Figures:
        figures = Figures()
        figures.requests, figures.failed = int(stored["requests"]), int(stored["failed"])
        figures.max_ms = float(plain_number(stored["maxMs"] or 0))
        numbers = list(map(int, stored["histogram"]))
        figures._buckets.update(dict(zip(numbers[::2], numbers[1::2])))
        return figures
