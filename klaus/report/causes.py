"""Groups a run's failed steps by what caused them, for `--quiet`."""

from __future__ import annotations

import re
from itertools import groupby

from klaus.core.values import to_json, to_wire_text
from klaus.report.shorten import first_few
from klaus.report.verdict import failed_steps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.results import Detail, FlowResult, RunResult, StepResult

    Failure = tuple[FlowResult, StepResult]

# Failures of one kind that differ in more ways than this differ in their data, and so count as one cause.
MOST_VARIANTS = 3
_COMPARED_CHARACTERS = 1000
_MOST_NUMBERS = 60
_ORIGIN_AND_PATH = re.compile(r"((?:\w+://)?[^/?]*)([^?]*)")
# Ids, times and counts differ from one failure to the next whatever the cause, but a status is part of it.
_WORD_WITH_A_DIGIT = re.compile(r"(?<!status )\b[A-Za-z_-]*\d[\w-]*")


class Cause:
    def __init__(self, failures: list[Failure]) -> None:
        (self.flow, self.step), *self.others = failures

    def other_places(self, most_characters: int) -> tuple[list[str], int]:
        """As many as fit but at least one, and how many of the other steps they leave out."""
        places: list[str] = []
        left_out = len(self.others)
        for place, count in _places(self.others):
            most_characters -= len(place) + 3
            if most_characters < 0 and places:
                break
            places.append(place)
            left_out -= count
        return places, left_out


def causes_of(run: RunResult) -> list[Cause]:
    """In the order of their first failures."""
    kinds: dict[str, dict[str, list[int]]] = {}
    failures = failed_steps(run)
    for index, (_, step) in enumerate(failures):
        # An error may name its own step.
        kind, variant = (each.replace(f'"{step.name}"', "") for each in signature(step.detail()))
        kinds.setdefault(kind, {}).setdefault(variant, []).append(index)
    groups: list[list[int]] = []
    for variants in kinds.values():
        if len(variants) <= MOST_VARIANTS:
            groups += variants.values()
        else:
            groups.append(sorted(index for indexes in variants.values() for index in indexes))
    return [Cause([failures[index] for index in group]) for group in sorted(groups)]


def signature(detail: Detail) -> tuple[str, str]:
    """The kind of failure in words, and what tells one of that kind from another."""
    failed = [each for each in detail["assertions"] if not each["ok"]]
    url = detail.get("request", {}).get("url", "")
    for each in failed:
        # Whatever else failed follows from a wrong status.
        if each["kind"] == "status":
            body = to_wire_text(detail.get("response", {}).get("body", ""))
            return f"status {each.get('actual')}", _without_particulars(body, url)
    if not failed:
        error = detail.get("error", "")
        return _without_particulars(error, url), _without_path(error, url)
    # A check with no subject, such as the contract's, is identified by its message.
    checks = {f"{each['kind']} {each.get('subject') or _without_particulars(each['message'], url)}" for each in failed}
    values = [[each.get("expected"), each.get("actual")] for each in failed]
    return ", ".join(sorted(checks)), to_json(values)[:_COMPARED_CHARACTERS]


def _without_path(text: str, url: str) -> str:
    """The origin stays, as one server that is down is not the same cause as another."""
    parts = _ORIGIN_AND_PATH.match(url)
    assert parts
    pieces = text[:_COMPARED_CHARACTERS].split(url) if url else [text[:_COMPARED_CHARACTERS]]
    path = parts[2] if len(parts[2]) > 1 else ""
    return parts[1].join(piece.replace(path, "") for piece in pieces)


def _without_particulars(text: str, url: str) -> str:
    return _WORD_WITH_A_DIGIT.sub("#", _without_path(text, url))


def _places(failures: list[Failure]) -> Iterator[tuple[str, int]]:
    """Such as "a.yaml:7,12" or "b.yaml:7 (rows 2-9,11)", each with the number of steps that it stands for."""
    files: dict[str, dict[str, list[int]]] = {}
    for flow, step in failures:
        file, _, line = (step.location or f"{flow.name}:{step.name}").rpartition(":")
        files.setdefault(file, {}).setdefault(line, []).append(flow.iteration or 0)
    for file, lines in files.items():
        by_rows: dict[str, list[str]] = {}
        for line, rows in lines.items():
            by_rows.setdefault(_ranges(sorted(set(rows) - {0})), []).append(line)
        for listed, same in by_rows.items():
            noun = "row" if listed.isdigit() else "rows"
            suffix = f" ({noun} {listed})" if listed else ""
            yield f"{file}:{first_few(same, _MOST_NUMBERS, ',')}{suffix}", sum(len(lines[line]) for line in same)


def _ranges(numbers: list[int]) -> str:
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return first_few([f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs], _MOST_NUMBERS, ",")
