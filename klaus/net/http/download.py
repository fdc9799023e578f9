"""Writing a body to a file, whole or not at all."""

from __future__ import annotations

import hashlib
import os
from contextlib import suppress

from klaus.core.errors import StepError
from klaus.core.wire import Download
from klaus.net import limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any, TypeVar

    T = TypeVar("T")


def save_download(chunks: Iterable[bytes], path: str) -> tuple[Download, bytes]:
    """Also gives the content, or nothing when that is too large to hold. What `chunks` raises passes through."""

    def on_disk(action: Callable[..., T], *arguments: Any) -> T:
        try:
            return action(*arguments)
        except (OSError, ValueError) as error:
            raise StepError(f"cannot save the response to {path}: {getattr(error, 'strerror', error)}") from None

    folder = os.path.dirname(os.path.abspath(path))
    on_disk(os.makedirs, folder, 0o777, True)
    partial = os.path.join(folder, f".klaus-{os.urandom(8).hex()}.part")
    file = on_disk(open, partial, "xb")
    try:
        size, sha256, content = _copy(chunks, lambda chunk: on_disk(file.write, chunk))
        on_disk(file.close)
        on_disk(os.replace, partial, path)
    except BaseException:
        with suppress(OSError):
            file.close()
        with suppress(OSError):
            os.remove(partial)
        raise
    return Download(path, size, sha256), content


def _copy(chunks: Iterable[bytes], write: Callable[[bytes], object]) -> tuple[int, str, bytes]:
    size, digest, kept = 0, hashlib.sha256(), []
    for chunk in chunks:
        write(chunk)
        digest.update(chunk)
        size += len(chunk)
        kept.append(chunk)
        if size > limits.KEPT_DOWNLOAD_BYTES:
            kept.clear()
    return size, digest.hexdigest(), b"".join(kept)
