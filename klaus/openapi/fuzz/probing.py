"""Sends an operation its changed inputs: one change at a time, then in twos and threes, then at random."""

from __future__ import annotations

from itertools import combinations, islice, product
from typing import TYPE_CHECKING

from klaus.core.values import MISSING
from klaus.openapi.fuzz.changes import Changes
from klaus.openapi.fuzz.edges import AWKWARD, BROKEN, EDGE, ORDINARY
from klaus.openapi.fuzz.life_cycle import check_created
from klaus.openapi.fuzz.parts import part_name
from klaus.openapi.fuzz.read_back import ReadBack
from klaus.openapi.fuzz.session import has_json
from klaus.openapi.operations import text_violations
from klaus.openapi.resources.calls import Call, needs_in, part_at, with_part
from klaus.openapi.resources.resource import shape_of
from klaus.openapi.wire_forms import parameter_text

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from random import Random

    from klaus.core.values import Json
    from klaus.openapi.fuzz.changes import Change
    from klaus.openapi.fuzz.session import FuzzSession
    from klaus.openapi.fuzz.state import State
    from klaus.openapi.operations import Operation
    from klaus.openapi.resources.calls import ApiRecord, Trail

# Fewer than a page of most lists, so that the list which is read after a round shows all of its records.
_ROUND = 16
MAX_SINGLE_CHANGES = 800
MAX_PAIRED = 60
MAX_TRIPLED = 60
MAX_RANDOM = 30
_MOST_HANGS = 2
_MOST_OBSERVERS = 4


class Prober:
    """For one operation. Each call of `round` sends its next few probes, so that a budget is shared out evenly."""

    def __init__(self, state: State, operation: Operation, random: Random) -> None:
        self._state = state
        self.operation = operation
        self._random = random
        self._changes = Changes(operation, state.map, state.inputs)
        is_update = not operation.is_safe and operation not in state.map.makes
        # The resource whose shared record its probes alter.
        self._changed = (state.map.subject(operation) or state.map.collected_at(operation)) if is_update else None
        # The changes that were valid and accepted alone, by the part that they change.
        self._accepted: dict[Trail, list[Change]] = {}
        self._hanging: set[Trail] = set()
        self._was_accepted = False
        self._probes = self._all_probes()
        # Whether a record can take the operation only once, as an order can be paid only once.
        self._uses_up = False
        self._before: Json = MISSING
        self._read_records: object = None

    def _all_probes(self) -> Iterator[Sequence[Change]]:
        yield from ([change] for change in self._changes.all()[:MAX_SINGLE_CHANGES])
        yield from islice(self._combinations(self._plain_values(), 2), MAX_PAIRED)
        yield from islice(self._combinations(self._choices(), 3), MAX_TRIPLED)
        for _ in range(min(MAX_RANDOM, 6 * len(self._accepted))):
            yield self.random_changes(wild=True)

    def _plain_values(self) -> dict[Trail, list[Change]]:
        """For the innermost parts only, as a change to a whole would undo those to its parts."""
        plain = {
            trail: own
            for trail, changes in self._accepted.items()
            if (own := [each for each in changes if each.nature != AWKWARD][:8])
        }
        trails = [trail for trail in plain if not any(other[: len(trail)] == trail != other for other in plain)]
        return {trail: plain[trail] for trail in trails[:24]}

    def _choices(self) -> dict[Trail, list[Change]]:
        """Enum members and booleans, which are what a server's code branches on."""
        choices = {
            trail: [each for each in changes if each.nature == ORDINARY]
            for trail, changes in self._plain_values().items()
            if trail in self._changes.parts and self._changes.parts[trail].is_choice
        }
        return dict(islice(((trail, own) for trail, own in choices.items() if own), 8))

    def _combinations(self, values: dict[Trail, list[Change]], size: int) -> Iterator[Sequence[Change]]:
        """Each request aims at `size` values that no accepted request has had together, and takes others along."""
        wanted = {tuple(map(id, aim)): aim for parts in combinations(values.values(), size) for aim in product(*parts)}
        while wanted:
            aim = wanted.pop(self._random.choice(list(wanted)))
            picked = {trail: self._random.choice(own) for trail, own in values.items()}
            picked.update({each.trail: each for each in aim})
            yield list(picked.values())
            if self._was_accepted:
                for covered in combinations(picked.values(), size):
                    wanted.pop(tuple(map(id, covered)), None)
            elif len(picked) > size:
                yield aim

    def random_changes(self, *, wild: bool) -> list[Change]:
        """With `wild`, awkward and fresh values too."""
        options = [self._random.choice(changes) for changes in self._accepted.values()]
        if not wild:
            options = [each for each in options if each.nature in (ORDINARY, EDGE)]
        options += self._changes.drawn(self._random) if wild else ()
        picked = self._random.sample(options, min(len(options), self._random.randint(1, 4)))
        return list({each.trail: each for each in picked}.values())

    def repeat(self, session: FuzzSession) -> None:
        """The very same request twice."""
        first = None if self.operation.is_safe else session.attempt(self.operation)
        if first and first.is_accepted:
            # An action such as /pay puts its record into a state that nothing else does.
            if (changed := first.records.get(self._changed) if self._changed else None) and not changed.is_gone:
                session.read(changed)
            second = first.again()
            second.purpose = "the same request is sent twice"
            self._uses_up = not session.stock.send(second).is_accepted and self.operation not in self._state.map.makes
            self.put_away(session)

    def round(self, session: FuzzSession) -> bool:
        """Whether there are more to come."""
        listed = self._state.map.collected_at(self.operation)
        if listed and self.operation.is_safe:
            # Sorting and filtering need records, both with and without the optional fields.
            session.stock.record(listed)
            session.stock.make(listed)
        sent = 0
        for changes in islice(self._probes, _ROUND):
            if self._state.experience[self.operation].hangs >= _MOST_HANGS:
                break
            sent += 1
            self._was_accepted = False
            if not any(each.trail in self._hanging for each in changes):
                self._probe(session, changes)
        if not self.operation.is_safe and sent:
            self._observe(session)
            self.put_away(session)
        return sent == _ROUND

    def call_with(self, session: FuzzSession, changes: Sequence[Change], about: ApiRecord | None = None) -> Call | None:
        inputs, fullest = self._state.base_inputs(self.operation), self._state.inputs.fullest(self.operation)
        for change in changes:
            inputs = with_part(inputs, change.trail, change.value, fullest)
        call = session.stock.prepare_if_possible(self.operation, inputs, about)
        if call is None:
            return None
        call.varied = [change.trail for change in changes]
        call.purpose = " and ".join(f"{part_name(change.trail)} {change.words}" for change in changes)
        call.breaks = next(filter(None, (self._broken_rule(call, change) for change in changes)), "")
        call.must_be_refused = bool(call.breaks) and changes[0].nature == BROKEN
        return call

    def _broken_rule(self, call: Call, change: Change) -> str:
        """The keyword that the change breaks, if it breaks one. The validator has the last word."""
        operation, dialect = self.operation, self._state.map.api.requests
        location = change.trail[0]
        if location in ("text", "type"):
            return "" if location == "type" and operation.body and operation.body.key_for(change.value) else "syntax"
        parameter = next(
            (each for each in operation.parameters if (each.location, each.name) == change.trail[:2]), None
        )
        whole = change.trail[:2] if parameter else change.trail[:1]
        value, places = call.concrete(part_at(call.inputs, whole)), self._changes.parts[whole].places
        if value is MISSING:
            return "required" if change.nature == BROKEN else ""
        violations = [each for place in places for each in dialect.violations(place, value)]
        if violations and parameter and not text_violations(dialect, places[0], parameter_text(parameter, value)):
            return ""
        return violations[0].schema_pointer.rpartition("/")[2] if violations else ""

    def _probe(self, session: FuzzSession, changes: Sequence[Change]) -> None:
        call = self.call_with(session, changes)
        if call is None:
            return
        reader = self._reader(call) if len(changes) == 1 and not call.breaks else None
        if reader and self._read_records != list(call.records.values())[:1]:
            self._before, self._read_records = session.stock.send(reader).answer, list(call.records.values())[:1]
        faults_before = len(session.faults)
        hangs_before = self._state.experience[self.operation].hangs
        self._was_accepted = session.stock.send(call).is_accepted
        if self._state.experience[self.operation].hangs > hangs_before:
            self._hanging.update(call.varied)
        if not call.is_accepted:
            return
        if call.breaks:
            # The record may hold what its schema forbids, which would spoil every later answer.
            if call.made:
                session.stock.remove(call.made)
            elif self._changed:
                session.stock.discard(self._changed)
        elif len(changes) == 1:
            if len(session.faults) == faults_before and changes[0].trail[0] != "path":
                self._accepted.setdefault(changes[0].trail, []).append(changes[0])
            self._read_back(session, call, changes[0].nature in (ORDINARY, EDGE))
        else:
            self._read_records = None
        if self._uses_up:
            self.put_away(session)

    def _reader(self, write: Call) -> Call | None:
        """An unsent GET at the same path as an update."""
        resources = self._state.map
        reader = resources.beside(self.operation, "GET") if self.operation.method in ("PUT", "PATCH") else None
        if (
            reader is None
            or self.operation in resources.makes
            or write.varied[0][0] == "path"
            or not reader.path_parameters
        ):
            return None
        inputs = {
            **self._state.base_inputs(reader),
            "path": dict(zip(reader.path_parameters, write.inputs["path"].values())),
        }
        is_ready = all(need.resource in write.records for need in needs_in(inputs))
        return Call(reader, inputs, write.records, write.digits) if is_ready else None

    def _read_back(self, session: FuzzSession, write: Call, is_ordinary: bool) -> None:
        if write.made:
            check_created(session, write.made, is_ordinary=is_ordinary)
        elif write.status != 202 and (read := self._reader(write)):
            if has_json(session.stock.send(read)):
                session.report(*ReadBack(self._state.map, write, read, self._before).faults(is_ordinary))
            elif read.status == 404:
                self.put_away(session)
            self._before = read.answer

    def _observe(self, session: FuzzSession) -> None:
        """Reads the lists and sums that now take in the odd records."""
        resources, operation = self._state.map, self.operation
        resource = resources.makes.get(operation) or resources.subject(operation)
        if resource is None:
            return
        levels = [resource, resource.parent]
        near = [each for each in resources.operations if each.method == "GET" and resources.subject(each) in levels]
        reached = [each for each in near if self._state.experience[each].is_reached]

        def remoteness(other: Operation) -> tuple[bool, bool, bool]:
            is_plain_list = resources.collected_at(other) is not None
            return (
                other not in resource.listers,
                shape_of(other)[:1] != resource.shape[:1] and is_plain_list,
                is_plain_list,
            )

        for other in sorted(reached, key=remoteness)[:_MOST_OBSERVERS]:
            session.attempt(other)

    def put_away(self, session: FuzzSession) -> None:
        """The record that the operation has changed is not used again."""
        if self._changed in session.stock.current:
            session.stock.forget(session.stock.current[self._changed])
