"""Who may talk to the web UI."""

from __future__ import annotations

import hmac
import os
import secrets
import threading
import time
from contextlib import suppress
from email.message import Message

from klaus.core.values import encode
from klaus.net.url import host_and_port, is_loopback

TICKET_SECONDS = 60
_COOKIE = "klaus_token"


class Guard:
    def __init__(self, address: str, port: int) -> None:
        self.token = secrets.token_hex(32)
        # It lets a page read runs, and nothing else.
        self.watch_token = secrets.token_hex(32)
        self._port = port
        self._hosts = {host_and_port(host, port) for host in ("127.0.0.1", "localhost", address)}
        self._is_private = is_loopback(address)
        # Browsers share cookies between ports, so a second UI would replace the first one's plain cookie.
        self._cookie_names = (_COOKIE, f"{_COOKIE}_{port}")
        self._redeeming = threading.Lock()
        self._ticket = ""
        self._ticket_expires = 0.0

    def issue_ticket(self) -> str:
        """Stands in for the token on a command line, which other users can read: it admits one browser, soon."""
        self._ticket, self._ticket_expires = secrets.token_hex(32), time.monotonic() + TICKET_SECONDS
        return self._ticket

    def token_for(self, offered: str, client_port: int) -> str | None:
        """What a page gets for the `token` in its link."""
        if _same(offered, self.watch_token):
            return self.watch_token
        return self.token if _same(offered, self.token) or self._redeem(offered, client_port) else None

    def is_watcher(self, headers: Message) -> bool:
        return _same(headers.get("X-Klaus-Token", ""), self.watch_token)

    def _redeem(self, offered: str, client_port: int) -> bool:
        with self._redeeming:
            is_valid = time.monotonic() < self._ticket_expires and _same(offered, self._ticket)
            if not is_valid or _is_another_users(client_port, self._port):
                return False
            self._ticket_expires = 0
            return True

    def cookies(self) -> list[tuple[str, str]]:
        return [
            ("Set-Cookie", f"{name}={self.token}; Path=/; HttpOnly; SameSite=Strict") for name in self._cookie_names
        ]

    def refusal(self, method: str, is_api: bool, headers: Message) -> tuple[int, str] | None:
        host = headers.get("Host", "").lower()
        if not self._is_own_host(host):
            return 403, "Forbidden: unexpected Host header"
        if is_api and self.is_watcher(headers):
            return None if method == "GET" else (403, "Forbidden: this link is for watching only")
        if is_api and not _same(headers.get("X-Klaus-Token", ""), self.token):
            return 401, "Unauthorized: the X-Klaus-Token header is missing or wrong"
        if method in ("GET", "HEAD"):
            return None
        if not self._has_cookie(headers.get("Cookie", "")):
            return 403, "Forbidden: the klaus_token cookie is missing or wrong"
        if headers.get("Origin", f"http://{host}").lower() != f"http://{host}":
            return 403, "Forbidden: the request comes from another origin"
        return None

    def _is_own_host(self, host: str) -> bool:
        if self._port == 80 and not host.endswith(":80"):
            host += ":80"
        return host in self._hosts if self._is_private else host.endswith(f":{self._port}")

    def _has_cookie(self, header: str) -> bool:
        pairs = (cookie.strip().partition("=") for cookie in header.split(";"))
        return any(name in self._cookie_names and _same(value, self.token) for name, _, value in pairs)


def _same(offered: str, expected: str) -> bool:
    return hmac.compare_digest(encode(offered), encode(expected))


def _is_another_users(client_port: int, server_port: int) -> bool:
    """Linux says who owns the other end of a local connection. Root relays for virtual machines and containers."""
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        with suppress(OSError), open(table, encoding="ascii") as lines:
            for columns in map(str.split, lines):
                is_client = columns[1].endswith(f":{client_port:04X}") and columns[2].endswith(f":{server_port:04X}")
                if is_client and int(columns[7]) not in (0, os.getuid()):
                    return True
    return False
