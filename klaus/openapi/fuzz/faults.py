"""Something that looked like a bug, with what it takes to show it again."""

from __future__ import annotations

from typing import TYPE_CHECKING

from klaus.openapi.baseline import Flaw

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from klaus.core.values import JsonObject
    from klaus.openapi.resources.calls import Call, Trail

SERVER_ERROR = "server-error"
NO_ANSWER = "no-answer"
INVALID_ACCEPTED = "invalid-accepted"
NO_CREDENTIALS = "no-credentials"
WRONG_CREDENTIALS = "wrong-credentials"
OTHER_USER = "other-user"
MISSING_RECORD = "missing-record"
DELETED_REMAINS = "deleted-remains"
LOST_WRITE = "lost-write"

# For a server that shows a write a moment after it has accepted it.
PATIENCE = {"retry": {"count": 3, "intervalMs": 150, "backoff": 2}}


class Fault:
    """`checks` is the `assert` block that `call` fails today and would pass on a mended server, or writes it.

    `culprit` is the call that is to blame, if that is an earlier one. `what` follows its operation in a sentence.
    """

    def __init__(
        self,
        kind: str,
        what: str,
        call: Call,
        checks: JsonObject | Callable[[], JsonObject],
        culprit: Call | None = None,
    ) -> None:
        self.call = call
        self.culprit = culprit or call
        self.flaw = Flaw(kind, str(self.culprit.operation), what)
        self.title = f"{self.culprit.operation} {what}"
        self._checks = checks
        # Faults that share one of these have the same cause.
        self.causes: list[tuple[object, ...]] = [self.flaw.key]
        # Earlier calls that may have brought the server into the state that shows it.
        self.suspects: Sequence[Call] = ()
        # The parts of earlier calls' inputs without which its checks would fail for another reason.
        self.essential: list[Trail] = []
        # The server has gone, so nothing can be tried again.
        self.is_final = False
        self.is_hang = False

    def step_keys(self) -> JsonObject:
        is_awaited = self.culprit is not self.call and self.call.operation.is_safe
        return {
            "assert": self._checks() if callable(self._checks) else self._checks,
            **(PATIENCE if is_awaited else {}),
        }

    def also_caused_by(self, *causes: tuple[object, ...]) -> Fault:
        self.causes += [(self.flaw.kind, *cause) for cause in causes]
        return self
