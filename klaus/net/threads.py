"""Threads for a step that does two things at once."""

from __future__ import annotations

from klaus.core.errors import StepError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from threading import Thread


def start_thread(work: Callable[[], None]) -> Thread:
    from threading import Thread

    thread = Thread(target=work, daemon=True)
    try:
        thread.start()
    except RuntimeError:
        raise StepError("the system refused to start a thread that this step needs") from None
    return thread
