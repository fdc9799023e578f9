"""A .http file as one flow."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from klaus.core.errors import ExpressionError
from klaus.core.values import to_json
from klaus.core.wire import FORM, MULTIPART
from klaus.importers.browser import name_for
from klaus.importers.http_file.syntax import Block, Line, parse_http_file
from klaus.importers.model import ImportedFlow, ImportedStep, Names, UntranslatableError, placeholder
from klaus.importers.requests import ImportedRequest, basic_auth, graphql_body, request_block, upload
from klaus.importers.scripts.script import Script
from klaus.importers.scripts.statements import StepScripts
from klaus.importers.secrets import ExtractedSecrets
from klaus.importers.variables import Assignment, Variables, klaus_name
from klaus.lang.jsonpath.path import compile_path

if TYPE_CHECKING:
    from klaus.core.values import Json

_FILE_LINE = re.compile(r"<@?\w* +(\S.*)")
_ASSERTION = re.compile(
    r"\?\? +(status|duration|header +[\w-]+|body(?: +(?!includes|contains|matches)[\w.\[\]]+)?)"
    r" +([=!<>]=?|[a-zA-Z]+)(?: +(.*))?"
)
_CHAINS = {
    "==": "eql",
    "equals": "eql",
    "!=": "not.eql",
    ">": "above",
    ">=": "least",
    "<": "below",
    "<=": "most",
    "includes": "include",
    "contains": "include",
}
_TYPE_CHAINS = {
    "isNumber": "a('number')",
    "isString": "a('string')",
    "isBoolean": "a('boolean')",
    "isArray": "an('array')",
}
_OPTIONS = {"no-redirect": "followRedirects", "no-cookie-jar": "cookies"}
_DESCRIPTIVE_TAGS = ("name", "title", "description", "no-log")


def import_http_file(text: str, name: str, secrets: ExtractedSecrets) -> ImportedFlow:
    flow = ImportedFlow(name, cookies=True, follows_redirects=True)
    variables = _FileVariables(flow, secrets)
    blocks = parse_http_file(text)
    for block in reversed(blocks):
        variables.define_all([*block.variables, *block.later_variables])
    for block in blocks:
        variables.define_all(block.variables)
        if block.url:
            _add_step(block, variables)
        for line in block.unread if block.url else [*block.unread, *block.before, *block.after, *block.assertions]:
            flow.note("this is not translated", line.text, f"line {line.number}")
        for tag, value in [] if block.url else block.tags:
            flow.note("this is not translated", f"@{tag} {value}", f"line {block.line}")
        variables.define_all(block.later_variables)
    variables.finish()
    return flow


class _FileVariables(Variables):
    """Adds references to earlier responses, such as `{{login.response.body.$.token}}`."""

    def __init__(self, flow: ImportedFlow, secrets: ExtractedSecrets) -> None:
        super().__init__(flow, secrets)
        self.named_steps: dict[str, ImportedStep] = {}
        self._capture_names = Names("")
        self._references: dict[tuple[int, str], str] = {}

    def define_all(self, pairs: list[tuple[str, str]]) -> None:
        for name, text in pairs:
            if self.definitions.get(name, text) != text and klaus_name(name) in self.flow.vars:
                self.assign(name, Assignment(self.secrets.hide_if_named(name, self.template(text))), "file")
            else:
                self.definitions[name] = text

    def undefined(self, name: str) -> str:
        request, _, rest = name.partition(".")
        if request in self.named_steps and rest:
            return self._from_response(self.named_steps[request], request, rest)
        if re.search(r"\.(?:response|request)\.|[()]", name):
            self.flow.note(
                f"{placeholder(name)} is code, or reads a request that comes later; a variable stands for it"
            )
        return super().undefined(name)

    def _from_response(self, step: ImportedStep, request: str, reference: str) -> str:
        source = _capture_source(reference)
        key = (id(step), to_json(source))
        if key not in self._references:
            last = re.findall(r"[^\W\d_]\w*", reference)[-1:] or ["value"]
            name = self._capture_names.unique(klaus_name(request) + last[0][0].upper() + last[0][1:])
            self._references[key], step.capture[name] = name, source
            self._captures.add(name)
        return placeholder(self._references[key])


def _capture_source(reference: str) -> Json:
    if reference.startswith("response.headers."):
        return {"header": reference.removeprefix("response.headers.")}
    path = reference.removeprefix("response.body.")
    if path == "*":
        return {"regex": "^[^]*$"}
    path = path if path.startswith("$") else f"$.{path}"
    try:
        if not reference.startswith("request.") and "/" not in path and compile_path(path):
            # These clients take the first of several matches.
            return {"path": path, "first": True} if re.search(r"[*?:,]|\.\.", path) else path
    except ExpressionError:
        pass
    raise UntranslatableError(f"it reads {reference} of another request, which is no JSONPath or header")


def _add_step(block: Block, variables: _FileVariables) -> None:
    flow, tags = variables.flow, dict(block.tags)
    place = variables.secrets.place = f"line {block.line}"
    step = flow.add_step(tags.get("name") or block.title or tags.get("title", ""), place)
    step.description = " ".join(
        word for text in (tags.get("description", ""), *block.comments) for word in text.split()
    )
    scripts = StepScripts(step, variables)
    for line in block.before:
        scripts.run(Script(line.text, "script", line.number), has_response=False)
    try:
        step.request = request_block(_request(block, variables), flow, variables.secrets)
    except UntranslatableError as error:
        step.abandon(str(error), "\n".join([f"{block.method} {block.url}", *(line.text for line in block.after)]))
        return
    step.name = step.name or name_for(step.request)
    for line in block.after:
        scripts.run(Script(line.text, "script", line.number), has_response=True)
    for line in block.assertions:
        _add_assertion(line, scripts, flow)
    scripts.finish()
    if "name" in tags:
        variables.named_steps[tags["name"]] = step


def _request(block: Block, variables: _FileVariables) -> ImportedRequest:
    if block.method in ("WEBSOCKET", "WS", "WSS", "GRPC", "SSE", "MQTT", "AMQP") or "disabled" in dict(block.tags):
        raise UntranslatableError("it is disabled, or not a plain HTTP request")
    request = ImportedRequest("POST" if block.method == "GRAPHQL" else block.method, variables.template(block.url))
    request.headers = [(name, variables.template(value)) for name, value in block.headers]
    if request.url.startswith("/") and (host := request.header("host")):
        request.url = ("https://" if host.endswith(":443") else "") + host + request.url
        request.drop_header("host")
    request.url = variables.absolute(request.url)
    _add_typed_auth(request)
    _add_body(request, block, variables)
    _apply_tags(request, block, variables)
    return request


def _add_typed_auth(request: ImportedRequest) -> None:
    """These clients encode `Basic user password` and `Basic user:password` themselves."""
    scheme, _, credential = (request.header("authorization") or "").partition(" ")
    pair = re.fullmatch(r"((?:\{\{[^{}]*\}\}|[^ :{])+)[ :](.+)", credential)
    if scheme.lower() in ("basic", "digest") and pair and "=" not in pair[1]:
        request.auth = basic_auth(f"{pair[1]}:{pair[2]}", scheme.lower())


def _add_body(request: ImportedRequest, block: Block, variables: Variables) -> None:
    boundary = re.search(r'boundary="?([^";]+)', request.header("content-type") or "")
    if file := _FILE_LINE.fullmatch(block.body):
        request.file = upload(variables.flow, file[1])
    elif block.method == "GRAPHQL" or (request.header("x-request-type") or "").lower() == "graphql":
        request.drop_header("x-request-type")
        query, arguments = re.split(r'\n\s*\n(?=\{\s*["}])|\Z', block.body, maxsplit=1)
        graphql_body(request, variables.template(query), variables.template(arguments))
    elif boundary and request.media_type == MULTIPART:
        request.multipart = [
            _part(text, variables) for text in block.body.split(f"--{boundary[1]}")[1:] if text.strip("-\n ")
        ]
    elif request.media_type == FORM:
        request.text = variables.template(
            "&".join("=".join(side.strip() for side in field.split("=")) for field in block.body.split("&"))
        )
    else:
        request.text = variables.template(block.body)


def _part(text: str, variables: Variables) -> tuple[str, Json]:
    head, _, content = text.strip().partition("\n\n")
    name, filename, media_type = (
        re.search(pattern, head, re.IGNORECASE)
        for pattern in (r'\bname="?([^";\n]+)', r'filename="?([^";\n]+)', r"content-type: *(.+)")
    )
    if not name:
        raise UntranslatableError("a part of its body has no name")
    given = {"filename": filename, "contentType": media_type}
    details = {key: variables.template(match[1]) for key, match in given.items() if match}
    if file := _FILE_LINE.fullmatch(content):
        return name[1], {"file": upload(variables.flow, file[1]), **details}
    return name[1], {"value": variables.template(content), **details} if details else variables.template(content)


def _apply_tags(request: ImportedRequest, block: Block, variables: _FileVariables) -> None:
    for tag, value in block.tags:
        if tag in _OPTIONS:
            request.options[_OPTIONS[tag]] = False
        elif tag not in _DESCRIPTIVE_TAGS and not (tag == "ref" and value in variables.named_steps):
            variables.flow.note("this setting is not translated", f"@{tag} {value}")


def _add_assertion(line: Line, scripts: StepScripts, flow: ImportedFlow) -> None:
    """httpYac's `?? status == 200` is put into the words of chai, whose translation exists."""
    match = _ASSERTION.fullmatch(line.text)
    if (
        not match
        or not (match[2] in _TYPE_CHAINS or match[2] == "exists" or (match[2] in _CHAINS and match[3]))
        or "{{" in line.text
    ):
        flow.note("this assertion is not translated", line.text, f"line {line.number}")
        return
    source, _, name = match[1].partition(" ")
    subject = {
        "status": "pm.response.code",
        "duration": "pm.response.responseTime",
        "header": f"pm.response.headers.get({to_json(name.strip())})",
        "body": f"pm.response.json().{name.strip()}" if name else "pm.response.text()",
    }[source]
    is_text = source == "header" or (source == "body" and not name)
    is_typed = not is_text and re.fullmatch(r"-?[0-9.]+|true|false", match[3] or "")
    operand = match[3] if is_typed else to_json(match[3])
    chain = "ok" if match[2] == "exists" else _TYPE_CHAINS.get(match[2]) or f"{_CHAINS[match[2]]}({operand})"
    scripts.run(Script(f"pm.expect({subject}).to.{chain}", "assertion", line.number), has_response=True)
