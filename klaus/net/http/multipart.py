"""multipart/form-data (RFC 7578), written as browsers write it."""

from __future__ import annotations

import os
from functools import cache

from klaus.core.errors import StepError
from klaus.core.upload import Upload
from klaus.core.values import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mimetypes import MimeTypes

_ESCAPES = {ord('"'): "%22", ord("\r"): "%0D", ord("\n"): "%0A"}
# Python's table lacks these in some of the versions that we run on.
_MORE_TYPES = {
    ".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    ".gz": "application/gzip",
    ".js": "text/javascript",
    ".md": "text/markdown",
    ".webp": "image/webp",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ".yaml": "application/yaml",
    ".yml": "application/yaml",
}


class Part:
    """A `str` value is the path of a file."""

    __slots__ = ("content_type", "filename", "name", "value")

    def __init__(
        self, name: str, value: bytes | str, filename: str | None = None, content_type: str | None = None
    ) -> None:
        self.name = name
        self.value = value
        self.filename = os.path.basename(value) if filename is None and isinstance(value, str) else filename
        self.content_type = content_type


def encode_multipart(fields: list[Part]) -> tuple[str, Upload]:
    """The boundary and the body. The same fields give the same bytes."""
    parts = [(_part_head(field), field.value) for field in fields]
    boundary = _boundary(Upload([piece for part in parts for piece in part]))
    delimiter = f"--{boundary}".encode()
    pieces: list[bytes | str] = []
    for head, value in parts:
        pieces += [delimiter + head, value, b"\r\n"]
    return boundary, Upload([*pieces, delimiter + b"--\r\n"])


def guess_type(filename: str) -> str:
    extension = os.path.splitext(filename)[1].lower()
    return _MORE_TYPES.get(extension) or _built_in_types().types_map[True].get(extension, "application/octet-stream")


@cache
def _built_in_types() -> MimeTypes:
    """Python's own table and not this machine's, so that a cassette recorded here matches elsewhere."""
    import mimetypes

    return mimetypes.MimeTypes()


def _part_head(field: Part) -> bytes:
    head = f'\r\nContent-Disposition: form-data; name="{field.name.translate(_ESCAPES)}"'
    content_type = field.content_type
    if field.filename is not None:
        head += f'; filename="{field.filename.translate(_ESCAPES)}"'
        content_type = content_type or guess_type(field.filename)
    if content_type:
        if not content_type.isprintable():
            raise StepError(f'the content type of the part "{field.name}" has a control character')
        head += f"\r\nContent-Type: {content_type}"
    return encode(f"{head}\r\n\r\n")


def _boundary(content: Upload) -> str:
    """The first in a fixed series that the content does not hold. It says nothing about a secret in that content."""
    import hashlib

    seed = b""
    while True:
        boundary = f"klaus-{hashlib.sha256(seed).hexdigest()[:32]}"
        if not _holds(content, boundary.encode()):
            return boundary
        seed += b"."


def _holds(content: Upload, needle: bytes) -> bool:
    tail = b""
    try:
        for chunk in content.chunks():
            tail = tail[-len(needle) :] + chunk
            if needle in tail:
                return True
    except OSError as error:
        raise StepError(f"cannot read {error.filename}: {error.strerror}") from None
    return False
