"""What `--help` prints."""

from __future__ import annotations

import textwrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from klaus.cli.options import Command

_WIDTH = 100
_EXIT_CODES = "Exit codes: 0 passed, 1 bad usage, 2 bad definition file, 3 runtime error, 4 assertion failed"


def two_columns(rows: Iterable[tuple[str, str]], width: int) -> str:
    listed = list(rows)
    indent = max(len(name) for name, _ in listed) + 4
    return "\n".join(
        textwrap.fill(
            text,
            width,
            initial_indent=f"  {name}".ljust(indent),
            subsequent_indent=" " * indent,
            break_on_hyphens=False,
        )
        for name, text in listed
    )


def _table(rows: Iterable[tuple[str, str]]) -> str:
    return two_columns(((name, text.replace("`", "")) for name, text in rows), _WIDTH)


def _footer(topic: str) -> str:
    docs = f"klaus docs {topic}" if topic else "klaus docs"
    return f"Docs: `{docs}` prints the manual, offline. `klaus init` writes a starting point.\n{_EXIT_CODES}"


def overview(commands: Mapping[str, tuple[str, str]]) -> str:
    listed = _table((name, summary) for name, (_, summary) in commands.items())
    own = _table(
        [
            ("-h, --help", "Show this, or after a command its options."),
            ("-V, --version", "Show the version; with --json also what is vendored."),
        ]
    )
    intro = "klaus runs API tests that are written as YAML flows: HTTP, GraphQL, SSE and WebSocket."
    return f"Usage: klaus COMMAND [options]\n\n{intro}\n\nCommands:\n{listed}\n\nOptions:\n{own}\n\n{_footer('')}"


def command_help(command: Command) -> str:
    options = _table([*((option.usage, option.summary) for option in command.options), ("-h, --help", "Show this.")])
    description = "\n".join(textwrap.fill(line, _WIDTH) for line in command.description.splitlines())
    return f"Usage: {command.usage}\n\n{description}\n\nOptions:\n{options}\n\n{_footer(command.topic)}"
