"""A counter on the terminal, for a long run whose output goes elsewhere."""

from __future__ import annotations

import time

from klaus.core.results import ERROR, FAILED, Listener
from klaus.report.escape import plural

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from klaus.core.results import FlowResult, StepResult

_QUIET_SECONDS = 1.0
_REFRESH_SECONDS = 0.2
_CLEAR_LINE = "\r\x1b[K"


class Progress(Listener):
    is_watched = False

    def __init__(self, write: Callable[[str], None]) -> None:
        self._write = write
        self._due = time.monotonic() + _QUIET_SECONDS
        self._steps = self._failures = 0
        self._is_shown = False

    def step_finished(self, flow: FlowResult, step: StepResult) -> None:
        self._steps += 1
        self._failures += step.status in (FAILED, ERROR)
        self.show(f"{plural(self._steps, 'step')} done, {self._failures} failed")

    def show(self, text: str) -> None:
        """Not in the first second, so that a short run shows nothing, and then a few times a second."""
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + _REFRESH_SECONDS
            self._is_shown = True
            self._write(_CLEAR_LINE + text)

    def clear(self) -> None:
        if self._is_shown:
            self._is_shown = False
            self._write(_CLEAR_LINE)
