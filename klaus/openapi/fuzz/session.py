"""One worker's conversation with the server: it sends calls, judges every answer, and learns what is accepted."""

from __future__ import annotations

import re
import time
from collections import deque
from contextlib import suppress
from random import Random
from typing import TYPE_CHECKING
from urllib.parse import unquote

from klaus.core.errors import StepError
from klaus.core.values import MISSING
from klaus.openapi.fuzz import judging
from klaus.openapi.fuzz.attempts import attempts
from klaus.openapi.fuzz.state import StopError
from klaus.openapi.resources.flows import LAST_SEGMENT, step_for
from klaus.openapi.resources.ownership import UnavailableError
from klaus.openapi.resources.stock import Stock
from klaus.openapi.security import needs_credentials

if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.values import JsonObject
    from klaus.core.wire import Response
    from klaus.openapi.fuzz.faults import Fault
    from klaus.openapi.fuzz.state import State
    from klaus.openapi.operations import Operation
    from klaus.openapi.resources.calls import ApiRecord, Call

_JOURNAL_LENGTH = 40
_MOST_WAITS = 5
_LONGEST_WAIT_SECONDS = 10
_MOST_REFUSALS_IN_A_ROW = 8


class FuzzSession:
    """It stands behind its own `stock`, so every record that the stock makes or removes is judged too."""

    is_live = True

    def __init__(self, state: State) -> None:
        self.state = state
        # Unique values must differ from an earlier run's, so the seed has no say in them.
        self.stock = Stock(state.map, state.inputs, self, Random())
        # What has been seen and not yet looked into.
        self.faults: list[Fault] = []
        self.is_cleaning_up = False
        self._journal: deque[Call] = deque(maxlen=_JOURNAL_LENGTH)
        self._last: dict[Operation, Call] = {}
        self._refusals_in_a_row = 0

    def attempts(self, operation: Operation, *, rich: bool) -> Iterator[JsonObject]:
        return attempts(self.state, operation, rich, lambda: self._last.get(operation))

    def note_accepted(self, operation: Operation, inputs: JsonObject, *, rich: bool) -> None:
        self.state.experience[operation].accepted_inputs.setdefault(rich, inputs)

    def may_touch_others(self, operation: Operation) -> bool:
        return operation in self.state.selection.asked

    def attempt(self, operation: Operation, about: ApiRecord | None = None) -> Call | None:
        """An ordinary call, or None if the records that it needs cannot be had."""
        try:
            return self.stock.achieve(operation, about=about)
        except UnavailableError as error:
            self.state.experience[operation].obstacle = str(error)
            return None

    def report(self, *faults: Fault) -> None:
        for fault in (each for each in faults if each.culprit.operation in self.state.selection.targets):
            live = [record.call for record in self.stock.made if not record.is_gone][-_JOURNAL_LENGTH:]
            earlier = {each for each in (*self._journal, *live) if each.number < fault.call.number}
            fault.suspects = sorted(earlier, key=lambda each: each.number)
            self.faults.append(fault)

    def send(self, call: Call) -> None:
        if not self.is_cleaning_up:
            self.state.stop_if_due()
        self.state.latest_calls[self] = [call, *self.state.latest_calls.get(self, [])[:1]]
        started = time.monotonic()
        response = self._exchange(call)
        self._last[call.operation] = call
        if response is None:
            self._judge_silence(call, time.monotonic() - started)
        else:
            self._judge(call, response)
        self.state.note(call)
        if call.is_accepted and not call.operation.is_safe and not call.breaks:
            self._journal.append(call)

    def _step_of(self, call: Call) -> JsonObject:
        state = self.state
        return step_for(call, call.concrete(call.inputs), state.credentials_of(call.operation), state.map.sampler)

    def _exchange(self, call: Call) -> Response | None:
        """A server that asks for patience gets it."""
        state = self.state
        step = self._step_of(call)
        try:
            for _ in range(_MOST_WAITS):
                state.requests += 1
                with state.unlocked():
                    response = state.driver.send(step)
                    wish = response.headers.get("retry-after", "")
                    if response.status != 429 and not (response.status == 503 and wish):
                        break
                    time.sleep(min(int(wish) if wish.isdecimal() else 1, _LONGEST_WAIT_SECONDS))
            call.status, call.response = response.status, response
            call.answer = response.json
        except StepError as error:
            call.error = str(error)
            return call.response
        segment = re.search(LAST_SEGMENT, response.headers.get("location", ""))
        call.location = unquote(segment[1]) if segment else ""
        return response

    def _judge_silence(self, call: Call, seconds: float) -> None:
        state = self.state
        if not state.statuses.keys() - {"none"}:
            raise StopError(call.error)
        is_hang = seconds * 1000 >= state.timeout_ms
        state.experience[call.operation].hangs += is_hang
        if self._is_up():
            fault = judging.no_answer(call, "hangs" if is_hang else "drops the connection")
            fault.is_hang = is_hang
            self.report(fault)
            return
        if not state.is_server_down:
            state.is_server_down = True
            self.faults.append(self._crash(call))
        raise StopError(f"the server stopped answering after {call.operation}")

    def _crash(self, call: Call) -> Fault:
        """Nothing can be tried again, so its flow repeats every call that may have done it."""
        fault = judging.no_answer(call, "takes the server down")
        fault.is_final = True
        suspects = []
        for latest, *before in self.state.latest_calls.values():
            # A server may die just after it has answered.
            suspects += [latest, *(before if "cannot connect" in latest.error else ())]
        fault.suspects = [each for each in suspects if each is not call]
        if fault.suspects:
            fault.title += ", or a call just before it does"
        return fault

    def _is_up(self) -> bool:
        """It gets a moment, in which a supervisor may restart it. Any answer will do."""
        state = self.state
        step = (
            self._step_of(state.canary) if state.canary else {"request": {"method": "OPTIONS", "url": "{{baseUrl}}/"}}
        )
        for pause in () if state.is_server_down else (0, 0.5, 2):
            with suppress(StepError), state.unlocked():
                time.sleep(pause)
                state.driver.send(step)
                return True
        return False

    def _judge(self, call: Call, response: Response) -> None:
        operation, experience = call.operation, self.state.experience[call.operation]
        if not call.credentials:
            self._watch_credentials(call)
        if response.status >= 500:
            # With these a server says that it does not offer something, or not now.
            if response.status not in (501, 503) or str(response.status) not in operation.statuses:
                always = experience.crashes_as_it_is and not experience.is_reached
                self.report(judging.server_error(call, response, always))
            return
        faults = list(judging.contract_faults(call, response))
        if call.breaks and 200 <= response.status < 300:
            # What an answer repeats of an invalid request is no second fault. It does show that the value was kept.
            new = {fault.flaw.key for fault in faults} - self.state.breaches_seen
            is_kept = bool(new) and call.breaks not in ("format", "syntax")
            if len(call.varied) == 1 and (call.must_be_refused or (is_kept and call.varied[0][0] == "body")):
                self.report(judging.invalid_accepted(call))
            self.state.echoed_breaches |= new if not operation.is_safe else set()
            return
        for fault in faults:
            if fault.flaw.key not in self.state.echoed_breaches or not self.stock.left_behind:
                self.state.breaches_seen.add(fault.flaw.key)
                self.report(fault)

    def _watch_credentials(self, call: Call) -> None:
        state = self.state
        if call.is_accepted:
            self._refusals_in_a_row = 0
            is_guarded = needs_credentials(call.operation)
            if (
                call.operation.is_safe
                and not call.varied
                and (not state.canary or (is_guarded and not needs_credentials(state.canary.operation)))
            ):
                state.canary = call
        elif call.status in (401, 403) and not self.is_cleaning_up:
            self._refusals_in_a_row += call.status == 401 and state.experience[call.operation].is_reached
            check = self._exchange(state.canary.again()) if state.canary else None
            if (check and check.status in (401, 403)) or self._refusals_in_a_row >= _MOST_REFUSALS_IN_A_ROW:
                raise StopError(f"the credentials stopped working: {call.operation} answered {call.status}")

    def read(self, record: ApiRecord) -> Call | None:
        """None if the document has no way to read it."""
        call = self.stock.call_on(record, "GET")
        return call and self.stock.send(call)


def has_json(call: Call | None) -> bool:
    return call is not None and call.is_accepted and call.answer is not MISSING
