"""Reads the segments of a path, in the path itself or inside one of its filters."""

from __future__ import annotations

from klaus.lang.jsonpath.select import WILDCARD, Descent, Member, Several, Slice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.lang.jsonpath.scanner import Scanner
    from klaus.lang.jsonpath.select import Lookup, Selector

# Classes are spelt by what they leave out, because `re` is slow to compile a wide range.
LETTER = r"[^\x00-@\[-^`{-\x7f]"
IDENTIFIER = rf"{LETTER}(?:{LETTER}|[0-9])*"


class Segments:
    """The segments after `$` or `@`. `name` is the pattern of a name that follows a dot."""

    def __init__(self, scanner: Scanner, name: str, lookup: Lookup) -> None:
        self.scanner = scanner
        self._name = name
        self._lookup = lookup

    def segments(self) -> list[Selector]:
        selectors: list[Selector] = []
        while segment := self._segment():
            selectors += segment
        return selectors

    def _segment(self) -> list[Selector]:
        scanner = self.scanner
        start = scanner.position
        if scanner.token(".."):
            return [Descent(), self._child()]
        if scanner.sees("[") or (not scanner.look(rf"\.{IDENTIFIER}\s*\(") and scanner.take(".")):
            return [self._child()]
        scanner.position = start
        return []

    def _child(self) -> Selector:
        scanner = self.scanner
        if scanner.take("*"):
            return WILDCARD
        if scanner.take("["):
            return self._brackets()
        return Member(scanner.match(self._name) or scanner.expected('a name, "*" or "["'), self._lookup)

    def _brackets(self) -> Selector:
        selectors = [self._selector()]
        while self.scanner.token(","):
            selectors.append(self._selector())
        self.scanner.require("]")
        return Several(selectors) if selectors[1:] else selectors[0]

    def _selector(self) -> Selector:
        scanner = self.scanner
        if scanner.token("*"):
            return WILDCARD
        if scanner.sees("'", '"'):
            return Member(scanner.string(), self._lookup)
        if scanner.sees("?", "("):
            return scanner.read_expression(scanner)
        start = scanner.integer()
        if scanner.token(":"):
            stop = scanner.integer()
            return Slice(start, stop, scanner.integer() if scanner.token(":") else None)
        return Member(self._unquoted_name() if start is None else start, self._lookup)

    def _unquoted_name(self) -> str:
        return self.scanner.expected('a quoted name, an index, a slice, "*" or a filter')
