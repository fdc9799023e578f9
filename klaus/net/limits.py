"""How much a server may send. docs/network.md states these."""

from __future__ import annotations

from klaus.net.failures import ExchangeError

MB = 1 << 20

HEAD_BYTES = 1 * MB
BODY_BYTES = 128 * MB
DOWNLOAD_BYTES = 4096 * MB
KEPT_DOWNLOAD_BYTES = 8 * MB
MESSAGE_BYTES = 32 * MB
STREAM_BYTES = 256 * MB
STREAM_MESSAGES = 1_000_000


def too_large(what: str, limit: int, advice: str = "") -> ExchangeError:
    return ExchangeError(f"{what} is larger than the limit of {limit / MB:g} MB{advice}")
