"""Whose lines are whose. A unit is one run of a flow, with its environment and its row of data."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from klaus.core.values import JsonObject
    from klaus.flow.project import Project


class UnitId(NamedTuple):
    """The fields are those of a line. Files are named from the project's root."""

    flow: str
    env: str = ""
    data: str = ""
    iteration: int = 0
    # How often the same unit has run before in the same run.
    repeat: int = 0

    @staticmethod
    def of(entry: JsonObject) -> UnitId:
        field = entry.get
        return UnitId(field("flow", ""), field("env", ""), field("data", ""), field("iteration", 0), field("repeat", 0))


# The unit of the requests for an OpenAPI document.
DOCUMENTS = UnitId("(openapi)")


class UnitIds:
    def __init__(self, project: Project, data_file: str | None) -> None:
        # Naming a file resolves its links, which is too slow to do for every row.
        self._name_of = cache(lambda file: file and project.name_of(file))
        self._data_file = data_file or ""
        self._runs: dict[UnitId, int] = {}

    def next(self, file: str, environment_file: str, iteration: int | None) -> UnitId:
        data = self._name_of(self._data_file) if iteration else ""
        first = UnitId(self._name_of(file), self._name_of(environment_file), data, iteration or 0)
        repeat = self._runs[first] = self._runs.get(first, -1) + 1
        return first._replace(repeat=repeat) if repeat else first
