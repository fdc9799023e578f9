"""`every`, `some`, `filter`, `find` and `map` over a list in the body."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from klaus.core.values import to_json
from klaus.importers.model import PLACEHOLDER, with_filter
from klaus.importers.scripts import conditions as c
from klaus.importers.scripts.assertions import body_entry, json_path
from klaus.importers.scripts.symbols import (
    ALL_MATCHES,
    EACH,
    IS_JSON,
    ResponsePart,
    ScriptCheck,
    ScriptCondition,
    Search,
    Value,
    quoted,
    unsupported,
)

if TYPE_CHECKING:
    from klaus.core.values import JsonObject

METHODS = ("every", "some", "filter", "find", "map")


def item_of(items: Value) -> ResponsePart:
    if not isinstance(items, ResponsePart) or items.source != "body" or items.view or items.via:
        raise unsupported("a loop over anything but a list in the body")
    return items.child(EACH)


def is_about(check: ScriptCheck, item: ResponsePart) -> bool:
    """Any other check in a loop would be made even when the list is empty."""
    return _is_within(check.subject, item) or check.is_implied or check == IS_JSON


def _is_within(subject: ResponsePart, item: ResponsePart) -> bool:
    return subject.source == item.source and subject.path[: len(item.path)] == item.path


def apply(method: str, items: ResponsePart, result: Value) -> Value:
    """`result` is what the callback gives for `item_of(items)`."""
    item = item_of(items)
    if method == "map":
        path = re.sub(r"\['([^']*)'\]", r'["\1"]', _path_from(item, result))
        return items.through(f"path({quoted(f'$[*]{path}')})", is_list=True)
    condition = c.truthy(result)
    if method == "every":
        return ScriptCondition(_for_each(condition.holds, item))
    if method == "some":
        return ScriptCondition(_for_some(condition.holds, items), _for_each(condition.fails, item))
    found = items.child(Search(_filter(condition, item))).through(ALL_MATCHES, is_list=True)
    return found if method == "filter" else found.child(0)


def _for_each(checks: tuple[ScriptCheck, ...] | None, item: ResponsePart) -> tuple[ScriptCheck, ...] | None:
    return checks if checks and all(is_about(check, item) for check in checks) else None


def _for_some(checks: tuple[ScriptCheck, ...] | None, items: ResponsePart) -> tuple[ScriptCheck, ...] | None:
    """One item must meet all of the checks, so they have to fit in one entry."""
    item = item_of(items)
    own = [check for check in checks or () if not check.is_implied]
    if not own or not all(_is_plain(check, item) for check in own):
        return None
    if len(own) == 1:
        entry = body_entry(own[0].subject.path[len(item.path) :], own[0].matchers, is_nested=True)
    elif subset := _as_subset(own, item):
        entry = {"subset": subset}
    else:
        return None
    return (ScriptCheck(items, {"some": entry}),)


def _is_plain(check: ScriptCheck, item: ResponsePart) -> bool:
    return "schema" not in check.matchers and _is_within(check.subject, item) and not check.subject.via


def _as_subset(checks: list[ScriptCheck], item: ResponsePart) -> JsonObject | None:
    members: JsonObject = {}
    for check in checks:
        name, *deeper = check.subject.path[len(item.path) :] or [None]
        if deeper or not isinstance(name, str) or name in (*members, "length") or list(check.matchers) != ["equals"]:
            return None
        members[name] = check.matchers["equals"]
    return members


def _filter(condition: ScriptCondition, item: ResponsePart) -> str:
    """It must pick the very items that the script picks, where other checks may be stricter than the script."""
    checks = [check for check in condition.holds or () if not check.is_implied]
    if not checks or not condition.is_exact or any("equals" not in check.matchers for check in checks):
        raise unsupported("a search by anything but ===")
    return " && ".join(f"@{_path_from(item, check.subject)} == {_operand(check.matchers)}" for check in checks)


def _operand(matchers: JsonObject) -> str:
    value = matchers["equals"]
    if not isinstance(value, str) or "{{" not in value:
        return to_json(value)
    if not PLACEHOLDER.fullmatch(value):
        raise unsupported("a search for a text that is joined from variables")
    if value.endswith((" | raw}}", " | number}}")):
        return with_filter(value.replace(" | raw}}", "}}"), "json")
    return f'"{value}"'


def _path_from(item: ResponsePart, part: Value) -> str:
    """Without its `$`."""
    if not isinstance(part, ResponsePart) or not _is_within(part, item) or part.view or part.via:
        raise unsupported("this callback")
    path = part.path[len(item.path) :]
    if EACH in path or "length" in path:
        raise unsupported("this callback")
    return json_path(path)[1:]
