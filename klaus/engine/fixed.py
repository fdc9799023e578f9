"""Works out, once for all the runs of a target, the parts of its requests that are the same in each."""

from __future__ import annotations

from klaus.core.media import is_form
from klaus.core.values import MISSING, Verbatim, to_json
from klaus.engine.bulk import MARK
from klaus.engine.scope import Scope
from klaus.flow.variables import needed_captures
from klaus.lang.built_ins import RESERVED
from klaus.lang.template import Dynamic, dynamic_dict, partly_rendered

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.values import Json
    from klaus.engine.frame import OuterDefaults, Settings
    from klaus.engine.plan import Target
    from klaus.flow.format.shapes import Fields
    from klaus.flow.model import Step
    from klaus.lang.template import Variables


def fixed_requests(target: Target, settings: Settings, defaults: OuterDefaults | None) -> dict[Step, Fields]:
    """With their defaults. They are those of the flow's plain steps, which have no variables of their own."""
    flow = target.flow
    scope = Scope(settings.os_variables, dict(settings.variables), target.environment.variables, settings.secrets)
    changing = {*RESERVED, *target.columns, *flow.capture_names(), *needed_captures(flow)}

    def fixed_value(name: str) -> Json:
        is_fixed = name.startswith("env.") or (name not in changing and scope.is_written(name))
        return scope.lookup(name) if is_fixed else MISSING

    return {
        step: _with_written_body(partly_rendered(defaults.under(step) if defaults else step.request, fixed_value))
        for step in flow.steps
        if step.is_plain and step.request
    }


def _with_written_body(block: Fields) -> Fields:
    types = [value for name, value in block.get("headers", {}).items() if name.lower() == "content-type"]
    may_be_a_form = any(isinstance(each, Dynamic) or is_form(each) for each in types)
    if isinstance(block.get("body"), (dict, list)) and not may_be_a_form:
        return dynamic_dict({**block, "body": _WrittenBody(block["body"])})
    return block


class _WrittenBody(Dynamic):
    """The text of a JSON body, with a gap for each template."""

    __slots__ = ("_gaps", "_parts")

    def __init__(self, body: Json) -> None:
        # Where each gap is among the parts, and what fills it.
        self._gaps: list[tuple[int, Dynamic]] = []
        self._parts = [part for text in to_json(self._with_gaps(body)).split(MARK) for part in (text, "")]

    def _with_gaps(self, value: Json) -> Json:
        if isinstance(value, dict):
            return {key: self._with_gaps(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._with_gaps, value))
        if not isinstance(value, Dynamic):
            return value
        self._gaps.append((2 * len(self._gaps) + 1, value))
        return Verbatim(MARK)

    def render(self, variables: Variables) -> Verbatim:
        parts = self._parts.copy()
        for place, template in self._gaps:
            parts[place] = to_json(template.render(variables))
        return Verbatim("".join(parts))
