"""Calls as the steps of a flow that makes its own records, captures their keys and removes them again."""

from __future__ import annotations

import re
from itertools import chain, count
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

from klaus.core.values import to_json, without_empty
from klaus.lang.template import literal
from klaus.openapi.request_blocks import is_stream, request_block, url_template
from klaus.openapi.resources.calls import NUMBER_OFFSET, UNIQUE_DIGITS, Named, Need, Unique, part_at, with_leaves
from klaus.openapi.resources.names import plain, words
from klaus.openapi.wire_forms import parameter_text

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from klaus.core.values import Json, JsonObject
    from klaus.openapi.operations import Operation
    from klaus.openapi.resources.calls import ApiRecord, Call, Trail, ValueSource
    from klaus.openapi.resources.stock import Stock
    from klaus.openapi.samples.sampler import Sampler
    from klaus.openapi.security import Credentials

# It stands for a placeholder while a request is encoded, as no encoding changes letters and digits.
_MARK = re.compile(r"klausmark(\d+)x")
LAST_SEGMENT = r"([^/?#]+)/?(?:[?#].*)?$"
CLEANUP_PREFIX = "clean-up-"
_STREAM_LIMITS = {"maxEvents": 1, "maxDurationMs": 100}


class PlannedStep(NamedTuple):
    """`keys`, such as `assert`, stand beside the request. They may hold parts of the inputs of `source`."""

    call: Call
    keys: JsonObject
    source: Call | None = None


class _Placeholder(NamedTuple):
    expression: str
    # The filter that gives it the right type in a JSON body, or the right form in a path.
    in_json: str = ""
    in_path: str = ""


def step_for(call: Call, inputs: JsonObject, credentials: Credentials, sampler: Sampler) -> JsonObject:
    """A step with no name and no checks. `inputs` are the call's, as plain JSON."""
    operation = call.operation
    path = {
        name: quote(parameter_text(parameter, inputs["path"][name]), ",;=@", errors="replace")
        for name, parameter in operation.path_parameters.items()
    }
    request = request_block(operation, url_template(operation, path), inputs, call.credentials or credentials, sampler)
    return {"request": request, **({"sse": _STREAM_LIMITS} if is_stream(operation) else {})}


def json_path(trail: Trail) -> str:
    return "$" + "".join(
        f".{key}" if re.fullmatch(r"[A-Za-z_]\w*", str(key), re.ASCII) else f"[{to_json(key)}]" for key in trail
    )


class FlowComposer:
    """Writes one flow."""

    def __init__(self, stock: Stock, sampler: Sampler, credentials_of: Callable[[Operation], Credentials]) -> None:
        self._stock = stock
        self._sampler = sampler
        self._credentials_of = credentials_of
        self._placeholders: list[_Placeholder] = []
        self._uniques: dict[str, str] = {}
        self._fresh_digits: dict[str, str] = {}
        self._captures: dict[tuple[Call, ValueSource], str] = {}
        # What later steps cannot do without, unlike what only the clean-up uses.
        self._needed: set[str] = set()
        self._is_cleanup = False
        # Every call in the flow, once it is composed.
        self.calls: list[Call] = []

    def compose(self, planned: Sequence[PlannedStep], cleanup_status: Json) -> JsonObject:
        """The flow's `vars`, `steps` and `finally`. The calls that the planned ones rest on come in by themselves."""
        steps = {each.call: each for each in planned}
        removals: list[Call] = []
        pending = list(steps)
        for call in pending:  # It grows as the loop runs.
            removal = self._stock.undoing(call)
            removals += [removal] if removal else []
            for record in (*call.used_records, *(removal.used_records if removal else ())):
                if record.call not in steps:
                    steps[record.call] = PlannedStep(record.call, {"assert": {"status": "2xx"}})
                    pending.append(record.call)
        ordered = sorted(steps.values(), key=lambda each: each.call.number)
        removals.sort(key=lambda call: -max(record.call.number for record in call.records.values()))
        main = [self._step(each) for each in ordered]
        self._is_cleanup = True
        cleanup = []
        for call in removals:
            # What the steps delete themselves is only deleted here in case they fail.
            is_spare = any(record.is_gone for record in call.used_records)
            cleanup.append(self._step(PlannedStep(call, {"assert": {"status": "any" if is_spare else cleanup_status}})))
        self.calls = [each.call for each in ordered] + removals
        names = self._step_names(self.calls, len(main))
        written = [
            {"name": name, **step, **self._captures_of(call)}
            for name, step, call in zip(names, main + cleanup, self.calls)
        ]
        _allow_refusals(written[: len(main)], self.calls, [each.call for each in planned][-1])
        variables = dict.fromkeys(self._uniques.values(), "{{randomInt}}")
        return {"vars": variables, "steps": written[: len(main)], "finally": written[len(main) :]}

    def _step_names(self, calls: list[Call], cleanup_from: int) -> list[str]:
        names: list[str] = []
        for index, call in enumerate(calls):
            title = "-".join(
                re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+", call.operation.id or str(call.operation))
            ).lower()
            names.append(_unused(CLEANUP_PREFIX + title if index >= cleanup_from else title or "step", names, "-"))
        return names

    def _step(self, planned: PlannedStep) -> JsonObject:
        call = planned.call
        step = step_for(call, self._marked(call.inputs, call), self._credentials_of(call.operation), self._sampler)
        request = step["request"]
        for key, value in request.items():
            request[key] = self._filled(value, key)
        return {**step, **self._filled(literal(self._marked(planned.keys, planned.source or call)), "")}

    def _marked(self, value: Json, call: Call) -> Json:
        return with_leaves(value, lambda leaf: self._mark_for(leaf, call))

    def _mark_for(self, leaf: Unique | Need | Named, call: Call) -> Json:
        if isinstance(leaf, Named):
            return self._mark(_Placeholder(leaf.variable, "" if type(leaf.value) is str else "number", "urlencode"))
        if isinstance(leaf, Need):
            return self._mark_for_need(leaf, call.records[leaf.resource])
        if leaf.pattern:
            # No template gives a text that matches any pattern, so the flow holds one that nothing has used.
            return leaf.value(self._fresh_digits.setdefault(call.digits, self._stock.digits()))
        if call.digits not in self._uniques:
            self._uniques[call.digits] = _unused("unique", self._uniques.values())
        variable = self._uniques[call.digits]
        if leaf.is_number:
            return self._mark(_Placeholder(f"{variable} | add({NUMBER_OFFSET})", "raw"))
        last_digits = "" if leaf.width == UNIQUE_DIGITS else f" | regex('.{{{leaf.width}}}$')"
        return leaf.before + self._mark(_Placeholder(variable + last_digits)) + leaf.after

    def _mark_for_need(self, need: Need, record: ApiRecord) -> Json:
        selector = record.selectors[need.name]
        if selector.source == "sent":
            return self._marked(part_at(record.call.inputs, selector.trail), record.call)
        if (record.call, selector) not in self._captures:
            field = [word for key in selector.trail[len(record.trail) :] for word in words(str(key))] or ["id"]
            noun = re.sub(r"\W", "", record.resource.noun, flags=re.ASCII) or "record"
            name = noun + "".join(word.title() for word in field if word != plain(noun) and word.isascii())
            self._captures[record.call, selector] = _unused(
                name if name != noun else f"{noun}Key", self._captures.values()
            )
        name = self._captures[record.call, selector]
        if not self._is_cleanup:
            self._needed.add(name)
        is_number = need.kind in ("integer", "number")
        in_json = "number" if is_number else "raw" * (need.kind != "string")
        return self._mark(
            _Placeholder(name, in_json, "" if is_number or selector.source == "location" else "urlencode")
        )

    def _mark(self, placeholder: _Placeholder) -> str:
        self._placeholders.append(placeholder)
        return f"klausmark{len(self._placeholders) - 1}x"

    def _filled(self, value: Json, request_key: str) -> Json:
        """With placeholders for the marks."""
        if type(value) is dict:
            return {key: self._filled(item, request_key) for key, item in value.items()}
        if type(value) is list:
            return [self._filled(item, request_key) for item in value]

        def template(mark: re.Match[str]) -> str:
            placeholder = self._placeholders[int(mark[1])]
            filters = {"url": placeholder.in_path, "body": placeholder.in_json if mark[0] == value else ""}
            return "{{" + " | ".join(filter(None, (placeholder.expression, filters.get(request_key)))) + "}}"

        return _MARK.sub(template, value) if type(value) is str else value

    def _captures_of(self, call: Call) -> JsonObject:
        captures: JsonObject = {}
        for (source, selector), name in self._captures.items():
            if source is not call:
                continue
            is_header = selector.source == "location"
            capture = (
                {"header": "Location", "regex": LAST_SEGMENT} if is_header else {"path": json_path(selector.trail)}
            )
            if name not in self._needed:
                captures[name] = {**capture, "optional": True}
            else:
                captures[name] = capture if is_header else capture["path"]
        return without_empty({"capture": captures})


def _allow_refusals(steps: list[JsonObject], calls: list[Call], last: Call) -> None:
    """An odd record may be what breaks a later step. If the server learns to refuse it, the rest is skipped."""
    odd = next((index for index, call in enumerate(calls[: len(steps)]) if call.made and call.varied), None)
    if odd is None or calls[odd] is last:
        return
    captures = {
        name: {"path": each} if type(each) is str else each for name, each in steps[odd].get("capture", {}).items()
    }
    steps[odd]["assert"] = {"status": ["2xx", "4xx"]}
    steps[odd]["capture"] = {"oddStatus": {"status": True}} | {
        name: {**each, "optional": True} for name, each in captures.items()
    }
    for step in steps[odd + 1 :]:
        step["if"] = f"captures.oddStatus == {calls[odd].status}"


def _unused(name: str, taken: Iterable[str], separator: str = "") -> str:
    taken = set(taken)
    return next(each for each in chain([name], (f"{name}{separator}{n}" for n in count(2))) if each not in taken)
