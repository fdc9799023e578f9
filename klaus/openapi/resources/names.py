"""What the names in a document say: `petId`, `pet_id` and `/pets` are all about the same thing."""

from __future__ import annotations

import re
from functools import lru_cache

# Names under which an answer wraps the record or the list that it is about.
ENVELOPES = ("data", "item", "items", "result", "results", "records", "content", "values", "entries", "payload")
# The last word of a name that identifies a record, as in `petId` and `team_slug`.
KEY_WORDS = ("id", "uuid", "guid", "pk", "key", "slug", "code", "name", "number", "no", "ref", "sku")
_IRREGULAR = {"people": "person", "children": "child", "indices": "index", "shelves": "shelf", "movies": "movie"}
_SYNONYMS = {"repository": "repo", "organization": "org", "organisation": "org", "application": "app"}
# Roles that a user plays.
_PEOPLE = ("owner", "author", "assignee", "member", "collaborator", "reviewer", "manager", "creator", "recipient")


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """In lower case and in the singular."""
    found = re.findall(
        r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+", re.sub(r"(?i)(?<=[a-z]{3})(name)$", r"_\1", name)
    )
    return tuple(_SYNONYMS.get(word, word) for word in map(_singular, map(str.lower, found)))


def plain(name: str) -> str:
    """One spelling for all the ways to write a name."""
    return "".join(words(name))


def nouns_in(name: str) -> list[str]:
    """What a name such as `parent_order_id` may refer to, the likeliest first: parentorder, then order."""
    parts = words(name)
    if parts and parts[-1] in KEY_WORDS:
        parts = parts[:-1]
    nouns = ["".join(parts[start:]) for start in range(len(parts))]
    return nouns + (["user"] if parts and parts[-1] in _PEOPLE else [])


def is_id(name: str) -> bool:
    return words(name)[-1:] in (("id",), ("uuid",), ("guid",), ("pk",))


def has_word(name: str, *wanted: str) -> bool:
    return any(word in wanted for word in words(name))


def _singular(word: str) -> str:
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith(("sses", "shes", "ches", "xes", "tuses", "iases")):
        return word[:-2]
    if word.endswith("s") and not word.endswith(("ss", "tus", "ias", "is")) and len(word) > 2:
        return word[:-1]
    return word
