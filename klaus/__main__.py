"""Where the process starts and ends, however klaus is installed."""

from __future__ import annotations

import atexit
import gc
import os
import sys


def launch() -> None:
    exit_codes: list[int] = []
    # Registered first, so it runs last: after threads have been joined and other exit handlers have run.
    atexit.register(_leave_without_teardown, exit_codes)

    gc.disable()  # What imports create is never garbage.
    from klaus.cli.main import main

    if hasattr(gc, "freeze"):  # PyPy has none.
        gc.freeze()
    gc.enable()
    exit_codes.append(main())
    sys.exit(exit_codes[0])


def _leave_without_teardown(exit_codes: list[int]) -> None:
    """Python would now free every object in turn, which takes a fifth of a short run."""
    if not exit_codes:
        return
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:  # noqa: SIM105 (contextlib is slow to import)
            stream.flush()
        except (OSError, ValueError):
            pass
    os._exit(exit_codes[0])


if __name__ == "__main__":
    launch()
