"""A fuzzing run from start to end. Every operation is reached before any is searched in depth."""

from __future__ import annotations

from collections import deque
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from itertools import permutations
from random import Random
from typing import TYPE_CHECKING

from klaus.openapi.fuzz.access import check_credentials, check_other_user
from klaus.openapi.fuzz.faults import OTHER_USER
from klaus.openapi.fuzz.judging import IN_A_SEQUENCE
from klaus.openapi.fuzz.life_cycle import check_life_cycle
from klaus.openapi.fuzz.probing import Prober
from klaus.openapi.fuzz.session import FuzzSession
from klaus.openapi.fuzz.state import StopError
from klaus.openapi.fuzz.summary import summary
from klaus.openapi.resources.ownership import UnavailableError
from klaus.openapi.security import needs_credentials

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from klaus.core.values import JsonObject
    from klaus.openapi.baseline import Flaw
    from klaus.openapi.fuzz.findings import Findings
    from klaus.openapi.fuzz.state import State
    from klaus.openapi.operations import Operation
    from klaus.openapi.resources.resource import Resource

    # A piece of work. It says whether it wants another turn.
    Task = Callable[[FuzzSession], object]

MAX_SEQUENCES = 24
_SEQUENCE_LENGTH = 6
# Findings wait until this stage is over, so that even a small budget takes in every operation.
_REACHING = "reaching operations"


class Campaign:
    def __init__(self, state: State, findings: Findings, seed: int, jobs: int) -> None:
        self._state = state
        self._findings = findings
        self._seed = seed
        self._sessions = [FuzzSession(state) for _ in range(jobs)]
        self._probers: dict[Operation, Prober] = {}
        self._searched: set[Operation] = set()
        self.stage = ""

    def run(self) -> None:
        """However it ends, it removes what it has made."""
        try:
            self._search()
        finally:
            self.stage = "cleaning up"
            with self._state.lock:
                self._clean_up()

    def _search(self) -> None:
        state = self._state
        # Reads come before the writes that would spoil the records they share.
        targets = sorted(state.selection.targets, key=lambda each: not each.is_safe)
        resources = [each for each in state.map.resources if each.creators and self._family(each)]
        self._work(_REACHING, (partial(self._reach, each) for each in targets))
        for session in self._sessions:
            session.stock.lacking.clear()
        self._work(
            _REACHING,
            (partial(self._reach, each) for each in targets if not state.experience[each].is_reached),
        )
        if not any(each.is_reached for each in state.experience.values()):
            # Most likely baseUrl is wrong, and no input will change that.
            targets = [each for each in targets if self._refusal_status(each) != 404]
        self._work("trying credentials", (partial(self._check_access, each) for each in targets))
        self._work("following records", (partial(check_life_cycle, resource=each) for each in resources))
        self._work("trying another user", (partial(check_other_user, resource=each) for each in resources))
        self._work(
            "varying inputs",
            (partial(self._probe, each) for each in targets if self._refusal_status(each) not in (401, 403)),
        )
        self._work("trying sequences", (task for each in resources for task in self._sequences(each)))

    def _work(self, stage: str, tasks: Iterable[Task]) -> None:
        self.stage = stage
        queue = deque(tasks)
        if len(self._sessions) == 1:
            self._serve(self._sessions[0], queue)
            return
        with ThreadPoolExecutor(len(self._sessions)) as pool:
            workers = [pool.submit(self._serve, session, queue) for session in self._sessions]
            # Without a timeout, Windows would not deliver Ctrl-C.
            while wait(workers, timeout=0.2).not_done:
                pass
        for worker in workers:
            worker.result()
        if stage != _REACHING:
            # Only now, with no other worker's records about, can a flow show a fault by itself.
            for chore in (lambda session: session.stock.clear(), self._findings.look_into):
                for session in self._sessions:
                    self._serve(session, deque([chore]))

    def _serve(self, session: FuzzSession, queue: deque[Task]) -> None:
        state = self._state
        with state.lock:
            try:
                while queue and not state.stopped:
                    task = queue.popleft()
                    with suppress(UnavailableError):
                        if task(session) is True:
                            queue.append(task)
                    session.stock.sweep()
                    if self.stage != _REACHING and len(self._sessions) == 1:
                        self._findings.look_into(session)
            except StopError as error:
                state.stopped = state.stopped or str(error)
            except BaseException:
                state.stopped = state.stopped or "the run ended in an error"
                raise

    def _clean_up(self) -> None:
        for session in self._sessions:
            session.is_cleaning_up = True
            with suppress(StopError):
                if not self._state.is_server_down:
                    session.stock.clear()
        for session in self._sessions:
            with suppress(StopError):
                self._findings.look_into(session)
            session.stock.left_behind += [(record, self._state.stopped) for record in session.stock.made]

    def _prober(self, operation: Operation) -> Prober:
        if operation not in self._probers:
            # Each has a generator of its own, so that --include and --jobs do not change what it is sent.
            self._probers[operation] = Prober(self._state, operation, Random(f"{self._seed} {operation}"))
        return self._probers[operation]

    def _refusal_status(self, operation: Operation) -> int | None:
        experience = self._state.experience[operation]
        return experience.refusal.status if experience.refusal and not experience.is_reached else None

    def _reach(self, operation: Operation, session: FuzzSession) -> None:
        call = session.attempt(operation)
        if call and call.is_accepted:
            self._prober(operation).put_away(session)

    def _check_access(self, operation: Operation, session: FuzzSession) -> None:
        if self._state.experience[operation].is_reached:
            check_credentials(session, operation)
            self._prober(operation).repeat(session)

    def _probe(self, operation: Operation, session: FuzzSession) -> bool:
        has_more = self._prober(operation).round(session)
        if not has_more:
            self._searched.add(operation)
        return has_more

    def _family(self, resource: Resource) -> list[Operation]:
        """The operations on a resource's records, and those that make them or their children."""
        resources = self._state.map
        return [
            each
            for each in self._state.selection.targets
            if resources.subject(each) is resource or each in resource.creators or each in resource.listers
        ]

    def _sequences(self, resource: Resource) -> list[Task]:
        """Each starts with another pair of writes, and goes on at random."""
        family = [each for each in self._family(resource) if self._state.experience[each].is_reached]
        writes = [each for each in family if not each.is_safe and each not in resource.creators]
        random = Random(f"{self._seed} {resource.shape}")
        starts = [*permutations(writes, 2), *((each, each) for each in writes)]
        starts = random.sample(starts, min(len(starts), MAX_SEQUENCES))
        reads = [each for each in family if each.is_safe]
        return [
            partial(
                self._follow,
                resource,
                [*start, *random.choices(family, k=_SEQUENCE_LENGTH - 2), *random.sample(reads, min(len(reads), 3))],
            )
            for start in starts
        ]

    def _follow(self, resource: Resource, operations: list[Operation], session: FuzzSession) -> None:
        record = session.stock.record(resource)
        for position, operation in enumerate(operations) if record else ():
            prober = self._prober(operation)
            if call := prober.call_with(session, prober.random_changes(wild=False) if position > 1 else [], record):
                call.purpose = IN_A_SEQUENCE
                call.varied = call.varied if len(call.varied) > 1 else []
                session.stock.send(call)
        if record:
            session.stock.forget(record)

    def was_searched(self, flaw: Flaw) -> bool:
        """Whether this run would have met the flaw if it were still there."""
        if self._state.stopped or (flaw.kind == OTHER_USER and not self._state.has_other_user):
            return False
        return any(str(each) == flaw.operation and self._state.experience[each].is_reached for each in self._searched)

    def could_exercise(self) -> bool:
        """A run in which only the public operations answered has most likely been given no credentials."""
        experience = {each: self._state.experience[each] for each in self._state.selection.targets}
        guarded = [each for each in experience if needs_credentials(each)]
        is_locked_out = any(self._refusal_status(each) in (401, 403) for each in guarded)
        return any(experience[each].is_reached for each in (guarded if is_locked_out else experience))

    def summary(self) -> JsonObject:
        left = [each for session in self._sessions for each in session.stock.left_behind]
        remaining = [(record, reason) for record, reason in left if not record.is_gone_with_parent]
        return {"seed": self._seed, **summary(self._state, self._findings, remaining)}
