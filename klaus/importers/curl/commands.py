"""A text with curl commands as a flow, or one command as a request."""

from __future__ import annotations

import re
from itertools import zip_longest
from typing import TYPE_CHECKING

from klaus.core.errors import UsageError
from klaus.importers.blocks import plain_block, request_block
from klaus.importers.browser import name_for, share_origins, without_browser_headers
from klaus.importers.curl.options import Options, parse_options
from klaus.importers.curl.requests import ASKED_PASSWORD, translate_request
from klaus.importers.curl.shell import ShellCommand, UnclosedQuoteError, split_commands
from klaus.importers.model import NO_TIMEOUT, ImportedFlow, UntranslatableError, variables_in
from klaus.importers.requests import ImportedRequest
from klaus.importers.secrets import ExtractedSecrets
from klaus.yaml.source import normalise

if TYPE_CHECKING:
    from klaus.core.values import JsonObject

_PROGRAM = re.compile(r"(?:.*[/\\])?curl(?:\.exe)?", re.IGNORECASE)


def import_curl(text: str, name: str, secrets: ExtractedSecrets) -> ImportedFlow:
    flow = ImportedFlow(name, defaults={**NO_TIMEOUT}, goes_on_after_failure="&&" not in text)
    for command in split_commands(text):
        if _is_curl(command):
            _add_command(flow, command, secrets)
        else:
            flow.note("only curl commands are translated", _described(command.words, secrets), f"line {command.line}")
    flow.name = name or next((step.name for step in flow.steps), "curl")
    share_origins(flow)
    return flow


def curl_request(text: str) -> tuple[JsonObject, list[str]]:
    """One command as a `request` block, with its body and credentials as typed, and what was not translated."""
    flow = ImportedFlow("curl", is_from_this_machine=True)
    try:
        commands = list(filter(_is_curl, split_commands(normalise(text))))
        options = parse_options(commands[0].words[1:]) if len(commands) == 1 else []
        targets = _targets(options)
        if len(commands) != 1 or len(targets) != 1:
            raise UsageError("expected one curl command with one URL")
        block = plain_block(_request(commands[0], targets[0], options, flow), flow)
    except (UnclosedQuoteError, UntranslatableError) as error:
        raise UsageError(f"the curl command cannot be used: {error}") from None
    return block, [note.reason for note in flow.notes]


def _is_curl(command: ShellCommand) -> bool:
    return bool(_PROGRAM.fullmatch(command.words[0]))


def _described(words: list[str], secrets: ExtractedSecrets) -> str:
    assignments = (word.partition("=") for word in words)
    return " ".join(name + sign + secrets.hide_if_named(name, value) for name, sign, value in assignments)


def _add_command(flow: ImportedFlow, command: ShellCommand, secrets: ExtractedSecrets) -> None:
    place = secrets.place = f"line {command.line}"
    for name in (name for word in command.words for name in variables_in(word)):
        secrets.origins.setdefault(name.removeprefix("env."), f"read by {place}")
    try:
        options = parse_options(command.words[1:])
    except UntranslatableError as error:
        flow.add_step("curl", place).abandon(str(error))
        return
    for target in _targets(options):
        step = flow.add_step("curl", place)
        try:
            request = _request(command, target, options, flow)
            step.request = request_block(request, flow, secrets)
        except UntranslatableError as error:
            step.abandon(str(error))
            continue
        step.name = name_for(step.request)
        if ASKED_PASSWORD in str(request.auth):
            secrets.origins.setdefault("PASSWORD", f"what curl asks for in {place}")
        if not {"fail", "fail-with-body"}.isdisjoint(dict(options)):
            step.asserts = {"status": ["2xx", "3xx"]}


def _targets(options: Options) -> list[tuple[str, str | None]]:
    """Each URL, with the file that is uploaded to it: curl pairs them in their order."""
    urls = [value for name, value in options if name == "url"] or [""]
    files = [value for name, value in options if name == "upload-file"]
    return list(zip_longest(urls, files[: len(urls)]))


def _request(
    command: ShellCommand, target: tuple[str, str | None], options: Options, flow: ImportedFlow
) -> ImportedRequest:
    for ignored in command.ignored:
        flow.note("what the shell does here is not translated", ignored)
    return without_browser_headers(translate_request(*target, options, flow), flow)
