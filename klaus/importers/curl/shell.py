"""Command lines as words, by the rules of a POSIX shell or of Windows cmd. Nothing is run or looked up."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from klaus.importers.model import placeholder
from klaus.lang.regex.chars import from_code_units
from klaus.lang.template import literal

_BASH = re.compile(
    r"""(?P<gap>[ \t]+|\\[ \t]*\n)
    |(?P<end>\n|;|&&?|\|\|)
    |(?P<tail>(?:\||(?<![^ \t])[0-9]?[<>]|[<>])(?:\\\n|[^\n;])*)
    |\$'(?P<ansi>(?:\\.|[^'\\])*)'
    |'(?P<single>[^']*)'
    |"(?P<double>(?:\\.|[^"\\])*)"
    |\\(?P<escaped>.)
    |(?P<plain>(?:\$\([^()]*\)|`[^`]*`|(?!\$')[^\s'"\\;&|<>]|[^\S \t\n])+)""",
    re.VERBOSE | re.DOTALL,
)
_EXPANSION = re.compile(r"""\\([$`"\\\n])|\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})|(\$[({]|`)""", re.ASCII)
_ANSI_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{1,2})|([0-7]{1,3})|u([0-9a-fA-F]{1,4})|U([0-9a-fA-F]{1,8})|(.))", re.S)
_ANSI_LETTERS = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?"))
# These stand around a variable's name until the word's literal braces have been escaped.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"


class UnclosedQuoteError(ValueError):
    def __init__(self, line: int) -> None:
        super().__init__("a quote is not closed")
        self.line = line


@dataclass
class ShellCommand:
    """Its words are templates. `ignored` holds what the shell would do besides running it."""

    line: int
    words: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)


def split_commands(text: str) -> list[ShellCommand]:
    is_cmd = re.search(r'\A\s*curl(?:\.exe)? +(?:\S+ +){0,2}\^"|\A[^\'\n]* \^[ \t]*\n', text, re.IGNORECASE)
    commands = _cmd_commands(text) if is_cmd else _bash_commands(text)
    for command in commands:
        # A prompt is often copied along with the command.
        if command.words[:1] in (["$"], [">"]):
            del command.words[0]
    return [command for command in commands if command.words]


def _template(word: str) -> str:
    return re.sub(
        f"{_OPEN}(\\w+){_CLOSE}",
        lambda match: placeholder(f"env.{match[1]}"),
        literal(word).replace("{" + _OPEN, "{{ '{' }}" + _OPEN),
    )


def _bash_commands(text: str) -> list[ShellCommand]:
    commands = [ShellCommand(1)]
    pieces: list[str] = []
    offset, line, text = 0, 1, text + "\n"
    while offset < len(text):
        if text[offset] == "#" and not pieces:
            offset = text.index("\n", offset)
        match = _BASH.match(text, offset)
        if match is None:
            raise UnclosedQuoteError(line)
        kind, offset, line = str(match.lastgroup), match.end(), line + match[0].count("\n")
        if kind not in ("gap", "end", "tail"):
            pieces.append(_bash_piece(kind, match[kind], commands[-1]))
        elif pieces and match[0] != "\\\n":
            commands[-1].words.append(_template("".join(pieces)))
            pieces = []
        if kind == "tail":
            commands[-1].ignored.append(match[0].strip())
        if kind == "end":
            commands.append(ShellCommand(line))
    return commands


def _bash_piece(kind: str, text: str, command: ShellCommand) -> str:
    def expand(match: re.Match[str]) -> str:
        if match[4] and text not in command.ignored:
            command.ignored.append(text)
        name = match[2] or match[3]
        return f"{_OPEN}{name}{_CLOSE}" if name else match[4] or match[1].strip("\n")

    if kind == "ansi":
        return _ansi_text(text)
    return _EXPANSION.sub(expand, text) if kind in ("plain", "double") else text


def _ansi_text(text: str) -> str:
    """Bytes that are not UTF-8 are read as Latin-1, which is how Firefox writes é."""

    def character(match: re.Match[str]) -> str:
        if match[1] or match[2]:
            byte = int(match[1], 16) if match[1] else int(match[2], 8) % 256
            return bytes([byte]).decode("utf-8", "surrogateescape")
        if match[3] or match[4]:
            return chr(min(int(match[3] or match[4], 16), 0x10FFFF))
        return _ANSI_LETTERS.get(match[5], match[0])

    text = from_code_units(_ANSI_ESCAPE.sub(character, text))
    return re.sub("[\udc80-\udcff]+", _escaped_bytes, text)


def _escaped_bytes(match: re.Match[str]) -> str:
    data = match[0].encode("utf-8", "surrogateescape")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("latin-1")


def _cmd_commands(text: str) -> list[ShellCommand]:
    """cmd removes its carets first; then the program splits what is left into words."""
    commands, line, start = [], 1, 1
    text = re.sub(r"(?<= \^)[ \t]+\n", "\n", text)
    characters: list[str] = []
    for match in re.finditer(r'\^\n(\n)?|\^(.)|(%\w+%)|("[^"\n]*"?)|([&\n])|[^"^%&\n]+|.', text + "\n", re.DOTALL):
        line += match[0].count("\n")
        if match[5]:
            commands.append(ShellCommand(start, _windows_words("".join(characters))))
            characters, start = [], line
        elif match[3] or match[4]:
            characters.append(re.sub(r"%([A-Z_]{3}\w*)%", f"{_OPEN}\\1{_CLOSE}", match[0]))
        else:
            characters.append(match[1] or match[2] or ("" if match[0] == "^\n" else match[0]))
    return commands


def _windows_words(line: str) -> list[str]:
    words: list[str] = []
    pieces: list[str] = []
    is_quoted = False
    for match in re.finditer(r'(\\*)("+)|[ \t]+|\\+|[^\\" \t]+', line):
        if match[2]:
            backslashes, is_escaped = divmod(len(match[1]), 2)
            pieces.append("\\" * backslashes + '"' * is_escaped)
            # Inside quotes, two quotes stand for one.
            quotes = len(match[2]) - is_escaped
            if quotes and not is_quoted:
                quotes, is_quoted = quotes - 1, True
            pieces.append('"' * (quotes // 2))
            is_quoted = is_quoted and quotes % 2 == 0
        elif is_quoted or match[0][0] not in " \t":
            pieces.append(match[0])
        elif pieces:
            words.append("".join(pieces))
            pieces = []
    return [_template(word) for word in ([*words, "".join(pieces)] if pieces else words)]
