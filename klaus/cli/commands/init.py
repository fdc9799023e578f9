"""`klaus init`."""

from __future__ import annotations

from klaus.app.scaffold import SCHEMA_NAME
from klaus.app.starter import ENVIRONMENT_FILE, EXAMPLE_FILE, write_starter
from klaus.cli.options import Command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.cli.console import Console
    from klaus.cli.options import Arguments

COMMAND = Command(
    "init",
    "",
    f"Writes {EXAMPLE_FILE}, {ENVIRONMENT_FILE} and AGENTS.md, each unless it exists. "
    f"It always renews .klaus/{SCHEMA_NAME}, which gives editors completion.",
    [],
    "quickstart",
)


def main(arguments: Arguments, console: Console) -> int:
    is_anything_new = False
    for path, created in write_starter():
        console.print(f"created: {path}" if created else f"skipped (already exists): {path}")
        is_anything_new |= created
    if is_anything_new:
        console.print(f"\nSet baseUrl in {ENVIRONMENT_FILE} to your API, then: klaus run {EXAMPLE_FILE} -e local")
    return 0
