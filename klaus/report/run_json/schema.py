"""The JSON Schema of `run --json`. Its objects are open, because fields may be added within a version."""

from __future__ import annotations

from klaus.core.outcomes import CUT_MARK
from klaus.core.results import ERROR, FAILED, PASSED, STATUSES
from klaus.report.run_json.writer import VERSION
from klaus.report.shorten import LIMIT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.values import JsonObject


def _object(description: str, required: JsonObject, **optional: JsonObject) -> JsonObject:
    properties = {**required, **optional}
    return {"description": description, "type": "object", "properties": properties, "required": list(required)}


def _text(description: str) -> JsonObject:
    return {"description": description, "type": "string"}


def _count(description: str, least: int = 0) -> JsonObject:
    return {"description": description, "type": "integer", "minimum": least}


def _list(description: str, item: JsonObject) -> JsonObject:
    return {"description": description, "type": "array", "items": item}


def _value(description: str) -> JsonObject:
    return {"description": f"{description} A long value becomes text and is cut."}


def _omitted(what: str) -> JsonObject:
    return _count(f"How many {what} were left out for length. History has them.", 1)


_VERDICT = {"description": "The worst status of any step.", "enum": [PASSED, FAILED, ERROR]}
_STARTED_AT = {**_text("When it started, in UTC."), "format": "date-time"}
_DURATION = _count("Milliseconds.")
_RUN_ID = _text("Names the run in `klaus history show`.")
_ITERATION = _count("The row of `--data`, counted from 1.", 1)
_HEADERS = {
    "description": "By name. `--quiet` leaves them out.",
    "type": "object",
    "additionalProperties": {"type": "string"},
}
_BODY = _text(f"As text, cut after {LIMIT} characters with `{CUT_MARK}`.")
_EXPECTED, _ACTUAL = _value("What was asked for."), _value("What was found; absent if there was nothing.")

_REQUEST = _object(
    "What was sent, with secrets masked.",
    {"method": _text("The HTTP method, or WS."), "url": _text("With templates filled in.")},
    headers=_HEADERS,
    headersOmitted=_omitted("headers"),
    body=_BODY,
    bodyFile=_text("The file that was sent as the body."),
    multipart=_value("The parts of a multipart body."),
)
_RESPONSE = _object(
    "What came back, with secrets masked.",
    {"status": _count("The HTTP status.")},
    headers=_HEADERS,
    headersOmitted=_omitted("headers"),
    body=_BODY,
    bodyBase64=_text("A body that is not text, cut likewise."),
    url=_text("The URL that answered, after redirects."),
    redirects=_value("The status and url of each redirect."),
    savedTo=_text("The file that `saveTo` wrote."),
    size=_count("Its size in bytes."),
)
_DIFFERENCE = _object("A part that differs.", {"path": _text("Its JSONPath.")}, expected=_EXPECTED, actual=_ACTUAL)
_ASSERTION = _object(
    "The result of one check.",
    {
        "ok": {"description": "Whether it held.", "type": "boolean"},
        "kind": _text("Such as `status` or `body.equals`."),
        "message": _text("The result in words."),
    },
    expected=_EXPECTED,
    actual=_ACTUAL,
    subject=_text("What a check that failed looked at, such as `body $.id`."),
    item=_count("The position in the stream of the item at fault, counted from 0."),
    location=_text("The file:line of a check that failed."),
    differences=_list("Where an object or a list differs.", _DIFFERENCE),
)
_HISTORY_REF = _object(
    "Where history has the whole step: `klaus history show RUN --step NAME`. Absent without history.",
    {"date": _text("The day of the history file, in UTC."), "runId": _RUN_ID, "step": _text("The step's name.")},
    iteration=_ITERATION,
)
_EVENT = _object("A server-sent event.", {"data": _BODY}, event=_text("Its type."), id=_text("Its id."))
_SAME_CAUSE = _object(
    "With `--quiet`: the other steps that failed for the same reason as this one.",
    {
        "count": _count("How many there are.", 1),
        "places": _list("Each one's file and line, with its rows.", {"type": "string"}),
    },
    omitted=_omitted("of those steps"),
)
_STEP = _object(
    "A step. One that passed has only name, status, durationMs and historyRef.",
    {
        "name": _text("Its name; `outer/inner` if included, `name[N]` for a turn of a loop."),
        "status": {"description": "`failed` is an unmet assertion; `error` is anything else.", "enum": list(STATUSES)},
        "durationMs": _DURATION,
    },
    historyRef=_HISTORY_REF,
    startedAt=_STARTED_AT,
    request=_REQUEST,
    response=_RESPONSE,
    events=_list("What an SSE step received.", _EVENT),
    eventsOmitted=_omitted("events"),
    wsMessages=_list("What a WebSocket step received.", _object("A message.", {"data": _BODY})),
    wsMessagesOmitted=_omitted("messages"),
    assertions=_list("In the order in which they were checked.", _ASSERTION),
    assertionsOmitted=_omitted("assertions"),
    error=_text("What went wrong, or why the step was skipped."),
    hints=_list("Likely causes.", {"type": "string"}),
    attempts=_count("How often a step with `retry` was tried.", 1),
    location=_text("The step's file:line."),
    set={"description": "The variables that the step set.", "type": "object"},
    waitMs={"description": "How long the step waited.", "type": "number"},
    race=_value("With `race`: the status and durationMs of each answer."),
    output=_list("With `--start`: the last lines of a service that died or did not come up.", {"type": "string"}),
    sameCause=_SAME_CAUSE,
)
_FLOW = _object(
    "One run of a flow.",
    {
        "name": _text("Its name."),
        "file": _text("Its file; empty for a verdict on the whole run, such as coverage."),
        "status": _VERDICT,
        "durationMs": _DURATION,
        "steps": _list("In the order in which they ran.", _STEP),
    },
    iteration=_ITERATION,
    row={"description": "The values of its data row, unless it passed.", "type": "object"},
)
_SHARD = _object(
    "With `--shard`: which share this is, for `klaus report`.",
    {
        "index": _count("Counted from 1.", 1),
        "count": _count("How many shards there are.", 1),
        "suite": _text("The same for all the shards of one set of flows and rows."),
    },
    minCoverage={"description": "The coverage that is demanded of all the shards together.", "type": "number"},
)
_SUMMARY = _object(
    "Counts.",
    {
        "flows": _count("Runs of a flow."),
        "steps": _count("All steps."),
        **{status: _count(f"Steps with the status `{status}`.") for status in STATUSES},
    },
)
_SHARE = {"total": _count("How many the document has."), "hit": _count("How many the run met.")}
_OPERATION = _object(
    "An operation of the document.",
    {
        "method": _text("Its method."),
        "path": _text("Its path template."),
        "hits": _count("How often it was called."),
        "covered": {"description": "It answered with a documented success.", "type": "boolean"},
        "statusesHit": _list("Documented statuses that came back.", {"type": "string"}),
        "statusesMissed": _list("Documented statuses that did not.", {"type": "string"}),
    },
    operationId=_text("Its id."),
)
_COVERAGE = _object(
    "With `--openapi`: how much of the document the run met.",
    {
        "percent": {"description": "Of operations, rounded down.", "type": "number", "minimum": 0, "maximum": 100},
        "operations": _object("Operations.", _SHARE),
        "statuses": _object("Documented statuses.", _SHARE),
        "details": _list("Each operation; with `--quiet`, the first few with gaps.", _OPERATION),
    },
)


def run_report_schema() -> JsonObject:
    report = _object(
        "What `klaus run --json` prints.",
        {
            "version": {"description": "Changes only when a field is removed or changes meaning.", "const": VERSION},
            "status": _VERDICT,
            "runId": _RUN_ID,
            "startedAt": _STARTED_AT,
            "durationMs": _DURATION,
            "summary": _SUMMARY,
            "flows": _list("In input order, whatever `--jobs` is.", _FLOW),
        },
        interrupted={"description": "A signal ended the run.", "const": True},
        flowsNotRun=_count("Flows that `--bail` or a signal kept from starting.", 1),
        checkedNothing={"description": "No step sent a request or made an assertion.", "const": True},
        replayed={"description": "The answers came from a cassette.", "const": True},
        label=_text("From `--label`."),
        environments=_list("Those that the flows ran in.", {"type": "string"}),
        shard=_SHARD,
        quiet={"description": "With `--quiet`: `flows` holds only one example of each failure.", "const": True},
        coverage=_COVERAGE,
        load={"description": "What `klaus load` measured.", "type": "object"},
        fuzz={"description": "What `klaus fuzz` found.", "type": "object"},
    )
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "klaus run report", **report}
