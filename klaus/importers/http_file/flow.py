"""A .http file as one flow."""

from __future__ import annotations

import re

from klaus.core.values import to_json
from klaus.importers.blocks import request_block
from klaus.importers.browser import name_for
from klaus.importers.http_file.requests import translate_request
from klaus.importers.http_file.syntax import Block, Line, parse_http_file
from klaus.importers.http_file.variables import FileVariables
from klaus.importers.model import NO_TIMEOUT, ImportedFlow, UntranslatableError
from klaus.importers.scripts.script import Script
from klaus.importers.scripts.statements import StepScripts
from klaus.importers.secrets import ExtractedSecrets
from klaus.importers.variables import Surroundings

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


def import_http_file(text: str, name: str, secrets: ExtractedSecrets, around: Surroundings) -> ImportedFlow:
    flow = ImportedFlow(name, cookies=True, defaults={"followRedirects": True, **NO_TIMEOUT})
    variables = FileVariables(flow, secrets, around)
    blocks = parse_http_file(text)
    for block in reversed(blocks):
        variables.define_all([*block.variables, *block.later_variables])
    for block in blocks:
        variables.define_all(block.variables)
        if block.url:
            _add_step(block, variables)
        for line in _left_over(block):
            flow.note("this is not translated", line.text, f"line {line.number}")
        variables.define_all(block.later_variables)
    variables.finish()
    return flow


def _left_over(block: Block) -> list[Line]:
    if block.url:
        return block.unread
    tags = [Line(block.line, f"@{tag} {value}") for tag, value in block.tags]
    return [*block.unread, *block.before, *block.after, *block.assertions, *tags]


def _add_step(block: Block, variables: FileVariables) -> None:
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
        step.request = request_block(translate_request(block, variables), flow, variables.secrets)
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
