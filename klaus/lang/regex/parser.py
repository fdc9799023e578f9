"""Reads a pattern as ECMAScript does: leniently (its Annex B) without the `u` flag, and strictly with it."""

from __future__ import annotations

import re

from klaus.core.errors import ExpressionError
from klaus.lang.regex import chars
from klaus.lang.regex.tree import (
    UNBOUNDED,
    Alternation,
    Anchor,
    Backreference,
    Chars,
    Group,
    Look,
    RegexNode,
    Repeat,
    Series,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from klaus.lang.regex.chars import Ranges

MAX_LENGTH = 100_000
MAX_DEPTH = 40
MAX_GROUPS = 1000
INTEROPERABLE = "uI"
"""Flags for I-Regexp (RFC 9485), which differs from `u` in that `\\-` is allowed and `.` refuses only CR and LF."""

_MAX_SHOWN = 200
_CONTROLS = {"f": 12, "n": 10, "r": 13, "t": 9, "v": 11}
_SIMPLE_COUNTS = {"*": (0, UNBOUNDED), "+": (1, UNBOUNDED), "?": (0, 1)}
_GROUP_OPENERS = r"(?s)\\.|\[(?:\\.|[^\]\\])*\]?|(\((?!\?))|\(\?<(?![=!])([^>(]*)"
_CODE_POINT = r"u\{([0-9a-fA-F]+)\}"
_SURROGATE_PAIR = r"u([dD][89abAB][0-9a-fA-F]{2})\\u([dD][c-fC-F][0-9a-fA-F]{2})"


def show(source: str) -> str:
    return f"/{source}/" if len(source) <= _MAX_SHOWN else f"/{source[:_MAX_SHOWN]}.../"


def parse_regex(source: str, flags: str) -> RegexNode:
    return _RegexParser(source, flags).read()


class _RegexParser:
    def __init__(self, source: str, flags: str) -> None:
        self._source = source
        self._flags = flags
        self._is_strict = "u" in flags
        self._text = source if self._is_strict else chars.to_code_units(source)
        self._position = self._depth = self._groups_opened = 0
        self._names: list[str | None] = []

    def read(self) -> RegexNode:
        if len(self._source) > MAX_LENGTH:
            self._fail(f"it is longer than the limit of {MAX_LENGTH:,} characters", MAX_LENGTH)
        if "(" in self._text:
            # A backreference may come before its group, so the groups are listed first.
            openers = re.finditer(_GROUP_OPENERS, self._text)
            self._names = [opener[2] for opener in openers if opener.lastindex]
        tree = self._choice()
        if self._next:
            self._fail('this ")" closes nothing; a literal one is \\)', self._position)
        return tree

    def _fail(self, cause: str, position: int) -> NoReturn:
        column = len(chars.from_code_units(self._text[:position])) + 1
        raise ExpressionError(f"invalid regex {show(self._source)} at column {column}: {cause}")

    @property
    def _next(self) -> str:
        return self._text[self._position : self._position + 1]

    def _advance(self) -> str:
        character = self._next
        self._position += len(character)
        return character

    def _take(self, token: str) -> bool:
        found = self._text.startswith(token, self._position)
        self._position += len(token) * found
        return found

    def _match(self, pattern: str) -> re.Match[str] | None:
        match = re.compile(pattern).match(self._text, self._position)
        if match:
            self._position = match.end()
        return match

    def _choice(self) -> RegexNode:
        options = [self._series()]
        while self._take("|"):
            options.append(self._series())
        return Alternation(options) if options[1:] else options[0]

    def _series(self) -> RegexNode:
        items = []
        while self._next not in ("", "|", ")"):
            items.append(self._assertion() or self._repeated(self._atom()))
        return items[0] if len(items) == 1 else Series(items)

    def _assertion(self) -> RegexNode | None:
        start = self._position
        if self._next in "^$":
            return self._edge(self._advance())
        if self._take("\\b") or self._take("\\B"):
            return Anchor(self._text[start + 1])
        opener = self._match(r"\(\?(<?)([=!])") if self._next == "(" else None
        if not opener:
            return None
        look = Look(self._group_body(start), is_behind=bool(opener[1]), is_negative=opener[2] == "!")
        return look if look.is_behind or self._is_strict else self._repeated(look)

    def _edge(self, kind: str) -> RegexNode:
        if "m" in self._flags:
            return Look(Chars(chars.complement(chars.LINE_ENDS)), is_behind=kind == "^", is_negative=True)
        return Anchor(kind)

    def _repeated(self, body: RegexNode) -> RegexNode:
        counts = self._counts()
        return Repeat(body, *counts, is_lazy=self._take("?")) if counts else body

    def _counts(self) -> tuple[int, int] | None:
        if self._next in _SIMPLE_COUNTS:
            return _SIMPLE_COUNTS[self._advance()]
        braces = self._match(r"\{([0-9]+)(,?)([0-9]*)\}") if self._next == "{" else None
        if not braces:
            return None
        least = _count(braces[1])
        most = UNBOUNDED if braces[2] else least
        if braces[3]:
            most = _count(braces[3])
        if most < least:
            self._fail("the numbers in {} are out of order", braces.start())
        return least, most

    def _atom(self) -> RegexNode:
        start = self._position
        if self._counts():
            self._fail(f'"{self._text[start]}" has nothing to repeat; a literal one is \\{self._text[start]}', start)
        character = self._advance()
        if character == "(":
            return self._group(start)
        if character == "[":
            return self._class(start)
        if character == ".":
            excluded = chars.ranges_of("\r\n") if "I" in self._flags else chars.LINE_ENDS
            return Chars(chars.EVERYTHING if "s" in self._flags else chars.complement(excluded))
        if character == "\\":
            return self._backreference(start) or Chars(self._in_any_case(_as_ranges(self._escape(is_in_class=False))))
        if self._is_strict and character in "]{}":
            self._fail(f'a literal "{character}" must be escaped', start)
        return Chars(self._in_any_case(_as_ranges(ord(character))))

    def _in_any_case(self, ranges: Ranges) -> Ranges:
        return chars.with_other_cases(ranges) if "i" in self._flags else ranges

    def _group(self, start: int) -> RegexNode:
        if self._take("?:"):
            return self._group_body(start)
        if self._take("?<"):
            self._check_name(start, self._name(start))
        elif self._next == "?":
            self._fail(_foreign_group(self._text[start + 2 : start + 3]), start)
        number = self._groups_opened = self._groups_opened + 1
        if number > MAX_GROUPS:
            self._fail(f"it has more than the limit of {MAX_GROUPS:,} capturing groups", start)
        return Group(self._group_body(start), number)

    def _check_name(self, start: int, name: str) -> None:
        if self._names.index(name) < self._groups_opened:
            self._fail(f'two groups are named "{name}"', start)

    def _name(self, start: int) -> str:
        match = self._match("([^>]*)>")
        if not match or not chars.from_code_units(match[1]).replace("$", "_").isidentifier():
            self._fail("a group's name must be an identifier between < and >", start)
        return match[1]

    def _group_body(self, start: int) -> RegexNode:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            self._fail(f"groups are nested deeper than the limit of {MAX_DEPTH} levels", start)
        body = self._choice()
        if not self._take(")"):
            self._fail('this "(" is never closed; a literal one is \\(', start)
        self._depth -= 1
        return body

    @property
    def _has_named_references(self) -> bool:
        return self._is_strict or any(self._names)

    def _backreference(self, start: int) -> RegexNode | None:
        number = self._referenced_group(start)
        if number and "i" in self._flags:
            self._fail("a backreference is not supported together with the i flag", start)
        return Backreference(number) if number else None

    def _referenced_group(self, start: int) -> int:
        if self._next == "k" and self._has_named_references and self._take("k<"):
            name = self._name(start)
            if name not in self._names:
                self._fail(f'no group is named "{name}"', start)
            return self._names.index(name) + 1
        digits = self._match("[1-9][0-9]*") if self._next.isdigit() else None
        if digits and _count(digits[0]) <= len(self._names):
            return int(digits[0])
        self._position = start + 1
        return 0

    def _class(self, start: int) -> RegexNode:
        is_negated = self._take("^")
        ranges: list[tuple[int, int]] = []
        while not self._take("]"):
            if not self._next:
                self._fail('this "[" is never closed; a literal one is \\[', start)
            ranges += self._class_range()
        members = self._in_any_case(chars.merged(ranges))
        return Chars(chars.complement(members) if is_negated else members)

    def _class_range(self) -> Ranges:
        start, low = self._position, self._class_member()
        if self._text[self._position : self._position + 2] in ("-]", "-") or not self._take("-"):
            return _as_ranges(low)
        high = self._class_member()
        if isinstance(low, int) and isinstance(high, int):
            if high < low:
                self._fail("the ends of this range are out of order", start)
            return ((low, high),)
        if self._is_strict:
            self._fail('a class such as \\w cannot be the end of a range; a literal "-" is \\-', start)
        return _as_ranges(low) + _as_ranges(ord("-")) + _as_ranges(high)

    def _class_member(self) -> int | Ranges:
        return self._escape(is_in_class=True) if self._take("\\") else ord(self._advance())

    def _escape(self, *, is_in_class: bool) -> int | Ranges:
        """Reads what follows a backslash: one character, or a set."""
        start, letter = self._position - 1, self._next
        if not letter:
            self._fail("the pattern ends in a backslash", start)
        if letter in "dDsSwW" or (letter in "pP" and self._is_strict):
            ranges = self._named_set(self._advance().lower(), start)
            return chars.complement(ranges) if letter.isupper() else ranges
        if letter in _CONTROLS or letter == "b":
            return _CONTROLS.get(self._advance(), 8)
        code = self._numbered_character(is_in_class) if letter in "cxu01234567" else None
        if code is not None:
            return code
        if self._is_strict:
            is_allowed = letter in "^$\\.*+?()[]{}|/" or (letter == "-" and (is_in_class or "I" in self._flags))
        else:
            is_allowed = letter != "k" or not self._has_named_references
        if not is_allowed:
            self._fail(f'"\\{letter}" is not a valid escape here', start)
        return ord("\\" if letter == "c" else self._advance())

    def _named_set(self, letter: str, start: int) -> Ranges:
        if letter == "s":
            return chars.ranges_of(chars.WHITESPACE)
        if letter != "p":
            return chars.DIGITS if letter == "d" else chars.WORD
        from klaus.lang.regex.unicode import property_ranges

        name = self._match(r"\{([\w=]+)\}")
        ranges = property_ranges(name[1]) if name else None
        return ranges or self._fail("\\p supports only general categories such as \\p{Lu}, Any, ASCII, Assigned", start)

    def _numbered_character(self, is_in_class: bool) -> int | None:
        if control := self._match(r"c([A-Za-z0-9_])" if is_in_class and not self._is_strict else r"c([A-Za-z])"):
            return ord(control[1]) % 32
        if octal := self._match("0(?![0-9])" if self._is_strict else "[0-3][0-7]{0,2}|[4-7][0-7]?"):
            return int(octal[0], 8)
        if self._is_strict and (pair := self._match(_SURROGATE_PAIR)):
            return ord(chars.from_code_units(chr(int(pair[1], 16)) + chr(int(pair[2], 16))))
        if self._is_strict and (point := self._match(_CODE_POINT)):
            if int(point[1], 16) > chars.LAST:
                self._fail("there is no such character", point.start() - 1)
            return int(point[1], 16)
        digits = self._match("x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}")
        return int(digits[0][1:], 16) if digits else None


def _count(digits: str) -> int:
    return min(int(digits.lstrip("0")[: len(str(UNBOUNDED)) + 1] or "0"), UNBOUNDED)


def _as_ranges(member: int | Ranges) -> Ranges:
    return ((member, member),) if isinstance(member, int) else member


def _foreign_group(letter: str) -> str:
    if letter == "P":
        return "in JavaScript, a named group is (?<name>...) and a reference to it is \\k<name>"
    if letter and letter in "imsx-":
        return "JavaScript has no inline flags such as (?i); for either case, write [Aa]"
    return '"(?" must be followed by ":", "=", "!", "<=", "<!" or "<name>"'
