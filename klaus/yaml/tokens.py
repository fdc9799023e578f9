"""The scanner's tokens as a stream of tuples, with a short cut through the lines that make up most files.

The short cut takes `- key: value` and entries in brackets one match at a time, and keeps the scanner's state as the
scanner would. Whatever it does not recognise is left to the scanner.
"""

from __future__ import annotations

import re
from itertools import chain

from klaus.yaml.library import MarkedYAMLError
from klaus.yaml.scanner import BLOCK_PLAIN_REST, FLOW_PLAIN_REST, QUOTE_HINT, TAB_HINT, CoreScanner
from klaus.yaml.source import YamlError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from typing_extensions import TypeAlias

    Token: TypeAlias = tuple[str, Any, int, int]
    """Kind, value, start and end. The kinds are PyYAML's token ids and the three below."""

PLAIN = "<plain>"
QUOTED = "<quoted>"
NAME = "<name>"
"""A key with its colon, which to PyYAML is three tokens."""

BLOCK_MAP = "<block mapping start>"
BLOCK_LIST = "<block sequence start>"
BLOCK_END = "<block end>"


def _scalar(plain_rest: str) -> str:
    """A scalar on one line, without escapes. A merge key and a document marker are not among them."""
    return rf"""(?:[^-?:,\[\]{{}}#&*!|>'"%@`<. \t\n\0]|[-.](?=[\w/])|\.\./){plain_rest}|"[^"\\\n]*"|'[^'\n]*'"""


_OPENER = r"\[|\{(?!\{)"
_BLOCK_LINE = re.compile(
    rf"(-(?: +|(?=\n)))?(?:({_scalar(BLOCK_PLAIN_REST)}):(?: +|(?=\n)))?"
    rf"(?:({_OPENER})|({_scalar(BLOCK_PLAIN_REST)})?(?:(?<=[\"']) +)?(?:(?<= )#.*)?\n"
    r"(?: *(?:#.*)?\n){0,50}( *)(?=[^ \t\n#]))?"
).match
# Compiled on first use: an environment is parsed in every run, and most have no brackets.
_FLOW_ENTRY = (
    rf"[ \t\n]*(?:(?:({_scalar(FLOW_PLAIN_REST)}):(?: +|(?<=\":)))?"
    rf"(?:({_OPENER})|({_scalar(FLOW_PLAIN_REST)})(?:(?<=[\"']) +)?(?:\n[ \t\n]*)?(?=[,\]}}]))|([\]}}]))(,)?"
)


def scan(text: str) -> Iterator[Token]:
    """Ends with the token for the end of the stream. Raises YamlError."""
    return chain.from_iterable(_Tokenizer(text).runs())


class _Tokenizer(CoreScanner):
    def runs(self) -> Iterator[Iterable[Token]]:
        self.tokens.clear()
        try:
            while not self.done:
                self.scan_to_next_token()
                if self.possible_simple_keys:
                    self.stale_possible_simple_keys()
                start = self.index
                # While something may yet turn out to be a key, the scanner has tokens to insert before it.
                if not self.possible_simple_keys:
                    if self.tokens:
                        yield self._drain()
                    if self.allow_simple_key:
                        yield self._flow_entries() if self.flow_level else self._block_entries()
                if self.index == start:
                    self.fetch_more_tokens()
        except MarkedYAMLError as error:
            raise self._explain(error) from None
        yield self._drain()

    def _drain(self) -> list[Token]:
        tokens, self.tokens = self.tokens, []
        return [_as_tuple(token) for token in tokens]

    def _block_entries(self) -> Iterator[Token]:
        text, offset, column, indents = self.text, self.index, self.column, self.indents
        while True:
            line: Any = _BLOCK_LINE(text, offset)
            dash, key, opener, scalar, margin = line.groups()
            if not (dash or key):
                break
            while self.indent > column:
                self.indent = indents.pop()
                yield BLOCK_END, None, offset, offset
            if dash:
                if self.add_indent(column):
                    yield BLOCK_LIST, None, offset, offset
                yield "-", None, offset, offset + 1
                offset += len(dash)
                column += len(dash)
            if key:
                if self.indent < column:
                    indents.append(self.indent)
                    self.indent = column
                    yield BLOCK_MAP, None, offset, offset
                yield NAME, key[1:-1] if key[0] in "\"'" else key.rstrip(" \t"), offset, offset + len(key) + 1
            if margin is None:
                offset = line.end()
                if opener:
                    self.flow_level = 1
                    yield opener, None, offset - 1, offset
                self.allow_simple_key = bool(opener or not key)
                break
            column = len(margin)
            if scalar:
                offset = line.start(4)
                if column > self.indent:  # The scalar may go on in the next line.
                    self.allow_simple_key = False
                    break
                yield _scalar_token(scalar, offset)
            offset = line.end()
        self.seek(offset)

    def _flow_entries(self) -> Iterator[Token]:
        text, offset, match = self.text, self.index, re.compile(_FLOW_ENTRY).match
        while self.flow_level and (entry := match(text, offset)):
            key, opener, scalar, closer, comma = entry.groups()
            if key:
                start = entry.start(1)
                yield NAME, key[1:-1] if key[0] in "\"'" else key.rstrip(" \t"), start, start + len(key) + 1
            if scalar:
                yield _scalar_token(scalar, entry.start(3))
            else:
                self.flow_level += 1 if opener else -1
                start = entry.start(2 if opener else 4)
                yield opener or closer, None, start, start + 1
            offset = entry.end()
            if comma:
                yield ",", None, offset - 1, offset
            self.allow_simple_key = bool(opener or comma)
        self.seek(offset)

    def _explain(self, error: Any) -> YamlError:
        # PyYAML's text quotes the character that it found, which may be part of a password.
        offset, problem = error.problem_mark.index, error.problem.partition(", but found")[0]
        if "\t" in self.text[self.line : self._skip_blanks(self.line)] and "not allowed here" in problem:
            return YamlError(self.text.index("\t", self.line), "found a tab in the indentation", TAB_HINT)
        if "expected ':'" in problem:
            return YamlError(error.context_mark.index, "expected 'key: value'", "check the colon and the indentation")
        if "unexpected end of stream" in problem or "document separator" in problem:
            return YamlError(error.context_mark.index, "this quote is never closed")
        if "escape" in problem:
            return YamlError(offset, "found an unknown escape", "write \\\\ for a backslash, or use single quotes")
        if "not allowed here" in problem:
            return YamlError(offset, problem, f"check the indentation, or {QUOTE_HINT}")
        return YamlError(offset, problem.replace("any token", "a value"), QUOTE_HINT)


def _scalar_token(source: str, start: int) -> Token:
    if source[0] in "\"'":
        return QUOTED, source[1:-1], start, start + len(source)
    source = source.rstrip(" \t")
    return PLAIN, source, start, start + len(source)


def _as_tuple(token: Any) -> Token:
    kind, value = token.id, getattr(token, "value", None)
    if kind == "<scalar>":
        kind = PLAIN if token.plain else QUOTED
    elif kind == "<directive>":
        value = token.name, value
    return kind, value, token.start_mark.index, token.end_mark.index
