"""What one attempt at a step sent and saw. Nothing here is masked."""

from __future__ import annotations

from klaus.core.errors import StepError
from klaus.core.results import ERROR, FAILED, PASSED
from klaus.core.values import MISSING, base64_text, parse_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.values import Json, JsonObject
    from klaus.core.wire import Message, Request, Response
    from klaus.engine.checks.assertions import Assertion
    from klaus.lang.matchers import Entry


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

    def select(self, entry: Entry) -> Json:
        """The text, or what the entry's path finds in it."""
        if "path" not in entry:
            return self.text
        if self._json is None:
            try:
                self._json = (parse_json(self.text),)
            except ValueError:
                self._json = (MISSING,)
        return MISSING if self._json[0] is MISSING else entry["path"].find(self._json[0])


class Exchange:
    # Once the request is rendered: what the client was handed, and the snapshot of it.
    prepared: Request | None = None
    request: JsonObject | None = None
    response: Response | None = None
    # None unless the step is a stream.
    items: list[Item] | None = None
    error: StepError | None = None
    must_not_retry = False
    loop_is_done = False

    def __init__(self) -> None:
        # When each WebSocket message was sent, and the message.
        self.sent: list[tuple[float, Json]] = []
        self.assertions: list[Assertion] = []

    def run_out_of_memory(self) -> None:
        """Lets go of the answer, so that the run can still clean up and report."""
        self.response = self.items = None
        self.assertions = []
        self.error = StepError("ran out of memory on this step's data; saveTo writes a large body to a file")

    @property
    def status(self) -> str:
        if self.error:
            return ERROR
        for assertion in self.assertions:
            if not assertion["ok"]:
                return FAILED
        return PASSED


def cookies_set(response: Response) -> dict[str, JsonObject]:
    """By name, with those that redirects set on the way."""
    from klaus.net.cookies.jar import parse_set_cookie

    headers = (header for each in (*response.earlier, response) for header in each.set_cookies)
    return {cookie["name"]: cookie for cookie in map(parse_set_cookie, headers)}


def selected(items: list[Item], entry: Entry) -> Iterator[Json]:
    """What the entry finds in each item of its event type, where it finds anything."""
    values = (item.select(entry) for item in items if item.is_of(entry))
    return (value for value in values if value is not MISSING)
