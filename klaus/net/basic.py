"""The Basic authentication scheme (RFC 7617)."""

from __future__ import annotations

from binascii import b2a_base64


def basic(user_and_password: bytes) -> str:
    return f"Basic {b2a_base64(user_and_password, newline=False).decode()}"


def basic_from_userinfo(userinfo: str) -> str:
    from urllib.parse import unquote_to_bytes

    return basic(unquote_to_bytes(userinfo if ":" in userinfo else f"{userinfo}:"))
