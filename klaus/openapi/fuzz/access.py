"""Calls without credentials, with wrong ones, and with those of a second user."""

from __future__ import annotations

from typing import TYPE_CHECKING

from klaus.core.values import base64_text, to_json
from klaus.openapi.fuzz.faults import NO_CREDENTIALS, OTHER_USER, WRONG_CREDENTIALS, Fault
from klaus.openapi.fuzz.life_cycle import listing_check
from klaus.openapi.resources.calls import part_at
from klaus.openapi.resources.flows import step_for
from klaus.openapi.resources.identifiers import list_trail
from klaus.openapi.resources.names import has_word
from klaus.openapi.resources.resource import shape_of
from klaus.openapi.security import Credentials, credentials_for, key_headers, needs_credentials
from klaus.secrets.policy import is_credential_name

if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.openapi.fuzz.session import FuzzSession
    from klaus.openapi.operations import Operation
    from klaus.openapi.resources.calls import ApiRecord, Call
    from klaus.openapi.resources.resource import Resource

_REFUSED = {"status": ["3xx", "4xx"]}
_WRONG = "not-a-real-credential"
_OWNERS = ("owner", "user", "author", "tenant", "account", "creator", "by")


def credential_headers(operation: Operation, headers: dict[str, str]) -> dict[str, str]:
    """Those among a request's headers that say who sends it."""
    declared = key_headers([operation])
    return {
        name: value
        for name, value in headers.items()
        if name.lower() in ("authorization", "cookie", *declared) or is_credential_name(name)
    }


def instead_of_the_users(headers: dict[str, str | None]) -> Credentials:
    credentials = Credentials()
    credentials.keys = {"auth": None, "cookies": False}
    credentials.fields["header"] = headers
    return credentials


def check_credentials(session: FuzzSession, operation: Operation) -> None:
    good = session.state.experience[operation].accepted
    if not good or not good.response or not needs_credentials(operation):
        return
    if any(credentials_for(operation, each).notes for each in operation.security):
        return  # A client certificate, say, cannot be left out of a single request.
    own = {name.lower() for name in good.inputs.get("header", {})}
    carried = {
        name: value
        for name, value in credential_headers(operation, good.response.request.headers).items()
        if name.lower() not in own
    }
    # Public reads that a document marks as private come by the dozen, and all operations check a credential alike.
    cause = ("reads", shape_of(operation)[:1]) if operation.is_safe else (operation,)
    for kind, purpose, credentials in _impostors(session, operation, carried):
        call = _send_as(session, operation, credentials, purpose)
        # A password in baseUrl is sent whatever the request says.
        if call and call.response and _is_let_in(call) and not carried.items() & call.response.request.headers.items():
            fault = Fault(kind, f"answers when {purpose}", call, _REFUSED)
            session.report(fault.also_caused_by(cause if kind == NO_CREDENTIALS else ()))
            return


def _impostors(
    session: FuzzSession, operation: Operation, carried: dict[str, str]
) -> Iterator[tuple[str, str, Credentials]]:
    yield NO_CREDENTIALS, "it is given no credentials", instead_of_the_users(dict.fromkeys(carried))
    in_query = session.state.credentials_of(operation).fields["query"]
    if not carried and not in_query:
        return
    for purpose, secret in (("its credentials are wrong", _WRONG), ("its credentials are empty", "")):
        credentials = instead_of_the_users({name: _spoilt(name, value, secret) for name, value in carried.items()})
        credentials.fields["query"] = dict.fromkeys(in_query, secret)
        yield WRONG_CREDENTIALS, purpose, credentials


def _spoilt(name: str, value: str, secret: str) -> str:
    """With the look of the real one. A made-up user's name keeps the real account from being locked."""
    if name.lower() == "cookie":
        return "; ".join(f"{pair.partition('=')[0].strip()}={secret}" for pair in value.split(";"))
    scheme = value.partition(" ")[0] if " " in value else ""
    if scheme.lower() == "basic" and secret:
        secret = base64_text(f"nobody:{secret}".encode())
    return f"{scheme} {secret}".strip()


def _send_as(
    session: FuzzSession, operation: Operation, credentials: Credentials, purpose: str, about: ApiRecord | None = None
) -> Call | None:
    good = session.state.experience[operation].accepted
    call = good and session.stock.prepare_if_possible(operation, session.state.base_inputs(operation), about)
    if call:
        call.credentials, call.purpose = credentials, purpose
    return call and session.stock.send(call)


def _is_let_in(call: Call) -> bool:
    return 200 <= (call.status or 0) < 300


def check_other_user(session: FuzzSession, resource: Resource) -> None:
    """A record that the other user's list shows is shared on purpose, though not for changing if it has an owner."""
    state = session.state
    canary = state.canary
    if canary is None:
        return
    step = step_for(canary, canary.concrete(canary.inputs), Credentials(), state.map.sampler)
    other = state.driver.other_user(canary.operation, step)
    record = session.stock.make(resource, rich=True) if other else None
    if other is None or record is None:
        return
    state.has_other_user = True
    purpose = "another user asks"
    lister = resource.own_lister
    listing = _send_as(session, lister, other, purpose, record) if lister else None
    is_list = listing is not None and listing.is_accepted and list_trail(listing.answer, resource.noun) is not None
    unlisted = listing_check(record, listing, is_there=False) if listing and is_list else None
    fields = part_at(record.call.answer, record.trail)
    has_owner = type(fields) is dict and any(has_word(name, *_OWNERS) for name in fields)
    operations = [each for each in state.selection.targets if state.map.subject(each) is resource]
    # With the key of the client's choice, the other user would rightly make a record of their own.
    operations = [each for each in operations if each not in resource.creators]
    for operation in sorted(operations, key=lambda each: (not each.is_safe, each.method == "DELETE")):
        is_public = not needs_credentials(operation) and any(map(needs_credentials, operations))
        call = None if is_public else _send_as(session, operation, other, purpose, record)
        if call is None:
            continue
        if listing and unlisted and operation is resource.operations.get("GET") and call.status in (403, 404):
            session.report(Fault(OTHER_USER, "lists a record that is closed to the user who asks", listing, unlisted))
        is_shared = bool(unlisted) and (operation.is_safe or not has_owner)
        if _is_let_in(call) and not is_shared and _tells_or_changes(session, call, record):
            verb = "shows" if operation.is_safe else "changes"
            session.report(Fault(OTHER_USER, f"{verb} one user's {resource.noun} for another", call, _REFUSED))


def _tells_or_changes(session: FuzzSession, call: Call, record: ApiRecord) -> bool:
    """An empty list gives nothing away, and a DELETE may say 204 for what it cannot see."""
    if call.operation.is_safe:
        trail = list_trail(call.answer, "")
        return trail is None or bool(part_at(call.answer, trail)) or record.call.digits in to_json(call.answer)
    if record.is_deleted and (read := session.read(record)):
        record.is_deleted = not read.is_accepted
        return record.is_deleted
    return True
