"""Texts that are likely to match a regular expression. Lookarounds are passed over, so the caller checks the result."""

from __future__ import annotations

import re
import string
from functools import lru_cache
from random import Random
from typing import NamedTuple

from klaus.core.errors import ExpressionError
from klaus.lang.jsonschema.formats import compile_pattern

MAX_LENGTH = 100_000

_TOKEN = re.compile(
    r"""(?P<open>\((?:\?(?:[=!]|<[=!]|<[^>]*>|[a-z-]*:))?)
    |(?P<repeat>[*+?]|\{\d+(?:,\d*)?\})\??
    |\[(?:\\.|[^\]\\])*\]
    |\\(?:[pPu]\{[^}]*\}|u[\da-fA-F]{4}|x[\da-fA-F]{2}|c[A-Za-z]|.)
    |.""",
    re.VERBOSE | re.DOTALL,
)
_REPEATS = {"*": "0,", "+": "1,", "?": "0,1"}
_COMMON = string.ascii_lowercase + "1234567890" + string.ascii_uppercase + "-_.@!#$%&*+/:=?^~,;()<>[]{}|'\"`\\ "
_RARE = "éÉαЖあア漢한€\t\n"


class _Piece(NamedTuple):
    """A group's branches, or the source of one character or back-reference."""

    content: list[list[_Piece]] | str
    least: int = 1
    most: int = 1
    group: int = 0


@lru_cache(maxsize=256)
def _parse(pattern: str) -> _Piece:
    root: list[list[_Piece]] = [[]]
    open_groups, groups = [root], 0
    for token in _TOKEN.finditer(pattern):
        sequence = open_groups[-1][-1]
        if token["open"]:
            is_numbered = token[0] == "(" or token[0].endswith(">")
            groups += is_numbered
            open_groups.append([[]])
            is_lookaround = token[0][-1] in "=!"
            branches = [[]] if is_lookaround else open_groups[-1]
            sequence.append(_Piece(branches, group=groups if is_numbered else 0))
        elif token[0] == ")" and len(open_groups) > 1:
            open_groups.pop()
        elif token[0] == "|":
            open_groups[-1].append([])
        elif token["repeat"] and sequence:
            least, comma, most = _REPEATS.get(token["repeat"], token["repeat"].strip("{}")).partition(",")
            sequence[-1] = sequence[-1]._replace(least=int(least), most=int(most or MAX_LENGTH if comma else least))
        elif token[0] not in ("^", "$", r"\b", r"\B"):
            sequence.append(_Piece(token[0]))
    return _Piece(root)


@lru_cache(maxsize=1024)
def _characters(source: str) -> str:
    """Those that one position can hold, the plainest first."""
    if len(source) == 1 and source != ".":
        return source
    codes = [int(code, 16) for code in re.findall(r"\\(?:u\{?|x)([\da-fA-F]{2,5})", source)]
    try:
        matches = compile_pattern(f"^{source}$")
    except ExpressionError:
        return ""
    return "".join(filter(matches, _COMMON)) or "".join(filter(matches, source + "".join(map(chr, codes)) + _RARE))


class _TextWriter:
    def __init__(self, seed: int, extra: int) -> None:
        self._random = Random(seed) if seed else None
        # How many characters to add by repeating more than the pattern demands.
        self._extra = extra
        self._groups: dict[int, str] = {}
        self._steps_left = 2 * MAX_LENGTH

    def write(self, piece: _Piece) -> str:
        texts: list[str] = []
        while len(texts) < piece.most and self._steps_left > 0 and (len(texts) < piece.least or self._extra > 0):
            self._steps_left -= 1
            extra = self._extra
            texts.append(self._once(piece))
            if len(texts) > piece.least:
                self._extra = extra - max(len(texts[-1]), 1)
        return "".join(texts)

    def _once(self, piece: _Piece) -> str:
        if isinstance(piece.content, list):
            branch = self._random.choice(piece.content) if self._random else piece.content[0]
            text = self._groups[piece.group] = "".join(map(self.write, branch))
            return text
        if re.fullmatch(r"\\[1-9]", piece.content):
            self._steps_left -= len(text := self._groups.get(int(piece.content[1]), ""))
            return text
        characters = _characters(piece.content)
        return self._random.choice(characters[:70]) if self._random and characters else characters[:1]


def text_for(pattern: str, length: int, seed: int) -> str:
    """Of about `length` characters or more. Seed 0 takes the first choice everywhere."""
    shortest = _TextWriter(seed, 0).write(_parse(pattern))
    return shortest if len(shortest) >= length else _TextWriter(seed, length - len(shortest)).write(_parse(pattern))
