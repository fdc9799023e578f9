"""What a load test has measured, per step and over time. Its size is bounded, however long the test runs."""

from __future__ import annotations

from collections import Counter, defaultdict

from klaus.app.load.figures import Figures

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.values import JsonObject

    # A flow's name and file, and a step's name.
    StepKey = tuple[str, str, str]

MOST_STEPS = 1000
MOST_CAUSES = 10
MOST_POINTS = 240
OTHER_STEPS = ("", "", "(other steps)")
OTHER_CAUSES = "(other causes)"
SHORTEST_INTERVAL_MS = 250


class StepMeasurements:
    def __init__(self) -> None:
        self.figures = Figures()
        # Requests that passed or failed only after more than one attempt.
        self.retried = 0
        self.causes: Counter[str] = Counter()
        self.examples: dict[str, JsonObject] = {}

    def add_failures(self, cause: str, count: int, example: JsonObject | None) -> None:
        if cause not in self.causes and len(self.causes) >= MOST_CAUSES:
            cause = OTHER_CAUSES
        self.causes[cause] += count
        if example:
            self.examples.setdefault(cause, example)

    def add(self, other: StepMeasurements) -> None:
        self.figures.add(other.figures)
        self.retried += other.retried
        for cause, count in other.causes.items():
            self.add_failures(cause, count, other.examples.get(cause))

    def to_json(self, seconds: float) -> JsonObject:
        failures = [
            {"cause": cause, "count": count, "example": self.examples.get(cause)}
            for cause, count in self.causes.most_common()
        ]
        return {**self.figures.to_json(seconds), "retried": self.retried, "failures": failures}

    @staticmethod
    def from_json(stored: JsonObject) -> StepMeasurements:
        step = StepMeasurements()
        step.figures, step.retried = Figures.from_json(stored), int(stored["retried"])
        for failure in stored["failures"]:
            step.add_failures(failure["cause"], int(failure["count"]), failure["example"])
        return step


class Measurements:
    def __init__(self) -> None:
        self.steps: dict[StepKey, StepMeasurements] = {}
        self.total = Figures()
        self._interval_ms = SHORTEST_INTERVAL_MS
        self._intervals: defaultdict[int, Figures] = defaultdict(Figures)

    def add_step(self, key: StepKey, step: StepMeasurements) -> None:
        if key not in self.steps and len(self.steps) >= MOST_STEPS:
            key = OTHER_STEPS
        self.steps.setdefault(key, StepMeasurements()).add(step)
        self.total.add(step.figures)

    def add_moment(self, at_ms: float, figures: Figures, least_interval_ms: int = 0) -> None:
        """The intervals double in length whenever there would be too many."""
        while at_ms >= MOST_POINTS * self._interval_ms or self._interval_ms < least_interval_ms:
            shorter, self._intervals = self._intervals, defaultdict(Figures)
            self._interval_ms *= 2
            for number, each in shorter.items():
                self._intervals[number // 2].add(each)
        self._intervals[int(max(at_ms, 0) // self._interval_ms)].add(figures)

    def steps_to_json(self, seconds: float) -> list[JsonObject]:
        """Each flow's steps stay together, though its users ran side by side with those of other flows."""
        return [
            {"flow": flow, "file": file, "step": name, **step.to_json(seconds)}
            for (flow, file, name), step in sorted(self.steps.items(), key=lambda each: (not each[0][1], each[0][1]))
        ]

    def timeline_to_json(self, duration_ms: float) -> JsonObject:
        """The last point takes in what is left over, since a sliver of an interval would show a wild rate."""
        interval = self._interval_ms
        points = [Figures() for _ in range(min(MOST_POINTS, max(1, round(duration_ms / interval))))]
        for number, figures in self._intervals.items():
            points[min(number, len(points) - 1)].add(figures)
        lengths = [*[interval] * (len(points) - 1), duration_ms - interval * (len(points) - 1)]
        return {
            "intervalMs": interval,
            "points": [
                {"atMs": number * interval, **figures.to_json(length / 1000)}
                for number, (figures, length) in enumerate(zip(points, lengths))
            ],
        }
