"""The options of the commands that send requests, in groups, and how they combine with klaus.config.yaml."""

from __future__ import annotations

from klaus.app.options import RunOptions, is_remote
from klaus.cli.options import Arguments, Option, comma_list, name_and_value, percentage, whole_number
from klaus.core.errors import LoadError, Problem, UsageError
from klaus.flow.config import MAX_JOBS
from klaus.report.formats import REPORT_FORMATS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from klaus.app.options import NetworkFlags
    from klaus.flow.config import Config
    from klaus.flow.project import Project


def _shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count)):
        raise ValueError(f'I/N with I from 1 to N, such as 2/4, not "{text}"')
    return int(index), int(count)


def _header(text: str) -> tuple[str, str]:
    """The message never quotes the text, which may be a credential."""
    name, colon, value = text.partition(":")
    if not (colon and name and all(each.isascii() and (each.isalnum() or each in "!#$%&'*+-.^_`|~") for each in name)):
        raise ValueError("'NAME: VALUE', such as 'Accept: text/csv'")
    return name, value.strip()


VARIABLES = [
    Option("-e, --env NAME", "Use environments/NAME.yaml, whatever the flow's `env` says."),
    Option("--env-file PATH", "Use this environment file instead of a named one."),
    Option("--var NAME=VALUE", "Set a variable, over the environment's. Repeatable.", name_and_value, repeats=True),
    Option("--dotenv PATH", "Read `{{env.NAME}}` from this .env file too; the process wins. Repeatable.", repeats=True),
    Option("-H, --header HEADER", "A header, as `NAME: VALUE`; a flow's own wins. Repeatable.", _header, repeats=True),
    Option("--allow-protected", "Run although the environment is `$protected`."),
]
DATA = Option("--data PATH", "Run every flow once per row of a JSON, YAML, CSV or TSV file.", once=True)
TAGS = [
    Option("--tags LIST", "Only flows with one of these tags.", comma_list("tag"), repeats=True),
    Option("--exclude-tags LIST", "No flows with one of these tags.", comma_list("tag"), repeats=True),
]
JOBS = Option("--jobs N", f"Run this many at once, 1 to {MAX_JOBS}. Default 1.", whole_number(1, MAX_JOBS))
SERVICE = [
    Option("--start COMMAND", "Start the service with this shell command, wait for it, and end it after.", once=True),
    Option("--wait-for URL", "First wait until this URL answers below 500. With --start: baseUrl, unless set."),
    Option("--wait-timeout MS", "How long to wait for it. Default 60000.", whole_number(1)),
]
OUTPUT = [
    Option("--json", "Print JSON, the default unless stdout is a terminal."),
    Option("--text", "Print text, the default on a terminal."),
]
QUIET = Option("-q, --quiet", "Print only the summary and the failures, grouped by cause.")
DETAIL = [
    Option("--verbose", "Show each exchange on stderr, masked, with timings and a curl command."),
    Option("--no-mask", "Show secrets on stdout. Everything else stays masked."),
]
REPORTS = [
    Option(
        "--report LIST",
        f"Write reports: {', '.join(REPORT_FORMATS)}.",
        comma_list("report format"),
        repeats=True,
        choices=list(REPORT_FORMATS),
    ),
    Option("--report-file PATH", "Where a report goes; once per format, in their order.", repeats=True),
]
HISTORY = [
    Option("--label NAME", "Name this piece of work in history. Default: the variable KLAUS_LABEL."),
    Option("--no-history", "Write no history."),
]
BASELINE = [
    Option("--baseline FILE", "Accept the breaches and findings that this file lists."),
    Option("--update-baseline", "Rewrite that file to accept what this run meets."),
]
MIN_COVERAGE = Option("--min-coverage N", "Fail unless this percentage of the operations was covered.", percentage)
NETWORK = [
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
_SHARED = [*VARIABLES, DATA, *TAGS, JOBS, *SERVICE, *OUTPUT, *DETAIL, *HISTORY, *BASELINE, *NETWORK]

OPTIONS = [
    *VARIABLES,
    DATA,
    *TAGS,
    JOBS,
    Option("--shard I/N", "Run only the I-th of N even shares, for a CI matrix.", _shard),
    Option("--failed", "Only the flows and rows that did not pass when they last ran. FILE is then optional."),
    Option("--until STEP", "Stop a flow after this step, and still clean up.", once=True),
    Option("--bail", "Start no more flows after one fails."),
    Option("--watch", "Run again whenever an input file changes."),
    *SERVICE,
    *OUTPUT,
    QUIET,
    *DETAIL,
    *REPORTS,
    *HISTORY,
    Option("--update-snapshots", "Write the snapshots that are missing or differ, in place of failing."),
    Option("--record DIR", "Save every exchange, without secrets, in DIR/cassette.jsonl."),
    Option("--replay DIR", "Answer from that cassette, and send nothing."),
    Option("--openapi SPEC", "Check every exchange against this OpenAPI document, and report coverage."),
    MIN_COVERAGE,
    *BASELINE,
    *NETWORK,
]
# These choose flows or shape the output. Any other option may change what is sent, where it goes or how it is judged.
_UI_CAN_DO_WITHOUT = {
    *("env", "data", "tags", "exclude_tags", "jobs", "shard", "failed", "bail", "watch", "min_coverage"),
    *("json", "text", "quiet", "verbose", "no_mask", "report", "report_file", "label"),
}


def shared_options(given: Arguments, config: Config, environ: Mapping[str, str]) -> RunOptions:
    """Reads the groups above. Those that a command does not declare count as not given."""
    arguments = Arguments(**{**{option.name: option.absent for option in _SHARED}, **vars(given)})
    refuse_together(arguments, ("json", "text"), ("env", "env_file"))
    if arguments.wait_timeout and not (arguments.wait_for or arguments.start):
        raise UsageError("--wait-timeout needs --wait-for or --start")
    defaults = config.run
    options = RunOptions(environ)
    options.other_inputs = [config.file] if config.file else []
    options.env = arguments.env or defaults.get("env")
    options.env_file = arguments.env_file
    options.variables = dict(arguments.var)
    options.dotenv = arguments.dotenv or ([config.dotenv] if config.dotenv else [])
    options.headers = dict(arguments.header)
    options.allow_protected = arguments.allow_protected
    options.data = arguments.data
    options.tags = joined(arguments.tags)
    options.exclude_tags = joined(arguments.exclude_tags)
    options.jobs = arguments.jobs or defaults.get("jobs", 1)
    options.start = arguments.start
    options.wait_for = arguments.wait_for
    options.wait_timeout_ms = arguments.wait_timeout or options.wait_timeout_ms
    options.keep_unmasked = arguments.no_mask or not defaults.get("mask", True)
    options.keep_exchanges = arguments.verbose
    options.history = not arguments.no_history and defaults.get("history", True)
    options.marks = {"label": arguments.label or environ.get("KLAUS_LABEL")}
    options.baseline = arguments.baseline or config.path("baseline")
    options.update_baseline = arguments.update_baseline
    if options.update_baseline and not options.baseline:
        raise UsageError("--update-baseline needs --baseline FILE")
    options.network = _network_flags(arguments)
    return options


def run_options(arguments: Arguments, config: Config, environ: Mapping[str, str]) -> RunOptions:
    """For `klaus run`."""
    refuse_together(arguments, ("record", "replay"), ("start", "replay"))
    options = shared_options(arguments, config, environ)
    options.paths = arguments.operands
    options.shard = arguments.shard or options.shard
    options.bail = arguments.bail
    options.until = arguments.until
    options.update_snapshots = arguments.update_snapshots
    options.record = arguments.record
    options.replay = arguments.replay
    options.openapi = arguments.openapi or _configured_document(config)
    options.min_coverage = min_coverage(arguments, config)
    if not options.openapi and options.min_coverage is not None:
        raise UsageError("--min-coverage needs --openapi")
    if not options.openapi and (arguments.baseline or arguments.update_baseline):
        raise UsageError("a baseline needs --openapi")
    if options.record:
        # A recording is made one flow at a time, whatever the config says.
        if (arguments.jobs or 1) > 1:
            raise UsageError("--record cannot be combined with --jobs above 1")
        options.jobs = 1
    given = {option.name for option in OPTIONS if getattr(arguments, option.name)}
    options.about = {"chosenEnv": options.env, "repeatable": given <= _UI_CAN_DO_WITHOUT}
    return options


def min_coverage(arguments: Arguments, config: Config) -> float | None:
    least: float | None = arguments.min_coverage
    return config.run.get("minCoverage") if least is None else least


def report_choices(arguments: Arguments, config: Config, project: Project) -> tuple[list[str], list[str]]:
    """The formats, and the files for them."""
    configured = [name.strip() for names in _as_list(config.run.get("report")) for name in names.split(",")]
    formats = joined(arguments.report) or configured
    if arguments.report_file and not formats:
        raise UsageError("--report-file needs --report")
    if arguments.report_file or not formats:
        return formats, arguments.report_file
    files = _as_list(config.run.get("reportFile"))
    if files and len(files) != len(formats):
        raise UsageError(f"the reportFile of {config.file} does not fit --report; give a --report-file for each format")
    from klaus.core.files import is_inside

    # A config comes with a checkout, and must not be able to overwrite the user's other files, also through a link.
    default_files = [REPORT_FORMATS[name].default_file for name in configured if name in REPORT_FORMATS]
    for file in files or default_files:
        if not is_inside(file, project.root):
            fault = f'the report file "{file}" lies outside the project'
            raise LoadError(Problem(config.file or "", fault, hint="only --report-file can name such a place"))
    return formats, files


def refuse_together(arguments: Arguments, *pairs: tuple[str, str]) -> None:
    for first, second in pairs:
        if getattr(arguments, first) and getattr(arguments, second):
            raise UsageError(f"--{first} and --{second} cannot be combined".replace("_", "-"))


def _network_flags(arguments: Arguments) -> NetworkFlags:
    return {
        "ca": arguments.cacert,
        "cert": arguments.cert,
        "key": arguments.key,
        "insecure": arguments.insecure,
        "proxy": arguments.proxy,
        "no_proxy": arguments.noproxy,
        "unix_socket": arguments.unix_socket,
        "resolve": arguments.resolve,
        "allow_hosts": joined(arguments.allow_host),
    }


def joined(lists: list[list[str]]) -> list[str]:
    """The items of a `comma_list` option that may be repeated."""
    return [item for items in lists for item in items]


def _as_list(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else value or []


def _configured_document(config: Config) -> str | None:
    source: str = config.run.get("openapi", "")
    return source if is_remote(source) else config.path("openapi")
