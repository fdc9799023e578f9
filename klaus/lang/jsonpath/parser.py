"""Reads a whole path: RFC 9535, and the looser spellings of the original."""

from __future__ import annotations

from klaus.lang.jsonpath.plain import JsonPath, member
from klaus.lang.jsonpath.scanner import Scanner
from klaus.lang.jsonpath.segments import LETTER, Segments
from klaus.lang.jsonpath.select import WILDCARD, Descent, Member, OwnKey, Parent, Query

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.lang.jsonpath.select import Selector

MAX_LENGTH = 10_000

_NAME_REST = r"""(?: *[^\x00- .\[\]()'"`*^~,;=<>|\\])*"""
_DOTTED_NAME = rf"(?:{LETTER}|[-0-9$@#/:+%]){_NAME_REST}"
_BARE_NAME = rf"@?{LETTER}{_NAME_REST}"
_BRACKETED_NAME = rf"[$@]?{LETTER}(?: *(?:{LETTER}|[-0-9]))*"


def parse_path(text: str) -> JsonPath:
    scanner = Scanner(text, _read_expression)
    if len(text) > MAX_LENGTH:
        scanner.fail(f"the path is longer than the limit of {MAX_LENGTH:,} characters", MAX_LENGTH)
    selectors = _WholePath(scanner).read()
    keys = [selector.key for selector in selectors if isinstance(selector, Member)]
    return JsonPath(text, keys) if len(keys) == len(selectors) else Query(text, selectors)


def _read_expression(scanner: Scanner) -> Selector:
    from klaus.lang.jsonpath.script import read_expression_selector

    return read_expression_selector(scanner)


class _WholePath(Segments):
    def __init__(self, scanner: Scanner) -> None:
        super().__init__(scanner, _DOTTED_NAME, member)

    def read(self) -> list[Selector]:
        scanner = self.scanner
        selectors = self._start() + self.segments()
        while scanner.sees("^"):
            self._require_parent(selectors)
            selectors += [Parent(), *self.segments()]
        if scanner.sees("~"):
            self._require_parent(selectors)
            selectors.append(OwnKey())
        if scanner.next:
            self._refuse_the_rest()
        return selectors

    def _start(self) -> list[Selector]:
        scanner = self.scanner
        if scanner.take("$") or scanner.sees("[", ".."):
            return []
        if scanner.take("*"):
            return [WILDCARD]
        return [Member(scanner.match(_BARE_NAME) or scanner.match("[0-9]+") or scanner.expected('"$"'))]

    def _require_parent(self, selectors: list[Selector]) -> None:
        kinds = [type(selector) for selector in selectors]
        if Descent not in kinds and len(kinds) <= 2 * kinds.count(Parent):
            self.scanner.fail("the root has no parent and no key")
        self.scanner.position += 1

    def _refuse_the_rest(self) -> None:
        scanner = self.scanner
        if scanner.look(r"\s*(\.\w+\s*)?\("):
            scanner.fail('a function can be called only in a filter; ".length" gives the length of an array or string')
        if scanner.text[scanner.position - 1] == "~":
            scanner.fail('"~" must end the path')
        scanner.expected('".", "[" or the end (an unusual name is quoted, as in $[\'a=b\'])')

    def _unquoted_name(self) -> str:
        return self.scanner.match(_BRACKETED_NAME) or super()._unquoted_name()
