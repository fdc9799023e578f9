"""What recording and replay do alike, so that a request is described the same way both times."""

from __future__ import annotations

from _thread import allocate_lock
from contextlib import contextmanager
from functools import cached_property, lru_cache

from klaus.core.values import to_json, to_text
from klaus.secrets.locator import find_places
from klaus.store.cassette.callers import Callers
from klaus.store.cassette.fingerprints import body_digest, body_text, digest, first_body_digest
from klaus.store.cassette.protocol import StepNotes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from klaus.core.values import Json, JsonObject
    from klaus.core.wire import Request
    from klaus.secrets.masking import Secrets
    from klaus.store.cassette.callers import Caller


class Question:
    """A request as a cassette knows it. `number` counts the requests of its step."""

    def __init__(self, request: Request, body: str, caller: Caller, step: StepNotes, number: int, secrets: Secrets):
        self.request = request
        self.caller = caller
        self.url = secrets.mask(request.url)
        self._body = body
        self._step = step
        self._number = number
        self._secrets = secrets

    @cached_property
    def body_digest(self) -> str:
        return self._body and body_digest(self.request, self._body, self._secrets)

    def sent_digest(self) -> str:
        """Of the body as it goes out. It is empty if that may hold a secret, which a digest would let someone guess."""
        is_plain = self._body and isinstance(self.request.body, bytes) and "\\" not in self._body
        return digest(self._body) if is_plain and self._secrets.mask(self._body) == self._body else ""

    def has_body_of(self, entry: JsonObject) -> bool:
        """The very same body is told without sorting its members."""
        return entry.get("sentHash") == digest(self._body) or entry.get("bodyHash", "") == self.body_digest

    def first_body_digest(self) -> str:
        return first_body_digest(self.request, self._body, self._secrets)

    def step_digests(self) -> Iterator[str]:
        """They do not depend on how the request was masked. A token request is no step's own, and has none."""
        # A description names the files of an upload, but not their content.
        upload = "" if isinstance(self.request.body, bytes) else self.first_body_digest()
        for description in () if self.request.is_for_token else self._step.describe():
            yield digest(f"{description} {self._number} {upload}")


@lru_cache(maxsize=64)
def _with_credentials(*headers: tuple[str, str]) -> str:
    """The headers as JSON, or nothing if there is no secret to learn from them."""
    text = to_json(dict(headers))
    return text if find_places(text) else ""


def holds_generated(value: Json, generated: Mapping[str, list[Json]]) -> bool:
    """Whether a variable was made from a built-in such as newUuid. The names of other entries have a space."""
    made = (to_text(each) for name, values in generated.items() if " " not in name for each in values)
    return any(each in to_text(value) for each in made)


class Reel:
    """The part that the two tapes share. It follows the steps of one run of a flow."""

    is_replay: bool

    def __init__(self, flow: str, secrets: Secrets) -> None:
        self._flow = flow
        self._secrets = secrets
        self._callers = Callers(flow, secrets)
        # The requests of a race come from several threads.
        self._lock = allocate_lock()
        self._step = StepNotes()
        self._sent = 0
        # The step under way, with the steps that include it. Unlike `_step`, it may be one that sends nothing.
        self._entered = ""
        # The line of the step's latest request, which its checks judge.
        self._entry: JsonObject = {}

    def enter(self, step: str) -> None:
        self._entered = step

    def begin_step(self, notes: StepNotes) -> None:
        self._step, self._sent, self._entry = notes, 0, {}
        self._secrets.step = (self._flow, notes.name)

    @contextmanager
    def nested(self) -> Iterator[None]:
        outer = self._step, self._sent, self._entered, self._entry, self._secrets.step
        try:
            yield
        finally:
            self._step, self._sent, self._entered, self._entry, self._secrets.step = outer

    def _learn_from(self, entry: JsonObject) -> None:
        """The gate may see an answer late or never, and both runs must agree on which step received a secret."""
        with self._lock:
            if headers := _with_credentials(*entry["headers"].items()):
                self._secrets.learn(headers)
            self._secrets.learn(entry["bodyText"])

    def _question(self, request: Request) -> Question:
        body = body_text(request)
        caller = self._callers.of(request, body, self._step, is_replay=self.is_replay)
        # For what `auth` and the cookie jar have added.
        self._secrets.follow_headers(request.headers)
        self._sent += not request.is_for_token
        return Question(request, body, caller, self._step, self._sent, self._secrets)
