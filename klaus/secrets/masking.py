"""Knows a flow's secrets and takes them out of text."""

from __future__ import annotations

from functools import lru_cache
from itertools import repeat

from klaus.core.values import is_number, parse_json, scalars_in, to_json, to_text
from klaus.secrets import policy
from klaus.secrets.locator import find_places
from klaus.secrets.policy import SHORTEST_TO_FOLLOW, is_credential_name, secret_parts
from klaus.secrets.search import SecretSearch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, MutableSequence, Sequence

    from klaus.core.values import Json
    from klaus.core.wire import Request
    from klaus.secrets.readers import Place
    from klaus.secrets.search import Found

    # Gives the text that takes the place of a secret in some form.
    Cover = Callable[[str, str], str]

MASK = "***"
SHORTEST_SECRET = 4
_NUMBER_CHARACTERS = "0123456789.eE+-"
# What a Cover is told about a number, which stays valid JSON in quotes.
IN_NUMBER = "number"
# Most rows share this, and nothing adds to it.
_NONE: set[str] = set()


def _stars(secret: str, form: str) -> str:
    return MASK


@lru_cache(maxsize=256)
def without_secret_parts(name: str, value: str) -> tuple[str, list[tuple[str, str]]]:
    """The value of a credential, masked, and the name and text of each part that was taken out."""
    parts = secret_parts(name, value)
    masked = covered(value, [(start, end, "", "raw") for start, end, _ in parts])
    return masked, [(part_name, value[start:end]) for start, end, part_name in parts]


class Secrets:
    __slots__ = (
        *("_is_shared", "_numbered", "_owner", "_search", "_unnumbered", "by_name", "collected", "decoded"),
        *("in_place_only", "names", "origins", "sent_by_dependants", "step"),
    )

    # A secret has a name if a replay of the flow will know it too: it was given, not received.
    names: dict[str, str | None]
    by_name: dict[str, str]
    # While a tape runs: the flow and step in which each secret was received.
    origins: dict[str, tuple[str, str]]
    _search: SecretSearch
    # Those named after their variable. Each still takes a number when it is met in a credential's place.
    _unnumbered: set[str]
    # JWTs whose claims the flow has read.
    decoded: set[str]
    # When it is set, it gets each secret of every flow that inherits it, for text that belongs to no one flow.
    collected: MutableSequence[str] | None

    def __init__(self, owner: str = "", inherited: Secrets | None = None) -> None:
        """`owner` keeps the names of one flow's secrets apart from those of the flows that it needs."""
        self._owner = owner
        self._numbered = 0
        # Values that are masked in their place only, each with its name. The gate empties this after each step.
        self.in_place_only: dict[str, str] = {}
        self._unnumbered = self.decoded = _NONE
        # While a tape runs: the flow and step under way.
        self.step: tuple[str, str] | None = None
        # Gives the captures that other flows send as credentials. Its first call is slow.
        self.sent_by_dependants: Callable[[], Container[str]] = tuple
        if inherited:
            self.collected = inherited.collected
            self._share(inherited)
        else:
            self.names, self.by_name, self.origins, self._search = {}, {}, {}, SecretSearch()
            self.collected, self._is_shared = None, False

    def copy(self) -> Secrets:
        """Masking learns from what it reads, and the copy keeps that to itself."""
        return Secrets(self._owner, self)

    def inherit(self, other: Secrets) -> None:
        if other.collected is not None:
            self.collected = other.collected
        if self.names.keys() <= other.names.keys() and self.by_name.keys() <= other.by_name.keys() and not self.origins:
            self._share(other)
            return
        self._unshare()
        self._search.update(other._search)
        self.names.update(other.names)
        self.by_name.update(other.by_name)
        self.origins.update(other.origins)

    def _share(self, other: Secrets) -> None:
        """Most rows learn no secret of their own, so they share what they inherit until either side does."""
        self._is_shared = other._is_shared = True
        self.names = other.names
        self.by_name = other.by_name
        self.origins = other.origins
        self._search = other._search

    def _unshare(self) -> None:
        if self._is_shared:
            search = SecretSearch()
            search.update(self._search)
            self.names, self.by_name, self.origins = self.names.copy(), self.by_name.copy(), self.origins.copy()
            self._search, self._is_shared = search, False

    def add(self, secret: str, *, name: str | None = None, given: bool = False) -> None:
        is_new = secret not in self.names and len(secret) >= SHORTEST_SECRET and bool(secret.strip("* "))
        if not (name or is_new or (given and secret in self._unnumbered)):
            return
        self._unshare()
        if name:
            self.by_name[name] = secret
        if given and (is_new or secret in self._unnumbered):
            self._unnumbered.discard(secret)
            self._numbered += 1
            name = f"{self._owner}#{self._numbered}"
            self.by_name[name] = secret
        if not is_new:
            return
        self.names[secret] = name
        self._search.add(secret, is_given=bool(name))
        if self.collected is not None:
            self.collected.append(secret)
        if self.step and not name:
            self.origins[secret] = self.step
        # A value read from a file often ends in a line break that does not travel with it.
        if secret != secret.strip():
            self.add(secret.strip(), name=name and f"{name} trimmed")
        if secret.startswith(("{", "[")):
            # Sent as JSON, it comes back in pieces.
            for number, part in enumerate(_long_strings(secret)):
                self.add(part, name=name and f"{name}[{number}]")

    def add_value(self, value: Json, *, given: bool = False) -> None:
        """Every string and number in it."""
        for item in scalars_in(value) if isinstance(value, (dict, list)) else (value,):
            if isinstance(item, str) or is_number(item):
                self.add(_without_scheme(item), given=given)

    def note_variable(self, name: str, value: Json, *, given: bool = False, is_secret: bool = False) -> None:
        """A variable with a credential's name is secret, and so is a member of one with such a name."""
        if isinstance(value, dict):
            for key, item in value.items():
                self.note_variable(f"{name}.{key}", item, given=given, is_secret=is_secret)
        elif isinstance(value, list):
            for index, item in enumerate(value):
                self.note_variable(f"{index}.{name}", item, given=given, is_secret=is_secret)
        elif (is_secret or is_credential_name(name)) and (isinstance(value, str) or is_number(value)):
            secret = _without_scheme(value)
            if secret in self.names or not (is_secret or policy.holds_credential(name, secret)):
                return
            if given:
                self._unnumbered = self._unnumbered or set()
                self._unnumbered.add(secret)
                name = f"{self._owner}:{name}"
                # The variable of a forEach or a `with` has one value after another.
                name += f" {len(self._unnumbered) + self._numbered}" if name in self.by_name else ""
            self.add(secret, name=name if given else None)

    def note_derived(self, source: Json, derived: Json) -> None:
        """What a filter makes of a secret is secret too."""
        if not self.names or derived == source:
            return
        text = to_text(source)
        found = self._search.find(text)
        if found and isinstance(derived, dict) and text.count(".") == 2 and "eyJ" in text[:12]:
            # The claims of a JWT open nothing without its signature.
            self.decoded = self.decoded or set()
            self.decoded.update(secret for _, _, secret, _ in found)
        elif found:
            for each in scalars_in(derived):
                if isinstance(each, str) or is_number(each):
                    self._note_made_from(text, found, to_text(each))

    def _note_made_from(self, source: str, found: list[Found], derived: str) -> None:
        start = source.find(derived)
        if start >= 0:
            # Of a piece, only what overlaps a secret is secret.
            for begin, end, _, _ in found:
                self.add(source[max(begin, start) : min(end, start + len(derived))], given=True)
            return
        # As what `json` gives of a larger value: it is masked piece by piece as it stands, and stays readable.
        is_json = derived.startswith(("{", "[", '"'))
        if not (is_json and self.occur_in(derived)):
            self.add(_without_scheme(derived), given=True)

    def is_secret_capture(self, value: Json, names: Sequence[str], request: Request, *, is_part: bool = False) -> bool:
        """A credential is secret whether or not a flow of this run goes on to send it.

        `names` are the variable's and then its source's. With `is_part`, the value was cut out of a longer one.
        """
        if not isinstance(value, str):
            return False
        if len(value) < SHORTEST_TO_FOLLOW:
            # It is masked in its place only, and the capture takes it out of there.
            return not is_part and any(map(policy.holds_credential, names, repeat(value)))
        # The response's own secrets are not known yet, so the names must tell.
        if is_part and (any(map(is_credential_name, names)) or self._search.is_part_of_recent(value)):
            return True
        if not policy.may_be_issued(names, value):
            return False
        body = request.body.decode(errors="replace") if isinstance(request.body, bytes) else ""
        path = request.url.partition("?")[0].partition("://")[2].partition("/")[2]
        if policy.is_from_login(path, value) or (policy.looks_random(value) and find_places(body)):
            return True
        # What is secret by its name needs no look at other flows.
        return not is_credential_name(names[0]) and names[0] in self.sent_by_dependants()

    def follow(self, value: str, *, name: str = "", given: bool = False) -> None:
        """Takes note of a value that stood in a credential's place."""
        if policy.is_worth_following(name, value):
            self.add(value, given=given)
        else:
            self.in_place_only[value] = name

    def learn(self, text: str, *, given: bool = False) -> list[Place]:
        places = find_places(text)
        for _, _, value, name in places:
            if given or value not in self.names:
                self.follow(value, name=name, given=given)
        return places

    def occur_in(self, text: str) -> bool:
        return bool(self._search.find(text))

    def mask(self, text: str, cover: Cover = _stars, *, header: str = "") -> str:
        """`header` is the name of the header whose value the text is."""
        places = self.learn(text)
        if header and policy.holds_credential(header, text):
            places += [(start, end, "", name) for start, end, name in secret_parts(header, text)]
        return covered(text, self.find(text, places), cover)

    def follow_parts(self, parts: Sequence[tuple[str, str]]) -> None:
        """Those that `without_secret_parts` took out."""
        for name, part in parts:
            if part not in self.names:
                self.follow(part, name=name)

    def follow_headers(self, headers: dict[str, str]) -> None:
        for name in filter(is_credential_name, headers):
            self.follow_parts(without_secret_parts(name, headers[name])[1])

    def knows_header(self, name: str, value: str) -> bool:
        """Whether it is a credential from which there is nothing more to learn."""
        parts = without_secret_parts(name, value)[1] if is_credential_name(name) else None
        return parts is not None and all(part in self.names and part not in self._unnumbered for _, part in parts)

    def mask_bytes(self, data: bytes) -> bytes:
        return self.mask(data.decode("utf-8", "surrogateescape")).encode("utf-8", "surrogateescape")

    def mask_json(
        self, text: str, cover: Cover = _stars, own_keys: Container[str] = (), places: list[Place] | None = None
    ) -> str:
        """Masks JSON text so that it stays JSON. `places` is what `learn` gave for it, if it has been called."""
        found = self.find(text, self.learn(text) if places is None else places)
        return covered(text, _within_values(text, found, own_keys), cover) if found else text

    def mask_value(self, value: Json) -> Json:
        text = to_json(value)
        masked = self.mask_json(text)
        return value if masked == text else parse_json(masked, trusted=True)

    def find(self, text: str, places: list[Place]) -> list[Found]:
        """The known secrets in the text, and what stands in these places, in order."""
        found = self._search.find(text) if self.names else []
        if places:
            known = {(start, end) for start, end, _, _ in found}
            found += [(start, end, text[start:end], "raw") for start, end, _, _ in places if (start, end) not in known]
        if len(found) > 1:
            found.sort(key=lambda span: (span[0], -span[1]))
        return found


def _without_scheme(value: Json) -> str:
    return to_text(value).removeprefix("Bearer ").removeprefix("Basic ")


def _long_strings(text: str) -> list[str]:
    try:
        return [
            each for each in scalars_in(parse_json(text)) if isinstance(each, str) and len(each) >= SHORTEST_TO_FOLLOW
        ]
    except ValueError:
        return []


def covered(text: str, found: list[Found], cover: Cover = _stars) -> str:
    pieces: list[str] = []
    done = 0
    for start, end, secret, form in found:
        if end > done:
            replacement = cover(secret, form)
            pieces += (text[done:start], f'"{MASK}"' if form == IN_NUMBER and replacement == MASK else replacement)
            done = end
    if not pieces:
        return text
    pieces.append(text[done:])
    return "".join(pieces)


def _within_values(text: str, found: list[Found], own_keys: Container[str]) -> list[Found]:
    """Drops matches that only JSON's own syntax made, and widens those in a number to all of it."""
    # With escaped backslashes and quotes blanked out, every quote left opens or closes a string.
    plain = text.replace("\\\\", "\0\1").replace('\\"', "\0\1")
    kept: list[Found] = []
    counted = 0
    opening = -1
    for span in found:
        start, end = span[0], span[1]
        if quotes := plain.count('"', counted, start):
            opening = plain.rfind('"', counted, start) if (opening < 0) == (quotes % 2 == 1) else -1
        counted = start
        if opening < 0:
            kept += _whole_number(text, start, end)
        elif (
            plain.find('"', start, end) < 0
            and not (_splits_escape(plain, start) or _splits_escape(plain, end))
            and not (own_keys and _is_own_key(plain, opening, own_keys))
        ):
            kept.append(span)
    return kept


def _splits_escape(plain: str, position: int) -> bool:
    return plain[position] == "\1" or plain[position - 1] == "\\" or "\\u" in plain[max(0, position - 5) : position]


def _is_own_key(plain: str, opening: int, own_keys: Container[str]) -> bool:
    closing = plain.find('"', opening + 1, opening + 400)
    return closing >= 0 and plain[opening + 1 : closing] in own_keys and plain.startswith(":", closing + 1)


def _whole_number(text: str, start: int, end: int) -> list[Found]:
    if text[start:end].strip(_NUMBER_CHARACTERS):
        return []
    while start and text[start - 1] in _NUMBER_CHARACTERS:
        start -= 1
    while end < len(text) and text[end] in _NUMBER_CHARACTERS:
        end += 1
    return [(start, end, text[start:end], IN_NUMBER)]
