"""JavaScript tokens as a tree. What is never translated, such as a switch, is only measured, not taken apart."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from klaus.core.values import MISSING, parse_number
from klaus.importers.scripts.tokens import ScriptSyntaxError, Token, closing_brackets, tokenize, unescape

MAX_NESTING = 60

_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": MISSING}
_LEVELS = ("|| ??", "&&", "|", "^", "&", "== != === !==", "< > <= >= in instanceof", "<< >> >>>", "+ -", "* / %", "**")
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS, 1) for sign in signs.split()}
_PREFIXES = ("!", "-", "+", "~", "++", "--", "typeof", "void", "delete", "await", "...")
_DECLARATIONS = ("var", "let", "const")


class SyntaxNode(NamedTuple):
    """`tokens` is the range of token indexes that a statement covers."""

    kind: str
    value: Any = None
    parts: Sequence[SyntaxNode] = ()
    tokens: range = range(0)

    def walk(self) -> Iterator[SyntaxNode]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(node.parts)


def is_assignment(token: Token) -> bool:
    return token.kind == "sign" and token.text.endswith("=") and token.text not in _PRECEDENCE


class Parser:
    def __init__(self, source: str) -> None:
        self.tokens = tokenize(source)
        self._closing = closing_brackets(self.tokens)
        self._index = 0
        self._nesting = 0

    def program(self) -> list[SyntaxNode]:
        return self._statements_until("")

    @property
    def _next(self) -> Token:
        return self.tokens[self._index]

    def _take(self) -> Token:
        token = self._next
        if token.kind == "end":
            raise ScriptSyntaxError(token.start)
        self._index += 1
        return token

    def _accept(self, *texts: str) -> str:
        return self._take().text if self._next.text in texts else ""

    def _expect(self, text: str) -> None:
        if not self._accept(text):
            raise ScriptSyntaxError(self._next.start)

    def _name(self) -> str:
        if self._next.kind != "name":
            raise ScriptSyntaxError(self._next.start)
        return self._take().text

    def _skip_brackets(self) -> None:
        if self._index not in self._closing:
            raise ScriptSyntaxError(self._next.start)
        self._index = self._closing[self._index] + 1

    def _nested(self, parse: Callable[[], SyntaxNode]) -> SyntaxNode:
        self._nesting += 1
        if self._nesting > MAX_NESTING:
            raise ScriptSyntaxError(self._next.start)
        node = parse()
        self._nesting -= 1
        return node

    def _list_until(self, closer: str, parse: Callable[[], SyntaxNode]) -> list[SyntaxNode]:
        items = []
        while not self._accept(closer):
            items.append(parse())
            if self._next.text != closer:
                self._expect(",")
        return items

    def _statements_until(self, closer: str) -> list[SyntaxNode]:
        statements = []
        while self._next.text != closer:
            if not self._accept(";"):
                statements.append(self._statement())
        return statements

    def _statement(self) -> SyntaxNode:
        first = self._index
        node = self._nested(self._compound_statement)
        return node._replace(tokens=range(first, self._index))

    def _compound_statement(self) -> SyntaxNode:
        if self._accept("{"):
            block = SyntaxNode("block", parts=self._statements_until("}"))
            self._expect("}")
            return block
        if self._accept("if"):
            parts = [self._primary(), self._statement()]
            return SyntaxNode("if", parts=[*parts, self._statement()] if self._accept("else") else parts)
        if self._accept("for", "while", "switch", "do"):
            return self._loop(self.tokens[self._index - 1].text)
        if self._accept("try"):
            return self._try()
        if self._next.text == "function" or (self._next.text, self._peek(1)) == ("async", "function"):
            function = self._primary()
            return SyntaxNode(
                "declare", "var", [SyntaxNode("binding", parts=[SyntaxNode("name", function.value), function])]
            )
        statement = self._simple_statement()
        if not (self._accept(";") or self._next.starts_line or self._next.text == "}"):
            raise ScriptSyntaxError(self._next.start)
        return statement

    def _peek(self, distance: int) -> str:
        return self.tokens[min(self._index + distance, len(self.tokens) - 1)].text

    def _loop(self, keyword: str) -> SyntaxNode:
        if keyword == "do":
            body = self._statement()
            self._expect("while")
            self._skip_brackets()
            return SyntaxNode("loop", parts=[body])
        if keyword == "for" and self._peek(1) in _DECLARATIONS and self._peek(3) == "of":
            self._index += 2
            item = SyntaxNode("name", self._name())
            self._expect("of")
            items = self._expression()
            self._expect(")")
            return SyntaxNode("for_of", parts=[item, items, self._statement()])
        self._skip_brackets()
        if keyword == "switch":
            self._skip_brackets()
            return SyntaxNode("switch")
        return SyntaxNode("loop", parts=[self._statement()])

    def _try(self) -> SyntaxNode:
        """Its value is the keyword of the last clause."""
        parts, last = [self._statement()], ""
        while keyword := self._accept("catch", "finally"):
            last = keyword
            if self._next.text == "(":
                self._skip_brackets()
            parts.append(self._statement())
        return SyntaxNode("try", last, parts)

    def _simple_statement(self) -> SyntaxNode:
        if self._next.text == ";":
            return SyntaxNode("block")
        if keyword := self._accept(*_DECLARATIONS):
            bindings = [self._binding()]
            while self._accept(","):
                bindings.append(self._binding())
            return SyntaxNode("declare", keyword, bindings)
        if keyword := self._accept("return", "throw", "break", "continue"):
            is_bare = self._next.starts_line or self._next.text in (";", "}")
            return SyntaxNode(keyword, parts=[] if is_bare else [self._expression()])
        return SyntaxNode("expression", parts=[self._sequence()])

    def _binding(self) -> SyntaxNode:
        target = self._primary()
        return SyntaxNode(
            "binding", parts=[target, self._expression() if self._accept("=") else SyntaxNode("literal", MISSING)]
        )

    def _sequence(self) -> SyntaxNode:
        parts = [self._expression()]
        while self._accept(","):
            parts.append(self._expression())
        return SyntaxNode("sequence", parts=parts) if parts[1:] else parts[0]

    def _expression(self) -> SyntaxNode:
        return self._nested(self._assignment)

    def _assignment(self) -> SyntaxNode:
        left = self._binary(0)
        if self._accept("?"):
            when_true = self._expression()
            self._expect(":")
            return SyntaxNode("ternary", parts=[left, when_true, self._expression()])
        if is_assignment(self._next):
            return SyntaxNode("assign", self._take().text, [left, self._expression()])
        return left

    def _binary(self, above: int) -> SyntaxNode:
        left = self._unary()
        while _PRECEDENCE.get(self._next.text, 0) > above:
            sign = self._take().text
            left = SyntaxNode("binary", sign, [left, self._binary(_PRECEDENCE[sign])])
        return left

    def _unary(self) -> SyntaxNode:
        if self._accept("new"):
            callee = self._primary()
            arguments = self._list_until(")", self._expression) if self._accept("(") else []
            return self._postfix(SyntaxNode("new", parts=[callee, *arguments]))
        if sign := self._accept(*_PREFIXES):
            return SyntaxNode("unary", sign, [self._nested(self._unary)])
        return self._postfix(self._primary())

    def _postfix(self, node: SyntaxNode) -> SyntaxNode:
        while True:
            dot = self._accept(".", "?.")
            if dot != "." and self._accept("("):
                node = SyntaxNode("call", parts=[node, *self._list_until(")", self._expression)])
            elif dot != "." and self._accept("["):
                node = SyntaxNode("member", dot, [node, self._expression()])
                self._expect("]")
            elif dot:
                node = SyntaxNode("member", dot, [node, SyntaxNode("literal", self._name())])
            elif not self._next.starts_line and (sign := self._accept("++", "--")):
                node = SyntaxNode("unary", sign, [node])
            else:
                return node

    def _primary(self) -> SyntaxNode:
        if self._next.text == "async" and self._peek(1) not in (".", "=", ",", ")"):
            self._take()
        after = self._closing.get(self._index, self._index) + 1 - self._index
        if self._peek(after) == "=>":
            return self._arrow()
        if self._accept("function"):
            return self._function(self._name() if self._next.kind == "name" else None)
        if self._accept("("):
            inner = self._sequence()
            self._expect(")")
            return inner
        if self._accept("["):
            return SyntaxNode("array", parts=self._list_until("]", self._expression))
        if self._accept("{"):
            return SyntaxNode("object", parts=self._list_until("}", self._property))
        return _atom(self._take())

    def _function(self, name: str | None) -> SyntaxNode:
        self._expect("(")
        return SyntaxNode("function", name, [*self._list_until(")", self._expression), self._statement()])

    def _arrow(self) -> SyntaxNode:
        parameters = (
            self._list_until(")", self._expression) if self._accept("(") else [SyntaxNode("name", self._name())]
        )
        self._expect("=>")
        if self._next.text == "{":
            return SyntaxNode("function", parts=[*parameters, self._statement()])
        first = self._index
        result = SyntaxNode("return", parts=[self._expression()])
        return SyntaxNode("function", parts=[*parameters, result._replace(tokens=range(first, self._index))])

    def _property(self) -> SyntaxNode:
        if self._next.text == "...":
            return self._expression()
        key = self._primary()
        literal = SyntaxNode("literal", key.value) if key.kind == "name" else key
        if self._next.text == "(":
            return SyntaxNode("property", parts=[literal, self._function(None)])
        if self._accept("="):
            return SyntaxNode("assign", "=", [key, self._expression()])
        return SyntaxNode("property", parts=[literal, self._expression() if self._accept(":") else key])


def _atom(token: Token) -> SyntaxNode:
    if token.kind == "name":
        return (
            SyntaxNode("literal", _CONSTANTS[token.text])
            if token.text in _CONSTANTS
            else SyntaxNode("name", token.text)
        )
    if token.kind == "string":
        return SyntaxNode("literal", unescape(token.text[1:-1]))
    if token.kind == "regex":
        return SyntaxNode("regex", token.text[1:].rpartition("/")[::2])
    try:
        if token.kind == "number":
            return SyntaxNode("literal", int(token.text, 16) if "x" in token.text.lower() else parse_number(token.text))
        if token.kind == "template":
            return _template(token.text[1:-1])
    except ValueError:
        pass
    raise ScriptSyntaxError(token.start)


def _template(text: str) -> SyntaxNode:
    """The same as its pieces joined with +."""
    pieces = re.split(r"(?<!\\)\$\{([^{}]*)\}", text)
    if any("${" in piece for piece in pieces[::2]):
        return SyntaxNode("intricate template")
    node = SyntaxNode("literal", unescape(pieces[0]))
    for code, after in zip(pieces[1::2], pieces[2::2]):
        (statement,) = Parser(f"({code})").program()
        node = SyntaxNode(
            "binary",
            "+",
            [SyntaxNode("binary", "+", [node, statement.parts[0]]), SyntaxNode("literal", unescape(after))],
        )
    return node
