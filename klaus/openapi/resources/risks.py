"""The operations that would change what klaus has not made, whatever their inputs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from klaus.openapi.resources.calls import Need, leaves
from klaus.openapi.resources.names import has_word, plain
from klaus.openapi.resources.resource import shape_of

if TYPE_CHECKING:
    from klaus.openapi.operations import Operation
    from klaus.openapi.resources.calls import Trail
    from klaus.openapi.resources.inputs import InputMaker
    from klaus.openapi.resources.map import ResourceMap

_ENDS_A_SESSION = ("logout", "signout", "logoff", "revoke", "shutdown", "restart", "reboot", "flush", "purge", "wipe")
# In a path with no id, each of these means all records, or the user's own account.
_CHANGES_WHAT_IS_THERE = (
    *("reset", "clear", "delete", "remove", "destroy", "drop", "truncate", "prune", "cleanup", "restore", "stop"),
    *("password", "rotate", "regenerate", "deactivate", "disable", "avatar", "setting", "config", "all", "batch"),
)


def risk_of(operation: Operation, resources: ResourceMap, inputs: InputMaker) -> str:
    """Why it is not called unless the user asks; empty if there is no reason."""
    last = plain((shape_of(operation) or ("",))[-1])
    if operation.path_parameters:
        return ""
    if last in _ENDS_A_SESSION:
        return "it may end the session or stop the server"
    if operation.is_safe or target_trail(operation, resources, inputs):
        return ""
    if operation.method == "DELETE":
        return "it deletes without an id"
    if operation.method != "POST":
        return "it has no id, so it changes what klaus has not made"
    if has_word((shape_of(operation) or ("",))[-1], *_CHANGES_WHAT_IS_THERE, *_ENDS_A_SESSION):
        return "its name says that it changes what klaus has not made"
    return ""


def target_trail(operation: Operation, resources: ResourceMap, inputs: InputMaker) -> Trail | None:
    """Where a write such as PUT /pet names its record, if that is outside the path."""
    resource = resources.collected_at(operation) if operation.method != "POST" and not operation.is_safe else None
    needs = (each for each in leaves(inputs.smallest(operation)) if isinstance(each[1], Need))
    return next((trail for trail, need in needs if need.resource is resource), None)
