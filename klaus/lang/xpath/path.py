"""A compiled XPath, and its results as JSON values."""

from __future__ import annotations

import re
from functools import lru_cache

from klaus.core.values import MISSING, parse_number
from klaus.lang.selection import MarkupText, Matches, UnreadableError
from klaus.lang.xpath.documents import ELEMENT, MarkupNode, parse_xml
from klaus.lang.xpath.parser import XPathParser

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.values import Json


class XPath:
    def __init__(self, source: str) -> None:
        self.source = source
        parser = XPathParser(source)
        self._evaluate = parser.parse()
        self.names = parser.names[-1:] if "|" not in source else parser.names
        root = re.match(r"\s*/[^\W\d][\w.:-]*(?=[/\[])", source) if "|" not in source else None
        self._root = XPathParser(root[0]).parse() if root else None

    def select(self, value: Json) -> Json:
        """From a document, from an element that another XPath matched, or from text that is XML."""
        context = _context(value)
        found = self._evaluate(context, 1, 1)
        # A wrong root is a typo or another kind of document, and no empty list.
        if found == [] and self._root and not self._root(context, 1, 1):
            return MISSING
        if isinstance(found, list):
            return Matches(map(_text_of, found))
        if isinstance(found, float):
            return parse_number(repr(found)) if abs(found) < float("inf") else MISSING
        return found


def _context(value: Json) -> MarkupNode:
    if type(value) is MarkupNode:
        return value
    if type(value) is MarkupText and value.node.kind is ELEMENT:
        element: MarkupNode = value.node
        return element
    if not isinstance(value, str):
        raise UnreadableError("the value is not XML")
    return parse_xml(str(value))


def _text_of(node: MarkupNode) -> MarkupText:
    text = MarkupText(node.text())
    text.node = node
    return text


@lru_cache(maxsize=1024)
def compile_xpath(source: str) -> XPath:
    """Raises ExpressionError for a path that is malformed, or that uses what is not supported."""
    return XPath(source)
