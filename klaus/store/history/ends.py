"""Which runs came to their end: `<UTC date>.ends`, beside that day's steps, has a line of run id and status for each.

Steps alone cannot tell a run that passed from one that is still going or was killed.
"""

from __future__ import annotations

import os
from contextlib import suppress

from klaus.core.results import STATUSES
from klaus.store.home import HISTORY_FOLDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def ends_file(date: str) -> str:
    return os.path.join(HISTORY_FOLDER, f"{date}.ends")


def note_end(dates: Iterable[str], run_id: str, status: str) -> None:
    """A note that cannot be written only leaves the run unconfirmed."""
    for date in dates:
        with (
            suppress(OSError),
            open(ends_file(date), "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file,
        ):
            file.write(f"{run_id} {status}\n".encode())


def ended_runs(dates: Iterable[str]) -> dict[str, str]:
    """The status of each by its id, in the order in which they ended."""
    ended = {}
    for date in sorted(set(dates)):
        with suppress(OSError, ValueError), open(ends_file(os.path.basename(date)), errors="replace") as file:
            lines = (line.rstrip("\n").partition(" ") for line in file)
            ended.update({run_id: status for run_id, _, status in lines if status in STATUSES})
    return ended
