"""The arithmetic of a load test."""

import math
import random

import pytest

from klaus.app.load.figures import Figures
from klaus.app.load.measurements import MOST_CAUSES, MOST_POINTS, Measurements, StepMeasurements
from klaus.app.load.schedule import Schedule
from klaus.app.load.thresholds import Threshold


def figures_of(latencies, failed=0):
    figures = Figures()
    figures.add_latencies(latencies)
    figures.failed = failed
    return figures


@pytest.mark.parametrize("seed", range(5))
def test_percentiles_of_merged_parts_are_within_half_a_percent_of_the_exact_ones(seed):
    generator = random.Random(seed)
    latencies = [0.5 + generator.lognormvariate(3, 2) for _ in range(generator.choice([1, 7, 100, 5000]))]
    merged = Figures()
    for part in (latencies[::2], latencies[1::2]):
        merged.add(Figures.from_json(figures_of(part).to_json(1)))
    for percent in (50, 90, 95, 99, 99.9):
        exact = sorted(latencies)[math.ceil(round(len(latencies) * percent / 100, 6)) - 1]
        assert merged.percentile(percent) == pytest.approx(exact, rel=0.006)
    assert merged.percentile(100) == round(max(latencies), 3)


def test_an_hour_of_figures_takes_bounded_room_and_loses_no_request():
    measurements = Measurements()
    for second in range(3600):
        step = StepMeasurements()
        step.figures = figures_of([1 + second % 50], failed=1)
        step.add_failures(f"cause {second}", 1, {"name": "s"})
        measurements.add_step(("flow", "flow.yaml", "s"), step)
        measurements.add_moment(second * 1000, step.figures)
    points = measurements.timeline_to_json(3_600_000)["points"]
    [step] = measurements.steps_to_json(3600)
    assert (len(points) <= MOST_POINTS, len(step["failures"])) == (True, MOST_CAUSES + 1)
    assert sum(point["requests"] for point in points) == sum(each["count"] for each in step["failures"]) == 3600


@pytest.mark.parametrize("ramp", [0, 4, 10])
def test_the_iterations_of_a_rate_are_those_due_within_the_duration(ramp):
    schedule = Schedule(5, None, 10, 30, ramp)
    count = schedule.most_iterations
    assert count == 300 - 15 * ramp
    assert schedule.due(count - 1) < 10 <= schedule.due(count)
    assert [schedule.due(n) for n in range(count)] == sorted({schedule.due(n) for n in range(count)})


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("p50<51ms", True),
        ("p95 < 0.09s", False),
        ("p99.9>=99ms", True),
        ("max<=100ms", True),
        ("max<100ms", False),
        ("failed<2%", False),
        ("failed<=2%", True),
        ("failed<3", True),
        ("rps>=10", True),
        ("rps>10", False),
    ],
)
def test_a_threshold(text, holds):
    assert Threshold(text).judge(figures_of(list(range(1, 101)), failed=2), 10)["ok"] is holds


@pytest.mark.parametrize("text", ["p95<200", "p95=200ms", "failed<1ms", "rps>5%", "mean<1s", "p95", "p100<1s"])
def test_what_is_no_threshold(text):
    with pytest.raises(ValueError, match="a limit such as"):
        Threshold(text)
