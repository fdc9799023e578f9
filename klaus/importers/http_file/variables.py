"""The variables of a .http file."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from klaus.core.errors import ExpressionError
from klaus.core.values import to_json
from klaus.importers.model import ImportedFlow, ImportedStep, Names, UntranslatableError, placeholder
from klaus.importers.requests import url_encoded
from klaus.importers.secrets import ExtractedSecrets
from klaus.importers.variables import Assignment, Surroundings, Variables, klaus_name
from klaus.lang.jsonpath.path import compile_path
from klaus.lang.template import literal

if TYPE_CHECKING:
    from klaus.core.values import Json


class FileVariables(Variables):
    """Adds `{{%encoded}}`, and references to earlier responses, such as `{{login.response.body.$.token}}`."""

    def __init__(self, flow: ImportedFlow, secrets: ExtractedSecrets, around: Surroundings) -> None:
        super().__init__(flow, secrets, around)
        self.named_steps: dict[str, ImportedStep] = {}
        self._capture_names = Names("")
        self._references: dict[tuple[int, str], str] = {}

    def define_all(self, pairs: list[tuple[str, str]]) -> None:
        for name, text in pairs:
            is_redefined = self.definitions.get(name, text) != text and klaus_name(name) in self.flow.vars
            if is_redefined or name in self.assignments:
                self.assign(name, Assignment(self.secrets.hide_if_named(name, self.template(text))), "file")
            else:
                self.definitions[name] = text

    def template(self, text: str) -> str:
        """httpYac sends `\\{\\{name\\}\\}` as `{{name}}`."""
        pieces = re.split(r"\\\{\\\{([^{}]*)\\\}\\\}", text)
        pieces[::2] = map(super().template, pieces[::2])
        pieces[1::2] = [literal("{{" + name + "}}") for name in pieces[1::2]]
        return "".join(pieces)

    def reference(self, name: str) -> str:
        name = name.strip()
        if name.startswith("%"):
            return url_encoded(self.reference(name[1:]), space="%20")
        if name in self.definitions and name in self.provided and name not in self.assignments:
            # The file's own value beats an environment's, which in a flow's `vars` it would not.
            return self.secrets.hide_if_named(name, self.expanded(name))
        return super().reference(name)

    def undefined(self, name: str) -> str:
        request, _, rest = name.partition(".")
        if request in self.named_steps and rest:
            return self._from_response(self.named_steps[request], request, rest)
        if re.search(r"\.(?:response|request)\.|[()+*?]", name):
            self.flow.note(
                f"{placeholder(name)} is code, or reads a request that comes later; a variable stands for it"
            )
        return super().undefined(name)

    def _from_response(self, step: ImportedStep, request: str, reference: str) -> str:
        source = _capture_source(reference)
        key = (id(step), to_json(source))
        if key not in self._references:
            last = re.findall(r"[^\W\d_]\w*", reference)[-1:] or ["value"]
            name = self._capture_names.unique(klaus_name(request) + last[0][0].upper() + last[0][1:])
            self._references[key], step.capture[name] = name, source
            self._captures.add(name)
        return placeholder(self._references[key])


def _capture_source(reference: str) -> Json:
    if reference.startswith("response.headers."):
        return {"header": reference.removeprefix("response.headers.")}
    path = reference.removeprefix("response.body.")
    if path == "*":
        return {"regex": "^[^]*$"}
    path = path if path.startswith("$") else f"$.{path}"
    try:
        if not reference.startswith("request.") and "/" not in path and compile_path(path):
            # These clients take the first of several matches.
            return {"path": path, "first": True} if re.search(r"[*?:,]|\.\.", path) else path
    except ExpressionError:
        pass
    raise UntranslatableError(f"it reads {reference} of another request, which is no JSONPath or header")
