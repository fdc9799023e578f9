"""The Digest authentication scheme (RFC 7616)."""

from __future__ import annotations

import hashlib
import os
import re
from urllib.parse import quote

from klaus.core.errors import StepError
from klaus.core.upload import hex_digest
from klaus.core.values import encode
from klaus.net.url import parse_url

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.wire import Request

_ALGORITHMS = {"MD5": "md5", "SHA-256": "sha256", "SHA-512-256": "sha512_256", "SHA-512": "sha512"}
# A scheme's name, or a parameter with its value. An unclosed quote takes the rest, which keeps the scan linear.
_ITEM = re.compile(r'([^\s,="]+)(\s*=\s*(?:"((?:[^"\\]|\\.)*)"?|([^\s,]*)))?')
_NONCE_COUNT = "00000001"


def answer_challenge(header: str, request: Request, fields: dict[str, str], cnonce: str = "") -> str | None:
    """The Authorization header for the first Digest challenge that we can meet; None when there is no such scheme."""
    challenges = _digest_challenges(header)
    for challenge in challenges:
        algorithm = _ALGORITHMS.get(challenge.get("algorithm", "MD5").upper().removesuffix("-SESS"))
        offered = challenge.get("qop", "").lower().replace(",", " ").split()
        qop = next((name for name in ("auth", "auth-int") if name in offered), "")
        if algorithm in hashlib.algorithms_available and "nonce" in challenge and (qop or not offered):
            return _Answer(challenge, str(algorithm), qop, cnonce or os.urandom(16).hex()).header(request, fields)
    if challenges:
        cause = f"the Digest challenge needs a nonce, qop auth or auth-int, and one of {', '.join(_ALGORITHMS)}"
        raise StepError(f"request failed: {request.method} {request.url}: {cause}")
    return None


def _digest_challenges(header: str) -> list[dict[str, str]]:
    challenges: list[dict[str, str]] = []
    parameters: dict[str, str] = {}
    for name, assignment, quoted, bare in _ITEM.findall(header):
        if assignment:
            parameters[name.lower()] = bare or re.sub(r"\\(.)", r"\1", quoted)
            continue
        parameters = {}
        if name.lower() == "digest":
            challenges.append(parameters)
    return challenges


class _Answer:
    """Text here holds one byte in each character, as headers do."""

    def __init__(self, challenge: dict[str, str], algorithm: str, qop: str, cnonce: str) -> None:
        self._challenge = challenge
        self._algorithm = algorithm
        self._qop = qop
        self._cnonce = cnonce
        self._realm = challenge.get("realm", "")
        self._is_session = challenge.get("algorithm", "").upper().endswith("-SESS")

    def header(self, request: Request, fields: dict[str, str]) -> str:
        username, password = (encode(fields.get(key, "")).decode("latin-1") for key in ("username", "password"))
        url = parse_url(request.url)
        uri = url.path + url.query
        parts = [self._identity(username), _quoted("realm", self._realm), _quoted("uri", uri)]
        parts += [_quoted(key, self._challenge[key]) for key in ("nonce", "opaque") if key in self._challenge]
        parts.append(_quoted("response", self._response(request, uri, username, password)))
        if "algorithm" in self._challenge:
            parts.append(f"algorithm={self._challenge['algorithm']}")
        if self._qop:
            parts += [f"qop={self._qop}", f"nc={_NONCE_COUNT}"]
        if self._qop or self._is_session:
            parts.append(_quoted("cnonce", self._cnonce))
        return f"Digest {', '.join(parts)}"

    def _identity(self, username: str) -> str:
        if self._challenge.get("userhash", "").lower() == "true":
            return f'username="{self._hash(username, self._realm)}", userhash=true'
        if username.isascii():
            return _quoted("username", username)
        return f"username*=UTF-8''{quote(username, '', 'latin-1')}"

    def _response(self, request: Request, uri: str, username: str, password: str) -> str:
        nonce = self._challenge["nonce"]
        secret = self._hash(username, self._realm, password)
        if self._is_session:
            secret = self._hash(secret, nonce, self._cnonce)
        body = [hex_digest(self._algorithm, request.body)] if self._qop == "auth-int" else []
        protection = [_NONCE_COUNT, self._cnonce, self._qop] if self._qop else []
        return self._hash(secret, nonce, *protection, self._hash(request.method, uri, *body))

    def _hash(self, *parts: str) -> str:
        return hex_digest(self._algorithm, ":".join(parts).encode("latin-1", "replace"))


def _quoted(name: str, value: str) -> str:
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    return f'{name}="{escaped}"'
