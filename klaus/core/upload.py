"""Request bodies that stay on disk, and digests of bodies."""

from __future__ import annotations

import os

from klaus.core.errors import StepError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence


class Upload:
    """A request body that is read from disk as it is sent. A `str` part is the path of a file."""

    __slots__ = ("parts",)

    def __init__(self, parts: Sequence[bytes | str]) -> None:
        self.parts = parts

    def size(self) -> int:
        return sum(len(part) if isinstance(part, bytes) else os.path.getsize(part) for part in self.parts)

    def chunks(self) -> Iterator[bytes]:
        for part in self.parts:
            if isinstance(part, bytes):
                yield part
                continue
            with open(part, "rb") as file:
                while chunk := file.read(1 << 18):
                    yield chunk


def hex_digest(algorithm: str, content: bytes | Upload | None) -> str:
    import hashlib

    digest = hashlib.new(algorithm, usedforsecurity=False)
    for part in content.parts if isinstance(content, Upload) else [content or b""]:
        try:
            for chunk in Upload([part]).chunks():
                digest.update(chunk)
        except OSError as error:
            raise StepError(f"cannot read {part!s}: {error.strerror}") from None
    return digest.hexdigest()


def file_sha256(file: str) -> str:
    return hex_digest("sha256", Upload([file]))
