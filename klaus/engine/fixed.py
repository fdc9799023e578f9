"""Fills in, once for all the runs of a target, the variables that are the same in each."""

from __future__ import annotations

from klaus.core.values import MISSING
from klaus.engine.scope import Scope
from klaus.flow.variables import needed_captures
from klaus.lang.built_ins import RESERVED
from klaus.lang.template import partly_rendered

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.values import Json
    from klaus.engine.frame import OuterDefaults, Settings
    from klaus.engine.plan import Target
    from klaus.flow.format.shapes import Fields
    from klaus.flow.model import Step


def fixed_requests(target: Target, settings: Settings, defaults: OuterDefaults | None) -> dict[Step, Fields]:
    """With their defaults. They are those of the flow's plain steps, which have no variables of their own."""
    flow = target.flow
    scope = Scope(settings.os_variables, dict(settings.variables), target.environment.variables, settings.secrets)
    changing = {*RESERVED, *target.columns, *flow.capture_names(), *needed_captures(flow)}

    def fixed_value(name: str) -> Json:
        is_fixed = name.startswith("env.") or (name not in changing and scope.is_written(name))
        return scope.lookup(name) if is_fixed else MISSING

    return {
        step: partly_rendered(defaults.under(step) if defaults else step.request, fixed_value)
        for step in flow.steps
        if step.is_plain and step.request
    }
