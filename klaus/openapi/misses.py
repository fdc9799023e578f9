"""Why a mock has nothing to say."""

from __future__ import annotations


class MissError(Exception):
    def __init__(self, status: int, message: str, nearest: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.nearest = nearest
