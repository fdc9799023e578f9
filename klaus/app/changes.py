"""What changed in a step's response since the step last passed."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

from klaus.core.results import PASSED
from klaus.core.values import MISSING
from klaus.lang.comparison import all_differences
from klaus.store.history.reader import newest_first
from klaus.store.history.runs import about_run_of, absolute_path, environment_of

if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.values import Json, JsonObject

MOST_CHANGES = 200
_LONGEST_COMPARED_LINES = 5000
# These differ from one answer to the next, whatever the server does.
_EVER_CHANGING = frozenset(("date", "age", "expires", "etag", "last-modified", "content-length", "set-cookie"))
_TRACING = ("request-id", "trace", "correlation", "timing", "runtime", "response-time", "cf-ray")


def changes_since_last_pass(entry: JsonObject) -> JsonObject:
    """`lastPass` is absent if history has none. A change lacks `before` or `after` where there was no value."""
    found = {name: entry[name] for name in ("runId", "flow", "step", "iteration", "startedAt") if name in entry}
    if not (passed := _last_pass(entry)):
        return {**found, "changes": []}
    changes = (
        {"path": path, **{side: value for side, value in (("before", old), ("after", new)) if value is not MISSING}}
        for path, old, new in _compare(passed, entry)
    )
    last_pass = {"runId": passed.get("runId"), "startedAt": passed["startedAt"]}
    listed = list(islice(changes, MOST_CHANGES))
    return {**found, "lastPass": last_pass, "changes": listed, "omitted": sum(1 for _ in changes)}


def _last_pass(entry: JsonObject) -> JsonObject | None:
    """Of the same step and row, in the same file and environment as far as history tells, and not a replay."""
    abouts: dict[str | None, JsonObject] = {}

    def setting(step: JsonObject) -> tuple[str | None, ...]:
        if step.get("runId") not in abouts:
            abouts[step.get("runId")] = about_run_of(step)
        about, file = abouts[step.get("runId")], str(step.get("file", ""))
        data = about.get("data") and absolute_path(about, about["data"])
        return (absolute_path(about, file) if file else None), environment_of(about, file), data

    own = setting(entry)
    for each in newest_first(flow=entry["flow"], before=entry["startedAt"]):
        is_same_step = each["step"] == entry["step"] and each.get("iteration") == entry.get("iteration")
        is_real_pass = each["status"] == PASSED and not each.get("replayed")
        if (
            is_same_step
            and is_real_pass
            and all(None in pair or pair[0] == pair[1] for pair in zip(own, setting(each)))
        ):
            return each
    return None


def _compare(old: JsonObject, new: JsonObject) -> Iterator[tuple[str, Json, Json]]:
    before, after = old.get("response", {}), new.get("response", {})
    yield from _differences("status", before.get("status", MISSING), after.get("status", MISSING))
    if not after:
        yield from _differences("error", MISSING, new.get("error", MISSING))
        return
    bodies = [side.get("body", side.get("bodyBase64", MISSING)) for side in (before, after)]
    if all(isinstance(body, str) for body in bodies):
        yield from _changed_lines(*bodies)
    else:
        yield from _differences("$", *bodies)
    yield from _differences("events", old.get("events", MISSING), new.get("events", MISSING))
    headers = [side.get("headers", {}) for side in (before, after)]
    for name in {**headers[0], **headers[1]}:
        if name not in _EVER_CHANGING and not any(part in name for part in _TRACING):
            yield from _differences(f"header {name}", *(side.get(name, MISSING) for side in headers))
    urls = [side.get("request", {}).get("url", MISSING) for side in (old, new)]
    yield from _differences("request URL", *urls)


def _differences(path: str, *sides: Json) -> Iterator[tuple[str, Json, Json]]:
    before, after = sides
    return ((each.path, each.expected, each.actual) for each in all_differences(after, before, False, path))


def _changed_lines(*texts: str) -> Iterator[tuple[str, Json, Json]]:
    from difflib import SequenceMatcher

    before, after = (text.split("\n") for text in texts)
    # Matching lines up takes quadratic time at worst.
    if max(len(before), len(after)) > _LONGEST_COMPARED_LINES:
        yield from _differences("body", *texts)
        return
    for change, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        if change != "equal":
            old = "\n".join(before[start:end]) if end > start else MISSING
            new = "\n".join(after[new_start:new_end]) if new_end > new_start else MISSING
            yield f"body line {new_start + 1}", old, new
