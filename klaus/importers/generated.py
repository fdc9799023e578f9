"""The values that other tools make up for each request, such as `{{$randomInt}}`, as klaus templates."""

from __future__ import annotations

import re

from klaus.importers.model import UntranslatableError, with_filter

NOW = "{{newTimestamp}}"
ISO_DATE = "%Y-%m-%dT%H:%M:%S.%LZ"
HTTP_DATE = "%a, %d %b %Y %H:%M:%S GMT"
_MILLISECONDS = {"w": 604_800_000, "d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
_UNIT_NAMES = {"week": "w", "day": "d", "hour": "h", "minute": "m", "second": "s", "millisecond": "ms"}
# Moment.js and Day.js on the left, formatDate on the right. The flow's clock is in UTC.
# fmt: off
_DATE_CODES = {
    "YYYY": "%Y", "YY": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "DD": "%d", "dddd": "%A", "ddd": "%a", "HH": "%H",
    "hh": "%I", "mm": "%M", "ss": "%S", "SSS": "%L", "A": "%p", "X": "%s", "x": "%s%L", "Z": "+00:00", "ZZ": "+0000",
    "T": "T", "%": "%%",
}
_WORD = "{{randomWord}}"
_WORD_KINDS = (
    "Word", "FirstName", "LastName", "UserName", "City", "Country", "StreetName", "CompanyName", "Department",
    "JobArea", "JobType", "Product", "ProductAdjective", "ProductMaterial", "Noun", "Verb", "Adjective", "Color",
    "LoremWord", "DomainWord", "BsBuzz", "BsNoun",
)
_PHRASE_KINDS = (
    "Words", "JobTitle", "ProductName", "CatchPhrase", "Bs", "Phrase", "LoremWords", "LoremSentence",
    "LoremSentences", "LoremParagraph", "LoremParagraphs", "LoremText", "LoremLines", "BankAccountName",
)
# fmt: on


def random_integer(lowest: int, count: int) -> str:
    """A range wider than that of randomInt is not filled to its end."""
    if count < 1:
        raise UntranslatableError("it asks for a random number from an empty range")
    template = with_filter("{{randomInt}}", f"mod({count})")
    return with_filter(template, f"add({lowest})") if lowest else template


def random_text(length: int) -> str:
    """Letters and digits."""
    if not 0 < length <= 32:
        raise UntranslatableError("a random text has 1 to 32 characters")
    return with_filter("{{newUuid | replace('-', '')}}", f"regex('.{{{length}}}')")


def milliseconds(amount: float, unit: str) -> int:
    short = _UNIT_NAMES.get(unit.lower().removesuffix("s"), unit)
    if short not in _MILLISECONDS:
        raise UntranslatableError("a flow cannot move a date by months or years")
    return round(amount * _MILLISECONDS[short])


def shifted(template: str, offset_ms: int) -> str:
    if not offset_ms:
        return template
    unit = next(unit for unit, size in _MILLISECONDS.items() if offset_ms % size == 0 and unit != "w")
    return with_filter(template, f"shift('{offset_ms // _MILLISECONDS[unit]}{unit}')")


def formatted(template: str, layout: str) -> str:
    return with_filter(template, f"formatDate('{layout}')")


def date_layout(theirs: str) -> str:
    """From a format of Moment.js, such as YYYY-MM-DD."""

    def code(match: re.Match[str]) -> str:
        if match[1] is not None:
            return match[1].replace("%", "%%")
        if match[0] not in _DATE_CODES:
            raise UntranslatableError(f'a flow has no date format for "{match[0]}"')
        return _DATE_CODES[match[0]]

    layout = re.sub(r"\[([^]]*)\]|([A-Za-z])\2*|%", code, theirs)
    if "%" not in layout or re.search("['{}]", layout):
        raise UntranslatableError("a flow has no such date format")
    return layout


_FIXED = {
    **dict.fromkeys(("$guid", "$uuid", "$randomUUID", "$random.uuid"), "{{newUuid}}"),
    **dict.fromkeys(("$randomEmail", "$randomExampleEmail", "$random.email"), "{{randomEmail}}"),
    **{f"$random{kind}": _WORD for kind in _WORD_KINDS},
    **{f"$random{kind}": f"{_WORD} {_WORD} {_WORD}" for kind in _PHRASE_KINDS},
    "$randomFullName": f"{_WORD} {_WORD}",
    "$isoTimestamp": "{{newDate}}",
    "$randomInt": random_integer(0, 1000),
    "$randomBoolean": with_filter(random_integer(0, 2), "bool"),
    "$randomPrice": f"{random_integer(1, 999)}.00",
    "$randomAlphaNumeric": random_text(1),
    "$randomPassword": random_text(15),
    "$randomBankAccount": random_integer(10_000_000, 90_000_000),
    "$randomPhoneNumber": f"{random_integer(200, 800)}-555-{random_integer(1000, 9000)}",
    "$randomStreetAddress": f"{random_integer(1, 999)} {_WORD} Street",
    "$randomLoremSlug": f"{_WORD}-{_WORD}-{_WORD}",
    "$randomHexColor": f"#{random_text(6)}",
    "$randomIP": f"192.0.2.{random_integer(1, 254)}",
    "$randomDomainName": f"{_WORD}.example.com",
    "$randomUrl": f"https://{_WORD}.example.com",
    **dict.fromkeys(("$randomImageUrl", "$randomAvatarImage"), f"https://example.com/{_WORD}.jpg"),
}


def generated_value(name: str) -> str | None:
    """`name` is all that stands between the braces. None, or UntranslatableError, if a flow cannot make the value."""
    if name in _FIXED:
        return _FIXED[name]
    if bounds := re.fullmatch(r"\$(?:randomInt +|random\.integer\( *)(-?\d{1,12})[ ,]+(-?\d{1,12}) *\)?", name):
        return random_integer(int(bounds[1]), int(bounds[2]) - int(bounds[1]))
    if length := re.fullmatch(r"\$random\.(?:alphanumeric|hexadecimal)\((\d{1,3})\)", name):
        return random_text(int(length[1]))
    clock = re.fullmatch(r"""\$(?:timestamp|datetime +(iso8601|rfc1123|'.+'|".+"))(?: +(-?\d{1,9}) +(\w+))?""", name)
    if not clock:
        return None
    style, amount, unit = clock.groups("")
    offset = milliseconds(int(amount), unit) if amount else 0
    if style == "iso8601":
        return shifted("{{newDate}}", offset)
    layout = {"": "%s", "rfc1123": HTTP_DATE}.get(style) or date_layout(style[1:-1])
    return formatted(shifted(NOW, offset), layout)
