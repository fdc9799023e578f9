"""The digest of a request's body, wherever that body is kept."""

from __future__ import annotations

import hashlib

from klaus.errors import StepError
from klaus.wire import Upload


def hex_digest(algorithm: str, content: bytes | Upload | None) -> str:
    digest = hashlib.new(algorithm, usedforsecurity=False)
    try:
        for chunk in content.chunks() if isinstance(content, Upload) else [content or b""]:
            digest.update(chunk)
    except OSError as error:
        raise StepError(f"cannot read {error.filename}: {error.strerror}") from None
    return digest.hexdigest()
