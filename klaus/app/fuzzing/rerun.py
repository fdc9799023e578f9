"""Carries a fuzzing run's variables and headers over to the flows that it writes, without their secrets."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

from klaus.lang.template import literal
from klaus.report.escape import visible
from klaus.secrets.policy import holds_credential, looks_random

if TYPE_CHECKING:
    from collections.abc import Mapping

    from klaus.app.fuzzing.options import FuzzOptions
    from klaus.app.fuzzing.users import User

_LEFT_OUT = "..."


class Rerun:
    """`variables` and `headers` go into each flow. What a flow cannot hold is left to `command`."""

    def __init__(self, user: User, options: FuzzOptions, variables: Mapping[str, str]) -> None:
        self._user = user
        self.variables: dict[str, str] = {}
        self.headers: dict[str, str] = {}
        self._flags = list(map(user.mask, options.repeated_flags))
        # A needed flow sees nothing of what its dependant sets.
        has_login = bool(options.logins)
        for name, value in variables.items():
            is_secret = holds_credential(name, value) or user.mask(value) != value
            if written := self._from_process(value) if is_secret else literal(value):
                self.variables[name] = written
            if not written or has_login or name in user.environment.variables:
                self._flags += ["--var", f"{name}={_LEFT_OUT if is_secret else value}"]
        for name, value in user.wiring.options.headers.items():
            is_secret = self._spells_out_a_secret(name, value)
            if written := self._from_process(value) if is_secret else value:
                self.headers[name] = written
            if (is_secret and not written) or (has_login and "{{" not in value):
                self._flags += ["-H", f"{name}: {_LEFT_OUT if is_secret else value}"]

    @property
    def needs_options(self) -> bool:
        return bool(self._flags)

    def command(self, path: str) -> str:
        return visible(shlex.join(["klaus", "run", path, *self._flags]))

    def _spells_out_a_secret(self, name: str, value: str) -> bool:
        """In doubt a header is left out, as the flows are likely to be committed."""
        if self._user.mask(value) != value:
            return True
        spelt_out = [piece.rpartition("}}")[2] for piece in value.split("{{")]
        if any(looks_random(word) for piece in spelt_out for word in piece.replace(";", " ").split()):
            return True
        return len(spelt_out) == 1 and holds_credential(name, value)

    def _from_process(self, value: str) -> str:
        """A template for a secret that the shell has filled in, as in "Bearer $TOKEN". Empty if it has not."""
        scheme, space, secret = value.rpartition(" ")
        names = [name for name, own in self._user.settings.os_variables.items() if own == secret != ""]
        is_plain = scheme == "" or scheme.isalpha()
        return scheme + space + "{{env." + min(names) + "}}" if names and is_plain else ""
