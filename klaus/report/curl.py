"""A stored request as a curl command for bash, zsh or ksh."""

from __future__ import annotations

import re
import shlex
from typing import TYPE_CHECKING, NamedTuple

from klaus.core.media import is_form
from klaus.core.values import to_wire_text
from klaus.core.wire import USER_AGENT, is_websocket
from klaus.secrets.masking import MASK

if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.values import Json, JsonObject


# The name that stands just before a secret: in a header, a URL or a form, JSON, or XML.
_NAME_BEFORE = re.compile(r"""([A-Za-z][\w-]*)(?:"?: ?"?|="?|>)$""")
_SCHEME_BEFORE = re.compile(r"(?i)authorization: \w+ $")
_LOGIN_OPTIONS = {"basic": (), "digest": ("--digest",), "aws4-hmac-sha256": ("--aws-sigv4", "aws:amz")}
_USED_BY_THE_SHELL = ("PWD", "USER", "HOME", "PATH", "SHELL", "TERM", "LANG", "UID")


class CurlCommand(NamedTuple):
    """`note` names the shell variables that stand for the request's secrets, and is empty if it has none."""

    command: str
    note: str


def repeat_with_curl(entry: JsonObject, network: JsonObject | None = None) -> CurlCommand | None:
    """A command that gets the answer that a stored step got. None for a step that curl cannot repeat."""
    request = entry.get("request")
    if not request or is_websocket(request) or request.get("method") == "LISTEN":
        return None
    try:
        words = [*_words_of_step(request, entry.get("response", {})), *_route(network or {})]
    except (AttributeError, LookupError, TypeError, ValueError):
        return None  # The line was not written by klaus, and its request has another shape.
    variables = _ShellVariables()
    command = " ".join(variables.spell(word, option) for option, word in zip(["", *words], words))
    return CurlCommand(command, variables.note())


def _words_of_step(request: JsonObject, response: JsonObject) -> Iterator[str]:
    headers = dict(request.get("headers", {}))
    names = {name.lower(): name for name in headers}
    scheme, _, credentials = headers.get(names.get("authorization"), "").partition(" ")
    login = _LOGIN_OPTIONS.get(scheme.lower()) if MASK in credentials else None
    if login is not None:
        del headers[names["authorization"]]
    words = list(_words({**request, "headers": headers}))
    if is_form(headers.get(names.get("content-type"))) and words[-2] == "--data-raw" and f"={MASK}" in words[-1]:
        words[-2:] = _form_fields(words[-1])
    yield from words
    if login is not None:
        yield from (*login, "-u", MASK)
    if "redirects" in response:
        yield "-L"
    # Unlike klaus, curl asks for any type, and names itself.
    if "accept" not in names:
        yield from ("-H", "Accept:")
    if "user-agent" not in names:
        yield from ("-A", USER_AGENT)
    # Without the header, --compressed would add one that klaus did not send.
    if "accept-encoding" in names:
        yield "--compressed"
    elif "content-encoding" in response.get("headers", {}):
        yield from ("--compressed", "-H", "Accept-Encoding:")


def _form_fields(body: str) -> list[str]:
    """Each on its own, so that curl encodes the secrets."""
    words = []
    for field in body.split("&"):
        words += ["--data-urlencode" if field.endswith(f"={MASK}") else "--data-raw", field]
    return words


class _ShellVariables:
    def __init__(self) -> None:
        self._meanings: dict[str, str] = {}

    def spell(self, word: str, option: str) -> str:
        """`option` is the word before. `${NAME:?}` stops the shell where an empty value would be sent."""
        *texts, last = word.split(MASK)
        pieces = []
        for text in texts:
            pieces += [text and shell_word(text), f'"${{{self._variable(text, option)}:?}}"']
        return "".join(pieces) + (shell_word(last) if last or not texts else "")

    def _variable(self, before: str, option: str) -> str:
        name, meaning = _describe_secret(before, option)
        name = re.sub(r"\W", "_", re.sub("(?<=[a-z])(?=[A-Z])", "_", name), flags=re.ASCII).upper()
        first = name = f"API_{name}" if name in _USED_BY_THE_SHELL else name
        while name in self._meanings:
            name = f"{first}_{sum(each.startswith(first) for each in self._meanings) + 1}"
        self._meanings[name] = meaning
        return name

    def note(self) -> str:
        listed = ", ".join(name + (meaning and f" ({meaning})") for name, meaning in self._meanings.items())
        return listed and f"Set in the shell first: {listed}."


def _describe_secret(before: str, option: str) -> tuple[str, str]:
    """A name for the secret's shell variable, and the encoding that its value needs, if any."""
    if option in ("-u", "--proxy"):
        return "login" if option == "-u" else "proxy-login", "user:password"
    if _SCHEME_BEFORE.search(before):
        return "token", ""
    is_in_url = option not in ("-H", "--data-raw", "--data-urlencode", "--form-string", "-F")
    if is_in_url and re.search("://[^/]*:$", before):
        return "password", "URL-encoded"
    named = _NAME_BEFORE.search(before[-100:])
    name = named[1] if named else "secret"
    if is_in_url:
        return name, "URL-encoded"
    return name, "as inside a JSON string" if option == "--data-raw" and before.endswith('"') else ""


def _route(network: JsonObject) -> Iterator[str]:
    """Without these, the same URL might reach another server. The keys are the attributes of NetworkSettings."""
    proxy = network.get("proxy")
    valued = [(flag, network.get(name)) for flag, name in (("--cacert", "ca"), ("--cert", "cert"), ("--key", "key"))]
    valued += [("--proxy", proxy and re.sub("[^/]*@", f"{MASK}@", proxy))]
    valued += [("--noproxy", "*" if proxy is False else network.get("no_proxy"))]
    valued += [("--unix-socket", network.get("unix_socket"))]
    for flag, value in [*valued, *(("--resolve", entry) for entry in network.get("resolve", ()))]:
        if value:
            yield from (flag, value)
    if network.get("insecure"):
        yield "--insecure"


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
    has_body = any(key in request for key in ("body", "bodyFile", "multipart"))
    yield "curl"
    if method == "HEAD":
        yield "--head"
    elif method != ("POST" if has_body else "GET"):
        yield from ("-X", method)
    if any(sign in url for sign in "[]{}"):
        yield "--globoff"
    if url.startswith("-"):
        yield "--url"
    yield url.replace(" ", "%20")
    given_type = next((name for name in headers if name.lower() == "content-type"), None)
    if "multipart" in request and given_type:
        headers[given_type] = headers[given_type].partition(";")[0]
    for name, value in headers.items():
        yield from ("-H", f"{name}: {value}" if value else f"{name};")
    if "body" in request:
        if not given_type:
            # An empty header keeps curl from declaring a form.
            yield from ("-H", "Content-Type:" if isinstance(request["body"], str) else "Content-Type: application/json")
        yield from ("--data-raw", to_wire_text(request["body"]))
    if "bodyFile" in request:
        yield from ("--data-binary", f"@{request['bodyFile']}")
    for name, value in request.get("multipart", {}).items():
        for part in value if isinstance(value, list) else [value]:
            yield from _form_part(name, part)


def _form_part(name: str, part: Json) -> tuple[str, str]:
    if not isinstance(part, dict):
        return "--form-string", f"{name}={part}"
    content = f"@{_form_quoted(part['file'])}" if "file" in part else _form_quoted(to_wire_text(part["value"]))
    filename = f";filename={_form_quoted(part['filename'])}" if "filename" in part else ""
    content_type = f";type={part['contentType']}" if "contentType" in part else ""
    return "-F", f"{name}={content}{filename}{content_type}"


def _form_quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
