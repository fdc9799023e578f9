"""Security schemes as a flow's credentials."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from klaus.openapi.navigation import text

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from klaus.core.values import JsonObject
    from klaus.lang.jsonschema.places import Place
    from klaus.openapi.operations import Operation


class Credentials:
    """What a request carries to say who sends it. A new one carries nothing."""

    def __init__(self) -> None:
        # Keys of the request itself, such as `auth`.
        self.keys: JsonObject = {}
        # A header of None removes one that the defaults give.
        self.fields: dict[str, dict[str, str | None]] = {"header": {}, "query": {}, "cookie": {}}
        # The process variables that it names.
        self.variables: list[str] = []
        self.notes: list[str] = []

    def as_defaults(self) -> JsonObject:
        """The part that an environment's `$defaults` can hold."""
        return {**self.keys, **({"headers": self.fields["header"]} if self.fields["header"] else {})}

    def rely_on(self, defaults: JsonObject) -> None:
        """Drops what the defaults give already, and turns off what they give beyond that."""
        for own, given in (
            (self.keys, {"auth": defaults.get("auth")}),
            (self.fields["header"], defaults.get("headers")),
        ):
            for name, value in (given or {}).items():
                if value and own.setdefault(name, None) == value:
                    del own[name]


def needs_credentials(operation: Operation) -> bool:
    return bool(operation.security) and all(alternative.value for alternative in operation.security)


def usual_credentials(operation: Operation) -> Credentials:
    """For the first way in which an operation can be called; none, where it can be called without."""
    return credentials_for(operation, operation.security[0]) if needs_credentials(operation) else Credentials()


def key_headers(operations: Iterable[Operation]) -> set[str]:
    """The headers that carry their credentials by the document's word, in lower case."""
    ways = (credentials_for(operation, way) for operation in operations for way in operation.security)
    return {name.lower() for credentials in ways for name in credentials.fields["header"]}


def credentials_for(
    operation: Operation, requirement: Place, value_of: Callable[[str], str] | None = None
) -> Credentials:
    """`value_of` is given the name of a process variable, and gives what to send in its place."""
    credentials = Credentials()

    def value(scheme_name: str, role: str) -> str:
        credentials.variables.append(variable := _variable(scheme_name, role))
        return value_of(variable) if value_of else "{{env." + variable + "}}"

    for name in requirement.value:
        if scheme := operation.api.security_scheme(name):
            _add(credentials, name, scheme, value)
        else:
            credentials.notes.append(f'the document does not define the security scheme "{name}"')
    return credentials


def _add(credentials: Credentials, name: str, scheme: Place, value: Callable[[str, str], str]) -> None:
    kind = text(scheme, "type")
    kind = text(scheme, "scheme").lower() if kind == "http" else kind
    if kind == "apiKey" and text(scheme, "in") in credentials.fields and text(scheme, "name"):
        credentials.fields[text(scheme, "in")][text(scheme, "name")] = value(name, "KEY")
    elif kind in ("basic", "digest"):
        credentials.keys["auth"] = {kind: {"username": value(name, "USERNAME"), "password": value(name, "PASSWORD")}}
    elif kind in ("bearer", "oauth2", "openIdConnect"):
        credentials.keys["auth"] = {"bearer": value(name, "TOKEN")}
    elif text(scheme, "type") == "http" and kind.isalnum():
        credentials.fields["header"]["Authorization"] = f"{text(scheme, 'scheme')} {value(name, 'TOKEN')}"
    else:
        credentials.notes.append(
            f'the security scheme "{name}" is not one that a flow can hold (for mutual TLS, set $tls)'
        )


def _variable(scheme: str, role: str) -> str:
    """The prefix keeps a document from naming a variable that holds something else, such as GITHUB_TOKEN."""
    words = [word.upper() for word in re.findall(r"[Oo][Aa]uth\d*|[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+", scheme)]
    words += [] if role in words or (role == "KEY" and "TOKEN" in words) else [role]
    return "_".join(words if words[0] == "API" else ["API", *words])
