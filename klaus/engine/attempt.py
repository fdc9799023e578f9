"""One attempt at a step: render, send, listen, check, capture."""

from __future__ import annotations

from klaus.core.errors import StepError
from klaus.core.wire import LARGE_BODY_BYTES
from klaus.engine.capture import is_last_page, take_captures
from klaus.engine.checks.running import bind, judge_for, place_failure
from klaus.engine.exchange import Exchange
from klaus.engine.prepare import prepare_http, prepare_socket
from klaus.flow.model import locate
from klaus.lang.spelled import Spelled, typed_throughout
from klaus.lang.template import render

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from klaus.core.outcomes import Outcome
    from klaus.core.values import JsonObject
    from klaus.core.wire import Request, Response
    from klaus.engine.checks.running import Bound, Checks
    from klaus.engine.frame import Turn
    from klaus.engine.scope import Scope
    from klaus.flow.blocks import RequestBlock, SocketBlock, StreamBlock
    from klaus.flow.format.shapes import Fields
    from klaus.flow.model import Check, Step

_FAULTS = (StepError, MemoryError, RecursionError)
_NO_LIMITS: StreamBlock = {}


def attempt(turn: Turn) -> Exchange:
    return examine(ask(turn))


def ask(turn: Turn, while_waiting: Callable[[], None] | None = None) -> Exchange:
    """The half of an attempt that meets the outside. It calls `while_waiting` before anything that may take long."""
    exchange, settings = Exchange(turn), turn.frame.session.settings
    if settings.holds_exchanges:
        settings.held_exchange = exchange
    try:
        if turn.step.request:
            _send_request(turn, turn.step.request, exchange, while_waiting)
        else:
            if while_waiting:
                while_waiting()
            _do_other_than_request(turn, exchange)
    except _FAULTS as fault:
        _note_fault(fault, exchange)
    return exchange


def examine(exchange: Exchange) -> Exchange:
    """The half that checks and captures."""
    if not exchange.error and (exchange.response or not exchange.turn.step.listen):
        try:
            _check_and_capture(exchange.turn, exchange)
        except _FAULTS as fault:
            _note_fault(fault, exchange)
    return exchange


def _note_fault(fault: BaseException, exchange: Exchange) -> None:
    """The exchange is filled in as the attempt goes, so it keeps what came before."""
    if isinstance(fault, StepError):
        # Its frames would keep the exchange, and so a whole response, alive until a collection.
        fault.__context__ = None
        exchange.error = fault.with_traceback(None)
    elif isinstance(fault, MemoryError):
        exchange.run_out_of_memory()
    else:
        exchange.error = StepError("a value is nested too deeply to be checked")


def _do_other_than_request(turn: Turn, exchange: Exchange) -> None:
    if turn.step.ws:
        _open_socket(turn, turn.step.ws, exchange)
    elif turn.step.listen:
        from klaus.engine.webhook import await_webhook

        await_webhook(turn, render(turn.step.listen, turn.scope), exchange)


def _check_and_capture(turn: Turn, exchange: Exchange) -> None:
    step, scope = turn.step, turn.scope
    checks = exchange.checks or _bind_checks(step, scope)
    misses = None
    if response := exchange.response:
        _judge_response(turn, checks, exchange, response)
        if step.captures:
            items = exchange.items if response.stream else None
            misses = take_captures(step.captures, response, items, scope, step.name)
    if step.assignments and not misses:
        _assign(turn, exchange)
    if step.retry or step.loop:
        _judge_repeating(turn, checks, exchange)
    if misses:
        _settle_misses(turn, misses, exchange)
    if step.has_late_checks and not (exchange.error or exchange.must_not_retry):
        exchange.outcomes += _verify(bind(step.checks, scope, late=True), exchange)


def _settle_misses(turn: Turn, misses: dict[str, StepError], exchange: Exchange) -> None:
    """The last page of a loop has no cursor to capture, and a state that failIf names has no result."""
    if not (exchange.loop_is_done or exchange.must_not_retry):
        from klaus.engine.hints import led_by_status

        exchange.error = exchange.error or led_by_status(next(iter(misses.values())), exchange)
    elif turn.step.assignments and not exchange.must_not_retry:
        _assign(turn, exchange)


def _bind_checks(step: Step, scope: Scope) -> Checks:
    return (
        bind(step.checks, scope),
        bind(step.retry.get("failIf", ()), scope) if step.retry else (),
        bind(step.loop.get("until", ()), scope) if step.loop else (),
    )


def _send_request(turn: Turn, written: Fields, exchange: Exchange, while_waiting: Callable[[], None] | None) -> None:
    """A mistake in a check should keep the request from being sent, unless `during` captures what the check needs."""
    step, frame, scope = turn.step, turn.frame, turn.scope
    session = frame.session
    if step in session.fixed_requests:
        written = session.fixed_requests[step]
    elif frame.outer_defaults:
        written = frame.outer_defaults.under(step)
    block: RequestBlock = render(written, session.world.request_variables(scope))
    limits: StreamBlock = _NO_LIMITS
    if not step.during:
        exchange.checks = _bind_checks(step, scope)
        if step.stream:
            limits = render(step.stream[1], scope)
    request, snapshot = prepare_http(block, step.stream[0] if step.stream else "http", scope.secrets)
    # Other work must not count in a check on time, use up a step's own limit, run in a race's threads, or wait for
    # a token.
    is_timed = step.is_timed or "timeoutMs" in block or request.protocol != "http"
    if while_waiting and (is_timed or step.race or (request.auth and request.auth[0] == "oauth2")):
        while_waiting()
    else:
        request.while_waiting = while_waiting
    if session.settings.reads_any_stream and request.protocol == "http":
        request.protocol, limits = "any", {"maxDurationMs": request.timeout_ms, "maxEvents": float("inf")}
    _announce(turn, exchange, request, snapshot)
    if request.save_to:
        from klaus.engine.guards import check_download_path

        check_download_path(request.save_to, session.settings.input_files)
    uses_cookies = block.get("cookies", frame.uses_cookies)
    if step.race:
        from klaus.engine.race import race

        exchange.race = race(session, request, uses_cookies, render(step.race, scope))
        exchange.response = exchange.race[0]
    else:
        exchange.response = session.send(request, uses_cookies)
    if request.protocol != "http" or step.during:
        from klaus.engine.streams import read_events

        read_events(exchange, limits)


def _open_socket(turn: Turn, written: Fields, exchange: Exchange) -> None:
    from klaus.engine.streams import converse

    frame, scope = turn.frame, turn.scope
    variables = frame.session.world.request_variables(scope)
    if frame.outer_defaults:
        written = frame.outer_defaults.under(turn.step)
    # A script is rendered turn by turn, as it captures.
    block: SocketBlock = {key: value if key == "script" else render(value, variables) for key, value in written.items()}  # type: ignore[assignment]
    if not ("script" in block or turn.step.during):
        exchange.checks = _bind_checks(turn.step, scope)
    request, snapshot = prepare_socket(block, scope.secrets)
    _announce(turn, exchange, request, snapshot)
    exchange.response = frame.session.send(request, block.get("cookies", frame.uses_cookies))
    converse(exchange, block)


def _announce(turn: Turn, exchange: Exchange, request: Request, snapshot: JsonObject) -> None:
    exchange.prepared, exchange.request = request, snapshot
    request.is_cleanup = turn.frame.is_cleanup
    turn.frame.session.world.before_request(turn.step, snapshot)


def _judge_response(turn: Turn, checks: Checks, exchange: Exchange, response: Response) -> None:
    step, frame = turn.step, turn.frame
    on_response, _, until = checks
    if len(response.content) >= LARGE_BODY_BYTES:
        from klaus.engine.large_json import select_ahead

        select_ahead(turn, response)
    exchange.outcomes += _verify(on_response, exchange)
    if response.status >= 400 or exchange.race or (step.request and "graphql" in step.request):
        from klaus.engine.checks.implied import implied_failures

        exchange.outcomes[:0] = implied_failures(step, on_response, until, exchange)
    if exchange.items is not None:
        from klaus.engine.streams import stream_fault

        exchange.error = stream_fault(exchange)
    check_contract = frame.session.settings.check_contract
    if check_contract and step.follows_contract and frame.follows_contract and not step.listen:
        base_url = turn.scope.lookup("baseUrl")
        for answer in exchange.race or (response,):
            breaches = check_contract(answer, base_url if isinstance(base_url, str) else None)
            exchange.outcomes += [breach.at(locate(step.document, step.path)) for breach in breaches]


def _judge_repeating(turn: Turn, checks: Checks, exchange: Exchange) -> None:
    step = turn.step
    _, fail_if, until = checks
    if step.retry and "failIf" in step.retry and (holding := _holding(step.retry["failIf"], fail_if, exchange)):
        from klaus.engine.checks.implied import fail_if_failure

        exchange.must_not_retry = True
        exchange.outcomes.append(fail_if_failure(step, holding))
    if step.loop and "while" in step.loop:
        exchange.loop_is_done = is_last_page(step.loop["while"], exchange)
    elif step.loop:
        exchange.loop_is_done = bool(_holding(step.loop["until"], until, exchange))


def _holding(condition: list[Check], on_response: Bound, exchange: Exchange) -> Bound:
    """The checks of the condition if all of them hold, and otherwise none."""
    if not all(outcome.ok for outcome in _verify(on_response, exchange, locating=False)):
        return ()
    late = bind(condition, exchange.turn.scope, late=True)
    if not all(outcome.ok for outcome in _verify(late, exchange, locating=False)):
        return ()
    return [*on_response, *late]


def _assign(turn: Turn, exchange: Exchange) -> None:
    """In the order written, so that one can use another."""
    exchange.assigned = {}
    for name, written in turn.step.assignments.items():
        value = typed_throughout(render(written, turn.scope))
        exchange.assigned[name] = value
        # A number that is written out keeps its spelling for templates, as it does in `vars`.
        turn.scope.capture(name, written if isinstance(written, Spelled) else value)


def _verify(checks: Bound, exchange: Exchange, locating: bool = True) -> list[Outcome]:
    world = exchange.turn.frame.session.world
    world_judges = world.judges_too()
    outcomes: list[Outcome] = []
    for check, operand in checks:
        found = (check.judge or judge_for(check))(operand, exchange)
        if world_judges or check.is_late:
            found = world.judged(found, check, operand, len(exchange.items or ()), exchange.turn.scope)
        for outcome in found:
            if not outcome.ok and locating:
                place_failure(outcome, check)
        outcomes += found
    return outcomes
