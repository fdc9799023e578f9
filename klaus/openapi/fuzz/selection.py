"""Which operations are fuzzed, which may only help, and which are never called."""

from __future__ import annotations

from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, NamedTuple

from klaus.core.errors import UsageError, did_you_mean
from klaus.lang.jsonschema.places import SchemaError
from klaus.openapi.request_blocks import own_prefix
from klaus.openapi.resources.inputs import InputMaker
from klaus.openapi.resources.map import ResourceMap
from klaus.openapi.resources.risks import risk_of

if TYPE_CHECKING:
    from collections.abc import Sequence

    from klaus.openapi.document import Api
    from klaus.openapi.operations import Operation


class OperationPatterns(NamedTuple):
    """The user's patterns. Each is for an operation's id, its path, its method and path, its method, or a tag."""

    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    also: Sequence[str] = ()
    read_only: bool = False


class OperationSelection:
    """Raises UsageError for a pattern that matches nothing: a mistyped --exclude would protect nothing."""

    def __init__(self, api: Api, choice: OperationPatterns) -> None:
        included = _matching(api, choice.include, "--include") if choice.include else set(api.operations)
        excluded = _matching(api, choice.exclude, "--exclude")
        # To name one operation is to ask for it. A pattern that happens to take it in is not.
        self.asked = _matching(api, choice.also, "--also") | {
            each for each in included if set(_names(each)[:2]) & set(choice.include)
        }
        allowed = [each for each in api.operations if each not in excluded and (each.is_safe or not choice.read_only)]
        survey = ResourceMap(api, allowed)
        inputs = InputMaker(survey, {}, "")
        reasons = {each: f"the document is at fault: {error.reason}" for each, error in survey.broken.items()}
        for operation in survey.operations:
            if own_prefix(operation) is None:
                reasons[operation] = "the document serves it from another server"
            elif operation not in self.asked and (risk := risk_of(operation, survey, inputs)):
                reasons[operation] = f"{risk}; --also asks for it"
        # Those that may be called. One that is not a target is only used to make, read and remove records.
        self.usable = [each for each in allowed if each not in reasons]
        self.targets = dict.fromkeys(each for each in self.usable if each in included or each in self.asked)
        self.left_out = {each: reason for each, reason in reasons.items() if each in included}


def _matching(api: Api, patterns: Sequence[str], flag: str) -> set[Operation]:
    matched: set[Operation] = set()
    names = {operation: _names(operation) for operation in api.operations} if patterns else {}
    for pattern in patterns:
        found = {each for each, own in names.items() if any(fnmatchcase(name.lower(), pattern.lower()) for name in own)}
        if not found:
            hint = did_you_mean(pattern, [name for own in names.values() for name in own])
            raise UsageError(f'{flag} "{pattern}" matches no operation{hint}')
        matched |= found
    return matched


def _names(operation: Operation) -> list[str]:
    try:
        return [str(operation), operation.id, operation.path, operation.method, *operation.tags]
    except SchemaError:
        return [str(operation), "", operation.path, operation.method]
