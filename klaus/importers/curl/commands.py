"""curl commands, as browsers copy them and as people type them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import quote_plus

from klaus.core.values import encode
from klaus.core.wire import FORM
from klaus.importers.browser import name_for, share_origins, without_browser_headers
from klaus.importers.curl.shell import ShellCommand, split_commands
from klaus.importers.model import PLACEHOLDER, ImportedFlow, ImportedStep, UntranslatableError, variables_in
from klaus.importers.requests import ImportedRequest, add_query, basic_auth, request_block, upload, with_scheme
from klaus.importers.secrets import ExtractedSecrets

if TYPE_CHECKING:
    from klaus.core.values import Json

    Options = list[tuple[str, str]]

# fmt: off
_SHORT = {
    "X": "request", "H": "header", "d": "data", "F": "form", "u": "user", "b": "cookie", "A": "user-agent",
    "e": "referer", "G": "get", "I": "head", "L": "location", "m": "max-time", "T": "upload-file", "f": "fail",
    "r": "range", "k": "insecure", "x": "proxy", "E": "cert", "o": "output", "O": "remote-name", "w": "write-out",
    "D": "dump-header", "c": "cookie-jar", "K": "config", "U": "proxy-user", "s": "silent", "S": "show-error",
    "v": "verbose", "i": "include", "g": "globoff", "N": "no-buffer", "#": "progress-bar", "C": "continue-at",
    "z": "time-cond", "y": "speed-time", "Y": "speed-limit",
}
_DATA = ("data", "data-ascii", "data-binary", "data-raw", "data-urlencode", "json")
_HEADERS = {"user-agent": "User-Agent", "referer": "Referer", "cookie": "Cookie", "range": "Range"}
_TRANSLATED_VALUES = (
    *_DATA, *_HEADERS, "url", "url-query", "request", "header", "form", "form-string", "user", "oauth2-bearer",
    "aws-sigv4", "max-time", "upload-file",
)
_RUN_FLAGS = ("proxy", "noproxy", "cacert", "cert", "key", "unix-socket", "resolve")
_OTHER_VALUES = (
    "output", "write-out", "dump-header", "cookie-jar", "config", "proxy-user", "continue-at", "time-cond",
    "speed-time", "speed-limit", "connect-timeout", "retry", "retry-delay", "retry-max-time", "max-redirs",
    "limit-rate", "cert-type", "key-type", "pass", "capath", "ciphers", "interface", "connect-to", "trace",
    "trace-ascii", "stderr", "proto", "tls-max", "proxy-header", "socks5", "netrc-file", "max-filesize", "output-dir",
    "request-target", "variable", "pinnedpubkey",
)
_TRANSLATED_SWITCHES = ("get", "head", "location", "location-trusted", "fail", "fail-with-body", "basic", "digest")
# They change what curl prints, or ask for what a flow does anyway.
_WITHOUT_EFFECT = (
    "silent", "show-error", "verbose", "include", "globoff", "no-buffer", "progress-bar", "no-progress-meter",
    "compressed", "http1.1",
)
# fmt: on
_TAKE_A_VALUE = frozenset((*_TRANSLATED_VALUES, *_RUN_FLAGS, *_OTHER_VALUES))
_PROGRAM = re.compile(r"(?:.*[/\\])?curl(?:\.exe)?", re.IGNORECASE)


def import_curl(text: str, name: str, secrets: ExtractedSecrets) -> ImportedFlow:
    flow = ImportedFlow(name, goes_on_after_failure="&&" not in text)
    for command in split_commands(text):
        words = command.words[1:] if command.words[0] in ("$", ">") else command.words
        if words and _PROGRAM.fullmatch(words[0]):
            _add_command(flow, command, list(_options(words[1:])), secrets)
        else:
            flow.note("only curl commands are translated", _described(words, secrets), f"line {command.line}")
    flow.name = name or next((step.name for step in flow.steps), "curl")
    share_origins(flow)
    return flow


def _described(words: list[str], secrets: ExtractedSecrets) -> str:
    assignments = (word.partition("=") for word in words)
    return " ".join(name + sign + secrets.hide_if_named(name, value) for name, sign, value in assignments)


def _add_command(flow: ImportedFlow, command: ShellCommand, options: Options, secrets: ExtractedSecrets) -> None:
    place = secrets.place = f"line {command.line}"
    for name in (name for word in command.words for name in variables_in(word)):
        secrets.origins.setdefault(name.removeprefix("env."), f"read by {place}")
    for url in [value for name, value in options if name == "url"] or [""]:
        step = flow.add_step("curl", place)
        for ignored in command.ignored:
            flow.note("what the shell does here is not translated", ignored)
        try:
            _fill(step, _request(with_scheme(url), options, flow, secrets), dict(options), flow, secrets)
        except UntranslatableError as error:
            step.abandon(str(error))


def _fill(
    step: ImportedStep, request: ImportedRequest, given: dict[str, str], flow: ImportedFlow, secrets: ExtractedSecrets
) -> None:
    step.request = request_block(without_browser_headers(request, flow), flow, secrets)
    step.name = name_for(step.request)
    if "fail" in given or "fail-with-body" in given:
        step.asserts = {"status": ["2xx", "3xx"]}


def _options(words: list[str]) -> Iterator[tuple[str, str]]:
    remaining = iter(words)
    for word in remaining:
        if word.startswith("--"):
            yield word[2:], next(remaining, "") if word[2:] in _TAKE_A_VALUE else ""
        elif word.startswith("-") and word != "-":
            for index, letter in enumerate(word[1:], 2):
                name = _SHORT.get(letter, letter)
                yield name, (word[index:] or next(remaining, "")) if name in _TAKE_A_VALUE else ""
                if name in _TAKE_A_VALUE:
                    break
        else:
            yield "url", word


def _request(url: str, options: Options, flow: ImportedFlow, secrets: ExtractedSecrets) -> ImportedRequest:
    given = dict(options)
    if "next" in given or "config" in given:
        raise UntranslatableError("--next and --config are not translated")
    request = ImportedRequest("GET", url)
    removed = []
    for name, value in options:
        if name == "header" and re.fullmatch(r"[^:]+:\s*", value):
            removed.append(value.partition(":")[0])
        else:
            _apply(request, name, value, flow)
    _add_data(request, options, flow)
    for header in removed:
        request.drop_header(header)
    _add_auth(request, given, secrets)
    request.method = given.get("request") or ("HEAD" if "head" in given else request.method)
    return request


def _apply(request: ImportedRequest, name: str, value: str, flow: ImportedFlow) -> None:
    if (name == "cookie" and "=" not in value) or (name == "header" and value.startswith("@")):
        flow.note(f"--{name} reads a file, which is not translated", value)
    elif name == "header":
        header, _, content = value.partition(":")
        request.headers.append((header.removesuffix(";"), content.strip()))
    elif name in _HEADERS:
        request.headers.append((_HEADERS[name], f"bytes={value}" if name == "range" else value))
    elif name in ("form", "form-string"):
        field, _, content = value.partition("=")
        request.method = "POST"
        request.multipart.append((field, content if name == "form-string" else _part(content, flow)))
    elif name == "upload-file":
        request.method, request.file = "PUT", upload(flow, value)
    elif name == "url-query":
        request.url = add_query(request.url, _url_encoded(value))
    elif name == "max-time" and re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", value) and float(value) >= 0.001:
        request.options["timeoutMs"] = round(float(value) * 1000)
    elif name.startswith("location"):
        request.options["followRedirects"] = True
    elif name in (*_RUN_FLAGS, "insecure"):
        flow.note(f"--{name} is not part of a flow: pass it to klaus run")
    elif name == "max-time" or name not in (*_TRANSLATED_VALUES, *_TRANSLATED_SWITCHES, *_WITHOUT_EFFECT):
        flow.note(f"the option {'--' if name[1:] else '-'}{name} is not translated")


def _part(content: str, flow: ImportedFlow) -> Json:
    value, *attributes = re.split(r";\s*(?=type=|filename=)", content)
    named = {key: _unquoted(text) for key, _, text in (attribute.partition("=") for attribute in attributes)}
    part = {"contentType" if key == "type" else key: text for key, text in named.items()}
    if value.startswith("<"):
        raise UntranslatableError("a form field takes its text from a file")
    if value.startswith("@"):
        return {"file": upload(flow, _unquoted(value[1:])), **part}
    return {"value": _unquoted(value), **part} if part else _unquoted(value)


def _unquoted(text: str) -> str:
    is_quoted = len(text) > 1 and text[0] == text[-1] == '"'
    return re.sub(r'\\(["\\])', r"\1", text[1:-1]) if is_quoted else text


def _add_data(request: ImportedRequest, options: Options, flow: ImportedFlow) -> None:
    data = [(name, value) for name, value in options if name in _DATA]
    if not data:
        return
    given = dict(options)
    pieces = [_url_encoded(value) if name == "data-urlencode" else value for name, value in data]
    if any(value.startswith("@") and name != "data-raw" for name, value in data):
        if data[1:] or "get" in given:
            raise UntranslatableError("it joins a file with other data")
        request.file = upload(flow, pieces[0][1:])
    elif "get" in given:
        request.url = add_query(request.url, "&".join(pieces))
        return
    else:
        request.text = ("" if "json" in given else "&").join(pieces)
    request.method = "POST"
    request.default_header("Content-Type", "application/json" if "json" in given else FORM)
    if "json" in given:
        request.default_header("Accept", "application/json")


def _url_encoded(argument: str) -> str:
    name, sign, content = argument.partition("=") if "=" in argument else ("", "", argument)
    if not sign and "@" in content:
        raise UntranslatableError("it encodes the content of a file")
    pieces = PLACEHOLDER.split(content)
    pieces[::2], pieces[1::2] = (
        [quote_plus(encode(text)) for text in pieces[::2]],
        [f"{text[:-2]} | urlencode}}}}" for text in pieces[1::2]],
    )
    return (name and f"{name}=") + "".join(pieces)


def _add_auth(request: ImportedRequest, given: dict[str, str], secrets: ExtractedSecrets) -> None:
    if request.header("authorization") is not None:
        return
    if "oauth2-bearer" in given:
        request.auth = {"bearer": given["oauth2-bearer"]}
    elif "aws-sigv4" in given:
        key, _, secret = given.get("user", "").partition(":")
        scope = given["aws-sigv4"].split(":")[2:]
        if len(scope) != 2:
            raise UntranslatableError("--aws-sigv4 names no region and service")
        request.auth = {"awsSigV4": {"accessKey": key, "secretKey": secret, "region": scope[0], "service": scope[1]}}
    elif "user" in given:
        user = given["user"]
        if ":" not in user and variables_in(user):
            request.headers.append(("Authorization", f"Basic {user[:-2]} | base64}}}}"))
            return
        if ":" not in user:
            secrets.origins.setdefault("PASSWORD", f"what curl asks for in {secrets.place}")
            user += ":{{env.PASSWORD}}"
        request.auth = basic_auth(user, "digest" if "digest" in given else "basic")
