"""Filters as RFC 9535 defines them, read straight into closures."""

from __future__ import annotations

import operator

from klaus.core.errors import ExpressionError, did_you_mean
from klaus.core.values import MISSING, equal, is_number, parse_number
from klaus.lang.jsonpath.segments import IDENTIFIER, Segments
from klaus.lang.jsonpath.select import Member, select_all, standard_member

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from klaus.core.values import Json
    from klaus.lang.jsonpath.scanner import Scanner
    from klaus.lang.jsonpath.select import Evaluate, Evaluation, Key, Lookup, Selector
    from klaus.lang.regex.pattern import Regex

    Compare = Callable[[Json, Json], bool]

MAX_DEPTH = 20
MAX_OPERATORS = 200

_NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"
_FUNCTIONS = ("length", "count", "value", "match", "search")
_NATIVE: dict[str, Compare] = {
    "===": operator.eq,
    "!==": operator.ne,
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}


def _less(left: Json, right: Json) -> bool:
    comparable = (is_number(left) and is_number(right)) or (type(left) is str and type(right) is str)
    return comparable and bool(left < right)


_COMPARISONS: dict[str, Compare] = {
    "==": equal,
    "!=": lambda left, right: not equal(left, right),
    "<=": lambda left, right: _less(left, right) or equal(left, right),
    ">=": lambda left, right: _less(right, left) or equal(left, right),
    "<": _less,
    ">": lambda left, right: _less(right, left),
}


class Term:
    """A piece of a filter. It can give any of one value, a list of matches and a verdict; the rest are None."""

    __slots__ = ("constant", "matches", "position", "test", "value")

    def __init__(
        self,
        position: int,
        *,
        value: Evaluate | None = None,
        matches: Evaluate | None = None,
        test: Evaluate | None = None,
    ) -> None:
        self.position = position
        self.value = value
        self.matches = matches
        self.test = test
        self.constant: Json = MISSING


def constant(position: int, value: Json) -> Term:
    term = Term(position, value=lambda item, run: value)
    term.constant = value
    return term


class FilterReader:
    name = IDENTIFIER
    words: dict[str, Json] = {"true": True, "false": False, "null": None}  # noqa: RUF012

    def __init__(self, scanner: Scanner, lookup: Lookup = standard_member) -> None:
        self.scanner = scanner
        self.lookup = lookup

    def expression(self) -> Term:
        scanner = self.scanner
        scanner.depth += 1
        if scanner.depth > MAX_DEPTH:
            scanner.fail(f"the filter is nested deeper than the limit of {MAX_DEPTH} levels")
        term = self._conjunction()
        while self.operator("||"):
            term = self.either(term, self._conjunction())
        scanner.depth -= 1
        self.refuse_foreign_operator()
        return term

    def _conjunction(self) -> Term:
        term = self.comparison()
        while self.operator("&&"):
            term = self.both(term, self.comparison())
        return term

    def either(self, left: Term, right: Term) -> Term:
        first, second = self.as_test(left), self.as_test(right)
        return Term(left.position, test=lambda item, run: first(item, run) or second(item, run))

    def both(self, left: Term, right: Term) -> Term:
        first, second = self.as_test(left), self.as_test(right)
        return Term(left.position, test=lambda item, run: first(item, run) and second(item, run))

    def negation(self, term: Term) -> Term:
        test = self.as_test(term)
        return Term(term.position, test=lambda item, run: not test(item, run))

    def operator(self, *symbols: str) -> str:
        """Each operator nests the closures one level deeper, hence the limit."""
        symbol = self.scanner.token(*symbols)
        self.scanner.operators += bool(symbol)
        if self.scanner.operators > MAX_OPERATORS:
            self.scanner.fail(f"the path has more than the limit of {MAX_OPERATORS} operators")
        return symbol

    def refuse_foreign_operator(self) -> None:
        if self.scanner.sees("=~"):
            self.scanner.fail("\"=~\" is not supported; write search(@.name, 'regex')")
        if self.scanner.sees("="):
            self.scanner.fail('"=" is not a comparison; write "=="')

    def comparison(self) -> Term:
        if self.operator("!"):
            return self.negation(self.primary())
        left = self.primary()
        self.scanner.skip_blanks()
        if self.scanner.look(r"[=!]==|[-+*/%]|\.\w"):
            self.scanner.fail("JavaScript is understood only in a filter that is wholly in parentheses: [?(...)]")
        symbol = self.operator(*_COMPARISONS)
        return self.compare(left, symbol, self.primary(), _COMPARISONS[symbol]) if symbol else left

    def compare(self, left: Term, symbol: str, right: Term, compare: Compare) -> Term:
        first, second, wanted = self.as_value(left), self.as_value(right), right.constant
        if type(wanted) not in (str, int, float):
            return Term(left.position, test=lambda item, run: compare(first(item, run), second(item, run)))
        alike, native = (str,) if type(wanted) is str else (int, float), _NATIVE[symbol]

        def test(item: Json, run: Evaluation) -> bool:
            found = first(item, run)
            return native(found, wanted) if type(found) in alike else compare(found, wanted)

        return Term(left.position, test=test)

    def primary(self) -> Term:
        scanner = self.scanner
        if scanner.token("("):
            term = self.grouped(self.expression())
            scanner.require(")")
            return term
        start = scanner.position
        if root := scanner.take("@", "$"):
            return self.query(start, is_absolute=root == "$")
        if scanner.sees("'", '"'):
            return constant(start, scanner.string())
        if digits := scanner.match(_NUMBER):
            return self.number(start, digits)
        return self._word(start, scanner.match(IDENTIFIER) or scanner.expected('"@", "$", a value or a function'))

    def grouped(self, term: Term) -> Term:
        return Term(term.position, test=self.as_test(term))

    def number(self, start: int, digits: str) -> Term:
        try:
            return constant(start, parse_number(digits))
        except ValueError:
            return self.scanner.fail("the number is out of range", start)

    def _word(self, start: int, word: str) -> Term:
        if word in self.words:
            return constant(start, self.words[word])
        if word not in _FUNCTIONS:
            hint = did_you_mean(word, [*self.words, *_FUNCTIONS]) or f"; a member is @.{word} and text is '{word}'"
            self.scanner.fail(f'unknown word "{word}"{hint}', start)
        if not self.scanner.take("("):
            self.scanner.expected('"("')
        return self._function(start, word)

    def query(self, start: int, *, is_absolute: bool) -> Term:
        selectors = Segments(self.scanner, self.name, self.lookup).segments()
        matches = _matcher(selectors)
        if not all(selector.is_single for selector in selectors):
            matches = _at_root(matches) if is_absolute else matches
            return Term(start, matches=matches, test=matches)
        keys = [selector.key for selector in selectors if isinstance(selector, Member)]
        value = _getter(keys, self.lookup) if len(keys) == len(selectors) else _only_match(matches)
        if is_absolute:
            value, matches = _at_root(value), _at_root(matches)
        return Term(start, value=value, matches=matches)

    def arguments(self, start: int, name: str, count: int) -> list[Term]:
        terms: list[Term] = []
        while not self.scanner.token(")"):
            if terms and not self.scanner.take(","):
                self.scanner.expected('"," or ")"')
            terms.append(self.expression())
        if len(terms) != count:
            self.scanner.fail(f"{name}() takes {count} argument{'' if count == 1 else 's'}", start)
        return terms

    def _function(self, start: int, name: str) -> Term:
        if name in ("match", "search"):
            return self._regex_function(start, name, *self.arguments(start, name, 2))
        (argument,) = self.arguments(start, name, 1)
        if name == "length":
            subject = self.as_value(argument)
            return Term(start, value=lambda item, run: _length(subject(item, run)))
        matches = argument.matches or self.scanner.fail(f"{name}() takes a path", argument.position)
        return Term(start, value=_only_match(matches) if name == "value" else lambda item, run: len(matches(item, run)))

    def _regex_function(self, start: int, name: str, subject: Term, pattern: Term) -> Term:
        from klaus.lang.regex.parser import INTEROPERABLE
        from klaus.lang.regex.pattern import WHOLE, compile_with_flags

        flags = INTEROPERABLE + (WHOLE if name == "match" else "")
        text_of, source_of = self.as_value(subject), self.as_value(pattern)
        if type(pattern.constant) is str:
            self.regex(pattern.position, pattern.constant, flags)

        def test(item: Json, run: Evaluation) -> bool:
            text, source = text_of(item, run), source_of(item, run)
            try:
                return type(text) is str and type(source) is str and compile_with_flags(source, flags).test(text)
            except ExpressionError:
                return False  # The pattern came from the document, and the RFC has a malformed one match nothing.

        return Term(start, test=test)

    def regex(self, position: int, source: str, flags: str) -> Regex:
        from klaus.lang.regex.pattern import compile_with_flags

        try:
            return compile_with_flags(source, flags)
        except ExpressionError as error:
            return self.scanner.fail(str(error), position)

    def as_value(self, term: Term) -> Evaluate:
        if term.value:
            return term.value
        cause = "this path can match several values" if term.matches else "this is a test"
        return self.scanner.fail(f"{cause}, but a single value is needed here", term.position)

    def as_test(self, term: Term) -> Evaluate:
        if term.test:
            return term.test
        if not term.matches:
            self.scanner.fail("this value must be compared with something", term.position)
        value = self.as_value(term)
        return lambda item, run: value(item, run) is not MISSING


def _matcher(selectors: Sequence[Selector]) -> Evaluate:
    return lambda item, run: select_all(selectors, item, run)


def _getter(keys: Sequence[Key], lookup: Lookup) -> Evaluate:
    if len(keys) == 1 and type(name := keys[0]) is str:
        return lambda item, run: item.get(name, MISSING) if type(item) is dict else lookup(item, name)

    def get(item: Json, run: Evaluation) -> Json:
        for key in keys:
            item = item.get(key, MISSING) if type(item) is dict and type(key) is str else lookup(item, key)
        return item

    return get


def _only_match(matches: Evaluate) -> Evaluate:
    return lambda item, run: found[0] if len(found := matches(item, run)) == 1 else MISSING


def _at_root(evaluate: Evaluate) -> Evaluate:
    """A path from `$` is the same for every item, so it is followed once."""

    def once(item: Json, run: Evaluation) -> Json:
        if evaluate not in run.absolute:
            run.absolute[evaluate] = evaluate(run.root, run)
        return run.absolute[evaluate]

    return once


def _length(value: Json) -> Json:
    return len(value) if type(value) in (str, list, dict) else MISSING
