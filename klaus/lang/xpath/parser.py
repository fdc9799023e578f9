"""Reads an XPath into closures. What it does not support is an error, never a path that matches nothing."""

from __future__ import annotations

import re
from functools import lru_cache, partial

from klaus.core.errors import ExpressionError, did_you_mean
from klaus.lang.xpath import evaluation
from klaus.lang.xpath.documents import ATTRIBUTE, ELEMENT, TEXT
from klaus.lang.xpath.evaluation import COMPARISONS, FUNCTIONS, as_flag, as_float, compare

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from klaus.lang.xpath.documents import MarkupNode
    from klaus.lang.xpath.evaluation import Evaluate, Nodes, NodeTest, XPathValue

    PathStep = Callable[[Nodes], Nodes]
    # With whether it gives nodes.
    Typed = tuple[Evaluate, bool]

MAX_TOKENS = 500
_NAME = r"[^\W\d][\w.-]*"
_TOKEN = rf"""\s*('[^']*'|"[^"]*"|\d+\.?\d*|\.\d+|\.\.|//|::|[!<>]=|{_NAME}(?::{_NAME})?|\S)"""
# From the loosest to the tightest.
_OPERATORS = (("or",), ("and",), ("=", "!="), ("<", "<=", ">", ">="), ("+", "-"))
_CONTEXT: dict[str, Evaluate] = {
    "position": lambda node, position, size: float(position),
    "last": lambda node, position, size: float(size),
}


class XPathParser:
    def __init__(self, source: str) -> None:
        self._source = source
        self._tokens: list[str] = [*re.findall(_TOKEN, source), "", ""]
        self._at = 0
        self._predicate_depth = 0
        # Of the elements and attributes that the path may end at.
        self.names: list[str] = []

    def parse(self) -> Evaluate:
        if len(self._tokens) > MAX_TOKENS:
            raise ExpressionError(f"an XPath is longer than the limit of {MAX_TOKENS} tokens")
        evaluate, _ = self._expression()
        if self._next:
            raise self._unexpected("the end")
        return evaluate

    @property
    def _next(self) -> str:
        return self._tokens[self._at]

    def _accept(self, *tokens: str) -> str:
        token = self._next
        if token not in tokens:
            return ""
        self._at += 1
        return token

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            raise self._unexpected(f'"{token}"')

    def _invalid(self, reason: str) -> ExpressionError:
        return ExpressionError(f'invalid XPath "{self._source}": {reason} (see: klaus docs xpath)')

    def _unexpected(self, wanted: str) -> ExpressionError:
        if self._next == "::":
            return self._invalid("named axes are not supported; use /, //, .. and @")
        return self._invalid(f"expected {wanted} but found " + (f'"{self._next}"' if self._next else "the end"))

    def _expression(self, level: int = 0) -> Typed:
        if level == len(_OPERATORS):
            return self._union()
        left, gives_nodes = self._expression(level + 1)
        while sign := self._accept(*_OPERATORS[level]):
            left, gives_nodes = _operation(sign, left, self._expression(level + 1)[0]), False
        return left, gives_nodes

    def _union(self) -> Typed:
        parts = [self._path()]
        while self._accept("|"):
            parts.append(self._path())
        if len(parts) == 1:
            return parts[0]
        paths = [self._of_nodes(part, '"|"') for part in parts]
        return lambda *context: evaluation.in_order(node for path in paths for node in path(*context)), True

    def _of_nodes(self, typed: Typed, user: str) -> Evaluate:
        if not typed[1]:
            raise self._invalid(f"{user} needs a path")
        return typed[0]

    def _path(self) -> Typed:
        token = self._next
        if token in ("/", "//"):
            # Inside a predicate, an absolute path would give the same nodes for every candidate.
            from_root = lru_cache(maxsize=1)(_following(self._steps()))
            return lambda node, *_: from_root(node.nodes[0]), True
        is_call = self._tokens[self._at + 1] == "(" and token != "text" and re.fullmatch(_NAME, token)
        if not (is_call or re.match(r"""[('"-]|\.?\d""", token)):
            follow = _following([*self._step(), *self._steps()])
            return lambda node, *_: follow(node), True
        primary = self._call() if is_call else self._primary()
        if self._next not in ("[", "/", "//"):
            return primary
        start = self._of_nodes(primary, f'"{self._next}"')
        steps: list[PathStep] = [partial(evaluation.meeting, predicates=self._predicates()), *self._steps()]
        return lambda *context: _follow(steps, start(*context)), True

    def _primary(self) -> Typed:
        token = self._next
        self._at += 1
        if token == "(":
            inner = self._expression()
            self._expect(")")
            return inner
        if token == "-":
            return _operation("-", lambda *_: 0.0, self._union()[0]), False
        if len(token) == 1 and not token.isdigit():
            raise self._invalid("a quote is not closed")
        constant = token[1:-1] if token[0] in "'\"" else float(token)
        return lambda *_: constant, False

    def _call(self) -> Typed:
        name = self._next
        if name not in FUNCTIONS and name not in _CONTEXT:
            raise self._invalid(f"{name}() is not supported{did_you_mean(name, [*FUNCTIONS, *_CONTEXT])}")
        self._at += 2
        given = [] if self._next == ")" else [self._expression()]
        while self._accept(","):
            given.append(self._expression())
        self._expect(")")
        if name in ("count", "string-length") and not self._predicate_depth:
            self.names = []
        function, parameters = FUNCTIONS.get(name, (None, ()))
        if not given and parameters and parameters[0].startswith("optional"):
            given = [(lambda node, *_: [node], True)]
        if len(given) != len(parameters):
            raise self._invalid(f"{name}() takes {len(parameters)} argument{'' if len(parameters) == 1 else 's'}")
        if function is None:
            return _CONTEXT[name], False
        arguments = [
            self._of_nodes(each, f"{name}()") if parameter.endswith("nodes") else each[0]
            for each, parameter in zip(given, parameters)
        ]
        return lambda *context: function(*[argument(*context) for argument in arguments]), False

    def _steps(self) -> list[PathStep]:
        steps: list[PathStep] = []
        while slash := self._accept("/", "//"):
            if slash == "//":
                if self._next in (".", ".."):
                    raise self._unexpected("a name, *, @name or text()")
                steps.append(evaluation.with_descendants)
            elif not steps and self._at == 1 and not self._next:
                break
            steps += self._step()
        return steps

    def _step(self) -> list[PathStep]:
        if dots := self._accept(".", ".."):
            return [evaluation.parents] if dots == ".." else []
        return [partial(evaluation.children, test=self._node_test(), predicates=self._predicates())]

    def _node_test(self) -> NodeTest:
        kind = ATTRIBUTE if self._accept("@") else ELEMENT
        if self._accept("*"):
            return lambda node: node.kind is kind
        name = self._next
        if not re.fullmatch(f"{_NAME}(:{_NAME})?", name):
            raise self._unexpected("a name, *, @name or text()")
        self._at += 1
        if self._accept("("):
            if name != "text" or kind is ATTRIBUTE:
                raise self._invalid(f"{name}() is not supported as a step")
            self._expect(")")
            return lambda node: node.kind is TEXT
        if not self._predicate_depth:
            self.names.append(name.rpartition(":")[2])
        if ":" in name:
            return lambda node: node.full_name == name and node.kind is kind
        return lambda node: node.name == name and node.kind is kind

    def _predicates(self) -> list[Evaluate]:
        predicates = []
        self._predicate_depth += 1
        while self._accept("["):
            if self._next == "0" and self._tokens[self._at + 1] == "]":
                raise self._invalid("positions count from 1")
            predicates.append(self._expression()[0])
            self._expect("]")
        self._predicate_depth -= 1
        return predicates


def _follow(steps: list[PathStep], nodes: Nodes) -> Nodes:
    for step in steps:
        nodes = step(nodes)
    return nodes


def _following(steps: list[PathStep]) -> Callable[[MarkupNode], Nodes]:
    return lambda node: _follow(steps, [node])


def _operation(sign: str, left: Evaluate, right: Evaluate) -> Evaluate:
    def evaluate(node: MarkupNode, position: int, size: int) -> XPathValue:
        first = left(node, position, size)
        if sign in ("and", "or") and as_flag(first) == (sign == "or"):
            return sign == "or"
        second = right(node, position, size)
        if sign in COMPARISONS:
            return compare(sign, first, second)
        if sign in ("and", "or"):
            return as_flag(second)
        return as_float(first) + as_float(second) if sign == "+" else as_float(first) - as_float(second)

    return evaluate
