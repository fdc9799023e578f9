"""The world of a flow that is recorded or replayed.

A cassette holds stand-ins for secrets, so a replay may render a request, or judge an answer, differently from the
recording. Steps and checks are therefore described in a way that reads the same both times, for as long as the flow
and its variables do.
"""

from __future__ import annotations

from binascii import crc32
from functools import cached_property, lru_cache
from itertools import islice, product

from klaus.core.outcomes import Outcome
from klaus.core.upload import file_sha256
from klaus.core.values import MISSING, encode, quoted, scalars_in, to_json, to_plain_json, to_text
from klaus.engine.world import World
from klaus.lang.matchers import as_written
from klaus.lang.template import references_in, templates_in, unrendered
from klaus.secrets.masking import MASK
from klaus.secrets.policy import SHORTEST_TO_FOLLOW, is_credential_name
from klaus.store.cassette.protocol import StepNotes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from contextlib import AbstractContextManager

    from klaus.core.values import Json, JsonObject
    from klaus.engine.scope import Scope
    from klaus.flow.format.shapes import Fields
    from klaus.flow.model import Check, Flow, Step
    from klaus.lang.template import Variables
    from klaus.store.cassette.protocol import Tape

_MOST_DESCRIPTIONS = 64


class _Watched:
    """Stands in for a scope while a request is rendered, and notes the values that it takes."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.unresolved, self.note_derived = scope.unresolved, scope.note_derived
        self.taken: list[tuple[str, Json, Scope]] = []

    def lookup(self, name: str) -> Json:
        value = self.scope.lookup(name)
        if value is not MISSING:
            self.taken.append((name, value, self.scope))
        return value


class TapedWorld(World):
    def __init__(self, tape: Tape, scope: Scope, flow: Flow) -> None:
        super().__init__(tape)
        self.keeps_time = not tape.is_replay
        self._tape = tape
        self._secrets = scope.secrets
        # It refers to a scope, and scopes refer to this, so it is let go as soon as its request is described.
        self._watched: _Watched | None = None
        self._flow = flow

    @cached_property
    def _literals(self) -> set[str]:
        """The texts that the flow's files spell out."""
        documents = {step.document for step in self._flow.all_steps()}
        return {to_text(value) for document in documents for value in scalars_in(document.value)}

    def generated(self, name: str, fresh: Json) -> Json:
        return self._tape.generated(name, fresh)

    def captured_part(self, entry: Json, value: Json) -> Json:
        return self._tape.captured_part(f"capture {crc32(encode(to_json(as_written(unrendered(entry))))):x}", value)

    def inherited(self, captures: JsonObject) -> JsonObject:
        return self._tape.inherited(captures)

    def enter(self, step: str) -> None:
        self._tape.enter(step)

    def recalled(self, name: str, value: Json) -> Json:
        return self._tape.recalled(name, value)

    def note_used(self, captured: Json) -> None:
        self._tape.note_used(captured)

    def nested(self) -> AbstractContextManager[None]:
        return self._tape.nested()

    def request_variables(self, scope: Scope) -> Variables:
        self._watched = _Watched(scope)
        return self._watched

    def before_request(self, step: Step, snapshot: JsonObject) -> None:
        secrets = self._secrets
        headers = {name: value for name, value in snapshot["headers"].items() if not secrets.knows_header(name, value)}
        secrets.learn(to_json({**snapshot, "headers": headers}), given=True)
        # A webhook's request is not rendered, and takes no values.
        taken = self._watched.taken if self._watched else []
        self._watched = None

        def describe() -> Iterator[str]:
            options = [self._ways_to_describe(name, value, scope) for name, value, scope in taken]
            for values in islice(product(*options), _MOST_DESCRIPTIONS):
                yield f"{_describe_step(step)[:-1]},[{','.join(map(quoted, values))}]]"

        texts, secret = [], []
        for name, value, scope in taken:
            texts.append((name, text := value if type(value) is str else to_text(value)))
            if name.startswith("env.") or (text in secrets.names and not self._is_data(name, value, scope)):
                secret.append(name)
        self._tape.begin_step(StepNotes(step.name, describe, texts, secret, _is_timed(step)))

    def _ways_to_describe(self, name: str, value: Json, scope: Scope) -> list[str]:
        """The first is the way of this run. A replay tries the others, as the recording had other secrets."""
        plain = quoted(value) if type(value) is str else to_plain_json(value)
        masked = MASK if to_text(value) in self._secrets.names else self._secrets.mask(plain)
        if masked != plain:
            return [plain, masked] if self._is_data(name, value, scope) else [masked, plain]
        # Release 1.0 took every long cookie for a secret.
        was_masked = name in scope.captures and isinstance(value, str) and len(value) >= SHORTEST_TO_FOLLOW
        return [plain, MASK] if was_masked else [plain]

    def _is_data(self, name: str, value: Json, scope: Scope) -> bool:
        """Whether a value that is spelt like a secret is ordinary data, as `role: admin` is beside PW=admin."""
        is_secret = is_credential_name(name) or scope.is_secret(name)
        if is_secret or name.startswith("env.") or name in scope.captures:
            return False
        return scope.is_written(name) or self._literals.issuperset(map(to_text, scalars_in(value)))

    def before_message(self, message: Json) -> None:
        self._secrets.learn(to_json(message), given=True)

    def judges_too(self) -> bool:
        return self._tape.has_verdicts()

    def judged(
        self, outcomes: Sequence[Outcome], check: Check, operand: Json, items: int, scope: Scope
    ) -> Sequence[Outcome]:
        # A snapshot is compared with its secrets masked, and can change while the flow does not.
        if check.key == "snapshot" or not outcomes:
            return outcomes
        ok = all(each.ok for each in outcomes)
        if check.key == "values":
            values = {name: value for name in _names_in(check) if (value := scope.lookup(name)) is not MISSING}
            # What was captured or computed from a stand-in is not what it was in the recording.
            given = [value for name, value in values.items() if name not in scope.captures]
            recorded = self.decided(to_json([as_written(unrendered(check.operand)), given]), ok, [*values.values()])
        else:
            recorded = self._tape.verdict(lambda: self._describe_check(check, operand, items, scope), ok)
        if recorded == ok:
            return outcomes
        outcome = "passed" if recorded else "failed"
        message = f"{check.key}: {outcome} when it was recorded, on a secret that the cassette does not hold"
        return [Outcome(recorded, outcomes[0].kind, lambda _: message)]

    def _describe_check(self, check: Check, operand: Json, items: int, scope: Scope) -> Iterator[str]:
        if not check.is_dynamic and check.key != "bodyBytes":
            return iter([_describe_constant(check, items)])
        plain = to_plain_json(as_written(operand)) if check.is_dynamic else ""
        ways = list(dict.fromkeys([self._secrets.mask(plain), plain]))
        if len(ways) > 1 and not self._tape.is_replay:
            names = _names_in(check)
            if all(self._is_data(name, scope.lookup(name), scope) for name in names):
                ways.reverse()
        file = operand.get("equalsFile") if check.key == "bodyBytes" else None
        written, content = as_written(unrendered(check.operand)), file and file_sha256(file)
        return (to_plain_json([check.key, written, rendered, items, content]) for rendered in ways)

    def decided(self, source: str, holds: bool, values: Sequence[Json]) -> bool:
        """The recording's answer, where it depended on a secret."""
        text = " ".join(to_text(value) for value in values if value is not MISSING)
        if self._secrets.mask(text) == text:
            return holds
        questions = {self._secrets.mask(source)}
        # A secret may be spelt like a word of the flow. A replay with another secret then sees that word unmasked.
        found = self._secrets.find(source, self._secrets.learn(source))
        if all(any(secret in each for each in self._literals) for _, _, secret, _ in found):
            questions.add(source)
        for question in sorted(questions):
            holds = bool(self._tape.generated(f"if {crc32(encode(question)):x}", int(holds)))
        return holds

    def finish(self, captures: JsonObject, passed: bool) -> None:
        # The last step's notes refer to its scope too.
        self._tape.begin_step(StepNotes())
        self._tape.finish(captures, passed)


@lru_cache(maxsize=1024)
def _describe_step(step: Step) -> str:
    """A JSON list, which the values of its variables will end."""
    return to_plain_json([step.name, as_written(unrendered(step.request or _without_steps(step.ws)))])


@lru_cache(maxsize=1024)
def _describe_constant(check: Check, items: int) -> str:
    """A check without templates or files reads the same in every row."""
    return to_plain_json([check.key, as_written(unrendered(check.operand)), "", items, None])


@lru_cache(maxsize=1024)
def _is_timed(step: Step) -> bool:
    return any(check.key == "duration" for check in step.all_checks())


def _names_in(check: Check) -> list[str]:
    placeholders = (each for template in templates_in(check.operand) for each in template.placeholders)
    return [reference.root for reference in references_in(placeholders)]


def _without_steps(socket: Fields | None) -> Fields | None:
    """The steps in a script's `during` are described when they run."""
    if not socket or "script" not in socket:
        return socket
    return {**socket, "script": [action for action in socket["script"] if "during" not in action]}
