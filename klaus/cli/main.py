"""Finds the command, runs it, and turns what it raises into a message and an exit code."""

from __future__ import annotations

import gc
import os
import sys

from klaus import __version__
from klaus.cli.console import Console
from klaus.cli.options import parse_arguments
from klaus.core.errors import LoadError, UsageError, did_you_mean
from klaus.core.values import MAX_DEPTH, to_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Each is a module of klaus.cli.commands with `COMMAND` and `main(arguments, console) -> int`, imported when needed.
COMMANDS = {
    "run": ("run", "Run flows."),
    "request": ("request", "Send one request and show the answer."),
    "report": ("report", "Merge the results of shards into one verdict and any report."),
    "load": ("load", "Run flows under load, and measure each step."),
    "fuzz": ("fuzz", "Find an API's bugs from its OpenAPI document."),
    "validate": ("validate", "Check flows without running them."),
    "init": ("init", "Write an example flow, an environment and a guide for agents."),
    "generate": ("generate", "Write a flow for each operation of an OpenAPI document."),
    "import": ("importing", "Turn a Postman collection, a HAR or .http file, or a curl command into flows."),
    "history": ("history", "List, show, follow or prune what has run."),
    "ui": ("ui", "Open the web UI."),
    "mock": ("mock", "Serve a cassette or an OpenAPI document's examples."),
    "schema": ("schema", "Print the JSON Schema of flows, the config or run --json."),
    "docs": ("docs", "Print the manual."),
    "completion": ("completion", "Print the completion script for bash, zsh or fish."),
}
# What other tools call our commands.
_OTHER_TOOLS = {
    **dict.fromkeys(("test", "exec"), "run"),
    **dict.fromkeys(("check", "lint"), "validate"),
    **dict.fromkeys(("send", "curl", "http", "get", "post", "put", "patch", "delete"), "request"),
    "merge": "report",
}
EXIT_USAGE, EXIT_DEFINITION, EXIT_INTERRUPTED = 1, 2, 130


def main(argv: list[str] | None = None) -> int:
    # klaus makes many containers and few cycles, so frequent collections would only cost time.
    if hasattr(gc, "set_threshold"):  # PyPy has another collector.
        gc.set_threshold(1_000_000)
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 12 * MAX_DEPTH))
    console = Console()
    try:
        return _dispatch(sys.argv[1:] if argv is None else argv, console)
    except (UsageError, LoadError, OSError) as error:
        return report_error(error, console)
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except MemoryError:
        console.error("ran out of memory; `klaus docs limits` says what large inputs need")
        return EXIT_USAGE
    except Exception as error:
        console.error(_internal_error(error))
        return EXIT_USAGE


def report_error(error: UsageError | LoadError | OSError, console: Console) -> int:
    if isinstance(error, LoadError):
        from klaus.report.problems import describe

        console.stderr.write("".join(describe(problem, "parse error") for problem in error.problems))
        return EXIT_DEFINITION
    if isinstance(error, OSError) and error.filename:
        console.error(f"{error.filename}: {error.strerror}")
    else:
        console.error(str(error))
    return EXIT_USAGE


def _internal_error(error: Exception) -> str:
    """The exception's own text is left out, as it could quote a secret."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    place = f" in {trace.tb_frame.f_globals.get('__name__')}, line {trace.tb_lineno}" if trace else ""
    return f"internal error: {type(error).__name__}{place} (klaus {__version__}); please report it"


def command_module(name: str) -> Any:
    module = f"klaus.cli.commands.{COMMANDS[name][0]}"
    __import__(module)
    return sys.modules[module]


def _dispatch(words: list[str], console: Console) -> int:
    if words[:1] == ["help"]:
        words = [*words[1:2], "--help"]
    if not words or words[0] not in COMMANDS:
        return _without_command(words, console)
    module = command_module(words[0])
    arguments = parse_arguments(module.COMMAND, words[1:])
    if arguments is None:
        from klaus.cli.help import command_help

        console.print(command_help(module.COMMAND))
        return 0
    code: int = module.main(arguments, console)
    if console.stdout.failure:
        console.error(f"failed to write to stdout: {console.stdout.failure.strerror}")
        return code or EXIT_USAGE
    return code


def _without_command(words: list[str], console: Console) -> int:
    from klaus.cli.help import overview

    if not words:
        console.stderr.write(overview(COMMANDS) + "\n")
        return EXIT_USAGE
    if words[0] in ("-h", "--help"):
        console.print(overview(COMMANDS))
    elif {"-V", "--version"}.intersection(words) and "--json" in words:
        from klaus.core.resources import vendored

        console.print(to_json({"version": __version__, "python": sys.version.split()[0], "vendored": vendored()}))
    elif words[0] in ("-V", "--version"):
        console.print(__version__)
    else:
        raise UsageError(f'unknown command "{words[0]}"{_advice(words[0])}')
    return 0


def _advice(word: str) -> str:
    if word.lower() in _OTHER_TOOLS:
        return f'; did you mean "{_OTHER_TOOLS[word.lower()]}"?'
    if "://" in word:
        return '; did you mean "request"?'
    if word.lower().endswith((".yaml", ".yml")) or os.path.isdir(word):
        return f"; to run it: klaus run {word}"
    return did_you_mean(word, COMMANDS) or " (see: klaus --help)"
