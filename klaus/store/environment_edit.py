"""Changes the variables of an environment file, and leaves the rest of it as its author wrote it."""

from __future__ import annotations

import re
from contextlib import suppress

from klaus.core.errors import LoadError, Problem
from klaus.core.values import equal
from klaus.flow.environment import EnvironmentFile
from klaus.lang.spelled import Spelled
from klaus.yaml.document import parse_document
from klaus.yaml.source import normalise
from klaus.yaml.tokens import BLOCK_END, BLOCK_LIST, BLOCK_MAP, NAME, scan
from klaus.yaml.writer import quoted_text, scalar_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from typing_extensions import TypeAlias

    from klaus.core.values import JsonObject
    from klaus.yaml.tokens import Token

    Edit: TypeAlias = tuple[int, int, str]
    """Start and end in the normalised text, and what goes there."""

_NESTING = {BLOCK_MAP: 1, BLOCK_LIST: 1, "{": 1, "[": 1, BLOCK_END: -1, "}": -1, "]": -1}


def edit_environment(text: str, file: str, values: dict[str, str], renamed: dict[str, str] | None = None) -> str:
    """The text in which the variables are exactly `values`. Keys that start with `$` are settings, and stay.

    A `Spelled` value is written as a number or a boolean. `renamed` gives old names their new ones, and such an entry
    keeps its place and its comments.
    """
    if setting := next((name for name in values if name.startswith("$")), None):
        raise LoadError(Problem(file, f'"{setting}" cannot be a variable: names that start with $ are settings'))
    if renamed:
        text = _rename(text, file, {old: new for old, new in renamed.items() if new in values})
    entries = EnvironmentFile(parse_document(text, file))
    old, wanted = _contents(entries), entries.settings | values
    if equal(old, wanted):
        return text
    return _checked(_apply(text, list(_Layout(normalise(text)).edits(old, wanted))), file, wanted)


def _rename(text: str, file: str, renamed: dict[str, str]) -> str:
    entries = EnvironmentFile(parse_document(text, file))
    renamed = {old: new for old, new in renamed.items() if old in entries.variables}
    # An entry whose name passes to another one goes first.
    kept = {
        name: value for name, value in _contents(entries).items() if name in renamed or name not in renamed.values()
    }
    text = _apply(text, list(_Layout(normalise(text)).edits(_contents(entries), kept)))
    text = _apply(text, list(_Layout(normalise(text)).renamings(renamed)))
    return _checked(text, file, {renamed.get(name, name): value for name, value in kept.items()})


def _contents(entries: EnvironmentFile) -> JsonObject:
    """Numbers, booleans and empty values of variables become the text that was typed."""
    spelt = {
        name: entries.text(name) for name, value in entries.variables.items() if not isinstance(value, (dict, list))
    }
    return entries.settings | entries.variables | spelt


def _checked(text: str, file: str, wanted: JsonObject) -> str:
    with suppress(LoadError):
        if equal(_contents(EnvironmentFile(parse_document(text, file))), wanted):
            return text
    message = "this change cannot be made without altering other entries"
    raise LoadError(Problem(file, message, hint="edit the file by hand; it may use anchors or merges"))


def _apply(text: str, edits: list[Edit]) -> str:
    """Edits the normalised text, then gives each line break that is left the ending it had."""
    body = text.removeprefix("\ufeff")
    endings = re.findall(r"\r\n?|\n", body)
    usual, remaining = endings[0] if endings else "\n", iter(endings)
    plain, parts, offset = normalise(text), [text[: len(text) - len(body)]], 0
    for start, end, new in [*sorted(edits, key=lambda edit: edit[:2]), (len(plain), len(plain), "")]:
        parts += [re.sub("\n", lambda _: next(remaining), plain[offset:start]), new.replace("\n", usual)]
        for _ in range(plain.count("\n", max(start, offset), end)):
            next(remaining)
        offset = max(offset, end)
    return "".join(parts)


class _Entry:
    """A member of the top-level map. Its text runs from `start` to `end`; its colon ends at `colon`, if it has one."""

    __slots__ = ("colon", "end", "name", "start", "value")

    def __init__(self, token: Token) -> None:
        kind, name, self.start, self.end = token
        self.name: str = name
        self.colon = self.end if kind == NAME else 0
        self.value: list[Token] = []

    def add(self, token: Token) -> None:
        kind, content, start, end = token
        if self.colon:
            self.value.append(token)
        elif kind == ":":
            self.colon = end
        else:
            self.name = content
        if end > start:
            self.end = end

    def names(self, kind: str) -> set[str]:
        return {token[1] for token in self.value if token[0] == kind}


class _Layout:
    def __init__(self, text: str) -> None:
        self._text = text
        self._entries: list[_Entry] = []
        opener: Token | None = None
        self._end = len(text)
        depth = 0
        for token in scan(text):
            depth += _NESTING.get(token[0], 0)
            if depth and opener is None:
                opener = token
            elif depth == 1 and token[0] in (NAME, "?"):
                self._entries.append(_Entry(token))
            elif depth and self._entries and (depth, token[0]) != (1, ","):
                self._entries[-1].add(token)
            elif token[0] == "<document end>":
                self._end = min(self._end, token[2])
        self._after_brace = opener[3] if opener and opener[0] == "{" else 0

    def edits(self, old: JsonObject, wanted: JsonObject) -> Iterator[Edit]:
        lost_anchors: set[str] = set()
        for entry in self._entries:
            if entry.name not in old or entry.name.startswith("$"):
                continue
            if entry.name not in wanted:
                yield self._removal(entry)
            elif old[entry.name] != wanted[entry.name] or entry.names("<alias>") & lost_anchors:
                yield self._replacement(entry, wanted[entry.name])
            else:
                continue
            lost_anchors |= entry.names("<anchor>")
        written = {entry.name for entry in self._entries}
        if added := [name for name in wanted if name not in written and old.get(name) != wanted[name]]:
            lines = [f"{self._scalar(name)}: {self._scalar(wanted[name])}" for name in added]
            kept = [entry for entry in self._entries if entry.name in wanted or entry.name not in old]
            yield self._addition_in_braces(lines, kept) if self._after_brace else self._addition(lines, kept)

    def renamings(self, renamed: dict[str, str]) -> Iterator[Edit]:
        for entry in self._entries:
            if entry.name in renamed and entry.colon:
                yield entry.start, entry.colon, f"{self._scalar(renamed[entry.name])}:"

    def _scalar(self, text: str) -> str:
        if isinstance(text, Spelled):
            return str(text)
        return quoted_text(text) if self._after_brace else scalar_text(text)

    def _line_start(self, offset: int) -> int:
        return self._text.rfind("\n", 0, offset) + 1

    def _end_of(self, entry: _Entry) -> int:
        """A block scalar's token takes in the empty lines below it, which are the file's layout."""
        return entry.start + len(self._text[entry.start : entry.end].rstrip(" \n"))

    def _removal(self, entry: _Entry) -> Edit:
        end = self._end_of(entry)
        if self._after_brace:
            comma = re.compile(r"\s*, *").match(self._text, end)
            return entry.start, comma.end() if comma else end, ""
        return self._line_start(entry.start), self._text.find("\n", end) + 1 or len(self._text), ""

    def _replacement(self, entry: _Entry, value: str) -> Edit:
        end = self._end_of(entry)
        if not entry.value or entry.value[0][0] in ("-", BLOCK_LIST, BLOCK_MAP, BLOCK_END):
            return entry.colon or end, end, f" {self._scalar(value)}"
        start = entry.value[0][2]
        header = re.compile(r"[|>]\S*([ \t]+#.*)").match(self._text, start)
        keeps_quotes = self._text[start] in "\"'" and not isinstance(value, Spelled)
        new = quoted_text(value) if keeps_quotes else self._scalar(value)
        return start, end, new + header[1] if header else new

    def _addition(self, lines: list[str], kept: list[_Entry]) -> Edit:
        first = self._entries[0].start if self._entries else 0
        indent = " " * (first - self._line_start(first))
        last_line = self._line_start(self._end)
        is_removed = any(entry not in kept and self._end_of(entry) > last_line for entry in self._entries[-1:])
        opening = "" if last_line == self._end or is_removed else "\n"
        return self._end, self._end, opening + "".join(f"{indent}{line}\n" for line in lines)

    def _addition_in_braces(self, members: list[str], kept: list[_Entry]) -> Edit:
        offset = kept[-1].end if kept else self._after_brace
        return offset, offset, ", ".join(["", *members] if kept else members)
