"""Security schemes as a flow's credentials."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from klaus.openapi.navigation import text

if TYPE_CHECKING:
    from klaus.core.values import JsonObject
    from klaus.lang.jsonschema.places import Place
    from klaus.openapi.operations import Operation


class Credentials:
    """For the first way in which an operation can be called; for none, where it can be called without."""

    def __init__(self, operation: Operation) -> None:
        self.auth: JsonObject = {}
        self.fields: dict[str, dict[str, str]] = {"header": {}, "query": {}, "cookie": {}}
        self.variables: list[str] = []
        self.notes: list[str] = []
        if operation.security and all(alternative.value for alternative in operation.security):
            for name in operation.security[0].value:
                if scheme := operation.api.security_scheme(name):
                    self._add(name, scheme)
                else:
                    self.notes.append(f'the document does not define the security scheme "{name}"')

    def _add(self, name: str, scheme: Place) -> None:
        kind = text(scheme, "type")
        kind = text(scheme, "scheme").lower() if kind == "http" else kind
        if kind == "apiKey" and text(scheme, "in") in self.fields and text(scheme, "name"):
            self.fields[text(scheme, "in")][text(scheme, "name")] = self._variable(name, "KEY")
        elif kind in ("basic", "digest"):
            login = {"username": self._variable(name, "USERNAME"), "password": self._variable(name, "PASSWORD")}
            self.auth = {kind: login}
        elif kind in ("bearer", "oauth2", "openIdConnect"):
            self.auth = {"bearer": self._variable(name, "TOKEN")}
        elif text(scheme, "type") == "http" and kind.isalnum():
            self.fields["header"]["Authorization"] = f"{text(scheme, 'scheme')} {self._variable(name, 'TOKEN')}"
        else:
            self.notes.append(
                f'the security scheme "{name}" is not one that a flow can hold (for mutual TLS, set $tls)'
            )

    def _variable(self, scheme: str, role: str) -> str:
        """The prefix keeps a document from naming a variable that holds something else, such as GITHUB_TOKEN."""
        words = [word.upper() for word in re.findall(r"[Oo][Aa]uth\d*|[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+", scheme)]
        words += [] if role in words or (role == "KEY" and "TOKEN" in words) else [role]
        self.variables.append("_".join(words if words[0] == "API" else ["API", *words]))
        return "{{env." + self.variables[-1] + "}}"
