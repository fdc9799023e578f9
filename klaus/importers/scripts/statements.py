"""Runs through a step's scripts statement by statement. Each is translated whole, or noted with its line."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from klaus.core.values import MISSING
from klaus.importers.generated import NOW
from klaus.importers.model import PLACEHOLDER, ImportedStep, UntranslatableError, placeholder, with_filter
from klaus.importers.scripts import conditions as c
from klaus.importers.scripts import library
from klaus.importers.scripts.assertions import Assertions, capture_source
from klaus.importers.scripts.chai import Expectation
from klaus.importers.scripts.computed import Clock
from klaus.importers.scripts.effects import assigned_names, declared, declared_within, leaves_early
from klaus.importers.scripts.expressions import UNKNOWN, Evaluator
from klaus.importers.scripts.lists import is_about, item_of
from klaus.importers.scripts.script import Script
from klaus.importers.scripts.symbols import (
    TRUE,
    DynamicSymbol,
    Global,
    Opaque,
    ResponsePart,
    ScriptCondition,
    Value,
    Wrapped,
    as_template,
    unsupported,
)
from klaus.importers.scripts.syntax import SyntaxNode
from klaus.importers.variables import SCOPES, Assignment, Variables, klaus_name
from klaus.lang.template import literal

MAX_STATEMENTS = 20_000


class _Mode(NamedTuple):
    has_response: bool
    is_inherited: bool
    item: ResponsePart | None = None
    """What the innermost loop is looking at."""
    captures_only: bool = False
    may_throw: bool = False
    """Inside a `try` whose handler lets the script go on."""


class StepScripts:
    def __init__(self, step: ImportedStep, variables: Variables) -> None:
        self._step = step
        self._variables = variables
        self._assertions = Assertions()
        self._values = Evaluator(variables, self._assertions)
        self._script = Script("", "")
        self._mode = _Mode(False, False)
        self._remaining = MAX_STATEMENTS
        self.added_headers: list[tuple[str, str, bool]] = []
        """Each name and value, and whether it replaces a header of that name."""

    def run(self, script: Script, *, has_response: bool, is_inherited: bool = False) -> None:
        if script.broken_at is not None:
            reason = "the script cannot be read here, so none of it is translated"
            self._variables.flow.note(reason, script.source, script.place_of(script.broken_at))
        self._script, self._mode = script, _Mode(has_response, is_inherited)
        self._values.names.clear()
        self._run_all(script.statements)

    def finish(self) -> None:
        self._step.asserts = self._assertions.block()

    def _run_all(self, statements: Sequence[SyntaxNode]) -> bool:
        """False if the function that they are in may have returned."""
        for index, statement in enumerate(statements):
            if not self._run(statement):
                if rest := statements[index + 1 :]:
                    self._give_up(rest, "it comes after a statement that may end the script early")
                return False
        return True

    def _run(self, statement: SyntaxNode) -> bool:
        self._values.implied = []
        self._remaining -= 1
        try:
            if self._remaining < 0:
                raise unsupported(f"more than {MAX_STATEMENTS} statements")
            return self._translate(statement)
        except UntranslatableError as error:
            self._give_up([statement], str(error))
        except RecursionError:
            self._give_up([statement], "it is nested too deeply")
        return not leaves_early(statement, self._script.tokens)

    def _run_in(self, statement: SyntaxNode, mode: _Mode) -> None:
        outer, self._mode = self._mode, mode
        self._run(statement)
        self._mode = outer

    def _note(self, reason: str, statements: Sequence[SyntaxNode]) -> None:
        if statements and not self._mode.captures_only:
            self._variables.flow.note(reason, *self._script.excerpt(statements))

    def _give_up(self, statements: Sequence[SyntaxNode], reason: str) -> None:
        for statement in statements:
            self._forget(assigned_names(statement, self._script.tokens, self._values.names))
        self._note(reason, statements)

    def _translate(self, statement: SyntaxNode) -> bool:
        kind, parts = statement.kind, statement.parts
        if kind == "block":
            own = [name for part in parts if part.value in ("let", "const") for name in declared(part)]
            with self._values.scope(dict.fromkeys(own, UNKNOWN)):
                return self._run_all(parts)
        if kind == "if":
            return self._if(statement)
        if kind == "declare":
            for binding in parts:
                self._assign(*binding.parts)
        elif kind in ("expression", "return"):
            for expression in parts:
                self._perform(expression)
        elif kind == "for_of" and not leaves_early(statement, self._script.tokens, from_loop=True):
            self._loop(self._values.evaluate(parts[1]), parts[0].value, parts[2])
        elif kind == "try" and statement.value == "catch" and all(map(_is_assignment, parts[0].parts)):
            self._run_in(parts[0], self._mode._replace(may_throw=all(map(_is_assignment, parts[1].parts))))
        else:
            raise unsupported({"for_of": "this loop", "loop": "this loop"}.get(kind, f'"{kind}"'))
        return kind != "return"

    def _bind(self, name: str, value: Value) -> None:
        maps = self._values.names.maps
        next((names for names in maps if name in names), maps[-1])[name] = value

    def _assign(self, target: SyntaxNode, expression: SyntaxNode) -> None:
        value = self._values.evaluate(expression)
        if isinstance(value, Expectation) and value.claims:
            raise unsupported("an assertion that is stored")
        if target.kind == "name" and self._script.is_read_again(target.value):
            bound = {target.value: self._values.pinned(target.value, value)}
        elif target.kind == "name":
            bound = {target.value: value}
        elif target.kind == "object" and all(_is_plain_property(part) for part in target.parts):
            bound = {name.value: self._values.member(value, key.value) for key, name in (p.parts for p in target.parts)}
        else:
            raise unsupported("this assignment")
        self._require(TRUE)
        for name, item in bound.items():
            self._bind(name, item)

    def _require(self, condition: ScriptCondition) -> None:
        if condition.holds is None:
            raise unsupported("this condition")
        checks = [*self._values.implied, *condition.holds]
        if checks and not self._mode.has_response:
            raise unsupported("a check before the request")
        item = self._mode.item
        if item and not all(is_about(check, item) for check in checks):
            raise unsupported("a check in a loop that is not about the loop's item")
        if not self._mode.captures_only and not self._mode.may_throw:
            self._assertions.add(checks)
            if any(c.BY_PHRASE in check.matchers for check in checks):
                self._variables.flow.note('a phrase such as "Not Found" is checked by its code', place="status phrases")
        self._values.implied = []

    def _perform(self, expression: SyntaxNode) -> None:
        if expression.kind == "assign" and expression.value == "=":
            self._perform_assignment(*expression.parts)
        elif expression.kind != "literal" and not (expression.kind == "call" and self._perform_call(*expression.parts)):
            result = self._values.evaluate(expression)
            claims = result.claims if isinstance(result, Expectation) else ()
            if not claims and not isinstance(result, (ResponsePart, Clock)):
                raise UntranslatableError("it checks nothing")
            self._require(c.all_of(claims))

    def _perform_assignment(self, target: SyntaxNode, expression: SyntaxNode) -> None:
        if target.kind != "member" or self._values.evaluate(target.parts[0]) != Global("tests"):
            self._assign(target, expression)
            return
        name = self._values.evaluate(target.parts[1])
        condition = self._values.condition(expression)
        self._require(condition)
        if isinstance(name, str):
            self._values.tests[name] = condition

    def _perform_call(self, callee: SyntaxNode, *arguments: SyntaxNode) -> bool:
        """False for a call that only has a value."""
        evaluate, name = self._values.evaluate, self._global_name(callee)
        if name in library.TESTS and len(arguments) == 2:
            self._call_back(arguments[1], [])
        elif name in library.SETTERS and len(arguments) == 2:
            self._set(evaluate(arguments[0]), evaluate(arguments[1]), name)
        elif name in library.UNSETTERS and len(arguments) == 1 and isinstance(key := evaluate(arguments[0]), str):
            self._require_unconditional()
            self._variables.unset(key)
            self._values.stored.pop(key, None)
        elif name in library.LOGS:
            for argument in arguments:
                evaluate(argument)
            self._require(TRUE)
        elif name in library.HEADER_ADDERS and len(arguments) == 1 and not self._mode.has_response:
            self._add_header(evaluate(arguments[0]), replaces=name.endswith("upsert"))
        elif name == "client.assert" and arguments:
            self._require(self._values.condition(arguments[0]))
        elif name == "pm.test.skip":
            raise UntranslatableError("the source skips this test")
        elif callee.kind == "member" and callee.parts[1].value == "forEach" and _is_one_function(arguments):
            self._loop(evaluate(callee.parts[0]), "", arguments[0])
        else:
            return False
        return True

    def _add_header(self, header: Value, *, replaces: bool) -> None:
        if not isinstance(header, dict) or set(header) != {"key", "value"} or not isinstance(header["key"], str):
            raise unsupported("this header")
        value = header["value"]
        template = self._variables.template(value) if isinstance(value, str) else as_template(value)
        self.added_headers.append((header["key"], template, replaces))

    def _global_name(self, node: SyntaxNode) -> str:
        if node.kind == "member" and node.parts[1].kind == "literal":
            return f"{self._global_name(node.parts[0])}.{node.parts[1].value}"
        return node.value if node.kind == "name" and node.value not in self._values.names else ""

    def _call_back(self, function: SyntaxNode, arguments: list[Value]) -> None:
        if function.kind != "function" or len(function.parts) > len(arguments) + 1:
            raise unsupported("this callback")
        *parameters, body = function.parts
        if any(parameter.kind != "name" for parameter in parameters):
            raise unsupported("these parameters")
        local = dict.fromkeys(declared_within(body), UNKNOWN)
        with self._values.scope({**local, **{name.value: value for name, value in zip(parameters, arguments)}}):
            self._run(body)

    def _loop(self, items: Value, name: str, body: SyntaxNode) -> None:
        """Over constants it is unrolled. Over a list in the body, its checks become `each`."""
        outer = self._mode
        if isinstance(items, list):
            self._require(TRUE)
            turns = items
        else:
            turns = [item_of(items)]
            self._require(c.has_type(items, "array"))
            self._mode = outer._replace(item=turns[0])
        # What one turn assigns, the next turn and the code after the loop would see.
        carried = assigned_names(body, self._script.tokens, self._values.names) - set(declared_within(body))
        try:
            for item in turns[: max(self._remaining, 1)]:
                self._forget(carried)
                if body.kind == "function":
                    self._call_back(body, [item, Opaque()])
                else:
                    with self._values.scope({name: item}):
                        self._run(body)
        finally:
            self._mode = outer
        self._forget(carried)

    def _forget(self, names: set[str]) -> None:
        for name in names:
            self._bind(name, UNKNOWN)

    def _if(self, statement: SyntaxNode) -> bool:
        guard, body, *otherwise = statement.parts
        try:
            condition = self._values.condition(guard)
        except UntranslatableError:
            condition = ScriptCondition(None)
        if not otherwise and _only_fails(body):
            self._require(condition.negated())
            return True
        # Where the step fails unless the condition has one value, only that branch can change its verdict.
        for checks, taken, other in ((condition.holds, [body], otherwise), (condition.fails, otherwise, [body])):
            if checks is not None and self._assertions.ensure(check for check in checks if not check.is_implied):
                self._require(ScriptCondition(checks))
                goes_on = self._run_all(taken)
                self._note("this branch never runs in a step that passes", other)
                return goes_on
        raise UntranslatableError(f"it depends on a condition{self._capture_anyway(body, otherwise)}")

    def _capture_anyway(self, body: SyntaxNode, otherwise: list[SyntaxNode]) -> str:
        """Later steps need the values. Returns what the note should add."""
        has_rival = any(node.value == "set" for branch in otherwise for node in branch.walk())
        outer, before = self._mode, dict(self._step.capture)
        if outer.has_response and not outer.is_inherited and not has_rival:
            self._run_in(body, outer._replace(captures_only=True))
        names = [name for name, source in self._step.capture.items() if before.get(name) != source]
        return f"; {', '.join(names)} is captured whatever the condition" if names else ""

    def _require_unconditional(self) -> None:
        if self._mode.item or self._mode.captures_only:
            raise unsupported("a variable that is set in a loop")

    def _set(self, name: Value, value: Value, setter: str) -> None:
        scope = library.SETTERS[setter]
        if not isinstance(name, str) or not name.strip():
            raise unsupported("a variable whose name is computed")
        if stronger := self._variables.scopes.get(name, set()).intersection(SCOPES[: SCOPES.index(scope)]):
            raise UntranslatableError(f'the {min(stronger)} variable "{name}" hides the value that it sets')
        if scope in ("collection", "global") and (owner := self._variables.outranking.get(klaus_name(name))):
            self._variables.flow.note(f'this sets "{name}", where Postman would keep that of the environment {owner}')
        value = library.as_text(value) if setter.startswith("postman.") and not isinstance(value, Wrapped) else value
        if isinstance(value, (ResponsePart, Wrapped)):
            self._capture(name, value, scope)
            return
        self._require_unconditional()
        template = self._variables.secrets.hide_if_named(name, as_template(value))
        self._require(TRUE)
        is_json = isinstance(value, DynamicSymbol) and value.kind != "text" and bool(PLACEHOLDER.fullmatch(template))
        if is_json and value.kind != "json" and template != NOW and not template.endswith("| number}}"):
            template = with_filter(template, "number")
        constant = MISSING if isinstance(value, (str, DynamicSymbol)) else value
        self._variables.assign(name, Assignment(template, is_json, constant), scope)
        self._values.stored.pop(name, None)

    def _capture(self, name: str, value: ResponsePart | Wrapped, scope: str) -> None:
        wrapped = value if isinstance(value, Wrapped) else Wrapped(value)
        subject, capture = wrapped.subject, klaus_name(name)
        source = capture_source(subject)
        if source is MISSING or self._mode.item or not self._mode.has_response:
            raise unsupported("this capture")
        self._require(TRUE)
        reference = placeholder(f"{capture} | json" if subject.view == "json" else capture)
        is_json = value is subject and (subject.is_json or subject.source == "status") and not subject.view
        template = literal(wrapped.before) + reference + literal(wrapped.after)
        self._variables.capture(name, Assignment(template, is_json), scope)
        self._step.capture[capture] = source
        self._values.stored[name] = value
        self._assertions.note_capture(replace(subject, view=""))


def _is_one_function(arguments: Sequence[SyntaxNode]) -> bool:
    return [argument.kind for argument in arguments] == ["function"]


def _is_plain_property(node: SyntaxNode) -> bool:
    return node.kind == "property" and [part.kind for part in node.parts] == ["literal", "name"]


def _is_assignment(statement: SyntaxNode) -> bool:
    if statement.kind != "expression":
        return statement.kind == "declare"
    expression = statement.parts[0]
    return expression.kind == "assign" and expression.parts[0].kind == "name"


def _only_fails(body: SyntaxNode) -> bool:
    statements = body.parts if body.kind == "block" else [body]
    return len(statements) == 1 and statements[0].kind == "throw"
