"""How a flow's `defaults` combine with a request."""

from __future__ import annotations

from klaus.lang.template import dynamic_dict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.flow.format.shapes import Fields


def with_defaults(own: Fields, defaults: Fields) -> Fields:
    """Nulls stay, so that they also remove the defaults of a flow further out."""
    if not defaults:
        return own
    own_headers = own.get("headers", {})
    overridden = {name.lower() for name in own_headers}
    merged = {**defaults, **own}
    if "auth" in own:
        overridden.add("authorization")
    elif "authorization" in overridden:
        merged["auth"] = None
    inherited = {name: value for name, value in defaults.get("headers", {}).items() if name.lower() not in overridden}
    merged["headers"] = dynamic_dict({**inherited, **own_headers})
    return dynamic_dict(merged)
