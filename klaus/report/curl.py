"""A stored request as a curl command for bash, zsh or ksh. Secrets stay masked."""

from __future__ import annotations

import re
import shlex

from klaus.core.values import to_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.values import Json, JsonObject
    from klaus.core.wire import NetworkSettings


def curl_command(request: JsonObject, network: NetworkSettings | None = None) -> str:
    return " ".join(map(shell_word, [*_words(request), *(_route(network) if network else ())]))


def _route(network: NetworkSettings) -> Iterator[str]:
    """Without these, the same URL might reach another server."""
    proxy = network.proxy and re.sub("[^/]*@", "***@", network.proxy)
    valued = [("--cacert", network.ca), ("--cert", network.cert), ("--key", network.key), ("--proxy", proxy)]
    valued += [("--noproxy", "*" if proxy is False else network.no_proxy), ("--unix-socket", network.unix_socket)]
    for flag, value in [*valued, *(("--resolve", entry) for entry in network.resolve)]:
        yield from (flag, value) if value else ()
    yield from ["--insecure"] if network.insecure else ()


def shell_word(text: str) -> str:
    """On one line, and with no raw control character for the terminal to act on."""
    if text.isprintable():
        return shlex.quote(text)
    named = {"\n": "\\n", "\r": "\\r", "\t": "\\t", "\\": "\\\\", "'": "\\'"}
    spelled = (
        named.get(each)
        or (each if each.isprintable() else "".join(f"\\x{byte:02x}" for byte in each.encode(errors="replace")))
        for each in text
    )
    return f"$'{''.join(spelled)}'"


def _words(request: JsonObject) -> Iterator[str]:
    method, url, headers = request.get("method", "GET"), request.get("url", ""), dict(request.get("headers", {}))
    has_body = method != "WS" and any(key in request for key in ("body", "bodyFile", "multipart"))
    yield "curl"
    if method == "HEAD":
        yield "--head"
    elif method != "WS" and method != ("POST" if has_body else "GET"):
        yield from ("-X", method)
    if any(sign in url for sign in "[]{}"):
        yield "--globoff"
    yield from ("--url", url.replace(" ", "%20")) if url.startswith("-") else (url.replace(" ", "%20"),)
    given_type = next((name for name in headers if name.lower() == "content-type"), None)
    if "multipart" in request and given_type:
        headers[given_type] = headers[given_type].partition(";")[0]
    for name, value in headers.items():
        yield from ("-H", f"{name}: {value}" if value else f"{name};")
    if has_body and "body" in request:
        if not given_type:
            # An empty header keeps curl from declaring a form.
            yield from ("-H", "Content-Type:" if isinstance(request["body"], str) else "Content-Type: application/json")
        yield from ("--data-raw", to_text(request["body"]))
    if "bodyFile" in request:
        yield from ("--data-binary", f"@{request['bodyFile']}")
    for name, value in request.get("multipart", {}).items():
        for part in value if isinstance(value, list) else [value]:
            yield from _form_part(name, part)


def _form_part(name: str, part: Json) -> tuple[str, str]:
    if not isinstance(part, dict):
        return "--form-string", f"{name}={part}"
    content = f"@{_form_quoted(part['file'])}" if "file" in part else _form_quoted(to_text(part["value"]))
    filename = f";filename={_form_quoted(part['filename'])}" if "filename" in part else ""
    content_type = f";type={part['contentType']}" if "contentType" in part else ""
    return "-F", f"{name}={content}{filename}{content_type}"


def _form_quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
