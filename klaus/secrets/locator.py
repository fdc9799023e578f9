"""Where credentials stand in a text: JSON (also inside JSON strings), XML, HTML, CSV, forms, URLs and header lines.

The text's syntax is not known. A few quick searches find the words that could be a credential's name or start its
shape, and what follows each word tells how to read the value.
"""

from __future__ import annotations

import re
from functools import cache

from klaus.secrets import policy
from klaus.secrets.readers import READERS, in_userinfo, unescaped

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.secrets.readers import Place

# Every name and shape of the policy holds one of these, in lower case; an empty group marks the clue to a shape.
# Each starts with a literal, which `re` finds far faster than it tries alternatives, and costs one pass over the text.
# A text that lacks the character beside a clue is spared that pass.
_CLUES = (
    ("k", r"k(?:e(?:y|n(?<=token))|i(?:e|a())|_(?:live|test)_()|-(?:(?<=sk-)|(?<=pmak-))()|s(?:\.slack|/\d)())"),
    ("p", r"p(?:w|at[-_]())"),
    ("u", r'uth(?<=auth)(?!or(?!iz)|orization":"(?:bearer |basic )?\*\*\*")'),
    ("b", r"b(?:e(?:arer(?:(?! )| [^*]())|gin (?<=-begin )())|asic [^*]()|ot\d())"),
    ("r", r"cre[td]"),
    ("s", r"s(?:s(?:(?<=pass)|(?<=sess))|i(?:[dg](?![a-z])|gnature))"),
    ("j", r"j(?:wt|(?<=eyj)())"),
    ("_", r"gh[pousr]_()"),
    ("=", r"=(?<=code=)"),
    ("x", r"xox()"),
    ("z", r"za(?<=aiza)()"),
)
_SEARCHES = [(letter, re.compile(clue).search) for letter, clue in _CLUES]
# A large text is put in lower case piece by piece, so that it is never copied whole.
_PIECE = 1 << 16
_LONGEST_CLUE = 40
# The exchanges of rows, pages and polls often differ in their digits alone, and no clue tells one digit from another.
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_LONGEST_FORM = 4000
_MOST_FORMS = 256
_forms_without_clues: set[bytes] = set()
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"


def find_places(text: str) -> list[Place]:
    places = list(in_userinfo(text)) if "@" in text and "://" in text else []
    form = text.encode("utf-8", "surrogatepass").translate(_DIGITS_AS_ZERO) if len(text) <= _LONGEST_FORM else b""
    if form in _forms_without_clues:
        return places
    seen: set[int] = set()
    has_clue = False
    for offset in range(0, len(text), _PIECE):
        # The dotted capital I is the one letter whose lower case is longer, which would shift positions.
        lower = text[offset : offset + _PIECE + _LONGEST_CLUE].replace("\u0130", "i").lower()
        for letter, search in _SEARCHES:
            clue = letter in lower and search(lower)
            while clue:
                has_clue, at = True, offset + clue.start()
                found = _shape_at(text, at) if clue.lastindex else _named_at(text, at, seen)
                places += found
                # What stands inside a value is part of that value. A column's value comes after other names.
                is_next = len(found) == 1 and text.find(",", at, found[0][0]) < 0
                clue = search(lower, max(clue.end(), found[0][1] - offset if is_next else 0))
    if form and not has_clue:
        if len(_forms_without_clues) >= _MOST_FORMS:
            _forms_without_clues.clear()
        _forms_without_clues.add(form)
    return places


def _word_start(text: str, inside: int) -> int:
    before = text[max(0, inside - 60) : inside]
    outside = before.rstrip(_NAME_CHARACTERS)
    # The tail of an escape such as \n, \u0026 or %5B is not part of the word.
    escape = 0
    if outside.endswith("%"):
        escape = 4 if before.startswith("25", len(outside)) else 2
    elif outside.endswith("\\"):
        escape = 5 if before.startswith("u00", len(outside)) else 1
    return min(inside, inside - len(before) + len(outside) + escape)


@cache
def _shapes() -> re.Pattern[str]:
    return re.compile("|".join(policy.SHAPES), re.ASCII)


def _shape_at(text: str, clue: int) -> list[Place]:
    shape = _shapes().match(text, _word_start(text, clue))
    if not shape:
        return []
    group = shape.lastindex or 0
    return [(*shape.span(group), unescaped(shape[group], '"'), "token")]


@cache
def _rest_of_name() -> re.Pattern[str]:
    """With what leads from the name to its value. The group that matches says which syntax that is."""
    already_masked = r'(?!":"(?:Bearer |Basic )?\*\*\*")'
    # A bare quote before one of ,:]} closes the JSON string in which the name stands.
    opening_quote = r"""(?=\\+"|['`]|"(?![,:\]}]))"""
    syntaxes = (
        r'(?P<member>\\*"\s*:\s*)',
        rf"""(?P<assignment>'?\s*[:=]\s*{opening_quote})""",
        r"(?P<parameter>(?:]|%5[Dd])?=)",
        r"(?P<encoded>%(?:25)?3[Dd])",
        r'(?P<part>\\*"(?:\\*r|\r)?(?:\\+n|\n)(?:\\*r|\r)?(?:\\+n|\n))',
        r"""(?P<label>]?\\*["'](?=[ />,}\n]))""",
        r"(?P<line>: +| += +)",
        r"(?P<element>(?: [^<>]{0,300})?>)",
        r'(?P<column>\\?"?(?:,(?! )|\\[rn]|[\r\n]))',
    )
    return re.compile(rf"[\w-]{{0,32}}(?![\w-]){already_masked}(?:{'|'.join(syntaxes)})", re.ASCII)


def _named_at(text: str, clue: int, seen: set[int]) -> list[Place]:
    rest = _rest_of_name().match(text, clue)
    if not rest or not rest.lastgroup or (end := rest.start(rest.lastgroup)) in seen:
        return []
    seen.add(end)
    name = text[_word_start(text, clue) : end]
    is_in_url = name in ("key", "code") and rest.lastgroup == "parameter" and text[end - len(name) - 1] in "?&"
    if not (is_in_url or policy.is_credential_name(name) or policy.hints_at_credential(name)):
        return []
    values = READERS[rest.lastgroup](text, name, end, rest.end())
    if is_in_url:
        return [place for place in values if policy.is_key_in_url(name, place[2])]
    return [place for place in values if policy.holds_credential(name, place[2])]
