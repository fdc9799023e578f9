"""Filters on text, lists and structured values."""

from __future__ import annotations

from klaus.core.errors import ExpressionError
from klaus.core.values import MISSING, to_text
from klaus.lang.filters.filter import UnfitError
from klaus.lang.jsonpath.path import compile_path
from klaus.lang.selection import Matches, first_group
from klaus.lang.spelled import typed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from klaus.core.values import Json
    from klaus.lang.regex.pattern import Regex

MAX_LENGTH = 100_000_000


def text_of(value: Json) -> str:
    if value is None or isinstance(typed(value), (dict, list)):
        raise UnfitError("text")
    return to_text(value)


def boolean(value: Json) -> bool:
    text = to_text(value).strip().lower()
    if text not in ("true", "false", "1", "0"):
        raise UnfitError("true, false, 1 or 0")
    return text in ("true", "1")


def length(value: Json) -> int:
    sized = typed(value) if isinstance(typed(value), (dict, list)) else value
    if not isinstance(sized, (str, list, dict)):
        raise UnfitError("text, a list or an object")
    return len(sized)


def sought(argument: Json) -> str:
    if not (text := to_text(argument)):
        raise ExpressionError("a filter cannot look for empty text")
    return text


def split(value: Json, separator: Json) -> list[str]:
    text = text_of(value)
    return text.split(sought(separator)) if text else []


def join(value: Json, separator: Json) -> str:
    items, between = typed(value), to_text(separator)
    if not isinstance(items, list):
        raise UnfitError("a list")
    _check_growth(len(items) * len(between))
    return between.join(map(to_text, items))


def replace(value: Json, old: Json, new: Json) -> str:
    text = text_of(value)
    _check_growth(text.count(sought(old)) * len(to_text(new)))
    return text.replace(sought(old), to_text(new))


def _check_growth(added: int) -> None:
    if added > MAX_LENGTH:
        raise UnfitError(f"small enough to give at most {MAX_LENGTH} characters")


def pattern(source: Json) -> Regex:
    from klaus.lang.regex.pattern import compile_regex

    return compile_regex(sought(source))


def regex(value: Json, source: Json) -> Json:
    return first_group(pattern(source), to_text(value))


def path(value: Json, source: Json) -> Json:
    selector = compile_path(to_text(source))
    if not isinstance(typed(value), (dict, list)):
        raise UnfitError("an object or a list; fromJson reads JSON text")
    found = selector.select(typed(value))
    return [] if type(found) is Matches else found


def check_path(source: Json) -> None:
    compile_path(to_text(source))


def check_xpath(source: Json) -> None:
    from klaus.lang.xpath.path import compile_xpath

    compile_xpath(to_text(source))


def xpath(value: Json, source: Json) -> Json:
    from klaus.lang.selection import UnreadableError
    from klaus.lang.xpath.path import compile_xpath

    try:
        found = compile_xpath(to_text(source)).select(value)
    except UnreadableError:
        raise UnfitError("XML") from None
    if type(found) is not Matches:
        return found
    if len(found) > 1:
        raise UnfitError(f"XML with one match of {source}: it has {len(found)}")
    return found[0] if found else MISSING
