"""The records that calls need: made when they are first asked for, shared while they last, and removed afterwards."""

from __future__ import annotations

import re
from itertools import islice, product
from typing import TYPE_CHECKING, Protocol

from klaus.openapi.resources.calls import (
    UNIQUE_DIGITS,
    ApiRecord,
    Call,
    Need,
    Unique,
    leaves,
    part_at,
    with_part,
)
from klaus.openapi.resources.identifiers import is_sure, list_trail, record_trail, selectors_for
from klaus.openapi.resources.inputs import kind_of
from klaus.openapi.resources.ownership import Ownership, UnavailableError, may_be_the_same, refuse_others_records

if TYPE_CHECKING:
    from collections.abc import Iterator
    from random import Random

    from klaus.core.values import JsonObject
    from klaus.openapi.operations import Operation
    from klaus.openapi.resources.calls import ValueSource
    from klaus.openapi.resources.inputs import InputMaker
    from klaus.openapi.resources.map import ResourceMap
    from klaus.openapi.resources.resource import Resource

_MOST_KEYS_TRIED = 6
_MOST_CREATORS_TRIED = 3


class Server(Protocol):
    """A live one, or the document standing in for it."""

    is_live: bool

    def send(self, call: Call) -> None:
        """Fills in the call's status and answer."""

    def attempts(self, operation: Operation, *, rich: bool) -> Iterator[JsonObject]:
        """Inputs to try in turn until one is accepted. `rich` prefers those with many optional parts."""

    def note_accepted(self, operation: Operation, inputs: JsonObject, *, rich: bool) -> None: ...

    def may_touch_others(self, operation: Operation) -> bool:
        """Whether the user lets it change records that klaus has not made."""


class Stock:
    """`random` draws the digits of unique values."""

    def __init__(self, resources: ResourceMap, inputs: InputMaker, server: Server, random: Random) -> None:
        self._map = resources
        self._inputs = inputs
        self._server = server
        self._random = random
        # The record of each resource that calls share.
        self.current: dict[Resource, ApiRecord] = {}
        # In the order of their making.
        self.made: list[ApiRecord] = []
        # The records that could not be removed, each with the reason.
        self.left_behind: list[tuple[ApiRecord, str]] = []
        # Resources that gave no record, which are not asked again until this is cleared.
        self.lacking: set[Resource] = set()
        self._under_way: set[Resource] = set()
        self._ownership = Ownership()
        self._first_made: dict[Operation, ApiRecord] = {}
        # For each creator, which of the candidates for each key the server accepts. Empty if none.
        self._key_choices: dict[Operation, tuple[int, ...]] = {}

    def digits(self) -> str:
        return str(self._random.randrange(10 ** (UNIQUE_DIGITS - 1), 10**UNIQUE_DIGITS))

    def prepare(self, operation: Operation, inputs: JsonObject, about: ApiRecord | None = None) -> Call:
        """Raises UnavailableError. `about` and the records behind it go before the shared ones."""
        given = _with_origins(about) if about else {}
        records: dict[Resource, ApiRecord] = {}
        for trail, need in list(leaves(inputs)):
            if not isinstance(need, Need):
                continue
            record = given.get(need.resource) or self.record(need.resource)
            if record and _select(record, need):
                records[need.resource] = record
            elif trail[0] == "path":
                parameter = operation.path_parameters[str(trail[1])]
                if not self._server.is_live or about or not operation.is_safe:
                    raise UnavailableError(f"no {need.resource.noun} could be made or found for {{{parameter.name}}}")
                inputs = with_part(inputs, trail, self._inputs.stand_in(operation, parameter))
            else:
                inputs = with_part(
                    inputs, trail, 1 if need.kind in ("integer", "number") else Unique(need.resource.noun)
                )
        call = Call(operation, inputs, records, self.digits())
        if not operation.is_safe and not self._server.may_touch_others(operation):
            refuse_others_records(call, self._map.sampler)
        return call

    def prepare_if_possible(
        self, operation: Operation, inputs: JsonObject, about: ApiRecord | None = None
    ) -> Call | None:
        try:
            return self.prepare(operation, inputs, about)
        except UnavailableError:
            return None

    def send(self, call: Call) -> Call:
        """Also keeps track of what the call makes or deletes."""
        operation = call.operation
        resource = self._map.makes.get(operation)
        if resource and self._server.is_live:
            self._look_before_making(resource, call)
        self._server.send(call)
        if call.is_accepted and resource:
            self._register(resource, call)
        elif call.is_accepted and operation.method == "DELETE" and (record := self.target_of(call)):
            record.is_deleted = True
        return call

    def target_of(self, call: Call) -> ApiRecord | None:
        """The record at whose own path the call is."""
        subject = self._map.subject(call.operation)
        if subject is None or not self._map.is_on_record(call.operation):
            return None
        last = list(call.inputs["path"].values())[-1]
        return call.records[subject] if isinstance(last, Need) and last.resource is subject else None

    def achieve(self, operation: Operation, *, rich: bool = False, about: ApiRecord | None = None) -> Call:
        """Tries inputs until the server accepts some, and gives the last call. Raises UnavailableError."""
        call, obstacle = None, UnavailableError("no input was accepted")
        for inputs in self._server.attempts(operation, rich=rich):
            try:
                call = self.send(self.prepare(operation, inputs, about))
            except UnavailableError as error:
                obstacle = error
                continue
            if call.is_accepted:
                self._server.note_accepted(operation, inputs, rich=rich)
                break
        if call is None:
            raise obstacle
        return call

    def record(self, resource: Resource) -> ApiRecord | None:
        """The shared record of a resource: a new one if that can be, else one that is there already."""
        if resource in self.current and not self.current[resource].is_gone:
            return self.current[resource]
        if resource in self._under_way or resource in self.lacking:
            return None
        record = self.make(resource, rich=True) or self._find(resource)
        if record:
            self.current[resource] = record
        elif not self._under_way:
            self.lacking.add(resource)
        return record

    def make(self, resource: Resource, *, rich: bool = False) -> ApiRecord | None:
        """A new record, which is not shared."""
        for call in self._calls_for(resource, resource.creators, rich):
            if call.made and all(key in call.made.selectors for key in resource.keys):
                return call.made
        return None

    def _calls_for(self, resource: Resource, operations: list[Operation], rich: bool) -> Iterator[Call]:
        for operation in operations[:_MOST_CREATORS_TRIED]:
            self._under_way.add(resource)
            try:
                call = self.achieve(operation, rich=rich)
            except UnavailableError:
                continue
            finally:
                self._under_way.discard(resource)
            yield call

    def _find(self, resource: Resource) -> ApiRecord | None:
        listed = (
            record
            for call in self._calls_for(resource, resource.listers, False)
            for record in self.listed(resource, call)
        )
        return next(listed, None)

    def listed(self, resource: Resource, call: Call) -> Iterator[ApiRecord]:
        """The records in the answer to a call that lists them, or that gives one."""
        trail = list_trail(call.answer, resource.noun) if call.is_accepted else None
        if trail is not None:
            trails = [(*trail, index) for index in range(len(part_at(call.answer, trail)))]
        else:
            trails = [record_trail(call.answer, resource.noun)] if call.is_accepted else []
        for each in trails:
            record = ApiRecord(resource, call, is_made=False, trail=each)
            if all(_select(record, need) for need in self._key_needs(resource)):
                yield record

    def _key_needs(self, resource: Resource) -> list[Need]:
        operation = next(iter(resource.operations.values()), None)
        parameters = list(operation.path_parameters.values())[-len(resource.keys) :] if operation else []
        kinds = [kind_of(self._map.sampler.constraints(each.places)) for each in parameters]
        return [Need(resource, key, kind) for key, kind in zip(resource.keys, kinds or [""] * len(resource.keys))]

    def _look_before_making(self, resource: Resource, call: Call) -> None:
        """Some creators answer with a record that was there before, or overwrite it. It must never pass for ours."""
        if resource not in self._ownership.older_keys:
            older = self._ownership.older_keys[resource] = set()
            calls = self._calls_for(resource, resource.listers[:1], False)
            older.update(record.key() for each in calls for record in self.listed(resource, each))
        own_key = list(call.inputs["path"].values())[-1] if self._map.is_on_record(call.operation) else None
        reader = resource.operations.get("GET")
        if isinstance(own_key, Unique) and not own_key.is_certain and reader:
            path = dict(zip(reader.path_parameters, call.inputs["path"].values()))
            if self.send(Call(reader, {"path": path}, call.records, call.digits)).is_accepted:
                raise UnavailableError("the key that klaus drew is in use")

    def _register(self, resource: Resource, call: Call) -> None:
        record = ApiRecord(resource, call, is_made=True, trail=record_trail(call.answer, resource.noun))
        options = {need.name: selectors_for(record, need.name, need.kind) for need in self._key_needs(resource)}
        choice = self._key_choices.get(call.operation, (0,) * len(options))
        record.selectors = {
            name: found[min(index, len(found) - 1)] for (name, found), index in zip(options.items(), choice) if found
        }
        if self._server.is_live and self._ownership.was_there(record, self.made):
            return
        if self._server.is_live and not self._ownership.is_new(record, self._map.is_on_record(call.operation)):
            if call.status == 201 and record.selectors:
                self.left_behind.append((record, "klaus cannot be sure that it made them"))
            return
        call.made = record
        self.made.append(record)
        if self._server.is_live and call.operation not in self._key_choices and all(options.values()):
            self._learn_keys(record, options)
            if not self._key_choices[call.operation]:
                self.made[self.made.index(record)] = call.made = ApiRecord(resource, call, is_made=True)
        self._first_made.setdefault(call.operation, call.made)

    def _learn_keys(self, record: ApiRecord, options: dict[str, list[ValueSource]]) -> None:
        """Where the names leave a doubt, the server settles which field of the answer is the key."""
        creator, first = record.call.operation, dict(record.selectors)
        choices = list(islice(product(*(range(len(found)) for found in options.values())), _MOST_KEYS_TRIED))
        self._key_choices[creator] = choices[0]
        is_guess = not all(is_sure(record, name) for name in options)
        names_another = False
        for choice in choices if is_guess or len(choices) > 1 else ():
            record.selectors.update({name: found[index] for (name, found), index in zip(options.items(), choice)})
            read = self.call_on(record, "GET")
            if read and self.send(read).is_accepted:
                if may_be_the_same(record, read):
                    self._key_choices[creator] = choice
                    return
                names_another |= choice == choices[0]
        record.selectors.update(first)
        if names_another and is_guess:
            self._key_choices[creator] = ()

    def call_on(self, record: ApiRecord, method: str) -> Call | None:
        """An unsent call at the record's own path, if the document has one and the record's keys are known."""
        operation = record.resource.operations.get(method)
        if operation is None or not all(key in record.selectors for key in record.resource.keys):
            return None
        inputs = next(self._server.attempts(operation, rich=False), None) or self._inputs.smallest(operation)
        needs = {need.name: need for need in self._key_needs(record.resource)}
        own = {slot.name: needs[slot.key] for slot in self._map.slots[operation] if slot.resource is record.resource}
        return self.prepare_if_possible(operation, {**inputs, "path": {**inputs["path"], **own}}, record)

    def undoing(self, call: Call) -> Call | None:
        """The call that deletes what this one made, or what it would have made had it been accepted."""
        record, model = call.made, self._first_made.get(call.operation)
        if model and not call.is_accepted:
            record = ApiRecord(model.resource, call, is_made=True, trail=model.trail)
            record.selectors = dict(model.selectors)
        if record is None:
            return None
        # If a rerun is refused because a fixed name is taken, that name is somebody else's record.
        sent = [part_at(call.inputs, each.trail) for each in record.selectors.values() if each.source == "sent"]
        return self.call_on(record, "DELETE") if all(isinstance(each, (Unique, Need)) for each in sent) else None

    def note_rerun(self, calls: list[Call]) -> None:
        """A flow has repeated these calls. What it made and could not delete is left behind."""
        deleted = [self.target_of(call) for call in calls if call.operation.method == "DELETE"]
        for record in (call.made for call in calls if call.made):
            if record not in deleted and not any(parent in deleted for parent in record.parents):
                twin = ApiRecord(record.resource, record.call, is_made=True)
                twin.parents = []
                self.left_behind.append((twin, "no operation deletes it"))

    def forget(self, record: ApiRecord) -> None:
        """Stops sharing a record that calls have changed, and those that depend on it."""
        self.current = {resource: each for resource, each in self.current.items() if not each.depends_on(record)}

    def discard(self, resource: Resource) -> None:
        """Removes the shared record of a resource at once, with those that depend on it."""
        if record := self.current.get(resource):
            self.forget(record)
            for each in self.made[::-1]:
                if each.depends_on(record):
                    self.remove(each)
                    self.made.remove(each)

    def clear(self) -> None:
        self.current.clear()
        self.sweep()

    def sweep(self) -> None:
        """Removes the records that no shared record depends on, the newest first."""
        for record in self.made[::-1]:
            if record.is_gone or not any(each.depends_on(record) for each in self.current.values()):
                self.remove(record)
                self.made.remove(record)

    def remove(self, record: ApiRecord) -> None:
        # One that has a path of its own may outlive the parent that it was made under.
        is_unreachable = any(parent.is_gone and parent.resource in record.resource.lineage for parent in record.parents)
        if record.is_deleted or is_unreachable or any(record is each for each, _ in self.left_behind[-50:]):
            return
        call = self.call_on(record, "DELETE")
        if call is None:
            has_deleter = "DELETE" in record.resource.operations
            self.left_behind.append((record, "its key is not known" if has_deleter else "no operation deletes it"))
            return
        self.send(call)
        if call.status in (401, 403, 404) and record.call.credentials:
            # It belongs to whoever the server took those credentials for.
            call = call.again()
            call.credentials = record.call.credentials
            self.send(call)
        elif call.status in (301, 307, 308) and re.search(rf"\d{{{UNIQUE_DIGITS}}}", call.location):
            # An operation has renamed it, to a name that is klaus's own.
            last = list(call.inputs["path"])[-1]
            call = Call(
                call.operation, with_part(call.inputs, ("path", last), call.location), call.records, call.digits
            )
            record.is_deleted = self.send(call).is_accepted
        if not call.is_accepted and call.status not in (404, 410):
            self.left_behind.append((record, f"{call.operation} answered {call.status or 'nothing'}"))


def _with_origins(record: ApiRecord) -> dict[Resource, ApiRecord]:
    found = {
        resource: each for origin in record.call.records.values() for resource, each in _with_origins(origin).items()
    }
    return {**found, record.resource: record}


def _select(record: ApiRecord, need: Need) -> bool:
    """Works out where the record has what is needed, and says whether it has it."""
    if need.name not in record.selectors and (found := selectors_for(record, need.name, need.kind)):
        record.selectors[need.name] = found[0]
    return need.name in record.selectors
