"""Finds known secrets in a text, in any of their spellings, at a cost that does not grow with their number."""

from __future__ import annotations

from klaus.secrets.spellings import anchor, any_escaping, spellings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    # Where a secret is, the secret, and the form that it has there.
    Found = tuple[int, int, str, str]

# Beyond this many spellings, one pass over the text beats a search for each.
_MOST_TO_SEARCH_SINGLY = 40
# That pass looks at a few characters in every stride, so it meets each spelling that spans a stride and a sample.
_STRIDE = 4
_SAMPLE = 5
_SHORTEST_INDEXED = _STRIDE + _SAMPLE - 1
# Of the secrets that servers sent, the latest few are also found in unusual escapings, and in part.
_MOST_RECENT = 16


class SecretSearch:
    def __init__(self) -> None:
        # Each spelling, with its secret and form.
        self._spellings: dict[str, tuple[str, str]] = {}
        self._single: list[str] = []
        # For a sample: its offset in the spellings that hold it, and their lengths.
        self._samples: dict[str, tuple[tuple[int, int], ...]] = {}
        # Secrets with characters that a server may escape, and a part of each that it will not.
        self._anchors: dict[str, str] = {}
        self._given: list[str] = []
        self._recent: list[str] = []

    def update(self, other: SecretSearch) -> None:
        known = self._spellings
        self._single += [each for each in other._single if each not in known] if known else other._single
        self._spellings.update(other._spellings)
        self._anchors.update(other._anchors)
        self._given += other._given
        self._recent += other._recent
        if not other._samples:
            return
        shared = {each: self._samples[each] for each in self._samples.keys() & other._samples.keys()}
        self._samples.update(other._samples)
        for sample, own in shared.items():
            self._samples[sample] = tuple({*own, *self._samples[sample]})

    def add(self, secret: str, *, is_given: bool) -> None:
        for spelling, form in spellings(secret).items():
            if spelling not in self._spellings:
                self._spellings[spelling] = (secret, form)
                if len(self._single) < _MOST_TO_SEARCH_SINGLY or len(spelling) < _SHORTEST_INDEXED:
                    self._single.append(spelling)
                else:
                    self._index(spelling)
        if is_given and len(self._given) < _MOST_TO_SEARCH_SINGLY:
            self._given.append(secret)
        else:
            self._recent.append(secret)
            if len(self._recent) > _MOST_RECENT:
                self._anchors.pop(self._recent.pop(0), None)
        if (part := anchor(secret)) is not None:
            self._anchors[secret] = part

    def _index(self, spelling: str) -> None:
        for offset in range(_STRIDE):
            sample = spelling[offset : offset + _SAMPLE]
            if (offset, len(spelling)) not in (known := self._samples.get(sample, ())):
                self._samples[sample] = (*known, (offset, len(spelling)))

    def is_part_of_recent(self, text: str) -> bool:
        return any(text in secret for secret in (*self._given, *self._recent))

    def find(self, text: str) -> list[Found]:
        found = list(self._sample(text)) if self._samples else []
        for spelling in self._single:
            if spelling in text:
                end = 0
                while (start := text.find(spelling, end)) >= 0:
                    end = start + len(spelling)
                    found.append((start, end, *self._spellings[spelling]))
        for secret, part in self._anchors.items():
            # Compiling a pattern is slow, so it waits until the part is seen outside the known spellings.
            if part in text and text.count(part) > sum(text.count(part, a, b) for a, b, s, _ in found if s == secret):
                known_starts = {start for start, _, _, _ in found}
                matches = any_escaping(secret).finditer(text)
                found += [(*each.span(), secret, "percent") for each in matches if each.start() not in known_starts]
        return found

    def _sample(self, text: str) -> Iterator[Found]:
        samples = self._samples
        for at in [at for at in range(0, len(text), _STRIDE) if text[at : at + _SAMPLE] in samples]:
            for offset, length in samples[text[at : at + _SAMPLE]]:
                start = at - offset
                if start >= 0 and (entry := self._spellings.get(spelling := text[start : start + length])):
                    yield start, start + len(spelling), *entry
