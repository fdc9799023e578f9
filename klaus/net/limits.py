"""How much a server may send. docs/limits.md states these."""

from __future__ import annotations

from klaus.net.failures import ExchangeError

MIB = 1 << 20

HEAD_BYTES = 1 * MIB
BODY_BYTES = 128 * MIB
DOWNLOAD_BYTES = 4096 * MIB
KEPT_DOWNLOAD_BYTES = 8 * MIB
MESSAGE_BYTES = 32 * MIB
STREAM_BYTES = 256 * MIB
STREAM_MESSAGES = 1_000_000
COOKIES = 3000


def too_large(what: str, limit: int, advice: str = "") -> ExchangeError:
    return ExchangeError(f"{what} is larger than the limit of {limit / MIB:g} MiB{advice}")
