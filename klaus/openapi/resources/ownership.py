"""Which records are klaus's own. Only those may be changed and deleted."""

from __future__ import annotations

from typing import TYPE_CHECKING

from klaus.core.values import MISSING, to_json, to_text
from klaus.openapi.resources.calls import Named, Need, Unique, leaves, part_at
from klaus.openapi.resources.names import KEY_WORDS, has_word
from klaus.openapi.resources.resource import noun_of, shape_of

if TYPE_CHECKING:
    from klaus.openapi.operations import Operation
    from klaus.openapi.resources.calls import ApiRecord, Call, Trail
    from klaus.openapi.resources.resource import Resource
    from klaus.openapi.samples.sampler import Sampler


class UnavailableError(Exception):
    """A call cannot be made. The message says why."""


class Ownership:
    """Tells whether the record in a creator's answer is one that the call has made."""

    def __init__(self) -> None:
        # Those that a list showed before klaus made any.
        self.older_keys: dict[Resource, set[tuple[str, ...]]] = {}
        self._proven_creators: set[Operation] = set()

    def was_there(self, record: ApiRecord, made: list[ApiRecord]) -> bool:
        resource, key = record.resource, record.key()
        own_keys = (each.key() for each in made if each.resource is resource and not each.is_gone)
        return bool(record.selectors) and (key in self.older_keys[resource] or key in own_keys)

    def is_new(self, record: ApiRecord, has_chosen_key: bool) -> bool:
        call, resource = record.call, record.resource
        if not record.selectors:
            return call.status == 201 and (call.answer is not MISSING or bool(resource.operations))
        if has_chosen_key or _bears_the_calls_digits(record):
            self._proven_creators.add(call.operation)
            return True
        means_existing = call.status == 200 and "201" in call.operation.statuses
        is_creator = resource.is_collected_by(call.operation) or call.operation in self._proven_creators
        return (is_creator or _is_made_below_a_parent(record)) and not means_existing


def refuse_others_records(call: Call, sampler: Sampler) -> None:
    """Raises UnavailableError if a write would reach a record that is neither klaus's own nor named by the user."""
    is_in_own_record = False
    if call.operation.method == "DELETE" and any(
        isinstance(each, Named) for each in list(call.inputs["path"].values())[-1:]
    ):
        raise UnavailableError("it would delete a record that you named; --also asks for that")
    for name, value in call.inputs["path"].items():
        is_own = isinstance(value, Need) and call.records[value.resource].is_made
        schema = call.operation.path_parameters[name].schema
        is_choice = bool(schema and sampler.constraints([schema]).each("enum"))
        if not (is_own or isinstance(value, (Unique, Named)) or (is_choice and is_in_own_record)):
            raise UnavailableError(f"{{{name}}} would name a record that klaus has not made")
        is_in_own_record |= is_own
    for resource, record in call.records.items():
        if resource.creators and not record.is_made:
            raise UnavailableError(f"it would use a {resource.noun} that klaus has not made")


def _bears_the_calls_digits(record: ApiRecord) -> bool:
    """Beside its key, as a search may repeat its query and then give an old record."""
    key = list(record.selectors.values())[-1]
    fields = part_at(record.call.answer, key.trail[:-1] if key.source == "answer" else record.trail)
    return fields is not MISSING and record.call.digits in to_json(fields)


def _is_made_below_a_parent(record: ApiRecord) -> bool:
    """As by POST /users/{id}/orders, for /orders/{id}. A call that was given the key has only linked the record."""
    call = record.call
    named = [value for trail, value in leaves(call.inputs) if _may_name(trail, record.resource)]
    is_named = noun_of(shape_of(call.operation)) == record.resource.noun
    is_in_own_record = bool(record.parents) and all(parent.is_made for parent in record.parents)
    is_linked = record.key()[-1] in map(to_text, call.concrete(named))
    return is_named and is_in_own_record and not is_linked


def _may_name(trail: Trail, resource: Resource) -> bool:
    name = next(key for key in trail[::-1] if isinstance(key, str))
    return trail[0] != "path" and (name == "body" or has_word(name, resource.noun, *KEY_WORDS))


def may_be_the_same(record: ApiRecord, read: Call) -> bool:
    """A wrong key can name another record, as when an id is taken for a number. Its unique values tell."""
    digits = record.call.digits
    is_marked = record.call.answer is not MISSING and digits in to_json(record.call.answer)
    return not is_marked or read.answer is MISSING or digits in to_json(read.answer)
