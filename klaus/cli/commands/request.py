"""`klaus request`."""

from __future__ import annotations

import os
import re
from contextlib import ExitStack
from typing import TYPE_CHECKING

from klaus.app.one_off import SINGLE, OneOff, file_body, form_fields, literal_body, typed_body
from klaus.app.running import PreparedRun
from klaus.cli.options import BODY_WITHOUT_OPTION, Command, Option, name_and_value, whole_number
from klaus.cli.running.ending import Interruption, exit_code, show_warnings
from klaus.cli.running.options import DETAIL, HISTORY, NETWORK, SERVICE, VARIABLES, refuse_together, shared_options
from klaus.core.errors import UsageError
from klaus.core.media import EVENT_STREAM
from klaus.core.results import ERROR, FAILED, PASSED, SKIPPED, Listener
from klaus.core.values import to_json, without_empty
from klaus.flow.config import load_config
from klaus.flow.format.request import DEFAULT_TIMEOUT_MS
from klaus.flow.project import YAML_SUFFIXES, Project
from klaus.report.answer import AnswerText
from klaus.report.text import flow_heading, step_lines

if TYPE_CHECKING:
    from klaus.cli.console import Console
    from klaus.cli.options import Arguments
    from klaus.core.results import FlowResult, StepResult
    from klaus.core.values import JsonObject

# An opening brace or bracket that starts neither a template nor an IPv6 address.
_START_OF_JSON = r"\{(?!\{)|\[(?![\da-f]*:)"

COMMAND = Command(
    "request",
    "[METHOD] URL",
    "Sends one request, and shows the status, the headers and the body with secrets masked. A URL that starts with / "
    "is relative to baseUrl. The method is GET, or POST with a body. It exits with 4 on a status of 400 or more.",
    [
        *VARIABLES,
        Option("-X, --method METHOD", "The method, where curl has it."),
        Option("-d, --body TEXT", "The body; @FILE for a file, - for stdin. JSON gets its Content-Type.", once=True),
        Option("-F, --form NAME=VALUE", "A form field; NAME=@FILE uploads. Repeatable.", name_and_value, repeats=True),
        Option("-u, --user NAME:PASSWORD", "Basic authentication."),
        Option("--bearer TOKEN", "A bearer token, such as `{{token}}` from a needed flow."),
        Option("--needs FLOW", "First run this flow, for its captures and cookies. Repeatable.", repeats=True),
        Option("--save FILE", "Write the request as a flow that asserts the status which came."),
        Option("-L, --location", "Follow redirects."),
        Option(
            "--timeout MS",
            f"Give up, or stop reading a stream, after this long. Default {DEFAULT_TIMEOUT_MS}.",
            whole_number(1),
        ),
        Option("-o, --output FILE", "Save the body in this file, as it came."),
        Option("-q, --quiet", "Print only the body."),
        Option("--json", "Print the whole step as JSON, once it is over."),
        Option("--text", "Print text, the default."),
        *DETAIL,
        *HISTORY,
        *SERVICE,
        *NETWORK,
    ],
    "request",
)


def main(arguments: Arguments, console: Console) -> int:
    refuse_together(arguments, ("body", "form"), ("user", "bearer"), ("json", "quiet"))
    with ExitStack() as temporary_files:
        return _send(_request_fields(arguments, console, temporary_files), arguments, console)


def _send(request: JsonObject, arguments: Arguments, console: Console) -> int:
    project, interruption = Project(), Interruption()
    options = shared_options(arguments, load_config(project), console.environ)
    # The headers are this request's own, and not those of the flows that it needs.
    options.headers = {}
    one_off = OneOff(request, arguments.needs, options, project)
    if arguments.save:
        _check_saving(arguments.save, one_off)
    options.flows, options.jobs = [one_off.flow()], 1
    options.marks = {**options.marks, "source": "single"}
    options.reads_any_stream = True
    prepared = PreparedRun(options, project, interruption)
    show_warnings(prepared.warnings, console)
    printer = _Printer(arguments, console, unmasked=options.keep_unmasked)
    listeners: list[Listener] = [printer]
    if arguments.verbose:
        from klaus.report.verbose import VerboseOutput

        listeners.insert(0, VerboseOutput(console.stderr.write, prepared.network_of))
    with interruption:
        result = prepared.execute(listeners, console.warn)
    if arguments.save and printer.status:
        variables = one_off.save(arguments.save, printer.status, printer.stream)
        console.error(f"wrote {arguments.save}" + (f"; to run it, set {', '.join(variables)}" if variables else ""))
    return exit_code(result, interruption.signal_number)


def _check_saving(file: str, one_off: OneOff) -> None:
    if os.path.lexists(file):
        raise UsageError(f"--save: {file} exists already")
    if not file.endswith(YAML_SUFFIXES):
        raise UsageError("--save: a flow's file ends in .yaml; to save the body, use --output")
    if one_off.is_socket:
        raise UsageError("--save takes an HTTP request; `klaus docs streams` shows a WebSocket step")


def _request_fields(arguments: Arguments, console: Console, temporary_files: ExitStack) -> JsonObject:
    if not (arguments.operands and arguments.operands[-1]):
        raise UsageError(f"missing URL; usage: {COMMAND.usage}")
    if any(re.match(_START_OF_JSON, each) for each in arguments.operands):
        raise UsageError(BODY_WITHOUT_OPTION)
    *methods, url = filter(None, [arguments.method, *arguments.operands])
    if len(methods) > 1 or not re.fullmatch(r"[A-Za-z-]*", method := "".join(methods)):
        raise UsageError(f"expected one method, and then the URL; usage: {COMMAND.usage}")
    body, media_type = _body(arguments, console, temporary_files)
    headers = _headers(arguments.header)
    if media_type and "content-type" not in map(str.lower, headers):
        headers["Content-Type"] = media_type
    optional = {
        "headers": headers,
        "auth": _auth(arguments),
        "followRedirects": arguments.location,
        "timeoutMs": arguments.timeout,
        "saveTo": arguments.output,
    }
    usual_method = "POST" if body else "GET"
    return {"method": method.upper() or usual_method, "url": url, **without_empty(optional), **body}


def _headers(pairs: list[tuple[str, str]]) -> dict[str, str | None]:
    """As with curl, a name with no value takes that header away."""
    values: dict[str, list[str]] = {}
    spellings: dict[str, str] = {}
    for name, value in pairs:
        values.setdefault(spellings.setdefault(name.lower(), name), []).append(value)
    return {name: ("; " if name.lower() == "cookie" else ", ").join(each) or None for name, each in values.items()}


def _auth(arguments: Arguments) -> JsonObject:
    if not arguments.user:
        return {"bearer": arguments.bearer} if arguments.bearer else {}
    username, colon, password = arguments.user.partition(":")
    if not colon:
        raise UsageError("--user: expected NAME:PASSWORD")
    return {"basic": {"username": username, "password": password}}


def _body(arguments: Arguments, console: Console, temporary_files: ExitStack) -> tuple[JsonObject, str | None]:
    text = arguments.body
    if text is None:
        return form_fields(arguments.form) if arguments.form else {}, None
    if text not in ("-", "@-"):
        return file_body(text[1:]) if text.startswith("@") else typed_body(text)
    data = console.read_input()
    fields, media_type = literal_body(data, len(data))
    if fields:
        return fields, media_type
    if arguments.save:
        raise UsageError("--save cannot keep a binary body from stdin; give it as --body @FILE")
    from tempfile import TemporaryDirectory

    file = os.path.join(temporary_files.enter_context(TemporaryDirectory()), "stdin")
    with open(file, "wb") as stream:
        stream.write(data)
    return {"bodyFile": file}, None


class _Printer(Listener):
    """The answer goes to stdout. Errors, hints and the failures of needed flows go to stderr."""

    def __init__(self, arguments: Arguments, console: Console, *, unmasked: bool) -> None:
        self._console = console
        self._unmasked = unmasked
        self._is_json = arguments.json
        self._timeout_ms = arguments.timeout or DEFAULT_TIMEOUT_MS
        self._has_head = not arguments.quiet
        self._text = AnswerText(colour=console.colour, indents=console.stdout.is_terminal)
        self.follows_streams = not arguments.json
        self.status: int | None = None
        # The key with which a flow would read the answer, if it was a stream.
        self.stream: str | None = None

    def stream_item(self, flow: FlowResult, step_name: str, item: JsonObject) -> None:
        if flow.name != SINGLE:
            return
        if item["kind"] != "open":
            self._console.stdout.write(self._text.item(item))
        elif self._has_head:
            self._console.stdout.write(self._text.head(item, item["atMs"]))

    def step_finished(self, flow: FlowResult, step: StepResult) -> None:
        console = self._console
        if flow.name != SINGLE:
            if step.status in (FAILED, ERROR) and step.name != "interrupted":
                lines = step_lines(flow, step, colour=False, unmasked=False)
                console.stderr.write(f"{flow_heading(flow)}\n{lines}")
            return
        whole = step.to_object(unmasked=self._unmasked)
        response, self.status = whole.get("response"), step.http_status
        if response and "events" in whole:
            self.stream = "sse" if EVENT_STREAM in response["headers"].get("content-type", "") else "lines"
        if self._is_json:
            console.print(to_json(whole))
        elif response and not step.timeline:
            head = self._text.head(response, step.duration_ms) if self._has_head else ""
            console.stdout.write(head + self._text.body(response))
        if step.timeline and step.status == PASSED and step.duration_ms >= self._timeout_ms:
            console.error(f"stopped reading after {self._timeout_ms}ms; --timeout sets that")
        if step.status == SKIPPED:
            console.error("the request was not sent")
        elif "error" in whole:
            console.error(whole["error"])
        for hint in whole.get("hints", ()):
            console.error(f"hint: {hint}")
