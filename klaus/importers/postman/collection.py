"""Postman collections (2.0 and 2.1).

A collection is one flow, because its requests share variables and cookies across folders and run in order.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from klaus.core.values import is_number
from klaus.importers.blocks import request_block
from klaus.importers.fields import enabled, object_of, objects, text_of
from klaus.importers.model import NO_TIMEOUT, ImportedFlow, UntranslatableError
from klaus.importers.postman.requests import add_system_headers, description_of, translate_request
from klaus.importers.scripts.script import Script
from klaus.importers.scripts.statements import StepScripts
from klaus.importers.secrets import ExtractedSecrets
from klaus.importers.variables import Surroundings, Variables, klaus_name

if TYPE_CHECKING:
    from klaus.core.values import Json, JsonObject

_SCRIPT_NAMES = {"prerequest": "pre-request script", "test": "test script"}


class _Inherited(NamedTuple):
    """What a request gets from the folders around it, outermost first."""

    folders: tuple[str, ...] = ()
    scripts: tuple[tuple[str, Script], ...] = ()
    auth: Json = None
    behaviour: JsonObject | None = None


def import_collection(
    collection: JsonObject, fallback_name: str, secrets: ExtractedSecrets, around: Surroundings
) -> ImportedFlow:
    info = object_of(collection.get("info"))
    flow = ImportedFlow(text_of(info.get("name")).strip() or fallback_name, description_of(info))
    flow.cookies, flow.defaults = True, {"followRedirects": "asGet", **NO_TIMEOUT}
    variables = Variables(flow, secrets, around)
    for variable in enabled(collection.get("variable")):
        _define(variable, variables)
    _Walk(variables).folder(collection, _Inherited(), "the collection")
    variables.finish()
    return flow


def _define(variable: JsonObject, variables: Variables) -> None:
    name, value, kind = text_of(variable.get("key") or variable.get("id")), variable.get("value"), variable.get("type")
    variables.define(name, text_of(value), "collection")
    if kind == "secret":
        variables.secrets.variables.add(klaus_name(name))
    if kind == "number" or (kind != "string" and is_number(value)):
        variables.numeric.add(name)


class _Walk:
    def __init__(self, variables: Variables) -> None:
        self._variables = variables
        self._flow = variables.flow

    def folder(self, folder: JsonObject, outer: _Inherited, place: str) -> None:
        inherited = self._inherit(folder, outer, place)
        items = folder.get("item")
        for number, item in enumerate(items if isinstance(items, list) else [items], 1):
            name = text_of(item.get("name")).strip() if isinstance(item, dict) else ""
            inner = inherited._replace(folders=(*inherited.folders, " ".join(name.split()) or f"item {number}"))
            if isinstance(item, dict) and "item" in item:
                self.folder(item, inner, " / ".join(inner.folders))
            else:
                self._step(item, inner)

    def _inherit(self, item: JsonObject, outer: _Inherited, place: str) -> _Inherited:
        if outer.folders and objects(item.get("variable")):
            self._flow.note("variables of a folder or request are not translated", place=place)
        behaviour = {**(outer.behaviour or {}), **object_of(item.get("protocolProfileBehavior"))}
        parsed = []
        for event in enabled(item.get("event")):
            moment, source = text_of(event.get("listen")), _source_of(event)
            if object_of(event.get("script")).get("src"):
                self._flow.note("a script that is loaded from a URL is not translated", place=place)
            if moment in _SCRIPT_NAMES:
                parsed.append((moment, Script(source, f"{place}, {_SCRIPT_NAMES[moment]}")))
            elif source.strip():
                self._flow.note(f'a script for the event "{moment}" is not translated', source, place)
        return _Inherited(outer.folders, (*outer.scripts, *parsed), _own_auth(item) or outer.auth, behaviour)

    def _step(self, item: Json, outer: _Inherited) -> None:
        place = self._variables.secrets.place = " / ".join(outer.folders)
        step = self._flow.add_step(place, place)
        if not isinstance(item, dict) or not isinstance(item.get("request"), (dict, str)):
            step.abandon("it is neither a request nor a folder")
            return
        source = item["request"] if isinstance(item["request"], dict) else {"url": item["request"]}
        step.description = description_of(source) or description_of(item)
        context = self._inherit(item, outer, place)
        scripts = StepScripts(step, self._variables)
        self._run(scripts, "prerequest", context, len(outer.scripts))
        try:
            auth = _own_auth(source) or context.auth
            request = translate_request(source, auth, context.behaviour or {}, self._variables)
            for name, value, replaces in scripts.added_headers:
                if replaces:
                    request.drop_header(name)
                request.headers.append((name, value))
            add_system_headers(request)
            step.request = request_block(request, self._flow, self._variables.secrets)
        except UntranslatableError as error:
            step.abandon(str(error), "\n".join(script.source for _, script in context.scripts[len(outer.scripts) :]))
            return
        self._run(scripts, "test", context, len(outer.scripts))
        scripts.finish()

    def _run(self, scripts: StepScripts, moment: str, context: _Inherited, inherited: int) -> None:
        for index, (listens_to, script) in enumerate(context.scripts):
            if listens_to == moment:
                scripts.run(script, has_response=moment == "test", is_inherited=index < inherited)


def _own_auth(holder: JsonObject) -> Json:
    auth = holder.get("auth")
    return auth if isinstance(auth, dict) and auth.get("type") not in (None, "inherit") else None


def _source_of(event: JsonObject) -> str:
    script = event.get("script")
    lines = script.get("exec") if isinstance(script, dict) else script
    source = "\n".join(map(text_of, lines)) if isinstance(lines, list) else text_of(lines)
    return source.replace("\r\n", "\n")
