"""Writing new flow files, for `init`, `generate` and `import`."""

from __future__ import annotations

import os
import re
import sys
import unicodedata
from contextlib import suppress

from klaus.core.files import RESERVED_ON_WINDOWS, create_file, relative_path, write_atomically
from klaus.core.values import encode, to_json
from klaus.flow.format.flow import FLOW
from klaus.flow.loading import Loader
from klaus.flow.project import Project
from klaus.store.home import home_folder, make_home
from klaus.yaml.document import parse_document

SCHEMA_NAME = "flow.schema.json"
_LONGEST_NAME = 80


def kebab_case(text: str) -> str:
    """Letters and digits of any script stay; accents go."""
    decomposed = unicodedata.normalize("NFD", text)
    plain = unicodedata.normalize("NFC", re.sub(r"(?<=[A-Za-z])[\u0300-\u036f]+", "", decomposed))
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", plain)
    return "-".join(re.findall(r"[^\W_]+", spaced.lower()))


class Scaffold:
    """New files for one command. Nothing is ever overwritten; OSError reaches the caller."""

    def __init__(self) -> None:
        self._loader = Loader(Project())
        self._taken: set[str] = set()
        self._schema_file = os.path.join(home_folder(), SCHEMA_NAME)
        self._has_schema = False

    def claim(self, folder: str, title: str) -> str:
        """A portable path for a flow in `folder`, unlike any claimed before. It may exist on disk."""
        encoding = sys.getfilesystemencoding()
        stem = (
            kebab_case(title).encode(encoding, "ignore")[:_LONGEST_NAME].decode(encoding, "ignore").strip("-") or "flow"
        )
        if re.fullmatch(RESERVED_ON_WINDOWS, stem):
            stem += "-flow"
        name, number = stem, 1
        while (path := os.path.normpath(os.path.join(folder, f"{name}.yaml")).replace(os.sep, "/")) in self._taken:
            number += 1
            name = f"{stem}-{number}"
        self._taken.add(path)
        return path

    def write_flow(self, path: str, text: str) -> bool:
        """Points editors at the schema. Raises LoadError if the flow is not valid; False if the file exists."""
        if os.path.lexists(path):
            return False
        schema = relative_path(self._schema_file, os.path.dirname(path) or ".")
        text = f"# yaml-language-server: $schema={schema}\n{text}"
        self._loader.load_document(parse_document(text, path))
        self.write_schema()
        return create_file(path, text)

    def write_schema(self) -> None:
        """Only editors read it, so a flow is still worth writing where this cannot be."""
        if not self._has_schema:
            self._has_schema = True
            with suppress(OSError):
                make_home()
                write_atomically(self._schema_file, encode(to_json(FLOW.document_schema()) + "\n"))
