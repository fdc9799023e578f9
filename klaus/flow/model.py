"""A flow as the engine runs it. Blocks such as `request` stay mappings of compiled values, keyed as in the file."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from klaus.flow.format.context import FileContext, Path, References
    from klaus.flow.format.shapes import Fields
    from klaus.lang.condition import Condition
    from klaus.yaml.document import Document


class Check:
    """One assertion: a key of `assert` and its value, or one entry of that key's list."""

    __slots__ = ("document", "key", "operand", "path")

    def __init__(self, key: str, operand: Any, document: Document, path: Path) -> None:
        self.key = key
        self.operand = operand
        self.document = document
        self.path = path


class Step:
    def __init__(self, fields: Fields, path: Path, context: FileContext) -> None:
        self.document = context.document
        self.path = path
        self.name: str = fields["name"]
        self.request: Fields | None = fields.get("request")
        self.sse: Fields | None = fields.get("sse")
        self.ws: Fields | None = fields.get("ws")
        self.use: str | None = fields.get("use")
        self.include: str | None = fields.get("include")
        self.included: Flow | None = None
        # The including flow's, which the included steps start from.
        self.defaults: Fields = {}
        self.parameters: Fields = fields.get("with", {})
        # The `vars` of the file that `use` names.
        self.vars: Fields = {}
        self.captures: dict[str, Fields] = fields.get("capture", {})
        self.checks: list[Check] = fields.get("assert", [])
        self.condition: Condition | None = fields.get("if")
        self.retry: Fields | None = fields.get("retry")
        self.loop: Fields | None = fields.get("loop")
        self.for_each: Fields | None = fields.get("forEach")
        self.collect: Fields = (self.loop or self.for_each or {}).get("collect", {})
        self.continue_on_error: bool = fields.get("continueOnError", False)

    def all_checks(self) -> list[Check]:
        """With those of `failIf` and `until`."""
        if not (self.retry or self.loop):
            return self.checks
        return [*self.checks, *(self.retry or {}).get("failIf", ()), *(self.loop or {}).get("until", ())]

    def capture_names(self) -> list[str]:
        """With those of a script and of `collect`."""
        in_script = [name for action in (self.ws or {}).get("script", ()) for name in action.get("capture", ())]
        return [*self.captures, *in_script, *self.collect]


class Flow:
    def __init__(self, fields: Fields, path: Path, context: FileContext) -> None:
        self.document = context.document
        self.file = context.document.file
        self.references: References = context.references
        self.warnings = context.warnings
        self.name: str = fields["name"]
        self.description: str | None = fields.get("description")
        self.env: str | None = fields.get("env")
        self.tags: list[str] = fields.get("tags", [])
        self.vars: Fields = fields.get("vars", {})
        # None leaves it to the flows that it needs, or that include it.
        self.cookies: bool | None = fields.get("cookies")
        self.defaults: Fields = fields.get("defaults", {})
        self.needed_files: list[str] = fields.get("needs", [])
        self.needs: list[Flow] = []
        self.steps: list[Step] = fields["steps"]
        self.cleanup: list[Step] = fields.get("finally", [])
        # How many steps it has, with those that it includes.
        self.size = len(self.steps) + len(self.cleanup)

    def capture_names(self) -> set[str]:
        return {name for step in self.all_steps() for name in step.capture_names()}

    def all_steps(self) -> list[Step]:
        """With the `finally` steps, and the steps of included flows."""
        own = [*self.steps, *self.cleanup]
        return own + [inner for step in own if step.included for inner in step.included.all_steps()]


def locate(document: Document, path: Path) -> str:
    return f"{document.file}:{document.key_position(path)[0]}"
