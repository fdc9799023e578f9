"""Shows a fault again in a flow of its own, and makes that flow small."""

from __future__ import annotations

import time
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

from klaus.core.values import MISSING, without_empty
from klaus.openapi.fuzz.faults import LOST_WRITE, NO_ANSWER, SERVER_ERROR
from klaus.openapi.fuzz.judging import COMBINATION, IN_A_SEQUENCE
from klaus.openapi.fuzz.parts import part_name
from klaus.openapi.resources.calls import leaves, part_at, with_part
from klaus.openapi.resources.flows import FlowComposer, PlannedStep

if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.values import JsonObject
    from klaus.openapi.fuzz.faults import Fault
    from klaus.openapi.fuzz.session import FuzzSession
    from klaus.openapi.fuzz.state import Trial
    from klaus.openapi.resources.calls import Call

MAX_TRIALS = 30
# On a slow server, a finding is left less small. A long history is worth more time than a spare field.
_SECONDS_TO_DROP_CALLS = 15
_SECONDS_TO_DROP_INPUTS = 1.5
_REPEATS = 20


class Reproduction:
    """The search for the smallest flow that fails as the fault's call did."""

    def __init__(self, session: FuzzSession, fault: Fault) -> None:
        self._session = session
        self._fault = fault
        self._keys = fault.step_keys()
        self._earlier: list[Call] = []
        # The calls of the latest flow, and of the smallest that has failed.
        self._composed: list[Call] = []
        self._calls: list[Call] = []
        self._best: Trial | None = None
        # Each trial of a hang takes the whole timeout.
        self._trials_left = 2 if fault.is_hang else MAX_TRIALS
        self._started = time.monotonic()
        self.title = fault.title

    def smallest(self) -> Trial | None:
        fault = self._fault
        if fault.is_final:
            return self._try(list(fault.suspects))[0]
        # The calls' inputs are cut down in place, and put back for the records that still use them.
        with ExitStack() as self._restoring:
            if self._shows([]) or self._shows_after_suspects() or self._shows_when_repeated():
                self._trim_inputs()
        return self._best

    def _shows_after_suspects(self) -> bool:
        suspects = [each for each in self._fault.suspects if each not in self._composed]
        # Most often it takes only the last write.
        if not suspects or not any(map(self._shows, [suspects[-1:], suspects][: len(suspects)])):
            return False
        size = len(self._earlier) // 2
        while size:
            for start in range(len(self._earlier) - size, -size, -size):
                rest = self._earlier[: max(start, 0)] + self._earlier[start + size :]
                if rest and self._has_time(_SECONDS_TO_DROP_CALLS):
                    self._shows(rest)
            size = min(size // 2, len(self._earlier) - 1)
        return True

    def _shows_when_repeated(self) -> bool:
        """For a read that fails now and then."""
        if not self._fault.call.operation.is_safe or self._fault.flaw.kind not in (SERVER_ERROR, NO_ANSWER):
            return False
        self._keys = {**self._keys, "forEach": {"in": list(range(1, _REPEATS + 1)), "as": "turn"}}
        return self._shows([])

    def _trim_inputs(self) -> None:
        fault = self._fault
        self._started = time.monotonic()
        for call in self._calls[::-1]:
            for smaller in self._smaller_inputs(call):
                inputs, before = smaller(), call.inputs
                if inputs == before or not self._has_time(_SECONDS_TO_DROP_INPUTS) or not _keeps_its_keys(call, inputs):
                    continue
                call.inputs = inputs
                if self._shows(self._earlier):
                    self._restoring.callback(setattr, call, "inputs", before)
                else:
                    call.inputs = before
        if len(fault.call.varied) > 1 and fault.title.endswith(COMBINATION):
            self._name_what_is_left()
        if self._earlier and fault.flaw.kind == SERVER_ERROR:
            self._name_what_came_first()

    def _name_what_came_first(self) -> None:
        call, operations = self._fault.call, dict.fromkeys(each.operation for each in self._earlier)
        self._fault.also_caused_by((call.operation, call.status, *operations))
        if call.purpose in ("", IN_A_SEQUENCE) and not call.varied and len(operations) <= 2:
            self.title = f"{call.operation} answers {call.status} after {' and '.join(map(str, operations))}"
            self._shows(self._earlier)

    def _name_what_is_left(self) -> None:
        fault, call = self._fault, self._fault.call
        base = self._session.state.base_inputs(call.operation)
        left = [trail for trail in call.varied if part_at(call.inputs, trail) != part_at(base, trail)]
        symptom = fault.flaw.what.removesuffix(COMBINATION)
        if len(left) < 2:
            # One value of the mix was enough, so this may be a fault that is known already.
            fault.also_caused_by((call.operation, symptom, *left))
        ending = f" for certain values of {' and '.join(map(part_name, left))}" if left else ""
        self.title = f"{call.operation} {symptom}{ending}"
        self._shows(self._earlier)

    def _smaller_inputs(self, call: Call) -> Iterator[partial[JsonObject]]:
        """Each is worked out from the inputs as they are by then."""
        base = self._session.state.base_inputs(call.operation)
        is_checked = call is self._fault.culprit and call is not self._fault.call

        def back_to_base(trails: list[tuple[str | int, ...]]) -> JsonObject:
            inputs = call.inputs
            for trail in trails:
                if part_at(inputs, trail[:-1]) is not MISSING:
                    inputs = with_part(inputs, trail, part_at(base, trail))
            return inputs

        extras = list(
            dict.fromkeys(
                trail[:2]
                for trail, _ in leaves(call.inputs)
                if trail[0] != "path" and part_at(base, trail[:2]) is MISSING
            )
        )
        extras = [trail for trail in extras if trail not in self._fault.essential]
        if len(call.varied) > 1:
            # An optional object goes as a whole, as it may be refused once a member that it requires is gone.
            wholes = [trail for trail in extras if trail not in call.varied]
            yield from (partial(back_to_base, [trail]) for trail in (*wholes, *call.varied))
        elif not call.varied and extras and not is_checked:
            yield partial(back_to_base, extras)
            if call is self._fault.call or self._earlier or len(self._calls) <= 4:
                yield from (partial(back_to_base, [trail]) for trail in extras if len(extras) > 1)

    def _has_time(self, seconds: float) -> bool:
        state = self._session.state
        if time.monotonic() - self._started > seconds:
            return False
        return self._trials_left > 0 and not state.stopped and not state.driver.is_interrupted()

    def _shows(self, earlier: list[Call]) -> bool:
        if self._trials_left <= 0 and self._best is None:
            return False
        trial, position = self._try(earlier)
        failed = next((index for index, (passed, _) in enumerate(trial.steps) if not passed), -1)
        is_at_the_call = failed == position or ("forEach" in self._keys and position <= failed < position + _REPEATS)
        if not is_at_the_call or trial.steps[failed][1] != self._fault.call.status:
            return False
        self._best, self._earlier, self._calls = trial, earlier, self._composed
        return True

    def _try(self, earlier: list[Call]) -> tuple[Trial, int]:
        """Also gives the position of the step that should fail."""
        fault, state = self._fault, self._session.state
        composer = FlowComposer(self._session.stock, state.map.sampler, state.credentials_of)
        # The fix may be to refuse one of the earlier calls.
        planned = [PlannedStep(call, {"assert": {"status": ["2xx", "4xx"]}}) for call in earlier]
        planned.append(PlannedStep(fault.culprit, {"assert": {"status": "2xx"}}))
        source = fault.culprit if fault.flaw.kind == LOST_WRITE else fault.call
        parts = composer.compose([*planned, PlannedStep(fault.call, self._keys, source)], "any")
        self._composed = composer.calls[: len(parts["steps"])]
        is_mutating = any(not call.operation.is_safe for call in composer.calls)
        tags = ["fuzz", fault.flaw.kind, *(["mutating"] if is_mutating else [])]
        self._trials_left -= 1
        with state.unlocked():
            trial = state.driver.try_flow(without_empty({"name": self.title, "tags": tags, **parts}))
        state.requests += len(trial.steps)
        state.unremoved.update(trial.unremoved)
        self._session.stock.note_rerun(composer.calls)
        return trial, composer.calls.index(fault.call)


def _keeps_its_keys(call: Call, inputs: JsonObject) -> bool:
    sent = [each.trail for each in call.made.selectors.values() if each.source == "sent"] if call.made else []
    return all(part_at(inputs, trail) is not MISSING for trail in sent)
