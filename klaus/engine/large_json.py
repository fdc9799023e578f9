"""Spares a step the tree of a large JSON body, where a few plain paths are all that it asks of it."""

from __future__ import annotations

from klaus.core.values import has_optional_escapes
from klaus.flow.format.assertions import CHECK_KINDS
from klaus.lang.jsonpath.plain import JsonPath
from klaus.lang.jsonpath.sparse import read_sparsely

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.wire import Response
    from klaus.engine.frame import Turn


def select_ahead(turn: Turn, response: Response) -> None:
    """Whatever else asks for the body gets it whole, so this only has to guess what is worth its while."""
    paths = _plain_paths(turn)
    # The gate needs the whole of a body with such escapes.
    if not paths or not response.claims_json() or has_optional_escapes(response.text):
        return
    try:
        parts = read_sparsely(response.text, [path.keys for path in paths])
    except (ValueError, RecursionError):
        return  # The checks will say what is wrong with it.
    response.selected = {path: path.select(parts) for path in paths}


def _plain_paths(turn: Turn) -> list[JsonPath]:
    """Empty if the step needs more than those."""
    step = turn.step
    if turn.frame.session.settings.check_contract or step.collect or "graphql" in (step.request or ()):
        return []
    entries = list(step.captures.values())
    for check in step.all_checks():
        if check.key == "body":
            entries.append(check.operand)
        elif CHECK_KINDS[check.key].looks_at == "body" and check.key not in ("bodyText", "bodyBytes"):
            return []
    paths = [entry["path"] for entry in entries if "path" in entry]
    return paths if all(type(path) is JsonPath for path in paths) else []
