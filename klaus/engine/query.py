"""Finds a value in an exchange: first a source, then a selector. Checks, captures and `collect` all come here."""

from __future__ import annotations

import re

from klaus.core.media import is_json_type
from klaus.core.values import MISSING, parse_json
from klaus.lang.matchers import judges_text
from klaus.lang.selection import UnreadableError, is_absent, select

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from klaus.core.values import Json, JsonObject
    from klaus.core.wire import Response
    from klaus.engine.exchange import Item
    from klaus.lang.selection import Entry
    from klaus.lang.xpath.documents import MarkupNode

_LINK = r"""<([^<>]*)>((?:[^,"<]|"(?:[^"\\]|\\.)*")*)"""
_LINK_PARAMETER = r""";\s*([^\s=;]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^;]*))"""


def query(source: str, name: str, entry: Entry, response: Response) -> Json:
    """From a source beside the body. `name` says which header, cookie or link."""
    return select(SOURCES[source](response, name), entry)


def query_body(entry: Entry, response: Response) -> Json:
    """Raises UnreadableError if the body is not of the selector's format."""
    if "path" in entry:
        if response.selected and entry["path"] in response.selected:
            return response.selected[entry["path"]]
        if (body := response.json) is not MISSING:
            return entry["path"].select(body)
    for key in BODY_FORMATS:
        if key in entry:
            return entry[key].select(BODY_FORMATS[key](response, entry))  # type: ignore[literal-required]
    return whole_text(response)


def query_item(item: Item, entry: Entry) -> Json:
    """An item that is not of the selector's format has nothing to select."""
    try:
        if "path" not in entry:
            return select(item.text, entry)
        value = item.json
        return value if value is MISSING else entry["path"].select(value)
    except UnreadableError:
        return MISSING


def query_items(items: list[Item], entry: Entry) -> Iterator[tuple[int, Json]]:
    """The position of each item of the entry's event type in which it finds something, and what it finds."""
    for index, item in enumerate(items):
        found = query_item(item, entry) if item.is_of(entry) else MISSING
        if not is_absent(found):
            yield index, found


def header_of(response: Response, name: str) -> Json:
    return response.headers.get(name.lower(), MISSING)


def cookies_set(response: Response) -> dict[str, JsonObject]:
    """By name, with those that redirects set on the way."""
    from klaus.net.cookies.jar import parse_set_cookie

    headers = (header for each in (*response.earlier, response) for header in each.set_cookies)
    return {cookie["name"]: cookie for cookie in map(parse_set_cookie, headers)}


def _link(response: Response, relation: str) -> Json:
    """The first target of this relation in the Link header (RFC 8288), as an absolute URL."""
    from urllib.parse import urljoin

    for target, parameters in re.findall(_LINK, response.headers.get("link", "")):
        named = reversed(re.findall(_LINK_PARAMETER, parameters))
        values = {name.lower(): quoted or bare for name, quoted, bare in named}
        if relation.lower() in values.get("rel", "").lower().split():
            try:
                return urljoin(response.url, target.strip())
            except ValueError:
                raise UnreadableError("the target of that link is not a URL") from None
    return MISSING


# Beside the body.
SOURCES: dict[str, Callable[[Response, str], Json]] = {
    "header": header_of,
    "cookie": lambda response, name: cookies_set(response).get(name, {}).get("value", MISSING),
    "link": _link,
    "status": lambda response, _: response.status,
    "url": lambda response, _: response.url,
}


def why_unreadable(response: Response) -> str | None:
    if response.stream:
        return "the answer is a stream, which has no body; check its events or messages"
    if response.download and response.download.size > len(response.content):
        return f"the body went to {response.download.path} and is too large to check"
    return response.why_not_decoded


def whole_text(response: Response) -> str:
    if reason := why_unreadable(response):
        raise UnreadableError(reason)
    return response.text


def why_not_json(response: Response) -> str:
    if reason := why_unreadable(response):
        return reason
    if not response.content:
        return "the body is empty, not JSON"
    if not is_json_type(response.media_type):
        return f"the body is {response.media_type or 'without a Content-Type'}, not JSON"
    try:
        parse_json(response.text)
    except ValueError as error:
        return f"the body is not JSON ({str(error).partition(';')[0]})"
    return "the body is not JSON"


def _json_body(response: Response, entry: Entry) -> Json:
    body = response.json
    if body is not MISSING:
        return body
    if entry["path"].source == "$" and judges_text(entry):
        return whole_text(response)
    raise UnreadableError(why_not_json(response))


def _markup_body(response: Response, entry: Entry) -> Json:
    from klaus.lang.xpath.documents import is_markup_type, parse_html

    text, media_type = whole_text(response), response.media_type
    if not text.strip():
        raise UnreadableError("the body is empty, not XML or HTML")
    if not is_markup_type(media_type):
        raise UnreadableError(f"the body is {media_type or 'without a Content-Type'}, not XML or HTML")
    return parse_html(text) if media_type == "text/html" else xml_of(response)


def xml_of(response: Response) -> MarkupNode:
    """Unless the Content-Type names a charset, the document's own declaration does."""
    from klaus.lang.xpath.documents import parse_xml

    return parse_xml(response.text if "charset=" in response.content_type.lower() else response.content)


# How the body is read for each kind of selector.
BODY_FORMATS: dict[str, Callable[[Response, Entry], Json]] = {"path": _json_body, "xpath": _markup_body}
