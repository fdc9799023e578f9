"""An imported flow or environment as the text of its file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from klaus.core.values import parse_json, to_json, without_empty
from klaus.importers.model import ImportedEnvironment, ImportedFlow, ImportedStep, Names, Note
from klaus.yaml.writer import dump_yaml

if TYPE_CHECKING:
    from klaus.core.values import JsonObject

_MIN_STEPS_FOR_DEFAULTS = 2
_SHARE_FOR_DEFAULTS = 2 / 3


def render_flow(flow: ImportedFlow) -> str:
    steps = [step for step in flow.steps if step.request]
    shared = _shared_settings(steps)
    head = {
        "name": flow.name,
        "description": flow.description,
        "env": flow.env,
        "vars": flow.vars,
        "cookies": flow.cookies,
        "defaults": {**flow.defaults, **shared},
    }
    names = Names(" ")
    blocks = []
    for step in flow.steps:
        lines = list(_comments(step.notes))
        if step.request:
            goes_on = flow.goes_on_after_failure and step is not steps[-1]
            lines += _lines(dump_yaml([_step_value(step, names.unique(step.name), shared, goes_on)]))
        blocks.append("".join(f"  {line}\n" if line else "\n" for line in lines))
    return _commented(flow.notes, dump_yaml(without_empty(head))) + "\nsteps:\n" + "\n".join(blocks)


def render_environment(environment: ImportedEnvironment) -> str:
    return _commented(environment.notes, dump_yaml(environment.values))


def _commented(notes: list[Note], text: str) -> str:
    return "".join(f"{line}\n" for line in _comments(notes)) + text


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n")


def _shared_settings(steps: list[ImportedStep]) -> JsonObject:
    """The headers and the auth that most steps have."""
    enough = max(_MIN_STEPS_FOR_DEFAULTS, len(steps) * _SHARE_FOR_DEFAULTS)
    counts = Counter(pair for step in steps for pair in step.request.get("headers", {}).items())
    headers = {
        name: value for (name, value), count in counts.items() if count >= enough and _can_be_default(name, value)
    }
    auths = Counter(to_json(step.request["auth"]) for step in steps if "auth" in step.request)
    auth = next((parse_json(text) for text, count in auths.items() if count >= enough), None)
    return without_empty({"headers": headers, "auth": auth})


def _can_be_default(header: str, value: str | None) -> bool:
    """A body brings its own type, and cookies also come from the jar."""
    return value is not None and header.lower() not in ("content-type", "cookie", "authorization")


def _own_settings(request: JsonObject, shared: JsonObject) -> JsonObject:
    """Without what the defaults say, and with null for those that do not apply."""
    headers, defaults = request.get("headers", {}), shared.get("headers", {})
    given = {name.lower() for name in headers}
    own = {name: value for name, value in headers.items() if (name, value) not in defaults.items()}
    own.update({name: None for name in defaults if name.lower() not in given})
    settings = {"method": request["method"], "url": request["url"], **without_empty({"headers": own})}
    if request.get("auth") != shared.get("auth"):
        settings["auth"] = request.get("auth")
    return {**settings, **{key: value for key, value in request.items() if key not in ("headers", "auth")}}


def _step_value(step: ImportedStep, name: str, shared: JsonObject, goes_on: bool) -> JsonObject:
    request = _own_settings(step.request, shared)
    parts = {"name": name, "description": step.description, "request": request, "capture": step.capture}
    return without_empty({**parts, "assert": step.asserts, "continueOnError": goes_on})


def _comments(notes: Iterable[Note]) -> Iterator[str]:
    for note in notes:
        yield _comment(f"TODO ({note.place}): {note.reason}")
        yield from (_comment(f"  {line}") for line in note.source.splitlines())


def _comment(text: str) -> str:
    """Nothing in the text can end the comment."""
    return "".join(character if character.isprintable() else " " for character in f"# {text}").rstrip()
