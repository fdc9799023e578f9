"""`klaus completion`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from klaus.cli.completion import SHELLS
from klaus.cli.main import COMMANDS, command_module
from klaus.cli.options import Command
from klaus.core.errors import UsageError

if TYPE_CHECKING:
    from klaus.cli.console import Console
    from klaus.cli.options import Arguments

COMMAND = Command(
    "completion",
    "SHELL",
    "Prints the script that completes klaus's commands and options in bash, zsh or fish. Load it at start-up with "
    "`source <(klaus completion bash)`, the same with zsh, or `klaus completion fish | source`.",
    [],
    "quickstart",
    choices=list(SHELLS),
)


def main(arguments: Arguments, console: Console) -> int:
    [shell] = arguments.operands
    if shell not in SHELLS:
        raise UsageError(f'unknown shell "{shell}" (known: {", ".join(SHELLS)})')
    commands = [command_module(name).COMMAND for name in COMMANDS]
    summaries = {name: summary for name, (_, summary) in COMMANDS.items()}
    console.print("\n".join(SHELLS[shell](commands, summaries)))
    return 0
