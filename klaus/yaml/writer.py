"""Values as YAML that a person might have typed. Numbers keep their spelling, and YAML 1.1 reads the text alike."""

from __future__ import annotations

from klaus.core.values import to_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from klaus.core.values import Json, JsonObject

_INDENT = "  "
_MAX_FLOW_WIDTH = 72
_MAX_FLOW_KEYS = 3
_MAX_IMPLICIT_KEY = 1000
_KEYWORDS = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null"))
_FLOW_INDICATORS = frozenset(",[]{}?:")
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def dump_yaml(value: Json) -> str:
    lines = _block(value, "") if _is_filled(value) else [scalar_text(value)]
    return "\n".join(lines) + "\n"


def scalar_text(value: Json) -> str:
    """One line, fit to be a key or a value of a block map."""
    if isinstance(value, str):
        return value if _can_be_plain(value) else quoted_text(value)
    return to_json(value)


def quoted_text(text: str) -> str:
    """A string on one line, fit for any place."""
    if not text.isprintable():
        return '"' + "".join(map(_escaped, text)) + '"'
    if ('"' in text or "\\" in text) and "'" not in text and "{{" not in text:
        return f"'{text}'"
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _escaped(character: str) -> str:
    if character in _ESCAPES or character.isprintable():
        return _ESCAPES.get(character, character)
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def _can_be_plain(text: str) -> bool:
    return (
        (text[:1].isalpha() or text.startswith(("/", "$", "_", "./", "../")))
        and text.isprintable()
        and not text.endswith((" ", ":"))
        and not (": " in text or " #" in text or "{{" in text)
        and text.lower() not in _KEYWORDS
    )


def _is_filled(value: Json) -> bool:
    return isinstance(value, (dict, list)) and bool(value)


def _block(collection: JsonObject | list[Json], indent: str) -> Iterator[str]:
    if isinstance(collection, list):
        for item in collection:
            yield from _item(item, indent)
        return
    for key, value in collection.items():
        name = scalar_text(key)
        if len(name) > _MAX_IMPLICIT_KEY:
            yield f"{indent}? {name}"
            name = ""
        yield from _member(f"{indent}{name}:", value, indent + _INDENT)


def _item(item: Json, indent: str) -> Iterator[str]:
    inner = indent + _INDENT
    if not _is_filled(item):
        yield from _member(f"{indent}-", item, inner)
    elif line := _flow_line(item):
        yield f"{indent}- {line}"
    else:
        lines = _block(item, inner)
        yield f"{indent}- {next(lines)[len(inner) :]}"
        yield from lines


def _member(head: str, value: Json, indent: str) -> Iterator[str]:
    if isinstance(value, str) and _can_be_literal(value):
        yield f"{head} |" if value.endswith("\n") else f"{head} |-"
        yield from (line and indent + line for line in value.removesuffix("\n").split("\n"))
    elif not _is_filled(value):
        yield f"{head} {scalar_text(value)}"
    elif isinstance(value, list) and (line := _flow_line(value)):
        yield f"{head} {line}"
    else:
        yield head
        yield from _block(value, indent)


def _can_be_literal(text: str) -> bool:
    """Blank space at the edges would need indicators that few people know, and editors strip it."""
    if "\n" not in text or text[0] in " \t\n" or text.endswith("\n\n"):
        return False
    return all(line.isprintable() and not line.endswith(" ") for line in text.replace("\t", " ").split("\n"))


def _flow_line(collection: JsonObject | list[Json]) -> str | None:
    """The collection in brackets, if it is small and flat."""
    is_map = isinstance(collection, dict)
    if len(collection) > (_MAX_FLOW_KEYS if is_map else _MAX_FLOW_WIDTH):
        return None
    values = collection.values() if isinstance(collection, dict) else collection
    if any(_is_filled(value) or (isinstance(value, str) and "\n" in value) for value in values):
        return None
    if isinstance(collection, dict):
        line = "{ " + ", ".join(f"{_flow_text(key)}: {_flow_text(value)}" for key, value in collection.items()) + " }"
    else:
        line = "[" + ", ".join(map(_flow_text, collection)) + "]"
    return line if len(line) <= _MAX_FLOW_WIDTH else None


def _flow_text(value: Json) -> str:
    is_ambiguous = isinstance(value, str) and not _FLOW_INDICATORS.isdisjoint(value)
    return quoted_text(value) if is_ambiguous else scalar_text(value)
