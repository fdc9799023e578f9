"""Which flows run, with which environment and row, in which order."""

from __future__ import annotations

import os
from itertools import chain, count, islice, repeat

from klaus.flow.format.context import References
from klaus.flow.secret_sources import spread_secrets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, Iterator, Sequence

    from klaus.core.values import JsonObject
    from klaus.flow.environment import Environment
    from klaus.flow.model import Flow
    from klaus.lang.template import Placeholder

    # A target, its row's number (None without --data) and the row.
    Entry = tuple["Target", "int | None", JsonObject]


class Target:
    """A flow in an environment. `columns` are the names that any row of the run gives."""

    def __init__(self, flow: Flow, environment: Environment, columns: set[str]) -> None:
        self.columns = columns
        self.flow = flow
        self.environment = environment
        self.needs: list[Target] = []
        self.references = References()
        self.secret_variables: Sequence[Placeholder] = ()
        self.add_references(flow.references)

    def add_references(self, references: References) -> None:
        self.references.update(references)
        self.references.update(self.environment.references)
        if self.references.secrets:
            spread_secrets(self.references, [self.environment.variables, self.flow.vars])
            self.secret_variables = list(self.references.secrets.values())


class Plan:
    """`environment_of` gives a flow's environment; its second argument is that of the flow that needs it.

    `only` narrows the plan to some units, each a flow's absolute path and its row's number, and what they need.
    """

    def __init__(
        self,
        flows: Sequence[Flow],
        environment_of: Callable[[Flow, Environment | None], Environment],
        rows: Sequence[JsonObject] | None = None,
        shard: tuple[int, int] = (1, 1),
        only: Container[tuple[str, int | None]] | None = None,
    ) -> None:
        self._only = only
        self._environment_of = environment_of
        self._targets: dict[tuple[Flow, Environment], Target] = {}
        self._rows = rows
        self.columns: set[str] = set().union(*rows or ())
        self._shard = shard
        self._listed = [self._target(flow, None) for flow in flows]
        self.needed = {needed for target in self._targets.values() for needed in target.needs}
        self._share_secrets()

    @property
    def targets(self) -> list[Target]:
        return list(self._targets.values())

    def outline(self) -> object:
        """Enough to tell whether another process, which read the files later, has the same units and steps."""
        flows = [(target.flow.file, [step.name for step in target.flow.steps]) for target in self._targets.values()]
        return flows, len(self._listed), len(self._rows or ())

    def _target(self, flow: Flow, dependant: Target | None) -> Target:
        environment = self._environment_of(flow, dependant.environment if dependant else None)
        if (flow, environment) not in self._targets:
            target = self._targets[flow, environment] = Target(flow, environment, self.columns)
            target.needs = [self._target(needed, target) for needed in flow.needs]
        return self._targets[flow, environment]

    def _share_secrets(self) -> None:
        """What a dependant puts in a credential's place is secret from the moment the needed flow captures it."""
        for target in self.targets:
            pending, seen = list(target.needs), set()
            while pending:
                if (needed := pending.pop()) not in seen:
                    seen.add(needed)
                    needed.add_references(target.references)
                    pending += needed.needs

    def runs_as_needed(self, entry: Entry) -> bool:
        """Without rows, that includes a flow that is both listed and needed, as in a folder's run."""
        return entry[1] is None and entry[0] in self.needed

    def entries(self) -> Iterator[Entry]:
        """Rows outside and flows inside. A needed flow comes once, without a row, before the first that needs it."""
        return self._with_needed_flows() if self.needed else self._units()

    def _with_needed_flows(self) -> Iterator[Entry]:
        started: set[Target] = set()

        def with_needs(target: Target) -> Iterator[Entry]:
            for needed in target.needs:
                if needed not in started:
                    started.add(needed)
                    yield from with_needs(needed)
                    yield needed, None, {}

        for entry in self._units():
            target = entry[0]
            if self.runs_as_needed(entry):
                if target in started:
                    continue
                started.add(target)
            if target.needs:
                yield from with_needs(target)
            yield entry

    def _units(self) -> Iterator[Entry]:
        """This shard's share of the listed flows."""
        units: Iterator[Entry] = ((target, None, {}) for target in self._listed)
        if self._rows:
            of_each_flow = (zip(repeat(target), count(1), self._rows) for target in self._listed)
            units = chain.from_iterable(zip(*of_each_flow))
        if (only := self._only) is not None:
            paths = {target: os.path.abspath(target.flow.file) for target in self._listed}
            units = (unit for unit in units if (paths[unit[0]], unit[1]) in only)
        index, shards = self._shard
        return islice(units, index - 1, None, shards)
