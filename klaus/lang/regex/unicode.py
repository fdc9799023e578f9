"""The sets that `\\p{...}` names. They follow the Unicode version of the running Python."""

from __future__ import annotations

import unicodedata
from functools import lru_cache
from itertools import groupby

from klaus.lang.regex.chars import EVERYTHING, LAST, complement, merged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.lang.regex.chars import Ranges

_CATEGORY_NAMES = """
    L Letter, LC Cased_Letter, Lu Uppercase_Letter, Ll Lowercase_Letter, Lt Titlecase_Letter, Lm Modifier_Letter,
    Lo Other_Letter, M Mark Combining_Mark, Mn Nonspacing_Mark, Mc Spacing_Mark, Me Enclosing_Mark, N Number,
    Nd Decimal_Number digit, Nl Letter_Number, No Other_Number, P Punctuation punct, Pc Connector_Punctuation,
    Pd Dash_Punctuation, Ps Open_Punctuation, Pe Close_Punctuation, Pi Initial_Punctuation, Pf Final_Punctuation,
    Po Other_Punctuation, S Symbol, Sm Math_Symbol, Sc Currency_Symbol, Sk Modifier_Symbol, So Other_Symbol,
    Z Separator, Zs Space_Separator, Zl Line_Separator, Zp Paragraph_Separator, C Other, Cc Control cntrl,
    Cf Format, Cs Surrogate, Co Private_Use, Cn Unassigned
"""
_CATEGORIES = {name: row.split()[0] for row in _CATEGORY_NAMES.split(",") for name in row.split()}
# Unicode has put nothing in planes 4 to 13, and leaving them out makes the scan three times as quick.
_PLANES_IN_USE = (range(0x40000), range(0xE0000, LAST + 1))
_EMPTY_PLANES = (0x40000, 0xDFFFF)


@lru_cache(maxsize=128)
def property_ranges(name: str) -> Ranges | None:
    if name == "Assigned":
        return complement(merged(_ranges_by_category()["Cn"]))
    if name in ("Any", "ASCII"):
        return EVERYTHING if name == "Any" else ((0, 0x7F),)
    prefix, _, value = name.rpartition("=")
    if value not in _CATEGORIES or (prefix not in ("gc", "General_Category") and value != name):
        return None
    wanted = ("Lu", "Ll", "Lt") if _CATEGORIES[value] == "LC" else _CATEGORIES[value]
    by_category = _ranges_by_category()
    return merged(span for category in by_category if category.startswith(wanted) for span in by_category[category])


@lru_cache(maxsize=1)
def _ranges_by_category() -> dict[str, list[tuple[int, int]]]:
    by_category = {"Cn": [_EMPTY_PLANES]}
    for codes in _PLANES_IN_USE:
        start = codes.start
        for category, run in groupby(map(unicodedata.category, map(chr, codes))):
            end = start + len(list(run))
            by_category.setdefault(category, []).append((start, end - 1))
            start = end
    return by_category
