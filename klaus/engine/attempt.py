"""One attempt at a step: render, send, listen, check, capture."""

from __future__ import annotations

from klaus.core.errors import StepError
from klaus.engine.capture import take_captures
from klaus.engine.checks.assertions import failure, written
from klaus.engine.checks.verify import CHECKS
from klaus.engine.exchange import Exchange
from klaus.engine.prepare import prepare_http, prepare_socket
from klaus.engine.replay_notes import Watched, as_recorded, brief
from klaus.flow.defaults import with_defaults
from klaus.flow.model import locate
from klaus.lang.template import Dynamic, render

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from klaus.core.wire import Response
    from klaus.engine.checks.assertions import Assertion
    from klaus.engine.frame import Frame
    from klaus.engine.scope import Scope
    from klaus.flow.format.shapes import Fields
    from klaus.flow.model import Check, Step
    from klaus.lang.template import Variables

    # Checks, each with its rendered operand.
    Bound = Sequence[tuple[Check, Any]]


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
    checks = None if "script" in block else _bind(step.checks, scope)
    fail_if = _bind(step.retry["failIf"], scope) if step.retry and "failIf" in step.retry else ()
    until = _bind(step.loop["until"], scope) if step.loop else ()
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

    exchange.assertions += _verify(_bind(step.checks, scope) if checks is None else checks, response, exchange, scope)
    if request.protocol != "http" or session.settings.check_contract:
        _check_unasserted(step, frame, scope, response, exchange)
    if fail_if and _holds(fail_if, response, exchange, scope):
        exchange.must_not_retry = True
        exchange.assertions.append(_fail_if_result(step, fail_if))
    exchange.loop_is_done = bool(until) and _holds(until, response, exchange, scope)
    if step.captures:
        _capture(step, scope, exchange, response)


def _capture(step: Step, scope: Scope, exchange: Exchange, response: Response) -> None:
    miss = take_captures(step.captures, response, exchange.items if response.stream else None, scope, step.name)
    # The last page of a loop has no cursor to capture, and a state that failIf names has no result.
    if miss and not (exchange.loop_is_done or exchange.must_not_retry):
        exchange.error = exchange.error or miss


def _render_around_script(block: Fields, scope: Variables) -> Fields:
    """A script is rendered turn by turn, as it captures."""
    return {key: value if key == "script" else render(value, scope) for key, value in block.items()}


def _converse(step: Step, scope: Scope, exchange: Exchange, response: Response, limits: Fields) -> None:
    from klaus.engine.streams import Conversation

    exchange.items = []
    if response.stream:
        Conversation(step, scope, exchange, response, response.stream).run(limits)
    elif "until" in limits:
        message = f"expected an event that meets {written(limits['until'])} but the answer is not an event stream"
        exchange.assertions.append(failure("until", message))


def _check_unasserted(step: Step, frame: Frame, scope: Scope, response: Response, exchange: Exchange) -> None:
    """What counts against a step although it does not assert it."""
    if exchange.items is not None:
        from klaus.engine.streams import stream_fault

        exchange.error = stream_fault(response, exchange)
    check_contract = frame.session.settings.check_contract
    if check_contract:
        base_url = scope.lookup("baseUrl")
        for breach in check_contract(response, base_url if isinstance(base_url, str) else None):
            exchange.assertions.append({**breach, "location": locate(step.document, step.path)})


def _bind(checks: list[Check], scope: Scope) -> Bound:
    return [
        (check, check.operand.render(scope) if isinstance(check.operand, Dynamic) else check.operand)
        for check in checks
    ]


def _verify(
    checks: Bound, response: Response, exchange: Exchange, scope: Scope, locating: bool = True
) -> list[Assertion]:
    assertions = []
    for check, operand in checks:
        results = CHECKS[check.key](operand, response, exchange)
        if scope.tape:
            results = as_recorded(results, check, operand, len(exchange.items or ()), scope.tape, scope.secrets)
        for each in results:
            if not each["ok"] and locating:
                each["location"] = locate(check.document, (*check.path, each["kind"].rpartition(".")[2]))
            assertions.append(each)
    return assertions


def _holds(checks: Bound, response: Response, exchange: Exchange, scope: Scope) -> bool:
    return all(each["ok"] for each in _verify(checks, response, exchange, scope, locating=False))


def _fail_if_result(step: Step, fail_if: Bound) -> Assertion:
    conditions = ", ".join(written({check.key: operand}) for check, operand in fail_if)
    location = locate(step.document, (*step.path, "retry", "failIf"))
    return {**failure("failIf", f"stopped retrying, as failIf holds: {conditions}"), "location": location}
