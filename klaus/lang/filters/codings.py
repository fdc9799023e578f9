"""Filters that encode, hash and decode."""

from __future__ import annotations

import re

from klaus.core.errors import ExpressionError
from klaus.core.values import base64_text, encode, parse_json, to_json, to_text
from klaus.lang.filters.filter import UnfitError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.values import Json, JsonObject


def urlencode(value: Json) -> str:
    from urllib.parse import quote

    return quote(encode(to_text(value)), safe="")


def url_decode(value: Json) -> str:
    from urllib.parse import unquote_plus

    try:
        return unquote_plus(to_text(value), errors="strict")
    except UnicodeError:
        raise UnfitError("percent-encoded UTF-8") from None


def base64(value: Json) -> str:
    return base64_text(encode(to_text(value)))


def base64_decode(value: Json) -> str:
    from base64 import b64decode

    if not isinstance(value, str):
        raise UnfitError("Base64 text")
    digits = "".join(value.split()).rstrip("=")
    try:
        return b64decode(digits + "=" * (-len(digits) % 4), "-_", validate=True).decode()
    except ValueError:
        raise UnfitError("Base64 of UTF-8 text") from None


def digest_form(form: Json) -> str:
    if form not in ("hex", "base64"):
        raise ExpressionError(f"a digest is written as 'hex' or 'base64', not {to_json(form)}")
    return str(form)


def sha256(value: Json, form: Json = "hex") -> str:
    import hashlib

    return _written(hashlib.sha256(encode(to_text(value))).digest(), form)


def hmac_sha256(value: Json, key: Json, form: Json = "hex") -> str:
    import hmac

    return _written(hmac.digest(encode(to_text(key)), encode(to_text(value)), "sha256"), form)


def _written(digest: bytes, form: Json) -> str:
    return digest.hex() if digest_form(form) == "hex" else base64_text(digest)


def from_json(value: Json) -> Json:
    try:
        return parse_json(to_text(value))
    except ValueError:
        raise UnfitError("JSON") from None


def jwt_claims(value: Json) -> JsonObject:
    token = re.fullmatch(r"(?:[Bb]earer )?[\w-]+\.([\w=-]+)\.[\w=-]*", to_text(value).strip())
    try:
        claims = from_json(base64_decode(token[1])) if token else None
    except UnfitError:
        claims = None
    if not isinstance(claims, dict):
        raise UnfitError("a JSON Web Token")
    return claims


def csv_separator(separator: Json) -> str:
    if not isinstance(separator, str) or len(separator) != 1 or separator in '"\r\n':
        raise ExpressionError(f'filter "fromCsv": {to_json(separator)} is not one character that can part cells')
    return separator


def from_csv(value: Json, separator: Json = ",") -> list[JsonObject]:
    import csv
    import io

    if not isinstance(value, str) or not value.strip():
        raise UnfitError("CSV text")
    text = io.StringIO(value.removeprefix("\ufeff"), newline="")
    try:
        header, *rows = filter(None, csv.reader(text, delimiter=csv_separator(separator), strict=True))
    except (csv.Error, ValueError) as error:
        raise UnfitError(f"CSV ({error})") from None
    if len(set(header)) < len(header):
        raise UnfitError("CSV whose columns have distinct names")
    for number, row in enumerate(rows, 1):
        if len(row) != len(header):
            raise UnfitError(f"CSV with {len(header)} cells in every row: row {number} has {len(row)}")
    return [dict(zip(header, row)) for row in rows]
