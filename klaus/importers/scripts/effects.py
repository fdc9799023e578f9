"""What a statement may have done although it was not translated, so that nothing after it is translated wrongly."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from klaus.importers.scripts.computed import CLOCK_CHANGES, Clock
from klaus.importers.scripts.symbols import ResponsePart, Value
from klaus.importers.scripts.syntax import SyntaxNode, is_assignment
from klaus.importers.scripts.tokens import Token

_MUTATORS = ("push", "pop", "shift", "unshift", "splice", "sort", "reverse", "fill", *CLOCK_CHANGES)


def declared(statement: SyntaxNode) -> list[str]:
    targets = [binding.parts[0] for binding in statement.parts] if statement.kind == "declare" else []
    return [node.value for target in targets for node in target.walk() if node.kind == "name"]


def declared_within(body: SyntaxNode) -> Iterator[str]:
    return (name for node in _outside_functions(body) for name in declared(node))


def _outside_functions(statement: SyntaxNode) -> Iterator[SyntaxNode]:
    pending = list(statement.parts[-1:] if statement.kind == "function" else [statement])
    while pending:
        node = pending.pop()
        yield node
        pending.extend(part for part in node.parts if part.kind != "function")


def assigned_names(statement: SyntaxNode, tokens: list[Token], names: Mapping[str, Value]) -> set[str]:
    """The names whose value may have changed. A change inside an object shows through every name for a part of it."""
    found = set(declared_within(statement))
    for node in statement.walk():
        if node.kind in ("loop", "switch"):
            found.update(tokens[index - 1].text for index in node.tokens if is_assignment(tokens[index]))
        target = _changed_by(node)
        if target is not None and target.kind == "name" and node.kind != "call":
            found.add(target.value)
        elif target is not None:
            roots = {part.value for part in target.walk() if part.kind == "name" and part.value in names}
            found |= roots
            for kind in (ResponsePart, Clock):
                if any(isinstance(names.get(root), kind) for root in roots):
                    found.update(name for name, value in names.items() if isinstance(value, kind))
    return found


def _changed_by(node: SyntaxNode) -> SyntaxNode | None:
    if node.kind == "assign" or (node.kind == "unary" and node.value in ("++", "--", "delete")):
        return node.parts[0]
    callee = node.parts[0] if node.kind == "call" else node
    is_mutation = node.kind == "call" and callee.kind == "member" and callee.parts[1].value in _MUTATORS
    return callee.parts[0] if is_mutation else None


def leaves_early(statement: SyntaxNode, tokens: list[Token], *, from_loop: bool = False) -> bool:
    """Whether the statements after it, or with `from_loop` its own later turns, may never run."""
    exits = ("return", "break", "continue") if from_loop else ("return",)
    return any(
        node.kind in exits or (node.kind == "switch" and any(tokens[index].text == "return" for index in node.tokens))
        for node in _outside_functions(statement)
    )
