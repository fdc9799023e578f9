"""The request of a block in a .http file, as its editor would send it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING
from urllib.parse import quote

from klaus.core.media import FORM, MULTIPART, is_json_type
from klaus.core.values import encode
from klaus.importers.bodies import graphql_body
from klaus.importers.http_file.syntax import Block
from klaus.importers.http_file.variables import FileVariables
from klaus.importers.model import PLACEHOLDER, UntranslatableError, variables_in, with_filter
from klaus.importers.requests import ImportedRequest, aws_auth, basic_auth, upload
from klaus.importers.variables import REFERENCE, Variables, klaus_name

if TYPE_CHECKING:
    from klaus.core.values import Json

_FILE_LINE = re.compile(r"^<(@\w*)? +(\S.*)$", re.MULTILINE)
_PAIR = re.compile(r"(basic|digest) +((?:\{\{[^{}]*\}\}|[^ :{])+)(?::| +)(.*)", re.IGNORECASE)
_AWS = re.compile(r"aws +(\S+) +(\S+)((?: +(?:token|region|service): *\S+)*)", re.IGNORECASE)
# httpYac gets the credentials for these by itself.
_FETCHED_BY_THE_TOOL = re.compile(r"(?:oauth2|openid|cognito|ntlm|negotiate)(?: |$)", re.IGNORECASE)
_GRAPHQL = re.compile(r"\s*(?:query|mutation)\b[^{=]*\{")
_OPERATION = re.compile(r"^[ \t]*(?:query|mutation) +(\w+)", re.MULTILINE)
_OPTIONS = {"no-redirect": "followRedirects", "no-cookie-jar": "cookies"}
_DESCRIPTIVE_TAGS = ("name", "title", "description", "no-log")
_MAX_NESTING = 20


def translate_request(block: Block, variables: FileVariables) -> ImportedRequest:
    if block.method in ("WEBSOCKET", "WS", "WSS", "GRPC", "SSE", "MQTT", "AMQP") or "disabled" in dict(block.tags):
        raise UntranslatableError("it is disabled, or not a plain HTTP request")
    request = ImportedRequest("POST" if block.method == "GRAPHQL" else block.method, variables.template(block.url))
    for name, value in block.headers:
        if name.lower() == "authorization":
            _add_authorization(request, name, value, variables)
        else:
            request.headers.append((name, variables.template(value)))
    if request.url.startswith("/") and (host := request.header("host")):
        request.url = ("https://" if host.endswith((":443", ":8443")) else "") + host + request.url
        request.drop_header("host")
    elif request.url.startswith("/"):
        # httpYac puts the variable `host` before a path.
        request.url = variables.reference("host") + request.url
    request.url = variables.absolute(request.url)
    request.default_header("Accept", "*/*")
    request.default_header("Accept-Encoding", "gzip, deflate")
    _add_body(request, block, variables)
    for tag, value in block.tags:
        if tag in _OPTIONS:
            request.options[_OPTIONS[tag]] = False
        elif tag not in _DESCRIPTIVE_TAGS and not (tag == "ref" and value in variables.named_steps):
            variables.flow.note("this setting is not translated", f"@{tag} {value}")
    return request


def _add_authorization(request: ImportedRequest, header: str, typed: str, variables: Variables) -> None:
    """The editors encode `Basic user password` and sign for `AWS key secret`, after they have filled in variables."""
    text = _spelled_out(typed, variables)
    if pair := _plain_pair(text):
        request.auth = basic_auth(variables.template(f"{pair[2]}:{pair[3]}"), pair[1].lower())
    elif aws := _AWS.fullmatch(REFERENCE.sub(lambda match: "{{" + match[1].strip().replace(" ", "\0") + "}}", text)):
        named = {name.lower(): value for name, value in re.findall(r"(\w+): *(\S+)", aws[3])}
        given = {"accessKey": aws[1], "secretKey": aws[2], "sessionToken": named.get("token", "")}
        given.update(region=named.get("region", ""), service=named.get("service", ""))
        fields = {name: variables.template(value.replace("\0", " ")) for name, value in given.items()}
        request.auth = aws_auth(variables.known_text(request.url), **fields)
    else:
        request.headers.append((header, _as_header(variables.template(typed), variables)))
        request.sends_empty_token = variables.known_text(request.headers[-1][1]).strip() == "Bearer"


def _plain_pair(text: str) -> re.Match[str] | None:
    """A Digest header that is already computed starts with `name=`."""
    pair = _PAIR.fullmatch(text)
    return None if pair and pair[1].lower() == "digest" and "=" in pair[2] else pair


def _spelled_out(typed: str, variables: Variables) -> str:
    """With the file's own variables written out, as far as that shows a name and a password."""
    text = typed
    opened: set[str] = set()
    for _ in range(_MAX_NESTING):
        if _plain_pair(text) or _AWS.match(text):
            variables.secrets.variables.update(map(klaus_name, opened))
            return text
        reference = REFERENCE.search(text)
        name = reference[1].strip() if reference else ""
        if not reference or name not in variables.definitions or name in variables.assignments:
            break
        opened.add(name)
        text = text.replace(reference[0], variables.definitions[name], 1)
    return typed


def _as_header(template: str, variables: Variables) -> str:
    scheme, _, credential = template.partition(" ")
    known = variables.known_text(template)
    if scheme.lower() == "basic" and PLACEHOLDER.fullmatch(credential) and _PAIR.fullmatch(known) and ":" in known:
        return f"{scheme} {with_filter(credential, 'base64')}"
    if _FETCHED_BY_THE_TOOL.match(known) or _plain_pair(known) or _AWS.match(known):
        variables.flow.note("its editor works out the Authorization header, where the flow sends it as written")
    elif scheme.lower() == "basic" and variables_in(known):
        variables.flow.note("if the variable after Basic holds name:password and not Base64, add `| base64` to it")
    return template


def _add_body(request: ImportedRequest, block: Block, variables: Variables) -> None:
    boundary = re.search(r'boundary="?([^";]+)', request.header("content-type") or "")
    if _is_graphql(request, block):
        request.drop_header("x-request-type")
        query, arguments = re.split(r'\n\s*\n(?=\{\s*["}])|\Z', block.body, maxsplit=1)
        query, arguments = _text(query, variables), _text(arguments, variables)
        operation = _OPERATION.search(query)
        graphql_body(request, query, arguments, variables.known_text, operation[1] if operation else "")
        return
    if block.body_comments and request.media_type != FORM and not is_json_type(request.media_type):
        reason = "lines of its body that look like comments are left out, as in REST Client; httpYac may send them"
        variables.flow.note(reason, place=f"line {block.body_comments[0].number}")
    if file := _file(block.body, variables):
        request.file = file
        request.unwanted_headers.append("Content-Type")
    elif boundary and request.media_type == MULTIPART:
        parts = block.body.split(f"--{boundary[1]}")[1:]
        request.multipart = [_part(text, variables) for text in parts if text.strip("-\n ")]
    elif request.media_type == FORM:
        request.text = _form(block.body, variables)
    elif request.media_type.startswith("multipart/"):
        request.text = _text(block.body, variables).replace("\n", "\r\n")
    else:
        request.text = _text(block.body, variables)
        if request.text and request.media_type == "application/x-ndjson":
            request.text += "\n"


def _is_graphql(request: ImportedRequest, block: Block) -> bool:
    """JetBrains has a method for it and REST Client a header, and httpYac goes by the body."""
    if block.method == "GRAPHQL" or (request.header("x-request-type") or "").lower() == "graphql":
        return True
    return request.media_type in ("", "application/json") and bool(_GRAPHQL.match(block.body))


def _text(text: str, variables: Variables) -> str:
    if _FILE_LINE.search(text):
        raise UntranslatableError("its body joins a file with other text")
    return variables.template(text)


def _file(text: str, variables: Variables) -> str | None:
    line = _FILE_LINE.fullmatch(text.strip())
    if not line:
        return None
    if line[1]:
        variables.flow.note("the editor fills in the variables of the file, where the flow sends it as it is")
    return upload(variables.flow, line[2])


def _form(body: str, variables: Variables) -> str:
    """A form may stand on several lines, and what no URL can hold is escaped."""
    fields = ("=".join(side.strip() for side in field.split("=")) for field in body.split("&"))
    pieces = PLACEHOLDER.split(_text("&".join(fields), variables))
    escaped = (quote(encode(text), "!#$%&'()*+,/:;=?@[]") for text in pieces[::2])
    pieces[::2] = [re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", text) for text in escaped]
    return "".join(pieces)


def _part(text: str, variables: Variables) -> tuple[str, Json]:
    head, _, content = text.lstrip().removesuffix("\n").partition("\n\n")
    name, filename, media_type = (
        re.search(pattern, head, re.IGNORECASE)
        for pattern in (r'\bname="?([^";\n]+)', r'filename="?([^";\n]+)', r"content-type: *(.+)")
    )
    if not name:
        raise UntranslatableError("a part of its body has no name")
    if re.search(r"^(?!content-(?:type|disposition):)[\w-]+:", head, re.IGNORECASE | re.MULTILINE):
        variables.flow.note(f'the part "{name[1]}" is sent without headers other than its name and type')
    given = {"filename": filename, "contentType": media_type}
    details = {key: variables.template(match[1]) for key, match in given.items() if match}
    if file := _file(content, variables):
        if not filename:
            variables.flow.note(f'the part "{name[1]}" is sent with a file name, which it does not have in the source')
        return name[1], {"file": file, **details}
    value = _text(content, variables).replace("\n", "\r\n")
    return name[1], {"value": value, **details} if details else value
