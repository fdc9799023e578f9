"""Takes secrets out of a recorded answer so that it stays usable, and puts them back for a replay.

A secret that the flow was given, such as {{env.X}}, becomes `***` with a note of its name. One that a server sent
becomes a stand-in of the same length and shape.
"""

from __future__ import annotations

import re
from binascii import a2b_base64
from hashlib import shake_128

from klaus.core.values import base64_text, parse_json, scalars_in, to_json, to_text
from klaus.secrets.masking import IN_NUMBER, MASK
from klaus.secrets.policy import SHAPE_MARKS, SHORTEST_TO_FOLLOW
from klaus.secrets.spellings import spell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, Iterator

    from klaus.core.values import Json, JsonObject
    from klaus.secrets.masking import Secrets

_CLASSES = ("123456789", "abcdef", "ghijklmnopqrstuvwxyz", "ABCDEF", "GHIJKLMNOPQRSTUVWXYZ")
# Marks a hole until its position is noted. No decoded text holds this surrogate, not even decoded binary.
_HOLE = "\ud800"


class StandIns:
    """Made from where a secret was met and never from its content, and the same throughout a run."""

    def __init__(self) -> None:
        self._made: dict[tuple[str, bool], str] = {}
        self._used: set[str] = set()
        self._counts: dict[str, int] = {}
        # JWTs whose claims a flow read.
        self.decoded: set[str] = set()

    def of(self, secret: str, unit: str) -> str:
        key = (secret, secret in self.decoded)
        if key not in self._made:
            kept = _harmless_start(*key)
            for _ in range(20):
                self._counts[unit] = self._counts.get(unit, 0) + 1
                made = kept + _same_shape(secret[len(kept) :], f"{unit} {self._counts[unit]}")
                if made != secret and made not in self._used:
                    break
            self._made[key] = made if made != secret else "x" * len(secret)
            self._used.add(made)
        return self._made[key]


def _harmless_start(secret: str, is_decoded: bool) -> str:
    """What a stand-in keeps: the mark by which a replay knows it for a secret, or the claims of a signed JWT."""
    claims, dot, signature = secret.rpartition(".")
    if is_decoded and len(signature) >= SHORTEST_TO_FOLLOW:
        return claims + dot
    mark = re.match(SHAPE_MARKS, secret)
    return mark[0] if mark and len(secret) >= len(mark[0]) + SHORTEST_TO_FOLLOW else ""


def _same_shape(secret: str, seed: str) -> str:
    noise = iter(shake_128(seed.encode()).digest(len(secret)))

    def replace(match: re.Match[str]) -> str:
        if len(match[0]) > 1:
            return match[0]
        alphabet = next((each for each in _CLASSES if match[0] in each), _CLASSES[0 if match[0] == "0" else 2])
        return alphabet[next(noise) % len(alphabet)]

    # Escapes stay as they are, so that the text around them keeps its meaning.
    escapes = r"\\u[0-9a-fA-F]{4}|\\.|%[0-9a-fA-F]{2}|&(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);"
    return re.sub(rf"-----END [A-Z ]+|{escapes}|(?<=\d)[eE][+-]|[^\W_]", replace, secret)


class Redactor:
    """For the entries of one run of a flow."""

    def __init__(self, secrets: Secrets, stand_ins: StandIns, unit: str, in_use: Container[str]) -> None:
        """`in_use` has the captured values that the flow went on to use as data."""
        self._in_use = in_use
        self._secrets = secrets
        self._stand_ins = stand_ins
        self._unit = unit
        self._holes: list[tuple[str, str]] = []
        self._covered: set[str] = set()
        stand_ins.decoded |= secrets.decoded

    def redact(self, entry: JsonObject, is_json: bool) -> set[str]:
        """Gives the places that held a secret."""
        restore: list[JsonObject] = []
        changed = set()

        def redact_text(place: str, text: str) -> str:
            self._holes = []
            redacted = self._note_holes(place, self._mask(place, text, is_json), restore)
            if redacted != text:
                changed.add(place)
            return redacted

        _map_texts(entry, redact_text)
        if restore:
            entry["restore"] = restore
        return changed

    def leaves_alone(self, value: Json) -> bool:
        """Whether a captured value may be stored as it is. Ask once the answers are redacted."""
        text = to_json(value)
        return self._secrets.mask(text) == text and self._covered.isdisjoint(map(to_text, scalars_in(value)))

    def stand_in(self, text: str) -> str:
        """For a value that a replay must generate again, and so cannot look up by name."""
        return self._secrets.mask(text, lambda secret, form: spell(self._stand_ins.of(secret, self._unit), form))

    def _mask(self, place: str, text: str, is_json: bool) -> str:
        if place == "bodyText" and is_json:
            masked = self._secrets.mask_json(text, self._cover)
            if "\\" not in text or not self._secrets.occur_in(to_json(_parsed(masked))):
                return masked
            # The secret is there in an unusual escaping, which writing the value out again removes.
            self._holes = []
            return self._secrets.mask_json(to_json(_parsed(text)), self._cover)
        kind, _, name = place.partition(".")
        header = {"headers": name, "setCookies": "set-cookie"}.get(kind, "")
        return self._secrets.mask(text, self._cover, header=header)

    def _cover(self, secret: str, form: str) -> str:
        if name := self._secrets.names.get(secret):
            self._holes.append((name, form))
            return f'"{_HOLE}"' if form == IN_NUMBER else _HOLE
        if secret in self._in_use and secret not in self._secrets.names:
            # Too short to be followed as a secret, and the flow uses it as data: a plan in a cookie, say.
            return secret
        self._covered.add(secret)
        return spell(self._stand_ins.of(secret, self._unit), form)

    def _note_holes(self, place: str, text: str, restore: list[JsonObject]) -> str:
        """A hole is found again by how many stars come before it, which survives most edits by hand."""
        stars = 0
        for before, (name, form) in zip(text.split(_HOLE), self._holes):
            stars += before.count("*")
            restore.append({"in": place, "stars": stars, "from": name, **({} if form == "raw" else {"as": form})})
            stars += len(MASK)
        return text.replace(_HOLE, MASK)


def _parsed(text: str) -> Json:
    try:
        return parse_json(text.removeprefix("\ufeff"))
    except ValueError:
        return None


def restored(entry: JsonObject, secrets: Secrets) -> JsonObject:
    """A copy with the secrets that this run knows by name put back."""
    if "restore" not in entry:
        return entry
    holes: dict[str, list[JsonObject]] = {}
    for hole in entry["restore"]:
        holes.setdefault(hole["in"], []).append(hole)

    def restore_text(place: str, text: str) -> str:
        stars = [found.start() for found in re.finditer(r"\*", text)] if place in holes else []
        pieces, done = [], 0
        for hole in holes.get(place, ()):
            secret = secrets.by_name.get(hole["from"])
            if secret and hole["stars"] < len(stars) and text.startswith(MASK, start := stars[hole["stars"]]):
                quotes = int(hole.get("as") == IN_NUMBER and secret.isdigit())
                pieces += [text[done : start - quotes], spell(secret, hole.get("as", "raw"))]
                done = start + len(MASK) + quotes
        return "".join([*pieces, text[done:]])

    copy = {**entry, "headers": dict(entry["headers"])}
    copy.update({key: [dict(each) for each in entry[key]] for key in ("messages",) if key in entry})
    copy.update({key: list(entry[key]) for key in ("setCookies", "close") if key in entry})
    _map_texts(copy, restore_text)
    return copy


def _map_texts(entry: JsonObject, change: Callable[[str, str], str]) -> None:
    """Replaces each text of an answer. Base64 is changed as the bytes that it stands for."""
    for place, holder, key in _texts(entry):
        if key in ("bodyBase64", "base64"):
            changed = change(place, a2b_base64(holder[key]).decode("utf-8", "surrogateescape"))
            holder[key] = base64_text(changed.encode("utf-8", "surrogateescape"))
        else:
            holder[key] = change(place, holder[key])


def _texts(entry: JsonObject) -> Iterator[tuple[str, Json, str | int]]:
    yield from ((f"headers.{name}", entry["headers"], name) for name in entry["headers"])
    yield from (
        (f"setCookies.{index}", entry["setCookies"], index) for index in range(len(entry.get("setCookies", ())))
    )
    yield from ((key, entry, key) for key in ("bodyText", "bodyBase64") if entry.get(key))
    for index, message in enumerate(entry.get("messages", ())):
        yield from ((f"messages.{index}.{key}", message, key) for key in message if key != "atMs")
    if "close" in entry:
        yield "close.1", entry["close"], 1
