"""Knows a flow's secrets and takes them out of text."""

from __future__ import annotations

from functools import lru_cache

from klaus.core.values import parse_json, scalars_in
from klaus.secrets.credentials import find_places, is_credential_name, secret_parts
from klaus.secrets.spellings import anchor, any_escaping, spellings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, Iterator

    from klaus.secrets.credentials import Place

    # Where a secret is, the secret, and the form that it has there.
    Found = tuple[int, int, str, str]
    # Gives the text that takes the place of a secret in some form.
    Cover = Callable[[str, str], str]

MASK = "***"
SHORTEST_SECRET = 4
# A shorter value that was only found in a credential's place is too likely to recur by chance.
SHORTEST_TO_FOLLOW = 8
# Beyond this many, one pass over the text beats a search for each spelling.
_MOST_TO_SEARCH_SINGLY = 300
# A label such as "password": "Password" is no secret, and is part of many keys.
_LABELS = ("password", "passphrase", "credentials", "authorization")
_NUMBER_CHARACTERS = "0123456789.eE+-"
# What a Cover is told about a number, which stays valid JSON in quotes.
IN_NUMBER = "number"


def _stars(secret: str, form: str) -> str:
    return MASK


@lru_cache(maxsize=256)
def without_secret_parts(name: str, value: str) -> tuple[str, list[str]]:
    """The value of a credential, masked, and the parts that were taken out."""
    parts = [(start, end, value[start:end], "raw") for start, end in secret_parts(name, value)]
    return _covered(value, parts, _stars), [secret for _, _, secret, _ in parts]


class Secrets:
    def __init__(self, owner: str = "") -> None:
        """`owner` keeps the names of one flow's secrets apart from those of the flows that it needs."""
        self._owner = owner
        # A secret has a name if a replay of the flow will know it too: it was given, not received.
        self.names: dict[str, str | None] = {}
        self.by_name: dict[str, str] = {}
        self._spellings: dict[str, tuple[str, str]] = {}
        # One that is masked in its place only.
        self.saw_short_credential = False
        # Those with characters that a server may escape, and a part of each that it will not.
        self._anchors: dict[str, str] = {}
        self._given = 0
        self._lengths_by_start: dict[str, set[int]] = {}
        self._short: list[str] = []
        self._indexed = 0

    def inherit(self, other: Secrets) -> None:
        self.names.update(other.names)
        self._spellings.update(other._spellings)
        self._anchors.update(other._anchors)
        self.by_name.update(other.by_name)

    def add(self, secret: str, *, name: str | None = None, given: bool = False) -> None:
        if name:
            self.by_name[name] = secret
        if secret in self.names or len(secret) < SHORTEST_SECRET or not secret.strip("* "):
            return
        if given:
            self._given += 1
            name = f"{self._owner}#{self._given}"
            self.by_name[name] = secret
        self.names[secret] = name
        for spelling, form in spellings(secret).items():
            self._spellings.setdefault(spelling, (secret, form))
        if (part := anchor(secret)) is not None and len(self._anchors) < _MOST_TO_SEARCH_SINGLY:
            self._anchors[secret] = part
        # A value read from a file often ends in a line break that does not travel with it.
        self.add(secret.strip())
        if secret.startswith(("{", "[")):
            # Sent as JSON, it comes back in pieces.
            for number, part in enumerate(_long_strings(secret)):
                self.add(part, name=name and f"{name}[{number}]")

    def follow(self, value: str, *, given: bool = False) -> None:
        """Takes note of a value that stood in a credential's place."""
        if len(value) >= SHORTEST_TO_FOLLOW and value.lower() not in _LABELS:
            self.add(value, given=given)
        else:
            self.saw_short_credential = True

    def learn(self, text: str, *, given: bool = False) -> list[Place]:
        places = find_places(text)
        for _, _, value in places:
            if value not in self.names:
                self.follow(value, given=given)
        return places

    def occur_in(self, text: str) -> bool:
        return bool(self._occurrences(text))

    def mask(self, text: str, cover: Cover = _stars, *, header: str = "") -> str:
        """`header` is the name of the header whose value the text is."""
        parts = secret_parts(header, text) if header and is_credential_name(header) else ()
        return _covered(text, self._find(text, [(start, end, "") for start, end in parts]), cover)

    def mask_credential_headers(self, headers: dict[str, str]) -> dict[str, str]:
        masked = headers.copy()
        for name, value in headers.items():
            if is_credential_name(name):
                masked[name], parts = without_secret_parts(name, value)
                for part in parts:
                    if part not in self.names:
                        self.follow(part)
        return masked

    def mask_bytes(self, data: bytes) -> bytes:
        return self.mask(data.decode("utf-8", "surrogateescape")).encode("utf-8", "surrogateescape")

    def mask_json(self, text: str, cover: Cover = _stars, own_words: Container[str] = ()) -> str:
        """Masks JSON text so that it stays JSON. `own_words` are left alone as keys, kinds and locations."""
        found = self._find(text, [])
        return _covered(text, _within_values(text, found, own_words), cover) if found else text

    def _find(self, text: str, places: list[Place]) -> list[Found]:
        places += self.learn(text)
        found = self._occurrences(text)
        if places:
            known = {(start, end) for start, end, _, _ in found}
            found += [(start, end, text[start:end], "raw") for start, end, _ in places if (start, end) not in known]
        if len(found) > 1:
            found.sort(key=lambda span: (span[0], -span[1]))
        return found

    def _occurrences(self, text: str) -> list[Found]:
        known = self._spellings
        many = len(known) > _MOST_TO_SEARCH_SINGLY
        found = list(self._scan(text)) if many else []
        for spelling in self._short if many else known:
            if spelling in text:
                end = 0
                while (start := text.find(spelling, end)) >= 0:
                    end = start + len(spelling)
                    found.append((start, end, *known[spelling]))
        for secret, part in self._anchors.items():
            # Compiling a pattern is slow, so it waits until the part is seen outside the known spellings.
            if part in text and text.count(part) > sum(text.count(part, a, b) for a, b, s, _ in found if s == secret):
                known_starts = {start for start, _, _, _ in found}
                matches = any_escaping(secret).finditer(text)
                found += [(*each.span(), secret, "percent") for each in matches if each.start() not in known_starts]
        return found

    def _scan(self, text: str) -> Iterator[Found]:
        known, lengths, width = self._spellings, self._lengths_by_start, SHORTEST_TO_FOLLOW
        for spelling in list(known)[self._indexed :] if self._indexed < len(known) else ():
            if len(spelling) < width:
                self._short.append(spelling)
            else:
                lengths.setdefault(spelling[:width], set()).add(len(spelling))
        self._indexed = len(known)
        for start in [start for start in range(len(text)) if text[start : start + width] in lengths]:
            for length in lengths[text[start : start + width]]:
                if entry := known.get(spelling := text[start : start + length]):
                    yield start, start + len(spelling), *entry


def _long_strings(text: str) -> list[str]:
    try:
        return [
            each for each in scalars_in(parse_json(text)) if isinstance(each, str) and len(each) >= SHORTEST_TO_FOLLOW
        ]
    except ValueError:
        return []


def _covered(text: str, found: list[Found], cover: Cover) -> str:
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


def _within_values(text: str, found: list[Found], own_words: Container[str]) -> list[Found]:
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
            and not (own_words and _is_own_word(plain, opening, own_words))
        ):
            kept.append(span)
    return kept


def _splits_escape(plain: str, position: int) -> bool:
    return plain[position] == "\1" or plain[position - 1] == "\\" or "\\u" in plain[max(0, position - 5) : position]


def _is_own_word(plain: str, opening: int, own_words: Container[str]) -> bool:
    closing = plain.find('"', opening + 1, opening + 400)
    if closing < 0 or plain[opening + 1 : closing] not in own_words:
        return False
    return plain.startswith(":", closing + 1) or plain.endswith(('"kind":', '"location":'), 0, opening)


def _whole_number(text: str, start: int, end: int) -> list[Found]:
    if text[start:end].strip(_NUMBER_CHARACTERS):
        return []
    while start and text[start - 1] in _NUMBER_CHARACTERS:
        start -= 1
    while end < len(text) and text[end] in _NUMBER_CHARACTERS:
        end += 1
    return [(start, end, text[start:end], IN_NUMBER)]
