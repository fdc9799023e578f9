"""The one declaration of the flow format. Validation, the model, `klaus schema` and the reference come from it."""

from __future__ import annotations

from klaus.core.errors import ExpressionError
from klaus.flow.format.assertions import ASSERT, AWAITED
from klaus.flow.format.captures import CAPTURES
from klaus.flow.format.entries import DESCRIPTION
from klaus.flow.format.kinds import (
    Expression,
    File,
    Flag,
    ListTemplate,
    Number,
    OutgoingMessage,
    Text,
    Variable,
    Word,
)
from klaus.flow.format.request import AUTH, HEADERS, OWN_COOKIES, REDIRECTS, REQUEST, TIMEOUT, SocketUrl
from klaus.flow.format.shapes import Either, Field, ListOf, MapOf, Mapping, any_of, excludes, exclusive, needs
from klaus.flow.model import BODY_STREAMS, Flow, Step
from klaus.lang.template import LooseTemplate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from klaus.flow.format.context import FileContext, Path

DEFAULT_MAX_ITEMS = 100
DEFAULT_STREAM_MS = 10_000
LONGEST_INTERVAL_MS = 600_000
MOST_RACERS = 100


class _ConditionKind(Word):
    label = "a condition"

    def compile(self, value: str, path: Path, context: FileContext) -> Any:
        from klaus.lang.condition import Condition

        try:
            return Condition(value, lambda text: context.template(text, path))
        except ExpressionError as error:
            return context.fail(path, str(error))


def _environment_name(name: str) -> str:
    if "/" in name or "\\" in name or "\0" in name or name.startswith("."):
        raise ExpressionError(f'invalid environment name "{name}": it names a file in environments/, not a path')
    return name


class _Assigned(Variable):
    """A lone placeholder keeps its type at any depth."""

    template = LooseTemplate


ENVIRONMENT_NAME = Expression("text", _environment_name, templated=False)
_TEXT, _POSITIVE = Text(), Number(above=0)
_FIXED_FILE = File(templated=False)
_INTERVAL = Number(whole=True, least=0, most=LONGEST_INTERVAL_MS, templated=False)

_STREAM_MS = Field("maxDurationMs", _POSITIVE, "Stops listening after this long.", "5000", default=DEFAULT_STREAM_MS)
_STREAM_LIMITS = [
    Field(
        "maxEvents",
        _POSITIVE,
        f"Stops after this many: {DEFAULT_MAX_ITEMS} unless `until` or a check needs more.",
        "10",
    ),
    _STREAM_MS,
    Field("until", AWAITED, "Stops at this event. Ending without it is a failure.", '{equals: "[DONE]"}'),
]
_BODY_STREAMS = [
    Field(key, Mapping(key, summary, _STREAM_LIMITS), summary, "{maxEvents: 10}")
    for key, summary in BODY_STREAMS.items()
]
_LISTEN = Mapping(
    "listen",
    "Receives a webhook, answers 200, and checks that request as other steps check a response.",
    [
        Field("as", Word(), "The variable that holds the hook's URL.", "hookUrl", required=True),
        _STREAM_MS,
        Field("address", _TEXT, "The address to listen on.", "0.0.0.0", default="127.0.0.1"),
        Field("port", Number(whole=True, least=0, most=65535), "The port; a free one unless set.", "9000"),
        Field("host", _TEXT, "The host in the hook's URL, if not the address.", "host.docker.internal"),
    ],
)
# Steps hold steps, so the fields are declared further down.
_STEP = Mapping("step", "One request, stream, included flow, or piece of work that sends nothing.", [], build=Step)
_STEPS = ListOf(_STEP, at_least_one=True)
_ONE_STEP = '[{name: health, request: {method: GET, url: "{{baseUrl}}/health"}}]'
_ACTION = Mapping(
    "action",
    "One turn of a WebSocket conversation.",
    [
        Field("send", OutgoingMessage(), "Sends text as it is, and anything else as JSON.", "{type: hello}"),
        Field("expect", AWAITED, "Waits for this, passing over other messages.", "{path: $.type, equals: ready}"),
        Field("capture", CAPTURES, "Captures from the expected message.", "{nonce: $.nonce}"),
        Field("timeoutMs", _POSITIVE, "How long to wait for it, within `maxDurationMs`.", "2000"),
        Field("during", _STEPS, "Steps to run at this turn, while the WebSocket stays open.", _ONE_STEP),
        DESCRIPTION,
    ],
    [
        any_of("send", "expect", "during"),
        exclusive("send", "expect", "during"),
        needs("capture", "expect"),
        needs("timeoutMs", "expect"),
    ],
)
_WS = Mapping(
    "ws",
    "A WebSocket session.",
    [
        Field("url", SocketUrl(), "A ws:// or wss:// URL.", '"ws://localhost:3000/live"', required=True),
        HEADERS,
        AUTH,
        OWN_COOKIES,
        Field("subprotocols", ListOf(_TEXT), "Subprotocols to offer.", "[graphql-transport-ws]"),
        Field(
            "send", ListOf(OutgoingMessage()), "Messages to send at once, before listening.", "[ping, {type: hello}]"
        ),
        Field("script", ListOf(_ACTION, at_least_one=True), "A conversation; the step ends with it.", "[{send: ping}]"),
        Field(
            "maxMessages",
            _POSITIVE,
            f"Stops after this many: {DEFAULT_MAX_ITEMS} unless a script or a check needs more.",
            "1",
        ),
        _STREAM_MS,
    ],
    [exclusive("send", "script")],
)
_RETRY = Mapping(
    "retry",
    "Repeats a step that fails or has an error. Only the last attempt is reported.",
    [
        Field("count", Number(whole=True, least=1, most=100, templated=False), "Extra attempts.", "3", required=True),
        Field("intervalMs", _INTERVAL, "The wait before the next attempt.", "200", default=1000),
        Field("backoff", Number(least=1, most=10, templated=False), "Multiplies each wait.", "1.5", default=1),
        Field("failIf", ASSERT, "Fails at once when all of this holds.", "{body: [{path: $.state, equals: failed}]}"),
    ],
)
_COLLECT = Field("collect", CAPTURES, "Gathers every turn's matches into a list.", '{ids: "$.items[*].id"}')
_LOOP = Mapping(
    "loop",
    "Repeats a step that passes, as for paging. Turns are reported as name[1], name[2] and so on.",
    [
        Field("until", ASSERT, "Ends once all of this holds.", "{body: [{path: $.next, equals: null}]}"),
        Field("while", Word(), "Goes on while this capture of the step matches.", "next"),
        Field(
            "max",
            Number(whole=True, least=1, most=100_000, templated=False),
            "Fails if this many turns do not end it.",
            "50",
            default=100,
        ),
        Field("intervalMs", _INTERVAL, "The wait between turns.", "100", default=0),
        _COLLECT,
    ],
    [any_of("until", "while", at="until"), exclusive("until", "while")],
)
_FOR_EACH = Mapping(
    "forEach",
    "Runs the step once for each item. Turns are reported as name[1], name[2] and so on.",
    [
        Field("in", Either(ListOf(Variable()), ListTemplate()), "The items.", '"{{ids}}"', required=True),
        Field("as", Word(), "The variable that holds the item.", "id", default="item"),
        _COLLECT,
    ],
)
_STEP.declare(
    [
        Field(
            "name",
            Word(),
            "Must be unique in its flow. Reports show it with its templates filled in.",
            "login",
            required=True,
        ),
        DESCRIPTION,
        Field("request", REQUEST, "An HTTP, GraphQL or SSE request.", '{method: GET, url: "{{baseUrl}}/me"}'),
        *_BODY_STREAMS,
        Field("ws", _WS, "A WebSocket session.", '{url: "ws://localhost:3000/live", send: [ping]}'),
        Field("listen", _LISTEN, "Waits for a webhook.", "{as: hookUrl}"),
        Field("during", _STEPS, "Steps to run once the stream or the hook is open.", _ONE_STEP),
        Field("race", Number(whole=True, least=2, most=MOST_RACERS), "Sends the request this many times at once.", "4"),
        Field(
            "use",
            _FIXED_FILE,
            "Borrows the request, stream and assert from a flow of one HTTP step.",
            "../api/login.yaml",
        ),
        Field("include", _FIXED_FILE, "Runs another flow's steps here; its captures flow back.", "../lib/repo.yaml"),
        Field(
            "with", MapOf(Variable()), "Variables for this step, or for the flow that it includes.", "{private: true}"
        ),
        Field("capture", CAPTURES, "Values for later steps, by name.", "{token: $.token}"),
        Field(
            "set", MapOf(_Assigned()), "Variables for later steps, set after the captures.", '{want: "{{n | add(1)}}"}'
        ),
        Field("assert", ASSERT, "What must be true of the response.", "{status: 200}"),
        Field(
            "if",
            _ConditionKind(),
            "Skips this step alone unless `steps.NAME.status`, `captures.NAME` or `vars.NAME` is `==` or `!=` a text. "
            "`and` and `or` join such comparisons.",
            "steps.login.status == passed",
        ),
        Field("skip", Either(Word(), Flag()), "Skips this step, for the reason given.", "waiting for the fix"),
        Field("waitMs", Number(least=0, most=LONGEST_INTERVAL_MS), "Waits this long first.", "200"),
        Field("contract", Flag(), "With false, `--openapi` does not judge this step.", "false"),
        Field("retry", _RETRY, "Tries again after a failure or an error.", "{count: 3, intervalMs: 200}"),
        Field("loop", _LOOP, "Repeats until a condition holds.", "{until: {body: [{path: $.next, equals: null}]}}"),
        Field("forEach", _FOR_EACH, "Repeats for each item of a list.", '{in: "{{ids}}", as: id}'),
        Field("continueOnError", Flag(), "Lets the flow go on after this step fails. The run still fails.", "true"),
    ]
)
_STEP.rules = [
    exclusive("request", "ws", "use", "include", "listen"),
    any_of(
        *("request", "ws", "use", "include", "listen", "set", "waitMs", "assert", "skip"),
        message="one of request, ws, use, include, listen, set, waitMs or assert is required",
        at="request",
    ),
    excludes("use", *BODY_STREAMS),
    excludes("ws", *BODY_STREAMS),
    exclusive(*BODY_STREAMS),
    *(needs(key, "request") for key in BODY_STREAMS),
    needs("listen", "during"),
    excludes("include", "capture", "set", "assert", "retry", "loop", "during", "race"),
    excludes("during", "retry"),
    exclusive("loop", "forEach"),
]
DEFAULTS = Mapping("defaults", "What every request starts from.", [HEADERS, AUTH, TIMEOUT, REDIRECTS])
FLOW = Mapping(
    "flow",
    "A sequence of steps. Top-level keys that start with `x-` are ignored, so that YAML anchors have a home.",
    [
        Field("name", Word(), "The flow's name in output and history.", "checkout", required=True),
        DESCRIPTION,
        Field("env", ENVIRONMENT_NAME, "Reads variables from environments/NAME.yaml.", "local"),
        Field("tags", ListOf(Word()), "For `--tags` and `--exclude-tags`.", "[smoke]"),
        Field(
            "vars",
            MapOf(Variable()),
            "The weakest source of variables, evaluated once per run of the flow.",
            "{limit: 10}",
        ),
        Field("cookies", Flag(), "Keeps cookies in a jar, one per run of the flow.", "true"),
        Field("defaults", DEFAULTS, "What every request starts from.", "{headers: {Accept: application/json}}"),
        Field(
            "needs", ListOf(_FIXED_FILE), "Flows that run first, once per run and environment.", "[../lib/login.yaml]"
        ),
        Field("steps", _STEPS, "The steps, with unique names.", _ONE_STEP, required=True),
        Field("finally", ListOf(_STEP), "Clean-up steps that run whatever happened.", _ONE_STEP),
    ],
    build=Flow,
    ignored_prefix="x-",
)
