"""Snapshots of XML. Layout, the order of attributes, and comments play no part."""

from __future__ import annotations

from collections import Counter
from itertools import islice

from klaus.core.outcomes import Difference
from klaus.core.values import MISSING
from klaus.engine.checks.snapshots.forms import TextForm
from klaus.engine.query import xml_of
from klaus.lang.comparison import MOST_DIFFERENCES
from klaus.lang.selection import Matches
from klaus.lang.xpath.documents import ELEMENT, TEXT, parse_xml
from klaus.lang.xpath.path import XPath

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.wire import Response
    from klaus.lang.selection import ValueSelector
    from klaus.lang.xpath.documents import MarkupNode
    from klaus.secrets.masking import Secrets

_IGNORED = "(ignored)"
_IN_TEXT = {ord("&"): "&amp;", ord("<"): "&lt;", ord(">"): "&gt;", ord("\r"): "&#13;"}
_IN_ATTRIBUTE = {**_IN_TEXT, ord('"'): "&quot;", ord("\n"): "&#10;", ord("\t"): "&#9;"}


class XmlForm(TextForm):
    name, extension = "XML", ".xml"

    def can_ignore(self, selector: ValueSelector) -> bool:
        return isinstance(selector, XPath)

    def of(self, response: Response, secrets: Secrets) -> str:
        return secrets.mask(self._written(xml_of(response)))

    def compare(self, stored: str, current: str) -> list[Difference]:
        # The stored one may be older than the list of what is ignored.
        written = (self._written(parse_xml(text)) for text in (stored, current))
        expected, actual = (dict(_parts(parse_xml(text), "")) for text in written)
        found = (
            Difference(path, name, expected.get((path, name), MISSING), actual.get((path, name), MISSING))
            for path, name in {**expected, **actual}
            if expected.get((path, name)) != actual.get((path, name))
        )
        return list(islice(found, MOST_DIFFERENCES))

    def _written(self, root: MarkupNode) -> str:
        matches = (path.select(root) for path in self.ignore)
        ignored = {match.node for found in matches if type(found) is Matches for match in found}
        return _element(root.children[0], ignored, "\n") + "\n"


def _content(element: MarkupNode) -> list[MarkupNode]:
    """Without the white space that only lays out child elements."""
    content = [child for child in element.children if child.kind in (ELEMENT, TEXT)]
    elements = [child for child in content if child.kind is ELEMENT]
    return elements if elements and not any(child.value.strip() for child in content) else content


def _attributes(element: MarkupNode) -> list[MarkupNode]:
    return sorted((each for each in element.children if each.kind not in (ELEMENT, TEXT)), key=lambda a: a.full_name)


def _element(element: MarkupNode, ignored: set[MarkupNode], indent: str) -> str:
    attributes = "".join(
        f' {each.full_name}="{_IGNORED if each in ignored else each.value.translate(_IN_ATTRIBUTE)}"'
        for each in _attributes(element)
    )
    content = _content(element)
    # Line breaks would become part of a text that has elements in it.
    inner = indent + "  " if indent and all(child.kind is ELEMENT for child in content) else ""
    pieces = []
    for child in content:
        if child.kind is ELEMENT:
            pieces.append(inner + _element(child, ignored, inner))
        else:
            pieces.append(_IGNORED if child in ignored else child.value.translate(_IN_TEXT))
    text = _IGNORED if element in ignored else "".join(pieces) + (indent if inner and content else "")
    return f"<{element.full_name}{attributes}>{text}</{element.full_name}>"


def _parts(element: MarkupNode, path: str) -> Iterator[tuple[tuple[str, str], str]]:
    """The XPath and name of each part below an element, and its value."""
    for attribute in _attributes(element):
        yield (f"{path}/@{attribute.full_name}", attribute.name), attribute.value
    content = _content(element)
    if all(child.kind is TEXT for child in content):
        yield (path, element.name), element.text()
        return
    seen: Counter[str] = Counter()
    steps = []
    for child in content:
        step = child.full_name or "text()"
        seen[step] += 1
        steps.append(step if seen[step] == 1 else f"{step}[{seen[step]}]")
        if child.kind is TEXT:
            yield (f"{path}/{steps[-1]}", element.name), child.value
        else:
            yield from _parts(child, f"{path}/{steps[-1]}")
    yield (f"{path}/*", ""), " ".join(steps)
