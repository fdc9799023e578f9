#!/usr/bin/env python3
"""Runs klaus from a checkout, with the dependencies that `make build` unpacked, or else with installed ones."""

import os
import sys

if __name__ == "__main__":
    if sys.version_info < (3, 9):  # noqa: UP036
        sys.exit("klaus needs Python 3.9 or newer; this is Python " + sys.version.split()[0])

    from importlib.util import find_spec

    checkout = os.path.dirname(os.path.realpath(__file__))
    sys.path[:0] = [checkout, os.path.join(checkout, "build", "vendor")]
    if not (find_spec("yaml") and find_spec("websocket")):
        sys.exit("klaus: PyYAML and websocket-client were not found; run `make build` in " + checkout)

    from klaus.__main__ import launch

    launch()
