"""The text of an input file, and problems that point into it."""

from __future__ import annotations

import os

from klaus.core.errors import LoadError, Problem

MAX_FILE_SIZE = 64 * 1024 * 1024
_MAX_EXCERPT = 400
_NO_BREAK_HINT = "replace the no-break spaces (U+00A0) on or above this line with ordinary ones"


class YamlError(Exception):
    """A fault at an offset of the text."""

    def __init__(self, offset: int, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.offset = offset
        self.message = message
        self.hint = hint


def read_text(file: str) -> str:
    """The file as it was saved, less a byte order mark."""
    try:
        with open(file, "rb") as stream:
            size = os.fstat(stream.fileno()).st_size or MAX_FILE_SIZE  # A pipe has no size.
            data = stream.read(min(size, MAX_FILE_SIZE) + 1)
    except (OSError, ValueError) as error:
        raise LoadError(Problem(file, f"failed to read file: {getattr(error, 'strerror', None) or error}")) from None
    if len(data) > MAX_FILE_SIZE:
        raise LoadError(Problem(file, f"failed to read file: it is larger than the limit of {MAX_FILE_SIZE >> 20} MiB"))
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        source = Source(file, normalise(error.object.decode("utf-8", "replace")))
        offset = len(normalise(error.object[: error.start].decode("utf-8")))
        message = f"failed to read file: line {source.position(offset)[0]} is not UTF-8; save the file as UTF-8"
        raise LoadError(source.problem(offset, message)) from None


def read_source(file: str) -> Source:
    return Source(file, normalise(read_text(file)))


def normalise(text: str) -> str:
    """Line feeds only, and no byte order mark. Lines and columns stay what an editor shows."""
    text = text.removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


class Source:
    """Turns offsets into lines and columns. `text` is normalised."""

    __slots__ = ("_line_starts", "file", "text")

    def __init__(self, file: str, text: str) -> None:
        self.file = file
        self.text = text
        self._line_starts: list[int] | None = None

    def position(self, offset: int) -> tuple[int, int]:
        from bisect import bisect_right
        from itertools import accumulate

        if self._line_starts is None:
            self._line_starts = [0, *accumulate(len(line) + 1 for line in self.text.split("\n")[:-1])]
        offset = min(offset, len(self.text))
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def problem(self, offset: int, message: str, *, path: str = "", hint: str | None = None) -> Problem:
        line, column = self.position(offset)
        start = min(offset, len(self.text)) - column + 1
        excerpt = self.text[start : start + _MAX_EXCERPT].partition("\n")[0] if column <= _MAX_EXCERPT else None
        return Problem(self.file, message, path=path, line=line, column=column, excerpt=excerpt, hint=hint)

    def syntax_error(self, error: YamlError) -> LoadError:
        line, column = self.position(error.offset)
        message = f"YAML syntax error (line {line}, column {column}): {error.message}"
        # The scanner often notices a line later that a no-break space has joined a key to its value.
        nearby = "".join(self.text.split("\n", line)[max(line - 2, 0) : line])
        hint = _NO_BREAK_HINT if ":\xa0" in nearby or "\xa0\xa0" in nearby else error.hint
        if "```" in nearby:
            hint = "remove the lines of the Markdown fence"
        elif any(each.lstrip().startswith("//") for each in self.text.split("\n", line)[:line]):
            hint = "remove the // comments: JSON has none, and YAML's start with #"
        return LoadError(self.problem(error.offset, message, hint=hint))
