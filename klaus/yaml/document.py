"""A YAML or JSON file as plain values, which can still say where each of them was written."""

from __future__ import annotations

import gc
import marshal
from contextlib import contextmanager

from klaus.core.errors import LoadError
from klaus.core.values import parse_json, to_json, to_wire_text
from klaus.yaml.source import Source, YamlError, normalise, read_source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from klaus.core.errors import Problem
    from klaus.core.values import Json
    from klaus.yaml.builder import Path, Tree
    from klaus.yaml.cache import Cache

# Every Python from 3.9 on reads it, and they share the cache.
_MARSHAL_VERSION = 4


class Document:
    """Positions come from parsing the kept text again when the first one is asked for.

    Threads may race to do that, but they arrive at the same result. Aliases share their anchor's lists and dicts, so
    treat `value` as read-only.
    """

    __slots__ = ("_source", "_tree", "file", "spellings", "value")

    def __init__(self, source: Source, value: Json, spellings: Json) -> None:
        self.file = source.file
        self.value = value
        self._source = source
        self.spellings = spellings
        self._tree: Tree | None = None

    def position(self, path: Path) -> tuple[int, int]:
        """Line and column of the value at `path`, or else of its nearest ancestor."""
        return self._source.position(self._offset(path, at_key=False))

    def key_position(self, path: Path) -> tuple[int, int]:
        return self._source.position(self._offset(path, at_key=True))

    def spelling(self, path: Path, value: Json) -> str:
        """`value`, which is the scalar at `path`, as it was typed."""
        typed = self.spellings
        try:
            for key in path:
                typed = typed[key]
        except (LookupError, TypeError):
            typed = None
        return typed if type(typed) is str else to_wire_text(value)

    def problem(self, path: Path, message: str, *, hint: str | None = None, at_key: bool = False) -> Problem:
        dotted = ".".join(map(str, path))
        return self._source.problem(self._offset(path, at_key=at_key), message, path=dotted, hint=hint)

    def _offset(self, path: Path, *, at_key: bool) -> int:
        if self._tree is None:
            with collector_paused():
                self._tree = _build(self._source, locate=True)
        (key, value), exists = self._tree.place(path)
        return key[2] if at_key and exists else value[2]


def parse_document(text: str, file: str) -> Document:
    return _parse(Source(file, normalise(text)))


def read_document(file: str) -> Document:
    return _parse(read_source(file))


def parse_sources(sources: list[Source], may_cache: Callable[[Json], bool]) -> dict[Source, Document | LoadError]:
    """Each source's document, or the reason why it has none. The cache gets only the values that `may_cache` allows."""
    from klaus.yaml.cache import open_cache

    cache = open_cache()

    def parse(source: Source) -> Document | LoadError:
        try:
            document = _parse_yaml(source)
        except LoadError as error:
            return error
        if cache and may_cache(document.value):
            cache.put(source.text, _entry_for(document))
        return document

    with collector_paused():
        results: dict[Source, Document | LoadError] = {}
        for source in sources:
            if document := _parse_json(source) or _recall(source, cache):
                results[source] = document
        unparsed = [source for source in sources if source not in results]
        if len(unparsed) > 1 and cache and cache.is_writable():
            from klaus.yaml.workers import share_out

            # Other processes hand their results over by way of the cache.
            results.update(share_out(unparsed, parse))
        results.update((each, _recall(each, cache) or parse(each)) for each in unparsed if each not in results)
    if unparsed and cache:
        cache.trim()
    return results


def _entry_for(document: Document) -> bytes:
    """marshal reads twice as fast as JSON, but cannot hold a number that keeps its spelling."""
    parts = (document.value, document.spellings)
    try:
        return marshal.dumps(parts, _MARSHAL_VERSION)
    except ValueError:
        return marshal.dumps(to_json(parts), _MARSHAL_VERSION)


def _recall(source: Source, cache: Cache | None) -> Document | None:
    entry = cache.get(source.text) if cache else None
    if entry is None:
        return None
    stored = marshal.loads(entry)
    return Document(source, *(parse_json(stored, trusted=True) if isinstance(stored, str) else stored))


def _parse(source: Source) -> Document:
    with collector_paused():
        return _parse_json(source) or _parse_yaml(source)


def _parse_json(source: Source) -> Document | None:
    """None for anything else. The YAML reader then reads it, or says where its fault is."""
    if not source.text[:100].lstrip().startswith(("{", "[")):
        return None
    try:
        return Document(source, parse_json(source.text, unique_keys=True), None)
    except ValueError:
        return None


def _parse_yaml(source: Source) -> Document:
    tree = _build(source, locate=False)
    return Document(source, tree.value, tree.spellings())


def _build(source: Source, *, locate: bool) -> Tree:
    from klaus.yaml.builder import Tree

    try:
        return Tree(source.text, locate=locate)
    except YamlError as error:
        raise source.syntax_error(error) from None


@contextmanager
def collector_paused() -> Iterator[None]:
    """Parsing makes many containers and no garbage, so every collection during it is wasted."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
