"""The variables that a step can see."""

from __future__ import annotations

import time

from klaus.clock import iso_time, new_uuid
from klaus.errors import StepError, did_you_mean
from klaus.lang.template import Dynamic, typed
from klaus.values import MISSING, to_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence

    from klaus.lang.template import Placeholder
    from klaus.masking import Secrets
    from klaus.values import Json, JsonObject
    from klaus.wire import Tape

BUILT_INS: dict[str, Callable[[], Json]] = {
    "newUuid": new_uuid,
    "newDate": lambda: iso_time(time.time()),
    "newTimestamp": lambda: int(time.time() * 1000),
}
_MOST_NAMES_LISTED = 30
_LONGEST_EXPANSION = 10_000_000


class UnresolvedError(StepError):
    def __init__(self, message: str, name: str) -> None:
        super().__init__(message)
        self.name = name


class Scope:
    """Strongest first: env.X, built-ins, `with` and forEach, captures, the row and --var, the environment, `vars`."""

    def __init__(
        self, os_variables: Mapping[str, str], given: JsonObject, environment: JsonObject, secrets: Secrets
    ) -> None:
        self._os_variables = os_variables
        self._given = given
        self._environment = environment
        self._local: JsonObject = {}
        self._vars: JsonObject = {}
        self._expanding: list[str] = []
        self.secrets = secrets
        self.secret_variables: Sequence[Placeholder] = ()
        self.captures: JsonObject = {}
        self.tape: Tape | None = None

    def inner(self, local: JsonObject, own_vars: JsonObject, fallback_vars: JsonObject) -> Scope:
        """A scope with more variables. Captures are shared with this one."""
        scope = Scope.__new__(Scope)
        scope.__dict__.update(self.__dict__)
        scope._local = {**self._local, **local}
        scope._vars = {**fallback_vars, **self._vars}
        scope.begin(own_vars)
        return scope

    def begin(self, own_vars: JsonObject) -> None:
        """Evaluates `vars`. One that needs a later capture is evaluated when it is first used."""
        self._vars.update(own_vars)
        for name in self._vars:
            try:
                self._from_vars(name)
            except StepError:
                continue
        self._note_secrets(self.secret_variables)

    def lookup(self, name: str) -> Json:
        if name[:4] == "env.":
            return self._os_variables.get(name[4:], MISSING)
        if name in BUILT_INS:
            return self.tape.generated(name, BUILT_INS[name]()) if self.tape else BUILT_INS[name]()
        for source in (self._local, self.captures, self._given):
            if name in source:
                return source[name]
        if name in self._environment:
            value = self._environment[name]
            return value if isinstance(value, str) else self._expand(name, value)
        return self._from_vars(name) if name in self._vars else MISSING

    def _from_vars(self, name: str) -> Json:
        if isinstance(self._vars[name], Dynamic):
            self._vars[name] = self._expand(name, self._vars[name])
        return self._vars[name]

    def _expand(self, name: str, value: Dynamic) -> Json:
        if name in self._expanding:
            raise StepError(f"variables refer to each other in a cycle: {' -> '.join([*self._expanding, name])}")
        self._expanding.append(name)
        try:
            expanded = value.render(self)
        finally:
            self._expanding.pop()
        if isinstance(expanded, str) and len(expanded) > _LONGEST_EXPANSION:
            raise StepError(f'variable "{name}" expands beyond the limit of {_LONGEST_EXPANSION} characters')
        return expanded

    def unresolved(self, name: str) -> StepError:
        if name.startswith("env."):
            return StepError(f'OS environment variable "{name[4:]}" is not defined')
        variables = [*{**self._environment, **self._vars, **self._given, **self._local}]
        groups = [("env", variables), ("captures", list(self.captures))]
        available = "; ".join(f"{label}: {', '.join(names[:_MOST_NAMES_LISTED])}" for label, names in groups if names)
        advice = did_you_mean(name, [*variables, *self.captures, *BUILT_INS])
        if not (advice or self._environment):
            advice = "; no environment is in use: name one with `env:` in the flow, or with --env"
        message = f'template variable "{name}" could not be resolved (available: {available or "none"}){advice}'
        return UnresolvedError(message, name)

    def capture(self, name: str, value: Json, *, is_secret: bool = False) -> None:
        self.captures[name] = value
        self._local.pop(name, None)
        if is_secret:
            self.hide(value)
        if self.secret_variables:
            self._note_secrets([each for each in self.secret_variables if name in (each.root, each.name)])

    def _note_secrets(self, variables: Iterable[Placeholder]) -> None:
        for variable in variables:
            try:
                value = MISSING if variable.name in BUILT_INS else variable.find(self)
            except StepError:
                continue
            self.hide(value, given=variable.root not in self.captures)

    def hide(self, value: Json, *, given: bool = False) -> None:
        plain = typed(value)
        if isinstance(plain, (dict, list)):
            for item in plain.values() if isinstance(plain, dict) else plain:
                self.hide(item, given=given)
        elif not (plain is MISSING or plain is None or isinstance(plain, bool)):
            self.secrets.add(to_text(value).removeprefix("Bearer ").removeprefix("Basic "), given=given)

    def note_derived(self, source: Json, derived: Json) -> None:
        # What `json` gives is masked piece by piece as it stands, and stays readable.
        is_opaque = isinstance(derived, str) and not derived.startswith(("{", "[", '"'))
        if is_opaque and derived != source and self.secrets.occur_in(to_text(source)):
            self.secrets.add(derived, given=True)
