"""What one attempt at a step sent and saw. Nothing here is masked."""

from __future__ import annotations

from klaus.core.errors import StepError
from klaus.core.results import ERROR, FAILED, PASSED
from klaus.core.values import MISSING, base64_text, parse_json
from klaus.core.wire import Message

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from klaus.core.outcomes import Outcome
    from klaus.core.values import Json, JsonObject
    from klaus.core.wire import Request, Response
    from klaus.engine.checks.running import Checks
    from klaus.engine.frame import Turn
    from klaus.lang.selection import Entry

_HEAVIEST_LIGHT = 1 << 14


class Item:
    """An event or a message, as checks and captures see it: a binary frame is its base64 text."""

    __slots__ = ("_json", "message", "text")

    def __init__(self, message: Message) -> None:
        self.message = message
        self._json: tuple[Json] | None = None
        data = message.data
        self.text = data if isinstance(data, str) else base64_text(data)

    def is_of(self, entry: Entry) -> bool:
        return "event" not in entry or (self.message.event or "message") == entry["event"]

    def drop_data(self) -> None:
        """It keeps its time, and whether it was binary."""
        self.message, self.text, self._json = Message(self.message.data[:0], self.message.at_ms), "", None

    @property
    def json(self) -> Json:
        """MISSING unless the text is JSON."""
        if self._json is None:
            try:
                self._json = (parse_json(self.text),)
            except ValueError:
                self._json = (MISSING,)
        return self._json[0]


class Exchange:
    __slots__ = (
        *("assigned", "checks", "closed_at_ms", "error", "items", "loop_is_done", "must_not_retry"),
        *("outcomes", "prepared", "race", "request", "response", "sent", "turn"),
    )

    # Set when a WebSocket's peer closes it, in milliseconds since the request was started.
    closed_at_ms: float
    # The same slot as `response`, typed for what only runs once there is one.
    answer: Response

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        # Once the request is rendered: what the client was handed, the snapshot of it, and what must hold.
        self.prepared: Request | None = None
        self.request: JsonObject | None = None
        self.checks: Checks | None = None
        self.response: Response | None = None
        # None unless the step is a stream.
        self.items: list[Item] | None = None
        # When each WebSocket message was sent, and the message.
        self.sent: Sequence[tuple[float, Json]] = ()
        # All the answers to a race, by status. `response` is the first of them.
        self.race: Sequence[Response] = ()
        # What `set` gave.
        self.assigned: JsonObject | None = None
        self.error: StepError | None = None
        self.must_not_retry = self.loop_is_done = False
        self.outcomes: list[Outcome] = []

    @property
    def race_statuses(self) -> list[int]:
        return [response.status for response in self.race]

    @property
    def is_sound(self) -> bool:
        """Whether the flow can go on from here. A breach of the contract fails the step, but leaves its data usable."""
        return not self.error and all(outcome.ok or outcome.kind == "contract" for outcome in self.outcomes)

    def is_light(self) -> bool:
        """Whether it is one small request and answer, which take little memory to hold and little time to publish."""
        if not self.response or self.items is not None:
            return False
        sent = self.response.request.body or b""
        return type(sent) is bytes and len(sent) + len(self.response.content) <= _HEAVIEST_LIGHT

    def run_out_of_memory(self) -> None:
        """Lets go of the answer, so that the run can still clean up and report."""
        self.response = self.items = None
        self.race, self.outcomes = (), []
        self.error = StepError("ran out of memory on this step's data; saveTo writes a large body to a file")

    @property
    def status(self) -> str:
        if self.error:
            return ERROR
        for outcome in self.outcomes:
            if not outcome.ok:
                return FAILED
        return PASSED


# A property would cost every check a call.
Exchange.answer = vars(Exchange)["response"]
