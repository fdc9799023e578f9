"""What any answer can show, whatever the call was for: a crash, a breach of the contract, invalid input accepted."""

from __future__ import annotations

import re
from functools import partial
from typing import TYPE_CHECKING

from klaus.openapi.baseline import CONTRACT
from klaus.openapi.breaches import breaches
from klaus.openapi.fuzz.breach_checks import checks_for
from klaus.openapi.fuzz.faults import INVALID_ACCEPTED, NO_ANSWER, SERVER_ERROR, Fault
from klaus.openapi.fuzz.parts import part_name

if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.wire import Response
    from klaus.openapi.resources.calls import Call

COMBINATION = " for a combination of inputs"
IN_A_SEQUENCE = "it follows other calls"
_NO_CRASH = {"status": ["2xx", "3xx", "4xx"]}
# What stands in front of an API answers with these, in its own words.
_FROM_THE_FRONT = (408, 413, 414, 429, 431)
_USUAL_REFUSALS = (400, 401, 403, 404, 405, 406, 409, 411, 412, 415, 422, 428)


def circumstances(call: Call) -> str:
    """The end of a finding's title."""
    if len(call.varied) > 1:
        return COMBINATION
    return f" when {call.purpose}" if call.purpose else ""


def no_answer(call: Call, what: str) -> Fault:
    return _by_input(Fault(NO_ANSWER, what + circumstances(call), call, _NO_CRASH), what, "")


def server_error(call: Call, response: Response, always: bool) -> Fault:
    """With `always`, the operation has never done better, so its input is not the cause."""
    what = f"answers {response.status}"
    fault = Fault(SERVER_ERROR, what + ("" if always else circumstances(call)), call, _NO_CRASH)
    return fault if always else _by_input(fault, what, re.sub(r"[\da-f-]*\d[\da-f-]*", "", response.text[:300]))


def _by_input(fault: Fault, what: str, message: str) -> Fault:
    """One part that fails for several values has one cause, and so has one value that fails in several parts."""
    call = fault.call
    if call.credentials:
        return fault.also_caused_by((what, call.purpose))
    if call.varied in ([("body",)], [("text",)]) or (not call.purpose and call.inputs.get("body") == {}):
        # A body that is missing, empty, malformed or of the wrong shape trips the same few lines.
        fault.also_caused_by((call.operation, what, "the whole body"))
    if not call.varied:
        return fault.also_caused_by((call.operation, what))
    if len(call.varied) > 1:
        return fault
    trail = call.varied[0]
    value = call.purpose.removeprefix(part_name(trail))
    name = "path" if trail[0] == "path" else trail
    return fault.also_caused_by(
        (call.operation, what, trail), (call.operation, what, value), (what, name, value, message)
    )


def invalid_accepted(call: Call) -> Fault:
    what = f"accepts a request in which {call.purpose}"
    trail = call.varied[0]
    fault = Fault(INVALID_ACCEPTED, what, call, {"status": "4xx"})
    # Operations tend to share the code that reads a parameter, and the handling of one kind of mistake.
    shared = call.operation if trail[0] in ("body", "text") else trail[0]
    return fault.also_caused_by((shared, trail), (shared, call.breaks), (call.purpose,))


def contract_faults(call: Call, response: Response) -> Iterator[Fault]:
    is_path_odd = any(trail[0] == "path" for trail in call.varied) and not call.purpose.endswith("names nothing")
    if response.status in _FROM_THE_FRONT or (is_path_odd and 300 <= response.status <= 405):
        return
    operation = call.operation
    if call.credentials and response.status in _USUAL_REFUSALS and not operation.status_key(response.status):
        return
    # A document that says how wrong fields are refused is held to that.
    is_other_refusal = {response.status, *map(int, {"400", "422"} & operation.statuses.keys())} == {400, 422}
    is_wrong_field = any(len(trail) > 1 and trail[0] == "body" for trail in call.varied)
    is_excusable = response.status in _USUAL_REFUSALS and not (is_other_refusal and is_wrong_field)
    distinct = {each.what: each for each in breaches(operation, response, excuses_refusals=is_excusable)}
    for breach in distinct.values():
        if breach.part == "document" or (breach.part == "status" and is_excusable and call.breaks):
            continue
        fault = Fault(CONTRACT, breach.what, call, partial(checks_for, breach, call, response))
        fault.title = f"{operation} breaks the contract: {breach.gist}"
        if breach.part in ("status", "content type"):
            fault.also_caused_by((breach.gist, response.status if response.status >= 400 else operation))
        elif breach.part == "body" and breach.actual is None:
            # A server that writes every empty field as null does so in all of them.
            fault.also_caused_by((operation, "null"))
        elif breach.part == "body" and "/properties/" in breach.where:
            # The fields of one model tend to go wrong in one way.
            fault.also_caused_by((breach.where.rpartition("/properties/")[0], breach.gist.partition(" ")[2]))
        yield fault
