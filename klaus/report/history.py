"""History entries as a table, as JSON, and as curl commands."""

from __future__ import annotations

from klaus.core.values import to_text
from klaus.report.escape import visible
from klaus.report.shorten import cut

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from klaus.core.values import JsonObject

_WIDEST_CELL = 200


def only_fields(entry: JsonObject, fields: Sequence[str]) -> JsonObject:
    return {field: entry[field] for field in fields if field in entry}


def json_array(texts: Iterable[str]) -> Iterator[str]:
    """Gives nothing until the first item is there, so a failure to find any leaves the output empty."""
    separator = "["
    for text in texts:
        yield separator + text
        separator = ","
    yield "[]\n" if separator == "[" else "]\n"


class Table:
    """Its rows may come in several parts. The heading comes with the first, and columns only widen."""

    def __init__(self, fields: Sequence[str]) -> None:
        self._fields = fields
        self._heading = [[visible(field) for field in fields]]
        self._widths = [0] * len(fields)

    def lines(self, entries: Iterable[JsonObject]) -> list[str]:
        rows = [[_cell(entry, field) for field in self._fields] for entry in entries]
        if not rows:
            return []
        rows, self._heading = self._heading + rows, []
        self._widths = [max(width, *map(len, column)) for width, column in zip(self._widths, zip(*rows))]
        return ["  ".join(map(str.ljust, row, self._widths)).rstrip() + "\n" for row in rows]


def _cell(entry: JsonObject, field: str) -> str:
    value = entry.get(field, "")
    if field == "durationMs" and not isinstance(value, (int, str)):
        value = f"{float(value):.0f}"
    return visible(cut(to_text(value), _WIDEST_CELL))


def curl_lines(entry: JsonObject) -> list[str]:
    """A comment that names the step, and the command. Nothing for a step without a request."""
    from klaus.report.curl import curl_command, shell_word

    if "request" not in entry:
        return []
    try:
        command = curl_command(entry["request"])
    except (AttributeError, LookupError, TypeError, ValueError):
        return []  # The line was not written by klaus, and its request has another shape.
    iteration = f" (iteration {entry['iteration']})" if "iteration" in entry else ""
    # Quoted, because an interactive zsh does not take # for the start of a comment.
    title = shell_word(f"{entry['flow']}{iteration} > {entry['step']}")
    return [f"# {title}\n", f"{command}\n"]
