"""The last pass over a translation: credentials also recur in assertions, descriptions and quoted scripts."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from klaus.importers.model import ImportedEnvironment, ImportedFlow, ImportedStep, Note
from klaus.importers.secrets import ExtractedSecrets
from klaus.secrets.policy import is_credential_name

if TYPE_CHECKING:
    from klaus.core.values import Json, JsonObject


def conceal(flows: list[ImportedFlow], environments: list[ImportedEnvironment], secrets: ExtractedSecrets) -> None:
    steps = [step for flow in flows for step in flow.steps]
    all_notes = [*(flow.notes for flow in flows), *(step.notes for step in steps), *(e.notes for e in environments)]
    for step in steps:
        _find_in_step(step, secrets)
    for notes in all_notes:
        notes[:] = [note._replace(source=secrets.in_source(note.source)) for note in notes]
    for flow in flows:
        flow.description = secrets.in_source(flow.description)
    # Only now are all of them known.
    for notes in all_notes:
        notes[:] = [Note(*map(secrets.wherever_known, note)) for note in notes]
    for flow in flows:
        flow.name, flow.description = map(secrets.wherever_known, (flow.name, flow.description))
    for step in steps:
        parts = _replaced([step.name, step.description, step.request, step.asserts], secrets.wherever_known)
        step.name, step.description, step.request, step.asserts = parts
    for values in (*(flow.vars for flow in flows), *(environment.values for environment in environments)):
        values.update(_replaced(values, secrets.wherever_known))


def _find_in_step(step: ImportedStep, secrets: ExtractedSecrets) -> None:
    secrets.place = f"the checks of {step.place}"
    step.description = secrets.in_source(step.description)
    step.asserts = _replaced(step.asserts, secrets.in_text)
    for entry in (*step.asserts.get("body", ()), *step.asserts.get("headers", ()), *step.asserts.get("cookies", ())):
        _find_in_entry(entry, secrets)


def _find_in_entry(entry: JsonObject, secrets: ExtractedSecrets) -> None:
    *_, name = "", *re.findall(r"[\w-]+", entry.get("path") or entry["name"])
    expected = entry.get("equals")
    if isinstance(expected, str) and is_credential_name(name):
        entry["equals"] = secrets.in_header(name, expected)
    elif isinstance(expected, (str, dict, list)):
        entry["equals"] = secrets.in_json(expected)


def _replaced(value: Json, change: Callable[[str], str]) -> Json:
    if isinstance(value, dict):
        return {key: _replaced(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_replaced(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
