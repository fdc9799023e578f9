"""A YAML or JSON file as plain values, which can still say where each of them was written."""

from __future__ import annotations

from klaus.errors import LoadError
from klaus.flow.yaml_source import Source, YamlError, normalise, read_text
from klaus.values import to_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from klaus.errors import Problem
    from klaus.flow.yaml_builder import Path, Tree
    from klaus.values import Json


class Document:
    """Positions come from parsing the kept text again when the first one is asked for.

    Threads may race to do that, but they arrive at the same result. Aliases share their anchor's lists and dicts, so
    treat `value` as read-only.
    """

    __slots__ = ("_source", "_spellings", "_tree", "file", "value")

    def __init__(self, source: Source, value: Json, spellings: dict[Path, str]) -> None:
        self.file = source.file
        self.value = value
        self._source = source
        self._spellings = spellings
        self._tree: Tree | None = None

    def position(self, path: Path) -> tuple[int, int]:
        """Line and column of the value at `path`, or else of its nearest ancestor."""
        return self._source.position(self._offset(path, at_key=False))

    def key_position(self, path: Path) -> tuple[int, int]:
        return self._source.position(self._offset(path, at_key=True))

    def spelling(self, path: Path, value: Json) -> str:
        """`value`, which is the number or boolean at `path`, as it was typed."""
        return self._spellings.get(path) or to_text(value)

    def problem(self, path: Path, message: str, *, hint: str | None = None, at_key: bool = False) -> Problem:
        dotted = ".".join(map(str, path))
        return self._source.problem(self._offset(path, at_key=at_key), message, path=dotted, hint=hint)

    def _offset(self, path: Path, *, at_key: bool) -> int:
        if self._tree is None:
            self._tree = _build(self._source, locate=True)
        (key, value), exists = self._tree.place(path)
        return key[2] if at_key and exists else value[2]


def parse_document(text: str, file: str) -> Document:
    source = Source(file, normalise(text))
    tree = _build(source, locate=False)
    return Document(source, tree.value, tree.spellings())


def read_document(file: str, *, cache: bool = False) -> Document:
    return parse_document(read_text(file), file)


def read_documents(files: Iterable[str]) -> list[Document | LoadError]:
    documents: list[Document | LoadError] = []
    for file in files:
        try:
            documents.append(read_document(file, cache=True))
        except LoadError as error:
            documents.append(error)
    return documents


def _build(source: Source, *, locate: bool) -> Tree:
    from klaus.flow.yaml_builder import Tree

    try:
        return Tree(source.text, locate=locate)
    except YamlError as error:
        raise source.syntax_error(error) from None
