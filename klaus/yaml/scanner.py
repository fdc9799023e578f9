"""PyYAML's scanner, brought from YAML 1.1 to 1.2 and made to move by runs of characters instead of one by one."""

from __future__ import annotations

import re

from klaus.core.values import MAX_DEPTH, TooDeepError
from klaus.yaml.library import Mark, ScalarToken, Scanner
from klaus.yaml.source import YamlError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# One line of an unquoted scalar, from its second character and with any blanks that trail it.
BLOCK_PLAIN_REST = r"[^\n:#]*(?:(?::(?![ \t\n])|(?<![ \t])#)[^\n:#]*)*"
FLOW_PLAIN_REST = r"[^\n:#,\[\]{}]*(?:(?::(?![ \t\n,\[\]{}])|(?<![ \t])#)[^\n:#,\[\]{}]*)*"

QUOTE_HINT = "put the whole value in quotes"
TAB_HINT = "indent with spaces"

_BLANKS = re.compile(r"[ \t\n]*").match
_CONTROL_CHARACTERS = [chr(code) for code in range(32) if chr(code) not in "\t\n"]
_MAX_VERSION_DIGITS = 9
_BLANK = " \t\n"
_ENDS_FLOW_TOKEN = " \t\n,[]{}"


def _end_of(pattern: str, text: str, offset: int) -> int:
    """The pattern is compiled on first use: most files never need it."""
    match = re.compile(pattern).match(text, offset)
    return match.end() if match else offset


class CoreScanner(Scanner):
    """Stands in for PyYAML's reader as well. `line` is the offset at which the current line starts."""

    encoding = None

    def __init__(self, text: str) -> None:
        found = [text.find(character) for character in _CONTROL_CHARACTERS if character in text]
        if found:
            message = f"found the control character U+{ord(text[min(found)]):04X}"
            raise YamlError(min(found), message, "remove it, and save the file as UTF-8")
        self.text = text + ("\0" if text.endswith("\n") else "\n\0")
        # PyYAML decides by `peek` and copies by `prefix`, so this hides the characters that only 1.1 takes for breaks.
        self._visible = self.text.replace("\x85", "\xff").replace("\u2028", "\xff").replace("\u2029", "\xff")
        self.index = self.line = self.column = 0
        self._after_quote = -1
        super().__init__()

    def peek(self, index: int = 0) -> str:
        return self._visible[self.index + index]

    def prefix(self, length: int = 1) -> str:
        return self.text[self.index : self.index + length]

    def forward(self, length: int = 1) -> None:
        self.seek(self.index + length)

    def seek(self, offset: int) -> None:
        self.line = self.text.rfind("\n", self.index, offset) + 1 or self.line
        self.index = offset
        self.column = offset - self.line

    def get_mark(self) -> Mark:
        return Mark("", self.index, self.line, self.column, None, 0)

    def _skip_blanks(self, offset: int) -> int:
        return _BLANKS(self.text, offset).end()  # type: ignore[union-attr]

    def _spaces_at(self, offset: int) -> int:
        return _end_of(" *", self.text, offset) - offset

    def scan_to_next_token(self) -> None:
        text, start = self.text, self.index
        end = self._skip_blanks(start)
        while text[end] == "#":
            end = self._skip_blanks(text.index("\n", end))
        if end == start:
            return
        self.seek(end)
        if start == self._after_quote:
            self._after_quote = end
        if not self.flow_level:
            if self.line > start:
                self.allow_simple_key = True
            if text.find("\t", max(start, self.line), end) >= 0:
                self._after_tab(start)

    def _after_tab(self, gap_start: int) -> None:
        """A tab may separate, but it cannot indent: no block collection starts after one."""
        if self.line >= gap_start and self._spaces_at(self.line) <= self.indent:
            raise YamlError(self.text.index("\t", self.line), "found a tab in the indentation", TAB_HINT)
        self.allow_simple_key = False

    def check_key(self) -> bool:
        return self.peek(1) in (_ENDS_FLOW_TOKEN if self.flow_level else _BLANK)

    def check_value(self) -> bool:
        return self.check_key() or (self.flow_level > 0 and self.index == self._after_quote)

    def check_plain(self) -> bool:
        return not self.check_key() if self.peek() in "?:" else bool(super().check_plain())

    def fetch_flow_mapping_start(self) -> None:
        if self.prefix(2) == "{{":
            hint = 'write "{{name}}" for text, or "{{name | raw}}" to keep a number, a boolean, a list or a map'
            message = "YAML reads an unquoted {{ as a map: quote the template (to keep a type, also add | raw)"
            raise YamlError(self.index, message, hint)
        super().fetch_flow_mapping_start()

    def fetch_flow_collection_start(self, TokenClass: Any) -> None:
        # Each open bracket may be a key, which holds all tokens back from the builder and its own check of the depth.
        if self.flow_level > MAX_DEPTH:
            raise YamlError(self.index, str(TooDeepError()))
        super().fetch_flow_collection_start(TokenClass)

    def fetch_flow_collection_end(self, TokenClass: Any) -> None:
        if not self.flow_level:
            raise YamlError(self.index, f"found a '{self.peek()}' that closes nothing", QUOTE_HINT)
        super().fetch_flow_collection_end(TokenClass)

    def scan_yaml_directive_number(self, start_mark: Mark) -> Any:
        # PyYAML gives the digits to int(), which refuses thousands of them.
        if _end_of("[0-9]*", self.text, self.index) - self.index > _MAX_VERSION_DIGITS:
            raise YamlError(self.index, "this is not a version of YAML", "write %YAML 1.2, or remove the line")
        return super().scan_yaml_directive_number(start_mark)

    def scan_anchor(self, TokenClass: Any) -> Any:
        start = self.get_mark()
        self.seek(_end_of(r"[^ \t\n,\[\]{}]+", self.text, self.index))
        name = self.text[start.index + 1 : self.index]
        if not name:
            raise YamlError(start.index, f"expected a name after '{self.text[start.index]}'", QUOTE_HINT)
        return TokenClass(name, start, self.get_mark())

    def scan_plain(self) -> ScalarToken:
        text, start = self.text, self.get_mark()
        pattern = FLOW_PLAIN_REST if self.flow_level else BLOCK_PLAIN_REST
        chunks, offset = [], self.index
        while True:
            chunks.append(text[offset : _end_of(pattern, text, offset + 1)].rstrip(" \t"))
            end = offset + len(chunks[-1])
            offset = self._skip_blanks(end)
            breaks = text.count("\n", end, offset)
            if not breaks or not self._continues_plain(offset, pattern):
                break
            chunks.append("\n" * (breaks - 1) or " ")
        self.seek(end)
        return ScalarToken("".join(chunks), True, start, self.get_mark())

    def _continues_plain(self, offset: int, pattern: str) -> bool:
        text = self.text
        if text[offset] in "#\0" or self._is_document_marker(offset):
            return False
        if not self.flow_level and self._spaces_at(text.rfind("\n", 0, offset) + 1) <= self.indent:
            return False
        return _end_of(pattern, text, offset) > offset

    def _is_document_marker(self, offset: int) -> bool:
        text = self.text
        return text[offset - 1] == "\n" and text.startswith(("---", "..."), offset) and text[offset + 3] in _BLANK

    def scan_flow_scalar(self, style: str) -> ScalarToken:
        start = self.index
        try:
            token: ScalarToken = super().scan_flow_scalar(style)
        except (ValueError, OverflowError):
            raise YamlError(start, "found an escape beyond the last Unicode character") from None
        if not token.value.isascii():
            # Joins the two escapes in which JSON spells a character above U+FFFF.
            token.value = token.value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        self._after_quote = self.index
        return token

    def scan_flow_scalar_non_spaces(self, double: bool, start_mark: Mark) -> list[str]:
        start = self.index
        self.seek(_end_of(r'[^"\\\n]*[^"\\\n \t\0]' if double else r"[^'\n]*[^'\n \t\0]", self.text, start))
        run = self.text[start : self.index]
        return [run, *super().scan_flow_scalar_non_spaces(double, start_mark)]

    def scan_block_scalar(self, style: str) -> ScalarToken:
        start = self.get_mark()
        header = re.compile(r".([-+]?[1-9]?|[1-9][-+])(?:[ \t]+(?:#.*)?)?\n").match(self.text, self.index)
        if not header:
            raise YamlError(self.index, f"expected the text of a '{style}' block on the next line", QUOTE_HINT)
        self.seek(header.end())
        increment = header[1].strip("+-")
        lines = self._block_lines(max(self.indent, 0) + int(increment) if increment else self._detect_indent())
        content = "\n".join(lines).rstrip("\n")
        value = _fold(content) if style == ">" else content
        if "+" in header[1]:
            value += "\n" * (sum(len(line) + 1 for line in lines) - len(content))
        elif content and "-" not in header[1]:
            value += "\n"
        return ScalarToken(value, False, start, self.get_mark(), style)

    def _detect_indent(self) -> int:
        leading = self.text[self.index : _end_of(r"[ \n]*", self.text, self.index)]
        return max(self.indent + 1, *map(len, leading.split("\n")))

    def _block_lines(self, indent: int) -> list[str]:
        text, offset, margin = self.text, self.index, " " * indent
        lines = []
        while text[offset] != "\0" and not self._is_document_marker(offset):
            line = text[offset : text.index("\n", offset)]
            if not line.startswith(margin) and line.strip(" "):
                break
            lines.append(line[indent:])
            offset += len(line) + 1
        self.seek(offset)
        return lines


def _fold(content: str) -> str:
    """A break between two lines that both start at the margin is a space, or goes if empty lines follow it."""
    breaks = re.compile(r"^([^ \t\n].*)\n(\n*)(?=[^ \t\n])", re.MULTILINE)
    return breaks.sub(lambda match: match[1] + (match[2] or " "), content)
