"""The variables that a step can see."""

from __future__ import annotations

from klaus.core.errors import StepError, did_you_mean
from klaus.core.values import MISSING, to_text
from klaus.lang.built_ins import BUILT_INS, RESERVED
from klaus.lang.spelled import typed
from klaus.lang.template import Dynamic, Template
from klaus.secrets.policy import is_credential_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, Iterable, Mapping, Sequence

    from klaus.core.values import Json, JsonObject
    from klaus.engine.world import World
    from klaus.lang.template import Placeholder
    from klaus.secrets.masking import Secrets

_MOST_NAMES_LISTED = 30
_LONGEST_EXPANSION = 10_000_000


class UnresolvedError(StepError):
    """Its message lists and compares every name in scope, and is often not needed, so it is written when asked for."""

    def __init__(self, name: str, explain: Callable[[str], str]) -> None:
        super().__init__()
        self.name = name
        self._explain = explain

    def __str__(self) -> str:
        return self._explain(self.name)


class _TooLargeError(StepError):
    pass


def _check_size(value: Json, what: str) -> None:
    if len(to_text(value)) > _LONGEST_EXPANSION:
        raise _TooLargeError(f"{what} expands beyond the limit of {_LONGEST_EXPANSION} characters")


class SecretVariables(dict[str, "list[Placeholder]"]):
    """The variables that stand in a credential's place, under their whole name and under their root."""

    def __init__(self, variables: Sequence[Placeholder]) -> None:
        self.each = variables
        self.whole_names = {variable.name for variable in variables}
        for variable in variables:
            for name in {variable.root, variable.name}:
                self.setdefault(name, []).append(variable)


_NO_SECRET_VARIABLES = SecretVariables(())


class Scope:
    """Strongest first: env.X, built-ins, `with` and forEach, captures, the row and --var, the environment, `vars`."""

    __slots__ = (
        *("_captured", "_environment", "_expanding", "_flowed_back", "_given", "_is_included", "_local"),
        *("_os_variables", "_outer", "_secret_variables", "_vars", "captures", "catch_up", "row_names", "secrets"),
        "world",
    )

    def __init__(
        self, os_variables: Mapping[str, str], given: JsonObject, environment: JsonObject, secrets: Secrets
    ) -> None:
        self._os_variables = os_variables
        self._given = given
        self._environment = environment
        self._outer: Scope | None = None
        self._local: JsonObject = {}
        self._vars: JsonObject = {}
        self._is_included = False
        self._expanding: list[str] = []
        # What this scope's own steps captured last, even if a later miss has undefined the name.
        self._captured: JsonObject = {}
        self._flowed_back: JsonObject = {}
        self.secrets = secrets
        self._secret_variables = _NO_SECRET_VARIABLES
        self.captures: JsonObject = {}
        # A step that passed may not have met the gate yet. This learns its secrets, before a value is made from one.
        self.catch_up: Callable[[], None] | None = None
        self.row_names: Container[str] = ()
        # Only a run that does not meet the real world has a say in what variables hold.
        self.world: World | None = None

    def inner(self, local: JsonObject, own_vars: JsonObject, *, is_included: bool = False) -> Scope:
        """A scope with more variables. Its `vars` yield to this one's, unless it is an included flow's."""
        scope = Scope.__new__(Scope)
        for name in Scope.__slots__:
            setattr(scope, name, getattr(self, name))
        scope._outer, scope._local, scope._captured = self, {**self._local, **local}, {}
        scope._flowed_back, scope._is_included = {}, is_included
        scope._evaluate_vars(own_vars)
        for name in (*local, *own_vars):
            scope._note_secrets(self._secret_variables.get(name, ()))
        for name, value in local.items():
            scope._note_given(name, value)
        scope._note_overrides(local, own_vars)
        return scope

    def begin(self, own_vars: JsonObject, secret_variables: SecretVariables, notable: JsonObject) -> None:
        """`notable` is what `notable_variables` gives for the environment, which is the same for every row."""
        self._secret_variables = secret_variables
        if own_vars:
            self._evaluate_vars(own_vars)
        if secret_variables:
            self._note_secrets(secret_variables.each)
        for name, value in self._given.items():
            if _is_notable(name, value):
                self._note_given(name, value)
        if notable:
            for name, value in notable.items():
                self._note_given(name, value)
            self._note_overrides(self._given, notable)
        if own_vars:
            self._note_overrides(self._given, own_vars)

    def _evaluate_vars(self, own_vars: JsonObject) -> None:
        """One that needs a later capture is evaluated when it is first used."""
        self._vars = dict(own_vars)
        for name, value in own_vars.items():
            if not isinstance(value, Dynamic):
                self._note_given(name, value)
            try:
                self._from_vars(name)
            except _TooLargeError:
                return
            except StepError:
                continue

    def lookup(self, name: str) -> Json:
        if "." in name and name.startswith("env."):
            return self._os_variables.get(name[4:], MISSING)
        if name in RESERVED:
            return self._generate(name)
        if name in self.captures:
            value = self._local.get(name, self.captures[name])
            if self.world and name not in self._secret_variables.whole_names:
                self.world.note_used(value)
                return value if value is MISSING else self.world.recalled(name, value)
            return value
        if name in self._local:
            return self._local[name]
        if name in self._given:
            return self._given[name]
        if name in self._environment:
            value = self._environment[name]
            return value if isinstance(value, str) else self._expand(name, value)
        value = self._from_vars(name)
        if value is MISSING:
            return self._generate(name) if name in BUILT_INS else value
        return self.world.recalled(name, value) if self.world else value

    def _generate(self, name: str) -> Json:
        fresh = BUILT_INS[name]()
        return self.world.generated(name, fresh) if self.world else fresh

    def _from_vars(self, name: str) -> Json:
        """Each is evaluated in the scope that declares it, and so only once."""
        if self._outer and not (self._is_included and name in self._vars):
            value = self._outer._from_vars(name)
            if value is not MISSING:
                return value
        if isinstance(self._vars.get(name), Dynamic):
            self._vars[name] = self._expand(name, self._vars[name])
            self._note_given(name, self._vars[name])
        return self._vars.get(name, MISSING)

    def _expand(self, name: str, value: Dynamic) -> Json:
        if name in self._expanding:
            raise StepError(f"variables refer to each other in a cycle: {' -> '.join([*self._expanding, name])}")
        self._expanding.append(name)
        try:
            expanded = value.render(self)
        finally:
            self._expanding.pop()
        _check_size(expanded, f'variable "{name}"')
        return expanded

    def unresolved(self, name: str) -> StepError:
        if name.startswith("env."):
            advice = "set it, or put it in a .env file that --dotenv names"
            return StepError(f'OS environment variable "{name[4:]}" is not defined; {advice}')
        return UnresolvedError(name, self._why_unresolved)

    def _why_unresolved(self, name: str) -> str:
        variables = [*{**self._environment, **self._all_vars(), **self._given}]
        # The first line of a CSV file that has no header is taken for its columns, and may hold a password.
        listed = [each for each in variables if each not in self.row_names]
        groups = [("env", listed), ("captures", list(self.known_captures()))]
        available = "; ".join(f"{label}: {', '.join(names[:_MOST_NAMES_LISTED])}" for label, names in groups if names)
        advice = did_you_mean(name, [*variables, *self.known_captures(), *BUILT_INS])
        if not (advice or self._environment):
            advice = "; give it with --var, in a data row, or in an environment that `env:` or --env names"
        return f'template variable "{name}" could not be resolved (available: {available or "none"}){advice}'

    def _all_vars(self) -> JsonObject:
        return {**(self._outer._all_vars() if self._outer else {}), **self._vars}

    def known_captures(self) -> JsonObject:
        return {name: value for name, value in {**self.captures, **self._local}.items() if value is not MISSING}

    def captured(self, name: str) -> Json:
        """For `captures.NAME` in a condition."""
        if not self.has_captured(name):
            raise UnresolvedError(name, self._why_not_captured)
        return self.lookup(name)

    def _why_not_captured(self, name: str) -> str:
        known = ", ".join([*self.known_captures()][:_MOST_NAMES_LISTED]) or "none"
        return f'unknown capture "{name}" in condition (available captures: {known})'

    def has_captured(self, name: str) -> bool:
        return self._local.get(name, self.captures.get(name, MISSING)) is not MISSING

    def capture(self, name: str, value: Json, is_secret: bool = False) -> None:
        self._define(name, value)
        if is_secret:
            self.hide(value)
        if name in self._secret_variables:
            self._note_secrets(self._secret_variables[name])
        if _is_notable(name, value):
            self.secrets.note_variable(name, typed(value))

    def gather(self, name: str, added: list[Json], whole: list[Json]) -> None:
        """Captures a list that grows turn by turn. Only what is new in it is searched for secrets."""
        self.capture(name, added)
        self._define(name, whole)

    def _define(self, name: str, value: Json) -> None:
        self.captures[name] = value
        if self._outer is None:
            self._captured[name] = value
            self._local.pop(name, None)
            return
        is_own = True
        for scope in self._chain():
            (scope._captured if is_own else scope._flowed_back)[name] = value
            scope._local.pop(name, None)
            is_own = is_own and not scope._is_included

    def _chain(self) -> list[Scope]:
        return [self, *self._outer._chain()] if self._outer else [self]

    def checkpoint(self, names: Sequence[str]) -> Callable[[], None]:
        """Gives the function that makes these names mean again what they mean now."""
        sources = (self.captures, *(scope._local for scope in self._chain()))
        saved = [(source, {name: source[name] for name in names if name in source}) for source in sources]

        def restore() -> None:
            for source, before in saved:
                for name in names:
                    source.pop(name, None)
                source.update(before)

        return restore

    def pin_for_cleanup(self, declared: Iterable[str]) -> None:
        """Clean-up must remove what these steps made, and never something else that goes by the same name.

        So later captures go unseen, and one that the steps declare but never made is undefined. Credentials name no
        resource, so they are exempt.
        """
        never_made = set(declared).difference(self._secret_variables.whole_names)
        self._local = {**dict.fromkeys(never_made, MISSING), **self._local, **self._flowed_back, **self._captured}
        if self._is_included:
            self.captures = dict(self.captures)

    def renew_credentials(self, latest: Scope) -> None:
        names = latest.captures.keys() & self._secret_variables.whole_names
        self.captures.update({name: latest.captures[name] for name in names})

    def _note_secrets(self, variables: Iterable[Placeholder]) -> None:
        for variable in variables:
            try:
                value = MISSING if variable.name in BUILT_INS else variable.find(self)
            except StepError:
                continue
            self.hide(value, given=variable.root not in self.captures)

    def _note_given(self, name: str, value: Json) -> None:
        """For a variable that the user gave. One with a template is only looked up if its name asks for that."""
        if isinstance(value, Dynamic):
            try:
                value = self.lookup(name) if is_credential_name(name) else MISSING
            except StepError:
                return
        if value is not MISSING:
            self.secrets.note_variable(name, typed(value), given=True)

    def _note_overrides(self, given: JsonObject, declared: JsonObject) -> None:
        """A value that takes the place of one from the process environment is as secret as that one."""
        for name in given.keys() & declared.keys():
            if _reads_process(declared[name]):
                self.secrets.note_variable(name, typed(given[name]), given=True, is_secret=True)

    def is_secret(self, name: str) -> bool:
        """Whether the variable, or a member of it, stands in a credential's place."""
        return name in self._secret_variables

    def is_written(self, name: str) -> bool:
        """Whether the variable is plain data from --var, the row or the environment."""
        if name in self._local or name in self.captures:
            return False
        return name in self._given or not isinstance(self._environment.get(name, Dynamic()), Dynamic)

    def hide(self, value: Json, *, given: bool = False) -> None:
        self.secrets.add_value(typed(value), given=given)

    def note_derived(self, source: Json, derived: Json) -> None:
        if derived is not source:
            _check_size(derived, "a filtered value")
        if self.catch_up:
            self.catch_up()
        self.secrets.note_derived(source, derived)


def notable_variables(variables: JsonObject) -> JsonObject:
    return {name: value for name, value in variables.items() if _is_notable(name, value)}


def _is_notable(name: str, value: Json) -> bool:
    """Whether it may hold a secret. Most variables are plain text under a plain name."""
    return type(value) is not str or is_credential_name(name)


def _reads_process(declared: Json) -> bool:
    if not isinstance(declared, Template) or "://" in declared.source:
        return False
    return any(placeholder.name.startswith("env.") for placeholder in declared.placeholders)
