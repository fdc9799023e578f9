"""Takes values out of a response or a stream, for later steps."""

from __future__ import annotations

import re

from klaus.core.errors import StepError
from klaus.core.results import PASSED
from klaus.core.values import MISSING, to_text
from klaus.engine.checks.verify import whole_text, why_not_json
from klaus.engine.exchange import cookies_set, selected
from klaus.lang.jsonpath.path import compile_path
from klaus.lang.template import render
from klaus.secrets.masking import SHORTEST_TO_FOLLOW

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.values import Json
    from klaus.core.wire import Response
    from klaus.engine.exchange import Exchange, Item
    from klaus.engine.scope import Scope
    from klaus.flow.format.shapes import Fields
    from klaus.flow.model import Step
    from klaus.lang.jsonpath.path import JsonPath


def take_captures(
    captures: dict[str, Fields], response: Response, items: list[Item] | None, scope: Scope, step_name: str
) -> StepError | None:
    """Keeps every capture that matches, so that clean-up can use them. Returns the error for the first miss."""
    miss = None
    for name, source in captures.items():
        source = render(source, scope)
        value = _find(source, response, items)
        if value is not MISSING:
            # Part of a secret is a secret too.
            may_be_part = "regex" in source and len(value) >= SHORTEST_TO_FOLLOW
            is_part = may_be_part and any(value in each for each in scope.secrets.names)
            scope.capture(name, value, is_secret=source.get("secret", False) or is_part)
            continue
        # Otherwise a later step would quietly use what an earlier one captured.
        scope.captures.pop(name, None)
        if source.get("optional"):
            continue
        lacks_json = "path" in source and items is None and response.json is MISSING
        reason = f"; {why_not_json(response)}" if lacks_json else ""
        miss = miss or StepError(f'capture "{name}": {_describe(source)} matched no value (step "{step_name}"){reason}')
    return miss


def collect(step: Step, exchange: Exchange, collected: dict[str, list[Json]], scope: Scope) -> None:
    """Adds a turn to the step's lists. A path to the page's list gathers the items, as `[*]` would.

    A failed turn counts too: what it created still needs cleaning up.
    """
    for name, path in step.collect.items():
        if not exchange.response:
            return
        if exchange.items is None and exchange.response.json is MISSING:
            if exchange.status == PASSED:
                exchange.error = StepError(f'collect "{name}": {why_not_json(exchange.response)}')
            return
        found = (
            selected(exchange.items, {"path": path})
            if exchange.items is not None
            else [path.find(exchange.response.json)]
        )
        for value in found:
            if value is not MISSING:
                collected[name] += value if type(value) is list else [value]
        if not collected[name] and (exchange.loop_is_done or not step.loop) and _is_misspelt(path, exchange):
            exchange.error = StepError(f'collect "{name}": JSONPath "{path.text}" matched no value')
        scope.capture(name, collected[name])


def _is_misspelt(path: JsonPath, exchange: Exchange) -> bool:
    """An empty list is something to collect from; a name that the body does not have is not."""
    if exchange.items is not None or not exchange.response or exchange.status != PASSED:
        return False
    names = re.match(r"\$(?:\.[\w-]+)+(?=$|[.\[])", path.text)
    return names is not None and compile_path(names[0]).find(exchange.response.json) is MISSING


def _describe(source: Fields) -> str:
    named = [f'{key} "{source[key]}"' for key in ("header", "cookie", "event") if key in source]
    if "path" in source:
        named.append(f'JSONPath "{source["path"].text}"')
    if "regex" in source:
        named.append(f"regex /{source['regex'].source}/")
    return " with ".join(named) or "the stream"


def _find(source: Fields, response: Response, items: list[Item] | None) -> Json:
    value: Json
    if "header" in source:
        value = response.headers.get(source["header"].lower(), MISSING)
    elif "cookie" in source:
        value = cookies_set(response).get(source["cookie"], {}).get("value", MISSING)
    elif "status" in source:
        value = response.status
    elif items is not None:
        return _from_items(source, items)
    elif "path" not in source:
        value = whole_text(response)
    elif response.json is not MISSING:
        value = source["path"].find(response.json)
    else:
        value = whole_text(response) if source["path"].is_root else MISSING
    return value if len(source) == 1 and "path" in source else _narrow(value, source)


def _from_items(source: Fields, items: list[Item]) -> Json:
    values = selected(items, source)
    if "join" not in source:
        return next((value for value in (_narrow(each, source) for each in values) if value is not MISSING), MISSING)
    texts = [to_text(_first(value, source)) for value in values]
    return _narrow(source["join"].join(texts), source) if texts else MISSING


def _first(value: Json, source: Fields) -> Json:
    if source.get("first") and type(value) is list:
        return value[0] if value else MISSING
    return value


def _narrow(value: Json, source: Fields) -> Json:
    value = _first(value, source)
    if value is MISSING or "regex" not in source:
        return value
    groups = source["regex"].search(to_text(value))
    return next((group for group in (groups[1:] or groups) if group is not None), MISSING) if groups else MISSING
