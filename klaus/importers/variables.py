"""The source's `{{variables}}`, followed through the requests in their order and written as klaus templates."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from klaus.core.values import MISSING
from klaus.importers.generated import generated_value
from klaus.importers.model import PLACEHOLDER, ImportedFlow, Names, UntranslatableError, placeholder, variables_in
from klaus.importers.requests import with_scheme
from klaus.importers.secrets import ExtractedSecrets
from klaus.lang.built_ins import BUILT_INS
from klaus.lang.template import literal
from klaus.secrets.policy import is_credential_name

if TYPE_CHECKING:
    from klaus.core.values import Json

MAX_EXPANSION = 1_000_000
_MAX_NESTING = 20
REFERENCE = re.compile(r"\{\{([^{}]+)\}\}")
_CLOCKS = frozenset(("newDate", "newTimestamp"))
GENERATORS = frozenset(BUILT_INS)
PROCESS_VARIABLE = re.compile(r"\$(?:processEnv |dotenv |env\.|processEnv\.|dotenv\.)\s*(\w+)")
# Strongest first, as Postman looks a name up.
SCOPES = ("local", "data", "environment", "collection", "global")


def klaus_name(name: str) -> str:
    name = re.sub(r"[^\w.-]+", "_", name.strip().lstrip("$")) or "_"
    return f"_{name}" if name in GENERATORS or name.startswith("env.") else name


def is_generated(template: str) -> bool:
    """Whether it gives another value each time. The clock may also be a filter's argument."""
    return not GENERATORS.isdisjoint(variables_in(template)) or "(newTimestamp)" in template


@dataclass
class Assignment:
    """What a script last put in a variable."""

    template: str
    is_json: bool = False
    """It holds a value of any JSON type, not only text."""
    constant: Json = MISSING
    """The number, boolean or null that it holds."""


class Surroundings(NamedTuple):
    """The variables of the environments: values for those imported with a flow, and owners for the project's own."""

    provided: dict[str, str]
    existing: dict[str, str]


class Variables:
    def __init__(self, flow: ImportedFlow, secrets: ExtractedSecrets, around: Surroundings) -> None:
        self.flow = flow
        self.secrets = secrets
        self.definitions: dict[str, str] = {}
        self.provided = around.provided
        """By the environments that are imported with the flow."""
        self.outranking = around.existing
        """For each variable of the environments that the project already has, the environment's name."""
        self.assignments: dict[str, Assignment] = {}
        self.scopes = {name: {"environment"} for name in around.provided}
        self.numeric: set[str] = set()
        """Defined as numbers, which a script can tell from text."""
        self._captures: set[str] = set()
        self._readers: dict[str, list[str]] = {}
        self._unset: set[str] = set()
        self._expanding: list[str] = []
        self._budget = MAX_EXPANSION
        self._generated_names = Names("")
        self._clock_readings: set[str] = set()

    def define(self, name: str, text: str, scope: str) -> None:
        self.definitions[name] = text
        self.scopes.setdefault(name, set()).add(scope)

    def assign(self, name: str, assignment: Assignment, scope: str) -> None:
        """Values are written where they are used, because an environment would override a flow's `vars`."""
        self.assignments[name] = assignment
        self.scopes.setdefault(name, set()).add(scope)
        self._unset.discard(name)
        for variable in variables_in(assignment.template):
            self._readers.setdefault(variable, []).append(name)

    def capture(self, name: str, assignment: Assignment, scope: str) -> None:
        """The assignment's template reads the capture called `klaus_name(name)`."""
        capture = klaus_name(name)
        for other in self._readers.pop(capture, ()):
            if other != name and capture in variables_in(self.assignments[other].template):
                self.flow.note(f'"{other}" was computed from "{name}", and here follows it when it changes')
        self._captures.add(capture)
        self.assign(name, assignment, scope)

    def unset(self, name: str) -> None:
        self._unset.add(name)

    def template(self, text: str) -> str:
        pieces = REFERENCE.split(text)
        if any(before.endswith("{{") or "{{" in before.rpartition("}}")[2] for before in pieces[:-1:2]):
            self.flow.note("a variable inside the name of another is sent as text", text[:200])
        pieces[::2] = map(literal, pieces[::2])
        pieces[1::2] = [self.reference(name) for name in pieces[1::2]]
        # A JSON object can open just before a variable, and "{" + "{{" would read as another placeholder.
        for index in range(1, len(pieces), 2):
            if pieces[index - 1].endswith("{") and pieces[index].startswith("{"):
                pieces[index - 1] = pieces[index - 1][:-1] + "{{ '{' }}"
        return "".join(pieces)

    def reference(self, name: str) -> str:
        if name in self._unset:
            self.flow.note(f'a script has unset "{name}", but the flow still sends its value')
        if name in self.assignments:
            return self._spend(self._assigned(name))
        if name in self.definitions:
            return self._defined(name)
        if name.startswith("$"):
            return self._dynamic(name)
        if name != name.strip() and name not in self.provided:
            # To Postman the spaces are part of the name, and it sends an unknown variable as it is written.
            return literal("{{" + name + "}}")
        return self.undefined(name)

    def known_text(self, template: str) -> str:
        """With the values that the source gives its variables. Placeholders whose value is not known yet stay."""

        def value(match: re.Match[str]) -> str:
            if match[1] in self._captures:
                return match[0]
            return str(self.provided.get(match[1], self.flow.vars.get(match[1], match[0])))

        for _ in range(_MAX_NESTING):
            filled = REFERENCE.sub(value, template)
            if filled == template or len(filled) > MAX_EXPANSION:
                break
            template = filled
        return template

    def absolute(self, url: str) -> str:
        """Adds http:// unless the URL, or the variable that it starts with, has a scheme or may have one."""
        start = REFERENCE.match(url)
        known = self.known_text(start[0] if start else url)
        return url if with_scheme(known) == known else f"http://{url}"

    def pinned(self, name: str, template: str) -> str:
        """A generated value gets a variable of its own, so that every use sees the same one."""
        used = set(variables_in(template))
        if not is_generated(template):
            return template
        if used & _CLOCKS and template in self._clock_readings:
            self.flow.note(f'"{name}" takes the time when the flow starts, so it repeats an earlier value')
        self._clock_readings.add(template)
        # The flow's vars are evaluated before anything is captured, so such a text keeps its parts apart.
        if not used.isdisjoint(self._captures):
            return PLACEHOLDER.sub(lambda part: self._pinned_part(name, part[0]), template)
        return self._new_variable(f"{klaus_name(name)}Generated", template)

    def _pinned_part(self, name: str, part: str) -> str:
        if not is_generated(part):
            return part
        return self._new_variable(f"{klaus_name(name)}Generated", part)

    def as_one_placeholder(self, template: str) -> str:
        """For a filter to apply to the whole text."""
        if PLACEHOLDER.fullmatch(template):
            return template
        if not self._captures.isdisjoint(variables_in(template)):
            raise UntranslatableError("a flow cannot filter a text that joins a capture with more")
        return self._new_variable("joined", template)

    def _new_variable(self, name: str, template: str) -> str:
        variable = self._generated_names.unique(name)
        self.flow.vars[variable] = template
        return placeholder(variable)

    def undefined(self, name: str) -> str:
        if "environment" not in self.scopes.get(name, ()) and klaus_name(name) not in self.flow.undefined:
            self.flow.undefined.append(klaus_name(name))
        return placeholder(klaus_name(name))

    def finish(self) -> None:
        """Adds the plain variables that nothing reads, and takes the credentials out of all."""
        for name, text in self.definitions.items():
            if name not in self.assignments and "{{" not in text and not self._is_secret(klaus_name(name)):
                self.flow.vars.setdefault(klaus_name(name), text)
        # Backwards, because a variable comes after those that it is made of, and passes its secrecy on to them.
        for name, template in reversed(self.flow.vars.items()):
            self.secrets.place = f"the variables of {self.flow.name}"
            hide = self.secrets.hide if self._is_secret(name) else self.secrets.hide_if_named
            self.flow.vars[name] = hide(name, template)

    def _is_secret(self, name: str) -> bool:
        return name in self.secrets.variables or is_credential_name(name)

    def _assigned(self, name: str) -> str:
        assignment = self.assignments[name]
        assignment.template = self.pinned(name, assignment.template)
        return assignment.template

    def expanded(self, name: str) -> str:
        """The definition of a variable as a template."""
        if name in self._expanding or len(self._expanding) > _MAX_NESTING:
            raise UntranslatableError(f'the variable "{name}" is defined by itself, or nested too deeply')
        self._expanding.append(name)
        try:
            return self._spend(self.template(self.definitions[name]))
        finally:
            self._expanding.pop()

    def _defined(self, name: str) -> str:
        template = self.expanded(name)
        # A flow's vars are evaluated once, before the first step; the source evaluates them at each use.
        if is_generated(template) or not self._captures.isdisjoint(variables_in(template)):
            return template
        self.flow.vars[klaus_name(name)] = template
        return placeholder(klaus_name(name))

    def _spend(self, template: str) -> str:
        self._budget -= len(template) if self._expanding else 0
        if self._budget < 0:
            self._budget = MAX_EXPANSION
            raise UntranslatableError(f"its variables expand beyond the limit of {MAX_EXPANSION} characters")
        return template

    def _dynamic(self, name: str) -> str:
        if match := PROCESS_VARIABLE.fullmatch(name):
            self.secrets.origins.setdefault(match[1], f"read by {self.secrets.place}")
            return placeholder(f"env.{match[1]}")
        with suppress(UntranslatableError):
            if template := generated_value(name):
                return template
        template = self.undefined(name)
        self.flow.note(f"there is no {placeholder(name)}; {template} stands for it")
        return template
