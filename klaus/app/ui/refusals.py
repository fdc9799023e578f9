"""Reasons to refuse what a page asks for, beyond its being malformed."""

from __future__ import annotations

from klaus.core.errors import UsageError
from klaus.core.files import is_inside


class ForbiddenError(UsageError):
    pass


class NotFoundError(UsageError):
    pass


class ConflictError(UsageError):
    pass


def confine(path: str, folder: str) -> str:
    if "\0" in path or not is_inside(path, folder):
        raise ForbiddenError(f'"{path}" is outside the project')
    return path
