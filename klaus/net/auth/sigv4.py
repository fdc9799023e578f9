"""AWS Signature Version 4, in the Authorization header."""

from __future__ import annotations

import hmac
import time
from urllib.parse import quote, unquote_to_bytes

from klaus.core.upload import hex_digest
from klaus.core.values import encode
from klaus.net.url import parse_url, query_pairs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.wire import Request

_ALGORITHM = "AWS4-HMAC-SHA256"
_S3_SERVICES = ("s3", "s3-object-lambda", "s3-outposts", "s3express")
# These are changed or dropped on the way.
_UNSIGNED = ("authorization", "connection", "cookie", "expect", "proxy-authorization", "user-agent", "x-amzn-trace-id")


def signed(request: Request, fields: dict[str, str], now: float | None = None) -> Request:
    """The URL is respelled the way it is signed, so that no server can read a "+" in it differently."""
    url = parse_url(request.url)
    is_s3 = fields["service"] in _S3_SERVICES
    timestamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(now))
    payload = request.header("x-amz-content-sha256") or hex_digest("sha256", request.body)
    added = {
        "X-Amz-Date": timestamp,
        "X-Amz-Security-Token": fields.get("sessionToken", ""),
        "X-Amz-Content-SHA256": payload if is_s3 else "",
    }
    request = request.with_headers({name: value for name, value in added.items() if value})
    path = quote(unquote_to_bytes(url.path)) if is_s3 else url.path
    pairs = [(_escape(name), _escape(value)) for name, value in query_pairs(url.query)]
    request.url = f"{url.origin.text}{path}{'?' if pairs else ''}{'&'.join(map('='.join, pairs))}"
    headers = _canonical_headers(request, url.origin.authority)
    canonical = [
        request.method,
        path if is_s3 else _canonical_path(path),
        "&".join(map("=".join, sorted(pairs))),
        "".join(f"{name}:{value}\n" for name, value in headers.items()),
        ";".join(headers),
        payload,
    ]
    return request.with_headers({"Authorization": _authorization(canonical, timestamp, fields)})


def _escape(text: str) -> str:
    return quote(text, "", errors="surrogateescape")


def _canonical_path(path: str) -> str:
    """Services other than S3 drop empty segments, and escape the path a second time."""
    segments = list(filter(None, path.split("/")))
    return quote("/".join(["", *segments, ""] if path.endswith("/") else ["", *segments]))


def _canonical_headers(request: Request, host: str) -> dict[str, str]:
    values: dict[str, list[str]] = {}
    for name, value in request.headers.items():
        values.setdefault(name.lower(), []).append(" ".join(value.split()))
    values.setdefault("host", [host])
    return {name: ",".join(values[name]) for name in sorted(values) if name not in _UNSIGNED}


def _authorization(canonical: list[str], timestamp: str, fields: dict[str, str]) -> str:
    scope = [timestamp[:8], fields["region"], fields["service"], "aws4_request"]
    to_sign = "\n".join([_ALGORITHM, timestamp, "/".join(scope), hex_digest("sha256", encode("\n".join(canonical)))])
    signature = encode(f"AWS4{fields['secretKey']}")
    for text in (*scope, to_sign):
        signature = hmac.digest(signature, encode(text), "sha256")
    credential = "/".join([fields["accessKey"], *scope])
    return f"{_ALGORITHM} Credential={credential}, SignedHeaders={canonical[-2]}, Signature={signature.hex()}"
