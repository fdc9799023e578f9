"""The state of reading one file: what is wrong with it, and what it refers to."""

from __future__ import annotations

import os
from functools import lru_cache

from klaus.core.errors import ExpressionError, StepError
from klaus.core.files import is_inside
from klaus.core.values import to_json
from klaus.lang.template import LITERAL_BRACES, Template, compile_template, references_in
from klaus.secrets.locator import find_places
from klaus.secrets.policy import is_credential_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Union

    from klaus.core.errors import Problem
    from klaus.lang.template import Placeholder
    from klaus.yaml.document import Document

    Path = tuple[Union[str, int], ...]
    # Schema files that have been compiled, with the files that each one read.
    Schemas = dict[str, tuple[object, list[str]]]


class References:
    """What a file, and the files that it pulls in, need from outside."""

    def __init__(self) -> None:
        # The X of every {{env.X}}.
        self.os_variables: set[str] = set()
        # The variables that stand where credentials stand.
        self.secrets: dict[str, Placeholder] = {}
        self.files: set[str] = set()
        self.has_snapshots = False

    def update(self, other: References) -> None:
        self.os_variables |= other.os_variables
        self.secrets.update(other.secrets)
        self.files |= other.files
        self.has_snapshots |= other.has_snapshots

    def add_secrets(self, placeholders: list[Placeholder]) -> None:
        for variable in _flow_variables(placeholders):
            self.secrets.setdefault(variable.name, variable)


class FileContext:
    def __init__(self, document: Document, project_root: str, schemas: Schemas | None = None) -> None:
        self.document = document
        self.project_root = project_root
        # False lets the file name files anywhere, for names that the user typed on the command line.
        self.is_confined = True
        self.schemas = {} if schemas is None else schemas
        self.problems: list[Problem] = []
        self.warnings: list[Problem] = []
        self.references = References()
        self.references.files.add(document.file)
        # A file to be read need not exist yet if a step saves it.
        self.absent_files: list[tuple[str, Path]] = []
        self.saved_files: set[str] = set()
        # Every template of the file, with its place.
        self.templates: list[tuple[Template, Path]] = []

    def fail(self, path: Path, message: str, hint: str | None = None, *, cause: str | None = None) -> None:
        self.problems.append(self.document.problem(path, message, hint=hint))
        self.problems[-1].cause = cause

    def template(self, text: str, path: Path, kind: Callable[..., Template] = Template) -> Template | str:
        if "{{" not in text:
            return text
        key = path[-1]
        # A list item, or the `value` of a multipart field, goes by the name above it.
        if key == "value" or type(key) is int:
            key = next((each for each in reversed(path) if isinstance(each, str) and each != "value"), key)
        try:
            template, fault, os_variables, secrets = _examined(text, kind, key)
        except ExpressionError as error:
            self.fail(path, template_fault(error, str(key)))
            return text
        if not template:
            return text
        self.templates.append((template, path))
        if fault:
            self.fail(path, fault, "`klaus docs templates` lists the built-in variables")
        if os_variables:
            self.references.os_variables.update(os_variables)
        for secret in secrets:
            self.references.secrets.setdefault(secret.name, secret)
        return template

    def locate(self, name: str) -> str:
        """The path, from the working folder, of a file that this one names. StepError if it may not be used."""
        if self.is_confined and os.path.isabs(name):
            raise StepError(f'"{name}" is an absolute path; write it relative to this file')
        path = os.path.normpath(os.path.join(os.path.dirname(self.document.file), name))
        if any(character < " " or "\ud800" <= character <= "\udfff" for character in name):
            raise StepError(f"{to_json(name)} has a character that no file name may have")
        if self.is_confined and not is_inside(path, self.project_root):
            raise StepError(f'"{name}" is outside the project ({self.project_root})')
        return path


def foreign_variable(template: Template) -> str | None:
    """A message, if the template has a variable that only another tool fills in."""
    for placeholder in template.placeholders:
        if placeholder.name.startswith("$"):
            from klaus.flow.format.habits import klaus_variable

            if ours := klaus_variable(placeholder.name):
                return f"{{{{{placeholder.name}}}}} is another tool's variable; klaus has {ours}"
    return None


def template_fault(error: ExpressionError, key: str) -> str:
    """The error quotes the template, which under a credential's name may be a password with braces in it."""
    if is_credential_name(key):
        return f"invalid template; write {LITERAL_BRACES} for two braces that are part of the value"
    return str(error)


@lru_cache(maxsize=4096)
def _examined(
    text: str, kind: Callable[..., Template], key: str | int
) -> tuple[Template | None, str | None, list[str], list[Placeholder]]:
    """The template, its fault, the X of each {{env.X}}, and the other variables that stand where credentials stand."""
    template = compile_template(text, kind)
    if not isinstance(template, Template):
        return None, None, [], []
    secrets, os_variables = [], []
    if isinstance(key, str) and is_credential_name(key):
        secrets = _flow_variables(template.placeholders)
    elif "=" in template.source or "@" in template.source or '"' in template.source:
        secrets = _flow_variables(_in_credential_places(template))
    if "env." in text:
        os_variables = [each.name[4:] for each in references_in(template.placeholders) if each.name.startswith("env.")]
    return template, foreign_variable(template), os_variables, secrets


def _flow_variables(placeholders: list[Placeholder]) -> list[Placeholder]:
    """Those of the process environment are left out, as they are secret wherever they stand."""
    return [each for each in references_in(placeholders) if not each.name.startswith("env.")]


def _in_credential_places(template: Template) -> list[Placeholder]:
    """For places inside the text itself, as in `?token={{t}}` or a JSON body written as a string."""
    parts = template.parts.copy()
    parts[1::2] = markers = _markers(len(template.placeholders))
    text = "".join(parts)
    if not (places := find_places(text)):
        return []
    hidden = " ".join(text[start:end] for start, end, *_ in places)
    return [placeholder for placeholder, marker in zip(template.placeholders, markers) if marker in hidden]


@lru_cache(maxsize=16)
def _markers(count: int) -> list[str]:
    return [f"9{index:07}9" for index in range(count)]
