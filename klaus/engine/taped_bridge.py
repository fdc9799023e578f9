"""Recording and replay behind the World."""

from __future__ import annotations

from binascii import crc32

from klaus.core.values import encode, to_json, to_text
from klaus.engine.replay_notes import Watched, as_recorded, brief
from klaus.engine.world import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class TapedWorld(World):
    def __init__(self, tape: Any, scope: Any) -> None:
        super().__init__(tape)
        self._tape, self._secrets, self.keeps_time = tape, scope.secrets, not tape.is_replay
        self._watched = Watched(scope)

    def generated(self, name: str, fresh: Any) -> Any:
        return self._tape.generated(name, fresh)

    def note_used(self, captured: Any) -> None:
        self._tape.note_used(captured)

    def request_variables(self, scope: Any) -> Any:
        self._watched = Watched(scope)
        return self._watched

    def before_request(self, step: Any, snapshot: Any) -> None:
        brief(self._tape, step, snapshot, self._watched.taken, self._secrets)

    def before_message(self, message: Any) -> None:
        self._secrets.learn(to_json(message), given=True)

    def judged(self, outcomes: Any, check: Any, operand: Any, items: int, scope: Any) -> Any:
        if check.key == "values":
            return outcomes
        return as_recorded(outcomes, check, operand, items, self._tape, self._secrets)

    def decided(self, source: str, holds: bool, values: Any) -> bool:
        if not source.startswith("{") and any(self._secrets.occur_in(to_text(each)) for each in values):
            return bool(self._tape.generated(f"if {crc32(encode(source)):x}", int(holds)))
        return holds

    def finish(self, captures: Any, passed: bool) -> None:
        self._tape.finish()
