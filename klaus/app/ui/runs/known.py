"""What the page is told of a run, whether this server started it or history holds it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from klaus.core.results import ERROR, FAILED, PASSED, SKIPPED
from klaus.core.values import to_wire_text, without_empty
from klaus.report.findings import overview, sections
from klaus.store.history.record import INCOMPLETE, working_folder
from klaus.store.history.tally import UNFINISHED

if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.values import JsonObject
    from klaus.store.history.tally import FlowFigures

_SHOWN = ("runId", "startedAt", "label", "source", "replayed", "data", "tag", "chosenEnv", "planned", "until")


class KnownRun:
    """`about`, `outcome` and `figures` are the three lines of a run's record, or what is known of them so far."""

    about: JsonObject

    def outcome(self) -> JsonObject:
        raise NotImplementedError

    def figures(self) -> JsonObject:
        raise NotImplementedError

    def follow(self) -> Iterator[JsonObject]:
        """From the start, in batches of new steps. The last one has the `outcome`."""
        raise NotImplementedError

    def flows(self) -> list[FlowFigures]:
        return list(self.figures().get("flows", ()))

    def summary(self) -> JsonObject:
        about = self.about
        flows = about.get("flows", ())
        is_from_page, is_from_here = about.get("source") == "ui", about.get("folder") == working_folder()
        derived = {
            "name": flows[0][1] if len(flows) == 1 else None,
            # A rerun takes only some rows of its data file.
            "rows": about.get("rowsRun") or about.get("rows"),
            "plannedFlows": len(flows),
            "environments": list(dict.fromkeys(environment for _, _, environment in flows if environment)),
            "leftOutCount": len(about.get("leftOut", ())),
            "canRunAgain": is_from_here and is_from_page,
            # A run from a terminal may have had variables and options that its record does not hold.
            "canRerunFailed": is_from_here and (is_from_page or about.get("repeatable", False)),
        }
        if about.get("source") in ("load", "fuzz"):
            derived["overview"] = overview(*self._findings())
        return {**without_empty({**{name: about.get(name) for name in _SHOWN}, **derived}), **self.outcome()}

    def _findings(self) -> tuple[JsonObject | None, JsonObject | None]:
        figures = self.figures()
        return figures.get("load"), figures.get("fuzz")

    def opening(self) -> JsonObject:
        """The first batch."""
        faults = {name: self.about.get(name, []) for name in ("leftOut", "problems")}
        return {"run": self.summary(), "steps": [], **faults}

    def closing(self) -> JsonObject:
        """The last batch, with what only the end of a run tells."""
        summary, flows = (
            self.summary(),
            [_rows_of(flow) for flow in self.flows() if flow["values"] or flow["notStarted"]],
        )
        ended = {"flows": flows, "sections": sections(*self._findings()), "outcome": {"status": summary["status"]}}
        return {"run": summary, "steps": [], **ended}


def _rows_of(flow: FlowFigures) -> JsonObject:
    values = {
        row: [(name, to_wire_text(value)) for name, value in each.items()] for row, each in flow["values"].items()
    }
    return {"file": flow["file"], "name": flow["name"], "values": values, "notStarted": flow["notStarted"]}


def status_of_flows(flows: list[FlowFigures], run_status: str) -> str:
    """Of a part of a run. What the other flows did plays no part in it."""
    statuses = {status for flow in flows for status in flow["rows"]}
    for status in (ERROR, FAILED):
        if status in statuses:
            return status
    if UNFINISHED in statuses and run_status not in (PASSED, FAILED, ERROR, INCOMPLETE):
        return run_status
    return PASSED if PASSED in statuses and UNFINISHED not in statuses else SKIPPED
