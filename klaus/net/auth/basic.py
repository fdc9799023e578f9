"""The Basic authentication scheme (RFC 7617)."""

from __future__ import annotations

from klaus.core.values import base64_text


def basic(user_and_password: bytes) -> str:
    return f"Basic {base64_text(user_and_password)}"


def basic_from_userinfo(userinfo: str) -> str:
    from urllib.parse import unquote_to_bytes

    return basic(unquote_to_bytes(userinfo if ":" in userinfo else f"{userinfo}:"))
