"""What an expression stands for, and what must hold for it not to throw."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from klaus.core.values import MISSING, is_number, parse_number, to_json
from klaus.importers.model import UntranslatableError
from klaus.importers.scripts import computed, library, lists
from klaus.importers.scripts import conditions as c
from klaus.importers.scripts.assertions import Assertions
from klaus.importers.scripts.chai import RESPONSE, Expectation
from klaus.importers.scripts.symbols import (
    BODY,
    IS_JSON,
    TEXT,
    DynamicSymbol,
    Global,
    Opaque,
    Pattern,
    ResponsePart,
    ScriptCheck,
    ScriptCondition,
    Value,
    Wrapped,
    as_template,
    is_scalar,
    member_filter,
    unsupported,
)
from klaus.importers.scripts.syntax import SyntaxNode
from klaus.importers.variables import MAX_EXPANSION, Variables
from klaus.lang.template import literal

UNKNOWN = object()
"""The value of a name that something untranslated has assigned."""
_EQUALITIES = ("===", "==", "!==", "!=")
_TEXT_METHODS = {"startsWith": "startsWith", "endsWith": "endsWith", "has": "contains"}


class Evaluator:
    def __init__(self, variables: Variables, assertions: Assertions) -> None:
        self.variables = variables
        self.assertions = assertions
        self.names: ChainMap[str, Value] = ChainMap()
        self.tests: dict[str, ScriptCondition] = {}
        self.stored: dict[str, Value] = {}
        """What the scripts of this step have captured, which the variable only holds from the next step on."""
        self.implied: list[ScriptCheck] = []

    @contextmanager
    def scope(self, names: dict[str, Value]) -> Iterator[None]:
        self.names.maps.insert(0, names)
        try:
            yield
        finally:
            del self.names.maps[0]

    def evaluate(self, node: SyntaxNode) -> Value:
        evaluate: Callable[[SyntaxNode], Value] | None = getattr(self, f"_{node.kind}", None)
        if evaluate is None:
            raise unsupported("a function" if node.kind == "function" else "this expression")
        return evaluate(node)

    def condition(self, node: SyntaxNode) -> ScriptCondition:
        return c.truthy(self.evaluate(node))

    def _all(self, nodes: Sequence[SyntaxNode]) -> list[Value]:
        return [self.evaluate(node) for node in nodes]

    def _literal(self, node: SyntaxNode) -> Value:
        return node.value

    def _regex(self, node: SyntaxNode) -> Value:
        return c.pattern(*node.value)

    def _array(self, node: SyntaxNode) -> Value:
        return self._all(node.parts)

    def _object(self, node: SyntaxNode) -> Value:
        pairs = [self._all(part.parts) if part.kind == "property" else [MISSING] for part in node.parts]
        if not all(is_scalar(pair[0]) for pair in pairs):
            raise unsupported("this object")
        return {str(key): value for key, value in pairs}

    def _name(self, node: SyntaxNode) -> Value:
        if node.value not in self.names:
            if node.value not in library.ROOTS:
                raise UntranslatableError(f'it uses "{node.value}", which a flow does not have')
            return self._global(node.value)
        if self.names[node.value] is UNKNOWN:
            raise UntranslatableError(f'it depends on "{node.value}", which was not translated')
        return self.names[node.value]

    def _global(self, name: str) -> Value:
        value = library.VALUES.get(name, Global(name))
        return self.parsed_body() if value == BODY else value

    def parsed_body(self) -> ResponsePart:
        self.implied.append(IS_JSON)
        return BODY

    def _member(self, node: SyntaxNode) -> Value:
        owner, key = self._all(node.parts)
        return self.member(owner, key, may_be_missing=node.value == "?.")

    def member(self, owner: Value, key: Value, *, may_be_missing: bool = False) -> Value:
        if not isinstance(key, str) and (type(key) is not int or key < 0):
            raise unsupported("a property whose name is computed")
        if isinstance(owner, ResponsePart) and owner.is_json and not owner.view:
            if not may_be_missing and not owner.is_list:
                self.implied.append(ScriptCheck(owner, {"notEquals": None}, is_implied=True))
            return owner.child(key)
        if isinstance(owner, DynamicSymbol) and owner.kind == "list" and isinstance(key, int):
            return computed.filtered(owner, member_filter(key))
        if isinstance(owner, dict):
            return owner.get(key, MISSING)
        if isinstance(owner, list) and (key == "length" or key in range(len(owner))):
            return len(owner) if isinstance(key, str) else owner[key]
        if isinstance(key, int):
            raise unsupported("this index")
        if isinstance(owner, Expectation) or (owner == RESPONSE and key == "to"):
            return (owner if isinstance(owner, Expectation) else Expectation(RESPONSE)).member(key)
        if not isinstance(owner, Global):
            raise unsupported(f'"{key}" of this value')
        if owner.name == "tests" and key in self.tests:
            return self.tests[key]
        if owner.name in library.VARIABLE_OBJECTS:
            return self.variable(key, library.VARIABLE_OBJECTS[owner.name])
        return (
            ResponsePart("header", (key,)) if owner.name == "responseHeaders" else self._global(f"{owner.name}.{key}")
        )

    def variable(self, name: Value, scope: str | None) -> Value:
        """A scope of None is any."""
        if not isinstance(name, str):
            raise unsupported("a variable whose name is computed")
        known = self.variables.scopes.get(name)
        if known and scope and scope not in known:
            raise UntranslatableError(f'it reads "{name}" from a scope that is not known to hold it')
        if name in self.stored:
            return self.stored[name]
        assignment = self.variables.assignments.get(name)
        template = self.variables.reference(name)
        if assignment and assignment.constant is not MISSING:
            return assignment.constant
        if not assignment and name in self.variables.numeric:
            return library.as_number(DynamicSymbol(template))
        is_json = assignment.is_json if assignment else scope == "data"
        return DynamicSymbol(template, "json" if is_json else "text")

    def pinned(self, name: str, value: Value) -> Value:
        """A generated value as a variable of the flow, which is generated once."""
        if not isinstance(value, DynamicSymbol):
            return value
        template = self.variables.pinned(name, value.template)
        return value if template == value.template else DynamicSymbol(template, value.kind)

    def _unary(self, node: SyntaxNode) -> Value:
        value = self.evaluate(node.parts[0])
        if node.value == "!":
            return c.truthy(value).negated()
        if node.value == "typeof" and isinstance(value, ResponsePart) and not value.view:
            return replace(value, view="typeof")
        if node.value == "-" and is_number(value):
            return parse_number(f"-{to_json(value)}".replace("--", ""))
        if node.value == "+":
            return library.as_number(value)
        raise unsupported(f'the operator "{node.value}"')

    def _binary(self, node: SyntaxNode) -> Value:
        sign, left = node.value, self.evaluate(node.parts[0])
        if sign in ("&&", "||", "??"):
            return self._logical(sign, left, node.parts[1])
        right = self.evaluate(node.parts[1])
        if isinstance(left, library.Index):
            return left.compared(sign, right)
        if sign in _EQUALITIES:
            condition = c.equals(left, right, loose=len(sign) == 2)
            return condition.negated() if sign[0] == "!" else condition
        if sign in ("<", "<=", ">", ">="):
            return c.ordered(left, sign, right)
        if sign == "in":
            return c.all_of([c.has_type(right, "object"), c.has_property(right, left)])
        if computed.is_arithmetic(left, sign, right):
            return computed.arithmetic(left, sign, right)
        if sign == "+":
            return _joined(left, right)
        raise unsupported(f'the operator "{sign}"')

    def _logical(self, sign: str, left: Value, other: SyntaxNode) -> Value:
        """The right side may never be evaluated, so what it implies is part of the condition alone."""
        earlier = len(self.implied)
        right = self.evaluate(other)
        implied, self.implied = tuple(self.implied[earlier:]), self.implied[:earlier]
        if sign != "&&" and isinstance(left, ResponsePart) and right in ("", [], {}):
            self.implied += [replace(check, is_implied=True) for check in c.truthy(left).holds or ()]
            return left
        if sign == "??":
            raise unsupported('the operator "??"')
        combined = (c.all_of if sign == "&&" else c.any_of)([c.truthy(left), c.truthy(right)])
        holds, fails = (None if part is None else part + implied for part in (combined.holds, combined.fails))
        is_boolean = all(isinstance(side, ScriptCondition) and side.is_boolean for side in (left, right))
        return ScriptCondition(holds, fails, is_boolean, combined.is_exact)

    def _new(self, node: SyntaxNode) -> Value:
        kind, *arguments = self._all(node.parts)
        if kind == Global("Date"):
            return computed.new_clock(arguments)
        if kind == Global("RegExp") and 0 < len(arguments) < 3 and all(isinstance(text, str) for text in arguments):
            return c.pattern(arguments[0], "".join(arguments[1:]))
        raise unsupported("this object")

    def _call(self, node: SyntaxNode) -> Value:
        callee, *argument_nodes = node.parts
        if callee.kind != "member":
            return self._call_global(self.evaluate(callee), self._all(argument_nodes))
        owner, method = self._all(callee.parts)
        if method in lists.METHODS and isinstance(owner, ResponsePart) and len(argument_nodes) == 1:
            return self._over_list(owner, method, argument_nodes[0])
        # Taking the last item changes a list, which only goes unseen if the list has no name.
        if method == "pop" and callee.parts[0].kind == "call" and not argument_nodes:
            return computed.filtered(owner, member_filter(-1))
        if isinstance(owner, Global):
            return self._call_global(Global(f"{owner.name}.{method}"), self._all(argument_nodes))
        arguments = self._all(argument_nodes)
        if isinstance(owner, Expectation):
            return owner.call(method, arguments, is_list=self._is_list(owner.value))
        return self._call_method(owner, method, arguments)

    def _is_list(self, value: Value) -> bool:
        if not isinstance(value, ResponsePart):
            return False
        return value.is_list or self.assertions.ensure([ScriptCheck(value, {"type": "array"})])

    def _call_global(self, function: Value, arguments: list[Value]) -> Value:
        if not isinstance(function, Global):
            raise unsupported("this call")
        first = arguments[0] if arguments else MISSING
        if function.name == "pm.response.json" or (function.name == "JSON.parse" and arguments == [TEXT]):
            return self.parsed_body()
        if function.name in library.GETTERS:
            return self.variable(first, library.GETTERS[function.name])
        if function.name == "pm.variables.replaceIn" and isinstance(first, str):
            return DynamicSymbol(self.variables.template(first))
        if function.name in library.ENCODERS and len(arguments) == 1:
            return self._encoded(first, library.ENCODERS[function.name])
        return library.call(function.name, arguments)

    def _encoded(self, value: Value, call: str) -> Value:
        if isinstance(value, ResponsePart):
            return computed.filtered(value, call)
        template = as_template(value)
        # What scripts put into Base64 with a colon in it is nearly always a name and a password.
        if call == "base64" and ":" in template:
            template = self.variables.secrets.hide("credentials", template)
        return computed.filtered(DynamicSymbol(self.variables.as_one_placeholder(template)), call)

    def _call_method(self, owner: Value, method: Value, arguments: list[Value]) -> Value:
        if isinstance(owner, computed.Clock) and isinstance(method, str):
            # A random offset must be the same each time that the date is read.
            offsets = [self.pinned("offset", each) if method == "add" else each for each in arguments]
            return computed.clock_method(owner, method, offsets)
        if isinstance(owner, computed.RandomNumber) and (method, arguments) in (("toString", [36]), ("toString", [16])):
            return computed.RandomDigits()
        if method in computed.TEXT_METHODS:
            if isinstance(owner, ResponsePart):
                self.implied += c.has_type(owner, "string").holds or ()
            return computed.text_method(owner, method, arguments)
        if method == "toString" and not arguments:
            self.implied += self._not_null(owner)
            return library.as_text(owner)
        if len(arguments) != 1:
            raise unsupported(f'this use of "{method}"')
        if method == "test" and isinstance(owner, Pattern):
            return c.matches(arguments[0], owner)
        self.implied += self._not_null(owner)
        if method == "hasOwnProperty":
            return c.has_property(owner, arguments[0])
        if method in ("includes", "indexOf"):
            found = c.includes(owner, arguments[0], is_list=self._is_list(owner))
            return found if method == "includes" else library.Index(found)
        if method in _TEXT_METHODS:
            return c.with_text(owner, _TEXT_METHODS[method], arguments[0])
        raise unsupported(f'"{method}"')

    def _not_null(self, value: Value) -> list[ScriptCheck]:
        is_optional = isinstance(value, ResponsePart) and value.source in ("body", "header") and not value.view
        return [replace(check, is_implied=True) for check in c.present(value).holds or ()] if is_optional else []

    def _over_list(self, items: ResponsePart, method: str, callback: SyntaxNode) -> Value:
        parameter, body = _callback_parts(callback)
        self.implied += c.has_type(items, "array").holds or ()
        with self.scope({parameter: lists.item_of(items)}):
            result = self.evaluate(body)
        if method == "map" and isinstance(result, ResponsePart):
            # A path leaves out the items that lack the member, where `map` keeps their places.
            self.implied.append(ScriptCheck(result, {"exists": True}))
        return lists.apply(method, items, result)


def _callback_parts(callback: SyntaxNode) -> tuple[str, SyntaxNode]:
    """The parameter and the result of a function that does nothing but return."""
    if callback.kind == "function" and len(callback.parts) == 2:
        parameter, body = callback.parts
        body = body.parts[0] if body.kind == "block" and len(body.parts) == 1 else body
        if parameter.kind == "name" and body.kind == "return" and body.parts:
            return parameter.value, body.parts[0]
    raise unsupported("this callback")


def _joined(left: Value, right: Value) -> Value:
    if isinstance(left, str) and isinstance(right, ResponsePart):
        return Wrapped(right, before=left)
    if isinstance(left, (ResponsePart, Wrapped)) and isinstance(right, str):
        return Wrapped(left, after=right) if isinstance(left, ResponsePart) else replace(left, after=left.after + right)
    if isinstance(left, (Wrapped, Opaque)):
        return Opaque()
    if not any(
        isinstance(side, str) or (isinstance(side, DynamicSymbol) and side.kind == "text") for side in (left, right)
    ):
        raise unsupported("arithmetic")
    if not all(is_scalar(side) or isinstance(side, DynamicSymbol) for side in (left, right)):
        return Opaque()
    template = as_template(left) + as_template(right)
    if len(template) > MAX_EXPANSION:
        raise unsupported(f"a text of more than {MAX_EXPANSION} characters")
    is_constant = is_scalar(left) and is_scalar(right) and literal(template) == template
    return template if is_constant else DynamicSymbol(template)
