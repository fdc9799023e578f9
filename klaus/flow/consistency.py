"""Checks on a flow that go beyond the shape of one mapping."""

from __future__ import annotations

from klaus.core.wire import EVENT_STREAM
from klaus.flow.format.assertions import CHECK_KINDS
from klaus.lang.template import Dynamic, source_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.errors import Problem
    from klaus.flow.model import Check, Flow, Step
    from klaus.yaml.document import Document

_HTTP, _SSE, _WS = "a plain HTTP step", "an SSE step", "a WebSocket step"
_ONLY_FOR = {"body": _HTTP, "events": _SSE, "messages": _WS, "race": "a race"}
_INSTEAD = {
    _HTTP: "example: body: [{path: $.id, exists: true}], or make the step a stream with sse: {}",
    _SSE: "example: events: [{path: $.id, exists: true}]; to check an error's body, also assert its status",
    _WS: "example: messages: [{path: $.id, exists: true}]",
}


def duplicate_names(document: Document) -> Iterator[Problem]:
    """Looks at the file's plain values, so that other faults do not hide these."""
    names = set()
    for key in ("steps", "finally") if isinstance(document.value, dict) else ():
        steps = document.value.get(key)
        for index, step in enumerate(steps if isinstance(steps, list) else ()):
            if isinstance(step, dict) and isinstance(name := step.get("name"), str):
                if name in names:
                    message = f'step name "{name}" is duplicated; names must be unique'
                    yield document.problem((key, index, "name"), message, hint=f"example: name: {name}-again")
                names.add(name)


def inconsistencies(flow: Flow) -> Iterator[Problem]:
    for step in (*flow.steps, *flow.cleanup):
        if step.request or step.ws:
            yield from _inapplicable(step)
        elif step.include and step.collect:
            message = "collect cannot apply to an include, which has no response of its own"
            yield step.document.problem((*step.path, "forEach", "collect"), message)


def _inapplicable(step: Step) -> Iterator[Problem]:
    kinds = _kinds_of(step)
    for check in step.all_checks():
        if fault := _fault(check, step, kinds):
            yield check.document.problem(check.path, f"{fault} cannot apply to {kinds[0]}", hint=_INSTEAD[kinds[0]])
    for name, source in step.captures.items():
        if (kinds == (_HTTP,) and ("event" in source or "join" in source)) or (step.ws and "event" in source):
            message = f"{'event' if 'event' in source else 'join'} cannot apply to {kinds[0]}"
            yield step.document.problem((*step.path, "capture", name), message, hint="example: capture: {id: $.id}")
    for key, block, condition in (("retry", step.retry, "failIf"), ("loop", step.loop, "until")):
        if block and block.get(condition) == []:
            message = "a condition needs at least one assertion"
            yield step.document.problem((*step.path, key), message, hint="example: {status: 200}")
    if step.request and "saveTo" in step.request and kinds[0] == _SSE:
        yield step.document.problem((*step.path, "request", "saveTo"), f"saveTo cannot apply to {_SSE}")


def _kinds_of(step: Step) -> tuple[str, ...]:
    """What the step may turn out to be, the likeliest first."""
    if not step.request:
        return (_WS,)
    accept = ""
    for name, value in step.request.get("headers", {}).items():
        accept = value if name.lower() == "accept" else accept
    if step.sse is None and EVENT_STREAM not in source_text(accept).lower():
        return (_HTTP, _SSE) if isinstance(accept, Dynamic) else (_HTTP,)
    # A stream that is refused has an ordinary body, and so may an answer to an Accept that offers a choice.
    expects_refusal = any(check.key == "status" and check.operand not in (200, "2xx") for check in step.checks)
    return (_SSE, _HTTP) if expects_refusal or (step.sse is None and "," in source_text(accept)) else (_SSE,)


def _fault(check: Check, step: Step, kinds: tuple[str, ...]) -> str | None:
    only_for = _ONLY_FOR.get(CHECK_KINDS[check.key].looks_at)
    if only_for and only_for not in kinds:
        return f"assert.{check.key}"
    if check.key == "duration" and "firstEventMaxMs" in check.operand and kinds == (_HTTP,):
        return "firstEventMaxMs"
    return "event" if check.key == "messages" and "event" in check.operand else None
