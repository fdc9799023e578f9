"""The request that curl would send for a URL and options."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from klaus.core.media import FORM
from klaus.importers.curl.options import DATA, RUN_FLAGS, TRANSLATED, Options
from klaus.importers.model import PLACEHOLDER, ImportedFlow, UntranslatableError, variables_in, with_filter
from klaus.importers.requests import (
    ImportedRequest,
    add_query,
    aws_auth,
    basic_auth,
    file_name,
    refuse_dot_segments,
    upload,
    url_encoded,
    with_scheme,
)
from klaus.net.http.multipart import guess_type

if TYPE_CHECKING:
    from klaus.core.values import Json

ASKED_PASSWORD = "{{env.PASSWORD}}"
"""Stands for the password that curl would ask for."""
# curl guesses a part's type for these alone.
_TYPED_EXTENSIONS = (".gif", ".jpg", ".jpeg", ".png", ".svg", ".txt", ".htm", ".html", ".pdf")
_PIECE_OF_PART = re.compile(r'\s*((?:\w+=|[@<])?)(?:"((?:\\.|[^"\\])*)"[^;]*|([^;]*))(?:;|\Z)', re.DOTALL)


def translate_request(url: str, file: str | None, options: Options, flow: ImportedFlow) -> ImportedRequest:
    """`file` is the `--upload-file` that belongs to this URL."""
    given = dict(options)
    if "next" in given or "config" in given:
        raise UntranslatableError("--next and --config are not translated")
    if "globoff" not in given and re.search(r"\[\w+-\w+(?::\d+)?\]|\{[^{}]*\}", PLACEHOLDER.sub("", url)):
        flow.note("curl expands [ranges] and {lists} in a URL, where the flow sends them as they are")
    # curl resolves plain dots itself, as a flow does.
    refuse_dot_segments(url if "path-as-is" in given else re.sub(r"/\.\.?(?=[/?]|\Z)", "", url))
    request = ImportedRequest("GET", with_scheme(url))
    for name, value in options:
        _apply(request, name, value, flow)
    if file is not None:
        _add_upload(request, file, flow)
    _add_data(request, options, flow)
    _add_default_headers(request, options)
    _add_auth(request, given)
    if "head" in given:
        request.method = "HEAD"
    request.method = given.get("request") or request.method
    if not all(value.isascii() for _, value in request.headers):
        flow.note("curl sends the letters of a header that are not ASCII as UTF-8, where a flow can only send Latin-1")
    is_plain = request.method in ("GET", "HEAD") and not request.text
    if "followRedirects" in request.options and "request" in given and not is_plain:
        reason = "curl keeps the method of --request after any redirect, where the flow follows as a browser does"
        flow.note(reason, place="redirects")
    return request


def _apply(request: ImportedRequest, name: str, value: str, flow: ImportedFlow) -> None:
    if (name == "cookie" and "=" not in value) or (name == "header" and value.startswith("@")):
        flow.note(f"--{name} reads a file, which is not translated", value)
    elif name == "header":
        _add_header(request, value, flow)
    elif name in ("form", "form-string"):
        field, _, content = value.partition("=")
        request.method = "POST"
        request.multipart.append((field, content if name == "form-string" else _part(content, flow)))
    elif name == "url-query":
        request.url = add_query(request.url, value[1:] if value.startswith("+") else _encoded_field(value))
    elif name == "max-time" and re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", value) and float(value) >= 0.001:
        request.options["timeoutMs"] = round(float(value) * 1000)
    elif name in ("location", "location-trusted"):
        request.options["followRedirects"] = True
    elif name in (*RUN_FLAGS, "insecure"):
        flow.note(f"--{name} is not part of a flow: pass it to klaus run")
    elif name == "max-time" or name not in TRANSLATED:
        with_value = ", and is left out with the word after it" if value else ""
        flow.note(f"the option {'--' if name[1:] else '-'}{name} is not translated{with_value}")


def _add_header(request: ImportedRequest, line: str, flow: ImportedFlow) -> None:
    """`Name:` removes a header that curl would add, and `Name;` sends an empty one."""
    name, colon, value = line.partition(":")
    if colon and value.strip():
        request.headers.append((name, value.strip()))
    elif colon:
        request.unwanted_headers.append(name)
    elif name.endswith(";"):
        request.headers.append((name[:-1], ""))
    else:
        flow.note("a --header without a colon is left out", line)


def _add_default_headers(request: ImportedRequest, options: Options) -> None:
    given = dict(options)
    if given.get("user-agent") == "":
        request.unwanted_headers.append("User-Agent")
    defaults = {
        "User-Agent": given.get("user-agent"),
        "Accept": "application/json" if "json" in given else "*/*",
        "Accept-Encoding": "compressed" in given and "deflate, gzip",
        "Referer": given.get("referer", "").removesuffix(";auto"),
        "Range": "range" in given and f"bytes={given['range']}{'-' if given['range'].isdigit() else ''}",
        "Cookie": ";".join(value for name, value in options if name == "cookie" and "=" in value),
    }
    for name, value in defaults.items():
        if value:
            request.default_header(name, value)


def _part(content: str, flow: ImportedFlow) -> Json:
    (start, value), *attributes = _pieces(content)
    part: dict[str, str] = {}
    for name, text in attributes:
        if name in ("headers=", "encoder="):
            raise UntranslatableError(f"a form field has {name}")
        if name in ("type=", "filename="):
            part["contentType" if name == "type=" else "filename"] = text
        elif "contentType" in part:
            part["contentType"] += f";{name}{text}"
    if start == "<":
        raise UntranslatableError("a form field takes its text from a file")
    if start != "@":
        return {"value": start + value, **part} if part else start + value
    if "," in value and not content.startswith('@"'):
        raise UntranslatableError("a form field holds several files")
    extension = os.path.splitext(part.get("filename", value))[1].lower()
    theirs = "application/xml" if extension == ".xml" else "application/octet-stream"
    if extension not in _TYPED_EXTENSIONS and guess_type(f"file{extension}") != theirs:
        part.setdefault("contentType", theirs)
    return {"file": upload(flow, value), **part}


def _pieces(content: str) -> list[tuple[str, str]]:
    """What stands between the semicolons of a form field: its `@`, `<` or `name=`, and the rest without quotes."""
    pieces: list[tuple[str, str]] = []
    for match in _PIECE_OF_PART.finditer(content):
        start, quoted, bare = match.groups()
        if match[0] or not pieces:
            pieces.append((start, bare.rstrip() if quoted is None else re.sub(r'\\(["\\])', r"\1", quoted)))
    return pieces


def _add_upload(request: ImportedRequest, file: str, flow: ImportedFlow) -> None:
    request.method, request.file = "PUT", upload(flow, file)
    request.unwanted_headers.append("Content-Type")
    address, mark, query = request.url.partition("?")
    if "://" in address and address.count("/") == 2:
        address += "/"
    if address.endswith("/") and file not in ("-", "."):
        request.url = address + url_encoded(file_name(file), space="%20") + mark + query


def _add_data(request: ImportedRequest, options: Options, flow: ImportedFlow) -> None:
    data = [(name, value) for name, value in options if name in DATA]
    if not data:
        return
    given = dict(options)
    if any(value.startswith("@") and name not in ("data-raw", "data-urlencode") for name, value in data):
        if data[1:] or "get" in given:
            raise UntranslatableError("it joins a file with other data")
        request.file = upload(flow, data[0][1][1:])
        if data[0][0] in ("data", "data-ascii"):
            flow.note("with --data, curl drops the line breaks of the file; the flow sends it as it is")
    elif "get" in given:
        request.url = add_query(request.url, _joined(data))
        return
    else:
        request.text = _joined(data)
    request.method = "POST"
    request.default_header("Content-Type", "application/json" if "json" in given else FORM)


def _joined(data: Options) -> str:
    pieces: list[str] = []
    for name, value in data:
        if pieces and name != "json":
            pieces.append("&")
        pieces.append(_encoded_field(value) if name == "data-urlencode" else value)
    return "".join(pieces)


def _encoded_field(argument: str) -> str:
    name, sign, content = argument.partition("=")
    if not sign and "@" in argument:
        raise UntranslatableError("it encodes the content of a file")
    if not sign:
        return url_encoded(argument)
    return f"{name}={url_encoded(content)}" if name else url_encoded(content)


def _add_auth(request: ImportedRequest, given: dict[str, str]) -> None:
    if request.header("authorization") is not None or request.is_unwanted("authorization"):
        return
    user = given.get("user")
    if "oauth2-bearer" in given:
        request.auth = {"bearer": given["oauth2-bearer"]}
    elif "aws-sigv4" in given:
        key, _, secret = (user or "").partition(":")
        region, service, *_ = *given["aws-sigv4"].split(":")[2:], "", ""
        request.auth = aws_auth(request.url, accessKey=key, secretKey=secret, region=region, service=service)
    elif user is not None and ":" not in user and PLACEHOLDER.fullmatch(user) and "digest" not in given:
        request.headers.append(("Authorization", f"Basic {with_filter(user, 'base64')}"))
    elif user is not None:
        if ":" not in user and variables_in(user):
            raise UntranslatableError("its --user may hold the password in a variable")
        pair = user if ":" in user else f"{user}:{ASKED_PASSWORD}"
        request.auth = basic_auth(pair, "digest" if "digest" in given else "basic")
