"""Keeps users' and servers' text from acting as terminal codes or markup."""

from __future__ import annotations

_NAMED = {ord("\n"): "\\n", ord("\r"): "\\r", ord("\t"): "\\t"}
_CONTROLS = {code: f"\\x{code:02X}" for code in (*range(0x20), *range(0x7F, 0xA0))}
# Line separators, and the overrides that make text read backwards.
_LAYOUT = {code: f"\\u{code:04X}" for code in (0x2028, 0x2029, *range(0x202A, 0x202F), *range(0x2066, 0x206A))}
_ON_ONE_LINE = {**_CONTROLS, **_NAMED, **_LAYOUT}
_IN_LINES = {code: escape for code, escape in _ON_ONE_LINE.items() if chr(code) not in "\n\t"}
_IN_JSON = {code: f"\\u{code:04x}" for code in _IN_LINES}
_IN_XML = {
    **{code: escape for code, escape in _CONTROLS.items() if code not in _NAMED},
    **{code: f"\\u{code:04X}" for code in (0xFFFE, 0xFFFF)},
    **{ord(sign): f"&{name};" for sign, name in zip("&<>\"'\r", ("amp", "lt", "gt", "quot", "apos", "#13"))},
}
_IN_ATTRIBUTE = {**_IN_XML, ord("\n"): "&#10;", ord("\t"): "&#9;"}


def visible(text: str) -> str:
    """One line, with control characters spelled out."""
    return text if text.isprintable() else text.translate(_ON_ONE_LINE)


def visible_lines(text: str, *, in_json: bool = False) -> str:
    """Like `visible`, but line breaks and tabs stay, and JSON stays JSON."""
    return text.replace("\r\n", "\n").translate(_IN_JSON if in_json else _IN_LINES)


def xml_text(text: str) -> str:
    return text.translate(_IN_XML)


def xml_attribute(text: str) -> str:
    return text.translate(_IN_ATTRIBUTE)


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
