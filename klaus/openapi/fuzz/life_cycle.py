"""Follows records from their creation to their deletion: each must be there in between, and gone afterwards."""

from __future__ import annotations

from typing import TYPE_CHECKING

from klaus.core.values import MISSING, equal, is_number, plain_number, to_text
from klaus.openapi.fuzz.faults import DELETED_REMAINS, MISSING_RECORD, Fault
from klaus.openapi.fuzz.read_back import ReadBack
from klaus.openapi.fuzz.session import has_json
from klaus.openapi.resources.calls import Need, leaves, needs_in, part_at, with_part
from klaus.openapi.resources.flows import json_path
from klaus.openapi.resources.identifiers import is_sure, list_trail, record_trail
from klaus.openapi.resources.names import has_word, plain

if TYPE_CHECKING:
    from klaus.core.values import Json, JsonObject
    from klaus.openapi.fuzz.session import FuzzSession
    from klaus.openapi.resources.calls import ApiRecord, Call
    from klaus.openapi.resources.resource import Resource

_PAGE_SIZES = ("limit", "size", "pagesize", "perpage", "count", "take", "top", "maxresult")
_PAGE_POSITIONS = ("page", "cursor", "offset", "skip", "after", "token", "marker")
# A list this long may be cut off, also where the document says nothing of pages.
_SHORTEST_PAGE = 10
# A record with such a field may be kept out of lists on purpose.
_VISIBILITY = (
    *("status", "state", "draft", "published", "active"),
    *("visible", "visibility", "public", "private", "hidden"),
)
_REFUSED = {"status": "4xx"}


def check_life_cycle(session: FuzzSession, resource: Resource) -> None:
    # Without the shared record, the list shows these alone, as it will in a finding's flow.
    session.stock.discard(resource)
    records = [record for rich in (False, True, False) if (record := session.stock.make(resource, rich=rich))]
    for record in records[:2]:
        check_created(session, record, is_ordinary=True)
        _read_all_below(session, record)
    if records:
        _check_overwritten(session, records[-1])
        _check_listed(session, records)
        _check_deleted(session, records[0])
        _delete_what_it_uses(session, _with_references(session, records[-1]))


def check_created(session: FuzzSession, record: ApiRecord, *, is_ordinary: bool) -> None:
    write = record.call
    read = session.read(record) if write.status != 202 else None
    if read and read.status in (404, 410) and is_ordinary and all(is_sure(record, key) for key in record.resource.keys):
        what = f"makes a record that {read.operation} does not find"
        session.report(Fault(MISSING_RECORD, what, read, {"status": "2xx"}, write))
    elif read and has_json(read):
        session.report(*ReadBack(session.state.map, write, read).faults(is_ordinary))


def _check_overwritten(session: FuzzSession, record: ApiRecord) -> None:
    """A PUT that creates is otherwise only ever sent to a new key."""
    creator = record.call.operation
    write = session.stock.call_on(record, "PUT") if creator.method == "PUT" and creator.body else None
    if write is None:
        return
    known = session.state.experience[creator].accepted_inputs
    write.inputs = {**known.get(True, write.inputs), "path": write.inputs["path"]}
    write.purpose = "the record is there already"
    if not all(need.resource in write.records for need in needs_in(write.inputs)):
        return
    before = session.read(record)
    if before and session.stock.send(write).is_accepted and (read := session.read(record)) and has_json(read):
        session.report(*ReadBack(session.state.map, write, read, before.answer).faults(True))


def _read_all_below(session: FuzzSession, record: ApiRecord) -> None:
    """A new record has no children yet, which is a case of its own for sums and averages."""
    resources = session.state.map
    for operation in session.state.selection.targets:
        if (
            operation.is_safe
            and resources.subject(operation) is record.resource
            and not resources.is_on_record(operation)
        ):
            session.attempt(operation, record)


def _whole_list(session: FuzzSession, record: ApiRecord) -> tuple[Call, int] | None:
    """The list that the record belongs in, and the length from which it may be only a first page."""
    resource = record.resource
    lister = resource.own_lister
    if lister is None or False not in session.state.experience[lister].accepted_inputs:
        return None
    inputs, page = session.state.experience[lister].accepted_inputs[False], _SHORTEST_PAGE
    if inputs.get("query"):
        return None
    query = [each for each in lister.parameters if each.location == "query"]
    if any(has_word(each.name, *_PAGE_SIZES, *_PAGE_POSITIONS) for each in query):
        page = 1
    for parameter in (each for each in query if plain(each.name) in _PAGE_SIZES):
        constraints = session.state.map.sampler.constraints(parameter.places)
        if sizes := list(filter(is_number, (*constraints.each("maximum"), *constraints.each("default")))):
            page = min(int(plain_number(sizes[0])), 1000)
            inputs = with_part(inputs, ("query", parameter.name), page)
    call = session.stock.prepare_if_possible(lister, inputs, record)
    if call and has_json(session.stock.send(call)) and list_trail(call.answer, resource.noun) is not None:
        return call, page
    return None


def _items_in(listing: Call, record: ApiRecord) -> Json:
    return part_at(listing.answer, list_trail(listing.answer, record.resource.noun) or ())


def listing_check(record: ApiRecord, listing: Call, *, is_there: bool) -> JsonObject | None:
    """The checks that the list has the record, or has it not, if the list says otherwise now."""
    key = record.resource.keys[-1]
    selector = record.selectors[key]
    trail = list_trail(listing.answer, record.resource.noun) or ()
    items = part_at(listing.answer, trail)
    field = selector.trail[len(record.trail) :]
    if selector.source != "answer" or not field or any(part_at(item, field) is MISSING for item in items):
        return None
    wanted = to_text(record.call.select(selector))
    if any(to_text(part_at(item, field)) == wanted for item in items) == is_there:
        return None
    some: JsonObject = {"some": {"path": json_path(field), "equals": Need(record.resource, key, "")}}
    listing.records[record.resource] = record
    return {"status": "2xx", "body": [{"path": json_path(trail), **(some if is_there else {"not": some})}]}


def _check_listed(session: FuzzSession, records: list[ApiRecord]) -> None:
    found = _whole_list(session, records[0])
    if found is None or any(record.call.status == 202 for record in records):
        return
    listing, page = found
    if len(_items_in(listing, records[0])) >= page or _has_more(listing):
        return
    # Of two records that were made alike, a list has no reason to show only one.
    alike = records[::2]
    missing = [(record, checks) for record in alike if (checks := listing_check(record, listing, is_there=True))]
    fields = part_at(records[0].call.answer, records[0].trail)
    may_be_hidden = type(fields) is dict and any(has_word(name, *_VISIBILITY) for name in fields)
    if missing and not (may_be_hidden and len(missing) == len(alike)):
        record, checks = missing[-1]
        what = f"makes a record that {listing.operation} does not list"
        fault = Fault(MISSING_RECORD, what, listing, checks, record.call)
        session.report(fault.also_caused_by((record.call.operation,)))


def _has_more(listing: Call) -> bool:
    """Whether the answer points to a next page."""
    answer = listing.answer if type(listing.answer) is dict else {}
    fields = [*answer.items(), *(field for inner in answer.values() if type(inner) is dict for field in inner.items())]
    link = listing.response.headers.get("link", "") if listing.response else ""
    return "next" in link or any(has_word(name, "next", "more") and value for name, value in fields)


def _check_deleted(session: FuzzSession, record: ApiRecord) -> None:
    stock, resource = session.stock, record.resource
    before, removal = session.read(record), stock.call_on(record, "DELETE")
    if removal is None or not stock.send(removal).is_accepted:
        return
    after = session.read(record)
    is_final = removal.status != 202 and not removal.operation.deletes_softly
    # A record that is deleted softly still answers, but something in it says so.
    if before and after and has_json(before) and has_json(after) and equal(before.answer, after.answer) and is_final:
        if part_at(after.answer, record_trail(after.answer, resource.noun)):
            session.report(_remains(removal, after, "gives", _REFUSED))
            stock.left_behind.append((record, f"it outlives {removal.operation}"))
    elif is_final and (after is None or after.status in (404, 410)):
        _check_unlisted(session, record, removal)
    _use_after_deletion(session, record, removal if is_final and after and after.status in (404, 410) else None)


def _remains(removal: Call, later: Call, verb: str, checks: JsonObject) -> Fault:
    return Fault(DELETED_REMAINS, f"leaves a record that {later.operation} still {verb}", later, checks, removal)


def _check_unlisted(session: FuzzSession, record: ApiRecord, removal: Call) -> None:
    """A record that is listed with some field changed has been deleted softly."""
    found = _whole_list(session, record)
    checks = found and listing_check(record, found[0], is_there=False)
    if not found or not checks:
        return
    fields = part_at(record.call.answer, record.trail)
    for item in _items_in(found[0], record):
        if all(name in fields and equal(value, fields[name]) for name, value in item.items()):
            session.report(_remains(removal, found[0], "lists", checks))
            return


def _use_after_deletion(session: FuzzSession, record: ApiRecord, removal: Call | None) -> None:
    """With `removal`, the record is known to be gone. A PUT may make it anew, and a second DELETE may succeed."""
    resources = session.state.map
    for operation in session.state.selection.targets:
        inputs = session.state.experience[operation].accepted_inputs.get(False)
        is_on_record = resources.is_on_record(operation)
        if (
            inputs is None
            or resources.subject(operation) is not record.resource
            or (is_on_record and operation.is_safe)
        ):
            continue
        call = session.stock.prepare_if_possible(operation, inputs, record)
        if call is None:
            continue
        call.purpose = f"the {record.resource.noun} has been deleted"
        session.stock.send(call)
        if call.is_accepted and is_on_record and operation.method in ("PUT", "PATCH"):
            record.is_deleted = False
            if removal and operation.method == "PATCH":
                session.report(_remains(removal, call, "changes", _REFUSED))
            return


def _with_references(session: FuzzSession, record: ApiRecord) -> ApiRecord:
    """One like it that also has the optional references, if the server takes them."""
    operation = record.call.operation
    inputs, fullest = record.call.inputs, session.state.inputs.fullest(operation)
    for trail, leaf in leaves(fullest):
        if isinstance(leaf, Need) and leaf.resource is not record.resource:
            inputs = with_part(inputs, trail, leaf, fullest)
    call = session.stock.prepare_if_possible(operation, inputs) if inputs != record.call.inputs else None
    return (call and session.stock.send(call).made) or record


def _delete_what_it_uses(session: FuzzSession, record: ApiRecord) -> None:
    """A server may refuse that, or delete the record too. It must not be left with one that it cannot show."""
    for used in record.call.used_records[::-1]:
        removal = session.stock.call_on(used, "DELETE") if used.is_made and not used.is_gone else None
        if removal:
            removal.purpose = f"a {record.resource.noun} depends on the record"
            if session.stock.send(removal).is_accepted:
                session.read(record)
                _whole_list(session, record)
