"""Checks on a flow that go beyond the shape of one mapping."""

from __future__ import annotations

from functools import cache

from klaus.core.errors import did_you_mean
from klaus.core.media import EVENT_STREAM
from klaus.flow.format.assertions import CHECK_KINDS
from klaus.lang.built_ins import RESERVED
from klaus.lang.template import Dynamic, source_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.errors import Problem
    from klaus.core.values import Json, JsonObject
    from klaus.flow.format.context import Path
    from klaus.flow.model import Flow, Step
    from klaus.yaml.document import Document

_HTTP, _SSE, _LINES, _WS = "a plain HTTP step", "an SSE step", "a stream of lines", "a WebSocket step"
_HOOK, _IDLE = "a listen step", "a step that sends nothing"
# Any other protocol gives events without a type, as lines do.
_BY_PROTOCOL = {"sse": _SSE, "ws": _WS, "listen": _HOOK, None: _IDLE}
# What each kind of step has for a check to look at.
_HAS = {
    _HTTP: ("response", "body", "race"),
    _SSE: ("response", "events"),
    _LINES: ("response", "events"),
    _WS: ("response", "messages"),
    _HOOK: ("response", "body"),
    _IDLE: (),
}
_ON_EVENTS = "example: events: [{path: $.id, exists: true}]; to check an error's body, also assert its status"
_INSTEAD = {
    _HTTP: "example: body: [{path: $.id, exists: true}], or make the step a stream with sse: {}",
    _SSE: _ON_EVENTS,
    _LINES: _ON_EVENTS,
    _WS: "example: messages: [{path: $.id, exists: true}]",
    _HOOK: "example: body: [{path: $.id, exists: true}]",
    _IDLE: 'example: request: {method: GET, url: "{{baseUrl}}/me"}',
}


def duplicate_names(document: Document) -> Iterator[Problem]:
    """Looks at the file's plain values, so that other faults do not hide these."""
    names = set()
    for key in ("steps", "finally"):
        for path, step in _written_steps(document.value, (), key):
            if isinstance(name := step.get("name"), str):
                if name in names:
                    message = f'step name "{name}" is duplicated; names must be unique'
                    yield document.problem((*path, "name"), message, hint=f"example: name: {name}-again")
                names.add(name)


def _written_steps(holder: Json, path: Path, key: str) -> Iterator[tuple[Path, JsonObject]]:
    for step_path, step in _mappings_under(holder, path, key):
        yield step_path, step
        if "during" in step:
            yield from _written_steps(step, step_path, "during")
        if "ws" in step:
            for action_path, action in _mappings_under(step["ws"], (*step_path, "ws"), "script"):
                yield from _written_steps(action, action_path, "during")


def _mappings_under(holder: Json, path: Path, key: str) -> list[tuple[Path, JsonObject]]:
    items = holder.get(key) if isinstance(holder, dict) else None
    if not isinstance(items, list):
        return []
    return [((*path, key, index), item) for index, item in enumerate(items) if isinstance(item, dict)]


def inconsistencies(flow: Flow) -> Iterator[Problem]:
    for step in flow.own_steps():
        if isinstance(step.skip, str) and step.skip.startswith("{{") and step.skip.endswith("}}"):
            message = "skip takes a reason and always skips; use if to decide by a variable"
            yield step.document.problem((*step.path, "skip"), message, hint="example: if: vars.mode == full")
        for name in step.assignments:
            if name in RESERVED:
                message = f'"{name}" is a built-in, so this value could never be read'
                yield step.document.problem((*step.path, "set", name), message, at_key=True)
        if step.include:
            if step.collect:
                message = "collect cannot apply to an include, which has no response of its own"
                yield step.document.problem((*step.path, "forEach", "collect"), message)
        elif step.request or not step.use:
            yield from _inconsistencies_of(step)


def _inconsistencies_of(step: Step) -> Iterator[Problem]:
    kinds = _kinds_of(step)
    if kinds == (_IDLE,) and (path := _needs_an_answer(step)):
        yield step.document.problem(path, f"request is required, as {_IDLE} has no response", hint=_INSTEAD[_IDLE])
        return
    unfit = _unfit_checks(kinds, bool(step.race))
    for check in step.all_checks():
        if check.key in unfit:
            field, message = unfit[check.key]
            if not field or field in check.operand:
                yield check.document.problem(check.path, message, hint=_INSTEAD[kinds[0]])
    for name, source in step.captures.items():
        for key in ("event", "join"):
            if key in source and not _has_item_key(kinds, key):
                message = f"{key} cannot apply to {kinds[0]}"
                hint = "example: capture: {id: $.id}"
                yield step.document.problem((*step.path, "capture", name), message, hint=hint)
                break
    for path, message, example in _block_faults(step, kinds):
        yield step.document.problem((*step.path, *path), message, hint=f"example: {example}")


def _needs_an_answer(step: Step) -> Path | None:
    """Where the request is missing, if the step looks at a response."""
    looks = any(CHECK_KINDS[check.key].looks_at != "nothing" for check in step.all_checks())
    does_nothing = not (step.checks or step.assignments or step.skip) and step.wait_ms is None
    return (*step.path, "request") if looks or does_nothing or step.captures or step.collect else None


def _block_faults(step: Step, kinds: tuple[str, ...]) -> Iterator[tuple[Path, str, str]]:
    """Each is a path within the step, a message and an example."""
    if step.retry and step.retry.get("failIf") == []:
        yield ("retry",), "a condition needs at least one assertion", "{status: 200}"
    if step.loop and step.loop.get("until") == []:
        yield ("loop",), "a condition needs at least one assertion", "{status: 200}"
    if step.loop and "while" in step.loop and step.loop["while"] not in step.captures:
        name = step.loop["while"]
        message = f'"{name}" is not a capture of this step{did_you_mean(name, step.captures)}'
        yield ("loop", "while"), message, "capture: {next: {link: next}}"
    saves = step.request is not None and "saveTo" in step.request
    if saves and (kinds[0] != _HTTP or step.race):
        yield ("request", "saveTo"), f"saveTo cannot apply to {'a race' if step.race else kinds[0]}", "remove it"
    if step.race and kinds[0] != _HTTP:
        yield ("race",), f"race cannot apply to {kinds[0]}", 'request: {method: POST, url: "{{baseUrl}}/seats/7"}'
    if step.during and kinds in ((_HTTP,), (_IDLE,)):
        yield ("during",), f"during cannot apply to {kinds[0]}, which holds nothing open", "sse: {}"
    if step.retry and step.nested_steps():
        yield ("retry",), "retry cannot apply to a step with during", "a longer maxDurationMs"
    if kinds[0] == _LINES and step.stream and "event" in step.stream[1].get("until", ()):
        yield (step.stream[0], "until"), f"event cannot apply to {_LINES}", "until: {path: $.type, equals: done}"


def _kinds_of(step: Step) -> tuple[str, ...]:
    """What the step may turn out to be, the likeliest first."""
    if not step.request:
        return (_BY_PROTOCOL.get(step.protocol, _LINES),)
    accept = ""
    for name, value in step.request.get("headers", {}).items():
        if name.lower() == "accept":
            accept = value
    if not step.stream and not (accept and EVENT_STREAM in source_text(accept).lower()):
        return (_HTTP, _SSE) if isinstance(accept, Dynamic) else (_HTTP,)
    stream = _BY_PROTOCOL.get(step.protocol, _LINES) if step.stream else _SSE
    # A stream that is refused has an ordinary body, and so may an answer to an Accept that offers a choice.
    expects_refusal = any(check.key == "status" and check.operand not in (200, "2xx") for check in step.checks)
    if expects_refusal or (not step.stream and "," in source_text(accept)):
        return stream, _HTTP
    return (stream,)


def _has_item_key(kinds: tuple[str, ...], key: str) -> bool:
    """Only SSE has types of event, and every stream has items to join."""
    return _SSE in kinds or (key == "join" and kinds[0] in (_LINES, _WS))


@cache
def _unfit_checks(kinds: tuple[str, ...], is_race: bool) -> dict[str, tuple[str, str]]:
    """For each key of `assert` that may not apply: the field at fault ("" for the whole check), and the message."""
    unfit = {}
    if not _has_item_key(kinds, "join"):
        unfit["duration"] = ("firstEventMaxMs", f"firstEventMaxMs cannot apply to {kinds[0]}")
    if not _has_item_key(kinds, "event"):
        unfit["messages"] = unfit["events"] = ("event", f"event cannot apply to {kinds[0]}")
    if kinds == (_HOOK,):
        unfit["status"] = ("", f"assert.status cannot apply to {_HOOK}, as a request has no status")
    parts = {"nothing", *(part for kind in kinds for part in _HAS[kind])}
    for key, check_kind in CHECK_KINDS.items():
        if check_kind.looks_at == "race" and not is_race:
            unfit[key] = ("", f"assert.{key} only applies together with race")
        elif check_kind.looks_at not in parts:
            unfit[key] = ("", f"assert.{key} cannot apply to {kinds[0]}")
    return unfit
