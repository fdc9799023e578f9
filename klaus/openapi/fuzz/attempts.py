"""Inputs to try in turn, for a server that wants more, or less, than its document says."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from klaus.core.values import MISSING
from klaus.openapi.resources.calls import Need, Unique, leaves, part_at, with_leaves, with_part
from klaus.openapi.resources.names import plain

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from klaus.core.values import Json, JsonObject
    from klaus.openapi.fuzz.state import State
    from klaus.openapi.operations import Operation
    from klaus.openapi.resources.calls import Call, Named, Trail

_MOST_ADDED_ALONE = 10
# No other input would help against these.
_HOPELESS = (401, 403, 405, 501)


def attempts(
    state: State, operation: Operation, rich: bool, last_call: Callable[[], Call | None]
) -> Iterator[JsonObject]:
    """Each is tried only if the one before was refused. `last_call` gives that refusal."""
    experience = state.experience[operation]
    known = experience.accepted_inputs
    if rich in known or rich in experience.exhausted:
        yield from [known[each] for each in dict.fromkeys((rich, False)) if each in known] or [
            state.inputs.smallest(operation)
        ]
        return
    guesses = _Guesses(state, operation, last_call)
    tried: list[JsonObject] = []
    for inputs in guesses.rich() if rich else guesses.plain():
        if inputs not in tried:
            tried.append(inputs)
            yield inputs
            call = last_call()
            if call is None or call.status is None or call.status in _HOPELESS:
                break
    experience.exhausted.add(rich)


class _Guesses:
    def __init__(self, state: State, operation: Operation, last_call: Callable[[], Call | None]) -> None:
        self._state = state
        self._operation = operation
        self._last_call = last_call
        self._smallest = state.inputs.smallest(operation)
        self._fullest = state.inputs.fullest(operation)
        # The parameters and top-level fields that only the fullest inputs have.
        self._optional: list[Trail] = [
            (location, name)
            for location, fields in self._fullest.items()
            for name in (fields if type(fields) is dict else ())
            if part_at(self._smallest, (location, name)) is MISSING
        ]

    def rich(self) -> Iterator[JsonObject]:
        """A record with many fields shows more. Optional references are left out, as each would cost a record."""
        base = self._state.experience[self._operation].accepted_inputs.get(False, self._smallest)
        trails = [each for each in self._optional if each[0] == "body" and not self._refers(each)]
        for _ in range(3):
            yield self._adding(trails, base)
            trails = [each for each in trails if each not in self._named_in_refusal()]
        yield self._adding([each for each in trails if type(part_at(self._fullest, each)) is bool], base)
        yield base
        yield from self.plain()

    def plain(self) -> Iterator[JsonObject]:
        inputs = self._smallest
        for _ in range(3):
            yield inputs
            inputs = self._adding(self._named_in_refusal(), inputs)
        if "mail" in self._refusal():
            # Some validators refuse .invalid. This domain is reserved too, and takes no mail.
            self._state.inputs.use_mail_domain("example.com")
            self._smallest, self._fullest, inputs = (
                with_leaves(each, _at_example_com) for each in (self._smallest, self._fullest, inputs)
            )
            yield from (self._smallest, inputs)
        yield self._adding(each for each in self._optional if not self._refers(each))
        yield self._fullest
        # A field's name may only have looked like a reference.
        for trail, leaf in leaves(self._smallest):
            if (
                isinstance(leaf, Need)
                and leaf.kind == "string"
                and trail[0] == "body"
                and self._operation.method == "POST"
            ):
                yield with_part(self._smallest, trail, Unique("name"))
        yield from (self._adding([each]) for each in self._optional[:_MOST_ADDED_ALONE])
        yield from self._other_bodies()

    def _other_bodies(self) -> Iterator[JsonObject]:
        body, sampler = self._operation.body, self._state.map.sampler
        described = body.content[body.preferred_type()] if body else None
        if described is None or described.schema is None:
            return
        yield from (
            {**self._smallest, "body": each}
            for each in self._state.inputs.branches(self._operation, [described.schema])
        )
        constraints = sampler.constraints([described.schema])
        for name in self._smallest["body"] if type(self._smallest["body"]) is dict else ():
            for members in sampler.constraints(constraints.property(name)).each("enum"):
                yield from (with_part(self._smallest, ("body", name), member) for member in members[1:4])

    def _adding(self, trails: Iterable[Trail], inputs: JsonObject | None = None) -> JsonObject:
        inputs = inputs or self._smallest
        for trail in trails:
            inputs = dict(with_part(inputs, trail, part_at(self._fullest, trail)))
        return inputs

    def _refers(self, trail: Trail) -> bool:
        return any(isinstance(leaf, Need) for _, leaf in leaves(part_at(self._fullest, trail)))

    def _refusal(self) -> str:
        call = self._last_call()
        return call.response.text[:2000] if call and call.response else ""

    def _named_in_refusal(self) -> list[Trail]:
        named = set(map(plain, re.findall(r"\w+", self._refusal())))
        return [trail for trail in self._optional if plain(str(trail[1])) in named]


def _at_example_com(leaf: Unique | Need | Named) -> Json:
    return replace(leaf, after="@example.com") if isinstance(leaf, Unique) and leaf.after.startswith("@") else leaf
