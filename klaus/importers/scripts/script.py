"""A parsed script, and the place of its statements in the imported file."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Sequence

from klaus.importers.scripts.syntax import Parser, SyntaxNode
from klaus.importers.scripts.tokens import ScriptSyntaxError


class Script:
    """`first_line` is where the source starts in the place that notes name."""

    def __init__(self, source: str, place: str, first_line: int = 1) -> None:
        self.source = source
        self.place = place
        self._first_line = first_line
        self.broken_at: int | None = None
        try:
            parser = Parser(source)
            self.tokens, self.statements = parser.tokens, parser.program()
        except ScriptSyntaxError as error:
            self.tokens, self.statements, self.broken_at = [], [], error.offset
        self._occurrences = Counter(token.text for token in self.tokens)

    def is_read_again(self, name: str) -> bool:
        """Whether the name occurs more often than once to be set and once to be read."""
        return self._occurrences[name] > 2

    def place_of(self, offset: int) -> str:
        line = self._first_line + self.source.count("\n", 0, offset)
        return f"{self.place}, line {line}"

    def excerpt(self, statements: Sequence[SyntaxNode]) -> tuple[str, str]:
        """Their text and their place."""
        start, end = self.tokens[statements[0].tokens[0]].start, self.tokens[statements[-1].tokens[-1]].end
        before = self.source[self.source.rfind("\n", 0, start) + 1 : start]
        return textwrap.dedent((before if before.isspace() else "") + self.source[start:end]), self.place_of(start)
