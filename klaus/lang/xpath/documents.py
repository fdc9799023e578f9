"""XML and HTML as one kind of tree, built with the standard library's parsers."""

from __future__ import annotations

from collections import Counter
from functools import lru_cache
from html.entities import html5
from html.parser import HTMLParser
from xml.parsers import expat

from klaus.core.values import MAX_DEPTH
from klaus.lang.selection import UnreadableError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

ROOT, ELEMENT, ATTRIBUTE, NAMESPACE, TEXT = "root", "element", "attribute", "namespace", "text"

_WITHOUT_CONTENT = frozenset(
    ("area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source", "track", "wbr")
)
_BLOCKS = "address article aside blockquote div dl fieldset footer form h1 h2 h3 h4 h5 h6 header hr main nav ol p pre"
# The open elements that a start tag ends, as their own end tags may be left out.
_ENDS = {
    **dict.fromkeys([*_BLOCKS.split(), "section", "table", "ul"], ("p",)),
    **dict.fromkeys(("dd", "dt"), ("p", "dd", "dt")),
    **dict.fromkeys(("td", "th"), ("p", "td", "th")),
    **dict.fromkeys(("tbody", "tfoot"), ("p", "td", "th", "tr", "thead", "tbody")),
    "tr": ("p", "td", "th", "tr"),
    "li": ("p", "li"),
    "option": ("option",),
    "optgroup": ("option", "optgroup"),
    "body": ("head",),
}


class MarkupNode:
    """`nodes` is the whole document in order, in which this one is at `order` and all below it lie before `end`."""

    __slots__ = ("children", "end", "full_name", "kind", "name", "nodes", "order", "parent", "value")

    def __init__(self, kind: str, parent: MarkupNode | None, full_name: str = "", value: str = "") -> None:
        self.kind = kind
        self.parent = parent
        self.full_name = full_name
        self.name = full_name.rpartition(":")[2]
        self.value = value
        # With its attributes, which come first.
        self.children: list[MarkupNode] = []
        self.nodes: list[MarkupNode] = parent.nodes if parent else []
        self.order = len(self.nodes)
        self.end = self.order + 1
        self.nodes.append(self)
        if parent:
            parent.children.append(self)

    def text(self) -> str:
        if self.kind is TEXT or self.kind is ATTRIBUTE:
            return self.value
        return "".join([node.value for node in self.nodes[self.order : self.end] if node.kind is TEXT])


class _Tree:
    def __init__(self) -> None:
        self.open = [MarkupNode(ROOT, None)]
        # Parsers hand over one text in several pieces.
        self._pieces: list[str] = []
        self.add_text = self._pieces.append

    def start(self, name: str, attributes: Iterable[tuple[str, str]]) -> None:
        self.end_text()
        element = MarkupNode(ELEMENT, self.open[-1], name)
        for key, value in attributes:
            MarkupNode(NAMESPACE if key.partition(":")[0] == "xmlns" else ATTRIBUTE, element, key, value)
        self.open.append(element)

    def end(self, *_: object) -> MarkupNode:
        self.end_text()
        element = self.open.pop()
        element.end = len(element.nodes)
        return element

    def end_text(self, *_: object) -> None:
        if self._pieces:
            MarkupNode(TEXT, self.open[-1], value="".join(self._pieces))
            self._pieces.clear()

    def finish(self) -> MarkupNode:
        while len(self.open) > 1:
            self.end()
        return self.end()


def is_markup_type(media_type: str) -> bool:
    return media_type == "text/html" or media_type.endswith(("/xml", "+xml"))


@lru_cache(maxsize=2)
def parse_xml(content: str | bytes) -> MarkupNode:
    """Bytes are in the encoding that the document declares."""
    tree, parser = _Tree(), expat.ParserCreate()

    def start(name: str, attributes: dict[str, str]) -> None:
        if len(tree.open) > MAX_DEPTH:
            raise UnreadableError(f"the XML is nested deeper than the limit of {MAX_DEPTH} levels")
        tree.start(name, attributes.items())

    def add_entity(name: str, *_: object) -> None:
        """XHTML takes the entities of HTML from a DTD, which is never fetched."""
        if f"{name};" not in html5:
            raise UnreadableError("the XML uses an entity that it does not define")
        tree.add_text(html5[f"{name};"])

    parser.StartElementHandler, parser.EndElementHandler = start, tree.end
    parser.CharacterDataHandler = tree.add_text
    parser.CommentHandler = parser.ProcessingInstructionHandler = tree.end_text
    parser.EntityDeclHandler, parser.SkippedEntityHandler = _refuse_entity, add_entity
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise UnreadableError(f"the text is not XML that klaus can read ({error})") from None
    return tree.finish()


def _refuse_entity(*_: object) -> None:
    raise UnreadableError("the XML declares an entity, which klaus refuses, as one can expand without bound")


class _HtmlReader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.tree = _Tree()
        self._open_names: Counter[str] = Counter()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        while self.tree.open[-1].full_name in _ENDS.get(tag, ()):
            self._end()
        attributes: dict[str, str] = {}
        for name, value in attrs:
            attributes.setdefault(name, value or "")
        self.tree.start(tag, attributes.items())
        self._open_names[tag] += 1
        # Like a browser, it stops nesting where a page never closes its elements.
        if tag in _WITHOUT_CONTENT or len(self.tree.open) > MAX_DEPTH:
            self._end()

    def handle_endtag(self, tag: str) -> None:
        while self._open_names[tag] and self._end() != tag:
            pass

    def handle_data(self, data: str) -> None:
        if len(self.tree.open) > 1 or data.strip():
            self.tree.add_text(data)

    def handle_comment(self, data: str) -> None:
        self.tree.end_text()

    def _end(self) -> str:
        name = self.tree.end().full_name
        self._open_names[name] -= 1
        return name


@lru_cache(maxsize=2)
def parse_html(text: str) -> MarkupNode:
    reader = _HtmlReader()
    try:
        reader.feed(text)
        reader.close()
    except (AssertionError, NotImplementedError):
        raise UnreadableError("the HTML has a malformed declaration") from None
    return reader.tree.finish()
