"""Who asks: the kinds of credential that a request carries, and where each came from. Never their values.

A caller maps each place, such as "bearer" or "cookie sid", to its sources, such as "env.ADMIN_TOKEN".
"""

from __future__ import annotations

from functools import lru_cache

from klaus.secrets import policy
from klaus.secrets.locator import find_places
from klaus.secrets.masking import SHORTEST_SECRET
from klaus.store.cassette.fingerprints import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterator, Mapping

    from klaus.core.wire import Request
    from klaus.secrets.masking import Secrets
    from klaus.store.cassette.protocol import StepNotes

    Caller = dict[str, list[str]]

# Whether the URL or the body has such a field is for their own comparison to say, and a user's name may be unknown.
_FIELD = "field "
_IDENTIFYING = ("username", "clientId", "scope")


class Callers:
    """For one run of a flow."""

    def __init__(self, flow: str, secrets: Secrets) -> None:
        self._flow = flow
        self._secrets = secrets
        self._process_variables: dict[str, list[str]] = {}
        for name, value in secrets.by_name.items():
            if name.startswith("env."):
                self._process_variables.setdefault(value, []).append(name)

    def of(self, request: Request, body: str, step: StepNotes, *, is_replay: bool) -> Caller:
        """A recording keeps the most telling source of each credential. A replay offers all that fit."""
        caller: Caller = {}
        # A token is fetched once for all flows. The request that then uses it names the client.
        if request.is_for_token:
            return caller
        for place, value in self._credentials(request, body, step):
            process, received, named = self._sources(value, step)
            sources = process + received + named if is_replay else process or received or named
            if not sources:
                sources = [" ".join([f"{self._flow}#{step.name}", *sorted(set(step.secret_variables))])]
            caller[place] = sorted({*caller.get(place, ()), *sources})
        fields = request.auth[1] if request.auth else {}
        for name in fields.keys() & _IDENTIFYING if fields else ():
            value = str(fields[name])
            variables = [variable for variable, text in step.variables if text == value]
            if is_replay:
                caller[_FIELD + name] = [*variables, digest(value)]
            elif self._secrets.mask(value) == value:
                caller[_FIELD + name] = [digest(value)]
            # With admin:admin, there is no telling which of the two a variable gave.
            elif variables and value != fields.get("password"):
                caller[_FIELD + name] = variables
        return dict(sorted(caller.items())) if len(caller) > 1 else caller

    def _credentials(self, request: Request, body: str, step: StepNotes) -> Iterator[tuple[str, str]]:
        """It goes by names, since the dummy values of a replay need not look like credentials."""
        if request.auth:
            kind, fields = request.auth
            values = [value for name, value in fields.items() if policy.is_credential_name(name)]
            yield from ((kind.lower(), str(value)) for value in values or [""])
        for name, value in request.headers.items():
            lower = name.lower()
            if lower == "cookie":
                for start, end, cookie in policy.secret_parts(name, value):
                    is_known = value[start:end] in self._secrets.names
                    if is_known or policy.is_session_cookie(cookie.removeprefix(policy.COOKIE_PREFIX)):
                        yield cookie, value[start:end]
            elif request.auth and (lower == "authorization" or lower.startswith("x-amz-")):
                continue
            elif policy.is_credential_name(name) or policy.hints_at_credential(name) or step.is_secret(value):
                yield from _in_header(name, value)
        for _, _, value, name in find_places(f"{request.url}\n{body}"):
            yield _FIELD + name, value

    def _sources(self, value: str, step: StepNotes) -> tuple[list[str], list[str], list[str]]:
        """The most telling first: a process variable, the step that received it, a variable of the flow."""
        may_be_inside = len(value) >= SHORTEST_SECRET
        names = [
            f"{{{{{name}}}}}" for name, text in step.variables if text == value or (may_be_inside and value in text)
        ]
        received = []
        if origin := self._secrets.origins.get(value):
            file, step_name = origin
            # A needed flow may be edited and recorded again without this one, so its steps go unnamed.
            received = [f"{file} {name}" for name in names] or [file]
            if file == self._flow:
                received = [f"{file}#{step_name}"]
        return self._process_variables.get(value, []), received, [f"{self._flow} {name}" for name in names]


@lru_cache(maxsize=256)
def _in_header(name: str, value: str) -> list[tuple[str, str]]:
    return [(header_place(name, value), value[start:end]) for start, end, _ in policy.secret_parts(name, value)]


def header_place(name: str, value: str) -> str:
    """An Authorization header goes by its scheme, as `auth` does."""
    scheme, _, rest = value.partition(" ")
    if name.lower() == "authorization" and rest and len(scheme) <= 20:
        return scheme.lower()
    return f"header {name.lower()}"


def is_same_caller(recorded: Mapping[str, list[str]], now: Caller, may_have_expired: Container[str] = ()) -> bool:
    """A replay does not wait, so it may still hold a cookie that had expired in the recording."""
    for place in recorded.keys() | now.keys():
        if place in recorded and place in now:
            if set(recorded[place]).isdisjoint(now[place]):
                return False
        elif not place.startswith(_FIELD) and (place in recorded or place not in may_have_expired):
            return False
    return True


def describe_caller(caller: Mapping[str, list[str]]) -> str:
    places = [
        f"{place.removeprefix(_FIELD)} from {sources[0]}"
        for place, sources in caller.items()
        if sources and place.removeprefix(_FIELD) not in _IDENTIFYING
    ]
    return ", ".join(places) or "no credentials"
