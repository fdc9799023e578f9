"""Takes credentials out of what is imported, and remembers which process variable stands for each."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from klaus.core.values import is_number, to_text
from klaus.importers.model import PLACEHOLDER, Names, placeholder, variables_in
from klaus.secrets import policy
from klaus.secrets.source import places_in_code, places_in_template

if TYPE_CHECKING:
    from klaus.core.values import Json
    from klaus.secrets.readers import Place

_SHELL_VARIABLES = frozenset(("PWD", "USER", "HOME", "PATH", "SHELL", "TERM", "LANG"))
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


class ExtractedSecrets:
    def __init__(self) -> None:
        self.place = ""
        """Where in the source the importer is."""
        self.origins: dict[str, str] = {}
        """For each process variable, where its value can be found."""
        self.variables: set[str] = set()
        """Flow variables that stand where credentials stand."""
        self._templates: dict[str, str] = {}
        self._names = Names("_")
        self._recurring: re.Pattern[str] | None = None

    def reserve(self, names: Iterable[str]) -> None:
        """Process variables that the source reads itself, and that so cannot stand for another value."""
        for name in set(names):
            self._names.unique(name)

    def hide(self, name: str, template: str) -> str:
        """`template` is a credential: whatever it spells out moves to a process variable."""
        names = variables_in(template)
        self.variables.update(names)
        if not names:
            return self._stand_in(name, template) if template.strip() else template
        return _outside_placeholders(
            template, lambda text: self._stand_in(name, text) if re.search(r"\w{4}", text) else text
        )

    def hide_if_named(self, name: str, template: str) -> str:
        return self.hide(name, template) if policy.holds_credential(name, template) else self.in_text(template)

    def in_header(self, name: str, template: str) -> str:
        # Cookies that are all spelt out move to one variable together.
        is_plain_cookie = name.lower() == "cookie" and not variables_in(template)
        if is_plain_cookie or not policy.holds_credential(name, template):
            return self.hide_if_named(name, template)
        masked = PLACEHOLDER.sub(lambda found: "9" * len(found[0]), template)
        return self._hide_places(template, [(a, b, "", of) for a, b, of in policy.secret_parts(name, masked)])

    def in_url(self, template: str) -> str:
        return self.in_text(template)

    def in_json(self, value: Json, name: str = "") -> Json:
        if isinstance(value, dict):
            # In {"name": "password", "value": ...}, and in "password": {"value": ...}, the name is elsewhere.
            labels = (value.get("name"), value.get("key"))
            label = next((each for each in labels if isinstance(each, str) and " " not in each), name)
            return {key: self._in_member(name, label if key == "value" else key, item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.in_json(item, name) for item in value]
        if is_number(value) and policy.is_credential_name(name):
            return self.hide(name, to_text(value)).replace("}}", " | number}}")
        return self.hide_if_named(name, value) if isinstance(value, str) else value

    def _in_member(self, outer_name: str, name: str, value: Json) -> Json:
        is_inside = isinstance(value, str) and policy.holds_credential(outer_name, value)
        if is_inside and policy.is_secret_inside(outer_name, name, value):
            return self.hide(name, value)
        return self.in_json(value, name)

    def in_text(self, template: str) -> str:
        """For text of any syntax: JSON with placeholders in it, XML, a form, a URL."""
        return self._hide_places(template, places_in_template(template))

    def in_source(self, text: str) -> str:
        """For a piece of the source that is quoted in a comment or in the report."""
        text = self._hide_places(text, places_in_code(text))
        return re.sub(r"""(?<=["'`])[^"'`\n]{4,}(?=["'`])""", lambda match: self._if_known(match[0]), text)

    def _hide_places(self, template: str, places: list[Place]) -> str:
        pieces: list[str] = []
        done = 0
        for start, end, _, name in sorted(places, key=lambda place: (place[0], -place[1])):
            if end > done:
                is_after_scheme = name.lower().endswith("authorization") and template[start - 1 : start] == " "
                name = "token" if is_after_scheme else name.removeprefix(policy.COOKIE_PREFIX)
                pieces += (template[done:start], self.hide(name, template[max(start, done) : end]))
                done = end
        return "".join([*pieces, template[done:]])

    def wherever_known(self, template: str) -> str:
        """Replaces the credentials found so far in places that did not give them away."""
        if self._recurring is None:
            values = [
                value for value in self._templates if policy.is_worth_following("", value) and not _is_a_word(value)
            ]
            self._recurring = re.compile("|".join(map(re.escape, sorted(values, key=len, reverse=True))) or "(?!)")
        recurring = self._recurring
        return _outside_placeholders(template, lambda text: recurring.sub(lambda hit: self._templates[hit[0]], text))

    def _if_known(self, text: str) -> str:
        return text if policy.is_credential_name(text) else self._templates.get(text, text)

    def _stand_in(self, name: str, value: str) -> str:
        if value not in self._templates:
            variable = "_".join(word.upper() for word in _WORD.findall(name)) or "SECRET"
            variable = self._names.unique(f"API_{variable}" if variable in _SHELL_VARIABLES else variable)
            self.origins[variable] = f"{name} in {self.place}"
            self._templates[value] = placeholder(f"env.{variable}")
            self._recurring = None
        return self._templates[value]


def _is_a_word(value: str) -> bool:
    """Such as the password "password", which is also in paths and messages."""
    return value.isalpha() and value[1:].islower() and len(value) < 13


def _outside_placeholders(template: str, change: Callable[[str], str]) -> str:
    pieces = PLACEHOLDER.split(template)
    pieces[::2] = map(change, pieces[::2])
    return "".join(pieces)
