"""History entries as a table, as JSON, as curl commands, and beside their last pass."""

from __future__ import annotations

from klaus.core.outcomes import cut
from klaus.core.values import to_json, to_text
from klaus.report.escape import visible
from klaus.report.shorten import around_the_difference

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from klaus.core.values import JsonObject

_WIDEST_CELL = 200
_WIDEST_SIDE = 60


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


def _title(entry: JsonObject) -> str:
    iteration = f" (iteration {entry['iteration']})" if "iteration" in entry else ""
    return f"{entry['flow']}{iteration} > {entry['step']}"


def curl_lines(entry: JsonObject, network: JsonObject | None) -> list[str]:
    """A comment that names the step and its secrets, and the command. Nothing for a step that curl cannot repeat."""
    from klaus.report.curl import repeat_with_curl, shell_word

    if not (curl := repeat_with_curl(entry, network)):
        return []
    # Quoted, because an interactive zsh does not take # for the start of a comment.
    comments = [f"# {shell_word(text)}\n" for text in (_title(entry), curl.note) if text]
    return [*comments, f"{curl.command}\n"]


def change_lines(found: JsonObject) -> Iterator[str]:
    """What changed in a step since its last pass, as columns."""
    if "lastPass" not in found:
        yield visible(f"{_title(found)}: history has no earlier pass") + "\n"
        return
    passed = found["lastPass"]
    yield visible(f"{_title(found)}: last passed at {passed['startedAt']}, in run {passed['runId']}") + "\n"
    rows = [{"path": each["path"], **dict(zip(("before", "after"), _sides(each)))} for each in found["changes"]]
    yield from (f"  {line}" for line in Table(("path", "before", "after")).lines(rows))
    if not rows:
        yield "  the response is the same, so the flow or its variables changed, or the step took too long\n"
    if found["omitted"]:
        yield f"  and {found['omitted']} more\n"


def _sides(change: JsonObject) -> tuple[str, str]:
    before, after = (to_json(change[side]) if side in change else "(nothing)" for side in ("before", "after"))
    return around_the_difference(before, after, _WIDEST_SIDE)
