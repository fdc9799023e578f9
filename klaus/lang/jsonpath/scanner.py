"""A position in the text of a path, and the literals that selectors and filters share."""

from __future__ import annotations

import json
import re

from klaus.core.errors import ExpressionError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

    from klaus.lang.jsonpath.select import Selector

BLANKS = " \t\n\r"
_MAX_INTEGER = 2**53 - 1
_MAX_SHOWN = 200
_ESCAPES = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "/": "/", "\\": "\\"}
_UNICODE_ESCAPE = r"u(?i:d[89ab][0-9a-f]{2}(?-i:\\u)d[c-f][0-9a-f]{2}|(?!d[89a-f])[0-9a-f]{4})"


class Scanner:
    __slots__ = ("depth", "operators", "position", "read_expression", "text")

    def __init__(self, text: str, read_expression: Callable[[Scanner], Selector]) -> None:
        self.text = text
        # Paths hold filters and filters hold paths; this is the way from the one to the other.
        self.read_expression = read_expression
        self.position = 0
        self.depth = 0
        self.operators = 0

    def fail(self, cause: str, position: int | None = None) -> NoReturn:
        column = (self.position if position is None else position) + 1
        shown = self.text if len(self.text) <= _MAX_SHOWN else self.text[:_MAX_SHOWN] + "..."
        raise ExpressionError(f'invalid JSONPath "{shown}" at column {column}: {cause}')

    def expected(self, what: str) -> NoReturn:
        found = f"found {json.dumps(self.next, ensure_ascii=False)}" if self.next else "the path ends"
        self.fail(f"expected {what} but {found}")

    @property
    def next(self) -> str:
        return self.text[self.position : self.position + 1]

    def skip_blanks(self) -> None:
        while self.next and self.next in BLANKS:
            self.position += 1

    def sees(self, *tokens: str) -> bool:
        return self.text.startswith(tokens, self.position)

    def take(self, *tokens: str) -> str:
        """Consumes the first of `tokens` that comes next. Empty when none does."""
        for token in tokens:
            if self.sees(token):
                self.position += len(token)
                return token
        return ""

    def token(self, *tokens: str) -> str:
        """Like `take`, after any blanks."""
        self.skip_blanks()
        return self.take(*tokens)

    def require(self, token: str) -> None:
        if not self.token(token):
            self.expected(f'"{token}"')

    def look(self, pattern: str) -> str:
        match = re.compile(pattern).match(self.text, self.position)
        return match[0] if match else ""

    def match(self, pattern: str) -> str:
        return self.take(self.look(pattern))

    def integer(self) -> int | None:
        self.skip_blanks()
        digits = self.look("-?[0-9]+")
        if not digits:
            return None
        if digits != "0" and digits.lstrip("-")[0] == "0":
            self.fail("an index cannot have a leading zero")
        if len(digits) > len(str(-_MAX_INTEGER)) or abs(int(digits)) > _MAX_INTEGER:
            self.fail(f"an index cannot be beyond {_MAX_INTEGER}")
        return int(self.take(digits))

    def string(self, *, script: bool = False) -> str:
        """Reads a quoted string. In a script, either quote may be escaped."""
        start, quote = self.position, self.take("'", '"')
        parts = []
        while not self.take(quote):
            if not self.next:
                self.fail("the string is never closed", start)
            if self.next < " ":
                self.fail("a control character in a string must be escaped")
            parts.append(self._escape("'\"" if script else quote) if self.take("\\") else self.take(self.next))
        return "".join(parts)

    def _escape(self, quotes: str) -> str:
        if code := self.match(_UNICODE_ESCAPE):
            return str(json.loads(f'"\\{code}"'))
        if letter := self.take(*_ESCAPES, *quotes):
            return _ESCAPES.get(letter, letter)
        return self.fail("not a valid escape; a backslash itself is written \\\\", self.position - 1)
