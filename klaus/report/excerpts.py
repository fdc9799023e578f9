"""A flow's source as a page or a report may show it: with the credentials that were typed into it starred out."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import TYPE_CHECKING

from klaus.core.errors import LoadError
from klaus.core.files import is_inside
from klaus.core.values import is_number, to_text
from klaus.flow.loading import Loader
from klaus.lang.matchers import MATCHERS
from klaus.lang.selection import LANGUAGES
from klaus.secrets.masking import SHORTEST_SECRET
from klaus.secrets.policy import SHORTEST_TO_FOLLOW, is_credential_name, secret_parts
from klaus.secrets.source import credential_key, places_in_template, starred
from klaus.yaml.document import read_document
from klaus.yaml.source import normalise, read_text

if TYPE_CHECKING:
    from collections.abc import Container, Iterator

    from klaus.core.values import Json, JsonObject
    from klaus.flow.format.context import Path
    from klaus.flow.project import Project
    from klaus.yaml.document import Document

_LINES_BEFORE = 3
_LONGEST_LINE = 400
# The keys of an assertion entry that hold the value to compare with.
_OPERANDS = frozenset(name for name, each in MATCHERS.items() if each.operand in ("value", "values", "text", "entry"))
_SELECTORS = (*LANGUAGES, "name", "value")


class MaskedSource:
    def __init__(self, text: str, document: Document | None, secret_variables: Container[str]) -> None:
        self._lines = text.removesuffix("\n").split("\n")
        typed = list(_typed_credentials(document.value, (), "", secret_variables)) if document else []
        self._anywhere = {value for _, value in typed if len(value) >= SHORTEST_TO_FOLLOW}
        # A short one would also turn up inside harmless words, so it is hidden on its own lines only.
        self._by_line: dict[int, set[str]] = {}
        for path, value in typed:
            if document and value not in self._anywhere:
                first = document.position(path)[0]
                for number in (first, first + 1):
                    self._by_line.setdefault(number, set()).add(value)

    def __len__(self) -> int:
        return len(self._lines)

    def lines(self, first: int, last: int) -> list[str]:
        """Counted from 1, with both ends."""
        numbered = enumerate(self._lines[first - 1 : last], first)
        return [self.hide(line, number)[:_LONGEST_LINE] for number, line in numbered]

    def hide(self, text: str, line: int = 0) -> str:
        text = starred(text)
        for value in sorted({*self._anywhere, *self._by_line.get(line, ())}, key=len, reverse=True):
            whole = re.escape(value) if len(value) >= SHORTEST_SECRET else rf"(?<!\w){re.escape(value)}(?!\w)"
            text = re.sub(whole, "*" * len(value), text) if value in text else text
        return text


class MaskedSources:
    """Reads each file once, and none outside the project. Only a flow has a source: other files may be secret."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._loader = Loader(project)
        self._sources: dict[str, MaskedSource | None] = {}

    def source(self, file: str) -> MaskedSource | None:
        if file not in self._sources:
            try:
                self._sources[file] = self._read(file) if is_inside(file, self._project.root) else None
            except (LoadError, ValueError):
                self._sources[file] = None
        return self._sources[file]

    def excerpt(self, location: str) -> JsonObject | None:
        """The lines around "file:line", as `first`, `line` and `lines`."""
        file, line = split_location(location)
        source = self.source(file)
        if source is None or not 0 < line <= len(source):
            return None
        first = max(1, line - _LINES_BEFORE)
        after = [text for text in source.lines(line + 1, line + 1) if text.strip()]
        return {"first": first, "line": line, "lines": source.lines(first, line) + after}

    def _read(self, file: str) -> MaskedSource | None:
        text = normalise(read_text(file))
        if not re.search(r"""\bsteps["']?\s*:""", text):
            return None
        with suppress(LoadError):
            flow = self._loader.load_file(file)
            return MaskedSource(text, flow.document, flow.references.secrets)
        with suppress(LoadError):
            return MaskedSource(text, read_document(file), ())
        return MaskedSource(text, None, ())


def split_location(location: str) -> tuple[str, int]:
    file, _, line = location.rpartition(":")
    return file, int(line) if line.isdecimal() else 0


def _typed_credentials(value: Json, path: Path, name: str, variables: Container[str]) -> Iterator[tuple[Path, str]]:
    """`name` is that of the credential that `value` is, or is a part of."""
    if isinstance(value, dict):
        subject = _credential_checked(value, path)
        for key, item in value.items():
            inner = name
            # A mapping under `auth` names its own credentials.
            if is_credential_name(key) or isinstance(item, str):
                inner = credential_key(key) or name
            if key in variables and path[-1:] in (("vars",), ("with",)):
                inner = key
            elif subject and key in _OPERANDS:
                inner = subject
            if key != "capture":
                yield from _typed_credentials(item, (*path, key), inner, variables)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _typed_credentials(item, (*path, index), name, variables)
    elif isinstance(value, str) or is_number(value):
        yield from ((path, piece) for piece in _secret_pieces(name, to_text(value)) if "bodySchema" not in path)


def _credential_checked(entry: JsonObject, path: Path) -> str:
    """The name of the credential that an assertion entry is about, if any."""
    if path[-2:-1] == ("cookies",):
        return "password"
    *_, name = "", *re.findall(r"[\w-]+", to_text(next(filter(None, map(entry.get, _SELECTORS)), "")))
    return name if is_credential_name(name) else ""


def _secret_pieces(name: str, text: str) -> Iterator[str]:
    """Templates hold no secret. Quotes, escapes and line breaks are spelled otherwise in the file, so they divide."""
    for start, end, *_ in secret_parts(name, text) if name else places_in_template(text):
        pieces = re.split(r"""\{\{.*?(?:}}|$)|[\n\t\\"']""", text[start:end])
        yield from (piece.strip() for piece in pieces if re.search(r"\w", piece))
