"""Takes values out of a response or a stream, for later steps."""

from __future__ import annotations

import re
from functools import lru_cache

from klaus.core.errors import StepError
from klaus.core.results import PASSED
from klaus.core.values import MISSING, to_text
from klaus.engine.query import SOURCES, query, query_body, query_items
from klaus.lang.jsonpath.path import compile_path
from klaus.lang.selection import (
    LANGUAGES,
    FilterError,
    Matches,
    UnreadableError,
    filtered,
    first_group,
    only,
    plain,
    selector_key,
    selector_of,
)
from klaus.lang.template import Dynamic, render
from klaus.secrets.policy import rule_out_a_credential

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from klaus.core.values import Json
    from klaus.core.wire import Response
    from klaus.engine.exchange import Exchange, Item
    from klaus.engine.scope import Scope
    from klaus.flow.model import Step
    from klaus.lang.selection import Entry, ValueSelector


def take_captures(
    captures: Mapping[str, Json], response: Response, items: list[Item] | None, scope: Scope, step_name: str
) -> dict[str, StepError]:
    """Keeps every capture that matches, so that clean-up can use them. Returns the error of each that does not."""
    misses = {}
    for name, source in captures.items():
        entry: Entry = source.render(scope) if isinstance(source, Dynamic) else source
        fault = None
        try:
            value = _find(entry, response, items)
        except UnreadableError as error:
            value, fault = MISSING, error
        if scope.world and ("regex" in entry or "via" in entry):
            value = scope.world.captured_part(source, value)
        if value is not MISSING:
            scope.capture(name, value, _is_secret(name, value, entry, response, scope))
            continue
        # Otherwise a later step would quietly use what an earlier one captured.
        scope.captures.pop(name, None)
        if not entry.get("optional") or (fault and fault.is_mistake):
            reason = f"; {fault.reason}" if fault else ""
            misses[name] = StepError(
                f'capture "{name}": {_describe(entry)} matched no value (step "{step_name}"){reason}'
            )
    return misses


def is_last_page(name: str, exchange: Exchange) -> bool:
    """For `loop.while`. A page that cannot be read, or a redirect that nobody expects, is not the last."""
    step, scope, response = exchange.turn.step, exchange.turn.scope, exchange.answer
    if name in scope.captures:
        return _is_no_cursor(scope.captures[name])
    if 300 <= response.status < 400 and not any(check.key == "status" for check in step.checks):
        return False
    try:
        _find(render(step.captures[name], scope), response, exchange.items if response.stream else None)
    except FilterError as error:
        return _is_no_cursor(error.value)
    except UnreadableError:
        return not response.content
    return True


def _is_no_cursor(value: Json) -> bool:
    return value is MISSING or value is None or value is False or value in ("", [])


def _is_secret(name: str, value: Json, entry: Entry, response: Response, scope: Scope) -> bool:
    if len(entry) == 1 and _takes_ordinary_data(name, entry.get("path")):
        return False
    if entry.get("secret"):
        return True
    if not isinstance(value, str):
        return False
    selector = selector_of(entry)
    names = selector.names if selector else [str(each) for key, each in entry.items() if key in SOURCES]
    if "via" in entry:
        names = entry["via"].names(names)
    is_part = "regex" in entry or "via" in entry
    if is_part and scope.catch_up:
        scope.catch_up()
    return scope.secrets.is_secret_capture(value, [name, *names], response.request, is_part=is_part)


@lru_cache(maxsize=1024)
def _takes_ordinary_data(name: str, path: ValueSelector | None) -> bool:
    return path is not None and rule_out_a_credential([name, *path.names])


def collect(step: Step, exchange: Exchange, collected: dict[str, list[Json]], scope: Scope) -> None:
    """Adds a turn to the step's lists. A path to the page's list gathers the items, as `[*]` would.

    A failed turn counts too: what it created still needs cleaning up.
    """
    if not exchange.response:
        return
    for name, source in step.collect.items():
        entry: Entry = render(source, scope)
        try:
            found = _gather(entry, exchange.response, exchange.items)
        except UnreadableError as error:
            if exchange.status == PASSED:
                exchange.error = StepError(f'collect "{name}": {error.reason}')
            return
        if entry.get("secret"):
            scope.hide(found)
        collected[name] += found
        if not collected[name] and (exchange.loop_is_done or not step.loop) and _is_misspelt(entry, exchange):
            exchange.error = StepError(f'collect "{name}": {_describe(entry)} matched no value')
        scope.gather(name, found, collected[name])


def _gather(entry: Entry, response: Response, items: list[Item] | None) -> list[Json]:
    """The entry's `regex` and `via` apply to each value."""
    gathered: list[Json] = []
    for found in _selections(entry, response, items):
        gathered += found if isinstance(found, list) and not entry.get("first") else [found]
    if len(entry) > 1 or "path" not in entry:
        gathered = [_refined(value, entry) for value in gathered]
    return [value for value in gathered if value is not MISSING]


def _is_misspelt(entry: Entry, exchange: Exchange) -> bool:
    """An empty list is something to collect from; a name that the body does not have is not."""
    if "path" not in entry or exchange.items is not None or exchange.status != PASSED:
        return False
    names = re.match(r"\$(?:\.[\w-]+)+(?=$|[.\[])", entry["path"].source)
    return names is not None and compile_path(names[0]).find(exchange.answer.json) is MISSING


def _describe(entry: Entry) -> str:
    named = [f'{key} "{value}"' for key, value in entry.items() if key in ("header", "cookie", "link", "event")]
    if selector := selector_of(entry):
        named.append(f'{LANGUAGES[selector_key(entry)].name} "{selector.source}"')
    if "regex" in entry:
        named.append(f"regex /{entry['regex'].source}/")
    if "via" in entry:
        named.append(f"via {entry['via'].source}")
    return " with ".join(named) or "the stream"


def _selections(entry: Entry, response: Response, items: list[Item] | None) -> list[Json]:
    """One from a response, or one from each item of a stream that has it."""
    for key, name in entry.items():
        if key in SOURCES:
            return [query(key, str(name), entry, response)]
    if items is None:
        return [query_body(entry, response)]
    found = [value for _, value in query_items(items, entry)]
    if "join" in entry and found:
        return [entry["join"].join(to_text(_one(value, entry)) for value in found)]
    return found


def _find(entry: Entry, response: Response, items: list[Item] | None) -> Json:
    if items is None and len(entry) == 1 and "path" in entry:
        found = query_body(entry, response)
        return _one(found, entry) if type(found) is Matches else found
    for found in _selections(entry, response, items):
        if (value := _refined(found, entry)) is not MISSING:
            return value
    return filtered(MISSING, entry)


def _one(value: Json, entry: Entry) -> Json:
    if entry.get("first") and isinstance(value, list):
        return value[0] if value else MISSING
    if type(value) is Matches and "path" in entry:
        return MISSING if entry.get("optional") else []
    return only(value)


def _refined(value: Json, entry: Entry) -> Json:
    is_for_filters = "via" in entry and not ("regex" in entry or entry.get("first"))
    if not is_for_filters:
        value = _one(value, entry)
    if "regex" in entry and value is not MISSING:
        value = first_group(entry["regex"], value)
    return value if value is MISSING else plain(filtered(value, entry))
