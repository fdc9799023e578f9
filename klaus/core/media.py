"""What Content-Type and Content-Encoding say of a body."""

from __future__ import annotations

from functools import lru_cache

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
EVENT_STREAM = "text/event-stream"
READABLE_CODINGS = ("gzip", "x-gzip", "deflate")
# These leave the bytes alone. Some servers take Content-Encoding for the place to name their charset.
_NO_CODING = ("identity", "none", "utf-8", "utf8")


@lru_cache(maxsize=64)
def charset_in(content_type: str) -> str:
    declared = content_type.lower().partition("charset=")[2].partition(";")[0]
    return declared.strip(" \"'") or "utf-8"


@lru_cache(maxsize=64)
def unknown_charset(charset: str) -> str | None:
    """Why text in this charset cannot be read, if it cannot."""
    try:
        b"text".decode(charset, "replace")
    except (LookupError, ValueError):
        return f'the body has the unknown charset "{charset}"; name the right one with request.readAs'
    return None


@lru_cache(maxsize=64)
def bare_type(content_type: str) -> str:
    """The media type in lower case, without its parameters."""
    return content_type.partition(";")[0].strip().lower()


def is_form(content_type: str | None) -> bool:
    """Under this type, a mapping is sent as a form and not as JSON."""
    return bare_type(content_type or "").startswith(FORM)


@lru_cache(maxsize=64)
def is_json_type(media_type: str) -> bool:
    """With vendors' own types, such as application/x-amz-json-1.1, but not those of several values in a row."""
    if "application/json" in media_type:
        return not media_type.endswith(("jsonl", "jsonlines", "json-seq"))
    return media_type.endswith(("+json", "/json", "/x-json")) or "-json-" in media_type


@lru_cache(maxsize=64)
def is_readable_json(content_type: str) -> bool:
    return is_json_type(bare_type(content_type)) and not unknown_charset(charset_in(content_type))


def content_coding(header: str) -> str:
    """What a Content-Encoding header says was done to the body; empty for nothing."""
    return ", ".join(name for name in header.lower().replace(",", " ").split() if name not in _NO_CODING)
