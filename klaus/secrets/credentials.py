"""The former home of the policy and the locator."""

from __future__ import annotations

from klaus.secrets import locator
from klaus.secrets.policy import is_credential_name, is_secret_username

__all__ = ["find_places", "is_credential_name", "is_secret_username"]


def find_places(text: str) -> list[tuple[int, int, str]]:
    return [place[:3] for place in locator.find_places(text)]
