"""What a fuzzing run is asked to do, beyond what every run is."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Sequence

    from klaus.openapi.fuzz.selection import OperationPatterns
    from klaus.openapi.fuzz.state import Limits


class FuzzOptions(NamedTuple):
    document: str
    choice: OperationPatterns
    limits: Limits
    seed: int
    # Where the findings' flows go.
    folder: str
    logins: Sequence[str]
    other_env: str | None
    # The options, as they were typed, that `klaus run` needs too and that no flow can hold.
    repeated_flags: Sequence[str]
