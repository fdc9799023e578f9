"""A body as the text of its snapshot, and the differences between two such texts, for each format."""

from __future__ import annotations

from itertools import islice, zip_longest

from klaus.core.outcomes import Difference
from klaus.core.values import MISSING, parse_json, to_json, type_name
from klaus.lang.comparison import MOST_DIFFERENCES, differences, meets
from klaus.lang.jsonpath.plain import JsonPath
from klaus.lang.selection import UnreadableError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from klaus.core.values import Json
    from klaus.core.wire import Response
    from klaus.lang.selection import ValueSelector
    from klaus.secrets.masking import Secrets

_IGNORED = "(ignored {})"
_MARKERS = {_IGNORED.format(name) for name in ("string", "number", "boolean", "null", "array", "object")}


class TextForm:
    """Any text. The other formats refine it."""

    name, extension = "text", ".txt"

    def __init__(self, ignore: Sequence[ValueSelector]) -> None:
        self.ignore = ignore
        if misfit := next((each for each in ignore if not self.can_ignore(each)), None):
            raise UnreadableError(f'the body is {self.name}, to which ignore "{misfit.source}" cannot apply')

    def can_ignore(self, selector: ValueSelector) -> bool:
        return False

    def of(self, response: Response, secrets: Secrets) -> str:
        return secrets.mask(response.text)

    def compare(self, stored: str, current: str) -> list[Difference]:
        """Raises ValueError or UnreadableError if the stored text is not of this format."""
        # Git and editors change line ends, and add one at the end.
        expected, actual = (text.replace("\r\n", "\n").rstrip("\n").split("\n") for text in (stored, current))
        lines = enumerate(zip_longest(expected, actual, fillvalue=MISSING), 1)
        found = (Difference(f"line {number}", "", *pair) for number, pair in lines if pair[0] != pair[1])
        return list(islice(found, MOST_DIFFERENCES))


class JsonForm(TextForm):
    name, extension = "JSON", ".json"

    def can_ignore(self, selector: ValueSelector) -> bool:
        return isinstance(selector, JsonPath)

    def of(self, response: Response, secrets: Secrets) -> str:
        masked = parse_json(secrets.mask_json(to_json(response.json)), trusted=True)
        # Types are taken from the body as it came, since a mask is always a string.
        self._mark_ignored(response.json, masked)
        return to_json(masked, indent=2) + "\n"

    def compare(self, stored: str, current: str) -> list[Difference]:
        expected, actual = parse_json(stored), parse_json(current)
        # The stored one may be older than the list of what is ignored.
        self._mark_ignored(expected, expected)
        if meets(actual, expected):
            return []
        return differences(actual, expected) or [Difference("$", "", expected, actual)]

    def _mark_ignored(self, original: Json, copy: Json) -> None:
        places = [place for path in self.ignore if isinstance(path, JsonPath) for place in path.places(original)]
        for keys, value in places:
            if keys and not (isinstance(value, str) and value in _MARKERS):
                holder = JsonPath("", keys[:-1]).find(copy)
                if isinstance(holder, (dict, list)) and JsonPath("", keys[-1:]).find(holder) is not MISSING:
                    _put(holder, keys[-1], _IGNORED.format(type_name(value)))


def _put(holder: Json, key: str | int, marker: str) -> None:
    """A path may also name the length of a list, which is not a place in it."""
    if isinstance(holder, dict):
        holder[str(key)] = marker
    elif key != "length":
        holder[int(key)] = marker
