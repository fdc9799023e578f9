"""Flows that make the records they need: a life cycle for each resource, and one for each operation left over."""

from __future__ import annotations

from random import Random
from typing import TYPE_CHECKING, NamedTuple

from klaus.core.values import MISSING
from klaus.openapi.generate import draft_of, expected_status, flow_tags
from klaus.openapi.resources.calls import Need, Unique, leaves, part_at, with_part
from klaus.openapi.resources.flows import FlowComposer, PlannedStep, json_path
from klaus.openapi.resources.identifiers import record_trail
from klaus.openapi.resources.inputs import InputMaker, is_credential
from klaus.openapi.resources.map import ResourceMap
from klaus.openapi.resources.names import KEY_WORDS, has_word
from klaus.openapi.resources.ownership import UnavailableError
from klaus.openapi.resources.risks import risk_of
from klaus.openapi.resources.stock import Stock

if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.values import JsonObject
    from klaus.openapi.document import Api
    from klaus.openapi.generate import Draft, Generator
    from klaus.openapi.operations import Operation
    from klaus.openapi.resources.calls import ApiRecord, Call
    from klaus.openapi.resources.resource import Resource

# Text that a server stores as it comes, so that a flow can change it and expect it back.
_FREE_TEXT = ("title", "description", "note", "comment", "body", "text", "summary", "name")
_GONE = [404, 410]
# Some servers do not tell what is gone from what is somebody else's.
_UNKNOWN_TO_THE_USER = 403


class Scenario(NamedTuple):
    title: str
    subject: Operation
    draft: Draft

    def named(self, file_name: str) -> Draft:
        """Its steps are named after their operations, whatever the file is called."""
        return self.draft


class _Document:
    """Stands in for a server: it accepts every call, and answers with a sample of what the document promises."""

    is_live = False

    def __init__(self, resources: ResourceMap, inputs: InputMaker) -> None:
        self._map = resources
        self._inputs = inputs

    def send(self, call: Call) -> None:
        call.status = int(str(expected_status(call.operation)).replace("x", "0"))
        described = self._map.answer_of(call.operation)
        if described and (described.schema or described.examples):
            call.answer = self._map.answer_sampler.of(described).value
        key = call.operation.success_key()
        if key and any(header.name.lower() == "location" for header in call.operation.response(key).headers):
            call.location = "1"
        elif call.operation.method == "POST":
            # Most servers answer with the new record's id, also where their document does not say so.
            answer = {} if call.answer in (MISSING, "example") else call.answer
            inside = record_trail(answer, "")
            fields = part_at(answer, inside)
            if type(fields) is dict and not any(has_word(name, *KEY_WORDS) for name in fields):
                call.answer = with_part(answer, (*inside, "id"), 1)

    def attempts(self, operation: Operation, *, rich: bool) -> Iterator[JsonObject]:
        yield self._inputs.smallest(operation)

    def note_accepted(self, operation: Operation, inputs: JsonObject, *, rich: bool) -> None:
        """A document has nothing to learn."""

    def may_touch_others(self, operation: Operation) -> bool:
        return False


class Scenarios:
    """Sends nothing. `left_out` has the operations that no flow calls, each with the reason."""

    def __init__(self, api: Api, generator: Generator) -> None:
        self._generator = generator
        self.map = ResourceMap(api, api.operations)
        # Unlike .invalid, this domain passes the stricter checks of e-mail addresses.
        self._inputs = InputMaker(self.map, {}, "example.com")
        self.left_out: dict[Operation, str] = {}
        self._called: set[Operation] = set()

    def __iter__(self) -> Iterator[Scenario]:
        for resource in self.map.resources:
            if resource.creators and not risk_of(resource.creators[0], self.map, self._inputs):
                stock = self._new_stock()
                if record := stock.record(resource):
                    title = " ".join([*(each.noun for each in resource.lineage), "life cycle"])
                    steps = list(self._life_cycle(stock, resource, record)) if record.is_made else []
                    yield from [self._scenario(title, stock, steps)] if steps else []
        for operation in self.map.operations:
            if operation not in self._called:
                yield from self._single(operation)

    def _new_stock(self) -> Stock:
        return Stock(self.map, self._inputs, _Document(self.map, self._inputs), Random(0))

    def _single(self, operation: Operation) -> Iterator[Scenario]:
        stock = self._new_stock()
        try:
            if risk := risk_of(operation, self.map, self._inputs):
                raise UnavailableError(risk)
            call = stock.achieve(operation)
        except UnavailableError as error:
            self.left_out[operation] = str(error)
            return
        yield self._scenario(operation.id or str(operation), stock, [_expecting_success(call)])

    def _life_cycle(self, stock: Stock, resource: Resource, record: ApiRecord) -> Iterator[PlannedStep]:
        yield _expecting_success(record.call)
        yield from _reading_back(stock, record, record.call)
        for lister in resource.listers[:1]:
            try:
                yield _expecting_success(stock.achieve(lister, about=record))
            except UnavailableError as error:
                self.left_out[lister] = str(error)
        for method in ("PUT", "PATCH"):
            if resource.operations.get(method) is not record.call.operation and (
                update := stock.call_on(record, method)
            ):
                update.inputs = self._with_a_change(update)
                yield _expecting_success(stock.send(update))
                yield from _reading_back(stock, record, update)
        if removal := stock.call_on(record, "DELETE"):
            yield _expecting_success(stock.send(removal))
            if not removal.operation.deletes_softly and (read := stock.call_on(record, "GET")):
                yield PlannedStep(read, {"assert": {"status": [_UNKNOWN_TO_THE_USER, *_GONE]}})

    def _with_a_change(self, update: Call) -> JsonObject:
        """An update whose fields are all optional would otherwise change nothing."""
        if not any(isinstance(leaf, Unique) for _, leaf in leaves(update.inputs.get("body"))):
            for trail, leaf in leaves(self._inputs.fullest(update.operation)):
                if (
                    len(trail) == 2
                    and trail[0] == "body"
                    and isinstance(leaf, Unique)
                    and has_word(str(trail[1]), *_FREE_TEXT)
                ):
                    return dict(with_part(update.inputs, trail, leaf))
        return update.inputs

    def _scenario(self, title: str, stock: Stock, steps: list[PlannedStep]) -> Scenario:
        composer = FlowComposer(stock, self.map.sampler, self._generator.credentials)
        parts = composer.compose(steps, ["2xx", *_GONE])
        operations = [call.operation for call in composer.calls]
        self._called.update(step.call.operation for step in steps)
        credentials = list(map(self._generator.credentials, operations))
        notes = [note for each in credentials for note in each.notes]
        for call in composer.calls:
            made_up = [
                name for name, value in call.inputs["path"].items() if not isinstance(value, Need) and not call.made
            ]
            notes += [
                f"no operation gives a record for {{{name}}} in {call.operation}, so its value is made up"
                for name in made_up
            ]
        flow = {
            "name": title,
            "env": self._generator.environment,
            "tags": flow_tags(steps[0].call.operation, operations),
            **parts,
        }
        return Scenario(
            title,
            steps[0].call.operation,
            draft_of(flow, list(dict.fromkeys(notes)), [name for each in credentials for name in each.variables]),
        )


def _expecting_success(call: Call) -> PlannedStep:
    """Where the document gives several ways to succeed, any of them will do."""
    successes = [key for key in call.operation.statuses if key.startswith("2")]
    return PlannedStep(call, {"assert": {"status": "2xx" if len(successes) > 1 else expected_status(call.operation)}})


def _reading_back(stock: Stock, record: ApiRecord, write: Call) -> Iterator[PlannedStep]:
    """A read that expects the unique texts which were written, where the document says that it has those fields."""
    read = stock.call_on(record, "GET")
    if read is None:
        return
    step = _expecting_success(stock.send(read))
    inside = record_trail(read.answer, record.resource.noun)
    body = write.inputs.get("body")
    checks = [
        {"path": json_path((*inside, name)), "equals": value}
        for name, value in (body.items() if type(body) is dict else ())
        if isinstance(value, Unique) and not is_credential(name) and type(part_at(read.answer, (*inside, name))) is str
    ]
    yield PlannedStep(read, {"assert": {**step.keys["assert"], **({"body": checks} if checks else {})}}, write)
