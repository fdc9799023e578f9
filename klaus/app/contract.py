"""`--openapi` in a run: where the document comes from, and the verdict on coverage."""

from __future__ import annotations

from klaus.core.errors import UsageError
from klaus.core.values import to_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.app.wiring import Wiring
    from klaus.core.values import JsonObject
    from klaus.flow.environment import Environment
    from klaus.openapi.contract import Contract


def open_contract(wiring: Wiring, environment: Environment) -> Contract:
    from klaus.openapi.contract import load_contract

    options = wiring.options
    source = options.openapi or ""
    if "://" not in source:
        return load_contract(source)
    if options.replay:
        raise UsageError("a replay sends nothing, so it cannot fetch the OpenAPI document; give it as a file")
    return load_contract(source, wiring.network_of(environment))


def coverage_shortfall(coverage: JsonObject, least: float) -> JsonObject | None:
    """The detail of the failed step, if there is too little."""
    if 100 * coverage["operations"]["hit"] >= least * coverage["operations"]["total"]:
        return None
    percent = coverage["percent"]
    message = f"expected coverage >= {to_json(least)}% of operations but got {percent:g}%"
    return {"assertions": [{"ok": False, "kind": "coverage", "expected": least, "actual": percent, "message": message}]}
