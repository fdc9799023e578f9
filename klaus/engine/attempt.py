"""One attempt at a step: render, send, listen, check, capture."""

from __future__ import annotations

from klaus.core.errors import StepError
from klaus.engine.capture import take_captures
from klaus.engine.checks.running import bind, judge_of, place_failures
from klaus.engine.exchange import Exchange
from klaus.engine.prepare import prepare_http, prepare_socket
from klaus.engine.replay_notes import Watched, as_recorded, brief
from klaus.flow.defaults import with_defaults
from klaus.flow.model import locate
from klaus.lang.template import render

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.outcomes import Outcome
    from klaus.core.wire import Response
    from klaus.engine.checks.running import Bound
    from klaus.engine.frame import Frame
    from klaus.engine.scope import Scope
    from klaus.flow.format.shapes import Fields
    from klaus.flow.model import Step
    from klaus.lang.template import Variables


def attempt(step: Step, frame: Frame, scope: Scope) -> Exchange:
    exchange = Exchange()
    try:
        _carry_out(step, frame, scope, exchange)
    except StepError as error:
        # Its frames would keep the exchange, and so a whole response, alive until a collection.
        error.__context__ = None
        exchange.error = error.with_traceback(None)
    except MemoryError:
        exchange.run_out_of_memory()
    except RecursionError:
        exchange.error = StepError("a value is nested too deeply to be checked")
    return exchange


def _carry_out(step: Step, frame: Frame, scope: Scope, exchange: Exchange) -> None:
    """Fills in the exchange as it goes, so that an error leaves what came before it."""
    session = frame.session
    block = step.request or step.ws or {}
    watched = Watched(scope) if scope.tape else None
    if frame.outer_defaults:
        block = with_defaults(block, frame.outer_defaults)
    block = _render_around_script(block, watched or scope) if "script" in block else render(block, watched or scope)
    # A mistake in an assertion should keep the request from being sent, but a script may capture what one needs.
    checks = None if "script" in block else bind(step.checks, scope)
    fail_if = bind(step.retry["failIf"], scope) if step.retry and "failIf" in step.retry else ()
    until = bind(step.loop["until"], scope) if step.loop else ()
    limits = block if step.ws else step.sse and render(step.sse, scope)

    if step.ws:
        request, exchange.request = prepare_socket(block, scope.secrets)
    else:
        request, exchange.request = prepare_http(block, limits is not None, scope.secrets)
    exchange.prepared, request.is_cleanup = request, frame.is_cleanup
    if request.save_to and request.save_to in session.settings.input_files:
        raise StepError(f"saveTo would overwrite {request.save_to}, which this run reads")
    if scope.tape and watched:
        brief(scope.tape, step, exchange.request, watched.taken, scope.secrets)

    response = exchange.response = session.send(request, block.get("cookies", frame.uses_cookies))
    if request.protocol != "http":
        _converse(step, scope, exchange, response, limits or {})

    if checks is None:
        checks = bind(step.checks, scope)
    exchange.outcomes += _verify(checks, exchange, scope)
    if response.status >= 400 or "graphql" in block or exchange.race_statuses:
        from klaus.engine.checks.implied import implied_failures

        exchange.outcomes[:0] = implied_failures(step, checks, until, exchange)
    if request.protocol != "http" or session.settings.check_contract:
        _check_unasserted(step, frame, scope, response, exchange)
    if fail_if and _holds(fail_if, exchange, scope):
        from klaus.engine.checks.implied import fail_if_failure

        exchange.must_not_retry = True
        exchange.outcomes.append(fail_if_failure(step, fail_if))
    exchange.loop_is_done = bool(until) and _holds(until, exchange, scope)
    if step.captures:
        _capture(step, scope, exchange, response)


def _capture(step: Step, scope: Scope, exchange: Exchange, response: Response) -> None:
    misses = take_captures(step.captures, response, exchange.items if response.stream else None, scope, step.name)
    # The last page of a loop has no cursor to capture, and a state that failIf names has no result.
    if misses and not (exchange.loop_is_done or exchange.must_not_retry):
        exchange.error = exchange.error or next(iter(misses.values()))


def _render_around_script(block: Fields, scope: Variables) -> Fields:
    """A script is rendered turn by turn, as it captures."""
    return {key: value if key == "script" else render(value, scope) for key, value in block.items()}


def _converse(step: Step, scope: Scope, exchange: Exchange, response: Response, limits: Fields) -> None:
    from klaus.engine.checks.streams import awaited
    from klaus.engine.streams import Conversation

    exchange.items = []
    if response.stream:
        Conversation(step, scope, exchange, response, response.stream).run(limits)
    elif "until" in limits:
        sentence = "expected an event that meets {} but the answer is not an event stream"
        exchange.outcomes.append(awaited("until", limits["until"], False, sentence))


def _check_unasserted(step: Step, frame: Frame, scope: Scope, response: Response, exchange: Exchange) -> None:
    """What counts against a step although it does not assert it."""
    if exchange.items is not None:
        from klaus.engine.streams import stream_fault

        exchange.error = stream_fault(step, response, exchange)
    check_contract = frame.session.settings.check_contract
    if check_contract:
        base_url = scope.lookup("baseUrl")
        for breach in check_contract(response, base_url if isinstance(base_url, str) else None):
            exchange.outcomes.append(breach.at(locate(step.document, step.path)))


def _verify(checks: Bound, exchange: Exchange, scope: Scope, locating: bool = True) -> list[Outcome]:
    outcomes = []
    for check, operand in checks:
        found = judge_of(check.key)(operand, exchange)
        if scope.tape:
            found = as_recorded(found, check, operand, len(exchange.items or ()), scope.tape, scope.secrets)
        if locating:
            place_failures(found, check)
        outcomes += found
    return outcomes


def _holds(checks: Bound, exchange: Exchange, scope: Scope) -> bool:
    return all(outcome.ok for outcome in _verify(checks, exchange, scope, locating=False))
