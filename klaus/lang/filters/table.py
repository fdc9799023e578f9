"""The one table of filters."""

from __future__ import annotations

from klaus.core.errors import ExpressionError, did_you_mean
from klaus.core.values import MISSING, to_plain_json
from klaus.lang.filters import arithmetic, codings, dates, text
from klaus.lang.filters.filter import Filter
from klaus.lang.numbers import as_number
from klaus.lang.spelled import typed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from klaus.core.values import Json
    from klaus.lang.template import Placeholder

# fmt: off
FILTERS = {each.name: each for each in (
    Filter("raw", typed, "Keeps the value's JSON type, when the placeholder is the whole value.",
           keeps_type=True, takes_list=True),
    Filter("number", arithmetic.number, "Turns text into a number.", keeps_type=True),
    Filter("bool", text.boolean, "Turns `true`, `false`, `1` or `0` into a boolean.", keeps_type=True),
    Filter("default", typed, "Stands in for a value that is missing or null.", "'none'"),

    Filter("add", arithmetic.exactly("add"), "The exact sum.", "1", check=arithmetic.operand, keeps_type=True),
    Filter("sub", arithmetic.exactly("subtract"), "The exact difference.", "1",
           check=arithmetic.operand, keeps_type=True),
    Filter("mul", arithmetic.exactly("multiply"), "The exact product.", "2", check=arithmetic.operand, keeps_type=True),
    Filter("div", arithmetic.divide, "The quotient: exact, or to 28 digits if it never ends.", "100",
           check=arithmetic.divisor, keeps_type=True),
    Filter("mod", arithmetic.remainder, "The remainder, as in `{{randomInt | mod(100)}}` for 0 to 99.", "100",
           check=arithmetic.divisor, keeps_type=True),
    Filter("round", arithmetic.rounded, "To this many decimal places, or none. A half goes away from zero.", "2",
           optional=1, check=arithmetic.places, keeps_type=True),

    Filter("length", text.length, "The number of characters, items or members.",
           keeps_type=True, takes_list=True, passes_on_secrets=False),
    Filter("upper", lambda value: text.text_of(value).upper(), "In upper case."),
    Filter("lower", lambda value: text.text_of(value).lower(), "In lower case."),
    Filter("trim", lambda value: text.text_of(value).strip(), "Without white space at either end."),
    Filter("split", text.split, "The list of the parts between a separator.", "','",
           check=text.sought, keeps_type=True),
    Filter("join", text.join, "The items of a list as one text.", "','", takes_list=True),
    Filter("replace", text.replace, "Replaces every occurrence of a text.", "'-'", "'_'"),
    Filter("regex", text.regex, "The first group of the first match, or else the whole match.", r"'id=(\d+)'",
           check=text.pattern),
    Filter("path", text.path, "What a JSONPath selects.", "'$.id'",
           check=text.check_path, keeps_type=True, takes_list=True, passes_on_secrets=False),
    Filter("xpath", text.xpath, "The one match of an XPath in XML text.", "'//Key'",
           check=text.check_xpath, keeps_type=True, passes_on_secrets=False),

    Filter("json", lambda value: to_plain_json(typed(value)), "The value as JSON text; a string gets its quotes.",
           takes_list=True),
    Filter("fromJson", codings.from_json, "Reads JSON text.", keeps_type=True, passes_on_secrets=False),
    Filter("fromCsv", codings.from_csv, "Reads CSV with a header row as a list of objects, by commas unless told.",
           "';'", optional=1, check=codings.csv_separator, keeps_type=True, passes_on_secrets=False),
    Filter("urlencode", codings.urlencode, "Percent-encodes all but letters, digits and `-._~`."),
    Filter("urlDecode", codings.url_decode, "Undoes percent-encoding, and reads `+` as a space."),
    Filter("base64", codings.base64, "Base64 of the UTF-8 text."),
    Filter("base64Decode", codings.base64_decode, "The text in Base64 of either alphabet, padded or not."),
    Filter("jwt", codings.jwt_claims, "The claims of a JSON Web Token. Its signature is not checked.", keeps_type=True),
    Filter("sha256", codings.sha256, "SHA-256, in hex unless `'base64'` is given.", "'base64'",
           optional=1, check=codings.digest_form),
    Filter("hmacSha256", codings.hmac_sha256, "HMAC-SHA-256 with a key, in hex unless `'base64'` follows.",
           "env.SIGNING_KEY", "'base64'", optional=1, check=codings.digest_form),

    Filter("shift", dates.shift, "Moves a date or a timestamp; units are `ms s m h d w`.", "'-2h'",
           check=dates.offset_seconds),
    Filter("formatDate", dates.format_date,
           "A date or timestamp in UTC, by the codes of strftime; `%L` is milliseconds and `%s` epoch seconds.",
           "'%Y-%m-%d'", check=dates.date_layout),
)}
# fmt: on


def find_filter(name: str, arguments: Sequence[Placeholder]) -> Filter:
    """Raises ExpressionError unless there is such a filter, and the arguments suit it."""
    found = FILTERS.get(name)
    if not found:
        raise ExpressionError(f'unknown filter "{name}"{did_you_mean(name, FILTERS) or " (see: klaus docs templates)"}')
    most = len(found.arguments)
    if arguments and not most:
        raise ExpressionError(f'filter "{name}" takes no argument')
    if len(arguments) < most - found.optional:
        needed = "an argument" if most - found.optional == 1 else f"{most} arguments"
        raise ExpressionError(f'filter "{name}" needs {needed}, as in {found.example}')
    if len(arguments) > most:
        raise ExpressionError(f'filter "{name}" has too many arguments; write it as {found.example}')
    for argument in arguments:
        if argument.name and (constant := _constant(argument.name)) is not MISSING:
            argument.become_literal(constant)
    if found.check and len(arguments) == most and not arguments[-1].name:
        found.check(arguments[-1].literal)
    return found


def _constant(word: str) -> Json:
    number = as_number(word)
    return {"true": True, "false": False, "null": None}.get(word, MISSING) if number is None else number
