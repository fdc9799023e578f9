"""Limits that a load test has to keep, such as `p95<200ms`, `failed<1%` or `checkout:rps>=50`."""

from __future__ import annotations

import operator
import re

from klaus.app.load.figures import Figures
from klaus.core.errors import UsageError, did_you_mean

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from klaus.app.load.measurements import Measurements
    from klaus.core.values import JsonObject
    from klaus.engine.plan import Plan

_FORM = re.compile(
    r"(?:(?P<step>.+):)?\s*(?P<metric>p[0-9]{1,2}(?:\.[0-9]+)?|max|failed|rps)\s*(?P<sign>[<>]=?)\s*"
    r"(?P<limit>[0-9]{1,12}(?:\.[0-9]+)?)\s*(?P<unit>ms|s|%|)"
)
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_UNITS = {"failed": ("%", ""), "rps": ("",)}
_LATENCY_UNITS = ("ms", "s")
_NO_FAILURES = "failed<=0"


class Threshold:
    """Raises ValueError with what it expected."""

    def __init__(self, text: str) -> None:
        parts = _FORM.fullmatch(text.strip())
        if not parts or parts["unit"] not in _UNITS.get(parts["metric"], _LATENCY_UNITS):
            raise ValueError(f"a limit such as 'p95<200ms', 'max<2s', 'failed<1%' or 'STEP:rps>=50', not \"{text}\"")
        self.text = parts[0]
        self.step = parts["step"] and parts["step"].strip()
        self.metric = parts["metric"]
        self._holds = _COMPARISONS[parts["sign"]]
        self._limit = float(parts["limit"]) * (1000 if parts["unit"] == "s" else 1)
        self._unit = "ms" if parts["unit"] == "s" else parts["unit"]

    def judge(self, figures: Figures, seconds: float) -> JsonObject:
        """A threshold with nothing to measure is missed."""
        actual = self._measure(figures, seconds) if figures.requests else None
        if actual is None:
            return {"threshold": self.text, "ok": False, "actual": None, "message": "no request was measured"}
        shown = actual if isinstance(actual, int) else float(f"{actual:.4g}")
        message = f"{self.metric} was {shown:.12g}{self._unit}"
        return {"threshold": self.text, "ok": self._holds(actual, self._limit), "actual": shown, "message": message}

    def _measure(self, figures: Figures, seconds: float) -> float | None:
        if self.metric == "failed":
            return 100 * figures.failed / figures.requests if self._unit else figures.failed
        if self.metric == "rps":
            return figures.requests / seconds if seconds else None
        return figures.percentile(100 if self.metric == "max" else float(self.metric[1:]))


def refuse_unknown_steps(thresholds: Sequence[Threshold], plan: Plan) -> None:
    """A misspelt name must not come to light only at the end of an hour. A nested step is `outer/inner`."""
    names = {step.name for target in plan.targets for step in target.flow.all_steps()}
    if any("{{" in name for name in names):
        return
    for threshold in thresholds:
        if threshold.step and not any(f"/{threshold.step}".endswith(f"/{name}") for name in names):
            raise UsageError(f'--threshold: there is no step "{threshold.step}"{did_you_mean(threshold.step, names)}')


def judge(thresholds: Sequence[Threshold], measurements: Measurements, seconds: float) -> list[JsonObject]:
    """Any failure that no threshold on failures covers is one too many."""
    by_step: dict[str | None, Figures] = {None: measurements.total}
    for (_, _, name), step in measurements.steps.items():
        by_step.setdefault(name, Figures()).add(step.figures)
    verdicts = [threshold.judge(by_step.get(threshold.step, Figures()), seconds) for threshold in thresholds]
    covered = {threshold.step for threshold in thresholds if threshold.metric == "failed"}
    if None not in covered:
        others = Figures()
        others.requests = measurements.total.requests
        others.failed = sum(figures.failed for name, figures in by_step.items() if name and name not in covered)
        verdicts.append({**Threshold(_NO_FAILURES).judge(others, seconds), "implied": True})
    return verdicts
