"""The options of `klaus run`, and how they combine with klaus.config.yaml."""

from __future__ import annotations

import os

from klaus.app.options import RunOptions
from klaus.cli.options import Option, comma_list, whole_number
from klaus.core.errors import UsageError
from klaus.core.values import parse_number
from klaus.flow.config import MAX_JOBS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from klaus.cli.options import Arguments
    from klaus.core.values import Json
    from klaus.flow.config import Config


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise ValueError("NAME=VALUE")
    return name, value


def _shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count)):
        raise ValueError(f'I/N with I from 1 to N, such as 2/4, not "{text}"')
    return int(index), int(count)


def _percentage(text: str) -> float:
    if not (text.rstrip("%").replace(".", "", 1).isdecimal() and float(text.rstrip("%")) <= 100):
        raise ValueError(f'a percentage from 0 to 100, not "{text}"')
    number = parse_number(text.rstrip("%"))
    return number if isinstance(number, int) else float(number)


OPTIONS = [
    Option("-e, --env NAME", "Use environments/NAME.yaml, whatever the flow's `env` says."),
    Option("--env-file PATH", "Use this environment file instead of a named one."),
    Option("--var NAME=VALUE", "Set a variable, over the environment's. Repeatable.", _variable, repeats=True),
    Option("--data PATH", "Run every flow once per row of a JSON, YAML, CSV or TSV file."),
    Option("--tags LIST", "Only flows with one of these tags.", comma_list("tag"), repeats=True),
    Option("--exclude-tags LIST", "No flows with one of these tags.", comma_list("tag"), repeats=True),
    Option("--jobs N", f"Run this many flows or rows at once, 1 to {MAX_JOBS}. Default 1.", whole_number(1, MAX_JOBS)),
    Option("--shard I/N", "Run only the I-th of N even shares, for a CI matrix.", _shard),
    Option("--bail", "Start no more flows after one fails."),
    Option("--watch", "Run again whenever an input file changes."),
    Option("--wait-for URL", "First wait until this URL answers below 500. It may hold templates."),
    Option("--wait-timeout MS", "How long to wait for it. Default 60000.", whole_number(1)),
    Option("--allow-protected", "Run although the environment is `$protected`."),
    Option("--json", "Print JSON, the default unless stdout is a terminal."),
    Option("--text", "Print text, the default on a terminal."),
    Option("--verbose", "Show each exchange on stderr, masked, with timings and a curl command."),
    Option("--no-mask", "Show secrets on stdout. Everything else stays masked."),
    Option("--report LIST", "Write reports: junit, tap, html, github.", comma_list("report format"), repeats=True),
    Option("--report-file PATH", "Where a report goes; once per format, in their order.", repeats=True),
    Option("--label NAME", "Name this piece of work in history. Default: the variable KLAUS_LABEL."),
    Option("--no-history", "Write no history."),
    Option("--record DIR", "Save every exchange, without secrets, in DIR/cassette.jsonl."),
    Option("--replay DIR", "Answer from that cassette, and send nothing."),
    Option("--openapi SPEC", "Check every exchange against this OpenAPI document, and report coverage."),
    Option("--min-coverage N", "Fail unless this percentage of its operations was called.", _percentage),
    Option("--cacert PATH", "Trust the certificates in this PEM file."),
    Option("--cert PATH", "Send this client certificate."),
    Option("--key PATH", "The client certificate's private key."),
    Option("-k, --insecure", "Do not verify the server's certificate."),
    Option("--proxy URL", "Send everything through this HTTP proxy."),
    Option("--noproxy LIST", "Hosts to reach without a proxy; `*` for all."),
    Option("--unix-socket PATH", "Connect to this socket instead of the URL's host."),
    Option("--resolve HOST:PORT:ADDRESS", "Use this address instead of DNS. Repeatable.", repeats=True),
    Option("--allow-host HOST", "Refuse a URL on any other host. Repeatable.", comma_list("host"), repeats=True),
]
_CONFLICTS = (("json", "text"), ("env", "env_file"), ("record", "replay"))
_NETWORK_FLAGS = {"cacert": "ca", "noproxy": "no_proxy"} | {
    name: name for name in ("cert", "key", "insecure", "proxy", "unix_socket", "resolve")
}


def run_options(arguments: Arguments, config: Config, environ: Mapping[str, str]) -> RunOptions:
    defaults = config.run
    options = RunOptions(environ)
    options.paths, options.other_inputs = arguments.operands, [config.file] if config.file else []
    options.env, options.env_file = arguments.env or defaults.get("env"), arguments.env_file
    options.variables, options.data = dict(arguments.var), arguments.data
    options.tags, options.exclude_tags = _joined(arguments.tags), _joined(arguments.exclude_tags)
    # A recording is made one flow at a time, whatever the config says.
    options.jobs = arguments.jobs or (1 if arguments.record else defaults.get("jobs", 1))
    options.shard, options.bail = arguments.shard or options.shard, arguments.bail
    options.allow_protected = arguments.allow_protected
    options.history = not arguments.no_history and defaults.get("history", True)
    options.marks = {"label": arguments.label or environ.get("KLAUS_LABEL")}
    options.record, options.replay = arguments.record, arguments.replay
    options.openapi = arguments.openapi or _beside(config, defaults.get("openapi"))
    options.min_coverage = defaults.get("minCoverage") if arguments.min_coverage is None else arguments.min_coverage
    options.wait_for, options.wait_timeout_ms = arguments.wait_for, arguments.wait_timeout or options.wait_timeout_ms
    options.keep_unmasked = arguments.no_mask or not defaults.get("mask", True)
    options.keep_exchanges = arguments.verbose
    options.network = {name: value for flag, name in _NETWORK_FLAGS.items() if (value := getattr(arguments, flag))}
    if arguments.allow_host:
        options.network["allow_hosts"] = _joined(arguments.allow_host)
    _check(arguments, options)
    return options


def report_choices(arguments: Arguments, config: Config) -> tuple[list[str], list[str]]:
    """The formats, and the files for them."""
    configured = [name.strip() for names in _as_list(config.run.get("report")) for name in names.split(",")]
    formats = _joined(arguments.report) or configured
    if arguments.report_file and not formats:
        raise UsageError("--report-file needs --report")
    files = arguments.report_file or (_as_list(config.run.get("reportFile")) if formats else [])
    if files and not arguments.report_file and len(files) != len(formats):
        raise UsageError(f"the reportFile of {config.file} does not fit --report; give a --report-file for each format")
    return formats, files


def _check(arguments: Arguments, options: RunOptions) -> None:
    for pair in _CONFLICTS:
        if all(getattr(arguments, name) for name in pair):
            raise UsageError("--{} and --{} cannot be combined".format(*pair).replace("_", "-"))
    if options.record and options.jobs > 1:
        raise UsageError("--record cannot be combined with --jobs above 1")
    if options.min_coverage is not None and not options.openapi:
        raise UsageError("--min-coverage needs --openapi")
    if arguments.wait_timeout and not arguments.wait_for:
        raise UsageError("--wait-timeout needs --wait-for")


def _joined(lists: list[list[str]]) -> list[str]:
    return [item for items in lists for item in items]


def _as_list(value: Json) -> list[str]:
    return [value] if isinstance(value, str) else value or []


def _beside(config: Config, source: str | None) -> str | None:
    return source if not source or "://" in source else os.path.join(os.path.dirname(config.file or ""), source)
