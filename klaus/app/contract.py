"""`--openapi` in a run: where the document comes from, and the verdict on coverage."""

from __future__ import annotations

import os

from klaus.app.options import is_remote
from klaus.core.errors import LoadError, Problem, StepError, UsageError
from klaus.core.values import to_json
from klaus.lang.template import compile_template, render

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.app.options import RunOptions
    from klaus.core.values import JsonObject
    from klaus.core.wire import Transport
    from klaus.engine.scope import Scope
    from klaus.openapi.contract import Contract


def open_contract(options: RunOptions, transport: Transport, scope: Scope) -> Contract:
    """`transport` fetches the document, if that is at a URL."""
    from klaus.openapi.baseline import Baseline
    from klaus.openapi.contract import load_contract

    baseline = Baseline(options.baseline, options.update_baseline) if options.baseline else None
    return load_contract(document_address(options.openapi or "", scope), transport, baseline)


def document_address(source: str, scope: Scope) -> str:
    """A URL may hold templates, as in {{baseUrl}}/openapi.json."""
    if source.startswith("/") and source.count("/") == 1 and not os.path.exists(source):
        hint = "for the service's own document: {{baseUrl}}" + source
        raise LoadError(Problem(source, "failed to read file: No such file or directory", hint=hint))
    try:
        return str(render(compile_template(source), scope)) if is_remote(source) else source
    except StepError as error:
        raise UsageError(f"the address of the OpenAPI document: {error}") from None


def coverage_shortfall(coverage: JsonObject, least: float) -> JsonObject | None:
    """The detail of the failed step, if there is too little."""
    if 100 * coverage["operations"]["hit"] >= least * coverage["operations"]["total"]:
        return None
    percent = coverage["percent"]
    message = f"expected coverage >= {to_json(least)}% of operations but got {percent:g}%"
    return {"assertions": [{"ok": False, "kind": "coverage", "expected": least, "actual": percent, "message": message}]}
