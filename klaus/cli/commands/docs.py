"""`klaus docs`."""

from __future__ import annotations

from klaus.app.manual import INDEX, Page, find_page, search, topics
from klaus.cli.help import two_columns
from klaus.cli.options import Command, Option
from klaus.core.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.cli.console import Console
    from klaus.cli.options import Arguments

_WIDTH = 120

COMMAND = Command(
    "docs",
    "[TOPIC] [SECTION...]",
    "Prints a page of the manual or one section of it, or without a topic the list of pages. "
    "`klaus docs skill` prints an Agent Skill file.",
    [Option("-s, --search WORD", "Print the lines of the manual, or of TOPIC, that hold this word or phrase.")],
    "quickstart",
    choices=topics(),
)


def main(arguments: Arguments, console: Console) -> int:
    named = [find_page(name) for name in arguments.operands[:1]]
    section = " ".join(arguments.operands[1:])
    if arguments.search:
        hits = list(search(arguments.search, named or [Page(topic) for topic in (INDEX, *topics())]))
        if not hits:
            raise UsageError(f'"{arguments.search}" was not found in {named[0].topic if named else "the manual"}')
        console.print_pieces(f"{topic}:{number}: {line}\n" for topic, number, line in hits)
    elif section:
        console.stdout.write(named[0].section(section))
    elif named and named[0].topic != INDEX:
        console.stdout.write(named[0].text)
    else:
        console.print(f"{Page(INDEX).text}\n## Topics\n\n{_contents([Page(topic) for topic in topics()])}")
    return 0


def _contents(pages: list[Page]) -> str:
    return two_columns(((page.topic, f"{page.title}. {page.first_sentence}") for page in pages), _WIDTH)
