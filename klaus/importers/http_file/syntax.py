"""A .http file as blocks, in the dialects of Visual Studio, VS Code's REST Client, JetBrains and httpYac."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

_METHODS = "GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|TRACE|CONNECT|GRAPHQL"
REQUEST_LINE = re.compile(
    rf"(?:(?P<method>[A-Z]{{3,12}}|(?i:{_METHODS}))[ \t]+(?=[\w\[-]*[:./]|\{{\{{|localhost)|(?=https?://|\{{\{{[^{{}}]+\}}\}}))"
    r"(?P<url>\S.*)"
)
_NEXT_REQUEST = re.compile(rf"(?:{_METHODS}) +(?:https?://|\{{\{{|/)")
_HOLDS_REQUESTS = re.compile(r"multipart/|(?:application|message)/http\b", re.IGNORECASE)
_VERSION = re.compile(r"\sHTTP/[0-9.]+(?: \(Prior Knowledge\))?$")
_VARIABLE = re.compile(r"@([^\s=:]+)\s*:?=\s*(.*)")
_TAG = re.compile(r"(?:#+|//+)\s*@([\w-]+)[\s=]*(.*)")
_HEADER = re.compile(r"((?:[\w!#$%&'*+.^`|~-]|\{\{[^{}]+\}\})+)\s*:\s*(.*)")
_AFTER_THE_BODY = re.compile(r">\s*\{%|>>!? |<> |> \S+\.js$|\?\? |\{\{(?:[@+]\w*)?$|HTTP/[0-9.]+ [0-9]{3}")


class Line(NamedTuple):
    number: int
    text: str


@dataclass
class Block:
    """A request with what stands around it. Without a `url` it only has variables and comments."""

    title: str
    line: int
    comments: list[str] = field(default_factory=list)
    tags: list[tuple[str, str]] = field(default_factory=list)
    variables: list[tuple[str, str]] = field(default_factory=list)
    later_variables: list[tuple[str, str]] = field(default_factory=list)
    """Those that are defined after the request."""
    method: str = "GET"
    url: str = ""
    headers: list[tuple[str, str]] = field(default_factory=list)
    body: str = ""
    body_comments: list[Line] = field(default_factory=list)
    """Left out of `body`."""
    before: list[Line] = field(default_factory=list)
    """JetBrains scripts, as are those `after`."""
    after: list[Line] = field(default_factory=list)
    assertions: list[Line] = field(default_factory=list)
    """httpYac's `??` lines."""
    unread: list[Line] = field(default_factory=list)


def parse_http_file(text: str) -> list[Block]:
    sections: list[tuple[Block, list[Line]]] = [(Block("", 1), [])]
    for number, line in enumerate(_without_block_comments(text.split("\n")), 1):
        if line.lstrip().startswith("###"):
            sections.append((Block(line.strip("# \t"), number), []))
        else:
            sections[-1][1].append(Line(number, line))
    blocks = []
    for block, lines in sections:
        lines.reverse()
        blocks.append(_Reader(block, lines).read())
        while lines:
            blocks.append(_Reader(Block("", lines[-1].number), lines).read())
    return blocks


def _without_block_comments(lines: list[str]) -> list[str]:
    """httpYac's, which may hold whole requests. Their lines become empty comments, to keep the numbering."""
    start = None
    for index, line in enumerate(lines):
        if start is None and line.strip() == "/*":
            start = index
        elif start is not None and line.strip() == "*/":
            lines[start : index + 1] = ["//"] * (index + 1 - start)
            start = None
    return lines


def _is_comment(text: str) -> bool:
    return text.lstrip().startswith(("#", "//"))


class _Reader:
    """Takes lines from the end of the list. httpYac needs no `###` before a request, so some may be left."""

    def __init__(self, block: Block, lines: list[Line]) -> None:
        self._block = block
        self._lines = lines

    def read(self) -> Block:
        while self._lines and not self._block.url:
            self._read_preamble(self._lines.pop())
        self._read_headers()
        self._read_body()
        comments: list[Line] = []
        while self._lines and not _NEXT_REQUEST.match(self._lines[-1].text):
            line = self._lines.pop()
            if _is_comment(line.text):
                comments.append(line)
            self._read_other(line)
        if self._lines:
            self._lines += reversed(comments)
        return self._block

    def _read_preamble(self, line: Line) -> None:
        text = line.text.strip()
        if tag := _TAG.fullmatch(text):
            self._block.tags.append((tag[1], tag[2]))
        elif _is_comment(text):
            self._block.comments.append(text.lstrip("#/ \t"))
        elif variable := _VARIABLE.fullmatch(text):
            self._block.variables.append((variable[1], variable[2]))
        elif request := REQUEST_LINE.fullmatch(text):
            self._block.line, self._block.method = line.number, (request["method"] or "GET").upper()
            self._block.url = "".join(
                _VERSION.sub("", piece).strip() for piece in [request["url"].strip(), *self._url_continuation()]
            )
        else:
            self._read_other(line)

    def _url_continuation(self) -> list[str]:
        pieces = []
        while self._lines and re.match(r"\s*(?:\?(?!\? )|&|#\s*[?&])|\s+/(?!/)", self._lines[-1].text):
            pieces.append(self._lines.pop().text.strip())
        return [piece for piece in pieces if not _is_comment(piece)]

    def _read_headers(self) -> None:
        while self._lines and (text := self._lines[-1].text.strip()):
            if tag := _TAG.fullmatch(text):
                self._block.tags.append((tag[1], tag[2]))
            elif not _is_comment(text):
                if not (header := _HEADER.fullmatch(text)):
                    return
                self._block.headers.append((header[1], header[2]))
            self._lines.pop()

    def _read_body(self) -> None:
        lines: list[Line] = []
        types = (value for name, value in self._block.headers if name.lower() == "content-type")
        is_batch = any(map(_HOLDS_REQUESTS.match, types))
        while self._lines and not _AFTER_THE_BODY.match(self._lines[-1].text.strip()):
            if not is_batch and _NEXT_REQUEST.match(self._lines[-1].text):
                break
            lines.append(self._lines.pop())
        # Comments and variables at the end are about the next request.
        while lines and (not (last := lines[-1].text.strip()) or _is_comment(last) or _VARIABLE.fullmatch(last)):
            self._lines.append(lines.pop())
        self._block.body_comments = [line for line in lines if _is_comment(line.text)]
        body = "\n".join(line.text for line in lines if not _is_comment(line.text))
        self._block.body = re.sub(r"\A\s*\n", "", body)

    def _read_other(self, line: Line) -> None:
        text = line.text.strip()
        if re.match(r"[<>]\s*\{%", text):
            script = self._through("%}", line)
            code = script.text.partition("{%")[2].rpartition("%}")[0] if "%}" in script.text else script.text
            (self._block.before if text[0] == "<" else self._block.after).append(Line(line.number, code))
        elif text.startswith("?? "):
            self._block.assertions.append(Line(line.number, text))
        elif variable := _VARIABLE.fullmatch(text):
            self._block.later_variables.append((variable[1], variable[2]))
        elif text.startswith(("{{", "/*")) and not text.endswith(("}}", "*/")):
            self._block.unread.append(self._through("}}" if text[0] == "{" else "*/", line))
        elif text and not _is_comment(text):
            self._block.unread.append(Line(line.number, text))

    def _through(self, closer: str, first: Line) -> Line:
        texts = [first.text]
        while self._lines and not texts[-1].rstrip().endswith(closer):
            texts.append(self._lines.pop().text)
        return Line(first.number, "\n".join(texts))
