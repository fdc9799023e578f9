"""Filters that are wholly in parentheses: the RFC's language, widened to the JavaScript that the original ran."""

from __future__ import annotations

import re

from klaus.core.errors import did_you_mean
from klaus.core.values import MISSING
from klaus.lang.jsonpath import javascript
from klaus.lang.jsonpath.filter import FilterReader, Term, constant
from klaus.lang.jsonpath.plain import member
from klaus.lang.jsonpath.segments import LETTER
from klaus.lang.jsonpath.select import Computed, FilterSelector

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.lang.jsonpath.scanner import Scanner
    from klaus.lang.jsonpath.select import Evaluate, Selector
    from klaus.lang.regex.pattern import Regex

_REGEX = r"/(?:[^\\/\[]|\\.|\[(?:[^\\\]]|\\.)*\])+/"
_PARENTHESIS_OR_LITERAL = rf"""[()]|'(?:[^\\']|\\.)*'|"(?:[^\\"]|\\.)*"|(?<=[(!&|])\s*{_REGEX}"""
_NUMBER = r"(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_LOOSEST_FIRST = (("===", "!==", "==", "!="), ("<=", ">=", "<", ">"), ("+", "-"), ("*", "/", "%"))


def read_expression_selector(scanner: Scanner) -> Selector:
    """Reads `?filter` or `(script)`."""
    script = _ScriptReader(scanner, member)
    if not scanner.take("?"):
        compute = script.as_value(script.primary())
        if script.uses_key:
            scanner.fail("@property has a meaning only in a filter")
        return Computed(compute)
    reader = script if _is_wholly_in_parentheses(scanner) else FilterReader(scanner)
    return FilterSelector(reader.as_test(reader.expression()), uses_key=script.uses_key)


def _is_wholly_in_parentheses(scanner: Scanner) -> bool:
    scanner.skip_blanks()
    if not scanner.sees("("):
        return False
    depth = 0
    for token in re.compile(_PARENTHESIS_OR_LITERAL).finditer(scanner.text, scanner.position):
        depth += (token[0] == "(") - (token[0] == ")")
        if not depth:
            return scanner.text[token.end() :].lstrip()[:1] in ("]", ",", "")
    return True


class _ScriptReader(FilterReader):
    name = rf"(?![0-9])(?:{LETTER}|[0-9$])+"
    words = {**FilterReader.words, "undefined": MISSING}  # noqa: RUF012
    uses_key = False

    def as_value(self, term: Term) -> Evaluate:
        return term.test if term.test and not term.value and not term.matches else super().as_value(term)

    def as_test(self, term: Term) -> Evaluate:
        if term.test:
            return term.test
        value, is_truthy = self.as_value(term), javascript.is_truthy
        return lambda item, run: is_truthy(value(item, run))

    def either(self, left: Term, right: Term) -> Term:
        return self._short_circuit(super().either(left, right), left, right, stops_at=True)

    def both(self, left: Term, right: Term) -> Term:
        return self._short_circuit(super().both(left, right), left, right, stops_at=False)

    def _short_circuit(self, term: Term, left: Term, right: Term, *, stops_at: bool) -> Term:
        """`||` and `&&` give one of their operands, as in `(@.count || 0) > 1`."""
        first, second = self._operand(left), self._operand(right)
        term.value = lambda item, run: (
            found if javascript.is_truthy(found := first(item, run)) == stops_at else second(item, run)
        )
        return term

    def _operand(self, term: Term) -> Evaluate:
        return self.as_value(self.negation(self.negation(term)) if term.matches and not term.value else term)

    def grouped(self, term: Term) -> Term:
        return term

    def comparison(self, level: int = 0) -> Term:
        if level == len(_LOOSEST_FIRST):
            return self._unary()
        term = self.comparison(level + 1)
        while symbol := self.operator(*_LOOSEST_FIRST[level]):
            right = self.comparison(level + 1)
            if symbol in javascript.COMPARISONS:
                term = self.compare(term, symbol, right, javascript.COMPARISONS[symbol])
            else:
                term = self._calculation(term, symbol, right)
        return term

    def _calculation(self, left: Term, symbol: str, right: Term) -> Term:
        first, second, calculate = self.as_value(left), self.as_value(right), javascript.calculate
        return Term(left.position, value=lambda item, run: calculate(first(item, run), symbol, second(item, run)))

    def _unary(self) -> Term:
        symbol = self.operator("!", "-", "+", "typeof")
        if not symbol:
            return self._members(self.primary())
        term = self._unary()
        if symbol == "!":
            return self.negation(term)
        value, apply = self.as_value(term), javascript.PREFIXES[symbol]
        return Term(term.position, value=lambda item, run: apply(value(item, run)))

    def primary(self) -> Term:
        scanner = self.scanner
        scanner.skip_blanks()
        start = scanner.position
        if variable := scanner.match(r"@\w+"):
            return self._variable(start, variable)
        if scanner.sees("'", '"'):
            return constant(start, scanner.string(script=True))
        if digits := scanner.match(_NUMBER):
            return self.number(start, digits)
        if scanner.take("["):
            return self._array(start)
        return self._regex_test(start) if scanner.sees("/") else super().primary()

    def _variable(self, start: int, variable: str) -> Term:
        if variable == "@root":
            return self.query(start, is_absolute=True)
        if variable != "@property":
            self.scanner.fail(f"{variable} is not supported; a filter can use @, @property and @root", start)
        self.uses_key = True
        return Term(start, value=lambda item, run: run.key)

    def _array(self, start: int) -> Term:
        values: list[Evaluate] = []
        while not self.scanner.token("]"):
            if values:
                self.scanner.require(",")
            values.append(self.as_value(self.expression()))
        return Term(start, value=lambda item, run: [value(item, run) for value in values])

    def _members(self, term: Term) -> Term:
        while opener := self.operator(".", "["):
            if opener == "[":
                term = self._member(term, self.expression())
                self.scanner.require("]")
                continue
            start = self.scanner.position
            name = self.scanner.match(self.name) or self.scanner.expected("a name")
            is_call = self.scanner.token("(")
            term = self._call(start, term, name) if is_call else self._member(term, constant(start, name))
        return term

    def _member(self, term: Term, key: Term) -> Term:
        value, key_of, to_string = self.as_value(term), self.as_value(key), javascript.to_string
        return Term(term.position, value=lambda item, run: member(value(item, run), to_string(key_of(item, run))))

    def _call(self, start: int, term: Term, name: str) -> Term:
        subject = self.as_value(term)
        if name == "match":
            return self._match(term.position, subject)
        if name not in javascript.METHODS:
            known = [*javascript.METHODS, "match"]
            hint = did_you_mean(name, known) or f"; the methods are {', '.join(known)}"
            self.scanner.fail(f"{name}() is not supported{hint}", start)
        method, kinds, count = javascript.METHODS[name]
        values = [self.as_value(argument) for argument in self.arguments(start, name, count)]
        return Term(
            term.position,
            value=lambda item, run: (
                method(found, *[value(item, run) for value in values])
                if type(found := subject(item, run)) in kinds
                else MISSING
            ),
        )

    def _match(self, start: int, subject: Evaluate) -> Term:
        regex, flags = self._regex_literal()
        self.scanner.require(")")
        if "g" in flags and self.scanner.look(r"\s*[.\[]"):
            self.scanner.fail("the result of match() with the g flag can only be tested")
        return Term(
            start,
            value=lambda item, run: javascript.match(subject(item, run), regex),
            test=lambda item, run: type(text := subject(item, run)) is str and regex.test(text),
        )

    def _regex_test(self, start: int) -> Term:
        regex, _ = self._regex_literal()
        if not self.scanner.token(".test("):
            self.scanner.fail("a regex is used as text.match(/regex/) or /regex/.test(text)", start)
        subject = self.as_value(self.arguments(start, "test", 1)[0])
        return Term(start, test=lambda item, run: regex.test(javascript.to_string(subject(item, run))))

    def _regex_literal(self) -> tuple[Regex, str]:
        scanner = self.scanner
        scanner.skip_blanks()
        start = scanner.position
        if scanner.sees("'", '"'):
            return self.regex(start, scanner.string(script=True), ""), ""
        source = (scanner.match(_REGEX) or scanner.expected("a regex between slashes"))[1:-1]
        flags = scanner.match(r"\w*")
        if set(flags) - set("gimsu") or len(set(flags)) < len(flags) or {"i", "u"} <= set(flags):
            scanner.fail("the supported regex flags are g, m, s and one of i and u", start)
        return self.regex(start, source, flags), flags
