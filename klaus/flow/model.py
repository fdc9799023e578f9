"""A flow as the engine runs it.

A block that can hold templates, such as `request`, stays a mapping of compiled values, keyed as in the file. blocks.py
has the type that it renders to.
"""

from __future__ import annotations

from klaus.lang.template import Dynamic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from klaus.core.wire import ProtocolName
    from klaus.flow.blocks import ForEachBlock, LoopBlock, RetryBlock, ScriptAction
    from klaus.flow.format.context import FileContext, Path, References
    from klaus.flow.format.shapes import Fields
    from klaus.lang.condition import Condition
    from klaus.yaml.document import Document


class Check:
    """One assertion: a key of `assert` and its value, or one entry of that key's list."""

    __slots__ = ("document", "is_dynamic", "is_late", "judge", "key", "operand", "path")

    def __init__(self, key: str, operand: Any, document: Document, path: Path, is_late: bool) -> None:
        self.key = key
        self.operand = operand
        self.document = document
        self.path = path
        self.is_late = is_late
        self.is_dynamic = isinstance(operand, Dynamic)
        # The engine keeps here what it has made of the check, which takes the rendered operand and an exchange.
        self.judge: Any = None


# The keys of a step that make its request a stream, with their summaries. net/streams/in_body.py has their parsers.
BODY_STREAMS: dict[ProtocolName, str] = {
    "sse": "Reads the response as server-sent events, as `Accept: text/event-stream` also does.",
    "lines": "Reads the response as NDJSON or JSON Lines. Each line is an event.",
}


# With any of these, a step is not simply sent once.
_CONTROLLING_KEYS = frozenset(
    ("if", "skip", "waitMs", "retry", "loop", "forEach", "use", "include", "with", "during", "ws")
)
# Most steps lack most keys. They share these, which nothing adds to.
_NO_FIELDS: Fields = {}
_NO_ITEMS: list[Any] = []


class Step:
    __slots__ = (
        *("assignments", "captures", "checks", "collect", "condition", "continue_on_error", "defaults", "document"),
        *("during", "follows_contract", "for_each", "has_late_checks", "include", "included", "is_plain", "is_timed"),
        *("listen", "loop", "name", "parameters", "path", "race", "request", "retry", "skip", "stream", "title"),
        *("use", "used", "vars", "wait_ms", "ws"),
    )

    def __init__(self, fields: Fields, path: Path, context: FileContext) -> None:
        self.document = context.document
        self.path = path
        self.name: str = fields["name"]
        # The name as reports show it.
        self.title: Dynamic | str = context.template(self.name, (*path, "name")) if "{{" in self.name else self.name
        self.request: Fields | None = fields.get("request")
        # The key and the block that make the request a stream.
        self.stream: tuple[ProtocolName, Fields] | None = None
        for key in BODY_STREAMS:
            if key in fields:
                self.stream = (key, fields[key])
        self.ws: Fields | None = fields.get("ws")
        self.listen: Fields | None = fields.get("listen")
        self.during: list[Step] = fields.get("during", _NO_ITEMS)
        self.race: Dynamic | int | None = fields.get("race")
        self.use: str | None = fields.get("use")
        self.used: Flow | None = None
        self.include: str | None = fields.get("include")
        self.included: Flow | None = None
        # The including flow's, which the included steps start from.
        self.defaults: Fields = _NO_FIELDS
        self.parameters: Fields = fields.get("with", _NO_FIELDS)
        # The `vars` of the file that `use` names.
        self.vars: Fields = _NO_FIELDS
        self.captures: dict[str, Fields] = fields.get("capture", _NO_FIELDS)
        self.assignments: Fields = fields.get("set", _NO_FIELDS)
        self.set_checks(fields.get("assert", _NO_ITEMS))
        self.condition: Condition | None = fields.get("if")
        self.skip: str | bool = fields.get("skip", False)
        self.wait_ms: Dynamic | float | None = fields.get("waitMs")
        self.retry: RetryBlock | None = fields.get("retry")
        self.loop: LoopBlock | None = fields.get("loop")
        self.for_each: ForEachBlock | None = fields.get("forEach")
        self.collect: Fields = (fields.get("loop") or fields.get("forEach") or _NO_FIELDS).get("collect", _NO_FIELDS)
        self.continue_on_error: bool = fields.get("continueOnError", False)
        self.follows_contract: bool = fields.get("contract", True)
        # It is tried once, with nothing to decide or render first.
        self.is_plain = _CONTROLLING_KEYS.isdisjoint(fields) and isinstance(self.title, str)

    def set_checks(self, checks: list[Check]) -> None:
        self.checks = checks
        self.has_late_checks = self.is_timed = False
        for check in checks:
            if check.is_late:
                self.has_late_checks = True
            elif check.key == "duration":
                self.is_timed = True

    @property
    def protocol(self) -> ProtocolName | None:
        """None for a step that sends nothing of its own. An Accept header can still make "http" a stream."""
        if self.request:
            return self.stream[0] if self.stream else "http"
        if self.ws:
            return "ws"
        return "listen" if self.listen else None

    @property
    def script(self) -> list[ScriptAction]:
        return self.ws.get("script", []) if self.ws else []

    def nested_steps(self) -> list[Step]:
        """Those of its `during`, and of its script's."""
        if not self.ws:
            return self.during
        return [*self.during, *(step for action in self.script for step in action.get("during", ()))]

    def all_checks(self) -> list[Check]:
        """With those of `failIf` and `until`."""
        if not (self.retry or self.loop):
            return self.checks
        fail_if = self.retry.get("failIf", []) if self.retry else []
        until = self.loop.get("until", []) if self.loop else []
        return [*self.checks, *fail_if, *until]

    def capture_names(self) -> list[str]:
        """With those of a script, `collect`, `set` and `listen`."""
        if not (self.ws or self.listen):
            return [*self.captures, *self.collect, *self.assignments]
        in_script = [name for action in self.script for name in action.get("capture", ())]
        hook = [self.listen["as"]] if self.listen else []
        return [*self.captures, *in_script, *self.collect, *self.assignments, *hook]


class Flow:
    def __init__(self, fields: Fields, path: Path, context: FileContext) -> None:
        self.document = context.document
        self.file = context.document.file
        self.references: References = context.references
        self.warnings = context.warnings
        self.templates = context.templates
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
        self._own_steps = list(_with_nested([*self.steps, *self.cleanup]))
        self._capture_names: frozenset[str] | None = None

    def capture_names(self) -> frozenset[str]:
        """Only once the flows that it includes are linked."""
        if self._capture_names is None:
            self._capture_names = frozenset([name for step in self.all_steps() for name in step.capture_names()])
        return self._capture_names

    def own_steps(self) -> list[Step]:
        """All that this file holds: with the `finally` steps, and those nested in a `during`."""
        return self._own_steps.copy()

    def all_steps(self) -> list[Step]:
        """With the steps of included flows."""
        own = self.own_steps()
        return own + [inner for step in own if step.included for inner in step.included.all_steps()]

    def step_names(self) -> list[str]:
        """The steps after which a run can stop, as they are written. An included one is `outer/inner`."""
        names = []
        for step in self.steps:
            names.append(step.name)
            if step.included:
                names += [f"{step.name}/{inner}" for inner in step.included.step_names()]
        return names


def _with_nested(steps: list[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        if step.during or step.ws:
            yield from _with_nested(step.nested_steps())


def locate(document: Document, path: Path) -> str:
    return f"{document.file}:{document.key_position(path)[0]}"
