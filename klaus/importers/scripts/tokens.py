"""JavaScript text as tokens."""

from __future__ import annotations

import re
from typing import NamedTuple


class ScriptSyntaxError(ValueError):
    def __init__(self, offset: int) -> None:
        super().__init__(offset)
        self.offset = offset


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    starts_line: bool

    @property
    def end(self) -> int:
        return self.start + len(self.text)


_TOKEN = re.compile(
    r"""(?P<blank>\s+|//[^\n]*|/\*.*?\*/)
    |(?P<name>(?:[^\W\d]|\$)[\w$]*)
    |(?P<number>0[xX][0-9a-fA-F]+|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<string>"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')
    |(?P<template>`(?:\\.|[^`\\])*`)
    |(?P<sign>\.\.\.|=>|\?\.(?![0-9])|\+\+|--|[=!]==?|(?:&&|\|\||\?\?|\*\*|<<|>>>?|/(?!\*)|[-+*%&|^<>])=?
        |[][(){};,.?:=!~])""",
    re.VERBOSE | re.DOTALL,
)
_REGEX = re.compile(r"(?P<regex>/(?![*/])(?:\\.|\[(?:\\.|[^]\\\n])*\]|[^/\\\n[])+/[a-z]*)")
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}


def tokenize(source: str) -> list[Token]:
    """The list ends with a token of the kind "end"."""
    tokens: list[Token] = []
    offset, starts_line = 0, True
    while offset < len(source):
        is_regex = source[offset] == "/" and source[offset + 1 : offset + 2] not in "/*" and _expects_operand(tokens)
        match = (_REGEX if is_regex else _TOKEN).match(source, offset)
        if match is None:
            raise ScriptSyntaxError(offset)
        if match.lastgroup == "blank":
            starts_line = starts_line or "\n" in match[0]
        else:
            tokens.append(Token(str(match.lastgroup), match[0], offset, starts_line))
            starts_line = False
        offset = match.end()
    return [*tokens, Token("end", "", offset, True)]


def _expects_operand(tokens: list[Token]) -> bool:
    if not tokens or tokens[-1].text in ("return", "typeof", "case"):
        return True
    return tokens[-1].kind == "sign" and tokens[-1].text not in (")", "]", "++", "--")


def closing_brackets(tokens: list[Token]) -> dict[int, int]:
    """For the index of each opening bracket, the index of the one that closes it."""
    closing, opened = {}, []
    for index, token in enumerate(tokens):
        if token.text in ("(", "[", "{"):
            opened.append(index)
        elif token.text in (")", "]", "}"):
            if not opened or tokens[opened[-1]].text + token.text not in ("()", "[]", "{}"):
                raise ScriptSyntaxError(token.start)
            closing[opened.pop()] = index
    if opened:
        raise ScriptSyntaxError(tokens[opened[-1]].start)
    return closing


def unescape(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        digits = match[1] or match[2] or match[3]
        return chr(int(digits, 16)) if digits else _ESCAPED.get(match[4], match[4])

    return _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
